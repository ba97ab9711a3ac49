package jsonrpc

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"
)

// containerLength scans data in parts that end at the cuts, and returns 0 if it finds no end.
func containerLength(data []byte, cuts ...int) int {
	var s objectScanner
	for _, cut := range slices.Sorted(slices.Values(cuts)) {
		s.scan(data[:cut], false)
	}
	s.scan(data, true)
	return max(0, s.length)
}

func TestAContainerEndsWhereAParserEndsIt(t *testing.T) {
	piece := rapid.SampledFrom([]string{`"`, `\`, `{`, `}`, `é`, "\n", strings.Repeat("a", 61), strings.Repeat(`\`, 33), strings.Repeat(`\`, 70), strings.Repeat(`a"`, 30), strings.Repeat("y", 130), strings.Repeat("c", lookAhead)})
	text := rapid.Map(rapid.SliceOfN(piece, 0, 12), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		data, err := json.Marshal(rapid.MapOf(text, rapid.SliceOfN(rapid.MapOfN(text, text, 0, 3), 0, 3)).Draw(t, "object"))
		if err != nil {
			t.Fatal(err)
		}
		if got := containerLength(append(data, `,"id":{"}":1}}`...), rapid.SliceOf(rapid.IntRange(0, len(data))).Draw(t, "cuts")...); got != len(data) {
			t.Fatalf("%s ends at %d", data, got)
		}
		if got := containerLength(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")]); got != 0 {
			t.Fatalf("a part of %s ends at %d", data, got)
		}
	})
}

func TestSkimmingLeavesNoDoubtWhoseReplyItIs(t *testing.T) {
	result := `{"text":"` + strings.Repeat(`\",\"id\":9}`, skimSize) + `"}`
	for line, want := range map[string]ID{
		`{"jsonrpc":"2.0","id":1,"result":RESULT}`:                     "1",
		`{"jsonrpc":"2.0","id":1,"result":{"a":RESULT,"b":NaN}}`:       "",
		`{"jsonrpc":"2.0","id":1,"result":{"a":RESULT,"b":-Infinity}}`: "",
		`{"result" : RESULT,"jsonrpc":"2.0","id":"a"}`:                 `"a"`,
		`{"jsonrpc":"2.0","id":1,"result":RESULT,"\u0069d":2}`:         "",
		`{"jsonrpc":"2.0","id":1,"result":RESULT,"method":"a"}`:        "",
		`{"jsonrpc":"2.0","id":1,"result":RESULT}{"id":2}`:             "",
		`{"jsonrpc":"2.0","id":1,"result":RESULT`:                      "",
		`{"jsonrpc":"2.0","id":1,"result":RESULT,"result":RESULT}`:     "",
	} {
		checked := 0
		check := func(_ []byte, m *Message, bad *Malformed) {
			if checked++; (bad != nil) != (want == "") || bad == nil && (m.ID != want || !m.Skimmed || string(m.Result) != result) {
				t.Errorf("%s: %v", line, bad)
			}
		}
		filled := strings.ReplaceAll(line, "RESULT", result)
		m, bad := Skim([]byte(filled))
		check(nil, m, bad)
		// The same line comes a byte at a time, behind a long blank one, and again with no line end.
		slow := iotest.OneByteReader(strings.NewReader(strings.Repeat(" ", 2*skimSize) + "\n" + filled + "\r\n" + filled))
		if err := NewReader(slow).EachFromServer(check); err != nil || checked != 3 {
			t.Errorf("%s: %d lines, %v", line, checked, err)
		}
	}
}

func FuzzContainerLength(f *testing.F) {
	f.Add([]byte(`{"a":"\\\"}","b":[{}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got := containerLength(data); json.Valid(data) && data[0] == '{' && got != len(bytes.TrimSpace(data)) {
			t.Fatalf("%q ends at %d", data, got)
		}
	})
}

func BenchmarkSkim(b *testing.B) {
	for name, item := range map[string]string{
		"code":  `"` + strings.Repeat(`\tif err := save(\"café\", order.Total); err != nil { // keep it\n`, 1000) + `",`,
		"json":  `"` + strings.Repeat(`{\"id\":1042,\"name\":\"Ada\"},`, 2000) + `",`,
		"slash": `"` + strings.Repeat(`\\`, 32000) + `",`,
		"image": `"` + strings.Repeat("iVBORw0K", 8000) + `",`,
		"rows":  strings.Repeat(`{"id":1042,"name":"Ada","paid":true},`, 2000),
	} {
		line := []byte(`{"jsonrpc":"2.0","id":1,"result":{"a":[` + strings.Repeat(item, 10) + `0]}}`)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				if m, bad := Skim(line); bad != nil || !m.Skimmed {
					b.Fatal(bad)
				}
			}
		})
	}
}
