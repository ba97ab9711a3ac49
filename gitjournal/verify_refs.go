package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"oath/gitjournal/internal/gitdb"
)

// nameRefs are the refs under refs/oath that no entry has accounted for yet. A
// full check starts with all of them. A check of the entries after a checkpoint looks
// up only the refs that those entries name.
type nameRefs struct {
	mu      sync.Mutex
	targets map[string]gitdb.ID
}

func (v *verifier) confirmRef(c *commit) {
	if !v.wholeRepository || c.Ref == "" {
		return
	}
	name := nameRefPrefix + c.Ref
	v.refs.mu.Lock()
	defer v.refs.mu.Unlock()
	if v.opts.Since != nil {
		if target, err := gitdb.ReadRef(v.journal.repo.GitDir, name); err == nil {
			v.refs.targets[name] = target
		} else if !errors.Is(err, gitdb.ErrNoRef) {
			v.report(c.Seq, c.id(), FaultRef, "%v", err)
		}
	}
	if v.refs.targets[name] == c.id() {
		delete(v.refs.targets, name)
	}
}

// listRefs also objects to replacement refs and grafts, with which git would
// show a reviewer other objects than those checked here.
func (v *verifier) listRefs() (err error) {
	if !v.wholeRepository {
		return nil
	}
	list := gitdb.ListRefs
	if v.opts.Since != nil {
		list, v.refs.targets = gitdb.FindRefs, map[string]gitdb.ID{}
	} else if v.refs.targets, err = list(v.journal.repo.GitDir, nameRefPrefix); err != nil {
		return err
	}
	if grafts, _ := os.ReadFile(filepath.Join(v.journal.repo.GitDir, "info", "grafts")); len(grafts) > 0 {
		return errors.New("info/grafts makes git show something other than the signed history")
	}
	replacements, err := list(v.journal.repo.GitDir, "refs/replace/")
	if len(replacements) > 0 {
		return fmt.Errorf("%q make git show something other than the signed history", slices.Sorted(maps.Keys(replacements)))
	}
	return err
}

// checkCheckout objects to a HEAD that is no entry of the journal, since that is
// what a reviewer sees in the work tree and in git log.
func (v *verifier) checkCheckout() {
	j := v.journal
	branch, err := j.repo.CheckedOut()
	if err != nil || branch == j.ref || j.opts.Ref != "" || !filepath.IsLocal(branch) {
		return
	}
	// It is no fault if the branch does not exist: git init points HEAD at one that a mirror never gets.
	if id, err := gitdb.ReadRef(j.repo.GitDir, branch); err == nil {
		if _, err := v.entryOnBranch(id); err != nil {
			v.report(v.walk.lastSeq, id, FaultRef, "git shows %s, which is not the journal: check out the journal, or ask for it by its ref", branch)
		}
	}
}

// checkRefs looks at the refs that point outside the checked entries.
func (v *verifier) checkRefs(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(v.refs.targets)) {
		if err := ctx.Err(); err != nil {
			return err
		}
		id := v.refs.targets[name]
		target, err := v.entryOnBranch(id)
		if err == nil && nameRefPrefix+target.Ref != name {
			err = errors.New("points to an entry that did not ask for it")
		}
		if err == nil || v.walk.broken && errors.Is(err, ErrDamaged) { // One gap would give a finding for every name.
			continue
		}
		seq := v.walk.lastSeq
		if target != nil {
			seq = target.Seq
		}
		v.report(seq, id, FaultRef, "%q %v", name, err)
	}
	return nil
}

// entryOnBranch returns the entry that a ref points to, if it can be read, and an
// error unless the branch holds it. That is the branch as it is now, since
// writers may have moved on, or what was fetched if that is longer.
func (v *verifier) entryOnBranch(id gitdb.ID) (*commit, error) {
	j := v.journal
	target, err := j.snapshot(j.reader, id)
	if err != nil {
		return nil, fmt.Errorf("points to no entry: %w", err)
	}
	var held bool
	tip, err := j.unverifiedTip()
	if err == nil {
		if checked := v.walk.newest; checked != nil && checked.Seq > tip.head.Seq {
			tip = &Snapshot{j, j.reader, checked}
		}
		held, err = tip.holds(target.head)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("cannot be checked: %w", err)
	case target.head.Seq > tip.head.Seq:
		err = fmt.Errorf("leads the branch, which ends at entry %d: the branch may have been rolled back", tip.head.Seq)
	case !held:
		err = errors.New("points to a commit that is not on the branch")
	}
	return target.head, err
}
