package repack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// A roll-up is the work of git repack -d --geometric=2 on the large packs alone.
// That command cannot be told to leave the small ones, and dies when a merge
// takes one from under it; so we run the git pack-objects that it would run.
const (
	// rollUpStarted exists from the start of a roll-up until it has succeeded.
	rollUpStarted = "rollup.started"
	// rollUpFailed says why the last one failed.
	rollUpFailed = "rollup.failed"
	// rollUpFolder takes all that git writes, so that what a failure leaves is known to be ours.
	rollUpFolder = "rollup.d"
	// After this long, it is taken to have failed, and a write starts another.
	rollUpPatience = 10 * time.Minute

	// How long a roll-up waits for git gc to be done with the packs.
	maxWaitForGC = 2 * time.Minute
)

// startRollUp has RollUp run in the background, unless it is running already.
func (p *Repacker) startRollUp() error {
	started := p.repo.OwnPath(rollUpStarted)
	if info, err := os.Stat(started); err == nil && time.Since(info.ModTime()).Abs() < rollUpPatience {
		return nil
	}
	if err := p.repo.Disk.Write(started, disk.Bytes([]byte("\n"))); err != nil {
		return err
	}
	report := func(err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			p.Task.Group.Logger.Warn("journal: rolling up the large packs failed", "error", err)
		}
	}
	if len(p.command) == 0 {
		p.Task.Group.Go(func() { report(p.RollUp(p.Task.Group.Life)) })
		return nil
	}
	cmd := exec.Command(p.command[0], slices.Concat(p.command[1:], []string{p.repo.GitDir})...)
	gitcmd.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			report(fmt.Errorf("%s: %w", cmd, err))
		}
		report(p.releasePacks())
	}()
	return nil
}

// releasePacks lets go of the packs that are gone, which frees their disk space.
func (p *Repacker) releasePacks() error {
	if err := p.repo.DB.Rescan(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// RollUp rolls up the large packs until they are few, after waiting for any other
// process that is doing so. Writes start it by themselves when it is due. A
// failure leaves the packs as they were, and shows in Failure until a success.
func (p *Repacker) RollUp(ctx context.Context) error {
	return p.repo.WithLock(repo.RollUpLock, func(w gitdb.Writer) error {
		err := errors.Join(p.rollUpAll(ctx, w), os.RemoveAll(p.repo.OwnPath(rollUpFolder)))
		if err == nil {
			return errors.Join(p.repo.Disk.Remove(p.repo.OwnPath(rollUpStarted), p.repo.OwnPath(rollUpFailed)), p.releasePacks())
		}
		if ctx.Err() == nil {
			err = errors.Join(err, p.repo.WriteNote(rollUpFailed, err.Error()))
		}
		return err
	})
}

// Failure returns why the last roll-up, by any process, failed.
func (p *Repacker) Failure() error {
	why, err := p.repo.ReadNote(rollUpFailed)
	if why != "" {
		return fmt.Errorf("repack: %s; run `oath repack` once that is mended", why)
	}
	return err
}

// unfinishedPacks lists the files that git writes before it names a pack.
func (p *Repacker) unfinishedPacks() (paths []string) {
	dir := filepath.Join(p.repo.GitDir, "objects", "pack")
	files, _ := os.ReadDir(dir) // Then there is nothing to remove.
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "tmp_") {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// AbandonedPacks lists the unfinished packs that no git has written to for a long time.
func (p *Repacker) AbandonedPacks() []string {
	if p.gcIsRunning() {
		return nil
	}
	return slices.DeleteFunc(p.unfinishedPacks(), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || time.Since(info.ModTime()) < time.Hour
	})
}

func (p *Repacker) rollUpAll(ctx context.Context, w gitdb.Writer) error {
	if err := p.repo.Disk.Remove(p.AbandonedPacks()...); err != nil {
		return err
	}
	for {
		packs, err := p.listPacks()
		if err != nil || len(packs.large) < MaxLargePacks {
			return err
		}
		if err := p.rollUpOnce(ctx, w, packs.large); err != nil {
			return err
		}
	}
}

func (p *Repacker) rollUpOnce(ctx context.Context, w gitdb.Writer, large []gitdb.PackFile) error {
	chosen := worthMerging(large, math.MaxInt64)
	merged, err := p.packObjects(chosen)
	if err == nil {
		merged, err = w.Install(merged)
	}
	if err != nil {
		return err
	}
	for start := time.Now(); p.gcIsRunning() && time.Since(start) < maxWaitForGC; {
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return w.Supersede(chosen, merged)
}

// packObjects has git copy some packs into one, and returns its path. Given the ids, git
// copies each object as it is. Given the packs, it would walk every tree, forty times as slowly.
func (p *Repacker) packObjects(chosen []gitdb.PackFile) (string, error) {
	scratch := p.repo.OwnPath(rollUpFolder)
	if err := errors.Join(os.RemoveAll(scratch), p.repo.Disk.MkdirAll(filepath.Join(scratch, "pack"))); err != nil {
		return "", err
	}
	prefix := filepath.Join(scratch, "pack", "pack")
	git := p.repo.Git.Command(context.Background(),
		"-c", "core.packedGitLimit=64m", "-c", "core.packedGitWindowSize=8m", "-c", "core.deltaBaseCacheLimit=16m",
		"-c", "pack.packSizeLimit=0", "-c", "core.fsync=all",
		"-c", "pack.indexVersion=2", "-c", "core.multiPackIndex=false",
		"pack-objects", "--quiet", "--window=0", "--delta-base-offset", "--depth=24", prefix)
	git.Dir = p.repo.GitDir
	git.Env = append(git.Env, "GIT_OBJECT_DIRECTORY="+scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES=objects")
	list, listing := io.Pipe()
	defer func() { _ = list.Close() }() // It cannot fail.
	go func() {
		var err error
		for i := 0; i < len(chosen) && err == nil; i++ {
			err = chosen[i].ListObjects(listing)
		}
		listing.CloseWithError(err) // Output returns it, so a short list never counts.
	}()
	var stderr bytes.Buffer
	git.Stdin, git.Stderr = list, &stderr
	sum, err := git.Output()
	if err != nil {
		return "", fmt.Errorf("git pack-objects: %w: %s", err, gitcmd.Complaints(stderr.String()))
	}
	return prefix + "-" + strings.TrimSpace(string(sum)), nil
}

// RemovingLitter runs a git command that writes packs. If that fails, it removes
// the unfinished packs that have appeared, since each further try would leave as much again.
func (p *Repacker) RemovingLitter(run func() error) error {
	before := p.unfinishedPacks()
	err := run()
	if err != nil && !p.gcIsRunning() {
		_ = p.repo.Disk.Remove(slices.DeleteFunc(p.unfinishedPacks(), func(path string) bool { return slices.Contains(before, path) })...)
	}
	return err
}
