package gitjournal

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"oath/gitjournal/internal/gitdb"
)

// A Tx adds entries to the journal. Its reads see every entry before them,
// those still waiting for the same commit included. It is for one goroutine,
// and only until the function that received it returns.
type Tx struct {
	objects *staging
	tip     *Snapshot
	key     ed25519.PrivateKey
	now     time.Time
	added   []*Entry
}

// Snapshot returns the journal as it stands after the last Add.
func (tx *Tx) Snapshot() *Snapshot { return tx.tip }

// Read is Snapshot.Read on the latest state.
func (tx *Tx) Read(path string) ([]byte, error) { return tx.tip.Read(path) }

// NextSeq returns the number that the next entry will have.
func (tx *Tx) NextSeq() uint64 { return tx.tip.head.Seq + 1 }

// Time returns the time that the entries will have.
func (tx *Tx) Time() time.Time { return tx.now }

// Store returns the journal's id.
func (tx *Tx) Store() string { return tx.tip.head.Store }

// Add appends an entry. If it fails, the Tx is as it was.
func (tx *Tx) Add(draft Draft) error {
	if isKeyKind(draft.Kind) {
		return fmt.Errorf("kind %q belongs to the journal itself", draft.Kind)
	}
	if slices.ContainsFunc(draft.Files, isKeysFile) {
		return errors.New(KeysPath + " belongs to the journal itself")
	}
	return tx.add(draft)
}

func (tx *Tx) add(draft Draft) error {
	parent := tx.tip.head
	skip, err := tx.tip.At(skipTarget(parent.Seq + 1))
	if err != nil {
		return err
	}
	next := &commit{
		Entry: Entry{Seq: parent.Seq + 1, Time: tx.now, Prev: parent.Digest, Store: parent.Store, Format: parent.Format},
		tree:  parent.tree, parent: parent.id(), skip: skip.head.id(),
		committer: cmp.Or(tx.tip.journal.opts.Committer, parent.committer),
	}
	if tx.objects.contested {
		_, _ = rand.Read(next.writeID[:]) // It never fails.
	}
	if err := tx.objects.addCommit(next, draft, tx.key); err != nil {
		return err
	}
	tx.tip = &Snapshot{tx.tip.journal, tx.objects, next}
	tx.added = append(tx.added, &next.Entry)
	return nil
}

// entryTime is the present, as finely as git records it.
func entryTime() time.Time { return time.Unix(time.Now().Unix(), 0).UTC() }

// staging holds the objects of the entries that wait for one commit, on top of
// those on disk. It stages an object even if the disk has it: that copy may be
// unreachable, and so about to be dropped by git.
type staging struct {
	disk      *gitdb.Reader
	contested bool // writers on other machines race for the same place

	mu      sync.RWMutex
	objects []stagedObject
	byID    map[gitdb.ID]gitdb.Object
}

type stagedObject struct {
	id   gitdb.ID
	path string
}

func newStaging(disk *gitdb.Reader) *staging {
	return &staging{disk: disk, byID: map[gitdb.ID]gitdb.Object{}}
}

func (s *staging) Object(id gitdb.ID) (gitdb.Object, error) {
	s.mu.RLock()
	object, ok := s.byID[id]
	s.mu.RUnlock()
	if ok {
		return object, nil
	}
	return s.disk.Object(id)
}

func (s *staging) add(id gitdb.ID, object gitdb.Object, path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects, s.byID[id] = append(s.objects, stagedObject{id, path}), object
}

// mark returns a function that leaves out of the pack all that is added from now on.
func (s *staging) mark() (undo func()) {
	count := len(s.objects)
	return func() { s.objects = s.objects[:count] }
}

// addCommit completes c, which has its place in the chain and its parent's
// tree, from a draft, and stages its objects.
func (s *staging) addCommit(c *commit, draft Draft, key ed25519.PrivateKey) (err error) {
	undo := s.mark()
	defer func() {
		if err != nil {
			undo()
		}
	}()
	if c.Format = max(1, c.Format, draft.Format); c.Format > LatestFormat {
		return fmt.Errorf("there is no format %d", c.Format)
	}
	c.setCommitter(c.committer)
	c.Kind, c.Body, c.Ref = draft.Kind, draft.Body, draft.Ref
	c.Subject, c.Author = cmp.Or(draft.Subject, draft.Kind), cmp.Or(draft.Author, defaultAuthor)
	c.Fields = append(c.Fields, draft.Fields...)
	if err := c.checkWords(); err != nil {
		return err
	}
	files, err := sortFiles(draft.Files)
	if err != nil {
		return err
	}
	editor := treeEditor{objects: s}
	if c.tree, err = editor.edit(c.tree, "", files); err != nil {
		return err
	}
	c.writes = writesDigest(editor.changes)
	object, err := c.sign(key)
	if err != nil {
		return err
	}
	s.add(c.id(), object, "")
	return nil
}

// pack puts the newest objects first, so that the tip's trees are not deltas.
func (s *staging) pack() (*gitdb.PackBuilder, error) {
	pack := new(gitdb.PackBuilder)
	for _, staged := range slices.Backward(s.objects) {
		if err := pack.Add(staged.id, s.byID[staged.id], staged.path); err != nil {
			return nil, err
		}
	}
	return pack, nil
}

// cache hands the objects, now on disk, to the reader's cache.
func (s *staging) cache() {
	for _, staged := range s.objects {
		s.disk.Keep(staged.id, s.byID[staged.id])
	}
}
