package gitjournal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"oath/gitjournal/internal/gitdb"
)

// A Snapshot is the journal as it stood after one entry. It never changes, is
// safe for concurrent use, and can be read until its Journal is closed.
type Snapshot struct {
	journal *Journal
	source  gitdb.Source
	head    *commit
}

func (j *Journal) snapshot(source gitdb.Source, id gitdb.ID) (*Snapshot, error) {
	data, err := gitdb.Read(source, id, gitdb.Commit)
	if err != nil {
		return nil, err
	}
	slot := &j.parsed[int(binary.BigEndian.Uint16(id[:]))%len(j.parsed)]
	head := slot.Load()
	if head == nil || head.id() != id {
		if head, err = parseCommit(id, data); err != nil {
			return nil, gitdb.Damaged("commit %s: %v", id, err)
		} else if len(data) <= usualCommitSize {
			slot.Store(head)
		}
	}
	return &Snapshot{j, source, head}, nil
}

// Head returns the snapshot's last entry.
func (s *Snapshot) Head() *Entry { return &s.head.Entry }

// Read returns the content of a file. If there is none, the error matches fs.ErrNotExist.
func (s *Snapshot) Read(path string) ([]byte, error) {
	entry, found, err := s.lookup(path)
	if err == nil && (!found || entry.IsDir()) {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	var data []byte
	if err == nil {
		data, err = readBlob(s.source, entry.ID)
	}
	return data, s.locate(path, err)
}

// locate says where an error arose.
func (s *Snapshot) locate(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%q at entry %d: %w%s", path, s.head.Seq, err, s.journal.cloneHint())
}

func (s *Snapshot) lookup(path string) (entry gitdb.TreeEntry, found bool, err error) {
	entry = gitdb.TreeEntry{Mode: modeDir, ID: s.head.tree}
	if path == "" || path == "." {
		return entry, true, nil
	}
	var buffer [gitdb.UsualTreeSize]gitdb.TreeEntry
	for name := range strings.SplitSeq(path, "/") {
		if !entry.IsDir() {
			return entry, false, nil
		}
		entries, err := gitdb.ReadTree(buffer[:0], s.source, entry.ID)
		i := indexOf(entries, name)
		if i < 0 {
			return entry, false, err
		}
		entry = entries[i]
	}
	return entry, true, nil
}

// Walk calls visit for each file under dir ("" for all), in order of path,
// until it returns an error. Returning fs.SkipAll ends the walk without one.
// A folder that does not exist has no files.
func (s *Snapshot) Walk(dir string, visit func(path string, read func() ([]byte, error)) error) error {
	dir = strings.TrimSuffix(dir, "/")
	entry, found, err := s.lookup(dir)
	if !found || !entry.IsDir() {
		return s.locate(dir, err)
	}
	prefix := dir + "/"
	if dir == "" || dir == "." {
		prefix = ""
	}
	if err := s.walk(entry.ID, prefix, visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (s *Snapshot) walk(tree gitdb.ID, prefix string, visit func(string, func() ([]byte, error)) error) error {
	if strings.Count(prefix, "/") >= maxPathDepth {
		return s.locate(prefix, gitdb.Damaged("folders nest too deeply"))
	}
	var buffer [gitdb.UsualTreeSize]gitdb.TreeEntry
	entries, err := gitdb.ReadTree(buffer[:0], s.source, tree)
	if err != nil {
		return s.locate(prefix, err)
	}
	for _, entry := range entries {
		path, id := prefix+string(entry.Name), entry.ID
		if entry.IsDir() {
			err = s.walk(id, path+"/", visit)
		} else {
			err = visit(path, func() ([]byte, error) {
				data, err := readBlob(s.source, id)
				return data, s.locate(path, err)
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Parent returns the snapshot before this one, or nil at entry 0.
func (s *Snapshot) Parent() (*Snapshot, error) {
	if s.head.Seq == 0 {
		return nil, nil
	}
	return s.follow(s.head.parent, s.head.Seq-1)
}

func (s *Snapshot) follow(id gitdb.ID, seq uint64) (*Snapshot, error) {
	earlier, err := s.journal.snapshot(s.source, id)
	if err != nil {
		return nil, fmt.Errorf("entry %d: %w%s", seq, err, s.journal.cloneHint())
	}
	if earlier.head.Seq != seq {
		return nil, gitdb.Damaged("entry %d links to commit %s as entry %d, but that is entry %d", s.head.Seq, id, seq, earlier.head.Seq)
	}
	return earlier, nil
}

// At returns the snapshot after entry seq. It reads O(log n) commits, and never
// more than lie between the two. Past the head, the error matches fs.ErrNotExist.
func (s *Snapshot) At(seq uint64) (_ *Snapshot, err error) {
	if seq > s.head.Seq {
		return nil, fmt.Errorf("entry %d: %w; the last is %d", seq, fs.ErrNotExist, s.head.Seq)
	}
	for err == nil && s.head.Seq > seq {
		if target := skipTarget(s.head.Seq); target >= seq {
			s, err = s.follow(s.head.skip, target)
		} else {
			s, err = s.Parent()
		}
	}
	return s, err
}

// holds reports whether c is this snapshot's head or one of its ancestors.
func (s *Snapshot) holds(c *commit) (bool, error) {
	if c.Seq > s.head.Seq {
		return false, nil
	}
	same, err := s.At(c.Seq)
	return err == nil && same.head.Commit == c.Commit, err
}

// Changes returns what the head entry wrote and deleted, sorted by path.
func (s *Snapshot) Changes() ([]File, error) {
	parent, err := s.Parent()
	if err != nil {
		return nil, err
	}
	var before gitdb.ID
	if parent != nil {
		before = parent.head.tree
	}
	changes, err := diffTrees(s.source, before, s.head.tree)
	if err != nil {
		return nil, fmt.Errorf("entry %d: %w", s.head.Seq, err)
	}
	return changes, nil
}

// Range yields the snapshots after entries from to to, both included, oldest
// first and in bounded memory. It ends at the head, or after yielding an error.
func (s *Snapshot) Range(from, to uint64) iter.Seq2[*Snapshot, error] {
	const stride = 256
	to = min(to, s.head.Seq)
	return func(yield func(*Snapshot, error) bool) {
		for low := from; low <= to; low += stride {
			run, err := s.run(low, min(low+stride-1, to))
			if err != nil {
				yield(nil, err)
				return
			}
			for _, snapshot := range slices.Backward(run) {
				if !yield(snapshot, nil) {
					return
				}
			}
		}
	}
}

// run returns the snapshots from high down to low.
func (s *Snapshot) run(low, high uint64) ([]*Snapshot, error) {
	run := make([]*Snapshot, high-low+1)
	for i := range run {
		var err error
		if s, err = s.At(high - uint64(i)); err != nil {
			return nil, err
		}
		run[i] = s
	}
	return run, nil
}

// FewestDigits is how many hex digits Find needs.
const FewestDigits = 12

// Find is Snapshot.Find on the history that Verify would check, given
// VerifyOptions.Fetched. It verifies nothing, and is for those options.
func (j *Journal) Find(digits string, fetched bool) (*Checkpoint, error) {
	heads, err := j.heads(fetched)
	if err != nil {
		return nil, err
	}
	tip, err := j.snapshot(j.reader, newestHead(heads).id)
	if err != nil {
		return nil, err
	}
	entry, err := tip.Find(digits)
	if err != nil {
		return nil, err
	}
	return new(entry.Checkpoint()), nil
}

// Find returns the latest entry whose commit id or digest starts with the given
// hex digits. It scans back from the head. If there is none, the error matches
// fs.ErrNotExist.
func (s *Snapshot) Find(digits string) (_ *Entry, err error) {
	digits = strings.ToLower(digits)
	if len(digits) < FewestDigits || strings.Trim(digits, "0123456789abcdef") != "" {
		return nil, fmt.Errorf("%.80q is not a commit id or an entry's digest: give at least %d hex digits", digits, FewestDigits)
	}
	for ; s != nil; s, err = s.Parent() {
		if strings.HasPrefix(s.head.Commit.String(), digits) || strings.HasPrefix(s.head.Digest.String(), digits) {
			return s.Head(), nil
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("entry %s: %w", digits, fs.ErrNotExist)
}
