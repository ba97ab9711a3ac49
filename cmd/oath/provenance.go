package main

// The commands that say where shipped code came from.

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"oath/cmd/internal/ops"
	"oath/policy/plaintext"
	"oath/store"
	"oath/store/ledger"
)

const maxExecutableBytes = 1 << 30

func provenanceCommand() *cli.Command {
	return &cli.Command{
		Name: "provenance", Usage: "print what an executable was built from, without running it", ArgsUsage: "FILE",
		Description: "This is the file's own word. oath build --check FILE confirms it." + examples("oath provenance ./greet"),
		Flags:       []cli.Flag{jsonFlag()},
		Before:      takes(1, 1), Action: func(c *cli.Context) error {
			args := c.Args().Slice()
			executable, err := readInput(args[0], maxExecutableBytes)
			if err != nil {
				return err
			}
			provenance, err := store.ReadProvenance(executable)
			if err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return showResult(c, provenance, func() string { return provenanceText(provenance) })
		},
	}
}

func provenanceText(p *store.BuiltFrom) string {
	var out strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&out, "%-13s %s\n", label, plaintext.Line(strings.TrimSpace(fmt.Sprintf(format, args...))))
	}
	for _, name := range p.Names {
		line("entry point", "%s@%d #%s %s", name.Name, name.Revision, name.Hash, name.Guarantee)
	}
	line("capabilities", "%s", cmp.Or(strings.Join(p.Capabilities, ", "), "none"))
	line("values", "%s", cmp.Or(strings.Join(p.Values, ", "), "none"))
	line("store", "%s", p.Head.Store)
	line("key", "%s", p.Key)
	line("head", "entry %d, digest %s", p.Head.Seq, p.Head.Digest)
	line("generator", "%d", p.Generator)
	for _, dep := range p.Dependencies {
		line("depends on", "%s@%d #%s %s", dep.Name, dep.Revision, dep.Hash.Short(), dep.Guarantee)
	}
	return out.String()
}

func checkBuild(c *cli.Context) (err error) {
	if c.Args().Present() || c.IsSet("target") || c.IsSet("out") {
		return misuse(c, "--check DIR takes the names and the target from DIR/%s", store.LockFile)
	}
	relaxCollector()
	dir, opts := c.String("check"), store.CheckOptions{Require: ledger.Level(c.String("require"))}
	if opts.Trust, err = trustedKeys(c.StringSlice("trust")); err != nil {
		return err
	}
	check, err := checkPath(c, dir, opts)
	if err != nil {
		return err
	}
	if err := showResult(c, check, func() string { return checkText(dir, check) }); err != nil || len(check.Problems) == 0 {
		return err
	}
	return exitWith(ops.Failed)
}

func checkPath(c *cli.Context, path string, opts store.CheckOptions) (*store.BuildCheck, error) {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		executable, err := readInput(path, maxExecutableBytes)
		if err != nil {
			return nil, err
		}
		check, err := store.CheckExecutable(c.Context, storeDir(c), executable, opts)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return check, nil
	}
	if _, err := os.Stat(filepath.Join(path, store.LockFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s; --check takes the folder or the file that oath build wrote", path, store.LockFile)
	}
	return store.CheckBuild(c.Context, storeDir(c), os.DirFS(path), opts)
}

func checkText(dir string, check *store.BuildCheck) string {
	var out markedLines
	for _, problem := range check.Problems {
		out.add(ops.Bad, "%s", problem)
	}
	for _, moved := range check.Moved {
		out.add(ops.Neutral, "%s has moved on from revision %d to %d, #%s", moved.Name, moved.Locked, moved.Now, moved.Hash.Short())
	}
	if len(check.Problems) > 0 {
		out.add(ops.Bad, "the check of %s FAILED", dir)
	} else {
		out.add(ops.Good, "%s is exactly what entry %d builds, and the audit passed up to entry %d", dir, check.Lock.Head.Seq, check.Head.Seq)
	}
	return out.String()
}

// markedLines is a report in which each line starts with a mark.
type markedLines struct{ strings.Builder }

func (m *markedLines) add(mark, format string, args ...any) {
	m.WriteString(mark + " " + plaintext.Line(fmt.Sprintf(format, args...)) + "\n")
}
