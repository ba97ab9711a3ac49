package gitjournal

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"oath/gitjournal/internal/gitdb"
)

// checkEntry checks the head of after. before is nil if there is no readable entry before it.
func (v *verifier) checkEntry(before, after *Snapshot) {
	c := after.head
	ok := func(fault Fault, err error) bool {
		if err != nil {
			v.report(c.Seq, c.id(), fault, "%v", err)
		}
		return err == nil
	}
	v.confirmRef(c)
	if ok(FaultSignature, c.checkSignatures()) {
		v.noteSigner(c.Key)
	}
	var beforeTree gitdb.ID
	if c.Seq > 0 {
		if before == nil {
			return // The commit before has its finding, and there is nothing to compare with.
		}
		beforeTree = before.head.tree
		ok(FaultChain, checkLinks(before.head, c))
		ok(FaultKey, checkSigner(before, c))
	}
	changes, err := diffTrees(after.source, beforeTree, c.tree)
	if err != nil {
		v.report(c.Seq, c.id(), FaultTree, "%v%s", err, v.journal.cloneHint())
		return
	}
	if writesDigest(changes) != c.writes {
		ok(FaultTree, fmt.Errorf("the files that the commit changes are not those that were signed for; it changes %s", listPaths(changes)))
	}
	step := Step{Entry: after.Head(), Before: before, After: after, Changes: changes}
	ok(FaultKey, checkKeyChange(step))
	if v.visit != nil {
		v.visit(step)
	}
}

func listPaths(files []File) string {
	const shown = 8
	paths := make([]string, min(len(files), shown))
	for i := range paths {
		paths[i] = files[i].Path
	}
	if len(files) > shown {
		return fmt.Sprintf("%q and %d more", paths, len(files)-shown)
	}
	return fmt.Sprintf("%q", paths)
}

func checkLinks(parent, c *commit) error {
	switch {
	case c.Store != parent.Store:
		return fmt.Errorf("it belongs to journal %s, and the entry before it to %s", c.Store, parent.Store)
	case c.Seq != parent.Seq+1:
		return fmt.Errorf("it follows entry %d: entries were removed, added or reordered", parent.Seq)
	case c.Prev != parent.Digest:
		return errors.New("the entry before it is not the one that it was signed to follow")
	case c.Format < parent.Format:
		return fmt.Errorf("it goes back to format %d, after an entry of format %d", c.Format, parent.Format)
	}
	return nil
}

func checkSigner(before *Snapshot, c *commit) error {
	ring, err := before.keyring()
	switch {
	case err != nil || ring.active(c.Key):
		return err
	case ring.index(c.Key) >= 0:
		return fmt.Errorf("it is signed by key %x, which was retired", c.Key)
	}
	return fmt.Errorf("it is signed by key %x, which was never admitted", c.Key)
}

// checkKeyChange holds the list of keys to its rules: entry 0 admits its own
// key, each key entry admits or retires one, and nothing else touches the list.
func checkKeyChange(step Step) error {
	entry := step.Entry
	switch {
	case (entry.Seq == 0) != (entry.Kind == KindInit):
		return errors.New("entry 0, and no other, must be of kind " + KindInit)
	case !step.Entry.Own() && slices.ContainsFunc(step.Changes, isKeysFile):
		return fmt.Errorf("an entry of kind %s changes %s", entry.Kind, KeysPath)
	case !step.Entry.Own():
		return nil
	}
	var ring keyring
	var err error
	key := entry.Key
	if entry.Kind != KindInit {
		key = make([]byte, len(key))
		if err := decodeHex(key, entry.Field(fieldKey)); err != nil {
			return fmt.Errorf("the key that it names: %w", err)
		}
		if ring, err = step.Before.keyring(); err != nil {
			return err
		}
	}
	if ring, err = ring.change(entry.Kind, key); err != nil {
		return err
	}
	if len(step.Changes) != 1 || !isKeysFile(step.Changes[0]) || !bytes.Equal(step.Changes[0].Data, ring.encode()) {
		return fmt.Errorf("it must change the line of key %x in %s, and nothing else", key, KeysPath)
	}
	return nil
}

// VerifyHead checks the snapshot's last entry as Verify does: both signatures,
// the key, the link to the entry before it, and the files that it signed for.
// It takes that earlier entry, and the keys that it lists, on trust.
func (s *Snapshot) VerifyHead() []Finding {
	v := &verifier{journal: s.journal}
	before, err := s.Parent()
	if err != nil {
		v.report(s.head.Seq, s.head.id(), FaultChain, "%v", err)
	}
	v.checkEntry(before, s)
	return v.findings
}
