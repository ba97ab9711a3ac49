package syntax

import (
	"fmt"
	"slices"
	"strings"

	"oath/store/lang/core"
)

const (
	lemmaShape  = "(lemma name [(variable Type) ...] claim hint ...), with any [type-variables] after the name"
	hintShapes  = "write (induct variable), (induct call), (decreases number), (use (lemma argument ...)), (split value) or (fold function)"
	restateHint = "a function's property can be used once a lemma restates it"
	maxHints    = 64
	// lemmaProp names a lemma's one property.
	lemmaProp = "holds"
)

// A hint is one term of a lemma's hints, with the field of the record in which it is stored.
type hint struct {
	kind  core.HintKind
	field string
	at    *node
	term  expr
}

// lemma elaborates a lemma form to the function that core.Lemma describes.
func (e *elaborator) lemma(n *node, d *Definition, spec bool) *core.Func {
	e.require(len(n.Kids) > 3 && e.view.version != Version1, n, "lemma", lemmaShape)
	if !n.Kids[3].Is('[') {
		n = &node{Pos: n.Pos, End: n.End, Text: n.Text, Kids: slices.Insert(slices.Clone(n.Kids), 2, &node{Pos: n.Kids[2].Pos, Text: "["})}
	}
	e.header(n, lemmaShape)
	e.require(len(n.Kids) > 4, n, "lemma", lemmaShape)
	if spec {
		e.fail(n.Pos, "send it to put", "a lemma is no spec")
	}
	params := e.binders(n.Kids[3], false)
	e.useAliases()
	d.Types, d.Naming.Params = e.usedNames(), binderNames(params)
	f := &core.Func{TypeVars: len(e.typeVars), Type: e.solved(arrows(params, core.Bool))}
	e.self, e.params = f, d.Naming.Params
	e.startFollowingTypes()

	at := place{n.Kids[4].Pos}
	claim, hints := e.claim(params, n.Kids[4]), e.hints(params, n.Kids[5:])
	advice := &record{place: at}
	for _, h := range hints {
		advice.names, advice.values = append(advice.names, h.field), append(advice.values, h.term)
	}
	unused := &lambda{at, []*binder{{name: "unused", typ: core.Bool}}, advice}
	body := &projection{at, &record{at, []string{core.LemmaClaim, core.LemmaHints}, []expr{claim, unused}}, core.LemmaClaim}
	e.useAliases()
	e.requireNoBrokenType()

	e.nodes, e.textBytes = 0, 0
	e.inferAll(body, core.Bool)
	f.Body = e.emitAll(&lambda{params: params, body: body})
	l := core.LemmaInBody(f)
	if core.MentionsSelf(l.Claim) {
		e.fail(at.pos, "give the lemma a name of its own", "the claim of %s mentions %s, which is the lemma itself", e.name, e.name)
	}
	e.checkHints(slices.DeleteFunc(hints, func(h hint) bool { return h.kind == "" }), l.Hints)
	f.Props = []core.Prop{l.Prop()}
	d.Naming.Locals, d.Naming.Props, d.Naming.PropVars = e.locals[len(params):], []string{lemmaProp}, [][]string{d.Naming.Params}
	d.Naming.PropLocals = [][]Local{nil}
	return f
}

// claim reads (returns call) as a let that ignores its value, also as the conclusion of an implies.
func (e *elaborator) claim(params []*binder, n *node) expr {
	at := place{n.Pos}
	isReturns := func(n *node) bool { return isClause(n, "returns") && len(n.Kids) == 2 }
	if isClause(n, "implies") && len(n.Kids) == 3 && isReturns(n.Kids[2]) {
		return &conditional{at, e.within(params, n.Kids[1]), e.claim(params, n.Kids[2]), boolean(at, true), "implies"}
	} else if !isReturns(n) {
		return e.within(params, n)
	}
	return &let{place: at, binder: &binder{name: "result", typ: e.fresh()}, bound: e.within(params, n.Kids[1]), body: boolean(at, true)}
}

// hints returns the fields of the record of hints, in order.
func (e *elaborator) hints(params []*binder, forms []*node) []hint {
	hints := []hint{{field: core.LemmaMark, term: boolean(place{}, true)}}
	inductions := 0
	for _, n := range forms {
		if !n.Headed() || len(n.Kids) < 2 {
			e.fail(n.Pos, hintShapes, "expected a hint: a lemma has one claim")
		}
		kind := core.HintKind(n.Kids[0].Text)
		switch kind {
		case core.Induct, core.Decreases:
			if inductions++; inductions > 1 || len(n.Kids) > 2 {
				e.fail(n.Pos, "prove the inner induction as a lemma of its own", "a lemma has one induction, on one thing")
			}
		case core.Use, core.Split, core.Fold:
		default:
			e.fail(n.Pos, hintShapes, "expected a hint: a lemma has one claim")
		}
		for _, term := range n.Kids[1:] {
			if len(hints) > maxHints {
				e.fail(term.Pos, "prove some of it as other lemmas", "this lemma is past the limit of %d hints", maxHints)
			}
			hints = append(hints, hint{kind, fmt.Sprintf("h%02d-%s", len(hints), kind), term, e.hintTerm(kind, params, term)})
		}
	}
	slices.SortFunc(hints, func(a, b hint) int { return strings.Compare(a.field, b.field) })
	return hints
}

