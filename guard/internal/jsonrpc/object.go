package jsonrpc

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Member is one key of an object and its value as written.
type Member struct {
	Name  string
	Value jsontext.Value
}

// An Object is the members of a JSON object, in order.
type Object []Member

// Members splits a value that has been parsed before. Anything but an object
// has no members.
func Members(v jsontext.Value) Object {
	members, _, err := scan(v, "", jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil
	}
	return members
}

// Elements splits a value that has been parsed before. Anything but a list has no elements.
func Elements(v jsontext.Value) (all []jsontext.Value) {
	if v.Kind() != '[' || json.Unmarshal(v, &all, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	return all
}

// Get returns the named value, or nil.
func (o Object) Get(name string) jsontext.Value {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Object returns the members of the named value.
func (o Object) Object(name string) Object { return Members(o.Get(name)) }

// Text returns the named value if it is a string, and otherwise "".
func (o Object) Text(name string) string { return Text(o.Get(name)) }

// JSON writes the object out again.
func (o Object) JSON() jsontext.Value {
	out := []byte{'{'}
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, Quote(member.Name)...), ':'), member.Value...)
	}
	return append(out, '}')
}

// Text returns v if it is a string, and otherwise "".
func Text(v jsontext.Value) string {
	if v.Kind() != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v) // a broken surrogate pair becomes U+FFFD
	return string(text)
}

// Quote returns text as a JSON string.
func Quote(text string) jsontext.Value {
	quoted, _ := jsontext.AppendQuote(nil, text) // bad UTF-8 becomes U+FFFD
	return quoted
}

// Canonical returns v with sorted keys, the shortest escapes and no spaces.
// Numbers stay as written: a server may tell 1 from 1.0, and 2^53 from 2^53+1.
func Canonical(v jsontext.Value) (jsontext.Value, error) {
	v = v.Clone()
	err := v.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false), jsontext.AllowInvalidUTF8(true))
	return v, err
}

// An ID is a request's id as written: a JSON string or number.
type ID string

// IDOf returns v as an id, or "" if it cannot be one.
func IDOf(v jsontext.Value) ID {
	if kind := v.Kind(); kind != '"' && kind != '0' {
		return ""
	}
	return ID(v)
}

// Key is the same for all ways to write one id, such as 1 and 1.0.
func (id ID) Key() string {
	switch {
	case strings.HasPrefix(string(id), `"`):
		return `"` + Text(jsontext.Value(id))
	case strings.ContainsAny(string(id), ".eE"):
		return id.Rounded()
	}
	return string(id)
}

// Rounded returns the Key that the id has once a server has stored it in a double.
func (id ID) Rounded() string {
	number, err := strconv.ParseFloat(string(id), 64)
	if err != nil {
		return string(id)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

var errNotObject = errors.New("a message must be a JSON object")

type scanner struct {
	jsontext.Decoder
	data []byte
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan checks that data is one object, and returns its members and those of the member named
// inner. After an error it returns the members read so far, and the one with the error has
// no value.
func scan(data []byte, inner string, opts ...jsontext.Options) (outer, nested Object, err error) {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.data = data
	s.Reset(bytes.NewBuffer(data), opts...)
	if s.PeekKind() != '{' {
		if err := s.SkipValue(); err != nil {
			return nil, nil, err
		}
		return nil, nil, errNotObject
	}
	if outer, nested, err = s.object(inner); err != nil {
		return outer, nil, err
	}
	if _, err := s.ReadToken(); !errors.Is(err, io.EOF) {
		return outer, nil, errors.New("there is more on the line after the message")
	}
	return outer, nested, nil
}

func (s *scanner) object(inner string) (members, nested Object, err error) {
	if _, err := s.ReadToken(); err != nil {
		return nil, nil, err
	}
	members = make(Object, 0, 4)
	for {
		key, err := s.ReadToken()
		if err != nil || key.Kind() == '}' {
			return members, nested, err
		}
		name, start := key.String(), int(s.InputOffset())
		if inner != "" && name == inner && s.PeekKind() == '{' {
			start += bytes.IndexByte(s.data[start:], '{')
			nested, _, err = s.object("")
		} else {
			var value jsontext.Value
			value, err = s.ReadValue()
			start = int(s.InputOffset()) - len(value)
		}
		if err != nil {
			return append(members, Member{Name: name}), nil, err
		}
		end := s.InputOffset()
		members = append(members, Member{name, s.data[start:end:end]})
	}
}
