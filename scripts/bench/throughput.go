package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
func rate(clients int, call func() error) float64 {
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
	check(group.Wait())
	return float64(done.Load()) / time.Since(start).Seconds()
}

// load measures throughput over HTTP. The reference loses writes under several
// clients, so its figure for one client stands for both.
func (b *bench) load() {
	var gets, puts, crowded []float64
	for _, program := range b.programs {
		get, alone, together := b.newPeer(program).rates()
		gets, puts, crowded = append(gets, get), append(puts, alone), append(crowded, together)
	}
	printTable(fmt.Sprintf("Over HTTP at %d names", loadNames), [][]string{b.heading("calls a second"),
		compared("get, one client", gets, false), compared("put, one client", puts, false),
		compared("put, sixteen clients (the reference: one)", crowded, false)})
}

func (p *peer) rates() (get, alone, together float64) {
	p.fill(loadNames)
	s := p.serveHTTP()
	defer s.stop()
	put := func() error { return s.call("put", arguments{"source": p.fresh()}) }
	get, alone = rate(1, func() error { return s.call("get", arguments{"name": "sort"}) }), rate(1, put)
	if p.reference {
		return get, alone, alone
	}
	return get, alone, rate(manyClients, put)
}

// corpus puts the conformance files and then mutates each function, one process for each command.
func (b *bench) corpus() {
	suites := os.Getenv("OATH_SUITES")
	if suites == "" {
		log.Print("corpus: skipped, as OATH_SUITES is not set")
		return
	}
	dir := must(filepath.Abs(filepath.Join(suites, "conformance")))
	order := must(os.ReadFile(filepath.Join(dir, "order.txt")))
	var puts, mutates, totals []float64
	for _, program := range b.programs {
		p := b.newPeer(program)
		putting := seconds(func() {
			for _, file := range strings.Fields(string(order)) {
				p.run("put", filepath.Join(dir, "examples", file))
			}
		})
		listing, allowed := p.run("ls"), []int{exitFalsified}
		if p.reference { // It refuses to mutate a function that has no properties.
			allowed = append(allowed, 1)
		}
		mutating := seconds(func() {
			for line := range strings.Lines(listing) {
				if words := strings.Fields(line); slices.Contains(words, "func") {
					output(p.command("mutate", words[0]), allowed...)
				}
			}
		})
		puts, mutates, totals = append(puts, putting), append(mutates, mutating), append(totals, putting+mutating)
	}
	printTable("The conformance corpus, one process for each command", [][]string{b.heading("seconds to"),
		compared("put the files", puts, true), compared("mutate each function", mutates, true), compared("do both", totals, true)})
}
