package gitjournal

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

const (
	// unbornBranch is HEAD until a new repository has its branch. It tells the objects
	// of a creation that was cut short from those of a journal that lost its branch.
	unbornBranch = "refs/heads/not-yet-fetched"
)

var (
	// ErrReplica is returned by a write to a journal that follows another.
	ErrReplica = errors.New("a replica is read-only")
	// ErrRewritten reports a remote history that does not extend ours.
	ErrRewritten = errors.New("history was rewritten")
	// ErrRefused reports fetched entries that failed verification.
	ErrRefused = errors.New("fetched entries were refused")
)

// Follow opens dir as a read replica of the journal at url, and first makes it
// if there is none. Until Close it fetches every Options.Interval, verifies the
// new entries, and only then moves its branch. If the remote is unreachable or
// its history was rewritten, the replica keeps what it has and Health says why.
func Follow(ctx context.Context, dir, url string, opts Options) (*Journal, error) {
	if opts.Origin != "" {
		return nil, errors.New("a journal cannot both follow a remote and write through an origin")
	}
	j, err := openOrMake(dir, opts, func(j *Journal, w gitdb.Writer) error {
		found, err := j.bootstrap(ctx, w, gitcmd.Remote(url))
		if err == nil && !found {
			err = fmt.Errorf("%s has no %s", gitcmd.Remote(url), Branch)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return j.attach(ctx, repo.FollowFile, url)
}

// attach makes url, unless it is "", the folder's remote, catches up with it and
// starts to poll. Then it starts to mirror. It closes j if it fails.
func (j *Journal) attach(ctx context.Context, file, url string) (*Journal, error) {
	if url != "" {
		if err := j.setRemote(ctx, file, gitcmd.Absolute(url)); err != nil {
			return nil, errors.Join(err, j.Close())
		}
		j.pollTask.Ask()
	}
	j.startMirror(gitcmd.Remote(j.opts.Mirror))
	return j, nil
}

func (j *Journal) setRemote(ctx context.Context, file string, url gitcmd.Remote) error {
	if j.ref != Branch {
		return fmt.Errorf("%s is read at %s, and has no %s to move", j.repo.Dir, j.ref, Branch)
	}
	if j.repo.IsBackup() {
		return j.checkFolder()
	}
	if err := gitdb.CheckWritable(j.repo.GitDir); err != nil {
		return err
	}
	known, err := j.repo.Remote(file)
	if err != nil {
		return err
	}
	// A new remote must answer. If a known one does not, the journal opens all the same, and Health reports it.
	if known == url {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, startPatience)
		defer cancel()
	}
	if err := j.sync(ctx, url, file == repo.FollowFile); err != nil && known != url {
		return err
	} else if err != nil {
		j.pollTask.Fail(err)
	}
	return j.repo.WithLock(repo.WriteLock, func(gitdb.Writer) error { return j.recordRemote(file, url) })
}

func (j *Journal) recordRemote(file string, r gitcmd.Remote) error {
	if j.checkNotCopy() != nil { // Naming one remote does not let a copy push to its original's other.
		if err := j.repo.Disk.Remove(j.repo.OwnPath(repo.MirrorFile)); err != nil {
			return err
		}
	}
	if err := errors.Join(j.repo.WriteNote(file, string(r)), j.repo.MarkOriginal()); err != nil {
		return err
	}
	if file == repo.OriginFile {
		return j.repo.Disk.Remove(j.repo.OwnPath(repo.FollowFile))
	}
	return j.repo.Disk.Remove(j.repo.OwnPath(repo.OriginFile))
}

// bootstrap gives a new repository the remote's history, if it has one.
func (j *Journal) bootstrap(ctx context.Context, w gitdb.Writer, from gitcmd.Remote) (found bool, err error) {
	theirs, err := j.fetch(ctx, from)
	if err != nil || theirs == nil {
		return false, err
	}
	return true, j.adopt(ctx, w, from, nil, theirs)
}

func (j *Journal) poll() error {
	err := j.Sync(j.polling)
	if j.polling.Err() != nil || errors.Is(err, ErrClosed) {
		return nil
	}
	if err == nil {
		j.probeOrigin(j.polling)
	}
	return err
}

// Sync brings a replica, or a writer with an origin, up to date now. For any
// other journal it does nothing.
func (j *Journal) Sync(ctx context.Context) error {
	if err := j.enter(); err != nil {
		return err
	}
	defer j.writes.Done()
	file, from, err := j.repo.Upstream()
	if err == nil && file == repo.OriginFile {
		err = j.checkNotCopy() // A writer gives its origin the entries that it lacks.
	}
	if err != nil || from == "" || j.repo.IsBackup() {
		return err
	}
	return j.sync(ctx, from, file == repo.FollowFile)
}

func (j *Journal) sync(ctx context.Context, from gitcmd.Remote, isReplica bool) (err error) {
	defer func(start time.Time) {
		if err == nil {
			j.heardAt(start)
		}
	}(time.Now())
	// Asking first, without the lock, keeps an idle poll out of the writers' way.
	head, err := j.repo.Git.Head(ctx, from)
	if err != nil {
		return err
	}
	if id, err := j.tipID(); err != nil || id == head {
		return err
	}
	return j.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
		ours, err := j.verifiedTip()
		if err != nil {
			return err
		}
		theirs, err := j.fetch(ctx, from)
		if err != nil {
			return err
		}
		if _, err := j.catchUp(ctx, w, from, ours, theirs); err != nil || theirs != nil && theirs.head.Seq >= ours.head.Seq {
			return err
		}
		if isReplica {
			return fmt.Errorf("%w: %s no longer reaches entry %d, which this replica holds", ErrRewritten, from, ours.head.Seq)
		}
		// The origin is new, or has lost entries that were acknowledged.
		_, err = j.repo.Git.Push(ctx, from, ours.head.id())
		return err
	})
}

