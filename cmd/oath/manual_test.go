//go:build unix

package main

// This file runs the manual. The marked blocks of a page run in order, in one
// bash, in an empty folder, with this test binary as oath:
//
//	```sh test            commands, which must all succeed
//	```sh test exit=3     commands that must stop with that code
//	```sh test needs=z3   the page is skipped without that program
//	```text output        lines that the block before must print, in order; … is any text
//	```json file=NAME     a block in any language, saved as NAME
//	<!-- test             commands that the reader need not see, up to a line -->
//
// The address 127.0.0.1:7777 stands for a free port.

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// An example is one marked block.
type example struct {
	line     int
	commands string
	exit     string // "" if every command must succeed
	output   []string
	needs    string
}

var manualBlock = regexp.MustCompile("(?ms)^```([^\n]*)\n(.*?)^```$|^<!-- test\n(.*?)^-->$")

func examplesOf(page string) (examples []example) {
	for _, at := range manualBlock.FindAllStringSubmatchIndex(page, -1) {
		part := func(template string) string { return string(manualBlock.ExpandString(nil, template, page, at)) }
		marks, body := strings.Fields(part("$1")), part("$2$3")
		value := func(key string) string {
			if i := slices.IndexFunc(marks, func(mark string) bool { return strings.HasPrefix(mark, key) }); i >= 0 {
				return marks[i][len(key):]
			}
			return ""
		}
		e := example{line: 1 + strings.Count(page[:at[0]], "\n"), commands: body, exit: value("exit="), needs: value("needs=")}
		switch {
		case slices.Contains(marks, "output"):
			examples[len(examples)-1].output = strings.Split(strings.TrimSuffix(body, "\n"), "\n")
		case value("file=") != "":
			e.commands = fmt.Sprintf("cat > %s <<'END_OF_BLOCK'\n%sEND_OF_BLOCK\n", value("file="), body)
			examples = append(examples, e)
		case slices.Contains(marks, "test") || part("$3") != "":
			examples = append(examples, e)
		}
	}
	return examples
}

// script leaves what the example prints in the file $OUTPUT/<line>.
func (e example) script() string {
	if e.exit == "" {
		return fmt.Sprintf("{\n%s} > \"$OUTPUT/%d\" 2>&1\n", e.commands, e.line)
	}
	return fmt.Sprintf("set +e\n(\nset -e\n%s) > \"$OUTPUT/%d\" 2>&1\ncode=$?\nset -e\n[ $code = %s ]\n", e.commands, e.line, e.exit)
}

// missing returns the first expected line that printed lacks.
func (e example) missing(printed string) (string, bool) {
	for _, line := range e.output {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*")
		at := regexp.MustCompile("(?m)^" + pattern + "\n").FindStringIndex(printed)
		if at == nil {
			return line, true
		}
		printed = printed[at[1]:]
	}
	return "", false
}

func unusedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = listener.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return listener.Addr().String()
}

// runBash runs a script as a new user would, and ends whatever it leaves running.
func runBash(t *testing.T, script, outputs string) error {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	bash := exec.CommandContext(ctx, "bash", "-e", "-c", script)
	bash.Dir, bash.SysProcAttr = t.TempDir(), &syscall.SysProcAttr{Setpgid: true}
	bash.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "OUTPUT=" + outputs,
		"GOCACHE=" + goCache(), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	if err := bash.Start(); err != nil {
		return err
	}
	defer func() { _ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }() // fails if nothing is left
	return bash.Wait()
}

func runExamples(t *testing.T, file string, examples []example) {
	script := `trap 'kill $(jobs -p) 2> /dev/null && wait || true' EXIT` + "\n"
	for _, e := range examples {
		if _, err := exec.LookPath(cmp.Or(e.needs, "bash")); err != nil {
			t.Skipf("the page needs a program that is not installed: %v", err)
		}
		script += e.script()
	}
	outputs := t.TempDir()
	failure := runBash(t, strings.ReplaceAll(script, "127.0.0.1:7777", unusedAddress(t)), outputs)
	last := "before its first block"
	for _, e := range examples {
		printed, err := os.ReadFile(filepath.Join(outputs, fmt.Sprint(e.line)))
		if err != nil {
			t.Fatalf("%s stopped (%v) %s", file, failure, last)
		}
		last = fmt.Sprintf("at line %d, which printed:\n%s", e.line, printed)
		if line, isMissing := e.missing(string(printed)); isMissing {
			t.Errorf("%s expects %q %s", file, line, last)
		}
	}
	if failure != nil {
		t.Errorf("%s stopped (%v) %s", file, failure, last)
	}
}

// manualPages returns the text of each page by its path in the project.
func manualPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/formats/*.md"} {
		files, err := fs.Glob(project, pattern)
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			text, err := fs.ReadFile(project, file)
			if err != nil {
				t.Fatal(err)
			}
			pages[file] = string(text)
		}
	}
	return pages
}

func TestManualExamples(t *testing.T) {
	pages := manualPages(t)
	if len(examplesOf(pages["docs/tutorial.md"])) == 0 {
		t.Fatal("the tutorial has no marked block")
	}
	for file, page := range pages {
		if examples := examplesOf(page); len(examples) > 0 {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				runExamples(t, file, examples)
			})
		}
	}
}
