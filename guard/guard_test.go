package guard

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"oath/guard/internal/approval"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/upstream"
	"oath/guard/record"
)

// The guard is tested as a whole, in real processes, by cmd/internal/guardcmd.

func TestReadsAreReadAsEditorsSaveThem(t *testing.T) {
	const clean = "{\r\n\"server\": \"db\",\r\n\"reads\": [\"look\"], \"secrets\": [\"pin\"]}\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "reads.json")
	for _, content := range []string{clean, "\ufeff" + clean, wide} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := LoadReads(file, "db"); err != nil || !reflect.DeepEqual(got, Reads{Server: "db", Reads: []string{"look"}, Secrets: []string{"pin"}, file: file}) {
			t.Errorf("%q: got %v, %v", content, got, err)
		}
	}
}

func TestWhatAReplyMeans(t *testing.T) {
	for body, want := range map[string]record.Kind{
		`"result":{"content":[]}`:                                     record.Executed,
		`"result":{"isError":false,"structuredContent":{"task":{}}}`:  record.Executed,
		`"result":{},"error":null`:                                    record.Executed,
		`"result":null,"error":{"code":1}`:                            record.Failed,
		`"result":{"isError":true}`:                                   record.Failed,
		`"error":{"code":-32602,"message":"no"}`:                      record.Failed,
		`"result":{"resultType":"input_required","requestState":"s"}`: record.InputRequired,
		`"result":{"task":{"taskId":"t"}}`:                            record.TaskStarted,
		`"result":{"resultType":"task","taskId":"t"}`:                 record.TaskStarted,
	} {
		reply, bad := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,` + body + `}`))
		if bad != nil {
			t.Fatal(bad)
		}
		if got := reportOf(response{reply: reply}).Kind; got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestWhatEndsATask(t *testing.T) {
	for _, test := range []struct {
		method, status string
		want           record.Kind
	}{
		{jsonrpc.GetTask, `{"status":"input_required"}`, ""},
		{jsonrpc.GetTask, `{"status":"completed","result":{"isError":true}}`, record.Failed},
		{jsonrpc.TaskStatus, `{"status":"completed"}`, record.Executed},
		{jsonrpc.TaskResult, `{"content":[]}`, record.Executed},
		{jsonrpc.CancelTask, `{"status":"cancelled"}`, record.Unknown},
		{jsonrpc.CallTool, `{"status":"completed"}`, ""},
	} {
		if got := taskEnd(test.method, "t", jsontext.Value(test.status)).Kind; got != test.want {
			t.Errorf("%s %s: got %q, want %q", test.method, test.status, got, test.want)
		}
	}
}

// scripted is a server that gives every request the same answer.
type scripted struct {
	upstream.Server
	conn     *conn
	response func(jsonrpc.ID) string
}

func (s scripted) Done() <-chan struct{} { return nil }

func (s scripted) Send(m *jsonrpc.Message, _ jsontext.Value) error {
	reply, bad := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0",` + s.response(m.ID) + `}`))
	if bad != nil {
		return bad
	}
	s.conn.Receive(reply)
	return nil
}

func scriptedLink(response func(jsonrpc.ID) string) *conn {
	l := newConn(DefaultTimeout, nil)
	l.server = scripted{conn: l, response: response}
	return l
}

func TestAReplyWithARoundedIDFindsItsRequest(t *testing.T) {
	l := scriptedLink(func(id jsonrpc.ID) string { return `"id":` + id.Rounded() + `,"result":{}` })
	m, replies := jsonrpc.NewRequest("9007199254740993", "ping", nil), 0
	l.expect(m, func(response) { replies++ })
	l.send(m, nil)
	l.post(m) // draws a second reply
	if replies != 1 {
		t.Errorf("got %d replies", replies)
	}
}

func TestHowAReadStands(t *testing.T) {
	const pinned, other = `{"description":"a","name":"look"}`, `{"description":"b","name":"look"}`
	for name, test := range map[string]struct {
		shownToClient, response string
		passes, fails           bool
	}{
		"reordered":                  {pinned, `"result":{"tools":[{"name":"look", "description":"a"}]}`, true, false},
		"changed":                    {pinned, `"result":{"tools":[` + other + `]}`, false, false},
		"changed only to the client": {other, `"result":{"tools":[` + pinned + `]}`, false, false},
		"listed twice":               {pinned, `"result":{"tools":[` + other + "," + pinned + `]}`, false, false},
		"gone":                       {pinned, `"result":{"tools":[]}`, false, false},
		"not to be had":              {pinned, `"error":{"code":-32603,"message":"busy"}`, false, true},
	} {
		d, err := approval.New(t.TempDir(), "db")
		if err != nil {
			t.Fatal(err)
		}
		c := newChecker(d, Reads{Reads: []string{"look"}}.pins, log.New(io.Discard, "", 0))
		c.showToClient(tools{"look": jsontext.Value(pinned)}, time.Now())
		c.showToClient(tools{"look": jsontext.Value(test.shownToClient)}, time.Now())
		c.recheckAll()
		l := scriptedLink(func(id jsonrpc.ID) string { return `"id":` + string(id) + "," + test.response })
		got, err := c.check(t.Context(), l, jsonrpc.NewRequest("1", jsonrpc.CallTool, jsonrpc.Object{{Name: "name", Value: jsonrpc.Quote("look")}}))
		if _, passed := c.passes("look"); got.passes != test.passes || passed != test.passes || (err != nil) != test.fails {
			t.Errorf("%s: got %+v, %v; cleared: %v", name, got, err, passed)
		}
	}
}
