package ops

import (
	"context"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/plaintext"
	"oath/store"
)

// CallInput is a function and its arguments.
type CallInput struct {
	Name string           `json:"name"`
	Args []jsontext.Value `json:"args,omitempty" doc:"a JSON array, such as [1, \"1/3\", {\"Some\": [2]}, \"None\"]"`
}

// Called is what a version of a function returned.
type Called struct {
	store.Version
	Value jsontext.Value `json:"value"`
}

// Call applies a function to JSON.
var Call = &Op[CallInput, *Called]{
	Info: Info{Name: "call", Slow: true, Description: "Apply a function to JSON values."},
	run: reading(func(ctx context.Context, v *store.View, in CallInput) (*Called, error) {
		f, err := v.Function(in.Name)
		if err != nil {
			return nil, err
		}
		return callFunction(ctx, f, in.Args)
	}),
	text: func(out *Called) string { return plaintext.JSON(string(out.Value)) + "\n" },
}

func callFunction(ctx context.Context, f *store.Function, args []jsontext.Value) (*Called, error) {
	value, err := f.Call(ctx, args)
	if err != nil {
		return nil, err
	}
	return &Called{f.Version, value}, nil
}

// Repeated returns Call for many sets of arguments. All go to the version that the name holds now.
func Repeated(ctx context.Context, b Backend, name string) (func([]jsontext.Value) (*Called, error), error) {
	if b.Remote != nil {
		held, err := Get.Call(ctx, b, NameInput{name})
		if err != nil {
			return nil, err
		}
		if held.Name == name && held.Revision > 0 {
			name += "@" + strconv.FormatUint(held.Revision, 10)
		}
		return func(args []jsontext.Value) (*Called, error) { return Call.Call(ctx, b, CallInput{name, args}) }, nil
	}
	view, err := b.Env.Store.View()
	if err != nil {
		return nil, err
	}
	f, err := view.Function(name)
	return func(args []jsontext.Value) (*Called, error) { return callFunction(ctx, f, args) }, err
}
