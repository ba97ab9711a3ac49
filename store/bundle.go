package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/store/foreign"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Bundle is a definition with all that it depends on, as package foreign writes it.
type Bundle struct {
	Version
	Objects int    `json:"objects"`
	Data    []byte `json:"bundle_b64"`
}

// Export bundles what ref stands for, with its closure, names and proofs.
func (v *View) Export(ref string) (*Bundle, error) {
	root, err := v.resolve(ref)
	if err != nil {
		return nil, err
	}
	if root.Record.Kind == ledger.Func && root.Record.Verdicts == nil {
		return nil, errOnlyProposed(root.Hash)
	}
	var items []foreign.Item
	seen := map[core.Hash]bool{}
	for queue := []*history.Version{root}; len(queue) > 0; queue = queue[1:] {
		ver := queue[0]
		if seen[ver.Hash] {
			continue
		}
		seen[ver.Hash] = true
		text, err := v.defs.Read(ver)
		if err != nil {
			return nil, err
		}
		proofs, proofsErr := v.state.Proofs(ver.Hash, text.Def)
		deps, depsErr := v.pinned(text)
		if err := errors.Join(proofsErr, depsErr); err != nil {
			return nil, err
		}
		items, queue = append(items, foreign.Item{Def: text.Def, Naming: text.Naming, Proofs: proofs}), append(queue, deps...)
	}
	data, err := foreign.WriteBundle(root.Name.Name, items)
	return &Bundle{versionOf(root), len(items), data}, err
}

// BundleVersions returns the objects in a bundle under the names that Import
// would give them first. The root comes last, and as renames it unless it is "".
func BundleVersions(data []byte, as string) ([]Version, error) {
	bundle, err := foreign.ReadBundle(data)
	if err != nil {
		return nil, err
	}
	rootName := cmp.Or(as, bundle.Name)
	versions, seen := []Version{}, map[string]int{rootName: 1}
	for h := range bundle.Defs {
		if name := bundle.Namings[h].Name; h != bundle.Root {
			versions = append(versions, Version{name, h})
			seen[name]++
		}
	}
	// Of two objects with one name, only the store knows which will get it.
	versions = slices.DeleteFunc(versions, func(ver Version) bool { return seen[ver.Name] > 1 || syntax.ValidName(ver.Name) != nil })
	return append(versions, Version{rootName, bundle.Root}), nil
}

// Import puts a bundle's root, under the name as unless that is "", after those
// of its dependencies that the store lacks. They are the caller's puts like any other.
func (s *Session) Import(ctx context.Context, data []byte, as string, opts PutOptions) ([]Report, error) {
	bundle, err := foreign.ReadBundle(data)
	if err != nil {
		return nil, err
	}
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.close()
	naming := bundle.Namings[bundle.Root]
	naming.Name = cmp.Or(as, bundle.Name)
	if err := p.intakeOf(bundle.Objects).submit(bundle.Root, naming, candidate{}); err != nil {
		return nil, fmt.Errorf("the bundle is refused: %w", err)
	}
	if err := p.adopt(ctx, bundle.Proofs); err != nil {
		return nil, err
	}
	return p.finish(ctx)
}
