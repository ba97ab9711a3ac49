package store

import (
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Definition is a stored object as source, with what is known of it.
type Definition struct {
	Summary
	// Source is printed so that putting it now gives the same hash. It is empty for a name that has only proposals.
	Source string `json:"source"`
	// Bound says that Name holds this object now, as its Revision.
	Bound    bool   `json:"bound"`
	Revision uint64 `json:"revision,omitzero"`
	// Entry is the journal entry that submitted an object which is not bound.
	Entry      *Event       `json:"entry,omitzero"`
	Proposals  []Proposal   `json:"proposals,omitempty"`
	Deprecated *Deprecation `json:"deprecated,omitzero"`
	// Updates are the requests to move its dependents that wait for the authors of their specs.
	Updates []WaitingUpdate `json:"updates,omitempty"`
}

// Proposal is an open spec for a name.
type Proposal struct {
	Hash   core.Hash           `json:"hash"`
	Author principal.Principal `json:"author"`
	Seq    uint64              `json:"seq"`
	Source string              `json:"source,omitempty"`
}

// WaitingUpdate is an update that someone has asked for, and that others must agree to.
type WaitingUpdate struct {
	Names  []string              `json:"names"`
	Awaits []principal.Principal `json:"awaits"`
	Author principal.Principal   `json:"author"`
	Seq    uint64                `json:"seq"`
}

func (v *View) waitingUpdates(name *ledger.Name) (all []WaitingUpdate, err error) {
	open, err := v.state.OpenUpdates(name)
	for _, u := range open {
		all = append(all, WaitingUpdate{u.Names, u.Awaits, u.By, u.Seq})
	}
	return all, err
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
		return &Definition{Summary: Summary{Name: ref}, Proposals: proposals}, nil
	}
	ver, err := v.resolveName(name)
	if err != nil {
		return nil, err
	}
	text, err := v.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	def := &Definition{Summary: describe.Summarize(text, ver.Record.Verdicts), Bound: ver.Current(), Proposals: proposals, Deprecated: deprecationOf(ver.Name)}
	if def.Updates, err = v.waitingUpdates(name); err != nil {
		return nil, err
	}
	f := defs.WithBody
	if def.Bound {
		def.Revision = ver.Name.Binding.Revision
	} else {
		def.Entry, f = new(eventOf(ver.Then.Entry)), defs.FormOf(ver.Then.Entry)
	}
	def.Source, err = v.defs.SourceNow(text, f)
	return def, err
}

func (v *View) proposals(name *ledger.Name) ([]Proposal, error) {
	open, err := v.state.OpenProposals(name)
	if err != nil {
		return nil, err
	}
	proposals := make([]Proposal, len(open))
	for i, p := range open {
		text, err := v.defs.ReadEntry(p.Seq)
		if err != nil {
			return nil, err
		}
		proposals[i] = Proposal{Hash: p.Hash, Author: p.By, Seq: p.Seq}
		if proposals[i].Source, err = v.defs.SourceNow(text, defs.SpecOnly); err != nil {
			return nil, err
		}
	}
	return proposals, nil
}

// Object returns the canonical bytes that ref stands for, and their names.
func (v *View) Object(ref string) ([]byte, syntax.Naming, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, syntax.Naming{}, err
	}
	text, err := v.defs.Read(ver)
	if err != nil {
		return nil, syntax.Naming{}, err
	}
	return core.Encode(text.Def), text.FullNaming(), nil
}

// Submitted is a definition exactly as its author wrote it. [View.Get] may print it differently, so
// that it keeps its hash after the names in it have moved.
type Submitted struct {
	Source string
	Naming syntax.Naming
	// Pins say what each name in Source meant when it was submitted.
	Pins []Pin
}

// Pin is a dependency, with its constructors if it is a datatype.
type Pin struct {
	Dependency
	Ctors []string
}

// Submitted returns the original source of the definition that ref refers to.
func (v *View) Submitted(ref string) (*Submitted, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, err
	}
	text, err := v.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	submitted := &Submitted{Source: text.Source.Text, Naming: text.Naming}
	for _, pin := range text.Source.Pins {
		dep, err := v.dependencyNamed(pin.Name, pin.Hash)
		if err != nil {
			return nil, err
		}
		submitted.Pins = append(submitted.Pins, Pin{dep, pin.Ctors})
	}
	return submitted, nil
}

// NameStatus says what has been submitted for a name, apart from what it holds.
type NameStatus struct {
	// Unbound says that the journal has entries about the name, and that it holds nothing.
	Unbound   bool
	Proposals []Proposal
	// Attempt is the last submission, if that was blocked or still waits.
	Attempt *Event
}

// NameStatus returns the status of a name, which is zero if no entry is about it.
func (v *View) NameStatus(name string) (status NameStatus, err error) {
	record, err := v.state.Name(name)
	if err != nil {
		return status, err
	}
	status.Unbound = record.Binding == nil && record.Last != 0 && ledger.CheckName(name) == nil
	if status.Proposals, err = v.proposals(record); err != nil || record.Attempt.Seq == 0 {
		return status, err
	}
	past, err := v.state.At(record.Attempt.Seq)
	if err == nil {
		status.Attempt = new(eventOf(past.Entry))
	}
	return status, err
}
