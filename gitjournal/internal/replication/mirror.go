package replication

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/time/rate"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// A folder that has stood unused may be stale: another machine may have taken over
// and pushed since. So a process writes only once it has compared the folder with the
// mirror, or while another process that has done so is still running.

const (
	// behindFile says why, while the mirror holds entries that the branch lacks.
	behindFile = "behind"
	// Every running process that has compared the folder with its mirror shares this lock.
	comparedLock repo.Lock = "compared"

	// Git hosts ask for at most six pushes a minute, and limit the size of each.
	// At the default interval, a push is earned every ten seconds.
	intervalsPerPush = 10
	savedPushes      = 5
	entriesPerPush   = 50_000

	// An idle writer asks this often whether another has pushed to its mirror.
	intervalsPerComparison = 10
	// writePatience is how long a write waits for the mirror to say where it ends.
	writePatience = 10 * time.Second
)

// A mirror pushes the journal to a git remote in the background, and keeps the journal
// from taking writes while that remote may have entries which it lacks.
type mirror struct {
	*Remotes
	// task pushes the new entries, once start has been called.
	task *background.Task

	// behind is what behindFile says, in case the disk is too full for that.
	behind   atomic.Pointer[error]
	compared atomic.Bool
	lock     *flock.Flock // comparedLock

	// These belong to task.
	url        gitcmd.Remote
	mirrored   uint64 // how many entries the mirror holds
	comparedAt time.Time
	pushes     *rate.Limiter
}

func newMirror(r *Remotes, tasks *background.Group) *mirror {
	m := &mirror{Remotes: r, lock: flock.New(r.repo.LockPath(comparedLock))}
	m.task = &background.Task{Group: tasks, Name: "mirror", Run: m.push, MinPause: r.interval, Every: r.interval}
	return m
}

// start compares the journal with the mirror at url, unless that is "", and starts to push.
func (m *mirror) start(url gitcmd.Remote) {
	if url == "" {
		return
	}
	ctx, cancel := context.WithTimeout(m.polling, startPatience)
	defer cancel()
	m.url, m.pushes = url, rate.NewLimiter(rate.Every(intervalsPerPush*m.interval), savedPushes)
	if err := m.refresh(ctx); err != nil {
		m.task.Fail(err)
	}
	m.task.Ask()
}

// compare returns how many entries the mirror at url holds. All of them must be ours.
func (m *mirror) compare(ctx context.Context, url gitcmd.Remote) (uint64, error) {
	id, err := m.repo.Git.Head(ctx, url)
	if err != nil || id.IsZero() {
		return 0, err
	}
	ours, err := m.history.Verified()
	if err != nil {
		return 0, err
	}
	if theirs, unreadable := m.history.Read(id); unreadable == nil { // The branch holds no commit that cannot be read.
		if held, err := ours.Holds(theirs); err != nil {
			return 0, err
		} else if held {
			return theirs.Seq + 1, nil
		}
	}
	if _, upstream, err := m.repo.Upstream(); err != nil {
		return 0, err
	} else if upstream != "" { // Another server of the same history got there first.
		return 0, fmt.Errorf("the mirror %s ends at commit %.12s, which has not come from %s", url, id, upstream)
	}
	return 0, fmt.Errorf("%w: the mirror %s ends at commit %.12s, which this history lacks, so it is behind its mirror or is another store; `oath restore` from the mirror catches up, or fills a new folder",
		ErrBehind, url, id)
}

// refresh compares the journal with the mirror, and tells every process that uses the folder whether it may write.
func (m *mirror) refresh(ctx context.Context) (err error) {
	m.comparedAt = time.Time{}
	m.mirrored, err = m.compare(ctx, m.url)
	behind := errors.Is(err, ErrBehind)
	if behind {
		m.behind.Store(new(err))
	} else if err != nil {
		return err
	}
	noteErr := m.repo.WithLock(repo.MirrorLock, func(gitdb.Writer) error {
		if behind {
			why := strings.TrimPrefix(err.Error(), ErrBehind.Error()+": ")
			return errors.Join(m.repo.WriteNote(behindFile, why), m.repo.WriteNote(repo.MirrorFile, string(m.url)))
		}
		m.markCompared()
		if err := errors.Join(m.repo.WriteNote(repo.MirrorFile, string(m.url)), m.caughtUp()); err != nil {
			return err
		}
		if origin, err := m.repo.Remote(repo.OriginFile); err != nil || origin != "" { // Only naming the origin lets a copy write there.
			return err
		}
		return m.repo.MarkOriginal()
	})
	if err = errors.Join(err, noteErr); err == nil {
		m.comparedAt = time.Now()
	}
	return err
}

