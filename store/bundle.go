package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oath/policy"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Bundle is the result of Export: the bytes of a bundle, and the versions that were exported in it.
type Bundle struct {
	Version
	// Others are the further names that were exported.
	Others  []Version `json:"others,omitempty"`
	Objects int       `json:"objects"`
	Data    []byte    `json:"bundle_b64"`
}

// Export bundles the definitions that some references or patterns select. The bundle also holds all
// that they depend on, their names, proofs and provenance, and the lemmas that the proofs cite.
func (v *View) Export(refs ...string) (*Bundle, error) {
	roots, err := v.bundled(refs)
	if err != nil {
		return nil, err
	}
	root, bundle := roots[0], &Bundle{Version: versionOf(roots[0])}
	hashes, lemmas := []core.Hash{root.Hash}, []core.Hash(nil)
	var others []foreign.Root
	for _, ver := range roots[1:] {
		text, err := v.defs.Read(ver)
		provenance, provenanceErr := v.provenanceOf(ver)
		if err := cmp.Or(err, provenanceErr); err != nil {
			return nil, err
		}
		others = append(others, foreign.Root{Hash: ver.Hash, Naming: text.FullNaming(), Provenance: provenance})
		hashes, bundle.Others = append(hashes, ver.Hash), append(bundle.Others, versionOf(ver))
	}
	err = v.withCited(hashes, func(h core.Hash, def core.Def, _ []ledger.Evidence) {
		if h != root.Hash && core.LemmaOf(def) != nil {
			lemmas = append(lemmas, h)
		}
	})
	for i := 0; i < len(lemmas) && err == nil; i++ {
		var lemma *history.Version
		lemma, err = v.state.ByHash(lemmas[i])
		roots = append(roots, lemma)
	}
	if err != nil {
		return nil, err
	}
	var items []foreign.Item
	seen := map[core.Hash]bool{}
	err = v.defs.WithDependencies(roots, func(ver *history.Version, text *defs.Text) error {
		if seen[ver.Hash] {
			return nil // under another name
		}
		proofs, err := v.state.Proofs(ver.Hash, text.Def)
		provenance, provenanceErr := v.provenanceOf(ver)
		items, seen[ver.Hash] = append(items, foreign.Item{Def: text.Def, Naming: text.FullNaming(), Proofs: proofs, Provenance: provenance}), true
		return cmp.Or(err, provenanceErr)
	})
	if err != nil {
		return nil, err
	}
	bundle.Objects = len(items)
	if bundle.Data, err = foreign.WriteBundle(root.Name.Name, items, others...); len(bundle.Data) > MaxBundleBytes {
		return nil, fmt.Errorf("the bundle would have %d bytes, and import takes %d; export fewer names", len(bundle.Data), MaxBundleBytes)
	}
	return bundle, err
}

// bundled resolves the references and patterns of an export. It fails if they select nothing, or two
// versions of one name.
func (v *View) bundled(refs []string) (roots []*history.Version, err error) {
	if refs, err = distinctRefs(refs, "name"); err != nil {
		return nil, err
	}
	taken := map[string]core.Hash{}
	for _, ref := range refs {
		ver, err := v.resolve(ref)
		found := []*history.Version{ver}
		if _, unbound := errors.AsType[*NotFoundError](err); unbound && strings.ContainsAny(ref, "*?[") {
			found, err = v.matching(ref)
		}
		if err != nil {
			return nil, err
		}
		for _, ver := range found {
			switch other, repeated := taken[ver.Name.Name]; {
			case ver.Record.Kind == ledger.Func && ver.Record.Verdicts == nil:
				return nil, errOnlyProposed(ver.Hash)
			case !repeated:
				roots, taken[ver.Name.Name] = append(roots, ver), ver.Hash
			case other != ver.Hash:
				return nil, fmt.Errorf("a bundle cannot have two versions of %s", ver.Name.Name)
			}
		}
	}
	return roots, nil
}

func (v *View) matching(pattern string) ([]*history.Version, error) {
	matches, err := policy.Matcher(pattern)
	if err != nil {
		return nil, err
	}
	held, err := v.holders(context.Background(), func(r *catalog.Row) bool { return matches(r.Name) })
	if len(held) == 0 && err == nil {
		err = &NotFoundError{Message: fmt.Sprintf("no bound name matches %.140q", pattern)}
	}
	return held, err
}

// rootsOf returns a bundle's roots, each after those that it uses.
func rootsOf(bundle *foreign.Bundle, as string) (ordered []foreign.Root, err error) {
	if as != "" && len(bundle.Others) > 0 {
		return nil, fmt.Errorf("the bundle has %d names, so one other name cannot stand for them", len(bundle.Others)+1)
	}
	first := foreign.Root{Hash: bundle.Root, Naming: bundle.Namings[bundle.Root], Provenance: bundle.Provenance[bundle.Root]}
	first.Naming.Name = cmp.Or(as, bundle.Name)
	all, byHash := append([]foreign.Root{first}, bundle.Others...), map[core.Hash][]foreign.Root{}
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

// BundleVersions returns the names and hashes that Import would bind if none of the names were in use,
// so that a client can sign envelopes for them. The roots come last. If as is not "", it replaces the
// name of the only root.
func BundleVersions(data []byte, as string) ([]Version, error) {
	bundle, err := foreign.ReadBundle(data)
	if err != nil {
		return nil, err
	}
	roots, err := rootsOf(bundle, as)
	if err != nil {
		return nil, err
	}
	versions, seen, isRoot := []Version{}, map[string]int{}, map[core.Hash]bool{}
	for _, root := range roots {
		seen[root.Naming.Name], isRoot[root.Hash] = 1, true
	}
	for h := range bundle.Defs {
		if name := bundle.Namings[h].Name; !isRoot[h] {
			versions = append(versions, Version{name, h})
			seen[name]++
		}
	}
	// Of two objects with one name, only the store knows which will get it.
	versions = slices.DeleteFunc(versions, func(ver Version) bool { return seen[ver.Name] > 1 || syntax.ValidName(ver.Name) != nil })
	for _, root := range roots {
		versions = append(versions, Version{root.Naming.Name, root.Hash})
	}
	return versions, nil
}

// Import puts a bundle's roots, after those of their dependencies that the store lacks. If as is not
// "", it replaces the name of the only root. These are ordinary puts by the caller: each definition is
// tested again and must meet the policy.
func (s *Session) Import(ctx context.Context, data []byte, as string, opts PutOptions) ([]Report, error) {
	bundle, err := foreign.ReadBundle(data)
	if err != nil {
		return nil, err
	}
	roots, err := rootsOf(bundle, as)
	if err != nil {
		return nil, err
	}
	return s.submit(ctx, opts, func(p *pipeline) error {
		in := p.importerOf(bundle.Objects)
		in.provenance = bundle.Provenance
		for _, root := range roots {
			in.taken[root.Naming.Name] = true
		}
		var err error
		for i := 0; i < len(roots) && err == nil; i++ {
			in.provenance[roots[i].Hash] = roots[i].Provenance
			err = in.submit(roots[i].Hash, roots[i].Naming, candidate{})
		}
		for _, h := range slices.SortedFunc(maps.Keys(bundle.Defs), core.Hash.Compare) {
			if err == nil && core.LemmaOf(bundle.Defs[h]) != nil {
				err = in.supply(h, candidate{})
			}
		}
		if err != nil {
			return fmt.Errorf("the bundle is refused: %w", err)
		}
		return p.replayOfferedAndReport(ctx, bundle.Proofs)
	})
}

// MaxBundleBytes bounds what Import reads.
const MaxBundleBytes = foreign.MaxBundleBytes
