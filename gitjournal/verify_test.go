package gitjournal

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

func TestVerifyVisitsEveryEntry(t *testing.T) {
	j := reopen(t, filled(t, 300))
	tip := must(j.Tip())
	for _, since := range []*Checkpoint{nil, new(must(tip.At(250)).Head().Checkpoint()), new(tip.Head().Checkpoint())} {
		var mu sync.Mutex
		var seen []uint64
		report := must(j.Verify(t.Context(), VerifyOptions{Since: since}, func(step Step) {
			if seq := step.Entry.Seq; !step.Entry.Own() && (len(step.Changes) != 5 || step.Before.Head().Seq != seq-1 || step.After.Head().Seq != seq) {
				t.Errorf("step %+v", step)
			}
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, step.Entry.Seq)
		}))
		want := 301
		if since != nil {
			want = int(300 - since.Seq)
		}
		slices.Sort(seen)
		equal(t, "visits", len(seen), want)
		equal(t, "entries visited", len(slices.Compact(seen)), want)
		equal(t, "checked", report.Checked, uint64(want))
		equal(t, "findings", len(report.Findings), 0)
		equal(t, "head", report.Head, tip.Head().Checkpoint())
		equal(t, "first key", report.FirstKey.Equal(tip.Head().Key), true)
	}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := j.Verify(ctx, VerifyOptions{}, func(Step) { cancel() })
	wantError(t, err, context.Canceled, "")
}

func TestTamperingWithoutTheKey(t *testing.T) {
	original := filled(t, 5)
	replace := func(old, with string) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			journaltest.EditCommit(t, dir, 3, func(text string) string { return strings.Replace(text, old, with, 1) })
		}
	}
	setRef := func(name string, seq int) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			journaltest.Git(t, dir, "update-ref", name, journaltest.Commits(t, dir)[seq])
		}
	}
	for name, c := range map[string]struct {
		tamper func(t *testing.T, dir string)
		seq    uint64
		fault  Fault
		text   string
	}{
		"trailer":      {replace("Status: accepted", "Status: blocked"), 3, FaultSignature, "store's signature"},
		"author":       {replace("author spec-agent", "author body-agent"), 3, FaultSignature, "store's signature"},
		"next link":    {replace("put name3", "put name4"), 4, FaultChain, "signed to follow"},
		"extra header": {replace("\ngpgsig", "\nencoding x\ngpgsig"), 3, FaultUnreadable, "line 5"},
		"later format": {replace("Format: 1", "Format: 9"), 3, FaultUnreadable, "format \"9\" needs a newer oath"},
		"entry removed": {func(t *testing.T, dir string) {
			journaltest.EditCommit(t, dir, 3, func(string) string { return "" })
		}, 4, FaultChain, "follows entry 2"},
		"file changed": {func(t *testing.T, dir string) { journaltest.EditFile(t, dir, 3, namePath(3), []byte("x")) }, 3, FaultTree, namePath(3)},
		"file removed": {func(t *testing.T, dir string) { journaltest.EditFile(t, dir, 5, namePath(1), nil) }, 5, FaultTree, namePath(1)},
		"commit by hand": {func(t *testing.T, dir string) {
			journaltest.Git(t, dir, "update-ref", Branch, journaltest.Git(t, dir, "commit-tree", "-p", "HEAD", "-m", "fix", "HEAD^{tree}"))
		}, 6, FaultUnreadable, "not a journal entry"},
		"null branch": {func(t *testing.T, dir string) {
			ok(t, os.WriteFile(filepath.Join(dir, Branch), []byte(CommitID{}.String()), 0o600))
		}, 0, FaultUnreadable, "missing"},
		"another branch shown": {func(t *testing.T, dir string) {
			journaltest.Git(t, dir, "branch", "main", journaltest.Git(t, dir, "commit-tree", "-p", "HEAD", "-m", "fix", "HEAD^{tree}"))
			journaltest.Git(t, dir, "symbolic-ref", "HEAD", "refs/heads/main")
		}, 5, FaultRef, "git shows refs/heads/main"},
		"grafts": {func(t *testing.T, dir string) {
			ok(t, os.MkdirAll(filepath.Join(dir, "info"), 0o700))
			ok(t, os.WriteFile(filepath.Join(dir, "info", "grafts"), []byte(journaltest.Commits(t, dir)[3]+"\n"), 0o600))
		}, 5, FaultRef, "info/grafts"},
		"ref leads":        {setRef(Branch, 4), 5, FaultRef, "leads the branch"},
		"ref misdirected":  {setRef("refs/oath/names/"+Key("name1"), 2), 2, FaultRef, "did not ask for it"},
		"replacement refs": {setRef("refs/replace/"+strings.Repeat("1", 40), 2), 5, FaultRef, "something other"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copied(t, original)
			c.tamper(t, dir)
			wantFinding(t, findings(t, dir, VerifyOptions{}), c.seq, c.fault, c.text)
		})
	}
}

