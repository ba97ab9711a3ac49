package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// corpus puts the conformance files and then mutates each function, one process for each command.
func (b *bench) corpus() error {
	suites := os.Getenv("OATH_SUITES")
	if suites == "" {
		log.Print("corpus: skipped, as OATH_SUITES is not set")
		return nil
	}
	dir, err := filepath.Abs(filepath.Join(suites, "conformance"))
	if err != nil {
		return err
	}
	order, err := os.ReadFile(filepath.Join(dir, "order.txt"))
	if err != nil {
		return err
	}
	var puts, mutates, totals []float64
	for _, program := range b.programs {
		p, err := b.newPeer(program)
		if err != nil {
			return err
		}
		start := time.Now()
		for _, file := range strings.Fields(string(order)) {
			if _, err := p.run("put", filepath.Join(dir, "examples", file)); err != nil {
				return err
			}
		}
		putting := time.Since(start).Seconds()
		listing, err := p.run("ls")
		if err != nil {
			return err
		}
		start = time.Now()
		for line := range strings.Lines(listing) {
			// The reference refuses to mutate a function that has no properties.
			if words := strings.Fields(line); slices.Contains(words, "func") {
				if _, err := p.run("mutate", words[0]); err != nil && !p.reference {
					return err
				}
			}
		}
		mutating := time.Since(start).Seconds()
		puts, mutates, totals = append(puts, putting), append(mutates, mutating), append(totals, putting+mutating)
	}
	printTable("The conformance corpus, one process for each command", [][]string{b.heading("seconds to"),
		compared("put the files", puts, true), compared("mutate each function", mutates, true), compared("do both", totals, true)})
	return nil
}
