package syntax

import (
	"cmp"
	"slices"

	"oath/store/lang/core"
)

// maxAliasBytes bounds the alias forms of one submission together, since each
// definition's Text repeats those that it needs.
const maxAliasBytes = 64 << 10

// alias is a name for a type, which lasts for one submission.
type alias struct {
	name, text string
	pos        int
	typeVars   int
	typ        core.Type
	size       int
	uses       []*symbol
	aliases    []*alias
}

// Alias is an author's name for a type, which has IDs as in a Definition's Written.
type Alias struct {
	Name string
	Type core.Type
}

// aliasHeader checks all of a type form but its type, and returns it with its [] written.
func (e *elaborator) aliasHeader(n *node) *node {
	const shape = "(type Name [type-variables] Type)"
	if len(n.Kids) == 3 && !n.Kids[2].Is('[') && e.view.version != Version1 {
		n = &node{Pos: n.Pos, Text: n.Text, Kids: slices.Insert(slices.Clone(n.Kids), 2, &node{Pos: n.Pos, Text: "["})}
	}
	e.header(n, shape)
	e.require(len(n.Kids) == 4, n, "type", shape)
	if _, builtIn := baseType(e.name); builtIn || e.name == "->" || e.in.aliases[e.name] != nil {
		e.fail(n.Kids[1].Pos, "choose another name", "%s is already a built-in type or an alias", e.name)
	}
	return n
}

// An alias is stored as a datatype with one constructor and one field of these names, whose type is
// the one that the alias means. That gives it a hash, revisions and pins like any datatype. A use of
// the alias is expanded, so the alias is no part of its user's hash.
const (
	aliasConstructor = "type:alias"
	aliasField       = "type alias"
)

// aliasAsData returns the data form that a stored alias is short for.
func (e *elaborator) aliasAsData(n *node) *node {
	n = e.aliasHeader(n)
	e.refuseMention(n.Kids[3])
	made := func(text string, kids ...*node) *node { return &node{Pos: n.Pos, Text: text, Kids: kids} }
	return made("(", made("data"), n.Kids[1], n.Kids[2], made("(", made(aliasConstructor), made("{", made(Quote(aliasField)), n.Kids[3])))
}

func (e *elaborator) refuseMention(typ *node) {
	if typ.Text == e.name {
		e.fail(typ.Pos, "use data for a recursive type", "an alias cannot mention itself")
	}
	for i, kid := range typ.Kids {
		if isFieldName := typ.Is('{') && i%2 == 0; !isFieldName {
			e.refuseMention(kid)
		}
	}
}

// aliasedBy returns the type that a stored alias stands for, or nil if def is none.
func aliasedBy(def core.Def, ctors []string) core.Type {
	data, isData := def.(*core.Data)
	if !isData || !slices.Equal(ctors, []string{aliasConstructor}) || len(data.Ctors) != 1 || len(data.Ctors[0]) != 1 {
		return nil
	}
	holder, isRecord := data.Ctors[0][0].(*core.RecordType)
	if !isRecord || !slices.Equal(holder.Names, []string{aliasField}) || core.TypeHas[*core.RecType](holder) {
		return nil
	}
	return holder.Types[0]
}

func (sym *symbol) aliased() core.Type { return aliasedBy(sym.def, sym.Ctors) }

// IsAlias reports whether d is a stored alias.
func (d *Definition) IsAlias() bool { return aliasedBy(d.Def, d.Naming.Ctors) != nil }

// HasAliasShape is IsAlias for a definition whose names are not at hand.
func HasAliasShape(def core.Def) bool { return aliasedBy(def, []string{aliasConstructor}) != nil }

func (e *elaborator) declareAlias(n *node) {
	n = e.aliasHeader(n)
	text := e.in.text[e.in.last.start:e.in.last.end]
	if e.in.aliasBytes += len(text); e.in.aliasBytes > maxAliasBytes {
		e.fail(n.Pos, "", "the aliases of one submission are past the limit of %d bytes", maxAliasBytes)
	}
	a := &alias{name: e.name, text: text, pos: n.Pos, typeVars: len(e.typeVars), typ: e.solved(e.typ(n.Kids[3]))}
	e.requireNoBrokenType()
	a.size, a.aliases = e.nodes, e.aliases
	for _, name := range e.usedNames() {
		a.uses = append(a.uses, e.uses[name])
	}
	e.in.aliases[a.name] = a
}

func (e *elaborator) expand(a *alias, args []core.Type) core.Type {
	e.spend(a.size)
	e.aliases = append(e.aliases, a)
	return core.Subst(a.typ, args)
}

// neededAliases returns the aliases that the form uses, directly or not, in
// the order of their declarations.
func (e *elaborator) neededAliases() (needed []*alias) {
	seen := map[*alias]bool{}
	for queue := slices.Clone(e.aliases); len(queue) > 0; queue = queue[1:] {
		if a := queue[0]; !seen[a] {
			seen[a], needed, queue = true, append(needed, a), append(queue, a.aliases...)
		}
	}
	slices.SortFunc(needed, func(a, b *alias) int { return cmp.Compare(a.pos, b.pos) })
	return needed
}

// plainAliases returns the form's aliases that have no type variables, stored or not.
func (e *elaborator) plainAliases() (plain []Alias) {
	for _, a := range e.neededAliases() {
		if a.typeVars == 0 {
			plain = append(plain, Alias{a.name, a.typ})
		}
	}
	for _, name := range e.usedNames() {
		if used := e.uses[name]; used.aliased() != nil && used.data().TypeVars == 0 {
			plain = append(plain, Alias{name, used.aliased()})
		}
	}
	return plain
}

// useAliases adds the datatypes in the form's aliases to its uses. It fails if one has been redefined
// since the alias was declared, because one name cannot mean two things in a definition's Uses.
func (e *elaborator) useAliases() {
	for _, a := range e.neededAliases() {
		for _, then := range a.uses {
			now := e.view.lookup(then.Name)
			if now == nil || now.kind != then.kind {
				e.fail(e.in.last.start, "declare the alias after the datatype", "the alias %s was declared before %s was redefined", a.name, then.Name)
			}
			e.mention(now)
		}
	}
}
