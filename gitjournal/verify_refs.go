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

// nameRefs are the refs under refs/oath that no entry has accounted for yet. A
// full check starts with all of them. One since a checkpoint looks up only those
// that its entries ask for.
type nameRefs struct {
	mu      sync.Mutex
	targets map[string]gitdb.ID
}

func (v *verifier) confirmRef(c *commit) {
	if !v.withRefs || c.Ref == "" {
		return
	}
	name := nameRefPrefix + c.Ref
	v.refs.mu.Lock()
	defer v.refs.mu.Unlock()
	if v.opts.Since != nil {
		if target, err := gitdb.ReadRef(v.journal.gitDir, name); err == nil {
			v.refs.targets[name] = target
		} else if !errors.Is(err, gitdb.ErrNoRef) {
			v.report(c.Seq, c.id(), FaultRef, "%v", err)
		}
	}
	if v.refs.targets[name] == c.id() {
		delete(v.refs.targets, name)
	}
}

// listRefs also objects to replacement refs, with which git would show a
// reviewer other objects than those checked here.
func (v *verifier) listRefs() (err error) {
	if !v.withRefs {
		return nil
	}
	list := gitdb.ListRefs
	if v.opts.Since != nil {
		list, v.refs.targets = gitdb.FindRefs, map[string]gitdb.ID{}
	} else if v.refs.targets, err = list(v.journal.gitDir, nameRefPrefix); err != nil {
		return err
	}
	replacements, err := list(v.journal.gitDir, "refs/replace/")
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
