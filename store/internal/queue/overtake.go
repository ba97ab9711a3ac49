package queue

// Workers take the queue in order, so one author's hard proofs would keep every
// other author waiting. A quick lane beside them lets the easy ones past.

import (
	"context"
	"errors"
	"maps"
	"time"

	"oath/store/internal/contain"
)

const (
	// quickTime is all that the quick lane spends on one entry.
	quickTime = 3 * time.Second
	// quickInterval is how long workers have to clear the queue unaided.
	quickInterval = time.Second
	// quickReach is how far into the queue the quick lane looks.
	quickReach = 1024
)

// ServeAhead gives work a short time on each author's oldest entry, if that waits
// behind another author's. It tries each once, and returns when ctx ends.
func (q *Queue) ServeAhead(ctx context.Context, work Worker) {
	tried := map[uint64]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(quickInterval):
		}
		// An entry that fails here fails in Serve too, which reports it.
		if err := contain.Run(func() error { return q.overtake(ctx, work, tried) }); err != nil {
			q.logger.Debug("the quick lane left an entry pending", "error", err)
		}
	}
}

func (q *Queue) overtake(ctx context.Context, work Worker, tried map[uint64]bool) error {
	for ctx.Err() == nil {
		seq, err := q.nextOvertaker(tried)
		if seq == 0 {
			return err
		}
		tried[seq] = true
		limited, cancel := context.WithTimeout(ctx, quickTime)
		_, err = q.offer(limited, seq, work)
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}

// nextOvertaker returns 0 if no entry may overtake. None passes an entry of the
// same author or for the same name, whose order decides what is bound.
func (q *Queue) nextOvertaker(tried map[uint64]bool) (uint64, error) {
	now, queue, err := q.waiting()
	if err != nil || len(queue) < 2 {
		return 0, err
	}
	maps.DeleteFunc(tried, func(seq uint64, _ bool) bool { return seq < queue[0] })
	parties, names := map[string]bool{}, map[string]bool{}
	for i, seq := range queue[:min(len(queue), quickReach)] {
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
