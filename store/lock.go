package store

// This file records what a library or an executable was built from, and checks a build against that record.

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/audit"
	"oath/store/internal/compile"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// LockFile is the name of a library's Lock.
const LockFile = "oath.lock"

// Lock is all that it takes to build a library again, byte for byte.
type Lock struct {
	Comment   string       `json:"comment,omitempty"`
	Generator int          `json:"generator"`
	Target    string       `json:"target"`
	Package   string       `json:"package,omitempty"`
	Require   ledger.Level `json:"require,omitempty"`
	// Key is the store's first signing key, and Head is the last entry that the build read.
	Key  principal.Key         `json:"key"`
	Head gitjournal.Checkpoint `json:"head"`
	// Names are exported, and Dependencies are all else that they reach.
	Names        []Locked `json:"names"`
	Dependencies []Locked `json:"dependencies"`
	Files        []string `json:"files,omitempty"`
}

// Locked is one version of a definition.
type Locked struct {
	Version
	// Revision is 0 for a dependency that its name never held.
	Revision  uint64       `json:"revision"`
	Guarantee ledger.Level `json:"guarantee,omitempty"`
	// Constructors are those of a datatype, which its hash leaves out.
	Constructors []string `json:"constructors,omitempty"`
}

func (l Locked) ref() string { return fmt.Sprintf("%s@%d", l.Name, l.Revision) }

// lock describes a build of roots.
func (v *View) lock(roots []*history.Version, opts BuildOptions) (_ *Lock, err error) {
	lock := &Lock{Generator: compile.Version, Target: opts.Target, Package: opts.Package, Require: opts.Require, Head: v.Checkpoint()}
	if lock.Key, err = v.state.FirstKey(); err != nil {
		return nil, err
	}
	err = v.defs.WithDependencies(roots, func(ver *history.Version, text *defs.Text) error {
		binding, err := v.state.BindingOf(ver)
		if err != nil {
			return err
		}
		locked := Locked{Version: versionOf(ver), Revision: binding.Revision, Constructors: text.Naming.Ctors}
		if ver.Record.Kind == ledger.Func {
			locked.Guarantee = ver.Record.Verdicts.Level()
		}
		if slices.Contains(roots, ver) {
			lock.Names = append(lock.Names, locked)
		} else {
			lock.Dependencies = append(lock.Dependencies, locked)
		}
		return nil
	})
	inOrder := func(a, b Locked) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Revision, b.Revision), a.Hash.Compare(b.Hash), slices.Compare(a.Constructors, b.Constructors))
	}
	slices.SortFunc(lock.Names, inOrder)
	slices.SortFunc(lock.Dependencies, inOrder)
	return lock, err
}

// addTo makes the lock one of a library's files.
func (l *Lock) addTo(library *Library) error {
	l.Comment = GeneratedMark
	for _, file := range library.Files {
		l.Files = append(l.Files, file.Name)
	}
	data, err := json.Marshal(l, jsontext.WithIndent("  "))
	library.Files = append(library.Files, compile.File{Name: LockFile, Data: []byte(plaintext.JSON(string(data)) + "\n")})
	return err
}

// ReadLock returns the lock of the library in a folder.
func ReadLock(library fs.FS) (*Lock, error) {
	data, err := fs.ReadFile(library, LockFile)
	if err != nil {
		return nil, err
	}
	lock := &Lock{}
	if err := plaintext.DecodeJSON(LockFile, data, lock); err != nil {
		return nil, err
	}
	return lock, lock.checkComplete(LockFile)
}

func (l *Lock) checkComplete(what string) error {
	if l.Key.IsZero() || l.Head.Store == "" || len(l.Names) == 0 {
		return fmt.Errorf("%s lacks its key, its head or its names", what)
	}
	return nil
}

// CheckOptions add to what a lock demands.
type CheckOptions struct {
	// Trust, if not empty, has a key that must have signed the store, whatever the lock says.
	Trust []ed25519.PublicKey
	// Require is a guarantee that the exported functions must have now.
	Require ledger.Level
}

// BuildCheck is the outcome of CheckBuild. All is well if it has no problems.
type BuildCheck struct {
	Lock     *Lock                 `json:"lock"`
	Head     gitjournal.Checkpoint `json:"head"`
	Problems []string              `json:"problems"`
	Moved    []MovedName           `json:"moved"`
}

// MovedName is a name that has a later revision than the one in a lock, which is no fault.
type MovedName struct {
	Name   string    `json:"name"`
	Locked uint64    `json:"locked_revision"`
	Now    uint64    `json:"revision"`
	Hash   core.Hash `json:"hash"`
}

func (c *BuildCheck) problem(format string, args ...any) {
	c.Problems = append(c.Problems, fmt.Sprintf(format, args...))
}

