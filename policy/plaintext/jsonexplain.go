package plaintext

import (
	"encoding"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// explain restates a decoder error, which speaks of Go types, in terms of the file.
func (f JSONFile) explain(err error) (offset int64, message string) {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return syntax.ByteOffset, f.explainSyntax(syntax)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return semantic.ByteOffset, f.explainValue(semantic)
	}
	return 0, err.Error()
}

func (f JSONFile) explainSyntax(err *jsontext.SyntacticError) string {
	switch {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return "repeated key" + f.quote(err.JSONPointer.LastToken()) + "; keep one of the two"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "not valid JSON: the file ends before its last bracket or quote is closed"
	case f.Secret:
		return "not valid JSON; check the quotes, commas and brackets"
	}
	return fmt.Sprintf("not valid JSON: %v", err.Err)
}

func (f JSONFile) explainValue(err *json.SemanticError) string {
	if errors.Is(err, json.ErrUnknownName) {
		key := err.JSONPointer.LastToken()
		return "unknown key" + f.quote(key) + suggest(key, keysOf(err.GoType))
	}
	_, malformed := errors.AsType[*strconv.NumError](err)
	malformed = malformed || errors.Is(err, strconv.ErrSyntax) || errors.Is(err, strconv.ErrRange)
	want, kind := shapeOf(err.GoType)
	var message string
	switch {
	case malformed:
		message = "expected " + want + " in the allowed range"
	case err.Err == nil, kind == '"' && err.JSONKind != kind && !errors.Is(err, errNull):
		message = "expected " + want + ", found " + kindName(err.JSONKind)
	default:
		message = err.Err.Error()
	}
	if f.Secret || err.JSONPointer == "" {
		return message
	}
	return fmt.Sprintf("%.200s: %s", err.JSONPointer[1:], message)
}

func (f JSONFile) quote(key string) string {
	if f.Secret {
		return ""
	}
	return fmt.Sprintf(" %.80q", key)
}

func suggest(key string, known []string) string {
	if nearest := Nearest(key, known); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return "; the keys here are " + strings.Join(known, ", ")
}

// keysOf lists the JSON keys of a struct type.
func keysOf(t reflect.Type) []string {
	var keys []string
	for _, field := range reflect.VisibleFields(t) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if key == "" && !field.Anonymous {
			key = field.Name
		}
		if field.IsExported() && key != "" && key != "-" {
			keys = append(keys, key)
		}
	}
	return keys
}

// shapeOf says how a value of type t is written.
func shapeOf(t reflect.Type) (string, jsontext.Kind) {
	kind := jsontext.Kind('0')
	switch {
	case t == nil:
		return "another value", 0
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()), t.Kind() == reflect.String:
		kind = '"'
	case t.Kind() == reflect.Bool:
		kind = 't'
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Array:
		kind = '['
	case t.Kind() == reflect.Struct, t.Kind() == reflect.Map:
		kind = '{'
	case reflect.Zero(t).CanInt(), reflect.Zero(t).CanUint():
		return "a whole number", kind
	}
	return kindName(kind), kind
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case 't', 'f':
		return "true or false"
	case '"':
		return "a string"
	case '0':
		return "a number"
	case '[':
		return "a list"
	case '{':
		return "an object"
	}
	return "something else"
}
