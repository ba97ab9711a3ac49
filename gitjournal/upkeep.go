package gitjournal

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"oath/gitjournal/internal/background"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/mirror"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/gitjournal/internal/uploadpack"
)

// This file connects a Journal to the packages that replicate it and keep its repository in order.

const (
	// startPatience is how long opening a journal waits for a remote's first answer.
	startPatience = 4 * time.Second
	// closingGrace is how long Close waits for the mirror to take the last entries.
	closingGrace = 5 * time.Second
)

func (j *Journal) defineTasks() {
	j.tasks = &background.Group{Life: j.life, Logger: j.opts.Logger}
	j.refsTask = &background.Task{Group: j.tasks, Name: "name refs", Run: j.updateNameRefs, MinPause: 250 * time.Millisecond, PauseFactor: 20}
	j.pollTask = &background.Task{Group: j.tasks, Name: "fetch", Run: j.poll, Every: j.opts.Interval}
	j.repacker = repack.New(j.repo, j.tasks, cmp.Or(j.opts.largePack, repack.LargePack), j.opts.RepackCommand)
	j.mirror = mirror.New(j.grace, j.repo, j.tasks, mirroredHistory{j}, j.opts.Interval)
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
	if j.mirror.Task.Started() {
		j.mirror.Task.Ask()
	}
}

// Resume takes up what the folder remembers and Options did not name: it follows its
// source, polls its origin and pushes to its mirror until Close. A server calls it
// once, before any other use. A copy of a writer's folder resumes nothing.
func (j *Journal) Resume(ctx context.Context) error {
	file, upstream, err := j.repo.Upstream()
	if err != nil || j.writable() != nil || j.repo.IsBackup() {
		return err
	}
	isCopy := j.checkNotCopy() != nil
	if upstream != "" && !j.pollTask.Started() && (file == repo.FollowFile || !isCopy) {
		ctx, cancel := context.WithTimeout(ctx, startPatience)
		defer cancel()
		if err := j.Sync(ctx); err != nil {
			j.pollTask.Fail(err)
		}
		j.pollTask.Ask()
	}
	if j.opts.Mirror == "" && !isCopy {
		url, err := j.repo.Remote(repo.MirrorFile)
		if err != nil {
			return err
		}
		j.startMirror(url)
	}
	if j.repacker.Failure() != nil {
		j.repacker.Task.Ask()
	}
	return nil
}

// Repack rolls up the large packs until they are few, after waiting for any other
// process that is doing so. Writes start it by themselves when it is due. A
// failure leaves the packs as they were, and shows in Health until a success.
func (j *Journal) Repack(ctx context.Context) error { return j.repacker.RollUp(ctx) }

// UploadPack returns a handler for read-only git smart HTTP, protocols 0 and 2.
// It answers paths that end in /info/refs and /git-upload-pack, so it can be
// mounted under any prefix. It authenticates nobody.
func (j *Journal) UploadPack() http.Handler { return uploadpack.Handler(j.repo.Git, j.opts.Logger) }

// GitEnv returns an environment in which git knows how this user reaches
// remotes, and nothing else of their configuration.
func GitEnv(ctx context.Context) []string { return gitcmd.Env(ctx) }

func (j *Journal) startMirror(url gitcmd.Remote) {
	if url != "" {
		ctx, cancel := context.WithTimeout(j.polling, startPatience)
		defer cancel()
		j.mirror.Start(ctx, url)
	}
}

// mirroredHistory implements mirror.History.
type mirroredHistory struct{ *Journal }

func (h mirroredHistory) Length() (uint64, error) {
	tip, err := h.verifiedTip()
	if err != nil {
		return 0, err
	}
	return tip.head.Seq + 1, nil
}

func (h mirroredHistory) LengthAt(id gitdb.ID) (uint64, error) {
	tip, err := h.verifiedTip()
	if err != nil {
		return 0, err
	}
	theirs, unknown := h.snapshot(h.reader, id)
	if unknown != nil {
		return 0, nil //nolint:nilerr // The branch holds no commit that cannot be read.
	}
	if held, err := tip.holds(theirs.head); !held {
		return 0, err
	}
	return theirs.head.Seq + 1, nil
}

func (h mirroredHistory) Commit(seq uint64) (gitdb.ID, error) {
	at, err := h.verifiedTip()
	if err == nil {
		at, err = at.At(seq)
	}
	if err != nil {
		return gitdb.ID{}, err
	}
	return at.head.id(), nil
}

func (h mirroredHistory) CatchUp() bool { return h.pollTask.Started() && h.Sync(h.polling) == nil }