func TestAppendRefusesAnAmendedTip(t *testing.T) {
	dir := filled(t, 2)
	journaltest.EditFile(t, dir, 2, "extra", []byte("x"))
	_, err := reopen(t, dir).Append(t.Context(), increment)
	wantError(t, err, ErrDamaged, "entry 2")
}

// forge appends an entry that no honest writer would, and signs it properly.
func forge(t *testing.T, dir string, draft Draft, bend func(tx *Tx, c *commit)) {
	j := reopen(t, dir)
	must(j.Append(t.Context(), func(tx *Tx) error {
		if err := tx.add(draft); err != nil {
			return err
		}
		c := tx.tip.head
		bend(tx, c)
		object, err := c.sign(tx.key)
		tx.objects.add(c.id(), object, "")
		return err
	}))
	ok(t, j.Close())
}

func stage(tx *Tx, object gitdb.Object) gitdb.ID {
	tx.objects.add(object.ID(), object, "")
	return object.ID()
}

// withEntry forges a root tree that has one more entry at its end, or in place of its last.
func withEntry(mode, name string, content gitdb.Object, replace bool) func(*Tx, *commit) {
	return func(tx *Tx, c *commit) {
		entries := must(gitdb.ReadTree(nil, tx.objects, c.tree))
		if replace {
			entries = entries[:len(entries)-1]
		}
		entries = append(entries, gitdb.TreeEntry{Mode: []byte(mode), Name: []byte(name), ID: stage(tx, content)})
		c.tree = stage(tx, gitdb.EncodeTree(entries))
	}
}

func TestTamperingWithTheKey(t *testing.T) {
	original := filled(t, 5)
	fifth := must(reopen(t, original).Tip()).Head().Checkpoint()
	blob := gitdb.Object{Type: gitdb.Blob, Data: []byte("x")}
	id := blob.ID()
	folder := gitdb.Object{Type: gitdb.Tree, Data: append([]byte("100644 f\x00"), id[:]...)}
	plain := Draft{Kind: "put", Files: []File{{"z", blob.Data}}}
	stranger := keyring{{Key: publicKey(fixedKey)}}
	takeover := keyDraft(KindAdmitKey, "admit", stranger)
	takeover.Fields = []Field{{fieldKey, Digest(stranger[0].Key).String()}}
	asIs := func(*Tx, *commit) {}
	for name, c := range map[string]struct {
		draft Draft
		bend  func(*Tx, *commit)
		fault Fault
		text  string
	}{
		"unsigned file":   {plain, withEntry("100644", "zz", blob, false), FaultTree, "not those that were signed"},
		"executable":      {plain, withEntry("100755", "z", blob, true), FaultTree, "mode"},
		"symlink":         {plain, withEntry("120000", "z", blob, true), FaultTree, "mode"},
		"submodule":       {plain, withEntry("160000", "zz", blob, false), FaultTree, "mode"},
		"padded mode":     {plain, withEntry("040000", "zz", folder, false), FaultTree, "mode"},
		"empty folder":    {plain, withEntry("40000", "zz", gitdb.Object{Type: gitdb.Tree}, false), FaultTree, "empty"},
		"name twice":      {plain, withEntry("100644", "z", blob, false), FaultTree, "twice"},
		"file and folder": {plain, withEntry("40000", "z", folder, false), FaultTree, "twice"},
		"unsorted":        {plain, withEntry("100644", "a", blob, false), FaultTree, "unsorted"},
		"slash in a name": {plain, withEntry("100644", "zz/a", blob, false), FaultTree, "not a path"},
		"tree as a file":  {plain, withEntry("100644", "zz", folder, false), FaultTree, "is a tree"},
		"skip link":       {plain, func(_ *Tx, c *commit) { c.skip = c.parent }, FaultChain, "link to entry 3"},
		"chain link":      {plain, func(_ *Tx, c *commit) { c.Prev[0]++ }, FaultChain, "signed to follow"},
		"store id":        {plain, func(_ *Tx, c *commit) { c.Store = strings.Repeat("0", 32) }, FaultChain, "belongs to journal"},
		"stranger's key":  {plain, func(tx *Tx, _ *commit) { tx.key = fixedKey }, FaultKey, "never admitted"},
		"keys in a put":   {keyDraft("put", "put", stranger), asIs, FaultKey, "changes journal-keys"},
		"keys replaced":   {takeover, asIs, FaultKey, "and nothing else"},
		"second init":     {keyDraft(KindInit, "init", stranger), asIs, FaultKey, "entry 0, and no other"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copied(t, original)
			forge(t, dir, c.draft, c.bend)
			for _, since := range []*Checkpoint{nil, &fifth} {
				wantFinding(t, findings(t, dir, VerifyOptions{Since: since}), 6, c.fault, c.text)
			}
		})
	}
}

