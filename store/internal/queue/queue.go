// Package queue hands a store's pending entries to workers, so that only one works on each.
//
// The queue itself is in the journal: it is the entries that have no outcome yet, so a crash loses
// none. A worker claims one with a file lock, which the system releases if the worker dies. A worker
// on another machine cannot hold such a lock, so this process holds it for a limited time, as a lease.
package queue

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"oath/gitjournal"
	"oath/store/internal/history"
)

// Queue has one process's claims and leases. It is safe for concurrent use.
type Queue struct {
	journal *gitjournal.Journal
	locks   string
	logger  *slog.Logger
	// wake is signalled when this process has made a pending entry.
	wake chan struct{}

	mu sync.Mutex
	// leases has the function that ends each lease.
	leases map[uint64]func()
}

// New returns the queue of a journal, whose lock files go under dir.
func New(journal *gitjournal.Journal, dir string, logger *slog.Logger) *Queue {
	return &Queue{journal: journal, locks: filepath.Join(dir, "claims"), logger: logger, wake: make(chan struct{}, 1), leases: map[uint64]func(){}}
}

// Claim is the sole right to work on a pending entry.
type Claim struct {
	Put *history.Step
	// Now is a state in which Put is still pending.
	Now history.Snapshot

	queue *Queue
	seq   uint64
	lock  *flock.Flock
}

// Claim takes a pending entry. It returns nil if another worker has it or has settled it.
func (q *Queue) Claim(seq uint64) (*Claim, error) {
	if err := os.MkdirAll(q.locks, 0o700); err != nil {
		return nil, err
	}
	c := &Claim{queue: q, seq: seq, lock: flock.New(filepath.Join(q.locks, strconv.FormatUint(seq, 10)))}
	if locked, err := c.lock.TryLock(); !locked {
		return nil, err
	}
	now, pending, err := q.isPending(seq)
	if pending {
		c.Now = now
		c.Put, err = now.At(seq)
	}
	if !pending || err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

func (q *Queue) isPending(seq uint64) (now history.Snapshot, pending bool, err error) {
	if now, err = history.Tip(q.journal); err == nil {
		pending, err = now.Queued(seq)
	}
	return now, pending, err
}

// Release gives the entry up, whether or not it has been settled.
func (c *Claim) Release() {
	if err := c.lock.Unlock(); err != nil {
		c.queue.logger.Error("cannot release a claim", "entry", c.seq, "error", err)
	}
	// Remove the file only once the entry is settled. Until then, another worker could create a new file
	// of that name, and lock it while a third holds the old one.
	if _, pending, err := c.queue.isPending(c.seq); !pending && err == nil {
		_ = os.Remove(c.lock.Path()) // another worker may have removed it first
	}
}

// Lease keeps a claim until EndLease is called for its entry, or term has passed.
func (q *Queue) Lease(c *Claim, term time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	timer := time.AfterFunc(term, func() { q.EndLease(c.seq) })
	q.leases[c.seq] = func() { timer.Stop(); c.Release() }
}

// EndLease releases the entry seq, if it is leased.
func (q *Queue) EndLease(seq uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if end, leased := q.leases[seq]; leased {
		end()
		delete(q.leases, seq)
	}
}

// Close ends every lease.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, end := range q.leases {
		end()
	}
	clear(q.leases)
}

// Await returns the first state in which the entry seq is not pending, or the
// last that it saw if ctx ends first.
func (q *Queue) Await(ctx context.Context, seq uint64) (history.Snapshot, error) {
	for {
		now, pending, err := q.isPending(seq)
		if !pending {
			return now, err
		}
		select {
		case <-ctx.Done():
			return now, nil
		case <-time.After(pollInterval / 5):
		}
	}
}
