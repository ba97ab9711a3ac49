package gitjournal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"oath/gitjournal/internal/gitdb"
)

// nameRefs are the refs under refs/oath that no entry has accounted for yet.
type nameRefs struct {
	mu      sync.Mutex
	targets map[string]gitdb.ID
	named   map[string]bool // those that a checked entry asked for
}

func (r *nameRefs) confirm(c *commit) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := nameRefPrefix + c.Ref
	if target, exists := r.targets[name]; exists && target == c.id() {
		delete(r.targets, name)
		delete(r.named, name)
	} else if exists {
		r.named[name] = true
	}
}

// listRefs also objects to replacement refs, with which git would show a
// reviewer other objects than those checked here.
func (v *verifier) listRefs() (err error) {
	if !v.withRefs {
		return nil
	}
	v.refs.named = map[string]bool{}
	if v.refs.targets, err = gitdb.ListRefs(v.journal.gitDir, nameRefPrefix); err != nil {
		return err
	}
	replacements, err := gitdb.ListRefs(v.journal.gitDir, "refs/replace/")
	if len(replacements) > 0 {
		return fmt.Errorf("%q make git show something other than the signed history", slices.Sorted(maps.Keys(replacements)))
	}
	return err
}

// checkRefs looks at the refs that point outside the checked entries. They are
// compared with the branch as it is now, since writers may have moved on.
func (v *verifier) checkRefs(ctx context.Context) error {
	if len(v.refs.targets) == 0 {
		return nil
	}
	tip, err := v.journal.Tip()
	if err != nil {
		v.report(v.walk.lastSeq, gitdb.ID{}, FaultRef, "the name refs cannot be checked: %v", err)
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(v.refs.targets)) {
		if v.walk.anchor != nil && !v.refs.named[name] {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		id := v.refs.targets[name]
		if seq, err := checkNameRef(tip, name, id); err != nil {
			v.report(seq, id, FaultRef, "%q %v", name, err)
		}
	}
	return nil
}

func checkNameRef(tip *Snapshot, name string, id gitdb.ID) (seq uint64, err error) {
	target, err := tip.journal.snapshot(tip.source, id)
	if err != nil {
		return tip.head.Seq, fmt.Errorf("points to no entry: %w", err)
	}
	seq = target.head.Seq
	actual, err := tip.At(seq)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return seq, fmt.Errorf("leads the branch, which ends at entry %d: the branch may have been rolled back", tip.head.Seq)
	case err != nil:
		return seq, fmt.Errorf("cannot be checked: %w", err)
	case actual.head.id() != id:
		return seq, errors.New("points to a commit that is not on the branch")
	case nameRefPrefix+target.head.Ref != name:
		return seq, errors.New("points to an entry that did not ask for it")
	}
	return seq, nil
}
