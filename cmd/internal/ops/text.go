package ops

// How verdicts read. A line that gives one starts with a mark, which the command
// line colours.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// The marks that start a line.
const (
	Good    = "✓"
	Bad     = "✗"
	Unsure  = "?"
	Waiting = "…"
	Neutral = "·"
)

type lines struct{ strings.Builder }

func (l *lines) add(format string, args ...any) {
	l.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " "))
	l.WriteByte('\n')
}

// block adds text with a prefix on each line.
func (l *lines) block(prefix, text string) {
	for line := range strings.Lines(text) {
		l.add("%s%s", prefix, strings.TrimSuffix(line, "\n"))
	}
}

func levelMark(level ledger.Level) string {
	switch level {
	case ledger.Falsified:
		return Bad
	case ledger.Indeterminate, ledger.Vacuous, store.Unproven:
		return Unsure
	default:
		return Good
	}
}

// propertyMark gives no vacuous property the mark of success.
func propertyMark(status ledger.Level, scope ledger.Scope) string {
	if scope == ledger.ScopeVacuous {
		return Unsure
	}
	return levelMark(status)
}

// scopeText follows the verdict on a property that is not general.
func scopeText(scope ledger.Scope) string {
	switch scope {
	case ledger.ScopeExample:
		return " (an example)"
	case ledger.ScopeLemma:
		return " (a lemma about other functions)"
	case ledger.ScopeVacuous:
		return " (VACUOUS)"
	}
	return ""
}

func statusMark(status ledger.Status) string {
	switch status {
	case ledger.StatusAccepted:
		return Good
	case ledger.StatusPending, ledger.StatusAwaiting:
		return Waiting
	case ledger.StatusRecorded:
		return Neutral
	default:
		return Bad
	}
}

func terminationText(verdict *ledger.Termination) string {
	switch {
	case verdict == nil:
		return ""
	case verdict.Total():
		return "total"
	default:
		return "termination unproven"
	}
}

func summary(st store.Summary) string {
	switch {
	case st.Alias:
		return "alias"
	case st.Kind == ledger.Data:
		return "data (" + plaintext.Count(st.Ctors, "constructor") + ")"
	case st.Termination == nil:
		return "proposed spec"
	case st.NeedsSolver:
		return st.Guarantee + " · termination unproven (z3 is not installed, and might show it)"
	default:
		return st.Guarantee + " · " + terminationText(st.Termination)
	}
}

func (l *lines) definition(mark string, st store.Summary, suffix string) {
	doubtful := func(p store.Property) bool { return propertyMark(p.Status, p.Scope) == Unsure }
	if mark == Good && (st.Level == ledger.Vacuous || slices.ContainsFunc(st.Props, doubtful)) {
		mark = Unsure
	}
	l.add("%s %-16s #%s  %s%s", mark, st.Name, st.Hash.Short(), summary(st), suffix)
	if st.Confinement != "" {
		l.add("    capabilities: %s", st.Confinement)
	}
	l.properties("    ", st.Props)
}

func (l *lines) properties(indent string, props []store.Property) {
	for _, prop := range props {
		head := fmt.Sprintf("%sprop %-24s", indent, prop.Name)
		if prop.Kind == core.Test {
			head = fmt.Sprintf("%stest %-24s", indent, prop.Name)
		}
		switch prop.Status {
		case ledger.Proven:
			l.add("%s proven%s", head, scopeText(prop.Scope))
		case ledger.Tested:
			if prop.Scope == ledger.ScopeExample {
				l.add("%s passed%s", head, scopeText(prop.Scope))
			} else {
				l.add("%s passed %d cases%s", head, prop.Passed, scopeText(prop.Scope))
			}
		case ledger.Falsified:
			l.add("%s FALSIFIED after %s", head, plaintext.Count(prop.Passed, "case"))
			l.add("%s  counterexample: %s", indent, prop.Evidence())
		default:
			l.add("%s INDETERMINATE after %s", head, plaintext.Count(prop.Passed, "case"))
			l.add("%s  did not finish: %s", indent, prop.Evidence())
		}
		if prop.Warning != "" {
			l.add("%s  warning: %s", indent, prop.Warning)
		}
	}
}

func reportsText(reports Reports) string {
	var out lines
	for _, r := range reports.Items {
		if r.Unbinds {
			out.unbinding(r)
			continue
		}
		switch r.Status {
		case ledger.StatusAwaiting:
			out.definition(Waiting, r.Summary, "")
			out.awaiting(r)
		case ledger.StatusRejected:
			first, rest, _ := strings.Cut(r.Error, "\n")
			out.add("%s %-16s REJECTED: %s", Bad, cmp.Or(r.Name, "source"), first)
			out.block("    ", rest)
		case ledger.StatusBlocked:
			effect := "the object is stored, and the name has not moved"
			if r.Seq == 0 {
				effect = "the name would not move"
			}
			out.add("%s %-16s #%s  BLOCKED: %s", Bad, r.Name, r.Hash.Short(), effect)
			out.block("    ", r.Error)
			if slices.Contains(r.Grounds, policy.MinMutationScore) && len(r.Props) > 0 {
				out.add("    to see each survivor as a diff: oath mutate %s", r.Hash.Short())
			}
		case ledger.StatusPending:
			out.definition(Waiting, r.Summary, "")
			out.add("    PENDING: the name moves once every property is proven%s", entryText(r.Seq))
		default:
			moved := ""
			if r.Prev == r.Hash {
				moved = " · a new revision: the same hash with other datatypes"
			} else if !r.Prev.IsZero() {
				moved = " · was #" + r.Prev.Short()
			}
			out.definition(statusMark(r.Status), r.Summary, moved)
		}
		out.ignored(r)
		for _, use := range r.Deprecated {
			out.add("    %s it uses %s, which is deprecated: %s", Unsure, use.Name, use.Reason)
		}
		if r.AttachedSource != "" {
			out.add("    attached the properties of #%s:", r.Attached.Short())
			out.block("      ", r.AttachedSource)
		}
	}
	if reports.Stalled != "" && slices.ContainsFunc(reports.Items, isPending) {
		out.add("%s %s", Unsure, reports.Stalled)
	}
	if len(reports.Items) > 0 && reports.Items[0].Seq == 0 {
		out.add("dry run: nothing was recorded")
	}
	return cmp.Or(out.String(), "nothing to put\n")
}

