package card

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// A Change is a tool's definition as it was pinned, and as it is now. Both are
// JSON, unless the pin is damaged.
type Change struct {
	Tool   string `json:"tool"`
	Before []byte `json:"before"`
	After  []byte `json:"after"`
}

// parts names what differs, in the guard's words.
func (c Change) parts() []string {
	if string(c.After) == "null" {
		return []string{"no longer listed"}
	}
	known := []string{"title", "description", "inputSchema", "outputSchema", "annotations"}
	old, now := jsonrpc.Members(c.Before), jsonrpc.Members(c.After)
	changed := slices.DeleteFunc(known, func(part string) bool { return bytes.Equal(old.Get(part), now.Get(part)) })
	if len(changed) == 0 {
		return []string{"its definition"}
	}
	return changed
}

// change shows how a definition changed. These are the only words of the server's on a card.
func (p *page) change(c Change) {
	p.add(Warning, 0, fmt.Sprintf("! %s has changed since it was first seen (%s). In the server's words:", name(c.Tool), strings.Join(c.parts(), ", ")))
	p.diff(1, indented(c.Before), indented(c.After), 1)
}

// sentences starts a line after each sentence, so that a diff shows the one
// that changed and not the whole of a long description.
var sentences = strings.NewReplacer(`\\`, `\\`, ". ", ".\n      ", `\n`, `\n`+"\n     ")

func indented(definition []byte) string {
	v := jsontext.Value(definition).Clone()
	if v.Indent(jsontext.WithIndent("  ")) != nil {
		return string(definition)
	}
	return sentences.Replace(string(v))
}
