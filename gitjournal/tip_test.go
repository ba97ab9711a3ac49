package gitjournal

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

func tamperingOf(t *testing.T, dir string) *Tampering {
	t.Helper()
	_, err := reopen(t, dir).Tip()
	tampering, found := errors.AsType[*Tampering](err)
	if !found || !errors.Is(err, ErrDamaged) {
		t.Fatalf("Tip gave error %v", err)
	}
	return tampering
}

// loosen turns the packs into loose objects, and returns where an object then is.
func loosen(t *testing.T, dir string) func(revision string) string {
	packs := filepath.Join(t.TempDir(), "pack")
	ok(t, os.Rename(filepath.Join(dir, "objects", "pack"), packs))
	for _, pack := range must(filepath.Glob(filepath.Join(packs, "*.pack"))) {
		unpack := journaltest.Command(dir, "unpack-objects")
		unpack.Stdin = strings.NewReader(string(must(os.ReadFile(pack))))
		ok(t, unpack.Run())
	}
	return func(revision string) string {
		id := journaltest.Git(t, dir, "rev-parse", revision)
		return filepath.Join(dir, "objects", id[:2], id[2:])
	}
}

func TestTipRefusesWhatDoesNotVerify(t *testing.T) {
	original := filled(t, 5)
	bent := func(bend func(*Tx, *commit)) func(*testing.T, string) {
		return func(t *testing.T, dir string) {
			forged := copied(t, dir) // Its own writer would take the entry for sound.
			forge(t, forged, Draft{Kind: "put"}, bend)
			journaltest.Git(t, dir, "fetch", "-q", forged, "journal:journal")
		}
	}
	for name, c := range map[string]struct {
		tamper      func(t *testing.T, dir string)
		first, last uint64
	}{
		"the last tree":   {func(t *testing.T, dir string) { journaltest.EditFile(t, dir, 5, namePath(1), []byte("x")) }, 5, 5},
		"an earlier tree": {func(t *testing.T, dir string) { journaltest.EditFile(t, dir, 2, namePath(1), []byte("x")) }, 2, 5},
		"entry 0":         {func(t *testing.T, dir string) { journaltest.EditFile(t, dir, 0, "x", []byte("x")) }, 0, 5},
		"a false number": {func(t *testing.T, dir string) {
			journaltest.EditCommit(t, dir, 4, func(text string) string { return strings.Replace(text, "Seq: 4", "Seq: 1", 1) })
		}, 4, 5},
		"an entry left out": {func(t *testing.T, dir string) { journaltest.EditCommit(t, dir, 3, func(string) string { return "" }) }, 3, 4},
		"a commit by hand": {func(t *testing.T, dir string) {
			journaltest.Git(t, dir, "update-ref", Branch, journaltest.Git(t, dir, "commit-tree", "-p", "HEAD", "-m", "fix", "HEAD^{tree}"))
		}, 6, 6},
		"a signed skip link": {bent(func(_ *Tx, c *commit) { c.skip = c.parent }), 6, 6},
		"a stranger's key":   {bent(func(tx *Tx, _ *commit) { tx.key = fixedKey }), 6, 6},
	} {
		for _, readBefore := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", read before: ", readBefore), func(t *testing.T) {
				dir := copied(t, original) // The copy has the private key too.
				if readBefore {
					equal(t, "head", headSeq(reopen(t, dir)), 5)
				}
				c.tamper(t, dir)
				for range 2 {
					tampering := tamperingOf(t, dir)
					equal(t, "entries at fault", [2]uint64{tampering.First, tampering.Last}, [2]uint64{c.first, c.last})
					equal(t, "nothing is sound", tampering.Sound == nil, c.first == 0)
				}
				if c.first > 0 {
					part := closing(t, must(Open(dir, Options{SoundPart: true})))
					equal(t, "the sound part", must(part.Tip()).Head().Commit.String(), journaltest.Commits(t, original)[c.first-1])
					_, err := part.Append(t.Context(), increment)
					wantError(t, err, ErrNoKey, "only for reading")
				}
				_, err := reopen(t, dir).Append(t.Context(), increment)
				wantError(t, err, ErrDamaged, "does not verify")
			})
		}
	}
}

