package replication

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

func (r *Remotes) setRemote(ctx context.Context, file string, url gitcmd.Remote) error {
	if r.repo.IsBackup() {
		return r.CheckWritable()
	}
	if err := gitdb.CheckWritable(r.repo.GitDir); err != nil {
		return err
	}
	known, err := r.repo.Remote(file)
	if err != nil {
		return err
	}
	// A new remote must answer. If a known one does not, the journal opens all the same, and Health reports it.
	if known == url {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, startPatience)
		defer cancel()
	}
	if err := r.sync(ctx, url, file == repo.FollowFile); err != nil && known != url {
		return err
	} else if err != nil {
		r.pollTask.Fail(err)
	}
	return r.repo.WithLock(repo.WriteLock, func(gitdb.Writer) error { return r.recordRemote(file, url) })
}

func (r *Remotes) recordRemote(file string, url gitcmd.Remote) error {
	if r.CheckNotCopy() != nil { // Naming one remote does not let a copy push to its original's other.
		if err := r.repo.Disk.Remove(r.repo.OwnPath(repo.MirrorFile)); err != nil {
			return err
		}
	}
	if err := errors.Join(r.repo.WriteNote(file, string(url)), r.repo.MarkOriginal()); err != nil {
		return err
	}
	if file == repo.OriginFile {
		return r.repo.Disk.Remove(r.repo.OwnPath(repo.FollowFile))
	}
	return r.repo.Disk.Remove(r.repo.OwnPath(repo.OriginFile))
}

func (r *Remotes) poll() error {
	err := r.Sync(r.polling)
	if r.polling.Err() != nil || errors.Is(err, repo.ErrClosed) {
		return nil
	}
	if err == nil {
		r.probeOrigin(r.polling)
	}
	return err
}

// Sync brings a replica, or a writer with an origin, up to date now. For any
// other journal it does nothing.
func (r *Remotes) Sync(ctx context.Context) error {
	return r.history.KeepOpen(func() error {
		file, from, err := r.repo.Upstream()
		if err == nil && file == repo.OriginFile {
			err = r.CheckNotCopy() // A writer gives its origin the entries that it lacks.
		}
		if err != nil || from == "" || r.repo.IsBackup() {
			return err
		}
		return r.sync(ctx, from, file == repo.FollowFile)
	})
}

func (r *Remotes) sync(ctx context.Context, from gitcmd.Remote, isReplica bool) (err error) {
	defer func(start time.Time) {
		if err == nil {
			r.heardAt(start)
		}
	}(time.Now())
	// Asking first, without the lock, keeps an idle poll out of the writers' way.
	head, err := r.repo.Git.Head(ctx, from)
	if err != nil {
		return err
	}
	if id, err := r.history.Branch(); err != nil || id == head {
		return err
	}
	return r.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
		ours, err := r.history.Verified()
		if err != nil {
			return err
		}
		theirs, err := r.fetch(ctx, from)
		if err != nil {
			return err
		}
		if _, err := r.catchUp(ctx, w, from, ours, theirs); err != nil || theirs != nil && theirs.Seq >= ours.Seq {
			return err
		}
		if isReplica {
			return fmt.Errorf("%w: %s no longer reaches entry %d, which this replica holds", ErrRewritten, from, ours.Seq)
		}
		// The origin is new, or has lost entries that were acknowledged.
		_, err = r.repo.Git.Push(ctx, from, ours.ID)
		return err
	})
}

// fetch returns the remote's tip, unverified, or nil if it has no journal.
func (r *Remotes) fetch(ctx context.Context, from gitcmd.Remote) (*Tip, error) {
	return r.fetchAt(ctx, from, gitcmd.Branch)
}

