package store

import (
	"cmp"

	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Difference compares two versions. Spec and Body are line diffs, and are empty
// where the two read the same.
type Difference struct {
	From Version `json:"from"`
	To   Version `json:"to"`
	// SpecChanged and BodyChanged compare canonical bytes and datatypes, and disregard other names.
	SpecChanged bool   `json:"spec_changed"`
	BodyChanged bool   `json:"body_changed"`
	Spec        string `json:"spec"`
	Body        string `json:"body"`
}

const diffContext = 3

// Diff compares two versions. If to is "", it compares from with the version that its name holds now.
// If from already is that version, it compares the previous version with it.
func (v *View) Diff(from, to string) (*Difference, error) {
	older, err := v.resolve(from)
	if err != nil {
		return nil, err
	}
	newer, err := v.resolve(cmp.Or(to, older.Name.Name))
	if err == nil && to == "" && older.Current() {
		older, err = v.previous(older.Name.Name)
	}
	if err != nil {
		return nil, err
	}
	a, errA := v.halves(older)
	b, errB := v.halves(newer)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	return a.differenceTo(b), nil
}

func (v *View) previous(name string) (*history.Version, error) {
	past, err := v.earlier(name, "")
	if err != nil {
		return nil, err
	}
	return v.state.SubmittedBy(past)
}

// halves is a definition with its spec and its body apart. A datatype is all
// body, and a proposal all spec.
type halves struct {
	Version
	spec, body half
}

type half struct {
	id   core.Hash
	text string
}

func (v *View) halves(ver *history.Version) (h halves, err error) {
	text, err := v.defs.Read(ver)
	if err != nil {
		return h, err
	}
	h, err = halvesOf(text.Definition, v.defs.Printer(text), ver.Record.Verdicts != nil)
	h.Version = versionOf(ver)
	return h, err
}

func halvesOf(def *syntax.Definition, printer syntax.Printer, hasBody bool) (h halves, err error) {
	id := func(part core.Def) core.Hash {
		return syntax.Binding{Hash: core.HashOf(part), Datatypes: def.Datatypes}.ID()
	}
	f, isFunc := def.Def.(*core.Func)
	written, _ := def.Written.(*core.Func)
	if !isFunc {
		h.body.id = id(def.Def)
		h.body.text, err = printer.Def(def.Written, def.Naming)
		return h, err
	}
	h.spec.id = id(f.Spec())
	if h.spec.text, err = printer.Spec(written, def.Naming); err != nil || !hasBody {
		return h, err
	}
	h.body.id = id(f.Unguarded().WithoutProps())
	h.body.text, err = printer.Def(written.Unguarded().WithoutProps(), def.Naming)
	return h, err
}
