package card

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// margin starts each row that continues a line, after that line's indentation.
const margin = "  ~ "

// Rows lays lines out for a terminal of the given width, 0 if unknown. A row ends at a space.
//
// If the terminal wrapped a long value, the value's author could choose what starts a row,
// and so fake a line such as "code: 1234". Rows leaves the terminal to wrap only inside a
// word that is longer than a row. Such a word has no space in it, and every line of the
// guard's own has one.
func Rows(lines []Line, width int) []Line {
	if width == 0 {
		return lines
	}
	var rows []Line
	for _, line := range lines {
		indent := len(line.Text) - len(strings.TrimLeft(line.Text, " "))
		next := strings.Repeat(" ", min(max(0, indent-2), width/4)) + margin
		for rest, prefix, first := line.Text, "", indent+2; rest != ""; prefix, first = next, 1 {
			end := rowEnd(rest, width-len(prefix), first)
			rows = append(rows, Line{prefix + rest[:end], line.Tone})
			rest = strings.TrimPrefix(rest[end:], " ")
		}
	}
	return rows
}

// rowEnd returns how many bytes of line fit in room columns. It avoids a break before the
// offset first, and one straight after a key.
func rowEnd(line string, room, first int) int {
	used, lastSpace, inKey := 0, 0, first > 1
	for i, r := range line {
		used += columns(r)
		if r == ' ' && i > 0 {
			keyEnds := inKey && line[i-1] == ':'
			if !keyEnds && i >= first || used > room {
				lastSpace = i
			}
			inKey = inKey && !keyEnds
		}
		if used > room && lastSpace > 0 {
			return lastSpace
		}
	}
	return len(line)
}

// columns returns the most columns that a terminal may use for r.
func columns(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	return 2
}

// Height returns at most how many terminal rows the rows take.
func Height(rows []Line, width int) int {
	height := 0
	for _, row := range rows {
		used := 0
		for _, r := range row.Text {
			used += columns(r)
		}
		height += (used + width - 1) / width
	}
	return height
}

// Brief shortens a card that has already been shown whole to about most lines. It keeps the
// start of every argument, so that a long one cannot push another off the screen.
func Brief(lines []Line, most int) []Line {
	var groups [][]Line // each is an unindented line with the indented ones below it
	start, long := 0, 0
	for i := 1; i <= len(lines); i++ {
		if i == len(lines) || !strings.HasPrefix(lines[i].Text, " ") {
			groups, long, start = append(groups, lines[start:i]), long+min(1, i-start-1), i
		}
	}
	room := max(1, (most-len(groups))/max(1, long))
	var brief []Line
	for _, group := range groups {
		kept := group
		if len(group) > room+1 {
			if slices.ContainsFunc(group[1:], func(l Line) bool { return l.Tone != Plain }) { // of a diff, the changes matter most
				kept = slices.DeleteFunc(slices.Clone(group), func(l Line) bool { return strings.HasPrefix(strings.TrimLeft(l.Text, " "), "|") })
			}
			kept = kept[:min(room, len(kept))]
		}
		for _, line := range kept {
			brief = append(brief, Line{Clip(line.Text), line.Tone})
		}
		if len(kept) < len(group) {
			brief = append(brief, Line{Text: fmt.Sprintf("  (%d more lines)", len(group)-len(kept))})
		}
	}
	return brief
}

// Clip cuts a long line short.
func Clip(line string) string {
	const kept = 120
	length := utf8.RuneCountInString(line)
	if length <= kept {
		return line
	}
	start := strings.TrimRight(fmt.Sprintf("%.*s", kept*3/4, line), `\`)
	return fmt.Sprintf("%s... (%d more characters)", start, length-utf8.RuneCountInString(start))
}
