package store

// This file records a key's successor, marks a key as compromised, and revokes a token.

import (
	"context"
	"fmt"

	"oath/policy/principal"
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

// NameSuccessor records that another key succeeds the caller's, so that the two count as one author
// from now on. Both keys must have signed [ledger.Succession].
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

// CompromisedPart is a part of a binding, such as its spec or its body, that came from a compromised key.
type CompromisedPart = history.CompromisedPart

// Revoke ends a delegated token that the caller's key issued, and returns the entry's number.
func (s *Session) Revoke(ctx context.Context, tokenID string) (seq uint64, err error) {
	// A leaked token must be revocable even while policy.json is broken.
	err = s.commit(ctx, func(b *batch) error {
		seq = b.next
		_, err := b.add(ledger.Event{Entry: ledger.Entry{Kind: ledger.KindRevoke, Token: tokenID}})
		return err
	})
	return seq, err
}
