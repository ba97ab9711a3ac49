package syntax

import (
	"crypto/sha256"
	"slices"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

const (
	dataShape = "(data Name [type-variables] (Constructor FieldType ...) ...)"
	defnShape = "(defn name [type-variables] [(parameter Type) ...] ResultType body (prop ...) ...)"
	propShape = "(prop name [(variable Type) ...] claim)"
)

// definition elaborates and typechecks a data, defn or lemma form.
func (e *elaborator) definition(n *node, spec bool) *Definition {
	d := &Definition{}
	switch n.Kids[0].Text {
	case "data":
		d.Written = e.data(n, d)
	case "lemma":
		d.Written = e.lemma(n, d, spec)
	default:
		d.Written = e.defn(n, d, spec)
	}
	d.Def = e.view.names.Stored(d.Written)
	e.failIf(check.Def(e.view, d.Def))
	encoded := core.Encode(d.Def)
	_, err := core.Decode(encoded) // what a store cannot read back must not go in
	e.failIf(err)
	d.Hash, d.Naming.Name, d.Naming.TypeVars = sha256.Sum256(encoded), e.name, e.typeVars
	d.Uses = e.usedBindings()
	e.nameDatatypes(d)
	return d
}

func (e *elaborator) usedBindings() (uses []Binding) {
	for _, name := range e.usedNames() {
		b := e.uses[name].Binding
		b.Revision = 0
		uses = append(uses, b)
	}
	return uses
}

// header reads the name and the type variables that every form starts with.
func (e *elaborator) header(n *node, shape string) {
	what := n.Kids[0].Text
	e.require(len(n.Kids) > 1, n, what, shape)
	e.name = e.declared(n.Kids[1], ValidName)
	if len(n.Kids) < 3 || !n.Kids[2].Is('[') || slices.ContainsFunc(n.Kids[2].Kids, func(v *node) bool { return !v.IsName() }) {
		e.fail(n.Kids[min(2, len(n.Kids)-1)].Pos, "write "+shape, "%s needs its type variables after its name, or [] if it has none", e.name)
	}
	e.typeVar = map[string]core.TypeVar{}
	for i, v := range n.Kids[2].Kids {
		e.typeVars = append(e.typeVars, e.declared(v, validLocal))
		if _, repeated := e.typeVar[v.Text]; !repeated {
			e.typeVar[v.Text] = core.TypeVar(i)
		}
	}
}

// declared returns the new name that n introduces.
func (e *elaborator) declared(n *node, valid func(string) error) string {
	if !n.IsAtom() {
		e.fail(n.Pos, "", "expected a name")
	}
	if err := valid(n.Text); err != nil {
		e.fail(n.Pos, "", "%v", err)
	}
	return n.Text
}

func (e *elaborator) data(n *node, d *Definition) *core.Data {
	e.header(n, dataShape)
	if e.in.aliases[e.name] != nil {
		e.fail(n.Kids[1].Pos, "rename one of the two", "%s is already an alias", e.name)
	}
	if len(n.Kids) == 3 {
		e.fail(n.Pos, "write "+dataShape, "a datatype needs at least one constructor")
	}
	e.inData = true
	data := &core.Data{TypeVars: len(e.typeVars)}
	for _, ctor := range n.Kids[3:] {
		e.require(ctor.Headed(), ctor, "constructor", "(Name FieldType ...), in parentheses even with no fields")
		d.Naming.Ctors = append(d.Naming.Ctors, e.declared(ctor.Kids[0], ValidName))
		data.Ctors = append(data.Ctors, each(each(ctor.Kids[1:], e.typ), e.solved))
	}
	e.useAliases()
	e.requireNoBrokenType()
	d.Types = e.usedNames()
	return data
}

func (e *elaborator) defn(n *node, d *Definition, spec bool) *core.Func {
	e.header(n, defnShape)
	if len(n.Kids) < 5 {
		e.fail(n.Pos, "write "+defnShape, "%s needs type variables, parameters, a result type and a body", e.name)
	}
	params, result := e.binders(n.Kids[3], false), e.typ(n.Kids[4])
	e.useAliases()
	d.Types, d.Naming.Params = e.usedNames(), binderNames(params)
	f := &core.Func{TypeVars: len(e.typeVars), Type: e.solved(arrows(params, result))}
	e.self, e.params = f, d.Naming.Params
	e.startFollowingTypes()

	// Every part is resolved before any is inferred, so that each constructor is chosen among all the
	// datatypes that the form mentions.
	var body expr
	clauses := n.Kids[defnHeader:]
	if !spec {
		var written *node
		written, clauses = e.splitBody(n, params)
		body = e.within(params, written)
	}
	precondition, props := e.clauses(clauses, params, result, &d.Naming, spec)
	e.useAliases()
	e.requireNoBrokenType()

	e.nodes, e.textBytes = 0, 0
	e.solved(f.Type)
	if !spec {
		e.inferAll(body, result)
		f.Body = e.emitAll(&lambda{params: params, body: body})
		d.Naming.Locals = e.locals[len(params):]
	}
	if precondition != nil {
		e.guard(f, params, precondition, &d.Naming)
	}
	for _, prop := range props {
		f.Props = append(f.Props, e.emitProp(prop))
		d.Naming.PropLocals = append(d.Naming.PropLocals, e.locals[len(prop.params):])
	}
	if e.complete(f, &d.Naming, spec); spec {
		return f.Spec()
	}
	return f
}

// startFollowingTypes makes mention collect constructors from now on, and repeats it for the datatypes
// of the signature.
func (e *elaborator) startFollowingTypes() {
	names, named := e.usedNames(), e.uses
	e.uses, e.followTypes = map[string]*symbol{}, true
	for _, name := range names {
		e.mention(named[name])
	}
}

func isProp(n *node) bool { return isClause(n, "prop") }

func (e *elaborator) emitProp(claim claimOf) (prop core.Prop) {
	e.inferAll(claim.body, core.Bool)
	e.locals = nil
	prop.Body = e.under(claim.params, func() core.Term { return e.emit(claim.body) })
	for _, v := range claim.params {
		prop.Binders = append(prop.Binders, e.solved(v.typ))
	}
	if prop.Kind() == core.Returns && e.view.version != Version1 {
		e.fail(claim.pos, "leave it out", "this has the mark of %s, which only oath adds", ReturnsProp)
	}
	if len(e.typeVars) > 0 {
		prop = prop.AtInt(len(e.typeVars)) // An ensures has the function's own types.
	}
	if claim.kind != "" {
		return prop.As(claim.kind)
	}
	return prop
}
