package store

// This file records approvals and refusals, and makes the moves that have enough approvals.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/ledger"
)

// Answer is the caller's signature on the [ledger.Move] that the entry Seq asked for. The same type
// serves to approve and to refuse.
type Answer struct {
	Name      string `json:"name"`
	Seq       uint64 `json:"seq"`
	Signature []byte `json:"signature"`
}

// Answered is the result of Approve or Refuse.
type Answered struct {
	// Entries are the approvals or refusals that were recorded.
	Entries []Event `json:"entries"`
	// Items has a report on each move that was answered, and on any other that the answers allowed.
	Items []Report `json:"items"`
}

// Approve records all the answers or none, and then makes each move that has enough approvals. roleOf,
// if not nil, gives the present role of a move's author, who may have lost access since asking.
func (s *Session) Approve(ctx context.Context, answers []Answer, roleOf func(principal.Key) principal.Role) (*Answered, error) {
	result, err := s.answer(ctx, ledger.KindApprove, answers, "")
	if err != nil {
		return nil, err
	}
	if result.Items, err = s.makeApprovedMoves(ctx, roleOf); err != nil {
		return result, fmt.Errorf("the approvals are recorded, and approving again makes the moves: %w", err)
	}
	return result, s.addOutcomes(result, answers)
}

// Refuse ends the requests that were answered, and any that had to move together with them.
func (s *Session) Refuse(ctx context.Context, answers []Answer, reason string) (*Answered, error) {
	reason, err := cleanReason(reason)
	if err != nil {
		return nil, err
	}
	result, err := s.answer(ctx, ledger.KindRefuse, answers, reason)
	if err != nil {
		return nil, err
	}
	return result, s.addOutcomes(result, answers)
}

func (s *Session) answer(ctx context.Context, kind ledger.Kind, answers []Answer, reason string) (*Answered, error) {
	result := &Answered{}
	return orNil(result, s.decide(ctx, func(b *batch) error {
		result.Entries = nil
		for _, answer := range answers {
			change, err := b.add(ledger.Event{Store: b.tx.Store(),
				Entry: ledger.Entry{Kind: kind, Name: answer.Name, Pending: answer.Seq, Signature: answer.Signature, Note: reason}})
			if errors.Is(err, ledger.ErrAnswered) {
				continue
			} else if err != nil {
				return err
			}
			change.Time = b.tx.Time()
			result.Entries = append(result.Entries, eventOf(&change.Entry))
		}
		return nil
	}))
}

// addOutcomes adds a report on each answered move that result does not have one for yet.
func (s *Session) addOutcomes(result *Answered, answers []Answer) error {
	view, err := s.View()
	if err != nil {
		return err
	}
	settled := map[string]bool{}
	for _, report := range result.Items {
		settled[report.Name] = true
	}
	for _, answer := range answers {
		if settled[answer.Name] {
			continue
		}
		report, err := view.Outcome(answer.Seq)
		if err != nil {
			return err
		}
		result.Items = append(result.Items, report)
	}
	return nil
}

// makeApprovedMoves makes the moves that have their approvals. It goes oldest first, so that a
// definition is bound after those that it uses.
func (s *Session) makeApprovedMoves(ctx context.Context, roleOf func(principal.Key) principal.Role) (reports []Report, err error) {
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	groups, err := view.requestGroups(ctx)
	inForce, policyErr := view.Policy()
	if err := cmp.Or(err, policyErr); err != nil {
		return nil, err
	}
	groups = slices.DeleteFunc(groups, func(group []request) bool {
		return slices.ContainsFunc(group, func(r request) bool {
			_, missing, _ := view.state.CountApprovals(inForce.For(r.name.Name), r.Approvals, r.Authors) // The ledger counts again.
			return missing > 0
		})
	})
	// Nearly always they can all be made, and one write then does. Otherwise each group has its own outcome.
	if len(groups) > 1 && s.decide(ctx, func(b *batch) error {
		reports = nil
		for _, r := range slices.Concat(groups...) {
			report, err := b.completeDeferred(view, r.asked, roleOf)
			if reports = append(reports, report); err != nil || !report.moves() {
				return cmp.Or(err, errNotAll)
			}
		}
		return nil
	}) == nil {
		return reports, nil
	}
	reports = nil
	for _, group := range groups {
		made, err := s.makeGroupMoves(ctx, view, group, roleOf)
		if err != nil && !errors.Is(err, ledger.ErrWaits) && !errors.Is(err, ledger.ErrSettled) {
			return reports, err
		}
		reports = append(reports, made...)
	}
	return reports, nil
}

