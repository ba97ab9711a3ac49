package recovery

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"oath/gitjournal"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repo"
)

// Repair brings the journal in dir back to its last whole entry, as after a copy
// that was made during a write or was cut short. It deletes no object, and returns a
// sentence for each thing that it did, also with an error. Stop any server first.
func Repair(ctx context.Context, dir string) (done []string, err error) {
	j, err := folderOf(gitjournal.OpenDamaged(dir))
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		return nil, fmt.Errorf("%s is a git work tree; clone it again", dir)
	}
	if j.Repo.DB.Empty() {
		return nil, fmt.Errorf("%w in %s: it holds no objects; `oath restore` makes a store in a new folder from a backup, a clone or a mirror", gitjournal.ErrNotFound, dir)
	}
	if err := gitdb.CheckWritable(j.Repo.GitDir); err != nil {
		return nil, err
	}
	r := &repair{folder: j}
	err = j.Repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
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
	folder
	done []string
}

func (r *repair) did(format string, args ...any) {
	r.done = append(r.done, fmt.Sprintf(format, args...))
}

func (r *repair) layout(ctx context.Context, _ gitdb.Writer) error {
	if errors.Is(r.Repo.CheckConfig(ctx), gitjournal.ErrDamaged) {
		kept := r.Repo.OwnPath("torn-config")
		if err := os.Rename(filepath.Join(r.Repo.GitDir, "config"), kept); err != nil {
			return err
		}
		r.did("moved the torn config to %s", kept)
	}
	for _, name := range []string{"config", "refs"} {
		if _, err := os.Stat(filepath.Join(r.Repo.GitDir, name)); err == nil {
			continue
		}
		r.did("made the missing %s", name)
		err := r.Repo.LayOut()
		if err == nil && repo.IsPrivate(r.Repo.GitDir) { // The config is what keeps git's files private.
			err = r.Repo.CloseHistory()
		}
		if err != nil {
			return err
		}
	}
	if r.Repo.CheckHead() != nil {
		r.did("wrote HEAD again")
		return r.Repo.SetHead(gitjournal.Branch)
	}
	return nil
}

func (r *repair) leftovers(_ context.Context, w gitdb.Writer) error {
	var stale []string
	for _, name := range []string{gitjournal.Branch, "packed-refs"} {
		if path := filepath.Join(r.Repo.GitDir, name); gitdb.CheckUnlocked(path) != nil {
			stale = append(stale, path+".lock")
		}
	}
	for _, path := range append(stale, r.Repacker.AbandonedPacks()...) {
		if err := r.Repo.Disk.Remove(path); err != nil {
			return err
		}
		r.did("removed the stale %s", path)
	}
	return w.ReleasePacks()
}

func (r *repair) packs(ctx context.Context, _ gitdb.Writer) error {
	return r.Repacker.RepairTorn(ctx, r.did)
}

func (r *repair) branch(ctx context.Context, w gitdb.Writer) error {
	old, refErr := gitdb.ReadRef(r.Repo.GitDir, gitjournal.Branch)
	was := "could not be read"
	if refErr == nil {
		fault, err := r.FirstFault(ctx, old)
		if err != nil || fault == nil {
			return err
		}
		was = fmt.Sprintf("was at commit %s, whose history is not whole (%s)", old, fault.Problem)
	}
	for candidates := r.SignedEntries(); len(candidates) > 0; {
		next := candidates[0]
		fault, err := r.FirstFault(ctx, gitdb.ID(next.Commit))
		if err != nil {
			return err
		}
		if fault == nil {
			// An entry that was dropped may have reached the mirror.
			if err := errors.Join(r.Repo.MarkCopy(), w.ResetRef(gitjournal.Branch, gitdb.ID(next.Commit))); err != nil {
				return err
			}
			r.did("set the branch to entry %d (commit %s), the last whole one; it %s", next.Seq, next.Commit, was)
			return nil
		}
		// Another commit may have the number of the one at fault, but those after it are lost.
		candidates = slices.DeleteFunc(candidates[1:], func(c *gitjournal.Entry) bool { return c.Seq > fault.Seq })
	}
	return gitdb.Damaged("no entry in %s is whole; restore a backup, a mirror or a clone into a new folder", r.Repo.Dir)
}

func (r *repair) nameRefs(ctx context.Context, _ gitdb.Writer) error {
	rebuilt, err := r.RepairNameRefs(ctx)
	if rebuilt {
		r.did("built the name refs again")
	}
	return err
}
