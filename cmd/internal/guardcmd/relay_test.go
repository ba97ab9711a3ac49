//go:build unix

package guardcmd

import (
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"
)

func TestMessagesPassByteForByte(t *testing.T) {
	s := newSite(t)
	a := s.guard()
	const arguments = `{"n":9007199254740993,"z":1.10,"a":"\u00e9\/"}`
	sent := []string{
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"tools/call","params":{"name":"look","arguments":` + arguments + `,"_meta":{"progressToken":1e2}}}`,
		`{"jsonrpc":"2.0","id":9007199254740992, "method":"tools/call","params":{"name":"probe","arguments":{}},"extra":[1.0]}`,
		`{"id":1.0,"jsonrpc":"2.0","result":{"roots":[]}}`,
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progress":0.50}}`,
		`{"jsonrpc":"2.0","id":"last","method":"server/discover"}`,
	}
	for _, line := range sent {
		a.send(line)
	}
	s.contains(a.reply("9007199254740993"), `"structuredContent":`+arguments+"}}")
	s.wantDone(a.reply("9007199254740992"))
	a.hangUp()
	s.contains(s.read("seen"), sent...)
	s.contains(a.out.String(), `{"jsonrpc":"2.0", "id":1.0,"method":"roots/list","params":{"_meta":{"n":1e400}}}`)
	s.lacks(a.out.String(), "mock server starting", "oath-guard-")
	s.contains(a.stderr.String(), "mock server starting")
	if _, err := os.Stat(s.path("guard/db/journal.git")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reads touched the record: %v", err)
	}
}

func TestMalformedMessagesAreRefusedAndTheGuardGoesOn(t *testing.T) {
	s := newSite(t)
	a := s.guard()
	const start = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":`
	for _, test := range []struct{ line, id, want string }{
		{`[` + start + `{"name":"write","arguments":{}}}]`, "null", "batches are refused"},
		{start + `{"name":"look","name":"write"}}`, "7", "duplicate"},
		{start + `{"name":"look","Name":"write"}}`, "7", `could be read as \"name\"`},
		{start + `{"name":"write","arguments":{"a":"` + "\xff" + `"}}}`, "7", "-32700"},
		{`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"write"}}`, "null", `needs an \"id\"`},
		{`{"jsonrpc":"2.0","id":7,"method":"db/write"}`, "7", "not known to be harmless"},
		{`write`, "null", "-32700"},
	} {
		a.send(test.line)
		s.contains(a.reply(test.id), `"error":`, test.want)
	}
	a.send(`{"jsonrpc":"2.0","method":"notifications/write"}`)
	s.wantDone(a.call("look", "{}"))
	s.lacks(s.read("seen"), "write")
}

func TestAnIDInUseIsRefused(t *testing.T) {
	s := newSite(t)
	a := s.guard()
	id := a.begin("write", "{}")
	a.send(`{"jsonrpc":"2.0","id":` + id + `.0,"method":"ping"}`)
	s.contains(a.reply(id+".0"), "still under way")
}

func TestAFiveMegabyteLinePassesWhole(t *testing.T) {
	s := newSite(t)
	arguments := `{"text":"` + strings.Repeat("0123456789", 500_000) + `"}`
	s.contains(s.guard().call("look", arguments), arguments)
}

func TestRepliesAreDrainedAfterInputCloses(t *testing.T) {
	s := newSite(t)
	a := s.guard("--wait", "1h")
	var reads []string
	for range 50 {
		reads = append(reads, a.begin("look", "{}"))
	}
	held := a.begin("write", "{}")
	a.hangUp()
	s.wantNotRun(a.reply(held))
	rest := s.read("seen")
	for _, id := range reads {
		s.wantDone(a.reply(id))
		s.contains(rest, `"id":`+id+",") // in the order that they were sent
		_, rest, _ = strings.Cut(rest, `"id":`+id+",")
	}
}

func TestAServerThatRepliesOnlyAtTheEndOfItsInputIsDrained(t *testing.T) {
	s := newSite(t)
	s.server = []string{"--", "sh", "-c", `cat >/dev/null; echo '{"jsonrpc":"2.0","id":1,"result":{}}'`}
	a := s.guard()
	id := a.request("ping", "{}")
	a.hangUp()
	s.contains(a.reply(id), "result")
}

