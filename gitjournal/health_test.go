package gitjournal

import (
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

// refuses checks that a write and CheckWrites fail alike.
func refuses(t *testing.T, j *Journal, target error, text string) {
	t.Helper()
	wantError(t, j.CheckWrites(t.Context()), target, text)
	_, err := j.Append(t.Context(), increment)
	wantError(t, err, nil, text)
}

func takes(t *testing.T, j *Journal) {
	t.Helper()
	ok(t, j.CheckWrites(t.Context()))
	must(j.Append(t.Context(), increment))
}

func TestACopyDoesNotWriteToItsOriginalsOrigin(t *testing.T) {
	t.Parallel()
	origin := bare(t)
	j := create(t, through(origin, nil))
	ok(t, j.Close())
	twin := reopen(t, copied(t, j.Dir()))
	ok(t, twin.Resume(t.Context()))
	refuses(t, twin, ErrCopy, origin)
	ok(t, os.Remove(twin.repo.OwnPath(repo.OriginFile)))
	takes(t, twin)
	equal(t, "the origin's entries", headSeq(reopen(t, origin)), 0)

	ok(t, os.Rename(j.Dir(), j.Dir()+".moved"))
	takes(t, reopen(t, j.Dir()+".moved"))
	equal(t, "the origin's entries", headSeq(reopen(t, origin)), 1)
}

func TestAProcessRefusesAHistoryThatWentBack(t *testing.T) {
	j := reopen(t, filled(t, 3))
	equal(t, "entries", headSeq(j), 3)
	journaltest.Rollback(t, j.Dir(), 1)
	refuses(t, j, ErrRewritten, "restart")
	takes(t, reopen(t, j.Dir()))
}

func TestCheckWritesFailsWhenAWriteWould(t *testing.T) {
	t.Parallel()
	var full atomic.Bool
	opts := Options{Origin: bare(t), Interval: 20 * time.Millisecond, hook: func(step disk.Step, run func() error) error {
		if full.Load() && step.Op == disk.Write {
			return syscall.ENOSPC
		}
		return run()
	}}
	j := create(t, opts)
	full.Store(true)
	refuses(t, j, ErrDisk, "no space")
	full.Store(false)
	takes(t, j)

	lock := filepath.Join(j.Dir(), Branch+".lock")
	writeFile(t, lock, "")
	ok(t, os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)))
	wantError(t, j.CheckWrites(t.Context()), ErrLocked, lock)
	ok(t, os.Remove(lock))

	hook := filepath.Join(opts.Origin, "hooks", "pre-receive")
	writeFile(t, hook, "#!/bin/sh\nexit 1\n")
	_, err := j.Append(t.Context(), increment)
	wantError(t, err, nil, "declined")
	refuses(t, j, ErrOrigin, "declined")
	ok(t, os.Remove(hook))
	eventually(t, "the origin is found to work, with no write", func() bool { return j.CheckWrites(t.Context()) == nil })

	key := must(os.ReadFile(j.opts.KeyFile))
	must(j.RotateKey(t.Context()))
	writeFile(t, j.opts.KeyFile, string(key))
	refuses(t, reopen(t, j.Dir()), ErrNoKey, "retired")
}

func TestAFailedRollUpLeavesNothingAndIsReported(t *testing.T) {
	dir := nearlyDue(t)
	j := closing(t, must(Open(dir, Options{largePack: 1})))
	packs := must(filepath.Glob(filepath.Join(dir, "objects", "pack", "*")))
	tools, path := t.TempDir(), os.Getenv("PATH")
	writeFile(t, filepath.Join(tools, "git"), "#!/bin/sh\ntrap '' XFSZ; ulimit -f 1; PATH='"+path+"' exec git \"$@\"\n")
	t.Setenv("PATH", tools)
	wantError(t, j.Repack(t.Context()), nil, "pack-objects")
	wantError(t, reopen(t, dir).Health(), nil, "too large")
	equal(t, "files among the packs", len(must(filepath.Glob(filepath.Join(dir, "objects", "pack", "*")))), len(packs))
	_, err := os.Stat(j.repo.OwnPath("rollup.d"))
	wantError(t, err, os.ErrNotExist, "")

	t.Setenv("PATH", path)
	ok(t, errors.Join(j.Repack(t.Context()), j.Health()))
	equal(t, "rolled up", packCount(dir) < repack.MaxLargePacks, true)
	sound(t, dir)
}
