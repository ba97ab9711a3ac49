// Package smt asks a solver whether a set of assertions can hold. The solver is z3, or cvc5 when an
// audit wants proofs confirmed by a second solver.
//
// A [Pool] starts solver processes when they are needed, reuses them, and ends them when it is closed.
// [Pool.Ask] serves searches, and [Pool.Refute] serves the proof checker. A query is limited by the
// solver's own count of work and not by time, so its answer does not depend on how busy the machine
// is.
package smt

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
)

var errClosed = errors.New("the solver pool is closed")

// searches is how many users can each keep all cores busy before one has to wait
// for another's query, which may take seconds.
const searches = 4

// Pool runs queries on a few solver processes per core, and keeps up to one per
// core idle. It is safe for concurrent use.
type Pool struct {
	solver   Solver
	turns    chan struct{} // holds a token for each process in use
	lifetime context.Context
	end      context.CancelFunc
	running  sync.WaitGroup

	mu   sync.Mutex
	idle []*process
}

// NewPool returns a pool of z3 processes.
func NewPool() *Pool { return Z3.NewPool() }

// NewPool returns a pool that starts no process before its first query.
func (s Solver) NewPool() *Pool {
	p := &Pool{solver: s, turns: make(chan struct{}, searches*runtime.GOMAXPROCS(0))}
	p.lifetime, p.end = context.WithCancel(context.Background())
	return p
}

// Close ends every process, busy or not, and waits until they are gone.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.running.Wait()
	return nil
}

// Version returns the solver's version number.
func (p *Pool) Version() (version string, err error) {
	err = p.with(context.Background(), func(z *process) error {
		reply, err := z.ask("(get-info :version)")
		version = strings.Trim(strings.TrimPrefix(reply, "(:version"), ` ")`)
		return err
	})
	return version, err
}

// with lends use a process. One that failed or was interrupted is discarded.
func (p *Pool) with(ctx context.Context, use func(*process) error) error {
	release, err := p.turn(ctx)
	if err != nil {
		return err
	}
	defer release()
	z, err := p.take()
	if err != nil {
		return err
	}
	if err = z.run(ctx, use); err == nil {
		p.put(z)
	}
	return err
}

// turn waits until one more process may be busy.
func (p *Pool) turn(ctx context.Context) (release func(), err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case p.turns <- struct{}{}:
		return func() { <-p.turns }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// put keeps a process for later use.
func (p *Pool) put(z *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, z); len(p.idle) > runtime.GOMAXPROCS(0) {
		p.idle[0].kill()
		p.idle = p.idle[1:]
	}
}

// take returns the process that was used last, or a new one if none is idle.
func (p *Pool) take() (z *process, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.idle) - 1
	switch {
	case p.lifetime.Err() != nil:
		return nil, errClosed
	case last < 0:
		return p.start()
	}
	z, p.idle = p.idle[last], p.idle[:last]
	return z, nil
}