// markCompared needs repo.MirrorLock.
func (m *mirror) markCompared() {
	m.compared.Store(true)
	_, _ = m.lock.TryRLock() // Without it, other processes ask the mirror themselves.
}

// caughtUp notes that the branch holds all of the mirror's entries.
func (m *mirror) caughtUp() error {
	err := m.repo.Disk.Remove(m.repo.OwnPath(behindFile))
	if err == nil {
		m.behind.Store(nil)
	}
	return err
}

// checkNotBehind returns an error that matches ErrBehind if the last comparison, by any process, found so.
func (m *mirror) checkNotBehind() error {
	if err := m.behind.Load(); err != nil {
		return *err
	}
	why, err := m.repo.ReadNote(behindFile)
	if err != nil || why == "" {
		return err
	}
	if url, err := m.repo.Remote(repo.MirrorFile); err != nil || url == "" {
		return err
	}
	return fmt.Errorf("%w: %s", ErrBehind, why)
}

// checkCompared returns an error that matches ErrBehind unless a running process has compared
// the folder with its mirror. A process that does not push there asks the mirror now.
func (m *mirror) checkCompared(ctx context.Context) error {
	if m.compared.Load() {
		return nil
	}
	// An origin or a source decides in the mirror's place. A mirror that never answered has no file.
	file, url, err := m.repo.FirstRemote(repo.FollowFile, repo.OriginFile, repo.MirrorFile)
	if err != nil || file != repo.MirrorFile || m.comparedByAnother() {
		return err
	}
	if err = m.task.Failure(); !m.task.Started() {
		ctx, cancel := context.WithTimeout(ctx, writePatience)
		defer cancel()
		if _, err = m.compare(ctx, url); err == nil {
			return m.repo.WithLock(repo.MirrorLock, func(gitdb.Writer) error { m.markCompared(); return nil })
		}
	}
	if err == nil || errors.Is(err, ErrBehind) {
		return err
	}
	return fmt.Errorf("%w if the mirror has later entries, and it has not answered since this folder was last in use (%w); to give the mirror up, delete %s",
		ErrBehind, err, m.repo.OwnPath(repo.MirrorFile))
}

func (m *mirror) comparedByAnother() (held bool) {
	// The outer lock keeps two processes that look at once from taking each other for one that has compared.
	_ = m.repo.WithLock(repo.MirrorLock, func(gitdb.Writer) error {
		lock := flock.New(m.lock.Path())
		free, err := lock.TryLock()
		held = err == nil && !free
		return lock.Unlock()
	})
	return held
}

func (m *mirror) push() error {
	if time.Since(m.comparedAt) > intervalsPerComparison*m.interval {
		err := m.refresh(m.grace)
		if err != nil && m.pollTask.Started() && m.Sync(m.polling) == nil { // Another server may have been quicker.
			err = m.refresh(m.grace)
		}
		if err != nil {
			return err
		}
	}
	tip, err := m.history.Verified()
	for err == nil && m.mirrored <= tip.Seq {
		_ = m.pushes.Wait(m.task.Group.Life) // The last push does not wait.
		// Under the lock, the last entry is one that its writer has finished syncing.
		if err = m.repo.WithLock(repo.WriteLock, func(gitdb.Writer) (err error) {
			tip, err = m.history.Verified()
			return err
		}); err == nil {
			err = m.pushUpTo(tip, min(tip.Seq+1, m.mirrored+entriesPerPush))
		}
	}
	return err
}

// pushUpTo gives the mirror so many entries in all.
func (m *mirror) pushUpTo(tip *Tip, length uint64) error {
	id, err := tip.CommitAt(length - 1)
	if err != nil {
		return err
	}
	if _, err := m.repo.Git.Push(m.grace, m.url, id); err != nil {
		if refreshErr := m.refresh(m.grace); errors.Is(refreshErr, ErrBehind) {
			return refreshErr
		}
		return err
	}
	m.mirrored = length
	return nil
}
