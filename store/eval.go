package store

import (
	"context"

	"oath/gitjournal/plaintext"
	"oath/store/internal/defs"
	"oath/store/lang/eval"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Value is the result of an expression.
type Value struct {
	// Value is in the standard form, and Literal is as a person would write it.
	Value   string `json:"value"`
	Literal string `json:"literal"`
	Type    string `json:"type"`
}

// Eval typechecks and evaluates a closed expression.
func (v *View) Eval(ctx context.Context, expr string) (*Value, error) {
	text, err := plaintext.Decode([]byte(expr))
	if err != nil {
		return nil, err
	}
	scope := &recordingScope{Reader: v.defs}
	term, typ, err := syntax.Expr(scope, text)
	if err != nil {
		return nil, err
	}
	value, err := v.store.engine.Eval(ctx, term)
	if err != nil {
		return nil, err
	}
	label := v.defs.Labeler(scope.pins)
	return &Value{eval.Format(value, label), eval.Literal(value, typ, v.defs, label), syntax.Printer{Label: label}.Type(typ, nil)}, nil
}

// recordingScope notes the datatypes that an expression uses, or that the
// functions in it were written with, so that its value is printed in their words.
type recordingScope struct {
	*defs.Reader
	pins []ledger.Pin
}

func (s *recordingScope) Lookup(name string) (syntax.Binding, bool, error) {
	bound, found, err := s.Reader.Lookup(name)
	s.pins = append(s.pins, defs.PinsOf(bound)...)
	for i := 0; i < len(bound.Types) && err == nil; i++ {
		var datatype syntax.Binding
		datatype, _, err = s.Reader.Lookup(bound.Types[i])
		s.pins = append(s.pins, defs.PinsOf(datatype)...)
	}
	return bound, found, err
}

func (s *recordingScope) Declaring(ctor string) ([]syntax.Binding, error) {
	bindings, err := s.Reader.Declaring(ctor)
	if len(bindings) == 1 {
		s.pins = append(s.pins, defs.PinsOf(bindings...)...)
	}
	return bindings, err
}
