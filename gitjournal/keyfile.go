package gitjournal

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"

	"oath/gitjournal/internal/repo"
)

// readOrMakeKey returns the key in path, and first makes one if there is none.
func (j *Journal) readOrMakeKey(path string) (ed25519.PrivateKey, error) {
	key, err := repo.ReadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if _, key, err = ed25519.GenerateKey(nil); err != nil {
		return nil, err
	}
	return key, j.repo.WriteKey(path, key)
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
	key, err := repo.ReadKey(j.opts.KeyFile)
	if err != nil || !ring.active(publicKey(key)) {
		if next, nextErr := repo.ReadKey(j.opts.KeyFile + repo.NextKeySuffix); nextErr == nil && ring.active(publicKey(next)) {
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
