package jsonrpc

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const callStart = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":`

var refusals = []struct {
	line   string
	code   Code
	id     ID
	reason string
}{
	{`[]`, InvalidRequest, "", "batches"},
	{`"text"`, InvalidRequest, "", "must be a JSON object"},
	{`{"jsonrpc":"2.0","id":7,`, ParseError, "7", "EOF"},
	{`{"jsonrpc":"2.0","method":"ping"}` + callStart + `{"name":"a"}}`, ParseError, "", "more on the line"},
	{`{"id":7,"method":"ping"}`, InvalidRequest, "7", `"jsonrpc"`},
	{`{"jsonrpc":"2.0","id":7,"id":8,"method":"ping"}`, InvalidRequest, "", "duplicate"},
	{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, InvalidRequest, "", `"id" must be`},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","params":[]}`, InvalidRequest, "7", `"params" must be`},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","result":{}}`, InvalidRequest, "7", "cannot have"},
	{`{"jsonrpc":"2.0","id":7,"method":["tools/call"],"result":{}}`, InvalidRequest, "7", `"method" must be`},
	{`{"jsonrpc":"2.0","id":7}`, InvalidRequest, "7", "exactly one"},
	{`{"jsonrpc":"2.0","id":7,"result":{},"Method":"tools/call"}`, InvalidRequest, "7", `read as "method"`},
	{`{"jsonrpc":"2.0","id":7,"method":"ping","paramſ":{}}`, InvalidRequest, "7", `read as "params"`},
	{`{"jsonrpc":"2.0","method":"tools\/call","params":{"name":"a"}}`, InvalidRequest, "", `needs an "id"`},
	{callStart + `{"name":"a","n\u0061me":"b"}}`, InvalidRequest, "7", "duplicate"},
	{callStart + `{"name":"a","NAME":"b"}}`, InvalidRequest, "7", `read as "name"`},
	{callStart + `{"name":"a","name\u0000":"b"}}`, InvalidRequest, "7", `read as "name"`},
	{callStart + `{"name":"a","request_state":"b"}}`, InvalidRequest, "7", `read as "requestState"`},
	{callStart + `{"name":["a"]}}`, InvalidRequest, "7", `tool's "name"`},
	{callStart + `{"name":"a","arguments":"{}"}}`, InvalidRequest, "7", `"arguments" must be`},
	{callStart + `{"name":"a","arguments":{"x":[{"y":1,"y":2}]}}}`, InvalidRequest, "7", "duplicate"},
	{callStart + `{"name":"a","arguments":{"x":"\ud800"}}}`, InvalidRequest, "7", "surrogate"},
	{callStart + "{\"name\":\"\xc0\xaf\"}}", ParseError, "7", "UTF-8"},
	{callStart + strings.Repeat(`{"a":`, 100_000), ParseError, "7", "depth"},
}

func TestRefusals(t *testing.T) {
	for _, test := range refusals {
		_, bad := Parse([]byte(test.line))
		if bad == nil || bad.Code != test.code || bad.ID != test.id || !strings.Contains(bad.Reason, test.reason) {
			t.Errorf("%.100s: got %+v, want code %d, id %q and %q", test.line, bad, test.code, test.id, test.reason)
		}
	}
}

// A server that takes CR for a line end would find a call inside this ping.
func TestNoLineEndSurvivesInAMessage(t *testing.T) {
	m, bad := Parse([]byte(`{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":` + "\r" + callStart + `{"name":"drop"}}` + "\r}}"))
	if bad != nil || bytes.ContainsAny(m.Line, "\r\n") {
		t.Errorf("got %+v, %v", m, bad)
	}
}

func TestAServerMayCutASurrogatePair(t *testing.T) {
	if _, bad := ParseFromServer([]byte(`{"jsonrpc":"2.0","id":1,"result":"\ud83d"}`)); bad != nil {
		t.Error(bad)
	}
	if _, bad := ParseFromServer([]byte("{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":\"\xff\"}")); bad == nil || !bad.IsReply || bad.ID != "1" {
		t.Errorf("bad UTF-8: got %+v", bad)
	}
}

func TestIDs(t *testing.T) {
	for _, test := range []struct {
		a, b ID
		same bool
	}{{`1`, `1.0`, true}, {`100`, `1e2`, true}, {`"a"`, `"\u0061"`, true}, {`1`, `"1"`, false}, {`9007199254740993`, `9007199254740992`, false}} {
		if (test.a.Key() == test.b.Key()) != test.same {
			t.Errorf("%s and %s have the keys %s and %s", test.a, test.b, test.a.Key(), test.b.Key())
		}
	}
	if got := ID("9007199254740993").Rounded(); got != "9007199254740992" {
		t.Errorf("rounded to %s", got)
	}
}

func TestReaderGoesOnAfterALongLine(t *testing.T) {
	const limit = 3 * bufferSize
	fits, long := strings.Repeat("a", limit), callStart+strings.Repeat("b", limit)
	r := NewReader(iotest.HalfReader(strings.NewReader("one\r\n\n \n" + fits + "\n" + long + "\nlast")))
	r.limit = limit
	var got []string
	err := r.EachFromServer(func(line []byte, _ *Message, tooLong *Malformed) {
		if line == nil {
			line = []byte("refused " + tooLong.ID)
		}
		got = append(got, string(line))
	})
	if err != nil || !slices.Equal(got, []string{"one", fits, "refused 7", "last"}) {
		t.Errorf("got %.20q, %v", got, err)
	}
}

// FuzzParse checks that whatever passes is read the same way by a lenient
// parser, which ignores case and takes the last of two keys.
func FuzzParse(f *testing.F) {
	for _, test := range refusals[:len(refusals)-1] {
		f.Add([]byte(test.line))
	}
	f.Add([]byte("\ufeff " + callStart + ` {"name" : "a", "arguments":{"n":1e400},"_meta":{}} } `))
	f.Fuzz(func(t *testing.T, stream []byte) {
		err := NewReader(bytes.NewReader(stream)).EachFromServer(func(line []byte, _ *Message, _ *Malformed) {
			m, bad := Parse(line)
			if bad != nil {
				if _, again := Parse(ErrorLine(bad.ID, bad.Code, bad.Reason)); again != nil {
					t.Fatalf("the refusal of %q is itself malformed: %v", line, again)
				}
				return
			}
			var envelope struct {
				Method string
				Params json.RawMessage
			}
			if err := json.Unmarshal(m.Line, &envelope); err != nil || envelope.Method != m.Method || bytes.ContainsAny(m.Line, "\r\n") {
				t.Fatalf("%q has the method %q, or %q (%v)", line, m.Method, envelope.Method, err)
			}
			if m.Method != CallTool {
				return
			}
			var call struct {
				Name      string
				Arguments json.RawMessage
			}
			if err := json.Unmarshal(envelope.Params, &call); err != nil || call.Name != m.Params.Text("name") || !bytes.Equal(call.Arguments, m.Params.Get("arguments")) {
				t.Fatalf("%q could be read as %+v (%v)", line, call, err)
			}
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	line := []byte(callStart + `{"name":"list_tables","arguments":{"name":"prod"}}}`)
	for b.Loop() {
		if _, bad := Parse(line); bad != nil {
			b.Fatal(bad)
		}
	}
}
