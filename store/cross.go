package store

import (
	"context"
	"errors"
	"fmt"

	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/proptest"
)

// CrossCheck is the outcome of running two functions' properties against each
// other's bodies.
type CrossCheck struct {
	Verdict Agreement   `json:"verdict"`
	Sides   [2]CrossRun `json:"sides"`
	// Seq is the journal entry, if the check was recorded.
	Seq uint64 `json:"seq,omitzero"`
}

// Agreement says whether two specs can describe one function.
type Agreement string

// The verdicts of a cross-check. A property that does not finish is a disagreement.
const (
	Agree    Agreement = "AGREE"
	Disagree Agreement = "DISAGREE"
)

// CrossRun is one function's properties on the other's body.
type CrossRun struct {
	Spec  string     `json:"spec"`
	Hash  core.Hash  `json:"hash"`
	Body  string     `json:"body"`
	Props []Property `json:"props"`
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
	pair, err := view.selected(ctx, Selection{Refs: []string{refA, refB}})
	if err != nil {
		return nil, err
	}
	a, b := pair[0], pair[len(pair)-1] // a name that is given twice is selected once
	check, err := view.cross(ctx, a.text, b.text)
	if err != nil || !record {
		return check, err
	}
	if err := s.mayName(a.name.Name); err != nil {
		return nil, err
	}
	entry, err := s.write(ctx, ledger.Event{Entry: ledger.Entry{
		Kind: ledger.KindCross, Status: check.Verdict.status(), Name: a.name.Name, Object: a.hash, Other: b.hash,
		Note: fmt.Sprintf("%s and %s %s.", a.name.Name, b.name.Name, check.Verdict),
	}})
	if err != nil {
		return nil, err
	}
	check.Seq = entry.Seq
	return check, nil
}

func (a Agreement) status() ledger.Status {
	if a == Agree {
		return ledger.StatusAccepted
	}
	return ledger.StatusFalsified
}

func (v *View) cross(ctx context.Context, a, b *readable) (*CrossCheck, error) {
	switch {
	case a.fn() == nil || b.fn() == nil:
		return nil, errors.New("only functions can be cross-checked")
	case a.Hash == b.Hash:
		return nil, fmt.Errorf("%s and %s are the same object, %s, so a cross-check would show nothing", a.Naming.Name, b.Naming.Name, a.Hash.Short())
	case !sameSignature(a.fn(), b.fn()):
		return nil, fmt.Errorf("the signatures differ: %s is %s and %s is %s", a.Naming.Name, v.signature(a), b.Naming.Name, v.signature(b))
	}
	check := &CrossCheck{Verdict: Agree}
	for i, side := range [2][2]*readable{{a, b}, {b, a}} {
		spec, body := side[0], side[1]
		results, err := proptest.Cross(ctx, v.store.program, spec.fn(), body.fn(), v.labeler(spec.source.Pins))
		if err != nil {
			return nil, err
		}
		check.Sides[i] = CrossRun{Spec: spec.Naming.Name, Hash: spec.Hash, Body: body.Naming.Name}
		for prop, result := range results {
			check.Sides[i].Props = append(check.Sides[i].Props, property(spec.Naming, prop, propVerdict(result)))
			if result.Outcome != proptest.Passed {
				check.Verdict = Disagree
			}
		}
	}
	return check, nil
}

func (v *View) signature(text *readable) string {
	return v.printer(text).Type(text.fn().Type, text.Naming.TypeVars)
}
