// Package jsonrpc reads MCP's JSON-RPC messages without changing them.
//
// The guard decides on what it parses and forwards the bytes that it was sent,
// so it must refuse whatever another parser could read differently: batches,
// repeated keys, other spellings of the protocol's keys and bad UTF-8. One pass
// checks a line and notes where its parts lie. Values are never decoded and
// encoded again, so number literals, ids and unknown members pass as written.
package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A Message is a request, a notification or a reply. Its parts point into Line.
type Message struct {
	Line   []byte // the whole message, without a line end
	ID     ID     // empty for a notification, and for an error about no request
	Method string // empty for a reply
	Params Object
	Result jsontext.Value
	Error  jsontext.Value

	Skimmed bool // Result has not been checked
	Retries int  // how often the guard has tried to pass it on before
	// SignIn, if set, names the OAuth sign-in that the call was approved under. It is sent under no other.
	SignIn *string
}

// IsRequest reports whether m expects a reply.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != "" }

// IsReply reports whether m answers a request.
func (m *Message) IsReply() bool { return m.Method == "" }

// Clone returns a copy of m that outlives the buffer that m was parsed from.
func (m *Message) Clone() *Message {
	c := *m
	c.Line, c.Result, c.Error = bytes.Clone(m.Line), m.Result.Clone(), m.Error.Clone()
	c.Params = slices.Clone(m.Params)
	for i := range c.Params {
		c.Params[i].Value = c.Params[i].Value.Clone()
	}
	return &c
}

// A Malformed says why a line was refused, and what could still be made out.
type Malformed struct {
	Code    Code
	Reason  string
	ID      ID   // of the request or reply, if it has exactly one
	IsReply bool // it has a result or an error, and no method
}

func (e *Malformed) Error() string { return e.Reason }

var (
	envelopeKeys = []string{"jsonrpc", "id", "method", "params", "result", "error"}
	callKeys     = []string{"name", "arguments", "_meta", "task", "requestState", "inputResponses"}
)

// Parse checks one message from a client. It overwrites any CR or LF between
// tokens with a space, since some servers would start a new message there.
func Parse(line []byte) (*Message, *Malformed) { return parse(line) }

// ParseFromServer is Parse, but lets an escaped half of a surrogate pair pass:
// JavaScript servers write one whenever they cut a string short in an emoji.
func ParseFromServer(line []byte) (*Message, *Malformed) {
	return parse(line, jsontext.AllowInvalidUTF8(utf8.Valid(line)))
}

func parse(line []byte, opts ...jsontext.Options) (*Message, *Malformed) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if bytes.HasPrefix(line, []byte("[")) {
		return nil, &Malformed{Code: InvalidRequest, Reason: "batches are refused: send one message a line"}
	}
	envelope, params, err := scan(line, "params", opts...)
	if err != nil {
		return nil, refuse(line, err)
	}
	m := &Message{Line: line, Params: params, Result: envelope.Get("result"), Error: envelope.Get("error")}
	if err := m.fill(envelope); err != nil {
		return nil, refuse(line, err)
	}
	if bytes.IndexByte(line, '\r') >= 0 || bytes.IndexByte(line, '\n') >= 0 {
		for i, b := range line {
			if b == '\r' || b == '\n' {
				line[i] = ' '
			}
		}
	}
	return m, nil
}

func (m *Message) fill(envelope Object) error {
	if err := checkSpelling(envelope, envelopeKeys); err != nil {
		return err
	}
	if envelope.Text("jsonrpc") != "2.0" {
		return errors.New(`"jsonrpc" must be "2.0"`)
	}
	id := envelope.Get("id")
	m.ID, m.Method = IDOf(id), envelope.Text("method")
	if envelope.Get("method") == nil {
		// Some libraries write both members, one of them null.
		if m.Error.Kind() == 'n' {
			m.Error = nil
		} else if m.Error != nil && m.Result.Kind() == 'n' {
			m.Result = nil
		}
		if (m.Result == nil) == (m.Error == nil) {
			return errors.New(`a message needs exactly one of "method", "result" and "error"`)
		}
		return nil
	}
	switch params := envelope.Get("params"); {
	case m.Method == "":
		return errors.New(`"method" must be a name`)
	case m.Result != nil || m.Error != nil:
		return errors.New(`a request cannot have a "result" or an "error"`)
	case id != nil && m.ID == "":
		return errors.New(`"id" must be a string or a number`)
	case params != nil && params.Kind() != '{' && params.Kind() != 'n':
		return errors.New(`"params" must be an object`)
	case m.Method == CallTool:
		return m.checkCall()
	}
	return nil
}

func (m *Message) checkCall() error {
	if err := checkSpelling(m.Params, callKeys); err != nil {
		return err
	}
	switch arguments := m.Params.Get("arguments"); {
	case m.ID == "":
		return errors.New(`a tools/call needs an "id"`)
	case m.Params.Text("name") == "":
		return errors.New(`a tools/call needs the tool's "name"`)
	case arguments != nil && arguments.Kind() != '{' && arguments.Kind() != 'n':
		return errors.New(`"arguments" must be an object`)
	}
	return nil
}

// checkSpelling refuses a key that a lenient parser would take for one of keys.
// Such parsers ignore case, and some ignore dashes and underscores.
func checkSpelling(o Object, keys []string) error {
	for _, member := range o {
		if slices.Contains(keys, member.Name) {
			continue
		}
		letters := strings.Join(strings.FieldsFunc(member.Name, func(r rune) bool { return !unicode.IsLetter(r) }), "")
		for _, key := range keys {
			if strings.EqualFold(member.Name, key) || strings.EqualFold(letters, key) {
				return fmt.Errorf("the key %.40q could be read as %q", member.Name, key)
			}
		}
	}
	return nil
}

// refuse reads a bad line again, leniently, so that the error can carry the id
// that its sender is waiting on.
func refuse(line []byte, cause error) *Malformed {
	bad := &Malformed{Code: InvalidRequest, Reason: fmt.Sprintf("%.300s", strings.TrimPrefix(cause.Error(), "jsontext: "))}
	envelope, _, err := scan(line, "", jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil && !errors.Is(err, errNotObject) || !utf8.Valid(line) {
		bad.Code = ParseError
	}
	ids := slices.DeleteFunc(slices.Clone(envelope), func(m Member) bool { return m.Name != "id" })
	if len(ids) == 1 && ids[0].Value.IsValid() {
		bad.ID = IDOf(ids[0].Value)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(envelope, func(m Member) bool { return m.Name == name })
	}
	bad.IsReply = !has("method") && (has("result") || has("error"))
	return bad
}
