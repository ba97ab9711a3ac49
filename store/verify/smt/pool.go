// Package smt asks z3 whether a set of assertions can hold.
//
// Solver processes are started on demand, kept between queries and never
// outlive their pool. A query is limited by z3's own count of work, not by the
// clock, so its answer does not depend on how busy the machine is.
package smt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// ErrNoSolver means that z3 is needed and is not installed.
var ErrNoSolver = errors.New("the z3 solver was not found: install it " +
	"(apt install z3, brew install z3, or https://github.com/Z3Prover/z3/releases) and put it on PATH or name it in OATH_Z3")

var errClosed = errors.New("the solver pool is closed")

// Pool runs queries on up to one z3 process per core. It is safe for
// concurrent use.
type Pool struct {
	slots    chan *process // each holds an idle process, or nil for one not yet started
	lifetime context.Context
	end      context.CancelFunc
	running  sync.WaitGroup
	closing  sync.Mutex
}

// NewPool returns a pool that starts no process before its first query.
func NewPool() *Pool {
	p := &Pool{slots: make(chan *process, runtime.GOMAXPROCS(0))}
	p.lifetime, p.end = context.WithCancel(context.Background())
	for range cap(p.slots) {
		p.slots <- nil
	}
	return p
}

// Close ends every process, busy or not, and waits until they are gone.
func (p *Pool) Close() error {
	p.closing.Lock()
	defer p.closing.Unlock()
	p.end()
	for range cap(p.slots) {
		<-p.slots
	}
	p.running.Wait()
	for range cap(p.slots) {
		p.slots <- nil
	}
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
func (p *Pool) with(ctx context.Context, use func(*process) error) (err error) {
	var z *process
	select {
	case z = <-p.slots:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { p.slots <- z }()
	if p.lifetime.Err() != nil {
		return errClosed
	}
	if z == nil {
		if z, err = p.start(); err != nil {
			return err
		}
	}
	finish := context.AfterFunc(ctx, z.kill)
	err = use(z)
	if !finish() {
		err = ctx.Err()
	}
	if err != nil {
		z.kill()
		z = nil
	}
	return err
}

func solverPath() (string, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("OATH_Z3"), "z3"))
	if err != nil {
		return "", fmt.Errorf("%w (%w)", ErrNoSolver, err)
	}
	return path, nil
}
