// Package syntax turns source text into core definitions, and back.
//
// To read a whole text, call [NewMemory] and [Memory.Load]. To read one against names that are kept
// elsewhere, call [Read], and then [Submission.Next] with a [Scope] until it returns io.EOF. Each
// [Definition] has been typechecked, and a mistake in the source is an *[Error]. [ReadExpr] reads one
// expression, [Format] lays source out, and a [Printer] writes a definition as source.
//
// # Hashes and IDs
//
// A hash does not cover names, so two datatypes of one shape, such as Usd and Eur, have the same hash.
// Source must still tell them apart. An ID is a digest of a hash together with the names of its
// datatypes and their constructors. [Definition.Def] refers to other definitions by hash, and is what
// is stored. [Definition.Written] is the same term with IDs, and [Names] says what those IDs mean.
//
// # Elaboration
//
// To elaborate a form is to turn it into a core definition. Read checks the brackets of the whole text
// and splits it into forms. Each form then goes through three passes:
//
//   - resolve.go binds variables and looks up types and functions;
//   - infer.go solves omitted types by unification, and picks each constructor's datatype;
//   - emit.go writes explicit core terms, with nested patterns as plain matches.
//
// The result is then typechecked by package check, so a bug here cannot let an ill-typed term through.
// A pass reports a mistake by panicking with a failure, which the exported functions turn into an
// error.
//
// The Printer elaborates its own output, to make sure that the text has the hash that it started from.
package syntax

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// Definition is one form that has been elaborated and typechecked.
type Definition struct {
	Def core.Def
	// Written is Def with IDs in place of hashes. NamesOf(src, Uses...) says what the IDs mean.
	Written core.Def
	// Datatypes are as in its Binding.
	Datatypes Datatypes
	Hash      core.Hash
	Naming    Naming
	Types     []string  // the datatypes that its signature or fields name, sorted
	Uses      []Binding // every name that it resolved, sorted
	Text      string    // its form, after the aliases it needs and the comment above it
	Line      int
	// Aliases are those that it uses, of the ones that have no type variables.
	Aliases []Alias
}

// Binding returns what d's name means once d is bound to it.
func (d *Definition) Binding() Binding {
	return Binding{Name: d.Naming.Name, Hash: d.Hash, Ctors: d.Naming.Ctors, Datatypes: d.Datatypes}
}

// Submission is a source text whose forms are elaborated one at a time.
type Submission struct {
	source
	rest       []form
	last       form
	view       *view
	aliases    map[string]*alias
	aliasBytes int
	// onlyAliases says that it has no other form, so its aliases are to be stored.
	onlyAliases bool
}

// Read splits decoded text into its top-level forms. It refuses the whole text
// if a bracket is unbalanced or a form is no definition.
func Read(file, text string) (*Submission, error) { return Latest.Read(file, text) }

// Unread returns how many forms come after the one that was read last.
func (s *Submission) Unread() int { return len(s.rest) }

// Read reads text that was written under this version of the syntax.
func (v Version) Read(file, text string) (_ *Submission, err error) {
	defer catch(&err)
	if v < Version1 || v > Latest {
		return nil, fmt.Errorf("the source has syntax %d, and this program reads up to %d", v, Latest)
	}
	s := &Submission{source: source{v.dialect(), file, text}, view: newView(nil, v), aliases: map[string]*alias{}}
	for r := newReader(s.source); r.more(); {
		f := r.form()
		s.requireDefinition(f)
		s.rest = append(s.rest, f)
	}
	s.onlyAliases = v != Version1 && !slices.ContainsFunc(s.rest, func(f form) bool { return f.keyword != "type" })
	return s, nil
}

// Next elaborates and typechecks the next definition. Earlier forms of the submission shadow scope,
// and each name is looked up in scope at most once. The error is io.EOF at the end, an *Error for a
// mistake in the source, and otherwise one that scope returned.
func (s *Submission) Next(scope Scope) (*Definition, error) { return s.next(scope, false) }

// NextSpec is Next for a defn with its body left out. Its Def is the Spec of
// any function with that signature and those properties.
func (s *Submission) NextSpec(scope Scope) (*Definition, error) { return s.next(scope, true) }

// Form returns the text of the form that the last Next returned or failed on, without the comment
// above it. It returns "" if that text does not even look like an Oath definition, so that it is safe
// to quote.
func (s *Submission) Form() string {
	if s.last.end == 0 || !hasDefinitionShape(s.parse(s.last)) {
		return ""
	}
	return s.text[s.last.start:s.last.end]
}

func (s *Submission) next(scope Scope, spec bool) (_ *Definition, err error) {
	defer catch(&err)
	s.view.scope = scope
	for len(s.rest) > 0 {
		s.last, s.rest = s.rest[0], s.rest[1:]
		if d := s.elaborate(s.parse(s.last), spec); d != nil {
			return d, nil
		}
	}
	return nil, io.EOF
}