func TestSinceChecksTheRefsOfItsEntries(t *testing.T) {
	dir := filled(t, 5)
	since := VerifyOptions{Since: new(must(must(reopen(t, dir).Tip()).At(3)).Head().Checkpoint())}
	for _, name := range []string{"name1", "name5"} {
		journaltest.Git(t, dir, "update-ref", nameRefPrefix+"names/"+Key(name), journaltest.Commits(t, dir)[2])
	}
	journaltest.Git(t, dir, "pack-refs", "--all")
	found := findings(t, dir, since)
	equal(t, "findings", len(found), 1)
	wantFinding(t, found, 2, FaultRef, Key("name5"))
}

func TestOneGapIsOneFinding(t *testing.T) {
	dir := filled(t, 20)
	ok(t, os.WriteFile(filepath.Join(dir, Branch), []byte(strings.Repeat("1", 40)), 0o600))
	equal(t, "findings", len(findings(t, dir, VerifyOptions{})), 1)
}

func TestHistoryMustStartAtEntryZero(t *testing.T) {
	dir := filled(t, 2)
	forge(t, dir, Draft{Kind: "put"}, func(_ *Tx, c *commit) { c.parent = gitdb.ID{} })
	wantFinding(t, findings(t, dir, VerifyOptions{}), 0, FaultUnreadable, "lacks its tree or its parent")
}

func TestCheckpointsAndTrust(t *testing.T) {
	dir, home := filled(t, 4), t.TempDir()
	older := copied(t, dir)
	j := reopen(t, dir)
	fill(t, j, 2)
	if must(j.LastAudit(home)) != nil {
		t.Fatal("a memory on first use")
	}
	ok(t, j.SaveAudit(home, must(j.Verify(t.Context(), VerifyOptions{}, nil))))
	ok(t, j.Close())
	recalled := func(dir string) VerifyOptions { return must(reopen(t, dir).LastAudit(home)).Options() }
	known := recalled(dir)
	equal(t, "findings", len(findings(t, journaltest.Clone(t, dir), known)), 0)

	behind := reopen(t, older)
	ok(t, behind.SaveAudit(home, must(behind.Verify(t.Context(), VerifyOptions{}, nil))))
	wantFinding(t, findings(t, older, recalled(older)), 4, FaultRollback, "reached entry 6")
	wantFinding(t, findings(t, older, VerifyOptions{Since: known.Expect}), 4, FaultRollback, "reached entry 6")

	for range 3 {
		must(behind.Append(t.Context(), increment))
	}
	wantFinding(t, findings(t, older, recalled(older)), 6, FaultFork, "rewritten")
	wantFinding(t, findings(t, older, VerifyOptions{Since: known.Expect}), 6, FaultFork, "rewritten")

	journaltest.EditFile(t, dir, 6, "extra", []byte("x")) // The digest stays the same.
	wantFinding(t, findings(t, dir, VerifyOptions{Since: known.Expect}), 6, FaultSignature, "git signature")

	ok(t, os.RemoveAll(dir))
	ok(t, os.Rename(filled(t, 7), dir))
	found := findings(t, dir, recalled(dir))
	wantFinding(t, found, 7, FaultOtherStore, known.Expect.Store)
	wantFinding(t, found, 7, FaultUntrusted, "trusted key")
	wantError(t, j.SaveAudit(home, Report{Findings: found}), nil, "verified")
}

