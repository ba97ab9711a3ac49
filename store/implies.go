package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/proptest"
	"oath/store/verify/search"
	"oath/store/verify/smt"
)

// Implications lists the bound functions that keep a spec.
type Implications struct {
	Matches []Implication `json:"matches"`
	// Candidates counts the functions with the spec's signature, and Refuted
	// those with a counterexample.
	Candidates int `json:"candidates"`
	Refuted    int `json:"refuted"`
	// Incomplete says why some candidates were not tested or not proven, if so.
	Incomplete string `json:"incomplete,omitempty"`
}

// Implication is a function that keeps a spec, at the level tested or proven.
type Implication struct {
	Version
	Status ledger.Level `json:"status"`
}

// FindImplies lists the bound functions that have a spec's signature and keep
// its properties, however they state their own. It tests them all first, and
// spends what is left of limit on proving those that pass.
func (v *View) FindImplies(ctx context.Context, file, source string, limit time.Duration) (*Implications, error) {
	spec, _, err := v.query(file, source)
	if err != nil {
		return nil, err
	}
	signature := signatureHash(spec)
	rows, err := v.shaped(ctx, func(s shape) bool { return s.signature == signature })
	if err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	trials := make([]trial, len(rows))
	err = inParallel(limited, rows, func(ctx context.Context, i int, r *row) (err error) {
		trials[i], err = v.try(ctx, r, spec)
		return err
	})
	found := &Implications{Candidates: len(rows)}
	var passing []*trial
	for i := range trials {
		if trials[i].status == ledger.Tested {
			passing = append(passing, &trials[i])
		}
	}
	if err == nil {
		err = v.proveTrials(limited, passing, limit)
	}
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
	for i, t := range trials {
		switch t.status {
		case ledger.Falsified:
			found.Refuted++
		case ledger.Tested, ledger.Proven:
			found.Matches = append(found.Matches, Implication{Version{rows[i].name, rows[i].hash}, t.status})
		}
	}
	return found, nil
}

// trial is a stored function held to another's properties.
type trial struct {
	f      *core.Func
	status ledger.Level
}

// try tests spec's properties with the stored function in place of Self. They
// call it by its hash, so that its own proven properties can serve as lemmas.
func (v *View) try(ctx context.Context, r *row, spec *core.Func) (trial, error) {
	var redirect func(core.Term) core.Term
	redirect = func(t core.Term) core.Term {
		if self, isSelf := t.(*core.Self); isSelf {
			return &core.Ref{Hash: r.hash, TypeArgs: self.TypeArgs}
		}
		kids := slices.Clone(core.Children(t))
		for i, kid := range kids {
			kids[i] = redirect(kid)
		}
		return core.WithChildren(t, kids)
	}
	f := &core.Func{Type: core.Bool, Body: &core.BoolLit{Value: true}}
	for _, prop := range spec.Props {
		f.Props = append(f.Props, core.Prop{Binders: prop.Binders, Body: redirect(prop.Body)})
	}
	results, err := proptest.Run(ctx, v.store.program, f, nil)
	if err != nil {
		return trial{}, err
	}
	verdicts := &ledger.Verdicts{}
	for _, result := range results {
		verdicts.Props = append(verdicts.Props, propVerdict(result))
	}
	if verdicts.Level() != ledger.Tested {
		f = nil
	}
	return trial{f, verdicts.Level()}, nil
}

func (v *View) proveTrials(ctx context.Context, trials []*trial, limit time.Duration) error {
	prover := v.prover(nil)
	return inParallel(ctx, trials, func(ctx context.Context, _ int, t *trial) error {
		share := limit / time.Duration(min(len(trials), 10)*len(t.f.Props))
		results, err := prover.ProveFunc(ctx, v.library(), t.f, search.Options{Timeout: share})
		has := func(outcome search.Outcome) bool {
			return slices.ContainsFunc(results, func(r search.Result) bool { return r.Outcome == outcome })
		}
		if has(search.Falsified) {
			t.status = ledger.Falsified
		} else if err == nil && len(results) == len(t.f.Props) && !has(search.Unproven) {
			t.status = ledger.Proven
		}
		return err
	})
}
