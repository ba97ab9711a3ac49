package boundary

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"oath/store/internal/eval"
)

// MaxJSONBytes bounds a result.
const MaxJSONBytes = 1 << 30

// CallJSON applies f to one JSON value for each parameter, and returns compact JSON.
// Unless find is nil, a function is given by its name.
func (f *Function) CallJSON(ctx context.Context, args []jsontext.Value, find Finder) (jsontext.Value, error) {
	c := jsonConversion{conversion: conversion{runner: eval.NewRunner(ctx)}, ctx: ctx, find: find}
	defer c.runner.Close()
	values, err := f.arguments(c.runner, len(args))
	if err != nil {
		return nil, err
	}
	for i, param := range f.Params {
		if values[i], err = c.argument(param.Shape, args[i]); err != nil {
			return nil, at(param.Name, err)
		}
	}
	result, err := c.runner.Call(f.code)
	if err != nil {
		return nil, f.failed(err)
	}
	if err := c.write(f.Result, result, 0); err != nil {
		return nil, at("result", err)
	}
	return c.out, nil
}

type jsonConversion struct {
	conversion
	ctx  context.Context
	find Finder
	in   *jsontext.Decoder
	out  []byte
	// checkAt is the length of out at which to check the context next, since a single value can be long.
	checkAt int
	// A function can only move and compare the values of a type variable, so each has a
	// number, which equal ones share.
	places map[string]int
}

var idleDecoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

func (c *jsonConversion) argument(s *Shape, text jsontext.Value) (eval.Value, error) {
	c.in = idleDecoders.Get().(*jsontext.Decoder)
	defer idleDecoders.Put(c.in)
	c.in.Reset(bytes.NewBuffer(text))
	v, err := c.read(s, 0)
	if err == nil {
		if _, err = c.in.ReadToken(); errors.Is(err, io.EOF) {
			return v, nil
		}
		return v, errors.New("more follows the JSON value")
	}
	syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case malformed:
		err = fmt.Errorf("not JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	case errors.Is(err, io.EOF):
		err = errors.New("there is no JSON value")
	}
	return v, err
}

var expected = map[Kind]string{
	Int: "a whole number", Bool: "true or false", Rat: `a number or a fraction such as "1/3"`, Str: "a string", List: "an array",
	Float: `a number, "NaN", "Infinity" or "-Infinity"`, Record: "an object", Func: "the name of a stored function",
}

// wanted says how a value of s is written. It shows the first few constructors of a datatype.
func wanted(s *Shape) string {
	const shown = 6
	if s.Kind != Data {
		return expected[s.Kind]
	}
	var forms []string
	for ctor := range min(len(s.Names), shown) {
		forms = append(forms, ctorForm(s, ctor))
	}
	if len(s.Names) > shown {
		forms = append(forms, "another of its constructors")
	}
	return strings.Join(forms, " or ")
}

func ctorForm(s *Shape, ctor int) string {
	var fields []string
	for _, field := range s.Fields(ctor) {
		fields = append(fields, field.Name)
	}
	if fields == nil {
		return fmt.Sprintf("%.80q", s.Names[ctor])
	}
	return fmt.Sprintf("{%.80q: [%.200s]}", s.Names[ctor], strings.Join(fields, ", "))
}

func mismatch(s *Shape, token jsontext.Token) error {
	got := fmt.Sprintf("%.40s", token.String())
	switch token.Kind() {
	case '"':
		got = strconv.Quote(got)
	case '[':
		got = "an array"
	case '{':
		got = "an object"
	}
	return fmt.Errorf("%s needs %s, not %s", s.Name, wanted(s), got)
}

func (c *jsonConversion) read(s *Shape, depth int) (v eval.Value, err error) {
	if err := c.step(depth); err != nil {
		return v, err
	}
	if s.Kind == Any {
		return c.readOpaque()
	}
	token, err := c.in.ReadToken()
	if err != nil {
		return v, err
	}
	switch kind := token.Kind(); {
	case s.Kind == Bool && (kind == 't' || kind == 'f'):
		return eval.Bool(token.Bool()), nil
	case (s.Kind == Int || s.Kind == Rat) && (kind == '0' || kind == '"'):
		return c.readExact(s, token)
	case s.Kind == Float && (kind == '0' || kind == '"' && slices.Contains([]string{"NaN", "Infinity", "-Infinity"}, token.String())):
		f, err := strconv.ParseFloat(token.String(), 64)
		if err != nil {
			return v, fmt.Errorf("%.40s is too large for a Float", token.String())
		}
		return eval.Float(f), nil
	case s.Kind == Str && kind == '"':
		return s.fromString(c.runner, token.String())
	case s.Kind == Func && kind == '"':
		return c.named(s, token.String())
	case s.Kind == List && kind == '[':
		return c.readList(s, depth)
	case s.Kind == Record && kind == '{':
		return c.readRecord(s, depth)
	case s.Kind == Data && kind == '{':
		return c.readData(s, depth)
	case s.Kind == Data && kind == '"':
		ctor, err := s.find(token.String())
		if err == nil && len(s.Fields(ctor)) > 0 {
			err = fmt.Errorf("%s has fields, so it is written %s", s.Names[ctor], ctorForm(s, ctor))
		}
		return s.forms[ctor].With(), err
	}
	return v, mismatch(s, token)
}

