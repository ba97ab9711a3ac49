package gitjournal

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"oath/gitjournal/internal/gitdb"
	"oath/testdata/journaltest"
)

var fixedKey = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func fixedCommit() *commit {
	return &commit{
		Entry: Entry{
			Format: 1, Seq: 7, Time: time.Unix(1_800_000_000, 0).UTC(), Prev: Digest{0xcc}, Store: strings.Repeat("5", 32),
			Kind: "put", Subject: "put sort: blocked", Body: "(defn sort ...)\n\n---\tand \\ \u202e", Author: "body-agent <1>",
			Ref: "names/sort", Fields: []Field{{"Status", "blocked"}, {"Reason", "two\nlines "}},
		},
		tree: gitdb.ID{0x11}, parent: gitdb.ID{0x22}, skip: gitdb.ID{0x33}, writeID: [8]byte{0x44},
		writes: writesDigest([]File{{"a/gone", nil}, {"b", []byte("text")}}),
	}
}

// Journals last for ever, so these bytes must never change.
func TestFormatIsFrozen(t *testing.T) {
	equal(t, "commit", string(must(fixedCommit().sign(fixedKey)).Data), string(must(os.ReadFile("testdata/commit.txt"))))
}

// This follows docs/formats/journal.md with stock git, and uses none of format.go.
func TestAnotherVerifierAgrees(t *testing.T) {
	dir := filled(t, 4)
	gitOnly := regexp.MustCompile(`(?s)^tree \w+\n(?:parent \w+\n)?(.*?\n)gpgsig .*?END SSH SIGNATURE-----\n(.*\n)Oath-Store-Signature: (\w+)\n$`)
	var previous string
	for _, id := range journaltest.Commits(t, dir) {
		parts := gitOnly.FindStringSubmatch(journaltest.Content(t, dir, "commit", id))
		trailer := func(key string) string {
			return journaltest.Git(t, dir, "log", "-1", "--format=%(trailers:valueonly,key=Oath-"+key+")", id)
		}
		digest := sha256.Sum256([]byte(parts[1] + parts[2]))
		message := append([]byte("oath-journal/1\n"), digest[:]...)
		equal(t, "signature", ed25519.Verify(must(hex.DecodeString(trailer("Store-Key"))), message, must(hex.DecodeString(parts[3]))), true)
		equal(t, "chain", trailer("Chain"), previous)
		previous = hex.EncodeToString(digest[:])

		var writes []byte
		for path := range strings.FieldsSeq(journaltest.Git(t, dir, "diff-tree", "-r", "--root", "--no-commit-id", "--name-only", id)) {
			writes = fmt.Appendf(writes, "%x %s\n", sha256.Sum256([]byte(journaltest.Content(t, dir, "blob", id+":"+path))), path)
		}
		equal(t, "writes", trailer("Writes"), fmt.Sprintf("%x", sha256.Sum256(writes)))
	}
}

func TestSkipTargets(t *testing.T) {
	for seq, want := range map[uint64]uint64{1: 0, 2: 1, 3: 0, 4: 3, 5: 4, 6: 3, 7: 0, 8: 7, 13: 10, 14: 7, 15: 0, 1<<63 - 1: 0} {
		equal(t, "skip target", skipTarget(seq), want)
	}
}

func TestAnyTextRoundTripsAndStaysText(t *testing.T) {
	pieces := rapid.OneOf(
		rapid.SampledFrom([]string{"\n", "\n\n", " ", "  ", `\`, `\n`, `\x41`, "---", "#", "Oath-Seq: 9", "<", ">", "\r", "\x00", "\xff", "\ufffd", "\u202e", "gpgsig "}),
		rapid.StringN(0, 3, -1))
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 6), func(parts []string) string { return strings.Join(parts, "") })
	some := text.Filter(func(s string) bool { return s != "" })
	rapid.Check(t, func(t *rapid.T) {
		c := fixedCommit()
		c.Subject, c.Author, c.Body = some.Draw(t, "subject"), some.Draw(t, "author"), text.Draw(t, "body")
		c.Fields = []Field{{"A", text.Draw(t, "value")}}
		data := must(c.sign(fixedKey)).Data
		if parsed, err := parseCommit(c.id(), data); err != nil || !reflect.DeepEqual(parsed, c) {
			t.Fatalf("%s\nparsed as %+v: %v", data, parsed, err)
		}
		if bytes.Count(data, []byte("\nOath-Seq")) != 1 || bytes.Contains(data, []byte("\n---")) || bytes.ContainsAny(data, "\r\x00\u202e") {
			t.Fatalf("text escaped its place:\n%s", data)
		}
	})
}

func accepted(data []byte) bool {
	c, err := parseCommit(gitdb.ID{}, data)
	return err == nil && c.checkSignatures() == nil
}

func TestEveryByteOfACommitIsCovered(t *testing.T) {
	data := must(fixedCommit().sign(fixedKey)).Data
	equal(t, "the commit itself is accepted", accepted(data), true)
	for i := range data {
		for _, instead := range []string{string([]byte{data[i] ^ 1}), string([]byte{data[i] ^ 0x20}), "", "\n" + string(data[i:i+1])} {
			if changed := string(data[:i]) + instead + string(data[i+1:]); accepted([]byte(changed)) {
				t.Fatalf("accepted with %q for byte %d:\n%s", instead, i, changed)
			}
		}
	}
}

func FuzzParseCommit(f *testing.F) {
	original := must(fixedCommit().sign(fixedKey)).Data
	f.Add(original)
	f.Add([]byte("tree \nauthor a <> 1\ngpgsig x\n\ns\n\nOath-Format: 1\nOath-A: \\"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if accepted(data) && !bytes.Equal(data, original) {
			t.Fatalf("accepted a forgery:\n%s", data)
		}
	})
}
