package ledger

// This file unbinds and deprecates names.

import (
	"errors"
	"fmt"
	"slices"

	"oath/policy"
)

// Unbinding is what a name keeps while it holds nothing, so that the next binding
// inherits its owner, its authors and its count of revisions.
type Unbinding struct {
	Was *Binding `json:"was"`
	// To is the name that it was renamed to.
	To string `json:"to,omitempty"`
	// Mentions are the names by which its spec mentioned functions.
	Mentions []string `json:"mentions,omitempty"`
	Lineage
}

func (u *Unbinding) String() string {
	if u.To != "" {
		return fmt.Sprintf("entry %d renamed it to %s", u.Seq, u.To)
	}
	return fmt.Sprintf("entry %d unbound it", u.Seq)
}

// Deprecation advises against new uses of a name.
type Deprecation struct {
	Reason string `json:"reason"`
	Lineage
}

// Latest returns the name's binding, or the last that it had, or nil.
func (n *Name) Latest() *Binding {
	if n.Unbound != nil {
		return n.Unbound.Was
	}
	return n.Binding
}

// mayWrite applies a name's ownership rules to the principal.
func (t *transition) mayWrite(name *Name) (policy.Decision, error) {
	parties, err := t.state.Parties(t.By, name.FirstBinder())
	return policy.MayWrite(t.policy.For(name.Name), policy.Facts{Submitter: t.By, Guest: t.Guest, FirstBinder: name.FirstBinder(), Parties: parties}), err
}

// controlsSpec reports whether the principal may change or remove b's spec where authors must be
// separate. They may if they wrote it, if it has no named author, or if it has no properties.
func (t *transition) controlsSpec(b *Binding) bool {
	return len(b.Props) == 0 || !b.Spec.By.Attributed() || t.actsFor(t.By, b.Spec.By)
}

// unbindRefusals returns the rules that stop the principal from unbinding a name. Separation normally
// lets only the spec's author do so. If the name has an owner, the owner may, since otherwise nobody
// could.
func (t *transition) unbindRefusals(name *Name) ([]policy.Failure, error) {
	decision, err := t.mayWrite(name)
	if rules := t.policy.For(name.Name); rules.RequireSeparation && !rules.Owned(name.FirstBinder()) && !t.controlsSpec(name.Binding) {
		decision.Failures = append(decision.Failures, policy.Failure{Rule: policy.RequireSeparation,
			Reason: fmt.Sprintf("only the author of its spec, %s, may unbind or rename %s", name.Binding.Spec.By, name.Name)})
	}
	return decision.Failures, err
}

func (t *transition) unbind() error {
	held := t.name.Binding
	if held == nil {
		return fmt.Errorf("%s is not bound", t.Name)
	}
	t.Parent, t.Revision = t.name.Head()
	t.To, t.Together = t.event.To, t.event.Together
	refusals, err := t.resumeUnbind()
	failures, takeErr := t.unbindRefusals(t.name)
	if err := errors.Join(err, takeErr); err != nil {
		return err
	}
	if t.Status, t.Failures = StatusAccepted, slices.Concat(refusals, failures); len(t.Failures) > 0 {
		t.Status = StatusBlocked
	} else if err := t.await(&Binding{}); err != nil {
		return err
	}
	if t.noteGrounds(); t.Status != StatusAccepted {
		t.closeRequest()
		return nil
	}
	if t.To != "" {
		to, err := t.state.Name(t.To)
		if err != nil || to.Binding == nil || to.Binding.Hash != held.Hash || len(to.Binding.Formerly) == 0 || to.Binding.Formerly[len(to.Binding.Formerly)-1].Name != t.Name {
			return errors.Join(fmt.Errorf("%s has not been renamed to %.140q", t.Name, t.To), err)
		}
	}
	mentions, err := t.heldMentions()
	if err != nil {
		return err
	}
	t.name.Binding, t.name.Unbound = nil, &Unbinding{held, t.To, mentions, Lineage{t.Seq, t.By}}
	t.name.Attempt, t.name.Requests, t.name.Deprecated = Attempt{}, nil, nil
	t.dropUpdates(func(Lineage) bool { return true })
	t.write(nameSourcePath(t.Name), nil)
	return t.indexCtors(held.Ctors, nil)
}

// authorRefusals blocks a deferred move if its author has lost the right to write since asking for it.
func (t *transition) authorRefusals() (refusals []policy.Failure, err error) {
	why, err := t.whyBarred()
	if why != "" {
		refusals = append(refusals, policy.Failure{Rule: Revoked, Reason: "the author's " + why})
	}
	if slices.Contains(t.event.Grounds, Unregistered) {
		refusals = append(refusals, policy.Failure{Rule: Unregistered, Reason: "the author's key is no longer authorized to write"})
	}
	return refusals, err
}

func (t *transition) noteGrounds() {
	for _, failure := range t.Failures {
		t.Grounds = append(t.Grounds, failure.Rule)
	}
}

// resumeUnbind copies the details of the unbind that awaited approval, if this entry completes one.
func (t *transition) resumeUnbind() ([]policy.Failure, error) {
	if t.event.Pending == 0 {
		return nil, nil
	}
	asked, request := t.event.Settles, t.name.Request(t.event.Pending)
	if request == nil || asked == nil || asked.Kind != KindUnbind || asked.By != t.By {
		return nil, errors.New("an unbind can only follow its author's own, which awaits approval")
	}
	t.Pending, t.Guest, t.To, t.Together, t.resumed = asked.Seq, asked.Guest, asked.To, 0, request
	return t.authorRefusals()
}

func (t *transition) deprecate() error {
	decision, err := t.mayWrite(t.name)
	switch {
	case err != nil:
		return err
	case t.name.Binding == nil:
		return fmt.Errorf("%s is not bound", t.Name)
	case decision.Outcome != policy.Allow:
		return fmt.Errorf("to deprecate %s takes the right to write it: %s", t.Name, decision.Reason())
	case t.Note != "":
		t.name.Deprecated = &Deprecation{t.Note, Lineage{t.Seq, t.By}}
	case t.name.Deprecated == nil:
		return fmt.Errorf("%s is not deprecated", t.Name)
	default:
		t.name.Deprecated = nil
	}
	return nil
}
