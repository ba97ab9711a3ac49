package defs

import (
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// The Printer knows only the core. So source is the author's own text, edited,
// wherever that reads back to the definition as it was written.

// SourceNow returns source that means text in this state: names that have moved are spelled by hash.
func (r *Reader) SourceNow(text *Text, f Form) (string, error) {
	now := r.State.Checkpoint()
	if then := text.soundAt.Load(); then != nil && *then == now {
		return text.Source.Text, nil
	}
	sound := func(source string) bool {
		def, err := f.Only(r.scopeOf(text), "", source)
		return err == nil && def.Hash == text.Hash && def.Datatypes.Equal(text.Datatypes)
	}
	if sound(text.Source.Text) {
		text.soundAt.Store(&now)
		return text.Source.Text, nil
	}
	renamed := map[string]string{}
	for _, pin := range text.Source.Pins {
		if name, err := r.State.CurrentName(pin.Name); err == nil && name != pin.Name && f == WithBody {
			renamed[pin.Name] = name
		}
	}
	if source := r.withRenames(text, renamed); len(renamed) > 0 && sound(source) {
		return source, nil
	}
	if source, ok := r.respelled(text, text.Source.Text, f, text.Written); ok {
		return source, nil
	}
	printed, err := f.Print(r.Printer(text), text.Written, text.Naming)
	return text.Comment() + printed, err
}

// SpecNow is SourceNow with no body, and no comment, which might tell of the body.
func (r *Reader) SpecNow(text *Text) (string, error) {
	source, want := text.specText(), text.Written
	if f := text.WrittenFunc(); f != nil {
		want = f.Spec()
	}
	if source, ok := r.respelled(text, source, SpecOnly, want); ok {
		return syntax.WithoutComments(source)
	}
	return SpecOnly.Print(r.Printer(text), text.Written, text.Naming)
}

func (t *Text) specText() string {
	if t.form == SpecOnly {
		return t.Source.Text
	}
	return syntax.WithoutBody(t.Source.Text)
}

func (r *Reader) respelled(text *Text, source string, f Form, want core.Def) (string, bool) {
	source, err := r.Printer(text).Respell(source)
	if err != nil {
		return "", false
	}
	def, err := f.Only(r.scopeOf(text), "", source)
	if err != nil || core.HashOf(def.Written) != core.HashOf(want) {
		return "", false
	}
	return def.Text, true
}
