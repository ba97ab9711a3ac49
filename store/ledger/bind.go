package ledger

// This file decides puts and their deferred outcomes, and moves names.

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// ErrNeedsScore says that the policy asks for a mutation score that the event lacks.
var ErrNeedsScore = errors.New("the decision needs a mutation score")

// ErrSettled says that a pending entry already has its outcome.
var ErrSettled = errors.New("the pending entry already has an outcome")

// PropNamesError says that the source must use the spec author's property names.
type PropNamesError struct{ Want []string }

func (e *PropNamesError) Error() string {
	return fmt.Sprintf("the properties must keep the names that their author gave them: %q", e.Want)
}

func (t *transition) put() error {
	if t.Context = t.event.Context; t.Schema >= 2 {
		t.Together = t.event.Together
	}
	if err := errors.Join(t.storeObject(), t.takeEnvelope(), t.storeProvenance()); err != nil {
		return err
	}
	if err := errors.Join(t.addVerdicts(), t.listLemma()); err != nil {
		return err
	}
	var refusals []policy.Failure
	if slices.Contains(t.event.Grounds, BlockedDependency) {
		refusals = append(refusals, policy.Failure{Rule: BlockedDependency,
			Reason: "it uses what was blocked earlier in this submission: " + strings.Join(t.event.Blockers, ", ")})
	}
	if err := t.decide(refusals); err != nil {
		return err
	}
	if t.addWaiter(); t.Binds() {
		return nil
	}
	t.write(objectSourcePath(t.Object), t.event.Source.encode(&t.Entry, 0))
	if t.Status == StatusPending {
		t.write(pendingPath(t.Seq), fmt.Appendf(nil, "%s %s\n", t.Name, t.Object))
	}
	return nil
}

// settle gives a pending put its outcome, under the policy of this moment.
func (t *transition) settle() error {
	put := t.event.Settles
	if put == nil || put.Kind != KindPut || put.Name != t.Name || put.Object != t.event.Object || put.By != t.By {
		return errors.New("a bind must repeat the name, object and author of a pending put")
	}
	if queued, err := t.state.Queued(put.Seq); err != nil {
		return err
	} else if queued {
		t.Together = put.Together
		t.write(pendingPath(put.Seq), nil)
	} else if t.resumed = t.name.Request(put.Seq); t.resumed == nil {
		return ErrSettled
	}
	t.Pending, t.Context, t.Guest = put.Seq, put.Context, t.Guest || put.Guest
	if err := t.loadObject(); err != nil {
		return err
	}
	if t.Parent, t.Revision = t.name.Head(); t.Revision == put.Revision {
		t.Envelope = put.Envelope // it was signed for this very transition
	}
	refusals, err := t.authorRefusals()
	if err != nil {
		return err
	}
	if err := t.decide(refusals); err != nil {
		return err
	}
	if t.closeRequest(); t.resumed == nil {
		t.removeWaiter(put)
	}
	return nil
}

// takeEnvelope records the name's present hash and revision in the entry, and then signs or checks the
// author's envelope for that move.
func (t *transition) takeEnvelope() error {
	t.Parent, t.Revision = t.name.Head()
	if t.event.Signer != nil {
		signed, err := principal.Sign(t.event.Signer, t.Transition())
		t.Envelope = &signed
		return err
	}
	if t.Envelope = t.event.Envelope; t.Envelope == nil {
		return nil
	}
	_, err := t.SignedBy()
	if err != nil && t.Origin != nil {
		t.Envelope = nil // another store's history is kept, though not as signed
		return nil
	}
	return err
}

