//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/pelletier/go-toml/v2"
)

const bridgeToken = "bridge-token-0123456789"

// desk is a folder with a key, a token and a team's server.
type desk struct {
	*testing.T
	dir    string
	env    []string
	server *serverProcess
}

func newDesk(t *testing.T) *desk {
	d := &desk{T: t, dir: filepath.Join(t.TempDir(), `a "desk" é`)}
	d.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "OATH_HOME=" + filepath.Join(d.dir, "home"), "GORACE=atexit_sleep_ms=0"}
	d.check(os.Mkdir(d.dir, 0o700))
	d.check(os.WriteFile(filepath.Join(d.dir, "tokens.json"), []byte(`{"`+bridgeToken+`": {"principal": "bot", "write": true}}`), 0o600))
	d.check(os.WriteFile(filepath.Join(d.dir, "token"), []byte("\ufeff"+bridgeToken+"\r\n"), 0o600))
	d.oath("keygen", "--out", "me")
	d.serve("team.git", "127.0.0.1:0")
	return d
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) serve(store, address string) {
	server, err := launchServer(filepath.Join(d.dir, "server.log"), d.env, "--store", store, "--tokens", "tokens.json", "--http", address)
	d.check(err)
	d.server = server
	d.Cleanup(func() { _ = server.stop(syscall.SIGKILL) })
}

func (d *desk) oath(args ...string) string {
	d.Helper()
	cmd, stderr := exec.Command("oath", args...), new(strings.Builder)
	cmd.Dir, cmd.Env, cmd.Stderr = d.dir, append(d.env, "OATH_TOKEN="+bridgeToken), stderr
	out, err := cmd.Output()
	if err != nil {
		d.Fatalf("oath %v: %v: %s", args, err, stderr)
	}
	return string(out)
}

// connect runs the entry that is printed for a client as that client would: from another
// folder, and with only the variables that the entry asks for.
func (d *desk) connect(client string, flags ...string) *mcp.ClientSession {
	d.Helper()
	text := d.oath(append([]string{"mcp", "config", client}, flags...)...)
	if strings.Contains(text, bridgeToken) {
		d.Fatalf("the entry has a secret: %s", text)
	}
	var file map[string]map[string]struct {
		Command string
		Args    []string
		Env     map[string]string
		EnvVars []string `toml:"env_vars"`
	}
	parse, list, reference := json.Unmarshal, "mcpServers", "${env:OATH_TOKEN}"
	switch client {
	case "claude-code":
		reference = "${OATH_TOKEN}"
	case "vscode":
		list = "servers"
	case "codex":
		parse, list = toml.Unmarshal, "mcp_servers"
	}
	d.check(parse([]byte(text), &file))
	entry := file[list]["oath"]
	cmd := exec.Command(entry.Command, entry.Args...)
	cmd.Dir, cmd.Env = d.TempDir(), []string{"HOME=" + d.dir, "GORACE=atexit_sleep_ms=0"}
	for name, value := range entry.Env {
		cmd.Env = append(cmd.Env, name+"="+strings.ReplaceAll(value, reference, bridgeToken))
	}
	for _, name := range entry.EnvVars {
		cmd.Env = append(cmd.Env, name+"="+bridgeToken)
	}
	if !filepath.IsAbs(entry.Command) {
		d.Fatalf("the command is not absolute: %s", text)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(d.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	d.check(err)
	d.Cleanup(func() { _ = session.Close() })
	return session
}

// says calls a tool with a name, some source or an expression, and matches the text of its result.
func (d *desk) says(session *mcp.ClientSession, tool, argument, value, pattern string) {
	d.Helper()
	result, err := session.CallTool(d.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]string{argument: value}})
	text := fmt.Sprint(err)
	if err == nil {
		text = result.Content[0].(*mcp.TextContent).Text
	}
	if !regexp.MustCompile(pattern).MatchString(text) {
		d.Errorf("%s %s: want %s in: %s", tool, value, pattern, text)
	}
}

func TestEachPrintedEntryServesTheOfficialClient(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	for _, client := range []string{"claude-code", "claude-desktop", "cursor", "vscode", "codex"} {
		for way, setup := range map[string]struct {
			flags  []string
			author string
		}{
			"local":    {[]string{"--store", "local.git", "--author", "ann"}, "recorded as ann"},
			"key":      {[]string{"--remote", d.server.url, "--key", "me.key"}, "body_lineage +KEY_SIGNED"},
			"file":     {[]string{"--remote", d.server.url, "--token-file", "token"}, "token:bot"},
			"variable": {[]string{"--remote", d.server.url}, "token:bot"},
		} {
			if way == "variable" && client == "claude-desktop" {
				continue
			}
			session, name := d.connect(client, setup.flags...), client+"-"+way
			d.says(session, "put", "source", "(defn "+name+" [] [] Int 1)", "^✓")
			d.says(session, "explain", "name", name, setup.author)
			d.check(session.Close())
		}
	}
	d.oath("get", "codex-local", "--store", "local.git")
}

func TestTheBridge(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	session := d.connect("cursor", "--remote", d.server.url, "--key", "me.key")
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			d.says(session, "put", "source", fmt.Sprintf("(defn f [] [] Int %d)", i), "^✓")
			d.says(session, "eval", "expr", fmt.Sprintf("(+ %d 10)", i), fmt.Sprint("^", i+10))
		})
	}
	writers.Wait()
	d.says(session, "propose", "source", "(defn g [] [(x Int)] Int (prop same [(x Int)] (== (g x) x)))", "proposed")
	d.says(session, "implement", "source", "(defn g [] [(x Int)] Int x)", "^✓")
	if report := d.oath("audit", "--remote", d.server.url); !strings.Contains(report, "10 author-signed") {
		t.Errorf("not every write is the key's own: %s", report)
	}
	d.says(session, "mark_compromised", "key", "", "unknown tool")

	running := func(calls int) bool {
		response, err := http.Get(d.server.url + "/metrics")
		d.check(err)
		body, _ := io.ReadAll(response.Body)
		d.check(response.Body.Close())
		return strings.Contains(string(body), fmt.Sprintf("\noath_calls_running %d\n", calls))
	}
	d.says(session, "put", "source", "(defn spin [] [(x Int)] Int (spin x))", "spin")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "eval", Arguments: map[string]string{"expr": "(spin 1)"}})
	}()
	started := waitFor(func() bool { return running(1) })
	d.says(session, "get", "name", "g", "defn g")
	if cancel(); !started || !waitFor(func() bool { return running(0) }) {
		t.Errorf("a cancelled call goes on at the server (it had started: %v)", started)
	}

	address := strings.TrimPrefix(d.server.url, "http://")
	d.check(d.server.stop(syscall.SIGTERM))
	d.says(d.connect("codex", "--remote", d.server.url), "get", "name", "g", "^error: cannot reach "+d.server.url)
	writers.Go(func() { d.says(session, "put", "source", "(defn h [] [] Int 1)", "^✓") })
	d.serve("team.git", address)
	writers.Wait()
	d.check(d.server.stop(syscall.SIGTERM))
	d.serve("another.git", address)
	d.says(session, "put", "source", "(defn h [] [] Int 2)", "^error: .*signed for another store")
}
