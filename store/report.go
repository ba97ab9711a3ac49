package store

import (
	"cmp"

	"oath/policy"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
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
	// Filled has, for each proposed helper that those properties mention, the function that took its place.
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

// Summary is what is known of a definition: its Name, Hash and Level, its Guarantee in words, and
// its Props. A Property is the verdict on one of those, and an Assignment is one value of a counterexample.
type (
	Summary    = describe.Summary
	Property   = describe.Property
	Assignment = describe.Assignment
)

// reportOf describes an entry that submitted text, when its object has the given verdicts.
func reportOf(e *ledger.Entry, text *defs.Text, verdicts *ledger.Verdicts) Report {
	report := Report{Status: e.Status, Summary: describe.Summarize(text, verdicts), Seq: e.Seq, Grounds: e.Grounds}
	if e.Kind == ledger.KindPropose {
		report.Status, report.Proposed, report.Summary = ledger.StatusAccepted, true, describe.Summarize(text, nil)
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

func (r Report) moves() bool {
	return r.Status == ledger.StatusAccepted || r.Status == ledger.StatusFalsified
}
