package syntax

import (
	"slices"

	"oath/store/lang/core"
)

// expr is an expression whose names are resolved. Inference fills in the rest.
type expr interface{ position() int }

type place struct{ pos int }

func (p place) position() int { return p.pos }

type (
	literal struct {
		place
		term core.Term
		typ  core.Type
	}
	variable struct {
		place
		binder *binder
	}
	lambda struct {
		place
		params []*binder
		body   expr
	}
	let struct {
		place
		binder      *binder
		bound, body expr
	}
	conditional struct {
		place
		cond, then, otherwise expr
		connective            string // the &&, || or implies that it stands for
	}
	primitive struct {
		place
		operator
		args    []expr
		operand core.Type
	}
	// application calls a function value.
	application struct {
		place
		fn   expr
		args []expr
	}
	// call uses a named function or constructor, with or without arguments.
	call struct {
		place
		name     string
		typeArgs []core.Type
		explicit bool // whether the source gives typeArgs
		args     []expr

		bare  bool // whether it is a name alone
		value expr // the function that it stands for, if it is a constructor with fields

		self     bool
		function *symbol
		ctor     constructor // if set, it is what the name means
		sugar    *sugar      // the literal that it is part of, or nil

		// Kept while the constructor is undecided.
		want     core.Type
		argTypes []core.Type
	}
	match struct {
		place
		scrutinee expr
		arms      []*arm
		typ       core.Type      // of the scrutinee
		of        *core.DataType // the same, unless it is a number
	}
	record struct {
		place
		names  []string
		values []expr
	}
	projection struct {
		place
		record expr
		name   string
	}
)

// binder is a variable's declaration.
type binder struct {
	name  string
	typ   core.Type
	level int // set each time that its scope is emitted

	untyped   *place // of a parameter whose type the source leaves out
	standsFor expr   // the operand that it names, if the source has no such variable
}

func binderNames(binders []*binder) []string {
	names := make([]string, len(binders))
	for i, b := range binders {
		names[i] = b.name
	}
	return names
}

// arrows returns the type of a function with these parameters.
func arrows(params []*binder, result core.Type) core.Type {
	return curried(each(params, func(b *binder) core.Type { return b.typ }), result)
}

func curried(params []core.Type, result core.Type) core.Type {
	for _, param := range slices.Backward(params) {
		result = &core.FunType{From: param, To: result}
	}
	return result
}

func boolean(at place, value bool) expr { return &literal{at, &core.BoolLit{Value: value}, core.Bool} }

// each returns f of each item.
func each[A, B any](items []A, f func(A) B) []B {
	results := slices.Grow([]B(nil), len(items))
	for _, item := range items {
		results = append(results, f(item))
	}
	return results
}
