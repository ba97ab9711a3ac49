package record

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/card"
)

// Title returns the name of a tool as the window shows it, safe for a terminal.
func Title(server, tool string) string { return card.Title(server, tool) }

// Summary shortens a JSON value for a list of calls. An object's paths come first, and then its short values.
func Summary(value jsontext.Value) string { return card.Summary(value) }

// Gist tells one call of a tool from another: by its paths, or else by its Summary.
func Gist(arguments jsontext.Value) string { return card.Gist(arguments) }

// A Line is one line of a call's arguments. Removed and Added mark those of a diff.
type Line struct {
	Text           string
	Removed, Added bool
}

// Layout returns arguments as the window shows them.
func Layout(arguments jsontext.Value) []Line {
	var lines []Line
	for _, line := range card.Layout(arguments) {
		lines = append(lines, Line{line.Text, line.Tone == card.Removed, line.Tone == card.Added})
	}
	return lines
}

// Ground names the rule or the grants that decided the event's call, or returns "".
func (e Event) Ground() string {
	if e.Rule > 0 {
		return fmt.Sprint("rule ", e.Rule)
	}
	return e.Standing
}