func TestKeys(t *testing.T) {
	j := create(t, Options{})
	other := reopen(t, j.Dir())
	fill(t, other, 1)
	first := must(j.Tip()).Head().Key
	retired := must(repo.ReadKey(j.opts.KeyFile))
	wantError(t, j.RetireKey(t.Context(), first), nil, "last active key")
	wantError(t, j.AdmitKey(t.Context(), append([]byte{1}, make([]byte, 31)...)), nil, "not a usable")
	wantError(t, j.AdmitKey(t.Context(), []byte("short")), nil, "not a usable")

	second := must(j.RotateKey(t.Context()))
	equal(t, "another process switches keys", must(add(other, Draft{Kind: "put"})).Key.Equal(second), true)
	wantError(t, j.AdmitKey(t.Context(), first), nil, "admitted before")

	// Anyone can admit a key. Only its own signature vouches for a history.
	ok(t, j.AdmitKey(t.Context(), publicKey(fixedKey)))
	trusting := func(key ed25519.PublicKey) []Finding {
		return findings(t, j.Dir(), VerifyOptions{Trust: []ed25519.PublicKey{key}})
	}
	equal(t, "findings", len(trusting(first))+len(trusting(second)), 0)
	wantFinding(t, trusting(publicKey(fixedKey)), 5, FaultUntrusted, "")

	ok(t, errors.Join(j.Close(), other.Close()))
	j = reopen(t, j.Dir())
	forged := copied(t, j.Dir())
	forge(t, forged, Draft{Kind: "put"}, func(tx *Tx, _ *commit) { tx.key = retired })
	wantFinding(t, findings(t, forged, VerifyOptions{}), 6, FaultKey, "retired")

	ok(t, j.RetireKey(t.Context(), second))
	_, err := j.Append(t.Context(), increment)
	wantError(t, err, ErrNoKey, "does not admit")
}

// Whichever byte of a pack or index is wrong, a reader gets either the right
// data or an error that says the repository is damaged.
func TestCorruptFiles(t *testing.T) {
	t.Parallel()
	j := create(t, Options{})
	for range 2 {
		must(j.Append(t.Context(), func(tx *Tx) error { return errors.Join(increment(tx), increment(tx)) }))
	}
	fill(t, j, 1)
	ok(t, j.Close())
	dir := j.Dir()
	journaltest.Git(t, dir, "repack", "-adf", "--no-write-bitmap-index")
	stride := 47
	if soak {
		stride = 1
	}
	for _, path := range must(filepath.Glob(filepath.Join(dir, "objects", "pack", "pack-*"))) {
		intact := must(os.ReadFile(path))
		ok(t, os.Chmod(path, 0o600))
		for i := 0; i < len(intact); i += stride {
			flipped := bytes.Clone(intact)
			flipped[i] ^= 0x81
			for _, content := range [][]byte{flipped, intact[:i]} {
				ok(t, os.WriteFile(path, content, 0o600))
				if !readsDamage(t, dir) && filepath.Ext(path) != ".rev" {
					t.Errorf("damage at byte %d of %s went unnoticed", i, path)
				}
			}
		}
		ok(t, os.WriteFile(path, intact, 0o600))
	}
}

func readsDamage(t *testing.T, dir string) bool {
	j := must(Open(dir, Options{}))
	defer func() { ok(t, j.Close()) }()
	damaged := len(must(j.Verify(t.Context(), VerifyOptions{}, nil)).Findings) > 0
	tip, err := j.Tip()
	var data []byte
	if err == nil {
		data, err = tip.Read("counter")
	}
	if err == nil && string(data) != "4" || err != nil && (!damaged || !errors.Is(err, ErrDamaged) || errors.Is(err, fs.ErrNotExist)) {
		t.Fatalf("read %q, %v; findings: %v", data, err, damaged)
	}
	return damaged
}

func TestFormatNeverGoesDown(t *testing.T) {
	dir := filled(t, 2)
	for _, format := range []int{2, 1, 0} {
		added := must(reopen(t, dir).Append(t.Context(), func(tx *Tx) error { return tx.Add(Draft{Kind: "put", Format: format}) }))
		equal(t, "format", added[0].Format, 2)
	}
	equal(t, "findings", len(findings(t, dir, VerifyOptions{})), 0)
	forge(t, dir, Draft{Kind: "put"}, func(_ *Tx, c *commit) { c.Format = 1 })
	wantFinding(t, findings(t, dir, VerifyOptions{}), 6, FaultChain, "goes back to format 1")
}
