package gitjournal

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oath/gitjournal/internal/gitdb"
)

// A fetchedHead is a commit that a ref or FETCH_HEAD offers as the journal's tip.
type fetchedHead struct {
	name  string
	id    gitdb.ID
	entry *commit // nil if it is no entry
}

func (j *Journal) headAt(name string, id gitdb.ID) fetchedHead {
	entry, _, _ := readLink(j.reader, id)
	return fetchedHead{name, id, entry}
}

// heads returns the branch and then, if asked, what was fetched.
func (j *Journal) heads(withFetched bool) ([]fetchedHead, error) {
	id, err := j.tipID()
	if err != nil {
		return nil, err
	}
	heads := []fetchedHead{j.headAt(j.ref, id)}
	if !withFetched {
		return heads, nil
	}
	fetched, err := j.fetchedHeads(heads[0])
	return append(heads, fetched...), err
}

// fetchedHeads returns what git fetch has brought of the journal: the branches that
// have its name or the name under which it is read, and any that ends in one of its entries.
func (j *Journal) fetchedHeads(own fetchedHead) (heads []fetchedHead, err error) {
	offer := func(name string, id gitdb.ID, isNamed func(branch string) bool) {
		head := j.headAt(name, id)
		if isNamed(filepath.Base(Branch)) || isNamed(strings.TrimPrefix(j.ref, "refs/heads/")) ||
			head.entry != nil && own.entry != nil && head.entry.Store == own.entry.Store {
			heads = append(heads, head)
		}
	}
	tracking, err := gitdb.FindRefs(j.repo.GitDir, gitdb.RemoteRefs)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(tracking)) {
		offer(name, tracking[name], func(branch string) bool { return strings.HasSuffix(name, "/"+branch) })
	}
	path := filepath.Join(j.repo.GitDir, filepath.Dir(j.repo.HeadFile), "FETCH_HEAD")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range strings.Lines(string(text)) {
		// A line is an id, a mark, and "branch 'NAME' of URL", or only the URL for the remote's HEAD.
		digits, rest, _ := strings.Cut(line, "\t")
		_, what, _ := strings.Cut(rest, "\t")
		id, ok := gitdb.ParseID([]byte(digits))
		if !ok {
			return nil, gitdb.Damaged("%s: the line %.80q is malformed; fetch again", path, line)
		}
		offer("FETCH_HEAD", id, func(branch string) bool {
			return strings.Contains(what, "'"+branch+"' of ") || strings.HasPrefix(what, "'"+Branch+"' of ") || !strings.Contains(what, "' of ")
		})
	}
	return heads, nil
}

// newestHead prefers a commit that is no entry, since verifying it shows what is wrong.
func newestHead(heads []fetchedHead) fetchedHead {
	newest := heads[0]
	for _, head := range heads {
		if newest.entry != nil && (head.entry == nil || head.entry.Seq > newest.entry.Seq) {
			newest = head
		}
	}
	return newest
}

// checkFetched requires that the history that was checked holds the branch and
// all that was fetched, and that the remote has not gone back.
func (v *verifier) checkFetched(tip gitdb.ID) {
	if len(v.heads) < 2 || v.walk.newest == nil || v.walk.newest.id() != tip {
		return
	}
	j := v.journal
	checked := &Snapshot{j, j.reader, v.walk.newest}
	for _, head := range v.heads {
		if held, _ := checked.holds(head.entry); !held {
			v.report(head.entry.Seq, head.id, FaultFork, "fork: %s is not in the history of %s", head.name, newestHead(v.heads).name)
		}
	}
	// In a folder that oath writes to, the branch is rightly ahead of an old fetch.
	if _, err := os.Stat(j.repo.OwnPath(watermarkFile)); err == nil {
		return
	}
	fetched, known := newestHead(v.heads[1:]), v.opts.Expect
	if known != nil && fetched.entry.Seq < known.Seq && known.Seq <= checked.head.Seq {
		v.report(fetched.entry.Seq, fetched.id, FaultRollback, "rollback: %s ends at entry %d, but the history is known to have reached entry %d",
			fetched.name, fetched.entry.Seq, known.Seq)
	}
}
