package gitjournal

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/gitjournal/journaltest"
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

func TestAJournalThatLacksItsMirrorsEntriesTakesNoWrites(t *testing.T) {
	t.Parallel()
	mirrored := Options{Mirror: bare(t)}
	j := create(t, mirrored)
	old := copied(t, j.Dir())
	fill(t, j, 2)
	ok(t, j.Close())
	refuses(t, create(t, mirrored), ErrBehind, "another store")
	refuses(t, reopen(t, old), ErrCopy, "--mirror")

	ok(t, os.Rename(mirrored.Mirror, mirrored.Mirror+".away"))
	refuses(t, closing(t, must(Open(old, mirrored))), ErrCopy, "--mirror")
	ok(t, os.Rename(mirrored.Mirror+".away", mirrored.Mirror))
	behind := must(Open(old, mirrored))
	refuses(t, behind, ErrBehind, "oath restore")
	ok(t, behind.Close())
	refuses(t, reopen(t, old), ErrBehind, "oath restore")

	equal(t, "restored entries", must(Restore(t.Context(), old, []string{mirrored.Mirror}, RestoreOptions{})).Head.Seq, 2)
	takes(t, closing(t, must(Open(old, mirrored))))
}

func TestAFolderThatStoodUnusedWritesOnlyOnceItsMirrorHasAnswered(t *testing.T) {
	t.Parallel()
	mirrored := Options{Mirror: bare(t), Interval: 5 * time.Millisecond}
	move := func(from, to string) { ok(t, os.Rename(mirrored.Mirror+from, mirrored.Mirror+to)) }
	first := create(t, mirrored)
	move("", ".away")
	takes(t, first) // It has run without a break since the mirror answered.
	beside := reopen(t, first.Dir())
	takes(t, beside)
	move(".away", "")
	ok(t, errors.Join(beside.Close(), first.Close()))
	ok(t, must(Open(first.Dir(), mirrored)).Close()) // It pushes what is left.

	elsewhere := filepath.Join(t.TempDir(), "second")
	must(Restore(t.Context(), elsewhere, []string{first.Dir()}, RestoreOptions{}))
	second := closing(t, must(Open(elsewhere, mirrored)))
	takes(t, second)
	ok(t, second.Close())

	refuses(t, reopen(t, first.Dir()), ErrBehind, "oath restore")
	move("", ".away")
	refuses(t, reopen(t, first.Dir()), ErrBehind, "has not answered")
	stale := closing(t, must(Open(first.Dir(), mirrored)))
	refuses(t, stale, ErrBehind, "has not answered")
	wantError(t, stale.Behind(), ErrBehind, "")
	current := closing(t, must(Open(elsewhere, mirrored)))
	refuses(t, current, ErrBehind, "has not answered")

	move(".away", "")
	eventually(t, "the current folder takes writes", func() bool { return current.CheckWrites(t.Context()) == nil })
	refuses(t, stale, ErrBehind, "")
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

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	j, backup := create(t, Options{}), filepath.Join(t.TempDir(), "backup")
	fill(t, j, 2)
	equal(t, "key in the first backup", must(j.Backup(t.Context(), backup, BackupOptions{})).HasKey, false)
	must(j.RotateKey(t.Context()))
	equal(t, "second backup", *must(j.Backup(t.Context(), backup, BackupOptions{Secrets: true})), Copied{Head: must(j.Tip()).Head().Checkpoint(), HasKey: true})
	refuses(t, reopen(t, backup), ErrCopy, "is a backup")
	_, err := j.Backup(t.Context(), filled(t, 1), BackupOptions{})
	wantError(t, err, nil, "no backup")

	clone := journaltest.Clone(t, j.Dir())
	fill(t, j, 1)
	journaltest.Git(t, clone, "fetch")
	dir := filepath.Join(t.TempDir(), "restored")
	_, err = Restore(t.Context(), dir, []string{clone}, RestoreOptions{Trust: []ed25519.PublicKey{publicKey(fixedKey)}})
	wantError(t, err, ErrRefused, "trusted key")
	equal(t, "from the clone", *must(Restore(t.Context(), dir, []string{clone}, RestoreOptions{})), Copied{Head: must(j.Tip()).Head().Checkpoint()})
	equal(t, "key from the backup", must(Restore(t.Context(), dir, []string{backup}, RestoreOptions{})).HasKey, true)
	restored := reopen(t, dir)
	takes(t, restored)
	ok(t, restored.Close())
	sound(t, dir)
	refsAreCurrent(t, dir)

	fill(t, j, 2)
	_, err = Restore(t.Context(), dir, []string{j.Dir()}, RestoreOptions{})
	wantError(t, err, ErrRewritten, "different entries")
}

