package search

import (
	"context"

	"oath/store/internal/contain"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/lang/core"
)

// Counterexample asks the solver for a small input at which the first property
// of f fails, and seeks no proof. It returns nil if it finds none, for whatever
// reason. f need not be in the source.
func (p *Prover) Counterexample(ctx context.Context, f *core.Func) (args []core.Term) {
	src, h := logic.With(p.src, f)
	r := &run{Prover: NewProver(src, p.program, p.pool, p.label)}
	t := r.newTrial(&job{Property: proof.Property{Hash: h}, def: f}, stepsPerSecond)
	defer t.lease.Close()
	_ = contain.Run(func() error {
		return logic.Try(func() {
			t.start(ctx)
			args = solveAndFuzz(0, 0, 1, 2, 4)(t, ctx)
		})
	})
	return args
}