// elaborate returns nil for an alias that lasts only for the submission.
func (s *Submission) elaborate(tree *node, spec bool) *Definition {
	switch {
	case s.last.keyword != "type":
		return s.define(tree, spec)
	case s.onlyAliases:
		return s.define(s.elaborator(s.view).aliasAsData(tree), spec)
	}
	s.elaborator(s.view).declareAlias(tree)
	return nil
}

func (s *Submission) define(tree *node, spec bool) *Definition {
	e := s.elaborator(s.view)
	d := e.definition(tree, spec)
	// The stored text will be read again with only d.Uses in scope, so check that it means the same there.
	if e.usedEarlierForm && s.elaborator(newView(Pinned(s.view, d.Uses), s.view.version)).definition(tree, spec).Hash != d.Hash {
		e.fail(tree.Pos, "write the constructor as Type.Name", "one name means both a function and a constructor here")
	}
	var text strings.Builder
	for _, a := range e.neededAliases() {
		text.WriteString(a.text + "\n")
	}
	d.Aliases = e.plainAliases()
	d.Text, d.Line = text.String()+s.text[s.last.comment:s.last.end], s.last.line
	if _, isData := d.Def.(*core.Data); isData || !spec {
		s.view.bind(d)
	}
	return d
}

// Expression is a closed expression that has been typechecked.
type Expression struct {
	Term core.Term
	Type core.Type
	// Written is Type with the IDs that Uses name.
	Written core.Type
	Uses    []Binding
}

// Expr elaborates one closed expression and returns it with its type.
func Expr(scope Scope, text string) (core.Term, core.Type, error) {
	x, err := ReadExpr(scope, text)
	return x.Term, x.Type, err
}

// ReadExpr is Expr with the names of the type's datatypes.
func ReadExpr(scope Scope, text string) (_ Expression, err error) {
	defer catch(&err)
	s := &Submission{source: source{Latest.dialect(), "", text}}
	r := newReader(s.source)
	if !r.more() {
		s.fail(0, "write one, such as (+ 1 2)", "there is no expression")
	}
	s.last = r.form()
	if r.more() {
		s.fail(r.form().start, "a call goes in parentheses, with the function first: (+ 1 2)", "there is more than one expression")
	}
	e := s.elaborator(newView(scope, Latest))
	e.followTypes = true
	x := e.expr(s.parse(s.last))
	e.nodes, e.textBytes = 0, 0 // emitting counts them again
	written := e.fresh()
	e.inferAll(x, written)
	term := rewriter(e.view.names.Hash).term(e.emitAll(x))
	typ, err := check.TypeOf(e.view, nil, nil, term)
	e.failIf(err)
	e.nodes, e.textBytes = 0, 0
	return Expression{term, typ, e.solved(written), e.usedBindings()}, nil
}

// Check typechecks a definition that came as bytes and not as source.
func Check(deps core.Source, def core.Def) error { return check.Def(deps, def) }

// Bind makes d's name mean d in the forms that follow.
func (s *Submission) Bind(d *Definition) { s.view.bind(d) }

// Source returns the definitions of the forms so far, and those of their scope.
func (s *Submission) Source() core.Source { return s.view }

// Naming has the names that an author gave to the parts of a definition. None of them is in the hash.
// The Printer makes up any that is missing or cannot be used.
type Naming struct {
	Name       string     `json:"name,omitempty"`
	TypeVars   []string   `json:"tyvar_names,omitempty"`
	Ctors      []string   `json:"ctor_names,omitempty"`
	Props      []string   `json:"prop_names,omitempty"`
	Params     []string   `json:"param_names,omitempty"`
	PropVars   [][]string `json:"prop_var_names,omitempty"`
	Locals     []Local    `json:"local_names,omitempty"`      // of the body, in source order
	PropLocals [][]Local  `json:"prop_local_names,omitempty"` // of each property
	// RequiresLocals are those of the precondition.
	RequiresLocals []Local `json:"requires_local_names,omitempty"`
	// Datatypes are those of its Binding. They go with bytes that travel without source.
	Datatypes *Table `json:"datatypes,omitempty"`
}

// Local is the name of a variable that a fn, a let or a match binds. Level and Size let the Printer
// match the name to its variable even after the code has been changed, as in a mutant.
type Local struct {
	Name  string
	Level int // how many variables are bound around it
	Size  int // how many terms are in its scope
}

// WithSpec returns the Naming of a function that has n's body and the
// properties of spec.
func (n Naming) WithSpec(spec Naming) Naming {
	n.Props, n.PropVars, n.PropLocals, n.RequiresLocals = spec.Props, spec.PropVars, spec.PropLocals, spec.RequiresLocals
	return n
}

// termSizes remembers how many terms each term is made of.
type termSizes map[core.Term]int

func (sizes termSizes) of(t core.Term) int {
	kids := core.Children(t)
	if len(kids) == 0 {
		return 1
	}
	if _, known := sizes[t]; !known {
		size := 1
		for _, kid := range kids {
			size += sizes.of(kid)
		}
		sizes[t] = size
	}
	return sizes[t]
}
