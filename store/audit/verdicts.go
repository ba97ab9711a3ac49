package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/verify/confine"
	"oath/store/internal/verify/mutate"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// verdicts runs again whatever the entry claims to have found.
func (c *entryCheck) verdicts(ctx context.Context) {
	if err := errors.Join(c.recordedVerdicts(ctx), c.crossCheck(ctx), c.equality(ctx)); err != nil && ctx.Err() == nil {
		c.fail(FaultUnchecked, "the verdicts on %s could not be run again: %v", c.entry.Name, err)
	}
}

func (c *entryCheck) recordedVerdicts(ctx context.Context) error {
	claimed := c.event.Verdicts
	if claimed == nil {
		return nil
	}
	earlier := &ledger.Verdicts{}
	if record, err := c.before.State.Under(c.entry.Schema).Object(c.entry.Object); err != nil {
		return err
	} else if record != nil && record.Verdicts != nil {
		if earlier = record.Verdicts; earlier.Equal(claimed) {
			return nil
		}
	}
	text := c.text
	if text == nil {
		var err error
		if text, err = c.after.ReadHash(c.entry.Object); err != nil {
			return err
		}
	}
	if text.Func() == nil || len(claimed.Props) != len(text.Func().Props) {
		c.fail(FaultVerdict, "the verdicts on %s do not fit it", c.entry.Name)
		return nil
	}
	c.rerun++
	c.proofs(ctx, text)
	return errors.Join(c.analyses(ctx, text, claimed, earlier), c.score(ctx, text, claimed, earlier))
}

// differs reports a result that is not the recorded one. If a version of the analyses that this one
// cannot repeat recorded it, the difference may be an improvement, and is only a note. Version 2 can
// repeat version 1 exactly, so for now every difference is a finding.
func (c *entryCheck) differs(claimed *ledger.Verdicts, format string, args ...any) {
	if max(claimed.Analyses, 2) < c.version {
		c.note(format, args...)
	} else {
		c.fail(FaultVerdict, format, args...)
	}
}

func (c *entryCheck) analyses(ctx context.Context, text *defs.Text, claimed, earlier *ledger.Verdicts) (err error) {
	key := analysed{text.Hash, claimed.Analyses}
	fresh, known := c.fresh.Get(key)
	if !known {
		if fresh, err = c.engine.Repeat(ctx, text.Func(), key.version); err != nil {
			return err
		}
		c.fresh.Add(key, fresh)
	}
	static := *fresh
	if c.entry.Schema >= 2 && claimed.Termination.Total() && (!fresh.Termination.Total() || !claimed.Returns.IsZero()) && !fresh.NoSolver {
		// The verdicts that this takes from the record are checked in their own entries.
		if static.Termination, err = c.engine.TerminationWith(ctx, text.Hash, claimed.Returns, c.before.State.Verdicts); err != nil {
			return err
		}
	}
	c.staticVerdicts(claimed, &static)
	if claimed.Constant && !fresh.Constant {
		c.fail(FaultVerdict, "%s is recorded as a constant, and has parameters", c.entry.Name)
	}
	for i, was := range claimed.Props {
		if c.entry.Schema >= 2 && was.Kind != fresh.Props[i].Kind {
			c.fail(FaultVerdict, "%s of %s is recorded as another kind of property", text.Naming.Props[i], c.entry.Name)
		}
		// A counterexample is kept for good, and is checked in the entry that brought it.
		if i < len(earlier.Props) && earlier.Props[i].Outcome == proptest.Falsified {
			continue
		}
		if was.Input == nil {
			is := fresh.Props[i]
			if was.ScopeInputs != nil && is.Scope != "" {
				// Inputs that cannot be run show nothing, and leave the property vacuous.
				if is.Scope, _ = c.engine.ScopeWith(ctx, text.Func(), i, was.ScopeInputs); ctx.Err() != nil {
					return ctx.Err()
				}
			}
			c.tests(claimed, text.Naming.Props[i], was, is)
		} else if err := c.counterexample(ctx, text, i, was); err != nil {
			return err
		}
	}
	return nil
}

func (c *entryCheck) staticVerdicts(claimed, fresh *ledger.Verdicts) {
	name := c.entry.Name
	switch was, is := claimed.Termination, fresh.Termination; {
	case was.Total() && fresh.NoSolver:
		c.fail(FaultUnchecked, "the termination of %s went unchecked: %v", name, smt.ErrNoSolver)
	case was.Total() && !is.Total():
		c.fail(FaultVerdict, "%s is recorded as terminating (%s), which cannot be shown", name, was)
	case !was.Total() && is.Total():
		c.note("%s terminates (%s), which was not known then", name, is)
	case was != is:
		c.differs(claimed, "the termination of %s is recorded as %s, and is %s", name, was, is)
	}
	c.confinement(claimed, fresh.Confinement)
}

