// Package gitdb reads and writes the files of a git repository: objects,
// packs and refs.
//
// It takes ids, deltas, loose objects and the index writer from go-git, and
// replaces the rest of go-git's file storage, which
//
//   - updates a ref in place, with no fsync and no regard for git's .lock
//     files, and so loses writes;
//   - decodes every index on the first read, which at 100,000 entries takes
//     half a second and 125 MB;
//   - is not safe for concurrent reads, and misses packs that another process
//     adds or replaces;
//   - parses a pack again after writing it, and syncs nothing.
//
// Its commit and tree types forgive what a verifier must refuse, and bring in
// OpenPGP, which every command would pay to initialise.
package gitdb

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing"
)

// MaxObjectSize bounds what a damaged or hostile pack can make us allocate.
const MaxObjectSize = 64 << 20

// ErrDamaged marks every error that the repository's content causes.
var ErrDamaged = errors.New("damaged repository")

// Damaged returns an error that matches ErrDamaged and nothing else, so that
// a missing pack cannot be taken for a missing file in a tree.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// ID is an object's SHA-1 address.
type ID = plumbing.Hash

// Type is a kind of object.
type Type = plumbing.ObjectType

// The types of object in a journal.
const (
	Commit = plumbing.CommitObject
	Tree   = plumbing.TreeObject
	Blob   = plumbing.BlobObject
)

// ParseID reads 40 hex digits.
func ParseID(text []byte) (id ID, ok bool) {
	if len(text) != 2*len(id) {
		return id, false
	}
	_, err := hex.Decode(id[:], text)
	return id, err == nil
}

// An Object is a commit, tree or blob. Its Data is shared: never change it.
type Object struct {
	Type Type
	Data []byte
}

// ID hashes the object.
func (o Object) ID() (id ID) {
	header := append(make([]byte, 0, 32), o.Type.String()...)
	header = strconv.AppendInt(append(header, ' '), int64(len(o.Data)), 10)
	hash := sha1.New()
	hash.Write(append(header, 0))
	hash.Write(o.Data)
	hash.Sum(id[:0])
	return id
}

// A Source finds objects.
type Source interface {
	Object(ID) (Object, error)
}

// Read returns the content of an object that must have the given type.
func Read(source Source, id ID, want Type) ([]byte, error) {
	object, err := source.Object(id)
	if err != nil {
		return nil, err
	}
	if object.Type != want {
		return nil, Damaged("object %s is a %s where a %s belongs", id, object.Type, want)
	}
	return object.Data, nil
}

// CommitLinks reads the tree and first parent of any commit, however odd the
// rest of it. Either is zero if it is not there.
func CommitLinks(data []byte) (tree, parent ID) {
	link := func(label string) (id ID) {
		end := len(label) + 2*len(id)
		if len(data) <= end || string(data[:len(label)]) != label {
			return ID{}
		}
		id, ok := ParseID(data[len(label):end])
		if !ok {
			return ID{}
		}
		data = data[end+1:]
		return id
	}
	tree = link("tree ")
	return tree, link("parent ")
}
