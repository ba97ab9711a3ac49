package syntax

import (
	"cmp"
	"fmt"

	"oath/store/lang/internal/sexp"
)

func (e *elaborator) expr(n *node) expr {
	at := place{n.Pos}
	switch {
	case n.IsAtom():
		return e.atom(n)
	case n.Is('"'):
		return e.chain(at, strSugar, nil, e.codepoints(n))
	case n.Is('{'):
		names, values := e.fields(n, "{field value ...}")
		return &record{at, names, each(values, e.expr)}
	case n.Is('['):
		e.fail(n.Pos, "a list is written (list 1 2 3); square brackets hold type arguments, straight after a function or constructor", "expected an expression")
	case len(n.Kids) == 0:
		e.fail(n.Pos, "the empty list is (list)", "expected an expression")
	case n.Headed():
		return e.compound(n)
	}
	return &application{at, e.expr(n.Kids[0]), each(n.Kids[1:], e.expr)}
}

func (e *elaborator) atom(n *node) expr {
	at := place{n.Pos}
	if kind := sexp.NumberType(n.Text); kind != sexp.NotNumber {
		term := e.number(n, kind)
		e.grow(1, literalBytes(term))
		return &literal{at, term, kind}
	}
	if n.Text == "true" || n.Text == "false" {
		return boolean(at, n.Text == "true")
	}
	if b := e.vars[n.Text]; b != nil {
		return &variable{at, b}
	}
	if sexp.IsCharacter(n.Text) && !e.shadowed(n.Text) {
		return e.character(n)
	}
	if o, ok := parseOperator(n.Text); ok && !e.shadowed(n.Text) {
		return e.operatorValue(at, o)
	}
	if isDerived(n.Text) && !e.shadowed(n.Text) {
		e.fail(n.Pos, "call it first in a parenthesis, or wrap that in a fn", "%s is a form, not a value", n.Text)
	}
	x := e.call(at, n, nil)
	if named, ok := x.(*call); ok {
		named.bare = true
	}
	return x
}

// compound resolves a parenthesis that starts with a name.
func (e *elaborator) compound(n *node) expr {
	at, head, args := place{n.Pos}, n.Kids[0], n.Kids[1:]
	switch head.Text {
	case "fn":
		e.require(len(args) == 2, n, "fn", "(fn [parameter ...] body), with no result type")
		params := e.binders(args[0], e.view.version != Version1)
		return &lambda{at, params, e.within(params, args[1])}
	case "let":
		return e.let(n)
	case "if":
		e.require(len(args) == 3, n, "if", "(if condition then else)")
		return &conditional{at, e.expr(args[0]), e.expr(args[1]), e.expr(args[2]), ""}
	case "match":
		return e.match(n)
	case "list":
		return e.chain(at, listSugar, nil, each(args, e.expr))
	case ".":
		e.require(len(args) == 2, n, "field access", "(. record field)")
		return &projection{place{args[1].Pos}, e.expr(args[0]), e.fieldName(args[1])}
	}
	if o, _ := parseOperator(head.Text); isPrimitive(head.Text) {
		return e.operation(n, o)
	}
	if isDerived(head.Text) && !e.shadowed(head.Text) {
		return e.derived(n)
	}
	if b := e.vars[head.Text]; b != nil {
		return &application{at, &variable{place{head.Pos}, b}, each(args, e.expr)}
	}
	return e.call(at, head, args)
}

// call resolves a name that is no variable. Whether it is a constructor, and
// whose, may have to wait for types.
func (e *elaborator) call(at place, head *node, args []*node) expr {
	if e.view.broken[head.Text] {
		if len(args) > 0 && args[0].Is('[') {
			args = args[1:]
		}
		each(args, e.expr)
		return &hole{at}
	}
	x := &call{place: at, name: head.Text}
	h, isHash := parseHashed(x.name)
	switch {
	case e.self != nil && x.name == e.name:
		x.self = true
	case isHash && h.index < 0:
		if x.function = e.byHash(head, h); x.function.data() != nil {
			return e.chainByHash(at, x.function, args)
		}
	default:
		e.global(x, head)
	}
	if len(args) > 0 && args[0].Is('[') {
		if len(args[0].Kids) > 0 && !args[0].Kids[0].IsName() && args[0].Kids[0].IsAtom() {
			e.expr(args[0]) // numbers in square brackets are meant as a list
		}
		x.typeArgs, x.explicit, args = each(args[0].Kids, e.typ), true, args[1:]
	}
	x.args = each(args, e.expr)
	return x
}

func (e *elaborator) global(x *call, head *node) {
	if found := e.view.lookup(x.name); found != nil && found.data() == nil {
		// A function that only shares its name with a constructor brings no types in.
		x.function = found
		if len(e.view.submitted(x.name)) > 0 {
			e.usedEarlierForm = true
		} else if len(e.mentioned[x.name]) == 0 {
			e.mention(found)
		}
		return
	}
	if x.ctor = e.qualified(head); x.ctor.of == nil && !e.mayBeConstructor(x.name) {
		hint := e.nameHint(x.name)
		if head == e.used {
			hint = cmp.Or(hint, restateHint)
		}
		e.failUnknown(head, "name", hint)
	}
}

// binders reads [(name Type) ...]. If inferred, a name may stand alone.
func (e *elaborator) binders(n *node, inferred bool) (binders []*binder) {
	const shape = "[(name Type) ...], or [] for none"
	e.require(n.Is('['), n, "parameter list", shape)
	for _, pair := range n.Kids {
		if inferred && pair.IsName() {
			if _, builtIn := baseType(pair.Text); builtIn || capitalised(pair.Text) {
				e.fail(pair.Pos, "write [(name Type) ...], or lower-case names alone", "%s would be a parameter here, not a type", pair.Text)
			}
			binders = append(binders, &binder{name: e.declared(pair, validLocal), typ: e.fresh(), untyped: &place{pair.Pos}})
			continue
		}
		if pair.Is('(') && len(pair.Kids) > 2 && pair.Kids[1].Text != ":" {
			e.fail(pair.Kids[1].Pos, fmt.Sprintf("a type with arguments has its own parentheses: (%s (List Int))", pair.Kids[0].Text), "a parameter has one name and one type")
		}
		e.require(pair.Is('(') && len(pair.Kids) == 2, pair, "parameter", shape)
		binders = append(binders, &binder{name: e.declared(pair.Kids[0], validLocal), typ: e.typ(pair.Kids[1])})
	}
	return binders
}

// within resolves n with more variables in scope.
func (e *elaborator) within(binders []*binder, n *node) expr {
	for _, b := range binders {
		defer e.enter(b)()
	}
	return e.expr(n)
}

// enter brings a variable into scope until leave is called.
func (e *elaborator) enter(b *binder) (leave func()) {
	hidden := e.vars[b.name]
	e.vars[b.name] = b
	return func() { e.vars[b.name] = hidden }
}
