package boundary

// This file takes Go values in. goresult.go gives them out.

import (
	"context"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"oath/store/internal/eval"
)

// Constructed is a value of a datatype.
type Constructed struct {
	Constructor string
	Fields      []any
}

// Effect is a function from Str to Str that an entry point is given.
type Effect func(string) string

// CallGo applies f to Go values, and stores what it returns in the variable that
// result points to. After an error that variable is as it was.
func (f *Function) CallGo(ctx context.Context, result any, args []any) error {
	c := goConversion{conversion: conversion{runner: eval.NewRunner(ctx)}}
	defer c.runner.Close()
	values, err := f.arguments(c.runner, len(args))
	if err != nil {
		return err
	}
	for i, arg := range args {
		// The commonest arguments need no reflection.
		s := f.Params[i].Shape
		if n, ok := arg.(int64); ok && s.Kind == Int {
			values[i] = eval.Int(n)
		} else if text, ok := arg.(string); ok && s.Kind == Str {
			values[i], err = s.fromString(c.runner, text)
		} else {
			values[i], err = c.take(s, reflect.ValueOf(arg), 0)
		}
		if err != nil {
			return at(f.Params[i].Name, err)
		}
	}
	v, err := c.runner.Call(f.code)
	if err != nil {
		return f.failed(err)
	}
	if truth, ok := result.(*bool); ok && truth != nil && f.Result.Kind == Bool {
		*truth = v.Bool()
	} else if err := c.result(f.Result, v, reflect.ValueOf(result)); err != nil {
		return at("result", err)
	}
	return nil
}

type goConversion struct {
	conversion
	numbers map[string]int
}

var (
	bigIntType      = reflect.TypeFor[*big.Int]()
	bigRatType      = reflect.TypeFor[*big.Rat]()
	constructedType = reflect.TypeFor[Constructed]()
)

var goTypes = map[Kind]string{
	Int: "an integer or a *big.Int", Bool: "a bool", Rat: "a *big.Rat", Float: "a float64", Str: "a string", List: "a slice",
	Record: "a struct or a map from strings", Data: "a verified.Data, or a string for a constructor with no fields", Func: "a func",
}

func errGoType(s *Shape, t reflect.Type) error {
	return fmt.Errorf("%s needs %s, not %v", s.Name, goTypes[s.Kind], t)
}

func (c *goConversion) take(s *Shape, from reflect.Value, depth int) (v eval.Value, err error) {
	switch kind := from.Kind(); {
	case s.Kind == Int && from.CanInt():
		return eval.Int(from.Int()), nil
	case s.Kind == Bool && kind == reflect.Bool:
		return eval.Bool(from.Bool()), nil
	case s.Kind == Str && kind == reflect.String:
		return s.fromString(c.runner, from.String())
	case s.Kind == Float && from.CanFloat():
		return eval.Float(from.Float()), nil
	case s.Kind == Int && from.CanUint() && int64(from.Uint()) >= 0:
		return eval.Int(int64(from.Uint())), nil
	case s.Kind == Any:
		return c.takeOpaque(from, depth)
	}
	if err := c.step(depth); err != nil {
		return v, err
	}
	switch kind := from.Kind(); {
	case !from.IsValid() || kind == reflect.Pointer && from.IsNil():
		return v, errGoType(s, nil)
	case s.Kind == Int && from.CanUint():
		return eval.BigInt(new(big.Int).SetUint64(from.Uint())), nil
	case s.Kind == Int && from.Type() == bigIntType:
		n := from.Interface().(*big.Int)
		return eval.BigInt(n), c.runner.Admit(n.BitLen())
	case s.Kind == Rat && from.Type() == bigRatType:
		r := from.Interface().(*big.Rat)
		return eval.BigRat(r), c.runner.Admit(max(r.Num().BitLen(), r.Denom().BitLen()))
	case kind == reflect.Interface:
		return c.take(s, from.Elem(), depth)
	case kind == reflect.Pointer && from.Type() != bigIntType && from.Type() != bigRatType:
		return c.take(s, from.Elem(), depth+1)
	case s.Kind == List && (kind == reflect.Slice || kind == reflect.Array):
		return c.takeList(s, from, depth)
	case s.Kind == Record && kind == reflect.Struct:
		return c.takeStruct(s, from, depth)
	case s.Kind == Record && isStringMap(from.Type()):
		return c.takeMap(s, from, depth)
	case s.Kind == Data && kind == reflect.String:
		return c.takeData(s, Constructed{Constructor: from.String()}, depth)
	case s.Kind == Data && from.Type() == constructedType:
		return c.takeData(s, from.Interface().(Constructed), depth)
	case s.Kind == Data && len(s.Names) == 1 && kind == reflect.Struct:
		return c.takeStruct(s, from, depth)
	case s.Kind == Func && from.Type() == reflect.TypeFor[Effect]():
		return from.Interface().(Effect).value(c.runner, s.Parts[1]), nil
	case s.Kind == Func && kind == reflect.Func:
		return c.takeFunc(s, from)
	}
	return v, errGoType(s, from.Type())
}