// CheckBuild checks that a generated library is exactly what its lock file says. It audits the store
// or clone in dir, builds the locked names again as they were at the locked entry, and compares every
// byte. It also reports a definition that has since been falsified, or whose author's key has been
// marked compromised.
func CheckBuild(ctx context.Context, dir string, library fs.FS, opts CheckOptions) (*BuildCheck, error) {
	lock, err := ReadLock(library)
	if err != nil {
		return nil, err
	}
	again := BuildOptions{Target: lock.Target, Package: lock.Package, Require: lock.Require}
	for _, name := range lock.Names {
		again.Refs = append(again.Refs, name.ref())
	}
	return checkLock(ctx, dir, lock, opts, func(check *BuildCheck, then *View) error {
		built, err := then.Build(ctx, again)
		if err != nil {
			return fmt.Errorf("what %s names cannot be built: %w", LockFile, err)
		}
		return check.compare(built, library)
	})
}

// checkLock audits the store, and calls compare with a view of it at the lock's entry.
func checkLock(ctx context.Context, dir string, lock *Lock, opts CheckOptions, compare func(*BuildCheck, *View) error) (_ *BuildCheck, err error) {
	if lock.Generator != compile.Version {
		return nil, fmt.Errorf("the build is from generator %d, and this oath has generator %d; build it again, or check it with the oath that built it", lock.Generator, compile.Version)
	}
	// The audit must find the lock's head, which already fixes the key. The lock's key is not added to
	// Trust, as a new lock could then override the key that earlier audits remember.
	report, err := audit.Folder(ctx, dir, audit.Request{Trust: opts.Trust, Head: lock.Head.Digest.String(), OnlyNew: true})
	if err != nil {
		return nil, err
	}
	check := &BuildCheck{Lock: lock, Head: report.Head}
	if report.Head.Store != lock.Head.Store && report.Head.Store != "" {
		check.problem("this is the store %s, and the build is from another store, %.64s", report.Head.Store, lock.Head.Store)
		return check, nil
	}
	for _, finding := range report.Findings {
		check.problem("the audit fails: %s", finding)
		if finding.Fault == gitjournal.FaultOtherStore {
			check.problem("if the store was replaced on purpose, give its key with --trust")
		}
	}
	if len(check.Problems) > 0 {
		return check, nil
	}
	s, err := Open(dir, Options{Ref: report.Ref})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	now, err := history.Reaching(s.journal, report.Head)
	if err != nil {
		return nil, err
	}
	then, err := now.At(lock.Head.Seq)
	if err != nil {
		return nil, err
	}
	if err := compare(check, s.viewOf(then.After)); err != nil {
		return nil, err
	}
	return check, check.checkNow(s.viewOf(now), opts.Require)
}

func (c *BuildCheck) compare(built *Library, library fs.FS) error {
	entries, err := fs.ReadDir(library, ".")
	if err != nil {
		return err
	}
	present := map[string]fs.DirEntry{}
	for _, entry := range entries {
		present[entry.Name()] = entry
		if entry.Name() == "__pycache__" {
			c.problem("__pycache__ was added, and Python may run it in place of the source; remove it, or run Python with -B")
		} else if !slices.ContainsFunc(built.Files, func(f compile.File) bool { return f.Name == entry.Name() }) {
			c.problem("%s was added", entry.Name())
		}
	}
	for _, file := range built.Files {
		if entry := present[file.Name]; entry == nil || entry.IsDir() {
			c.problem("%s is missing", file.Name)
			continue
		} else if !entry.Type().IsRegular() { // Node looks for a file's imports beside the target of its link.
			c.problem("%s was replaced by a link or a special file", file.Name)
			continue
		}
		switch data, err := fs.ReadFile(library, file.Name); {
		case err != nil:
			return err
		case bytes.Equal(data, file.Data):
		case bytes.Equal(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), file.Data):
			c.problem("%s was given CRLF line ends; mark its folder -text in .gitattributes", file.Name)
		default:
			same := 0
			for same < min(len(data), len(file.Data)) && data[same] == file.Data[same] {
				same++
			}
			c.problem("%s was edited, first at line %d", file.Name, 1+bytes.Count(data[:same], []byte("\n")))
		}
	}
	return nil
}

// checkNow checks that the locked versions still meet their guarantee today, and lists the names that have moved.
func (c *BuildCheck) checkNow(now *View, require ledger.Level) error {
	for _, locked := range c.Lock.Names {
		ver, err := now.resolve(locked.ref())
		if err != nil {
			return err
		}
		if _, err = now.defs.Shippable(ver, c.Lock.Require); err == nil {
			_, err = now.defs.Shippable(ver, require)
		}
		if errors.Is(err, defs.ErrBelowFloor) {
			c.problem("%v", err)
		} else if err != nil {
			return err
		}
	}
	for _, locked := range slices.Concat(c.Lock.Names, c.Lock.Dependencies) {
		name, err := now.state.Name(locked.Name)
		if err != nil {
			return err
		}
		if hash, revision := name.Head(); revision > locked.Revision {
			c.Moved = append(c.Moved, MovedName{locked.Name, locked.Revision, revision, hash})
		}
	}
	return nil
}
