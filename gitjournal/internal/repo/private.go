package repo

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"oath/gitjournal/internal/gitdb"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

// privateConfig makes git keep what it fetches and repacks from other users.
const privateConfig = "[core]\n\tsharedRepository = 0600\n"

// othersBits are the permissions of everyone but a file's owner.
const othersBits fs.FileMode = 0o077

// IsPrivate reports whether only its owner can read the history in a git folder.
func IsPrivate(gitDir string) bool {
	return isClosed(gitDir) || isClosed(filepath.Join(gitDir, "objects"))
}

func isClosed(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&othersBits == 0
}

// MakePrivate calls CloseToOthers under the write lock, unless that was done before.
func (r *Repo) MakePrivate() error {
	config, err := os.ReadFile(filepath.Join(r.GitDir, "config"))
	if err == nil && strings.Contains(string(config), privateConfig) && isClosed(r.Dir) && isClosed(r.GitDir) {
		return nil
	}
	return r.WithLock(WriteLock, func(gitdb.Writer) error { return r.CloseToOthers() })
}

// CloseToOthers takes from other users all access to the journal's folder
// and what it holds. The caller has the write lock.
func (r *Repo) CloseToOthers() error {
	if runtime.GOOS == "windows" { // Windows has no file modes.
		return nil
	}
	for _, root := range []string{r.Dir, r.GitDir} { // They differ in a clone with a work tree.
		err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() != fs.ModeSymlink {
				err = restrict(filepath.Join(root, path))
			}
			if errors.Is(err, fs.ErrNotExist) { // Another process has merged that pack away.
				return nil
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("cannot make %s private: %w", r.Dir, err)
		}
	}
	return r.AddConfig(privateConfig)
}

// CloseHistory keeps other users out of the folders that hold the history. It leaves
// the folder around them, which may have other uses or another owner.
func (r *Repo) CloseHistory() error {
	for _, folder := range []string{"objects", "refs", OwnFolder} {
		// Some file systems have no modes.
		if err := restrict(filepath.Join(r.GitDir, folder)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	if !IsPrivate(r.GitDir) {
		return nil
	}
	return r.AddConfig(privateConfig)
}

func restrict(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.Mode()&othersBits == 0 {
		return err
	}
	return os.Chmod(path, info.Mode()&^othersBits)
}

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
