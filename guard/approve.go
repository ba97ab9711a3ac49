package guard

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"oath/guard/internal/approval"
	"oath/guard/internal/shell"
	"oath/guard/internal/window"
	"oath/policy/principal"
)

// WindowHelp lists what can be typed in a window.
const WindowHelp = window.Help

// ApproveConfig says whose calls a window shows, and who answers them.
type ApproveConfig struct {
	Home   string
	Server string // empty for all
	// Via, if set, replaces Home and Server. It is a shell command whose standard streams lead to Share.
	Via string
	// Human is the person's name in the record. If it is empty, the guard's --human is used.
	Human string
	// Key, if set, signs each yes: a key file, or "agent" for ssh-agent.
	Key string
	// Notify is a shell command to run when a call arrives.
	Notify string
}

// Approve runs the window in which a person answers held calls. in and out must be a terminal.
func Approve(ctx context.Context, config ApproveConfig, in, out *os.File) error {
	terminal, err := window.OpenTerminal(in, out)
	if err != nil {
		return err
	}
	person := approval.Person{Name: config.Human}
	if config.Key != "" {
		if person.Signer, err = principal.LoadSigner(config.Key, func() ([]byte, error) { return terminal.Passphrase(ctx) }); err != nil {
			return fmt.Errorf("--key: %w", err)
		}
	}
	about := "every server in " + config.Home
	if config.Via != "" {
		about = "the servers behind " + config.Via
		person.Queues, err = dialQueues(config.Via, out)
	} else {
		if config.Server != "" {
			about = config.Server + " in " + config.Home
		}
		person.Queues, err = approval.OpenHome(config.Home, config.Server)
	}
	if err != nil {
		return err
	}
	return errors.Join(window.Run(ctx, terminal, person, about, config.Notify), person.Queues.Close())
}

// Share lets the window at the other end of in and out answer the calls to a
// server, or with "" to all, until in ends.
func Share(ctx context.Context, home, server string, in io.Reader, out io.Writer) error {
	queues, err := approval.OpenHome(home, server)
	if err != nil {
		return err
	}
	return errors.Join(approval.Share(ctx, queues, streams{in, out, func() error { return nil }}), queues.Close())
}

type streams struct {
	io.Reader
	io.Writer
	close func() error
}

func (s streams) Close() error { return s.close() }

func dialQueues(command string, stderr io.Writer) (approval.Queues, error) {
	cmd := shell.Command(command)
	cmd.Stderr = stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("--via: %w", err)
	}
	return approval.NewRemote(streams{out, in, func() error { return stopCommand(cmd, in) }}), nil
}

// stopCommand ends the command that a window reaches the guards through. Its exit status is
// ignored, since it has printed its own errors.
func stopCommand(cmd *exec.Cmd, in io.Closer) error {
	err := in.Close()
	kill := time.AfterFunc(2*time.Second, func() { _ = cmd.Process.Kill() }) // it may have just exited
	defer kill.Stop()
	_ = cmd.Wait()
	return err
}

// RecordDir returns the folder of a server's record.
func RecordDir(home, server string) (string, error) {
	q, err := approval.New(home, server)
	if err != nil {
		return "", err
	}
	return q.RecordDir(), nil
}

// Servers returns the names of the servers that have a record under home, sorted.
func Servers(home string) []string { return approval.Servers(home) }
