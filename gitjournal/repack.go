package gitjournal

import (
	"errors"
	"os"
	"path/filepath"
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

	// git gc gives up if a pack disappears, so merging waits for it, within these limits.
	maxPacksDuringGC = 512
	gcPatience       = 10 * time.Minute
)

func (j *Journal) repack() error {
	j.unmerged.Store(0)
	small, large, err := j.packFiles()
	if err != nil || len(small) < maxSmallPacks && len(large) < maxLargePacks {
		return err
	}
	if len(small) < maxPacksDuringGC && j.gcRunning() {
		return nil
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

func (j *Journal) gcRunning() bool {
	info, err := os.Stat(filepath.Join(j.gitDir, "gc.pid"))
	return err == nil && time.Since(info.ModTime()) < gcPatience
}

// packFiles lists the packs of each size, smallest first.
func (j *Journal) packFiles() (small, large []gitdb.PackFile, err error) {
	packs, err := gitdb.PackFiles(j.gitDir)
	split := slices.IndexFunc(packs, func(p gitdb.PackFile) bool { return p.Size >= j.opts.largePack })
	if split < 0 {
		split = len(packs)
	}
	return packs[:split], packs[split:], err
}

func (j *Journal) mergeSmallPacks(w gitdb.Writer) error {
	small, _, err := j.packFiles()
	for err == nil && len(small) >= maxSmallPacks {
		chosen := worthMerging(small, 4*j.opts.largePack)
		small, err = small[len(chosen):], w.Merge(chosen)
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
