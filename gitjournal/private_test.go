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

func TestAJournalThatTurnsPrivateStaysSo(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	t.Parallel()
	j := create(t, Options{})
	fill(t, j, 3)
	ok(t, j.Close())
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
