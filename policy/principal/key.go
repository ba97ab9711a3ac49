package principal

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"

	"filippo.io/edwards25519"
)

// A Key is an Ed25519 public key. The zero Key is no key, and verifies nothing.
type Key [ed25519.PublicKeySize]byte

// ParseKey reads a key from 64 hex digits in either case. It refuses the keys
// that identify nobody, as [CheckPublic] does.
// Errors do not repeat text, which may be a secret pasted in the wrong place.
func ParseKey(text string) (Key, error) {
	if isSSHPublic(text) {
		if key, err := parseSSHPublic(text); err == nil {
			return Key{}, fmt.Errorf("this is an SSH public key; write it as %s", key)
		}
	}
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(Key{}) {
		return Key{}, errors.New("a public key is 64 hex digits, as in the .pub file that oath keygen writes")
	}
	return checkedKey(raw)
}

func checkedKey(raw []byte) (Key, error) {
	if err := CheckPublic(raw); err != nil {
		return Key{}, err
	}
	return Key(raw), nil
}

// Verify reports whether sig is k's signature of msg. It is false for a key
// that ParseKey refuses and for a signature that is not canonically encoded.
func (k Key) Verify(msg, sig []byte) bool {
	_, err := checkedKey(k[:])
	return err == nil && ed25519.Verify(k[:], msg, sig)
}

// IsZero reports whether k is no key.
func (k Key) IsZero() bool { return k == Key{} }

// String returns k in lower-case hex.
func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText is String.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText is ParseKey.
func (k *Key) UnmarshalText(text []byte) (err error) {
	*k, err = ParseKey(string(text))
	return err
}

// A Signer holds the private half of a key, or can reach it.
type Signer interface {
	Key() Key
	// Sign returns the plain Ed25519 signature of msg.
	Sign(msg []byte) ([]byte, error)
}

// NewSigner returns a Signer for a private key in memory.
func NewSigner(private ed25519.PrivateKey) Signer { return privateKey(private) }

type privateKey ed25519.PrivateKey

func (p privateKey) Key() Key { return Key(p[ed25519.SeedSize:]) }

func (p privateKey) Sign(msg []byte) ([]byte, error) {
	return ed25519.Sign(ed25519.PrivateKey(p), msg), nil
}

// String keeps the private half out of logs.
func (p privateKey) String() string { return "signer for " + p.Key().String() }

// PrivateOf returns the private key behind a signer, unless ssh-agent holds it.
func PrivateOf(signer Signer) (ed25519.PrivateKey, bool) {
	private, ok := signer.(privateKey)
	return ed25519.PrivateKey(private), ok
}

// CheckPublic refuses two kinds of key that crypto/ed25519 accepts. Anyone can sign for a point of
// small order. And a point that is not canonically encoded would give one key two names.
func CheckPublic(key []byte) error {
	point, err := new(edwards25519.Point).SetBytes(key)
	switch {
	case err != nil:
		return errors.New("the public key is not a point on the Ed25519 curve; check it for a typo")
	case !bytes.Equal(point.Bytes(), key):
		return errors.New("the public key is not canonically encoded")
	case point.MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 1:
		return errors.New("the public key has small order, so anyone could sign for it")
	}
	return nil
}

// errNotHex says that a text is not a private key in hex at all.
var errNotHex = errors.New("expected 128 or 64 hex digits")

// ParsePrivate reads the hex of a seed, alone or followed by its public key. Its
// errors never repeat their input, which may be a secret.
func ParsePrivate(text string) (ed25519.PrivateKey, error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != ed25519.SeedSize && len(raw) != ed25519.PrivateKeySize {
		return nil, errNotHex
	}
	key := ed25519.NewKeyFromSeed(raw[:ed25519.SeedSize])
	if len(raw) == ed25519.PrivateKeySize && !key.Equal(ed25519.PrivateKey(raw)) {
		return nil, errors.New("the file is damaged: its public half does not belong to its seed")
	}
	return key, nil
}
