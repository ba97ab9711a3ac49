//go:build unix

package guardcmd

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"regexp"
	"strings"
	"testing"

	"oath/cmd/internal/clients"
)

// entry returns a server as the client would read it.
func (s *site) entry(client, file, name string) clients.Server {
	s.Helper()
	c, err := clients.Named(client)
	s.must(err)
	document, err := c.Parse(s.read(file))
	s.must(err)
	servers, err := document.Servers()
	s.must(err)
	for _, server := range servers {
		if server.Name == name {
			return server
		}
	}
	s.Fatalf("no %s in %s", name, s.read(file))
	return clients.Server{}
}

func TestAWrappedServerIsGuardedWithSignedApprovals(t *testing.T) {
	s := newSite(t)
	before := fmt.Sprintf("{\n  // mine\n  \"servers\": {\"db\": {\"command\": %q, \"args\": [\"mock\", \"${workspaceFolder}\"]}},\n}\n", s.self())
	s.write("real.json", before)
	s.must(os.Symlink("real.json", s.path("mcp.json")))
	s.contains(s.fails("--yes", "wrap", "--config", "mcp.json", "vscode"), "+  args: guard run --server db ", "-- "+s.self()+" <hidden> <hidden>\n", "Nothing was changed")
	s.contains(s.oath("wrap", "--dry-run", "--config", "mcp.json", "vscode"), "Nothing was changed")
	if s.read("real.json") != before || s.read("seen") != "" {
		t.Fatal("something was written or started without a yes")
	}
	s.contains(s.oath("wrap", "--yes", "--config", "mcp.json", "vscode"), "db: passes look, write", "no passphrase")
	s.write("guard/db/reads.json", `{"server": "db", "reads": ["look"]}`)
	s.contains(s.oath("wrap", "--yes", "--config", "mcp.json", "vscode"), "guarded already", "Nothing to change")

	entry := s.entry("vscode", "real.json", "db")
	entry.Args[len(entry.Args)-1] = s.dir
	cmd := exec.Command(entry.Command, entry.Args...)
	cmd.Env = s.command().Env
	p, a := s.window(), s.start(cmd)
	p.sees("db")
	s.wantDone(a.call("look", `{}`))
	id := a.begin("write", `{}`)
	p.approves()
	s.wantDone(a.reply(id))
	me, err := user.Current()
	s.must(err)
	s.contains(s.oath("log", "--calls"), "approved by "+me.Username+" (key ", "that key has no passphrase")
	s.contains(s.oath("log", "--verify"), "needs 1 of 1 approvers", "(key ", "that key has no passphrase")
	s.must(os.Remove(s.path("guard/_wrap/approver")))
	s.lacks(s.oath("log"), "passphrase")

	s.oath("wrap", "--undo", "--yes", "--config", "mcp.json", "vscode")
	if got := s.read("real.json"); got != before {
		t.Errorf("undone:\n%s", got)
	}
	s.contains(s.read("guard/db/reads.json"), `["look"]`)
}

func TestAGuardThatIsRunByHandNeedsTheKeyThatWrapMade(t *testing.T) {
	s := newSite(t)
	s.write("mcp.json", `{"mcpServers": {"other": {"command": "./none"}}}`)
	s.oath("wrap", "--yes", "--config", "mcp.json", "cursor")
	s.keygen("stranger")
	a, p := s.guard("--wait", "0"), s.window("--key", "stranger.key")
	s.wantNotRun(a.call("write", `{}`))
	_, code := p.question()
	p.types(code)
	p.sees("only a yes signed with an approver's key counts")
	p.kill()
	s.window().approves()
	s.wantDone(a.call("write", `{}`))
	s.wantNotRun(s.guard("--wait", "0", "--quorum", "0").call("write", `{"n":1}`))
	if log := s.oath("log"); strings.Count(log, "needs 1 of 1 approvers") != 1 {
		t.Errorf("only the first call should need a key:\n%s", log)
	}
}

