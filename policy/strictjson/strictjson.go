// Package strictjson reads JSON files that people write by hand, where a typo must never be taken for
// a setting that was left out. Call [Decode].
//
// An unknown or repeated key, a null, and a value of the wrong type are errors. Each gives the line,
// and says what is expected there. A file may have a byte-order mark, be UTF-16, or end its lines in
// CRLF.
package strictjson

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/plaintext"
)

// MaxSize is the size in bytes of the largest file that is read.
const MaxSize = 4 << 20

// An Error is a fault in a file.
type Error struct {
	File    string
	Line    int // 0 when the fault is in the file as a whole
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return plaintext.Line(e.File + ": " + e.Message)
	}
	return plaintext.Line(fmt.Sprintf("%s: line %d: %s", e.File, e.Line, e.Message))
}

// A File is a JSON document and the name that errors call it by.
type File struct {
	Name string
	Data []byte
	// Secret keeps the file's own keys and values out of errors.
	Secret bool
}

// Decode reads data, the content of the named file, into the value that into
// points to. Any error is an *Error.
func Decode(file string, data []byte, into any) error {
	return File{Name: file, Data: data}.Decode(into)
}

// Decode reads the file into the value that into points to. Only values of
// type any and jsontext.Value may be null. Any error is an *Error.
func (f File) Decode(into any) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	err = json.Unmarshal([]byte(text), into,
		json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(refuseNull)))
	if err != nil {
		offset, message := f.explain(err)
		return &Error{f.Name, lineAt(text, offset), message}
	}
	return nil
}

// ErrorAt returns an *Error for a fault that the caller found after Decode, in
// the value reached by the given keys and array indexes.
func (f File) ErrorAt(fault error, path ...string) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	var target jsontext.Pointer
	for _, step := range path {
		target = target.AppendToken(step)
	}
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	for {
		if _, err := decoder.ReadToken(); err != nil {
			return &Error{File: f.Name, Message: fault.Error()}
		}
		if decoder.StackDepth() <= len(path)+1 && decoder.StackPointer() == target {
			return &Error{f.Name, lineAt(text, decoder.InputOffset()), fault.Error()}
		}
	}
}

func (f File) text() (string, error) {
	if len(f.Data) > MaxSize {
		return "", &Error{File: f.Name, Message: "the file is larger than " + strconv.Itoa(MaxSize>>20) + " MiB"}
	}
	text, err := plaintext.Decode(f.Data)
	if err != nil {
		return "", &Error{File: f.Name, Message: err.Error()}
	}
	if strings.TrimSpace(text) == "" {
		return "", &Error{File: f.Name, Message: "the file is empty"}
	}
	return text, nil
}

var errNull = errors.New("null is not allowed; give a value or leave it out")

// refuseNull sees every value first. Left alone, the decoder would read null
// as the zero value, which for a rule means "off".
func refuseNull(decoder *jsontext.Decoder, into any) error {
	switch into.(type) {
	case *any, *jsontext.Value:
	default:
		if decoder.PeekKind() == 'n' {
			return errNull
		}
	}
	return errors.ErrUnsupported
}

func lineAt(text string, offset int64) int {
	text = strings.TrimRight(text, " \t\n")
	return 1 + strings.Count(text[:min(offset, int64(len(text)))], "\n")
}
