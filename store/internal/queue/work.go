package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"oath/store/internal/contain"
	"oath/store/internal/history"
)

const (
	// pollInterval is how soon another process's entry is noticed.
	pollInterval = 100 * time.Millisecond
	// retryInterval is the pause before an entry whose search failed is tried again.
	retryInterval = 10 * time.Second
)

// A Worker tries to give a claimed entry its outcome, and reports whether it did.
type Worker func(context.Context, *Claim) (settled bool, err error)

// Drain gives work the free entries, oldest first, until a pass settles none. If
// only is not empty, it keeps to those. An entry on which work fails stays pending.
func (q *Queue) Drain(ctx context.Context, only []uint64, work Worker) error {
	return q.drain(ctx, only, work, map[uint64]time.Time{})
}

// Serve drains the queue again and again until ctx ends. It logs a failure, and
// tries that entry again later.
func (q *Queue) Serve(ctx context.Context, only []uint64, work Worker) {
	failed := map[uint64]time.Time{}
	for ctx.Err() == nil {
		maps.DeleteFunc(failed, func(_ uint64, at time.Time) bool { return time.Since(at) > retryInterval })
		if err := q.drain(ctx, only, work, failed); err != nil && ctx.Err() == nil {
			q.logger.Error("an entry stays pending", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-q.wake:
		case <-time.After(pollInterval):
		}
	}
}

// Wake tells Serve that there is a new entry, sooner than it would look.
func (q *Queue) Wake() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

func (q *Queue) drain(ctx context.Context, only []uint64, work Worker, failed map[uint64]time.Time) (failures error) {
	for progress := true; progress && ctx.Err() == nil; {
		progress = false
		_, waiting, err := q.waiting()
		if err != nil {
			return err
		}
		for _, seq := range waiting {
			if _, failedRecently := failed[seq]; failedRecently || ctx.Err() != nil || len(only) > 0 && !slices.Contains(only, seq) {
				continue
			}
			settled, err := q.claimAndWork(ctx, seq, work)
			if progress = progress || settled; err != nil {
				failed[seq], failures = time.Now(), errors.Join(failures, fmt.Errorf("pending entry %d: %w", seq, err))
			}
		}
	}
	return cmp.Or(failures, ctx.Err())
}

func (q *Queue) waiting() (now history.Snapshot, seqs []uint64, err error) {
	if now, err = history.Tip(q.journal); err == nil {
		seqs, err = now.Queue()
	}
	return now, seqs, err
}

// claimAndWork gives work the entry seq, unless another worker has it.
func (q *Queue) claimAndWork(ctx context.Context, seq uint64, work Worker) (settled bool, err error) {
	err = contain.Run(func() error {
		claim, err := q.Claim(seq)
		if claim != nil {
			defer claim.Release()
			settled, err = work(ctx, claim)
		}
		return err
	})
	return settled, err
}

const (
	// aheadTimeout bounds the attempt on one entry.
	aheadTimeout = 3 * time.Second
	// aheadInterval is the pause between rounds, in which the other workers may well clear the queue.
	aheadInterval = time.Second
	// aheadEntries is how far into the queue it looks.
	aheadEntries = 1024
)

// ServeAhead gives work a short time on each author's oldest entry, if that waits
// behind another author's. Workers take the queue in order, so one author's hard proofs would
// otherwise keep every other author waiting. It tries each entry once, and returns when ctx ends.
func (q *Queue) ServeAhead(ctx context.Context, work Worker) {
	tried := map[uint64]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(aheadInterval):
		}
		// An entry that fails here fails in Serve too, which reports it.
		if err := contain.Run(func() error { return q.tryAhead(ctx, work, tried) }); err != nil {
			q.logger.Debug("the quick lane left an entry pending", "error", err)
		}
	}
}

func (q *Queue) tryAhead(ctx context.Context, work Worker, tried map[uint64]bool) error {
	for ctx.Err() == nil {
		seq, err := q.nextAhead(tried)
		if seq == 0 {
			return err
		}
		tried[seq] = true
		limited, cancel := context.WithTimeout(ctx, aheadTimeout)
		_, err = q.claimAndWork(limited, seq, work)
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}

// nextAhead returns the next entry to try out of order, or 0. An entry never passes one by the same
// author or for the same name, since their order decides what is bound.
func (q *Queue) nextAhead(tried map[uint64]bool) (uint64, error) {
	now, queue, err := q.waiting()
	if err != nil || len(queue) < 2 {
		return 0, err
	}
	maps.DeleteFunc(tried, func(seq uint64, _ bool) bool { return seq < queue[0] })
	parties, names := map[string]bool{}, map[string]bool{}
	for i, seq := range queue[:min(len(queue), aheadEntries)] {
		put, err := now.At(seq)
		if err != nil {
			return 0, err
		}
		if i > 0 && !tried[seq] && !parties[put.By.Party()] && !names[put.Name] {
			return seq, nil
		}
		parties[put.By.Party()], names[put.Name] = true, true
	}
	return 0, nil
}
