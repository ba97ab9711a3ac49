//go:build unix

package interop

import (
	"bufio"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func TestTheGuardIsTransparent(t *testing.T) {
	oath, scratch := prepare(t), t.TempDir()
	// Of each guard's calls to server-everything, one is cancelled while it runs.
	outcomes := map[string]string{"fs": "2 ran, 0 failed, 0 not run, 0 unknown, 0 open", "everything": "15 ran, 0 failed, 0 not run, 2 unknown, 0 open"}
	for server := range outcomes {
		sayYesToAll(t, exec.Command(oath, "guard", "approve", "--server", server, "--home", scratch))
	}
	t.Log(run(t, "node", "guard.mjs", oath, scratch))
	for server, want := range outcomes {
		if log := run(t, oath, "guard", "log", "--server", server, "--home", scratch, "--verify"); !strings.Contains(log, want) {
			t.Errorf("want %q in the record of %s:\n%s", want, server, log)
		}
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
