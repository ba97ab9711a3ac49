package ledger

import (
	"errors"
	"fmt"
	"slices"

	"oath/policy"
)

// This file handles the puts that keep the authors of an existing version: a rename, and a revert.

// FormerName is a name that a binding had until the entry Seq.
type FormerName struct {
	Name string `json:"name"`
	Seq  uint64 `json:"entry"`
}

// maxRenames bounds the renames that are followed from one name.
const maxRenames = 64

// CurrentName follows renames. It returns name itself, unless that was renamed and has not been bound again.
func (s State) CurrentName(name string) (string, error) {
	for now, i := name, 0; i < maxRenames; i++ {
		record, err := s.Name(now)
		if err != nil {
			return "", err
		} else if record.Binding != nil {
			return now, nil
		} else if record.Unbound == nil || record.Unbound.To == "" {
			break
		}
		now = record.Unbound.To
	}
	return name, nil
}

// inherit gives next the authors of the version that the entry renames or restores.
func (t *transition) inherit(next *Binding) (err error) {
	given := &t.event.Entry
	if t.Kind == KindBind {
		given = t.event.Settles
	}
	switch {
	case t.Schema < 2:
	case given.From != "" && given.Restores != 0:
		return errors.New("a put cannot both rename and restore")
	case given.From != "":
		t.From = given.From
		return t.rename(next)
	case given.Restores != 0:
		t.Restores = given.Restores
		return t.restore(next)
	}
	return nil
}

// mayReplaceSpec reports whether the principal may replace old by the version with, and keep that
// version's authors. Where authors must be separate, they must control old's spec, and must not have
// written the body of with. Otherwise they could choose the spec that their own code is held to.
func (t *transition) mayReplaceSpec(old, with *Binding) bool {
	return !t.rules.RequireSeparation || len(old.Props) == 0 && old.Kind == Data || t.controlsSpec(old) && !t.actsFor(t.By, with.Body.By)
}

// restore gives next the authors of the version that a revert brings back. If the principal may not do
// that, it leaves next unchanged, and the entry is decided as an ordinary put.
func (t *transition) restore(next *Binding) error {
	past, old := t.event.Restored, t.name.Latest()
	if past == nil || old == nil || past.Hash != t.Object {
		return fmt.Errorf("entry %d did not bind %s to this object", t.Restores, t.Name)
	}
	if same, err := t.sameDatatypes(past.Datatypes, past.Bound.Seq); !same || !slices.Equal(past.Ctors, next.Ctors) || t.AlreadyHeld || !t.mayReplaceSpec(old, past) {
		return err
	}
	// A spec that stays as it is keeps its present author.
	if next.Kind == Data || next.Spec != old.Spec || len(t.lineage.refusals) > 0 || t.lineage.repins {
		next.Spec, next.Proposal, next.Props = past.Spec, past.Proposal, past.Props
	}
	next.Body, next.Imported, t.lineage.refusals = past.Body, past.Imported, nil
	return nil
}

func (t *transition) rename(next *Binding) error {
	from, err := t.state.Name(t.From)
	if err != nil {
		return err
	}
	was := from.Binding
	if was == nil || was.Hash != t.Object || t.name.Binding != nil {
		t.lineage.refusals = []policy.Failure{{Rule: Stale, Reason: fmt.Sprintf("%.140s does not hold this object now, or %s is not free", t.From, t.Name)}}
		return nil
	}
	if same, err := t.meansTheSame(was); !same || !slices.Equal(was.Ctors, next.Ctors) {
		return errors.Join(fmt.Errorf("%s has other datatypes or constructors", t.From), err)
	}
	if t.lineage.refusals, err = t.unbindRefusals(from); err != nil {
		return err
	}
	open, err := t.state.OpenProposals(t.name)
	old := t.name.Latest()
	owned := t.policy.For(t.From).Owned(was.Owner) && len(open) == 0
	switch {
	case !t.rules.RequireSeparation || len(t.lineage.refusals) > 0:
	case old != nil && old.Hash != was.Hash && !t.mayReplaceSpec(old, was):
		t.lineage.refusals = []policy.Failure{{Rule: SpecChanged, Reason: fmt.Sprintf(
			"%s last had a spec by %s; only that author may rename to it, and not a body of their own", t.Name, old.Spec.By)}}
	case !owned && !t.controlsSpec(was):
		t.lineage.refusals = []policy.Failure{{Rule: policy.RequireSeparation, Reason: fmt.Sprintf(
			"only the author of the spec, %s, may give it the name %s", was.Spec.By, t.Name)}}
	}
	if old == nil {
		next.Owner = was.Owner
	}
	next.Spec, next.Body, next.Proposal, next.Props, next.Imported = was.Spec, was.Body, was.Proposal, was.Props, was.Imported
	next.Formerly = append(slices.Clone(was.Formerly[max(0, len(was.Formerly)+1-maxRenames):]), FormerName{t.From, t.Seq})
	return err
}

// meansTheSame reports whether the event has the same datatypes as a binding. It ignores the name of a
// datatype that is itself being renamed.
func (t *transition) meansTheSame(was *Binding) (_ bool, err error) {
	given, had := t.vocabulary().Datatypes, was.Datatypes
	if len(had) == 0 && len(given) > 0 && t.event.OldDatatypes != nil {
		var source Source
		if source, err = t.state.BoundSource(t.From); err == nil {
			had, err = t.event.OldDatatypes(source.Seq)
		}
	}
	if was.Kind == Data && len(given) == 1 && len(had) == 1 {
		return given[0].Fields.Equal(had[0].Fields), err
	}
	return given.Equal(had), err
}

// HasWaiver reports whether a waiver was made for the binding's name, or for one that it had then.
func (b *Binding) HasWaiver(name string, w Waiver) bool {
	return w.Name == name || slices.ContainsFunc(b.Formerly, func(f FormerName) bool { return f.Name == w.Name && w.Seq < f.Seq })
}
