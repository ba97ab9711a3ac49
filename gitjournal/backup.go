package gitjournal

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// A Copied says what Backup or Restore left in a folder.
type Copied struct {
	Head Checkpoint `json:"head"`
	// HasKey says that the folder holds a key which may sign the next entry.
	HasKey bool `json:"has_key"`
	// Origin and Mirror are the remotes that the folder remembers, less their credentials.
	Origin string `json:"origin,omitempty"`
	Mirror string `json:"mirror,omitempty"`
	// IsCopy says that it writes to neither until it is opened with them.
	IsCopy bool `json:"-"`
	// Unreached says why one of those could not be asked for later entries.
	Unreached string `json:"unreached,omitempty"`
}

// KeysBeside, given a journal's entry 0, names the secret files that lie next to its
// folder and belong to it. A backup keeps them, and a restore puts them back.
type KeysBeside func(first *Entry) []string

// besideFolder, in a backup's own folder, holds those files.
const besideFolder = "keys-beside"

// BackupOptions say what a backup holds besides the history.
type BackupOptions struct {
	// Secrets adds the key, the remotes and the files that KeysBeside, if it is not nil, names.
	Secrets    bool
	KeysBeside KeysBeside
}

// Backup makes dir a verified copy of the journal, or adds the new entries to the
// backup that is there. Writers may go on meanwhile. Only its owner can read
// the copy, and it takes no writes.
func (j *Journal) Backup(ctx context.Context, dir string, opts BackupOptions) (_ *Copied, err error) {
	tip, err := j.Tip()
	if err != nil {
		return nil, err
	}
	if err := checkBackupFolder(dir); err != nil {
		return nil, err
	}
	from := source{gitcmd.Remote(j.repo.GitDir), tip.head.Commit.String()}
	backup, err := openCopy(ctx, dir, Options{Private: true}, from, func(made *Journal) error {
		return made.repo.WriteNote(repo.BackupFile, "oath restore makes a store from this folder")
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	if err := backup.take(ctx, from); err != nil {
		return nil, err
	}
	// What an earlier run wrote may have decayed since.
	if damage := backup.repo.DB.CheckPacks(ctx); len(damage) > 0 {
		return nil, fmt.Errorf("%w; back up to a new folder", damage[0])
	}
	kept, err := backup.Tip()
	if err != nil {
		return nil, err
	}
	if kept.head.Seq > tip.head.Seq {
		if tip, err = j.Tip(); err != nil || kept.head.Seq > tip.head.Seq {
			return nil, cmp.Or(err, fmt.Errorf("%w: the backup in %s has entries that %s lacks; restore from it", ErrRewritten, dir, j.repo.Dir))
		}
	}
	if opts.Secrets {
		if err := cmp.Or(backup.takeSecrets(ctx, j), backup.takeKeysBeside(j, opts.KeysBeside)); err != nil {
			return nil, err
		}
	}
	return backup.describeCopy()
}

// checkBackupFolder refuses a folder that holds anything else, since all of it is made private.
func checkBackupFolder(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, repo.OwnFolder, repo.BackupFile)); err == nil || isUnused(dir) {
		return nil
	}
	return fmt.Errorf("%s is not empty, and is no backup; name a new folder", dir)
}

// isUnused reports whether dir is missing or empty, or holds only a copy that failed before its first entry.
func isUnused(dir string) bool {
	files, _ := os.ReadDir(dir) // Making the copy meets any error again.
	files = slices.DeleteFunc(files, func(file os.DirEntry) bool { return file.Name() == "lost+found" })
	head, _ := gitdb.ReadHead(dir, "HEAD")
	return len(files) == 0 || head == unbornBranch
}

