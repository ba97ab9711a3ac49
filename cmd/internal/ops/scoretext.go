package ops

import (
	"fmt"
	"strings"

	"oath/policy/plaintext"
	"oath/store"
)

func strengthText(s *store.Strength) string {
	refuted, equivalent := "", ""
	if s.Refuted > 0 {
		refuted = fmt.Sprintf(", %d refuted", s.Refuted)
	}
	if s.Equivalent > 0 {
		equivalent = fmt.Sprintf(", less %d proven equivalent", s.Equivalent)
	}
	return fmt.Sprintf("%.2f: %d killed%s and %d waived of %s%s", s.Ratio, s.Killed, refuted, s.Waived, plaintext.Count(s.Total, "mutant"), equivalent)
}

func mutationsText(mutations Items[store.Mutation]) string {
	var out lines
	killed, all := 0, 0
	for _, m := range mutations.Items {
		killed, all = killed+m.Killed, all+m.Total
		out.survivors(m)
		if m.Refuted+m.Equivalent > 0 {
			out.add("%s: a policy counts %s", m.Name, m.Summary())
		}
		var notes []string
		if m.Indirect {
			notes = append(notes, "the body has no mutants of its own, so callees and constant bodies were tried")
		}
		if m.Untested > 0 {
			notes = append(notes, fmt.Sprintf("%d beyond the budget count as survivors", m.Untested))
		}
		if m.Waived > 0 {
			notes = append(notes, fmt.Sprintf("%d waived", m.Waived))
		}
		out.add("%s%s: %d/%d mutants killed", m.Name, aside(notes), m.Killed, m.Total)
	}
	if len(mutations.Items) != 1 {
		out.add("in %s: %d/%d mutants killed", plaintext.Count(len(mutations.Items), "function"), killed, all)
	}
	return out.String()
}

func (l *lines) survivors(m store.Mutation) {
	const widest = 400 // a string literal is one line, however long
	unshown := 0
	for _, s := range m.Survivors {
		switch {
		case s.Waiver != "":
			l.add("%s waived      %s  %s: %s", Neutral, s.Hash.Short(), s.Description, s.Waiver)
		case s.Diff == "":
			unshown++
		case s.Refuted:
			l.add("%s REFUTED     %s  %s: %s", Good, s.Hash.Short(), s.Description, plaintext.Clip(s.Counterexample, widest))
		case s.Equivalent:
			l.add("%s EQUIVALENT  %s  %s: proven to compute the same function", Good, s.Hash.Short(), s.Description)
		default:
			l.add("%s SURVIVED    %s  %s", Bad, s.Hash.Short(), s.Description)
		}
		for line := range strings.Lines(s.Diff) {
			l.add("    %s", plaintext.Clip(strings.TrimSuffix(line, "\n"), widest))
		}
	}
	if unshown > 0 && unshown < len(m.Survivors) {
		l.add("%s and %d more, in other characters of those strings or past the limit on diffs; the JSON lists them", Waiting, unshown)
	}
	if m.Warning != "" {
		l.add("%s %s", Unsure, m.Warning)
	}
}
