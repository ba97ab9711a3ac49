package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/store/lang/core"
)

// Printer writes definitions as source that elaborates to the same hash in Scope. If it is given a
// definition with IDs, such as [Definition.Written], the source also has the same datatypes in its
// signature.
type Printer struct {
	Scope Scope        // may be nil, for Type alone
	Label core.Labeler // may be nil
	Uses  []Binding    // what the IDs stand for, and the names to prefer for hashes
}

// explicitness is how much the Printer spells out. Each level is less readable than the last, and is
// tried only if the last does not elaborate to the right hash.
type explicitness int

const (
	plainNames explicitness = iota // constructors by their own names
	qualified                      // Type.Ctor where others use the name too
	byHash                         // no name from the scope at all
	shapes                         // past the signature, no datatype is told from another of its shape
)

// Def returns d as indented source. It fails only if the Scope does, or if d is
// ill typed or too deep for any source within the limits.
func (p Printer) Def(d core.Def, naming Naming) (string, error) {
	return p.print(d, naming, false)
}

// Spec returns f with its body left out, as NextSpec reads it.
func (p Printer) Spec(f *core.Func, naming Naming) (string, error) {
	return p.print(f, naming, true)
}

// Type returns t on one line.
func (p Printer) Type(t core.Type, typeVars []string) string {
	text, err := p.typ(t, typeVars, plainNames)
	if err != nil {
		text, _ = p.typ(t, typeVars, shapes) // this asks the Scope nothing, so it cannot fail
	}
	return text
}

func (p Printer) typ(t core.Type, typeVars []string, level explicitness) (_ string, err error) {
	defer catch(&err)
	w := p.writer(p.view(), level)
	w.offline = w.level == shapes
	w.name = "self" // what a constructor's field calls its own datatype
	w.nameTypeVars(typeVars, len(typeVars))
	return w.typ(t).word, nil
}

// print returns the least explicit text that elaborates to d's hash.
func (p Printer) print(d core.Def, naming Naming, spec bool) (text string, err error) {
	defer catch(&err)
	names := p.view()
	stored := names.names.Stored(d)
	if spec {
		stored = stored.(*core.Func).Spec()
	}
	want := statedHash(stored)
	for level := plainNames; level <= shapes; level++ {
		text = render(p.writer(names, level).definition(d, naming, spec))
		if err = p.readsBack(text, spec, want, Places(d), names.names); err == nil {
			return text, nil
		}
	}
	return "", fmt.Errorf("definition %s cannot be written as source: %w", want.Short(), err)
}

// statedHash leaves out the one property that source never shows.
func statedHash(d core.Def) core.Hash {
	if f, ok := d.(*core.Func); ok {
		d = &core.Func{TypeVars: f.TypeVars, Type: f.Type, Body: f.Body, Props: f.Stated()}
	}
	return core.HashOf(d)
}

func (p Printer) view() *view {
	v := newView(p.Scope, Latest)
	for _, b := range p.Uses {
		v.names.add(b)
	}
	return v
}

func (p Printer) readsBack(text string, spec bool, want core.Hash, signature []core.Hash, names *Names) error {
	submission, err := Read("", text)
	if err != nil {
		return err
	}
	d, err := submission.next(p.Scope, spec)
	if err == nil && statedHash(d.Def) != want {
		err = fmt.Errorf("its text has the hash %s", d.Hash.Short())
	}
	if err == nil && !slices.EqualFunc(signature, Places(d.Written), func(want, got core.Hash) bool { return want == got || names.Hash(want) == want }) {
		err = errors.New("the datatypes of its signature have no spelling here")
	}
	return err
}

// writer holds the state of one printing.
type writer struct {
	Printer
	view  *view
	level explicitness
	// shapeOnly is set past the signature, at the level shapes.
	shapeOnly bool
	// offline says that the Scope cannot be asked.
	offline bool

	name     string
	self     *core.Func
	typeVars []string
	isTyVar  map[string]bool
	bound    map[core.Hash]spelling

	depth   int
	vars    *printedVars
	locals  *localNames
	sizes   termSizes
	evident map[core.Term]bool
}

func (p Printer) writer(names *view, level explicitness) *writer {
	if p.Scope == nil {
		level = shapes
	}
	return &writer{
		Printer: p, view: names, level: level, offline: p.Scope == nil,
		bound: map[core.Hash]spelling{}, sizes: termSizes{}, evident: map[core.Term]bool{},
	}
}

func (w *writer) definition(d core.Def, naming Naming, spec bool) *doc {
	if w.name = naming.Name; ValidName(w.name) != nil {
		w.name = "unnamed"
	}
	if data, ok := d.(*core.Data); ok {
		return w.data(data, naming)
	}
	return w.function(d.(*core.Func), naming, spec)
}

func (w *writer) data(data *core.Data, naming Naming) *doc {
	if t := aliasedBy(data, naming.Ctors); t != nil {
		return group("()", word("type"), word(w.name), w.nameTypeVars(naming.TypeVars, data.TypeVars), w.typ(t))
	}
	if _, builtIn := baseType(w.name); (builtIn || w.name == "->") && core.TypeHas[*core.RecType](slices.Concat(data.Ctors...)...) {
		w.name += "_"
	}
	kids := []*doc{word("data"), word(w.name), w.nameTypeVars(naming.TypeVars, data.TypeVars)}
	for i, name := range distinctNames(naming.Ctors, len(data.Ctors), ValidName, numbered("C")) {
		kids = append(kids, group("()", append([]*doc{word(name)}, each(data.Ctors[i], w.typ)...)...))
	}
	return group("()", kids...)
}