// takeSecrets copies the key under the writers' lock, with any rotation that has come meanwhile.
func (j *Journal) takeSecrets(ctx context.Context, from *Journal) error {
	var key ed25519.PrivateKey
	var tip *Snapshot
	read := func(gitdb.Writer) (err error) {
		if tip, err = from.Tip(); err == nil {
			key, _ = from.activeKey(tip) // Copied.HasKey reports a missing key.
		}
		return err
	}
	if from.repo.WithLock(repo.WriteLock, read) != nil { // The lock needs a disk that can be written, and so does a rotation.
		if err := read(gitdb.Writer{}); err != nil {
			return err
		}
	}
	if err := j.take(ctx, source{gitcmd.Remote(from.repo.GitDir), tip.head.Commit.String()}); err != nil {
		return err
	}
	return errors.Join(j.installKey(key), j.repo.CopyRemotes(from.repo))
}

// besidePath returns where a journal keeps a file that KeysBeside names.
func (j *Journal) besidePath(name string) string {
	if j.repo.IsBackup() {
		return filepath.Join(j.repo.OwnPath(besideFolder), name)
	}
	return filepath.Join(filepath.Dir(j.repo.GitDir), name)
}

// takeKeysBeside copies the files that from has. It never replaces one, since what that decrypts would be lost.
func (j *Journal) takeKeysBeside(from *Journal, list KeysBeside) error {
	if list == nil {
		return nil
	}
	first, err := j.verifiedTip()
	if err == nil {
		first, err = first.At(0)
	}
	if err != nil {
		return err
	}
	for _, name := range list(first.Head()) {
		key, err := os.ReadFile(from.besidePath(name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		path, private := j.besidePath(name), j.repo.PrivateDisk()
		held, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			err = cmp.Or(private.MkdirAll(filepath.Dir(path)), private.Replace(path, key))
		} else if err == nil && !bytes.Equal(held, key) {
			err = fmt.Errorf("the entries are copied, but %s is another key than %s; move it away, and try again", path, from.besidePath(name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) installKey(key ed25519.PrivateKey) error {
	if key == nil {
		return nil
	}
	return j.repo.PrivateDisk().Replace(j.opts.KeyFile, fmt.Appendf(nil, "%x\n", key))
}

// A source is a ref or a commit in another repository.
type source struct {
	remote gitcmd.Remote
	tip    string
}

// openCopy opens the journal in dir, and first makes it from a source if there is none.
func openCopy(ctx context.Context, dir string, opts Options, from source, prepare func(*Journal) error) (*Journal, error) {
	return openOrMake(dir, opts, func(j *Journal, w gitdb.Writer) error {
		if err := errors.Join(j.repo.MarkCopy(), prepare(j)); err != nil {
			return err
		}
		theirs, err := j.fetchSource(ctx, from)
		if err != nil {
			return err
		}
		return j.adopt(ctx, w, from.remote, nil, theirs)
	})
}

// fetchSource tries again, since git fails if a writer merges a pack that it has listed.
func (j *Journal) fetchSource(ctx context.Context, from source) (theirs *Snapshot, err error) {
	for range pushAttempts {
		if theirs, err = j.fetchAt(ctx, from.remote, from.tip); err == nil || from.tip == Branch {
			break
		}
	}
	if err == nil && theirs == nil {
		err = fmt.Errorf("%s has no %s", from.remote, Branch)
	}
	return theirs, err
}

// take adds the entries that only a source has. One history must hold the other.
func (j *Journal) take(ctx context.Context, from source) error {
	return j.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
		ours, err := j.verifiedTip()
		if err != nil || from.tip == ours.head.Commit.String() {
			return err
		}
		theirs, err := j.fetchSource(ctx, from)
		if err == nil {
			_, err = j.catchUp(ctx, w, from.remote, ours, theirs)
		}
		return err
	})
}

func (j *Journal) describeCopy() (*Copied, error) {
	tip, err := j.Tip()
	if err != nil {
		return nil, err
	}
	_, noKey := j.activeKey(tip)
	origin, originErr := j.repo.Remote(repo.OriginFile)
	mirror, err := j.repo.Remote(repo.MirrorFile)
	return &Copied{Head: tip.head.Checkpoint(), HasKey: noKey == nil, Origin: origin.String(), Mirror: mirror.String(),
		IsCopy: errors.Is(j.checkNotCopy(), ErrCopy)}, errors.Join(originErr, err)
}
