// Package describe puts verdicts into English: the guarantee of a function, the warnings on its
// properties, the limits of its evidence, and the body of a commit. Results and commit messages use
// the same words, so they are written here once. It reads nothing from a store.
package describe

import (
	"cmp"
	"fmt"
	"strings"

	"oath/store/internal/defs"
	"oath/store/internal/verify/confine"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Summary is what is known of a definition, in its author's words.
type Summary struct {
	Name  string         `json:"name"`
	Hash  core.Hash      `json:"hash,omitzero"`
	Kind  ledger.DefKind `json:"kind,omitempty"`
	Level ledger.Level   `json:"level,omitempty"`
	Ctors int            `json:"ctors,omitzero"`
	// Alias says that the data is a name for another type.
	Alias bool `json:"alias,omitzero"`
	// Guarantee is Level in words.
	Guarantee   string         `json:"guarantee,omitempty"`
	Termination *total.Verdict `json:"termination,omitzero"`
	// NeedsSolver says that z3 was missing, and might have shown termination.
	NeedsSolver bool `json:"needs_solver,omitzero"`
	// Confinement lists the parameters that are capabilities: "f: confined, net: ESCAPES".
	Confinement string     `json:"confinement,omitempty"`
	Props       []Property `json:"props,omitempty"`
}

// Property is the verdict on one property.
type Property struct {
	Name   string       `json:"name"`
	Status ledger.Level `json:"status"`
	// Kind is empty, unless it is a test or the claim that the function returns.
	Kind core.PropKind `json:"kind,omitempty"`
	// Scope says how much it says of the function. It is empty if the property
	// is falsified, or was analysed by a release that did not measure it.
	Scope proptest.Scope `json:"scope,omitempty"`
	// Passed counts the standard cases before the first that did not pass.
	Passed int  `json:"passed"`
	Failed bool `json:"failed"`
	// Counterexample is the failing input as it was found, in the standard form.
	Counterexample string `json:"counterexample,omitempty"`
	// Shrunk is a small input that fails in the same way.
	Shrunk []Assignment `json:"shrunk,omitempty"`
	Error  string       `json:"error,omitempty"`
	// Warning says that the property is vacuous, that it is an example although
	// it has variables, or that almost no case met its premise.
	Warning string `json:"warning,omitempty"`
}

// Assignment gives a property's variable a value, written as source.
type Assignment struct {
	Variable string `json:"variable"`
	Value    string `json:"value"`
}

// Evidence returns the input at which p fails or does not finish, and how.
func (p Property) Evidence() string {
	values := make([]string, len(p.Shrunk))
	for i, a := range p.Shrunk {
		values[i] = a.Variable + " = " + a.Value
	}
	evidence := strings.Join(values, ", ")
	if p.Error != "" {
		return strings.TrimSpace(evidence + "  (" + p.Error + ")")
	}
	return cmp.Or(evidence, p.Counterexample, "it has no variables, and is false")
}

// Summarize describes a definition. verdicts is nil for a datatype and for a proposal.
func Summarize(text *defs.Text, verdicts *ledger.Verdicts) Summary {
	naming := text.Naming
	st := Summary{Name: naming.Name, Hash: text.Hash, Kind: ledger.KindOf(text.Def), Level: verdicts.Level(), Ctors: len(naming.Ctors)}
	if st.Alias = text.IsAlias(); st.Alias {
		st.Ctors = 0
	}
	if verdicts == nil {
		return st
	}
	st.Guarantee, st.Confinement = Guarantee(verdicts, naming.Props), confinement(verdicts.Confinement, naming.Params)
	st.Termination, st.NeedsSolver = &verdicts.Termination, verdicts.NoSolver
	st.Props = Properties(text, verdicts.Props)
	return st
}

// Properties describes each of a function's properties.
func Properties(text *defs.Text, verdicts []ledger.PropVerdict) (props []Property) {
	for i, verdict := range verdicts {
		props = append(props, PropertyOf(text, i, verdict))
	}
	return props
}

// PropertyOf describes the property at index.
func PropertyOf(text *defs.Text, index int, verdict ledger.PropVerdict) Property {
	naming := text.Naming
	prop := Property{Name: naming.Props[index], Kind: verdict.Kind, Status: verdict.Level(), Scope: verdict.Scope, Passed: verdict.Passed}
	switch prop.Status {
	case ledger.Falsified, ledger.Indeterminate:
		verdict = inOwnNames(text, index, verdict)
		prop.Failed, prop.Counterexample, prop.Error = prop.Status == ledger.Falsified, verdict.Counterexample, verdict.Error
		for i, value := range verdict.Witness {
			prop.Shrunk = append(prop.Shrunk, Assignment{NameAt(naming.PropVars[index], i), value})
		}
	case ledger.Tested:
		if verdict.RareGuard {
			prop.Warning = fmt.Sprintf("its premise held for %d of the inputs tried, not counting trivial ones, so the tests say little; prove it", verdict.GuardHeld)
		}
	}
	switch {
	case verdict.Scope == proptest.Vacuous:
		prop.Warning = "it promises nothing: no input was found that meets its premises and at which another result would make it false"
	case verdict.Scope == proptest.Example && len(naming.PropVars[index]) > 0:
		prop.Warning = "it has variables, but was found to constrain the result at only a few arguments"
	}
	if verdict.AwaitsProof() {
		prop.Warning = strings.TrimSuffix(obsoleteWarning+"; "+prop.Warning, "; ")
	}
	return prop
}

// NameAt returns names[i], or a made-up name if there is none.
func NameAt(names []string, i int) string {
	if i < len(names) {
		return names[i]
	}
	return fmt.Sprintf("x%d", i)
}

func confinement(verdicts []confine.Verdict, params []string) string {
	words := map[confine.Verdict]string{confine.Confined: "confined", confine.Escapes: "ESCAPES"}
	var parts []string
	for i, verdict := range verdicts {
		param := fmt.Sprint("param ", i)
		if i < len(params) {
			param = params[i]
		}
		if word := words[verdict]; word != "" {
			parts = append(parts, param+": "+word)
		}
	}
	return strings.Join(parts, ", ")
}
