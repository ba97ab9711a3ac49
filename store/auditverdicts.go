package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/mutate"
	"oath/store/verify/proof"
	"oath/store/verify/proptest"
	"oath/store/verify/smt"
)

// auditor has a Store of its own, so that it trusts nothing that another loaded.
type auditor struct {
	store   *Store
	checker *proof.Checker
	// version is that of the analyses that it runs.
	version int
	// fresh spares running an object's tests for each entry that adds to its record.
	fresh *lru.Cache[core.Hash, *ledger.Verdicts]
}

func newAuditor() *auditor {
	fresh, _ := lru.New[core.Hash, *ledger.Verdicts](smallDefsKept) // fails only for a size that is not positive
	s := Empty()
	return &auditor{s, proof.NewChecker(s.defs, s.solver), ledger.AnalysesVersion, fresh}
}

// verdicts runs again whatever the entry claims to have found.
func (c *entryCheck) verdicts(ctx context.Context) {
	if err := errors.Join(c.recordedVerdicts(ctx), c.crossCheck(ctx)); err != nil && ctx.Err() == nil {
		c.fail(FaultUnchecked, "the verdicts on %s could not be run again: %v", c.entry.Name, err)
	}
}

func (c *entryCheck) recordedVerdicts(ctx context.Context) error {
	claimed := c.event.Verdicts
	if claimed == nil {
		return nil
	}
	earlier := &ledger.Verdicts{}
	if record, err := c.before.state.Object(c.entry.Object); err != nil {
		return err
	} else if record != nil && record.Verdicts != nil {
		if earlier = record.Verdicts; earlier.Equal(claimed) {
			return nil
		}
	}
	text := c.text
	if text == nil {
		var err error
		if text, err = c.after.readHash(c.entry.Object); err != nil {
			return err
		}
	}
	if text.fn() == nil || len(claimed.Props) != len(text.fn().Props) || claimed.Analyses < 1 {
		c.fail(FaultVerdict, "the verdicts on %s do not fit it", c.entry.Name)
		return nil
	}
	if claimed.Analyses > c.version {
		return errors.New("they were made by a newer oath")
	}
	c.rerun++
	c.proofs(ctx, text)
	return errors.Join(c.analyses(ctx, text, claimed, earlier), c.score(ctx, text, claimed, earlier))
}

// differs reports a result that is not the recorded one. If other analyses
// recorded it, this version may rightly find more, and that is only a note.
func (c *entryCheck) differs(claimed *ledger.Verdicts, format string, args ...any) {
	if claimed.Analyses < c.version {
		c.note(format, args...)
	} else {
		c.fail(FaultVerdict, format, args...)
	}
}

func (c *entryCheck) analyses(ctx context.Context, text *readable, claimed, earlier *ledger.Verdicts) (err error) {
	fresh, known := c.fresh.Get(text.Hash)
	if !known {
		if fresh, err = c.store.analyze(ctx, text.fn(), nil, nil); err != nil {
			return err
		}
		c.fresh.Add(text.Hash, fresh)
	}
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
	if !slices.Equal(claimed.Confinement, fresh.Confinement) {
		c.differs(claimed, "the confinement of %s is recorded as %q, and is %q", name, claimed.Confinement, fresh.Confinement)
	}
	for i, was := range claimed.Props {
		is, prop := fresh.Props[i], text.Naming.Props[i]
		switch {
		case i < len(earlier.Props) && earlier.Props[i].Outcome == proptest.Falsified:
			// A counterexample is kept for good, and is checked in the entry that brought it.
		case was.Input != nil:
			if _, err := c.after.refute(ctx, text, i, *was.Input); errors.Is(err, errNoCounterexample) || was.Outcome != proptest.Falsified {
				c.fail(FaultVerdict, "the recorded counterexample to %s of %s is none", prop, name)
			} else if err != nil {
				return err
			}
		case was.Outcome == is.Outcome && was.Passed == is.Passed:
			if was.Vacuous != is.Vacuous {
				c.differs(claimed, "the record is wrong about how often the guard of %s of %s held", prop, name)
			}
		case was.Outcome == proptest.Passed && is.Passed < proptest.Cases:
			// The standard cases are the language's, and the same in every version.
			c.fail(FaultVerdict, "%s of %s is recorded as passed, and is %s after %d cases", prop, name, is.Outcome, is.Passed)
		default:
			c.differs(claimed, "%s of %s is recorded as %s after %d cases, and is %s after %d", prop, name, was.Outcome, was.Passed, is.Outcome, is.Passed)
		}
	}
	return nil
}

func (c *entryCheck) score(ctx context.Context, text *readable, claimed, earlier *ledger.Verdicts) error {
	if claimed.Score == nil || claimed.Score.Same(earlier.Score) {
		return nil
	}
	report, err := mutate.Run(ctx, c.store.program, text.fn())
	if err != nil || claimed.Score.Same(scoreOf(report)) {
		return err
	}
	problem := fmt.Sprintf("the mutation score of %s is recorded as %d/%d with %d survivors, and is %d/%d",
		c.entry.Name, claimed.Score.Killed, claimed.Score.Total, len(claimed.Score.Survivors), report.Killed, report.Total)
	if report.Indirect || report.Untested > 0 {
		c.differs(claimed, "%s", problem)
	} else {
		c.fail(FaultVerdict, "%s", problem) // the standard mutants too are the same in every version
	}
	return nil
}

func (c *entryCheck) proofs(ctx context.Context, text *readable) {
	for _, i := range slices.Sorted(maps.Keys(c.event.Proofs)) {
		p, err := ledger.DecodeProof(c.event.Proofs[i])
		if err == nil {
			err = c.checker.Check(ctx, c.after.library(), text.Hash, i, p)
		}
		switch prop := text.Naming.Props[i]; {
		case errors.Is(err, proof.ErrInvalid):
			c.fail(FaultVerdict, "%s of %s is recorded as proven: %v", prop, c.entry.Name, err)
		case err != nil:
			c.fail(FaultUnchecked, "the proof of %s of %s went unchecked: %v", prop, c.entry.Name, err)
		default:
			c.replayed++
		}
	}
}

func (c *entryCheck) crossCheck(ctx context.Context) error {
	if c.entry.Kind != ledger.KindCross {
		return nil
	}
	a, errA := c.after.readHash(c.entry.Object)
	b, errB := c.after.readHash(c.entry.Other)
	if err := errors.Join(errA, errB); err != nil {
		return err
	}
	check, err := c.after.cross(ctx, a, b)
	if err == nil && check.Verdict.status() != c.entry.Status {
		c.fail(FaultVerdict, "the cross-check is recorded as %s, and the specs %s", c.entry.Status, check.Verdict)
	}
	return err
}
