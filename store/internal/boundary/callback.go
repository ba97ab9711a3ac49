package boundary

// This file passes functions in: a stored one by its name in JSON, and a Go one as it is.

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"oath/store/internal/eval"
)

// Finder returns the function that a name stands for.
type Finder func(name string) (*Function, error)

// signature returns the parameters and the result of a function's shape.
func (s *Shape) signature() (params []*Shape, result *Shape) {
	for ; s.Kind == Func; s = s.Parts[1] {
		params = append(params, s.Parts[0])
	}
	return params, s
}

// curried returns a function value that calls apply once it has count arguments.
func curried(count int, apply func([]eval.Value) (eval.Value, error), given ...eval.Value) eval.Value {
	return eval.Effect(func(arg eval.Value) (eval.Value, error) {
		args := append(slices.Clip(given), arg)
		if len(args) < count {
			return curried(count, apply, args...), nil
		}
		return apply(args)
	})
}

// fits reports whether two types can be the same. A type variable fits anything, and its values are
// checked when they are converted.
func (s *Shape) fits(other *Shape) bool {
	return s.Kind == Any || other.Kind == Any ||
		s.Kind == other.Kind && s.Hash == other.Hash && slices.Equal(s.Names, other.Names) && slices.EqualFunc(s.Parts, other.Parts, (*Shape).fits)
}

func (c *jsonConversion) named(s *Shape, name string) (v eval.Value, err error) {
	if c.find == nil {
		return v, errFunction
	}
	f, err := c.find(name)
	if err != nil {
		return v, err
	}
	params, result := s.signature()
	if !result.fits(f.Result) || !slices.EqualFunc(params, f.Params, func(s *Shape, p Param) bool { return s.fits(p.Shape) }) {
		return v, fmt.Errorf("%s does not have the type that is needed here", f.Name)
	}
	return curried(len(params), func(values []eval.Value) (v eval.Value, err error) {
		args := make([]jsontext.Value, len(values))
		for i, value := range values {
			if err := c.write(params[i], value, 0); err != nil {
				return v, at("an argument of "+f.Name, err)
			}
			args[i], c.out, c.checkAt = c.out, nil, 0
		}
		// The stored function cannot be passed a function in turn. It could then call itself until Go's stack ran out.
		returned, err := f.CallJSON(c.ctx, args, nil)
		if err != nil {
			return v, fmt.Errorf("in %s: %w", f.Name, err)
		}
		return c.argument(result, returned)
	}), nil
}

func (c *goConversion) takeFunc(s *Shape, f reflect.Value) (v eval.Value, err error) {
	params, result := s.signature()
	t := f.Type()
	fallible := t.NumOut() == 2 && t.Out(1) == reflect.TypeFor[error]()
	if f.IsNil() {
		return v, errors.New("the function is nil")
	} else if t.NumIn() != len(params) || t.IsVariadic() || t.NumOut() != 1 && !fallible {
		return v, fmt.Errorf("%v must take %d and return one value, or a value and an error", t, len(params))
	}
	// The copy keeps c itself off the heap in the calls that pass no function.
	inner := &goConversion{conversion: c.conversion, numbers: c.numbering()}
	return curried(len(params), func(values []eval.Value) (v eval.Value, err error) {
		inner.values = 0
		args := make([]reflect.Value, len(values))
		for i, value := range values {
			args[i] = reflect.New(t.In(i)).Elem()
			if err := inner.give(params[i], value, args[i], 0); err != nil {
				return v, at("an argument of your function", err)
			}
		}
		returned := f.Call(args)
		if fallible && !returned[1].IsNil() {
			return v, returned[1].Interface().(error)
		}
		if v, err = inner.take(result, returned[0], 0); err != nil {
			return v, at("the result of your function", err)
		}
		return v, inner.runner.Err()
	}), nil
}
