package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/verify/mutate"
	"oath/store/internal/verify/proof"
	"oath/store/ledger"
)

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
