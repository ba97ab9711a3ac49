package queue

// Workers take the queue in order, so one author's hard proofs would keep every other author waiting.
// This file runs one more worker, which makes a short attempt at entries further back.

import (
	"context"
	"errors"
	"maps"
	"time"

	"oath/store/internal/contain"
)

const (
	// aheadTimeout bounds the attempt on one entry.
	aheadTimeout = 3 * time.Second
	// aheadInterval is the pause between rounds, in which the other workers may well clear the queue.
	aheadInterval = time.Second
	// aheadEntries is how far into the queue it looks.
	aheadEntries = 1024
)

// ServeAhead gives work a short time on each author's oldest entry, if that waits
// behind another author's. It tries each once, and returns when ctx ends.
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
