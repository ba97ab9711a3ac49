package main

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	loadNames   = 2000
	manyClients = 16
	loadTime    = 3 * time.Second
)

// rate returns how many calls a second some clients get through.
func rate(clients int, call func() error) (float64, error) {
	var group errgroup.Group
	var done atomic.Int64
	start := time.Now()
	for range clients {
		group.Go(func() error {
			for time.Since(start) < loadTime {
				if err := call(); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(done.Load()) / time.Since(start).Seconds(), err
}

// load measures throughput over HTTP. The reference loses writes under several
// clients, so its figure for one client stands for both.
func (b *bench) load() error {
	var gets, puts, crowded []float64
	for _, program := range b.programs {
		p, err := b.newPeer(program)
		if err == nil {
			err = p.fill(loadNames)
		}
		if err != nil {
			return err
		}
		s, err := p.serveHTTP()
		if err != nil {
			return err
		}
		put := func() error { return s.call("put", arguments{"source": p.fresh()}) }
		get, getErr := rate(1, func() error { return s.call("get", arguments{"name": "sort"}) })
		alone, putErr := rate(1, put)
		together := alone
		if !p.reference {
			together, err = rate(manyClients, put)
		}
		if err := errors.Join(getErr, putErr, err, s.stop()); err != nil {
			return err
		}
		gets, puts, crowded = append(gets, get), append(puts, alone), append(crowded, together)
	}
	printTable(fmt.Sprintf("Over HTTP at %d names", loadNames), [][]string{b.heading("calls a second"),
		compared("get, one client", gets, false), compared("put, one client", puts, false),
		compared("put, sixteen clients (the reference: one)", crowded, false)})
	return nil
}
