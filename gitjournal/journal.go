// Package gitjournal keeps a signed, append-only history in a git repository.
//
// Each entry is one commit on one branch, and each commit's tree is the whole
// state. An entry's statement holds its text, a SHA-256 digest of the files it
// writes and the digest of the statement before it, and is signed with Ed25519,
// so integrity does not rest on git's SHA-1. The same key signs the commit in
// git's SSH format. Tip returns only what it has verified, and Verify checks any
// clone again from its start.
//
// Append gathers the entries of all waiting callers into one pack, syncs it,
// and moves the branch. Writers in all processes share a file lock; readers
// take none. The repository is valid for stock git at every instant.
//
// docs/formats/journal.md defines the format and the order of writes.
package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

// Branch is the ref that holds the journal.
const Branch = gitcmd.Branch

var (
	// ErrNotFound is returned by Open where there is no journal.
	ErrNotFound = errors.New("no journal")
	// ErrDamaged matches the errors that a repository's content causes.
	ErrDamaged = gitdb.ErrDamaged
	// ErrNoKey is returned by a write to a journal for which no admitted key is at hand, such as a clone.
	ErrNoKey = errors.New("no key to sign with")
	// ErrClosed is returned by a write after Close.
	ErrClosed = repo.ErrClosed
	// ErrUncertain is returned by a write whose entries may or may not prove to be in the journal.
	ErrUncertain = gitdb.ErrUncertain
	// ErrBehind is returned by a write while the mirror holds, or may hold, entries that the journal lacks.
	ErrBehind = replication.ErrBehind
	// ErrCopy is returned by a write to a backup, or to a copy of a folder that has an origin or a mirror.
	ErrCopy = repo.ErrCopy
)

// Options say how to open a journal. The zero value suits a local one.
type Options struct {
	// Label says in entry 0 what a new journal is for.
	Label string
	// Only its owner can read a new journal. With Private, Create and Follow also close an
	// existing one, and all else in its folder, to other users.
	Private bool
	// KeyFile holds the private key. The default is oath/store.key in the git folder.
	KeyFile string
	// Ref is read in place of the journal's branch, such as
	// origin/journal after a git fetch. Any other than the branch rules out writing.
	Ref string
	// SoundPart makes Tip return the last sound entry of a branch that does not
	// verify, for a reader that also shows Tampering. It rules out writing.
	SoundPart bool
	// Logger is told of failures in background work, which is tried again later.
	Logger *slog.Logger
	// RepackCommand is a program and arguments that call Repack on the folder that is
	// added to them. It is started every few thousand entries, and may outlive Close
	// by many seconds. Without it Repack runs in this process, and Close waits.
	RepackCommand []string

	// Origin is a git remote that several writers share. A write counts once it
	// is pushed there. The folder remembers it, so all its writers go through it.
	Origin string
	// Mirror is a git remote to which the branch is pushed in the background. The
	// folder remembers it. Writes are refused while it has entries that the branch lacks, and
	// after a time out of use, until it has answered.
	Mirror string
	// Committer is the address at which a git host knows the signing key. Entries of
	// format 2 carry it, and later ones keep it until a writer gives another.
	Committer string
	// Interval is the time between fetches. The default is a second. The mirror
	// gets a push in every ten of them, on average, at most.
	Interval time.Duration
	// Trust is VerifyOptions.Trust for a fetched history. If it is empty, the
	// first history that is fetched is believed.
	Trust []ed25519.PublicKey
	// Check, if set, must accept each fetched entry before the branch moves to it.
	// It is called as Verify calls visit, under the write lock.
	Check func(context.Context, Step) error

	// Tests set these.
	hook      func(disk.Step, func() error) error
	largePack int64
}

// A Journal is an open repository. It is safe for concurrent use.
type Journal struct {
	repo     *repo.Repo
	ref      string // what Tip reads
	opts     Options
	reader   *gitdb.Reader
	cacheDir string
	tips     verifiedTips
	durable  atomic.Pointer[Snapshot] // the last that this process put on disk
	// parsed has recent commits, each in the slot that its id gives. Every search for an entry passes the same few.
	parsed [2048]atomic.Pointer[commit]

	key ed25519.PrivateKey // belongs to whoever holds the write lock

	mu       sync.Mutex
	queue    []*request
	draining bool
	closed   bool
	writes   sync.WaitGroup

	remotes  *replication.Remotes
	repacker *repack.Repacker
	refsTask *background.Task
	endTasks context.CancelFunc

	failedSize atomic.Int64 // of the last write, if that failed
}

func newJournal(dir string, opts Options) (*Journal, error) {
	path, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, and a journal is a folder; git clone unpacks a bundle", dir)
	}
	if opts.Committer != "" {
		if err := checkAddress(opts.Committer); err != nil {
			return nil, err
		}
	}
	gitDir, headFile := gitdb.FindGitDir(path)
	if err := gitdb.CheckReadable(gitDir); err != nil {
		return nil, err
	}
	j := &Journal{ref: Branch, opts: opts, cacheDir: findCacheDir(path, gitDir)}
	j.repo = repo.New(dir, gitDir, headFile, disk.Disk{Private: opts.Private || repo.IsPrivate(gitDir), Hook: opts.hook})
	j.reader = j.repo.DB.NewReader()
	j.opts.KeyFile = cmp.Or(opts.KeyFile, j.repo.OwnPath("store.key"))
	j.opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	j.defineTasks()
	return j, nil
}

// Dir returns the folder that was opened.
func (j *Journal) Dir() string { return j.repo.Dir }

// cloneHint explains a missing object, if the clone was made without it.
func (j *Journal) cloneHint() string {
	if _, err := os.Stat(filepath.Join(j.repo.GitDir, "shallow")); err == nil {
		return " (this clone is shallow: run git fetch --unshallow)"
	}
	if j.repo.DB.Partial() {
		return " (this clone is partial: clone again without --filter)"
	}
	return ""
}

// enter counts a change under way. Close waits until the caller has called writes.Done.
func (j *Journal) enter() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return ErrClosed
	}
	j.writes.Add(1)
	return nil
}

// Close finishes the writes under way and the background work that follows from
// them, and releases the repository. Failures of that work show in Health.
func (j *Journal) Close() error {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	j.remotes.StopPolling()
	j.writes.Wait()
	j.endTasks()
	return errors.Join(j.remotes.Close(), j.repo.DB.Close())
}
