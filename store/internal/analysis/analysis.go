// Package analysis runs the tools under store/internal/verify, and converts their results to the
// ledger's types. The store and the audit both get their verdicts from here, so the two cannot drift
// apart. Nothing in this package writes.
package analysis

import (
	"context"
	"errors"

	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/internal/verify/confine"
	"oath/store/internal/verify/mutate"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/smt"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Engine holds what is worth keeping between analyses: compiled code and solver
// processes. It is safe for concurrent use.
type Engine struct {
	defs        core.Source
	program     *eval.Program
	solver      *smt.Pool
	termination *total.Analyzer
}

// New returns an engine for the definitions in src. It starts z3 only when that is needed.
func New(src core.Source) *Engine { return NewWith(src, smt.Z3) }

// NewWith is New with a choice of solver. Only one with z3 can search for proofs.
func NewWith(src core.Source, solver smt.Solver) *Engine {
	pool := solver.NewPool()
	return &Engine{src, eval.NewProgram(src), pool, total.NewAnalyzer(src, pool)}
}

// Close ends the solver processes.
func (e *Engine) Close() error { return e.solver.Close() }

// Program returns the evaluator's cache of compiled definitions.
func (e *Engine) Program() *eval.Program { return e.program }

// Analyze runs the tests and the static analyses of f, and takes nothing from the
// journal. label, which may be nil, names the constructors in a counterexample.
func (e *Engine) Analyze(ctx context.Context, f *core.Func, label core.Labeler) (*ledger.Verdicts, error) {
	verdicts, err := e.analyze(ctx, f, label, nil, ledger.AnalysesVersion)
	if err != nil {
		return nil, err
	}
	return verdicts, e.seekWitnesses(ctx, f, verdicts)
}

// Repeat is Analyze without the solver's search for witnesses, which an audit
// takes from the record. It follows the rules of some version of the analyses.
func (e *Engine) Repeat(ctx context.Context, f *core.Func, version int) (*ledger.Verdicts, error) {
	return e.analyze(ctx, f, nil, nil, version)
}

// analyze takes the termination of callees from known, if that is not nil.
func (e *Engine) analyze(ctx context.Context, f *core.Func, label core.Labeler, known func(core.Hash) (total.Verdict, bool), version int) (*ledger.Verdicts, error) {
	results, err := proptest.RunVersion(ctx, e.program, f, label, version)
	if err != nil {
		return nil, err
	}
	_, takesArguments := f.Type.(*core.FunType)
	verdicts := &ledger.Verdicts{Analyses: ledger.AnalysesVersion, Constant: !takesArguments || core.LemmaOf(f) != nil, Props: propVerdicts(results)}
	verdicts.Termination, err = e.termination.Verdict(ctx, f, known)
	if verdicts.NoSolver = errors.Is(err, smt.ErrNoSolver); err != nil && !verdicts.NoSolver {
		return nil, err
	}
	verdicts.Confinement, err = confine.Analyze(e.defs, f, version)
	return verdicts, err
}

func propVerdicts(results []proptest.Result) (verdicts []ledger.PropVerdict) {
	for _, result := range results {
		verdicts = append(verdicts, propVerdict(result))
	}
	return verdicts
}

func propVerdict(r proptest.Result) ledger.PropVerdict {
	return ledger.PropVerdict{
		Kind: r.Kind, Outcome: r.Outcome, Passed: r.Passed, Counterexample: r.Counterexample, Witness: r.Witness, Error: r.Error,
		Found: r.Found, Shrunk: r.Shrunk,
		SecondPass: r.SecondPass, RareGuard: r.RareGuard, GuardHeld: r.GuardHeld, Scope: r.Scope,
	}
}

// upToDate reports whether running the analyses again could add nothing.
func upToDate(verdicts *ledger.Verdicts) bool {
	return verdicts != nil && verdicts.Analyses >= ledger.AnalysesVersion && !verdicts.NoSolver
}

// Complete returns the verdicts on a function, and runs only what the journal
// lacks. They include a mutation score if scored is set.
func (e *Engine) Complete(ctx context.Context, in *defs.Reader, text *defs.Text, scored bool) (*ledger.Verdicts, error) {
	recordedTermination := func(callee core.Hash) (total.Verdict, bool) {
		record, err := in.State.Object(callee)
		if err != nil || record == nil || !upToDate(record.Verdicts) {
			return total.Unknown, false
		}
		return record.Verdicts.Termination, true
	}
	record, err := in.State.Object(text.Hash)
	if err != nil {
		return nil, err
	}
	var verdicts *ledger.Verdicts
	if record != nil {
		verdicts = record.Verdicts
	}
	if !upToDate(verdicts) {
		fresh, err := e.analyze(ctx, text.Func(), in.Labeler(text.Source.Pins), recordedTermination, ledger.AnalysesVersion)
		if err == nil {
			err = e.seekWitnesses(ctx, text.Func(), fresh)
		}
		if err != nil {
			return nil, err
		}
		verdicts = verdicts.Merge(fresh)
	}
	if scored && verdicts.Score == nil && len(verdicts.Props) > 0 {
		report, err := e.Mutate(ctx, text.Func())
		if err != nil {
			return nil, err
		}
		verdicts.Score = ScoreOf(report)
	}
	return verdicts, nil
}

// Mutate runs a function's properties on its mutants.
func (e *Engine) Mutate(ctx context.Context, f *core.Func) (mutate.Report, error) {
	return mutate.Run(ctx, e.program, f)
}

// MutantsOf returns the report that a recorded score came from. An object keeps a
// score of version 1, which has more mutants in a wide match, until it is scored again.
func (e *Engine) MutantsOf(ctx context.Context, f *core.Func, recorded *ledger.Score, version int) (mutate.Report, error) {
	if version >= 2 {
		if report, err := e.Mutate(ctx, f); err != nil || !report.FewerSwaps || recorded.Same(ScoreOf(report)) {
			return report, err
		}
	}
	return mutate.RunVersion1(ctx, e.program, f)
}

// ScoreOf returns what the ledger keeps of a report.
func ScoreOf(report mutate.Report) *ledger.Score {
	score := &ledger.Score{Killed: report.Killed, Total: report.Total, Indirect: report.Indirect}
	for _, mutant := range report.Mutants {
		if mutant.KilledBy < 0 {
			score.Survivors = append(score.Survivors, ledger.Survivor{Hash: mutant.Hash, Description: mutant.Description})
		}
	}
	return score
}
