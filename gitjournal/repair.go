package gitjournal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// Repair brings the journal in dir back to its last whole entry, as after a copy
// that was made during a write or was cut short. It deletes no object, and returns a
// sentence for each thing that it did, also with an error. Stop any server first.
func Repair(ctx context.Context, dir string) (done []string, err error) {
	j, err := newJournal(dir, Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		return nil, fmt.Errorf("%s is a git work tree; clone it again", dir)
	}
	if j.repo.DB.Empty() {
		return nil, fmt.Errorf("%w in %s: it holds no objects; `oath restore` makes a store in a new folder from a backup, a clone or a mirror", ErrNotFound, dir)
	}
	if err := gitdb.CheckWritable(j.repo.GitDir); err != nil {
		return nil, err
	}
	r := &repair{Journal: j}
	err = j.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
		for _, step := range []func(context.Context, gitdb.Writer) error{r.layout, r.leftovers, r.packs, r.branch, r.nameRefs} {
			if err := step(ctx, w); err != nil {
				return err
			}
		}
		return nil
	})
	return r.done, err
}

type repair struct {
	*Journal
	done []string
}

func (r *repair) did(format string, args ...any) {
	r.done = append(r.done, fmt.Sprintf(format, args...))
}

func (r *repair) layout(ctx context.Context, _ gitdb.Writer) error {
	if errors.Is(r.repo.CheckConfig(ctx), ErrDamaged) {
		kept := r.repo.OwnPath("torn-config")
		if err := os.Rename(filepath.Join(r.repo.GitDir, "config"), kept); err != nil {
			return err
		}
		r.did("moved the torn config to %s", kept)
	}
	for _, name := range []string{"config", "refs"} {
		if _, err := os.Stat(filepath.Join(r.repo.GitDir, name)); err == nil {
			continue
		}
		r.did("made the missing %s", name)
		err := r.repo.LayOut()
		if err == nil && repo.IsPrivate(r.repo.GitDir) { // The config is what keeps git's files private.
			err = r.repo.CloseToOthers()
		}
		if err != nil {
			return err
		}
	}
	head, _ := r.checkedOut()
	cutShort := head != Branch && strings.HasPrefix(Branch, head)
	if _, err := gitdb.ReadRef(r.repo.GitDir, head); err != nil && (head == r.headFile || cutShort) {
		r.did("wrote HEAD again")
		return r.repo.SetHead(Branch)
	}
	return nil
}

func (r *repair) leftovers(_ context.Context, w gitdb.Writer) error {
	var stale []string
	for _, name := range []string{Branch, "packed-refs"} {
		if path := filepath.Join(r.repo.GitDir, name); gitdb.CheckUnlocked(path) != nil {
			stale = append(stale, path+".lock")
		}
	}
	for _, path := range append(stale, r.repacker.AbandonedPacks()...) {
		if err := r.repo.Disk.Remove(path); err != nil {
			return err
		}
		r.did("removed the stale %s", path)
	}
	return w.ReleasePacks()
}

func (r *repair) packs(ctx context.Context, _ gitdb.Writer) error {
	return r.repacker.RepairTorn(ctx, r.did)
}

// firstFault verifies all of a history, whatever was noted of it before.
func (r *repair) firstFault(ctx context.Context, id gitdb.ID) (*Finding, error) {
	v := &verifier{journal: r.Journal}
	if err := v.checkChain(ctx, id); err != nil || len(v.findings) == 0 {
		return nil, err
	}
	return new(slices.MinFunc(v.findings, func(a, b Finding) int { return cmp.Compare(a.Seq, b.Seq) })), nil
}

func (r *repair) branch(ctx context.Context, w gitdb.Writer) error {
	old, refErr := gitdb.ReadRef(r.repo.GitDir, Branch)
	was := "could not be read"
	if refErr == nil {
		fault, err := r.firstFault(ctx, old)
		if err != nil || fault == nil {
			return err
		}
		was = fmt.Sprintf("was at commit %s, whose history is not whole (%s)", old, fault.Problem)
	}
	for candidates := r.signedEntries(); len(candidates) > 0; {
		next := candidates[0]
		fault, err := r.firstFault(ctx, next.id)
		if err != nil {
			return err
		}
		if fault == nil {
			// An entry that was dropped may have reached the mirror.
			if err := errors.Join(r.repo.MarkCopy(), w.ResetRef(Branch, next.id)); err != nil {
				return err
			}
			r.did("set the branch to entry %d (commit %s), the last whole one; it %s", next.seq, next.id, was)
			return nil
		}
		// Another commit may have the number of the one at fault, but those after it are lost.
		candidates = slices.DeleteFunc(candidates[1:], func(c foundEntry) bool { return c.seq > fault.Seq })
	}
	return gitdb.Damaged("no entry in %s is whole; restore a backup, a mirror or a clone into a new folder", r.repo.Dir)
}

// nameRefs builds the name refs again if any is not as the branch has it.
func (r *repair) nameRefs(ctx context.Context, _ gitdb.Writer) error {
	tip, err := r.verifiedTip()
	if err != nil {
		return err
	}
	refs, err := gitdb.ListRefs(r.repo.GitDir, nameRefPrefix)
	incoming, incomingErr := gitdb.ListRefs(r.repo.GitDir, gitcmd.IncomingRefs)
	sound := err == nil && incomingErr == nil
	for _, some := range []map[string]gitdb.ID{refs, incoming} {
		for name, id := range some {
			target, err := r.snapshot(r.reader, id)
			if sound = sound && err == nil && ctx.Err() == nil; sound {
				held, _ := tip.holds(target.head)
				sound = held && (name == gitcmd.IncomingRef || name == nameRefPrefix+target.head.Ref)
			}
		}
	}
	if sound || ctx.Err() != nil {
		return ctx.Err()
	}
	err = r.repo.WithLock(repo.RefsLock, func(w gitdb.Writer) error {
		// The branch may stand in a part of packed-refs that is dropped.
		return errors.Join(w.ResetRef(Branch, tip.head.id()), r.repo.Disk.Remove(r.repo.OwnPath(watermarkFile)), w.DropRefs(nameRefPrefix, gitcmd.IncomingRefs))
	})
	if err != nil {
		return err
	}
	r.durable.Store(tip)
	r.did("built the name refs again")
	return r.updateNameRefs()
}
