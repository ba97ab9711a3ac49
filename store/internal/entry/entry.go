// Package entry recognises an entry point by its type, and interprets it or builds an executable of
// it. In both cases package host does all the I/O.
package entry

import (
	"context"
	"fmt"
	"math/big"
	"slices"

	"oath/store/internal/boundary"
	"oath/store/internal/entry/host"
	"oath/store/internal/verify/confine"
)

// Kind says what an entry point takes and returns.
type Kind string

// The kinds.
const (
	// Prints takes arguments and gives a Str.
	Prints Kind = "prints"
	// Exits takes arguments and gives a Str, or a code and a Str.
	Exits Kind = "exits"
	// Serves takes a Request and gives a Response.
	Serves Kind = "serves"
)

// capability is an effect that an entry point may ask for.
type capability struct {
	open func() (host.Capability, error)
	// name is that of open in package host.
	name string
}

var capabilities = map[string]capability{
	"fetch": {host.Fetch, "Fetch"}, "env": {host.Env, "Env"}, "readfile": {host.ReadFile, "ReadFile"}, "emit": {host.Emit, "Emit"},
}

// Point is an entry point.
type Point struct {
	Kind Kind
	// Capabilities and Values are the fields of its first parameter, if that is a record.
	Capabilities, Values []string
	function             *boundary.Function
}

// New returns f as an entry point, given the confinement of its parameters.
func New(f *boundary.Function, confinement []confine.Verdict) (*Point, error) {
	p, params := &Point{function: f}, f.Params
	if len(params) == 2 && params[0].Kind == boundary.Record {
		params = params[1:]
	}
	if len(params) == 1 {
		p.Kind = kindOf(params[0].Shape, f.Result)
	}
	if p.Kind == "" {
		return nil, fmt.Errorf("%s is not an entry point, which takes (List Str) and gives Str or a datatype with the arms (Str) and (Int Str), "+
			"or takes Request and gives Response; use oath call, or build a library with --target", f.Name)
	}
	if len(f.Params) == 1 {
		return p, nil
	}
	record, variables := f.Params[0], map[string]string{}
	for i, field := range record.Names {
		_, known := capabilities[field]
		switch typ, variable := record.Parts[i], host.Variable(field); {
		case isStr(typ) && variables[variable] != "":
			return nil, fmt.Errorf("the fields %q and %q of %s would both be read from %s", variables[variable], field, f.Name, variable)
		case isStr(typ):
			p.Values, variables[variable] = append(p.Values, field), field
		case known && typ.Kind == boundary.Func && all(typ.Parts, isStr, isStr):
			p.Capabilities = append(p.Capabilities, field)
		default:
			return nil, fmt.Errorf("%s asks for %q, which cannot be supplied; a field is a Str, or one of fetch, env, readfile and emit with the type (-> Str Str)", f.Name, field)
		}
	}
	if len(p.Capabilities) > 0 && (len(confinement) == 0 || confinement[0] != confine.Confined) {
		return nil, fmt.Errorf("%s lets its capabilities escape, so it is not given real ones", f.Name)
	}
	return p, nil
}

type pattern = func(*boundary.Shape) bool

func isStr(s *boundary.Shape) bool { return s.Kind == boundary.Str }
func isInt(s *boundary.Shape) bool { return s.Kind == boundary.Int }

func all(shapes []*boundary.Shape, patterns ...pattern) bool {
	return slices.EqualFunc(shapes, patterns, func(s *boundary.Shape, fits pattern) bool { return fits(s) })
}

func listOf(item pattern) pattern {
	return func(s *boundary.Shape) bool { return s.Kind == boundary.List && item(s.Parts[0]) }
}

func tuple(fields ...pattern) pattern {
	return func(s *boundary.Shape) bool {
		return s.Kind == boundary.Data && len(s.Names) == 1 && all(s.Fields(0), fields...)
	}
}

func kindOf(param, result *boundary.Shape) Kind {
	headers, body := listOf(tuple(isStr, isStr)), listOf(isInt)
	switch {
	case tuple(isStr, isStr, headers, body, isInt)(param) && tuple(isInt, headers, body)(result):
		return Serves
	case !listOf(isStr)(param):
		return ""
	case isStr(result):
		return Prints
	case result.Kind == boundary.Data && len(result.Names) == 2 && all(result.Fields(0), isStr) && all(result.Fields(1), isInt, isStr):
		return Exits
	}
	return ""
}

// Run interprets p with this process's environment and standard output, and returns the exit code.
func (p *Point) Run(ctx context.Context, args []string) int {
	record, err := p.capabilityRecord()
	if err != nil {
		return host.Fail(err)
	}
	call := func(ctx context.Context, result, input any) error {
		if len(p.function.Params) == 1 {
			return p.function.CallGo(ctx, result, []any{input})
		}
		return p.function.CallGo(ctx, result, []any{record, input})
	}
	if p.Kind == Serves {
		return host.Serve(func(ctx context.Context, request host.Request) (response host.Response, err error) {
			err = call(ctx, &response, request)
			return response, err
		})
	}
	return host.Command(args, func(args []string) (outcome host.Outcome, err error) {
		if p.Kind == Prints {
			err = call(ctx, &outcome.Text, args)
			return outcome, err
		}
		var result boundary.Constructed
		if err = call(ctx, &result, args); err == nil {
			outcome.Text = result.Fields[len(result.Fields)-1].(string)
			outcome.Code, _ = result.Fields[0].(*big.Int)
		}
		return outcome, err
	})
}

// capabilityRecord returns the record of capabilities and values that p takes as its first argument.
func (p *Point) capabilityRecord() (fields map[string]any, err error) {
	fields = map[string]any{}
	for _, name := range p.Values {
		if fields[name], err = host.Value(name); err != nil {
			return nil, err
		}
	}
	for _, name := range p.Capabilities {
		effect, err := capabilities[name].open()
		if err != nil {
			return nil, err
		}
		fields[name] = boundary.Effect(effect)
	}
	return fields, nil
}
