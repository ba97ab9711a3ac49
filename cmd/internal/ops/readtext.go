package ops

// How definitions, listings and history read.

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/ledger"
)

// definitionText puts its notes after the source, where a later put does not
// take them for the definition's own comment.
func definitionText(def *store.Definition) string {
	var out lines
	quote := ""
	if def.Source != "" {
		quote = "; "
		out.add("%s", strings.TrimRight(def.Source, "\n"))
		out.add("; hash: %s", def.Hash)
		out.add("; %s", summary(def.Summary))
		for _, prop := range def.Props {
			if prop.Failed {
				out.block("; ", fmt.Sprintf("counterexample to %s: %s", prop.Name, prop.Evidence()))
			}
		}
		if d := def.Deprecated; d != nil {
			out.add("; deprecated: %s", d.Reason)
		}
		if e := def.Entry; e != nil {
			out.add("; %s does not hold this now; it is from entry %d (%s, %s)", def.Name, e.Seq, e.Kind, e.Status)
		}
	}
	for _, u := range def.Updates {
		out.add("; %s", waitingText(u))
	}
	for _, proposal := range def.Proposals {
		if out.Len() > 0 {
			out.add("")
		}
		out.add("; proposal %s by %s, entry %d, awaits implement", proposal.Hash.Short(), proposal.Author, proposal.Seq)
		out.block(quote, proposal.Source)
	}
	return out.String()
}

func waitingText(u store.WaitingUpdate) string {
	return fmt.Sprintf("update by %s in entry %d waits for %s: %s", u.Author, u.Seq, principalList(u.Awaits), updateCommand(u.Names))
}

func listingText(page Listing) string {
	var out lines
	for _, item := range page.Items {
		verdict := ""
		if item.Termination != nil {
			verdict = string(item.Level) + " · " + terminationText(item.Termination)
		}
		if item.Obsolete {
			verdict += " · obsolete proof, run prove"
		}
		if item.Vacuous > 0 && item.Level != ledger.Vacuous {
			verdict += " · " + plaintext.Count(item.Vacuous, "VACUOUS property")
		} else if item.Unscoped {
			verdict += " · not checked for vacuous properties"
		}
		if e := item.Entry; e != nil {
			verdict = fmt.Sprintf("%s by %s in entry %d  %s", eventWord(*e), authorText(e.Author, e.Auth), e.Seq, ruleList(e.Grounds))
		}
		if item.Missing != nil {
			verdict = fmt.Sprintf("%s by %s in entry %d  lacks %s", item.Entry.Kind, authorText(item.Entry.Author, item.Entry.Auth), item.Entry.Seq, plaintext.Count(*item.Missing, "approval"))
		}
		if item.Update != nil {
			verdict = waitingText(*item.Update)
		}
		if len(item.Stale) > 0 {
			verdict = "pins the superseded"
		}
		for _, pin := range item.Stale {
			verdict += fmt.Sprintf(" %s #%s", pin.Name, pin.Hash.Short())
		}
		kind := string(item.Kind)
		if item.Alias {
			kind = "alias"
		}
		out.add("%-16s #%s  %s  %s", item.Name, item.Hash.Short(), kind, verdict+nameRemarks(item))
	}
	if page.Next != "" {
		out.add("%s more follow, from the cursor %q", Waiting, page.Next)
	}
	return cmp.Or(out.String(), "nothing to list\n")
}

// eventWord says in a word what an entry did.
func eventWord(e store.Event) string {
	switch {
	case e.Kind == ledger.KindCross && e.Status == ledger.StatusAccepted:
		return "agree"
	case e.Kind == ledger.KindCross:
		return "disagree"
	case e.Kind == ledger.KindPropose:
		return "proposed"
	case e.Kind == ledger.KindUnbind && e.Status == ledger.StatusAccepted:
		return "unbound"
	case e.Status == ledger.StatusRecorded:
		return string(e.Kind)
	default:
		return string(e.Status)
	}
}

func ruleList(rules []policy.Rule) string {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = string(rule)
	}
	return strings.Join(names, ", ")
}

