// Package history reads earlier entries of a store's journal, and resolves references.
//
// A [Snapshot] is a ledger.State that knows its place in the journal, so it can reach earlier entries.
// Each entry about a name links to the previous one, so reading a name's history is quick however long
// the journal is. A [Version] is what a reference resolves to: one object, under one name.
package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/internal/parallel"
	"oath/store/ledger"
)

// NotFoundError says that a name, hash or entry does not exist.
type NotFoundError struct{ Message string }

func (e *NotFoundError) Error() string { return e.Message }

// Snapshot is the store just after one entry. The zero Snapshot is an empty store.
type Snapshot struct {
	ledger.State
	commit *gitjournal.Snapshot
}

// Of reads a snapshot of the journal as a store.
func Of(commit *gitjournal.Snapshot) Snapshot { return Snapshot{ledger.StateOf(commit), commit} }

// Tip returns the store as it stands now. A nil journal is an empty store.
func Tip(journal *gitjournal.Journal) (Snapshot, error) {
	if journal == nil {
		return Snapshot{}, nil
	}
	tip, err := journal.Tip()
	if err != nil {
		return Snapshot{}, err
	}
	return Of(tip), nil
}

// Checkpoint identifies the store and the snapshot's last entry.
func (s Snapshot) Checkpoint() gitjournal.Checkpoint {
	if s.commit == nil {
		return gitjournal.Checkpoint{}
	}
	return s.commit.Head().Checkpoint()
}

// Step is an entry and the store just after it.
type Step struct {
	*ledger.Entry
	After Snapshot
}

func stepOf(commit *gitjournal.Snapshot, err error) (*Step, error) {
	if err != nil {
		return nil, err
	}
	entry, err := ledger.ParseEntry(commit.Head())
	return &Step{entry, Of(commit)}, err
}

// At returns the entry seq.
func (s Snapshot) At(seq uint64) (*Step, error) {
	if s.commit == nil || seq > s.commit.Head().Seq {
		return nil, &NotFoundError{fmt.Sprintf("there is no entry %d", seq)}
	}
	return stepOf(s.commit.At(seq))
}

// Since yields the entries after seq, oldest first. The store must not be empty.
func (s Snapshot) Since(seq uint64) iter.Seq2[*Step, error] {
	return func(yield func(*Step, error) bool) {
		for commit, err := range s.commit.Range(seq+1, s.commit.Head().Seq) {
			if !yield(stepOf(commit, err)) {
				return
			}
		}
	}
}

// Past yields the entries about a name, newest first.
func (s Snapshot) Past(name *ledger.Name) iter.Seq2[*Step, error] {
	return func(yield func(*Step, error) bool) {
		for from, seq := s, name.Last; seq != 0; {
			past, err := from.At(seq)
			if !yield(past, err) || err != nil {
				return
			}
			from, seq = past.After, past.Link
		}
	}
}

// Latest returns the newest entry about a name that matches, or nil.
func (s Snapshot) Latest(name string, matches func(*ledger.Entry) bool) (*Step, error) {
	record, err := s.Name(name)
	if err != nil {
		return nil, err
	}
	for past, err := range s.Past(record) {
		if err != nil {
			return nil, err
		}
		if matches(past.Entry) {
			return past, nil
		}
	}
	return nil, nil
}

// Countdown yields every entry from seq down to 1. It reads ahead in parallel. If expected is not 0,
// it is how many entries the caller is likely to want, and the first read is about that long.
func (s Snapshot) Countdown(seq uint64, expected int) iter.Seq2[*Step, error] {
	const widest = 4096
	return func(yield func(*Step, error) bool) {
		for width := uint64(min(cmp.Or(expected, widest), widest) + 2); seq > 0; width = min(2*width, widest) {
			window, err := s.Steps(seq, int(min(width, seq)))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, past := range window {
				if !yield(past, nil) {
					return
				}
			}
			seq -= uint64(len(window))
		}
	}
}

// Steps returns count entries from seq down, newest first. It reads them on all cores.
func (s Snapshot) Steps(seq uint64, count int) ([]*Step, error) {
	window := make([]*Step, count)
	// Seeking to an entry costs as much as reading a few dozen in a row, so each core reads one long run.
	const shortestRun = 64
	stride := max(shortestRun, len(window)/runtime.GOMAXPROCS(0)+1)
	runs := slices.Collect(slices.Chunk(window, stride))
	return window, parallel.Each(context.Background(), runs, func(_ context.Context, i int, run []*Step) (err error) {
		for from, n := s, 0; n < len(run); from, n = run[n].After, n+1 {
			if run[n], err = from.At(seq - uint64(i*stride+n)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Reaching returns the state of a journal at an audited entry. The journal may have
// grown since, but it must be sound and must hold that entry.
func Reaching(journal *gitjournal.Journal, head gitjournal.Checkpoint) (Snapshot, error) {
	tip, err := journal.Tip()
	if err == nil && tip.Head().Seq > head.Seq {
		tip, err = tip.At(head.Seq)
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

// Restored returns the binding that a put brings back, or nil if it is no revert.
func (s Snapshot) Restored(put *ledger.Entry) (*ledger.Binding, error) {
	if put.Restores == 0 {
		return nil, nil
	}
	past, err := s.At(put.Restores)
	if err != nil {
		return nil, err
	} else if !past.Binds() || past.Name != put.Name {
		return nil, fmt.Errorf("entry %d did not bind %s", put.Restores, put.Name)
	}
	name, err := past.After.Name(past.Name)
	if err != nil {
		return nil, err
	}
	return name.Binding, nil
}

// Before returns the state that an entry was decided on.
func (step *Step) Before() (Snapshot, error) {
	parent, err := step.After.commit.Parent()
	if err != nil {
		return Snapshot{}, err
	}
	return Of(parent), nil
}

// SignedCommit returns the git commit of the entry seq.
func (s Snapshot) SignedCommit(seq uint64) ([]byte, error) {
	past, err := s.At(seq)
	if err != nil {
		return nil, err
	}
	return past.After.commit.SignedCommit()
}

// Together returns the moves that await approval as one, given the first. They
// were written in one batch, with only evidence and the outcomes of proofs between them.
func (s Snapshot) Together(first uint64) (moves []*Step, err error) {
	for step, err := range s.Since(first - 1) {
		if err != nil {
			return nil, err
		} else if step.Together == first && step.Kind != ledger.KindBind {
			moves = append(moves, step)
		} else if step.Together != first && step.Kind != ledger.KindEqual && step.Kind != ledger.KindVerdict {
			break
		}
	}
	return moves, nil
}
