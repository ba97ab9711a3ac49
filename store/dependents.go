package store

import (
	"context"
	"slices"

	"oath/store/internal/catalog"
	"oath/store/lang/core"
)

// Dependent is a bound definition that pins some version of another.
type Dependent struct {
	Version
	Pins core.Hash `json:"pins"`
	// Superseded says that the pinned version is not the one that its name holds now.
	Superseded bool `json:"superseded"`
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
	rows, err := v.store.catalog.Shaped(ctx, v.state, func(s *catalog.Shape) bool {
		return slices.ContainsFunc(s.Deps, func(h core.Hash) bool { return versions[h] })
	})
	dependents := []Dependent{}
	for _, r := range rows {
		for _, dep := range r.Shape().Deps {
			if versions[dep] {
				dependents = append(dependents, Dependent{Version{r.Name, r.Hash}, dep, dep != holds})
			}
		}
	}
	return dependents, err
}