func TestWrapKeepsLayoutsAndUndoesThemAfterOtherEdits(t *testing.T) {
	for i, test := range []struct{ client, text string }{
		{"cursor", `{"mcpServers":{"a":{"command":"./none"},"h":{"url":"URL","headers":{"X-Key":"k$1"}}}}`},
		{"claude-code", `{"projects":{"HERE":{"mcpServers":{"a":{"type":"stdio","command":"./none","args":[],"env":{}}}}},"mcpServers":{"h":{"headers":{"X-Key":"k$1"},"type":"sse","url":"URL"}}}`},
		{"vscode", "\ufeff" + strings.ReplaceAll(`{
	"servers": { /* note 1 */
		"a": {
			"command": "./none", // note 2
			"args": [
				"x", // note 3
				"y",
			],
		},
		"h": {
			"type": "http",
			"url": "URL", // note 4
			"headers": {
				"X-Key": "k$1"
			}
		}
	}
} // note 5`, "\n", "\r\n")},
		{"codex", `model = "m" # note 1
[mcp_servers.a]
command = './none' # note 2
args = [
  "x", # note 3
]
[mcp_servers.a.env]
A = "1"

[mcp_servers."h"]
url = "URL" # note 4
env_http_headers = { X-Home = "OATH_HOME" }
tool_timeout_sec = 90.5

# note 5
[mcp_servers.h.http_headers]
X-Key = "k$1"
`},
		{"codex", `[mcp_servers]
a.command = "./none"
h = { url = "URL", http_headers = { X-Key = "k$1" }, bearer_token_env_var = "OATH_HOME" } # note 1`},
	} {
		t.Run(fmt.Sprint(test.client, i), func(t *testing.T) {
			s := newSite(t)
			hosted := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if id := regexp.MustCompile(`"id":\d+`).Find(body); id != nil && r.Header.Get("X-Key") == "k$1" {
					_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0",%s,"result":{"tools":[{"name":"look","annotations":{"readOnlyHint":true}}]}}`, id)
				}
			}))
			defer hosted.Close()
			before := strings.NewReplacer("URL", hosted.URL, "HERE", s.dir).Replace(test.text)
			notes := regexp.MustCompile(`note \d`).FindAllString(before, -1)
			s.write("config", before)
			s.contains(s.oath("wrap", "--yes", "--unsigned", "--config", "config", test.client), "a: every call waits", "h: passes look")
			after := s.read("config")
			t.Log(after)
			s.contains(after, notes...)
			if strings.Contains(before, "\r\n") && strings.Count(after, "\n") != strings.Count(after, "\r\n") {
				t.Error("the line ends are mixed")
			}
			s.contains(strings.Join(s.entry(test.client, "config", "a").Args, " "), "guard run --server a", "-- ./none")
			h := s.entry(test.client, "config", "h")
			s.lacks(strings.Join(h.Args, " ")+h.URL+h.Type, "k$1", "sse", hosted.URL+hosted.URL)
			cmd := s.command(h.Args[1:]...)
			cmd.Env = append(cmd.Env, "OATH_HEADER_1="+strings.Trim(string(h.Env["OATH_HEADER_1"]), `"`))
			s.contains(s.start(cmd).call("look", `{}`), `"tools"`)

			s.oath("wrap", "--undo", "--yes", "--config", "config", test.client)
			if got := s.read("config"); got != before {
				t.Errorf("undone at once:\n%s", got)
			}
			s.write("config", before)
			s.oath("wrap", "--yes", "--unsigned", "--config", "config", test.client)
			s.write("config", s.read("config")+"\r\n")
			s.oath("wrap", "--undo", "--yes", "--config", "config", test.client)
			s.contains(s.read("config"), notes...)
			s.write("original", before)
			for _, name := range []string{"a", "h"} {
				got, want := s.entry(test.client, "config", name), s.entry(test.client, "original", name)
				if got.Env, want.Env = nil, nil; fmt.Sprint(got.Entry, len(got.Values)) != fmt.Sprint(want.Entry, len(want.Values)) {
					t.Errorf("undone after an edit:\n%s", s.read("config"))
				}
			}
		})
	}
}

func TestUndoKeepsAReplacedTokenAndLeavesNoCopyOfIt(t *testing.T) {
	s := newSite(t)
	hosted := httptest.NewServer(&hostedMock{posted: map[string]int{}, ran: map[string]int{}})
	s.Cleanup(hosted.Close)
	s.write("config", `{"mcpServers": {"h": {"url": "`+hosted.URL+`/mcp?key=first", "headers": {"X-Key": "first"}, "disabled": true}}}`)
	s.oath("wrap", "--yes", "--unsigned", "--config", "config", "cursor")
	h := s.entry("cursor", "config", "h")
	s.lacks(strings.Join(h.Args, " "), "first")
	s.fails("OATH_SERVER_URL", h.Args[1:]...)
	cmd := s.command(h.Args[1:]...)
	for name, value := range h.Env {
		cmd.Env = append(cmd.Env, name+"="+strings.Trim(string(value), `"`))
	}
	a := s.start(cmd)
	s.contains(a.reply(a.request("initialize", "{}")), "protocolVersion")
	a.kill()

	replaced := strings.ReplaceAll(s.read("config"), "first", "second")
	s.write("config", strings.Replace(replaced, `"--url"`, `"--client-id", "mine", "--url"`, 1))
	s.contains(s.oath("wrap", "--undo", "--yes", "--config", "config", "cursor"), "stays guarded", "--client-id")
	s.write("config", replaced)
	s.oath("wrap", "--undo", "--yes", "--config", "config", "cursor")
	if h = s.entry("cursor", "config", "h"); h.URL != hosted.URL+"/mcp?key=second" || h.Headers["X-Key"] != "second" || len(h.Env) > 0 {
		t.Errorf("undone:\n%s", s.read("config"))
	}
	s.lacks(s.files(), "first", "second")
}

