package approval

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"oath/guard/internal/rules"
	"oath/guard/record"
)

const (
	// lookInterval is the longest time between a window's reads of the records.
	lookInterval = 200 * time.Millisecond
	// maxUnknownListed is how many of a server's calls of unknown outcome a window lists when it opens.
	maxUnknownListed = 5
)

// Queues are what a window works on: a Home here, or a Remote one.
type Queues interface {
	Look(context.Context, Position) (Overview, error)
	Call(context.Context, Ref) (*record.Call, error)
	Card(context.Context, Ref) (CardFile, error)
	// Answer returns the call as the answer leaves it, or ErrTooLate.
	Answer(context.Context, Answer) (*record.Call, error)
	Withdraw(context.Context, Withdrawal) error
	// Changed returns a channel that is closed once it is worth looking again.
	Changed() <-chan struct{}
	Close() error
}

// A Ref names a call or a grant on a server.
type Ref struct{ Server, ID string }

// A Position says how far a window has read each server's record.
type Position struct {
	Begun bool
	Heads map[string]uint64
}

// An Overview is the state of all queues.
type Overview struct {
	Waiting []Question // oldest first
	Grants  []ScopedGrant
	// Ended holds the calls that have ended since the last Position. In a window's first
	// Overview, it holds the latest calls of unknown outcome.
	Ended    []Ending
	Position Position
	Errors   []string // one for each server whose record could not be read
}

// An Ending is a call that has ended.
type Ending struct {
	Call *record.Call
	Gist string // its arguments in brief, if a rule or a grant decided it
}

// A Question is a call that waits for an answer.
type Question struct {
	Call       *record.Call
	AgentWaits bool

	asked time.Time
}

// A ScopedGrant is a grant with its scope.
type ScopedGrant struct {
	Grant record.Grant
	Scope rules.Scope
}

// Servers returns the names of the servers that have a record under home.
func Servers(home string) []string {
	return slices.DeleteFunc(list(home), func(name string) bool {
		q, err := New(home, name)
		if err != nil {
			return true
		}
		_, err = os.Stat(q.RecordDir())
		return err != nil && !errors.Is(err, fs.ErrPermission)
	})
}

// A Home is the queues under one folder, as one window uses them.
type Home struct {
	*Watcher
	dir, only string
	lock      *flock.Flock

	mu     sync.Mutex
	queues map[string]*Queue
}

// OpenHome opens the queue of one server, or with "" those of all, present and future.
func OpenHome(dir, server string) (*Home, error) {
	if _, err := New(dir, server); err != nil && server != "" {
		return nil, err
	}
	lock, err := lockWindowFile(dir, server)
	if err != nil {
		return nil, err
	}
	return &Home{Watcher: NewWatcher(lookInterval), dir: dir, only: server, lock: lock, queues: map[string]*Queue{}}, nil
}

// Close implements Queues.
func (h *Home) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := errors.Join(h.Watcher.Close(), h.lock.Unlock(), remove(h.lock.Path()))
	for _, q := range h.queues {
		err = errors.Join(err, q.Close())
	}
	return err
}

func (h *Home) servers() []string {
	return slices.DeleteFunc(Servers(h.dir), func(name string) bool { return h.only != "" && name != h.only })
}

func (h *Home) queue(server string) (q *Queue, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if q = h.queues[server]; q != nil {
		return q, nil
	}
	if !slices.Contains(h.servers(), server) {
		return nil, fmt.Errorf("this window has no server %q", server)
	}
	if q, err = New(h.dir, server); err == nil {
		h.queues[server] = q
	}
	return q, err
}

