package clients

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
)

// A Document is the text of a client's file, and where each key is in it.
type Document struct {
	client Client
	mark   string // the byte-order mark, if it has one
	text   string
	data   jsontext.Value // what the text means
	fields []field
}

// A field is a key with its value, or the header of a TOML table. Its numbers are offsets in the text.
type field struct {
	path              []string
	start, value, end int
	name              int   // of the last part of a dotted key
	items             []int // where each element of a list starts
	separated         bool  // commas stand between it and its neighbours
	previous          int   // the end of the neighbour before it, or 0
}

// Parse reads a client's file.
func (c Client) Parse(content string) (*Document, error) {
	text, marked := strings.CutPrefix(content, "\ufeff")
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8; save it as UTF-8")
	}
	d := &Document{client: c}
	if marked {
		d.mark = "\ufeff"
	}
	return d, d.load(text)
}

// Text returns the content of the file.
func (d *Document) Text() string { return d.mark + d.text }

// Means reports whether two documents differ only in layout and comments.
func (d *Document) Means(other *Document) bool {
	a, b := d.data.Clone(), other.data.Clone()
	return a.Canonicalize() == nil && b.Canonicalize() == nil && slices.Equal(a, b)
}

func (d *Document) load(text string) error {
	d.text, d.fields, d.data = text, nil, jsontext.Value("{}")
	switch {
	case d.client.TOML:
		return d.loadTOML()
	case d.nextToken(0) == len(text):
		return nil
	}
	root, err := hujson.Parse([]byte(text + "\n")) // the parser wants a line end after a last comment
	if err != nil {
		problem := strings.TrimPrefix(err.Error(), "hujson: ")
		if place, _, quoted := strings.Cut(problem, "invalid literal"); quoted { // the literal may be a token
			problem = place + "this value needs quotes, or has a bad escape"
		}
		return errors.New(problem)
	}
	d.indexJSON(nil, root)
	root.Standardize()
	d.data = root.Pack()
	return nil
}

func (d *Document) indexJSON(path []string, value hujson.Value) {
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return
	}
	previous := 0
	for _, member := range object.Members {
		f := field{
			path:  append(slices.Clip(path), member.Name.Value.(hujson.Literal).String()),
			start: member.Name.StartOffset, name: member.Name.StartOffset, value: member.Value.StartOffset, end: member.Value.EndOffset,
			separated: true, previous: previous,
		}
		if list, ok := member.Value.Value.(*hujson.Array); ok {
			for _, item := range list.Elements {
				f.items = append(f.items, item.StartOffset)
			}
		}
		d.fields, previous = append(d.fields, f), f.end
		d.indexJSON(f.path, member.Value)
	}
}

func (d *Document) loadTOML() error {
	var content map[string]any
	err := toml.Unmarshal([]byte(d.text), &content)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		return fmt.Errorf("line %d, column %d: %w", line, column, err)
	} else if err != nil {
		return err
	}
	if d.data, err = json.Marshal(content); err != nil {
		return err
	}
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(d.text)); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			d.indexTOML(table, node, field{})
			continue
		}
		f, keyEnd := keyOf(nil, node)
		f.start, f.end = strings.LastIndexByte(d.text[:f.start], '['), d.nextToken(keyEnd)+1
		d.fields, table = append(d.fields, f), f.path
	}
	return parser.Error()
}

// keyOf returns a field that has its path and its start, and where its key ends.
func keyOf(path []string, node *unstable.Node) (f field, end int) {
	f.path = slices.Clone(path)
	for key := node.Key(); key.Next(); {
		f.name, end = int(key.Node().Raw.Offset), int(key.Node().Raw.Offset+key.Node().Raw.Length)
		if len(f.path) == len(path) {
			f.start = f.name
		}
		f.path = append(f.path, string(key.Node().Data))
	}
	return f, end
}

// indexTOML adds a key with its value, and returns where they end.
func (d *Document) indexTOML(path []string, node *unstable.Node, place field) int {
	f, keyEnd := keyOf(path, node)
	f.value, f.end = d.nextToken(d.nextToken(keyEnd)+1), int(node.Raw.Offset+node.Raw.Length)
	f.separated, f.previous = place.separated, place.previous
	at, previous := len(d.fields), 0
	d.fields = append(d.fields, f)
	for children := node.Value().Children(); children.Next(); {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			previous = d.indexTOML(f.path, child, field{separated: true, previous: previous})
		} else {
			d.fields[at].items = append(d.fields[at].items, int(child.Raw.Offset))
		}
	}
	return f.end
}

// nextToken skips spaces and comments.
func (d *Document) nextToken(at int) int {
	for {
		rest := strings.TrimLeft(d.text[at:], " \t\r\n")
		switch {
		case strings.HasPrefix(rest, "//"), d.client.TOML && strings.HasPrefix(rest, "#"):
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return len(d.text) - len(rest)
		}
		at = len(d.text) - len(rest)
	}
}

// An Entry is what a client is told about one server.
type Entry struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Folder  string            `json:"cwd"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Env has a string, a number or null for each variable.
	Env      map[string]jsontext.Value `json:"env"`
	Disabled bool                      `json:"disabled"`

	// These are Codex's.
	Enabled         *bool             `json:"enabled"`
	LiteralHeaders  map[string]string `json:"http_headers"`
	HeaderVariables map[string]string `json:"env_http_headers"`
	TokenVariable   string            `json:"bearer_token_env_var"`
}

// A Server is one entry of a document.
type Server struct {
	Entry
	Name    string
	Project string                    // the one folder for which Claude Code starts it, if it has one
	Values  map[string]jsontext.Value // all of the entry
	Fault   error                     // why the entry cannot be read
	Path    []string                  // the keys that lead to it
}

// Servers lists the document's servers, in the order of their names.
func (d *Document) Servers() ([]Server, error) {
	var root map[string]jsontext.Value
	if err := json.Unmarshal(d.data, &root, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	servers, err := serversIn(root[d.client.Key], "", d.client.Key)
	var projects map[string]map[string]jsontext.Value
	if err != nil || root["projects"] == nil || d.client.TOML {
		return servers, err
	}
	if err := json.Unmarshal(root["projects"], &projects, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, err
	}
	for _, folder := range slices.Sorted(maps.Keys(projects)) {
		more, err := serversIn(projects[folder][d.client.Key], folder, "projects", folder, d.client.Key)
		if err != nil {
			return nil, err
		}
		servers = append(servers, more...)
	}
	return servers, nil
}

func serversIn(list jsontext.Value, project string, path ...string) (servers []Server, _ error) {
	var entries map[string]jsontext.Value
	if list != nil && json.Unmarshal(list, &entries) != nil {
		return nil, fmt.Errorf("%q must hold the servers by their names", path[len(path)-1])
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		s := Server{Name: name, Project: project, Path: append(slices.Clip(path), name)}
		if s.Fault = json.Unmarshal(entries[name], &s.Values); s.Fault == nil {
			s.Fault = json.Unmarshal(entries[name], &s.Entry)
		}
		if fault, ok := errors.AsType[*json.SemanticError](s.Fault); ok {
			s.Fault = fmt.Errorf("the value at %q is of the wrong kind", name+string(fault.JSONPointer))
		}
		servers = append(servers, s)
	}
	return servers, nil
}
