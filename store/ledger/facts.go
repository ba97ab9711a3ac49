package ledger

import (
	"cmp"
	"fmt"

	"oath/policy"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
)

// Facts gathers the input of [policy.Decide] for giving name the binding next, whose object has the
// given record. It sets Submitter to the author of next.Bound, which the caller may change.
// s is the state before the entry, so it does not hold an object that the entry stores.
func (s State) Facts(rules policy.Rules, name *Name, next *Binding, record *Object) (policy.Facts, error) {
	facts := policy.Facts{
		Submitter: next.Bound.By, FirstBinder: name.FirstBinder(), SpecAuthor: next.Spec.By, BodyAuthor: next.Body.By,
		IsData: next.Kind == Data, ReplacesFunc: name.Latest() != nil && name.Latest().Kind == Func,
	}
	var err error
	if facts.Parties, err = s.Parties(facts.Submitter, facts.FirstBinder, facts.SpecAuthor, facts.BodyAuthor); err != nil {
		return facts, err
	}
	verdicts := record.Verdicts
	if verdicts == nil {
		return facts, nil
	}
	if len(next.Props) != len(verdicts.Props) {
		return facts, fmt.Errorf("the record of %s is damaged: it does not name each property", name.Name)
	}
	facts.Total, facts.Props = verdicts.Termination.Total(), verdicts.Stated()
	facts.Falsified = verdicts.Named(next.Props, Falsified)
	facts.Indeterminate = verdicts.Named(next.Props, Indeterminate)
	facts.Unproven = verdicts.Unproven(next.Props)
	facts.Tests = verdicts.namesWhere(next.Props, func(p PropVerdict) bool { return p.Kind == core.Test })
	if facts.LacksGeneral = verdicts.LacksGeneral(); facts.LacksGeneral {
		facts.Vacuous, facts.Examples = verdicts.InScope(next.Props, proptest.Vacuous), verdicts.InScope(next.Props, proptest.Example)
	}
	if verdicts.Score == nil {
		if rules.NeedsScore() && facts.Props > 0 {
			return facts, ErrNeedsScore
		}
		return facts, nil
	}
	waivers, err := s.CountedWaivers(rules, name, next, record)
	facts.Score = new(s.tally(*verdicts.Score, waivers))
	return facts, err
}

// CountedWaivers returns, by mutant, the waivers that add to an object's score under a name. Whether a
// waiver counts depends on the authors of the spec and the body, which next gives.
func (s State) CountedWaivers(rules policy.Rules, name *Name, next *Binding, record *Object) (map[core.Hash]Waiver, error) {
	counted := map[core.Hash]Waiver{}
	// Anyone may write a waiver for a free name. A guest's waiver must not count for someone else who
	// later takes that name with another spec.
	owner := cmp.Or(name.FirstBinder(), next.Body.By)
	for _, waiver := range record.Waivers {
		parties, err := s.Parties(waiver.By, owner, next.Spec.By, next.Body.By)
		if err != nil {
			return nil, err
		}
		writer := policy.Facts{Submitter: waiver.By, Guest: true, FirstBinder: owner, Parties: parties}
		if waiver.Guest && !parties.ActsFor(waiver.By, next.Spec.By) && policy.MayWrite(rules, writer).Outcome != policy.Allow {
			continue
		}
		if !next.HasWaiver(name.Name, waiver) || !record.Verdicts.Score.survives(waiver.Mutant) || !rules.CountsWaiver(waiver.By, next.Body.By) ||
			rules.RequireSeparation && !parties.Distinct(waiver.By, next.Body.By) {
			continue
		}
		if void, err := s.invalidated(Lineage{waiver.Seq, waiver.By}); err != nil {
			return nil, err
		} else if !void {
			counted[waiver.Mutant] = waiver
		}
	}
	return counted, nil
}

// OpenProposals returns a name's proposals, oldest first, less those whose
// token has been revoked or whose key was compromised.
func (s State) OpenProposals(name *Name) (open []Proposal, err error) {
	for _, proposal := range name.Proposals {
		if void, err := s.invalidated(proposal.Lineage); err != nil {
			return nil, err
		} else if !void {
			open = append(open, proposal)
		}
	}
	return open, nil
}
