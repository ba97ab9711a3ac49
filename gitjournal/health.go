package gitjournal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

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

	// lockPatience is how long CheckWrites waits for a writer that records nothing.
	lockPatience = 5 * time.Second
	// leastRoom is what the disk must take for writes to count as possible.
	leastRoom = 64 << 10

	// An origin that has refused a write is probed once in so many intervals.
	intervalsPerProbe = 10
)

// These say what stands in the way of writes, as do ErrNoKey, ErrReplica, ErrBehind and ErrCopy.
var (
	ErrDisk   = errors.New("the disk is full or cannot be written")
	ErrLocked = errors.New("a lock is not being released")
	ErrOrigin = errors.New("the origin takes no writes")
)

// Health returns the errors of the background work whose last attempt failed.
// CheckWrites says whether writes can go on.
func (j *Journal) Health() error { return errors.Join(j.HealthOfEach()) }

// HealthOfEach is Health in parts. Upkeep is repacking and the name refs.
func (j *Journal) HealthOfEach() (upkeep, mirroring, fetching error) {
	upkeep = errors.Join(j.repacker.Failure(), j.refsTask.Failure(), j.repacker.Task.Failure())
	if fetching = j.pollTask.Failure(); j.pollTask.Started() && fetching == nil && j.polling.Err() == nil {
		if lag := j.Lag(); lag > j.opts.Interval+stallPatience {
			_, upstream, _ := j.repo.Upstream() // Polling reports a file that cannot be read.
			fetching = fmt.Errorf("fetch: %s has stalled: nothing was heard for %v", upstream, lag.Round(time.Second))
		}
	}
	return upkeep, j.mirror.Task.Failure(), fetching
}

// Lag returns how long ago a replica, or a writer with an origin, was last known to
// hold all of the remote's entries. That outlasts a restart. For any other journal it is 0.
func (j *Journal) Lag() time.Duration {
	if heard := j.heard.Load(); heard != nil {
		if lag := time.Since(*heard); lag < 2*j.opts.Interval {
			return lag
		}
	}
	file, upstream, err := j.repo.Upstream()
	if err == nil && upstream == "" {
		return 0
	}
	if heard := j.heard.Load(); heard != nil {
		return time.Since(*heard)
	}
	for _, name := range []string{heardFile, file} {
		if info, err := os.Stat(j.repo.OwnPath(name)); err == nil {
			return time.Since(info.ModTime()).Abs()
		}
	}
	return time.Since(time.Time{})
}

// heardAt notes that the branch holds all that its upstream did at a moment.
func (j *Journal) heardAt(moment time.Time) {
	j.heard.Store(&moment)
	path := j.repo.OwnPath(heardFile)
	if info, err := os.Stat(path); err != nil || moment.Sub(info.ModTime()).Abs() > heardPrecision {
		_ = errors.Join(os.WriteFile(path, nil, 0o600), os.Chtimes(path, moment, moment)) // An older time errs on the safe side.
	}
}

// checkFolder returns why the folder takes no writes, whatever they are.
func (j *Journal) checkFolder() error {
	if followed, err := j.repo.Remote(repo.FollowFile); err != nil {
		return err
	} else if followed != "" {
		return fmt.Errorf("%w: %s follows %s; to end that, delete %s", ErrReplica, j.repo.Dir, followed, j.repo.OwnPath(repo.FollowFile))
	}
	if j.repo.IsBackup() {
		return fmt.Errorf("%w: %s is a backup; `oath restore` makes a store from it", ErrCopy, j.repo.Dir)
	}
	if err := j.checkCurrent(); err != nil {
		return err
	}
	return gitdb.CheckWritable(j.repo.GitDir)
}

// checkCurrent returns an error if a remote has, or may have, entries that the folder lacks.
func (j *Journal) checkCurrent() error {
	if err := cmp.Or(j.mirror.CheckNotBehind(), j.checkNotCopy()); err != nil {
		return err
	}
	return j.mirror.CheckCompared(j.grace)
}

func (j *Journal) checkNotCopy() error { return j.repo.CheckNotCopy(gitcmd.Remote(j.opts.Mirror)) }

// Behind returns an error if entries are known or feared to be missing: the mirror
// has others, or the folder has not been compared with its remote.
func (j *Journal) Behind() error {
	if j.pollTask.Started() {
		return j.mirror.CheckNotBehind()
	}
	return j.checkCurrent()
}

