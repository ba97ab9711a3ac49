package history

import (
	"errors"

	"oath/gitjournal"
	"oath/policy/principal"
)

// Reaching returns the state of a journal at an audited entry. The journal may have
// grown since, but it must be sound and must hold that entry.
func Reaching(journal *gitjournal.Journal, head gitjournal.Checkpoint) (Snapshot, error) {
	tip, err := journal.Tip()
	for err == nil && tip.Head().Seq > head.Seq {
		tip, err = tip.Parent()
	}
	if err != nil {
		return Snapshot{}, err
	} else if tip.Head().Checkpoint() != head {
		return Snapshot{}, errors.New("the history was replaced while it was being audited")
	}
	return Of(tip), nil
}

// FirstKey returns the key that began the history. The store must not be empty.
func (s Snapshot) FirstKey() (key principal.Key, err error) {
	first, err := s.commit.At(0)
	if err == nil {
		copy(key[:], first.Head().Key)
	}
	return key, err
}
