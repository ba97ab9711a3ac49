package recovery

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oath/gitjournal"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

func TestBackupAndRestore(t *testing.T) {
	t.Parallel()
	j, backup := create(t, gitjournal.Options{}), filepath.Join(t.TempDir(), "backup")
	fill(t, j, 2)
	equal(t, "key in the first backup", must(Backup(t.Context(), j, backup, BackupOptions{})).HasKey, false)
	must(j.RotateKey(t.Context()))
	equal(t, "second backup", *must(Backup(t.Context(), j, backup, BackupOptions{Secrets: true})), Copied{Head: must(j.Tip()).Head().Checkpoint(), HasKey: true})
	wantError(t, reopen(t, backup).CheckWrites(t.Context()), gitjournal.ErrCopy, "is a backup")
	_, err := Backup(t.Context(), j, create(t, gitjournal.Options{}).Dir(), BackupOptions{})
	wantError(t, err, nil, "no backup")

	clone := journaltest.Clone(t, j.Dir())
	fill(t, j, 1)
	journaltest.Git(t, clone, "fetch")
	dir := filepath.Join(t.TempDir(), "restored")
	stranger, _, _ := ed25519.GenerateKey(nil)
	_, err = Restore(t.Context(), dir, []string{clone}, RestoreOptions{Trust: []ed25519.PublicKey{stranger}})
	wantError(t, err, gitjournal.ErrRefused, "trusted key")
	equal(t, "from the clone", *must(Restore(t.Context(), dir, []string{clone}, RestoreOptions{})), Copied{Head: must(j.Tip()).Head().Checkpoint()})
	equal(t, "key from the backup", must(Restore(t.Context(), dir, []string{backup}, RestoreOptions{})).HasKey, true)
	restored := reopen(t, dir)
	takes(t, restored)
	ok(t, restored.Close())
	sound(t, dir)
	equal(t, "the name ref", journaltest.Git(t, dir, "rev-parse", "refs/oath/notes/last"), journaltest.Git(t, dir, "rev-parse", gitjournal.Branch))

	fill(t, j, 2)
	_, err = Restore(t.Context(), dir, []string{j.Dir()}, RestoreOptions{})
	wantError(t, err, gitjournal.ErrRewritten, "different entries")
}

func TestAConfigThatGitCannotParseIsReportedAndRepaired(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	j := closing(t, must(gitjournal.Create(dir, gitjournal.Options{Private: true})))
	ok(t, os.WriteFile(filepath.Join(dir, "config"), make([]byte, 100), 0o600))
	_, err := j.CheckRemotes(t.Context())
	wantError(t, err, gitjournal.ErrDamaged, "is torn")
	must(Repair(t.Context(), dir))
	must(j.CheckRemotes(t.Context()))
	sound(t, dir)
	equal(t, "git keeps it private", strings.Contains(string(must(os.ReadFile(filepath.Join(dir, "config")))), "sharedRepository"), true)
}

func TestAStoreFromABackupIsPrivateWhereverItIsMade(t *testing.T) {
	t.Parallel()
	backup, empty, failed, used := filepath.Join(t.TempDir(), "b"), t.TempDir(), t.TempDir(), t.TempDir()
	must(Backup(t.Context(), closing(t, must(gitjournal.Create(t.TempDir(), gitjournal.Options{}))), backup, BackupOptions{}))
	if _, err := Restore(t.Context(), failed, []string{backup + "-mistyped"}, RestoreOptions{}); err == nil {
		t.Fatal("it restored from nothing")
	}
	ok(t, os.WriteFile(filepath.Join(used, "notes"), nil, 0o600))
	for _, dir := range []string{empty, failed, used} {
		ok(t, os.Chmod(dir, 0o755))
		must(Restore(t.Context(), dir, []string{backup}, RestoreOptions{}))
		equal(t, "private", repo.IsPrivate(dir), true)
	}
}

func TestRepair(t *testing.T) {
	t.Parallel()
	source := t.TempDir()
	j := closing(t, must(gitjournal.Create(source, gitjournal.Options{})))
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
		"the branch is cut short":  {cut: gitjournal.Branch, want: 4},
		"the config is cut short":  {cut: "config", want: 4},
		"HEAD is cut short":        {cut: "HEAD", want: 4},
		"only objects are left":    {removed: []string{"HEAD", "config", "refs"}, want: 4},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "copy")
			ok(t, os.CopyFS(dir, os.DirFS(source)))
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

func TestAUserWhoseGitMakesReftablesCanRestoreAndWrite(t *testing.T) {
	journaltest.EachGit(t, func(t *testing.T) {
		journaltest.NeedGit(t, 46)
		t.Setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
		home, remote := t.TempDir(), t.TempDir()
		ok(t, os.WriteFile(filepath.Join(home, "config"), []byte("[init]\ndefaultRefFormat = reftable\n"), 0o600))
		t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
		journaltest.Git(t, remote, "init", "--bare", "--ref-format=reftable", "--initial-branch=journal")
		lost := create(t, gitjournal.Options{Mirror: remote})
		fill(t, lost, 2)
		ok(t, lost.Close())

		for _, opts := range []gitjournal.Options{{Mirror: remote}, {Origin: remote}} {
			clone, dir := journaltest.Clone(t, remote, "--ref-format=reftable"), filepath.Join(t.TempDir(), "restored")
			must(Restore(t.Context(), dir, []string{clone}, RestoreOptions{KeyFile: gitjournal.PartsOf(lost).KeyFile}))
			restored := must(gitjournal.Open(dir, opts))
			takes(t, restored)
			must(Backup(t.Context(), restored, filepath.Join(t.TempDir(), "backup"), BackupOptions{Secrets: true}))
			ok(t, restored.Close())
			sound(t, dir)
		}
		equal(t, "entries at the remote", headSeq(reopen(t, remote)), 4)
		equal(t, "entries at a follower", headSeq(closing(t, must(gitjournal.Follow(t.Context(), t.TempDir(), remote, gitjournal.Options{})))), 4)
	})
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must unwraps a result that no test expects to fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t testing.TB, err, target error, text string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v; want %v with %q", err, target, text)
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func closing(t testing.TB, j *gitjournal.Journal) *gitjournal.Journal {
	t.Cleanup(func() { ok(t, j.Close()) })
	return j
}

func create(t testing.TB, opts gitjournal.Options) *gitjournal.Journal {
	return closing(t, must(gitjournal.Create(filepath.Join(t.TempDir(), "store.git"), opts)))
}

func reopen(t testing.TB, dir string) *gitjournal.Journal {
	return closing(t, must(gitjournal.Open(dir, gitjournal.Options{})))
}

func headSeq(j *gitjournal.Journal) uint64 { return must(j.Tip()).Head().Seq }

func fill(t testing.TB, j *gitjournal.Journal, count int) {
	t.Helper()
	for range count {
		must(j.Append(t.Context(), func(tx *gitjournal.Tx) error {
			return tx.Add(gitjournal.Draft{Kind: "note", Ref: "notes/last", Files: []gitjournal.File{{Path: "note", Data: []byte(rand.Text())}}})
		}))
	}
}

func takes(t *testing.T, j *gitjournal.Journal) {
	t.Helper()
	ok(t, j.CheckWrites(t.Context()))
	fill(t, j, 1)
}

// sound checks a journal with Verify and with git.
func sound(t testing.TB, dir string) {
	t.Helper()
	if found := must(reopen(t, dir).Verify(t.Context(), gitjournal.VerifyOptions{}, nil)).Findings; len(found) > 0 {
		t.Fatalf("findings: %v", found)
	}
	journaltest.Fsck(t, dir)
}
