package main

import (
	"cmp"
	"errors"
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
func median(p *peer, op operation, use func(invocation) (bool, error)) (string, error) {
	var times []float64
	for began := time.Now(); len(times) < 3 || len(times) < 15 && time.Since(began) < 500*time.Millisecond; {
		next, err := op.next(p)
		if err != nil {
			return "", err
		}
		start := time.Now()
		if applies, err := use(next); err != nil || !applies {
			return "", err
		}
		times = append(times, time.Since(start).Seconds()*1000)
	}
	slices.Sort(times)
	return figure(times[len(times)/2]), nil
}

// column times every operation through one interface.
func column(p *peer, heading string, use func(invocation) (bool, error)) ([]string, error) {
	cells := []string{heading}
	for _, op := range operations() {
		var cell string
		var err error
		if op.shared || !p.reference {
			if cell, err = median(p, op, use); err != nil {
				return nil, fmt.Errorf("%s: %w", op.name, err)
			}
		}
		cells = append(cells, cell)
	}
	return cells, nil
}

func commandColumn(p *peer, heading string) ([]string, error) {
	return column(p, heading, func(in invocation) (bool, error) {
		if in.command == nil {
			return false, nil
		}
		_, err := p.run(in.command...)
		return true, err
	})
}

func toolColumn(p *peer, heading string, serve func() (*server, error)) (cells []string, memory string, err error) {
	s, err := serve()
	if err != nil {
		return nil, "", err
	}
	cells, err = column(p, heading, func(in invocation) (bool, error) {
		if in.args == nil {
			return false, nil
		}
		return true, s.call(cmp.Or(in.tool, append(in.command, "")[0]), in.args)
	})
	memory = s.peakMemory()
	return cells, memory, errors.Join(err, s.stop())
}

// scale times each operation through each interface as the store grows.
func (b *bench) scale(sizes []int, referenceMax int) error {
	names := []string{"milliseconds"}
	for _, op := range operations() {
		names = append(names, "`"+op.name+"`")
	}
	commands, stdio, http := [][]string{names}, [][]string{names}, [][]string{names}
	upkeep := [][]string{{"entries", "peak memory of the HTTP server, MB", "disk for an entry, KB", "`audit --quick`, entries a second",
		"`git verify-commit`, entries a second", "`audit --quick --since` after one put, ms"}}
	for _, program := range b.programs {
		p, err := b.newPeer(program)
		if err != nil {
			return err
		}
		for _, size := range sizes {
			if p.reference && size > referenceMax {
				break
			}
			log.Printf("scale: %s at %d entries", p.name, size)
			heading := fmt.Sprint(size)
			if p.reference {
				heading = "reference, " + heading
			}
			if err := p.fill(size); err != nil {
				return err
			}
			if err := p.settle(); err != nil {
				return err
			}
			byCommand, commandErr := commandColumn(p, heading)
			byStdio, _, stdioErr := toolColumn(p, heading, p.serveStdio)
			byHTTP, memory, httpErr := toolColumn(p, heading, p.serveHTTP)
			if err := errors.Join(commandErr, stdioErr, httpErr); err != nil {
				return err
			}
			commands, stdio, http = append(commands, byCommand), append(stdio, byStdio), append(http, byHTTP)
			if !p.reference {
				figures, err := p.upkeep()
				if err != nil {
					return err
				}
				upkeep = append(upkeep, append([]string{heading, memory}, figures...))
			}
		}
	}
	printTable("As a command, by entries in the store", transposed(commands))
	printTable("As a tool over stdio", transposed(stdio))
	printTable("As a tool over HTTP", transposed(http))
	printTable("Memory, disk and audit", transposed(upkeep))
	return nil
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

func (p *peer) git(args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"-C", p.store()}, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w\n%s", args[0], err, out)
	}
	return string(out), nil
}

// settle waits for any repack that writes have left running.
func (p *peer) settle() (err error) {
	if !p.reference {
		_, err = p.run("repack")
	}
	return err
}

// upkeep measures the store's size on disk, and the speed of its audit.
func (p *peer) upkeep() ([]string, error) {
	if err := p.settle(); err != nil {
		return nil, err
	}
	list, err := p.git("rev-list", "HEAD")
	if err != nil {
		return nil, err
	}
	commits := strings.Fields(list)
	entries, bytes := float64(len(commits)), int64(0)
	err = filepath.WalkDir(p.store(), func(_ string, file fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := file.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	signers, signersErr := p.run("signers")
	allowed, writeErr := p.write("allowed_signers", signers)
	if err := errors.Join(err, signersErr, writeErr); err != nil {
		return nil, err
	}
	seconds := func(run func(...string) (string, error), args ...string) float64 {
		start := time.Now()
		_, runErr := run(args...)
		err = errors.Join(err, runErr)
		return time.Since(start).Seconds()
	}
	const sample = 100
	byGit := seconds(p.git, append([]string{"-c", "gpg.ssh.allowedSignersFile=" + allowed, "verify-commit"}, commits[:sample]...)...)
	whole := seconds(p.run, "audit", "--quick")
	err = errors.Join(err, p.put(p.fresh()))
	since := seconds(p.run, "audit", "--quick", "--since")
	return []string{figure(float64(bytes) / entries / 1000), figure(entries / whole), figure(sample / byGit), figure(since * 1000)}, err
}
