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

func (b *bench) timeApprovals() (err error) {
	if err := fill(filepath.Join(b.dir, "long"), b.events); err != nil {
		return err
	}
	var trials []func() (time.Duration, error)
	for _, home := range []string{"new", "long"} {
		p, failure := b.startPair(home)
		if failure != nil {
			return failure
		}
		defer func() { err = errors.Join(err, p.close()) }()
		trials = append(trials, p.hold, p.approve)
	}
	took, err := medians(b.starts, trials...)
	if err != nil {
		return err
	}
	fmt.Printf("a call until its code is shown: %v on a new record; %v after %d events\n", short(took[0]), short(took[2]), b.events)
	fmt.Printf("the code until the result:      %v on a new record; %v after %d events\n", short(took[1]), short(took[3]), b.events)
	return nil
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

func (b *bench) startPair(home string) (p *pair, err error) {
	p = &pair{window: exec.Command(b.oath, "guard", "approve", "--server", "db", "--home", filepath.Join(b.dir, home))}
	if p.agent, err = b.connect(b.guarded(home, b.server(0))); err != nil {
		return nil, err
	}
	if p.terminal, err = pty.Start(p.window); err != nil {
		return nil, errors.Join(err, p.agent.close())
	}
	p.screen = bufio.NewReader(p.terminal)
	return p, nil
}

func (p *pair) hold() (time.Duration, error) {
	p.calls++
	time.Sleep(time.Duration(p.calls*7%20) * time.Millisecond) // so as not to fall in step with the window's polling
	start := time.Now()
	err := p.agent.send(callOf("write", p.calls))
	for shown := false; err == nil && !shown; {
		var line string
		line, err = p.screen.ReadString('\n')
		p.code, shown = strings.CutPrefix(strings.TrimSpace(line), "code: ")
	}
	return time.Since(start), err
}

func (p *pair) approve() (time.Duration, error) {
	start := time.Now()
	_, err := p.terminal.WriteString(p.code + "\n")
	if err == nil {
		err = p.agent.receive()
	}
	return time.Since(start), err
}

func (p *pair) close() error {
	_, err := p.terminal.WriteString("\x04") // Ctrl-D
	return errors.Join(err, p.agent.close(), p.window.Wait(), p.terminal.Close())
}

// fill writes a record of calls that ran, many to a transaction.
func fill(home string, events int) error {
	d, err := approval.New(home, "db")
	if err != nil {
		return err
	}
	journal, err := gitjournal.Create(d.RecordDir(), gitjournal.Options{Label: record.Label, Private: true})
	if err != nil {
		return err
	}
	const batch = 1000
	for written := 0; written < events && err == nil; written += batch {
		_, err = journal.Append(context.Background(), func(tx *gitjournal.Tx) error {
			for tx.NextSeq() <= uint64(min(written+batch, events)) {
				if err := addCall(tx); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return errors.Join(err, journal.Close())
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
