package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/jsonrpc"
)

// How long a server has to exit after its input closes, and after SIGTERM.
// Together they stay under the two seconds that clients give the guard.
const (
	exitTimeout = time.Second
	termTimeout = 500 * time.Millisecond
)

// A process is a server on standard streams.
type process struct {
	input   io.Closer
	lines   *jsonrpc.Writer
	tree    *processTree
	drained chan struct{} // its output has ended
	exited  chan struct{} // it and its descendants are gone
	failure error         // how the process failed; set before exited is closed
	cleanup error         // why its descendants could not be killed; set before exited is closed
}

func start(target Target, in output) (Server, error) {
	command := target.Command
	if len(command) == 0 {
		return nil, errors.New("there is no server to guard")
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = target.Folder
	cmd.Env = append(cmd.Environ(), target.Env...)
	output, serverOutput, err := pipe()
	if err != nil {
		return nil, err
	}
	serverInput, input, err := pipe()
	if err != nil {
		return nil, errors.Join(err, output.Close(), serverOutput.Close())
	}
	EnlargePipe(serverOutput)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = serverInput, serverOutput, in.stderr, termTimeout
	tree, err := startTree(cmd)
	if err = errors.Join(err, serverInput.Close(), serverOutput.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the server: %w", err), input.Close(), output.Close())
	}
	p := &process{input: input, lines: jsonrpc.NewWriter(input), tree: tree, drained: make(chan struct{}), exited: make(chan struct{})}
	go func() {
		defer close(p.drained)
		err := jsonrpc.NewReader(output).EachFromServer(in.take)
		if err = errors.Join(err, output.Close()); err != nil {
			in.note([]byte("oath guard: cannot read from the server: " + err.Error()))
		}
	}()
	go func() {
		defer close(p.exited)
		p.failure = cmd.Wait()
		p.cleanup = tree.end()
	}()
	return p, nil
}

func (p *process) Send(m *jsonrpc.Message, _ jsontext.Value) error { return p.lines.Line(m.Line) }

func (p *process) NotifiesSince(time.Time) bool { return true }

func (p *process) SignIn() string { return "" }

func (p *process) EndInput() {
	_ = p.input.Close() // closing a pipe fails only the second time
}

func (p *process) Done() <-chan struct{} { return p.drained }

func (p *process) Close(ctx context.Context) error {
	p.EndInput()
	exitedByItself := waitFor(ctx, exitTimeout, p.exited)
	if !exitedByItself {
		p.tree.terminate()
		if !waitFor(context.Background(), termTimeout, p.exited) {
			p.tree.kill()
			<-p.exited
		}
	}
	waitFor(ctx, exitTimeout, p.drained)
	if exitedByItself && p.failure != nil {
		return errors.Join(fmt.Errorf("the server failed: %w", p.failure), p.cleanup)
	}
	return p.cleanup
}

// waitFor reports whether done is closed before the time is up or ctx ends.
func waitFor(ctx context.Context, timeout time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(timeout):
	case <-ctx.Done():
	}
	return false
}
