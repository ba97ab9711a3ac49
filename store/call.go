package store

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"oath/store/internal/boundary"
	"oath/store/internal/history"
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
	sub, err := v.function(ref)
	if err != nil {
		return nil, err
	}
	f, err := boundary.New(v.store.engine.Program(), sub.Name.Name, sub.text)
	if err != nil {
		return nil, err
	}
	return &Function{versionOf(sub.Version), f, sub.Version, v}, nil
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
