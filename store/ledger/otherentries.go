package ledger

// This file holds the entries that never move a name.

import (
	"errors"
	"fmt"
	"slices"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// MaxProposals bounds the open proposals of one name.
const MaxProposals = 64

func (t *transition) setPolicy() error {
	_, err := policy.Parse(PolicyPath, t.event.Policy)
	t.write(PolicyPath, t.event.Policy)
	return err
}

func (t *transition) history() error {
	t.Status = t.event.Status
	if t.Origin == nil || !slices.Contains([]Status{StatusAccepted, StatusFalsified, StatusRejected, StatusBlocked, StatusRecorded}, t.Status) {
		return errors.New("a history entry must be imported, and have a final status")
	}
	return nil
}

func (t *transition) revoke() error {
	key, _ := t.By.Key()
	if t.By.Auth != principal.ByKey {
		return errors.New("only the key that issued a token can revoke it; sign the request with that key")
	}
	t.Token = t.event.Token
	if err := principal.MayRevoke(key, t.Token); err != nil {
		return err
	}
	if at, err := t.state.readSeq(revokedPath(t.Token)); err != nil {
		return err
	} else if at != 0 {
		return fmt.Errorf("the token was already revoked by entry %d", at)
	}
	return writeRecord(t, revokedPath(t.Token), t.Seq)
}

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

func (t *transition) waive() error {
	if err := t.loadObject(); err != nil {
		return err
	}
	if decision, err := t.mayWrite(t.name); err != nil {
		return err
	} else if decision.Outcome != policy.Allow {
		return fmt.Errorf("a waiver needs the right to write %s: %s", t.Name, decision.Reason())
	}
	if err := t.addVerdicts(); err != nil {
		return err
	}
	t.Other = t.event.Other
	if t.Record.Verdicts == nil || !t.Record.Verdicts.Score.survives(t.Other) {
		return fmt.Errorf("%s is not a surviving mutant of %s", t.Other.Short(), t.Name)
	}
	if t.Note == "" {
		return errors.New("a waiver needs a reason")
	}
	others := slices.DeleteFunc(t.Record.Waivers, func(w Waiver) bool {
		return w.Name == t.Name && w.Mutant == t.Other && w.By == t.By
	})
	t.Record.Waivers = slices.Concat(others, []Waiver{{t.Name, t.Other, t.Note, t.By, t.Seq, t.Guest}})
	return nil
}

func (t *transition) cross() error {
	t.Status, t.Other = t.event.Status, t.event.Other
	if t.Status != StatusAccepted && t.Status != StatusFalsified {
		return fmt.Errorf("a cross-check cannot be %.20q", t.Status)
	}
	if stored, err := t.state.Has(t.Other); err != nil || !stored {
		return errors.Join(fmt.Errorf("no object has the hash %s", t.Other), err)
	}
	return t.loadObject()
}

// Agreement says whether two specs can describe one function.
type Agreement string

// The verdicts of a cross-check. A property that does not finish is a disagreement.
const (
	Agree    Agreement = "AGREE"
	Disagree Agreement = "DISAGREE"
)

// Status returns the status that a cross-check's entry has.
func (a Agreement) Status() Status {
	if a == Agree {
		return StatusAccepted
	}
	return StatusFalsified
}
