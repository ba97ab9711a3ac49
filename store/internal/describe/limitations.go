package describe

import (
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/verify/confine"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Dependency is a definition that another pins.
type Dependency struct {
	Name  string         `json:"name"`
	Hash  core.Hash      `json:"hash"`
	Kind  ledger.DefKind `json:"kind"`
	Level ledger.Level   `json:"level"`
	// Superseded says that Name does not hold Hash now.
	Superseded bool `json:"superseded,omitzero"`
}

// Evidence is what is known of one version of a definition.
type Evidence struct {
	Summary
	// Verdicts is nil for a datatype, and Score for a function that has not been scored.
	Verdicts *ledger.Verdicts
	Score    *policy.Score
	// Bound says that its name holds it now, and Revision is 0 if the name never has.
	Bound        bool
	Revision     uint64
	Imported     bool
	Dependencies []Dependency
	Provenance   Provenance
}

// Limitations says in plain words what the evidence does not show.
func (e Evidence) Limitations() []string {
	var limits sentences
	limits.addIf(!e.Bound, "%s does not hold this object now.", e.Name)
	limits.addIf(e.Revision == 0 && e.Provenance.BodyLineage.Seq != 0, "It awaits approval or proof; its authors are those that it will have once it is bound.")
	if e.Verdicts != nil {
		limits.addVerdicts(e)
	}
	for _, dep := range e.Dependencies {
		limits.addIf(dep.Level == ledger.Falsified, "It depends on %s, which is falsified.", dep.Name)
		limits.addIf(dep.Level == ledger.Vacuous, "It depends on %s, whose properties are vacuous.", dep.Name)
		limits.addIf(dep.Superseded, "It pins a version of %s (%s) that the name does not hold now.", dep.Name, dep.Hash.Short())
	}
	limits.addIf(e.Imported, "Only the store that it was imported from can show that the key which signed it there is its own.")
	limits.addProvenance(e.Provenance, e.Kind == ledger.Func)
	return limits
}

type sentences []string

func (limits *sentences) addIf(holds bool, format string, args ...any) {
	if holds {
		*limits = append(*limits, fmt.Sprintf(format, args...))
	}
}

func (limits *sentences) addVerdicts(e Evidence) {
	at := map[ledger.Level][]string{}
	for _, prop := range e.Props {
		at[prop.Status] = append(at[prop.Status], prop.Name)
		limits.addIf(prop.Warning != "", "Property %s: %s.", prop.Name, prop.Warning)
	}
	for _, limit := range []struct {
		level ledger.Level
		text  string
	}{
		{ledger.Falsified, "Known to be false"},
		{ledger.Indeterminate, "Tests ran out of fuel or depth, so nothing is known of"},
		{ledger.Tested, "Tested on generated inputs only, and not proven"},
	} {
		limits.addIf(len(at[limit.level]) > 0, "%s: %s.", limit.text, strings.Join(at[limit.level], ", "))
	}
	hasProps := len(e.Props) > 0
	limits.addIf(e.Level == ledger.Examples, "It has no general property, so nothing is known of it beyond its examples.")
	limits.addIf(e.Level == ledger.Vacuous, "No property constrains its result, so only its type is checked.")
	limits.addIf(e.Verdicts.Unscoped(), "Its properties have not been checked for being vacuous or mere examples; run verify.")
	limits.addIf(!hasProps, "It has no properties, so only its type is checked.")
	limits.addIf(hasProps, "The properties may not say what was meant: nothing checks them against anyone's intent.")
	limits.addIf(!e.Termination.Total(), "It is not known to terminate on every input.")
	limits.addIf(slices.Contains(e.Verdicts.Confinement, confine.Escapes), "A function that it is given can outlive the call.")
	limits.addIf(hasProps && e.Score == nil, "The strength of the properties has not been measured; run mutate.")
	if s := e.Score; s != nil {
		limits.addIf(s.Credited() < s.Counted(), "The properties do not notice %d of %d small changes to the code.", s.Counted()-s.Credited(), s.Counted())
		limits.addIf(s.Waived > 0, "The score counts %d waived, which is a judgement and no proof.", s.Waived)
	}
}

func (limits *sentences) addProvenance(p Provenance, hasSpec bool) {
	switch p.Authorship {
	case Unattributed:
		limits.addIf(p.BodyLineage.Seq != 0, "The journal names no author for the spec or the body.")
		limits.addIf(p.BodyLineage.Seq == 0, "It has never held the name, so it has no lineage; %s submitted it.", p.Author)
	case SamePrincipal:
		limits.addIf(hasSpec, "One principal wrote both the properties and the code.")
	case DistinctPrincipals:
		limits.addIf(true, "Spec and body have different principals, but key possession is unknown: one party may hold both credentials.")
	case DistinctKeys:
		limits.addIf(true, "Two keys signed spec and body, but custody is unverified: one party may hold both keys.")
	}
	for _, part := range []struct {
		name string
		Lineage
	}{{"spec", p.SpecLineage}, {"body", p.BodyLineage}} {
		switch {
		case part.Tier == TierKeySigned || part.Seq == 0 || !hasSpec && part.name == "spec" || part.Principal == principal.Unattributed:
		case part.Auth == principal.Local:
			limits.addIf(true, "The author of the %s is self-reported.", part.name)
		case part.Auth == principal.Imported:
			limits.addIf(true, "The author of the %s was imported from another store, on that store's word.", part.name)
		default:
			limits.addIf(true, "The author of the %s rests on the store's word: %s.", part.name, part.Reason)
		}
	}
}

// Provenance says who wrote what, and how well that is known.
type Provenance struct {
	Author      string     `json:"author"`
	SpecAuthor  string     `json:"spec_author"`
	BodyAuthor  string     `json:"body_author"`
	Owner       string     `json:"owner"`
	Authorship  Authorship `json:"authorship"`
	SpecLineage Lineage    `json:"spec_lineage"`
	BodyLineage Lineage    `json:"body_lineage"`
}

// Authorship is how far the journal shows that spec and body have different authors.
// None shows who holds a key or a token.
type Authorship string

// The degrees of authorship, lowest first.
const (
	Unattributed       Authorship = "UNATTRIBUTED"
	SamePrincipal      Authorship = "SAME_PRINCIPAL"
	DistinctPrincipals Authorship = "DISTINCT_PRINCIPALS_CUSTODY_UNVERIFIED"
	DistinctKeys       Authorship = "DISTINCT_KEYS_CUSTODY_UNVERIFIED"
)

// Tier says whether an author's own signature shows a lineage. TierUnknown is not
// "unsigned": the journal cannot tell a token's write from a key holder's that
// left no envelope.
type Tier string

// The tiers.
const (
	TierKeySigned Tier = "KEY_SIGNED"
	TierUnknown   Tier = "UNKNOWN"
)

// Lineage is the evidence for who established a spec or a body.
type Lineage struct {
	Tier      Tier           `json:"tier"`
	Seq       uint64         `json:"establishing_seq"`
	Principal string         `json:"principal"`
	Auth      principal.Auth `json:"auth,omitempty"`
	Key       principal.Key  `json:"pubkey,omitzero"`
	Reason    string         `json:"reason,omitempty"`
}
