package ledger

// This file keeps what the journal knows of people's keys: which succeeded which,
// which are compromised, and which tokens they have revoked.

import (
	"cmp"
	"errors"
	"fmt"

	"oath/policy/principal"
)

const (
	keysDir = "keys"
	// lastMarkPath exists once any key is marked compromised. Until then, a listing need not check each name's keys.
	lastMarkPath = keysDir + "/compromised"
)

// KeyRecord is what is known of one key.
type KeyRecord struct {
	// First and Place are set if the key succeeded another. First is the oldest key in that chain of
	// successors, and Place is the number of keys before this one.
	First       principal.Key `json:"first,omitzero"`
	Place       int           `json:"place,omitzero"`
	Successor   principal.Key `json:"successor,omitzero"`
	Compromised *Compromise   `json:"compromised,omitzero"`
}

// Compromise says that a key's entries cannot be trusted from the entry Since on.
type Compromise struct {
	Since uint64 `json:"since"`
	Lineage
}

func keyPath(key principal.Key) string { return hexPath(keysDir, key.String(), ".json") }

// KeyOf returns the record of p's key, or of the key that issued p's token. It is empty if there is none.
func (s State) KeyOf(p principal.Principal) (KeyRecord, error) {
	key, keyed := p.Key()
	if !keyed {
		return KeyRecord{}, nil
	}
	return readValue[KeyRecord](s, keyPath(key))
}

// Parties returns the successions among some principals' keys. Comparing the principals needs them,
// since a key and its successor count as one author.
func (s State) Parties(all ...principal.Principal) (parties principal.Parties, err error) {
	for _, p := range all {
		record, err := s.KeyOf(p)
		if err != nil {
			return nil, err
		}
		if key, _ := p.Key(); !record.First.IsZero() {
			if parties == nil {
				parties = principal.Parties{}
			}
			parties[key] = record.First
		}
	}
	return parties, nil
}

// ActsFor is [principal.Principal.ActsFor], where a key and its successors count as one.
func (s State) ActsFor(p, other principal.Principal) (bool, error) {
	if p.Party() == other.Party() {
		return p.ActsFor(other), nil
	}
	parties, err := s.Parties(p, other)
	return parties.ActsFor(p, other), err
}

// actsFor is State.ActsFor for the rules. If a record cannot be read, the whole entry fails.
func (t *transition) actsFor(p, other principal.Principal) bool {
	acts, err := t.state.ActsFor(p, other)
	t.unreadable = cmp.Or(t.unreadable, err)
	return acts
}

// CompromiseOf returns the compromise that affects an entry, or nil. There is one if the author's key
// is marked compromised from that entry or an earlier one.
func (s State) CompromiseOf(l Lineage) (*Compromise, error) {
	record, err := s.KeyOf(l.By)
	if mark := record.Compromised; mark != nil && l.Seq >= mark.Since {
		return mark, nil
	}
	return nil, err
}

// invalidated reports whether a proposal, a waiver, an approval or an update no longer counts, because
// its author's token is revoked or their key is compromised.
func (s State) invalidated(l Lineage) (bool, error) {
	at, err := s.RevokedAt(l.By)
	mark, markErr := s.CompromiseOf(l)
	return at != 0 || mark != nil, errors.Join(err, markErr)
}

// whyBarred says why the principal may write no more, or returns "".
func (t *transition) whyBarred() (string, error) {
	if at, err := t.state.RevokedAt(t.By); at != 0 || err != nil {
		return fmt.Sprintf("token was revoked by entry %d", at), err
	}
	record, err := t.state.KeyOf(t.By)
	if record.Compromised == nil {
		return "", err
	}
	return fmt.Sprintf("key was marked compromised by entry %d", record.Compromised.Seq), nil
}

// Succession returns what both keys sign when one names the other as its successor.
func Succession(key, successor principal.Key) []byte {
	return fmt.Appendf(nil, "oath-succeed/1\nkey=%s\nsuccessor=%s\n", key, successor)
}

func (t *transition) succeed() error {
	key, _ := t.By.Key()
	t.Key, t.Signature, t.KeySignature = t.event.Key, t.event.Signature, t.event.KeySignature
	statement := Succession(key, t.Key)
	if t.By.Auth != principal.ByKey || t.Key.IsZero() || !key.Verify(statement, t.Signature) || !t.Key.Verify(statement, t.KeySignature) {
		return errors.New("a succession must be signed by the key and by its successor")
	}
	old, err := t.state.KeyOf(t.By)
	next, nextErr := t.state.KeyOf(principal.FromKey(t.Key))
	switch {
	case err != nil || nextErr != nil:
		return errors.Join(err, nextErr)
	case !old.Successor.IsZero():
		return fmt.Errorf("the key has a successor already, %s; let that name the next", old.Successor)
	case t.Key == key || next != KeyRecord{}:
		return errors.New("the successor must be another key, which has no predecessor or successor and is not compromised")
	}
	old.Successor, next = t.Key, KeyRecord{First: cmp.Or(old.First, key), Place: old.Place + 1}
	return errors.Join(writeRecord(t, keyPath(key), old), writeRecord(t, keyPath(t.Key), next))
}

// compromise marks a key as compromised. A key cannot mark its successors, or else whoever stole an
// old key could lock out the new one.
func (t *transition) compromise() error {
	t.Key, t.Since = t.event.Key, t.event.Since
	marked := principal.FromKey(t.Key)
	own, err := t.state.KeyOf(t.By)
	record, recordErr := t.state.KeyOf(marked)
	switch {
	case err != nil || recordErr != nil:
		return errors.Join(err, recordErr)
	case t.Key.IsZero() || t.Since == 0 || t.Since > t.Seq:
		return fmt.Errorf("a key is compromised from one of the entries 1 to %d", t.Seq)
	case t.By.Auth != principal.Local && (t.By.Auth != principal.ByKey || !t.actsFor(t.By, marked) || own.Place < record.Place):
		return errors.New("only the key itself, a later key of its line, or the operator in the store's folder can mark it compromised")
	case record.Compromised != nil && record.Compromised.Since <= t.Since:
		return fmt.Errorf("entry %d has marked the key already, from entry %d on; a mark can only be moved earlier", record.Compromised.Seq, record.Compromised.Since)
	}
	record.Compromised = &Compromise{t.Since, Lineage{t.Seq, t.By}}
	return errors.Join(writeRecord(t, keyPath(t.Key), record), writeRecord(t, lastMarkPath, t.Seq))
}

// AnyCompromised reports whether some key has been marked.
func (s State) AnyCompromised() (bool, error) {
	seq, err := s.readSeq(lastMarkPath)
	return seq != 0, err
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
