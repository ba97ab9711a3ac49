package words

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// margin starts each row that continues a line.
const margin = "  | "

// Rows lays lines out for a terminal of the given width, 0 if unknown. A row
// ends after each escaped line end and before a word that would not fit.
//
// Left to wrap a long value, the terminal would start a row wherever the
// value's author chose. This way it wraps only inside a word that is longer
// than a row. What it puts at the edge then has no space in it, and every line
// of the guard's own has one.
func Rows(lines []string, width int) []string {
	var rows []string
	for _, line := range lines {
		prefix := ""
		for line != "" {
			end := rowEnd(line, width-len(prefix), width > 0, prefix == "")
			rows = append(rows, prefix+line[:end])
			line, prefix = line[end:], margin
		}
	}
	return rows
}

// rowEnd returns how many bytes of line go on a row with room for so many columns.
func rowEnd(line string, room int, wrap, first bool) int {
	used, lastGap, escaped := 0, 0, false
	for i, r := range line {
		if used += columns(r); r == ' ' && i > 0 && (used <= room+1 || lastGap == 0) {
			// A value starts on the row of its key if the key fits.
			if afterKey := first && line[i-1] == ':' && used <= room; !afterKey {
				lastGap = i
			}
			first = first && line[i-1] != ':'
		}
		switch {
		case wrap && used > room && lastGap > 0:
			return lastGap
		case escaped && r == 'n' && line[i+1:] != `"`:
			return i + 1
		}
		escaped = !escaped && r == '\\'
	}
	return len(line)
}

// columns never counts too few, whatever the terminal makes of r.
func columns(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	return 2
}

// Height returns at most how many terminal rows the rows take.
func Height(rows []string, width int) int {
	height := 0
	for _, row := range rows {
		used := 0
		for _, r := range row {
			used += columns(r)
		}
		height += (used + width - 1) / width
	}
	return height
}

// Brief cuts each long line short, for a reminder of words already shown whole.
func Brief(lines []string) []string {
	const kept = 120
	brief := make([]string, len(lines))
	for i, line := range lines {
		brief[i] = line
		if length := utf8.RuneCountInString(line); length > kept {
			start, _, _ := strings.Cut(fmt.Sprintf("%.*s", kept/2, line), `\n`)
			brief[i] = fmt.Sprintf("%s... (%d more characters)", start, length-utf8.RuneCountInString(start))
		}
	}
	return brief
}
