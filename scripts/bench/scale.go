package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"log"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// median times an operation up to fifteen times, and at least three. use returns
// false if the invocation has no form for its interface.
func median(p *peer, op operation, use func(invocation) bool) string {
	var times []float64
	for began := time.Now(); len(times) < 3 || len(times) < 15 && time.Since(began) < 500*time.Millisecond; {
		next := op.next(p)
		start := time.Now()
		if !use(next) {
			return ""
		}
		times = append(times, time.Since(start).Seconds()*1000)
	}
	slices.Sort(times)
	return figure(times[len(times)/2])
}

// column times every operation through one interface.
func column(p *peer, heading string, use func(invocation) bool) []string {
	cells := []string{heading}
	for _, op := range operations() {
		var cell string
		if op.shared || !p.reference {
			cell = median(p, op, use)
		}
		cells = append(cells, cell)
	}
	return cells
}

func commandColumn(p *peer, heading string) []string {
	return column(p, heading, func(in invocation) bool {
		if in.command != nil {
			p.run(in.command...)
		}
		return in.command != nil
	})
}

// toolColumn stops the server when it is done.
func toolColumn(p *peer, heading string, s *server) (cells []string, memory string) {
	defer s.stop()
	cells = column(p, heading, func(in invocation) bool {
		if in.args != nil {
			check(s.call(cmp.Or(in.tool, append(in.command, "")[0]), in.args))
		}
		return in.args != nil
	})
	return cells, s.peakMemory()
}

// scale times each operation through each interface as the store grows.
func (b *bench) scale(sizes []int, referenceMax int) {
	names := []string{"milliseconds"}
	for _, op := range operations() {
		names = append(names, "`"+op.name+"`")
	}
	commands, stdio, http := [][]string{names}, [][]string{names}, [][]string{names}
	upkeep := [][]string{{"entries", "peak memory of the HTTP server, MB", "disk for an entry, KB", "`audit --quick`, entries a second",
		"`git verify-commit`, entries a second", "`audit --quick --since` after one put, ms"}}
	for _, program := range b.programs {
		p := b.newPeer(program)
		for _, size := range sizes {
			if p.reference && size > referenceMax {
				break
			}
			log.Printf("scale: %s at %d entries", p.name, size)
			heading := fmt.Sprint(size)
			if p.reference {
				heading = "reference, " + heading
			}
			p.fill(size)
			p.settle()
			byCommand := commandColumn(p, heading)
			byStdio, _ := toolColumn(p, heading, startStdio(p.command("serve")))
			byHTTP, memory := toolColumn(p, heading, p.serveHTTP())
			commands, stdio, http = append(commands, byCommand), append(stdio, byStdio), append(http, byHTTP)
			if !p.reference {
				upkeep = append(upkeep, append([]string{heading, memory}, p.upkeep()...))
			}
		}
	}
	printTable("As a command, by entries in the store", transposed(commands))
	printTable("As a tool over stdio", transposed(stdio))
	printTable("As a tool over HTTP", transposed(http))
	printTable("Memory, disk and audit", transposed(upkeep))
}

// transposed turns columns into rows, and leaves out the rows that have no figure.
func transposed(columns [][]string) (rows [][]string) {
	for i := range columns[0] {
		var row []string
		for _, column := range columns {
			row = append(row, column[i])
		}
		if strings.Join(row[1:], "") != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

func (p *peer) git(args ...string) string {
	return output(exec.Command("git", append([]string{"-C", p.store()}, args...)...))
}

// settle waits for any repack that writes have left running.
func (p *peer) settle() {
	if !p.reference {
		p.run("repack")
	}
}

// upkeep measures the store's size on disk, and the speed of its audit.
func (p *peer) upkeep() []string {
	p.settle()
	commits := strings.Fields(p.git("rev-list", "HEAD"))
	entries, bytes := float64(len(commits)), int64(0)
	check(filepath.WalkDir(p.store(), func(_ string, file fs.DirEntry, err error) error {
		check(err)
		bytes += must(file.Info()).Size()
		return nil
	}))
	allowed := p.write("allowed_signers", p.run("signers"))
	const sample = 100
	byGit := seconds(func() {
		p.git(append([]string{"-c", "gpg.ssh.allowedSignersFile=" + allowed, "verify-commit"}, commits[:sample]...)...)
	})
	whole := seconds(func() { p.run("audit", "--quick") })
	p.put(p.fresh())
	since := seconds(func() { p.run("audit", "--quick", "--since") })
	return []string{figure(float64(bytes) / entries / 1000), figure(entries / whole), figure(sample / byGit), figure(since * 1000)}
}
