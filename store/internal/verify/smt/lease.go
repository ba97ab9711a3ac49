package smt

import (
	"context"
	"errors"
	"time"
)

// Lease keeps one solver process for one user, from its first query until Close. The
// process starts clean, so the same queries in the same order get the same answers,
// whatever else the pool is asked. It is not safe for concurrent use.
type Lease struct {
	pool    *Pool
	process *process
}

// Lease returns a lease that holds no process yet.
func (p *Pool) Lease() *Lease { return &Lease{pool: p} }

var errOverrun = errors.New("the query took too long")

// Ask answers q. z3 does not count all of its work, so a query also ends as Unknown
// once it has taken this much time, not counting what it waited for a core. So does one that crashes z3.
func (l *Lease) Ask(ctx context.Context, q Query, limit time.Duration) (answer Answer, err error) {
	if err := q.admit(); err != nil {
		return Answer{}, err
	}
	release, err := l.pool.turn(ctx)
	if err != nil {
		return Answer{}, err
	}
	defer release()
	if l.process == nil {
		if l.process, err = l.pool.take(); err != nil {
			return Answer{}, err
		}
		l.process.pending += "(reset)"
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer l.process.afterUsing(limit, func() { cancel(errOverrun) })()
	err = l.process.run(ctx, withWatchdog(func(z *process) (err error) {
		answer, err = z.check(q)
		return err
	}))
	if err != nil {
		l.process = nil
	}
	if err != nil && errors.Is(context.Cause(ctx), errOverrun) || errors.Is(err, ErrCrashed) && l.pool.lifetime.Err() == nil {
		return Answer{Work: q.Effort}, nil
	}
	return answer, err
}

// Close gives the process back to the pool.
func (l *Lease) Close() {
	if l.process != nil {
		l.pool.put(l.process)
		l.process = nil
	}
}

// afterUsing calls exceeded after this much time in which z was not waiting for a core,
// unless stop is called first. Counting starts after a moment, so that a quick query
// costs only a timer.
func (z *process) afterUsing(limit time.Duration, exceeded func()) (stop func()) {
	const interval = 100 * time.Millisecond
	stopped := make(chan struct{})
	timer := time.AfterFunc(interval, func() {
		for start, before := time.Now(), queued(z.pid); time.Since(start)-(queued(z.pid)-before) < limit; {
			select {
			case <-stopped:
				return
			case <-time.After(interval):
			}
		}
		exceeded()
	})
	return func() {
		timer.Stop()
		close(stopped)
	}
}
