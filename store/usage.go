package store

// This file follows names to the definitions that use them.

import (
	"context"
	"maps"
	"math"
	"slices"

	"oath/store/internal/catalog"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// usage answers questions about pins in one view, and caches what it reads. It is not safe for concurrent use.
type usage struct {
	*View
	names    map[string]*ledger.Name
	versions map[string]map[core.Hash]bool
	pins     map[string][]ledger.Pin
}

func (v *View) newUsage() *usage {
	return &usage{v, map[string]*ledger.Name{}, map[string]map[core.Hash]bool{}, map[string][]ledger.Pin{}}
}

func cached[T any](known map[string]T, key string, find func(string) (T, error)) (T, error) {
	value, found := known[key]
	if found {
		return value, nil
	}
	value, err := find(key)
	if err == nil {
		known[key] = value
	}
	return value, err
}

func (u *usage) name(name string) (*ledger.Name, error) {
	return cached(u.names, name, u.state.Name)
}

// versionsOf returns the objects that have been put under a name.
func (u *usage) versionsOf(name string) (map[core.Hash]bool, error) {
	return cached(u.versions, name, func(name string) (map[core.Hash]bool, error) {
		record, err := u.name(name)
		if err != nil {
			return nil, err
		}
		versions := map[core.Hash]bool{}
		for i := 0; record.Binding != nil && i < len(record.Binding.Formerly); i++ {
			former := record.Binding.Formerly[i]
			was, err := u.name(former.Name)
			if err != nil {
				return nil, err
			}
			if err := u.addVersions(versions, was, former.Seq); err != nil {
				return nil, err
			}
		}
		return versions, u.addVersions(versions, record, math.MaxUint64)
	})
}

func (u *usage) addVersions(versions map[core.Hash]bool, name *ledger.Name, before uint64) error {
	for past, err := range u.state.Past(name) {
		if err != nil {
			return err
		}
		if past.HasSource() && past.Kind != ledger.KindPropose && past.Seq < before {
			versions[past.Object] = true
		}
	}
	return nil
}

// label returns the name that a pin follows, which may have been renamed since.
func (u *usage) label(pin ledger.Pin) string {
	// A record that cannot be read is reported by whoever goes on to read it.
	if name, err := u.name(pin.Label()); err == nil && name.Unbound != nil {
		if now, err := u.state.CurrentName(name.Name); err == nil {
			return now
		}
	}
	return pin.Label()
}

// pinsOf returns the pins of a bound name's source that are versions of other bound names.
func (u *usage) pinsOf(user string) ([]ledger.Pin, error) {
	return cached(u.pins, user, func(user string) (pins []ledger.Pin, err error) {
		name, err := u.name(user)
		if err != nil || name.Binding == nil {
			return nil, err
		}
		source, err := u.state.BoundSource(user)
		if err != nil {
			return nil, err
		}
		return u.pinsOfBoundNames(user, source.References())
	})
}

func (u *usage) pinsOfBoundNames(user string, all []ledger.Pin) (pins []ledger.Pin, err error) {
	for _, pin := range all {
		of, err := u.name(u.label(pin))
		if err != nil {
			return nil, err
		}
		named := of.Binding != nil && of.Name != user
		if named && pin.Name != of.Name {
			// In NAME#HASH the name is only a label, so check that the hash really is a version of it.
			versions, err := u.versionsOf(of.Name)
			if named = versions[pin.Hash]; err != nil {
				return nil, err
			}
		}
		if named {
			pins = append(pins, pin)
		}
	}
	return pins, nil
}

// isStale reports whether one of pinsOf is not what its name means now.
func (u *usage) isStale(pin ledger.Pin) (bool, error) {
	name, err := u.name(u.label(pin))
	if err != nil || len(pin.Ctors) > 0 && !name.Means(pin) {
		return true, err
	}
	holds, err := u.defs.Holds(name, syntax.Binding{Name: pin.Name, Hash: pin.Hash, Datatypes: pin.Datatypes})
	return !holds, err
}

// stalePins returns the versions that a bound name uses, and that their names no longer hold.
func (u *usage) stalePins(user string) (stale []Version, err error) {
	pins, err := u.pinsOf(user)
	for _, pin := range pins {
		if is, err := u.isStale(pin); err != nil {
			return nil, err
		} else if is {
			stale = append(stale, Version{u.label(pin), pin.Hash})
		}
	}
	return stale, err
}

// withDependents returns some bound names and all that use them, however indirectly. Each
// comes after those that it uses, except where names use each other's old versions.
func (u *usage) withDependents(ctx context.Context, roots []string) ([]string, error) {
	rows, err := u.store.catalog.Shaped(ctx, u.state, func(s *catalog.Shape) bool { return len(s.Deps) > 0 })
	if err != nil {
		return nil, err
	}
	users := map[core.Hash][]string{}
	for _, r := range rows {
		for _, dep := range r.Shape().Deps {
			users[dep] = append(users[dep], r.Name)
		}
	}
	reached, queue := map[string]bool{}, slices.Clone(roots)
	for _, root := range roots {
		reached[root] = true
	}
	for i := 0; i < len(queue) && ctx.Err() == nil; i++ {
		versions, err := u.versionsOf(queue[i])
		if err != nil {
			return nil, err
		}
		for h := range versions {
			for _, user := range users[h] {
				pins, err := u.pinsOf(user)
				if err != nil {
					return nil, err
				}
				if !reached[user] && slices.ContainsFunc(pins, func(pin ledger.Pin) bool { return u.label(pin) == queue[i] }) {
					reached[user], queue = true, append(queue, user)
				}
			}
		}
	}
	var ordered []string
	var visit func(name string) error
	visit = func(name string) error {
		if !reached[name] {
			return nil
		}
		delete(reached, name)
		pins, err := u.pinsOf(name)
		for i := 0; i < len(pins) && err == nil; i++ {
			err = visit(u.label(pins[i]))
		}
		ordered = append(ordered, name)
		return err
	}
	// The dependents are visited first. If a root uses one of its own dependents, the root then comes
	// before that one, and so is not moved.
	dependents := slices.DeleteFunc(slices.Sorted(maps.Keys(reached)), func(name string) bool { return slices.Contains(roots, name) })
	for _, name := range append(dependents, roots...) {
		if err := visit(name); err != nil {
			return nil, err
		}
	}
	return ordered, ctx.Err()
}