func callsItself(f *core.Func) bool {
	return core.MentionsSelf(f.Unguarded().Body) || slices.ContainsFunc(f.Stated(), func(p core.Prop) bool { return core.MentionsSelf(p.Body) })
}

func (w *writer) function(f *core.Func, naming Naming, spec bool) *doc {
	if w.self = f; isReserved(w.name) && callsItself(f) {
		w.name += "_"
	}
	typeVars := w.nameTypeVars(naming.TypeVars, f.TypeVars)
	params, result, body := splitSignature(f, naming, spec)
	precondition, guarded := f.Precondition()
	if precondition != nil {
		own, _ := f.Params()
		params, result, _ = splitSignature(f, Naming{Params: make([]string, len(own))}, spec)
		body = guarded
	}
	header := w.open(params, naming.Params, naming.Locals)
	if l := core.LemmaOf(f); l != nil && !spec && w.level <= qualified && len(params) == len(l.Binders) {
		return w.lemma(l, typeVars, header)
	}
	kids := []*doc{word("defn"), word(w.name), typeVars, header, w.typ(result)}
	if w.shapeOnly = w.level == shapes; w.shapeOnly {
		clear(w.bound)
	}
	if precondition != nil {
		w.locals = newLocalNames(naming.RequiresLocals)
		kids = append(kids, group("()", word("requires"), w.term(precondition, true)))
		w.locals = newLocalNames(naming.Locals)
	}
	if !spec {
		kids = append(kids, w.term(body, true))
	}
	for i, name := range distinctNames(naming.Props, len(f.Stated()), validProp, numbered("p")) {
		kids = append(kids, w.property(name, f.Props[i], precondition != nil, nth(naming.PropVars, i), nth(naming.PropLocals, i)))
	}
	return group("()", kids...)
}

// splitSignature takes as many parameters off f as its author wrote, or all of
// them if that is not known. A spec has no body to limit their number.
func splitSignature(f *core.Func, naming Naming, spec bool) (params []core.Type, result core.Type, body core.Term) {
	unnamed := naming.Params == nil && len(naming.Locals) == 0
	for result, body = f.Type, f.Body; unnamed || len(params) < len(naming.Params); {
		fun, isFunction := result.(*core.FunType)
		lam, isLambda := body.(*core.Lam)
		if !isFunction || !isLambda && !spec {
			break
		}
		if params, result = append(params, fun.From), fun.To; isLambda {
			body = lam.Body
		}
	}
	return params, result, body
}

// open starts a body or a property, and returns its list of variables.
func (w *writer) open(types []core.Type, names []string, locals []Local) *doc {
	w.vars, w.locals = newPrintedVars(), newLocalNames(locals)
	pairs := make([]*doc, len(types))
	for i, t := range types {
		pairs[i] = w.parameter(nth(names, i), t)
	}
	return group("[]", pairs...)
}

func (w *writer) parameter(name string, t core.Type) *doc {
	v := w.vars.push(name)
	if v.name == "" {
		w.vars.rename(v)
	}
	return group("()", &doc{variable: v}, w.typ(t))
}

// nth returns items[i], or the zero value if there is none.
func nth[T any](items []T, i int) (item T) {
	if i < len(items) {
		return items[i]
	}
	return item
}

// A doc is the Printer's output before layout: a word, or a group of docs.
type doc struct {
	word     string
	variable *printedVar // if set, its final name is the word

	brackets string // the opener and the closer, or none
	kids     []*doc
}

func word(text string) *doc { return &doc{word: text} }

func group(brackets string, kids ...*doc) *doc { return &doc{brackets: brackets, kids: kids} }

func (d *doc) write(out *strings.Builder) {
	if d.variable != nil {
		out.WriteString(d.variable.spelling())
	}
	out.WriteString(d.brackets[:len(d.brackets)/2] + d.word)
	for i, kid := range d.kids {
		if i > 0 {
			out.WriteByte(' ')
		}
		kid.write(out)
	}
	out.WriteString(d.brackets[len(d.brackets)/2:])
}

func render(d *doc) string {
	var out strings.Builder
	d.write(&out)
	return Latest.dialect().Format(out.String())
}

// Format returns a source file in the one layout, with its comments. It needs no
// Scope: the tokens stay as they are, and so every hash does.
func Format(file, text string) (_ string, err error) {
	defer catch(&err)
	s := must(Read(file, text))
	formatted := s.Format(text)
	if pos, same := s.SameTokens(text, formatted); !same {
		s.fail(pos, "rename it", "this name would read as part of a character once it is laid out")
	}
	return formatted, nil
}

// Literal writes a closed term on one line, for a context that gives its type. It uses the names from
// label without checking what they mean now. It fails if t is too deep to be source, or if the text
// would be much longer than limit bytes, as it can be when t shares parts.
func Literal(t core.Term, src core.Source, label core.Labeler, limit int) (_ string, err error) {
	defer catch(&err)
	p := Printer{Label: label}
	w := p.writer(p.view(), plainNames)
	names, written := src.(*Names)
	if !written {
		names = NamesOf(src)
	}
	w.level, w.view.names = plainNames, names
	w.open(nil, nil, nil)
	core.Walk(t, func(t core.Term) {
		switch t := t.(type) {
		case *core.Record:
			limit -= len(strings.Join(t.Names, " "))
		case *core.Lam:
			limit -= len(w.typ(t.Param).word)
		}
		if limit -= 1 + 3*literalBytes(t); limit < 0 {
			panic(failure{errors.New("the value is too long to write down")})
		}
	})
	var line strings.Builder
	w.term(t, true).write(&line)
	return line.String(), nil
}
