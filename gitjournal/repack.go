package gitjournal

import (
	"errors"
	"slices"
	"time"

	"oath/gitjournal/internal/gitdb"
)

// Every commit to disk adds a pack, and every pack slows a cold read. Small
// packs are merged in this process, in milliseconds, so nothing is left running
// when a command ends. Large ones are rolled up by git, which takes seconds but
// is needed only once in thousands of entries.
const (
	largePack     = 1 << 20
	maxSmallPacks = 16
	maxLargePacks = 16

	// With this many small packs, writes wait for the merging to catch up.
	smallPackBacklog = 4 * maxSmallPacks
)

func (j *Journal) repack() error {
	j.unmerged.Store(0)
	packs, err := j.listPacks()
	if err != nil || len(packs.small) < maxSmallPacks && len(packs.large) < maxLargePacks {
		return err
	}
	// Under the write lock no commit is under way, so any .keep of ours is stale.
	if err := j.as(roleWrite, gitdb.Writer.ReleasePacks); err != nil {
		return err
	}
	err = j.as(rolePacks, func(w gitdb.Writer) error {
		return errors.Join(j.mergeSmallPacks(w), j.rollUp(w))
	})
	return errors.Join(err, j.db.Rescan()) // Lets go of the packs that are gone.
}

// A packList has the packs that may be replaced, smallest first.
type packList struct {
	small, large []gitdb.PackFile
	// sparing says that older packs were left out, since stock git is at work.
	sparing bool
	// gitCame reports whether stock git has set to work since they were listed.
	gitCame func() bool
}

func (j *Journal) listPacks() (packList, error) {
	packs, err := gitdb.PackFiles(j.gitDir)
	sparedUntil := j.sparedUntil
	if len(packs) >= maxSparedPacks {
		sparedUntil = func() time.Time { return time.Time{} }
	}
	until := sparedUntil()
	packs = slices.DeleteFunc(packs, func(p gitdb.PackFile) bool { return !p.Written.After(until) })
	split := slices.IndexFunc(packs, func(p gitdb.PackFile) bool { return p.Size >= j.opts.largePack })
	if split < 0 {
		split = len(packs)
	}
	return packList{packs[:split], packs[split:], !until.IsZero(), func() bool { return sparedUntil().After(until) }}, err
}

func (j *Journal) mergeSmallPacks(w gitdb.Writer) error {
	packs, err := j.listPacks()
	for small := packs.small; err == nil && len(small) >= maxSmallPacks; {
		chosen := worthMerging(small, 4*j.opts.largePack)
		small, err = small[len(chosen):], w.Merge(chosen, packs.gitCame)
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
