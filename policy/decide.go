package policy

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
)

// Facts are what is known of a definition that is to take a name.
type Facts struct {
	Submitter   principal.Principal
	Guest       bool                // the submitter is a key that the server does not list, or a token from one
	FirstBinder principal.Principal // who first bound the name; zero if it is unbound

	IsData       bool
	ReplacesFunc bool // the name holds a function now
	// DisplacesSound says that the name holds another definition, which is not falsified.
	DisplacesSound bool

	SpecAuthor, BodyAuthor principal.Principal // as they would be after the bind
	// Parties says which of these principals' keys have succeeded others.
	Parties principal.Parties

	Total bool // the function is shown to terminate
	Props int  // how many properties its author wrote, tests included; <returns> is not one
	// Names of properties. Indeterminate ones ran out of fuel or depth in
	// testing, and are not proven.
	Falsified, Indeterminate, Unproven []string
	Score                              *Score // nil if not scored
	// LacksGeneral says that no property constrains the result at varying
	// arguments. Vacuous and Examples then name those that fall short.
	LacksGeneral      bool
	Vacuous, Examples []string
	// Tests names the properties that need only pass their tests. None counts as general.
	Tests []string
}

// An Outcome is what happens to the name.
type Outcome string

// The outcomes.
const (
	Allow Outcome = "allow"
	Block Outcome = "block"
	Defer Outcome = "defer" // only proofs are missing
)

// A Failure is a rule that is not met, with the reason and what to do next.
type Failure struct {
	Rule   Rule   `json:"rule"`
	Reason string `json:"reason"`
}

// UntilProven is the end of a deferred submission's reason, after "property p is not proven yet".
const UntilProven = "; the name moves once every property is"

func (f Failure) String() string { return string(f.Rule) + ": " + f.Reason }

// A Decision is an outcome and its grounds: for Block every rule that failed,
// and for Defer the proofs that are awaited.
type Decision struct {
	Outcome  Outcome   `json:"outcome"`
	Failures []Failure `json:"failures,omitempty"`
}

// Reason returns the failures on one line.
func (d Decision) Reason() string {
	reasons := make([]string, len(d.Failures))
	for i, failure := range d.Failures {
		reasons[i] = failure.String()
	}
	return strings.Join(reasons, " | ")
}

// fail blocks for the given reason, if there is one.
func (d *Decision) fail(rule Rule, reason string) {
	if reason != "" {
		d.Outcome = Block
		d.Failures = append(d.Failures, Failure{rule, plaintext.Line(reason)})
	}
}

// A check is one of the rules about functions, as it stands for one name.
type check struct {
	rule    Rule
	inForce bool
	asks    string                    // the rule in plain words, or "" for a default that no policy states
	fault   func(Rules, Facts) string // why a function fails and what to do next, or "" if it passes
}

func (c check) stated() bool { return c.asks != "" }

// checks lists the rules about functions. The journal records failures in this order.
func (r Rules) checks() []check {
	return []check{
		{RequireSeparation, r.RequireSeparation, "its spec and its body must have different authors", separationFault},
		{RequireTotal, r.RequireTotal, "it must be shown to terminate", terminationFault},
		{ForbidFalsified, r.ForbidFalsified, "no property may be falsified or indeterminate", testingFault},
		{ForbidFalsified, !r.ForbidFalsified && !r.FalsifiedMayReplace && !r.RequireProven, "", replacementFault},
		{MinMutationScore, r.NeedsScore(), fmt.Sprintf("its mutation score must be at least %v", r.MinMutationScore), scoreFault},
		{RequireProven, r.RequireProven, "every property must be proven, and one must be general", proofFault},
	}
}

