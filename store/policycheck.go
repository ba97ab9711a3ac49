package store

import (
	"context"
	"slices"

	"oath/policy"
	"oath/store/lang/core"
)

// PolicyReport is the outcome of checking a policy against the bound names.
type PolicyReport struct {
	Rules int `json:"rules"`
	// Governed counts the bound names that some rule applies to.
	Governed int `json:"governed"`
	// Unjournaled says that the policy differs from the one in the journal.
	Unjournaled bool        `json:"unjournaled,omitzero"`
	Violations  []Violation `json:"violations"`
}

// Violation is a name whose holder would not be allowed to take it now.
type Violation struct {
	Name     string           `json:"name"`
	Hash     core.Hash        `json:"hash"`
	Failures []policy.Failure `json:"failures"`
}

// CheckPolicy weighs each name's holder under candidate, or if that is nil under
// the policy that the next write would meet. It records nothing.
func (v *View) CheckPolicy(ctx context.Context, candidate *policy.Policy) (*PolicyReport, error) {
	report := &PolicyReport{Unjournaled: candidate != nil}
	if candidate == nil {
		next, err := v.nextPolicy()
		if err != nil {
			return nil, err
		}
		candidate, report.Unjournaled = next.policy, next.file == fileEdited
	}
	rows, err := v.boundRows(ctx)
	if err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(r *row) bool { return candidate.For(r.name).IsZero() })
	report.Rules, report.Governed, report.Violations = candidate.Len(), len(rows), make([]Violation, len(rows))
	err = inParallel(ctx, rows, func(ctx context.Context, i int, r *row) error {
		failures, err := v.holderFailures(ctx, candidate.For(r.name), r.name)
		report.Violations[i] = Violation{r.name, r.hash, failures}
		return err
	})
	report.Violations = slices.DeleteFunc(report.Violations, func(found Violation) bool { return len(found.Failures) == 0 })
	return report, err
}

func (v *View) holderFailures(ctx context.Context, rules policy.Rules, name string) ([]policy.Failure, error) {
	ver, err := v.resolve(name)
	if err != nil {
		return nil, err
	}
	if verdicts := ver.record.Verdicts; verdicts != nil && verdicts.Score == nil && rules.NeedsScore() {
		text, err := v.read(ver)
		if err != nil {
			return nil, err
		}
		if ver.record.Verdicts, err = v.verdictsFor(ctx, text, true); err != nil {
			return nil, err
		}
	}
	facts, err := v.state.Facts(rules, ver.name, ver.name.Binding, ver.record)
	return policy.Decide(rules, facts).Failures, err
}
