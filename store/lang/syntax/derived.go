package syntax

import (
	"slices"

	"oath/policy/plaintext"
	"oath/store/lang/core"
)

// isDerived reports whether name heads a form that syntax 1 did not have.
func isDerived(name string) bool {
	switch name {
	case ">", ">=", "!=", "&&", "||", "implies", "cond", "with":
		return true
	}
	return false
}

// shadowed reports whether the author has defined name, so that it does not mean the derived form. A
// definition in the store does not count, or anyone could change what > means for everyone. A pin does
// count, since it records a definition from the text's own submission, or from before syntax 2 had the
// form.
func (e *elaborator) shadowed(name string) bool {
	if e.view.version == Version1 || e.vars[name] != nil || e.view.broken[name] || e.self != nil && name == e.name || len(e.view.submitted(name)) > 0 {
		return true
	}
	return e.ownFunction(name) || e.view.isPinned() && len(e.view.stored(name)) > 0
}

func (e *elaborator) ownFunction(name string) bool {
	_, own, _ := e.view.own.Lookup(name)
	return (own || e.view.isPinned()) && e.hidesFunction(name)
}

func (e *elaborator) derived(n *node) expr {
	at, word, args := place{n.Pos}, n.Kids[0].Text, n.Kids[1:]
	switch word {
	case "cond":
		return e.cond(n)
	case "with":
		return e.with(n)
	case "implies":
		e.require(len(args) == 2, n, word, "(implies premise claim), and join several premises with &&")
		return &conditional{at, e.expr(args[0]), e.expr(args[1]), boolean(at, true), word}
	case "&&", "||":
		e.require(len(args) >= 2, n, word, "("+word+" a b ...), with 2 or more operands")
		operands := each(args, e.expr)
		rest := operands[len(args)-1]
		for _, x := range slices.Backward(operands[:len(args)-1]) {
			if word == "&&" {
				rest = &conditional{at, x, rest, boolean(at, false), word}
			} else {
				rest = &conditional{at, x, boolean(at, true), rest, word}
			}
		}
		return rest
	}
	o, _ := parseOperator(word)
	return e.operation(n, o)
}

func (e *elaborator) cond(n *node) expr {
	const shape = "(cond (test value) ... (else value))"
	e.require(len(n.Kids) > 1, n, "cond", shape)
	var result expr
	next := &result
	for i, clause := range n.Kids[1:] {
		e.require(clause.Is('(') && len(clause.Kids) == 2, clause, "cond clause", shape)
		switch last, isElse := i == len(n.Kids)-2, clause.Kids[0].Text == "else"; {
		case last && isElse:
			*next = e.expr(clause.Kids[1])
		case last:
			e.fail(n.Pos, "end it with (else value)", "this cond has no value for when every test fails")
		case isElse:
			e.fail(clause.Pos, "move it to the end", "the clauses after this else can never be reached")
		default:
			x := &conditional{place: place{clause.Pos}, cond: e.expr(clause.Kids[0]), then: e.expr(clause.Kids[1])}
			*next, next = x, &x.otherwise
		}
	}
	return result
}

const letShape = "(let [(name value) ...] body), or (name Type value) to give a type"

// let reads (let (name Type value) body), or a list of bindings that each see those before.
func (e *elaborator) let(n *node) expr {
	e.require(len(n.Kids) == 3, n, "let", letShape)
	bindings := n.Kids[1].Kids
	if e.view.version == Version1 || !n.Kids[1].Is('[') {
		e.require(n.Kids[1].Headed() && len(bindings) == 3, n, "let", letShape)
		bindings = n.Kids[1:2]
	}
	var named lets
	for _, binding := range bindings {
		parts := binding.Kids
		if len(parts) == 2 && parts[0].Headed() && e.view.version != Version1 {
			e.fail(parts[0].Pos, "take the value apart with (match value ((Constructor field ...) body))", "a let binds a name, not a pattern")
		}
		e.require(binding.Headed() && (len(parts) == 2 || len(parts) == 3), binding, "binding", letShape)
		b := &binder{name: e.declared(parts[0], validLocal)}
		if len(parts) == 3 {
			b.typ = e.typ(parts[1])
		} else {
			b.typ = e.fresh()
		}
		named = append(named, &let{place: place{n.Pos}, binder: b, bound: e.expr(parts[len(parts)-1])})
		defer e.enter(b)()
	}
	return named.around(e.expr(n.Kids[2]))
}

