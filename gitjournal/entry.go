package gitjournal

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

// The kinds of entry that the journal writes itself. Add refuses them.
const (
	KindInit      = "init"       // entry 0: fixes the store id and admits the first key
	KindAdmitKey  = "admit-key"  // lets one more key sign
	KindRetireKey = "retire-key" // stops a key from signing, for good
)

// A Digest is a SHA-256 hash. An entry's Digest covers all history up to it.
type Digest [sha256.Size]byte

// A CommitID is the git address of an entry.
type CommitID [20]byte

func (d Digest) String() string    { return hex.EncodeToString(d[:]) }
func (id CommitID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d[:]), nil }

// MarshalText implements encoding.TextMarshaler.
func (id CommitID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Digest) UnmarshalText(text []byte) error { return decodeHex(d[:], string(text)) }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *CommitID) UnmarshalText(text []byte) error { return decodeHex(id[:], string(text)) }

func decodeHex(into []byte, text string) error {
	if len(text) == 2*len(into) {
		if _, err := hex.Decode(into, []byte(text)); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%.140q is not %d hex digits", text, 2*len(into))
}

// A Field is the trailer "Oath-<Key>: <Value>". Key is made of ASCII letters,
// digits and dashes, and may repeat. Value may hold any bytes.
type Field struct{ Key, Value string }

// A File is a write to the tree; nil Data deletes. Each part of Path is made of
// ASCII letters, digits, "-", "_" and ".", and neither starts nor ends with ".".
type File struct {
	Path string
	Data []byte
}

// A Draft is an entry before it has a place in the journal.
type Draft struct {
	Kind    string // lower-case letters, digits, "-" and "_"
	Subject string // the commit's first line; Kind if empty
	Body    string
	Author  string // the git author's name; "oath" if empty
	Fields  []Field
	Files   []File // of two with one path, the later counts
	// Ref, such as "names/"+Key(name), asks that refs/oath/<Ref> point to this
	// entry. It has two parts, each spelled like a Kind.
	Ref string
	// Format, if it is higher than the journal's, raises that from this entry on.
	Format int
}

// An Entry is one signed commit. Entries are shared: never change one.
type Entry struct {
	Seq    uint64
	Time   time.Time // in whole seconds, by the writer's clock
	Commit CommitID
	Digest Digest // of this entry's statement
	Prev   Digest // of the one before; zero in entry 0
	Store  string // the journal's id: 32 hex digits
	Key    ed25519.PublicKey
	// Format never goes down along a journal. A program refuses one that it does
	// not know, so it cannot add to a journal whose rules are newer than its own.
	Format int

	Kind, Subject, Body, Author, Ref string
	Fields                           []Field
}

// Field returns the value of the first field with that key, or "".
func (e *Entry) Field(key string) string {
	for _, field := range e.Fields {
		if field.Key == key {
			return field.Value
		}
	}
	return ""
}

// Checkpoint returns what is needed to recognise this entry later.
func (e *Entry) Checkpoint() Checkpoint {
	return Checkpoint{Store: e.Store, Seq: e.Seq, Digest: e.Digest}
}

// A Checkpoint pins a history up to one entry.
type Checkpoint struct {
	Store  string `json:"store"`
	Seq    uint64 `json:"seq"`
	Digest Digest `json:"digest"`
}

// Key turns any name into one that is safe as a path and as a ref on every
// file system: a short slug, a dash, and 32 hex digits of the name's SHA-256.
func Key(name string) string {
	const maxSlug = 24
	words := strings.FieldsFunc(name, func(r rune) bool { return !isAlphanumeric(r) })
	slug := strings.ToLower(strings.Join(words, "-"))
	slug = strings.TrimSuffix(slug[:min(len(slug), maxSlug)], "-")
	if slug == "" {
		slug = "x"
	}
	sum := sha256.Sum256([]byte(name))
	return slug + "-" + hex.EncodeToString(sum[:16])
}

// FanOut returns dir/a/8/1/3/leaf for hexDigits "a813...". Four levels of
// sixteen keep the trees that an entry rewrites small.
func FanOut(dir, hexDigits, leaf string) string {
	const levels = 4
	path := append(make([]byte, 0, len(dir)+2*levels+1+len(leaf)), dir...)
	for i := range min(levels, len(hexDigits)) {
		path = append(path, '/', hexDigits[i])
	}
	return string(append(append(path, '/'), leaf...))
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// Own reports whether e is one of the journal's own entries, which create it or change its keys.
func (e *Entry) Own() bool { return isKeyKind(e.Kind) }
