package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
	"oath/gitjournal/internal/uploadpack"
)

// This file connects a Journal to package replication.

var (
	// ErrReplica is returned by a write to a journal that follows another.
	ErrReplica = replication.ErrReplica
	// ErrRewritten reports a remote history that does not extend ours.
	ErrRewritten = replication.ErrRewritten
	// ErrRefused reports fetched entries that failed verification.
	ErrRefused = replication.ErrRefused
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
		return j.remotes.Copy(ctx, w, replication.Source{Remote: gitcmd.Remote(url), Tip: Branch})
	})
	if err != nil {
		return nil, err
	}
	return j.attach(ctx, repo.FollowFile, url)
}

// attach connects a journal that was just opened to its remotes. It closes j if it fails.
func (j *Journal) attach(ctx context.Context, file, url string) (_ *Journal, err error) {
	if url != "" && j.ref != Branch {
		err = fmt.Errorf("%s is read at %s, and has no %s to move", j.repo.Dir, j.ref, Branch)
	} else {
		err = j.remotes.Attach(ctx, file, url)
	}
	if err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// Resume takes up what the folder remembers and Options did not name: it follows its
// source, polls its origin and pushes to its mirror until Close. A server calls it
// once, before any other use. A copy of a writer's folder resumes nothing.
func (j *Journal) Resume(ctx context.Context) error {
	if j.writable() != nil || j.repo.IsBackup() {
		return nil
	}
	if j.repacker.Failure() != nil {
		defer j.repacker.Task.Ask()
	}
	return j.remotes.Resume(ctx)
}

// Sync brings a replica, or a writer with an origin, up to date now. For any
// other journal it does nothing.
func (j *Journal) Sync(ctx context.Context) error { return j.remotes.Sync(ctx) }

// Lag returns how long ago a replica, or a writer with an origin, was last known to
// hold all of the remote's entries. That outlasts a restart. For any other journal it is 0.
func (j *Journal) Lag() time.Duration { return j.remotes.Lag() }

// Behind returns an error if entries are known or feared to be missing: the mirror
// has others, or the folder has not been compared with its remote.
func (j *Journal) Behind() error { return j.remotes.Behind() }

// CheckRemotes asks each remote that the folder remembers whether it is there, agrees
// with this history and would take a push. It changes nothing, and returns what it asked.
func (j *Journal) CheckRemotes(ctx context.Context) (asked []string, failures error) {
	return j.remotes.Check(ctx)
}

// Hurry bounds Close for a process that must end soon. Writes that wait for the
// origin fail after the first delay, and the mirror's last push after the second.
func (j *Journal) Hurry(writes, mirror time.Duration) { j.remotes.Hurry(writes, mirror) }

// IsReplica reports whether the journal's folder follows another, and so refuses writes.
func (j *Journal) IsReplica() (bool, error) {
	followed, err := j.repo.Remote(repo.FollowFile)
	return followed != "", err
}

// UploadPack returns a handler for read-only git smart HTTP, protocols 0 and 2.
// It answers paths that end in /info/refs and /git-upload-pack, so it can be
// mounted under any prefix. It authenticates nobody.
func (j *Journal) UploadPack() http.Handler { return uploadpack.Handler(j.repo.Git, j.opts.Logger) }

// GitEnv returns an environment in which git knows how this user reaches
// remotes, and nothing else of their configuration.
func GitEnv(ctx context.Context) []string { return gitcmd.Env(ctx) }

// history implements replication.History.
type history struct{ *Journal }

func (j history) Branch() (gitdb.ID, error)                  { return j.tipID() }
func (j history) Verified() (*replication.Tip, error)        { return asTip(j.verifiedTip()) }
func (j history) Read(id gitdb.ID) (*replication.Tip, error) { return asTip(j.snapshot(j.reader, id)) }

func asTip(s *Snapshot, err error) (*replication.Tip, error) {
	if err != nil {
		return nil, err
	}
	return s.tip(), nil
}

func (s *Snapshot) tip() *replication.Tip {
	return &replication.Tip{ID: s.head.id(), Seq: s.head.Seq, Store: s.head.Store, CommitAt: func(seq uint64) (gitdb.ID, error) {
		at, err := s.At(seq)
		if err != nil {
			return gitdb.ID{}, err
		}
		return at.head.id(), nil
	}}
}

func (j history) KeepOpen(work func() error) error {
	if err := j.enter(); err != nil {
		return err
	}
	defer j.writes.Done()
	return work()
}

func (j history) Adopt(ctx context.Context, w gitdb.Writer, from gitcmd.Remote, ours, fetched *replication.Tip) error {
	theirs, err := j.snapshot(j.reader, fetched.ID)
	if err != nil {
		return err
	}
	v := &verifier{journal: j.Journal, opts: VerifyOptions{Trust: j.opts.Trust}}
	move := gitdb.Move{Ref: Branch, New: theirs.head.id()}
	if ours != nil {
		since, err := j.snapshot(j.reader, ours.ID)
		if err != nil {
			return err
		}
		v.opts.Since, v.sound, move.Old = new(since.head.Checkpoint()), []gitdb.ID{ours.ID}, ours.ID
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
	j.tips.next.Store(theirs)
	if err := w.MoveRef(move); err != nil {
		return err
	}
	j.advanced(theirs.head)
	return nil
}

// faultCheck marks an entry that Options.Check refused.
const faultCheck Fault = "check"
