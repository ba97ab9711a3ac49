package history

import (
	"errors"
	"fmt"
	"strings"

	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Version is one stored object under one name: what a reference resolves to.
type Version struct {
	Hash   core.Hash
	Name   *ledger.Name
	Record *ledger.Object
	// Then is the entry that submitted this version, or nil if the name holds it now.
	Then *Step
}

// Current reports whether the name holds this version now.
func (ver *Version) Current() bool { return ver.Then == nil }

// Resolve finds the version that a reference refers to. name is the result of looking the reference up
// as a name. A reference is NAME@REVISION, NAME#HASH, a hash or a unique prefix of one, or a bound
// name. Resolve returns nil if it is none of these. It tries the name last, because version 1 let
// anyone bind a name that looks like one of the others.
func (s Snapshot) Resolve(name *ledger.Name) (*Version, error) {
	// A bound name such as issue#1234 comes first after all. In a large store, some hash is sure to start
	// with its digits.
	if mark := strings.LastIndexByte(name.Name, '#'); name.Binding != nil && mark > 0 && len(name.Name[mark+1:]) < 2*len(core.Hash{}) {
		if _, _, isRevision := ledger.SplitRevision(name.Name); !isRevision {
			return s.Held(name)
		}
	}
	ver, err := s.resolveVersion(name.Name)
	if _, missing := errors.AsType[*NotFoundError](err); name.Binding != nil && (missing || ver == nil && err == nil) {
		return s.Held(name)
	}
	return ver, err
}

func (s Snapshot) resolveVersion(ref string) (*Version, error) {
	if name, revision, ok := ledger.SplitRevision(ref); ok {
		return s.Revision(name, revision)
	}
	mark := max(strings.LastIndexByte(ref, '#'), 0)
	if !ledger.ReadsAsHash(ref[mark:]) {
		return nil, nil
	}
	h, err := s.CompleteHash(ref[mark:])
	if h.IsZero() {
		return nil, err
	}
	if mark == 0 {
		return s.ByHash(h)
	}
	return s.labelled(ref[:mark], h)
}

// labelled resolves label#h. It returns the object as that name last held it, or else as it was last
// submitted for that name, or else under its first name.
func (s Snapshot) labelled(label string, h core.Hash) (*Version, error) {
	name, err := s.Name(label)
	if err != nil {
		return nil, err
	}
	if name.Binding != nil && name.Binding.Hash == h {
		return s.Held(name)
	}
	for _, wanted := range []func(*ledger.Entry) bool{(*ledger.Entry).Binds, (*ledger.Entry).HasSource} {
		past, err := s.Latest(label, func(e *ledger.Entry) bool { return e.Object == h && wanted(e) })
		if err != nil {
			return nil, err
		} else if past != nil {
			return s.SubmittedBy(past)
		}
	}
	return s.ByHash(h)
}

// Held returns the version that a bound name holds.
func (s Snapshot) Held(name *ledger.Name) (*Version, error) {
	return s.version(name, name.Binding.Hash, nil)
}

// SubmittedIn returns the version that the entry seq submitted.
func (s Snapshot) SubmittedIn(seq uint64) (*Version, error) {
	past, err := s.At(seq)
	if err != nil {
		return nil, err
	}
	return s.SubmittedBy(past)
}

// SubmittedBy returns the version that an entry with source submitted.
func (s Snapshot) SubmittedBy(past *Step) (*Version, error) {
	name, err := s.Name(past.Name)
	if err != nil {
		return nil, err
	}
	return s.version(name, past.Object, past)
}

// ByHash returns an object under the name that it was first submitted for.
func (s Snapshot) ByHash(h core.Hash) (*Version, error) {
	record, err := s.Record(h)
	if err != nil {
		return nil, err
	}
	name, err := s.Name(record.Name)
	if err != nil {
		return nil, err
	}
	if holds, _ := name.Head(); holds == h {
		return &Version{h, name, record, nil}, nil
	}
	then, err := s.At(record.Seq)
	return &Version{h, name, record, then}, err
}

// Revision returns the version that a name held as its given revision.
func (s Snapshot) Revision(name string, revision uint64) (*Version, error) {
	past, err := s.Revised(name, revision)
	if err != nil {
		return nil, err
	}
	return s.SubmittedBy(past)
}

// Revised returns the entry that made a name's given revision.
func (s Snapshot) Revised(name string, revision uint64) (*Step, error) {
	past, err := s.Latest(name, func(e *ledger.Entry) bool {
		return e.Revises() && e.Revision+1 == revision
	})
	if err != nil {
		return nil, err
	}
	if past == nil {
		return nil, &NotFoundError{fmt.Sprintf("%.140q has no revision %d", name, revision)}
	}
	return past, nil
}

func (s Snapshot) version(name *ledger.Name, h core.Hash, then *Step) (*Version, error) {
	record, err := s.Record(h)
	if holds, _ := name.Head(); holds == h && then != nil && err == nil {
		var same bool
		if same, err = s.stillHolds(name, then); same {
			then = nil
		}
	}
	return &Version{h, name, record, then}, err
}

// stillHolds reports whether a name that holds an entry's hash also has the same datatypes as that entry had.
func (s Snapshot) stillHolds(name *ledger.Name, then *Step) (bool, error) {
	now := name.Binding
	if len(now.Datatypes) == 0 || then.Binds() && then.Seq >= now.Bound.Seq {
		return true, nil
	}
	if then.Binds() {
		was, err := then.After.Name(name.Name)
		return err == nil && was.Binding != nil && was.Binding.Datatypes.Equal(now.Datatypes), err
	}
	was, wasErr := then.After.SubmittedSource(then.Entry)
	is, isErr := s.BoundSource(name.Name)
	return was.Equal(is), errors.Join(wasErr, isErr)
}

// Record is Object for an object that must exist.
func (s Snapshot) Record(h core.Hash) (*ledger.Object, error) {
	record, err := s.Object(h)
	if record == nil && err == nil {
		err = noObject(h)
	}
	return record, err
}

// Decoded is Def for an object that must exist. It does not typecheck it.
func (s Snapshot) Decoded(h core.Hash) (core.Def, error) {
	def, err := s.Def(h)
	if def == nil && err == nil {
		err = noObject(h)
	}
	return def, err
}

func noObject(h core.Hash) error { return &NotFoundError{"no object has the hash " + h.String()} }

// BindingOf returns a version's binding, present or past. It is empty for an
// object that was blocked, deferred or proposed.
func (s Snapshot) BindingOf(ver *Version) (*ledger.Binding, error) {
	if ver.Current() {
		return ver.Name.Binding, nil
	}
	past := ver.Then
	if !past.Binds() {
		var err error
		// Nothing before the entry that stored the object can have bound it.
		past, err = s.Latest(ver.Name.Name, func(e *ledger.Entry) bool { return e.Seq < ver.Record.Seq || e.Binds() && e.Object == ver.Hash })
		if past == nil || past.Object != ver.Hash {
			return &ledger.Binding{Bound: ledger.Lineage{By: ver.Then.By}}, err
		}
	}
	name, err := past.After.Name(past.Name)
	if err != nil {
		return nil, err
	}
	if name.Binding == nil {
		return nil, fmt.Errorf("entry %d is damaged: it binds %s, and its tree does not", past.Seq, past.Name)
	}
	return name.Binding, nil
}

// CompromisedPart is a part of a binding that came from a compromised key.
type CompromisedPart struct {
	// Part is spec, body, move, approval or waiver.
	Part string        `json:"part"`
	Key  principal.Key `json:"key"`
	// Seq is the key's entry, and Marked the entry that marked the key.
	Seq    uint64 `json:"seq"`
	Marked uint64 `json:"marked_in"`
}

func (p CompromisedPart) String() string {
	return fmt.Sprintf("its %s in entry %d is by key %s, which entry %d marked compromised", p.Part, p.Seq, p.Key, p.Marked)
}

// CompromisedParts lists the compromised parts of a version with the given binding. A version that was
// never bound has no recorded authors, so its body counts as its submitter's.
func (s Snapshot) CompromisedParts(ver *Version, binding *ledger.Binding) (parts []CompromisedPart, err error) {
	add := func(part string, l ledger.Lineage) {
		mark, markErr := s.CompromiseOf(l)
		if key, _ := l.By.Key(); mark != nil {
			parts = append(parts, CompromisedPart{part, key, l.Seq, mark.Seq})
		} else if markErr != nil {
			err = markErr
		}
	}
	if binding.Kind == ledger.Func {
		add("spec", binding.Spec)
	}
	if binding.Revision == 0 && !ver.Current() {
		add("body", ledger.Lineage{Seq: ver.Then.Seq, By: ver.Then.By})
	} else if add("body", binding.Body); binding.Bound != binding.Body && binding.Bound != binding.Spec {
		add("move", binding.Bound)
	}
	for _, approval := range binding.Approvals {
		add("approval", approval)
	}
	for _, waiver := range ver.Record.Waivers {
		if binding.HasWaiver(ver.Name.Name, waiver) {
			add("waiver", ledger.Lineage{Seq: waiver.Seq, By: waiver.By})
		}
	}
	return parts, err
}
