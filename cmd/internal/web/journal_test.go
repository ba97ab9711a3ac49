package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"oath/gitjournal"
	"oath/guard/record"
	"oath/store"
	"oath/store/ledger"
	"oath/testdata/journaltest"
)

func TestEntryShowsItsDiffAndWhoSigned(t *testing.T) {
	f := newFixture(t)
	f.put(local("agent"), ledger.StatusAccepted, "(defn rate [] [] Int\n  5)")
	f.put(keyHolder(1), ledger.StatusAccepted, "(defn rate [] [] Int\n  7)")
	f.get("/journal/1").says("The store’s signature verifies", "rests on the store’s word").lacks("The author’s signature")
	f.get("/journal/2").says("The author’s signature verifies", "− 5)+ 7)", "bytes of binary data")
	f.get("/journal").says("store and author").lacks("does not verify")
}

func openPages(t *testing.T, dir string) reader {
	pages, opened, err := Open(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := opened.Close(); err != nil {
			t.Error(err)
		}
	})
	return reader{t, pages}
}

func TestTamperingShows(t *testing.T) {
	honest := newFixture(t)
	honest.put(local("build-agent"), ledger.StatusAccepted, `(defn one [] [] Int 1) (defn two [] [] Int 2) (defn three [] [] Int 3)`)
	for name, tamper := range map[string]func(t *testing.T, dir string){
		"text": func(t *testing.T, dir string) {
			journaltest.EditCommit(t, dir, 2, func(commit string) string { return strings.ReplaceAll(commit, "build-agent", "spec-agent") })
		},
		"file": func(t *testing.T, dir string) { journaltest.EditFile(t, dir, 2, "policy.json", []byte("{}")) },
		"amended": func(t *testing.T, dir string) {
			journaltest.Git(t, dir, "reset", "--hard", "HEAD~")
			journaltest.Git(t, dir, "commit", "--amend", "-m", "<script>alert(1)</script>")
			journaltest.Git(t, dir, "cherry-pick", "origin/journal")
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := journaltest.Clone(t, honest.dir)
			tamper(t, dir)
			r := openPages(t, dir)
			r.get("/journal/1").says("signature verifies")
			r.get("/journal/2").says("This entry does not verify").lacks("signature verifies")
			r.get("/journal/3").says("Do not rely on what it says").lacks("signature verifies")
			r.get("/").says("one").lacks("two", "three")
			if got := r.request(http.MethodGet, nameLink("two")).Code; got != http.StatusNotFound {
				t.Errorf("the page of an unverified definition has status %d", got)
			}
			for target, page := range r.crawl() {
				page.says("fails verification at entry 2", "up to entry 3", "stood at entry 1")
				requireInert(t, target, page.html)
			}
		})
	}
	t.Run("nothing is sound", func(t *testing.T) {
		r := openPages(t, journaltest.Clone(t, honest.dir, "--depth=2"))
		r.get("/journal/3").says("This entry rests on entry 1")
		for _, page := range r.crawl() {
			page.says("git fetch --unshallow", "No entry can be shown as true").lacks("✓", "signature verifies")
		}
	})
	t.Run("while it is served", func(t *testing.T) {
		dir := journaltest.Clone(t, honest.dir)
		r := fixtureOf(t, dir, must(store.Open(dir, store.Options{})))
		r.get("/").says("three")
		journaltest.Git(t, dir, "commit", "--amend", "--no-edit")
		r.get("/journal").says("fails verification at entry 3", "✗ does not verify")
		document{t, r.request(http.MethodGet, "/").Body.String()}.says("fails verification at entry 3").lacks("three")
	})
}

func TestLargeChangesAreCut(t *testing.T) {
	long := diffOf(gitjournal.File{Path: "a.oath", Data: []byte(strings.Repeat("x\n", maxDiffLines+7))}, nil)
	if len(long.Lines) != maxDiffLines || !strings.HasPrefix(long.Omitted, "7 more lines") {
		t.Errorf("%d lines, and %q", len(long.Lines), long.Omitted)
	}
	large := diffOf(gitjournal.File{Path: "a.oath"}, []byte(strings.Repeat("x", maxDiffBytes+1)))
	if large.Lines != nil || large.Change != "deleted" || !strings.HasPrefix(large.Omitted, "131,073 bytes") {
		t.Errorf("got %+v", large)
	}
}

func TestGuardRecord(t *testing.T) {
	journal := must(gitjournal.Create(filepath.Join(t.TempDir(), "record.git"), gitjournal.Options{Label: record.Label}))
	t.Cleanup(func() {
		if err := journal.Close(); err != nil {
			t.Error(err)
		}
	})
	r := reader{t, NewRecord(journal)}
	r.get("/").says("No call has been held yet")

	key := must(age.GenerateHybridIdentity())
	request := record.Facts{Subject: record.Subject{Server: "db", Tool: "<script>drop", Arguments: record.Digest{1}}}
	must(journal.Append(t.Context(), func(tx *gitjournal.Tx) error {
		must(record.Begin(tx, request, must(record.Seal([]byte(`{"table": "<img src=x>", "password": "[masked]"}`), key.Recipient(), nil))))
		return must(record.Begin(tx, request, nil)).Add(tx, record.Event{Kind: record.RefusedByGuard, Facts: record.Facts{Reason: "too many calls"}})
	}))
	calls := r.get("/").says("Open", "<script>drop", "requested", "All calls", "not run", "too many calls")
	r.get(calls.link(record.IDAt(1))).says("They are encrypted").lacks("[masked]")
	if err := os.WriteFile(filepath.Join(journal.Dir(), "..", record.KeyFile), []byte(key.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	r.get(calls.link(record.IDAt(1))).says(`"<img src=x>"`, "[masked]")
	r.get("/journal/1").says("The guard’s signature verifies", `"<img src=x>"`)
	r.get("/journal").says("refused by guard").lacks("does not verify")
	for target, page := range r.crawl() {
		requireInert(t, target, page.html)
	}

	clone := journaltest.Clone(t, journal.Dir())
	journaltest.Git(t, clone, "commit", "--amend", "--no-edit")
	openPages(t, clone).get("/").says("This record fails verification at entry 3", "Open").lacks("too many calls")
}

func BenchmarkPages(b *testing.B) {
	f := newFixture(b)
	var source strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&source, "(defn f%d [] [] Int %d) (defn busy [] [] Int (f%[1]d))", i, i)
	}
	f.put(keyHolder(1), ledger.StatusAccepted, source.String())
	for name, target := range map[string]string{
		"overview": "/", "definition": nameLink("busy"), "journal": "/journal", "history": "/journal?name=busy", "entry": "/journal/1000",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				reader{b, f.pages}.get(target)
			}
		})
	}
}
