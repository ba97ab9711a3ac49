package folder

// This file remembers which versions a folder's files came from.

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/cmd/internal/ops"
	"oath/gitjournal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// lock is a lock file, by store id and then by name. What one store has taken says nothing of another.
type lock map[string]map[string]locked

// locked is a version, and the store's last entry when it was noted. Copies of a store share its id, so
// only that entry tells a copy that is newer than the file from one that never had the version. Each name
// has its own, so that git can merge the locks of two branches.
type locked struct {
	store.Seen
	Seq    uint64            `json:"seq"`
	Digest gitjournal.Digest `json:"digest"`
}

// Locked reports whether the lock file notes any version of the store with this id.
func (d *Dir) Locked(id string) bool { return len(d.lock[id]) > 0 }

// Heads returns the entries that the store with this id must have, for the lock to be true of it.
func (d *Dir) Heads(id string) (heads []gitjournal.Checkpoint) {
	for _, l := range d.lock[id] {
		heads = append(heads, gitjournal.Checkpoint{Store: id, Seq: l.Seq, Digest: l.Digest})
	}
	slices.SortFunc(heads, func(a, b gitjournal.Checkpoint) int { return cmp.Compare(b.Seq, a.Seq) })
	return slices.Compact(heads)
}

// AddTo adds the files to folder, with what they have seen of the store with this id.
func (d *Dir) AddTo(folder *store.Folder, id string) {
	for _, file := range d.files {
		_, file.Put = readPuts(file.Name)
		folder.Files = append(folder.Files, file)
	}
	if folder.Seen == nil {
		folder.Seen = map[string]store.Seen{}
	}
	for name, l := range d.lock[id] {
		folder.Seen[name] = l.Seen
	}
	folder.Heads = append(folder.Heads, d.Heads(id)...)
}

// Note writes some versions to the lock file. The store had them all by the entry head.
func (d *Dir) Note(head gitjournal.Checkpoint, seen map[string]store.Seen) error {
	if d.lock == nil {
		d.lock = lock{}
	}
	if d.lock[head.Store] == nil {
		d.lock[head.Store] = map[string]locked{}
	}
	for name, now := range seen {
		if d.lock[head.Store][name].Seen != now {
			d.lock[head.Store][name] = locked{now, head.Seq, head.Digest}
		}
	}
	data, err := ops.Encode(d.lock, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return replace(d.path, map[string]string{lockFile: string(data) + "\n"})
}

// NotePuts remembers under OATH_HOME what a file was put as, alone. The journal cannot tell one author
// with no name from another, so nothing else shows that the file's folder may replace those versions.
// A note that is lost costs only a refusal.
func NotePuts(file string, reports []store.Report) {
	path, puts := readPuts(file)
	for _, report := range reports {
		if report.Status != ledger.StatusRejected && report.Status != ledger.StatusBlocked {
			puts[report.Name] = report.Hash
		}
	}
	if data, err := json.Marshal(puts); err == nil && path != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		_ = os.WriteFile(path, data, 0o600)
	}
}

// readPuts returns the path of a file's note, or "" if it can have none, and what the note says.
func readPuts(file string) (path string, puts map[string]core.Hash) {
	home, noHome := gitjournal.Home()
	if file, err := filepath.Abs(file); errors.Join(noHome, err) == nil {
		path = filepath.Join(home, "puts", gitjournal.Key(file))
	}
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &puts) != nil || puts == nil {
		puts = map[string]core.Hash{}
	}
	return path, puts
}
