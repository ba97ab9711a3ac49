// Package card turns a tool call into what a person reads.
//
// Different calls never get the same lines, secrets aside. Plain text is shown
// bare. Anything that could be misread is quoted: text with a hidden character
// or an outer space, text that looks like another JSON value, an unusual key.
// So a row that starts with "code:", "!" or "(" is the guard's own.
package card

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
	"oath/policy/plaintext"
)

// A Card is a call as it is put to a person. Its JSON is canonical.
type Card struct {
	Server    string         `json:"server"`
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
	Input     jsontext.Value `json:"input"`             // the call's other parameters, such as answers to the server
	Secrets   []string       `json:"secrets,omitempty"` // keys whose values are masked
	Changed   []Change       `json:"changed,omitempty"` // the definitions that a yes accepts
	Client    string         `json:"client,omitzero"`   // the name that the client gives itself
	Folder    string         `json:"folder,omitzero"`   // in which the client started the guard
	Rule      int            `json:"rule,omitzero"`     // the rule that asks for a person, as in a rules.Decision
	// Links says where the symbolic links on its paths lead, as rules.Links does.
	Links map[string]string `json:"links,omitempty"`
}

// A Line is one line of a card, or one row of it on a screen.
type Line struct {
	Text string
	Tone Tone
}

// A Tone is a line's colour. The text means the same without it.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Removed
	Added
	Warning
)

// Lines returns who asks, the call's title, and then its arguments.
func (c Card) Lines() []Line {
	p := page{Card: c}
	if c.Folder != "" {
		p.add(Plain, 0, fmt.Sprintf("(from %s in %s)", name(cmp.Or(c.Client, "a-nameless-client")), Text(c.Folder)))
	}
	p.add(Plain, 0, Title(c.Server, c.Tool))
	p.members(0, "", jsonrpc.Members(c.Arguments))
	p.members(0, "(input) ", jsonrpc.Members(c.Input))
	for _, link := range slices.Sorted(maps.Keys(c.Links)) {
		if target := c.Links[link]; target != "" {
			p.add(Warning, 0, fmt.Sprintf("! A symbolic link leads to %s from %s.", quote(target), quote(link)))
		} else {
			p.add(Warning, 0, fmt.Sprintf("! The guard cannot tell where %s leads.", quote(link)))
		}
	}
	for _, change := range c.Changed {
		p.change(change)
	}
	if len(c.Changed) > 0 {
		p.add(Warning, 0, "! A yes also accepts every change above.")
	}
	if c.Rule < 0 {
		p.add(Warning, 0, "! This call names the guard's own rules or records.")
	} else if c.Rule > 0 {
		p.add(Warning, 0, fmt.Sprintf("! Rule %d asks for a person's yes to this call.", c.Rule))
	}
	return p.lines
}

// Layout returns the lines of recorded arguments, as a card shows them.
func Layout(arguments jsontext.Value) []Line {
	var p page
	p.members(0, "", jsonrpc.Members(arguments))
	return p.lines
}

// Title returns the name of a tool on a server.
func Title(server, tool string) string { return name(server) + " / " + name(tool) }

const (
	// shortValue is the most bytes in a value that counts as short.
	shortValue = 120
	// deepest is the depth from which a value is shown as JSON on one line.
	deepest = 6
)

// A page collects the lines of a card.
type page struct {
	Card
	lines []Line
}

func (p *page) add(tone Tone, depth int, text string) {
	p.lines = append(p.lines, Line{strings.Repeat("  ", depth) + text, tone})
}

// members lays out an object with its short values first, so that none is
// pushed out of sight by a long one.
func (p *page) members(depth int, prefix string, object jsonrpc.Object) {
	values := make(map[string]jsontext.Value, len(object))
	weights := make(map[string]int, len(object))
	for _, m := range object {
		if values[m.Name] = m.Value; !p.declared(m.Name) && !isShort(m.Value) {
			weights[m.Name] = len(m.Value)
		} else if !p.declared(m.Name) {
			weights[m.Name] = rank(m)
		}
	}
	// A pair of old and new text stands where the old one would.
	newKeys, paired := map[string]string{}, map[string]bool{}
	for _, m := range object {
		other := newKeyOf(m.Name)
		if other != "" && !paired[other] && m.Value.Kind() == '"' && values[other].Kind() == '"' && !p.declared(m.Name) && !p.declared(other) {
			newKeys[m.Name], paired[other] = other, true
			weights[m.Name] = len(m.Value) + len(values[other])
		}
	}
	slices.SortStableFunc(object, func(a, b jsonrpc.Member) int { return cmp.Compare(weights[a.Name], weights[b.Name]) })
	for _, m := range object {
		switch other := newKeys[m.Name]; {
		case paired[m.Name]:
		case other != "":
			p.add(Plain, depth, prefix+key(m.Name)+" -> "+key(other)+":")
			p.diff(depth+1, jsonrpc.Text(m.Value), jsonrpc.Text(values[other]), whole)
		case p.declared(m.Name):
			p.add(Plain, depth, prefix+key(m.Name)+": "+masked)
		default:
			p.value(depth, prefix+key(m.Name), m.Value)
		}
	}
}

// isShort reports whether a value takes one short line.
func isShort(v jsontext.Value) bool {
	switch {
	case len(v) > shortValue:
		return false
	case v.Kind() == '"':
		return !strings.Contains(jsonrpc.Text(v), "\n")
	case v.Kind() == '{':
		return len(v) == len("{}")
	}
	return Depth(v) <= 1 && !strings.Contains(string(v), `\`)
}

func (p *page) value(depth int, label string, v jsontext.Value) {
	switch kind := v.Kind(); {
	case kind == '"':
		p.text(depth, label, jsonrpc.Text(v))
	case isShort(v) || depth >= deepest || kind != '{' && !strings.Contains(string(v), `"`):
		p.add(Plain, depth, label+": "+plaintext.Line(string(mask(v, p.declared, masked))))
	case kind == '{':
		p.add(Plain, depth, label+":")
		p.members(depth+1, "", jsonrpc.Members(v))
	default:
		p.add(Plain, depth, label+":")
		for i, element := range jsonrpc.Elements(v) {
			p.value(depth+1, fmt.Sprintf("[%d]", i+1), element)
		}
	}
}

func key(s string) string {
	if strings.EqualFold(s, "code") {
		return quote(s)
	}
	return name(s)
}

// unusual reports whether r is out of place in the name of a tool or a key.
func unusual(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-' && r != '.'
}

func name(s string) string {
	if s == "" || strings.ContainsFunc(s, unusual) {
		return quote(s)
	}
	return s
}

// Text returns a text as a card shows it on one line.
func Text(s string) string {
	if s == "" || strings.TrimSpace(s) != s || strings.ContainsRune(`"[{<`, rune(s[0])) || strings.Contains(s, `\`) ||
		strings.ContainsFunc(s, plaintext.Hidden) || jsontext.Value(s).IsValid() {
		return quote(s)
	}
	return s
}

func quote(s string) string {
	return `"` + plaintext.Line(strings.ReplaceAll(strings.ReplaceAll(s, `\`, `\\`), `"`, `\"`)) + `"`
}
