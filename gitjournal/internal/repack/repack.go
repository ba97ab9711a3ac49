// Package repack keeps the packs of a journal few.
//
// Every commit to disk adds a pack, and every pack slows a cold read. Small
// packs are merged in this process, in milliseconds, so nothing is left running
// when a command ends. Large ones are rolled up by git, which takes seconds but
// is needed only once in thousands of entries.
package repack

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

const (
	// LargePack is the usual size in bytes from which a pack counts as large.
	LargePack = 1 << 20
	// MaxSmallPacks and MaxLargePacks are how many there are when they are merged or rolled up.
	MaxSmallPacks = 16
	MaxLargePacks = 8

	// With this many small packs, writes wait for the merging to catch up.
	smallPackBacklog = 4 * MaxSmallPacks

	// git gc is taken to be at work for this long after it wrote gc.pid.
	gcPatience = 10 * time.Minute
	// With this many small packs, merging no longer waits for git gc.
	maxSparedPacks = 512
)

// A Repacker does the repacking for one open journal.
type Repacker struct {
	repo      *repo.Repo
	largePack int64
	command   []string
	// Task runs RepackIfDue.
	Task *background.Task

	unmerged atomic.Int64 // packs added since the task last looked
}

// New returns a Repacker. command, if there is one, is a program and arguments that
// call RollUp on the folder that is added to them. Otherwise that runs in this process.
func New(r *repo.Repo, tasks *background.Group, largePack int64, command []string) *Repacker {
	p := &Repacker{repo: r, largePack: largePack, command: command}
	p.Task = &background.Task{Group: tasks, Name: "repack", Run: p.RepackIfDue, MinPause: 10 * time.Millisecond, Every: time.Minute}
	return p
}

// PackAdded says that a write or a fetch has added a pack.
func (p *Repacker) PackAdded() {
	p.unmerged.Add(1)
	p.Task.Ask()
}

// CatchUp merges packs now, if writes have added them faster than the task merges them.
func (p *Repacker) CatchUp() {
	if p.unmerged.Load() > smallPackBacklog {
		_ = p.RepackIfDue() // The task reports a failure.
	}
}

// gcIsRunning reports whether merging should wait: git gc lists the packs, opens
// them later, and fails if one has gone.
func (p *Repacker) gcIsRunning() bool {
	gc, err := os.Stat(filepath.Join(p.repo.GitDir, "gc.pid"))
	return err == nil && time.Since(gc.ModTime()) < gcPatience
}

// RepackIfDue merges the small packs, and starts a roll-up of the large ones, if they are too many.
func (p *Repacker) RepackIfDue() error {
	p.unmerged.Store(0)
	packs, err := p.listPacks()
	if err != nil || len(packs.small) < MaxSmallPacks && len(packs.large) < MaxLargePacks {
		return err
	}
	// Under the write lock no commit is under way, so any .keep of ours is stale.
	if err := p.repo.WithLock(repo.WriteLock, gitdb.Writer.ReleasePacks); err != nil {
		return err
	}
	err = p.repo.WithLock(repo.PacksLock, func(w gitdb.Writer) error {
		err := p.mergeSmallPacks(w)
		if len(packs.large) >= MaxLargePacks {
			err = errors.Join(err, p.startRollUp())
		}
		return err
	})
	return errors.Join(err, p.releasePacks())
}

// A packList has the packs that may be replaced, smallest first. It leaves out
// the small ones while git gc runs.
type packList struct {
	small, large []gitdb.PackFile
	// gcStarted reports whether git gc has started since they were listed.
	gcStarted func() bool
}

func (p *Repacker) listPacks() (packList, error) {
	packs, err := gitdb.PackFiles(p.repo.GitDir)
	if err != nil {
		return packList{}, err
	}
	split := slices.IndexFunc(packs, func(file gitdb.PackFile) bool { return file.Size >= p.largePack })
	if split < 0 {
		split = len(packs)
	}
	list := packList{packs[:split], packs[split:], func() bool { return false }}
	if len(list.small) < maxSparedPacks {
		if list.gcStarted = p.gcIsRunning; list.gcStarted() {
			list.small = nil
		}
	}
	return list, nil
}

func (p *Repacker) mergeSmallPacks(w gitdb.Writer) error {
	packs, err := p.listPacks()
	for small := packs.small; err == nil && len(small) >= MaxSmallPacks; {
		chosen := worthMerging(small, 4*p.largePack)
		small, err = small[len(chosen):], w.Merge(chosen, packs.gcStarted)
	}
	return err
}

// worthMerging picks two or more of the smallest packs, of at most limit bytes
// together. It leaves out any that is not clearly outweighed by those before it,
// so that a byte is copied only O(log n) times.
func worthMerging(packs []gitdb.PackFile, limit int64) []gitdb.PackFile {
	count, total := 2, int64(0)
	for i, pack := range packs {
		if total+pack.Size > limit {
			break
		}
		if 2*pack.Size <= total {
			count = i + 1
		}
		total += pack.Size
	}
	return packs[:count]
}
