package store

import (
	"fmt"
	"slices"
	"strings"

	"oath/policy/principal"
	"oath/store/internal/verify/confine"
	"oath/store/ledger"
)

// limitations says in plain words what the evidence does not show.
func (e *Explanation) limitations(verdicts *ledger.Verdicts) (limits []string) {
	note := func(holds bool, format string, args ...any) {
		if holds {
			limits = append(limits, fmt.Sprintf(format, args...))
		}
	}
	note(!e.Bound, "%s does not hold this object now.", e.Name)
	note(e.Revision == 0 && e.Provenance.BodyLineage.Seq != 0, "It awaits approval or proof; its authors are those that it will have once it is bound.")
	if verdicts != nil {
		e.evidenceLimits(note, verdicts)
	}
	for _, dep := range e.Dependencies {
		note(dep.Level == ledger.Falsified, "It depends on %s, which is falsified.", dep.Name)
		note(dep.Level == ledger.Vacuous, "It depends on %s, whose properties are vacuous.", dep.Name)
		note(dep.Superseded, "It pins a version of %s (%s) that the name does not hold now.", dep.Name, dep.Hash.Short())
	}
	note(e.Imported != nil, "Only the store that it was imported from can show that the key which signed it there is its own.")
	e.Provenance.limits(note, e.Kind == ledger.Func)
	return limits
}

type noteIf func(holds bool, format string, args ...any)

func (e *Explanation) evidenceLimits(note noteIf, verdicts *ledger.Verdicts) {
	at := map[ledger.Level][]string{}
	for _, prop := range e.Properties {
		at[prop.Status] = append(at[prop.Status], prop.Name)
		note(prop.Warning != "", "Property %s: %s.", prop.Name, prop.Warning)
	}
	for _, limit := range []struct {
		level ledger.Level
		text  string
	}{
		{ledger.Falsified, "Known to be false"},
		{ledger.Indeterminate, "Tests ran out of fuel or depth, so nothing is known of"},
		{ledger.Tested, "Tested on generated inputs only, and not proven"},
	} {
		note(len(at[limit.level]) > 0, "%s: %s.", limit.text, strings.Join(at[limit.level], ", "))
	}
	hasProps := len(e.Properties) > 0
	note(e.Level == ledger.Examples, "It has no general property, so nothing is known of it beyond its examples.")
	note(e.Level == ledger.Vacuous, "No property constrains its result, so only its type is checked.")
	note(verdicts.Unscoped(), "Its properties have not been checked for being vacuous or mere examples; run verify.")
	note(!hasProps, "It has no properties, so only its type is checked.")
	note(hasProps, "The properties may not say what was meant: nothing checks them against anyone's intent.")
	note(!e.Termination.Total(), "It is not known to terminate on every input.")
	note(slices.Contains(verdicts.Confinement, confine.Escapes), "A function that it is given can outlive the call.")
	note(hasProps && e.Strength == nil, "The strength of the properties has not been measured; run mutate.")
	if s := e.Strength; s != nil {
		note(s.Credited() < s.Counted(), "The properties do not notice %d of %d small changes to the code.", s.Counted()-s.Credited(), s.Counted())
		note(s.Waived > 0, "The score counts %d waived, which is a judgement and no proof.", s.Waived)
	}
}

func (p Provenance) limits(note noteIf, hasSpec bool) {
	switch p.Authorship {
	case Unattributed:
		note(p.BodyLineage.Seq != 0, "The journal names no author for the spec or the body.")
		note(p.BodyLineage.Seq == 0, "It has never held the name, so it has no lineage; %s submitted it.", p.Author)
	case SamePrincipal:
		note(hasSpec, "One principal wrote both the properties and the code.")
	case DistinctPrincipals:
		note(true, "Spec and body have different principals, but key possession is unknown: one party may hold both credentials.")
	case DistinctKeys:
		note(true, "Two keys signed spec and body, but custody is unverified: one party may hold both keys.")
	}
	for _, part := range []struct {
		name string
		Lineage
	}{{"spec", p.SpecLineage}, {"body", p.BodyLineage}} {
		switch {
		case part.Tier == TierKeySigned || part.Seq == 0 || !hasSpec && part.name == "spec" || part.Principal == principal.Unattributed:
		case part.Auth == principal.Local:
			note(true, "The author of the %s is self-reported.", part.name)
		case part.Auth == principal.Imported:
			note(true, "The author of the %s was imported from another store, on that store's word.", part.name)
		default:
			note(true, "The author of the %s rests on the store's word: %s.", part.name, part.Reason)
		}
	}
}
