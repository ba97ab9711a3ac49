package words

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"oath/gitjournal/plaintext"
	"oath/guard/wire"
)

func card(arguments string) Card {
	return Card{Server: "db", Tool: "write", Arguments: jsontext.Value(arguments), Input: jsontext.Value("{}"), Secrets: []string{"recipe"}}
}

func TestLines(t *testing.T) {
	for _, test := range [][2]string{
		{`{"name":"prod"}`, `name: prod`},
		{`{"a":"two words é 日本"}`, `a: two words é 日本`},
		{`{"a":true}`, `a: true`},
		{`{"a":"true"}`, `a: "true"`},
		{`{"a":1.0}`, `a: 1.0`},
		{`{"a":"1.0"}`, `a: "1.0"`},
		{`{"a":""}`, `a: ""`},
		{`{"a":"prod "}`, `a: "prod "`},
		{`{"a":"[1"}`, `a: "[1"`},
		{`{"a":"x\ny"}`, `a: "x\ny"`},
		{`{"a":"x\\ny"}`, `a: "x\\ny"`},
		{"{\"a\":\"pr\u200bod\u00a0\"}", `a: "pr\u200bod\u00a0"`},
		{"{\"a\":[\"\u202e\"]}", `a: ["\u202e"]`},
		{`{"Code":"AAAA"}`, `"Code": AAAA`},
		{`{"! note":1}`, `"! note": 1`},
		{`{"":null}`, `"": null`},
		{`{"Recipe":[1]}`, `Recipe: <secret>`},
		{`{"a":"<secret>"}`, `a: "<secret>"`},
		{`{"a":{"b":"recipe","recipe":{"x":1},"z":2}}`, `a: {"b":"recipe","recipe":<secret>,"z":2}`},
	} {
		if got := card(test[0]).Lines(); !slices.Equal(got, []string{"db / write", test[1]}) {
			t.Errorf("%s is shown as %q, want %s", test[0], got, test[1])
		}
	}
}

func TestRecorded(t *testing.T) {
	for _, test := range [][2]string{
		{`{}`, `{}`},
		{`{"author":"x","key":"k","max_tokens":5,"path":"p"}`, `{"author":"x","key":"k","max_tokens":5,"path":"p"}`},
		{`{"X-Api-Key":"a","accessToken":"b","db_password":1,"recipe":[2]}`, `{"X-Api-Key":"<secret>","accessToken":"<secret>","db_password":"<secret>","recipe":"<secret>"}`},
		{`{"a":[{"Authorization":"b","c":1}]}`, `{"a":[{"Authorization":"<secret>","c":1}]}`},
		{`{"note":"the pin is 4711","other":"user","secret":{"pin":4711,"user":"me"}}`, `{"note":"<secret>","other":"user","secret":"<secret>"}`},
		{`{"password":"a\"b\\c","url":["x a\"b\\c y"]}`, `{"password":"<secret>","url":"<secret>"}`},
	} {
		got := card(test[0]).Recorded()
		if err := got.Compact(); err != nil || string(got) != test[1] {
			t.Errorf("%s is recorded as %s, want %s (%v)", test[0], got, test[1], err)
		}
	}
}

// tricky draws text from the pieces that a forged line would be made of.
var tricky = rapid.Custom(func(t *rapid.T) string {
	pieces := []string{"code", ": ", "AAAA", " ", "    ", "\n", "\r", "\x1b", "\u202e", `\`, `"`, "n", "!", "(", "1", "true", "日", "xxxxxxxxxxxxx"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "pieces"), "")
})

var cards = rapid.Custom(func(t *rapid.T) Card {
	value := rapid.OneOf(tricky.AsAny(), rapid.IntRange(0, 1).AsAny(), rapid.Bool().AsAny(), rapid.SliceOfN(tricky, 0, 2).AsAny())
	text, err := json.Marshal(rapid.MapOfN(tricky, value, 0, 3).Draw(t, "arguments"))
	if err == nil {
		text, err = wire.Canonical(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return card(string(text))
})

func TestDifferentCallsLookDifferent(t *testing.T) {
	seen := map[string]string{}
	rapid.Check(t, func(t *rapid.T) {
		for _, c := range rapid.SliceOfN(cards, 20, 20).Draw(t, "cards") {
			shown := strings.Join(c.Lines(), "\n")
			if other, ok := seen[shown]; ok && other != string(c.Arguments) {
				t.Fatalf("%s and %s are both shown as %s", other, c.Arguments, shown)
			}
			seen[shown] = string(c.Arguments)
		}
	})
}

func TestNoRowCanPassForTheGuards(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines, width := cards.Draw(t, "card").Lines(), rapid.IntRange(12, 40).Draw(t, "width")
		rows, starts := Rows(lines, width), 0
		for _, row := range rows {
			if !strings.HasPrefix(row, margin) {
				starts++
			}
			if strings.ContainsFunc(row, plaintext.Hidden) || strings.HasPrefix(row, "code:") || strings.ContainsAny(row[:1], "!(") {
				t.Fatalf("the row %q could mislead", row)
			}
			used := 0
			for _, r := range row {
				if used += columns(r); used > width && r == ' ' {
					t.Fatalf("a terminal would wrap %q into a row with a space", row)
				}
			}
		}
		squeeze := strings.NewReplacer("\n"+margin, "", " ", "")
		if starts != len(lines) || squeeze.Replace(strings.Join(rows, "\n")) != squeeze.Replace(strings.Join(lines, "\n")) {
			t.Fatalf("%q is laid out as %q", lines, rows)
		}
	})
}

func TestRows(t *testing.T) {
	got := Rows([]string{`a: "one two three four\n  five\\n six\n"`, "b: " + strings.Repeat("x", 30) + " y"}, 20)
	want := []string{`a: "one two three`, `  | four\n`, `  |   five\\n six\n"`, "b: " + strings.Repeat("x", 30), "  | y"}
	if !slices.Equal(got, want) || Height(got, 20) != 6 {
		t.Errorf("got %q, of height %d", got, Height(got, 20))
	}
}