// fetch returns the remote's tip, unverified, or nil if it has no journal.
func (j *Journal) fetch(ctx context.Context, from gitcmd.Remote) (*Snapshot, error) {
	return j.fetchAt(ctx, from, Branch)
}

// fetchAt is fetch for any ref or commit of the remote.
func (j *Journal) fetchAt(ctx context.Context, from gitcmd.Remote, what string) (*Snapshot, error) {
	// Only the holder of the write lock fetches, so this lock is a killed git's.
	if err := j.repo.Disk.Remove(filepath.Join(j.repo.GitDir, gitcmd.IncomingRef+".lock")); err != nil {
		return nil, err
	}
	var found bool
	err := j.repacker.RemovingLitter(func() (err error) {
		found, err = j.repo.Git.Fetch(ctx, from, what)
		return err
	})
	if !found {
		return nil, err
	}
	id, err := gitdb.ReadRef(j.repo.GitDir, gitcmd.IncomingRef)
	if err != nil {
		return nil, err
	}
	theirs, err := j.snapshot(j.reader, id)
	if err != nil {
		return nil, fmt.Errorf("%w: from %s: %w", ErrRefused, from, err)
	}
	return theirs, nil
}

// catchUp moves the branch to theirs if that is ahead of ours and sound. One of
// the two must hold the other.
func (j *Journal) catchUp(ctx context.Context, w gitdb.Writer, from gitcmd.Remote, ours, theirs *Snapshot) (moved bool, err error) {
	if theirs == nil {
		return false, nil
	}
	if theirs.head.Store != ours.head.Store {
		return false, fmt.Errorf("%w, or this is the wrong remote: %s holds journal %s, and %s holds journal %s",
			ErrRewritten, from, theirs.head.Store, j.repo.Dir, ours.head.Store)
	}
	longer, shorter := theirs, ours
	if theirs.head.Seq <= ours.head.Seq {
		longer, shorter = ours, theirs
	}
	if held, err := longer.holds(shorter.head); err != nil {
		return false, fmt.Errorf("%w: from %s: %w", ErrRefused, from, err)
	} else if !held {
		return false, fmt.Errorf("%w: %s and %s have different entries numbered %d", ErrRewritten, from, j.repo.Dir, shorter.head.Seq)
	}
	if longer == ours {
		return false, nil
	}
	return true, j.adopt(ctx, w, from, ours, theirs)
}

// adopt verifies the entries after ours, which may be nil, and moves the branch to theirs.
func (j *Journal) adopt(ctx context.Context, w gitdb.Writer, from gitcmd.Remote, ours, theirs *Snapshot) error {
	v := &verifier{journal: j, opts: VerifyOptions{Trust: j.opts.Trust}}
	move := gitdb.Move{Ref: Branch, New: theirs.head.id()}
	if ours != nil {
		since := ours.head.Checkpoint()
		v.opts.Since, v.sound, move.Old = &since, []gitdb.ID{ours.head.id()}, ours.head.id()
	}
	if j.opts.Check != nil {
		v.visit = func(step Step) {
			if err := j.opts.Check(ctx, step); err != nil {
				v.report(step.Entry.Seq, step.After.head.id(), faultCheck, "%v", err)
			}
		}
	}
	report, err := v.run(ctx, move.New)
	if err != nil {
		return err
	}
	if len(report.Findings) > 0 {
		return fmt.Errorf("%w: from %s: %s (finding 1 of %d)", ErrRefused, from, report.Findings[0], len(report.Findings))
	}
	// git syncs the pack that it fetched, but not the folder.
	if err := j.repo.Disk.SyncDir(filepath.Join(j.repo.GitDir, "objects", "pack")); err != nil {
		return err
	}
	j.tips.next.Store(&Snapshot{j, j.reader, theirs.head})
	if err := w.MoveRef(move); err != nil {
		return err
	}
	j.advanced(theirs.head)
	return nil
}

// faultCheck marks an entry that Options.Check refused.
const faultCheck Fault = "check"

// IsReplica reports whether the journal's folder follows another, and so refuses writes.
func (j *Journal) IsReplica() (bool, error) {
	followed, err := j.repo.Remote(repo.FollowFile)
	return followed != "", err
}
