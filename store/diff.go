package store

import (
	"cmp"

	"oath/policy/plaintext"
	"oath/store/internal/defs"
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
	a, errA := v.compared(older)
	b, errB := v.compared(newer)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	return a.differenceTo(b)
}

func (v *View) previous(name string) (*history.Version, error) {
	past, err := v.earlier(name, "")
	if err != nil {
		return nil, err
	}
	return v.state.SubmittedBy(past)
}

// compared is one of two definitions to compare. The zero value stands for none.
type compared struct {
	Version
	def     *syntax.Definition
	printer syntax.Printer
	form    defs.Form
}

// halves has a definition's spec and its body apart. A datatype is all body, and a proposal all spec.
type halves[T any] struct{ spec, body T }

func (v *View) compared(ver *history.Version) (compared, error) {
	text, err := v.defs.Read(ver)
	if err != nil {
		return compared{}, err
	}
	return compared{versionOf(ver), text.Definition, v.defs.Printer(text), ver.Record.Verdicts == nil}, nil
}

// differenceTo compares the authors' own words. Both are read in one scope, so that the same words
// cannot hide a change. If either then means something else, it compares both as the Printer writes them.
func (a compared) differenceTo(b compared) (*Difference, error) {
	if a.def != nil {
		b.printer.Scope = a.printer.Scope
	}
	older, okA := a.authored()
	newer, okB := b.authored()
	var errA, errB error
	if !okA || !okB {
		older, errA = a.printed()
		newer, errB = b.printed()
	}
	before, after := a.ids(), b.ids()
	return &Difference{
		From: a.Version, To: b.Version, SpecChanged: before.spec != after.spec, BodyChanged: before.body != after.body,
		Spec: plaintext.Diff(older.spec, newer.spec, diffContext), Body: plaintext.Diff(older.body, newer.body, diffContext),
	}, cmp.Or(errA, errB)
}

func (c compared) ids() (h halves[core.Hash]) {
	if c.def == nil {
		return h
	}
	id := func(part core.Def) core.Hash {
		return syntax.Binding{Hash: core.HashOf(part), Datatypes: c.def.Datatypes}.ID()
	}
	f, isFunc := c.def.Def.(*core.Func)
	if !isFunc {
		return halves[core.Hash]{body: id(c.def.Def)}
	}
	if h.spec = id(f.Spec()); c.form == defs.WithBody {
		h.body = id(f.Unguarded().WithoutProps())
	}
	return h
}

// authored leaves out the comments, which nothing checks.
func (c compared) authored() (h halves[string], ok bool) {
	if c.def == nil {
		return h, true
	} else if _, isFunc := c.def.Def.(*core.Func); !isFunc || core.LemmaOf(c.def.Def) != nil {
		return h, false
	}
	text, ok := c.form.Respelled(c.printer, c.def.Text, c.def.Written)
	if h.spec = text; c.form == defs.WithBody {
		h = halves[string]{syntax.WithoutBody(text), syntax.WithoutSpec(text)}
	}
	var errSpec, errBody error
	if h.spec, errSpec = syntax.WithoutComments(h.spec); h.body != "" {
		h.body, errBody = syntax.WithoutComments(h.body)
	}
	return h, ok && errSpec == nil && errBody == nil
}

func (c compared) printed() (h halves[string], err error) {
	if c.def == nil {
		return h, nil
	}
	f, isFunc := c.def.Written.(*core.Func)
	if !isFunc {
		h.body, err = c.printer.Def(c.def.Written, c.def.Naming)
		return h, err
	}
	if h.spec, err = c.printer.Spec(f, c.def.Naming); err == nil && c.form == defs.WithBody {
		h.body, err = c.printer.Def(f.Unguarded().WithoutProps(), c.def.Naming)
	}
	return h, err
}