// update is a record with some fields replaced. Only its type says what the others are.
type update struct {
	place
	record expr
	fields []*node
	names  []string
	values []expr
	result expr // what it stands for, once it is inferred
}

func (e *elaborator) with(n *node) expr {
	e.require(len(n.Kids) >= 4 && len(n.Kids)%2 == 0, n, "with", "(with record field value ...)")
	x, seen := &update{place: place{n.Pos}, record: e.expr(n.Kids[1])}, map[string]bool{}
	for pair := range slices.Chunk(n.Kids[2:], 2) {
		name := e.fieldName(pair[0])
		if seen[name] {
			e.fail(pair[0].Pos, "", "the field %s is repeated", clip(pair[0].Text, maxNameBytes))
		}
		seen[name] = true
		x.fields, x.names, x.values = append(x.fields, pair[0]), append(x.names, name), append(x.values, e.expr(pair[1]))
	}
	return x
}

// inferUpdate rewrites an update as a record with every field. A record's fields are evaluated in the
// order of their names. If the new values are written in another order, lets evaluate them as written.
func (e *elaborator) inferUpdate(x *update, want core.Type) {
	var named lets
	typed := func(value expr, t core.Type) expr {
		v := e.once(&named, value)
		if v != value {
			v.(*variable).binder.typ = t
		}
		return v
	}
	e.infer(x.record, want)
	of := e.recordType(x.record, e.head(want))
	old := typed(x.record, of)
	var computed []string
	for i, value := range x.values {
		if !isPlain(value) {
			computed = append(computed, x.names[i])
		}
	}
	e.spend(len(of.Names))
	result, inOrder := &record{x.place, of.Names, make([]expr, len(of.Names))}, slices.IsSorted(computed)
	for i, name := range of.Names {
		result.values[i] = &projection{x.place, old, name}
	}
	for i, value := range x.values {
		index := e.fieldIndex(of, x.names[i], x.fields[i].Pos)
		if e.infer(value, of.Types[index]); !inOrder {
			value = typed(value, of.Types[index])
		}
		result.values[index] = value
	}
	x.result = named.around(result)
}

func (e *elaborator) recordType(x expr, t core.Type) *core.RecordType {
	of, ok := t.(*core.RecordType)
	if isUnknown(t) {
		e.fail(x.position(), "give the variable its type, as in (r {x Int y Int})", "nothing so far decides which record %s is", subject(x))
	} else if !ok {
		e.fail(x.position(), "the fields of a datatype are read with match", "expected a record, but %s has type %s", subject(x), e.show(t))
	}
	return of
}

func (e *elaborator) fieldIndex(of *core.RecordType, name string, pos int) int {
	index, found := slices.BinarySearch(of.Names, name)
	if !found {
		name = clip(spellField(name), maxNameBytes)
		e.fail(pos, didYouMean(plaintext.Nearest(name, of.Names)), "the record type %s has no field %s", e.show(of), name)
	}
	return index
}

// constructorValue reads Some as (fn [x] (Some x)). It returns nil if x is no such thing.
func (e *elaborator) constructorValue(x *call, want core.Type) expr {
	if !x.bare || x.self || e.view.version == Version1 || x.ctor.of == nil && e.ownFunction(x.name) {
		return nil
	}
	fits := func(c constructor) bool {
		of := &core.DataType{Hash: c.of.id, Args: e.freshTypes(c.of.data().TypeVars)}
		return e.mayUnify(curried(e.fieldsOf(c, of), of), want)
	}
	var found []constructor
	switch {
	case x.ctor.of != nil:
		found = e.fitting([]constructor{x.ctor}, fits)
	case x.function != nil:
		found = e.nearCandidates(x.name, fits)
	default:
		found = e.candidates(x.name, fits)
	}
	if len(found) == 0 || slices.ContainsFunc(found, func(c constructor) bool { return len(c.fields()) == 0 }) {
		return nil
	}
	if slices.ContainsFunc(found, func(c constructor) bool { return len(c.fields()) != len(found[0].fields()) }) {
		e.ambiguous(x.pos, x.name, found)
	}
	params, args := e.unnamedParams(x.place, len(found[0].fields()))
	return &lambda{x.place, params, &call{place: x.place, name: x.name, ctor: x.ctor, args: args}}
}
