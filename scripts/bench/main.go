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
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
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
	defer exitOnFailure()
	run(strings.Split(*only, ","), entries, *referenceMax, *keep)
}

// bench is one run.
type bench struct {
	dir string
	// programs has oath, and then the reference if there is one.
	programs []program
}

func run(parts []string, sizes []int, referenceMax int, keep string) {
	b := &bench{dir: must(os.MkdirTemp("", "oath-bench"))}
	defer func() { check(os.RemoveAll(b.dir)) }()
	binary := filepath.Join(b.dir, "oath.exe")
	output(exec.Command("go", "build", "-o", binary, "oath/cmd/oath"))
	b.programs = []program{{name: "oath", binary: binary}}
	if reference := os.Getenv("OATH_REFERENCE"); reference != "" {
		b.programs = append(b.programs, program{name: "reference", binary: must(filepath.Abs(reference)), reference: true})
	}
	known := map[string]func(){
		"corpus": b.corpus,
		"load":   b.load,
		"inputs": b.inputs,
		"scale":  func() { b.scale(sizes, referenceMax) },
		"growth": func() { b.growth(sizes, cmp.Or(keep, b.dir)) },
	}
	for _, part := range parts {
		if known[part] == nil {
			check(fmt.Errorf("-only: there is no part %q", part))
		}
		known[part]()
	}
}

// A failure ends the run, since no later figure would mean anything. Deferred calls still stop the
// servers and remove the files.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func exitOnFailure() {
	if r := recover(); r != nil {
		if failed, ok := r.(failure); ok {
			log.Fatal(failed)
		}
		panic(r)
	}
}

// output runs a command, which must succeed or exit with one of the allowed codes.
func output(cmd *exec.Cmd, allowed ...int) string {
	var stdout, stderr bytes.Buffer
	if cmd.Stderr = &stderr; cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if err := cmd.Run(); err != nil && !slices.Contains(allowed, cmd.ProcessState.ExitCode()) {
		check(fmt.Errorf("%.200s: %w\n%.500s%.500s", cmd, err, &stdout, &stderr))
	}
	return stdout.String()
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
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
