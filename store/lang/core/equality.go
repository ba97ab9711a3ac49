package core

import "slices"

// Equality returns a constant whose one property says that f and g accept the same inputs, and return
// the same result on each. They must have the same type, and a and b are their hashes.
//
// The property has Int for each type variable. That loses nothing: a function can only pass on and
// compare the values of a type variable, and integers are enough to show any difference in that.
func Equality(f, g *Func, a, b Hash) *Func {
	types := slices.Repeat([]Type{Int}, f.TypeVars)
	binders, _ := Signature(Subst(f.Type, types), -1)
	call := func(h Hash) (t Term) {
		t = &Ref{Hash: h, TypeArgs: types}
		for i := range slices.Backward(binders) {
			t = &App{Fn: t, Arg: &Var{Index: i}}
		}
		return t
	}
	required := func(f *Func) Term {
		params, _ := f.Params()
		if precondition, _ := f.Precondition(); precondition != nil && len(params) == len(binders) {
			return MapTypes(precondition, func(t Type) Type { return Subst(t, types) })
		}
		return nil
	}
	var same Term = &Prim{Op: OpEq, Args: []Term{call(a), call(b)}}
	// Where f's precondition holds, equal results imply that g's holds too. Where it does not, g's must not.
	if first, second := required(f), required(g); first != nil && second != nil {
		var refused Term = &BoolLit{true}
		if !equalTerms(first, second) {
			refused = &If{second, &BoolLit{}, refused}
		}
		same = &If{first, same, refused}
	}
	return &Func{Type: Bool, Body: &BoolLit{Value: true}, Props: []Prop{{Binders: binders, Body: same}}}
}
