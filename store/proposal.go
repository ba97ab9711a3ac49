package store

// This file records proposals: specs that one principal writes and another implements.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// maxGuestProposals is the number of open proposals at which a name takes no more from unknown callers.
const maxGuestProposals = ledger.MaxProposals / 2

// Propose journals specs: definitions with their bodies left out, which bind nothing.
// A spec may mention those above it. Datatypes among them are put.
func (s *Session) Propose(ctx context.Context, sub Submission) ([]Report, error) {
	return s.submitSource(ctx, sub, defs.SpecOnly, func(view *View, def *syntax.Definition) (*candidate, error) {
		if f, isFunc := def.Def.(*core.Func); !isFunc {
			return view.asWritten(def)
		} else if len(f.Props) == 0 {
			return nil, &faultError{"a proposal is a defn with a signature and at least one property, and no body"}
		}
		text, err := view.defs.Verbatim(def, defs.SpecOnly)
		return &candidate{Text: text, kind: ledger.KindPropose}, err
	}, nil)
}

// mayPropose stops strangers from using up all of a name's proposals, which is easy since anyone can
// make keys. Half are kept for callers whom the operator knows, the name's owner and its spec's
// author.
func (b *batch) mayPropose(name string) error {
	caller := b.session.caller
	record, err := b.state.Name(name)
	if err != nil || caller.Vouched {
		return err
	}
	open, err := b.state.OpenProposals(record)
	if err != nil || len(open) < maxGuestProposals {
		return err
	}
	entitled := []principal.Principal{b.policy.For(name).Owner()}
	if bound := record.Binding; bound != nil {
		entitled = append(entitled, bound.Owner, bound.Spec.By)
	}
	for _, proposal := range open {
		entitled = append(entitled, proposal.By) // it replaces its own
	}
	if slices.ContainsFunc(entitled, caller.Principal.ActsFor) {
		return nil
	}
	return fmt.Errorf("%s has %d open proposals, and its other places are kept for its owner, the author of its spec, tokens and listed keys", name, len(open))
}

// Withdrawal is the entry that ended what someone had proposed for a name.
type Withdrawal struct {
	Name string `json:"name"`
	Seq  uint64 `json:"seq"`
}

// Withdraw ends the caller's open proposals and waiting updates for all the names, or for none.
func (s *Session) Withdraw(ctx context.Context, names []string) (entries []Withdrawal, err error) {
	if names, err = distinctRefs(names, "name"); err != nil {
		return nil, err
	}
	err = s.decide(ctx, func(b *batch) error {
		entries = nil
		for _, name := range names {
			if err := cmp.Or(syntax.ValidName(name), s.mayName(name)); err != nil {
				return err
			}
			change, err := b.add(ledger.Event{Entry: ledger.Entry{Kind: ledger.KindWithdraw, Name: name}})
			if err != nil {
				return err
			}
			entries = append(entries, Withdrawal{name, change.Seq})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return entries, nil
}
