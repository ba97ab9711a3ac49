package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// keptPeer returns oath with a store of at least size entries under root. It goes
// on from what an earlier run left there, even one that was interrupted.
func (b *bench) keptPeer(root string, size int) (*peer, error) {
	dir, err := filepath.Abs(filepath.Join(root, strconv.Itoa(size)))
	if err != nil {
		return nil, err
	}
	p := &peer{program: b.programs[0], dir: dir}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := os.Stat(p.store()); err == nil {
		last, err := p.git("log", "-1", "--format=%(trailers:key=Oath-Seq,valueonly)")
		seq, parseErr := strconv.ParseInt(strings.TrimSpace(last), 10, 64)
		if err := errors.Join(err, parseErr); err != nil {
			return nil, err
		}
		p.made.Store(seq) // No name has a higher number, since each definition took an entry.
	}
	if err := p.fill(size); err != nil {
		return nil, err
	}
	return p, p.settle()
}

// growthOperations are those whose time must not grow with the store.
var growthOperations = []string{"get sort", "explain sort", "put"}

// growth measures, in processor time and peak memory, what must stay flat as a store grows.
func (b *bench) growth(sizes []int, root string) error {
	names := []string{"entries"}
	for _, name := range growthOperations {
		names = append(names, "`"+name+"`, ms")
	}
	table := [][]string{append(names, "`audit --quick --since` after one put, ms", "`log`, µs an entry", "`log`, peak MB",
		"starting the HTTP server and one `get`, ms", "the HTTP server after every tool, peak MB")}
	for _, size := range sizes {
		log.Printf("growth: %d entries", size)
		p, err := b.keptPeer(root, size)
		if err != nil {
			return err
		}
		column, err := p.growthColumn()
		if err != nil {
			return err
		}
		table = append(table, append([]string{strconv.Itoa(size)}, column...))
	}
	printTable("Growth, in processor time", transposed(table))
	return nil
}

func (p *peer) growthColumn() (cells []string, err error) {
	for _, name := range growthOperations {
		op := operations()[slices.IndexFunc(operations(), func(op operation) bool { return op.name == name })]
		used, err := p.medianUsage(31, func() ([]string, error) {
			next, err := op.next(p)
			return next.command, err
		})
		if err != nil {
			return nil, err
		}
		cells = append(cells, figure(used.milliseconds))
	}
	since, sinceErr := p.medianUsage(9, func() ([]string, error) {
		before, err := p.git("rev-parse", "HEAD")
		return []string{"audit", "--quick", "--since=" + strings.TrimSpace(before)}, errors.Join(err, p.put(p.fresh()))
	})
	// The first of the three runs may fill the log's cache.
	whole, logErr := p.medianUsage(3, func() ([]string, error) { return []string{"log"}, nil })
	s, err := p.serveHTTP()
	if err := errors.Join(sinceErr, logErr, err); err != nil {
		return nil, err
	}
	if err := errors.Join(s.call("get", arguments{"name": "sort"}), s.stop()); err != nil {
		return nil, err
	}
	_, memory, err := toolColumn(p, "", p.serveHTTP)
	return append(cells, figure(since.milliseconds), figure(1000*whole.milliseconds/float64(p.made.Load())), figure(whole.peakMB),
		figure(usageOf(s.cmd.ProcessState).milliseconds), memory), err
}

// usage is what a process took: processor time, and resident memory where the system says.
type usage struct{ milliseconds, peakMB float64 }

func usageOf(ended *os.ProcessState) usage {
	return usage{(ended.UserTime() + ended.SystemTime()).Seconds() * 1000, peakMB(ended)}
}

// medianUsage runs some commands, and returns the usage of the one with the median time.
func (p *peer) medianUsage(runs int, next func() ([]string, error)) (usage, error) {
	all := make([]usage, runs)
	for i := range all {
		args, err := next()
		if err != nil {
			return usage{}, err
		}
		var stderr bytes.Buffer
		cmd := p.command(args...)
		if cmd.Stderr = &stderr; cmd.Run() != nil {
			return usage{}, fmt.Errorf("oath %s: %s: %.500s", args[0], cmd.ProcessState, &stderr)
		}
		all[i] = usageOf(cmd.ProcessState)
	}
	slices.SortFunc(all, func(a, b usage) int { return cmp.Compare(a.milliseconds, b.milliseconds) })
	return all[runs/2], nil
}
