package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

// A request is one call of Append.
type request struct {
	ctx   context.Context
	build func(*Tx) error
	done  chan struct{}

	entries  []*Entry
	err      error
	panicked string
}

// Append runs build against the tip, under the write lock, and returns the
// entries that it added once they are on disk. All of them land or none does;
// only an error that matches ErrUncertain leaves open which.
//
// build runs on another goroutine, in turn with those of other callers, whose
// entries share one commit to disk. It should be quick, must not call Append,
// and runs again if another writer gets to the origin first. Once it has run,
// cancelling ctx has no effect.
func (j *Journal) Append(ctx context.Context, build func(tx *Tx) error) ([]*Entry, error) {
	r := &request{ctx: ctx, build: build, done: make(chan struct{})}
	if err := j.enqueue(r); err != nil {
		return nil, err
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		if j.withdraw(r) {
			return nil, ctx.Err()
		}
		<-r.done
	}
	if r.panicked != "" {
		panic(r.panicked)
	}
	return r.entries, r.err
}

func (j *Journal) writable() error {
	if j.opts.SoundPart {
		return fmt.Errorf("%w: %s is open only for reading", ErrNoKey, j.repo.Dir)
	}
	if j.ref != Branch {
		return fmt.Errorf("%w: %s is a clone that is read at %s", ErrNoKey, j.repo.Dir, j.ref)
	}
	return nil
}

func (j *Journal) enqueue(r *request) error {
	if err := j.writable(); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.closed {
		return ErrClosed
	}
	j.queue = append(j.queue, r)
	if !j.draining {
		j.draining = true
		j.writes.Go(j.drain)
	}
	return nil
}

func (j *Journal) withdraw(r *request) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	i := slices.Index(j.queue, r)
	if i >= 0 {
		j.queue = slices.Delete(j.queue, i, i+1)
	}
	return i >= 0
}

func (j *Journal) takeQueue() (batch []*request) {
	j.mu.Lock()
	defer j.mu.Unlock()
	batch, j.queue = j.queue, nil
	return batch
}

func (j *Journal) keepDraining() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.draining = len(j.queue) > 0
	return j.draining
}

// drain commits batches until nobody waits. A batch is whatever has queued by
// the time the lock is ours.
func (j *Journal) drain() {
	for j.keepDraining() {
		var batch []*request
		locked := false
		err := j.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
			batch, locked = j.takeQueue(), true
			return j.commitBatch(w, batch)
		})
		if !locked {
			batch = j.takeQueue()
		}
		for _, r := range batch {
			// This replaces a caller's own error too, which may have come from entries that did not land.
			if err != nil {
				r.entries, r.err = nil, err
			}
			close(r.done)
		}
		j.repacker.CatchUp()
	}
}

func (j *Journal) commitBatch(w gitdb.Writer, batch []*request) error {
	if err := j.remotes.CheckWritable(); err != nil {
		return err
	}
	return j.remotes.Commit(w, func(publish replication.Publisher) (bool, error) { return j.commitOnce(w, batch, publish) })
}

// commitOnce runs the batch on the tip, and commits whatever it adds.
func (j *Journal) commitOnce(w gitdb.Writer, batch []*request, publish replication.Publisher) (added bool, err error) {
	base, err := j.verifiedTip() // Our signature must not vouch for a commit that was made or amended by hand.
	if err != nil {
		return false, err
	}
	objects := newStaging(j.reader)
	objects.contested = publish != nil
	tip := &Snapshot{j, objects, base.head}
	for _, r := range batch {
		tip = j.run(r, objects, tip)
	}
	if tip.head == base.head {
		return false, nil
	}
	return true, j.commit(w, objects, base.head.id(), tip.head, publish)
}

// run builds one request's entries on tip, and returns the new tip.
func (j *Journal) run(r *request, objects *staging, tip *Snapshot) *Snapshot {
	tx := &Tx{objects: objects, tip: tip, now: entryTime()}
	undo := objects.mark()
	r.entries, r.err = nil, r.ctx.Err()
	if r.err == nil {
		tx.key, r.err = j.signingKey(tip)
	}
	if r.err == nil {
		r.err = r.call(tx)
	}
	if r.err != nil {
		undo()
		return tip
	}
	r.entries = tx.added
	return tx.tip
}

// call saves a panic for the caller's goroutine, where it can be recovered.
func (r *request) call(tx *Tx) (err error) {
	defer func() {
		if value := recover(); value != nil {
			r.panicked = fmt.Sprintf("%v\n\n%s", value, debug.Stack())
			err = errors.New("panicked")
		}
	}()
	return r.build(tx)
}

// commit writes the staged objects and moves the branch from old to head.
func (j *Journal) commit(w gitdb.Writer, objects *staging, old gitdb.ID, head *commit, publish replication.Publisher) error {
	pack, err := objects.pack()
	if err != nil {
		return err
	}
	var publishHead func() error
	if publish != nil {
		publishHead = func() error { return publish((&Snapshot{j, objects, head}).tip()) }
	}
	j.tips.next.Store(&Snapshot{j, j.reader, head})
	err = w.Commit(pack, gitdb.Move{Ref: Branch, Old: old, New: head.id()}, publishHead)
	if j.failedSize.Store(0); err != nil {
		j.failedSize.Store(int64(pack.Size()))
	}
	if errors.Is(err, ErrUncertain) {
		return err
	} else if err != nil {
		return fmt.Errorf("nothing was recorded: %w", err)
	}
	objects.cache()
	j.advanced(head)
	return nil
}