// Look implements Queues. It first ends the calls that are overdue.
func (h *Home) Look(ctx context.Context, from Position) (Overview, error) {
	o := Overview{Position: Position{true, map[string]uint64{}}}
	for _, server := range h.servers() {
		q, err := h.queue(server)
		if err == nil {
			h.Watch(q)
			err = errors.Join(q.Sweep(ctx), o.add(q, from))
		}
		if err != nil {
			o.Errors = append(o.Errors, fmt.Sprintf("%s: %v", server, err))
		}
	}
	slices.SortStableFunc(o.Waiting, func(a, b Question) int { return a.asked.Compare(b.asked) })
	return o, ctx.Err()
}

func (o *Overview) add(q *Queue, from Position) error {
	o.Position.Heads[q.server] = from.Heads[q.server]
	view, err := q.Look()
	if err != nil || view.Tip == nil {
		return err
	}
	o.Position.Heads[q.server] = view.Tip.Head().Seq
	keys, err := q.keys()
	if err != nil {
		return err
	}
	for _, g := range view.Grants {
		if scope, ok := keys.scopeOf(g); ok && g.Stands(time.Now()) {
			o.Grants = append(o.Grants, ScopedGrant{g, scope})
		}
	}
	awaited := map[string]bool{}
	for _, name := range q.list(callersDir) {
		awaited[q.awaited(name)] = true
	}
	var asked time.Time // taken from the card's file, since the record's own times are whole seconds
	for _, c := range view.Open {
		if c.Stage == record.Waiting && c.Server == q.server && !q.covered(keys, view.Grants, c) {
			if file, err := os.Stat(q.path(pendingDir, cardName(c.ID))); err == nil && file.ModTime().After(asked) {
				asked = file.ModTime()
			}
			o.Waiting = append(o.Waiting, Question{c, awaited[c.ID], asked})
		}
	}
	if from.Begun {
		return o.addEnded(view, keys.keyring, from.Heads[q.server])
	}
	unknown, err := record.UnknownCalls(view.Tip)
	if err != nil {
		return err
	}
	slices.SortFunc(unknown, func(a, b *record.Call) int { return a.Last().Time.Compare(b.Last().Time) })
	for _, call := range unknown[max(0, len(unknown)-maxUnknownListed):] {
		o.Ended = append(o.Ended, endingOf(view, keys.keyring, call))
	}
	return nil
}

func endingOf(view View, keyring record.Keyring, call *record.Call) Ending {
	if slices.ContainsFunc(call.Events, func(e record.Event) bool { return e.Ground() != "" }) {
		// The end is worth telling even if the arguments cannot be read.
		if arguments, err := keyring.Arguments(view.Tip, call.ID); err == nil {
			return Ending{call, record.Gist(arguments)}
		}
	}
	return Ending{Call: call}
}

func (o *Overview) addEnded(view View, keyring record.Keyring, after uint64) error {
	if after >= view.Tip.Head().Seq {
		return nil
	}
	for event, err := range record.Events(view.Tip, after+1, view.Tip.Head().Seq) {
		if err != nil {
			return err
		}
		if slices.Contains([]record.Kind{record.Executed, record.Failed, record.Unknown, record.Expired, record.RefusedByGuard}, event.Kind) {
			call, err := record.CallByID(view.Tip, event.Call)
			if err != nil {
				return err
			}
			o.Ended = append(o.Ended, endingOf(view, keyring, call))
		}
	}
	return nil
}

// Call implements Queues.
func (h *Home) Call(_ context.Context, ref Ref) (*record.Call, error) {
	q, err := h.queue(ref.Server)
	if err != nil {
		return nil, err
	}
	view, err := q.Look()
	if err != nil || view.Tip == nil {
		return nil, errors.Join(err, fs.ErrNotExist)
	}
	return record.CallByID(view.Tip, ref.ID)
}

// Card implements Queues.
func (h *Home) Card(_ context.Context, ref Ref) (CardFile, error) {
	q, err := h.queue(ref.Server)
	if err != nil {
		return CardFile{}, err
	}
	view, err := q.Look()
	if err != nil || view.Call(ref.ID) == nil {
		return CardFile{}, errors.Join(err, ErrTooLate)
	}
	return q.cardFile(ref.ID)
}
