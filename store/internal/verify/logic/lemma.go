package logic

import "oath/store/lang/core"

// Lemma returns the lemma that h is, or nil.
func (th *Theory) Lemma(h core.Hash) *core.Lemma {
	def, err := th.src.Def(h)
	Must(err)
	return core.LemmaOf(def)
}

// Instance returns the claim of the lemma h at the given types, and the variables for its binders.
//
// The lemma was proven with Int for each type variable. That carries over, because code can only pass
// on and compare the values of a type variable: a run at other types corresponds to a run at Int, with
// a different number for each different value, and both end alike. The exception is ==, which fails on
// a function. So at a type that may hold one, the claim is known only where it is defined.
func (th *Theory) Instance(h core.Hash, types []*Sort) (claim *Term, vars []*Term) {
	l := th.Lemma(h)
	require(l != nil && l.TypeVars == len(types), ErrUnsupported, "only a lemma has type arguments, one for each type variable")
	vars = th.Vars(Map(l.Binders, func(t core.Type) *Sort { return th.Sort(t, types) }))
	value, defined := th.Expression(h, types, l.Claim, vars)
	for _, s := range types {
		if !s.Comparable() {
			return th.Implies(defined, value), vars
		}
	}
	return th.And(defined, value), vars
}

// Expression translates a term that is written in the function h, outside its
// recursion. The last of env is the value of core.Var 0.
func (th *Theory) Expression(h core.Hash, types []*Sort, t core.Term, env []*Term) (value, defined *Term) {
	return (&translator{th: th, hash: h, typeArgs: types, vars: new(len(env))}).term(t, env)
}
