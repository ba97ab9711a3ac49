package proptest

import (
	"oath/store/lang/core"
	"oath/store/lang/eval"
)

// A property is vacuous if fewer standard cases than this reach its claim.
const enoughGuarded = Cases / 20

// vacuity counts the standard cases that reach the claim, if they are few.
func (t *tester) vacuity() (held int, vacuous bool) {
	reaches, guarded := reachesClaim(t.prop.Body)
	if !guarded || len(t.prop.Binders) == 0 {
		return 0, false
	}
	code, err := t.program.Code(t.self, len(t.prop.Binders), reaches)
	t.stop(err)
	for c := 0; c < Cases && !t.stopped; c++ {
		input, err := t.standardInput(c)
		if err == nil && t.evaluate(code, input, eval.MaxFuel).outcome != Falsified {
			held++
		}
		if held == enoughGuarded {
			return 0, false
		}
	}
	return held, true
}

// reachesClaim returns a term that is false where the property t is true
// merely because a guard sent it to a literal true, and whether t has a guard.
func reachesClaim(t core.Term) (reaches core.Term, guarded bool) {
	switch t := t.(type) {
	case *core.If, *core.Match, *core.Let:
		kids := append([]core.Term(nil), core.Children(t)...)
		for i, branch := range kids[1:] {
			if isTrue(branch) && !decides(t) {
				kids[i+1], guarded = &core.BoolLit{}, true
				continue
			}
			inner, innerGuarded := reachesClaim(branch)
			kids[i+1], guarded = inner, guarded || innerGuarded
		}
		return core.WithChildren(t, kids), guarded
	case *core.Prim:
		if not, ok := t.Args[0].(*core.Prim); ok && t.Op == core.OpOr && not.Op == core.OpNot {
			claim, _ := reachesClaim(t.Args[1])
			return &core.If{Cond: not.Args[0], Then: claim, Else: &core.BoolLit{}}, true
		}
	}
	return &core.BoolLit{Value: true}, false
}

// decides reports whether every branch of t is a literal, as in
// (match (f x) ((None) true) ((Some y) false)). Its test is then the claim.
func decides(t core.Term) bool {
	for _, branch := range core.Children(t)[1:] {
		if _, ok := branch.(*core.BoolLit); !ok {
			return false
		}
	}
	return true
}

func isTrue(t core.Term) bool {
	lit, ok := t.(*core.BoolLit)
	return ok && lit.Value
}
