package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"oath/gitjournal"
	"oath/gitjournal/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// readable is a definition together with source that is known to elaborate to it
// under the source's own pins. The journal keeps no names but those in the source.
type readable struct {
	*syntax.Definition
	source ledger.Source
	// soundAt is the last state in which the text was seen to mean the same without its pins.
	soundAt atomic.Pointer[gitjournal.Checkpoint]
}

// form says how source is to be read.
type form bool

const (
	withBody form = false
	specOnly form = true
)

func (f form) next(submission *syntax.Submission, scope syntax.Scope) (*syntax.Definition, error) {
	if f == specOnly {
		return submission.NextSpec(scope)
	}
	return submission.Next(scope)
}

// only elaborates text that must hold exactly one definition.
func (f form) only(scope syntax.Scope, file, text string) (*syntax.Definition, error) {
	submission, err := syntax.Read(file, text)
	if err != nil {
		return nil, err
	}
	def, err := f.next(submission, scope)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the source holds no definition")
	} else if err != nil {
		return nil, err
	}
	if _, err := f.next(submission, scope); !errors.Is(err, io.EOF) {
		return nil, errors.New("the source holds more than one definition")
	}
	return def, nil
}

func formOf(e *ledger.Entry) form { return e.Kind == ledger.KindPropose }

func pinsOf(uses []syntax.Binding) []ledger.Pin {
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

// elaborate reads source as the journal holds it, and checks that it is want.
func (v *View) elaborate(source ledger.Source, f form, want core.Hash) (*readable, error) {
	if plaintext.Block(source.Text) != source.Text {
		return nil, errors.New("the source has hidden characters")
	}
	def, err := f.only(syntax.Pinned(v, usesOf(source.Pins)), "", source.Text)
	if err != nil {
		return nil, err
	}
	if def.Hash != want {
		return nil, fmt.Errorf("the source has the hash %s, not %s", def.Hash, want)
	}
	return &readable{Definition: def, source: source}, nil
}

// verbatim keeps the author's own text, comments and all, where that is safe to
// show and means the same by itself. Otherwise it prints the definition.
func (v *View) verbatim(def *syntax.Definition, f form) (*readable, error) {
	pins := pinsOf(def.Uses)
	if text, err := v.elaborate(ledger.Source{Pins: pins, Text: def.Text}, f, def.Hash); err == nil {
		return text, nil
	}
	return v.printed(def.Def, def.Naming, pins, f)
}

// printed makes source for a definition, using the pinned names where they fit.
func (v *View) printed(def core.Def, naming syntax.Naming, pins []ledger.Pin, f form) (*readable, error) {
	if err := syntax.ValidName(naming.Name); err != nil {
		return nil, err
	}
	uses := usesOf(pins)
	text, err := f.print(syntax.Printer{Scope: syntax.Pinned(v, uses), Label: v.labeler(pins), Uses: uses}, def, naming)
	if err != nil {
		return nil, err
	}
	result, err := v.elaborate(ledger.Source{Pins: pins, Text: strings.TrimRight(text, "\n")}, f, core.HashOf(def))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as source: %w", naming.Name, err)
	}
	if result.Naming.Name != naming.Name {
		return nil, fmt.Errorf("this definition cannot be written as source under the name %s", naming.Name)
	}
	result.source.Pins = slices.DeleteFunc(slices.Clone(pins), func(pin ledger.Pin) bool {
		return !slices.ContainsFunc(result.Uses, func(use syntax.Binding) bool { return use.Name == pin.Name })
	})
	return result, nil
}

func (f form) print(printer syntax.Printer, def core.Def, naming syntax.Naming) (string, error) {
	if fn, isFunc := def.(*core.Func); isFunc && f == specOnly {
		return printer.Spec(fn, naming)
	}
	return printer.Def(def, naming)
}

// printer writes a stored definition in the names of this view.
func (v *View) printer(text *readable) syntax.Printer {
	return syntax.Printer{Scope: v, Label: v.labeler(text.source.Pins), Uses: usesOf(text.source.Pins)}
}

// read returns the source of a version, as it was submitted.
func (v *View) read(ver *version) (text *readable, err error) {
	if ver.current() {
		text, err = v.readBinding(ver.name)
	} else {
		text, err = ver.then.read()
	}
	if err != nil {
		return nil, err
	}
	return text, ver.record.Fits(text.Def)
}

func (v *View) readBinding(name *ledger.Name) (*readable, error) {
	source, err := v.state.BoundSource(name.Name)
	if err != nil {
		return nil, err
	}
	hash, texts := name.Binding.Hash, v.store.defs.texts
	if text, ok := texts.Get(hash); ok && text.source.Equal(source) {
		return text, nil
	}
	text, err := v.elaborate(source, withBody, hash)
	if err != nil {
		return nil, fmt.Errorf("the stored source of %s is damaged: %w", name.Name, err)
	}
	if len(source.Text) < largeDefBytes {
		texts.Add(hash, text)
	}
	return text, nil
}

// read returns the source that the entry wrote.
func (s *step) read() (*readable, error) {
	source, err := s.after.state.SubmittedSource(s.Entry)
	if err != nil {
		return nil, err
	}
	text, err := s.after.elaborate(source, formOf(s.Entry), s.Object)
	if err != nil {
		return nil, fmt.Errorf("the source in entry %d is damaged: %w", s.Seq, err)
	}
	return text, nil
}

func (v *View) readEntry(seq uint64) (*readable, error) {
	past, err := v.at(seq)
	if err != nil {
		return nil, err
	}
	return past.read()
}

func (v *View) readHash(h core.Hash) (*readable, error) {
	ver, err := v.byHash(h)
	if err != nil {
		return nil, err
	}
	return v.read(ver)
}

// fn returns the definition if it is a function, and otherwise nil.
func (r *readable) fn() *core.Func {
	f, _ := r.Def.(*core.Func)
	return f
}

// event returns the event that submits r.
func (r *readable) event(kind ledger.Kind) *ledger.Event {
	return &ledger.Event{
		Entry: ledger.Entry{Kind: kind, Name: r.Naming.Name, Object: r.Hash}, Def: r.Def, Source: r.source,
		Vocabulary: ledger.Vocabulary{Ctors: r.Naming.Ctors, Props: r.Naming.Props, Types: r.Types},
	}
}