// An object of entry 1 is taken away, so only a reader that skips that entry succeeds.
func TestTipVerifiesOnlyWhatIsNew(t *testing.T) {
	dir := filled(t, 5)
	clone := journaltest.Clone(t, dir, "--bare")
	equal(t, "head", headSeq(reopen(t, clone)), 5)
	writer := reopen(t, dir)
	fill(t, writer, 2)
	ok(t, writer.Close())
	journaltest.Git(t, clone, "fetch", "-q", "origin", "journal:journal")
	for _, folder := range []string{dir, clone} {
		ok(t, os.Remove(loosen(t, folder)("journal:"+namePath(1))))
		equal(t, "head", headSeq(reopen(t, folder)), 7)
		_, err := must(reopen(t, folder).Tip()).Read(namePath(1))
		wantError(t, err, ErrDamaged, "missing")
		equal(t, "the fault in a copy", tamperingOf(t, copied(t, folder)).First, 1)
	}
	journaltest.Rollback(t, clone, 4)
	equal(t, "an earlier head", headSeq(reopen(t, clone)), 4)
}

func TestSwapsAfterVerifyingChangeNoRead(t *testing.T) {
	dir := journaltest.Clone(t, filled(t, 5), "--bare")
	want := string(must(must(reopen(t, dir).Tip()).Read(namePath(2))))
	place, commits := loosen(t, dir), journaltest.Commits(t, dir)
	genuine, other := place("journal:"+namePath(2)), place("journal:"+namePath(3))
	journaltest.Git(t, dir, "update-ref", nameRefPrefix+"names/"+Key("name2"), commits[3])
	journaltest.Git(t, dir, "replace", "journal:"+namePath(2), "journal:"+namePath(3))
	journaltest.Git(t, dir, "replace", "--graft", commits[5], commits[1])
	tip := must(reopen(t, dir).Tip())
	equal(t, "the file", string(must(tip.Read(namePath(2)))), want)
	equal(t, "the parent", must(tip.Parent()).Head().Commit.String(), commits[4])

	borrowed := t.TempDir()
	ok(t, os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(borrowed+"\n"), 0o600))
	for _, path := range []string{genuine, strings.Replace(genuine, filepath.Join(dir, "objects"), borrowed, 1)} {
		ok(t, errors.Join(os.RemoveAll(genuine), os.MkdirAll(filepath.Dir(path), 0o700), os.Link(other, path)))
		_, err := must(reopen(t, dir).Tip()).Read(namePath(2))
		wantError(t, err, ErrDamaged, "does not match its id")
	}
}

func TestTheHomeIsOnlyACache(t *testing.T) {
	dir := filled(t, 3)
	file := filepath.Join(t.TempDir(), "file")
	ok(t, os.WriteFile(file, nil, 0o600))
	t.Setenv("HOME", "")
	for _, home := range []string{"", filepath.Join(file, "home"), filepath.Join(dir, "home")} {
		t.Setenv("OATH_HOME", home)
		j := reopen(t, dir)
		before := headSeq(j)
		fill(t, j, 1)
		ok(t, j.Close())
		equal(t, "head", headSeq(reopen(t, dir)), before+1)
	}

	// A home inside the folder may have come with it.
	journaltest.EditFile(t, dir, 6, "x", []byte("x"))
	j := reopen(t, dir)
	j.cacheDir = filepath.Join(dir, "home", cacheFolder, Key(j.repo.GitDir))
	j.noteVerified(must(j.unverifiedTip()).head)
	equal(t, "the entry at fault", tamperingOf(t, dir).First, 6)
}

func TestTheCacheIsBounded(t *testing.T) {
	home := t.TempDir()
	t.Setenv("OATH_HOME", home)
	for i := range maxCachedFolders {
		ok(t, os.MkdirAll(filepath.Join(home, cacheFolder, fmt.Sprint(i)), 0o700))
	}
	filled(t, 1)
	equal(t, "folders", len(must(os.ReadDir(filepath.Join(home, cacheFolder)))), maxCachedFolders/2+1)
}

