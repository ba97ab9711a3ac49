package describe

import (
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/store/internal/defs"
	"oath/store/internal/verify/smt"
	"oath/store/ledger"
)

// The most pieces of evidence in one commit message, and the most bytes in each.
const (
	maxEvidence      = 20
	maxEvidenceBytes = 2000
)

func counterexamples(st Summary) (lines []string) {
	for _, prop := range st.Props {
		if prop.Status == ledger.Falsified || prop.Status == ledger.Indeterminate {
			lines = append(lines, fmt.Sprintf("property %s is %s: %.*s", prop.Name, prop.Status, maxEvidenceBytes, prop.Evidence()))
		}
	}
	return lines
}

// DecisionNote writes the commit body of a decision: what a reviewer, or the author
// of a blocked put, needs to know.
func DecisionNote(change *ledger.Change, text *defs.Text) string {
	st := Summarize(text, change.Record.Verdicts)
	var lines []string
	for _, failure := range change.Failures {
		lines = append(lines, failure.String())
	}
	if len(lines) == 0 && st.Termination != nil {
		lines = append(lines, fmt.Sprintf("%s; termination %s", st.Guarantee, st.Termination))
	}
	evidence := counterexamples(st)
	if verdicts := change.Record.Verdicts; slices.Contains(change.Grounds, policy.MinMutationScore) && verdicts != nil && verdicts.Score != nil {
		settled := verdicts.Score.Settled()
		for _, survivor := range verdicts.Score.Survivors {
			if _, isSettled := settled[survivor.Hash]; !isSettled {
				evidence = append(evidence, fmt.Sprintf("mutant %s survives: %s", survivor.Hash.Short(), survivor.Description))
			}
		}
	}
	if st.NeedsSolver && slices.Contains(change.Grounds, policy.RequireTotal) {
		lines = append(lines, "termination may follow with a solver: "+smt.ErrNoSolver.Error())
	}
	if extra := len(evidence) - maxEvidence; extra > 0 {
		evidence = append(evidence[:maxEvidence], fmt.Sprintf("and %d more", extra))
	}
	return strings.Join(append(lines, evidence...), "\n")
}

// VerdictNote writes the commit body of an entry that records new verdicts.
func VerdictNote(text *defs.Text, verdicts *ledger.Verdicts) string {
	st := Summarize(text, verdicts)
	return strings.Join(append([]string{st.Guarantee}, counterexamples(st)...), "\n")
}
