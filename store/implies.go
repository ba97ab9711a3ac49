package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"oath/store/internal/catalog"
	"oath/store/lang/core"
	"oath/store/ledger"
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
	signature := catalog.SignatureHash(spec)
	rows, err := v.store.catalog.Shaped(ctx, v.state, func(s *catalog.Shape) bool { return s.Signature == signature })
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
