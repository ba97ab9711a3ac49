package store

// A bundle is a tar file: objects/<hash>.bin, naming.json and root.json, as the
// reference implementation has it. Proofs ride in naming.json, where it skips them.

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// MaxBundleBytes bounds a bundle.
const MaxBundleBytes = 64 << 20

const (
	bundleObjects = "objects/"
	bundleNaming  = "naming.json"
	bundleRoot    = "root.json"
)

type rootFile struct {
	Root core.Hash `json:"root"`
	Name string    `json:"name"`
}

type bundledNaming struct {
	Naming
	Proofs []Evidence `json:"proofs,omitempty"`
}

// Bundle is a definition with all that it depends on.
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
	if root.record.Kind == ledger.Func && root.record.Verdicts == nil {
		return nil, errOnlyProposed(root.hash)
	}
	var out bytes.Buffer
	archive, namings := tar.NewWriter(&out), map[core.Hash]bundledNaming{}
	for queue := []*version{root}; len(queue) > 0; queue = queue[1:] {
		ver := queue[0]
		if _, done := namings[ver.hash]; done {
			continue
		}
		text, err := v.read(ver)
		if err != nil {
			return nil, err
		}
		proofs, proofsErr := v.storedProofs(ver.hash, text.Def)
		deps, depsErr := v.pinned(text)
		if err := errors.Join(proofsErr, depsErr, addFile(archive, bundleObjects+ver.hash.String()+".bin", core.Encode(text.Def))); err != nil {
			return nil, err
		}
		namings[ver.hash], queue = bundledNaming{namingOf(text.Naming), proofs}, append(queue, deps...)
	}
	err = errors.Join(addJSON(archive, bundleNaming, namings), addJSON(archive, bundleRoot, rootFile{root.hash, root.name.Name}), archive.Close())
	return &Bundle{Version{root.name.Name, root.hash}, len(namings), out.Bytes()}, err
}

func addJSON[T any](archive *tar.Writer, name string, value T) error {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return addFile(archive, name, data)
}

func addFile(archive *tar.Writer, name string, data []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

func readBundle(data []byte) (*foreign, rootFile, error) {
	var root rootFile
	if len(data) > MaxBundleBytes {
		return nil, root, fmt.Errorf("the bundle has %d bytes, and the limit is %d", len(data), MaxBundleBytes)
	}
	from, archive := newForeign(), tar.NewReader(bytes.NewReader(data))
	var namings map[core.Hash]bundledNaming
	// A sparse file can claim more bytes than the archive has.
	content := &io.LimitedReader{R: archive, N: int64(len(data))}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, root, fmt.Errorf("this is not a bundle: %w", err)
		}
		file, err := io.ReadAll(content)
		switch object, isObject := strings.CutPrefix(header.Name, bundleObjects); {
		case err != nil || header.Typeflag == tar.TypeDir:
		case isObject:
			err = from.addObject(object, file)
		case header.Name == bundleNaming:
			err = json.Unmarshal(file, &namings)
		case header.Name == bundleRoot:
			err = json.Unmarshal(file, &root)
		}
		if err != nil {
			return nil, root, fmt.Errorf("in the bundle, %.100q: %w", header.Name, err)
		}
	}
	if from.defs[root.Root] == nil {
		return nil, root, fmt.Errorf("this is not a bundle: it has no %s that names one of its objects", bundleRoot)
	}
	for h, named := range namings {
		from.namings[h], from.proofs = named.Naming, append(from.proofs, named.Proofs...)
	}
	return from, root, nil
}

// BundleVersions returns the objects in a bundle under the names that Import
// would give them first. The root comes last, and as renames it unless it is "".
func BundleVersions(data []byte, as string) ([]Version, error) {
	from, root, err := readBundle(data)
	if err != nil {
		return nil, err
	}
	rootName := cmp.Or(as, root.Name)
	versions, seen := []Version{}, map[string]int{rootName: 1}
	for h := range from.defs {
		if h != root.Root {
			versions = append(versions, Version{from.namings[h].Name, h})
			seen[from.namings[h].Name]++
		}
	}
	// Of two objects with one name, only the store knows which will get it.
	versions = slices.DeleteFunc(versions, func(ver Version) bool { return seen[ver.Name] > 1 || syntax.ValidName(ver.Name) != nil })
	return append(versions, Version{rootName, root.Root}), nil
}

// Import puts a bundle's root, under the name as unless that is "", after those
// of its dependencies that the store lacks. They are the caller's puts like any other.
func (s *Session) Import(ctx context.Context, bundle []byte, as string, opts PutOptions) ([]Report, error) {
	from, root, err := readBundle(bundle)
	if err != nil {
		return nil, err
	}
	run, err := s.newRun(opts)
	if err != nil {
		return nil, err
	}
	defer run.close()
	naming := from.namings[root.Root]
	naming.Name = cmp.Or(as, root.Name)
	if err := (&intake{run, from, map[string]bool{}}).submit(root.Root, naming, candidate{}); err != nil {
		return nil, fmt.Errorf("the bundle is refused: %w", err)
	}
	if err := run.adopt(ctx, from.proofs); err != nil {
		return nil, err
	}
	return run.finish(ctx)
}