func (c *entryCheck) confinement(claimed *ledger.Verdicts, fresh []confine.Verdict) {
	if len(claimed.Confinement) != len(fresh) {
		c.fail(FaultVerdict, "the confinement of %s does not fit its parameters", c.entry.Name)
		return
	}
	const problem = "the confinement of parameter %d of %s is recorded as %q, and is %q"
	for i, was := range claimed.Confinement {
		switch is := fresh[i]; {
		case was == confine.Escapes && is == confine.Confined:
			c.differs(claimed, problem, i+1, c.entry.Name, was, is)
		case was != is: // No version excuses a promise that does not hold.
			c.fail(FaultVerdict, problem, i+1, c.entry.Name, was, is)
		}
	}
}

func (c *entryCheck) tests(claimed *ledger.Verdicts, prop string, was, is ledger.PropVerdict) {
	switch name := c.entry.Name; {
	case was.Outcome == is.Outcome && was.Passed == is.Passed:
		// The library is spared the second pass, which meets more guards, and each release has its own library.
		// So a needless warning is no fault, and nor is one that is missing from a function of the library.
		if _, inLibrary := prelude.Functions()[c.entry.Object]; is.RareGuard && !was.RareGuard && !inLibrary {
			c.differs(claimed, "the record is wrong about how often the guard of %s of %s held", prop, name)
		}
		c.scope(claimed, prop, was.Scope, is.Scope)
	case was.Outcome == proptest.Passed && is.Passed < proptest.Cases:
		// The standard cases are the language's, and the same in every version.
		c.fail(FaultVerdict, "%s of %s is recorded as passed, and is %s after %d cases", prop, name, is.Outcome, is.Passed)
	default:
		c.differs(claimed, "%s of %s is recorded as %s after %d cases, and is %s after %d", prop, name, was.Outcome, was.Passed, is.Outcome, is.Passed)
	}
}

func (c *entryCheck) scope(claimed *ledger.Verdicts, prop string, was, is proptest.Scope) {
	switch {
	case claimed.Unscoped() && was == "":
		if is == proptest.Vacuous {
			c.note("%s of %s is vacuous, which was not looked for then", prop, c.entry.Name)
		}
	case was != is:
		c.differs(claimed, "the scope of %s of %s is recorded as %.20q, and is %q", prop, c.entry.Name, was, is)
	}
}

// counterexample runs a property on the input that the prover is said to have found.
func (c *entryCheck) counterexample(ctx context.Context, text *defs.Text, prop int, was ledger.PropVerdict) error {
	_, err := c.engine.Refute(ctx, c.after, text, prop, *was.Input)
	if errors.Is(err, analysis.ErrNoCounterexample) || was.Outcome != proptest.Falsified {
		c.fail(FaultVerdict, "the recorded counterexample to %s of %s is none", text.Naming.Props[prop], c.entry.Name)
		return nil
	}
	return err
}

func (c *entryCheck) proofs(ctx context.Context, text *defs.Text) {
	for _, i := range slices.Sorted(maps.Keys(c.event.Proofs)) {
		p, err := ledger.DecodeProof(c.event.Proofs[i])
		if err == nil {
			err = c.checker.Check(ctx, c.after.State.Under(c.entry.Schema).Library(), text.Hash, i, p)
		}
		switch prop := text.Naming.Props[i]; {
		// Being accepted is not enough: the checker may have cached the same proof from a later entry, whose
		// lemma was proven again.
		case (err == nil || errors.Is(err, proof.ErrObsolete)) && c.readsAsObsolete(i):
			c.note("%s of %s no longer counts as proven by this entry: %v, or cites one that did", prop, c.entry.Name, proof.ErrObsolete)
		case errors.Is(err, proof.ErrInvalid), errors.Is(err, proof.ErrObsolete):
			c.fail(FaultVerdict, "%s of %s is recorded as proven: %v", prop, c.entry.Name, err)
		case err != nil:
			c.fail(FaultUnchecked, "the proof of %s of %s went unchecked: %v", prop, c.entry.Name, err)
		default:
			c.replayed++
		}
	}
}

// readsAsObsolete reports whether the store already treats an old entry's proof as obsolete. Only then
// is it harmless that the proof does not hold.
func (c *entryCheck) readsAsObsolete(prop int) bool {
	if c.entry.Schema > 1 {
		return false
	}
	record, err := c.after.State.Record(c.entry.Object)
	return err == nil && record.Verdicts.Props[prop].Obsolete && !record.Verdicts.Props[prop].Proven
}

