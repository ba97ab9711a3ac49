// Package mirror pushes a journal to a git remote in the background, and keeps the
// journal from taking writes while that remote may have entries which it lacks.
//
// A folder that has stood unused may be stale: another machine may have taken over
// and pushed since. So a process writes only once it has compared the folder with the
// mirror, or while another process that has done so is still running.
package mirror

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

// ErrBehind is returned for a write while the mirror holds, or may hold, entries that the journal lacks.
var ErrBehind = errors.New("writing would fork the history")

// A History is the journal's verified branch.
type History interface {
	// Length counts the entries.
	Length() (uint64, error)
	// LengthAt counts the entries up to a commit. It is 0 if the branch does not hold that commit.
	LengthAt(gitdb.ID) (uint64, error)
	// Commit returns the commit of an entry.
	Commit(seq uint64) (gitdb.ID, error)
	// CatchUp fetches from the journal's origin or source, and reports whether it did.
	CatchUp() bool
}

// A Mirror is what one open journal knows of its mirror, if it has one.
type Mirror struct {
	repo     *repo.Repo
	history  History
	interval time.Duration
	// grace ends a little after the journal closes, and with it the last push.
	grace context.Context
	// Task pushes the new entries, once Start has been called.
	Task *background.Task

	// behind is what behindFile says, in case the disk is too full for that.
	behind   atomic.Pointer[error]
	compared atomic.Bool
	lock     *flock.Flock // comparedLock

	// These belong to Task.
	url        gitcmd.Remote
	mirrored   uint64 // how many entries the mirror holds
	comparedAt time.Time
	pushes     *rate.Limiter
}

// New returns a Mirror that pushes nothing until Start.
func New(grace context.Context, r *repo.Repo, tasks *background.Group, history History, interval time.Duration) *Mirror {
	m := &Mirror{repo: r, history: history, interval: interval, grace: grace, lock: flock.New(r.LockPath(comparedLock))}
	m.Task = &background.Task{Group: tasks, Name: "mirror", Run: m.push, MinPause: interval, Every: interval}
	return m
}

// Start compares the journal with the mirror at url for as long as ctx allows, and starts to push.
func (m *Mirror) Start(ctx context.Context, url gitcmd.Remote) {
	m.url, m.pushes = url, rate.NewLimiter(rate.Every(intervalsPerPush*m.interval), savedPushes)
	if err := m.refresh(ctx); err != nil {
		m.Task.Fail(err)
	}
	m.Task.Ask()
}

// Close ends this process's word that the folder is current.
func (m *Mirror) Close() error { return m.lock.Unlock() }

// Compare returns how many entries the mirror at url holds. All of them must be ours.
func (m *Mirror) Compare(ctx context.Context, url gitcmd.Remote) (uint64, error) {
	id, err := m.repo.Git.Head(ctx, url)
	if err != nil || id.IsZero() {
		return 0, err
	}
	if length, err := m.history.LengthAt(id); length > 0 || err != nil {
		return length, err
	}
	if _, upstream, err := m.repo.Upstream(); err != nil {
		return 0, err
	} else if upstream != "" { // Another server of the same history got there first.
		return 0, fmt.Errorf("the mirror %s ends at commit %.12s, which has not come from %s", url, id, upstream)
	}
	return 0, fmt.Errorf("%w: the mirror %s ends at commit %.12s, which this history lacks, so it is behind its mirror or is another store; `oath restore` from the mirror catches up",
		ErrBehind, url, id)
}

// refresh compares the journal with the mirror, and tells every process that uses the folder whether it may write.
func (m *Mirror) refresh(ctx context.Context) (err error) {
	m.comparedAt = time.Time{}
	m.mirrored, err = m.Compare(ctx, m.url)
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
		if err := errors.Join(m.repo.WriteNote(repo.MirrorFile, string(m.url)), m.CaughtUp()); err != nil {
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
func (m *Mirror) markCompared() {
	m.compared.Store(true)
	_, _ = m.lock.TryRLock() // Without it, other processes ask the mirror themselves.
}

// CaughtUp notes that the branch holds all of the mirror's entries.
func (m *Mirror) CaughtUp() error {
	err := m.repo.Disk.Remove(m.repo.OwnPath(behindFile))
	if err == nil {
		m.behind.Store(nil)
	}
	return err
}

// CheckNotBehind returns an error that matches ErrBehind if the last comparison, by any process, found so.
func (m *Mirror) CheckNotBehind() error {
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

// CheckCompared returns an error that matches ErrBehind unless a running process has compared
// the folder with its mirror. A process that does not push there asks the mirror now.
func (m *Mirror) CheckCompared(ctx context.Context) error {
	if m.compared.Load() {
		return nil
	}
	// An origin or a source decides in the mirror's place. A mirror that never answered has no file.
	file, url, err := m.repo.FirstRemote(repo.FollowFile, repo.OriginFile, repo.MirrorFile)
	if err != nil || file != repo.MirrorFile || m.comparedByAnother() {
		return err
	}
	if err = m.Task.Failure(); !m.Task.Started() {
		ctx, cancel := context.WithTimeout(ctx, writePatience)
		defer cancel()
		if _, err = m.Compare(ctx, url); err == nil {
			return m.repo.WithLock(repo.MirrorLock, func(gitdb.Writer) error { m.markCompared(); return nil })
		}
	}
	if err == nil || errors.Is(err, ErrBehind) {
		return err
	}
	return fmt.Errorf("%w if the mirror has later entries, and it has not answered since this folder was last in use (%w); to give the mirror up, delete %s",
		ErrBehind, err, m.repo.OwnPath(repo.MirrorFile))
}

func (m *Mirror) comparedByAnother() (held bool) {
	// The outer lock keeps two processes that look at once from taking each other for one that has compared.
	_ = m.repo.WithLock(repo.MirrorLock, func(gitdb.Writer) error {
		lock := flock.New(m.lock.Path())
		free, err := lock.TryLock()
		held = err == nil && !free
		return lock.Unlock()
	})
	return held
}

func (m *Mirror) push() error {
	if time.Since(m.comparedAt) > intervalsPerComparison*m.interval {
		err := m.refresh(m.grace)
		if err != nil && m.history.CatchUp() { // Another server may have been quicker.
			err = m.refresh(m.grace)
		}
		if err != nil {
			return err
		}
	}
	length, err := m.history.Length()
	for err == nil && m.mirrored < length {
		_ = m.pushes.Wait(m.Task.Group.Life) // The last push does not wait.
		// Under the lock, the last entry is one that its writer has finished syncing.
		if err = m.repo.WithLock(repo.WriteLock, func(gitdb.Writer) (err error) {
			length, err = m.history.Length()
			return err
		}); err == nil {
			err = m.pushUpTo(min(length, m.mirrored+entriesPerPush))
		}
	}
	return err
}

// pushUpTo gives the mirror so many entries in all.
func (m *Mirror) pushUpTo(length uint64) error {
	id, err := m.history.Commit(length - 1)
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
