package card

import (
	"fmt"
	"math"
	"strings"

	"oath/policy/plaintext"
)

const (
	// whole is a number of context lines so large that a diff leaves no line out.
	whole = math.MaxInt32
	// mostCompared is the most lines that are compared. Longer texts are shown one after the other.
	mostCompared = 20_000
	// signs are what a block shows for a tab, a space at the end and a CR at the end.
	signs = "→·␍"
)

// newKeyOf returns the key that holds the new text if key holds the old one, or "".
func newKeyOf(key string) string {
	for _, pair := range [][2]string{{"old", "new"}, {"Old", "New"}, {"before", "after"}, {"search", "replace"}, {"find", "replace"}} {
		// An old and a new path mean a move, which a diff would only obscure.
		if rest, ok := strings.CutPrefix(key, pair[0]); ok && !strings.Contains(strings.ToLower(rest), "path") {
			return pair[1] + rest
		}
	}
	return ""
}

// text shows a text of several lines as a block, and any other beside its label.
func (p *page) text(depth int, label, s string) {
	if !strings.Contains(s, "\n") {
		p.add(Plain, depth, label+": "+Text(s))
		return
	}
	body, ended := strings.CutSuffix(s, "\n")
	lines := strings.Split(body, "\n")
	size := fmt.Sprintf("%d lines", len(lines))
	if !ended {
		size += ", no final line end"
	} else if len(lines) == 1 {
		size = "1 line"
	}
	p.add(Plain, depth, label+": <"+size+">")
	p.block(Plain, depth+1, "|", lines...)
}

// diff shows two texts as one. A final line end shows as an empty last line.
func (p *page) diff(depth int, before, after string, context int) {
	if before == after {
		p.block(Plain, depth, "|", strings.Split(before, "\n")...)
		return
	}
	if strings.Count(before, "\n")+strings.Count(after, "\n") > mostCompared {
		p.block(Removed, depth, "-", strings.Split(before, "\n")...)
		p.block(Added, depth, "+", strings.Split(after, "\n")...)
		return
	}
	for _, line := range plaintext.DiffLines(before+"\n", after+"\n", context) {
		switch line.Op {
		case plaintext.Removed:
			p.block(Removed, depth, "-", line.Text)
		case plaintext.Added:
			p.block(Added, depth, "+", line.Text)
		case plaintext.Same:
			p.block(Plain, depth, "|", line.Text)
		case plaintext.Gap:
			p.add(Plain, depth, "...")
		}
	}
}

// block shows lines behind a mark and a space. A line that cannot be shown
// bare is quoted, and its quote takes the place of that space.
func (p *page) block(tone Tone, depth int, mark string, lines ...string) {
	for _, line := range lines {
		body, hasCR := strings.CutSuffix(line, "\r")
		if strings.ContainsAny(body, signs) || strings.ContainsFunc(body, func(r rune) bool { return r != '\t' && plaintext.Hidden(r) }) {
			p.add(tone, depth, mark+quote(line))
			continue
		}
		trimmed := strings.TrimRight(body, " ")
		shown := strings.ReplaceAll(trimmed, "\t", "→   ") + strings.Repeat("·", len(body)-len(trimmed))
		if hasCR {
			shown += "␍"
		}
		p.add(tone, depth, strings.TrimRight(mark+" "+shown, " "))
	}
}
