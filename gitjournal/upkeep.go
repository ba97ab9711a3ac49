package gitjournal

import (
	"cmp"
	"context"
	"time"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/replication"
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