// authorText shortens keys, and says how the author is known unless that is self-reported.
func authorText(name string, auth principal.Auth) string {
	const keyDigits, shown = 64, 12
	if (auth == principal.ByKey || auth == principal.Delegated) && len(name) >= keyDigits {
		name = name[:shown] + name[keyDigits:]
	}
	if auth == principal.Local || auth == "" {
		return cmp.Or(plaintext.Line(name), "-")
	}
	return string(auth) + ":" + plaintext.Line(name)
}

func historyText(page History) string {
	var out lines
	if page.Next != "" {
		out.add("%s older entries follow from the cursor %q", Waiting, page.Next)
	}
	// A log can have a million rows, for which formatting verbs are too slow.
	var row []byte
	cell := func(text string, width int) {
		row = append(row, text...)
		for n := utf8.RuneCountInString(text); n < width; n++ {
			row = append(row, ' ')
		}
		row = append(row, ' ')
	}
	for _, e := range page.Items {
		row = row[:0]
		cell(strconv.FormatUint(e.Seq, 10), 4)
		row = append(e.Time.AppendFormat(row, time.RFC3339), "  "...)
		cell(authorText(e.Author, e.Auth), 18)
		cell(statusMark(e.Status), 0)
		cell(eventWord(e), 10)
		cell(e.Name, 16)
		if !e.Hash.IsZero() {
			cell("#"+e.Hash.Short(), 14)
		}
		note, _, _ := strings.Cut(e.Note, "\n")
		switch {
		case e.From != "":
			note = "renamed from " + e.From
		case e.To != "":
			note = "renamed to " + e.To
		case e.Restores != 0:
			note = fmt.Sprintf("reverted to entry %d", e.Restores)
		}
		cell(plaintext.Clip(cmp.Or(ruleList(e.Grounds), note), 160), 0)
		out.Write(bytes.TrimRight(row, " "))
		out.WriteByte('\n')
	}
	return cmp.Or(out.String(), "no entries\n")
}

func explanationText(e *store.Explanation) string {
	var out lines
	row := func(label, format string, args ...any) { out.add("%-14s%s", label, fmt.Sprintf(format, args...)) }
	out.add("%s #%s", e.Name, e.Hash)
	out.evidence(row, e)
	p := e.Provenance
	row("authorship", "%s", p.Authorship)
	row("spec_lineage", "%s", lineageText(p.SpecLineage))
	row("body_lineage", "%s", lineageText(p.BodyLineage))
	if p.Owner != "" {
		row("owner", "%s", p.Owner)
	}
	historyRows(row, e.VersionHistory)
	for _, rule := range e.Rules {
		row("rule", "%s: %s", rule.Rule, rule.Text)
	}
	for _, dep := range e.Dependencies {
		level := string(dep.Level)
		if dep.Kind == ledger.Data {
			level = string(dep.Kind)
		}
		row("uses", "%s #%s (%s)", dep.Name, dep.Hash.Short(), level)
	}
	out.add("limits")
	for _, limit := range e.Limitations {
		out.add("  - %s", limit)
	}
	return out.String()
}

// evidence adds what tests, proofs and mutants have shown.
func (l *lines) evidence(row func(label, format string, args ...any), e *store.Explanation) {
	row("guarantee", "%s", e.Guarantee)
	if e.Termination != nil {
		row("termination", "%s", e.Termination)
	}
	if e.Confinement != "" {
		row("capabilities", "%s", e.Confinement)
	}
	for _, prop := range e.Properties {
		l.add("  %s %-24s %s%s", propertyMark(prop.Status, prop.Scope), prop.Name, prop.Status, scopeText(prop.Scope))
		if prop.Failed {
			l.add("      counterexample: %s", prop.Evidence())
		}
	}
	if s := e.Strength; s != nil {
		row("spec strength", "%s", strengthText(s))
	}
	for _, w := range e.Waivers {
		counts := map[bool]string{false: " (does not count)"}
		row("waiver", "%s by %s%s: %s", w.Mutant.Short(), w.By, counts[w.Counts], w.Reason)
	}
}

