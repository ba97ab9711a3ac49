package core

// The encoding has no node for contracts, so they are written as ordinary terms of fixed shapes. Each
// shape contains a mark, (. {"contract WORD" x} "contract WORD"). A mark evaluates to x, and nobody
// would write one by accident. Below, WORD:x is short for it.
//
//	a function with a precondition      (fn [x ...] (if PRE BODY (let (_ Int (/ 1 broken:0)) (self x ...))))
//	a property that assumes it          (if assumed:PRE CLAIM true)
//	a test                              (if test:true CLAIM false)
//	the claim that a function returns   (if returns:true CLAIM false)

import (
	"math/big"
	"slices"
)

const (
	markPrefix  = "contract "
	markBroken  = "broken"
	markAssumed = "assumed"
)

func mark(word string, t Term) Term {
	return &Field{&Record{[]string{markPrefix + word}, []Term{t}}, markPrefix + word}
}

// marked returns x if t is the mark word:x, and otherwise nil.
func marked(word string, t Term) Term {
	if field, ok := t.(*Field); ok && field.Name == markPrefix+word {
		if record, ok := field.Record.(*Record); ok && len(record.Values) == 1 {
			return record.Values[0]
		}
	}
	return nil
}

func isTruth(t Term, value bool) bool {
	lit, ok := t.(*BoolLit)
	return ok && lit.Value == value
}

// PropKind tells ordinary properties from tests, and from the claim that a function returns.
type PropKind string

// The kinds of property. The zero value is an ordinary one.
const (
	// Test must pass its tests, and is never proven.
	Test PropKind = "test"
	// Returns is the claim that the function returns wherever its precondition holds, and so that it meets
	// the preconditions of the functions that it calls. It is generated from the body, so it is not part
	// of the spec. It is always the last property.
	Returns PropKind = "returns"
)

// Kind returns p's kind.
func (p Prop) Kind() PropKind {
	if root, ok := p.Body.(*If); ok && isTruth(root.Else, false) {
		for _, kind := range [...]PropKind{Test, Returns} {
			if isTruth(marked(string(kind), root.Cond), true) {
				return kind
			}
		}
	}
	return ""
}

// As returns an ordinary property as one of that kind.
func (p Prop) As(kind PropKind) Prop {
	return Prop{p.Binders, &If{mark(string(kind), &BoolLit{true}), p.Body, &BoolLit{}}}
}

// Claim returns p's body without the mark of its kind.
func (p Prop) Claim() Term {
	if p.Kind() != "" {
		return p.Body.(*If).Then
	}
	return p.Body
}

// Stated returns the properties that an author wrote.
func (f *Func) Stated() []Prop {
	if last := len(f.Props) - 1; last >= 0 && f.Props[last].Kind() == Returns {
		return f.Props[:last:last]
	}
	return f.Props
}

// Assume returns the term for "if precondition then claim", which is true wherever the precondition is false.
func Assume(precondition, claim Term) Term {
	return &If{mark(markAssumed, precondition), claim, &BoolLit{true}}
}

// Assumed takes apart what Assume built. It returns nils for any other term.
func Assumed(t Term) (precondition, claim Term) {
	if root, ok := t.(*If); ok && isTruth(root.Else, true) {
		if precondition = marked(markAssumed, root.Cond); precondition != nil {
			return precondition, root.Then
		}
	}
	return nil, nil
}

// IsBreach reports whether t is the division by zero that stands for a broken precondition.
func IsBreach(t Term) bool {
	div, ok := t.(*Prim)
	if !ok || div.Op != OpDiv {
		return false
	}
	_, plain := div.Args[0].(*IntLit)
	zero, ok := marked(markBroken, div.Args[1]).(*IntLit)
	return plain && ok && zero.Value.Sign() == 0
}

// Precondition splits f's body, under its parameters, into the precondition and the rest. The
// precondition is nil if f has none.
func (f *Func) Precondition() (precondition, rest Term) {
	params, body := f.Params()
	if guard, ok := body.(*If); ok && len(params) > 0 {
		if failure, ok := guard.Else.(*Let); ok && IsBreach(failure.Bound) && !MentionsSelf(guard.Cond) &&
			equalTerms(failure, f.failure(len(params))) {
			return guard.Cond, guard.Then
		}
	}
	return nil, body
}

// Requiring returns f with a precondition on its first params parameters. f must have at least that many.
func (f *Func) Requiring(params int, precondition Term) *Func {
	body := f.Body
	for range params {
		body = body.(*Lam).Body
	}
	return f.withBody(params, &If{precondition, body, f.failure(params)})
}

// withBody returns a copy of f whose body takes its first params parameters and then evaluates body.
func (f *Func) withBody(params int, body Term) *Func {
	for _, param := range slices.Backward(f.ParamTypes()[:params]) {
		body = &Lam{param, body}
	}
	return &Func{f.TypeVars, f.Type, body, f.Props}
}

// Bodiless returns a copy of f that takes its first params parameters and then only calls itself. That
// is how a spec leaves its body out.
func (f *Func) Bodiless(params int) *Func { return f.withBody(params, f.OwnCall(params, 0)) }

// Unguarded returns f without its precondition.
func (f *Func) Unguarded() *Func {
	params, _ := f.Params()
	if precondition, body := f.Precondition(); precondition != nil {
		return f.withBody(len(params), body)
	}
	return f
}

// ParamTypes returns the left side of each arrow in f's type.
func (f *Func) ParamTypes() (params []Type) {
	params, _ = Signature(f.Type, -1)
	return params
}

// failure returns the term that runs when the precondition is false. It divides by zero, which is an
// error. The recursive call after that is never reached, and only gives the term the result's type.
func (f *Func) failure(params int) Term {
	division := &Prim{OpDiv, []Term{&IntLit{big.NewInt(1)}, mark(markBroken, &IntLit{new(big.Int)})}}
	return &Let{Int, division, f.OwnCall(params, 1)}
}

// OwnCall returns a recursive call of f that passes on its first params parameters. inner is the
// number of variables that are bound between those parameters and the call.
func (f *Func) OwnCall(params, inner int) Term {
	var call Term = &Self{OwnTypeVars(f.TypeVars)}
	for i := params - 1; i >= 0; i-- {
		call = &App{call, &Var{inner + i}}
	}
	return call
}

// equalTerms reports whether two terms have the same canonical bytes.
func equalTerms(a, b Term) bool {
	return slices.Equal(encodeProp(Prop{Body: a}), encodeProp(Prop{Body: b}))
}
