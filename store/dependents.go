package store

import (
	"context"
	"slices"

	"oath/store/internal/catalog"
	"oath/store/internal/parallel"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Dependent is a bound definition that pins some version of another.
type Dependent struct {
	Version
	Pins core.Hash `json:"pins"`
	// Superseded says that the pinned version is not the one that its name holds now.
	Superseded bool `json:"superseded"`
	// Via and Behind are set only by AllDependents. Via is the name that is pinned. Behind says that the
	// pinned version is superseded, or itself depends on one that is.
	Via    string `json:"via,omitempty"`
	Behind bool   `json:"behind,omitzero"`
}

// Dependents lists the bound definitions that pin what ref stands for, and if
// ref is a name, those that still pin one of its earlier versions.
func (v *View) Dependents(ctx context.Context, ref string) ([]Dependent, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, err
	}
	versions := map[core.Hash]bool{ver.Hash: true}
	holds, revision := ver.Name.Head()
	if ver.Name.Name == ref && revision > 1 {
		for past, err := range v.state.Past(ver.Name) {
			if err != nil {
				return nil, err
			}
			if past.Binds() {
				versions[past.Object] = true
			}
		}
	}
	if ver.Name.Name == ref && ver.Current() && len(ver.Name.Binding.Formerly) > 0 {
		if versions, err = v.newUsage().versionsOf(ref); err != nil {
			return nil, err
		}
	}
	rows, err := v.store.catalog.Shaped(ctx, v.state, func(s *catalog.Shape) bool {
		return slices.ContainsFunc(s.Deps, func(h core.Hash) bool { return versions[h] })
	})
	if err != nil {
		return nil, err
	}
	target, err := v.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	found := make([][]Dependent, len(rows))
	err = parallel.Each(ctx, rows, func(_ context.Context, i int, r *catalog.Row) error {
		for _, dep := range r.Shape().Deps {
			if !versions[dep] {
				continue
			}
			uses, superseded := true, dep != holds
			if len(target.Datatypes) > 0 {
				var err error
				if uses, superseded, err = v.howUsed(r.Name, ver.Name, dep, ver.Name.Name == ref); err != nil {
					return err
				}
			}
			if uses {
				found[i] = append(found[i], Dependent{Version: Version{r.Name, r.Hash}, Pins: dep, Superseded: superseded})
			}
		}
		return nil
	})
	return append([]Dependent{}, slices.Concat(found...)...), err
}

// howUsed reports whether the definition bound to user really uses the object h, a version of the name
// of, and whether that version is superseded. Datatypes of one shape share a hash, so if byName is
// set, the use of a datatype with another name does not count.
func (v *View) howUsed(user string, of *ledger.Name, h core.Hash, byName bool) (uses, superseded bool, err error) {
	holds, _ := of.Head()
	name, err := v.state.Name(user)
	if err != nil || name.Binding == nil {
		return true, h != holds, err // the catalog is ahead of the view
	}
	text, err := v.defs.ReadBinding(name)
	if err != nil {
		return false, false, err
	}
	for _, dep := range v.defs.Deps(text) {
		if dep.Hash != h || byName && dep.Datatype() != nil && dep.Name != of.Name {
			continue
		}
		current := h == holds
		if dep.Name == of.Name {
			if current, err = v.defs.Holds(of, dep); err != nil {
				return false, false, err
			}
		}
		uses, superseded = true, superseded || !current
	}
	return uses, superseded, nil
}

// AllDependents lists the bound definitions that use a name, however indirectly,
// each after those that it uses.
func (v *View) AllDependents(ctx context.Context, ref string) ([]Dependent, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, err
	}
	u, root := v.newUsage(), ver.Name.Name
	names, err := u.withDependents(ctx, []string{root})
	if err != nil {
		return nil, err
	}
	all, behind := []Dependent{}, map[string]bool{root: false}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == root }) {
		var found Dependent
		for _, pin := range u.pins[name] {
			viaIsBehind, reached := behind[u.label(pin)]
			if !reached || found.Behind {
				continue
			}
			stale, err := u.isStale(pin)
			if err != nil {
				return nil, err
			}
			found = Dependent{Version: Version{name, u.names[name].Binding.Hash}, Pins: pin.Hash, Superseded: stale, Via: u.label(pin), Behind: stale || viaIsBehind}
		}
		if behind[name] = found.Behind; found.Via != "" {
			all = append(all, found)
		}
	}
	return all, nil
}