// exactNumber leaves out the other bases and the underscores that math/big would read.
var exactNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(-?\d+)(?:/(\d+)|(?:\.\d+)?(?:[eE][+-]?(\d+))?)$`)
})

// maxExponent keeps a short number from standing for a huge one.
const maxExponent = 10_000

func (c *jsonConversion) readExact(s *Shape, token jsontext.Token) (v eval.Value, err error) {
	text := token.String()
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && s.Kind == Int && text[0] != '+' {
		return eval.Int(n), nil
	}
	if err := c.runner.Admit(len(text) * 10 / 3); err != nil {
		return v, err
	}
	parts := exactNumber().FindStringSubmatch(text)
	if parts == nil {
		return v, mismatch(s, token)
	}
	if exponent, _ := strconv.ParseFloat(parts[3], 64); exponent > maxExponent {
		return v, fmt.Errorf("the exponent of %.40s is past the limit of %d", text, maxExponent)
	}
	r := new(big.Rat)
	if parts[2] != "" { // Rat.SetString would take a leading zero for octal.
		num, _ := new(big.Int).SetString(parts[1], 10)
		den, _ := new(big.Int).SetString(parts[2], 10)
		if den.Sign() == 0 {
			return v, fmt.Errorf("%.40s divides by zero", text)
		}
		r.SetFrac(num, den)
	} else if _, ok := r.SetString(text); !ok {
		return v, fmt.Errorf("%.40s has too many decimal places", text)
	}
	switch {
	case s.Kind == Rat:
		return eval.BigRat(r), nil
	case r.IsInt() && parts[2] == "":
		return eval.BigInt(r.Num()), nil
	}
	return v, mismatch(s, token)
}

func (c *jsonConversion) readOpaque() (eval.Value, error) {
	raw, err := c.in.ReadValue()
	if err != nil {
		return eval.Value{}, err
	}
	raw = raw.Clone()
	if err := raw.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return eval.Value{}, err
	}
	var key []byte
	in := idleDecoders.Get().(*jsontext.Decoder)
	defer idleDecoders.Put(in)
	for in.Reset(bytes.NewBuffer(raw)); in.InputOffset() < int64(len(raw)); {
		token, err := in.ReadToken()
		text := token.String()
		if err == nil && token.Kind() == '0' {
			text, err = normalNumber(text)
		}
		if err != nil {
			return eval.Value{}, err
		}
		key = append(append(binary.AppendUvarint(key, uint64(len(text))), byte(token.Kind())), text...)
	}
	place, known := c.places[string(key)]
	if !known {
		if c.places == nil {
			c.places = map[string]int{}
		}
		place = len(c.places)
		c.places[string(key)] = place
	}
	return eval.Opaque(place, raw), nil
}

// normalNumber gives all spellings of a JSON number one text, without rounding. A zero keeps its sign, as a Float's does.
func normalNumber(text string) (string, error) {
	mantissa, exponent, _ := strings.Cut(strings.ToLower(text), "e")
	power, _ := strconv.Atoi(exponent) // It is 0 if there is none, and extreme if it is too long.
	if power > maxExponent || power < -maxExponent {
		return "", fmt.Errorf("the exponent of %.40s is past the limit of %d", text, maxExponent)
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	sign := mantissa[:len(mantissa)-len(unsigned)]
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := strings.TrimRight(whole+fraction, "0")
	if digits == "" {
		return sign, nil
	}
	return sign + strings.TrimLeft(digits, "0") + "e" + strconv.Itoa(power+len(whole)-len(digits)), nil
}

func (c *jsonConversion) readList(s *Shape, depth int) (eval.Value, error) {
	cells := chain{runner: c.runner, shape: s}
	for i := 0; c.in.PeekKind() != ']'; i++ {
		item, err := c.read(s.Parts[0], depth+1)
		if err != nil {
			return item, atIndex(i, err)
		}
		cells.add(item)
	}
	_, err := c.in.ReadToken()
	return cells.end(), err
}

func (c *jsonConversion) readRecord(s *Shape, depth int) (eval.Value, error) {
	v, fields := c.runner.Build(s.forms[0], len(s.Names))
	given := make([]bool, len(fields))
	for {
		token, err := c.in.ReadToken()
		if err != nil {
			return v, err
		} else if token.Kind() == '}' {
			break
		}
		i, err := s.find(token.String())
		if err != nil {
			return v, err
		}
		if fields[i], err = c.read(s.Parts[i], depth+1); err != nil {
			return v, atField(s.Names[i], err)
		}
		given[i] = true
	}
	if i := slices.Index(given, false); i >= 0 {
		return v, errMissing(s.Names[i])
	}
	return v, nil
}

func errMissing(field string) error { return atField(field, errors.New("the field is missing")) }

func (c *jsonConversion) readData(s *Shape, depth int) (v eval.Value, err error) {
	// expect reads a token, and puts the given error in place of any other kind.
	expect := func(kind jsontext.Kind, otherwise func() error) (token jsontext.Token) {
		if err == nil {
			if token, err = c.in.ReadToken(); err == nil && token.Kind() != kind {
				err = otherwise()
			}
		}
		return token
	}
	misshapen := func() error { return fmt.Errorf("%s needs %s", s.Name, wanted(s)) }
	name := expect('"', misshapen)
	if err != nil {
		return v, err
	}
	ctor, err := s.find(name.String())
	expect('[', misshapen)
	if err != nil {
		return v, err
	}
	v, fields := c.runner.Build(s.forms[ctor], len(s.Fields(ctor)))
	for i, field := range s.Fields(ctor) {
		if c.in.PeekKind() == ']' {
			return v, s.errFieldCount(ctor)
		}
		if fields[i], err = c.read(field, depth+1); err != nil {
			return v, atField(s.Names[ctor], atIndex(i, err))
		}
	}
	expect(']', func() error { return s.errFieldCount(ctor) })
	expect('}', misshapen)
	return v, err
}

func (c *jsonConversion) write(s *Shape, v eval.Value, depth int) (err error) {
	if err := c.step(depth); err != nil {
		return err
	} else if len(c.out) > MaxJSONBytes {
		return errTooLarge
	} else if len(c.out) > c.checkAt {
		c.checkAt = len(c.out) + checkEvery
		if err := c.runner.Err(); err != nil {
			return err
		}
	}
	switch s.Kind {
	case Int:
		if n, small := v.Int64(); small {
			c.out = strconv.AppendInt(c.out, n, 10)
			return nil
		}
		c.out = v.Int().Append(c.out, 10)
	case Bool:
		c.out = strconv.AppendBool(c.out, v.Bool())
	case Rat:
		c.quote(v.Rat().RatString())
	case Float:
		c.writeFloat(v.Float())
	case Str:
		var text []byte
		if text, err = appendString(nil, v); err == nil {
			c.out, err = jsontext.AppendQuote(c.out, text)
		}
	case Any:
		c.out = append(c.out, v.Held().(jsontext.Value)...)
	case Func:
		return errFunction
	default:
		return c.writeParts(s, v, depth)
	}
	return err
}

// quote writes a name or a number, which is always UTF-8.
func (c *jsonConversion) quote(text string) { c.out, _ = jsontext.AppendQuote(c.out, text) }

func (c *jsonConversion) writeFloat(f float64) {
	switch {
	case math.IsNaN(f):
		c.quote("NaN")
	case math.IsInf(f, 1):
		c.quote("Infinity")
	case math.IsInf(f, -1):
		c.quote("-Infinity")
	default:
		c.out = jsontext.AppendFloat(c.out, f, 64)
	}
}

func (c *jsonConversion) writeParts(s *Shape, v eval.Value, depth int) error {
	comma := func(i int) {
		if i > 0 {
			c.out = append(c.out, ',')
		}
	}
	switch fields := v.Fields(); {
	case s.Kind == List:
		c.out = append(c.out, '[')
		for i := 0; len(fields) > 0; i, fields = i+1, fields[1].Fields() {
			comma(i)
			if err := c.write(s.Parts[0], fields[0], depth+1); err != nil {
				return atIndex(i, err)
			}
		}
		c.out = append(c.out, ']')
	case s.Kind == Record:
		c.out = append(c.out, '{')
		for i, name := range s.Names {
			comma(i)
			c.quote(name)
			c.out = append(c.out, ':')
			if err := c.write(s.Parts[i], fields[i], depth+1); err != nil {
				return atField(name, err)
			}
		}
		c.out = append(c.out, '}')
	case len(fields) == 0:
		c.quote(s.Names[v.Ctor()])
	default:
		c.out = append(c.out, '{')
		c.quote(s.Names[v.Ctor()])
		c.out = append(c.out, ":["...)
		for i, field := range s.Fields(v.Ctor()) {
			comma(i)
			if err := c.write(field, fields[i], depth+1); err != nil {
				return atField(s.Names[v.Ctor()], atIndex(i, err))
			}
		}
		c.out = append(c.out, "]}"...)
	}
	return nil
}
