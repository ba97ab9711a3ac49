package store

import (
	"context"
	"errors"
	"slices"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/verify/smt"
)

// PutLibrary puts source that is meant to be there for everyone, and proves it
// first if a solver is at hand. Unlike Put it moves no name that is in use, and
// makes no entry for what the store already has.
func (s *Session) PutLibrary(ctx context.Context, source string, opts PutOptions) ([]Report, error) {
	defs, err := syntax.NewMemory().Load("", source)
	if err != nil {
		return nil, err
	}
	run, err := s.newRun(opts)
	if err != nil {
		return nil, err
	}
	defer run.close()
	var functions []core.Hash
	var missing []*syntax.Definition
	for _, def := range defs {
		bound, taken, err := run.view.Lookup(def.Naming.Name)
		if err != nil {
			return nil, err
		}
		// What builds on a name that means something else here would not read as it is written.
		same := taken && bound.Hash == def.Hash && slices.Equal(bound.Ctors, def.Naming.Ctors)
		if taken && !same || slices.ContainsFunc(def.Uses, func(use syntax.Binding) bool { return run.named[use.Hash].Name == "" }) {
			continue
		}
		run.stage.add(def.Hash, def.Def)
		run.named[def.Hash] = pinsOf([]syntax.Binding{def.Binding()})[0]
		if !taken {
			missing = append(missing, def)
		}
		if _, isFunc := def.Def.(*core.Func); isFunc {
			functions = append(functions, def.Hash)
		}
	}
	for _, def := range missing {
		next, err := run.view.asWritten(def)
		if err != nil {
			return nil, err
		}
		run.candidates = append(run.candidates, next)
	}
	var found []Evidence
	if !opts.DryRun {
		if found, err = run.searchStaged(ctx, run.view.library(), functions, ProveOptions{}); err != nil && !errors.Is(err, smt.ErrNoSolver) {
			return nil, err
		}
	}
	if err := run.adopt(ctx, found); err != nil {
		return nil, err
	}
	return run.finish(ctx)
}
