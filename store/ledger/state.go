// Package ledger defines the store's format: the files in a journal commit, its trailers, and the
// rules by which one state follows from the last. docs/formats/store-format.md specifies the same. Most
// programs want package store or package audit, and use only the types here.
//
// To read, wrap a commit's files with [StateOf], and call [State.Name], [State.Object] and
// [State.Def]. [ParseEntry] reads a commit's trailers.
//
// [Apply] is the only way from one state to the next. It is a pure function of the state, the policy
// and an [Event], so the writer and the audit run the same code. The writer commits what Apply
// returns. The audit rebuilds each entry's event with [EventOf], and [Replay] compares what Apply
// returns with what was committed.
package ledger

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// The top level of the tree.
const (
	PolicyPath  = "policy.json"
	NamesDir    = "names"
	ObjectsDir  = "objects"
	PendingDir  = "pending"
	ctorsDir    = "constructors"
	requestsDir = "requests"
	revokedDir  = "revoked"
)

// keyedPath returns the file in dir for a name. Users' text is never used as a path, so it goes
// through gitjournal.Key.
func keyedPath(dir, text, suffix string) string {
	key := gitjournal.Key(text)
	return gitjournal.FanOut(dir, key[len(key)-32:], key+suffix)
}

func hexPath(dir, digits, suffix string) string {
	return gitjournal.FanOut(dir, digits, digits+suffix)
}

func namePath(name string) string       { return keyedPath(NamesDir, name, ".json") }
func nameSourcePath(name string) string { return keyedPath(NamesDir, name, ".oath") }
func ctorPath(ctor string) string       { return keyedPath(ctorsDir, ctor, ".json") }

// NameFolder is the folder, of the 256 two levels below NamesDir, that has a name's files.
func NameFolder(name string) string { return namePath(name)[:len(NamesDir+"/0/0")] }

// BytesPath is the file that holds an object's canonical bytes.
func BytesPath(h core.Hash) string        { return hexPath(ObjectsDir, h.String(), "") }
func objectPath(h core.Hash) string       { return hexPath(ObjectsDir, h.String(), ".json") }
func objectSourcePath(h core.Hash) string { return hexPath(ObjectsDir, h.String(), ".oath") }

func proofPath(h core.Hash, prop int) string {
	return hexPath(ObjectsDir, h.String(), "."+strconv.Itoa(prop)+".v2.proof")
}

// oldProofPath is where entries of version 1 stored a proof.
func oldProofPath(h core.Hash, prop int) string {
	return hexPath(ObjectsDir, h.String(), "."+strconv.Itoa(prop)+".proof")
}

func pendingPath(seq uint64) string { return fmt.Sprintf("%s/%d/%d", PendingDir, seq/256, seq) }

func requestPath(request gitjournal.Digest) string { return hexPath(requestsDir, request.String(), "") }

func revokedPath(tokenID string) string {
	sum := sha256.Sum256([]byte(tokenID))
	return hexPath(revokedDir, hex.EncodeToString(sum[:]), "")
}

// Tree reads the files of one state. A missing file is fs.ErrNotExist.
type Tree interface {
	Read(path string) ([]byte, error)
}

// State is the typed view of a Tree. The zero State is an empty store.
type State struct {
	Tree Tree
	// version1 makes obsolete proofs count, as they did then.
	version1 bool
	old      *oldProofs
}

// file returns nil for a file that does not exist.
func (s State) file(path string) ([]byte, error) {
	if s.Tree == nil {
		return nil, nil
	}
	data, err := s.Tree.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// readRecord returns nil for a file that does not exist.
func readRecord[T any](s State, path string) (*T, error) {
	data, err := s.file(path)
	if data == nil {
		return nil, err
	}
	return decodeRecord[T](path, data)
}

// readValue returns the zero value for a file that does not exist.
func readValue[T any](s State, path string) (value T, err error) {
	record, err := readRecord[T](s, path)
	if record == nil {
		return value, err
	}
	return *record, nil
}

func decodeRecord[T any](path string, data []byte) (*T, error) {
	record := new(T)
	if err := json.Unmarshal(data, record, json.RejectUnknownMembers(true)); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return record, nil
}

func encodeRecord[T any](record T) ([]byte, error) {
	data, err := json.Marshal(record, jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

// sameRecord reports whether a and b would be stored as the same bytes.
func sameRecord[T any](a, b T) bool {
	first, err := encodeRecord(a)
	second, secondErr := encodeRecord(b)
	return err == nil && secondErr == nil && bytes.Equal(first, second)
}

// Name returns the record of a name, which is empty if no entry concerns it.
func (s State) Name(name string) (*Name, error) {
	record, err := readRecord[Name](s, namePath(name))
	if record == nil && err == nil {
		record = &Name{Name: name}
	}
	return record, err
}

// DecodeName reads one of the .json files under NamesDir.
func DecodeName(path string, data []byte) (*Name, error) { return decodeRecord[Name](path, data) }

// Object returns the record of a stored object, or nil. A property whose proof is
// obsolete is not proven in it.
func (s State) Object(h core.Hash) (*Object, error) {
	record, err := readRecord[Object](s, objectPath(h))
	if err == nil {
		err = s.dropObsolete(h, record)
	}
	if err != nil {
		return nil, err
	}
	return record, nil
}

// Def decodes a stored object and checks its hash, but not its types. It
// returns nil if there is no such object.
func (s State) Def(h core.Hash) (core.Def, error) {
	data, err := s.file(BytesPath(h))
	if data == nil {
		return nil, err
	}
	if sha256.Sum256(data) != h {
		return nil, fmt.Errorf("%s is damaged: its bytes have another hash", BytesPath(h))
	}
	return core.Decode(data)
}

// Has reports whether an object is stored.
func (s State) Has(h core.Hash) (bool, error) {
	data, err := s.file(BytesPath(h))
	return data != nil, err
}

// Policy returns the policy in force as it was written, or nil.
func (s State) Policy() ([]byte, error) { return s.file(PolicyPath) }

// Declaring returns the bound datatypes that have a constructor of this name.
func (s State) Declaring(ctor string) ([]string, error) {
	return readValue[[]string](s, ctorPath(ctor))
}

// Queued reports whether the pending entry seq still awaits its outcome.
func (s State) Queued(seq uint64) (bool, error) {
	data, err := s.file(pendingPath(seq))
	return data != nil, err
}

// readSeq reads a file that holds only the number of the entry that wrote it. It returns 0 if there is
// no such file.
func (s State) readSeq(path string) (uint64, error) { return readValue[uint64](s, path) }

// RepeatError refuses a signed request that has already written an entry, so that nobody can replay it.
type RepeatError struct{ Seq uint64 }

func (e *RepeatError) Error() string {
	return fmt.Sprintf("this signed request already wrote entry %d; to send it again, change the request id", e.Seq)
}

// CheckRequest returns a *RepeatError if the request has written before.
func (s State) CheckRequest(request gitjournal.Digest) error {
	if request == (gitjournal.Digest{}) {
		return nil
	}
	seq, err := s.readSeq(requestPath(request))
	if seq != 0 {
		return &RepeatError{seq}
	}
	return err
}

// RevokedAt returns the entry that revoked p's delegated token, or 0.
func (s State) RevokedAt(p principal.Principal) (uint64, error) {
	if p.Auth != principal.Delegated {
		return 0, nil
	}
	return s.readSeq(revokedPath(p.TokenID))
}
