package gitjournal

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
)

// nextKeySuffix marks the key that a rotation is bringing in. It is on disk
// before the entries that admit it, and replaces the old key after them.
const nextKeySuffix = ".next"

// readKey reads the hex of a seed, alone or followed by its public key.
func readKey(path string) (ed25519.PrivateKey, error) {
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

// readOrMakeKey returns the key in path, and first makes one if there is none.
func (j *Journal) readOrMakeKey(path string) (ed25519.PrivateKey, error) {
	key, err := readKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if _, key, err = ed25519.GenerateKey(nil); err != nil {
		return nil, err
	}
	private := j.repo.PrivateDisk()
	if err := private.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	return key, private.Replace(path, fmt.Appendf(nil, "%x\n", key))
}

func (j *Journal) ensureKey() (ed25519.PrivateKey, error) { return j.readOrMakeKey(j.opts.KeyFile) }

// signingKey returns our key that may sign the entry after tip.
func (j *Journal) signingKey(tip *Snapshot) (ed25519.PrivateKey, error) {
	ring, err := tip.keyring()
	if err != nil {
		return nil, err
	}
	if j.key != nil && ring.active(publicKey(j.key)) {
		return j.key, nil
	}
	j.key, err = j.activeKey(tip)
	return j.key, err
}

// activeKey reads the key that may sign the entry after tip.
func (j *Journal) activeKey(tip *Snapshot) (ed25519.PrivateKey, error) {
	ring, err := tip.keyring()
	if err != nil {
		return nil, err
	}
	key, err := readKey(j.opts.KeyFile)
	if err != nil || !ring.active(publicKey(key)) {
		if next, nextErr := readKey(j.opts.KeyFile + nextKeySuffix); nextErr == nil && ring.active(publicKey(next)) {
			key, err = next, nil
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: there is no %s, and a clone has none; `oath restore` takes one from a backup, or a spare as --store-key", ErrNoKey, j.opts.KeyFile)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNoKey, err)
	case !ring.active(publicKey(key)) && ring.index(publicKey(key)) >= 0:
		return nil, fmt.Errorf("%w: the journal does not admit key %x in %s, which was retired; put an active key in that file",
			ErrNoKey, publicKey(key), j.opts.KeyFile)
	case !ring.active(publicKey(key)):
		return nil, fmt.Errorf("%w: the journal does not admit key %x in %s; have a writer admit it, or use a copy of that writer's key file",
			ErrNoKey, publicKey(key), j.opts.KeyFile)
	}
	return key, nil
}
