package foreign

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// This file moves definitions between a store and a Bundle.

// roots returns a bundle's roots, each after those that it uses. If as is not "", it replaces the name of the only one.
func (bundle *Bundle) roots(as string) (ordered []Root, err error) {
	if as != "" && len(bundle.Others) > 0 {
		return nil, fmt.Errorf("the bundle has %d names, so one other name cannot stand for them", len(bundle.Others)+1)
	}
	first := Root{Hash: bundle.Root, Naming: bundle.Namings[bundle.Root], Provenance: bundle.Provenance[bundle.Root]}
	first.Naming.Name = cmp.Or(as, bundle.Name)
	all, byHash := append([]Root{first}, bundle.Others...), map[core.Hash][]Root{}
	for _, root := range all {
		byHash[root.Hash] = append(byHash[root.Hash], root)
	}
	seen := map[core.Hash]bool{}
	var visit func(core.Hash)
	visit = func(h core.Hash) {
		if def := bundle.Defs[h]; def != nil && !seen[h] {
			seen[h] = true
			for _, dep := range core.Deps(def) {
				visit(dep)
			}
			ordered = append(ordered, byHash[h]...)
		}
	}
	for _, root := range all {
		visit(root.Hash)
	}
	return ordered, nil
}

// Names returns the names and hashes that Import would bind if none of the names were in use. The roots come last.
func (bundle *Bundle) Names(as string) ([]ledger.Reference, error) {
	roots, err := bundle.roots(as)
	if err != nil {
		return nil, err
	}
	versions, seen, isRoot := []ledger.Reference{}, map[string]int{}, map[core.Hash]bool{}
	for _, root := range roots {
		seen[root.Naming.Name], isRoot[root.Hash] = 1, true
	}
	for h := range bundle.Defs {
		if name := bundle.Namings[h].Name; !isRoot[h] {
			versions = append(versions, ledger.Reference{Name: name, Hash: h})
			seen[name]++
		}
	}
	// Of two objects with one name, only the store knows which will get it.
	versions = slices.DeleteFunc(versions, func(ver ledger.Reference) bool { return seen[ver.Name] > 1 || syntax.ValidName(ver.Name) != nil })
	for _, root := range roots {
		versions = append(versions, ledger.Reference{Name: root.Naming.Name, Hash: root.Hash})
	}
	return versions, nil
}

// Import adds the bundle's roots and lemmas, after those of their dependencies that the store lacks.
// While it adds a root, Provenance has that root's commit.
func (bundle *Bundle) Import(im *Importer, as string) error {
	roots, err := bundle.roots(as)
	if err != nil {
		return err
	}
	for _, root := range roots {
		im.taken[root.Naming.Name] = true
	}
	for i := 0; i < len(roots) && err == nil; i++ {
		bundle.Provenance[roots[i].Hash] = roots[i].Provenance
		err = im.Submit(roots[i].Hash, roots[i].Naming)
	}
	for _, h := range slices.SortedFunc(maps.Keys(bundle.Defs), core.Hash.Compare) {
		if err == nil && core.LemmaOf(bundle.Defs[h]) != nil {
			err = im.supply(h)
		}
	}
	if err != nil {
		return fmt.Errorf("the bundle is refused: %w", err)
	}
	return nil
}

// Export bundles some versions with all that they depend on, and the lemmas that their proofs cite.
func Export(in *defs.Reader, roots []*history.Version) (data []byte, objects int, err error) {
	root := roots[0]
	hashes, lemmas := []core.Hash{root.Hash}, []core.Hash(nil)
	var others []Root
	for _, ver := range roots[1:] {
		text, err := in.Read(ver)
		provenance, provenanceErr := provenanceOf(in.State, ver)
		if err := cmp.Or(err, provenanceErr); err != nil {
			return nil, 0, err
		}
		others = append(others, Root{Hash: ver.Hash, Naming: text.FullNaming(), Provenance: provenance})
		hashes = append(hashes, ver.Hash)
	}
	err = analysis.WithCited(in, hashes, func(h core.Hash, def core.Def, _ []ledger.Evidence) {
		if h != root.Hash && core.LemmaOf(def) != nil {
			lemmas = append(lemmas, h)
		}
	})
	for i := 0; i < len(lemmas) && err == nil; i++ {
		var lemma *history.Version
		lemma, err = in.State.ByHash(lemmas[i])
		roots = append(roots, lemma)
	}
	if err != nil {
		return nil, 0, err
	}
	var items []Item
	seen := map[core.Hash]bool{}
	err = in.WithDependencies(roots, func(ver *history.Version, text *defs.Text) error {
		if seen[ver.Hash] {
			return nil // under another name
		}
		proofs, err := in.State.Proofs(ver.Hash, text.Def)
		provenance, provenanceErr := provenanceOf(in.State, ver)
		items, seen[ver.Hash] = append(items, Item{Def: text.Def, Naming: text.FullNaming(), Proofs: proofs, Provenance: provenance}), true
		return cmp.Or(err, provenanceErr)
	})
	if err != nil {
		return nil, 0, err
	}
	if data, err = WriteBundle(root.Name.Name, items, others...); len(data) > MaxBundleBytes {
		return nil, 0, fmt.Errorf("the bundle would have %d bytes, and import takes %d; export fewer names", len(data), MaxBundleBytes)
	}
	return data, len(items), err
}

// provenanceOf returns the commit that bound a version, for another store to keep, or nil.
func provenanceOf(state history.Snapshot, ver *history.Version) ([]byte, error) {
	binding, err := state.BindingOf(ver)
	if err != nil || binding.Bound.Seq == 0 {
		return nil, err
	}
	commit, err := state.SignedCommit(binding.Bound.Seq)
	if len(commit) > ledger.MaxProvenanceBytes {
		return nil, err
	}
	return commit, err
}
