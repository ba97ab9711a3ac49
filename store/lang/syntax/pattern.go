package syntax

import (
	"slices"
	"unicode/utf8"

	"oath/policy/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/internal/sexp"
)

const armShape = "((Constructor field ...) result), in parentheses even with no fields, or (_ result) for the rest"

type arm struct {
	pattern *pattern
	body    expr
	reached bool
}

// A pattern is a constructor with a pattern for each field, or a literal value, or a variable that
// matches anything.
type pattern struct {
	pos    int
	binder *binder
	name   string
	ctor   constructor
	fields []*pattern

	value expr   // a number, a character or a string
	key   string // the same for values that are equal
}

func (p *pattern) refutable() bool { return p.binder == nil }

func (p *pattern) isValue() bool { return p.value != nil }

func (p *pattern) isConstructor() bool { return p.refutable() && !p.isValue() }

// valuePattern reads a number, a character or a string, and returns nil for anything else.
func (e *elaborator) valuePattern(n *node) *pattern {
	p := &pattern{pos: n.Pos}
	switch {
	case e.view.version == Version1:
		return nil
	case n.Is('"'):
		p.value, p.key = e.expr(n), e.unquote(n)
		return p
	case sexp.IsCharacter(n.Text):
		p.value = e.character(n)
	case n.IsAtom() && !n.IsName():
		p.value = e.atom(n)
	default:
		return nil
	}
	p.key = numberKey(p.value.(*literal))
	return p
}

// spellOut turns a string into the constructor pattern for its first character,
// so that "" and (SCons c rest) can be seen to cover every string.
func (p *pattern) spellOut() {
	text, isString := p.value.(*call)
	if !isString {
		return
	}
	if p.name, p.value = text.name, nil; len(text.args) > 0 {
		_, size := utf8.DecodeRuneInString(p.key)
		first := text.args[0].(*literal)
		p.fields = []*pattern{{pos: p.pos, value: first, key: numberKey(first)}, {pos: p.pos, value: text.args[1], key: p.key[size:]}}
	}
}

func numberKey(x *literal) string { return string(core.Encode(&core.Func{Type: x.typ, Body: x.term})) }

func (e *elaborator) match(n *node) expr {
	e.require(len(n.Kids) > 2, n, "match", "(match value ((Constructor field ...) result) ...)")
	x := &match{place: place{n.Pos}, scrutinee: e.expr(n.Kids[1])}
	for _, a := range n.Kids[2:] {
		e.require(a.Is('(') && len(a.Kids) == 2, a, "match arm", armShape)
		var binders []*binder
		top := a.Kids[0]
		p := e.pattern(top, &binders)
		if !p.refutable() {
			e.refuseBool(p)
			e.require(top.Text == "_", top, "pattern", armShape)
			binders = nil // the value as a whole has no variable in a plain match
		}
		x.arms = append(x.arms, &arm{pattern: p, body: e.within(binders, a.Kids[1])})
	}
	return x
}

func (e *elaborator) pattern(n *node, binders *[]*binder) *pattern {
	if p := e.valuePattern(n); p != nil {
		return p
	}
	if n.IsName() {
		b := &binder{name: e.declared(n, validLocal)}
		*binders = append(*binders, b)
		return &pattern{pos: n.Pos, binder: b}
	}
	if !n.Headed() {
		e.fail(n.Pos, "a pattern is (Constructor field ...), a number, a character, a string, a variable or _", "expected a pattern")
	}
	e.requireNotBroken(n.Kids[0])
	p := &pattern{pos: n.Pos, name: n.Kids[0].Text, ctor: e.qualified(n.Kids[0])}
	for _, field := range n.Kids[1:] {
		if field.Is('[') {
			e.fail(field.Pos, "remove them", "a pattern takes no type arguments")
		}
		p.fields = append(p.fields, e.pattern(field, binders))
	}
	return p
}

func (e *elaborator) inferMatch(x *match, want core.Type) {
	t := e.typeOf(x.scrutinee)
	column, plain := make([]*pattern, len(x.arms)), true
	for i, a := range x.arms {
		column[i] = a.pattern
		plain = plain && a.pattern.refutable() && !slices.ContainsFunc(a.pattern.fields, (*pattern).refutable)
	}
	hasValues := slices.ContainsFunc(column, (*pattern).isValue)
	if _, ok := t.(*core.DataType); ok || isUnknown(t) || hasValues {
		e.inferColumn(column, t, plain && !hasValues)
	}
	x.typ = t
	if x.of, _ = e.head(t).(*core.DataType); x.of == nil && !hasValues {
		e.fail(x.scrutinee.position(), "use if for a Bool, and (. record field) for a record", "match needs a datatype, but %s has type %s", subject(x.scrutinee), e.show(t))
	}
	for _, a := range x.arms {
		e.infer(a.body, want)
	}
}

