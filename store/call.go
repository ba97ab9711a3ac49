package store

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/plaintext"
	"oath/store/internal/boundary"
	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/internal/history"
	"oath/store/lang/syntax"
)

// MaxCallBytes bounds the JSON of a call's result.
const MaxCallBytes = boundary.MaxJSONBytes

// Function is one version of a function, ready to be called while its store is
// open. It is safe for concurrent use. Package verified has functions that are
// audited first and take Go values.
type Function struct {
	Version
	boundary *boundary.Function
	version  *history.Version
	view     *View
}

// Function prepares the function that ref stands for.
func (v *View) Function(ref string) (*Function, error) {
	stored, err := v.function(ref)
	if err != nil {
		return nil, err
	}
	f, err := boundary.New(v.store.engine.Program(), stored.Name.Name, stored.text)
	if err != nil {
		return nil, err
	}
	return &Function{versionOf(stored.Version), f, stored.Version, v}, nil
}

// Call applies f to one JSON value for each parameter. Where a parameter is a function, its value is
// the name of a stored one. Only ctx bounds the time that it takes.
func (f *Function) Call(ctx context.Context, args []jsontext.Value) (jsontext.Value, error) {
	return f.boundary.CallJSON(ctx, args, func(name string) (*boundary.Function, error) {
		named, err := f.view.Function(name)
		if err != nil {
			return nil, err
		}
		return named.boundary, nil
	})
}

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
