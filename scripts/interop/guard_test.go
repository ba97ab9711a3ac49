//go:build unix

package interop

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTheGuardIsTransparent(t *testing.T) {
	oath, scratch := prepare(t, "@modelcontextprotocol/server-memory"), t.TempDir()
	// Of each guard's calls to server-everything, one is cancelled while it runs.
	outcomes := map[string]string{
		"held": "8 ran, 0 failed, 0 not run, 1 unknown, 0 open",
		"http": "7 ran, 0 failed, 0 not run, 1 unknown, 0 open",
	}
	for _, server := range []string{"fs", "fs-http", "memory", "memory-http"} {
		outcomes[server] = "2 ran, 0 failed, 0 not run, 0 unknown, 0 open"
	}
	sayYesToAll(t, exec.Command(oath, "guard", "approve", "--home", scratch))
	t.Log(run(t, "node", "guard.mjs", oath, scratch))
	for server, want := range outcomes {
		if log := run(t, oath, "guard", "log", "--server", server, "--home", scratch, "--verify"); !strings.Contains(log, want) {
			t.Errorf("want %q in the record of %s:\n%s", want, server, log)
		}
	}
}

func TestTheGuardOutlastsRestartsAndSignsIn(t *testing.T) {
	oath, scratch := prepare(t, "@modelcontextprotocol/server-memory", "oidc-provider"), t.TempDir()
	t.Setenv("OATH_HOME", scratch)
	sayYesToAll(t, exec.Command(oath, "guard", "approve", "--home", scratch))
	t.Log(run(t, "node", "deployed.mjs", oath, scratch))
	for server, want := range map[string]string{"memory": "1 ran", "files": "1 ran", "streamable": "2 ran", "sse": "2 ran", "hosted": "2 ran"} {
		if log := run(t, oath, "guard", "log", "--server", server, "--home", scratch, "--verify"); !strings.Contains(log, want+", 0 failed, 0 not run, 0 unknown, 0 open") {
			t.Errorf("want %q in the record of %s:\n%s", want, server, log)
		}
	}
}

// This follows the manual, with its list of reads. It needs no node.
func TestTheGuardHoldsTheStoresPuts(t *testing.T) {
	oath, scratch := build(t), t.TempDir()
	t.Setenv("OATH_HOME", scratch)
	manual, err := os.ReadFile("../../docs/guard.md")
	if err != nil {
		t.Fatal(err)
	}
	list := regexp.MustCompile(`\{\s*"server": "oath"[^}]*\}`).Find(manual)
	reads, serve := filepath.Join(scratch, "reads.json"), []string{"--", oath, "serve", "--store", filepath.Join(scratch, "codebase.git")}
	if err := os.WriteFile(reads, list, 0o600); err != nil {
		t.Fatal(err)
	}
	readOnly, _, _ := strings.Cut(run(t, oath, append([]string{"guard", "reads", "--server", "oath"}, serve...)...), "Left out")
	for _, tool := range regexp.MustCompile(`"\w+"`).FindAll(list, -1) {
		if !strings.Contains(readOnly, string(tool)) {
			t.Errorf("the manual lists %s, which the store does not call read-only", tool)
		}
	}

	sayYesToAll(t, exec.Command(oath, "guard", "approve", "--server", "oath"))
	guard := exec.Command(oath, append([]string{"guard", "run", "--server", "oath", "--reads", reads}, serve...)...)
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: guard}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range []*mcp.CallToolParams{
		{Name: "put", Arguments: map[string]string{"source": "(data Coin [] (Heads) (Tails))"}},
		{Name: "get", Arguments: map[string]string{"name": "Coin"}},
	} {
		if result, err := client.CallTool(t.Context(), call); err != nil || result.IsError {
			t.Errorf("%s: got %+v, %v", call.Name, result, err)
		}
	}
	if err := client.Close(); err != nil {
		t.Error(err)
	}
	if log := run(t, oath, "guard", "log", "--server", "oath", "--verify"); !strings.Contains(log, "oath / put") || !strings.Contains(log, "8 events verified. Calls: 1 ran") {
		t.Errorf("want the put alone in the record:\n%s", log)
	}
}

// sayYesToAll types each code that the window shows.
func sayYesToAll(t *testing.T, window *exec.Cmd) {
	terminal, err := pty.Start(window)
	if err != nil {
		t.Fatal(err)
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		screen := bufio.NewReader(terminal)
		for line, err := "", error(nil); err == nil; line, err = screen.ReadString('\n') {
			if code, ok := strings.CutPrefix(strings.TrimSpace(line), "code: "); ok {
				if _, err := fmt.Fprintln(terminal, code); err != nil {
					t.Error(err)
				}
			}
		}
	}()
	t.Cleanup(func() {
		_, err := terminal.WriteString("\x04") // Ctrl-D
		err = errors.Join(err, window.Wait())
		<-closed
		if err = errors.Join(err, terminal.Close()); err != nil {
			t.Error(err)
		}
	})
}
