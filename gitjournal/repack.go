package gitjournal

import (
	"context"
	"errors"

	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/gitdb"
)

// Every commit to disk adds a pack, and every pack slows a cold read. Small
// packs are merged here, in a few milliseconds, with nothing left running when
// a command ends. Large ones are left to git, which takes seconds but is needed
// only once in thousands of entries; small ones are still merged meanwhile.
const (
	largePack     = 2 << 20
	maxSmallPacks = 16
	maxLargePacks = 16
	maxMergeSize  = 16 << 20

	// After this long, a git repack that nobody saw end is taken to have failed.
	repackPatience = 15 * time.Minute
)

func (j *Journal) repack() error {
	if err := j.db.Rescan(); err != nil { // Lets go of the packs that are gone.
		return err
	}
	if small, large, err := j.packFiles(); err != nil || len(small) < maxSmallPacks && len(large) < maxLargePacks {
		return err
	}
	// Under the write lock no commit is under way, so any .keep of ours is stale.
	if err := j.as(roleWrite, gitdb.Writer.ReleasePacks); err != nil {
		return err
	}
	return j.as(rolePacks, func(w gitdb.Writer) error {
		small, large, err := j.packFiles()
		if err == nil && len(small) >= maxSmallPacks {
			err = w.Merge(worthMerging(small))
		}
		if err == nil && len(large) >= maxLargePacks {
			err = j.startGitRepack(large)
		}
		return err
	})
}

func (j *Journal) packFiles() (small, large []gitdb.PackFile, err error) {
	packs, err := gitdb.PackFiles(j.gitDir)
	split := slices.IndexFunc(packs, func(p gitdb.PackFile) bool { return p.Size >= largePack })
	if split < 0 {
		split = len(packs)
	}
	return packs[:split], packs[split:], err
}

// worthMerging picks the smallest packs. It leaves out any that outweighs all
// before it, so that a byte is copied only O(log n) times.
func worthMerging(packs []gitdb.PackFile) []gitdb.PackFile {
	count, total := 2, int64(0)
	for i, pack := range packs {
		if total+pack.Size > maxMergeSize {
			break
		}
		if 2*pack.Size <= total {
			count = i + 1
		}
		total += pack.Size
	}
	return packs[:count]
}

// startGitRepack starts git unless it is at work already, perhaps for a process
// that has ended. A file lists the packs that it was started on: while all of
// them are still there, it has not finished.
func (j *Journal) startGitRepack(large []gitdb.PackFile) error {
	note := j.ownPath("repack.started")
	if repackRunning(note) {
		return nil
	}
	args := []string{"-c", "pack.threads=1", "-c", "pack.deltaCacheSize=32m", "-c", "core.packedGitLimit=64m", "-c", "core.packedGitWindowSize=8m",
		"-c", "core.deltaBaseCacheLimit=16m", "repack", "-d", "-n", "-q", "--geometric=2", "--no-write-bitmap-index"}
	small, _, err := j.packFiles()
	if err != nil {
		return err
	}
	for _, pack := range small { // Merge may remove them before git gets to them.
		args = append(args, "--keep-pack="+filepath.Base(pack.Path)+".pack")
	}
	var list []byte
	for _, pack := range large {
		list = append(append(list, pack.Path...), ".pack\n"...)
	}
	if err := j.disk.Write(note, disk.Bytes(list)); err != nil {
		return err
	}
	git := j.git(context.Background(), args...)
	if err := git.Start(); err != nil {
		return errors.Join(err, j.disk.Remove(note))
	}
	wait := func() {
		if err := git.Wait(); err != nil {
			j.opts.Logger.Warn("journal: git repack failed", "error", err)
		}
	}
	if j.opts.DetachRepack {
		go wait()
	} else {
		j.background.Go(wait)
	}
	return nil
}

func repackRunning(note string) bool {
	info, err := os.Stat(note)
	if err != nil || time.Since(info.ModTime()) > repackPatience {
		return false
	}
	list, _ := os.ReadFile(note) // A second repack at once does no harm.
	for line := range strings.Lines(string(list)) {
		if _, err := os.Stat(strings.TrimSuffix(line, "\n")); err != nil {
			return false
		}
	}
	return len(list) > 0
}
