package ledger

// This file keeps the updates that wait for the authors of specs.

import (
	"errors"
	"fmt"
	"slices"

	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Update is a request to move the dependents of some names, which waits for others.
type Update struct {
	// Names are those whose dependents are to move, as NAME@REVISION.
	Names []string `json:"names"`
	// Awaits are the authors of specs that would change.
	Awaits []principal.Principal `json:"awaits"`
	// Accepts has the SpecID of each changed spec that the requester agrees to.
	Accepts []Reference `json:"accepts,omitempty"`
	// Apply sets Lineage.
	Lineage
}

// Payload returns u as an event carries it.
func (u Update) Payload() ([]byte, error) { return encodeRecord(u) }

// SpecID is a digest of a function's spec and its datatypes.
func SpecID(f *core.Func, datatypes syntax.Datatypes) core.Hash {
	return syntax.Binding{Hash: core.HashOf(f.Spec()), Datatypes: datatypes}.ID()
}

func updatePath(seq uint64) string { return fmt.Sprintf("updates/%d/%d.json", seq/256, seq) }

// openUpdate returns nil if the update of entry seq has ended, or its token is revoked.
func (s State) openUpdate(seq uint64) (*Update, error) {
	update, err := readRecord[Update](s, updatePath(seq))
	if update == nil {
		return nil, err
	}
	if void, err := s.invalidated(update.Lineage); void || err != nil {
		return nil, err
	}
	return update, nil
}

// OpenUpdates returns the updates that wait under a name, oldest first.
func (s State) OpenUpdates(name *Name) (open []*Update, err error) {
	for _, waiting := range name.Updates {
		if update, err := s.openUpdate(waiting.Seq); err != nil {
			return nil, err
		} else if update != nil {
			open = append(open, update)
		}
	}
	return open, nil
}

// update replaces the principal's waiting update of a name. With no payload it
// says that the update is done, and ends them all.
func (t *transition) update() error {
	if t.event.Payload == nil {
		t.Status = StatusAccepted
		t.dropUpdates(func(Lineage) bool { return true })
		return nil
	}
	update, err := decodeRecord[Update](updatePath(t.Seq), t.event.Payload)
	if err != nil {
		return err
	}
	if t.name.Binding == nil || len(update.Names) == 0 || len(update.Awaits) == 0 {
		return errors.New("an update is of a bound name, and waits for someone")
	}
	t.dropUpdates(func(u Lineage) bool { return t.actsFor(t.By, u.By) })
	if waiting := len(t.name.Updates); waiting >= MaxProposals || t.Guest && waiting >= MaxProposals/2 {
		return fmt.Errorf("%s already has %d waiting updates, which is the limit", t.Name, waiting)
	}
	update.Lineage = Lineage{t.Seq, t.By}
	t.name.Updates = append(t.name.Updates, update.Lineage)
	return writeRecord(t, updatePath(t.Seq), update)
}

func (t *transition) dropUpdates(ends func(Lineage) bool) {
	for _, waiting := range t.name.Updates {
		if ends(waiting) {
			t.write(updatePath(waiting.Seq), nil)
		}
	}
	t.name.Updates = slices.DeleteFunc(t.name.Updates, ends)
}

// consentGiven returns the event's Consent, or that of the put which it settles.
func (t *transition) consentGiven() uint64 {
	if t.Kind == KindBind && t.event.Settles.Consent != 0 {
		return t.event.Settles.Consent
	}
	return t.event.Consent
}

// consent returns the waiting update in which the spec's author agreed to this spec.
func (t *transition) consent(spec *core.Func) (Lineage, error) {
	t.Consent = t.consentGiven()
	update, err := t.state.openUpdate(t.Consent)
	if update == nil || !t.state.Consents(update, t.name, SpecID(spec, t.event.Vocabulary.Datatypes)) {
		return Lineage{}, errors.Join(fmt.Errorf("in entry %d, the author of the spec of %s has not agreed to this one", t.Consent, t.Name), err)
	}
	return update.Lineage, nil
}

// Consents reports whether the author of a bound name's spec agrees, in u, to another spec.
func (s State) Consents(u *Update, name *Name, spec core.Hash) bool {
	acts, err := s.ActsFor(u.By, name.Binding.Spec.By)
	return acts && err == nil && slices.Contains(u.Accepts, Reference{name.Name, spec})
}

// payload returns the Payload of the event behind e. s is the state just after e.
func (s State) payload(e *Entry) ([]byte, error) {
	if e.Kind == KindEqual {
		return s.file(equalPath(syntax.Move{From: e.Other, To: e.Object}, ".proof"))
	}
	return s.file(updatePath(e.Seq))
}
