package store

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/cachefile"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Event is a journal entry as listings show it.
type Event struct {
	Seq uint64 `json:"seq"`
	// Time is, for an imported entry, the time that the other store gave it.
	Time   time.Time      `json:"time"`
	Author string         `json:"author"`
	Auth   principal.Auth `json:"auth,omitempty"`
	Kind   ledger.Kind    `json:"kind"`
	Name   string         `json:"name"`
	Status ledger.Status  `json:"status"`
	Hash   core.Hash      `json:"hash,omitzero"`
	// Prev is the hash that the name held, if the entry moved it.
	Prev    core.Hash           `json:"prev,omitzero"`
	Commit  gitjournal.CommitID `json:"commit"`
	Level   ledger.Level        `json:"level,omitempty"`
	Grounds []policy.Rule       `json:"grounds,omitempty"`
	Context core.Hash           `json:"context,omitzero"`
	// Pending is the entry that this one settles.
	Pending uint64 `json:"pending,omitzero"`
	// Other is the waived mutant, or the second definition of a cross-check.
	Other core.Hash `json:"other,omitzero"`
	// From and To are the other name of a rename, and Restores the entry that a revert brings back.
	From     string `json:"renamed_from,omitempty"`
	To       string `json:"renamed_to,omitempty"`
	Restores uint64 `json:"restores,omitzero"`
	// Enveloped says that the entry carries an envelope. Audit and Explain verify it.
	Enveloped bool   `json:"enveloped,omitzero"`
	Imported  bool   `json:"imported,omitzero"`
	Note      string `json:"note,omitempty"`
}

func eventOf(e *ledger.Entry) Event {
	event := Event{
		Seq: e.Seq, Time: e.Time.UTC(), Author: e.By.Name, Auth: e.By.Auth, Kind: e.Kind, Name: e.Name, Status: e.Status,
		Hash: e.Object, Commit: e.Commit, Level: e.Level, Grounds: e.Grounds, Context: e.Context, Pending: e.Pending,
		Other: e.Other, Enveloped: e.Envelope != nil, Imported: e.Origin != nil, Note: e.Note,
		From: e.From, To: e.To, Restores: e.Restores,
	}
	if e.Revises() || e.Unbinds() {
		event.Prev = e.Parent
	}
	if event.Imported {
		event.Time = e.Origin.Time
	}
	return event
}

// LogQuery selects entries. Its zero value selects all.
type LogQuery struct {
	// Name is a name, or a reference to an object, which stands for its name.
	Name   string
	Status ledger.Status
	// Author is a principal's name, or a key or its first 8 digits or more, which includes its tokens.
	Author string
	// Limit, if not 0, keeps only the newest entries before the entry Before,
	// which is 0 for the end of the journal.
	Limit  int
	Before uint64
}

func (q LogQuery) isBy(p principal.Principal) bool {
	const shortestKey = 8
	_, keyed := p.Key()
	return q.Author == "" || p.Name == q.Author || keyed && len(q.Author) >= shortestKey && strings.HasPrefix(p.Name, strings.ToLower(q.Author))
}

func (q LogQuery) selects(e Event) bool {
	return (q.Before == 0 || e.Seq < q.Before) && (q.Status == "" || e.Status == q.Status) && q.isBy(principal.Principal{Name: e.Author, Auth: e.Auth})
}

// Log returns entries, oldest first, and the Before of the page that precedes
// them, which is 0 if there is none.
func (v *View) Log(q LogQuery) (events []Event, earlier uint64, err error) {
	entries, err := v.newestFirst(q)
	if err != nil {
		return nil, 0, err
	}
	events = []Event{}
	for past, err := range entries {
		if err != nil {
			return nil, 0, err
		}
		event := eventOf(past.Entry)
		if !q.selects(event) {
			continue
		}
		if q.Limit > 0 && len(events) == q.Limit {
			earlier = events[len(events)-1].Seq
			break
		}
		events = append(events, event)
	}
	slices.Reverse(events)
	return events, earlier, nil
}

