package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/bits"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

func TestStockGitReadsAndVerifies(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("git verify-commit needs ssh-keygen")
	}
	j := create(t, Options{Label: "team"})
	fill(t, j, 3)
	must(j.RotateKey(t.Context()))
	must(add(j, Draft{
		Kind: "put", Subject: "--- a\nOath-Status: forged", Author: " <evil>\n", Body: "---\nOath-Status: forged\n\nOath-Status: forged",
		Fields: []Field{{"Status", "blocked\nOath-Status: forged"}},
	}))
	signers := writeSigners(t, j)
	ok(t, j.Close())
	sound(t, j.Dir())

	clone := journaltest.Clone(t, j.Dir())
	sound(t, clone)
	journaltest.Git(t, clone, append([]string{"-c", "gpg.ssh.allowedSignersFile=" + signers, "verify-commit"}, journaltest.Commits(t, clone)...)...)
	equal(t, "status trailers", journaltest.Git(t, clone, "log", "-1", "--format=%(trailers:key=Oath-Status,valueonly)"), `blocked\nOath-Status: forged`)
	log := journaltest.Git(t, clone, "log", "-p")
	for _, want := range []string{"Author: spec-agent <", "    put name2: accepted\n", "\n+(defn name2 [] [(x Int)] Int\n", "Start the journal: team"} {
		if !strings.Contains(log, want) {
			t.Errorf("git log -p lacks %q:\n%s", want, log)
		}
	}
	if secret := must(os.ReadFile(j.opts.KeyFile)); strings.Contains(log, string(secret[:64])) {
		t.Error("the private key is in the history")
	}
}

func TestTreeMatchesAModel(t *testing.T) {
	j := create(t, Options{})
	paths := rapid.SampledFrom([]string{"a", "a-b", "a.b", "a0", "b/a", "b/c/d", "b/c/e", "b/c-d", "b-c", "b.c/x", "b0", "B"})
	discard := errors.New("discard")
	rapid.Check(t, func(rt *rapid.T) {
		edits := rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) File {
			return File{paths.Draw(rt, "path"), rapid.SampledFrom([][]byte{nil, nil, {}, []byte("x"), []byte("y")}).Draw(rt, "data")}
		}), 0, 6), 1, 5).Draw(rt, "edits")
		_, err := j.Append(t.Context(), func(tx *Tx) error {
			model := map[string]string{}
			for _, files := range edits {
				if err := tx.Add(Draft{Kind: "edit", Files: files}); err != nil {
					return err
				}
				if err := compareWithModel(tx.Snapshot(), model, files); err != nil {
					return err
				}
			}
			return discard
		})
		if !errors.Is(err, discard) {
			rt.Fatal(err)
		}
	})
	equal(t, "entries after discarded transactions", headSeq(j), 0)
}

func compareWithModel(s *Snapshot, model map[string]string, files []File) error {
	apply := func(to map[string]string, files []File) {
		for _, file := range files {
			if to[file.Path] = string(file.Data); file.Data == nil {
				delete(to, file.Path)
			}
		}
	}
	replayed, walked, changes := maps.Clone(model), map[string]string{}, must(s.Changes())
	apply(model, files)
	apply(replayed, changes)
	err := s.Walk("", func(path string, read func() ([]byte, error)) error {
		walked[path] = string(must(read()))
		return nil
	})
	delete(walked, KeysPath)
	if err != nil || !maps.Equal(walked, model) || !maps.Equal(replayed, model) ||
		!slices.IsSortedFunc(changes, byPath) || writesDigest(changes) != s.head.writes {
		return fmt.Errorf("walked %v (%w), changes %v, model %v", walked, err, changes, model)
	}
	return nil
}

type countingSource struct {
	gitdb.Source
	reads int
}

func (c *countingSource) Object(id gitdb.ID) (gitdb.Object, error) {
	c.reads++
	return c.Source.Object(id)
}

func TestAtAndRange(t *testing.T) {
	t.Parallel()
	const count = 600
	j := reopen(t, filled(t, count))
	source := &countingSource{Source: j.reader}
	tip := &Snapshot{j, source, must(j.Tip()).head}
	for seq := range uint64(count + 1) {
		source.reads = 0
		equal(t, "At", must(tip.At(seq)).Head().Seq, seq)
		if limit := min(3*bits.Len(count), int(count-seq)); source.reads > limit {
			t.Fatalf("At(%d) read %d commits, more than %d", seq, source.reads, limit)
		}
	}
	_, err := tip.At(count + 1)
	wantError(t, err, fs.ErrNotExist, "the last is 600")
	_, err = must(tip.At(6)).Read(namePath(7))
	wantError(t, err, fs.ErrNotExist, namePath(7))

	next := uint64(5)
	for s, err := range tip.Range(5, 1<<63) {
		ok(t, err)
		equal(t, "Range", s.Head().Seq, next)
		next++
	}
	equal(t, "end of Range", next, count+1)
	seventh := must(tip.At(7)).Head()
	equal(t, "Find by commit", must(tip.Find(seventh.Commit.String())).Seq, 7)
	equal(t, "Find by digest", must(tip.Find(seventh.Digest.String()[:12])).Seq, 7)
	_, err = tip.Find(Digest{}.String())
	wantError(t, err, fs.ErrNotExist, "")
}

