package defs

// This file makes new source from stored source, and keeps its comments.

import (
	"maps"
	"slices"
	"strings"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Repinned returns text with new versions of some dependencies. versions has each by the word that
// text uses for it. If the result does not elaborate, the error is a *syntax.Error.
func (r *Reader) Repinned(text *Text, versions map[string]syntax.Binding) (*Text, error) {
	var plain, spelled []syntax.Binding
	toName, toSpelling, renamed := map[string]string{}, map[string]string{}, map[string]string{}
	for _, use := range usesOf(text.Source.References()) {
		now, moves := versions[use.Name]
		switch {
		case !moves:
			now = use
		case now.Name != use.Name && use.Label().Name == use.Name:
			renamed[use.Name] = now.Name
			plain, spelled = append(plain, now), append(spelled, now)
			continue
		case now.Name != use.Name:
			toName[use.Name], toSpelling[use.Name] = now.Name, now.ByID().Name
			plain, spelled = append(plain, now), append(spelled, now.ByID())
			continue
		}
		plain, spelled = append(plain, now), append(spelled, now)
	}
	source := r.withRenames(text, renamed)
	next, err := r.reread(syntax.Respell(source, toName), plain)
	if len(toName) == 0 {
		return next, err
	}
	// The author may have written NAME#HASH because the plain name means something else there, such as a variable.
	exact, exactErr := r.reread(syntax.Respell(source, toSpelling), spelled)
	if err != nil || exactErr == nil && exact.Hash != next.Hash {
		return exact, exactErr
	}
	return next, nil
}

// WithFormsKept returns text, or else its definition with the derived forms written out if one of versions
// would hide a form that text uses. So a datatype that gains a constructor named > cannot change what >
// means to its users.
func (r *Reader) WithFormsKept(text *Text, versions map[string]syntax.Binding) (*Text, error) {
	hidden, words := syntax.BuiltInNames(usesOf(text.Source.Pins)...), syntax.Words(text.Source.Text)
	if !slices.ContainsFunc(syntax.BuiltInNames(slices.Collect(maps.Values(versions))...), func(name string) bool {
		return !slices.Contains(hidden, name) && slices.Contains(words, name)
	}) {
		return text, nil
	}
	printed, err := r.Printed(text.Written, text.Naming, text.Source.Pins, WithBody)
	if err != nil {
		return nil, err
	}
	return r.elaborateWithUsedPins(text.Comment()+printed.Source.Text, printed.Uses, printed.Hash)
}

// reread elaborates one definition with the given names and no others.
func (r *Reader) reread(source string, uses []syntax.Binding) (*Text, error) {
	def, err := WithBody.Only(syntax.Pinned(r, uses), "", source)
	if err != nil {
		return nil, err
	}
	names := syntax.NamesOf(r.cache, def.Uses...)
	pinned := ledger.Source{Pins: PinsOf(def.Uses...), Text: source, Syntax: syntax.Latest}
	return &Text{Definition: def, Source: pinned, Names: names, Label: names.Labeler(r.cache.labeler(pinned.Pins))}, nil
}

// Plain returns source for a file of its own, with each NAME#HASH replaced by the name alone, provided
// that the result is the same definition apart from the versions that it uses.
func (r *Reader) Plain(text *Text) (string, error) {
	names := map[string]string{}
	pinned := usesOf(text.Source.References())
	uses := slices.Clone(pinned)
	for i, use := range pinned {
		if label, err := r.State.CurrentName(use.Label().Name); err == nil && label != use.Name {
			if now, bound, _ := r.Lookup(label); bound && label != text.Naming.Name {
				names[use.Name], uses[i] = label, now
			}
		}
	}
	if source := text.Source.Text; len(names) > 0 {
		if source = syntax.Respell(source, names); r.readsAlike(text, source, uses) {
			return source, nil
		}
	}
	mayDiffer := text.Source.Syntax != syntax.Latest || len(syntax.BuiltInNames(pinned...)) > 0
	if !mayDiffer || r.readsAlike(text, text.Source.Text, pinned) {
		return text.Source.Text, nil
	}
	return r.SourceNow(text, WithBody)
}

// readsAlike reports whether source, if it were submitted to a store that has uses, would be text's
// definition apart from the versions that it uses. Unlike a pin, a stored name hides no form.
func (r *Reader) readsAlike(text *Text, source string, uses []syntax.Binding) bool {
	asStored := struct{ syntax.Scope }{syntax.Pinned(r, uses)}
	def, err := WithBody.Only(asStored, "", source)
	if err != nil {
		return false
	}
	_, alike := syntax.Moves(text.Def, def.Def)
	return alike
}

// outline splits the source of one definition into its aliases and its form.
func outline(source string) (aliases []string, form syntax.Outline) {
	for _, form = range syntax.Outlines(source) {
		if form.Keyword == "type" {
			aliases = append(aliases, form.Text()+"\n")
		}
	}
	return aliases, form
}

// Comment returns the lines above the definition.
func (t *Text) Comment() string {
	_, form := outline(t.Source.Text)
	return strings.TrimRight(form.Comment, " \t")
}

// Joined combines a body with the properties of spec into one definition. It keeps both authors' text
// where it can. comment goes above the body's own comment. helpers has the implementation of each
// function that was only a proposal when spec was written.
func (r *Reader) Joined(body *syntax.Definition, spec *Text, comment string, helpers map[string]syntax.Binding) (*Text, error) {
	pins, err := r.Pins(spec)
	if err != nil {
		return nil, err
	}
	uses, taken := slices.Clone(body.Uses), map[string]core.Hash{}
	for _, use := range uses {
		taken[use.Name] = use.ID()
	}
	filled, spellings := map[core.Hash]core.Hash{}, map[string]string{}
	for _, use := range usesOf(pins) {
		if helper, fills := helpers[use.Name]; fills {
			filled[use.ID()], use = helper.ID(), helper
		}
		if id, clashes := taken[use.Name]; clashes && id != use.ID() {
			spellings[use.Name], use = use.ByID().Name, use.ByID()
		}
		uses = append(uses, use)
	}
	claims := syntax.Redirect(spec.Written, func(id core.Hash) core.Hash {
		if helper, fills := filled[id]; fills {
			return helper
		}
		return id
	}).(*core.Func)
	names := syntax.NamesOf(r, uses...)
	whole, err := syntax.Attach(names, body.Written.(*core.Func), claims)
	if err != nil {
		return nil, err
	}

	aliases, form := outline(body.Text)
	specAliases, specForm := outline(spec.specText())
	specAliases = slices.DeleteFunc(specAliases, func(alias string) bool { return slices.Contains(aliases, alias) })
	shown := map[string]bool{}
	for line := range strings.Lines(comment) {
		shown[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(strings.TrimRight(form.Comment, " \t")) {
		if !shown[strings.TrimSpace(line)] {
			comment += line
		}
	}
	source := strings.Join(slices.Concat(aliases, specAliases), "") + comment + syntax.Join(form.Form, syntax.Respell(specForm.Form, spellings))
	if tidy, err := syntax.Format("", source); err == nil {
		source = strings.TrimRight(tidy, "\n")
	}
	if text, err := r.elaborateWithUsedPins(source, uses, core.HashOf(names.Stored(whole))); err == nil && text.Datatypes.Equal(body.Datatypes) {
		return text, nil
	}
	printed, err := r.Printed(whole, body.Naming.WithSpec(spec.Naming), PinsOf(uses...), WithBody)
	if err != nil {
		return nil, err
	}
	if text, err := r.elaborateWithUsedPins(comment+printed.Source.Text, printed.Uses, printed.Hash); err == nil {
		return text, nil
	}
	return printed, nil
}

// elaborateWithUsedPins is Elaborate with only the pins that the source needs.
func (r *Reader) elaborateWithUsedPins(source string, uses []syntax.Binding, want core.Hash) (*Text, error) {
	text, err := r.Elaborate(ledger.Source{Pins: PinsOf(uses...), Text: source, Syntax: syntax.Latest}, WithBody, want)
	if err == nil {
		text.Source.Pins = PinsOf(text.Uses...)
	}
	return text, err
}

// Helpers returns the functions that a proposal mentions and that were only proposed themselves.
func (r *Reader) Helpers(text *Text) (helpers []syntax.Binding) {
	if !ledger.IsSpec(text.Def) {
		return nil
	}
	for _, use := range usesOf(text.Source.Pins) {
		if def, err := r.Def(use.Hash); err == nil && use.Label().Name == use.Name && ledger.IsSpec(def) {
			helpers = append(helpers, use)
		}
	}
	return helpers
}

// HasProposed reports whether a pin is a spec that was proposed for its name.
func (r *Reader) HasProposed(pin ledger.Pin) (bool, error) {
	name, err := r.State.Name(pin.Name)
	if err != nil {
		return false, err
	}
	for past, err := range r.State.Past(name) {
		if err != nil {
			return false, err
		}
		if past.Kind != ledger.KindPropose || past.Object != pin.Hash {
			continue
		}
		if text, err := r.ReadStep(past); err != nil || text.Datatypes.Equal(pin.Datatypes) {
			return err == nil, err
		}
	}
	return false, nil
}

// scopeOf returns the names of this state as text sees them: a proposal's helpers
// mean their specs, whatever their names hold.
func (r *Reader) scopeOf(text *Text) syntax.Scope {
	if helpers := r.Helpers(text); len(helpers) > 0 {
		return withHelpers{r, helpers}
	}
	return r
}

type withHelpers struct {
	*Reader
	helpers []syntax.Binding
}

func (w withHelpers) Lookup(word string) (syntax.Binding, bool, error) {
	if i := slices.IndexFunc(w.helpers, func(b syntax.Binding) bool { return b.Name == word }); i >= 0 {
		return w.helpers[i], true, nil
	}
	return w.Reader.Lookup(word)
}
