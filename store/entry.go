package store

import (
	"bytes"
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"oath/store/internal/compile"
	"oath/store/internal/entry"
	"oath/store/internal/history"
	"oath/store/internal/verify/confine"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// EntryPoint is a function that can be run as a program.
type EntryPoint struct {
	view    *View
	version *history.Version
	point   *entry.Point
	floor   ledger.Level
}

// EntryPoint returns the program that ref refers to. It refuses one whose guarantee is below floor,
// which is "", ledger.Tested or ledger.Proven. It also refuses one that depends on anything that is
// falsified, or that a compromised key wrote.
func (v *View) EntryPoint(ref string, floor ledger.Level) (*EntryPoint, error) {
	f, err := v.Function(ref)
	if err != nil {
		return nil, err
	}
	ver := f.version
	closure, err := v.defs.Shippable(ver, floor)
	if err != nil {
		return nil, err
	}
	confinement, err := confine.AnalyzeEntry(closure, closure[ver.Hash].(*core.Func))
	if err != nil {
		return nil, err
	}
	point, err := entry.New(f.boundary, confinement)
	if err != nil {
		return nil, err
	}
	return &EntryPoint{v, ver, point, floor}, nil
}

// Run interprets the program with this process's environment, files, network and
// standard output, as far as its type asks for them. It returns the exit code.
func (p *EntryPoint) Run(ctx context.Context, args []string) int { return p.point.Run(ctx, args) }

// BuiltFrom is what an executable says that it was built from.
type BuiltFrom struct {
	Lock
	// Entry is prints, exits or serves.
	Entry entry.Kind `json:"entry"`
	// Capabilities and Values are the fields of the record that it takes.
	Capabilities []string `json:"capabilities"`
	Values       []string `json:"values"`
}

// Build compiles the program to an executable, with the Go toolchain.
func (p *EntryPoint) Build(ctx context.Context) ([]byte, *BuiltFrom, error) {
	roots := []*history.Version{p.version}
	closure, err := p.view.compilable(roots)
	if err != nil {
		return nil, nil, err
	}
	library, err := compile.Build(ctx, p.view.defs, closure, compile.Options{Target: compile.Go, Package: "library"})
	if err != nil {
		return nil, nil, err
	}
	lock, err := p.view.lock(roots, BuildOptions{Target: "executable", Require: p.floor})
	if err != nil {
		return nil, nil, err
	}
	provenance := &BuiltFrom{*lock, p.point.Kind, p.point.Capabilities, p.point.Values}
	executable := entry.Executable{Library: map[string][]byte{}, Identifier: library.Exports[0].Identifier}
	for _, file := range library.Files {
		executable.Library[file.Name] = file.Data
	}
	if executable.Provenance, err = json.Marshal(provenance); err != nil {
		return nil, nil, err
	}
	data, err := p.point.Compile(ctx, executable)
	return data, provenance, err
}

// ReadProvenance reads what an executable says that it was built from. It does not check that this is
// true; CheckExecutable does.
func ReadProvenance(executable []byte) (*BuiltFrom, error) {
	record, err := entry.ReadProvenance(executable)
	if err != nil {
		return nil, err
	}
	provenance := &BuiltFrom{}
	if err := json.Unmarshal(record, provenance); err != nil {
		return nil, err
	}
	return provenance, provenance.checkComplete("its record")
}

// CheckExecutable is CheckBuild for an executable, which it builds again from its own record.
func CheckExecutable(ctx context.Context, dir string, executable []byte, opts CheckOptions) (*BuildCheck, error) {
	claimed, err := ReadProvenance(executable)
	if err != nil {
		return nil, err
	}
	return checkLock(ctx, dir, &claimed.Lock, opts, func(check *BuildCheck, then *View) error {
		program, err := then.EntryPoint(claimed.Names[0].ref(), claimed.Require)
		if err != nil {
			return fmt.Errorf("what it names cannot be built: %w", err)
		}
		built, _, err := program.Build(ctx)
		if err == nil && !bytes.Equal(built, executable) {
			check.problem("the file differs from what its record builds: it was edited, or made with another oath, Go, GOOS or GOARCH")
		}
		return err
	})
}