func TestALostBranchIsNeverReplaced(t *testing.T) {
	original := filled(t, 3)
	for name, keep := range map[string]func(t *testing.T, dir string){
		"packed": func(*testing.T, string) {},
		"loose":  func(t *testing.T, dir string) { loosen(t, dir) },
		"borrowed": func(t *testing.T, dir string) {
			objects := filepath.Join(dir, "objects")
			ok(t, errors.Join(os.RemoveAll(objects), os.MkdirAll(filepath.Join(objects, "info"), 0o700)))
			ok(t, os.WriteFile(filepath.Join(objects, "info", "alternates"), []byte(filepath.Join(original, "objects")+"\n"), 0o600))
		},
		"without HEAD": func(t *testing.T, dir string) { ok(t, os.Remove(filepath.Join(dir, "HEAD"))) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "st[1]")
			ok(t, os.CopyFS(dir, os.DirFS(original)))
			keep(t, dir)
			for _, path := range []string{Branch, "packed-refs", nameRefPrefix, filepath.Join(repo.OwnFolder, watermarkFile)} {
				ok(t, os.RemoveAll(filepath.Join(dir, path)))
			}
			_, err := Create(dir, Options{})
			wantError(t, err, ErrDamaged, "number 3")
			if strings.Contains(err.Error(), "file HEAD") {
				ok(t, os.WriteFile(filepath.Join(dir, "HEAD"), []byte("ref: "+Branch+"\n"), 0o600))
			}
			journaltest.Git(t, dir, strings.Fields(regexp.MustCompile("`git (.*?)`").FindStringSubmatch(err.Error())[1])...)
			equal(t, "head", headSeq(reopen(t, dir)), 3)
		})
	}
	ok(t, errors.Join(os.RemoveAll(filepath.Join(original, "objects")), os.Remove(filepath.Join(original, Branch))))
	_, err := Create(original, Options{})
	wantError(t, err, ErrDamaged, "from a backup")
}

// The holder of the key can sign other trees under a digest that an auditor remembers.
func TestSinceChecksTheEarlierChain(t *testing.T) {
	dir := filled(t, 2)
	forge(t, dir, Draft{Kind: "put"}, withEntry("100644", "zz", gitdb.Object{Type: gitdb.Blob, Data: []byte("x")}, false))
	dir = copied(t, dir)
	since := must(reopen(t, dir).unverifiedTip()).Head().Checkpoint()
	wantFinding(t, findings(t, dir, VerifyOptions{Since: &since, CheckEarlierChain: true}), 3, FaultChain, "not those that were signed")
}

func TestAReplacedHistoryIsRefused(t *testing.T) {
	original, other := filled(t, 3), filled(t, 4)
	clone := journaltest.Clone(t, original, "--bare")
	must(reopen(t, clone).Tip())
	journaltest.Git(t, clone, "fetch", "-q", other, "+journal:journal")
	journaltest.Git(t, clone, "gc", "-q", "--prune=now")
	for range 2 { // Neither a refusal nor a check that trusts no key accepts it.
		if got := tamperingOf(t, clone); got.Sound != nil || got.First != 0 || !strings.Contains(got.Error(), "was replaced") {
			t.Fatalf("got %v", got)
		}
		if got := must(reopen(t, clone).Verify(t.Context(), VerifyOptions{}, nil)).Findings; len(got) != 1 || got[0].Fault != FaultUntrusted {
			t.Fatalf("got %v", got)
		}
	}
	key := must(reopen(t, other).Tip()).Head().Key
	must(reopen(t, clone).Verify(t.Context(), VerifyOptions{Trust: []ed25519.PublicKey{key}}, nil))
	must(reopen(t, clone).Tip())

	// A journal that this user starts again in a folder is their own.
	ok(t, os.RemoveAll(original))
	again := must(Create(original, Options{}))
	ok(t, errors.Join(again.Close(), os.Remove(filepath.Join(again.cacheDir, verifiedFile))))
	must(reopen(t, original).Tip())
}
