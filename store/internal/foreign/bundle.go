package foreign

// A bundle is a tar file in the reference implementation's format: objects/<hash>.bin, naming.json and
// root.json. Proofs, provenance and further roots are extra fields in naming.json, which that program
// ignores.

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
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
	syntax.Naming
	Proofs     []ledger.Evidence `json:"proofs,omitempty"`
	Provenance []byte            `json:"provenance,omitempty"`
	// Others is set only in the root's naming.
	Others []Root `json:"other_roots,omitempty"`
}

// Root is a definition that was exported by name.
type Root struct {
	Hash       core.Hash     `json:"hash"`
	Naming     syntax.Naming `json:"naming"`
	Provenance []byte        `json:"provenance,omitempty"`
}

// Bundle is a definition with all that it depends on.
type Bundle struct {
	Objects
	// Root is the definition, and Name what it was exported as.
	Root core.Hash
	Name string
	// Others are the definitions that were exported with it.
	Others []Root
	// Provenance has the commit that bound each object in its store. It has not been checked.
	Provenance map[core.Hash][]byte
	// Proofs have not been checked.
	Proofs []ledger.Evidence
}

// ReadBundle reads a bundle, and checks each object against its hash.
func ReadBundle(data []byte) (*Bundle, error) {
	if len(data) > MaxBundleBytes {
		return nil, fmt.Errorf("the bundle has %d bytes, and the limit is %d", len(data), MaxBundleBytes)
	}
	var root rootFile
	var namings map[core.Hash]bundledNaming
	objects, archive := newObjects(), tar.NewReader(bytes.NewReader(data))
	// A sparse file can claim more bytes than the archive has.
	content := &io.LimitedReader{R: archive, N: int64(len(data))}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("this is not a bundle: %w", err)
		}
		file, err := io.ReadAll(content)
		switch object, isObject := strings.CutPrefix(header.Name, bundleObjects); {
		case err != nil || header.Typeflag == tar.TypeDir:
		case isObject:
			_, err = objects.add(object, file)
		case header.Name == bundleNaming:
			err = json.Unmarshal(file, &namings)
		case header.Name == bundleRoot:
			err = json.Unmarshal(file, &root)
		}
		if err != nil {
			return nil, fmt.Errorf("in the bundle, %.100q: %w", header.Name, err)
		}
	}
	if objects.Defs[root.Root] == nil {
		return nil, fmt.Errorf("this is not a bundle: it has no %s that names one of its objects", bundleRoot)
	}
	bundle := &Bundle{Objects: objects, Root: root.Root, Name: root.Name, Others: namings[root.Root].Others, Provenance: map[core.Hash][]byte{}}
	for _, other := range bundle.Others {
		if objects.Defs[other.Hash] == nil {
			return nil, fmt.Errorf("the bundle lacks the object of %.140q", other.Naming.Name)
		}
	}
	for h, named := range namings {
		bundle.Namings[h], bundle.Proofs = named.Naming, append(bundle.Proofs, named.Proofs...)
		bundle.Provenance[h] = named.Provenance
	}
	return bundle, nil
}

// Item is one object to be bundled.
type Item struct {
	Def        core.Def
	Naming     syntax.Naming
	Proofs     []ledger.Evidence
	Provenance []byte
}

// WriteBundle bundles at least one item. The first is the root, under the given name.
func WriteBundle(name string, items []Item, others ...Root) ([]byte, error) {
	var out bytes.Buffer
	archive, namings := tar.NewWriter(&out), map[core.Hash]bundledNaming{}
	for _, item := range items {
		h := core.HashOf(item.Def)
		if err := addFile(archive, bundleObjects+h.String()+".bin", core.Encode(item.Def)); err != nil {
			return nil, err
		}
		namings[h] = bundledNaming{item.Naming, item.Proofs, item.Provenance, others}
		others = nil
	}
	root := rootFile{core.HashOf(items[0].Def), name}
	err := errors.Join(addJSON(archive, bundleNaming, namings), addJSON(archive, bundleRoot, root), archive.Close())
	return out.Bytes(), err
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
