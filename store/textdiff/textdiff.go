// Package textdiff compares texts line by line.
package textdiff

import (
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// Op starts a line of a diff.
type Op byte

// The kinds of line. Gap stands for unchanged lines that are left out.
const (
	Same    Op = ' '
	Removed Op = '-'
	Added   Op = '+'
	Gap     Op = '@'
)

// Line is one line of a diff, without its line end.
type Line struct {
	Op   Op
	Text string
}

// Lines returns the changed lines, each with up to context unchanged ones around it.
func Lines(before, after string, context int) []Line {
	dmp := diffmatchpatch.New()
	a, b, table := dmp.DiffLinesToRunes(terminated(before), terminated(after))
	ops := map[diffmatchpatch.Operation]Op{diffmatchpatch.DiffEqual: Same, diffmatchpatch.DiffDelete: Removed, diffmatchpatch.DiffInsert: Added}
	diffs := dmp.DiffCharsToLines(dmp.DiffMainRunes(a, b, false), table)
	var lines []Line
	for i, diff := range diffs {
		texts := strings.Split(strings.TrimSuffix(diff.Text, "\n"), "\n")
		first, last := i == 0, i == len(diffs)-1
		for n, text := range texts {
			near := !first && n < context || !last && n >= len(texts)-context
			if diff.Type != diffmatchpatch.DiffEqual || near {
				lines = append(lines, Line{ops[diff.Type], text})
			} else if !first && !last && n == context {
				lines = append(lines, Line{Gap, "@"})
			}
		}
	}
	return lines
}

func terminated(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// Unified is Lines as text, which is empty if nothing changed.
func Unified(before, after string, context int) string {
	var out strings.Builder
	for _, line := range Lines(before, after, context) {
		out.WriteByte(byte(line.Op))
		out.WriteString(line.Text)
		out.WriteByte('\n')
	}
	return out.String()
}
