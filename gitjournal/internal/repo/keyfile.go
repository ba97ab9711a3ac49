package repo

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
)

// NextKeySuffix marks the key that a rotation is bringing in. It is on disk
// before the entries that admit it, and replaces the old key after them.
const NextKeySuffix = ".next"

// ReadKey reads the hex of a seed, alone or followed by its public key.
func ReadKey(path string) (ed25519.PrivateKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := plaintext.Decode(data)
	var key ed25519.PrivateKey
	if err == nil {
		key, err = principal.ParsePrivate(strings.TrimSpace(text))
	}
	if err != nil {
		return nil, fmt.Errorf("%s does not hold an Ed25519 private key in hex: %w", path, err)
	}
	return key, nil
}

// WriteKey writes a key that only its owner can read.
func (r *Repo) WriteKey(path string, key ed25519.PrivateKey) error {
	if err := r.PrivateDisk().MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	return r.PrivateDisk().Replace(path, fmt.Appendf(nil, "%x\n", key))
}