func TestAConfigThatGitCannotParseIsReportedAndRepaired(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := closing(t, must(Create(dir, Options{Private: true})))
	ok(t, os.WriteFile(filepath.Join(dir, "config"), make([]byte, 100), 0o600))
	_, err := j.CheckRemotes(t.Context())
	wantError(t, err, ErrDamaged, "is torn")
	must(Repair(t.Context(), dir))
	must(j.CheckRemotes(t.Context()))
	sound(t, dir)
	equal(t, "git keeps it private", strings.Contains(string(must(os.ReadFile(filepath.Join(dir, "config")))), "sharedRepository"), true)
}

func TestAStoreFromABackupIsPrivateWhereverItIsMade(t *testing.T) {
	t.Parallel()
	backup, empty, failed, used := filepath.Join(t.TempDir(), "b"), t.TempDir(), t.TempDir(), t.TempDir()
	must(closing(t, must(Create(t.TempDir(), Options{}))).Backup(t.Context(), backup, BackupOptions{}))
	if _, err := Restore(t.Context(), failed, []string{backup + "-mistyped"}, RestoreOptions{}); err == nil {
		t.Fatal("it restored from nothing")
	}
	for _, dir := range []string{empty, failed} {
		ok(t, os.Chmod(dir, 0o755))
		must(Restore(t.Context(), dir, []string{backup}, RestoreOptions{}))
		equal(t, "private", repo.IsPrivate(dir), true)
	}
	ok(t, os.WriteFile(filepath.Join(used, "notes"), nil, 0o600))
	if _, err := Restore(t.Context(), used, []string{backup}, RestoreOptions{}); err == nil || len(must(os.ReadDir(used))) != 1 {
		t.Errorf("a folder with other files was changed: %v", err)
	}
}

func TestRepair(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	j := closing(t, must(Create(source, Options{})))
	var packOf []string
	for seq := range 5 {
		if seq > 0 {
			fill(t, j, 1)
		}
		for _, path := range must(filepath.Glob(filepath.Join(source, "objects", "pack", "*.pack"))) {
			if name := filepath.Join("objects", "pack", filepath.Base(path)); !slices.Contains(packOf, name) {
				packOf = append(packOf, name)
			}
		}
	}
	ok(t, j.Close())
	index := func(seq int) string { return packOf[seq][:len(packOf[seq])-len("pack")] + "idx" }
	for name, c := range map[string]struct {
		removed []string
		cut     string
		want    uint64
	}{
		"the last pack was missed": {removed: []string{packOf[4], index(4)}, want: 3},
		"an early pack was missed": {removed: []string{packOf[2], index(2)}, want: 1},
		"a pack is cut short":      {cut: packOf[3], want: 2},
		"an index is cut short":    {cut: index(3), want: 4},
		"the branch is cut short":  {cut: Branch, want: 4},
		"the config is cut short":  {cut: "config", want: 4},
		"HEAD is cut short":        {cut: "HEAD", want: 4},
		"only objects are left":    {removed: []string{"HEAD", "config", "refs"}, want: 4},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copied(t, source)
			equal(t, "entries, now noted as verified", headSeq(reopen(t, dir)), 4)
			for _, file := range c.removed {
				ok(t, os.RemoveAll(filepath.Join(dir, file)))
			}
			if c.cut != "" {
				ok(t, os.Truncate(filepath.Join(dir, c.cut), 20))
			}
			equal(t, "it says what it did", len(must(Repair(t.Context(), dir))) > 0, true)
			sound(t, dir)
			equal(t, "steps of a second repair", len(must(Repair(t.Context(), dir))), 0)
			repaired := reopen(t, dir)
			equal(t, "entries", headSeq(repaired), c.want)
			takes(t, repaired)
		})
	}
}
