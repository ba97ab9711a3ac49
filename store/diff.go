package store

import (
	"cmp"
	"strings"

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

// differenceTo compares the authors' own words, unless those could hide a change. It then compares both
// versions as the Printer writes them.
func (a compared) differenceTo(b compared) (*Difference, error) {
	older, errA := a.printed()
	newer, errB := b.printed()
	if a.def != nil {
		b.printer.Scope = a.printer.Scope // In one scope, the same words mean the same.
	}
	if wasWritten, ok := a.authored(older); ok {
		if isWritten, ok := b.authored(newer); ok {
			older, newer = wasWritten, isWritten
		}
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

// authored returns the author's text of each half, and whether that is as plain as the printed one.
func (c compared) authored(printed halves[string]) (h halves[string], ok bool) {
	if c.def == nil {
		return h, true
	}
	f, isFunc := c.def.Written.(*core.Func)
	if !isFunc || core.LemmaOf(c.def.Def) != nil {
		return h, false
	} else if c.form == defs.SpecOnly {
		h.spec, ok = c.authoredHalf(defs.SpecOnly, c.def.Text, f, printed.spec)
		return h, ok
	}
	if h.spec, ok = c.authoredHalf(defs.SpecOnly, syntax.WithoutBody(c.def.Text), f.Spec(), printed.spec); ok {
		h.body, ok = c.authoredHalf(defs.WithBody, syntax.WithoutSpec(c.def.Text), f.Unguarded().WithoutProps(), printed.body)
	}
	return h, ok
}

// authoredHalf leaves out the comments, which nothing checks. It refuses a text that means something else
// when it stands alone, that leaves a constructor bare which the Printer qualifies, or that has a line break in a string.
func (c compared) authoredHalf(form defs.Form, text string, want *core.Func, printed string) (string, bool) {
	text, ok := form.Respelled(c.printer, text, want)
	words := map[string]bool{}
	for token := range syntax.Tokens(text) {
		words[token.Text], ok = true, ok && (token.Kind != syntax.String || !strings.Contains(token.Text, "\n"))
	}
	for token := range syntax.Tokens(printed) {
		ok = ok && (token.Kind != syntax.Name || words[token.Text] || token.Text == "." || !strings.ContainsAny(token.Text, ".#"))
	}
	text, err := syntax.WithoutComments(text)
	return text, ok && err == nil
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
