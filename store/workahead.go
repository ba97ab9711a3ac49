package store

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

// WorkAhead gives each author's oldest pending entry one short search, if it
// waits behind another author's, and settles it if that proves or falsifies it.
// The rest are left to Work. It returns when ctx ends.
func (s *Store) WorkAhead(ctx context.Context, opts WorkOptions) {
	opts.quick = true
	tried := map[uint64]bool{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(quickInterval):
		}
		// An entry that fails here fails in Work too, which reports it.
		if err := contain.Run(func() error { return s.overtake(ctx, opts, tried) }); err != nil {
			s.logger.Debug("the quick lane left an entry pending", "error", err)
		}
	}
}

func (s *Store) overtake(ctx context.Context, opts WorkOptions, tried map[uint64]bool) error {
	for ctx.Err() == nil {
		seq, err := s.nextOvertaker(tried)
		if seq == 0 {
			return err
		}
		tried[seq] = true
		limited, cancel := context.WithTimeout(ctx, quickTime)
		_, err = s.workOn(limited, seq, opts)
		if cancel(); err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}

// nextOvertaker returns 0 if no entry may overtake. None passes an entry of the
// same author or for the same name, whose order decides what is bound.
func (s *Store) nextOvertaker(tried map[uint64]bool) (uint64, error) {
	view, err := s.View()
	if err != nil {
		return 0, err
	}
	queue, err := view.queued()
	if err != nil || len(queue) < 2 {
		return 0, err
	}
	maps.DeleteFunc(tried, func(seq uint64, _ bool) bool { return seq < queue[0] })
	parties, names := map[string]bool{}, map[string]bool{}
	for i, seq := range queue[:min(len(queue), quickReach)] {
		put, err := view.at(seq)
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
