package plaintext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// MaxJSONSize is the size in bytes of the largest file that is read.
const MaxJSONSize = 4 << 20

// A JSONError is a fault in a file.
type JSONError struct {
	File    string
	Line    int // 0 when the fault is in the file as a whole
	Message string
	// UnknownKey is the key at fault, if that is the fault and the file is not Secret.
	UnknownKey string
}

func (e *JSONError) Error() string {
	if e.Line == 0 {
		return Line(e.File + ": " + e.Message)
	}
	return Line(fmt.Sprintf("%s: line %d: %s", e.File, e.Line, e.Message))
}

// A JSONFile is a JSON document and the name that errors call it by.
type JSONFile struct {
	Name string
	Data []byte
	// Secret keeps the file's own keys and values out of errors.
	Secret bool
}

// DecodeJSON reads a JSON file that a person wrote, where a typo must never be taken for a setting
// that was left out. An unknown or repeated key, a null, and a value of the wrong type are errors,
// which give the line and say what is expected there. Any error is a *JSONError.
func DecodeJSON(file string, data []byte, into any) error {
	return JSONFile{Name: file, Data: data}.Decode(into)
}

// Decode reads the file into the value that into points to. Only values of
// type any and jsontext.Value may be null. Any error is a *JSONError.
func (f JSONFile) Decode(into any) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	err = json.Unmarshal([]byte(text), into,
		json.RejectUnknownMembers(true), json.WithUnmarshalers(json.UnmarshalFromFunc(refuseNull)))
	if err != nil {
		offset, message := f.explain(err)
		fault := &JSONError{File: f.Name, Line: lineAt(text, offset), Message: message}
		if at, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(at, json.ErrUnknownName) && !f.Secret {
			fault.UnknownKey = at.JSONPointer.LastToken()
		}
		return fault
	}
	return nil
}

// ErrorAt returns a *JSONError for a fault that the caller found after Decode, in
// the value reached by the given keys and array indexes.
func (f JSONFile) ErrorAt(fault error, path ...string) error {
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
			return &JSONError{File: f.Name, Message: fault.Error()}
		}
		if decoder.StackDepth() <= len(path)+1 && decoder.StackPointer() == target {
			return &JSONError{File: f.Name, Line: lineAt(text, decoder.InputOffset()), Message: fault.Error()}
		}
	}
}

func (f JSONFile) text() (string, error) {
	if len(f.Data) > MaxJSONSize {
		return "", &JSONError{File: f.Name, Message: "the file is larger than " + strconv.Itoa(MaxJSONSize>>20) + " MiB"}
	}
	text, err := Decode(f.Data)
	if err != nil {
		return "", &JSONError{File: f.Name, Message: err.Error()}
	}
	if strings.TrimSpace(text) == "" {
		return "", &JSONError{File: f.Name, Message: "the file is empty"}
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