const (
	// The events of each run of this many entries are cached in a file, since reading
	// their commits takes ten times as long.
	eventsPerFile = 1024
	// A file is written again once it lacks this many.
	saveEventsAfter = 64
)

// LogAfter reads the journal from its start, a page at a time. It returns some of the entries
// that follow the entry after, oldest first, and the after of the next page, which is 0 if there is
// none. A page may be empty though another follows. The query must have no Name.
func (v *View) LogAfter(q LogQuery, after uint64) (events []Event, next uint64, err error) {
	if q.Name != "" {
		return nil, 0, errors.New("the entries about a name can only be paged from the newest")
	}
	if after >= v.Checkpoint().Seq {
		return []Event{}, 0, nil
	}
	if events, err = v.eventsOfFile(after / eventsPerFile); err != nil {
		return nil, 0, err
	}
	next = events[len(events)-1].Seq
	events = slices.DeleteFunc(events[after%eventsPerFile:], func(e Event) bool { return !q.selects(e) })
	if q.Limit > 0 && len(events) > q.Limit {
		events, next = events[:q.Limit], events[q.Limit-1].Seq
	}
	if next == v.Checkpoint().Seq {
		next = 0
	}
	return events, next, nil
}

// eventsOfFile returns the events of one run of entries, from its file as far as that goes.
func (v *View) eventsOfFile(number uint64) ([]Event, error) {
	before, path := number*eventsPerFile, cachefile.Path(v.store.journal, fmt.Sprint("log-1-", number))
	last := min(before+eventsPerFile, v.Checkpoint().Seq)
	var events []Event
	saved, ok := cachefile.Load(path, v.state, func(chunk []Event) { events = chunk })
	if !ok || saved.Seq > last || saved.Seq != before+uint64(len(events)) {
		events = nil
	}
	known := len(events)
	events = slices.Grow(events, int(last-before)-known)
	steps, err := v.state.Steps(last, int(last-before)-known)
	if err != nil {
		return nil, err
	}
	for _, step := range slices.Backward(steps) {
		events = append(events, eventOf(step.Entry))
	}
	if len(steps) >= saveEventsAfter || len(steps) > 0 && len(events) == eventsPerFile {
		if err := cachefile.Save(path, steps[0].After.Checkpoint(), slices.Values([][]Event{events})); err != nil {
			v.store.logger.Debug("the log's cache was not saved", "error", err)
		}
	}
	return events, nil
}

func (v *View) newestFirst(q LogQuery) (iter.Seq2[*history.Step, error], error) {
	start := v.Checkpoint().Seq
	if q.Before != 0 {
		start = min(start, q.Before)
	}
	if q.Name == "" {
		return v.state.Countdown(start, q.Limit), nil
	}
	name, err := v.state.Name(q.Name)
	if err != nil {
		return nil, err
	}
	if name.Last == 0 {
		if h, err := v.state.CompleteHash(q.Name); err != nil {
			return nil, err
		} else if !h.IsZero() {
			name.Name = v.defs.Label(h).Name
		}
	}
	// The state at the start of the page knows the name's last entry up to there.
	if start == 0 {
		return v.state.Past(&ledger.Name{}), nil
	}
	then, err := v.state.At(start)
	if err == nil {
		name, err = then.After.Name(name.Name)
	}
	if err != nil {
		return nil, err
	}
	return then.After.Past(name), nil
}

// Entry is one journal entry in full.
type Entry struct {
	Event
	// SignedBy is the author's key if the envelope verifies, and EnvelopeFault
	// says why an envelope does not.
	SignedBy      principal.Key `json:"signed_by,omitzero"`
	EnvelopeFault string        `json:"envelope_fault,omitempty"`
}

// Entry returns the entry seq.
func (v *View) Entry(seq uint64) (*Entry, error) {
	past, err := v.state.At(seq)
	if err != nil {
		return nil, err
	}
	entry := &Entry{Event: eventOf(past.Entry)}
	if entry.SignedBy, err = past.SignedBy(); err != nil && past.Envelope != nil {
		entry.EnvelopeFault = err.Error()
	}
	return entry, nil
}