// hintTerm resolves a hint's term. It wraps a measure or a use in a let with a type, so that the
// typechecker requires an Int or a Bool.
func (e *elaborator) hintTerm(kind core.HintKind, params []*binder, n *node) expr {
	if kind == core.Use && n.Headed() {
		e.used = n.Kids[0]
	}
	term, at := e.within(params, n), place{n.Pos}
	if v, isVar := term.(*variable); isVar && kind == core.Decreases && v.binder.typ != core.Int {
		e.fail(n.Pos, "write (induct "+n.Text+"), or give a number such as its length", "decreases takes an Int")
	}
	want, typed := map[core.HintKind]core.Type{core.Decreases: core.Int, core.Use: core.Bool}[kind]
	if !typed {
		return term
	}
	value := &binder{name: "value", typ: want}
	return &let{place: at, binder: value, bound: term, body: &variable{at, value}}
}

// checkHints refuses the hints that could have no effect.
func (e *elaborator) checkHints(written []hint, hints []core.Hint) {
	for i, h := range hints {
		head, args := core.Spine(h.Term)
		_, isRef := head.(*core.Ref)
		_, isVar := h.Term.(*core.Var)
		switch at := written[i].at.Pos; {
		case h.Kind == core.Induct && !isVar && (!isRef || len(args) == 0):
			e.fail(at, "for any other number, write (decreases number)", "induct takes a variable or a call")
		case h.Kind == core.Fold && !isRef:
			e.fail(at, "write the name of a function, or a call of it", "fold takes a function")
		case h.Kind == core.Use && !e.callsLemma(h.Term):
			e.fail(at, restateHint, "use takes a call of a lemma")
		}
	}
}

func (e *elaborator) callsLemma(t core.Term) (found bool) {
	core.Walk(t, func(part core.Term) {
		if ref, ok := part.(*core.Ref); ok {
			def, _ := e.view.Def(e.view.names.Hash(ref.Hash)) // It has been resolved already.
			found = found || core.LemmaOf(def) != nil
		}
	})
	return found || core.MentionsSelf(t)
}

// AsLemma returns one property in a definition's source as a lemma with this name, in the author's
// words. It returns "" for a prop that assumes a precondition, since a lemma would not say the same.
func AsLemma(text string, prop int, name string) (lemma string) {
	s, err := Read("", text)
	if err != nil || len(s.rest) == 0 {
		return ""
	}
	last := s.rest[len(s.rest)-1]
	tree, head := s.parse(last), "(lemma "+name+" "
	if last.keyword == "lemma" {
		return head + text[tree.Kids[2].Pos:last.end]
	} else if len(tree.Kids) <= defnHeader {
		return ""
	}
	var props []*node
	var required []string
	for i, n := range tree.Kids[defnHeader:] {
		if defnHeader+i == bodyIndex(tree) {
			continue
		} else if isClause(n, "requires") {
			required = append(required, text[n.Kids[1].Pos:n.Kids[1].End])
		} else {
			props = append(props, n)
		}
	}
	call := tree.Kids[1].Text
	for _, param := range tree.Kids[3].Kids {
		call += " " + param.Kids[0].Text
	}
	if len(tree.Kids[3].Kids) > 0 {
		call = "(" + call + ")"
	}
	var claim string
	switch {
	case prop >= len(props):
		claim = "(returns " + call + ")"
	case isContract(props[prop]):
		ensured := props[prop].Kids[1]
		claim = "(let [(" + resultName + " " + call + ")] " + text[ensured.Pos:ensured.End] + ")"
	case required == nil:
		return head + text[props[prop].Kids[2].Pos:props[prop].End]
	default:
		return ""
	}
	if len(required) > 1 {
		required = []string{"(&& " + strings.Join(required, " ") + ")"}
	}
	if required != nil {
		claim = "(implies " + required[0] + "\n    " + claim + ")"
	}
	return head + text[tree.Kids[2].Pos:tree.Kids[3].End] + "\n  " + claim + ")"
}

// lemma writes a lemma form, given its type variables and its open binders.
func (w *writer) lemma(l *core.Lemma, typeVars, binders *doc) *doc {
	kids := []*doc{word("lemma"), word(w.name)}
	if l.TypeVars > 0 {
		kids = append(kids, typeVars)
	}
	kids = append(kids, binders, w.term(l.Claim, true))
	w.vars.push("")
	for _, h := range l.Hints {
		term := h.Term
		if typed, isLet := term.(*core.Let); isLet && (h.Kind == core.Use || h.Kind == core.Decreases) {
			term = typed.Bound
		}
		kids = append(kids, group("()", word(string(h.Kind)), w.term(term, false)))
	}
	return group("()", kids...)
}