// Decide applies the rules of a name to a submission. It does not apply require_approval, which is
// checked only once every other rule is met.
func Decide(r Rules, f Facts) Decision {
	d := MayWrite(r, f)
	for _, c := range r.checks() {
		switch {
		case !c.inForce:
		case !f.IsData:
			d.fail(c.rule, c.fault(r, f))
		case f.ReplacesFunc && c.stated():
			d.fail(c.rule, "a datatype cannot replace a function under this rule; give the datatype another name")
		}
	}
	if d.Outcome == Allow && r.RequireProven && !f.IsData && len(f.Unproven)+len(f.Indeterminate) > 0 {
		awaited := slices.Compact(slices.Sorted(slices.Values(slices.Concat(f.Unproven, f.Indeterminate))))
		d.fail(RequireProven, properties(awaited)+" not proven yet"+UntilProven)
		d.Outcome = Defer
	}
	return d
}

// MayWrite applies the ownership rules alone, as for a waiver.
// Of the facts it reads only Submitter, Guest, FirstBinder and Parties.
func MayWrite(r Rules, f Facts) Decision {
	submitter, firstBinder := f.Submitter, f.FirstBinder
	d := Decision{Outcome: Allow}
	switch {
	case r.OwnerContested:
		d.fail(OwnerPubkey, "equally specific rules reserve this name to different owners, so nobody may write it; policy.json must name one owner")
	case !r.OwnerSubject.IsZero():
		if submitter != r.OwnerSubject {
			d.fail(OwnerSubject, fmt.Sprintf("the name is reserved to %s, and this write is by %s; sign in as the owner or use another name", r.OwnerSubject, submitter))
		}
	case r.reserved():
		if submitter != principal.FromKey(r.OwnerPubkey) {
			d.fail(OwnerPubkey, fmt.Sprintf("the name is reserved to key %s, and this write is by %s; sign with that key (no token can stand in for it) or use another name",
				r.OwnerPubkey, submitter))
		}
	case r.Owned(firstBinder) && !f.Parties.ActsFor(submitter, firstBinder):
		d.fail(TrustOnFirstPublish, fmt.Sprintf("the name belongs to its first binder, %s, and this write is by %s; write as the owner or use another name",
			firstBinder, submitter))
	case f.Guest && !r.OpenToGuests && !firstBinder.IsZero() && !f.Parties.ActsFor(submitter, firstBinder):
		d.fail(TrustOnFirstPublish, fmt.Sprintf("the name belongs to its first binder, %s, and this write is by %s, whose key the server does not list; "+
			`use another name, or ask the operator to add the key to --authorized-keys or to set "trust_on_first_publish": false for this name`,
			firstBinder, submitter))
	}
	return d
}

const howToSeparate = "one principal must propose the signature and properties, and another must then implement them"

func separationFault(_ Rules, f Facts) string {
	switch {
	case f.Props == 0:
		return "the function has no properties, so there is no spec for a second author; " + howToSeparate
	case !f.SpecAuthor.Attributed():
		return "the spec has no named author; " + howToSeparate + ", each under a name"
	case !f.BodyAuthor.Attributed():
		return "the body has no named author; submit a body with a key, a token or an author's name"
	case f.Parties.Distinct(f.SpecAuthor, f.BodyAuthor):
		return ""
	case f.SpecAuthor == f.BodyAuthor:
		return fmt.Sprintf("spec and body would both be by %s; %s", f.SpecAuthor, howToSeparate)
	}
	return fmt.Sprintf("the spec would be by %s and the body by %s, who count as the same principal; %s", f.SpecAuthor, f.BodyAuthor, howToSeparate)
}

func terminationFault(_ Rules, f Facts) string {
	if f.Total {
		return ""
	}
	return "termination is not established; recurse on a part of an argument, or on an integer that moves towards a bound, and call only total functions"
}

func testingFault(r Rules, f Facts) string {
	var faults []string
	if len(f.Falsified) > 0 {
		faults = append(faults, properties(f.Falsified)+" falsified; use the counterexample to correct the body or the property")
	}
	// Under require_proven a proof is attempted anyway, which will decide an indeterminate property.
	if len(f.Indeterminate) > 0 && !r.RequireProven {
		faults = append(faults, properties(f.Indeterminate)+" indeterminate, as testing ran out of fuel or depth; make the code cheaper, or prove this hash and put it again")
	}
	return strings.Join(faults, "; ")
}

