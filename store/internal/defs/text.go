package defs

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Text is a definition together with source that is known to elaborate to it
// under the source's own pins. The journal keeps no names but those in the source.
type Text struct {
	*syntax.Definition
	Source ledger.Source
	// Names says what the IDs in Written stand for.
	Names *syntax.Names
	// Label names the IDs and the hashes in Written.
	Label core.Labeler
	form  Form
	// stored is Source as the journal has it.
	stored ledger.Source
	// unchangedAt caches the last state in which the source still elaborated to this definition without its pins.
	unchangedAt atomic.Pointer[gitjournal.Checkpoint]
}

// LabelAs is Label, with the given name for the definition itself.
func (t *Text) LabelAs(name string) core.Labeler {
	return func(h core.Hash) core.Label {
		if h == t.Hash {
			return core.Label{Name: name}
		}
		return t.Label(h)
	}
}

// Elaborate reads source as the journal holds it, and checks that it is want.
func (r *Reader) Elaborate(source ledger.Source, f Form, want core.Hash) (*Text, error) {
	if plaintext.Block(source.Text) != source.Text {
		return nil, errors.New("the source has hidden characters")
	}
	uses := usesOf(source.Pins)
	def, err := f.only(source.Syntax, syntax.Pinned(r, uses), "", source.Text)
	if err != nil {
		return nil, err
	}
	if def.Hash != want {
		return nil, fmt.Errorf("the source has the hash %s, not %s", def.Hash, want)
	}
	names := syntax.NamesOf(r.cache, uses...)
	return &Text{Definition: def, Source: source, form: f, Names: names, Label: names.Labeler(r.cache.labeler(source.Pins))}, nil
}

// Verbatim returns a Text with the author's own source, including comments. It prints the definition
// anew if that source has hidden characters, or does not elaborate to the definition by itself.
func (r *Reader) Verbatim(def *syntax.Definition, f Form) (*Text, error) {
	pins := PinsOf(def.Uses...)
	if text, err := r.Elaborate(ledger.Source{Pins: pins, Text: def.Text, Syntax: syntax.Latest}, f, def.Hash); err == nil && text.Datatypes.Equal(def.Datatypes) {
		return text, nil
	}
	return r.Printed(def.Written, def.Naming, pins, f)
}

// Pins returns the pins of a stored text as the latest syntax has them.
func (r *Reader) Pins(text *Text) ([]ledger.Pin, error) {
	if text.Source.Syntax == syntax.Latest {
		return text.Source.Pins, nil
	}
	source, err := r.withOldDatatypes(text.Source, true)
	return source.Pins, err
}

// Upgraded returns a stored text in the latest syntax, so that it can be submitted again.
func (r *Reader) Upgraded(text *Text) (*Text, error) {
	if text.Source.Syntax == syntax.Latest {
		return text, nil
	}
	pins, err := r.Pins(text)
	if err != nil {
		return nil, err
	}
	source := ledger.Source{Pins: pins, Text: text.Source.Text, Syntax: syntax.Latest}
	if same, err := r.Elaborate(source, WithBody, text.Hash); err == nil && same.Datatypes.Equal(text.Datatypes) {
		same.Source.Pins = PinsOf(same.Uses...)
		return same, nil
	}
	return r.Printed(text.Written, text.Naming, source.Pins, WithBody)
}

// Printed makes source for a definition, as written or as stored. It uses the
// pinned names where they fit, and of two pins with one name the first.
func (r *Reader) Printed(def core.Def, naming syntax.Naming, pins []ledger.Pin, f Form) (*Text, error) {
	if err := syntax.ValidName(naming.Name); err != nil {
		return nil, err
	}
	uses := usesOf(pins)
	stored := syntax.NamesOf(r, uses...).Stored(def)
	uses, err := r.withAllSpellings(uses, stored)
	if err != nil {
		return nil, err
	}
	text, err := f.Print(syntax.Printer{Scope: syntax.Pinned(r, uses), Label: r.Labeler(pins), Uses: uses}, def, naming)
	if err != nil {
		return nil, err
	}
	result, err := r.Elaborate(ledger.Source{Pins: PinsOf(uses...), Text: strings.TrimRight(text, "\n"), Syntax: syntax.Latest}, f, core.HashOf(stored))
	if err != nil {
		return nil, fmt.Errorf("%s cannot be written as source: %w", naming.Name, err)
	}
	if result.Naming.Name != naming.Name {
		return nil, fmt.Errorf("this definition cannot be written as source under the name %s", naming.Name)
	}
	result.Source.Pins = PinsOf(result.Uses...)
	return result, nil
}

// withAllSpellings adds to the given names one for each dependency of def and each datatype that those
// reach, so that the Printer has a name for everything. No name occurs twice in the result.
func (r *Reader) withAllSpellings(given []syntax.Binding, def core.Def) (uses []syntax.Binding, err error) {
	taken, covered := map[string]bool{}, map[core.Hash]bool{}
	add := func(b syntax.Binding) {
		if !taken[b.Name] {
			taken[b.Name], covered[b.Hash], uses = true, true, append(uses, b)
		}
	}
	spell := func(some []syntax.Binding) error {
		var within syntax.Datatypes
		for _, b := range some {
			add(b)
			add(b.ByID())
			within = append(within, b.Datatypes...)
		}
		for _, d := range within.Reached() {
			now, _, err := r.Lookup(d.Name)
			if err != nil {
				return err
			} else if now.ID() == d.ID() {
				add(d.Binding())
			}
			add(d.Binding().ByID())
		}
		return nil
	}
	err = spell(given)
	for _, dep := range core.Deps(def) {
		if err != nil || covered[dep] {
			continue
		}
		first, found, lookupErr := r.Lookup(syntax.Binding{Name: r.Label(dep).Name, Hash: dep}.ByID().Name)
		if err = lookupErr; found {
			err = spell([]syntax.Binding{first})
		}
	}
	return uses, err
}

