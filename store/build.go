package store

import (
	"context"
	"fmt"
	"slices"

	"oath/store/internal/compile"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/history"
	"oath/store/ledger"
)

// Library is generated source, with the identifier of each function that it exports.
type Library = compile.Library

// GeneratedMark is near the start of every file of a Library that is not empty.
const GeneratedMark = compile.HeaderMark

// casesPerFunction is how many calls of each function a library's tests make.
const casesPerFunction = 8

// BuildOptions say what library to make.
type BuildOptions struct {
	// Target is go, ts or python.
	Target string
	// Package is the name of the library's folder.
	Package string
	// Refs are the functions to export, or patterns of their names.
	Refs []string
	// Require is the guarantee that each of those must have: tested, proven, or "" for none.
	Require ledger.Level
}

// Build compiles functions, and all that they depend on, to a library with its [Lock]. It refuses if
// any of those is falsified, or was written in part by a key that is marked compromised.
func (v *View) Build(ctx context.Context, opts BuildOptions) (*Library, error) {
	funcs, err := v.functions(ctx, opts.Refs, func(storedFunc) bool { return true })
	if err != nil {
		return nil, err
	}
	roots := make([]*history.Version, len(funcs))
	for i, f := range funcs {
		roots[i] = f.Version
		if _, err := v.defs.Shippable(f.Version, opts.Require); err != nil {
			return nil, err
		}
	}
	closure, err := v.compilable(roots)
	if err != nil {
		return nil, err
	}
	library, err := compile.Build(ctx, v.defs, closure, compile.Options{Target: compile.Target(opts.Target), Package: opts.Package, Cases: casesPerFunction})
	if err != nil {
		return nil, err
	}
	lock, err := v.lock(roots, opts)
	if err != nil {
		return nil, err
	}
	return library, lock.addTo(library)
}

// compilable returns roots, to be exported, and all that they depend on.
func (v *View) compilable(roots []*history.Version) (closure []compile.Definition, err error) {
	exported := map[string]bool{}
	err = v.defs.WithDependencies(roots, func(ver *history.Version, text *defs.Text) error {
		named := *text.Definition
		named.Naming.Name = ver.Name.Name
		def := compile.Definition{Definition: &named, Names: text.Names, Label: text.Label, Export: slices.Contains(roots, ver)}
		if verdicts := ver.Record.Verdicts; verdicts != nil {
			def.Guarantee = describe.Guarantee(verdicts, text.Naming.Props)
		}
		if def.Export && exported[ver.Name.Name] {
			return fmt.Errorf("a library can export only one version of %s", ver.Name.Name)
		}
		exported[ver.Name.Name], closure = exported[ver.Name.Name] || def.Export, append(closure, def)
		return nil
	})
	return closure, err
}
