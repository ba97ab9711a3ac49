package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// term writes t. known says whether t's place decides its type, so that type
// arguments which follow from that can be left out.
func (w *writer) term(t core.Term, known bool) *doc {
	if w.depth++; w.depth > MaxNesting {
		panic(failure{fmt.Errorf("the definition nests deeper than the limit of %d, so it has no source", MaxNesting)})
	}
	defer func() { w.depth-- }()
	switch t := t.(type) {
	case *core.Var:
		return w.vars.use(t.Index, false)
	case *core.IntLit:
		return word(t.Value.String())
	case *core.BoolLit:
		return word(strconv.FormatBool(t.Value))
	case *core.RatLit:
		return word(spellRat(t.Value))
	case *core.FloatLit:
		return word(spellFloat(t.Value))
	case *core.Lam:
		return w.lambda(t, known)
	case *core.Let:
		return w.let(t, known)
	case *core.If:
		return group("()", slices.Concat([]*doc{word("if"), w.term(t.Cond, true)}, w.alike(known, t.Then, t.Else))...)
	case *core.Prim:
		return group("()", append([]*doc{word(t.Op.String())}, w.alike(len(check.Operands(t.Op)) == 1, t.Args...)...)...)
	case *core.Ctor:
		return w.constructor(t, known)
	case *core.Match:
		return w.match(t, known)
	case *core.Record:
		pairs := make([]*doc, len(t.Names))
		for i, name := range t.Names {
			pairs[i] = group("", word(spellField(name)), w.term(t.Values[i], known))
		}
		return group("{}", pairs...)
	case *core.Field:
		return group("()", word("."), w.term(t.Record, false), word(spellField(t.Name)))
	}
	return w.application(t, known)
}

func (w *writer) terms(all []core.Term) (docs []*doc) {
	for _, t := range all {
		docs = append(docs, w.term(t, true))
	}
	return docs
}

// alike writes terms that all have one type. If the context does not give that type, the first term is
// written so that it does.
func (w *writer) alike(known bool, all ...core.Term) []*doc {
	known = known || slices.ContainsFunc(all, w.isEvident)
	return append([]*doc{w.term(all[0], known)}, w.terms(all[1:])...)
}

func (w *writer) localName(scope core.Term) string {
	return w.locals.take(len(w.vars.stack), w.sizes.of(scope))
}

func (w *writer) lambda(t *core.Lam, known bool) *doc {
	var pairs []*doc
	var body core.Term
	for lam, ok := t, true; ok; lam, ok = body.(*core.Lam) {
		pairs, body = append(pairs, w.parameter(w.localName(lam.Body), lam.Param)), lam.Body
	}
	defer w.vars.pop(len(pairs))
	return group("()", word("fn"), group("[]", pairs...), w.term(body, known))
}

func (w *writer) let(t *core.Let, known bool) *doc {
	bound := w.term(t.Bound, true)
	v := w.vars.push(w.localName(t.Body))
	defer w.vars.pop(1)
	binding := group("()", &doc{variable: v}, w.typ(t.Type), bound)
	return group("()", word("let"), binding, w.term(t.Body, known))
}

func (w *writer) match(t *core.Match, known bool) *doc {
	kids := []*doc{word("match"), w.term(t.Scrutinee, false)}
	data := must(core.Load[*core.Data](w.view, t.Data))
	known = known || slices.ContainsFunc(t.Arms, w.isEvident)
	for i, body := range t.Arms {
		pattern := []*doc{word(w.constructorName(t.Data, i))}
		for range nth(data.Ctors, i) {
			pattern = append(pattern, &doc{variable: w.vars.push(w.localName(body))})
		}
		kids = append(kids, group("()", group("()", pattern...), w.term(body, known || i > 0)))
		w.vars.pop(len(pattern) - 1)
	}
	return group("()", kids...)
}

// application writes a call, or a function that is named and not called.
func (w *writer) application(t core.Term, known bool) *doc {
	head, args := core.Spine(t)
	var kids []*doc
	switch head := head.(type) {
	case *core.Ref:
		kids = w.named(w.functionName(head.Hash), head.TypeArgs, w.inferable(t, known))
	case *core.Self:
		kids = w.named(w.name, head.TypeArgs, w.inferable(t, known))
	case *core.Var:
		kids = []*doc{w.vars.use(head.Index, true)}
	default:
		return group("()", append([]*doc{w.term(head, false)}, w.terms(args)...)...)
	}
	if len(kids) == 1 && len(args) == 0 {
		return kids[0]
	}
	return w.call(kids, args)
}

// named returns a name, and its type arguments unless they can be inferred.
func (w *writer) named(name string, typeArgs []core.Type, inferable bool) []*doc {
	if inferable {
		return []*doc{w.global(name)}
	}
	return []*doc{w.global(name), group("[]", each(typeArgs, w.typ)...)}
}

func (w *writer) call(head []*doc, args []core.Term) *doc {
	return group("()", append(head, w.terms(args)...)...)
}

func (w *writer) constructor(t *core.Ctor, known bool) *doc {
	if literal := w.literal(t, known); literal != nil {
		return literal
	}
	return w.call(w.named(w.constructorName(t.Data, t.Index), t.TypeArgs, w.inferable(t, known)), t.Args)
}

// elements returns what a chain of list or string constructors holds, if it
// ends in the empty one.
func elements(t *core.Ctor) (items []core.Term, closed bool) {
	for t.Index == 1 && len(t.Args) == 2 {
		items = append(items, t.Args[0])
		if t, closed = t.Args[1].(*core.Ctor); !closed {
			return nil, false
		}
	}
	return items, true
}

// literal writes t as a string or a (list ...), if that is sure to mean t.
func (w *writer) literal(t *core.Ctor, known bool) *doc {
	s := sugarFor(w.view.names.Hash(t.Data))
	if s == nil {
		return nil
	}
	items, closed := elements(t)
	name := w.spell(t.Data)
	usual := name.Name == s.typ && slices.Equal(name.Ctors, []string{s.empty, s.link})
	// A datatype of the same shape with other names is not a list to its readers. It is written as a
	// literal only if the chain is so long that its brackets would nest too deep.
	const longChain = 32
	text, isText := asText(items)
	natural := usual && (s == strSugar && isText || s == listSugar && len(items) > 0)
	if !closed || !natural && len(items) < longChain {
		return nil
	}
	head, sugared := w.hashed(name), usual && name.bound
	switch {
	case s == strSugar && isText && sugared:
		return word(Quote(text))
	case s == strSugar && isText:
		return group("()", word(head), word(Quote(text)))
	case s == listSugar && sugared:
		head = "list"
	}
	docs := w.alike(known || s == strSugar, items...)
	return group("()", append([]*doc{word(head)}, docs...)...)
}

func asText(items []core.Term) (string, bool) {
	var text strings.Builder
	for _, item := range items {
		code, ok := item.(*core.IntLit)
		if !ok || code.Value.BitLen() > 31 || !utf8.ValidRune(rune(code.Value.Int64())) {
			return "", false
		}
		text.WriteRune(rune(code.Value.Int64()))
	}
	return text.String(), true
}
