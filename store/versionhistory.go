package store

// This file adds to an explanation the approvals, renames and imports of a version, and its compromised keys.

import (
	"time"

	"oath/policy/principal"
	"oath/store/internal/history"
	"oath/store/ledger"
)

// VersionHistory says how a version came to its name, and who has signed for it besides its authors.
type VersionHistory struct {
	// Approvals are the entries that approved the move, each signed by its key.
	Approvals []ledger.Lineage `json:"approvals,omitempty"`
	// Formerly lists the names that it was renamed from, oldest first.
	Formerly []ledger.FormerName `json:"formerly,omitempty"`
	// RestoredBy is the entry of the revert that brought it back.
	RestoredBy  *ledger.Lineage   `json:"restored,omitzero"`
	Imported    *ImportedFrom     `json:"imported,omitzero"`
	Deprecated  *Deprecation      `json:"deprecated,omitzero"`
	Compromised []CompromisedPart `json:"compromised,omitempty"`
}

// ImportedFrom is the entry in which another store bound this version. Its signatures have been checked.
type ImportedFrom struct {
	Store    string              `json:"store"`
	StoreKey principal.Key       `json:"store_key"`
	Seq      uint64              `json:"seq"`
	Time     time.Time           `json:"time"`
	Name     string              `json:"name"`
	By       principal.Principal `json:"by"`
	// AuthorSigned says that By's own envelope states the move.
	AuthorSigned bool `json:"author_signed,omitzero"`
}

func (v *View) versionHistory(ver *history.Version, binding *ledger.Binding) (c VersionHistory, err error) {
	c = VersionHistory{Approvals: binding.Approvals, Formerly: binding.Formerly, Deprecated: deprecationOf(ver.Name)}
	if c.Compromised, err = v.state.CompromisedParts(ver, binding); err != nil || binding.Bound.Seq == 0 {
		return c, err
	}
	if bound, err := v.state.At(binding.Bound.Seq); err != nil {
		return c, err
	} else if bound.Restores != 0 {
		c.RestoredBy = &binding.Bound
	}
	if binding.Imported == 0 {
		return c, nil
	}
	commit, err := v.state.Provenance(binding.Imported)
	if err != nil {
		return c, err
	}
	from, err := ledger.OpenProvenance(commit, ver.Hash)
	if err == nil {
		c.Imported = &ImportedFrom{from.Journal.Store, principal.Key(from.Journal.Key), from.Seq, from.Time, from.Name, from.By, from.Envelope != nil}
	}
	return c, err
}
