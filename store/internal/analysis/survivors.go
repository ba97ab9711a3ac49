package analysis

// The standard cases are few and small, so a mutant that survives them may yet break
// a property, or change nothing. This file looks for evidence of either, and checks it.

import (
	"context"
	"errors"
	"slices"
	"time"

	"oath/store/internal/defs"
	"oath/store/internal/parallel"
	"oath/store/internal/verify/mutate"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// The limits of one call of Examine. What they leave unsettled counts against the score.
const (
	maxExamined     = 256
	maxSolved       = 32 // of those, for which the solver seeks an input
	maxFindingBytes = 16 << 10
	examineTimeout  = time.Minute // beyond what the caller gives the prover
)

// Reach examines the survivors of a scored function, if its score is below floor.
func (e *Engine) Reach(ctx context.Context, in *defs.Reader, f *core.Func, verdicts *ledger.Verdicts, floor float64) (*ledger.Verdicts, error) {
	if floor == 0 || verdicts == nil || verdicts.Score == nil || verdicts.Score.Tally(nil).Meets(floor) || verdicts.Level() == ledger.Falsified {
		return verdicts, nil
	}
	report, err := e.MutantsOf(ctx, f, verdicts.Score, ledger.AnalysesVersion)
	if err != nil {
		return nil, err
	}
	examined := *verdicts
	examined.Score, err = e.Examine(ctx, in, f, report, verdicts.Score, search.BriefTimeout, true)
	return &examined, err
}

// Examine returns score, which is that of report, with findings on more of its
// survivors. The prover gets limit for each, as search.Prover.Equivalent takes it.
// The solver helps to find inputs only if solve is set, as that costs more than all the rest.
func (e *Engine) Examine(ctx context.Context, in *defs.Reader, f *core.Func, report mutate.Report, score *ledger.Score,
	limit time.Duration, solve bool,
) (*ledger.Score, error) {
	// A string literal has three mutants for each character. Its first is examined now, and the rest only
	// if that gives a finding.
	var firsts, rest []mutate.Mutant
	settled, firstOf := score.Settled(), map[*core.Ctor]core.Hash{}
	for _, mutant := range report.Mutants {
		if _, known := settled[mutant.Hash]; known || mutant.KilledBy >= 0 {
			continue
		}
		if _, later := firstOf[mutant.Literal]; later && mutant.Literal != nil {
			rest = append(rest, mutant)
		} else {
			firsts, firstOf[mutant.Literal] = append(firsts, mutant), mutant.Hash
		}
	}
	firsts = firsts[:min(len(firsts), maxExamined)]
	deadline := time.Now().Add(examineTimeout + min(limit, time.Hour)*time.Duration(len(firsts)))
	examine := func(mutants []mutate.Mutant) error {
		findings := make([]ledger.Finding, len(mutants))
		err := parallel.Each(ctx, mutants, func(ctx context.Context, i int, mutant mutate.Mutant) (err error) {
			if time.Now().Before(deadline) {
				findings[i], err = e.examineOne(ctx, in, f, mutant, limit, solve && i < maxSolved)
			}
			return err
		})
		score = score.With(findings)
		return err
	}
	if err := examine(firsts); err != nil {
		return nil, err
	}
	settled = score.Settled()
	rest = slices.DeleteFunc(rest, func(mutant mutate.Mutant) bool { return settled[firstOf[mutant.Literal]].Mutant.IsZero() })
	err := examine(rest[:min(len(rest), maxExamined-len(firsts))])
	return score, err
}

// examineOne returns the zero finding if it finds neither an input nor a proof.
func (e *Engine) examineOne(ctx context.Context, in *defs.Reader, f *core.Func, mutant mutate.Mutant, limit time.Duration, solve bool) (ledger.Finding, error) {
	if limit > search.BriefTimeout {
		if finding, err := e.examineOne(ctx, in, f, mutant, search.BriefTimeout, solve); err != nil || !finding.Mutant.IsZero() {
			return finding, err
		}
		return e.proveEquivalent(ctx, in, f, mutant, limit)
	}
	if finding, err := e.proveEquivalent(ctx, in, f, mutant, limit); err != nil || !finding.Mutant.IsZero() {
		return finding, err
	}
	scored, program := mutant.Scored(e.program)
	prop, args, err := proptest.Refute(ctx, program, scored, mutant.Hash)
	for i := 0; solve && args == nil && err == nil && i < len(scored.Props); i++ {
		if asked := scored.WithoutProps(); len(scored.Props[i].Binders) > 0 {
			asked.Props = scored.Props[i : i+1]
			prop, args = i, search.NewProver(program, program, e.solver, nil).Counterexample(ctx, asked)
		}
	}
	if args == nil || err != nil {
		return ledger.Finding{}, err
	}
	finding := ledger.Finding{Mutant: mutant.Hash, Prop: prop, Input: new(encodeInput(scored.Props[prop].Binders, args))}
	if len(slices.Concat(*finding.Input...)) > maxFindingBytes || e.checkRefutation(ctx, f, mutant, finding) != nil {
		return ledger.Finding{}, ctx.Err()
	}
	return finding, nil
}

func (e *Engine) proveEquivalent(ctx context.Context, in *defs.Reader, f *core.Func, mutant mutate.Mutant, limit time.Duration) (ledger.Finding, error) {
	target, err := e.targetOf(f, mutant)
	if err != nil {
		return ledger.Finding{}, err
	}
	p, err := e.prover(nil).Equivalent(ctx, in.State.Library(), target, mutant.Def, limit)
	if errors.Is(err, smt.ErrNoSolver) {
		return ledger.Finding{}, nil // The score stands without it.
	} else if p == nil {
		return ledger.Finding{}, err
	}
	encoded, err := ledger.EncodeProof(p)
	if err != nil || len(encoded) > maxFindingBytes {
		return ledger.Finding{}, err
	}
	return ledger.Finding{Mutant: mutant.Hash, Proof: encoded}, nil
}

// targetOf returns what a mutant of f is a changed version of: f, or a callee.
func (e *Engine) targetOf(f *core.Func, mutant mutate.Mutant) (*core.Func, error) {
	if mutant.Target == core.HashOf(f) {
		return f, nil
	}
	return core.Load[*core.Func](e.defs, mutant.Target)
}

// CheckFinding confirms a finding on a mutant of f, and searches for nothing. If the
// finding is false, the error is ErrNoCounterexample, proof.ErrInvalid or proof.ErrObsolete.
func (e *Engine) CheckFinding(ctx context.Context, lib proof.Library, f *core.Func, mutant mutate.Mutant, finding ledger.Finding) error {
	if finding.Refutes() {
		return e.checkRefutation(ctx, f, mutant, finding)
	}
	target, err := e.targetOf(f, mutant)
	if err != nil {
		return err
	}
	p, err := ledger.DecodeProof(finding.Proof)
	if err != nil {
		return err
	}
	src, claim := search.Equivalence(e.defs, target, mutant.Def)
	return proof.NewChecker(src, e.solver).Check(ctx, lib, core.HashOf(claim), 0, p)
}

// checkRefutation checks that the mutant fails at the finding's input, and that f passes there. A
// failure that both share says nothing about the mutant.
func (e *Engine) checkRefutation(ctx context.Context, f *core.Func, mutant mutate.Mutant, finding ledger.Finding) error {
	args, err := decodeInput(e.defs, *finding.Input)
	if err != nil {
		return errors.Join(ErrNoCounterexample, err)
	}
	scored, program := mutant.Scored(e.program)
	changed, changedErr := proptest.Check(ctx, program, scored, finding.Prop, args)
	original, err := proptest.Check(ctx, e.program, f, finding.Prop, args)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err = errors.Join(changedErr, err); err != nil || changed != proptest.Falsified || original != proptest.Passed {
		return errors.Join(ErrNoCounterexample, err)
	}
	return nil
}

// Witness returns the input of a finding that refutes a mutant of text, with a source literal for each variable.
func (e *Engine) Witness(ctx context.Context, in *defs.Reader, text *defs.Text, mutant mutate.Mutant, finding ledger.Finding) ([]string, error) {
	args, err := decodeInput(e.defs, *finding.Input)
	if err != nil {
		return nil, err
	}
	scored, program := mutant.Scored(e.program)
	result, err := proptest.Describe(ctx, program, scored, finding.Prop, args, in.Labeler(text.Source.Pins))
	return result.Witness, err
}
