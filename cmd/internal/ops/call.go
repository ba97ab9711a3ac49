package ops

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/plaintext"
	"oath/store"
)

// CallInput is a function and its arguments.
type CallInput struct {
	Name string           `json:"name"`
	Args []jsontext.Value `json:"args,omitempty" doc:"a JSON array, such as [1, \"1/3\", {\"Some\": [2]}, \"None\"]"`
	// More are the arguments of further calls, which spare a round trip each.
	More [][]jsontext.Value `json:"further_args,omitempty" doc:"-"`
}

// Called is what a version of a function returned.
type Called struct {
	store.Version
	Value jsontext.Value `json:"value"`
	// More are the results of as many of the further calls as were made. They end before one that fails.
	More []jsontext.Value `json:"further_values,omitempty"`
}

// The further calls end once an answer has taken so long or grown so large.
const (
	moreTime  = 100 * time.Millisecond
	moreBytes = 1 << 20
)

// Call applies a function to JSON.
var Call = &Op[CallInput, *Called]{
	Info: Info{Name: "call", Slow: true, Description: "Apply a function to JSON values."},
	run: reading(func(ctx context.Context, v *store.View, in CallInput) (*Called, error) {
		f, err := v.Function(in.Name)
		if err != nil {
			return nil, err
		}
		return callFunction(ctx, f, in.Args, in.More)
	}),
	text: func(out *Called) string {
		var text strings.Builder
		for _, value := range out.Values() {
			text.WriteString(plaintext.JSON(string(value)) + "\n")
		}
		return text.String()
	},
}

// Values returns the result of each call.
func (c *Called) Values() []jsontext.Value { return append([]jsontext.Value{c.Value}, c.More...) }

func callFunction(ctx context.Context, f *store.Function, args []jsontext.Value, more [][]jsontext.Value) (*Called, error) {
	start := time.Now()
	value, err := f.Call(ctx, args)
	if err != nil {
		return nil, err
	}
	called, size := &Called{Version: f.Version, Value: value}, len(value)
	if len(more) == 0 {
		return called, nil
	}
	ctx, cancel := context.WithDeadline(ctx, start.Add(moreTime))
	defer cancel()
	for i := 0; i < len(more) && size < moreBytes; i++ {
		value, err := f.Call(ctx, more[i])
		if err != nil {
			break // The caller asks again from here, and then gets the error.
		}
		called.More, size = append(called.More, value), size+len(value)
	}
	return called, nil
}

// A Repeater makes the first of some calls, and may make more of them.
type Repeater func(calls [][]jsontext.Value) (*Called, error)

// Repeated returns Call for many sets of arguments. All go to the version that the name holds now.
func Repeated(ctx context.Context, b Backend, name string) (Repeater, error) {
	if b.Remote != nil {
		held, err := Get.Call(ctx, b, NameInput{name})
		if err != nil {
			return nil, err
		}
		if held.Name == name && held.Revision > 0 {
			name += "@" + strconv.FormatUint(held.Revision, 10)
		}
		return func(calls [][]jsontext.Value) (*Called, error) {
			start := time.Now()
			called, err := Call.Call(ctx, b, CallInput{name, calls[0], calls[1:]})
			if err != nil && len(calls) > 1 && time.Since(start) < 10*moreTime { // A further call may have met a limit of the server's.
				return Call.Call(ctx, b, CallInput{Name: name, Args: calls[0]})
			}
			return called, err
		}, nil
	}
	view, err := b.Env.Store.View()
	if err != nil {
		return nil, err
	}
	f, err := view.Function(name)
	return func(calls [][]jsontext.Value) (*Called, error) { return callFunction(ctx, f, calls[0], nil) }, err
}