// replacementFault applies where the policy does not state forbid_falsified. A falsified function may
// then take a name, but not from a definition that is not falsified.
func replacementFault(_ Rules, f Facts) string {
	if len(f.Falsified) == 0 || !f.DisplacesSound {
		return ""
	}
	return properties(f.Falsified) + " falsified, and the name holds a definition that is not; correct the body or the property, " +
		`use another name, or set "forbid_falsified": false for this one`
}

func scoreFault(r Rules, f Facts) string {
	floor, s := r.MinMutationScore, f.Score
	switch {
	case f.Props == 0:
		return fmt.Sprintf("the function has no properties to kill mutants with, and needs a score of %v; add properties", floor)
	case s == nil:
		return fmt.Sprintf("the function has not been scored, and needs a score of %v; run mutate", floor)
	case s.Total <= 0:
		return fmt.Sprintf("the function has no mutants, so nothing shows a score of %v; exempt the name in policy.json", floor)
	case s.Counted() <= 0:
		return fmt.Sprintf("every mutant is equivalent, so nothing shows a score of %v; waive one, or exempt the name in policy.json", floor)
	case s.Meets(floor) && !r.ForbidFalsified && !r.RequireProven && len(f.Falsified)+len(f.Indeterminate) > 0:
		// A property that fails on the function itself "kills" every mutant. The other two rules refuse it already.
		return properties(slices.Concat(f.Falsified, f.Indeterminate)) + " falsified or indeterminate, so the score means nothing; correct the body or the property"
	case s.Meets(floor):
		return ""
	}
	needed := sort.Search(s.Counted(), func(n int) bool { return Score{Killed: n, Total: s.Counted()}.Meets(floor) })
	waiver := "waive those that are equivalent"
	if r.RequireSeparation {
		waiver = "have someone other than the body's author " + waiver
	}
	return fmt.Sprintf("the mutation score is %s, below %v; add properties that kill at least %d more of the survivors, or %s",
		s.Summary(), floor, needed-s.Credited(), waiver)
}

func proofFault(_ Rules, f Facts) string {
	unfinished := slices.DeleteFunc(slices.Clone(f.Tests), func(name string) bool { return !slices.Contains(f.Indeterminate, name) })
	switch {
	case f.Props == 0:
		return "the function has no properties, so nothing about it can be proven; add properties"
	case len(f.Falsified) > 0:
		return properties(f.Falsified) + " falsified and can never be proven; correct the body or the property"
	case len(unfinished) > 0:
		return properties(unfinished) + " indeterminate, and a test must pass; make it cheaper, or make it a prop"
	case f.LacksGeneral:
		return generalFault(f)
	}
	return ""
}

func generalFault(f Facts) string {
	faults := []string{"the function has no general property"}
	if len(f.Tests) > 0 {
		faults = append(faults, "a test does not count as one")
	}
	if len(f.Vacuous) > 0 {
		faults = append(faults, properties(f.Vacuous)+" vacuous, as no input meets the premises or no result could be wrong")
	}
	if len(f.Examples) > 0 {
		faults = append(faults, properties(f.Examples)+" only about a few arguments")
	}
	return strings.Join(faults, "; ") +
		"; add a property whose variables are the arguments, and that a wrong result would make false at many of them, such as (prop sorted [(xs (List Int))] (is-sorted (sort xs)))"
}

// properties starts a sentence about the named properties, listing only the first few.
func properties(names []string) string {
	const listed = 8
	switch {
	case len(names) == 1:
		return "property " + names[0] + " is"
	case len(names) > listed:
		return fmt.Sprintf("properties %s and %d more are", strings.Join(names[:listed], ", "), len(names)-listed)
	}
	return "properties " + strings.Join(names, ", ") + " are"
}
