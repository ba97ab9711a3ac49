package gitjournal

import (
	"context"
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"

	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// fieldKey names the key that an entry admits or retires.
const fieldKey = "Key"

// AdmitKey lets another key sign entries, such as a second writer's.
func (j *Journal) AdmitKey(ctx context.Context, key ed25519.PublicKey) error {
	_, err := j.Append(ctx, func(tx *Tx) error { return tx.changeKey(KindAdmitKey, key) })
	return err
}

// RetireKey stops a key from signing, for good. What it signed stays valid.
// The last active key cannot be retired.
func (j *Journal) RetireKey(ctx context.Context, key ed25519.PublicKey) error {
	_, err := j.Append(ctx, func(tx *Tx) error { return tx.changeKey(KindRetireKey, key) })
	return err
}

func (tx *Tx) changeKey(kind string, key ed25519.PublicKey) error {
	ring, err := tx.tip.keyring()
	if err != nil {
		return err
	}
	if ring, err = ring.change(kind, key); err != nil {
		return err
	}
	verb := "Admit"
	if kind == KindRetireKey {
		verb = "Retire"
	}
	draft := keyDraft(kind, fmt.Sprintf("%s store key %.8x", verb, key), ring)
	draft.Fields = []Field{{fieldKey, hex.EncodeToString(key)}}
	return tx.add(draft)
}

// RotateKey replaces this writer's key with a new one, and returns it. The old
// key admits the new, and the new retires the old, in one commit to disk. A
// crash at any point leaves a key that can sign. Other processes that use the
// same key file switch by themselves.
func (j *Journal) RotateKey(ctx context.Context) (fresh ed25519.PublicKey, err error) {
	if err := j.writable(); err != nil {
		return nil, err
	}
	err = j.repo.WithLock(repo.RotateLock, func(gitdb.Writer) error {
		if err := j.finishRotation(); err != nil {
			return err
		}
		_, err := j.Append(ctx, func(tx *Tx) error {
			next, err := j.readOrMakeKey(j.opts.KeyFile + repo.NextKeySuffix)
			if err != nil {
				return err
			}
			fresh = publicKey(next)
			if err := tx.changeKey(KindAdmitKey, fresh); err != nil {
				return err
			}
			old := publicKey(tx.key)
			tx.key = next
			return tx.changeKey(KindRetireKey, old)
		})
		if err != nil {
			return err
		}
		return j.finishRotation()
	})
	if err != nil {
		return nil, err
	}
	return fresh, nil
}

// finishRotation puts the next key in the old one's place, if it was admitted.
func (j *Journal) finishRotation() error {
	return j.repo.WithLock(repo.WriteLock, func(gitdb.Writer) error {
		path := j.opts.KeyFile + repo.NextKeySuffix
		next, err := repo.ReadKey(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		ring, err := j.keyring()
		if err != nil || ring.index(publicKey(next)) < 0 {
			return err
		}
		// The branch is synced first: a power cut could otherwise undo the rotation, with the old key gone.
		if err := j.repo.Disk.SyncDir(filepath.Dir(filepath.Join(j.repo.GitDir, Branch))); err != nil {
			return err
		}
		if err := j.repo.Disk.Rename(path, j.opts.KeyFile); err != nil {
			return err
		}
		return j.repo.Disk.SyncDir(filepath.Dir(path))
	})
}

func (j *Journal) keyring() (keyring, error) {
	tip, err := j.Tip()
	if err != nil {
		return nil, err
	}
	return tip.keyring()
}

// Signers returns the allowed_signers file with which git verify-commit accepts
// every entry. It lists retired keys too; only Verify knows when each could sign.
func (j *Journal) Signers() (string, error) {
	tip, err := j.Tip()
	if err != nil {
		return "", err
	}
	ring, err := tip.keyring()
	if err != nil {
		return "", err
	}
	var lines strings.Builder
	for _, storeKey := range ring {
		key, err := ssh.NewPublicKey(storeKey.Key)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&lines, "%s namespaces=%q %s", tip.head.email(), gitNamespace, ssh.MarshalAuthorizedKey(key))
	}
	return lines.String(), nil
}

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
