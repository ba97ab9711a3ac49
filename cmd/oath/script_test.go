package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The scripts in testdata/script run this test binary as oath, beside stock git and z3.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"oath": main})
}

// scriptCommands are the commands that scripts have beyond testscript's own.
// Other test files add to it.
var scriptCommands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"exits":   exits,
	"capture": capture,
}

// goCache spares each test that builds an executable from compiling the standard library.
var goCache = sync.OnceValue(func() string {
	dir, _ := exec.Command("go", "env", "GOCACHE").Output() // Without it, go picks a folder.
	return strings.TrimSpace(string(dir))
})

// preludeStore returns the command that gives a script a new store with the standard library:
// preludestore DIR. It copies one that it makes in the folder shared, which saves seconds under the race detector.
func preludeStore(shared string) func(*testscript.TestScript, bool, []string) {
	var once sync.Once
	var err error
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg || len(args) != 1 {
			ts.Fatalf("usage: preludestore DIR")
		}
		once.Do(func() { err = ts.Exec("oath", "prelude", "--store", shared) })
		ts.Check(err)
		ts.Check(ts.Exec("cp", "-Rp", shared+"/.", args[0]))
	}
}

func TestScripts(t *testing.T) {
	scriptCommands["preludestore"] = preludeStore(filepath.Join(t.TempDir(), "prelude.git"))
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), Cmds: scriptCommands, RequireExplicitExec: true, RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("OATH_HOME", filepath.Join(env.WorkDir, ".oath"))
			env.Setenv("OATH_SUITES", os.Getenv("OATH_SUITES"))
			env.Setenv("GOCACHE", goCache())
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "suites" {
				return false, errors.New("unknown condition")
			}
			return os.Getenv("OATH_SUITES") != "", nil
		},
	})
}

// exits runs a program that must end with the given code: exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: exits CODE PROGRAM ARGS...")
	}
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// capture sets a variable to the first group of a pattern's first match in a
// file, or in stdout: capture VARIABLE PATTERN [FILE]
func capture(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 || len(args) > 3 {
		ts.Fatalf("usage: capture VARIABLE PATTERN [FILE]")
	}
	pattern, err := regexp.Compile("(?m)" + args[1])
	ts.Check(err)
	match := pattern.FindStringSubmatch(ts.ReadFile(append(args, "stdout")[2]))
	if len(match) < 2 {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}
