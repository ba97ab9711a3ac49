package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/gitdb"
)

// A roll-up is the work of git repack -d --geometric=2 on the large packs alone.
// That command cannot be told to leave the small ones, and dies when a merge
// takes one from under it; so we run the git pack-objects that it would run.
//
// git reads its list of packs from one file and names the new pack in another.
// It needs nothing more of this process: whoever finds the name removes the old packs.
const (
	rollUpInput  = "rollup.in"
	rollUpOutput = "rollup.out"

	// After this long, a roll-up that has named no pack is taken to have failed.
	rollUpPatience = 10 * time.Minute
)

// rollUp ends the last roll-up if git has finished, and starts one if it is due.
func (j *Journal) rollUp(w gitdb.Writer) error {
	if running, err := j.finishRollUp(w); running || err != nil {
		return err
	}
	packs, err := j.listPacks()
	if err != nil || len(packs.large) < maxLargePacks {
		return err
	}
	var list []byte
	chosen := len(worthMerging(packs.large, math.MaxInt64))
	for i, pack := range packs.large {
		if i >= chosen {
			list = append(list, '^') // git need not look into these.
		}
		list = fmt.Appendf(list, "%s.pack\n", filepath.Base(pack.Path))
	}
	if err := j.disk.Write(j.ownPath(rollUpInput), disk.Bytes(list)); err != nil {
		return err
	}
	return j.startRollUp()
}

func (j *Journal) startRollUp() (err error) {
	in, err := os.Open(j.ownPath(rollUpInput))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	out, err := os.OpenFile(j.ownPath(rollUpOutput), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, out.Close()) }()

	git := j.git(context.Background(),
		"-c", "core.packedGitLimit=64m", "-c", "core.packedGitWindowSize=8m", "-c", "core.deltaBaseCacheLimit=16m",
		"-c", "pack.deltaCacheSize=16m", "-c", "pack.packSizeLimit=0", "-c", "core.fsync=all",
		"pack-objects", "--quiet", "--stdin-packs", "--delta-base-offset", "--threads=1", "--depth=24",
		filepath.Join(j.gitDir, "objects", "pack", "pack"))
	git.Stdin, git.Stdout = in, out
	if err := git.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- git.Wait() }()
	j.background.Go(func() { j.awaitRollUp(ended) })
	return nil
}

func (j *Journal) awaitRollUp(ended <-chan error) {
	var detach <-chan struct{}
	if j.opts.DetachRepack {
		detach = j.life.Done()
	}
	select {
	case <-detach:
	case err := <-ended:
		if err == nil {
			err = j.as(rolePacks, func(w gitdb.Writer) error {
				_, err := j.finishRollUp(w)
				return errors.Join(err, j.db.Rescan())
			})
		}
		if err != nil {
			j.opts.Logger.Warn("journal: git pack-objects failed", "error", err)
		}
	}
}

func (j *Journal) finishRollUp(w gitdb.Writer) (running bool, err error) {
	info, err := os.Stat(j.ownPath(rollUpOutput))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	output, outputErr := os.ReadFile(j.ownPath(rollUpOutput))
	input, inputErr := os.ReadFile(j.ownPath(rollUpInput))
	if outputErr == nil && inputErr == nil && strings.HasSuffix(string(output), "\n") {
		if done, err := j.removeRolledUp(w, strings.Fields(string(input)), strings.TrimSpace(string(output))); !done {
			return true, err
		}
	} else if time.Since(info.ModTime()).Abs() < rollUpPatience {
		return true, nil
	}
	// Once this file is gone, a git that is still at work can no longer name a pack to us.
	if err := j.disk.Remove(j.ownPath(rollUpOutput)); err != nil {
		return false, err
	}
	return false, errors.Join(j.disk.Remove(j.ownPath(rollUpInput)), j.disk.SyncDir(j.ownPath("")))
}

// removeRolledUp removes the named packs, which git has copied into a new one,
// unless stock git may have listed them.
func (j *Journal) removeRolledUp(w gitdb.Writer, names []string, sum string) (done bool, err error) {
	packs, err := j.listPacks()
	if err != nil || packs.sparing {
		return false, err
	}
	replaced := slices.DeleteFunc(packs.large, func(p gitdb.PackFile) bool { return !slices.Contains(names, filepath.Base(p.Path)+".pack") })
	err = w.Supersede(replaced, filepath.Join(j.gitDir, "objects", "pack", "pack-"+sum), packs.gitCame)
	return err == nil, err
}
