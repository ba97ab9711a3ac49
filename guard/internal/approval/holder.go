package approval

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"oath/guard/internal/rules"
	"oath/guard/record"
)

// A Config holds the settings that a guard applies to every call.
type Config struct {
	Policy rules.Policy
	record.Terms
	Command []byte        // says which server this is; only its digest is recorded
	Expiry  time.Duration // of a request
}

// A Holder submits one guard's calls to a queue, and records their outcomes. It is safe for concurrent use.
type Holder struct {
	queue  *Queue
	config Config
	id     string

	mu   sync.Mutex
	lock *flock.Flock // taken with the first call, and held until Close
	// tickets say, for each call that this guard put to approvers, exactly what it asked. With
	// approvers, a call runs only if its ticket matches, and running it deletes the ticket.
	// Tickets are never on disk, so whoever rewrites the record can stop a call, but cannot
	// start one.
	tickets     map[string]string
	sent        map[string]bool // the calls that it has sent, and whose outcome is not yet recorded
	grantActive map[string]bool // the signed grants that it has seen, and whether each is still in force
	sealed      map[int]string  // the text of each rule that it has recorded, encrypted once
	unrecorded  []report        // the outcomes that it has yet to write
}

// A Report is what became of a call that was sent.
type Report struct {
	Kind   record.Kind
	Result jsontext.Value // only its digest and size are recorded
	State  string         // with INPUT_REQUIRED, the requestState
	Reason string
	Untold bool // with UNKNOWN, the agent gets no reply
}

type report struct {
	call  string
	event record.Event
}

// NewHolder returns a holder at q. It touches no file.
func NewHolder(q *Queue, config Config) (*Holder, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	return &Holder{queue: q, config: config, id: rand.Text(), tickets: map[string]string{}, sent: map[string]bool{}, grantActive: map[string]bool{}, sealed: map[int]string{}}, nil
}

// transact is Queue.transact for a caller that holds h.mu. It first writes the unrecorded outcomes.
func (h *Holder) transact(ctx context.Context, step func(*transaction) error) error {
	err := h.queue.transact(ctx, h.lost, func(t *transaction) error {
		if err := h.lockGuardFile(); err != nil {
			return err
		}
		for _, outcome := range h.unrecorded {
			// An earlier write that reported an error may have succeeded after all.
			if c := t.Call(outcome.call); c != nil && c.Guard == h.id && c.Allows(outcome.event.Kind) {
				if err := t.add(c, outcome.event); err != nil {
					return err
				}
			}
		}
		return step(t)
	})
	if err != nil {
		return err
	}
	for _, outcome := range h.unrecorded {
		if outcome.event.Kind != record.TaskStarted {
			delete(h.sent, outcome.call)
		}
	}
	h.unrecorded = nil
	return nil
}

// lost reports whether the record says that this guard is running a call that it never sent.
// That happens when a write reaches the disk, but reports an error.
func (h *Holder) lost(c *record.Call) bool { return c.Guard == h.id && !h.sent[c.ID] }

// lockGuardFile takes the lock by which others know that this guard is alive.
func (h *Holder) lockGuardFile() error {
	if h.lock != nil {
		return nil
	}
	if err := h.queue.makeFolder(guardsDir); err != nil {
		return err
	}
	lock := flock.New(h.queue.path(guardsDir, h.id))
	if err := lock.Lock(); err != nil {
		return err
	}
	h.lock = lock
	return nil
}

// Record records what became of a call after Submit said to run it. If that
// cannot be written now, each later transaction tries again.
func (h *Holder) Record(c *record.Call, r Report) error {
	if err := h.RecordLater(c, r); err != nil {
		return err
	}
	if err := h.Flush(); err != nil {
		return fmt.Errorf("%s of %s is not yet recorded: %w", r.Kind, c.ID, err)
	}
	return nil
}

// RecordLater is Record without the write. The next transaction makes that, or Flush does.
func (h *Holder) RecordLater(c *record.Call, r Report) error {
	key, err := h.queue.keys()
	if err != nil {
		return err
	}
	event := eventWithReason(r.Kind, r.Reason)
	event.Untold = r.Untold
	if r.Result != nil {
		event.Result, event.Size = key.of("result", []byte(c.Salt), r.Result), record.Padded(len(r.Result))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if r.Kind == record.InputRequired {
		event.State, event.Expires = key.state(c.Salt, r.State), h.expiry()
		h.tickets[c.ID] = resumeTicket(c, event.State)
	}
	h.unrecorded = append(h.unrecorded, report{c.ID, event})
	return nil
}

// Flush writes the unrecorded outcomes.
func (h *Holder) Flush() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.unrecorded) == 0 {
		return nil
	}
	return h.transact(context.Background(), nothing)
}

// resumeTicket returns the ticket that lets an approved call continue with that requestState.
func resumeTicket(c *record.Call, state record.Digest) string {
	return fmt.Sprint(c.Subject, c.Approvers, c.Quorum, state)
}

func (h *Holder) expiry() time.Time {
	return time.Now().Add(h.config.Expiry).UTC().Truncate(time.Millisecond)
}

// Cancel records that the client stopped waiting for a call. The request
// stays open for the agent's next identical call.
func (h *Holder) Cancel(id string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.transact(context.Background(), func(t *transaction) error {
		if c := t.Call(id); c != nil && c.Undecided() && c.Last().Kind != record.Cancelled {
			return c.Add(t.Tx, record.Event{Kind: record.Cancelled})
		}
		return nil
	})
}

// Sweep is Queue.Sweep for a guard. It also writes the unrecorded outcomes, and forgets the
// tickets of calls that have ended.
func (h *Holder) Sweep(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	due, err := h.queue.needsSweep(h.lost)
	if err == nil && (due || len(h.unrecorded) > 0) {
		err = h.transact(ctx, nothing)
	}
	if err != nil || len(h.tickets)+len(h.grantActive) == 0 {
		return err
	}
	view, err := h.queue.Look()
	if err == nil {
		h.notWithdrawn(view.Grants)
		maps.DeleteFunc(h.tickets, func(id, _ string) bool { return view.Call(id) == nil })
	}
	return err
}

// Close gives up the guard's lock, and ends the calls that depended on it.
func (h *Holder) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lock == nil {
		return nil
	}
	var err error
	if len(h.unrecorded) > 0 {
		err = h.transact(context.Background(), nothing)
	}
	return errors.Join(err, h.lock.Unlock(), h.queue.transact(context.Background(), nil, nothing))
}