func TestServersThatDifferInAVariableShareNoRules(t *testing.T) {
	s := newSite(t)
	for _, test := range [][2]string{{"staging", "db"}, {"prod", "db-2"}, {"staging", "db"}} {
		s.write("config", `{"mcpServers": {"db": {"command": "./none", "env": {"DB": "`+test[0]+`"}}}}`)
		if said := s.oath("wrap", "--yes", "--unsigned", "--config", "config", "cursor"); strings.Contains(said, "do NOT apply") != (test[1] == "db-2") {
			t.Errorf("of %s it says:\n%s", test[0], said)
		}
		s.contains(strings.Join(s.entry("cursor", "config", "db").Args, " "), "--server "+test[1]+" ")
	}
}

func TestWrapSaysWhatItCannotDo(t *testing.T) {
	s := newSite(t)
	s.write("config", "{\n\"mcpServers\": {\"a\": }}")
	s.fails("config: line 2", "wrap", "--config", "config", "cursor")
	s.fails("not one of the clients", "wrap", "emacs")
	s.fails("found no configuration", "wrap", "--config", "missing", "cursor")
	s.write("config", `{"mcpServers": {"a": {"command": "x", "args": [1]}, "b": {"type": "ws", "url": "ws://a.test"}, "c": {"command": "npx -y c"}}}`)
	s.contains(s.oath("wrap", "--config", "config", "cursor"), "a is NOT guarded", "b is NOT guarded", "c is NOT guarded", "Nothing to change")
	s.fails(`no server "d"`, "wrap", "--server", "d", "--config", "config", "cursor")

	// Another server of the same name must not get the first one's reads.
	for command, name := range []string{`"my-db"`, `"my-db-2"`} {
		s.write("config", fmt.Sprintf(`{"mcpServers": {"my db": {"command": "./none%d"}}}`, command))
		s.oath("wrap", "--yes", "--config", "config", "cursor")
		s.contains(s.read("config"), name)
	}
}

func TestWrapShowsNoSecret(t *testing.T) {
	for client, text := range map[string]string{
		"cursor": `{"key": "SECRET", /* SECRET */ "mcpServers": {"a": {"command": "/usr/bin/env K=SECRET", "disabled": true, "args": ["--token=SECRET", "SECRET"], "env": {"K": "SECRET"}},
"h": {"url": "http://me:SECRET@127.0.0.1:1/SECRET?k=SECRET", "headers": {"X-Key": "SECRET"}, "disabled": true}, "i": {"url": "http://127.0.0.1:1/SECRET", "disabled": true}}}`,
		"codex": `[mcp_servers.a] # SECRET
command = "./none"
args = ["SECRET"]
env = { K = "SECRET" }
[mcp_servers.h]
url = "http://127.0.0.1:1/mcp#SECRET"
enabled = false
http_headers = { X-Key = "SECRET" }`,
	} {
		t.Run(client, func(t *testing.T) {
			s := newSite(t)
			s.write("config", text)
			said := s.oath("wrap", "--yes", "--unsigned", "--config", "config", client)
			s.contains(said, "-  url: http://127.0.0.1:1/<hidden>\n", "X-Key=<hidden>", `--url $OATH_SERVER_URL --header "X-Key: $OATH_HEADER_1"`, "   env: K=<hidden>\n")
			s.write("config", strings.Replace(s.read("config"), `"--url"`, `"--header", "X-More: SECRET", "--notify", "echo SECRET", "--url"`, 1))
			undone := s.oath("wrap", "--undo", "--yes", "--config", "config", client)
			s.contains(undone, "X-More=<hidden>")
			s.write("config", strings.Replace(text, `"SECRET"`, "SECRET", 1))
			broken, err := s.command("wrap", "--config", "config", client).CombinedOutput()
			s.contains(fmt.Sprint(string(broken), err), "line ", "exit status 1")
			s.lacks(said+undone+string(broken), "SECRET")
		})
	}
}
