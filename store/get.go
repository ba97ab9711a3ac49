package store

import (
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Definition is a stored object as source, with what is known of it.
type Definition struct {
	Standing
	// Source has the same hash if it is put now. It is empty for a name that has
	// only proposals.
	Source string `json:"source"`
	// Bound says that Name holds this object now, as its Revision.
	Bound    bool   `json:"bound"`
	Revision uint64 `json:"revision,omitzero"`
	// Entry is the journal entry that submitted an object which is not bound.
	Entry     *Event     `json:"entry,omitzero"`
	Proposals []Proposal `json:"proposals,omitempty"`
}

// Proposal is an open spec for a name.
type Proposal struct {
	Hash   core.Hash           `json:"hash"`
	Author principal.Principal `json:"author"`
	Seq    uint64              `json:"seq"`
	Source string              `json:"source"`
}

// Get returns the definition that ref stands for: a name, NAME@REVISION, or a
// hash or a unique prefix of one.
func (v *View) Get(ref string) (*Definition, error) {
	name, err := v.state.Name(ref)
	if err != nil {
		return nil, err
	}
	proposals, err := v.proposals(name)
	if err != nil {
		return nil, err
	}
	if name.Binding == nil && len(proposals) > 0 {
		return &Definition{Standing: Standing{Name: ref}, Proposals: proposals}, nil
	}
	ver, err := v.resolveName(name)
	if err != nil {
		return nil, err
	}
	text, err := v.read(ver)
	if err != nil {
		return nil, err
	}
	def := &Definition{Standing: standing(text, ver.record.Verdicts), Bound: ver.current(), Proposals: proposals}
	f := withBody
	if def.Bound {
		def.Revision = ver.name.Binding.Revision
	} else {
		def.Entry, f = new(eventOf(ver.then.Entry)), formOf(ver.then.Entry)
	}
	def.Source, err = v.sourceNow(text, f)
	return def, err
}

// sourceNow returns the author's text while it still means the same, and
// otherwise prints the definition with the names that have moved spelled by hash.
func (v *View) sourceNow(text *readable, f form) (string, error) {
	now := v.Checkpoint()
	if then := text.soundAt.Load(); then != nil && *then == now {
		return text.source.Text, nil
	}
	if def, err := f.only(v, "", text.source.Text); err == nil && def.Hash == text.Hash {
		text.soundAt.Store(&now)
		return text.source.Text, nil
	}
	return f.print(v.printer(text), text.Def, text.Naming)
}

func (v *View) proposals(name *ledger.Name) ([]Proposal, error) {
	open, err := v.state.OpenProposals(name)
	if err != nil {
		return nil, err
	}
	proposals := make([]Proposal, len(open))
	for i, p := range open {
		text, err := v.readEntry(p.Seq)
		if err != nil {
			return nil, err
		}
		proposals[i] = Proposal{Hash: p.Hash, Author: p.By, Seq: p.Seq}
		if proposals[i].Source, err = v.sourceNow(text, specOnly); err != nil {
			return nil, err
		}
	}
	return proposals, nil
}

// Object returns the canonical bytes that ref stands for, and their names.
func (v *View) Object(ref string) ([]byte, Naming, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, Naming{}, err
	}
	text, err := v.read(ver)
	if err != nil {
		return nil, Naming{}, err
	}
	return core.Encode(text.Def), namingOf(text.Naming), nil
}

// Head is where a name stands: what an author's next envelope must state.
type Head struct {
	Name string `json:"name"`
	// Parent is the name's hash, or "-" if it is unbound.
	Parent    string `json:"parent"`
	ParentRev uint64 `json:"parent_rev"`
	// The rest is of the last entry that submitted the hash that was asked about.
	Envelope  string        `json:"envelope_b64,omitempty"`
	Author    principal.Key `json:"author_pubkey,omitzero"`
	Signature string        `json:"author_sig,omitempty"`
}

func headOf(name *ledger.Name) Head {
	if holds, revision := name.Head(); revision > 0 {
		return Head{Name: name.Name, Parent: holds.String(), ParentRev: revision}
	}
	return Head{Name: name.Name, Parent: principal.None}
}

// Head returns where name stands. submitted may be zero.
func (v *View) Head(name string, submitted core.Hash) (Head, error) {
	record, err := v.state.Name(name)
	if err != nil {
		return Head{}, err
	}
	head := headOf(record)
	if submitted.IsZero() {
		return head, nil
	}
	past, err := v.latest(name, func(e *ledger.Entry) bool { return e.Object == submitted && e.HasSource() })
	if past != nil && past.Envelope != nil {
		head.Envelope, head.Signature = past.Envelope.Text()
		head.Author, err = past.SignedBy()
	}
	return head, err
}
