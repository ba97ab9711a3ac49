package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

const (
	// heardFile was last changed when the branch was last known to hold all of its upstream's.
	heardFile = "heard"
	// That file's time is changed at most this often, to spare the disk.
	heardPrecision = 5 * time.Second
	// An upstream that has not answered for this long after it was due has stalled.
	stallPatience = 10 * time.Second
	// An origin that has refused a write is probed once in so many intervals.
	intervalsPerProbe = 10
)

// Failures returns the errors of the last push to the mirror, and of the last fetch.
func (r *Remotes) Failures() (mirroring, fetching error) {
	if fetching = r.pollTask.Failure(); r.pollTask.Started() && fetching == nil && r.polling.Err() == nil {
		if lag := r.Lag(); lag > r.interval+stallPatience {
			_, upstream, _ := r.repo.Upstream() // Polling reports a file that cannot be read.
			fetching = fmt.Errorf("fetch: %s has stalled: nothing was heard for %v", upstream, lag.Round(time.Second))
		}
	}
	return r.mirror.task.Failure(), fetching
}

// CheckOrigin returns an error if the origin refused the last write, and has taken no push since.
func (r *Remotes) CheckOrigin() error {
	if failure := r.originFailure.Load(); failure != nil {
		return fmt.Errorf("%w: %w", ErrOrigin, *failure)
	}
	return nil
}

// Lag returns how long ago the branch was last known to hold all of its upstream's entries, or 0 if it has no upstream.
func (r *Remotes) Lag() time.Duration {
	if heard := r.heard.Load(); heard != nil {
		if lag := time.Since(*heard); lag < 2*r.interval {
			return lag
		}
	}
	file, upstream, err := r.repo.Upstream()
	if err == nil && upstream == "" {
		return 0
	}
	if heard := r.heard.Load(); heard != nil {
		return time.Since(*heard)
	}
	for _, name := range []string{heardFile, file} {
		if info, err := os.Stat(r.repo.OwnPath(name)); err == nil {
			return time.Since(info.ModTime()).Abs()
		}
	}
	return time.Since(time.Time{})
}

// heardAt notes that the branch holds all that its upstream did at a moment.
func (r *Remotes) heardAt(moment time.Time) {
	r.heard.Store(&moment)
	path := r.repo.OwnPath(heardFile)
	if info, err := os.Stat(path); err != nil || moment.Sub(info.ModTime()).Abs() > heardPrecision {
		_ = errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, moment, moment)) // An older time errs on the safe side.
	}
}

// CheckWritable returns why the folder takes no writes, whatever they are.
func (r *Remotes) CheckWritable() error {
	if followed, err := r.repo.Remote(repo.FollowFile); err != nil {
		return err
	} else if followed != "" {
		return fmt.Errorf("%w: %s follows %s; to end that, delete %s", ErrReplica, r.repo.Dir, followed, r.repo.OwnPath(repo.FollowFile))
	}
	if r.repo.IsBackup() {
		return fmt.Errorf("%w: %s is a backup; `oath restore` makes a store from it", repo.ErrCopy, r.repo.Dir)
	}
	if err := r.checkCurrent(); err != nil {
		return err
	}
	return gitdb.CheckWritable(r.repo.GitDir)
}

// checkCurrent returns an error if a remote has, or may have, entries that the folder lacks.
func (r *Remotes) checkCurrent() error {
	if err := cmp.Or(r.mirror.checkNotBehind(), r.CheckNotCopy()); err != nil {
		return err
	}
	return r.mirror.checkCompared(r.grace)
}

// CheckNotCopy returns an error if the folder is a copy of one that writes to a remote.
func (r *Remotes) CheckNotCopy() error { return r.repo.CheckNotCopy(r.mirrorURL) }

// Behind returns an error if entries are known or feared to be missing: the mirror
// has others, or the folder has not been compared with its remote.
func (r *Remotes) Behind() error {
	if r.pollTask.Started() {
		return r.mirror.checkNotBehind()
	}
	return r.checkCurrent()
}

// probeOrigin learns whether an origin that refused a write takes pushes again.
// A server that is shown as unhealthy may be sent no write that would tell.
func (r *Remotes) probeOrigin(ctx context.Context) {
	failure := r.originFailure.Load()
	if failure == nil || time.Now().Before(r.nextProbe) {
		return
	}
	r.nextProbe = time.Now().Add(intervalsPerProbe * r.interval)
	origin, originErr := r.repo.Remote(repo.OriginFile)
	tip, err := r.history.Branch()
	if err != nil || originErr != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	if origin == "" || r.repo.Git.ProbePush(ctx, origin, tip) == nil {
		r.originFailure.CompareAndSwap(failure, nil)
	}
}

// Check asks each remote whether it is there, agrees with this history and would take a push.
func (r *Remotes) Check(ctx context.Context) (asked []string, failures error) {
	failures = errors.Join(r.repo.CheckHead(), r.repo.CheckConfig(ctx))
	for _, file := range []string{repo.FollowFile, repo.OriginFile, repo.MirrorFile} {
		url, err := r.repo.Remote(file)
		if url != "" {
			asked, err = append(asked, file+" "+url.String()), r.checkRemote(ctx, file, url)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", file, err))
		}
	}
	return asked, failures
}

func (r *Remotes) checkRemote(ctx context.Context, file string, url gitcmd.Remote) error {
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	var err error
	if file == repo.MirrorFile {
		_, err = r.mirror.compare(ctx, url)
	} else {
		_, err = r.repo.Git.Head(ctx, url)
	}
	if err != nil || file == repo.FollowFile {
		return err
	}
	tip, err := r.history.Branch()
	if err == nil {
		err = r.repo.Git.DryPush(ctx, url, tip)
	}
	return err
}
