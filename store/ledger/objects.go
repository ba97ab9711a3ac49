package ledger

import (
	"fmt"
	"slices"

	"oath/store/internal/verify/confine"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
)

// AnalysesVersion is the version of the tests, the mutants and the termination rules. It rises when
// they change, so that an audit can tell a result that a newer analysis finds from a false record.
// Version 2 also measures the scope of each property.
const AnalysesVersion = proptest.Version

// Object is what the journal knows of a definition, under whatever name.
type Object struct {
	Kind DefKind `json:"kind"`
	// Name and Ctors are those of the first submission, whose entry is Seq.
	Name  string   `json:"first_name"`
	Ctors []string `json:"constructors,omitempty"`
	Seq   uint64   `json:"first_entry"`
	// Verdicts is nil for a datatype and for a proposed spec.
	Verdicts *Verdicts `json:"verdicts,omitzero"`
	Waivers  []Waiver  `json:"waivers,omitempty"`
}

// Fits returns an error unless o can be the record of def.
func (o *Object) Fits(def core.Def) error {
	f, isFunc := def.(*core.Func)
	if o.Kind != KindOf(def) || o.Verdicts != nil && (!isFunc || len(o.Verdicts.Props) != len(f.Props)) {
		return fmt.Errorf("%s is damaged: it does not fit its object", objectPath(core.HashOf(def)))
	}
	return nil
}

// Verdicts are the results of the analyses of one function.
type Verdicts struct {
	Analyses    int           `json:"analyses"`
	Termination total.Verdict `json:"termination"`
	// Returns is the proven lemma that Termination rests on, if it needs one.
	Returns core.Hash `json:"returns_lemma,omitzero"`
	// NoSolver says that Termination is unknown for want of z3.
	NoSolver    bool              `json:"no_solver,omitzero"`
	Confinement []confine.Verdict `json:"confinement,omitempty"`
	// Constant says that the definition takes no argument, or is a lemma.
	Constant bool          `json:"constant,omitzero"`
	Props    []PropVerdict `json:"properties,omitempty"`
	Score    *Score        `json:"mutation,omitzero"`
}

// PropVerdict is what tests and the prover found out about one property.
type PropVerdict struct {
	Kind    core.PropKind    `json:"kind,omitempty"`
	Outcome proptest.Outcome `json:"tests"`
	Passed  int              `json:"passed"`
	// Counterexample is the first failing input in the standard form, and
	// Witness a shrunk one with a source literal for each variable.
	Counterexample string   `json:"counterexample,omitempty"`
	Witness        []string `json:"witness,omitempty"`
	Error          string   `json:"error,omitempty"`
	// Found and Shrunk are those two inputs in the form of Input, and are set if they hold a datatype's
	// value. They let a definition with other names of constructors print the counterexample in its own
	// terms.
	Found  [][]byte `json:"found,omitempty"`
	Shrunk [][]byte `json:"shrunk,omitempty"`
	// Input is set if the prover found the counterexample, since running the tests again would not find
	// it. It has the canonical bytes of one constant for each variable.
	Input *[][]byte `json:"input,omitzero"`
	// SecondPass says that the counterexample is not among the standard cases.
	SecondPass bool `json:"second_pass,omitzero"`
	// RareGuard says that only GuardHeld inputs got past the property's guard.
	RareGuard bool `json:"vacuous,omitzero"`
	GuardHeld int  `json:"guard_held,omitzero"`
	// Scope is empty if the property is falsified or of the kind core.Returns, and in analyses of version 1.
	Scope proptest.Scope `json:"scope,omitempty"`
	// ScopeInputs are inputs from the solver that show a wider scope than the tests alone would find. Each
	// has the form of Input.
	ScopeInputs [][][]byte `json:"scope_inputs,omitempty"`
	Proven      bool       `json:"proven,omitzero"`
	// Obsolete says that its recorded proof no longer counts, and that it has no other.
	Obsolete bool `json:"obsolete_proof,omitzero"`
}

// Level is how far a definition, or one property, can be trusted.
type Level string

// The levels.
//
// Indeterminate applies only to a property, and makes its definition Asserted. Examples and Vacuous
// apply only to a definition whose properties hold, but include no general one. It is Examples if at
// least one of them is an example, and otherwise Vacuous.
const (
	Asserted      Level = "asserted"
	Vacuous       Level = "vacuous"
	Examples      Level = "examples"
	Tested        Level = "tested"
	Proven        Level = "proven"
	Falsified     Level = "falsified"
	Indeterminate Level = "indeterminate"
)

// Level returns the level of one property.
func (p PropVerdict) Level() Level {
	switch {
	case p.Outcome == proptest.Falsified:
		return Falsified
	case p.Proven:
		return Proven
	case p.Outcome == proptest.Passed:
		return Tested
	default:
		return Indeterminate
	}
}

// Unproven reports whether p lacks a proof that it could have.
func (p PropVerdict) Unproven() bool {
	return p.Level() == Indeterminate || p.Level() == Tested && p.Kind != core.Test
}

// Stated returns how many of the properties an author wrote. v may be nil.
func (v *Verdicts) Stated() int {
	if v == nil {
		return 0
	}
	return len(v.Props) - v.CountKind(core.Returns)
}

// CountKind returns how many properties are of that kind.
func (v *Verdicts) CountKind(kind core.PropKind) (n int) {
	for _, prop := range v.Props {
		if prop.Kind == kind {
			n++
		}
	}
	return n
}