// Printer writes a stored definition in the names of this state.
func (r *Reader) Printer(text *Text) syntax.Printer {
	return syntax.Printer{Scope: r.scopeOf(text), Label: r.Labeler(text.Source.Pins), Uses: usesOf(text.Source.Pins)}
}

// Func returns the definition if it is a function, and otherwise nil.
func (t *Text) Func() *core.Func {
	f, _ := t.Def.(*core.Func)
	return f
}

// FullNaming returns all the names that must go with the definition's bytes.
func (t *Text) FullNaming() syntax.Naming {
	naming := t.Naming
	if len(t.Datatypes) > 0 {
		naming.Datatypes = new(t.Datatypes.Table())
	}
	return naming
}

// WrittenFunc is Func with the IDs of what it was written with.
func (t *Text) WrittenFunc() *core.Func {
	f, _ := t.Written.(*core.Func)
	return f
}

// Deps returns what a definition depends on, in order of hash, each under the
// name that it was written with. Those of one hash may differ in their datatypes.
func (r *Reader) Deps(text *Text) (deps []syntax.Binding) {
	label := r.Labeler(text.Source.Pins)
	for _, id := range core.Deps(text.Written) {
		dep, named := text.Names.Binding(id)
		if !named {
			dep = syntax.Binding{Name: label(id).Name, Hash: id}
		}
		deps = append(deps, dep)
	}
	slices.SortStableFunc(deps, func(a, b syntax.Binding) int { return a.Hash.Compare(b.Hash) })
	return slices.CompactFunc(deps, func(a, b syntax.Binding) bool {
		return a.Hash == b.Hash && a.Name == b.Name && (len(a.Datatypes) == 0 || len(b.Datatypes) == 0)
	})
}

// Event returns the event that submits t.
func (t *Text) Event(kind ledger.Kind) *ledger.Event {
	return &ledger.Event{
		Entry: ledger.Entry{Kind: kind, Name: t.Naming.Name, Object: t.Hash}, Def: t.Def, Source: t.Source,
		Vocabulary: ledger.Vocabulary{Ctors: t.Naming.Ctors, Props: t.Naming.Props, Types: t.Types, Datatypes: t.Datatypes},
	}
}

// PinsOf fixes the meaning of the names that some source uses.
func PinsOf(uses ...syntax.Binding) []ledger.Pin {
	pins := make([]ledger.Pin, len(uses))
	for i, use := range uses {
		pins[i] = ledger.Pin{Name: use.Name, Hash: use.Hash, Ctors: use.Ctors, Datatypes: use.Datatypes}
	}
	return pins
}

func usesOf(pins []ledger.Pin) []syntax.Binding {
	uses := make([]syntax.Binding, len(pins))
	for i, pin := range pins {
		uses[i] = syntax.Binding{Name: pin.Name, Hash: pin.Hash, Ctors: pin.Ctors, Datatypes: pin.Datatypes}
	}
	return uses
}

// Signature writes the type of a function.
func (r *Reader) Signature(text *Text) string {
	return r.Printer(text).Type(text.WrittenFunc().Type, text.Naming.TypeVars)
}

// Form says how source is to be read.
type Form bool

// The forms: a whole definition, and a proposal, which leaves its body out.
const (
	WithBody Form = false
	SpecOnly Form = true
)

// FormOf returns the form of the source that e wrote.
func FormOf(e *ledger.Entry) Form { return e.Kind == ledger.KindPropose }

// Next elaborates the next definition of a submission.
func (f Form) Next(submission *syntax.Submission, scope syntax.Scope) (*syntax.Definition, error) {
	if f == SpecOnly {
		return submission.NextSpec(scope)
	}
	return submission.Next(scope)
}

// Only elaborates text that must hold exactly one definition.
func (f Form) Only(scope syntax.Scope, file, text string) (*syntax.Definition, error) {
	return f.only(syntax.Latest, scope, file, text)
}

func (f Form) only(version syntax.Version, scope syntax.Scope, file, text string) (*syntax.Definition, error) {
	submission, err := version.Read(file, text)
	if err != nil {
		return nil, err
	}
	def, err := f.Next(submission, scope)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the source holds no definition")
	} else if err != nil {
		return nil, err
	}
	if _, err := f.Next(submission, scope); !errors.Is(err, io.EOF) {
		return nil, errors.New("the source holds more than one definition")
	}
	return def, nil
}

// Print writes a definition as source of this form.
func (f Form) Print(printer syntax.Printer, def core.Def, naming syntax.Naming) (string, error) {
	if fn, isFunc := def.(*core.Func); isFunc && f == SpecOnly {
		return printer.Spec(fn, naming)
	}
	return printer.Def(def, naming)
}
