package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oath/policy"
	"oath/store/internal/catalog"
	"oath/store/internal/contain"
	"oath/store/internal/describe"
	"oath/store/internal/history"
	"oath/store/internal/parallel"
	"oath/store/internal/policyfile"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Policy returns the policy that the next write would have to meet: that of policy.json, even if an
// edit is not journaled yet. If the file is broken, or the store is a replica, it returns the policy
// in the journal.
func (v *View) Policy() (*policy.Policy, error) {
	if next, err := v.nextPolicy(); err == nil && next.Edited() && v.store.journal != nil {
		if replica, err := v.store.journal.IsReplica(); !replica {
			return next.Policy, err
		}
	}
	return v.store.policy.InForce(v.state.State)
}

// nextPolicy reads policy.json. It fails while the file is broken, and every write must then fail too.
func (v *View) nextPolicy() (policyfile.Next, error) { return v.store.policy.Next(v.state) }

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

// CheckPolicy finds the bound definitions that would not be allowed to take their names under
// candidate. If candidate is nil, it uses the policy that the next write would meet. It records
// nothing.
func (v *View) CheckPolicy(ctx context.Context, candidate *policy.Policy) (*PolicyReport, error) {
	report := &PolicyReport{Unjournaled: candidate != nil}
	if candidate == nil {
		next, err := v.nextPolicy()
		if err != nil {
			return nil, err
		}
		candidate, report.Unjournaled = next.Policy, next.Edited()
	}
	marked, err := v.state.AnyCompromised()
	if err != nil {
		return nil, err
	}
	governed, err := v.holders(ctx, func(r *catalog.Row) bool { return marked || !candidate.For(r.Name).IsZero() })
	if err != nil {
		return nil, err
	}
	weighed, err := parallel.Map(ctx, governed, func(ctx context.Context, ver *history.Version) (Violation, error) {
		failures, err := v.holderFailures(ctx, candidate.For(ver.Name.Name), ver)
		return Violation{ver.Name.Name, ver.Hash, failures}, err
	})
	report.Rules = candidate.Len()
	for _, ver := range governed {
		if !candidate.For(ver.Name.Name).IsZero() {
			report.Governed++
		}
	}
	report.Violations = slices.DeleteFunc(weighed, func(found Violation) bool { return len(found.Failures) == 0 })
	return report, err
}

func (v *View) holderFailures(ctx context.Context, rules policy.Rules, ver *history.Version) ([]policy.Failure, error) {
	if verdicts := ver.Record.Verdicts; lacksScore(verdicts, rules) || verdicts.Unscoped() && rules.RequireProven {
		text, err := v.defs.Read(ver)
		if err != nil {
			return nil, err
		}
		if ver.Record.Verdicts, err = v.store.engine.Complete(ctx, v.defs, text, rules.NeedsScore()); err != nil {
			return nil, err
		}
		if ver.Record.Verdicts, err = v.store.engine.Reach(ctx, v.defs, text.Func(), ver.Record.Verdicts, rules.MinMutationScore); err != nil {
			return nil, err
		}
	}
	facts, err := v.state.Facts(rules, ver.Name, ver.Name.Binding, ver.Record)
	failures := policy.Decide(rules, facts).Failures
	for i, failure := range failures {
		if failure.Rule == policy.RequireProven {
			// The definition is bound already, so the remark that its name will move does not apply.
			failures[i].Reason = strings.TrimSuffix(failure.Reason, policy.UntilProven) + describe.ObsoleteRemark(ver.Record.Verdicts, ver.Name.Binding.Props)
		}
	}
	held := ver.Name.Binding
	_, missing, tallyErr := v.state.CountApprovals(rules, held.Approvals, held.Authors(held.Bound.By))
	if missing > 0 {
		failures = append(failures, policy.Failure{Rule: policy.RequireApproval, Reason: fmt.Sprintf("its present version lacks %d of the approvals that a move needs now", missing)})
	}
	compromisedParts, partsErr := v.state.CompromisedParts(ver, held)
	for _, part := range compromisedParts {
		failures = append(failures, policy.Failure{Rule: compromisedKey, Reason: part.String()})
	}
	return failures, errors.Join(err, tallyErr, partsErr)
}

// compromisedKey is not a rule of any policy. CheckPolicy always reports it.
const compromisedKey policy.Rule = "compromised_key"

// PolicyFile returns the file in which the policy of the store in dir is edited.
func PolicyFile(dir string) string { return filepath.Join(dir, ledger.PolicyPath) }

// AdoptPolicy journals an edit of policy.json now, rather than before the next decision.
func (s *Session) AdoptPolicy(ctx context.Context) error {
	return s.decide(ctx, func(*batch) error { return nil })
}

const (
	// policyInterval is how soon a running process notices an edit of policy.json.
	policyInterval = 200 * time.Millisecond
	// policyRetry is the pause after a failure, which may have been a push to an origin.
	policyRetry = time.Second
)

// WatchPolicy journals each edit of policy.json soon after it is made, so that it applies to other
// machines too. It also writes their edits to the file. It returns when ctx ends.
func (s *Store) WatchPolicy(ctx context.Context) {
	reported := ""
	for pause := policyInterval; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		err := contain.Run(func() error { return s.syncPolicy(ctx) })
		if err == nil || ctx.Err() != nil {
			pause, reported = policyInterval, ""
			continue
		}
		if pause = policyRetry; err.Error() != reported {
			reported = err.Error()
			s.logger.Warn("policy.json is not in force", "error", err)
		}
	}
}

// syncPolicy takes the journal's lock only if there is something to do.
func (s *Store) syncPolicy(ctx context.Context) error {
	view, err := s.View()
	if err != nil {
		return err
	}
	if next, err := view.nextPolicy(); err != nil || next.InSync() {
		return err
	}
	return s.As(Caller{}).AdoptPolicy(ctx)
}

// CheckPolicyFile returns the error with which policy.json makes every write fail, if it does.
func (v *View) CheckPolicyFile() error {
	_, err := v.nextPolicy()
	return err
}
