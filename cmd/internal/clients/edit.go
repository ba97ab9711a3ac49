package clients

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A splice replaces the text from start to end.
type splice struct {
	start, end int
	text       string
}

// apply makes splices, which come last first, and reads the result again.
func (d *Document) apply(splices ...splice) error {
	text := d.text
	for _, s := range splices {
		text = text[:s.start] + s.text + text[s.end:]
	}
	if err := d.load(text); err != nil {
		return fmt.Errorf("its layout cannot be edited safely: %w", err)
	}
	return nil
}

func (d *Document) find(s Server, key string) (field, bool) {
	path := append(slices.Clip(s.Path), key)
	i := slices.IndexFunc(d.fields, func(f field) bool { return slices.Equal(f.path, path) && f.value > 0 })
	if i < 0 {
		return field{}, false
	}
	return d.fields[i], true
}

// Set gives a key of a server a value. A new key goes after the server's command or URL.
func (d *Document) Set(s Server, key string, value jsontext.Value) error {
	if f, ok := d.find(s, key); ok {
		return d.apply(splice{f.value, f.end, d.spell(value)})
	}
	if err := d.Remove(s, key); err != nil { // TOML may have it as a table of its own
		return err
	}
	for _, before := range []string{"args", "command", "url"} {
		if anchor, ok := d.find(s, before); ok {
			return d.insertAfter(anchor, d.text[anchor.start:anchor.name]+d.pair(key, value))
		}
	}
	return errors.New("it has neither a command nor a URL")
}

var restOfLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ \t]*(,?)[ \t]*(?:(?://|#)[^\r\n]*)?`) })

func (d *Document) insertAfter(anchor field, pair string) error {
	rest := restOfLine().FindStringSubmatch(d.text[anchor.end:])
	lineEnd := anchor.end + len(rest[0])
	lead := d.lineBreakBefore(anchor.start)
	switch {
	case !anchor.separated:
		return d.apply(splice{lineEnd, lineEnd, d.newline() + strings.TrimLeft(lead, "\r\n") + pair})
	case lead == "" || !strings.HasPrefix(d.text[lineEnd:], d.newline()) || rest[1] == "" && d.text[d.nextToken(anchor.end)] == ',':
		return d.apply(splice{anchor.end, anchor.end, ", " + pair})
	case rest[1] == "":
		return d.apply(splice{lineEnd, lineEnd, lead + pair}, splice{anchor.end, anchor.end, ","})
	}
	return d.apply(splice{lineEnd, lineEnd, lead + pair + ","})
}

func (d *Document) newline() string {
	if strings.Contains(d.text, "\r\n") {
		return "\r\n"
	}
	return "\n"
}

// lineBreakBefore returns the line break and the indent before an offset, or "" if other text stands there.
func (d *Document) lineBreakBefore(at int) string {
	before := strings.TrimRight(d.text[:at], " \t")
	if !strings.HasSuffix(before, "\n") {
		return ""
	}
	return d.text[len(strings.TrimSuffix(before[:len(before)-1], "\r")):at]
}

// Remove takes a key out of a server's entry, if it is there.
func (d *Document) Remove(s Server, key string) error {
	path := append(slices.Clip(s.Path), key)
	var splices []splice
	end := 0
	for _, f := range d.fields {
		if len(f.path) < len(path) || !slices.Equal(f.path[:len(path)], path) || f.start < end {
			continue
		}
		cut := splice{start: f.start, end: f.end}
		next := d.nextToken(f.end)
		followed := f.separated && d.text[next] == ','
		if f.separated && !followed && f.previous > end {
			comma := d.nextToken(f.previous)
			splices = append(splices, splice{start: comma, end: comma + 1})
		}
		if followed && next == f.end {
			cut.end++
		}
		if rest := strings.TrimLeft(d.text[cut.end:], " \t"); rest == "" || rest[0] == '\r' || rest[0] == '\n' {
			cut.start, cut.end = max(end, cut.start-len(d.lineBreakBefore(cut.start))), len(d.text)-len(rest)
		} else if followed && next == f.end {
			cut.end = len(d.text) - len(rest)
		}
		splices, end = append(splices, cut), cut.end
		if followed && next > f.end {
			splices, end = append(splices, splice{start: next, end: next + 1}), next+1
		}
	}
	if len(splices) == 0 {
		return nil
	}
	slices.Reverse(splices)
	return d.apply(splices...)
}

// PrependArgs puts arguments before those that a server has. They stand on one line.
func (d *Document) PrependArgs(s Server, args []string) error {
	f, ok := d.find(s, "args")
	if !ok || len(f.items) == 0 {
		return d.Set(s, "args", Value(args))
	}
	list := d.spell(Value(args))
	gap := d.lineBreakBefore(f.items[0])
	if gap == "" {
		gap = " "
	}
	return d.apply(splice{f.items[0], f.items[0], list[1:len(list)-1] + "," + gap})
}

// DropArgs takes away a server's first n arguments.
func (d *Document) DropArgs(s Server, n int) error {
	f, _ := d.find(s, "args")
	if n >= len(f.items) {
		return d.Set(s, "args", jsontext.Value("[]"))
	}
	return d.apply(splice{start: f.items[0], end: f.items[n]})
}

// Value returns a text, or a list or a table of them, as JSON.
func Value[T string | []string | map[string]string](v T) jsontext.Value {
	value, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // text always has a spelling
	return value
}

var bareKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w-]+$`) })

func (d *Document) pair(key string, value jsontext.Value) string {
	switch {
	case !d.client.TOML:
		return string(Value(key)) + ": " + d.spell(value)
	case bareKey().MatchString(key):
		return key + " = " + d.spell(value)
	}
	return d.spell(Value(key)) + " = " + d.spell(value)
}

// spell writes a value on one line. A JSON string is one in TOML too, but for DEL.
func (d *Document) spell(value jsontext.Value) string {
	var items []jsontext.Value
	var members map[string]jsontext.Value
	var parts []string
	switch {
	case value.Kind() == '[' && json.Unmarshal(value, &items) == nil:
		for _, item := range items {
			parts = append(parts, d.spell(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.Kind() == '{' && json.Unmarshal(value, &members) == nil:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			parts = append(parts, d.pair(key, members[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return strings.ReplaceAll(string(value), "\x7f", `\u007f`)
}
