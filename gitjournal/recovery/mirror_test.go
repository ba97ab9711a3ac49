package recovery

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"oath/gitjournal"
	"oath/testdata/journaltest"
)

func TestAJournalThatLacksItsMirrorsEntriesTakesNoWrites(t *testing.T) {
	t.Parallel()
	mirrored := gitjournal.Options{Mirror: bare(t)}
	j := create(t, mirrored)
	old := copied(t, j.Dir())
	fill(t, j, 2)
	ok(t, j.Close())
	refuses(t, create(t, mirrored), gitjournal.ErrBehind, "another store")
	refuses(t, reopen(t, old), gitjournal.ErrCopy, "--mirror")

	ok(t, os.Rename(mirrored.Mirror, mirrored.Mirror+".away"))
	refuses(t, closing(t, must(gitjournal.Open(old, mirrored))), gitjournal.ErrCopy, "--mirror")
	ok(t, os.Rename(mirrored.Mirror+".away", mirrored.Mirror))
	behind := must(gitjournal.Open(old, mirrored))
	refuses(t, behind, gitjournal.ErrBehind, "oath restore")
	ok(t, behind.Close())
	refuses(t, reopen(t, old), gitjournal.ErrBehind, "oath restore")

	equal(t, "restored entries", must(Restore(t.Context(), old, []string{mirrored.Mirror}, RestoreOptions{})).Head.Seq, 2)
	takes(t, closing(t, must(gitjournal.Open(old, mirrored))))
}

func TestAFolderThatStoodUnusedWritesOnlyOnceItsMirrorHasAnswered(t *testing.T) {
	t.Parallel()
	mirrored := gitjournal.Options{Mirror: bare(t), Interval: 5 * time.Millisecond}
	move := func(from, to string) { ok(t, os.Rename(mirrored.Mirror+from, mirrored.Mirror+to)) }
	first := create(t, mirrored)
	move("", ".away")
	takes(t, first) // It has run without a break since the mirror answered.
	beside := reopen(t, first.Dir())
	takes(t, beside)
	move(".away", "")
	ok(t, errors.Join(beside.Close(), first.Close()))
	ok(t, must(gitjournal.Open(first.Dir(), mirrored)).Close()) // It pushes what is left.

	elsewhere := filepath.Join(t.TempDir(), "second")
	must(Restore(t.Context(), elsewhere, []string{first.Dir()}, RestoreOptions{}))
	second := closing(t, must(gitjournal.Open(elsewhere, mirrored)))
	takes(t, second)
	ok(t, second.Close())

	refuses(t, reopen(t, first.Dir()), gitjournal.ErrBehind, "oath restore")
	move("", ".away")
	refuses(t, reopen(t, first.Dir()), gitjournal.ErrBehind, "has not answered")
	stale := closing(t, must(gitjournal.Open(first.Dir(), mirrored)))
	refuses(t, stale, gitjournal.ErrBehind, "has not answered")
	wantError(t, stale.Behind(), gitjournal.ErrBehind, "")
	current := closing(t, must(gitjournal.Open(elsewhere, mirrored)))
	refuses(t, current, gitjournal.ErrBehind, "has not answered")

	move(".away", "")
	eventually(t, "the current folder takes writes", func() bool { return current.CheckWrites(t.Context()) == nil })
	refuses(t, stale, gitjournal.ErrBehind, "")
}

func copied(t testing.TB, dir string) string {
	to := filepath.Join(t.TempDir(), "copy.git")
	ok(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func bare(t *testing.T) string {
	dir := t.TempDir()
	journaltest.Git(t, dir, "init", "--bare")
	return dir
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}

// refuses checks that a write and CheckWrites fail alike.
func refuses(t *testing.T, j *gitjournal.Journal, target error, text string) {
	t.Helper()
	wantError(t, j.CheckWrites(t.Context()), target, text)
	_, err := j.Append(t.Context(), func(tx *gitjournal.Tx) error { return tx.Add(gitjournal.Draft{Kind: "note"}) })
	wantError(t, err, nil, text)
}