func (effect Effect) value(r *eval.Runner, result *Shape) eval.Value {
	return eval.Effect(func(arg eval.Value) (eval.Value, error) {
		text, err := appendString(nil, arg)
		if err != nil {
			return arg, at("the argument of a capability", err)
		}
		v, err := result.fromString(r, effect(string(text)))
		if err != nil {
			return v, at("the result of a capability", err)
		}
		return v, nil
	})
}

func isStringMap(t reflect.Type) bool {
	return t.Kind() == reflect.Map && t.Key() == reflect.TypeFor[string]()
}

func (c *goConversion) takeList(s *Shape, from reflect.Value, depth int) (eval.Value, error) {
	cells := chain{runner: c.runner, shape: s}
	for i := range from.Len() {
		item, err := c.take(s.Parts[0], from.Index(i), depth+1)
		if err == nil {
			err = c.step(depth)
		}
		if err != nil {
			return item, atIndex(i, err)
		}
		cells.add(item)
	}
	return cells.end(), nil
}

func (c *goConversion) takeStruct(s *Shape, from reflect.Value, depth int) (v eval.Value, err error) {
	places, err := s.placesIn(from.Type())
	if err != nil {
		return v, err
	}
	v, fields := c.runner.Build(s.forms[0], len(places))
	for i, place := range places {
		if fields[i], err = c.take(s.part(i), from.Field(place), depth+1); err != nil {
			return v, s.atPart(i, err)
		}
	}
	return v, nil
}

func (c *goConversion) takeMap(s *Shape, from reflect.Value, depth int) (v eval.Value, err error) {
	v, fields := c.runner.Build(s.forms[0], len(s.Names))
	for i, name := range s.Names {
		field := from.MapIndex(reflect.ValueOf(name))
		if !field.IsValid() {
			return v, errMissing(name)
		}
		if fields[i], err = c.take(s.Parts[i], field, depth+1); err != nil {
			return v, atField(name, err)
		}
	}
	if from.Len() > len(fields) {
		for key := range from.Seq() {
			if _, err := s.find(key.String()); err != nil {
				return v, err
			}
		}
	}
	return v, nil
}

func (c *goConversion) takeData(s *Shape, from Constructed, depth int) (v eval.Value, err error) {
	ctor, err := s.find(from.Constructor)
	if err != nil {
		return v, err
	} else if len(from.Fields) != len(s.Fields(ctor)) {
		return v, s.errFieldCount(ctor)
	}
	v, fields := c.runner.Build(s.forms[ctor], len(from.Fields))
	for i, field := range s.Fields(ctor) {
		if fields[i], err = c.take(field, reflect.ValueOf(from.Fields[i]), depth+1); err != nil {
			return v, atField(from.Constructor, atIndex(i, err))
		}
	}
	return v, nil
}

// structPlaces has the field of a Go struct for each field of a record.
type structPlaces struct {
	of     reflect.Type
	places []int
}

// part returns the type of a field of a record, or of a datatype's only constructor.
func (s *Shape) part(i int) *Shape {
	if s.Kind == Record {
		return s.Parts[i]
	}
	return s.Fields(0)[i]
}

func (s *Shape) atPart(i int, err error) error {
	if s.Kind == Record {
		return atField(s.Names[i], err)
	}
	return atField(s.Names[0], atIndex(i, err))
}

// placesIn returns where a struct has each field of s.
func (s *Shape) placesIn(t reflect.Type) ([]int, error) {
	var known []structPlaces
	if met := s.structs.Load(); met != nil {
		known = *met
	}
	for _, k := range known {
		if k.of == t {
			return k.places, nil
		}
	}
	match := s.matchByName
	if s.Kind == Data {
		match = s.matchInOrder
	}
	places, err := match(t)
	if err == nil {
		s.structs.Store(new(append(slices.Clip(known), structPlaces{t, places})))
	}
	return places, err
}

func (s *Shape) matchInOrder(t reflect.Type) (places []int, _ error) {
	for field := range t.Fields() {
		if field.IsExported() {
			places = append(places, field.Index[0])
		}
	}
	if len(places) != len(s.Fields(0)) {
		return nil, s.errFieldCount(0)
	}
	return places, nil
}

// matchByName allows the struct to have more fields than the record.
func (s *Shape) matchByName(t reflect.Type) ([]int, error) {
	places := make([]int, len(s.Names))
	for i, name := range s.Names {
		var matches []int
		for field := range t.Fields() {
			tag, tagged := field.Tag.Lookup("oath")
			if field.IsExported() && (tagged && tag == name || !tagged && strings.EqualFold(field.Name, withoutPunctuation.Replace(name))) {
				matches = append(matches, field.Index[0])
			}
		}
		if len(matches) != 1 || slices.Contains(places[:i], matches[0]) {
			return nil, atField(name, fmt.Errorf("%v needs exactly one exported field for it; give that the tag `oath:%q`", t, name))
		}
		places[i] = matches[0]
	}
	return places, nil
}

var withoutPunctuation = strings.NewReplacer("-", "", "_", "", "?", "")
