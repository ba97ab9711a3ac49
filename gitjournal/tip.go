package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"oath/gitjournal/internal/gitdb"
)

// Tip returns the latest snapshot, whichever process wrote it. It first verifies
// the entries that this user has not verified in this folder before, as Verify
// checks a chain. If one fails, the error is a *Tampering.
//
// Every object is hashed as it is read, so a verified commit fixes all that is
// reached from it: its files, its parents and its skip links.
func (j *Journal) Tip() (*Snapshot, error) {
	tip, err := j.verifiedTip()
	if tampering, found := errors.AsType[*Tampering](err); found && j.opts.SoundPart && tampering.Sound != nil {
		return tampering.Sound, nil
	}
	return tip, err
}

// Tampering returns what is wrong with the branch, or nil if all of it verifies.
func (j *Journal) Tampering() (*Tampering, error) {
	_, err := j.verifiedTip()
	if tampering, found := errors.AsType[*Tampering](err); found {
		return tampering, nil
	}
	return nil, err
}

// verifiedTips is what this process knows to be sound, or not to be.
type verifiedTips struct {
	last atomic.Pointer[Snapshot]
	// next is sound, and the holder of the write lock is moving the branch to it.
	next atomic.Pointer[Snapshot]

	mu sync.Mutex // held while verifying
	// A failure is kept for a while, since finding it may take a walk of the whole
	// history. It is not kept for good, since a missing object may arrive.
	failure      *Tampering
	failureUntil time.Time
}

func (t *verifiedTips) at(id gitdb.ID) *Snapshot {
	for _, tip := range [...]*Snapshot{t.last.Load(), t.next.Load()} {
		if tip != nil && tip.head.id() == id {
			return tip
		}
	}
	return nil
}

func (j *Journal) verifiedTip() (*Snapshot, error) {
	id, err := j.tipID()
	if err != nil {
		return nil, err
	}
	t := &j.tips
	if tip := t.at(id); tip != nil {
		return tip, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := t.last.Load() // The branch reached it before the next line reads it again.
	if id, err = j.tipID(); err != nil {
		return nil, err
	}
	if tip := t.at(id); tip != nil {
		return tip, nil
	}
	if t.failure != nil && t.failure.tip() == id && time.Now().Before(t.failureUntil) {
		return nil, t.failure
	}
	start := time.Now()
	tip, err := j.verifyUpTo(id)
	if err == nil && seen != nil {
		if err := j.checkExtends(tip, seen.head); err != nil {
			return nil, err
		}
	}
	if err == nil {
		t.last.Store(tip)
	}
	t.failure, _ = errors.AsType[*Tampering](err)
	t.failureUntil = time.Now().Add(10 * time.Since(start))
	return tip, err
}

// checkExtends refuses a history that has lost an entry which this process has seen,
// since all that the process has worked out, and would cache, may rest on that entry.
func (j *Journal) checkExtends(tip *Snapshot, seen *commit) error {
	if held, err := tip.holds(seen); held || err != nil {
		return err
	}
	return fmt.Errorf("%w: %s no longer holds entry %d (commit %.12s), which this process has read; if an earlier copy was put there on purpose, restart the process",
		ErrRewritten, j.repo.Dir, seen.Seq, seen.Commit)
}

// slowToVerify is how many entries take long enough that the user should hear why.
const slowToVerify = 20_000

// verifyUpTo verifies the entries between a commit that is known to be sound and id.
func (j *Journal) verifyUpTo(id gitdb.ID) (*Snapshot, error) {
	v := &verifier{journal: j}
	tip, tipErr := j.snapshot(j.reader, id)
	var done uint64
	for _, known := range []*Snapshot{j.tips.last.Load(), j.lastVerified()} {
		if known == nil {
			continue
		}
		if tipErr == nil {
			// The tip may be an entry of the verified history. Only verified links are followed to find out.
			if held, _ := known.holds(tip.head); held {
				return tip, nil
			}
		}
		v.sound, done = append(v.sound, known.head.id()), max(done, known.head.Seq)
	}
	if tipErr == nil && tip.head.Seq > done+slowToVerify {
		j.opts.Logger.Info("verifying the history before its first use", "entries", tip.head.Seq-done)
	}
	if err := v.checkChain(context.Background(), id); err != nil {
		return nil, err
	}
	if first := v.walk.landmarks[0]; first != nil {
		if err := j.checkFirstKey(first.Key); err != nil {
			v.report(0, first.id(), FaultUntrusted, "%v", err)
		} else if !slices.ContainsFunc(v.findings, func(f Finding) bool { return f.Commit == first.Commit }) {
			j.noteFirstKey(first.Key)
		}
	}
	if len(v.findings) > 0 {
		tampering := v.tampering(id)
		if tampering.Sound != nil {
			j.noteVerified(tampering.Sound.head)
		}
		return nil, tampering
	}
	tip = &Snapshot{j, j.reader, v.walk.newest}
	j.noteVerified(tip.head)
	return tip, nil
}

// unverifiedTip is for the checks themselves. Nothing that it leads to may be shown as true.
func (j *Journal) unverifiedTip() (*Snapshot, error) {
	id, err := j.tipID()
	if err != nil {
		return nil, err
	}
	return j.snapshot(j.reader, id)
}

func (j *Journal) tipID() (gitdb.ID, error) {
	id, err := gitdb.ReadRef(j.repo.GitDir, j.ref)
	if errors.Is(err, gitdb.ErrNoRef) {
		return id, gitdb.Damaged("%s is gone from %s", j.ref, j.repo.Dir)
	}
	return id, err
}