func lineageText(l store.Lineage) string {
	switch {
	case l.Tier == store.TierKeySigned:
		return fmt.Sprintf("%s by %s in entry %d", l.Tier, l.Key, l.Seq)
	case l.Seq == 0:
		return fmt.Sprintf("%s: %s", l.Tier, l.Reason)
	default:
		return fmt.Sprintf("%s, recorded as %s in entry %d: %s", l.Tier, authorText(l.Principal, l.Auth), l.Seq, l.Reason)
	}
}

func sliceText(slice *store.Slice) string {
	var out lines
	for _, section := range slice.Sections {
		out.add("%s\n", section.Text)
	}
	omitted := ""
	if names := slices.Clone(slice.Omitted); len(names)+slice.OmittedMore > 0 {
		if slice.OmittedMore > 0 {
			names = append(names, fmt.Sprintf("%d more", slice.OmittedMore))
		}
		omitted = "; OMITTED (over budget): " + strings.Join(names, ", ")
	}
	out.add("-- context: %s, ~%d tokens%s", plaintext.Count(len(slice.Sections), "definition"), slice.Tokens, omitted)
	out.add("-- context-hash: %s", slice.Hash)
	return out.String()
}

func differenceText(d *store.Difference) string {
	var out lines
	out.add("--- %s #%s", d.From.Name, d.From.Hash.Short())
	out.add("+++ %s #%s", d.To.Name, d.To.Hash.Short())
	if d.From.Hash == d.To.Hash && (d.SpecChanged || d.BodyChanged) {
		out.add("the same hash with other datatypes")
	}
	out.differingParts(d)
	return out.String()
}

func (l *lines) differingParts(d *store.Difference) {
	part := func(name, diff string, changed bool) {
		switch {
		case changed:
			l.add("%s: changed", name)
		case diff != "":
			l.add("%s: unchanged but for names", name)
		default:
			l.add("%s: unchanged", name)
		}
		l.block("", diff)
	}
	part("spec", d.Spec, d.SpecChanged)
	part("body", d.Body, d.BodyChanged)
}

func dependentsText(dependents Items[store.Dependent]) string {
	var out lines
	for _, d := range dependents.Items {
		switch {
		case d.Superseded && d.Via != "":
			out.add("%-16s pins the superseded version #%s of %s", d.Name, d.Pins.Short(), d.Via)
		case d.Superseded:
			out.add("%-16s pins the superseded version #%s", d.Name, d.Pins.Short())
		case d.Behind:
			out.add("%-16s is behind, through %s", d.Name, d.Via)
		case d.Via != "":
			out.add("%-16s uses %s", d.Name, d.Via)
		default:
			out.add("%s", d.Name)
		}
	}
	return cmp.Or(out.String(), "no bound definition uses it\n")
}

func lawsText(laws Items[store.Law]) string {
	var out lines
	for _, law := range laws.Items {
		out.add("%s #%s", law.Name, law.Hash.Short())
		for _, match := range law.Matches {
			out.add("    %-16s %s as %s%s", match.Name, match.Status, match.Property, scopeText(match.Scope))
		}
		if law.More > 0 {
			out.add("    and %d more", law.More)
		} else if len(law.Matches) == 0 {
			out.add("    no other function states this")
		}
	}
	return cmp.Or(out.String(), "it has no properties to search by\n")
}

func implicationsText(found *store.Implications) string {
	var out lines
	for _, match := range found.Matches {
		mark, how := Good, "proven to keep every property"
		if match.Status != ledger.Proven {
			mark, how = Unsure, "passes the tests, but is not proven"
		}
		out.add("%s %-16s #%s  %s", mark, match.Name, match.Hash.Short(), how)
	}
	out.add("of %s with this signature, %d kept the spec and %d broke it", plaintext.Count(found.Candidates, "function"), len(found.Matches), found.Refuted)
	if found.Incomplete != "" {
		out.add("%s incomplete: %s", Unsure, found.Incomplete)
	}
	return out.String()
}
