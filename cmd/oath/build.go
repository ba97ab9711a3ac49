package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/urfave/cli/v2"

	"oath/policy/plaintext"
	"oath/store"
	"oath/store/ledger"
)

func buildCommand() *cli.Command {
	return &cli.Command{
		Name: "build", Usage: "compile to a library in Go, TypeScript or Python, or an executable", ArgsUsage: "NAME...",
		Description: "A library has no dependencies, and comes with tests and oath.lock. A NAME may be a pattern.\n" +
			"With no --target, NAME is an entry point, and the Go toolchain makes an executable of it.\n" +
			"Nothing that is falsified or by a compromised key, or depends on what is, can be built." +
			examples("oath build --target go 'billing/*' -o billing", "oath build --check billing", "oath build greet -o greet"),
		Flags: []cli.Flag{jsonFlag(), storeFlag(), requireFlag(),
			&cli.StringFlag{Name: "target", Usage: "write a library in `LANGUAGE`: go, ts or python"},
			&cli.StringFlag{Name: "out", Aliases: []string{"o"}, TakesFile: true, Usage: "write the library's folder, or the executable, at `PATH`"},
			&cli.StringFlag{Name: "check", TakesFile: true, Usage: "audit the store, and compare the library or the executable at `PATH` with what it builds"},
			&cli.StringSliceFlag{Name: "trust", Usage: "with --check, require the store's `KEY` (hex, or a file) whatever the lock says"}},
		Action: build, BashComplete: completeNames,
	}
}

func build(c *cli.Context) error {
	if c.IsSet("check") {
		return checkBuild(c)
	}
	refs, err := arguments(c, 1, unlimited)
	switch {
	case err != nil:
		return err
	case c.IsSet("trust"):
		return misuse(c, "--trust goes with --check")
	case c.String("out") == "" || !c.IsSet("target") && len(refs) > 1:
		return misuse(c, "build needs --target LANGUAGE and -o DIR, or one entry point and -o FILE")
	}
	return withView(c, func(view *store.View) error {
		if c.IsSet("target") {
			return buildLibrary(c, view, refs)
		}
		return buildExecutable(c, view, refs[0])
	})
}

func buildExecutable(c *cli.Context, view *store.View, ref string) error {
	program, err := view.EntryPoint(ref, ledger.Level(c.String("require")))
	if err != nil {
		return err
	}
	path := c.String("out")
	if info, err := os.Stat(path); err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1]) {
		return fmt.Errorf("%s is a folder; name a file, or give --target for a library", path)
	}
	executable, built, err := program.Build(c.Context)
	if err != nil {
		return err
	}
	if err := writeExecutable(path, executable); err != nil {
		return err
	}
	return showResult(c, built, func() string {
		return plaintext.Line(fmt.Sprintf("built %s #%s (%s) as %s", built.Names[0].Name, built.Names[0].Hash.Short(), built.Names[0].Guarantee, path)) + "\n"
	})
}

// writeExecutable replaces only a file that a build wrote, and at once, as it may be running.
func writeExecutable(path string, executable []byte) error {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		var old []byte
		if info.Mode().IsRegular() {
			if old, err = os.ReadFile(path); err != nil {
				return err
			}
		}
		if _, err := store.ReadProvenance(old); err != nil {
			return fmt.Errorf("%s was not written by oath build; move it, or choose another name", path)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	drafts, err := os.MkdirTemp(filepath.Dir(path), ".oath-draft")
	if err != nil {
		return err
	}
	draft := filepath.Join(drafts, "executable")
	if err = os.WriteFile(draft, executable, 0o777); err == nil {
		err = os.Rename(draft, path)
	}
	return errors.Join(err, os.RemoveAll(drafts))
}

// builtLibrary is what build reports.
type builtLibrary struct {
	Target  string            `json:"target"`
	Dir     string            `json:"dir"`
	Files   []string          `json:"files"`
	Exports map[string]string `json:"exports"`
}

var pythonName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL_][\pL\pM\pN_]*$`) })

func buildLibrary(c *cli.Context, view *store.View, refs []string) error {
	built := builtLibrary{Target: c.String("target"), Dir: c.String("out"), Exports: map[string]string{}}
	dir, err := filepath.Abs(built.Dir)
	if err != nil {
		return err
	}
	if name := filepath.Base(dir); built.Target == "python" && !pythonName().MatchString(name) {
		return fmt.Errorf("the folder %s is no name that Python can import; use letters, digits and _, and start with a letter", name)
	}
	library, err := view.Build(c.Context, store.BuildOptions{Target: built.Target, Package: filepath.Base(dir), Refs: refs, Require: ledger.Level(c.String("require"))})
	if err != nil {
		return err
	}
	if err := writeLibrary(built.Dir, library); err != nil {
		return err
	}
	var text strings.Builder
	for _, file := range library.Files {
		built.Files = append(built.Files, file.Name)
	}
	for _, export := range library.Exports {
		built.Exports[export.Name] = export.Identifier
		fmt.Fprintf(&text, "%s as %s\n", plaintext.Line(export.Name), export.Identifier)
	}
	fmt.Fprintf(&text, "wrote %s in %s\n", strings.Join(built.Files, ", "), plaintext.Line(built.Dir))
	return showResult(c, built, text.String)
}

// writeLibrary writes nothing if it would replace a file that no build wrote.
// It removes those of the last build that this one does not have.
func writeLibrary(dir string, library *store.Library) error {
	const headerBytes = 128
	var names []string
	if last, err := store.ReadLock(os.DirFS(dir)); err == nil { // A damaged lock is replaced.
		names = slices.DeleteFunc(last.Files, func(name string) bool { return name != filepath.Base(name) })
	}
	for _, file := range library.Files {
		names = append(names, file.Name)
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		old, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if len(old) > 0 && !bytes.Contains(old[:min(len(old), headerBytes)], []byte(store.GeneratedMark)) {
			return fmt.Errorf("%s was not written by oath build; move it, or choose another folder", path)
		}
	}
	for _, name := range names { // To write through a link would change a file elsewhere.
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, file := range library.Files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o666); err != nil {
			return err
		}
	}
	return nil
}
