package smt

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

const (
	// allocatorTuning halves the time that z3 takes to start, where it uses glibc.
	allocatorTuning = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=33554432:glibc.malloc.mmap_threshold=33554432"
	endOfReply      = "end-of-reply"
)

// process is one running solver.
type process struct {
	solver Solver
	pid    int
	in     io.Writer
	out    *bufio.Reader
	kill   func()
	// pending are commands that print nothing, to be sent with the next ones.
	pending string
}

func (p *Pool) start() (*process, error) {
	path, err := p.solver.Path()
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(p.lifetime)
	z := &process{solver: p.solver, kill: kill}
	started := make(chan error)
	p.running.Go(func() {
		defer kill()
		// The system kills the child when the thread that started it ends,
		// so this goroutine holds that thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		cmd := exec.CommandContext(ctx, path, programs[p.solver].args...)
		err := z.launch(cmd)
		started <- err
		if err == nil {
			<-ctx.Done()
			_ = cmd.Wait() // it was killed, so its exit status says nothing
		}
	})
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", path, err)
	}
	return z, nil
}

func (z *process) launch(cmd *exec.Cmd) (err error) {
	cmd.SysProcAttr = boundToParent()
	cmd.Env = append([]string{allocatorTuning}, os.Environ()...) // the user's setting, coming later, wins
	if z.in, err = cmd.StdinPipe(); err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	z.out = bufio.NewReader(out)
	if err = cmd.Start(); err != nil {
		return err
	}
	if z.pid = cmd.Process.Pid; z.solver == CVC5 {
		limitMemory(z.pid, cvc5Memory)
	}
	return nil
}

// run calls use, and kills the process if that fails or ctx ends first.
func (z *process) run(ctx context.Context, use func(*process) error) error {
	finish := context.AfterFunc(ctx, z.kill)
	err := use(z)
	if !finish() {
		err = ctx.Err()
	}
	if err != nil {
		z.kill()
	}
	return err
}

// ask sends commands and returns all that the solver printed for them.
func (z *process) ask(commands string) (string, error) {
	// Writing beside the read keeps a solver that complains at length about a
	// long script from blocking both sides.
	sent := make(chan error, 1)
	commands, z.pending = z.pending+commands, ""
	go func() {
		_, err := io.WriteString(z.in, commands+"\n(echo \""+endOfReply+"\")\n")
		sent <- err
	}()
	var reply strings.Builder
	for {
		line, err := z.out.ReadString('\n')
		if strings.Contains(line, "out of memory") {
			return "", ErrMemory
		} else if err != nil {
			if strings.HasPrefix(reply.String(), "(:rlimit ") { // It had read the query.
				err = ErrCrashed
			}
			return "", fmt.Errorf("%s stopped answering: %w (its last words: %.200q)", z.solver, err, reply.String()+line)
		}
		if strings.Trim(line, "\"\r\n") == endOfReply {
			return strings.TrimSpace(reply.String()), <-sent
		}
		reply.WriteString(line)
	}
}
