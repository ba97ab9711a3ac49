package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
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

// startThroughOrigin joins the journal at the origin, or starts one there.
func (j *Journal) startThroughOrigin(w gitdb.Writer) error {
	origin := gitcmd.Remote(j.opts.Origin)
	for {
		found, err := j.bootstrap(j.life, w, origin)
		if err == nil && found {
			_, err = j.ensureKey() // So that there is a key to admit.
			return err
		} else if err != nil {
			return err
		}
		err = j.writeGenesis(w, func(ours *Snapshot) error {
			ctx, cancel := context.WithTimeout(j.life, originTimeout)
			defer cancel()
			_, err := j.publish(ctx, origin, ours)
			return err
		})
		if !errors.Is(err, errLostRace) {
			return err
		}
	}
}

// commitThroughOrigin runs a batch until the origin takes it. A batch that adds
// nothing is run again too if the origin has newer entries, since they may change its answer.
func (j *Journal) commitThroughOrigin(w gitdb.Writer, origin gitcmd.Remote, batch []*request) error {
	time.Sleep(time.Until(j.turns.notBefore))
	ctx, cancel := context.WithTimeout(j.publishing, originTimeout)
	defer cancel()
	for current := false; ; current = true {
		var theirs *Snapshot
		added, err := j.commitOnce(w, batch, func(ours *Snapshot) (err error) {
			if theirs, err = j.publish(ctx, origin, ours); err == nil {
				j.originFailure.Store(nil)
			} else if !errors.Is(err, errLostRace) {
				j.originFailure.Store(new(err))
			}
			return err
		})
		if !errors.Is(err, errLostRace) {
			if err != nil || added || current {
				return err
			}
			if theirs, err = j.fetch(ctx, origin); err != nil {
				return err
			}
		}
		ours, err := j.Tip()
		if err != nil {
			return err
		}
		if moved, err := j.catchUp(ctx, w, origin, ours, theirs); err != nil || !moved && !added {
			return err
		}
	}
}

// publish makes ours the origin's tip, or returns errLostRace with the tip that
// is there instead. When a push fails, the origin's history says whether it
// landed; if that still ends before ours, pushing the same commit again is safe.
func (j *Journal) publish(ctx context.Context, origin gitcmd.Remote, ours *Snapshot) (*Snapshot, error) {
	var inDoubt bool
	var failure error
	for range pushAttempts {
		start := time.Now()
		push, cancel := context.WithTimeout(ctx, pushTimeout)
		mayHaveLanded, pushErr := j.repo.Git.Push(push, origin, ours.head.id())
		cancel()
		if pushErr == nil {
			j.turns.won(time.Since(start))
			j.heardAt(start)
			return nil, nil
		}
		inDoubt, failure = inDoubt || mayHaveLanded, pushErr

		theirs, err := j.fetch(ctx, origin)
		if errors.Is(err, ErrRefused) {
			failure = err
		}
		if err != nil || theirs == nil {
			continue
		}
		landed, err := theirs.holds(ours.head)
		if landed {
			return nil, nil
		}
		var stillOpen bool
		if err == nil {
			stillOpen, err = ours.holds(theirs.head)
		}
		if err != nil {
			failure = err
		} else if !stillOpen {
			return theirs, errLostRace
		}
	}
	if inDoubt {
		return nil, fmt.Errorf("%w: %w", ErrUncertain, failure)
	}
	return nil, failure
}
