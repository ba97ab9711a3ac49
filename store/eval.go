package store

import (
	"context"

	"oath/gitjournal/plaintext"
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
	scope := &recordingScope{View: v}
	term, typ, err := syntax.Expr(scope, text)
	if err != nil {
		return nil, err
	}
	value, err := v.store.program.Eval(ctx, term)
	if err != nil {
		return nil, err
	}
	label := v.labeler(scope.pins)
	return &Value{eval.Format(value, label), eval.Literal(value, typ, v, label), syntax.Printer{Label: label}.Type(typ, nil)}, nil
}

// recordingScope notes the datatypes that an expression uses, or that the
// functions in it were written with, so that its value is printed in their words.
type recordingScope struct {
	*View
	pins []ledger.Pin
}

func (s *recordingScope) Lookup(name string) (syntax.Binding, bool, error) {
	bound, found, err := s.View.Lookup(name)
	s.pins = append(s.pins, pinsOf([]syntax.Binding{bound})...)
	for i := 0; i < len(bound.Types) && err == nil; i++ {
		var datatype syntax.Binding
		datatype, _, err = s.View.Lookup(bound.Types[i])
		s.pins = append(s.pins, pinsOf([]syntax.Binding{datatype})...)
	}
	return bound, found, err
}

func (s *recordingScope) Declaring(ctor string) ([]syntax.Binding, error) {
	bindings, err := s.View.Declaring(ctor)
	if len(bindings) == 1 {
		s.pins = append(s.pins, pinsOf(bindings)...)
	}
	return bindings, err
}
