package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"oath/policy/plaintext"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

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
	Property string         `json:"property"`
	Status   ledger.Level   `json:"status"`
	Scope    proptest.Scope `json:"scope,omitempty"`
}

// maxMatches bounds the functions listed for one law.
const maxMatches = 200

// Find lists, for each property of a function, the others that have it too.
func (v *View) Find(ctx context.Context, ref string) ([]Law, error) {
	stored, err := v.function(ref)
	if err != nil {
		return nil, err
	}
	return v.findLaws(ctx, stored.text.Definition, stored.text.Names, stored.Name.Name)
}

// FindSpec is Find for a defn that is not stored. Its body may be left out.
func (v *View) FindSpec(ctx context.Context, file, source string) ([]Law, error) {
	def, err := v.query(file, source)
	if err != nil {
		return nil, err
	}
	return v.findLaws(ctx, def, syntax.NamesOf(v.defs, def.Uses...), "")
}

// query reads a defn with or without its body.
func (v *View) query(file, source string) (*syntax.Definition, error) {
	text, err := plaintext.Decode([]byte(source))
	if err != nil {
		return nil, err
	}
	def, err := defs.SpecOnly.Only(v.defs, file, text)
	if err != nil {
		// Both readings failed. The one that got further is probably what the author meant.
		specErr := err
		var a, b *syntax.Error
		if def, err = defs.WithBody.Only(v.defs, file, text); errors.As(specErr, &a) && errors.As(err, &b) &&
			cmp.Or(a.Line-b.Line, a.Column-b.Column) > 0 {
			err = specErr
		}
	}
	if err != nil {
		return nil, err
	}
	if f, _ := def.Def.(*core.Func); f == nil || len(f.Props) == 0 {
		return nil, errors.New("the query must be a defn with at least one property")
	}
	return def, nil
}

func (v *View) findLaws(ctx context.Context, def *syntax.Definition, names *syntax.Names, except string) ([]Law, error) {
	f, props := def.Def.(*core.Func), def.Naming.Props
	laws := make([]Law, len(props))
	for i, prop := range f.Props {
		law := &laws[i]
		law.Name, law.Hash = props[i], catalog.LawHash(prop)
		rows, err := v.store.catalog.Shaped(ctx, v.state, func(s *catalog.Shape) bool { return slices.Contains(s.Laws, law.Hash) })
		if err != nil {
			return nil, err
		}
		datatypes := slices.DeleteFunc(depsOfProp(def, i), func(id core.Hash) bool { return names.Datatype(id) == nil })
		for _, r := range rows {
			if same, err := v.statesWith(r, law.Hash, datatypes); err != nil {
				return nil, err
			} else if !same || r.Name == except {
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

func depsOfProp(def *syntax.Definition, prop int) []core.Hash {
	return core.Deps(&core.Func{Type: core.Bool, Body: &core.BoolLit{}, Props: def.Written.(*core.Func).Props[prop : prop+1]})
}

// statesWith reports whether a function's law is about exactly these datatypes. The law's hash cannot
// tell, since datatypes of one shape share a hash.
func (v *View) statesWith(r *catalog.Row, law core.Hash, datatypes []core.Hash) (bool, error) {
	if len(datatypes) == 0 {
		return true, nil
	}
	name, err := v.state.Name(r.Name)
	if err != nil || name.Binding == nil || name.Binding.Hash != r.Hash {
		return false, err
	}
	text, err := v.defs.ReadBinding(name)
	if err != nil {
		return false, err
	}
	theirs := slices.DeleteFunc(depsOfProp(text.Definition, slices.Index(r.Shape().Laws, law)), func(id core.Hash) bool { return text.Names.Datatype(id) == nil })
	return !slices.ContainsFunc(theirs, func(id core.Hash) bool { return !slices.Contains(datatypes, id) }), nil
}

// appendMatch adds a function to matches, unless the law is falsified for it.
func (v *View) appendMatch(matches []LawMatch, r *catalog.Row, law core.Hash) ([]LawMatch, error) {
	name, err := v.state.Name(r.Name)
	if err != nil {
		return nil, err
	}
	if holds, _ := name.Head(); holds != r.Hash {
		return matches, nil // it has moved since this view
	}
	record, err := v.state.Record(r.Hash)
	if err != nil {
		return nil, err
	}
	prop := slices.Index(r.Shape().Laws, law)
	if record.Verdicts == nil || prop >= len(record.Verdicts.Props) {
		return nil, fmt.Errorf("the record of %s is damaged: it lacks a verdict", r.Name)
	}
	if status := record.Verdicts.Props[prop].Level(); status != ledger.Falsified {
		matches = append(matches, LawMatch{Version{r.Name, r.Hash}, describe.NameAt(name.Binding.Props, prop), status, record.Verdicts.Props[prop].Scope})
	}
	return matches, nil
}

// Implications lists the bound functions that satisfy a spec.
type Implications struct {
	Matches []Implication `json:"matches"`
	// Candidates counts the functions with the spec's signature, and Refuted
	// those with a counterexample.
	Candidates int `json:"candidates"`
	Refuted    int `json:"refuted"`
	// Incomplete says why some candidates were not tested or not proven, if so.
	Incomplete string `json:"incomplete,omitempty"`
}

// Implication is a function that satisfies a spec. Status is tested or proven.
type Implication struct {
	Version
	Status ledger.Level `json:"status"`
}

// FindImplies lists the bound functions that have a spec's signature and satisfy its properties,
// whatever properties they state themselves. It tests them all first, and spends what is left of limit
// on proving those that pass.
func (v *View) FindImplies(ctx context.Context, file, source string, limit time.Duration) (*Implications, error) {
	def, err := v.query(file, source)
	if err != nil {
		return nil, err
	}
	spec := def.Def.(*core.Func)
	signature := catalog.SignatureHash(spec)
	rows, err := v.store.catalog.Shaped(ctx, v.state, func(s *catalog.Shape) bool { return s.Signature == signature })
	if err != nil {
		return nil, err
	}
	if len(def.Datatypes) > 0 {
		rows = slices.DeleteFunc(rows, func(r *catalog.Row) bool {
			now, _, lookupErr := v.defs.Lookup(r.Name)
			err = cmp.Or(err, lookupErr)
			return !now.Datatypes.Equal(def.Datatypes)
		})
	}
	if err != nil {
		return nil, err
	}
	candidates := make([]core.Hash, len(rows))
	for i, r := range rows {
		candidates[i] = r.Hash
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	levels, err := v.store.engine.Implies(limited, v.defs, spec, candidates, limit)
	found := &Implications{Candidates: len(rows)}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, smt.ErrNoSolver):
		found.Incomplete = err.Error()
	case limited.Err() != nil:
		found.Incomplete = fmt.Sprintf("the time limit of %s ran out", limit)
	case err != nil:
		return nil, err
	}
	for i, level := range levels {
		switch level {
		case ledger.Falsified:
			found.Refuted++
		case ledger.Tested, ledger.Proven:
			found.Matches = append(found.Matches, Implication{Version{rows[i].Name, rows[i].Hash}, level})
		}
	}
	return found, nil
}