func TestEntryRoundTripsThroughDisk(t *testing.T) {
	j := create(t, Options{})
	large := []byte(strings.Repeat("a long line\n", 100_000))
	written := must(add(j, Draft{
		Kind: "put", Subject: "s\xff", Body: "\n b \n\n", Author: "a <b>", Ref: "names/x",
		Fields: []Field{{"A", ""}, {"A", " \x00\\n\u202e"}}, Files: []File{{"empty", []byte{}}, {"large", large}},
	}))
	tip := must(reopen(t, j.Dir()).Tip())
	if !reflect.DeepEqual(tip.Head(), written) {
		t.Fatalf("read %+v\nwrote %+v", tip.Head(), written)
	}
	if want := []File{{"empty", []byte{}}, {"large", large}}; !reflect.DeepEqual(must(tip.Changes()), want) {
		t.Fatal("the changes are not the files written")
	}
}

func TestBadDraftsAreRefusedWhole(t *testing.T) {
	t.Parallel()
	j := create(t, Options{})
	must(add(j, Draft{Kind: "put", Files: []File{{"dir/file", []byte("x")}}}))
	file := func(path string) Draft { return Draft{Kind: "put", Files: []File{{path, []byte("x")}}} }
	for _, c := range []struct {
		draft Draft
		want  string
	}{
		{Draft{}, "kind"},
		{Draft{Kind: "a\nb"}, "kind"},
		{Draft{Kind: KindAdmitKey}, "belongs to the journal"},
		{Draft{Kind: "put", Ref: "names/../heads"}, "ref"},
		{Draft{Kind: "put", Ref: "names/a.lock"}, "ref"},
		{Draft{Kind: "put", Fields: []Field{{"seq", "1"}}}, "belongs to the journal"},
		{Draft{Kind: "put", Fields: []Field{{"A: b", "1"}}}, "field key"},
		{Draft{Kind: "put", Body: strings.Repeat("\x00", maxMessageSize/4)}, "the limit"},
		{file(KeysPath), "belongs to the journal"},
		{file(KeysPath + "/x"), "both a file and a folder"},
		{file("dir"), "both a file and a folder"},
		{file(".git/config"), "not a path"},
		{file("a//b"), "not a path"},
		{file("../a"), "not a path"},
		{file(strings.Repeat("a/", maxPathDepth) + "a"), "not a path"},
	} {
		_, err := j.Append(t.Context(), func(tx *Tx) error { return errors.Join(increment(tx), tx.Add(c.draft)) })
		wantError(t, err, nil, c.want)
	}
	equal(t, "entries", headSeq(j), 1)
	equal(t, "entries of an empty transaction", len(must(j.Append(t.Context(), addSamples(0)))), 0)
	ok(t, j.Close())
	equal(t, "stray objects", journaltest.Git(t, j.Dir(), "fsck", "--unreachable"), "")
}

func TestPanicReachesTheCaller(t *testing.T) {
	j := create(t, Options{})
	defer func() {
		if value := fmt.Sprint(recover()); !strings.Contains(value, "boom") {
			t.Errorf("recovered %q", value)
		}
		fill(t, j, 1)
		equal(t, "entries", headSeq(j), 1)
	}()
	must(j.Append(t.Context(), func(tx *Tx) error {
		_ = increment(tx)
		panic("boom")
	}))
}

func TestCancelWhileWaitingForTheLock(t *testing.T) {
	j := create(t, Options{})
	ok(t, j.repo.WithLock(repo.WriteLock, func(gitdb.Writer) error {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		_, err := j.Append(ctx, increment)
		wantError(t, err, context.Canceled, "")
		return nil
	}))
	equal(t, "entries", must(j.Append(t.Context(), increment))[0].Seq, 1)
	ok(t, j.Close())
	_, err := j.Append(t.Context(), increment)
	wantError(t, err, ErrClosed, "")
}

