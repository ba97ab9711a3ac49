package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"

	"oath/gitjournal"
	"oath/guard/internal/approval"
	"oath/guard/record"
)

func (b *bench) timeApprovals() {
	fill(filepath.Join(b.dir, "long"), b.events)
	var trials []func() time.Duration
	for _, home := range []string{"new", "long"} {
		p := b.startPair(home)
		defer p.close()
		trials = append(trials, p.hold, p.approve)
	}
	took := medians(b.starts, trials...)
	fmt.Printf("a call until its code is shown: %v on a new record; %v after %d events\n", short(took[0]), short(took[2]), b.events)
	fmt.Printf("the code until the result:      %v on a new record; %v after %d events\n", short(took[1]), short(took[3]), b.events)
}

// A pair is an agent with its guard, and a person at the window.
type pair struct {
	agent    *client
	window   *exec.Cmd
	terminal *os.File
	screen   *bufio.Reader
	calls    int
	code     string
}

func (b *bench) startPair(home string) *pair {
	p := &pair{window: exec.Command(b.oath, "guard", "approve", "--server", "db", "--home", filepath.Join(b.dir, home))}
	p.agent, p.terminal = b.connect(b.guarded(home, b.server(0))), must(pty.Start(p.window))
	p.screen = bufio.NewReader(p.terminal)
	return p
}

func (p *pair) hold() time.Duration {
	p.calls++
	time.Sleep(time.Duration(p.calls*7%20) * time.Millisecond) // so as not to fall in step with the window's polling
	start := time.Now()
	p.agent.send(callOf("write", p.calls))
	for shown := false; !shown; {
		p.code, shown = strings.CutPrefix(strings.TrimSpace(must(p.screen.ReadString('\n'))), "code: ")
	}
	return time.Since(start)
}

func (p *pair) approve() time.Duration {
	start := time.Now()
	must(p.terminal.WriteString(p.code + "\n"))
	p.agent.receive()
	return time.Since(start)
}

func (p *pair) close() {
	must(p.terminal.WriteString("\x04")) // Ctrl-D
	p.agent.close()
	check(errors.Join(p.window.Wait(), p.terminal.Close()))
}

// fill writes a record of calls that ran, many to a transaction.
func fill(home string, events int) {
	journal := must(gitjournal.Create(must(approval.New(home, "db")).RecordDir(), gitjournal.Options{Label: record.Label, Private: true}))
	const batch = 1000
	for written := 0; written < events; written += batch {
		must(journal.Append(context.Background(), func(tx *gitjournal.Tx) (err error) {
			for err == nil && tx.NextSeq() <= uint64(min(written+batch, events)) {
				err = addCall(tx)
			}
			return err
		}))
	}
	check(journal.Close())
}

func addCall(tx *gitjournal.Tx) error {
	arguments := fmt.Appendf(nil, `{"n": %d}`, tx.NextSeq())
	digest := record.Digest(sha256.Sum256(arguments))
	call, err := record.Begin(tx, record.Facts{Subject: record.Subject{Server: "db", Tool: "write", Arguments: digest}}, arguments)
	if err != nil {
		return err
	}
	proposal := record.Facts{Proposal: record.Proposal{Words: digest, Expires: time.Now().Add(time.Hour).UTC()}}
	return call.Add(tx,
		record.Event{Kind: record.Authorized}, record.Event{Kind: record.Proposed, Facts: proposal}, record.Event{Kind: record.Shown, Facts: proposal},
		record.Event{Kind: record.Heard, Facts: record.Facts{Answer: record.Yes}}, record.Event{Kind: record.Confirmed},
		record.Event{Kind: record.Executing}, record.Event{Kind: record.Executed, Facts: record.Facts{Result: digest}})
}

// timeAllowed times a call that a rule allows: straight after another, and after a pause.
func (b *bench) timeAllowed() {
	reads := filepath.Join(b.dir, "rules.json")
	list := fmt.Sprintf(`{"server": "db", "reads": [], "rules": [{"tool": "write", "when": {"path": {"under": %q}, "text": "any"}, "then": "allow"}]}`, b.dir)
	check(os.WriteFile(reads, []byte(list), 0o600))
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":{"path":%q,"text":"%s"}}}`,
		filepath.Join(b.dir, "src", "main.go"), strings.Repeat(shapes["code"].unit, 12))
	guarded := append([]string{b.oath, "guard", "run", "--server", "db", "--reads", reads, "--home", filepath.Join(b.dir, "allowed"), "--"}, b.server(0)...)
	var trials []func() time.Duration
	for _, path := range [][]string{b.server(0), guarded} {
		c := b.connect(path)
		defer c.close()
		for _, pause := range []time.Duration{10 * time.Millisecond, 0} {
			trials = append(trials, func() time.Duration {
				time.Sleep(pause)
				return c.exchange(call)
			})
		}
	}
	took := medians(b.starts, trials...)
	fmt.Printf("added to a call of 1 KB that a rule allows: %v after a pause; %v straight after another\n", short(took[2]-took[0]), short(took[3]-took[1]))
}
