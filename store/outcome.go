package store

import (
	"context"
	"fmt"

	"oath/store/ledger"
)

// Outcome reports on the submission in entry seq: for a pending put, what has
// become of it by now.
func (v *View) Outcome(seq uint64) (Report, error) {
	entry, err := v.state.At(seq)
	if err != nil {
		return Report{}, err
	}
	if entry.Kind == ledger.KindUnbind {
		if entry.Status != ledger.StatusAwaiting {
			return unbindReport(entry.Entry), nil
		}
		last, err := v.lastOutcome(entry.Entry)
		if err != nil {
			return Report{}, err
		}
		return unbindReport(last), nil
	} else if !entry.HasSource() {
		return Report{}, fmt.Errorf("entry %d submitted no definition", seq)
	}
	text, err := v.defs.ReadStep(entry)
	if err != nil {
		return Report{}, err
	}
	last := entry.Entry
	if queued, err := v.state.Queued(seq); err != nil {
		return Report{}, err
	} else if (entry.Status == ledger.StatusPending || entry.Status == ledger.StatusAwaiting) && !queued {
		if last, err = v.lastOutcome(last); err != nil {
			return Report{}, err
		}
	}
	record, err := v.state.Record(entry.Object)
	if err == nil {
		err = record.Fits(text.Def)
	}
	if err != nil {
		return Report{}, err
	}
	return reportOf(last, text, record.Verdicts), nil
}

// Await waits until entry seq is no longer pending, and returns its outcome. If ctx ends first, it
// returns the pending report. It proves nothing itself, so a worker must be running.
func (s *Store) Await(ctx context.Context, seq uint64) (Report, error) {
	state, err := s.queue.Await(ctx, seq)
	if err != nil {
		return Report{}, err
	}
	return s.viewOf(state).Outcome(seq)
}
