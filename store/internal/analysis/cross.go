package analysis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/store/internal/defs"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Cross runs each function's properties against the other's body. The first
// verdicts are on a's properties, and the second on b's. The version is that of the analyses.
func (e *Engine) Cross(ctx context.Context, in *defs.Reader, a, b *defs.Text, version int) (ledger.Agreement, [2][]ledger.PropVerdict, error) {
	var verdicts [2][]ledger.PropVerdict
	if err := crossable(in, a, b); err != nil {
		return "", verdicts, err
	}
	agreement := ledger.Agree
	for i, side := range [2]struct{ spec, body *defs.Text }{{a, b}, {b, a}} {
		results, err := proptest.Cross(ctx, e.program, side.spec.Func(), side.body.Func(), in.Labeler(side.spec.Source.Pins), version)
		if err != nil {
			return "", verdicts, err
		}
		if slices.ContainsFunc(results, func(r proptest.Result) bool { return r.Outcome != proptest.Passed }) {
			agreement = ledger.Disagree
		}
		verdicts[i] = propVerdicts(results)
	}
	return agreement, verdicts, nil
}

func crossable(in *defs.Reader, a, b *defs.Text) error {
	switch {
	case a.Func() == nil || b.Func() == nil:
		return errors.New("only functions can be cross-checked")
	case a.Hash == b.Hash:
		return fmt.Errorf("%s and %s are the same object, %s, so a cross-check would show nothing", a.Naming.Name, b.Naming.Name, a.Hash.Short())
	case !SameSignature(a.Func(), b.Func()):
		return SignaturesDiffer(in, a, b)
	}
	return nil
}

// SignaturesDiffer says why two functions cannot be cross-checked.
func SignaturesDiffer(in *defs.Reader, a, b *defs.Text) error {
	return fmt.Errorf("the signatures differ: %s is %s and %s is %s", a.Naming.Name, in.Signature(a), b.Naming.Name, in.Signature(b))
}

// SameSignature reports whether one function's properties can be about the other.
func SameSignature(a, b *core.Func) bool {
	return a.TypeVars == b.TypeVars && core.EqualTypes(a.Type, b.Type)
}
