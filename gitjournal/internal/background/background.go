// Package background runs the work that no write waits for, and tries it again when it fails.
package background

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// How long a task waits after a failure: twice as long each time, within these bounds.
const (
	minRetry = 250 * time.Millisecond
	maxRetry = 8 * time.Second
)

// A Group is the tasks of one journal.
type Group struct {
	// Life ends when the journal closes. Each task then finishes what it was asked to do.
	Life   context.Context
	Logger *slog.Logger
	sync.WaitGroup
}

// A Task is one kind of work. It has a goroutine from the first time that it is asked for.
type Task struct {
	Group *Group
	Name  string
	Run   func() error
	// Every, if it is not zero, is the time after which the task runs unasked.
	Every time.Duration
	// After a run the task pauses, so that requests gather: for MinPause, or for
	// PauseFactor times as long as the run took if that is longer.
	MinPause    time.Duration
	PauseFactor int

	started atomic.Bool
	start   sync.Once
	wake    chan struct{}
	failure atomic.Pointer[error]
}

// Ask has the task run once more, and does not wait for that.
func (t *Task) Ask() {
	t.start.Do(func() {
		t.wake = make(chan struct{}, 1)
		t.started.Store(true)
		t.Group.Go(t.work)
	})
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// Started reports whether the task was ever asked for.
func (t *Task) Started() bool { return t.started.Load() }

// Fail records an error as if the last run had met it.
func (t *Task) Fail(err error) { t.failure.Store(new(fmt.Errorf("%s: %w", t.Name, err))) }

// Failure returns the error of the last run.
func (t *Task) Failure() error {
	if failure := t.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (t *Task) work() {
	var retry time.Duration
	var logged string
	for t.awaitTurn(retry > 0) {
		start := time.Now()
		err := t.Run()
		pause := max(t.MinPause, time.Duration(t.PauseFactor)*time.Since(start))
		if err == nil {
			retry, logged = 0, ""
			t.failure.Store(nil)
		} else {
			retry = min(max(2*retry, minRetry), maxRetry)
			if err.Error() != logged { // A remote may be away for days.
				logged = err.Error()
				t.Group.Logger.Warn("journal: background work failed", "work", t.Name, "error", err)
			}
			t.Fail(err)
		}
		select {
		case <-time.After(max(pause, retry)):
		case <-t.Group.Life.Done():
		}
	}
}

// awaitTurn waits for a reason to run, and reports false when there will be none.
func (t *Task) awaitTurn(failed bool) bool {
	if t.Group.Life.Err() == nil {
		if failed {
			return true
		}
		var tick <-chan time.Time
		if t.Every > 0 {
			tick = time.After(t.Every)
		}
		select {
		case <-t.wake:
			return true
		case <-tick:
			return true
		case <-t.Group.Life.Done():
		}
	}
	select {
	case <-t.wake:
		return true
	default:
		return false
	}
}
