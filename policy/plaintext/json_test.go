package plaintext_test

import (
	"errors"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"oath/policy/plaintext"
)

type config struct {
	Server  string            `json:"server"`
	Reads   []string          `json:"reads"`
	Quorum  uint8             `json:"quorum"`
	Strict  *bool             `json:"strict"`
	Address netip.Addr        `json:"address"`
	Tools   map[string]config `json:"tools"`
	Default any               `json:"default"`
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   `f: the file is empty`,
		"{\n\"sever\": 1}":                   `f: line 2: unknown key "sever"; did you mean "server"?`,
		`{"Server": "a"}`:                    `f: line 1: unknown key "Server"; did you mean "server"?`,
		`{"tools": {"a": {"zzz": 1}}}`:       `f: line 1: unknown key "zzz"; the keys here are server, reads, quorum, strict, address, tools, default`,
		"{\"quorum\": 1,\n\n\"quorum\": 2}":  `f: line 3: repeated key "quorum"; keep one of the two`,
		`{"tools": {"a": {}, "\u0061": {}}}`: `f: line 1: repeated key "a"; keep one of the two`,
		"{\"strict\":\nnull}":                `f: line 2: strict: null is not allowed; give a value or leave it out`,
		"{\"reads\": [\"a\",\nnull]}":        `f: line 2: reads/1: null is not allowed; give a value or leave it out`,
		`{"tools": {"a": null}}`:             `f: line 1: tools/a: null is not allowed; give a value or leave it out`,
		"null":                               `f: line 1: null is not allowed; give a value or leave it out`,
		"[]":                                 `f: line 1: expected an object, found a list`,
		`{"strict": "true"}`:                 `f: line 1: strict: expected true or false, found a string`,
		`{"reads": "a"}`:                     `f: line 1: reads: expected a list, found a string`,
		`{"address": 1}`:                     `f: line 1: address: expected a string, found a number`,
		`{"quorum": 256}`:                    `f: line 1: quorum: expected a whole number in the allowed range`,
		`{"quorum": 1.5}`:                    `f: line 1: quorum: expected a whole number in the allowed range`,
		"{\n\"reads\": [\n":                  `f: line 2: not valid JSON: the file ends before its last bracket or quote is closed`,
		"{\"quorum\": 1,\n}":                 `f: line 1: not valid JSON: invalid character ',' at start of value`,
		"{}\n{}":                             `f: line 2: not valid JSON: invalid character '{' after top-level value`,
		"{\n\"server\": \"\xff\"}":           `f: line 2 is not UTF-8; save the file as UTF-8`,
		`{"tools": {"\u001b": 1}}`:           `f: line 1: tools/\x1b: expected an object, found a number`,
	} {
		if err := plaintext.DecodeJSON("f", []byte(text), new(config)); err == nil || err.Error() != want {
			t.Errorf("%q:\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for want, text := range map[string]string{
		"larger than 4 MiB": "{}" + strings.Repeat(" ", plaintext.MaxJSONSize),
		"max depth":         `{"default":` + strings.Repeat("[", 1<<20),
	} {
		if err := plaintext.DecodeJSON("f", []byte(text), new(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %q", err, want)
		}
	}
}

func TestEncodingsReadAlike(t *testing.T) {
	const text = "{\r\n\"server\": \"café\",\r\n\"default\": [null]}\r\n"
	want := config{Server: "café", Default: []any{nil}}
	files := []string{text, "\ufeff" + text}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		wide, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, wide)
	}
	for _, file := range files {
		var got config
		if err := plaintext.DecodeJSON("f", []byte(file), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", file, got, err)
		}
	}
}

func TestErrorAt(t *testing.T) {
	file := plaintext.JSONFile{Name: "f", Data: []byte("\n{\"reads\": [\n\"a\",\n\"b\"],\n\"tools\": {\n\"x/y\": {}}}")}
	for want, path := range map[string][]string{
		"f: line 2: bad": nil,
		"f: line 4: bad": {"reads", "1"},
		"f: line 6: bad": {"tools", "x/y"},
		"f: bad":         {"absent"},
	} {
		if got := file.ErrorAt(errors.New("bad"), path...); got.Error() != want {
			t.Errorf("%q: got %v, want %s", path, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"server": "a", "reads": ["b"], "quorum": 2, "tools": {"c": {"address": "::1", "default": {"d": 1e3}}}}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		err := plaintext.DecodeJSON("f", data, new(config))
		if err == nil {
			return
		}
		if _, ok := errors.AsType[*plaintext.JSONError](err); !ok || strings.ContainsFunc(err.Error(), plaintext.Hidden) {
			t.Fatalf("untyped or unprintable error %q", err)
		}
	})
}
