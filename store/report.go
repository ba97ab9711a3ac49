package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/store/internal/defs"
	"oath/store/internal/verify/confine"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/smt"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Report says what became of one submitted definition.
type Report struct {
	Status ledger.Status `json:"status"`
	Summary
	// Prev is the hash that the name held, if the submission moved it.
	Prev core.Hash `json:"prev,omitzero"`
	// Seq is the journal entry. A dry run makes none.
	Seq uint64 `json:"seq,omitzero"`
	// Grounds are the rules that block or defer the submission, and Error says
	// why it was rejected or blocked, with the evidence.
	Grounds []policy.Rule `json:"grounds,omitempty"`
	Error   string        `json:"error,omitempty"`
	// Errors are the mistakes in the source, from the rejected form to its end.
	Errors []*syntax.Error `json:"errors,omitempty"`
	// Attached is the object whose properties Implement attached, and
	// AttachedSource its signature and properties.
	Attached       core.Hash `json:"attached,omitzero"`
	AttachedSource string    `json:"attached_source,omitempty"`
	// Filled has the function that took the place of each spec which those mention.
	Filled []syntax.Move `json:"filled,omitempty"`
	// Ignored are the proposals for the name that were open, and that this does not implement.
	Ignored []Proposal `json:"ignored_proposals,omitempty"`
	// File and Line say where in a folder the definition is.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
	// Unbinds says that the name gives up Hash, for the name RenamedTo if that is set.
	Unbinds   bool   `json:"unbinds,omitzero"`
	RenamedTo string `json:"renamed_to,omitempty"`
	// Deprecated lists the deprecated names that it uses.
	Deprecated []DeprecatedUse `json:"uses_deprecated,omitempty"`
	// Proposed says that this is a spec with no body, which binds nothing.
	Proposed bool `json:"proposed,omitzero"`
}

// waits reports whether the name may still move, once there are proofs or approvals.
func (r Report) waits() bool {
	return r.Status == ledger.StatusPending || r.Status == ledger.StatusAwaiting
}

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
	// it has variables, or that its guard let almost no case through.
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

func summarize(text *defs.Text, verdicts *ledger.Verdicts) Summary {
	naming := text.Naming
	st := Summary{Name: naming.Name, Hash: text.Hash, Kind: ledger.KindOf(text.Def), Level: verdicts.Level(), Ctors: len(naming.Ctors)}
	if st.Alias = text.IsAlias(); st.Alias {
		st.Ctors = 0
	}
	if verdicts == nil {
		return st
	}
	st.Guarantee, st.Confinement = guarantee(verdicts, naming.Props), confinement(verdicts.Confinement, naming.Params)
	st.Termination, st.NeedsSolver = &verdicts.Termination, verdicts.NoSolver
	st.Props = properties(text, verdicts.Props)
	return st
}

func properties(text *defs.Text, verdicts []ledger.PropVerdict) (props []Property) {
	for i, verdict := range verdicts {
		props = append(props, property(text, i, verdict))
	}
	return props
}

func property(text *defs.Text, index int, verdict ledger.PropVerdict) Property {
	naming := text.Naming
	prop := Property{Name: naming.Props[index], Kind: verdict.Kind, Status: verdict.Level(), Scope: verdict.Scope, Passed: verdict.Passed}
	switch prop.Status {
	case ledger.Falsified, ledger.Indeterminate:
		verdict = retold(text, index, verdict)
		prop.Failed, prop.Counterexample, prop.Error = prop.Status == ledger.Falsified, verdict.Counterexample, verdict.Error
		for i, value := range verdict.Witness {
			prop.Shrunk = append(prop.Shrunk, Assignment{nameAt(naming.PropVars[index], i), value})
		}
	case ledger.Tested:
		if verdict.RareGuard {
			prop.Warning = fmt.Sprintf("only %d inputs that are not trivial met its guard, so the tests say little", verdict.GuardHeld)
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

func nameAt(names []string, i int) string {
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

// reportOf describes an entry that submitted text, when its object has the given verdicts.
func reportOf(e *ledger.Entry, text *defs.Text, verdicts *ledger.Verdicts) Report {
	report := Report{Status: e.Status, Summary: summarize(text, verdicts), Seq: e.Seq, Grounds: e.Grounds}
	if e.Kind == ledger.KindPropose {
		report.Status, report.Proposed, report.Summary = ledger.StatusAccepted, true, summarize(text, nil)
	}
	if e.Status == ledger.StatusAwaiting {
		report.Seq = cmp.Or(e.Pending, e.Seq) // A request goes by the number of its put.
	}
	if e.Revises() {
		report.Prev = e.Parent
	}
	if e.Status == ledger.StatusBlocked {
		report.Error = e.Note
	}
	return report
}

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

// reasons writes the commit body of a decision: what a reviewer, or the author
// of a blocked put, needs to know.
func reasons(change *ledger.Change, text *defs.Text) string {
	st := summarize(text, change.Record.Verdicts)
	var lines []string
	for _, failure := range change.Failures {
		lines = append(lines, failure.String())
	}
	if len(lines) == 0 && st.Termination != nil {
		lines = append(lines, fmt.Sprintf("%s; termination %s", st.Guarantee, st.Termination))
	}
	evidence := counterexamples(st)
	if verdicts := change.Record.Verdicts; slices.Contains(change.Grounds, policy.MinMutationScore) && verdicts != nil && verdicts.Score != nil {
		for _, survivor := range survivorsOf(verdicts.Score) {
			if !survivor.Refuted && !survivor.Equivalent {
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