func (c *entryCheck) crossCheck(ctx context.Context) error {
	if c.entry.Kind != ledger.KindCross {
		return nil
	}
	a, errA := c.after.ReadHash(c.entry.Object)
	b, errB := c.after.ReadHash(c.entry.Other)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	agreement, _, err := c.engine.Cross(ctx, c.after, a, b, c.entry.Schema)
	if err == nil && agreement.Status() != c.entry.Status {
		c.fail(FaultVerdict, "the cross-check is recorded as %s, and the specs %s", c.entry.Status, agreement)
	}
	return err
}

// equality replays the proof that two functions are equal. The claim is built
// here from the two hashes, so the entry has no say in what is proven.
func (c *entryCheck) equality(ctx context.Context) error {
	if c.entry.Kind != ledger.KindEqual || c.event.Payload == nil {
		return nil
	}
	move := syntax.Move{From: c.entry.Other, To: c.entry.Object}
	from, fromErr := core.Load[*core.Func](c.after, move.From)
	to, toErr := core.Load[*core.Func](c.after, move.To)
	if err := errors.Join(fromErr, toErr); err != nil {
		return err
	}
	claim := ledger.EqualityClaim(move, from, to)
	if claim == nil {
		return nil // The replay of the entry has refused it.
	}
	stage := c.defs.NewStage()
	defer stage.Close()
	p, err := ledger.DecodeProof(c.event.Payload)
	if err == nil {
		err = stage.Admit(claim)
	}
	if err == nil {
		err = c.checker.Check(ctx, c.after.State.Library(), core.HashOf(claim), 0, p)
	}
	switch {
	case errors.Is(err, proof.ErrInvalid), errors.Is(err, proof.ErrObsolete):
		c.fail(FaultVerdict, "two versions of %s are recorded as equal: %v", c.entry.Name, err)
	case err != nil:
		return err
	default:
		c.replayed++
	}
	return nil
}

// score runs the mutants again, and checks each finding on them that the entry brings.
func (c *entryCheck) score(ctx context.Context, text *defs.Text, claimed, earlier *ledger.Verdicts) error {
	if claimed.Score == nil {
		return nil
	}
	checked := earlier.Score.Settled()
	findings := slices.DeleteFunc(slices.Clone(claimed.Score.Findings), func(f ledger.Finding) bool { return f.Equal(checked[f.Mutant]) })
	if len(findings) == 0 && claimed.Score.Same(earlier.Score) {
		return nil
	}
	report, err := c.engine.MutantsOf(ctx, text.Func(), claimed.Score, c.entry.Schema)
	if err != nil {
		return err
	}
	if !claimed.Score.Same(analysis.ScoreOf(report)) {
		problem := fmt.Sprintf("the mutation score of %s is recorded as %d/%d with %d survivors, and is %d/%d",
			c.entry.Name, claimed.Score.Killed, claimed.Score.Total, len(claimed.Score.Survivors), report.Killed, report.Total)
		if report.Indirect || report.Untested > 0 {
			c.differs(claimed, "%s", problem)
		} else {
			c.fail(FaultVerdict, "%s", problem)
		}
	}
	for _, finding := range findings {
		c.survivor(ctx, text, report, finding)
	}
	return nil
}

func (c *entryCheck) survivor(ctx context.Context, text *defs.Text, report mutate.Report, finding ledger.Finding) {
	about := "mutant " + finding.Mutant.Short() + " of " + c.entry.Name
	i := slices.IndexFunc(report.Mutants, func(m mutate.Mutant) bool { return m.Hash == finding.Mutant })
	if i < 0 {
		c.fail(FaultVerdict, "%s has a finding, and does not exist", about)
		return
	}
	switch err := c.engine.CheckFinding(ctx, c.after.State.Library(), text.Func(), report.Mutants[i], finding); {
	case errors.Is(err, analysis.ErrNoCounterexample):
		c.fail(FaultVerdict, "%s is recorded as refuted, by an input that does not tell it from the function", about)
	case errors.Is(err, proof.ErrInvalid), errors.Is(err, proof.ErrObsolete):
		c.fail(FaultVerdict, "%s is recorded as equivalent: %v", about, err)
	case err != nil && ctx.Err() == nil:
		c.fail(FaultUnchecked, "the proof that %s is equivalent went unchecked: %v", about, err)
	case err == nil && !finding.Refutes():
		c.replayed++
	}
}
