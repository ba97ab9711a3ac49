package ops

// A tool's arguments, and how to read them in the forms that MCP clients send.

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/plaintext"
)

// Type is the JSON Schema type of an argument.
type Type string

// The types.
const (
	String  Type = "string"
	Integer Type = "integer"
	Boolean Type = "boolean"
	Record  Type = "object"
	// Strings is an array of strings, and Values any other array.
	Strings Type = "array"
	Values  Type = "values"
)

// Argument is a field of an operation's input. The field's `doc` tag is its
// description. A tag of "-" marks an argument that only programs need.
type Argument struct {
	Name, Description  string
	Type               Type
	Required, Unlisted bool
}

func argumentsOf(input reflect.Type) (all []Argument) {
	for _, field := range reflect.VisibleFields(input) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			doc := field.Tag.Get("doc")
			all = append(all, Argument{Name: name, Description: doc, Type: typeOf(field.Type), Required: options == "", Unlisted: doc == "-"})
		}
	}
	return all
}

func typeOf(t reflect.Type) Type {
	switch kind := t.Kind(); {
	case kind == reflect.Bool:
		return Boolean
	case kind == reflect.Int, kind == reflect.Uint64:
		return Integer
	case kind == reflect.Struct, kind == reflect.Map:
		return Record
	case kind == reflect.Slice && t.Elem().Kind() == reflect.String:
		return Strings
	case kind == reflect.Slice && t.Elem().Kind() != reflect.Uint8:
		return Values
	}
	return String
}

// decodeArguments fills in, and returns the names of the arguments that it ignored.
func decodeArguments(tool Tool, data jsontext.Value, in any) (ignored []string, err error) {
	place := "the arguments of " + tool.About().Name
	if text, quoted := unquote(data); quoted {
		data = jsontext.Value(text)
	}
	var given map[string]jsontext.Value
	// Some languages cannot tell an empty object from an empty array.
	if len(data) > 0 && string(data) != "[]" && json.Unmarshal(data, &given) != nil {
		return nil, cmp.Or(plaintext.DecodeJSON(place, data, in), fmt.Errorf("%s are not an object", place))
	}
	taken := make(map[string]jsontext.Value, len(given))
	var missing error
	known := tool.Arguments()
	for _, argument := range known {
		if value := argument.convert(given[argument.Name]); value != nil {
			taken[argument.Name] = value
		} else if argument.Required && missing == nil {
			missing = fmt.Errorf("%s needs the argument %q", tool.About().Name, argument.Name)
		}
		delete(given, argument.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if err := checkUnknown(tool.About(), known, name, given[name]); err != nil {
			return nil, fmt.Errorf("%s has no argument %.80q, so nothing was done; %w", tool.About().Name, name, err)
		}
		if len(ignored) < maxIgnored {
			ignored = append(ignored, fmt.Sprintf("%.40s", name))
		}
	}
	if missing != nil {
		return ignored, missing
	}
	if data, err = json.Marshal(taken); err != nil {
		return ignored, err
	}
	if err := json.Unmarshal(data, in, json.RejectUnknownMembers(true)); err != nil {
		return ignored, cmp.Or(plaintext.DecodeJSON(place, data, in), err) // The strict decoder has clearer errors.
	}
	return ignored, nil
}

// maxIgnored bounds how many ignored arguments a result names.
const maxIgnored = 10

func unquote(value jsontext.Value) (text string, quoted bool) {
	quoted = value.Kind() == '"' && json.Unmarshal(value, &text) == nil
	return text, quoted
}

// convert returns value in the argument's own type, or nil if it stands for an argument
// that was left out. It leaves a value that has no clear meaning for the decoder to refuse.
func (a Argument) convert(value jsontext.Value) jsontext.Value {
	kind := value.Kind()
	switch {
	case len(value) == 0, kind == 'n':
		return nil
	case a.Type == String && (kind == '0' || kind == 't' || kind == 'f'):
		if a.Name != "expr" { // In source, 5.0 is not 5.
			value = wholeNumber(string(value), value)
		}
		return jsontext.Value(`"` + string(value) + `"`)
	case a.Type == String:
		return value
	}
	text, quoted := unquote(value)
	if !quoted {
		text = string(value)
	}
	switch text = strings.TrimSpace(text); {
	case text == "", text == "null" && !a.Required:
		return nil
	case a.Type == Integer:
		return wholeNumber(text, value)
	case a.Type == Boolean:
		if truth, err := strconv.ParseBool(text); err == nil {
			return strconv.AppendBool(nil, truth)
		}
	case quoted && (text[0] == '[' || text[0] == '{') && jsontext.Value(text).IsValid():
		return jsontext.Value(text)
	case quoted && a.Type == Strings:
		return jsontext.Value("[" + string(value) + "]")
	}
	return value
}

// wholeNumber returns the integer that text such as 5, 5.0 or 5e0 stands for, and otherwise fallback.
func wholeNumber(text string, fallback jsontext.Value) jsontext.Value {
	const exact = 1 << 53 // A float64 holds every integer below this.
	if n, err := strconv.ParseFloat(text, 64); err == nil && n == math.Trunc(n) && math.Abs(n) < exact {
		return strconv.AppendInt(nil, int64(n), 10)
	}
	return fallback
}

// dryRunWords are the ways to ask that nothing be written, in lower case and without punctuation.
var dryRunWords = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`dry|preview|simulat|pretend|whatif|noop|only$|^(check|test|validate)$|^(no|dont|skip)?(commit|write|save|record|apply|persist)$`)
})

// checkUnknown refuses an argument that its sender may have meant as one of ours. To
// ignore a misspelt dry_run, or one that the tool lacks, would write against their will.
func checkUnknown(tool Info, known []Argument, name string, value jsontext.Value) error {
	bare := letters(name)
	var names []string
	for _, argument := range known {
		ours := letters(argument.Name)
		if bare == ours || plaintext.Nearest(bare, []string{ours}) != "" {
			return fmt.Errorf("did you mean %s?", argument.Name)
		}
		names = append(names, argument.Name)
	}
	if tool.Effect == Reads || value.Kind() == 'n' || bare == "dryrun" && value.Kind() == 'f' {
		return nil
	}
	// The request may be in the value, as in {"options": {"dry_run": true}} or {"mode": "preview"}.
	// A sentence is not one: clients add those to say why the model makes the call.
	text, quoted := unquote(value)
	inValue := quoted && !strings.Contains(text, " ") && dryRunWords().MatchString(letters(text)) ||
		!quoted && strings.Contains(letters(string(value)), "dry")
	switch {
	case !inValue && !dryRunWords().MatchString(bare) && plaintext.Nearest(bare, []string{"dryrun"}) == "":
		return nil
	case slices.Contains(names, "dry_run"):
		return errors.New("did you mean dry_run?")
	}
	return fmt.Errorf("%s has no dry run", tool.Name)
}

// letters makes dryRun, dry-run and DRY_RUN the same word.
func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
