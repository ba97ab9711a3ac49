package main

import (
	"cmp"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// keptPeer returns oath with a store of at least size entries under root. It goes
// on from what an earlier run left there, even one that was interrupted.
func (b *bench) keptPeer(root string, size int) *peer {
	p := &peer{program: b.programs[0], dir: must(filepath.Abs(filepath.Join(root, strconv.Itoa(size))))}
	if _, err := os.Stat(p.store()); err == nil {
		last := p.git("log", "-1", "--format=%(trailers:key=Oath-Seq,valueonly)")
		p.made.Store(must(strconv.ParseInt(strings.TrimSpace(last), 10, 64))) // No name has a higher number, since each definition took an entry.
	}
	p.fill(size)
	p.settle()
	return p
}

// growthOperations are those whose time must not grow with the store.
var growthOperations = []string{"get sort", "explain sort", "put"}

// growth measures, in processor time and peak memory, what must stay flat as a store grows.
func (b *bench) growth(sizes []int, root string) {
	names := []string{"entries"}
	for _, name := range growthOperations {
		names = append(names, "`"+name+"`, ms")
	}
	table := [][]string{append(names, "`audit --quick --since` after one put, ms", "`log`, µs an entry", "`log`, peak MB",
		"starting the HTTP server and one `get`, ms", "the HTTP server after every tool, peak MB")}
	for _, size := range sizes {
		log.Printf("growth: %d entries", size)
		table = append(table, append([]string{strconv.Itoa(size)}, b.keptPeer(root, size).growthColumn()...))
	}
	printTable("Growth, in processor time", transposed(table))
}

func (p *peer) growthColumn() (cells []string) {
	for _, name := range growthOperations {
		op := operations()[slices.IndexFunc(operations(), func(op operation) bool { return op.name == name })]
		cells = append(cells, figure(p.medianUsage(31, func() []string { return op.next(p).command }).milliseconds))
	}
	since := p.medianUsage(9, func() []string {
		before := p.git("rev-parse", "HEAD")
		p.put(p.fresh())
		return []string{"audit", "--quick", "--since=" + strings.TrimSpace(before)}
	})
	// The first of the three runs may fill the log's cache.
	whole := p.medianUsage(3, func() []string { return []string{"log"} })
	s := p.serveHTTP()
	err := s.call("get", arguments{"name": "sort"})
	s.stop()
	check(err)
	_, memory := toolColumn(p, "", p.serveHTTP())
	return append(cells, figure(since.milliseconds), figure(1000*whole.milliseconds/float64(p.made.Load())), figure(whole.peakMB),
		figure(usageOf(s.cmd.ProcessState).milliseconds), memory)
}

// usage is what a process took: processor time, and resident memory where the system says.
type usage struct{ milliseconds, peakMB float64 }

func usageOf(ended *os.ProcessState) usage {
	return usage{(ended.UserTime() + ended.SystemTime()).Seconds() * 1000, peakMB(ended)}
}

// medianUsage runs some commands, and returns the usage of the one with the median time.
func (p *peer) medianUsage(runs int, next func() []string) usage {
	all := make([]usage, runs)
	for i := range all {
		cmd := p.command(next()...)
		cmd.Stdout = io.Discard // Keeping a long log would raise the peak memory of later commands.
		output(cmd)
		all[i] = usageOf(cmd.ProcessState)
	}
	slices.SortFunc(all, func(a, b usage) int { return cmp.Compare(a.milliseconds, b.milliseconds) })
	return all[runs/2]
}
