package defs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"oath/gitjournal"
	"oath/gitjournal/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Text is a definition together with source that is known to elaborate to it
// under the source's own pins. The journal keeps no names but those in the source.
type Text struct {
	*syntax.Definition
	Source ledger.Source
	// soundAt is the last state in which the text was seen to mean the same without its pins.
	soundAt atomic.Pointer[gitjournal.Checkpoint]
}

// Elaborate reads source as the journal holds it, and checks that it is want.
func (r *Reader) Elaborate(source ledger.Source, f Form, want core.Hash) (*Text, error) {
	if plaintext.Block(source.Text) != source.Text {
		return nil, errors.New("the source has hidden characters")
	}
	def, err := f.Only(syntax.Pinned(r, usesOf(source.Pins)), "", source.Text)
	if err != nil {
		return nil, err
	}
	if def.Hash != want {
		return nil, fmt.Errorf("the source has the hash %s, not %s", def.Hash, want)
	}
	return &Text{Definition: def, Source: source}, nil
}

// Verbatim keeps the author's own text, comments and all, where that is safe to
// show and means the same by itself. Otherwise it prints the definition.
func (r *Reader) Verbatim(def *syntax.Definition, f Form) (*Text, error) {
	pins := PinsOf(def.Uses...)
	if text, err := r.Elaborate(ledger.Source{Pins: pins, Text: def.Text}, f, def.Hash); err == nil {
		return text, nil
	}
	return r.Printed(def.Def, def.Naming, pins, f)
}

// Printed makes source for a definition, using the pinned names where they fit.
func (r *Reader) Printed(def core.Def, naming syntax.Naming, pins []ledger.Pin, f Form) (*Text, error) {
	if err := syntax.ValidName(naming.Name); err != nil {
		return nil, err
	}
	uses := usesOf(pins)
	text, err := f.Print(syntax.Printer{Scope: syntax.Pinned(r, uses), Label: r.Labeler(pins), Uses: uses}, def, naming)
	if err != nil {
		return nil, err
	}
	result, err := r.Elaborate(ledger.Source{Pins: pins, Text: strings.TrimRight(text, "\n")}, f, core.HashOf(def))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as source: %w", naming.Name, err)
	}
	if result.Naming.Name != naming.Name {
		return nil, fmt.Errorf("this definition cannot be written as source under the name %s", naming.Name)
	}
	result.Source.Pins = slices.DeleteFunc(slices.Clone(pins), func(pin ledger.Pin) bool {
		return !slices.ContainsFunc(result.Uses, func(use syntax.Binding) bool { return use.Name == pin.Name })
	})
	return result, nil
}

// Printer writes a stored definition in the names of this state.
func (r *Reader) Printer(text *Text) syntax.Printer {
	return syntax.Printer{Scope: r, Label: r.Labeler(text.Source.Pins), Uses: usesOf(text.Source.Pins)}
}

// Func returns the definition if it is a function, and otherwise nil.
func (t *Text) Func() *core.Func {
	f, _ := t.Def.(*core.Func)
	return f
}

// Event returns the event that submits t.
func (t *Text) Event(kind ledger.Kind) *ledger.Event {
	return &ledger.Event{
		Entry: ledger.Entry{Kind: kind, Name: t.Naming.Name, Object: t.Hash}, Def: t.Def, Source: t.Source,
		Vocabulary: ledger.Vocabulary{Ctors: t.Naming.Ctors, Props: t.Naming.Props, Types: t.Types},
	}
}

// PinsOf fixes the meaning of the names that some source uses.
func PinsOf(uses ...syntax.Binding) []ledger.Pin {
	pins := make([]ledger.Pin, len(uses))
	for i, use := range uses {
		pins[i] = ledger.Pin{Name: use.Name, Hash: use.Hash, Ctors: use.Ctors}
	}
	return pins
}

func usesOf(pins []ledger.Pin) []syntax.Binding {
	uses := make([]syntax.Binding, len(pins))
	for i, pin := range pins {
		uses[i] = syntax.Binding{Name: pin.Name, Hash: pin.Hash, Ctors: pin.Ctors}
	}
	return uses
}

// Signature writes the type of a function.
func (r *Reader) Signature(text *Text) string {
	return r.Printer(text).Type(text.Func().Type, text.Naming.TypeVars)
}

// SourceNow returns the author's text while it still means the same, and
// otherwise prints the definition with the names that have moved spelled by hash.
func (r *Reader) SourceNow(text *Text, f Form) (string, error) {
	now := r.State.Checkpoint()
	if then := text.soundAt.Load(); then != nil && *then == now {
		return text.Source.Text, nil
	}
	if def, err := f.Only(r, "", text.Source.Text); err == nil && def.Hash == text.Hash {
		text.soundAt.Store(&now)
		return text.Source.Text, nil
	}
	return f.Print(r.Printer(text), text.Def, text.Naming)
}
