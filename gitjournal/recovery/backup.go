// Package recovery backs a journal up, restores it and repairs it. Call [Backup] on an open journal, and
// [Restore] or [Repair] on a folder that no server has open. Each verifies every entry that it keeps.
//
// docs/recovery.md says which to use when.
package recovery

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

	"oath/gitjournal"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

// A folder is a journal that is being copied from or to.
type folder struct{ gitjournal.Parts }

func folderOf(j *gitjournal.Journal, err error) (folder, error) {
	if err != nil {
		return folder{}, err
	}
	return folder{gitjournal.PartsOf(j)}, nil
}

// A Copied says what Backup or Restore left in a folder.
type Copied struct {
	Head gitjournal.Checkpoint `json:"head"`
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
type KeysBeside func(first *gitjournal.Entry) []string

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
func Backup(ctx context.Context, journal *gitjournal.Journal, dir string, opts BackupOptions) (_ *Copied, err error) {
	j := folder{gitjournal.PartsOf(journal)}
	tip, err := j.Tip()
	if err != nil {
		return nil, err
	}
	if err := checkBackupFolder(dir); err != nil {
		return nil, err
	}
	from := replication.Source{Remote: gitcmd.Remote(j.Repo.GitDir), Tip: tip.Head().Commit.String()}
	backup, err := openCopy(ctx, dir, gitjournal.Options{Private: true}, from, func(made folder) error {
		return made.Repo.WriteNote(repo.BackupFile, "oath restore makes a store from this folder")
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	if err := backup.Remotes.Take(ctx, from); err != nil {
		return nil, err
	}
	// What an earlier run wrote may have decayed since.
	if damage := backup.Repo.DB.CheckPacks(ctx); len(damage) > 0 {
		return nil, fmt.Errorf("%w; back up to a new folder", damage[0])
	}
	kept, err := backup.Tip()
	if err != nil {
		return nil, err
	}
	if kept.Head().Seq > tip.Head().Seq {
		if tip, err = j.Tip(); err != nil || kept.Head().Seq > tip.Head().Seq {
			return nil, cmp.Or(err, fmt.Errorf("%w: the backup in %s has entries that %s lacks; restore from it", gitjournal.ErrRewritten, dir, j.Repo.Dir))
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
	return len(files) == 0 || head == repo.UnbornBranch
}

// takeSecrets copies the key under the writers' lock, with any rotation that has come meanwhile.
func (j folder) takeSecrets(ctx context.Context, from folder) error {
	var key ed25519.PrivateKey
	var tip *gitjournal.Snapshot
	read := func(gitdb.Writer) (err error) {
		if tip, err = from.Tip(); err == nil {
			key, _ = from.ActiveKey(tip) // Copied.HasKey reports a missing key.
		}
		return err
	}
	if from.Repo.WithLock(repo.WriteLock, read) != nil { // The lock needs a disk that can be written, and so does a rotation.
		if err := read(gitdb.Writer{}); err != nil {
			return err
		}
	}
	if err := j.Remotes.Take(ctx, replication.Source{Remote: gitcmd.Remote(from.Repo.GitDir), Tip: tip.Head().Commit.String()}); err != nil {
		return err
	}
	var err error
	if key != nil {
		err = j.Repo.WriteKey(j.KeyFile, key)
	}
	return errors.Join(err, j.Repo.CopyRemotes(from.Repo))
}

// besidePath returns where a journal keeps a file that KeysBeside names.
func (j folder) besidePath(name string) string {
	if j.Repo.IsBackup() {
		return filepath.Join(j.Repo.OwnPath(besideFolder), name)
	}
	return filepath.Join(filepath.Dir(j.Repo.GitDir), name)
}

// takeKeysBeside copies the files that from has. It never replaces one, since what that decrypts would be lost.
func (j folder) takeKeysBeside(from folder, list KeysBeside) error {
	if list == nil {
		return nil
	}
	first, err := j.Tip()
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
		path, private := j.besidePath(name), j.Repo.PrivateDisk()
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

// openCopy opens the journal in dir, and first makes it from a source if there is none.
func openCopy(ctx context.Context, dir string, opts gitjournal.Options, from replication.Source, prepare func(folder) error) (folder, error) {
	return folderOf(gitjournal.CreateWith(dir, opts, func(j *gitjournal.Journal, w gitdb.Writer) error {
		made := folder{gitjournal.PartsOf(j)}
		if err := errors.Join(made.Repo.MarkCopy(), prepare(made)); err != nil {
			return err
		}
		return made.Remotes.Copy(ctx, w, from)
	}))
}

func (j folder) describeCopy() (*Copied, error) {
	tip, err := j.Tip()
	if err != nil {
		return nil, err
	}
	_, noKey := j.ActiveKey(tip)
	origin, originErr := j.Repo.Remote(repo.OriginFile)
	mirror, err := j.Repo.Remote(repo.MirrorFile)
	return &Copied{Head: tip.Head().Checkpoint(), HasKey: noKey == nil, Origin: origin.String(), Mirror: mirror.String(),
		IsCopy: errors.Is(j.Remotes.CheckNotCopy(), gitjournal.ErrCopy)}, errors.Join(originErr, err)
}
