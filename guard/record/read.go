package record

import (
	"fmt"
	"io/fs"
	"iter"

	"oath/gitjournal"
)

// Label is what entry 0 of a guard's record says that it is.
const Label = "oath guard record"

// Events yields the events in entries from to to, both included, oldest first. A snapshot
// from Journal.Tip has a verified chain. To check the order of events and the approvers'
// signatures too, call Verify.
func Events(s *gitjournal.Snapshot, from, to uint64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for at, err := range s.Range(from, to) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			if at.Head().Own() {
				continue
			}
			event, err := EventOf(at.Head())
			if err != nil {
				err = fmt.Errorf("entry %d: %w", event.Seq, err)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// Calls returns the calls whose REQUEST is among entries from to to, oldest
// first, each as far as it has come in s.
func Calls(s *gitjournal.Snapshot, from, to uint64) ([]*Call, error) {
	var calls []*Call
	open := map[string]*Call{}
	for event, err := range Events(s, from, s.Head().Seq) {
		if err != nil {
			return nil, err
		}
		if event.Kind == Request && event.Seq <= to {
			open[event.Call] = new(Call)
			calls = append(calls, open[event.Call])
		}
		if call := open[event.Call]; call != nil && !event.Kind.OfGrant() {
			if err := call.apply(event); err != nil {
				return nil, fmt.Errorf("entry %d: %w", event.Seq, err)
			}
			if call.Stage == Ended {
				delete(open, call.ID)
			}
		}
		if event.Seq >= to && len(open) == 0 {
			break
		}
	}
	return calls, nil
}

// CallByID returns one call. If there is none, the error matches fs.ErrNotExist.
func CallByID(s *gitjournal.Snapshot, id string) (*Call, error) {
	seq, err := ParseID(id)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	calls, err := Calls(s, seq, seq)
	if err != nil {
		return nil, err
	}
	if len(calls) == 0 {
		return nil, fmt.Errorf("call %s: %w", id, fs.ErrNotExist)
	}
	return calls[0], nil
}
