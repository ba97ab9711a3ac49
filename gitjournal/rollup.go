package gitjournal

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
	"oath/gitjournal/internal/gitdb"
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

// startRollUp has Repack run in the background, unless it is running already.
func (j *Journal) startRollUp() error {
	started := j.ownPath(rollUpStarted)
	if info, err := os.Stat(started); err == nil && time.Since(info.ModTime()).Abs() < rollUpPatience {
		return nil
	}
	if err := j.disk.Write(started, disk.Bytes([]byte("\n"))); err != nil {
		return err
	}
	report := func(err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			j.opts.Logger.Warn("journal: rolling up the large packs failed", "error", err)
		}
	}
	if len(j.opts.RepackCommand) == 0 {
		j.background.Go(func() { report(j.Repack(j.life)) })
		return nil
	}
	cmd := exec.Command(j.opts.RepackCommand[0], slices.Concat(j.opts.RepackCommand[1:], []string{j.gitDir})...)
	denyTerminal(cmd) // So that it outlives ours.
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			report(fmt.Errorf("%s: %w", cmd, err))
		}
		report(j.releasePacks())
	}()
	return nil
}

// releasePacks lets go of the packs that are gone, which frees their disk space.
func (j *Journal) releasePacks() error {
	if err := j.db.Rescan(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// Repack rolls up the large packs until they are few, after waiting for any other
// process that is doing so. Writes start it by themselves when it is due. A
// failure leaves the packs as they were, and shows in Health until a success.
func (j *Journal) Repack(ctx context.Context) error {
	return j.as(roleRollUp, func(w gitdb.Writer) error {
		err := errors.Join(j.rollUpAll(ctx, w), os.RemoveAll(j.ownPath(rollUpFolder)))
		if err == nil {
			return errors.Join(j.disk.Remove(j.ownPath(rollUpStarted), j.ownPath(rollUpFailed)), j.releasePacks())
		}
		if ctx.Err() == nil {
			err = errors.Join(err, j.setOwn(rollUpFailed, err.Error()))
		}
		return err
	})
}

func (j *Journal) rollUpFailure() error {
	why, err := j.own(rollUpFailed)
	if why != "" {
		return fmt.Errorf("repack: %s; run `oath repack` once that is mended", why)
	}
	return err
}

// unfinishedPacks lists the files that git writes before it names a pack.
func (j *Journal) unfinishedPacks() (paths []string) {
	dir := filepath.Join(j.gitDir, "objects", "pack")
	files, _ := os.ReadDir(dir) // Then there is nothing to remove.
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "tmp_") {
			paths = append(paths, filepath.Join(dir, file.Name()))
		}
	}
	return paths
}

// abandonedPacks lists those that no git has written to for a long time.
func (j *Journal) abandonedPacks() []string {
	return slices.DeleteFunc(j.unfinishedPacks(), func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || time.Since(info.ModTime()) < time.Hour
	})
}

func (j *Journal) rollUpAll(ctx context.Context, w gitdb.Writer) error {
	if err := j.disk.Remove(j.abandonedPacks()...); err != nil {
		return err
	}
	for {
		packs, err := j.listPacks()
		if err != nil || len(packs.large) < maxLargePacks {
			return err
		}
		if err := j.rollUp(ctx, w, packs.large); err != nil {
			return err
		}
	}
}

func (j *Journal) rollUp(ctx context.Context, w gitdb.Writer, large []gitdb.PackFile) error {
	chosen := worthMerging(large, math.MaxInt64)
	merged, err := j.packObjects(chosen)
	if err == nil {
		merged, err = w.Install(merged)
	}
	if err != nil {
		return err
	}
	for start := time.Now(); j.gcIsRunning() && time.Since(start) < maxWaitForGC; {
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
func (j *Journal) packObjects(chosen []gitdb.PackFile) (string, error) {
	scratch := j.ownPath(rollUpFolder)
	if err := errors.Join(os.RemoveAll(scratch), j.disk.MkdirAll(filepath.Join(scratch, "pack"))); err != nil {
		return "", err
	}
	prefix := filepath.Join(scratch, "pack", "pack")
	git := j.git(context.Background(),
		"-c", "core.packedGitLimit=64m", "-c", "core.packedGitWindowSize=8m", "-c", "core.deltaBaseCacheLimit=16m",
		"-c", "pack.packSizeLimit=0", "-c", "core.fsync=all",
		"-c", "pack.indexVersion=2", "-c", "core.multiPackIndex=false",
		"pack-objects", "--quiet", "--window=0", "--delta-base-offset", "--depth=24", prefix)
	git.Dir = j.gitDir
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
		return "", fmt.Errorf("git pack-objects: %w: %s", err, gitOutput{stderr: stderr.String()}.complaints())
	}
	return prefix + "-" + strings.TrimSpace(string(sum)), nil
}
