package gitjournal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"oath/testdata/journaltest"
)

var soak = os.Getenv("OATH_SOAK") == "1"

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

func closing(t testing.TB, j *Journal) *Journal {
	t.Cleanup(func() { ok(t, j.Close()) })
	return j
}

func create(t testing.TB, opts Options) *Journal {
	return closing(t, must(Create(filepath.Join(t.TempDir(), "store.git"), opts)))
}

func reopen(t testing.TB, dir string) *Journal { return closing(t, must(Open(dir, Options{}))) }

// filled returns the folder of a closed journal with entries 1 to count.
func filled(t testing.TB, count int) string {
	j := create(t, Options{})
	fill(t, j, count)
	ok(t, j.Close())
	return j.Dir()
}

func copied(t testing.TB, dir string) string {
	to := filepath.Join(t.TempDir(), "copy.git")
	ok(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

func namePath(n uint64) string {
	key := Key(fmt.Sprint("name", n))
	return FanOut("names", key[len(key)-32:], key+".oath")
}

// sample is shaped like a store's entry: five small files under three fan-outs.
func sample(n uint64) Draft {
	name := fmt.Sprint("name", n)
	source := fmt.Sprintf("(defn %s [] [(x Int)] Int\n  (+ x %d)\n  (prop grows [(x Int)] (<= x (%s x))))\n", name, n, name)
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(source)))
	other := fmt.Sprintf("%x", sha256.Sum256([]byte(hash)))
	return Draft{
		Kind: "put", Subject: "put " + name + ": accepted", Author: "spec-agent", Ref: "names/" + Key(name),
		Fields: []Field{{"Status", "accepted"}, {"Name", name}, {"Object", hash}, {"Principal", "spec-agent"}, {"Auth", "token"}},
		Files: []File{
			{FanOut("objects", hash, hash), []byte("\x01\x02" + source[6:])},
			{FanOut("objects", hash, hash+".json"), fmt.Appendf(nil, `{"level":"tested","termination":"nonrecursive","props":[{"name":"grows","passed":200}],"seq":%d}`, n)},
			{namePath(n), []byte("; " + hash + "\n" + source)},
			{strings.TrimSuffix(namePath(n), ".oath") + ".json", fmt.Appendf(nil, `{"name":%q,"hash":%q,"revision":1,"seq":%d}`, name, hash, n)},
			{FanOut("index", other, other), fmt.Appendln(nil, n)},
		},
	}
}

func addSamples(count int) func(*Tx) error {
	return func(tx *Tx) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = tx.Add(sample(tx.NextSeq()))
		}
		return err
	}
}

func fill(t testing.TB, j *Journal, count int) {
	t.Helper()
	for ; count > 0; count -= 50 {
		_, err := j.Append(context.Background(), addSamples(min(count, 50)))
		ok(t, err)
	}
}

func add(j *Journal, draft Draft) (*Entry, error) {
	entries, err := j.Append(context.Background(), func(tx *Tx) error { return tx.Add(draft) })
	if err != nil {
		return nil, err
	}
	return entries[0], nil
}

// increment adds one to a counter, which ends up short if a write is lost or decided on a stale tip.
func increment(tx *Tx) error {
	data, err := tx.Read("counter")
	if errors.Is(err, fs.ErrNotExist) {
		data, err = []byte("0"), nil
	}
	if err != nil {
		return err
	}
	n, err := strconv.Atoi(string(data))
	if err != nil {
		return err
	}
	return tx.Add(Draft{Kind: "count", Ref: fmt.Sprint("counts/", n%3), Files: []File{{"counter", []byte(strconv.Itoa(n + 1))}}})
}

func counter(j *Journal) int {
	return must(strconv.Atoi(string(must(must(j.Tip()).Read("counter")))))
}

func headSeq(j *Journal) uint64 { return must(j.Tip()).Head().Seq }

func findings(t testing.TB, dir string, opts VerifyOptions) []Finding {
	t.Helper()
	j := reopen(t, dir)
	report := must(j.Verify(context.Background(), opts, nil))
	ok(t, j.Close())
	return report.Findings
}

func verified(t testing.TB, dir string) {
	t.Helper()
	if found := findings(t, dir, VerifyOptions{}); len(found) > 0 {
		t.Fatalf("findings: %v", found)
	}
}

// sound checks a journal with both verifiers.
func sound(t testing.TB, dir string) {
	t.Helper()
	verified(t, dir)
	journaltest.Fsck(t, dir)
}

func wantFinding(t testing.TB, found []Finding, seq uint64, fault Fault, text string) {
	t.Helper()
	for _, f := range found {
		if f.Seq == seq && f.Fault == fault && strings.Contains(f.Problem, text) {
			return
		}
	}
	t.Fatalf("want a %s finding at entry %d with %q; got %+v", fault, seq, text, found)
}

func holdsEntry(t testing.TB, j *Journal, seq uint64, commit string) {
	t.Helper()
	s, err := must(j.Tip()).At(seq)
	ok(t, err)
	equal(t, fmt.Sprint("acknowledged entry ", seq), s.Head().Commit.String(), commit)
}

func packCount(dir string) int {
	return len(must(filepath.Glob(filepath.Join(dir, "objects", "pack", "*.pack"))))
}

func writeSigners(t testing.TB, j *Journal) string {
	path := filepath.Join(t.TempDir(), "signers")
	ok(t, os.WriteFile(path, []byte(must(j.Signers())), 0o600))
	return path
}
