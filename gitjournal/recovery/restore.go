package recovery

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"slices"

	"oath/gitjournal"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/replication"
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
		key, err := repo.ReadKey(opts.KeyFile)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	sources, folders, err := openSources(urls)
	if err != nil {
		return nil, err
	}
	j, err := openCopy(ctx, dir, gitjournal.Options{Trust: opts.Trust}, sources[0], func(made folder) error {
		for _, source := range folders {
			if _, r, _ := source.Repo.FirstRemote(repo.OriginFile, repo.MirrorFile); r != "" {
				return made.Repo.CopyRemotes(source.Repo)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if j.Repo.IsBackup() {
		return nil, fmt.Errorf("%s is a backup; restore into another folder", dir)
	}
	if err := cmp.Or(j.CheckBranch(), gitdb.CheckWritable(j.Repo.GitDir)); err != nil {
		return nil, err
	}
	for _, from := range sources {
		if err := j.Remotes.Take(ctx, from); err != nil {
			return nil, err
		}
	}
	unreached, err := j.Remotes.TakeFromRemembered(ctx)
	if err != nil {
		return nil, err
	}
	for _, source := range folders {
		if source.Repo.IsBackup() { // What lies next to a mere clone may be anything.
			if err := j.takeKeysBeside(source, opts.KeysBeside); err != nil {
				return nil, err
			}
		}
		for _, path := range []string{source.KeyFile, source.KeyFile + repo.NextKeySuffix} {
			if key, err := repo.ReadKey(path); err == nil && opts.KeyFile == "" {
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
func openSources(urls []string) (sources []replication.Source, folders []folder, err error) {
	for _, url := range urls {
		if info, err := os.Stat(url); err != nil || !info.IsDir() {
			sources = append(sources, replication.Source{Remote: gitcmd.Absolute(url), Tip: gitjournal.Branch})
			continue
		}
		source, err := folderOf(gitjournal.Open(url, gitjournal.Options{}))
		if err != nil {
			return nil, nil, err
		}
		newest, err := source.NewestCommit()
		if err := errors.Join(err, source.Close()); err != nil {
			return nil, nil, err
		}
		sources, folders = append(sources, replication.Source{Remote: gitcmd.Remote(source.Repo.GitDir), Tip: newest.String()}), append(folders, source)
	}
	return sources, folders, nil
}

// chooseKey installs the first active key, unless the folder has one.
func (j folder) chooseKey(keys []ed25519.PrivateKey, asked string) error {
	return j.Repo.WithLock(repo.WriteLock, func(gitdb.Writer) error {
		tip, err := j.Tip()
		if err != nil {
			return err
		}
		if _, err := j.ActiveKey(tip); err == nil {
			return nil
		}
		ring, err := tip.Keys()
		if err != nil {
			return err
		}
		for _, key := range keys {
			if slices.ContainsFunc(ring, func(k gitjournal.StoreKey) bool { return !k.Retired && k.Key.Equal(key.Public()) }) {
				return j.Repo.WriteKey(j.KeyFile, key)
			}
		}
		if asked != "" {
			return fmt.Errorf("%w: the entries are restored, but the key in %s is not active at entry %d", gitjournal.ErrNoKey, asked, tip.Head().Seq)
		}
		return nil
	})
}
