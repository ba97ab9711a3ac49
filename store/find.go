package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"oath/gitjournal/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// shape is what searches across the whole store need to know of an object.
type shape struct {
	deps      []core.Hash
	signature core.Hash
	laws      []core.Hash
}

func signatureHash(f *core.Func) core.Hash { return core.HashOf(f.WithoutProps().Spec()) }

// lawHash identifies a property up to the built-in types of its variables, so
// that commutativity is one law over Int and over Rat.
func lawHash(prop core.Prop) core.Hash {
	var bases []core.Base
	var generalize func(core.Type) core.Type
	generalize = func(t core.Type) core.Type {
		base, isBase := t.(core.Base)
		if !isBase {
			return core.MapType(t, generalize)
		}
		if !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
		return core.TypeVar(slices.Index(bases, base))
	}
	var encoded []byte
	for _, binder := range prop.Binders {
		encoded = core.AppendType(encoded, generalize(binder))
	}
	return sha256.Sum256(core.AppendTerm(encoded, prop.Body))
}

// shaped returns the bound names whose shape matches.
func (v *View) shaped(ctx context.Context, matches func(shape) bool) ([]*row, error) {
	rows, err := v.boundRows(ctx)
	if err != nil {
		return nil, err
	}
	// The catalog may be newer than this view, and objects are never removed.
	latest, err := v.store.View()
	if err != nil {
		return nil, err
	}
	unshaped := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.shape.Load() != nil })
	err = byObject(ctx, unshaped, func(r *row) error {
		def, err := latest.stored(r.hash)
		if err == nil {
			r.shape.Store(shapeOf(def))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	v.store.catalog.mu.Lock()
	v.store.catalog.worked(v.store, len(unshaped))
	v.store.catalog.mu.Unlock()
	return slices.DeleteFunc(rows, func(r *row) bool { return !matches(*r.shape.Load()) }), nil
}

func shapeOf(def core.Def) *shape {
	s := &shape{deps: core.Deps(def)}
	if f, isFunc := def.(*core.Func); isFunc {
		s.signature = signatureHash(f)
		for _, prop := range f.Props {
			s.laws = append(s.laws, lawHash(prop))
		}
	}
	return s
}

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
	versions := map[core.Hash]bool{ver.hash: true}
	holds, revision := ver.name.Head()
	if ver.name.Name == ref && revision > 1 {
		for past, err := range v.history(ver.name.Last) {
			if err != nil {
				return nil, err
			}
			if past.Binds() {
				versions[past.Object] = true
			}
		}
	}
	rows, err := v.shaped(ctx, func(s shape) bool {
		return slices.ContainsFunc(s.deps, func(h core.Hash) bool { return versions[h] })
	})
	dependents := []Dependent{}
	for _, r := range rows {
		for _, dep := range r.shape.Load().deps {
			if versions[dep] {
				dependents = append(dependents, Dependent{Version{r.name, r.hash}, dep, dep != holds})
			}
		}
	}
	return dependents, err
}

// Law is a property, and the bound functions that state it too.
type Law struct {
	Name    string     `json:"name"`
	Hash    core.Hash  `json:"hash"`
	Matches []LawMatch `json:"matches"`
	// More counts the matches beyond those listed.
	More int `json:"more,omitzero"`
}

// LawMatch is a function that states a law, under its own name for it.
type LawMatch struct {
	Version
	Property string       `json:"property"`
	Status   ledger.Level `json:"status"`
}

// maxMatches bounds the functions listed for one law.
const maxMatches = 200

// Find lists, for each property of a function, the others that have it too.
func (v *View) Find(ctx context.Context, ref string) ([]Law, error) {
	ver, text, err := v.function(ref)
	if err != nil {
		return nil, err
	}
	return v.findLaws(ctx, text.fn(), text.Naming.Props, ver.name.Name)
}

// FindSpec is Find for a defn that is not stored. Its body may be left out.
func (v *View) FindSpec(ctx context.Context, file, source string) ([]Law, error) {
	f, props, err := v.query(file, source)
	if err != nil {
		return nil, err
	}
	return v.findLaws(ctx, f, props, "")
}

func (v *View) query(file, source string) (f *core.Func, props []string, err error) {
	text, err := plaintext.Decode([]byte(source))
	if err != nil {
		return nil, nil, err
	}
	def, err := specOnly.only(v, file, text)
	if err != nil {
		// Whichever reading got further has the error that fits what was meant.
		specErr := err
		var a, b *syntax.Error
		if def, err = withBody.only(v, file, text); errors.As(specErr, &a) && errors.As(err, &b) &&
			cmp.Or(a.Line-b.Line, a.Column-b.Column) > 0 {
			err = specErr
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if f, _ = def.Def.(*core.Func); f == nil || len(f.Props) == 0 {
		return nil, nil, errors.New("the query must be a defn with at least one property")
	}
	return f, def.Naming.Props, nil
}

func (v *View) findLaws(ctx context.Context, f *core.Func, props []string, except string) ([]Law, error) {
	laws := make([]Law, len(props))
	for i, prop := range f.Props {
		law := &laws[i]
		law.Name, law.Hash = props[i], lawHash(prop)
		rows, err := v.shaped(ctx, func(s shape) bool { return slices.Contains(s.laws, law.Hash) })
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if r.name == except {
				continue
			}
			if len(law.Matches) == maxMatches {
				law.More++
			} else if law.Matches, err = v.appendMatch(law.Matches, r, law.Hash); err != nil {
				return nil, err
			}
		}
	}
	return laws, nil
}

// appendMatch leaves out a function that states the law and breaks it.
func (v *View) appendMatch(matches []LawMatch, r *row, law core.Hash) ([]LawMatch, error) {
	name, err := v.state.Name(r.name)
	if err != nil {
		return nil, err
	}
	if holds, _ := name.Head(); holds != r.hash {
		return matches, nil // it has moved since this view
	}
	record, err := v.object(r.hash)
	if err != nil {
		return nil, err
	}
	prop := slices.Index(r.shape.Load().laws, law)
	if record.Verdicts == nil || prop >= len(record.Verdicts.Props) {
		return nil, fmt.Errorf("the record of %s is damaged: it lacks a verdict", r.name)
	}
	if status := record.Verdicts.Props[prop].Level(); status != ledger.Falsified {
		matches = append(matches, LawMatch{Version{r.name, r.hash}, nameAt(name.Binding.Props, prop), status})
	}
	return matches, nil
}
