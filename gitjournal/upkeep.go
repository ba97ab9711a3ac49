package gitjournal

import (
	"cmp"
	"context"
	"math/bits"
	"os"
	"time"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

// This file connects a Journal to the background work that keeps its repository in order.

func (j *Journal) defineTasks() {
	life, endLife := context.WithCancel(context.Background())
	j.endTasks = endLife
	tasks := &background.Group{Life: life, Logger: j.opts.Logger}
	j.refsTask = &background.Task{Group: tasks, Name: "name refs", Run: j.updateNameRefs, MinPause: 250 * time.Millisecond, PauseFactor: 20}
	j.repacker = repack.New(j.repo, tasks, cmp.Or(j.opts.largePack, repack.LargePack), j.opts.RepackCommand)
	j.remotes = replication.New(j.repo, history{j}, j.repacker, tasks, cmp.Or(j.opts.Interval, time.Second), j.opts.Mirror)
}

// advanced notes that the branch is durably at tip, and asks for what follows from that.
func (j *Journal) advanced(head *commit) {
	tip := &Snapshot{j, j.reader, head}
	j.tips.last.Store(tip)
	j.noteVerified(head)
	j.durable.Store(tip)
	if head.Seq > 0 {
		j.refsTask.Ask()
		j.repacker.PackAdded()
	}
	j.remotes.BranchMoved()
}

// Repack rolls up the large packs until they are few, after waiting for any other
// process that is doing so. Writes start it by themselves when it is due. A
// failure leaves the packs as they were, and shows in Health until a success.
func (j *Journal) Repack(ctx context.Context) error { return j.repacker.RollUp(ctx) }

const (
	nameRefPrefix = "refs/oath/"
	watermarkFile = "refs.watermark"
)

// packingIsDue reports whether the loose name refs are to be packed as they move from one
// entry to another. Packing rewrites every ref, so a longer journal does it less often.
func packingIsDue(from, to uint64) bool {
	every := uint64(256) << max(0, bits.Len64(to)-15)
	return to/every > from/every
}

// updateNameRefs replays the entries after the watermark onto the name refs.
// The watermark moves last, so a crash only means that they are replayed again.
func (j *Journal) updateNameRefs() error {
	return j.repo.WithLock(repo.RefsLock, func(w gitdb.Writer) error {
		tip, path := j.durable.Load(), j.repo.OwnPath(watermarkFile)
		mark := j.readWatermark(path)
		if tip.head.Seq <= mark {
			return nil
		}
		refs := map[string]gitdb.ID{}
		for s := tip; s.head.Seq > mark; {
			if name := nameRefPrefix + s.head.Ref; s.head.Ref != "" && refs[name].IsZero() {
				refs[name] = s.head.id()
			}
			var err error
			if s, err = s.Parent(); err != nil {
				return err
			}
		}
		if err := w.SetRefs(nameRefPrefix, refs, packingIsDue(mark, tip.head.Seq)); err != nil {
			return err
		}
		return j.repo.Disk.Overwrite(path, tip.head.Commit[:])
	})
}

// readWatermark returns the last entry that the name refs reflect. It is 0,
// which replays everything, unless the file names a commit on the branch.
func (j *Journal) readWatermark(path string) uint64 {
	id, _ := os.ReadFile(path)
	if len(id) < len(gitdb.ID{}) {
		return 0
	}
	marked, err := j.snapshot(j.reader, gitdb.ID(id))
	if err != nil {
		return 0
	}
	tip, err := j.Tip()
	if err != nil {
		return 0
	}
	if held, err := tip.holds(marked.head); err != nil || !held {
		return 0
	}
	return marked.head.Seq
}
