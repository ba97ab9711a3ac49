package replication

import (
	"context"
	"errors"
	"fmt"
	"time"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

const (
	// originTimeout bounds one commit through an origin, lost races included.
	originTimeout = 2 * time.Minute
	pushTimeout   = 45 * time.Second
	pushAttempts  = 3

	// A writer whose push was refused must fetch before it can push again, so a busy
	// writer could keep it out for good. After this many pushes a writer therefore
	// pauses, for as long as a few pushes take.
	winsBeforeGap = 8
	gapInPushes   = 4
)

// errLostRace means that another writer's entry took the place of ours.
var errLostRace = errors.New("another writer got to the origin first")

// turnTaking makes a writer pause now and then, so that others reach the origin.
// It belongs to the holder of the write lock.
type turnTaking struct {
	wins      int
	notBefore time.Time
}

func (t *turnTaking) won(took time.Duration) {
	if t.wins++; t.wins%winsBeforeGap == 0 {
		t.notBefore = time.Now().Add(gapInPushes * min(took, time.Second))
	}
}

// A Publisher must accept a new tip before the branch moves to it.
type Publisher func(*Tip) error

// JoinOrigin gives a new repository the journal at the origin. If there is none, it starts one
// there with writeFirst.
func (r *Remotes) JoinOrigin(w gitdb.Writer, origin gitcmd.Remote, writeFirst func(Publisher) error) error {
	for {
		theirs, err := r.fetch(r.publishing, origin)
		if err != nil {
			return err
		} else if theirs != nil {
			return r.history.Adopt(r.publishing, w, origin, nil, theirs)
		}
		err = writeFirst(func(ours *Tip) error {
			ctx, cancel := context.WithTimeout(r.publishing, originTimeout)
			defer cancel()
			_, err := r.publish(ctx, origin, ours)
			return err
		})
		if !errors.Is(err, errLostRace) {
			return err
		}
	}
}

// Commit runs a write. If the folder has an origin, it runs it until the origin takes it; otherwise
// the Publisher is nil. A write that adds nothing is run again too if the origin has newer entries,
// since they may change its answer.
func (r *Remotes) Commit(w gitdb.Writer, write func(Publisher) (added bool, err error)) error {
	origin, err := r.repo.Remote(repo.OriginFile)
	if err != nil {
		return err
	} else if origin == "" {
		_, err = write(nil)
		return err
	}
	if err := r.repo.MarkOriginal(); err != nil { // A folder from the first release lacks this mark.
		return fmt.Errorf("nothing was recorded: %w", err)
	}
	time.Sleep(time.Until(r.turns.notBefore))
	ctx, cancel := context.WithTimeout(r.publishing, originTimeout)
	defer cancel()
	for current := false; ; current = true {
		var theirs *Tip
		added, err := write(func(ours *Tip) (err error) {
			if theirs, err = r.publish(ctx, origin, ours); err == nil {
				r.originFailure.Store(nil)
			} else if !errors.Is(err, errLostRace) {
				r.originFailure.Store(new(err))
			}
			return err
		})
		if !errors.Is(err, errLostRace) {
			if err != nil || added || current {
				return err
			}
			if theirs, err = r.fetch(ctx, origin); err != nil {
				return err
			}
		}
		ours, err := r.history.Verified()
		if err != nil {
			return err
		}
		if moved, err := r.catchUp(ctx, w, origin, ours, theirs); err != nil || !moved && !added {
			return err
		}
	}
}

// publish makes ours the origin's tip, or returns errLostRace with the tip that
// is there instead. When a push fails, the origin's history says whether it
// landed; if that still ends before ours, pushing the same commit again is safe.
func (r *Remotes) publish(ctx context.Context, origin gitcmd.Remote, ours *Tip) (*Tip, error) {
	var inDoubt bool
	var failure error
	for range pushAttempts {
		start := time.Now()
		push, cancel := context.WithTimeout(ctx, pushTimeout)
		mayHaveLanded, pushErr := r.repo.Git.Push(push, origin, ours.ID)
		cancel()
		if pushErr == nil {
			r.turns.won(time.Since(start))
			r.heardAt(start)
			return nil, nil
		}
		inDoubt, failure = inDoubt || mayHaveLanded, pushErr

		theirs, err := r.fetch(ctx, origin)
		if errors.Is(err, ErrRefused) {
			failure = err
		}
		if err != nil || theirs == nil {
			continue
		}
		landed, err := theirs.Holds(ours)
		if landed {
			return nil, nil
		}
		var stillOpen bool
		if err == nil {
			stillOpen, err = ours.Holds(theirs)
		}
		if err != nil {
			failure = err
		} else if !stillOpen {
			return theirs, errLostRace
		}
	}
	if inDoubt {
		return nil, fmt.Errorf("%w: %w", gitdb.ErrUncertain, failure)
	}
	return nil, failure
}
