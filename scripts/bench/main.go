// Command bench times oath as its users meet it: as a process, over stdio and
// over HTTP. If OATH_REFERENCE names the reference implementation's binary, that
// is timed in the same run. OATH_SUITES adds the conformance corpus.
//
//	go run ./scripts/bench [-sizes 1000,10000,100000] [-only corpus,load,scale]
//	go run ./scripts/bench -sizes 1000,1000000 -only growth -keep DIR
//	go run ./scripts/bench -only inputs
//
// The result is Markdown on standard output. A store of a million entries is slow
// to make, so -keep leaves the stores of the part "growth" for the next run.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func main() {
	log.SetFlags(0)
	sizes := flag.String("sizes", "1000,10000,100000", "the numbers of entries to time each operation at")
	only := flag.String("only", "corpus,load,scale", "the parts to run, of these, growth and inputs")
	keep := flag.String("keep", "", "a folder in which growth keeps its stores, and finds those of an earlier run")
	referenceMax := flag.Int("reference-max", 2000, "the largest store to fill for the reference, whose filling takes quadratic time")
	flag.Parse()
	var entries []int
	for word := range strings.SplitSeq(*sizes, ",") {
		n, err := strconv.Atoi(word)
		if err != nil || n < 100 {
			log.Fatalf("-sizes: %q is not a number of at least 100", word)
		}
		entries = append(entries, n)
	}
	slices.Sort(entries)
	if err := run(strings.Split(*only, ","), entries, *referenceMax, *keep); err != nil {
		log.Fatal(err)
	}
}

// bench is one run.
type bench struct {
	dir string
	// programs has oath, and then the reference if there is one.
	programs []program
}

func run(parts []string, sizes []int, referenceMax int, keep string) (err error) {
	b := &bench{}
	if b.dir, err = os.MkdirTemp("", "oath-bench"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	binary := filepath.Join(b.dir, "oath.exe")
	if out, err := exec.Command("go", "build", "-o", binary, "oath/cmd/oath").CombinedOutput(); err != nil {
		return fmt.Errorf("building oath: %w\n%s", err, out)
	}
	b.programs = []program{{name: "oath", binary: binary}}
	if reference := os.Getenv("OATH_REFERENCE"); reference != "" {
		if reference, err = filepath.Abs(reference); err != nil {
			return err
		}
		b.programs = append(b.programs, program{name: "reference", binary: reference, reference: true})
	}
	known := map[string]func() error{
		"corpus": b.corpus,
		"load":   b.load,
		"inputs": b.inputs,
		"scale":  func() error { return b.scale(sizes, referenceMax) },
		"growth": func() error { return b.growth(sizes, cmp.Or(keep, b.dir)) },
	}
	for _, part := range parts {
		if known[part] == nil {
			return fmt.Errorf("-only: there is no part %q", part)
		}
		if err := known[part](); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	return nil
}

// printTable prints rows, the first of which is the heading.
func printTable(title string, rows [][]string) {
	fmt.Printf("\n### %s\n\n", title)
	for i, row := range rows {
		fmt.Printf("| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Printf("|---|%s\n", strings.Repeat("--:|", len(row)-1))
		}
	}
}

// figure prints a measure to about three digits.
func figure(x float64) string {
	switch {
	case x >= 100:
		return fmt.Sprintf("%.0f", x)
	case x >= 1:
		return fmt.Sprintf("%.1f", x)
	default:
		return fmt.Sprintf("%.2f", x)
	}
}

// heading starts a table that has a column for each program, and their ratio.
func (b *bench) heading(what string) []string {
	if len(b.programs) == 1 {
		return []string{what, "oath"}
	}
	return []string{what, "oath", "reference", "oath is"}
}

// compared is a row under heading. lowerWins says that the figures are times.
func compared(what string, figures []float64, lowerWins bool) []string {
	row := []string{what}
	for _, x := range figures {
		row = append(row, figure(x))
	}
	if len(figures) == 2 {
		ratio := figures[0] / figures[1]
		if lowerWins {
			ratio = 1 / ratio
		}
		row = append(row, figure(ratio)+"× as fast")
	}
	return row
}
