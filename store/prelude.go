package store

import (
	"context"
	"errors"
	"slices"

	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
	"oath/store/verify/smt"
)

// PutLibrary puts source that is meant to be there for everyone, and proves it
// first if a solver is at hand. Unlike Put it moves no name that is in use, and
// makes no entry for what the store already has.
func (s *Session) PutLibrary(ctx context.Context, source string, opts PutOptions) ([]Report, error) {
	library, err := syntax.NewMemory().Load("", source)
	if err != nil {
		return nil, err
	}
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.close()
	var functions []core.Hash
	var missing []*syntax.Definition
	for _, def := range library {
		bound, taken, err := p.view.defs.Lookup(def.Naming.Name)
		if err != nil {
			return nil, err
		}
		// What builds on a name that means something else here would not read as it is written.
		same := taken && bound.Hash == def.Hash && slices.Equal(bound.Ctors, def.Naming.Ctors)
		if taken && !same || slices.ContainsFunc(def.Uses, func(use syntax.Binding) bool { return p.named[use.Hash].Name == "" }) {
			continue
		}
		p.stage.Add(def.Hash, def.Def)
		p.named[def.Hash] = defs.PinsOf(def.Binding())[0]
		if !taken {
			missing = append(missing, def)
		}
		if _, isFunc := def.Def.(*core.Func); isFunc {
			functions = append(functions, def.Hash)
		}
	}
	for _, def := range missing {
		next, err := p.view.asWritten(def)
		if err != nil {
			return nil, err
		}
		p.candidates = append(p.candidates, next)
	}
	var found []ledger.Evidence
	if !opts.DryRun {
		if found, err = p.searchStaged(ctx, p.view.state.Library(), functions, ProveOptions{}); err != nil && !errors.Is(err, smt.ErrNoSolver) {
			return nil, err
		}
	}
	if err := p.adopt(ctx, found); err != nil {
		return nil, err
	}
	return p.finish(ctx)
}
