// Package core defines the Oath language's types, terms and definitions, and the canonical "O1"
// encoding whose SHA-256 is a definition's identity.
//
// A [Def] is a [Func] or a [Data]. Call [HashOf] for its hash, [Encode] and [Decode] to turn it into
// bytes and back, and [Deps] for the hashes that it uses. [Walk] visits the terms of a body. To get a
// Def from source, use package syntax.
//
// Nothing here has a name: a variable is a de Bruijn index, and another definition is a hash, which a
// [Source] looks up. Values must not be changed once they are built, and may then be shared.
package core

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Hash identifies a definition: the SHA-256 of its canonical bytes.
type Hash [sha256.Size]byte

// HashOf returns the identity of d.
func HashOf(d Def) Hash { return sha256.Sum256(Encode(d)) }

// ParseHash reads 64 lower-case hex digits.
func ParseHash(s string) (Hash, error) {
	var h Hash
	raw, err := hex.DecodeString(s)
	if copy(h[:], raw); err != nil || h.String() != s {
		return Hash{}, fmt.Errorf("%.80q is not a hash: want 64 lower-case hex digits", s)
	}
	return h, nil
}

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns the twelve digits that listings show.
func (h Hash) Short() string { return hex.EncodeToString(h[:6]) }

// IsZero reports whether h is unset.
func (h Hash) IsZero() bool { return h == Hash{} }

// Compare orders hashes bytewise.
func (h Hash) Compare(other Hash) int { return bytes.Compare(h[:], other[:]) }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) (err error) {
	*h, err = ParseHash(string(text))
	return err
}

// MarshalBinary implements encoding.BinaryMarshaler, so that gob writes a hash compactly.
func (h Hash) MarshalBinary() ([]byte, error) { return h[:], nil }

// UnmarshalBinary implements encoding.BinaryUnmarshaler.
func (h *Hash) UnmarshalBinary(data []byte) error {
	if len(data) != len(h) {
		return fmt.Errorf("a hash has %d bytes, not %d", len(h), len(data))
	}
	*h = Hash(data)
	return nil
}
