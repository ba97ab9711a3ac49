package store

import (
	"context"
	"fmt"

	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// CrossCheck is the outcome of running two functions' properties against each
// other's bodies.
type CrossCheck struct {
	Verdict ledger.Agreement `json:"verdict"`
	Sides   [2]CrossRun      `json:"sides"`
	// Seq is the journal entry, if the check was recorded.
	Seq uint64 `json:"seq,omitzero"`
}

// CrossRun is one function's properties on the other's body.
type CrossRun struct {
	Spec  string     `json:"spec"`
	Hash  core.Hash  `json:"hash"`
	Body  string     `json:"body"`
	Props []Property `json:"props"`
}

func crossRun(spec, body *defs.Text, verdicts []ledger.PropVerdict) CrossRun {
	return CrossRun{Spec: spec.Naming.Name, Hash: spec.Hash, Body: body.Naming.Name, Props: describe.Properties(spec, verdicts)}
}

// Cross runs each function's properties against the other's body, and journals
// the verdict if record is set.
func (s *Session) Cross(ctx context.Context, refA, refB string, record bool) (*CrossCheck, error) {
	view, err := s.View()
	if err == nil && record {
		err = s.mayWrite(view)
	}
	if err != nil {
		return nil, err
	}
	a, err := view.function(refA)
	if err != nil {
		return nil, err
	}
	b, err := view.function(refB)
	if err != nil {
		return nil, err
	}
	if a.text.Func() != nil && b.text.Func() != nil && !a.text.Datatypes.Equal(b.text.Datatypes) {
		return nil, analysis.SignaturesDiffer(view.defs, a.text, b.text)
	}
	agreement, verdicts, err := s.store.engine.Cross(ctx, view.defs, a.text, b.text, ledger.AnalysesVersion)
	if err != nil {
		return nil, err
	}
	check := &CrossCheck{Verdict: agreement, Sides: [2]CrossRun{crossRun(a.text, b.text, verdicts[0]), crossRun(b.text, a.text, verdicts[1])}}
	if !record {
		return check, nil
	}
	if err := s.mayName(a.Name.Name); err != nil {
		return nil, err
	}
	entry, err := s.write(ctx, ledger.Event{Entry: ledger.Entry{
		Kind: ledger.KindCross, Status: check.Verdict.Status(), Name: a.Name.Name, Object: a.Hash, Other: b.Hash,
		Note: fmt.Sprintf("%s and %s %s.", a.Name.Name, b.Name.Name, check.Verdict),
	}})
	if err != nil {
		return nil, err
	}
	check.Seq = entry.Seq
	return check, nil
}
