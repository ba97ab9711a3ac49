package gitjournal

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	ok(t, os.MkdirAll(filepath.Dir(path), 0o700))
	ok(t, os.WriteFile(path, []byte(text), 0o700))
}

func TestWhatGitAcceptsIsRead(t *testing.T) {
	source := filled(t, 3)
	git := journaltest.Git
	layouts := map[string]func(t *testing.T) string{
		"maintenance": func(t *testing.T) string {
			dir := t.TempDir()
			git(t, dir, "init", "--bare")
			git(t, dir, "fetch", source, "journal:journal")
			git(t, dir, "maintenance", "run", "--task=loose-objects")
			git(t, dir, "maintenance", "run", "--task=loose-objects")
			return dir
		},
		"nested alternates": func(t *testing.T) string {
			dir := source
			for range 3 {
				next := t.TempDir()
				git(t, "", "clone", "--shared", dir, next)
				dir = next
			}
			return dir
		},
		"index of version 1": func(t *testing.T) string { return journaltest.Clone(t, source, "-c", "pack.indexVersion=1") },
		"strays": func(t *testing.T) string {
			dir := copied(t, source)
			for _, name := range []string{"refs/oath/.DS_Store", "objects/pack/._pack-1.idx", "objects/pack/._pack-1.pack", "objects/pack/pack-2.idx", "objects/pack/tmp_pack_3"} {
				writeFile(t, filepath.Join(dir, name), "stray")
			}
			return dir
		},
		"reftable": func(t *testing.T) string {
			journaltest.NeedGit(t, 45)
			return journaltest.Clone(t, source, "--ref-format=reftable", "--mirror")
		},
		"reftable work tree": func(t *testing.T) string {
			journaltest.NeedGit(t, 45)
			dir := filepath.Join(t.TempDir(), "linked")
			git(t, journaltest.Clone(t, source, "--ref-format=reftable"), "worktree", "add", "--detach", dir)
			return dir
		},
	}
	journaltest.EachGit(t, func(t *testing.T) {
		for name, layout := range layouts {
			t.Run(name, func(t *testing.T) {
				dir := layout(t)
				verified(t, dir)
				equal(t, "entries", headSeq(reopen(t, dir)), 3)
			})
		}
	})
}

func TestWhatCannotBeWrittenIsLeftAlone(t *testing.T) {
	journaltest.EachGit(t, func(t *testing.T) {
		for _, c := range []struct {
			option, want string
			minor        int
		}{{"--object-format=sha256", "sha256 ids", 29}, {"--ref-format=reftable", "git refs migrate", 45}} {
			journaltest.NeedGit(t, c.minor)
			dir := t.TempDir()
			journaltest.Git(t, dir, "init", "--bare", c.option)
			_, err := Create(dir, Options{})
			wantError(t, err, nil, c.want)
			_, err = os.Stat(filepath.Join(dir, repo.OwnFolder))
			wantError(t, err, os.ErrNotExist, "")
		}
	})
}

func TestMergingKeepsMultiPackIndexesValid(t *testing.T) {
	journaltest.EachGit(t, func(t *testing.T) {
		for _, options := range [][]string{nil, {"--incremental"}} {
			if options != nil {
				journaltest.NeedGit(t, 47)
			}
			dir := nearlyDue(t)
			journaltest.Git(t, dir, append([]string{"multi-pack-index", "write"}, options...)...)
			j := reopen(t, dir)
			fill(t, j, 1)
			fill(t, j, 1)
			ok(t, j.Close())
			equal(t, "merged", packCount(dir) < repack.MaxSmallPacks, true)
			sound(t, dir)
		}
	})
}

func TestGitIgnoresTheUsersSettingsAndHidesTokens(t *testing.T) {
	journaltest.EachGit(t, func(t *testing.T) {
		home, primary := t.TempDir(), create(t, Options{})
		fill(t, primary, 2)
		writeFile(t, filepath.Join(home, "hooks", "reference-transaction"), "#!/bin/sh\nexit 1\n")
		writeFile(t, filepath.Join(home, "config"), "[core]\nhooksPath = "+home+"/hooks\n[protocol]\nallow = never\n"+
			"[transfer]\nhideRefs = refs/heads\n[http]\nextraHeader = X-Proxy: yes\n[safe]\ndirectory = /it's\n")
		t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(home, "config"))
		var shown atomic.Bool
		upload := primary.UploadPack()
		url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "hidden@token" || r.Header.Get("X-Proxy") != "yes" {
				w.Header().Set("WWW-Authenticate", "Basic")
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
				if args, _ := os.ReadFile(path); strings.Contains(string(args), r.Host) && strings.Contains(string(args), "hidden") {
					shown.Store(true)
				}
			}
			upload.ServeHTTP(w, r)
		}))
		opts := unpolled
		opts.Mirror = bare(t)
		replica := must(Follow(t.Context(), t.TempDir(), strings.Replace(url, "://", "://git:hidden%40token@", 1), opts))
		ok(t, replica.Close())
		equal(t, "mirrored entries", headSeq(reopen(t, opts.Mirror)), 2)
		equal(t, "a process showed the token", shown.Load(), false)
	})
}

func TestCommitterAddress(t *testing.T) {
	_, err := Create(t.TempDir(), Options{Committer: "a> 1 +0000\n@b"})
	wantError(t, err, nil, "committer's address")
	j := create(t, Options{Committer: "bot@example.com"})
	must(add(j, Draft{Kind: "old"}))
	must(add(j, Draft{Kind: "new", Format: 2}))
	must(add(reopen(t, j.Dir()), Draft{Kind: "later"}))
	own := must(j.Tip()).head.email()
	equal(t, "addresses", journaltest.Git(t, j.Dir(), "log", "-3", "--format=%ce"), "bot@example.com\nbot@example.com\n"+own)
	ok(t, j.Close())
	sound(t, j.Dir())
}