// makeGroupMoves makes all the moves of a group, or none. If the policy now blocks one of them, it
// journals only that block, which ends the requests of the whole group.
func (s *Session) makeGroupMoves(ctx context.Context, view *View, group []request, roleOf func(principal.Key) principal.Role) (reports []Report, err error) {
	var blocked []request
	build := func(b *batch) error {
		reports = nil
		for i, r := range group {
			report, err := b.completeDeferred(view, r.asked, roleOf)
			if reports = append(reports, report); err != nil {
				return err
			} else if !report.moves() && len(group) > 1 {
				blocked = group[i : i+1]
				return errNotAll
			}
		}
		return nil
	}
	if err = s.decide(ctx, build); errors.Is(err, errNotAll) {
		why := reports[len(reports)-1]
		why.Seq, group = 0, blocked
		if err = s.decide(ctx, func(b *batch) error {
			if err := build(b); err != nil || reports[0].Status == ledger.StatusBlocked {
				return err
			}
			return ledger.ErrWaits
		}); errors.Is(err, ledger.ErrWaits) {
			return []Report{why}, nil
		}
	}
	if errors.Is(err, ledger.ErrNeedsScore) {
		// The policy has been changed since the put, and now needs a mutation score.
		for _, r := range group {
			if def, _ := view.state.Def(r.Hash); def != nil && ledger.KindOf(def) == ledger.Func && len(view.state.Verdicts(r.Hash).Props) > 0 {
				if _, err := s.Mutate(ctx, selectObject(r.Hash), 0); err != nil {
					return nil, err
				}
			}
		}
		err = s.decide(ctx, build)
	}
	if err != nil {
		return nil, err
	}
	return reports, nil
}

// completeDeferred adds the entry that gives a pending or awaiting put or unbind its outcome. The
// entry is in the name of the original author, whoever the caller is.
func (b *batch) completeDeferred(view *View, asked *history.Step, roleOf func(principal.Key) principal.Role, grounds ...policy.Rule) (Report, error) {
	guest := false
	if key, keyed := asked.By.Key(); keyed && roleOf != nil {
		switch roleOf(key) {
		case principal.Member:
		case principal.Guest:
			// A put of version 1 does not say whether its author was a guest.
			guest = asked.Schema < 2
		default:
			grounds = append(grounds, ledger.Unregistered)
		}
	}
	if asked.Kind == ledger.KindUnbind {
		return b.unbind(ledger.Event{Settles: asked.Entry, Entry: ledger.Entry{Name: asked.Name, By: asked.By, Pending: asked.Seq, Grounds: grounds}})
	}
	then := view.store.viewOf(asked.After)
	text, err := then.defs.ReadStep(asked)
	restored, restoredErr := view.state.Restored(asked.Entry)
	if err := cmp.Or(err, restoredErr); err != nil {
		return Report{}, err
	}
	change, text, err := b.submit(then, text, func(text *defs.Text) ledger.Event {
		event := text.Event(ledger.KindBind)
		event.By, event.Origin, event.Settles, event.Restored = asked.By, asked.Origin, asked.Entry, restored
		event.Guest, event.Grounds = guest, grounds
		return *event
	})
	if err != nil {
		return Report{}, err
	}
	return reportOf(&change.Entry, text, change.Record.Verdicts), b.keep(change)
}
