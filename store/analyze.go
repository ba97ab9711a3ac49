package store

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"oath/store/internal/contain"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/confine"
	"oath/store/verify/mutate"
	"oath/store/verify/proptest"
	"oath/store/verify/smt"
	"oath/store/verify/total"
)

// analyze runs the tests and the static analyses of f. known, which may be nil,
// spares analysing callees again.
func (s *Store) analyze(ctx context.Context, f *core.Func, label core.Labeler, known func(core.Hash) (total.Verdict, bool)) (*ledger.Verdicts, error) {
	results, err := proptest.Run(ctx, s.program, f, label)
	if err != nil {
		return nil, err
	}
	verdicts := &ledger.Verdicts{Analyses: ledger.AnalysesVersion}
	for _, result := range results {
		verdicts.Props = append(verdicts.Props, propVerdict(result))
	}
	verdicts.Termination, err = s.termination.Verdict(ctx, f, known)
	if verdicts.NoSolver = errors.Is(err, smt.ErrNoSolver); err != nil && !verdicts.NoSolver {
		return nil, err
	}
	verdicts.Confinement, err = confine.Analyze(s.defs, f)
	return verdicts, err
}

func propVerdict(r proptest.Result) ledger.PropVerdict {
	return ledger.PropVerdict{
		Outcome: r.Outcome, Passed: r.Passed, Counterexample: r.Counterexample, Witness: r.Witness, Error: r.Error,
		SecondPass: r.SecondPass, Vacuous: r.Vacuous, GuardHeld: r.GuardHeld,
	}
}

// settled reports whether running the analyses again could add nothing.
func settled(verdicts *ledger.Verdicts) bool {
	return verdicts != nil && verdicts.Analyses >= ledger.AnalysesVersion && !verdicts.NoSolver
}

// recordedTermination gives the journal's verdict on a callee.
func (v *View) recordedTermination(h core.Hash) (total.Verdict, bool) {
	record, err := v.state.Object(h)
	if err != nil || record == nil || !settled(record.Verdicts) {
		return total.Unknown, false
	}
	return record.Verdicts.Termination, true
}

// verdictsFor returns the verdicts on a function, and runs only what the journal lacks.
func (v *View) verdictsFor(ctx context.Context, text *readable, scored bool) (*ledger.Verdicts, error) {
	record, err := v.state.Object(text.Hash)
	if err != nil {
		return nil, err
	}
	var verdicts *ledger.Verdicts
	if record != nil {
		verdicts = record.Verdicts
	}
	if !settled(verdicts) {
		fresh, err := v.store.analyze(ctx, text.fn(), v.labeler(text.source.Pins), v.recordedTermination)
		if err != nil {
			return nil, err
		}
		verdicts = verdicts.Merge(fresh)
	}
	if scored && verdicts.Score == nil && len(verdicts.Props) > 0 {
		report, err := mutate.Run(ctx, v.store.program, text.fn())
		if err != nil {
			return nil, err
		}
		verdicts.Score = scoreOf(report)
	}
	return verdicts, nil
}

func scoreOf(report mutate.Report) *ledger.Score {
	score := &ledger.Score{Killed: report.Killed, Total: report.Total, Indirect: report.Indirect}
	for _, mutant := range report.Mutants {
		if mutant.KilledBy < 0 {
			score.Survivors = append(score.Survivors, ledger.Survivor{Hash: mutant.Hash, Description: mutant.Description})
		}
	}
	return score
}

// inParallel calls work for each item, on all cores, and stops at the first error.
func inParallel[T any](ctx context.Context, items []T, work func(context.Context, int, T) error) error {
	if len(items) == 1 {
		return work(ctx, 0, items[0])
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return contain.Run(func() error { return work(groupCtx, i, item) }) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
