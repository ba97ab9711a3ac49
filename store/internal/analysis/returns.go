package analysis

import (
	"context"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// SaysReturns reports whether lemma claims that the function h returns at all arguments that meet its precondition.
func (e *Engine) SaysReturns(lemma, h core.Hash) (bool, error) {
	def, err := e.defs.Def(lemma)
	if err != nil {
		return false, err
	}
	l := core.LemmaOf(def)
	if l == nil {
		return false, nil
	}
	if about, returns := l.Returns(); !returns || about != h {
		return false, nil
	}
	f, err := core.Load[*core.Func](e.defs, h)
	if err != nil {
		return false, err
	}
	if covers := l.CoversCalls(f); !covers || len(l.Binders) > 0 {
		return covers, nil
	}
	// A claim about a constant may be proven by running it, which does not run the functions in its value.
	holds := core.TypeHas[*core.FunType](f.Type)
	err = logic.Dependencies(e.defs, core.TypeDeps(f.Type), func(_ core.Hash, def core.Def) error {
		holds = holds || core.TypeHas[*core.FunType](slices.Concat(def.(*core.Data).Ctors...)...)
		return nil
	})
	return !holds && err == nil, err
}

// TerminationWith decides the termination of the function h with the help of lemmas. It is total if
// lemma, which may be zero, is proven and says that h returns. Otherwise it is analysed again, with
// its callees' recorded verdicts, which may rest on such lemmas. verdicts returns the record of an
// object, or nil.
//
// The proof checker never uses these verdicts, so they do not change what any proof means.
func (e *Engine) TerminationWith(ctx context.Context, h, lemma core.Hash, verdicts func(core.Hash) *ledger.Verdicts) (ledger.Termination, error) {
	if known := verdicts(lemma); known != nil && len(known.Props) == 1 && known.Props[0].Proven {
		if returns, err := e.SaysReturns(lemma, h); returns || err != nil {
			return total.Measure, err
		}
	}
	f, err := core.Load[*core.Func](e.defs, h)
	if err != nil {
		return total.Unknown, err
	}
	return total.NewAnalyzer(e.defs, e.solver).Verdict(ctx, f, func(callee core.Hash) (total.Verdict, bool) {
		if known := verdicts(callee); known != nil && known.Termination.Total() {
			return known.Termination, true
		}
		return total.Unknown, false
	})
}
