// Package replication keeps a journal in step with its git remotes. A replica follows a source
// (fetch.go), several writers share an origin that must take each write first (origin.go), and a
// mirror gets new entries in the background (mirror.go).
//
// It moves commits, and knows nothing of their format: a [History] reads and verifies them.
package replication

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
)

const (
	// startPatience is how long opening a journal waits for a remote's first answer.
	startPatience = 4 * time.Second
	// closingGrace is how long Close waits for the mirror to take the last entries.
	closingGrace = 5 * time.Second
)

// Package gitjournal documents these for users.
var (
	ErrReplica   = errors.New("a replica is read-only")
	ErrRewritten = errors.New("history was rewritten")
	ErrRefused   = errors.New("fetched entries were refused")
	ErrOrigin    = errors.New("the origin takes no writes")
	ErrBehind    = errors.New("writing would fork the history")
)

// A History is the journal that is replicated.
type History interface {
	// Branch returns the commit at which the branch stands, without verifying it.
	Branch() (gitdb.ID, error)
	// Verified returns the last entry of the branch, once all of it has verified.
	Verified() (*Tip, error)
	// Read returns the entry in any commit, without verifying it.
	Read(gitdb.ID) (*Tip, error)
	// Adopt verifies the entries after ours, which may be nil, and moves the branch to theirs.
	Adopt(ctx context.Context, w gitdb.Writer, from gitcmd.Remote, ours, theirs *Tip) error
	// KeepOpen runs work, and the journal does not close meanwhile. If it is closed, the error is repo.ErrClosed.
	KeepOpen(work func() error) error
}

// A Tip is the last entry of some history, ours or a remote's.
type Tip struct {
	ID    gitdb.ID
	Seq   uint64
	Store string
	// CommitAt returns the commit of an entry up to Seq.
	CommitAt func(seq uint64) (gitdb.ID, error)
}

// Holds reports whether other is t or one of its ancestors.
func (t *Tip) Holds(other *Tip) (bool, error) {
	if other.Seq > t.Seq {
		return false, nil
	}
	id, err := t.CommitAt(other.Seq)
	return err == nil && id == other.ID, err
}

// Remotes is what one open journal knows of its remotes. It may have none.
type Remotes struct {
	repo     *repo.Repo
	repacker *repack.Repacker
	history  History
	interval time.Duration

	// mirrorURL is the mirror that the caller named, which the folder may not remember yet.
	mirrorURL gitcmd.Remote
	mirror    *mirror

	pollTask  *background.Task
	nextProbe time.Time                 // belongs to pollTask
	heard     atomic.Pointer[time.Time] // see Lag

	turns         turnTaking            // belongs to the holder of the write lock
	originFailure atomic.Pointer[error] // what the last write met at the origin, if it failed

	// Closing ends polling at once, and grace, which bounds the mirror's last push, a little after
	// the last write. Only Hurry ends publishing while a write waits for the origin.
	polling, grace, publishing          context.Context
	endPolling, endGrace, endPublishing context.CancelFunc
}

// New returns Remotes that do nothing until Attach or Resume. interval is the time between fetches.
func New(folder *repo.Repo, history History, repacker *repack.Repacker, tasks *background.Group, interval time.Duration, mirrorURL string) *Remotes {
	r := &Remotes{repo: folder, repacker: repacker, history: history, interval: interval, mirrorURL: gitcmd.Absolute(mirrorURL)}
	r.polling, r.endPolling = context.WithCancel(context.Background())
	r.grace, r.endGrace = context.WithCancel(context.Background())
	r.publishing, r.endPublishing = context.WithCancel(context.Background())
	r.pollTask = &background.Task{Group: tasks, Name: "fetch", Run: r.poll, Every: interval}
	r.mirror = newMirror(r, tasks)
	return r
}

// Attach makes url, unless it is "", the remote that a file of the folder names, catches up with it
// and starts to poll. Then it starts to mirror.
func (r *Remotes) Attach(ctx context.Context, file, url string) error {
	if url != "" {
		if err := r.setRemote(ctx, file, gitcmd.Absolute(url)); err != nil {
			return err
		}
		r.pollTask.Ask()
	}
	r.mirror.start(r.mirrorURL)
	return nil
}

// Resume starts to poll and to mirror for the remotes that the folder remembers and Attach was not given.
func (r *Remotes) Resume(ctx context.Context) error {
	file, upstream, err := r.repo.Upstream()
	if err != nil {
		return err
	}
	isCopy := r.CheckNotCopy() != nil
	if upstream != "" && !r.pollTask.Started() && (file == repo.FollowFile || !isCopy) {
		ctx, cancel := context.WithTimeout(ctx, startPatience)
		defer cancel()
		if err := r.Sync(ctx); err != nil {
			r.pollTask.Fail(err)
		}
		r.pollTask.Ask()
	}
	if r.mirrorURL != "" || isCopy {
		return nil
	}
	url, err := r.repo.Remote(repo.MirrorFile)
	if err == nil {
		r.mirror.start(url)
	}
	return err
}

// BranchMoved has the mirror get the new entries.
func (r *Remotes) BranchMoved() {
	if r.mirror.task.Started() {
		r.mirror.task.Ask()
	}
}

// Hurry fails the writes that wait for the origin after the first delay, and the mirror's last push after the second.
func (r *Remotes) Hurry(writes, mirror time.Duration) {
	r.endPolling()
	time.AfterFunc(writes, r.endPublishing)
	time.AfterFunc(mirror, r.endGrace)
}

// StopPolling ends any fetch that is under way in the background.
func (r *Remotes) StopPolling() { r.endPolling() }

// Close waits for the journal's background tasks, and gives the mirror's last push a few seconds.
func (r *Remotes) Close() error {
	defer r.endGrace()
	defer r.endPublishing()
	defer time.AfterFunc(closingGrace, r.endGrace).Stop()
	r.pollTask.Group.Wait()
	return r.mirror.lock.Unlock()
}
