package defs

// This file finds all that a version depends on, and decides whether it may be built or called.

import (
	"errors"
	"fmt"

	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// WithDependencies visits some versions and all that they depend on, nearest first, each once.
func (r *Reader) WithDependencies(roots []*history.Version, visit func(*history.Version, *Text) error) error {
	type submitted struct {
		name string
		hash core.Hash
		seq  uint64
	}
	// Revisions can share a hash, and entries can share a meaning.
	read, seen := map[submitted]bool{}, map[submitted]bool{}
	for queue := roots; len(queue) > 0; queue = queue[1:] {
		ver := queue[0]
		key := submitted{name: ver.Name.Name, hash: ver.Hash}
		if !ver.Current() {
			key.seq = ver.Then.Seq
		}
		if read[key] {
			continue
		}
		read[key] = true
		text, err := r.Read(ver)
		if err != nil {
			return err
		}
		meaning := submitted{name: ver.Name.Name, hash: text.Binding().ID()}
		if seen[meaning] {
			continue
		}
		seen[meaning] = true
		if err := visit(ver, text); err != nil {
			return err
		}
		deps, err := r.Pinned(text)
		if err != nil {
			return err
		}
		queue = append(queue, deps...)
	}
	return nil
}

// Pinned returns the versions that a definition was written with, in order of hash.
func (r *Reader) Pinned(text *Text) (deps []*history.Version, err error) {
	for _, dep := range r.Deps(text) {
		ver, err := r.versionOf(dep)
		if err != nil {
			return nil, err
		}
		deps = append(deps, ver)
	}
	return deps, nil
}

// ErrBelowFloor marks the refusal of a definition that cannot be trusted enough to ship.
var ErrBelowFloor = errors.New("refused")

// Shippable returns a version and all that it depends on, if it may be built or called. It refuses a
// version that was never bound, or whose level is below floor, which is "", Tested or Proven. It also
// refuses one if it or any dependency is falsified, or has a part by a compromised key.
//
// Dependencies need not reach the floor, since the function's own tests and proofs exercise them.
func (r *Reader) Shippable(ver *history.Version, floor ledger.Level) (core.Defs, error) {
	refuse := func(format string, args ...any) error {
		return fmt.Errorf("%s is %w: %s", ver.Name.Name, ErrBelowFloor, fmt.Sprintf(format, args...))
	}
	if floor != "" && floor != ledger.Tested && floor != ledger.Proven {
		return nil, fmt.Errorf("the guarantee to require is tested or proven, not %.40q", floor)
	}
	if binding, err := r.State.BindingOf(ver); err != nil {
		return nil, err
	} else if binding.Hash != ver.Hash {
		return nil, refuse("#%s was blocked, pending or only proposed, and the name has never held it", ver.Hash.Short())
	}
	closure := core.Defs{}
	for queue := []core.Hash{ver.Hash}; len(queue) > 0; queue = queue[1:] {
		h := queue[0]
		if closure[h] != nil {
			continue
		}
		record, err := r.State.Record(h)
		if err != nil {
			return nil, err
		}
		if falsified := record.Verdicts.Level() == ledger.Falsified; falsified && h == ver.Hash {
			return nil, refuse("it is falsified")
		} else if falsified {
			return nil, refuse("it depends on %s #%s, which is falsified", record.Name, h.Short())
		}
		if closure[h], err = r.Def(h); err != nil {
			return nil, err
		}
		queue = append(queue, core.Deps(closure[h])...)
	}
	if err := r.checkKeys(ver, refuse); err != nil {
		return nil, err
	}
	switch level := ver.Record.Verdicts.Level(); {
	case floor == "" || ver.Record.Kind == ledger.Data:
	case level != ledger.Proven && level != floor:
		return nil, refuse("its guarantee is %s, and %s is required", level, floor)
	case ver.Record.Verdicts.Unscoped():
		return nil, refuse("an earlier release did not check its properties for being vacuous; run oath verify on it")
	}
	return closure, nil
}

// checkKeys refuses a version if it or a dependency has a part by a compromised key. It follows names
// and not hashes, since authors are recorded for each name.
func (r *Reader) checkKeys(root *history.Version, refuse func(string, ...any) error) error {
	if marked, err := r.State.AnyCompromised(); !marked || err != nil {
		return err
	}
	return r.WithDependencies([]*history.Version{root}, func(ver *history.Version, _ *Text) error {
		binding, err := r.State.BindingOf(ver)
		if err != nil {
			return err
		}
		switch parts, err := r.State.CompromisedParts(ver, binding); {
		case err != nil || len(parts) == 0:
			return err
		case ver == root:
			return refuse("%s", parts[0])
		default:
			return refuse("it depends on %s #%s: %s", ver.Name.Name, ver.Hash.Short(), parts[0])
		}
	})
}
