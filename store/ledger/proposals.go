package ledger

// This file opens proposals, decides which of them a function implements, and closes them. A proposal
// may mention helpers that were only proposed too, so its hash need not be that of the finished spec.

import (
	"errors"
	"fmt"
	"slices"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Reference is a hash under a name.
type Reference struct {
	Name string    `json:"name"`
	Hash core.Hash `json:"hash"`
}

// IsSpec reports whether def is a signature and properties with no body.
func IsSpec(def core.Def) bool {
	f, isFunc := def.(*core.Func)
	if !isFunc || len(f.Props) == 0 {
		return false
	}
	_, body := f.Precondition()
	head, _ := core.Spine(body)
	_, bodyless := head.(*core.Self)
	return bodyless && core.HashOf(f) == core.HashOf(f.Spec())
}

// proposedHelpers returns the names in the event's source that stand for specs.
func (t *transition) proposedHelpers() (helpers []Reference, err error) {
	for _, pin := range t.event.Source.Pins {
		if t.Schema < 2 || pin.Label() != pin.Name {
			continue
		}
		if def, err := t.state.Def(pin.Hash); err != nil {
			return nil, err
		} else if IsSpec(def) {
			helpers = append(helpers, Reference{pin.Name, pin.Hash})
		}
	}
	return helpers, nil
}

// implemented returns the open proposals that spec implements, oldest first. It adds the others to t.Ignored.
func (t *transition) implemented(spec *core.Func) (found []Proposal, err error) {
	open, err := t.state.OpenProposals(t.name)
	if len(open) == 0 {
		return nil, err
	}
	hash := core.HashOf(spec)
	for _, p := range open {
		matches := p.Hash == hash
		if len(p.Helpers) > 0 {
			matches, err = t.implementsWithHelpers(p, spec)
		}
		if matches {
			matches, err = t.sameDatatypes(p.Datatypes, p.Seq)
		}
		if err != nil {
			return nil, err
		} else if matches {
			found = append(found, p)
		} else {
			t.Ignored = append(t.Ignored, p)
		}
	}
	return found, nil
}

// implementsWithHelpers reports whether spec is p with an implementation in place of each helper.
func (t *transition) implementsWithHelpers(p Proposal, spec *core.Func) (bool, error) {
	proposed, err := t.state.Def(p.Hash)
	if proposed == nil {
		return false, err
	}
	moves, alike := syntax.Moves(proposed, spec)
	for _, move := range moves {
		filled := false
		for _, helper := range p.Helpers {
			if helper.Hash == move.From && !filled {
				if filled, err = t.implementsHelper(helper, move.To); err != nil {
					return false, err
				}
			}
		}
		alike = alike && filled
	}
	return alike && len(moves) > 0, nil
}

// implementsHelper reports whether h has the helper's name and spec, and is not falsified.
func (t *transition) implementsHelper(helper Reference, h core.Hash) (bool, error) {
	name, present, err := t.holdsNow(helper.Name, h)
	if !present {
		return false, err
	}
	record, err := t.state.Object(h)
	if record == nil || record.Verdicts.Level() == Falsified {
		return false, err
	}
	if holds, _ := name.Head(); holds != h {
		return true, nil // It is pending, and the bind asks again.
	}
	return t.state.Implements(name.Binding, helper.Hash)
}

// Implements reports whether a binding has the spec that was proposed with this hash.
func (s State) Implements(b *Binding, proposal core.Hash) (bool, error) {
	def, err := s.Def(b.Hash)
	f, isFunc := def.(*core.Func)
	return isFunc && (b.Proposal == proposal || core.HashOf(f.Spec()) == proposal), err
}

// proposalOf computes the field Proposal of next. old is the previous binding, or nil.
func (t *transition) proposalOf(next, old *Binding) (h core.Hash) {
	if i := slices.IndexFunc(t.lineage.implements, func(p Proposal) bool { return len(p.Helpers) > 0 }); i >= 0 {
		return t.lineage.implements[i].Hash
	}
	if old != nil && next.Spec == old.Spec {
		return old.Proposal
	}
	return h
}

// closeProposals ends the proposals that a binding implements. If the spec has changed, it ends all
// the others too, unless only the versions of its dependencies changed.
func (t *transition) closeProposals(next, old *Binding) {
	t.name.Proposals = slices.DeleteFunc(t.name.Proposals, func(p Proposal) bool {
		return next.Spec != old.Spec && !t.lineage.repins || slices.ContainsFunc(t.lineage.implements, func(q Proposal) bool { return q.Seq == p.Seq })
	})
}

// withdraw ends the principal's proposals, waiting updates and requests for a name.
func (t *transition) withdraw() error {
	before := len(t.name.Proposals) + len(t.name.Updates) + len(t.name.Requests)
	t.name.Requests = slices.DeleteFunc(t.name.Requests, func(r Request) bool { return t.actsFor(t.By, r.By) })
	t.name.Proposals = slices.DeleteFunc(t.name.Proposals, func(p Proposal) bool { return t.actsFor(t.By, p.By) })
	t.dropUpdates(func(u Lineage) bool { return t.actsFor(t.By, u.By) })
	if len(t.name.Proposals)+len(t.name.Updates)+len(t.name.Requests) == before {
		return fmt.Errorf("%s has no open proposal by %s", t.Name, t.By)
	}
	return nil
}

// MaxProposals bounds the open proposals of one name.
const MaxProposals = 64

func (t *transition) propose() error {
	spec, isFunc := t.event.Def.(*core.Func)
	if !isFunc || len(spec.Props) == 0 || core.HashOf(spec.Spec()) != t.event.Object {
		return errors.New("a proposal is a signature and at least one property, with no body")
	}
	open, err := t.state.OpenProposals(t.name)
	if err != nil {
		return err
	}
	// An author who repeats a spec keeps its place, ahead of anyone who has copied it since.
	place, err := t.firstProposal(open, func(p Proposal) bool { return t.actsFor(t.By, p.By) && p.Hash == t.event.Object })
	if err != nil {
		return err
	} else if place < 0 {
		place = len(open)
	}
	helpers, err := t.proposedHelpers()
	if err != nil {
		return err
	}
	proposal := Proposal{t.event.Object, t.event.Vocabulary.Props, t.vocabulary().Datatypes, helpers, nil, Lineage{t.Seq, t.By}}
	if t.Schema >= 2 {
		proposal.Mentions = t.event.Source.specNames(spec)
	}
	t.name.Proposals = slices.DeleteFunc(slices.Insert(open, place, proposal), func(p Proposal) bool { return p.Seq != t.Seq && t.actsFor(t.By, p.By) })
	if len(t.name.Proposals) > MaxProposals {
		return fmt.Errorf("%s already has %d open proposals, which is the limit", t.Name, MaxProposals)
	}
	if err := t.storeObject(); err != nil {
		return err
	}
	t.write(objectSourcePath(t.Object), t.event.Source.encode(&t.Entry, 0))
	return t.takeEnvelope()
}
