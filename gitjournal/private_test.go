package gitjournal

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"oath/gitjournal/internal/repack"
	"oath/testdata/journaltest"
)

func wantPrivate(t *testing.T, dir string) {
	t.Helper()
	ok(t, filepath.WalkDir(dir, func(path string, file fs.DirEntry, err error) error {
		if mode := must(file.Info()).Mode(); file.Type() != fs.ModeSymlink && mode&0o077 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
		return err
	}))
}

func TestANewJournalIsClosedToOtherUsers(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	t.Parallel()
	fresh, prepared := filepath.Join(t.TempDir(), "new"), t.TempDir()
	ok(t, must(Create(fresh, Options{})).Close())
	wantPrivate(t, fresh)

	journaltest.Git(t, prepared, "init", "--bare")
	ok(t, os.Chmod(prepared, 0o755))
	ok(t, must(Create(prepared, Options{})).Close())
	j := must(Open(prepared, Options{}))
	fill(t, j, 2)
	ok(t, j.Close())
	journaltest.Git(t, prepared, "gc")
	for name, want := range map[string]fs.FileMode{".": 0o755, "objects": 0o700, "refs": 0o700, "oath": 0o700, "packed-refs": 0o600} {
		equal(t, "mode of "+name, must(os.Stat(filepath.Join(prepared, name))).Mode().Perm(), want)
	}
}

func TestAJournalThatTurnsPrivateStaysSo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	t.Parallel()
	j := create(t, Options{})
	fill(t, j, 3)
	ok(t, j.Close())
	wantPrivate(t, filepath.Join(j.Dir(), "objects"))
	ok(t, filepath.WalkDir(j.Dir(), func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o755) }))
	dir, outside := j.Dir(), filepath.Join(t.TempDir(), "policy.json")
	ok(t, os.WriteFile(outside, nil, 0o600))
	ok(t, os.Chmod(outside, 0o644))
	ok(t, os.Symlink(outside, filepath.Join(dir, "policy.json")))
	ok(t, must(Create(dir, Options{Private: true})).Close())
	wantPrivate(t, dir)
	equal(t, "mode of a file outside", must(os.Stat(outside)).Mode().Perm(), 0o644)

	replica := must(Follow(t.Context(), t.TempDir(), dir, Options{Private: true}))
	// This writer is not told, and its packs are large enough for git to roll them up.
	j = must(Open(dir, Options{largePack: 1}))
	for range 2 * repack.MaxLargePacks {
		fill(t, j, 1)
	}
	ok(t, j.Repack(t.Context()))
	ok(t, j.Close())
	wantPrivate(t, dir)
	ok(t, replica.Sync(t.Context()))
	ok(t, replica.Close())
	wantPrivate(t, replica.Dir())
	journaltest.Git(t, dir, "repack", "-a", "-d")
	wantPrivate(t, dir)
}
