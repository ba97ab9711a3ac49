//go:build unix

package guardcmd

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"oath/guard"
	"oath/testdata/journaltest"
)

// A session is the official Go client, connected through a guard.
type session struct {
	*site
	client *mcp.ClientSession
}

func (s *site) connect(guard *exec.Cmd, revision string) session {
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
	connected, err := client.Connect(s.Context(), &mcp.CommandTransport{Command: guard, TerminateDuration: patience}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	s.must(err)
	s.Cleanup(func() { s.must(connected.Close()) })
	if got := connected.InitializeResult().ProtocolVersion; got != revision {
		s.Fatalf("the session speaks %s, want %s", got, revision)
	}
	return session{s, connected}
}

// begin calls a tool, and returns a function that waits for its text.
func (s session) begin(tool, name string) func() string {
	text := make(chan string, 1)
	go func() {
		result, err := s.client.CallTool(s.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]string{"name": name}})
		if err != nil {
			text <- err.Error()
		} else {
			text <- result.Content[0].(*mcp.TextContent).Text
		}
	}()
	return func() string { return <-text }
}

func (s session) cleanUpTheOldDatabase() {
	p := s.window()
	s.contains(s.begin("list_databases", "")(), "old", "prod")
	result := s.begin("drop_database", "prod")
	s.contains(p.refuses(), "db / drop_database\nname: prod\ncode: ")
	s.contains(result(), "Not run")
	result = s.begin("drop_database", "old")
	p.approves()
	s.contains(result(), "Dropped old.")
	left := s.begin("list_databases", "")()
	s.contains(left, "prod")
	s.lacks(left, "old")
	s.wantChains(asked+" SHOWN HEARD REFUSED_BY_HUMAN", executed)
}

func TestQuickstart(t *testing.T) {
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			s := newSite(t)
			steps := s.oath("demo")
			if made, err := os.ReadDir(s.path("guard")); err != nil || len(made) != 1 || s.read("guard/_demo/db.json") != "" {
				t.Fatalf("the demo ran something: %v, %v", made, err)
			}
			var config clientConfig
			s.must(json.NewDecoder(strings.NewReader(steps[strings.Index(steps, "{"):])).Decode(&config))
			guard := exec.Command(config.Servers["db"].Command, config.Servers["db"].Args...)
			guard.Env = []string{"GORACE=" + os.Getenv("GORACE")} // clients pass on little
			s.connect(guard, revision).cleanUpTheOldDatabase()
		})
	}
}

func TestAnHTTPServerIsGuarded(t *testing.T) {
	for name, test := range map[string]struct {
		revision string
		options  mcp.StreamableHTTPOptions
	}{
		"session":   {"2025-11-25", mcp.StreamableHTTPOptions{}},
		"json":      {"2025-06-18", mcp.StreamableHTTPOptions{JSONResponse: true}},
		"stateless": {"2026-07-28", mcp.StreamableHTTPOptions{Stateless: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			database, err := guard.DemoServer(s.path("db.json"))
			if err != nil {
				t.Fatal(err)
			}
			handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return database }, &test.options)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer a,b" {
					t.Errorf("%s has the authorization %q", r.Method, r.Header.Get("Authorization"))
				}
				handler.ServeHTTP(w, r)
			}))
			t.Cleanup(server.Close)
			command := func(args ...string) *exec.Cmd {
				cmd := s.command(append(args, "--server", "db", "--url", server.URL, "--header", "Authorization: Bearer $TOKEN")...)
				cmd.Env = append(cmd.Env, "TOKEN=a,b")
				return cmd
			}
			draft, err := command("reads").Output()
			s.must(err)
			s.write("reads.json", string(draft))
			s.connect(command("run", "--reads", "reads.json"), test.revision).cleanUpTheOldDatabase()
		})
	}
}

func TestReadsDraftsAListAndCallsNothing(t *testing.T) {
	s := newSite(t)
	draft := s.oath("reads", "--", s.self(), "guard", "demo-db", "--state", "db.json")
	s.contains(strings.Join(strings.Fields(draft), ""), `{"server":"db","reads":["list_databases","list_tables"]}`)
	s.contains(s.oath(append([]string{"reads"}, s.server...)...), `"look"`, `"write"`) // from two pages
	s.lacks(s.read("seen"), "tools/call")
	s.fails("the server", "reads", "--", "true")
}

func TestACloneVerifiesUntilItIsChanged(t *testing.T) {
	s := newSite(t)
	s.oath("log", "--server", "db")
	s.fails("no record", "log", "--server", "db", "--verify")
	a := s.guard()
	id := a.begin("write", `{"name":"prod"}`)
	s.window().approves()
	a.reply(id)

	record := s.path("guard/db/journal.git")
	journaltest.Fsck(t, record)
	journaltest.Git(t, s.dir, "clone", "-q", record, "copy")
	log := s.oath("log", "--verify", "copy")
	s.contains(log, "db / write (encrypted)", "yes from operator", "OK: 8 events verified")
	words := strings.Fields(log)
	key, head := words[len(words)-3], words[len(words)-1]
	s.oath("log", "--trust", key, "--head", head, "copy")
	s.fails("trusted key", "log", "--trust", s.keygen("other"), "copy")

	journaltest.Git(t, s.path("copy"), "reset", "-q", "--hard", "HEAD~2")
	s.fails("cut short", "log", "--head", head, "copy")
	s.write("copy/open/c-00000001/arguments.age", `{"name": "test"}`)
	journaltest.Git(t, s.path("copy"), "-c", "user.name=x", "-c", "user.email=x@example.invalid", "commit", "-qa", "--amend", "--no-edit")
	s.fails("does not verify", "log", "--verify", "copy")
}
