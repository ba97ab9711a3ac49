package ledger

// This file keeps, with an imported definition, the signed entry of the store that it came from.

import (
	"errors"
	"fmt"

	"oath/gitjournal"
	"oath/store/lang/core"
)

// MaxProvenanceBytes bounds one entry of another store.
const MaxProvenanceBytes = 64 << 10

// ForeignEntry is the entry in which another store bound a definition. Its signatures have been checked.
type ForeignEntry struct {
	*Entry
	Journal *gitjournal.Entry
}

// OpenProvenance reads the git commit in which another store bound the object h.
func OpenProvenance(commit []byte, h core.Hash) (a ForeignEntry, err error) {
	if len(commit) > MaxProvenanceBytes {
		return a, fmt.Errorf("its provenance has %d bytes, and the limit is %d", len(commit), MaxProvenanceBytes)
	}
	if a.Journal, err = gitjournal.ParseSignedCommit(commit); err == nil {
		a.Entry, err = ParseEntry(a.Journal)
	}
	if err == nil && a.Envelope != nil {
		_, err = a.SignedBy()
	}
	if err != nil {
		return a, fmt.Errorf("its provenance does not verify: %w", err)
	} else if !a.Binds() || a.Object != h {
		return a, errors.New("its provenance is that of another object")
	}
	return a, nil
}

func provenancePath(seq uint64) string { return fmt.Sprintf("imports/%d/%d", seq/256, seq) }

// Provenance returns the commit that the put seq brought, or nil.
func (s State) Provenance(seq uint64) ([]byte, error) { return s.file(provenancePath(seq)) }

// storeProvenance verifies and stores the other store's commit, if the put brings one.
func (t *transition) storeProvenance() error {
	if len(t.event.Payload) == 0 || t.Schema < 2 {
		return nil
	}
	if _, err := OpenProvenance(t.event.Payload, t.Object); err != nil {
		return fmt.Errorf("%s: %w", t.Name, err)
	}
	t.Provenance = true
	t.write(provenancePath(t.Seq), t.event.Payload)
	return nil
}

// importedIn returns the put whose provenance a binding has, or 0.
func (t *transition) importedIn(old *Binding) uint64 {
	switch {
	case t.Provenance:
		return t.Seq
	case t.Kind == KindBind && t.event.Settles.Provenance:
		return t.Pending
	case old != nil && old.Hash == t.Object:
		return old.Imported
	}
	return 0
}