func TestCreate(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(dir, Options{})
	wantError(t, err, ErrNotFound, dir)
	equal(t, "files made by Open", len(must(os.ReadDir(dir))), 0)

	ok(t, os.WriteFile(filepath.Join(dir, "policy.json"), []byte("{}"), 0o600))
	var creators sync.WaitGroup
	for range 8 {
		creators.Go(func() { must(closing(t, must(Create(dir, Options{}))).Append(t.Context(), increment)) })
	}
	creators.Wait()
	equal(t, "entries of racing creators", counter(reopen(t, dir)), 8)

	bare := t.TempDir()
	journaltest.Git(t, bare, "init", "--bare")
	ok(t, must(Create(bare, Options{})).Close())
	equal(t, "gc.auto", journaltest.Git(t, bare, "config", "gc.auto"), "0")
	sound(t, bare)

	ok(t, os.Remove(filepath.Join(bare, Branch)))
	_, err = Create(bare, Options{})
	wantError(t, err, ErrDamaged, "no refs/heads/journal")

	project := t.TempDir()
	journaltest.Git(t, project, "init")
	_, err = Create(project, Options{})
	wantError(t, err, nil, "work tree")
}

func TestPrivateModes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	j := create(t, Options{Private: true})
	for range 2 * repack.MaxSmallPacks {
		fill(t, j, 1)
	}
	ok(t, j.Close())
	wantPrivate(t, j.Dir())
	equal(t, "mode of any key", must(os.Stat(create(t, Options{}).opts.KeyFile)).Mode().Perm(), 0o600)
}

func TestClones(t *testing.T) {
	t.Parallel()
	j := create(t, Options{})
	fill(t, j, 40)
	ok(t, j.Close())
	dir := j.Dir()
	for name, prepare := range map[string]func() string{
		"bare":   func() string { return journaltest.Clone(t, dir, "--bare") },
		"mirror": func() string { return journaltest.Clone(t, dir, "--mirror") },
		"shared": func() string { return journaltest.Clone(t, dir, "--local", "--shared") },
		"detached": func() string {
			clone := journaltest.Clone(t, dir)
			journaltest.Git(t, clone, "checkout", "--detach")
			journaltest.Git(t, clone, "branch", "-D", "journal")
			return clone
		},
		"linked work tree": func() string {
			tree := filepath.Join(t.TempDir(), "tree")
			journaltest.Git(t, journaltest.Clone(t, dir), "worktree", "add", "--detach", tree)
			return tree
		},
		"deltas by id": func() string {
			clone := journaltest.Clone(t, dir)
			journaltest.Git(t, clone, "-c", "repack.useDeltaBaseOffset=false", "repack", "-adf")
			return clone
		},
	} {
		clone := prepare()
		verified(t, clone)
		opened := reopen(t, clone)
		equal(t, name, headSeq(opened), 40)
		_, err := opened.Append(t.Context(), increment)
		wantError(t, err, ErrNoKey, "clone")
	}

	clone := journaltest.Clone(t, dir)
	opened := reopen(t, clone)
	fill(t, reopen(t, dir), 2)
	journaltest.Git(t, clone, "fetch") // So few objects arrive loose.
	equal(t, "after fetch", headSeq(opened), 40)
	equal(t, "what fetch brought", headSeq(closing(t, must(Open(clone, Options{Ref: "origin/journal"})))), 42)
	_, err := Open(clone, Options{Ref: "upstream/journal"})
	wantError(t, err, nil, `has no ref "upstream/journal"`)
	journaltest.Git(t, clone, "pull", "--ff-only")
	equal(t, "after pull", headSeq(opened), 42)
	verified(t, clone)

	shallow := journaltest.Clone(t, dir, "--depth=2")
	_, err = reopen(t, shallow).Tip()
	wantError(t, err, ErrDamaged, "git fetch --unshallow")
	wantFinding(t, findings(t, shallow, VerifyOptions{}), 40, FaultUnreadable, "git fetch --unshallow")
	partial := journaltest.Clone(t, dir, "--bare", "--filter=blob:none", "--upload-pack=git -c uploadpack.allowFilter upload-pack")
	wantFinding(t, findings(t, partial, VerifyOptions{}), 42, FaultTree, "without --filter")
	_, err = Open(filepath.Join(dir, "HEAD"), Options{})
	wantError(t, err, nil, "is a file")
}

func TestKey(t *testing.T) {
	for name, slug := range map[string]string{"List": "list", "<=": "x", "a.lock": "a-lock", "empty?": "empty", strings.Repeat("abc-", 20): "abc-abc-abc-abc-abc-abc"} {
		key := Key(name)
		equal(t, name, key[:len(key)-33], slug)
	}
	equal(t, "Key", Key("list"), "list-a330395cc0a53ad1207736546afff473")
	equal(t, "FanOut", FanOut("objects", "a813ff", "leaf"), "objects/a/8/1/3/leaf")
}
