package syntax

import (
	"slices"

	"oath/policy/plaintext"
	"oath/store/lang/core"
)

// The forms in this file and in derived.go are shorthand for plainer ones. A definition's hash is that
// of the expansion, so an expansion can never be changed.

// operator is a primitive, or a comparison that is made of one.
type operator struct {
	word    string
	op      core.Op
	swapped bool // whether the primitive takes the operands the other way round
	negated bool
}

func parseOperator(word string) (operator, bool) {
	switch word {
	case ">":
		return operator{word: word, op: core.OpLess, swapped: true}, true
	case ">=":
		return operator{word: word, op: core.OpLessEq, swapped: true}, true
	case "!=":
		return operator{word: word, op: core.OpEq, negated: true}, true
	}
	op, ok := core.ParseOp(word)
	return operator{word: word, op: op}, ok
}

func (o operator) folds() bool {
	return slices.Contains([]core.Op{core.OpAdd, core.OpMul, core.OpAnd, core.OpOr}, o.op)
}

func (o operator) compares() bool {
	return slices.Contains([]core.Op{core.OpEq, core.OpLess, core.OpLessEq}, o.op)
}

func (o operator) on(at place, args ...expr) expr {
	x := &primitive{place: at, operator: o, args: args}
	if o.negated {
		return &primitive{place: at, operator: operator{word: o.word, op: core.OpNot}, args: []expr{x}}
	}
	return x
}

// fold joins operands from the left: (+ a b c) is (+ (+ a b) c).
func (o operator) fold(at place, args []expr) expr {
	x := args[0]
	for _, arg := range args[1:] {
		x = o.on(at, x, arg)
	}
	return x
}

func (e *elaborator) operation(n *node, o operator) expr {
	at, count := place{n.Pos}, len(n.Kids)-1
	many := e.view.version != Version1 && (o.folds() || o.compares())
	switch {
	case many && count < 2:
		e.fail(n.Pos, "", "%s takes 2 or more arguments, not %d", o.word, count)
	case !many && count != o.op.Arity():
		e.fail(n.Pos, arityHint(o.op, count), "%s takes %s, not %d", o.word, plaintext.Count(o.op.Arity(), "argument"), count)
	}
	args := each(n.Kids[1:], e.expr)
	switch {
	case count <= 2 && !o.swapped:
		return o.on(at, args...)
	case o.folds():
		return o.fold(at, args)
	}
	return e.comparison(at, o, args)
}

// comparison compares each operand with the next, or for != with all the others. Each computed operand
// is bound by a let, so that it is evaluated once and in order. The last computed one needs no let if
// it is used only once.
func (e *elaborator) comparison(at place, o operator, args []expr) expr {
	unnamed := -1
	for i, arg := range args {
		if !isPlain(arg) {
			unnamed = i
		}
	}
	if o.negated || unnamed != 0 && unnamed != len(args)-1 {
		unnamed = -1
	}
	var named lets
	for i, arg := range args {
		if i != unnamed {
			args[i] = e.once(&named, arg)
		}
	}
	var pairs []expr
	for i, left := range args[:len(args)-1] {
		others := args[i+1 : i+2]
		if o.negated {
			others = args[i+1:]
		}
		e.grow(len(others), 0)
		for _, right := range others {
			pairs = append(pairs, o.on(at, left, right))
		}
	}
	return named.around(operator{word: o.word, op: core.OpAnd}.fold(at, pairs))
}

// operatorValue reads + as (fn [a b] (+ a b)).
func (e *elaborator) operatorValue(at place, o operator) expr {
	params, args := e.unnamedParams(at, o.op.Arity())
	return &lambda{at, params, o.on(at, args...)}
}

func (e *elaborator) unnamedParams(at place, count int) (params []*binder, uses []expr) {
	for range count {
		b := &binder{typ: e.fresh(), untyped: &at}
		params, uses = append(params, b), append(uses, &variable{at, b})
	}
	return params, uses
}

// isPlain reports whether x cannot fail and costs nothing, so that it can be moved or repeated.
func isPlain(x expr) bool {
	switch x := x.(type) {
	case *variable, *literal:
		return true
	case *projection:
		return isPlain(x.record)
	}
	return false
}

// lets is a run of bindings that have no body yet.
type lets []*let

// once returns an expression for x that can be used several times: x itself if it is plain, or else a
// new variable, whose binding it adds to named.
func (e *elaborator) once(named *lets, x expr) expr {
	if isPlain(x) {
		return x
	}
	at := place{x.position()}
	b := &binder{typ: e.fresh(), standsFor: x}
	*named = append(*named, &let{place: at, binder: b, bound: x})
	return &variable{at, b}
}

func (named lets) around(body expr) expr {
	for _, x := range slices.Backward(named) {
		x.body, body = body, x
	}
	return body
}