// decide applies the policy and sets the status. If the put is accepted, it moves the name. refusals
// are the grounds for a block that the caller has already found.
func (t *transition) decide(refusals []policy.Failure) error {
	next, err := t.nextBinding()
	if err == nil {
		err = t.inherit(next)
	}
	if err != nil {
		return err
	}
	t.Next = next
	if refusals = append(refusals, t.lineage.refusals...); t.Kind == KindBind {
		refusals = append(t.groundsSince(t.event.Settles), refusals...)
	}
	if err := t.exemptLemma(); err != nil {
		return err
	}
	facts, err := t.state.Facts(t.rules, t.name, next, t.Record)
	if err != nil {
		return err
	}
	facts.Submitter, facts.Guest = t.By, t.Guest
	if facts.Parties, err = t.state.Parties(t.By, facts.FirstBinder, facts.SpecAuthor, facts.BodyAuthor); err != nil {
		return err
	}
	if facts.DisplacesSound, err = t.displacesSound(); err != nil {
		return err
	}
	decision := policy.Decide(t.rules, facts)
	switch {
	case decision.Outcome == policy.Defer && len(refusals) > 0:
		t.Status, t.Failures = StatusBlocked, refusals
	case decision.Outcome == policy.Block || len(refusals) > 0:
		t.Status, t.Failures = StatusBlocked, slices.Concat(refusals, decision.Failures)
	case decision.Outcome == policy.Defer && t.Kind == KindBind:
		unproven := strings.Join(facts.Unproven, ", ")
		t.Status, t.Failures = StatusBlocked, []policy.Failure{{Rule: policy.RequireProven,
			Reason: "not proven within the budget: " + unproven + "; add the missing lemma, or put it again to retry"}}
	case decision.Outcome == policy.Defer:
		t.Status, t.Failures = StatusPending, decision.Failures
	case t.Record.Verdicts.Level() == Falsified:
		t.Status = StatusFalsified
	default:
		t.Status = StatusAccepted
	}
	if t.Binds() {
		if err := t.await(next); err != nil {
			return err
		}
	}
	if err := t.checkWaitingOrder(); err != nil {
		return err
	}
	t.noteGrounds()
	if t.HasSource() && !slices.Equal(next.Props, t.event.Vocabulary.Props) {
		return &PropNamesError{next.Props}
	}
	if !t.Binds() {
		// The put that superseded this one is the name's newest attempt.
		if !slices.Contains(t.Grounds, Superseded) {
			t.name.Attempt = Attempt{t.Object, t.Seq}
		}
		return nil
	}
	return t.bind(next)
}

// displacesSound reports whether the entry would take the name from an object that is not falsified.
// It is always false in version 1, which had no such rule, and within imported history, which must be
// kept as it happened.
func (t *transition) displacesSound() (bool, error) {
	held := t.name.Latest()
	if t.Schema < 2 || held == nil || t.AlreadyHeld || t.Origin != nil && held.Bound.By.Auth == principal.Imported {
		return false, nil
	}
	record, err := t.state.Object(held.Hash)
	return record == nil || record.Verdicts.Level() != Falsified, err
}

// nextBinding computes the binding that the name would get, and above all who counts as the author of
// its spec and of its body. A part whose canonical bytes are unchanged keeps its author. Only this
// name's history counts: it does not matter where else the object is bound, or by whom.
func (t *transition) nextBinding() (*Binding, error) {
	here := Lineage{t.Seq, t.By}
	next := &Binding{Hash: t.Object, Kind: t.Record.Kind, Revision: 1, Vocabulary: t.vocabulary(), Owner: t.By, Bound: here, Spec: here, Body: here}
	kept, err := t.keepsDatatypes()
	if err != nil {
		return nil, err
	}
	// If the datatypes have other names or constructors, the same bytes count as a new body and a new spec.
	var held core.Def
	next.Imported = t.importedIn(t.name.Latest())
	if old := t.name.Latest(); old != nil {
		if held, err = t.state.Def(old.Hash); held == nil {
			return nil, errors.Join(fmt.Errorf("the object that %s holds is unreadable", t.Name), err)
		}
		_, revision := t.name.Head()
		next.Owner, next.Revision, next.Formerly = old.Owner, revision+1, old.Formerly
		if t.AlreadyHeld = t.name.Binding != nil && old.Hash == t.Object && kept; t.AlreadyHeld {
			next.Revision, next.Bound, next.Approvals, next.Imported = old.Revision, old.Bound, old.Approvals, old.Imported
		}
		if t.lineage.repins, err = t.repins(held); err != nil {
			return nil, err
		}
		if t.lineage.repins || kept && sameBody(held, t.event.Def) && slices.Equal(old.Ctors, next.Ctors) {
			next.Body = old.Body
		}
	}
	f, isFunc := t.event.Def.(*core.Func)
	if !isFunc {
		next.Spec = next.Body
		return next, nil
	}
	if t.Record.Verdicts == nil || len(t.Record.Verdicts.Props) != len(f.Props) || len(next.Props) != len(f.Props) {
		return nil, errors.New("a function must come with a name and a verdict for each property")
	}
	var authored *Proposal
	if t.Schema >= 2 {
		authored, err = t.specAuthor(f.Spec(), held, kept)
	} else {
		authored, err = t.specAuthorV1(core.HashOf(f.Spec()), held)
	}
	if authored == nil || err != nil {
		return next, err
	}
	next.Spec = authored.Lineage
	next.Proposal = t.proposalOf(next, t.name.Latest())
	if !t.actsFor(t.By, authored.By) {
		stated := min(len(f.Stated()), len(authored.Props))
		next.Props = slices.Concat(authored.Props[:stated], next.Props[stated:])
	}
	return next, t.checkMentions(f, next)
}

