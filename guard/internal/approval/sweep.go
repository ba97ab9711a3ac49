package approval

import (
	"context"
	"os"
	"slices"
	"time"

	"oath/gitjournal"
	"oath/guard/record"
)

// overdue returns the event that ends a call which nobody else will end.
func (q *Queue) overdue(c *record.Call, now time.Time, gone func(*record.Call) bool) (record.Event, bool) {
	orphaned := func() bool { return gone != nil && gone(c) || !q.alive(c.Guard) }
	switch {
	case c.IsExpired(now):
		return eventWithReason(record.Expired, "its time ran out"), true
	case c.Sent() && orphaned():
		event := eventWithReason(record.Unknown, "the guard that sent it recorded no reply")
		event.Untold = true
		return event, true
	case len(c.Approvers) > 0 && (c.Undecided() || c.Stage == record.Paused) && !q.alive(c.Guard):
		return eventWithReason(record.Expired, "its guard has stopped"), true
	}
	return record.Event{}, false
}

func eventWithReason(kind record.Kind, reason string) record.Event {
	return record.Event{Kind: kind, Facts: record.Facts{Reason: reason}}
}

// whyEnded says why a grant is no longer in force, or returns "".
func (q *Queue) whyEnded(g record.Grant, now time.Time) string {
	switch {
	case !g.Stands(now):
		return "its time ran out"
	case len(g.Approvers) > 0 && !q.alive(g.Guard):
		return "the guard that it was signed for has stopped"
	}
	return ""
}

// sweep ends the overdue calls, and removes the files that crashes have left behind. Those
// files are written only under the journal's lock, so it removes none that is still being
// written.
func (q *Queue) sweep(t *transaction, gone func(*record.Call) bool) error {
	for _, name := range q.list(pendingDir) {
		if t.find(func(c *record.Call) bool { return c.Undecided() && cardName(c.ID) == name }) == nil {
			q.erase(pendingDir, name)
		}
	}
	for _, c := range t.Open {
		if event, due := q.overdue(c, t.now, gone); due {
			if err := t.add(c, event); err != nil {
				return err
			}
		}
	}
	t.Open = slices.DeleteFunc(t.Open, func(c *record.Call) bool { return c.Stage == record.Ended })
	var active []record.Grant
	for _, g := range t.Grants {
		if reason := q.whyEnded(g, t.now); reason == "" {
			active = append(active, g)
		} else if err := g.Withdraw(t.Tx, "", reason); err != nil {
			return err
		}
	}
	t.Grants = active
	for _, name := range q.list(callersDir) {
		if t.Call(q.awaited(name)) == nil {
			q.erase(callersDir, name)
		}
	}
	for _, name := range q.list(guardsDir) {
		if !q.alive(name) {
			q.erase(guardsDir, name)
		}
	}
	return nil
}

// eraseDecided deletes the card of each call that the entries have run or ended.
func (q *Queue) eraseDecided(entries []*gitjournal.Entry) {
	for _, entry := range entries {
		event, err := record.EventOf(entry)
		if err == nil && slices.Contains([]record.Kind{record.Executing, record.RefusedByHuman, record.RefusedByGuard, record.Expired}, event.Kind) {
			q.erase(pendingDir, cardName(event.Call))
		}
	}
}

func (q *Queue) erase(folder, name string) {
	_ = os.Remove(q.path(folder, name)) // every later sweep tries again
}

func (q *Queue) list(folder string) []string { return list(q.path(folder)) }

func list(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder is made when first needed
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Sweep ends the overdue calls, if there are any.
func (q *Queue) Sweep(ctx context.Context) error {
	if due, err := q.needsSweep(nil); !due {
		return err
	}
	return q.transact(ctx, nil, nothing)
}

func nothing(*transaction) error { return nil }

// needsSweep reports whether a sweep has work to do. It takes no lock, and opens
// the record only if some call has been left pending or running.
func (q *Queue) needsSweep(gone func(*record.Call) bool) (bool, error) {
	cards := q.list(pendingDir)
	if len(cards)+len(q.list(guardsDir)) == 0 {
		return false, nil
	}
	view, err := q.Look()
	if err != nil {
		return false, err
	}
	undecided := 0
	for _, c := range view.Open {
		if _, due := q.overdue(c, time.Now(), gone); due {
			return true, nil
		}
		if c.Undecided() {
			undecided++
		}
	}
	return len(cards) > undecided || slices.ContainsFunc(view.Grants, func(g record.Grant) bool { return q.whyEnded(g, time.Now()) != "" }), nil
}
