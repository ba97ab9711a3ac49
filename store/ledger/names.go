package ledger

import (
	"slices"

	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Name is all that the journal knows of one name.
type Name struct {
	Name string `json:"name"`
	// Last is the newest entry about the name. Each links to the one before.
	Last    uint64   `json:"last_entry"`
	Binding *Binding `json:"binding,omitzero"`
	// Attempt is the newest submission that was blocked or deferred since the last bind.
	Attempt   Attempt    `json:"attempt,omitzero"`
	Proposals []Proposal `json:"proposals,omitempty"`
	// Waiting lists the authors of the name's pending puts, in the order of their turns.
	Waiting []Waiter `json:"waiting,omitempty"`
	// Updates are the entries of the updates of its dependents that wait for others.
	Updates []Lineage `json:"updates,omitempty"`
	// Requests are the moves that await approval, oldest first.
	Requests   []Request    `json:"requests,omitempty"`
	Unbound    *Unbinding   `json:"unbound,omitzero"`
	Deprecated *Deprecation `json:"deprecated,omitzero"`
}

// Attempt points at an entry whose object did not get the name.
type Attempt struct {
	Hash core.Hash `json:"hash"`
	Seq  uint64    `json:"entry"`
}

// Binding is what a name holds, and who wrote it.
type Binding struct {
	Hash core.Hash `json:"hash"`
	Kind DefKind   `json:"kind"`
	// Revision counts the changes of Hash or Datatypes, the first binding included.
	Revision uint64 `json:"revision"`
	Vocabulary
	// Owner is the name's first binder.
	Owner principal.Principal `json:"first_binder"`
	// Bound is the entry that made this revision; Spec and Body are those that
	// last changed the signature or properties, and the code or constructors.
	Bound Lineage `json:"bound"`
	Spec  Lineage `json:"spec"`
	Body  Lineage `json:"body"`
	// Proposal is set if the spec was proposed while some functions that it mentions had no body. It is
	// the hash of that proposal, which differs from the hash of the spec now.
	Proposal core.Hash `json:"proposal,omitzero"`
	// Approvals are those that let this revision be made.
	Approvals []Lineage `json:"approvals,omitempty"`
	// Formerly lists the names that it was renamed from, oldest first.
	Formerly []FormerName `json:"formerly,omitempty"`
	// Imported is the put that brought this version with its provenance.
	Imported uint64 `json:"imported,omitzero"`
}

// Vocabulary holds the names in a definition that others rely on.
type Vocabulary struct {
	Ctors []string `json:"constructors,omitempty"`
	Props []string `json:"properties,omitempty"`
	// Types are, in schema 1, the names in the signature or the fields.
	Types []string `json:"types,omitempty"`
	// Datatypes are, since schema 2, those of a function's type, or the datatype itself.
	Datatypes syntax.Datatypes `json:"datatypes,omitzero"`
}

// Lineage points at the entry that established something.
type Lineage struct {
	Seq uint64              `json:"entry"`
	By  principal.Principal `json:"by"`
}

// Proposal is an open spec for a name. Hash is that of core.Func.Spec.
type Proposal struct {
	Hash      core.Hash        `json:"hash"`
	Props     []string         `json:"properties"`
	Datatypes syntax.Datatypes `json:"datatypes,omitzero"`
	// Helpers are the functions that it mentions which were only proposed.
	Helpers []Reference `json:"helpers,omitempty"`
	// Mentions are the names by which it mentions functions.
	Mentions []string `json:"mentions,omitempty"`
	Lineage
}

// Head returns the name's hash and revision, which are zero if it has never been bound. An unbind
// counts as a revision whose hash is zero.
func (n *Name) Head() (core.Hash, uint64) {
	if n.Unbound != nil {
		return core.Hash{}, n.Unbound.Was.Revision + 1
	}
	if n.Binding == nil {
		return core.Hash{}, 0
	}
	return n.Binding.Hash, n.Binding.Revision
}

// Means reports whether the name holds the pinned object, with the same names of constructors.
func (n *Name) Means(pin Pin) bool {
	return n.Binding != nil && n.Binding.Hash == pin.Hash && slices.Equal(n.Binding.Ctors, pin.Ctors)
}

// FirstBinder returns the zero Principal if the name has never been bound.
func (n *Name) FirstBinder() principal.Principal {
	if n.Latest() == nil {
		return principal.Principal{}
	}
	return n.Latest().Owner
}

// DefKind tells functions from datatypes.
type DefKind string

// The kinds of definition.
const (
	Func DefKind = "func"
	Data DefKind = "data"
)

// KindOf returns the kind of def.
func KindOf(def core.Def) DefKind {
	if _, isData := def.(*core.Data); isData {
		return Data
	}
	return Func
}
