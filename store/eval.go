package store

import (
	"context"

	"oath/policy/plaintext"
	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/lang/syntax"
)

// Value is the result of an expression.
type Value struct {
	// Value is in the standard form, and Literal is as a person would write it.
	Value   string `json:"value"`
	Literal string `json:"literal"`
	Type    string `json:"type"`
}

// Eval typechecks and evaluates a closed expression. Only ctx bounds its time.
func (v *View) Eval(ctx context.Context, expr string) (*Value, error) {
	text, err := plaintext.Decode([]byte(expr))
	if err != nil {
		return nil, err
	}
	x, err := syntax.ReadExpr(v.defs, text)
	if err != nil {
		return nil, err
	}
	names := syntax.NamesOf(v.defs, x.Uses...)
	label := names.Labeler(v.defs.Labeler(defs.PinsOf(x.Uses...)))
	value, err := v.store.engine.Program().Compute(ctx, x.Term)
	if err != nil {
		return nil, eval.NameCallee(err, label)
	}
	typ := syntax.Printer{Label: label, Uses: x.Uses}.Type(x.Written, nil)
	value = eval.Retype(value, x.Written, names)
	return &Value{eval.Format(value, label), eval.Literal(value, x.Written, names, label), typ}, nil
}