// CheckWrites returns why a write would fail now. It tries the lock, the key and
// the disk, and records nothing. Of the origin it knows what the last write found.
func (j *Journal) CheckWrites(ctx context.Context) error {
	if err := j.writable(); err != nil {
		return err
	}
	if err := j.checkFolder(); err != nil {
		return err
	}
	if failure := j.originFailure.Load(); failure != nil {
		return fmt.Errorf("%w: %w", ErrOrigin, *failure)
	}
	before, err := j.verifiedTip()
	if err != nil {
		return err
	}
	if _, err := os.Stat(j.repo.OwnPath("")); err != nil { // This is a clone, which should stay as it is.
		if _, err := j.activeKey(before); err != nil {
			return err
		}
	}
	lock := flock.New(j.repo.LockPath(repo.WriteLock))
	defer func() { _ = lock.Unlock() }() // The lock ends with the process.
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		if held, err := lock.TryLock(); err != nil {
			return fmt.Errorf("%w: %w", ErrDisk, err)
		} else if held {
			return j.probe()
		}
		if now, err := j.tipID(); err != nil || now != before.head.id() { // Another write has just succeeded.
			return err
		}
		if time.Since(start) > lockPatience || ctx.Err() != nil {
			return fmt.Errorf("%w: a writer has held %s for %v and recorded nothing; it is stopped, or waits for the origin", ErrLocked, lock.Path(), lockPatience)
		}
	}
}

// probe tries the key, git's lock on the branch and the disk. The caller has the write lock.
func (j *Journal) probe() error {
	tip, err := j.verifiedTip()
	if err != nil {
		return err
	}
	if _, err := j.activeKey(tip); err != nil { // A key that is only in memory ends with the process.
		return err
	}
	if err := gitdb.CheckUnlocked(filepath.Join(j.repo.GitDir, Branch)); err != nil {
		return fmt.Errorf("%w: %w", ErrLocked, err)
	}
	failed := j.failedSize.Load() // The disk must take as much as the last write, if that failed.
	if err := j.repo.ProbeDisk(leastRoom+failed, failed > 0); err != nil {
		return fmt.Errorf("%w: %w", ErrDisk, err)
	}
	j.failedSize.Store(0)
	return nil
}

// probeOrigin learns whether an origin that refused a write takes pushes again.
// A server that is shown as unhealthy may be sent no write that would tell.
func (j *Journal) probeOrigin(ctx context.Context) {
	failure := j.originFailure.Load()
	if failure == nil || time.Now().Before(j.nextProbe) {
		return
	}
	j.nextProbe = time.Now().Add(intervalsPerProbe * j.opts.Interval)
	origin, originErr := j.repo.Remote(repo.OriginFile)
	tip, err := j.tipID()
	if err != nil || originErr != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	if origin == "" || j.repo.Git.ProbePush(ctx, origin, tip) == nil {
		j.originFailure.CompareAndSwap(failure, nil)
	}
}

// CheckRemotes asks each remote that the folder remembers whether it is there, agrees
// with this history and would take a push. It changes nothing, and returns what it asked.
func (j *Journal) CheckRemotes(ctx context.Context) (asked []string, failures error) {
	failures = j.repo.CheckConfig(ctx)
	for _, file := range []string{repo.FollowFile, repo.OriginFile, repo.MirrorFile} {
		r, err := j.repo.Remote(file)
		if r != "" {
			asked, err = append(asked, file+" "+r.String()), j.checkRemote(ctx, file, r)
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", file, err))
		}
	}
	return asked, failures
}

func (j *Journal) checkRemote(ctx context.Context, file string, r gitcmd.Remote) error {
	ctx, cancel := context.WithTimeout(ctx, stallPatience)
	defer cancel()
	var err error
	if file == repo.MirrorFile {
		_, err = j.mirror.Compare(ctx, r)
	} else {
		_, err = j.repo.Git.Head(ctx, r)
	}
	if err != nil || file == repo.FollowFile {
		return err
	}
	tip, err := j.tipID()
	if err == nil {
		err = j.repo.Git.DryPush(ctx, r, tip)
	}
	return err
}

// Hurry bounds Close for a process that must end soon. Writes that wait for the
// origin fail after the first delay, and the mirror's last push after the second.
func (j *Journal) Hurry(writes, mirror time.Duration) {
	j.endPolling()
	time.AfterFunc(writes, j.endPublishing)
	time.AfterFunc(mirror, j.endGrace)
}