func TestASlowClientGetsItsLastReplyWhole(t *testing.T) {
	s := newSite(t)
	reply := `{"jsonrpc":"2.0","id":1,"result":{"text":"` + strings.Repeat("x", 1<<20) + `"}}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
	defer server.Close()
	guard := s.command("run", "--server", "db", "--reads", "reads.json", "--url", server.URL)
	guard.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)
	out, err := guard.StdoutPipe()
	s.must(errors.Join(err, guard.Start()))
	first, err := io.ReadAll(io.LimitReader(out, 1))
	s.must(err)
	time.Sleep(200 * time.Millisecond)
	rest, err := io.ReadAll(out)
	s.must(errors.Join(err, guard.Wait()))
	if got := string(first) + string(rest); got != reply+"\n" {
		t.Errorf("got %d bytes of %d", len(got), len(reply)+1)
	}
}

func TestAReadReachesAServerThatStartsLongAfterInputCloses(t *testing.T) {
	s := newSite(t)
	s.server = []string{"--", "sh", "-c", `sleep 5.5; exec "$0" mock .`, s.self()}
	a := s.guard()
	id := a.begin("look", "{}")
	a.hangUp()
	s.wantDone(a.reply(id))
}

func TestAReplyThatIsNotJSONEndsItsRequest(t *testing.T) {
	s := newSite(t)
	a := s.guard()
	s.contains(a.call("nan", "{}"), `"error":`, "malformed")
	a.send(`{"jsonrpc":"2.0","id":"theirs","result":{"n":NaN}}`)
	s.contains(a.reply("null"), `"error":`)
	a.hangUp()
	s.contains(s.read("seen"), `"id":"theirs","error":`)
	s.lacks(a.stderr.String(), "NaN")
}

func TestAReadTimesOut(t *testing.T) {
	s := newSite(t)
	a := s.guard("--timeout", "1").ready()
	s.contains(a.call("stall", "{}"), `"error":`, "did not reply within 1s")
	s.eventually("the server is told", func() bool { return strings.Contains(s.read("seen"), "notifications/cancelled") })
}

func TestTheStatelessRevisionNeedsNoInitialize(t *testing.T) {
	s := newSite(t)
	s.server = []string{"--", s.self(), "guard", "demo-db", "--state", "db.json"}
	a, p := s.guard(), s.window()
	const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	id := a.begin("drop_database", `{"name":"prod"}`, meta)
	p.refuses()
	s.wantNotRun(a.reply(id), `"resultType":"complete"`)
	id = a.begin("drop_database", `{"name":"old"}`, meta)
	p.approves()
	s.contains(a.reply(id), "Dropped old.")
}

func TestABadSetUpStopsTheGuardAtStart(t *testing.T) {
	s := newSite(t)
	s.write("other.json", `{"server": "mail", "reads": []}`)
	s.write("broken.json", "{\"server\": \"db\",\n \"reads\": [}")
	s.write("typo.json", `{"server": "db", "raeds": []}`)
	s.write("bare.json", `{"server": "db"}`)
	s.write("dots.json", `{"server": "..", "reads": []}`)
	for _, test := range []struct{ flags, want string }{
		{"--server db --reads missing.json", "missing.json: no such file"},
		{"--server db --reads other.json", `for the server "mail", not "db"`},
		{"--server db --reads broken.json", "broken.json: line 2"},
		{"--server db --reads typo.json", `"reads"`},
		{"--server db --reads bare.json", "must list the tools"},
		{"--server .. --reads dots.json", "cannot name a server"},
		{"--server db", "--reads is missing"},
		{"--server db --reads reads.json --timeout 0", "more than 0"},
		{"--server db --reads reads.json --quorum 2", "does not fit 0 approver keys"},
		{"--server db --reads reads.json --approver nokey", "--approver"},
		{"--server db --reads reads.json --url http://127.0.0.1/", "either"},
	} {
		if out := s.fails(test.want, append(strings.Fields("run "+test.flags), s.server...)...); out != "" {
			t.Errorf("%s: standard output has %q", test.flags, out)
		}
	}
	s.fails("$VARIABLE that is empty or not set", "run", "--server", "db", "--reads", "reads.json", "--url", "http://127.0.0.1/", "--header", "Authorization: Bearer $OATH_UNSET")
	s.fails("cannot start the server", "run", "--server", "db", "--reads", "reads.json", "--", "./absent")
	if _, err := os.Stat(s.path("seen")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the server was started: %v", err)
	}
}
