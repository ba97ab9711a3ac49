package principal

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"errors"

	"filippo.io/edwards25519"
)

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