// libraryText leaves out the details of each definition, since its reader did
// not write the properties and cannot mend them.
func libraryText(reports Reports) string {
	brief, blocked := slices.Clone(reports.Items), 0
	for i, r := range brief {
		switch r.Status {
		case ledger.StatusAccepted, ledger.StatusPending, ledger.StatusAwaiting:
			brief[i].Props, brief[i].Confinement = nil, ""
		case ledger.StatusBlocked:
			brief[i].Props, brief[i].Error = nil, ruleList(r.Grounds)
			blocked++
		}
	}
	reports.Items = brief
	var notes lines
	for _, d := range reports.Displaced {
		notes.add("%s %s holds another definition, and is left alone; the library uses its own, which is %s", Unsure, d.Name, d.As)
	}
	if blocked > 0 {
		notes.add("%s the policy blocks %s; exempt those names, or put the library before the policy", Unsure, plaintext.Count(blocked, "definition"))
	}
	return reportsText(reports) + notes.String()
}

func entryText(seq uint64) string {
	if seq == 0 {
		return ""
	}
	return fmt.Sprintf(" (entry %d)", seq)
}

func summariesText(summaries Items[store.Summary]) string {
	var out lines
	for _, st := range summaries.Items {
		out.definition(levelMark(st.Level), st, "")
	}
	return cmp.Or(out.String(), "no function has properties\n")
}

func aside(notes []string) string {
	if len(notes) == 0 {
		return ""
	}
	return " (" + strings.Join(notes, "; ") + ")"
}

func waiverText(w *store.Waiver) string {
	var out lines
	out.add("%s waived mutant %s of %s%s: %s", Good, w.Mutant.Short(), w.Name, entryText(w.Seq), w.Reason)
	if !w.Counts && w.Guest {
		out.add("%s it does not add to the score: a guest's waivers count only for its own names and specs, and under separation not for its own body", Unsure)
	} else if !w.Counts {
		out.add("%s it does not add to the score: under separation, the body author's waivers do not count", Unsure)
	}
	return out.String()
}

func proofsText(all Items[store.Proofs]) string {
	var out lines
	tally, props := map[ledger.Level]int{}, 0
	for _, proofs := range all.Items {
		out.add("%s #%s", proofs.Name, proofs.Hash.Short())
		if len(proofs.Props) == 0 {
			out.add("  %s it has no properties to prove", Neutral)
		}
		for _, prop := range proofs.Props {
			tally[prop.Outcome]++
			props++
			out.proofOutcome(prop)
		}
		if len(proofs.Lemmas) > 0 {
			out.add("  these lemmas cannot serve until they are proven:")
		}
		for _, lemma := range proofs.Lemmas {
			out.proofOutcome(lemma)
		}
		if proofs.Level == ledger.Examples || proofs.Level == ledger.Vacuous {
			out.add("  %s it has no general property, so its level stays %s", Unsure, proofs.Level)
		}
	}
	var notes []string
	for _, outcome := range []ledger.Level{ledger.Falsified, store.Unproven} {
		if tally[outcome] > 0 {
			notes = append(notes, fmt.Sprintf("%d %s", tally[outcome], outcome))
		}
	}
	out.add("proven: %d/%d properties%s", tally[ledger.Proven], props, aside(notes))
	return out.String()
}

func (l *lines) proofOutcome(prop store.ProofOutcome) {
	l.add("  %s %-10s %s%s", propertyMark(prop.Outcome, prop.Scope), prop.Outcome, prop.Name, scopeText(prop.Scope))
	if prop.Counterexample != "" {
		l.add("      counterexample: %s", prop.Counterexample)
	}
	if prop.Reason != "" {
		l.add("      %s", prop.Reason)
	}
	if prop.Stuck != "" {
		l.add("      stuck at this; put it, or a more general lemma, and prove again:")
		l.block("        ", prop.Stuck)
	}
}

func crossText(check *store.CrossCheck) string {
	var out lines
	for _, side := range check.Sides {
		out.add("the properties of %s #%s on the body of %s:", side.Spec, side.Hash.Short(), side.Body)
		out.properties("    ", side.Props)
	}
	if check.Verdict == ledger.Agree {
		out.add("%s AGREE: each body keeps the other's properties%s", Good, entryText(check.Seq))
	} else {
		out.add("%s DISAGREE: the two specs describe different functions%s", Bad, entryText(check.Seq))
	}
	return out.String()
}

func policyText(report *store.PolicyReport) string {
	var out lines
	for _, violation := range report.Violations {
		out.add("%s %-16s #%s", Bad, violation.Name, violation.Hash.Short())
		for _, failure := range violation.Failures {
			out.add("    %s", failure)
		}
	}
	mark, verdict := Good, "all comply"
	if len(report.Violations) > 0 {
		mark, verdict = Bad, fmt.Sprintf("%d would not be allowed now", len(report.Violations))
	}
	out.add("%s the policy is valid: %s over %s; %s", mark, plaintext.Count(report.Rules, "rule"), plaintext.Count(report.Governed, "bound name"), verdict)
	if report.Unjournaled {
		out.add("%s it is not in the journal yet", Neutral)
	}
	return out.String()
}
