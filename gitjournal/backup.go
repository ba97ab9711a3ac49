package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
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
	// Unreached says why one of those could not be asked for later entries.
	Unreached string `json:"unreached,omitempty"`
}

// Backup makes dir a verified copy of the journal, or adds the new entries to the
// backup that is there. Writers may go on meanwhile. With secrets, the copy gets the
// key and the remotes too. Only its owner can read it, and it takes no writes.
func (j *Journal) Backup(ctx context.Context, dir string, secrets bool) (_ *Copied, err error) {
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
	if secrets {
		if err := backup.takeSecrets(ctx, j); err != nil {
			return nil, err
		}
	}
	return backup.describeCopy()
}

// checkBackupFolder refuses a folder that holds anything else, since all of it is made private.
func checkBackupFolder(dir string) error {
	files, _ := os.ReadDir(dir) // Making the backup meets any error again.
	files = slices.DeleteFunc(files, func(file os.DirEntry) bool { return file.Name() == "lost+found" })
	_, unmarked := os.Stat(filepath.Join(dir, repo.OwnFolder, repo.BackupFile))
	if head, _ := gitdb.ReadHead(dir, "HEAD"); len(files) == 0 || unmarked == nil || head == unbornBranch {
		return nil
	}
	return fmt.Errorf("%s is not empty, and is no backup; name a new folder", dir)
}

// takeSecrets copies the key under the writers' lock, with any rotation that has come meanwhile.
func (j *Journal) takeSecrets(ctx context.Context, from *Journal) error {
	var key ed25519.PrivateKey
	var tip *Snapshot
	read := func(gitdb.Writer) (err error) {
		if tip, err = from.Tip(); err == nil {
			key, _ = from.activeKey(tip) // The result says that there is none.
		}
		return err
	}
	if from.repo.WithLock(repo.WriteLock, read) != nil { // On a disk that cannot be written, nobody rotates.
		if err := read(gitdb.Writer{}); err != nil {
			return err
		}
	}
	if err := j.take(ctx, source{gitcmd.Remote(from.repo.GitDir), tip.head.Commit.String()}); err != nil {
		return err
	}
	return errors.Join(j.installKey(key), j.repo.CopyRemotes(from.repo))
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
	return &Copied{Head: tip.head.Checkpoint(), HasKey: noKey == nil, Origin: origin.String(), Mirror: mirror.String()}, errors.Join(originErr, err)
}

// RestoreOptions say what Restore believes, and where else to find a key.
type RestoreOptions struct {
	// Trust is VerifyOptions.Trust.
	Trust []ed25519.PublicKey
	// KeyFile, if not "", must hold a key that is active in the restored history.
	KeyFile string
}

// Restore gives dir the longest history among some backups, clones, bundles and git
// remotes, and the origin and mirror that a backup remembers. They must all agree. It
// verifies each entry, and never takes one from a journal that is in dir already.
// It takes the key from opts, or else from a source that has an active one.
func Restore(ctx context.Context, dir string, urls []string, opts RestoreOptions) (_ *Copied, err error) {
	if len(urls) == 0 {
		return nil, errors.New("nothing to restore from")
	}
	var keys []ed25519.PrivateKey
	if opts.KeyFile != "" {
		key, err := readKey(opts.KeyFile)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	sources, folders, err := openSources(urls)
	if err != nil {
		return nil, err
	}
	private := slices.ContainsFunc(folders, func(f *Journal) bool { return repo.IsPrivate(f.repo.GitDir) })
	_, missing := os.Stat(dir)
	j, err := openCopy(ctx, dir, Options{Trust: opts.Trust, Private: private && missing != nil}, sources[0], func(made *Journal) error {
		for _, folder := range folders {
			if _, r, _ := folder.repo.FirstRemote(repo.OriginFile, repo.MirrorFile); r != "" {
				return made.repo.CopyRemotes(folder.repo)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if j.repo.IsBackup() {
		return nil, fmt.Errorf("%s is a backup; restore into another folder", dir)
	}
	if err := cmp.Or(j.writable(), gitdb.CheckWritable(j.repo.GitDir)); err != nil {
		return nil, err
	}
	for _, from := range sources {
		if err := j.take(ctx, from); err != nil {
			return nil, err
		}
	}
	unreached, err := j.takeFromRemotes(ctx)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		for _, path := range []string{folder.opts.KeyFile, folder.opts.KeyFile + nextKeySuffix} {
			if key, err := readKey(path); err == nil && opts.KeyFile == "" {
				keys = append(keys, key)
			}
		}
	}
	if err := j.chooseKey(keys, opts.KeyFile); err != nil {
		return nil, err
	}
	copied, err := j.describeCopy()
	if err == nil && unreached != nil {
		copied.Unreached = unreached.Error()
	}
	return copied, err
}

// openSources finds the newest entry of each source that is a folder, since a
// clone may have fetched more than it has checked out. The journals are closed.
func openSources(urls []string) (sources []source, folders []*Journal, err error) {
	for _, url := range urls {
		if info, err := os.Stat(url); err != nil || !info.IsDir() {
			sources = append(sources, source{gitcmd.Absolute(url), Branch})
			continue
		}
		folder, err := open(url, Options{})
		if err != nil {
			return nil, nil, err
		}
		heads, err := folder.heads(true)
		if err := errors.Join(err, folder.Close()); err != nil {
			return nil, nil, err
		}
		sources, folders = append(sources, source{gitcmd.Remote(folder.repo.GitDir), newestHead(heads).id.String()}), append(folders, folder)
	}
	return sources, folders, nil
}

// takeFromRemotes catches up with the folder's origin and mirror. One that is away is no error.
func (j *Journal) takeFromRemotes(ctx context.Context) (unreached, err error) {
	for _, file := range []string{repo.OriginFile, repo.MirrorFile} {
		r, err := j.repo.Remote(file)
		if err != nil {
			return nil, err
		} else if r == "" {
			continue
		}
		if id, err := j.repo.Git.Head(ctx, r); err != nil || id.IsZero() {
			unreached = errors.Join(unreached, err)
			continue
		}
		if err = j.take(ctx, source{r, Branch}); err == nil && file == repo.MirrorFile {
			err = j.mirror.CaughtUp()
		}
		if err != nil {
			return nil, err
		}
	}
	return unreached, nil
}

// chooseKey installs the first active key, unless the folder has one.
func (j *Journal) chooseKey(keys []ed25519.PrivateKey, asked string) error {
	return j.repo.WithLock(repo.WriteLock, func(gitdb.Writer) error {
		tip, err := j.verifiedTip()
		if err != nil {
			return err
		}
		if _, err := j.activeKey(tip); err == nil {
			return nil
		}
		ring, err := tip.keyring()
		if err != nil {
			return err
		}
		for _, key := range keys {
			if ring.active(publicKey(key)) {
				return j.installKey(key)
			}
		}
		if asked != "" {
			return fmt.Errorf("%w: the entries are restored, but the key in %s is not active at entry %d", ErrNoKey, asked, tip.head.Seq)
		}
		return nil
	})
}