// specAuthorV1 returns the author of a spec under the rules of version 1: the present one if the name
// holds this spec, or else the author of the earliest open proposal of it, or else nil.
func (t *transition) specAuthorV1(spec core.Hash, held core.Def) (*Proposal, error) {
	if f, isFunc := held.(*core.Func); isFunc && core.HashOf(f.Spec()) == spec {
		return &Proposal{Props: t.name.Binding.Props, Lineage: t.name.Binding.Spec}, nil
	}
	open, err := t.state.OpenProposals(t.name)
	if err != nil {
		return nil, err
	}
	i, err := t.firstProposal(open, func(p Proposal) bool { return p.Hash == spec })
	if i < 0 || err != nil {
		return nil, err
	}
	return &open[i], nil
}

func sameBody(a, b core.Def) bool {
	withoutProps := func(def core.Def) []byte {
		if f, isFunc := def.(*core.Func); isFunc {
			def = f.Unguarded().WithoutProps()
		}
		return core.Encode(def)
	}
	return bytes.Equal(withoutProps(a), withoutProps(b))
}

func (t *transition) bind(next *Binding) error {
	old := t.name.Binding
	if old == nil {
		old = &Binding{}
	}
	t.name.Attempt = Attempt{}
	t.closeProposals(next, cmp.Or(t.name.Latest(), old))
	byOutsider := !t.actsFor(t.By, next.Body.By) && !t.actsFor(t.By, next.Spec.By)
	if byOutsider && t.AlreadyHeld && t.Schema >= 2 {
		refreshes, err := t.refreshesPins()
		if byOutsider = !refreshes; err != nil {
			return err
		}
	}
	repoints, err := t.repointsUnapproved()
	if err != nil {
		return err
	}
	if next.Revision == old.Revision && (byOutsider || repoints || t.isRepeatedSince()) {
		// The name keeps its source. Someone who puts the same hash again must not replace the authors' latest
		// comments and names of variables.
		t.write(objectSourcePath(t.Object), t.event.Source.encode(&t.Entry, 0))
		return nil
	}
	if t.name.Unbound = nil; !t.AlreadyHeld {
		t.name.Requests = nil // They were for the revision that has ended.
	}
	t.name.Binding, t.Renames = next, next.Hash == old.Hash && !t.AlreadyHeld
	t.write(nameSourcePath(t.Name), t.event.Source.encode(&t.Entry, next.Revision))
	return t.indexCtors(old.Ctors, next.Ctors)
}

// indexCtors keeps, for each constructor name, the list of datatypes that have it.
func (t *transition) indexCtors(before, after []string) error {
	for _, ctor := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after)))) {
		had, has := slices.Contains(before, ctor), slices.Contains(after, ctor)
		if had == has {
			continue
		}
		types, err := t.state.Declaring(ctor)
		if err != nil {
			return err
		}
		if types = slices.DeleteFunc(types, func(name string) bool { return name == t.Name }); has {
			types = append(types, t.Name)
		}
		if len(types) == 0 {
			t.write(ctorPath(ctor), nil)
		} else if err := writeRecord(t, ctorPath(ctor), types); err != nil {
			return err
		}
	}
	return nil
}