// WithoutTests returns a copy of v in which tests have no scope. A test is never proven, so it must
// not count towards a claim about all inputs.
func (v *Verdicts) WithoutTests() *Verdicts {
	rest := *v
	rest.Props = slices.Clone(v.Props)
	for i, prop := range rest.Props {
		if prop.Kind == core.Test {
			rest.Props[i].Scope = ""
		}
	}
	return &rest
}

// Level returns the level of the definition. v may be nil.
func (v *Verdicts) Level() Level {
	switch weakest := v.Weakest(); {
	case weakest != Tested && weakest != Proven || !v.LacksGeneral():
		return weakest
	case v.Stated() == 0:
		return Asserted
	case v.Count(proptest.General) > 0:
		return Tested // Only tests are general.
	case v.Count(proptest.Example) > 0:
		return Examples
	}
	return Vacuous
}

// Weakest returns the level of the weakest property, whatever the scopes. A test
// that has passed is not waiting for a proof, so it lowers nothing. v may be nil.
func (v *Verdicts) Weakest() Level {
	switch {
	case v == nil || len(v.Props) == 0:
		return Asserted
	case v.has(Falsified):
		return Falsified
	case v.has(Indeterminate):
		return Asserted
	case slices.ContainsFunc(v.Props, PropVerdict.Unproven) || !v.has(Proven):
		return Tested
	default:
		return Proven
	}
}

func (v *Verdicts) has(level Level) bool {
	return slices.ContainsFunc(v.Props, func(p PropVerdict) bool { return p.Level() == level })
}

// Unscoped reports whether v, which may be nil, has properties whose scope was not measured.
func (v *Verdicts) Unscoped() bool { return v != nil && v.Analyses == 1 && len(v.Props) > 0 }

// Count returns how many properties have that scope. v may be nil.
func (v *Verdicts) Count(scope proptest.Scope) (n int) {
	for i := 0; v != nil && i < len(v.Props); i++ {
		if v.Props[i].Scope == scope {
			n++
		}
	}
	return n
}

// LacksGeneral reports whether the scopes were measured, and no property other than a test is general.
// It is false for a constant whose properties are lemmas about other functions.
func (v *Verdicts) LacksGeneral() bool {
	v = v.WithoutTests()
	holdsLemmas := v.Constant && v.Count(proptest.Lemma) > 0
	return !v.Unscoped() && v.Count(proptest.General) == 0 && !holdsLemmas
}

// namesWhere takes the names of the properties, and returns those whose verdict matches.
func (v *Verdicts) namesWhere(names []string, matches func(PropVerdict) bool) (found []string) {
	for i, prop := range v.Props {
		if i < len(names) && matches(prop) {
			found = append(found, names[i])
		}
	}
	return found
}

// InScope returns those of names whose property has that scope.
func (v *Verdicts) InScope(names []string, scope proptest.Scope) []string {
	return v.namesWhere(names, func(p PropVerdict) bool { return p.Scope == scope })
}

// Named returns those of names whose property has one of the levels.
func (v *Verdicts) Named(names []string, levels ...Level) []string {
	return v.namesWhere(names, func(p PropVerdict) bool { return slices.Contains(levels, p.Level()) })
}

// Unproven returns those of names whose property lacks a proof that it could have.
func (v *Verdicts) Unproven(names []string) []string {
	return v.namesWhere(names, PropVerdict.Unproven)
}

// Merge returns what is known given both v and newer, either of which may be
// nil. Nothing once established is lost: a proof, a counterexample, the
// solver's witnesses and a termination verdict all outlast a run that does not find them again.
func (v *Verdicts) Merge(newer *Verdicts) *Verdicts {
	if newer == nil {
		return v
	}
	if v != nil && newer.Analyses < v.Analyses {
		v, newer = newer, v
	}
	merged := *newer
	merged.Props = slices.Clone(newer.Props)
	if v == nil {
		return &merged
	}
	if v.Termination.Total() || !v.NoSolver && newer.NoSolver {
		merged.Termination, merged.NoSolver, merged.Returns = v.Termination, false, v.Returns
	}
	merged.Score = v.Score.merge(newer.Score) // every version so far has the same mutants
	for i, old := range v.Props[:min(len(v.Props), len(merged.Props))] {
		if old.Outcome == proptest.Falsified {
			merged.Props[i] = old
		}
		if now := &merged.Props[i]; old.ScopeInputs != nil && now.Scope != "" && (old.Scope == proptest.General || now.Scope != proptest.General) {
			now.Scope, now.ScopeInputs = old.Scope, old.ScopeInputs
		}
		merged.Props[i].Proven = old.Proven || newer.Props[i].Proven
		merged.Props[i].Obsolete = (old.Obsolete || newer.Props[i].Obsolete) && !merged.Props[i].Proven
	}
	return &merged
}

// Equal reports whether v and other would be stored as the same bytes.
func (v *Verdicts) Equal(other *Verdicts) bool { return sameRecord(v, other) }

// The analyses are in internal packages, so the types of their results that records hold are exported here.

// Termination says why a function always returns. Its zero value says that this is not known.
type Termination = total.Verdict

// The reasons that a function returns.
const (
	Nonrecursive = total.Nonrecursive
	Structural   = total.Structural
	Measure      = total.Measure
)

// Scope says how much a property says of its function.
type Scope = proptest.Scope

// The scopes.
const (
	ScopeGeneral = proptest.General
	ScopeExample = proptest.Example
	ScopeLemma   = proptest.Lemma
	ScopeVacuous = proptest.Vacuous
)
