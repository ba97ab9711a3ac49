package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/internal/history"
	"oath/store/lang/core"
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
	bundle := &Bundle{Version: versionOf(roots[0])}
	for _, ver := range roots[1:] {
		bundle.Others = append(bundle.Others, versionOf(ver))
	}
	bundle.Data, bundle.Objects, err = foreign.Export(v.defs, roots)
	return orNil(bundle, err)
}

// BundleVersions returns the names and hashes that Import would bind if none of the names were in use,
// so that a client can sign envelopes for them. The roots come last. If as is not "", it replaces the
// name of the only root.
func BundleVersions(data []byte, as string) (versions []Version, err error) {
	bundle, err := foreign.ReadBundle(data)
	if err != nil {
		return nil, err
	}
	names, err := bundle.Names(as)
	for _, name := range names {
		versions = append(versions, Version(name))
	}
	return versions, err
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
			found, err = v.holdersMatching(context.Background(), []string{ref}, "bound name", anyRow)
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

// Import puts a bundle's roots, after those of their dependencies that the store lacks. If as is not
// "", it replaces the name of the only root. These are ordinary puts by the caller: each definition is
// tested again and must meet the policy.
func (s *Session) Import(ctx context.Context, data []byte, as string, opts PutOptions) ([]Report, error) {
	bundle, err := foreign.ReadBundle(data)
	if err != nil {
		return nil, err
	}
	return s.submit(ctx, opts, func(p *pipeline) error {
		im := p.importer(bundle.Objects)
		im.Add = func(text *defs.Text) {
			p.add(&candidate{Text: text, kind: ledger.KindPut, provenance: bundle.Provenance[text.Hash]})
		}
		if err := bundle.Import(im, as); err != nil {
			return err
		}
		return p.replayOfferedAndReport(ctx, bundle.Proofs)
	})
}

// MaxBundleBytes bounds what Import reads.
const MaxBundleBytes = foreign.MaxBundleBytes
