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

	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

const (

	// lockPatience is how long CheckWrites waits for a writer that records nothing.
	lockPatience = 5 * time.Second
	// leastRoom is what the disk must take for writes to count as possible.
	leastRoom = 64 << 10
)

// These say what stands in the way of writes, as do ErrNoKey, ErrReplica, ErrBehind and ErrCopy.
var (
	ErrDisk   = errors.New("the disk is full or cannot be written")
	ErrLocked = errors.New("a lock is not being released")
	ErrOrigin = replication.ErrOrigin
)

// Health returns the errors of the background work whose last attempt failed.
// CheckWrites says whether writes can go on.
func (j *Journal) Health() error { return errors.Join(j.HealthOfEach()) }

// HealthOfEach is Health in parts. Upkeep is repacking and the name refs.
func (j *Journal) HealthOfEach() (upkeep, mirroring, fetching error) {
	upkeep = errors.Join(j.repacker.Failure(), j.refsTask.Failure(), j.repacker.Task.Failure())
	mirroring, fetching = j.remotes.Failures()
	return upkeep, mirroring, fetching
}

// CheckWrites returns why a write would fail now. It tries the lock, the key and
// the disk, and records nothing. Of the origin it knows what the last write found.
func (j *Journal) CheckWrites(ctx context.Context) error {
	if err := j.writable(); err != nil {
		return err
	}
	if err := cmp.Or(j.remotes.CheckWritable(), j.remotes.CheckOrigin()); err != nil {
		return err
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
