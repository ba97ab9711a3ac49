package store

// This file has the successors of keys, and what a compromised key has touched.

import (
	"context"
	"fmt"

	"oath/policy/principal"
	"oath/store/internal/catalog"
	"oath/store/internal/history"
	"oath/store/ledger"
)

// KeyChange is an entry about a key.
type KeyChange struct {
	Key principal.Key `json:"key"`
	Seq uint64        `json:"seq"`
	// Since is set where the key is marked compromised.
	Since     uint64        `json:"since,omitzero"`
	Successor principal.Key `json:"successor,omitzero"`
}

// NameSuccessor makes the caller's key and another one party. Both have signed ledger.Succession.
func (s *Session) NameSuccessor(ctx context.Context, successor principal.Key, signature, successorSignature []byte) (KeyChange, error) {
	key, _ := s.caller.Principal.Key()
	return s.changeKey(ctx, key, ledger.Entry{Kind: ledger.KindSucceed, Key: successor, Signature: signature, KeySignature: successorSignature,
		Note: fmt.Sprintf("Its successor is %s.", successor)})
}

// MarkCompromised stops a key and its tokens from writing, and marks what they did from the entry since on.
func (s *Session) MarkCompromised(ctx context.Context, key principal.Key, since uint64) (KeyChange, error) {
	return s.changeKey(ctx, key, ledger.Entry{Kind: ledger.KindCompromise, Key: key, Since: since,
		Note: fmt.Sprintf("Key %s is compromised from entry %d on.", key, since)})
}

// changeKey works even while policy.json is broken, since a leak cannot wait.
func (s *Session) changeKey(ctx context.Context, key principal.Key, entry ledger.Entry) (change KeyChange, err error) {
	err = s.commit(ctx, func(b *batch) error {
		change = KeyChange{Key: key, Seq: b.next, Since: entry.Since}
		if _, err := b.add(ledger.Event{Entry: entry}); err != nil {
			return err
		}
		record, err := b.state.KeyOf(principal.FromKey(key))
		change.Successor = record.Successor
		return err
	})
	return change, err
}

// CompromisedPart is a part of a binding that a compromised key answers for.
type CompromisedPart struct {
	// Part is spec, body, move, approval or waiver.
	Part string        `json:"part"`
	Key  principal.Key `json:"key"`
	// Seq is the key's entry, and Marked the entry that marked the key.
	Seq    uint64 `json:"seq"`
	Marked uint64 `json:"marked_in"`
}

func (t CompromisedPart) String() string {
	return fmt.Sprintf("its %s in entry %d is by key %s, which entry %d marked compromised", t.Part, t.Seq, t.Key, t.Marked)
}

func (v *View) compromisedParts(ver *history.Version, binding *ledger.Binding) (compromisedParts []CompromisedPart, err error) {
	add := func(part string, l ledger.Lineage) {
		mark, markErr := v.state.Tainted(l)
		if key, _ := l.By.Key(); mark != nil {
			compromisedParts = append(compromisedParts, CompromisedPart{part, key, l.Seq, mark.Seq})
		} else if markErr != nil {
			err = markErr
		}
	}
	if binding.Kind == ledger.Func {
		add("spec", binding.Spec)
	}
	if add("body", binding.Body); binding.Bound != binding.Body && binding.Bound != binding.Spec {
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
	return compromisedParts, err
}

// annotated returns the function that gives a bound name's line, with what the catalog does not hold.
func (v *View) annotated() (func(*catalog.Row) (Listed, error), error) {
	marked, err := v.state.AnyCompromised()
	return func(r *catalog.Row) (Listed, error) {
		line := listed(r)
		if !marked && !r.Deprecated {
			return line, nil
		}
		name, err := v.state.Name(r.Name)
		if err != nil || name.Binding == nil {
			return line, err
		}
		ver, err := v.state.Held(name)
		if line.Deprecated = deprecationOf(name); err == nil {
			line.Compromised, err = v.compromisedParts(ver, name.Binding)
		}
		return line, err
	}, err
}