// fetchAt is fetch for any ref or commit of the remote.
func (r *Remotes) fetchAt(ctx context.Context, from gitcmd.Remote, what string) (*Tip, error) {
	// Only the holder of the write lock fetches, so this lock is a killed git's.
	if err := r.repo.Disk.Remove(filepath.Join(r.repo.GitDir, gitcmd.IncomingRef+".lock")); err != nil {
		return nil, err
	}
	var found bool
	err := r.repacker.RemovingLitter(func() (err error) {
		found, err = r.repo.Git.Fetch(ctx, from, what)
		return err
	})
	if !found {
		return nil, err
	}
	id, err := gitdb.ReadRef(r.repo.GitDir, gitcmd.IncomingRef)
	if err != nil {
		return nil, err
	}
	theirs, err := r.history.Read(id)
	if err != nil {
		return nil, fmt.Errorf("%w: from %s: %w", ErrRefused, from, err)
	}
	return theirs, nil
}

// catchUp moves the branch to theirs if that is ahead of ours and sound. One of
// the two must hold the other.
func (r *Remotes) catchUp(ctx context.Context, w gitdb.Writer, from gitcmd.Remote, ours, theirs *Tip) (moved bool, err error) {
	if theirs == nil {
		return false, nil
	}
	if theirs.Store != ours.Store {
		return false, fmt.Errorf("%w, or this is the wrong remote: %s holds journal %s, and %s holds journal %s; for a copy of the first, use a new folder",
			ErrRewritten, from, theirs.Store, r.repo.Dir, ours.Store)
	}
	longer, shorter := theirs, ours
	if theirs.Seq <= ours.Seq {
		longer, shorter = ours, theirs
	}
	if held, err := longer.Holds(shorter); err != nil {
		return false, fmt.Errorf("%w: from %s: %w", ErrRefused, from, err)
	} else if !held {
		return false, fmt.Errorf("%w: %s and %s have different entries numbered %d", ErrRewritten, from, r.repo.Dir, shorter.Seq)
	}
	if longer == ours {
		return false, nil
	}
	return true, r.history.Adopt(ctx, w, from, ours, theirs)
}

// A Source is a ref or a commit in another repository.
type Source struct {
	Remote gitcmd.Remote
	Tip    string
}

// fetchSource tries again, since git fails if a writer merges a pack that it has listed.
func (r *Remotes) fetchSource(ctx context.Context, from Source) (theirs *Tip, err error) {
	for range pushAttempts {
		if theirs, err = r.fetchAt(ctx, from.Remote, from.Tip); err == nil || from.Tip == gitcmd.Branch {
			break
		}
	}
	if err == nil && theirs == nil {
		err = fmt.Errorf("%s has no %s", from.Remote, gitcmd.Branch)
	}
	return theirs, err
}

// Take adds the entries that only a source has. One history must hold the other.
func (r *Remotes) Take(ctx context.Context, from Source) error {
	return r.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
		ours, err := r.history.Verified()
		if err != nil || from.Tip == ours.ID.String() {
			return err
		}
		theirs, err := r.fetchSource(ctx, from)
		if err == nil {
			_, err = r.catchUp(ctx, w, from.Remote, ours, theirs)
		}
		return err
	})
}

// TakeFromRemembered catches up with the folder's origin and mirror. One that is away is no error.
func (r *Remotes) TakeFromRemembered(ctx context.Context) (unreached, err error) {
	for _, file := range []string{repo.OriginFile, repo.MirrorFile} {
		url, err := r.repo.Remote(file)
		if err != nil {
			return nil, err
		} else if url == "" {
			continue
		}
		if id, err := r.repo.Git.Head(ctx, url); err != nil || id.IsZero() {
			unreached = errors.Join(unreached, err)
			continue
		}
		if err = r.Take(ctx, Source{url, gitcmd.Branch}); err == nil && file == repo.MirrorFile {
			err = r.mirror.caughtUp()
		}
		if err != nil {
			return nil, err
		}
	}
	return unreached, nil
}

// Copy gives a new repository the history of a source, which must have one.
func (r *Remotes) Copy(ctx context.Context, w gitdb.Writer, from Source) error {
	theirs, err := r.fetchSource(ctx, from)
	if err != nil {
		return err
	}
	return r.history.Adopt(ctx, w, from.Remote, nil, theirs)
}
