package gitjournal

import (
	"context"
	"fmt"
	"slices"

	"oath/gitjournal/internal/gitdb"
)

// A chainWalk is what the walk back from the tip has seen. If the history is
// sound, it keeps only O(log n) commits in memory.
type chainWalk struct {
	count   uint64    // of the commits to check
	newest  *commit   // the first that could be read
	lastSeq uint64    // the tip's number, going by newest
	anchor  *Snapshot // where the walk ended, if that was at an entry verified before
	broken  bool      // a commit could not be read

	landmarks map[uint64]*commit   // the entries that later checks need, by number; nil until the walk reaches them
	skippers  map[uint64][]*commit // commits whose skip link is unchecked, by the number of the entry that it leads to
}

// walkChain sends runs of commits to be checked, down to opts.Since or else as
// far as parent links go. Each run ends with the first commit of the next.
func (v *verifier) walkChain(ctx context.Context, id gitdb.ID, runs chan<- []*commit) {
	w, reader := &v.walk, v.journal.repo.DB.NewReader()
	w.landmarks, w.skippers = map[uint64]*commit{0: nil}, map[uint64][]*commit{}
	for _, checkpoint := range []*Checkpoint{v.opts.Since, v.opts.Expect} {
		if checkpoint != nil {
			w.landmarks[checkpoint.Seq] = nil
		}
	}
	var run []*commit
	var last *commit         // what precedes the oldest commit to check
	var unreadable []Finding // for now, Seq is the distance from the tip
	for more := true; more && ctx.Err() == nil; more = !id.IsZero() {
		c, parent, err := readLink(reader, id)
		if err != nil {
			unreadable = append(unreadable, Finding{w.count, CommitID(id), FaultUnreadable, err.Error() + v.journal.cloneHint()})
		} else if v.meet(c); v.endsAt(c) {
			w.anchor, last = &Snapshot{v.journal, reader, c}, c
			break
		}
		if w.count, id, run = w.count+1, parent, append(run, c); uint64(len(run)) > w.runLength() {
			runs <- run
			run = []*commit{c}
		}
	}
	runs <- append(run, last)
	w.broken = len(unreadable) > 0
	for _, f := range unreadable {
		v.report(w.lastSeq-min(w.lastSeq, f.Seq), gitdb.ID(f.Commit), f.Fault, "%s", f.Problem)
	}
	// Some skip links lead past where the walk ended. If it ended at no verified entry,
	// the history is broken there, and that has been reported already.
	for seq := range w.skippers {
		if w.anchor != nil {
			v.checkSkipsPastAnchor(seq)
		}
	}
}

func (v *verifier) endsAt(c *commit) bool {
	if len(v.sound) > 0 {
		return slices.Contains(v.sound, c.id())
	}
	return v.opts.Since != nil && c.Checkpoint() == *v.opts.Since
}

// readLink returns a commit's parent even if the commit is no entry.
func readLink(reader *gitdb.Reader, id gitdb.ID) (c *commit, parent gitdb.ID, err error) {
	data, err := gitdb.Read(reader, id, gitdb.Commit)
	if err != nil {
		return nil, parent, err
	}
	_, parent = gitdb.CommitLinks(data)
	c, err = parseCommit(id, data)
	return c, parent, err
}

// runLength starts short and shortens again near entry 0, so that every worker
// has work from the first moment to the last.
func (w *chainWalk) runLength() uint64 {
	left := w.lastSeq - min(w.lastSeq, w.count)
	return min(maxRun, 4+min(w.count, left)/uint64(2*verifierCount()))
}

func (v *verifier) meet(c *commit) {
	w := &v.walk
	if w.newest == nil {
		w.newest, w.lastSeq = c, c.Seq+w.count
	}
	if _, wanted := w.landmarks[c.Seq]; wanted {
		w.landmarks[c.Seq] = c
	}
	v.checkSkipsTo(c)
	if c.Seq > 0 {
		target := skipTarget(c.Seq)
		w.skippers[target] = append(w.skippers[target], c)
	}
}

func (v *verifier) checkSkipsTo(target *commit) {
	for _, c := range v.walk.skippers[target.Seq] {
		if c.skip != target.id() {
			v.report(c.Seq, c.id(), FaultChain, "its link to entry %d is commit %s, but that entry is commit %s", target.Seq, c.skip, target.Commit)
		}
	}
	delete(v.walk.skippers, target.Seq)
}

func (v *verifier) checkSkipsPastAnchor(seq uint64) {
	target, err := v.walk.anchor.At(seq)
	if err != nil {
		for _, c := range v.walk.skippers[seq] {
			v.report(c.Seq, c.id(), FaultChain, "its link to entry %d cannot be checked: %v", seq, err)
		}
		return
	}
	v.checkSkipsTo(target.head)
}

// landmark returns entry 0, or the entry that has the number of a checkpoint.
func (w *chainWalk) landmark(seq uint64) (*commit, error) {
	if c := w.landmarks[seq]; c != nil {
		return c, nil
	}
	if w.anchor == nil {
		return nil, fmt.Errorf("entry %d is missing", seq)
	}
	s, err := w.anchor.At(seq)
	if err != nil {
		return nil, err
	}
	return s.head, nil
}
