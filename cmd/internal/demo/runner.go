package demo

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"oath/cmd/internal/ops"
)

// runner runs the story's steps. After the first that fails, the rest do nothing.
type runner struct {
	Options
	ctx        context.Context
	err        error
	token, url string
	server     *exec.Cmd
}

func (s *runner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *runner) print(text string) {
	if s.err == nil {
		s.fail(s.Show(text))
	}
}

func (s *runner) say(text string) { s.print("\n# " + text + "\n") }

// An output of more than longOutput lines is cut to its first few.
const longOutput, firstFew = 50, 6

func (s *runner) transcript(command, output string) {
	lines := slices.Collect(strings.Lines(output))
	if len(lines) > longOutput {
		lines = append(lines[:firstFew], fmt.Sprintf("(%d more lines)\n", len(lines)-firstFew))
	}
	s.print("$ " + command + "\n" + strings.Join(lines, ""))
}

func (s *runner) write(name, text string) {
	path := filepath.Join(s.Dir, name)
	s.fail(errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)))
}

func (s *runner) cat(name string) {
	text, err := os.ReadFile(filepath.Join(s.Dir, name))
	s.fail(err)
	s.transcript("cat "+name, string(text))
}

// command keeps the user's own store, key and remembered heads out of the demo.
func (s *runner) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.ctx, program, args...)
	cmd.Dir = s.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "OATH_") && !strings.HasPrefix(v, "OATH_Z3=") || strings.HasPrefix(v, "GIT_")
	})
	cmd.Env = append(cmd.Env, "OATH_HOME=home", "GOWORK=off", "no_proxy=127.0.0.1", "NO_PROXY=127.0.0.1")
	if s.server != nil {
		cmd.Env = append(cmd.Env, "OATH_REGISTRY="+s.url, "OATH_TOKEN="+s.token,
			"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=Authorization: Bearer "+s.token)
	}
	return cmd
}

func (s *runner) run(want ops.Exit, name, program string, args ...string) {
	if s.err != nil {
		return
	}
	cmd := s.command(program, args...)
	output, err := cmd.CombinedOutput()
	line := name + " " + strings.Join(args, " ")
	s.transcript(line, string(output))
	if cmd.ProcessState == nil {
		s.fail(fmt.Errorf("%s: %w", line, err))
	} else if got := cmd.ProcessState.ExitCode(); got != int(want) {
		s.fail(errors.Join(s.ctx.Err(), fmt.Errorf("%s ended with exit code %d, and the story has %d", line, got, want)))
	}
}

func (s *runner) oath(want ops.Exit, args ...string) { s.run(want, "oath", s.Oath, args...) }
func (s *runner) git(args ...string)                 { s.run(ops.Done, "git", "git", args...) }

func (s *runner) startServer() {
	if s.err != nil {
		return
	}
	args := []string{"serve", "--http", "127.0.0.1:0", "--tokens", "tokens.json"}
	server := s.command(s.Oath, args...)
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if s.fail(err); err != nil {
		return
	}
	s.server = server
	address, said := regexp.MustCompile(`url=(http://\S+)`), ""
	for lines := bufio.NewScanner(log); s.url == "" && lines.Scan(); {
		said += lines.Text() + "\n"
		if match := address.FindStringSubmatch(lines.Text()); match != nil {
			s.url = match[1]
		}
	}
	if s.url == "" {
		s.fail(fmt.Errorf("the server did not start: %s", said))
	}
	go func() { _, _ = io.Copy(io.Discard, log) }() // the pipe ends with the server
	s.transcript("oath "+strings.Join(args, " ")+" &", "")
	s.transcript("export OATH_REGISTRY="+s.url+" OATH_TOKEN=…", "")
}

func (s *runner) stopServer() error {
	server := s.server
	if server == nil {
		return nil
	}
	s.server = nil
	// Windows cannot send an interrupt. The store is as sound after a kill.
	if server.Process.Signal(os.Interrupt) != nil {
		_, _ = server.Process.Kill(), server.Wait()
		return nil
	}
	return server.Wait()
}