// inferColumn checks the patterns that all look at one value, of type t.
func (e *elaborator) inferColumn(column []*pattern, t core.Type, plain bool) {
	var groups [][]*pattern // by constructor, in order of appearance
	groupOf := map[int]int{}
	if slices.ContainsFunc(column, (*pattern).isConstructor) {
		for _, p := range column {
			p.spellOut()
		}
	}
	suits := e.declaresAll(column)
	for _, p := range column {
		if !p.refutable() {
			p.binder.typ = t
			if !plain {
				e.refuseBareConstructor(p, t)
			}
			continue
		}
		if p.isValue() {
			e.infer(p.value, t)
			continue
		}
		e.patternConstructor(p, t, suits)
		if _, seen := groupOf[p.ctor.index]; !seen {
			groupOf[p.ctor.index], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[p.ctor.index]] = append(groups[groupOf[p.ctor.index]], p)
	}
	for _, group := range groups {
		for i, field := range e.fieldsOf(group[0].ctor, e.head(t).(*core.DataType)) {
			inner := make([]*pattern, len(group))
			for row, p := range group {
				inner[row] = p.fields[i]
			}
			e.inferColumn(inner, field, plain && len(group) == 1)
		}
	}
}

// declaresAll returns a test for whether a datatype has every constructor that
// column names without qualifying it.
func (e *elaborator) declaresAll(column []*pattern) func(*symbol) bool {
	verdicts := map[*symbol]bool{}
	return func(of *symbol) bool {
		if verdict, known := verdicts[of]; known {
			return verdict
		}
		e.spend(len(column))
		verdicts[of] = !slices.ContainsFunc(column, func(p *pattern) bool {
			_, found := of.constructor(p.name)
			return p.isConstructor() && p.ctor.of == nil && !found
		})
		return verdicts[of]
	}
}

func (e *elaborator) patternConstructor(p *pattern, t core.Type, suitsOtherArms func(*symbol) bool) {
	if p.ctor = e.asExpected(p.ctor, p.name, p.pos, t); p.ctor.of == nil {
		fits := func(c constructor) bool { return e.builds(c, t) && len(c.fields()) == len(p.fields) }
		found := e.candidates(p.name, fits)
		if !agree(found) {
			if narrowed := e.fitting(found, func(c constructor) bool { return suitsOtherArms(c.of) }); len(narrowed) > 0 {
				found = narrowed
			}
		}
		if !agree(found) {
			e.ambiguous(p.pos, p.name, found)
		}
		if len(found) == 0 {
			found = e.candidates(p.name, func(c constructor) bool { return e.builds(c, t) })
		}
		if len(found) > 0 {
			p.ctor = e.choose(found[0])
		}
	}
	if p.ctor.of == nil || !e.builds(p.ctor, t) {
		e.fail(p.pos, e.patternHint(p.name, t), "%s is not a constructor of %s", p.name, e.show(t))
	}
	if count := len(p.ctor.fields()); count != len(p.fields) {
		e.fail(p.pos, "give each field a variable or _", "the constructor %s has %s, not %d", p.name, plaintext.Count(count, "field"), len(p.fields))
	}
	if isUnknown(e.head(t)) {
		e.unify(t, &core.DataType{Hash: p.ctor.of.id, Args: e.freshTypes(p.ctor.of.data().TypeVars)})
	}
}

// refuseBareConstructor catches (Cons x Nil), where Nil would be a variable that
// matches every list. A plain match needs no such care: it must name every
// constructor, and so cannot fall through to another arm by mistake.
func (e *elaborator) refuseBareConstructor(p *pattern, t core.Type) {
	e.refuseBool(p)
	name := p.binder.name
	data, isData := e.head(t).(*core.DataType)
	if !isData {
		return
	}
	if _, declared := e.view.byID(data.Hash).constructor(name); declared {
		e.fail(p.pos, "write ("+name+") to match the constructor", "%s would be a variable here, and match anything", name)
	}
}

func (e *elaborator) refuseBool(p *pattern) {
	if name := p.binder.name; name == "true" || name == "false" {
		e.fail(p.pos, "use a variable, and test it with if", "a pattern cannot test a Bool")
	}
}
