package describe

import (
	"fmt"
	"strings"

	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Guarantee puts a function's level into words. Only a general property is said
// to hold for all inputs, and every vacuous one is named.
func Guarantee(verdicts *ledger.Verdicts, props []string) string {
	text := levelText(verdicts, props)
	if vacuous := verdicts.InScope(props, proptest.Vacuous); len(vacuous) > 0 && verdicts.Level() != ledger.Vacuous {
		text += "; VACUOUS: " + strings.Join(vacuous, ", ")
	}
	return text + ObsoleteRemark(verdicts, props)
}

func levelText(verdicts *ledger.Verdicts, props []string) string {
	named := func(level ledger.Level) []string { return verdicts.Named(props, level) }
	switch level := verdicts.Level(); {
	case level == ledger.Asserted && len(named(ledger.Indeterminate)) == 0:
		return "asserted (no properties checked)"
	case level == ledger.Falsified:
		return "FALSIFIED: " + strings.Join(named(ledger.Falsified), ", ")
	case level == ledger.Asserted:
		return "asserted (indeterminate: " + strings.Join(named(ledger.Indeterminate), ", ") + ")"
	case level == ledger.Vacuous:
		return "VACUOUS (no property constrains the result)"
	case level == ledger.Examples:
		return "examples only (no general property)"
	case level == ledger.Proven:
		return "proven (" + provenText(verdicts) + ")"
	case len(named(ledger.Proven)) > 0:
		return fmt.Sprintf("tested (%d cases per property), %d of %d proven", proptest.Cases, len(named(ledger.Proven)), len(props))
	default:
		return fmt.Sprintf("tested (%d cases per property)", proptest.Cases)
	}
}

// provenText says what kinds of property a proven function has.
func provenText(verdicts *ledger.Verdicts) string {
	verdicts = verdicts.WithoutTests()
	switch {
	case verdicts.Unscoped():
		return "not checked for vacuous properties; run verify"
	case verdicts.Count(proptest.General) == verdicts.Stated():
		return "every property, for all inputs"
	}
	var parts []string
	for _, kind := range []struct {
		scope     proptest.Scope
		one, many string
	}{
		{proptest.General, "property for all inputs", "properties for all inputs"},
		{proptest.Example, "example", "examples"},
		{proptest.Lemma, "lemma", "lemmas"},
	} {
		if n := verdicts.Count(kind.scope); n == 1 {
			parts = append(parts, "1 "+kind.one)
		} else if n > 1 {
			parts = append(parts, fmt.Sprint(n, " ", kind.many))
		}
	}
	switch tests := verdicts.CountKind(core.Test); {
	case tests == 1:
		return strings.Join(parts, ", ") + "; 1 test only passed"
	case tests > 1:
		return fmt.Sprintf("%s; %d tests only passed", strings.Join(parts, ", "), tests)
	}
	return strings.Join(parts, ", ")
}

// obsoleteWarning is for a property that no longer counts as proven.
var obsoleteWarning = "it no longer counts as proven: " + proof.ErrObsolete.Error() + ", or cites one that did; run prove"

// ObsoleteRemark returns the words to add to a guarantee if some of its proofs are obsolete, or "".
// verdicts may be nil.
func ObsoleteRemark(verdicts *ledger.Verdicts, props []string) string {
	var names []string
	for i := 0; verdicts != nil && i < len(verdicts.Props); i++ {
		if verdicts.Props[i].AwaitsProof() {
			names = append(names, NameAt(props, i))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; obsolete proof, run prove: " + strings.Join(names, ", ")
}
