package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"slices"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// RestoreOptions say what Restore believes, and where else to find a key.
type RestoreOptions struct {
	// Trust is VerifyOptions.Trust.
	Trust []ed25519.PublicKey
	// KeyFile, if not "", must hold a key that is active in the restored history.
	KeyFile    string
	KeysBeside KeysBeside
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
	unused := isUnused(dir)
	if private && !unused {
		if there, err := open(dir, Options{}); errors.Is(err, ErrNotFound) {
			return nil, fmt.Errorf("%s is not empty, and holds no journal; name a new folder, as all of it is made private", dir)
		} else if err == nil {
			_ = there.Close() // It was only looked at. Opening it again meets any other error.
		}
	}
	j, err := openCopy(ctx, dir, Options{Trust: opts.Trust, Private: private && unused}, sources[0], func(made *Journal) error {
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
		if folder.repo.IsBackup() { // What lies next to a mere clone may be anything.
			if err := j.takeKeysBeside(folder, opts.KeysBeside); err != nil {
				return nil, err
			}
		}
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
