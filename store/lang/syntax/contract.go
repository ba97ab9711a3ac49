package syntax

// This file elaborates requires, ensures and test to the shapes in package core.

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"oath/store/lang/core"
)

const (
	testShape   = "(test name [(variable Type) ...] claim)"
	clauseKinds = "(requires claim), (ensures claim), " + propShape + " and " + testShape
	// ReturnsProp names the property of kind core.Returns.
	ReturnsProp = "<returns>"
	resultName  = "result"
)

func isClause(n *node, keyword string) bool { return n.Headed() && n.Kids[0].Text == keyword }

func isContract(n *node) bool { return isClause(n, "requires") || isClause(n, "ensures") }

// isNamedClaim reports whether n has the shape of a prop or a test. A call of a function with such a
// name cannot have it.
func isNamedClaim(n *node) bool {
	return (isProp(n) || isClause(n, "test")) && len(n.Kids) > 2 && n.Kids[2].Is('[')
}

// isSpecPart reports whether n may follow the body of a defn.
func isSpecPart(n *node) bool { return isProp(n) || isClause(n, "test") || isContract(n) }

// bodyIndex returns which part of a whole defn is its body: the first that is no contract.
// If that leaves none, the body is a call of a function named requires or ensures.
func bodyIndex(defn *node) int {
	rest := defn.Kids[min(defnHeader, len(defn.Kids)):]
	if i := slices.IndexFunc(rest, func(n *node) bool { return !isContract(n) }); i > 0 && !isNamedClaim(rest[i]) {
		return defnHeader + i
	}
	return defnHeader
}

// splitBody returns the body of a defn, and its other parts after the result type.
func (e *elaborator) splitBody(n *node, params []*binder) (body *node, clauses []*node) {
	at := bodyIndex(n)
	if e.view.version == Version1 {
		at = defnHeader
	}
	callable := func(name string) bool {
		return name == e.name || slices.Contains(binderNames(params), name) || e.view.lookup(name) != nil || e.mayBeConstructor(name)
	}
	if at == len(n.Kids) || isNamedClaim(n.Kids[at]) || isContract(n.Kids[at]) && !callable(n.Kids[at].Kids[0].Text) {
		e.fail(n.Kids[4].Pos, "write "+defnShape+", or send a spec with no body to propose", "%s needs both a result type and a body", e.name)
	}
	if at+1 < len(n.Kids) && n.Kids[at].Is('"') && !isSpecPart(n.Kids[at+1]) {
		e.fail(n.Kids[at].Pos, "describe it in ; comment lines above the defn, which are stored with it", "a defn has no docstring")
	}
	return n.Kids[at], slices.Delete(slices.Clone(n.Kids[defnHeader:]), at-defnHeader, at-defnHeader+1)
}

func validProp(name string) error {
	if name == ReturnsProp {
		return errors.New(name + " names the property that oath adds where there are preconditions")
	}
	return validLocal(name)
}

// claimOf is a property whose names are resolved.
type claimOf struct {
	*lambda
	kind core.PropKind
}

// clauses resolves the precondition, which may be nil, and each property as a function of its variables.
func (e *elaborator) clauses(forms []*node, params []*binder, result core.Type, naming *Naming, spec bool) (precondition expr, props []claimOf) {
	typeVars, seen := e.typeVar, map[string]bool{}
	var required []expr
	add := func(pos int, name string, claim claimOf) {
		if seen[name] {
			e.fail(pos, "give each property its own name", "the property name %s is repeated", name)
		}
		seen[name], props = true, append(props, claim)
		naming.Props, naming.PropVars = append(naming.Props, name), append(naming.PropVars, binderNames(claim.params))
	}
	ensured, valid := 0, validProp
	if e.view.version == Version1 {
		valid = validLocal
	}
	for _, n := range forms {
		switch known := isProp(n) || isSpecPart(n) && e.view.version != Version1; {
		case !known && spec:
			e.fail(n.Pos, "a spec has no body: after the result type come only "+clauseKinds+" forms", "expected a property")
		case !known:
			e.fail(n.Pos, "a defn has one body, then only "+clauseKinds+" forms; check the brackets above", "expected a property")
		}
		keyword := n.Kids[0].Text
		if e.typeVar = typeVars; isContract(n) {
			e.require(len(n.Kids) == 2, n, keyword, "("+keyword+" claim), with one claim about the parameters")
		}
		switch keyword {
		case "requires":
			if len(params) == 0 {
				e.fail(n.Pos, "state it as a prop", "%s has no parameters to require anything of", e.name)
			}
			required = append(required, e.within(params, n.Kids[1]))
		case "ensures":
			name := keyword
			if ensured++; ensured > 1 {
				name += "-" + strconv.Itoa(ensured)
			}
			add(n.Pos, name, claimOf{lambda: e.postcondition(n, params, result)})
		default:
			kind, shape := core.Test, testShape
			if e.typeVar = nil; isProp(n) {
				kind, shape = "", propShape
			}
			e.require(len(n.Kids) == 4, n, keyword, shape)
			name, vars := e.declared(n.Kids[1], valid), e.binders(n.Kids[2], false)
			add(n.Kids[1].Pos, name, claimOf{&lambda{place{n.Pos}, vars, e.within(vars, n.Kids[3])}, kind})
		}
	}
	e.typeVar = nil
	for _, x := range slices.Backward(required) {
		if at := (place{x.position()}); precondition != nil {
			x = &conditional{at, x, precondition, boolean(at, false), ""}
		}
		precondition = x
	}
	return precondition, props
}

// postcondition reads (ensures claim) as (let [(result (f parameter ...))] claim).
func (e *elaborator) postcondition(n *node, params []*binder, result core.Type) *lambda {
	if slices.Contains(binderNames(params), resultName) {
		e.fail(n.Pos, "rename the parameter", "in ensures, %s is what the function returns", resultName)
	}
	at, value := place{n.Pos}, &binder{name: resultName, typ: result}
	own := &call{place: at, name: e.name, self: true, explicit: true, typeArgs: core.OwnTypeVars(len(e.typeVars))}
	for _, param := range params {
		own.args = append(own.args, &variable{at, param})
	}
	claim := e.within(append(slices.Clip(params), value), n.Kids[1])
	return &lambda{at, params, &let{at, value, own, claim}}
}

// guard gives f its precondition. A spec has no body yet.
func (e *elaborator) guard(f *core.Func, params []*binder, precondition expr, naming *Naming) {
	e.inferAll(precondition, core.Bool)
	e.locals = nil
	claim := e.under(params, func() core.Term { return e.emit(precondition) })
	if core.MentionsSelf(claim) {
		e.fail(precondition.position(), "define a predicate above it", "the precondition of %s mentions %s itself", e.name, e.name)
	}
	naming.RequiresLocals = e.locals[len(params):]
	if f.Body == nil {
		f.Body = f.Bodiless(len(params)).Body
	}
	f.Body = f.Requiring(len(params), claim).Body
}

// complete makes f's properties assume its precondition, and adds the claim that it returns.
func (e *elaborator) complete(f *core.Func, naming *Naming, spec bool) {
	if e.view.version == Version1 {
		return
	}
	if precondition, _ := f.Precondition(); precondition != nil {
		params, _ := f.Params()
		a := assumer{e, params, precondition, map[core.Hash]bool{}}
		for i, p := range f.Props {
			f.Props[i].Body = a.claim(p.Body, slices.Repeat([]dependence{fromInput}, len(p.Binders)))
		}
	}
	if spec {
		return
	}
	if f.Props = must(withReturns(e.view, f)).Props; len(f.Props) > len(naming.Props) {
		vars := slices.Clone(naming.Params)
		for len(vars) < len(f.ParamTypes()) {
			vars = append(vars, "x"+strconv.Itoa(len(vars)))
		}
		naming.Props, naming.PropVars, naming.PropLocals = append(naming.Props, ReturnsProp), append(naming.PropVars, vars), append(naming.PropLocals, nil)
	}
}

// ErrFewParams refuses a body that leaves out parameters which the precondition may speak of.
var ErrFewParams = errors.New("the spec has a precondition, so the defn must list all of its parameters")

// Attach returns body with the precondition and the stated properties of spec, which has its signature.
func Attach(src core.Source, body, spec *core.Func) (*core.Func, error) {
	whole := &core.Func{TypeVars: body.TypeVars, Type: body.Type, Body: body.Body, Props: spec.Stated()}
	if precondition, _ := spec.Precondition(); precondition != nil {
		required, _ := spec.Params()
		if written, _ := body.Params(); len(written) < len(required) {
			return nil, ErrFewParams
		}
		whole = whole.Requiring(len(required), precondition)
	}
	return withReturns(src, whole)
}

// withReturns adds the property of kind core.Returns to f, if f has a precondition or calls a function
// that has one. An author cannot avoid it by submitting bytes, since every stored object must
// elaborate from source.
func withReturns(src core.Source, f *core.Func) (_ *core.Func, err error) {
	defer catch(&err)
	precondition, _ := f.Precondition()
	needed, seen := precondition != nil, map[core.Hash]bool{}
	core.Walk(f.Body, func(t core.Term) {
		if ref, ok := t.(*core.Ref); ok && !needed && !seen[ref.Hash] {
			required, _ := must(core.Load[*core.Func](src, ref.Hash)).Precondition()
			seen[ref.Hash], needed = true, required != nil
		}
	})
	if !needed || core.LemmaOf(f) != nil {
		return f, nil
	}
	binders, result := f.ParamTypes(), f.Type
	for range binders {
		result = result.(*core.FunType).To
	}
	var claim core.Term = &core.Let{Type: result, Bound: f.OwnCall(len(binders), 0), Body: &core.BoolLit{Value: true}}
	if precondition != nil {
		params, _ := f.Params()
		claim = core.Assume(must(core.Shift(src, precondition, len(binders)-len(params))), claim)
	}
	returns := core.Prop{Binders: binders, Body: claim}.AtInt(f.TypeVars).As(core.Returns)
	return &core.Func{TypeVars: f.TypeVars, Type: f.Type, Body: f.Body, Props: append(slices.Clip(f.Stated()), returns)}, nil
}

// dependence says what a value in a property depends on. Each includes those before it.
type dependence uint8

const (
	fromConstants dependence = iota
	fromInput                // the property's variables
	fromResult               // what the function returns
)

// An assumer rewrites a property so that it assumes the precondition of each of its calls to the function.
//
// It does so only for calls whose arguments come from the property's variables. A call on constants
// must meet the precondition. So must a call on the function's own result, or else a body could make
// its properties true by returning something that the precondition rejects.
type assumer struct {
	*elaborator
	params       []core.Type
	precondition core.Term
	known        map[core.Hash]bool // the calls that are assumed already, by their place too
}

// claim adds the assumptions to t. It descends into the branches of an if, a let or a match, so that a
// call in a branch is assumed only there. env says what each variable depends on, with Var 0 last.
func (a *assumer) claim(t core.Term, env []dependence) core.Term {
	var premises []core.Term
	var added []core.Hash
	a.eachCall(t, func(self *core.Self, args []core.Term) {
		call := &core.Ctor{Index: len(env), TypeArgs: self.TypeArgs, Args: args}
		if a.dependence(call, env) != fromInput {
			return
		}
		if key := core.HashOf(&core.Func{Type: core.Bool, Body: call}); !a.known[key] {
			a.known[key], added, premises = true, append(added, key), append(premises, a.instance(self, args))
		}
	})
	switch t.(type) {
	case *core.If, *core.Let, *core.Match:
		kids, bound := slices.Clone(core.Children(t)), must(core.Bound(a.view, t))
		from := []dependence{a.dependence(kids[0], env)}
		for i := 1; i < len(kids); i++ {
			kids[i] = a.claim(kids[i], slices.Concat(env, slices.Repeat(from, bound[i])))
		}
		t = core.WithChildren(t, kids)
	}
	for _, key := range added {
		delete(a.known, key)
	}
	for _, premise := range slices.Backward(premises) {
		t = core.Assume(premise, t)
	}
	return t
}

// eachCall visits the calls of the function that evaluating t is sure to make.
func (a *assumer) eachCall(t core.Term, visit func(*core.Self, []core.Term)) {
	kids := core.Children(t)
	switch t.(type) {
	case *core.Lam:
		return
	case *core.If, *core.Let, *core.Match:
		kids = kids[:1]
	case *core.App:
		head, args := core.Spine(t)
		if self, ok := head.(*core.Self); ok && len(args) >= len(a.params) {
			defer visit(self, args[:len(a.params)])
		}
		kids = append([]core.Term{head}, args...)
	}
	for _, kid := range kids {
		a.eachCall(kid, visit)
	}
}

func (a *assumer) dependence(t core.Term, env []dependence) (most dependence) {
	must(core.MapLeaves(a.view, t, 0, func(leaf core.Term, depth int) core.Term {
		a.spend(1)
		if v, ok := leaf.(*core.Var); ok && v.Index >= depth {
			most = max(most, env[len(env)-1-v.Index+depth])
		} else if _, ok := leaf.(*core.Self); ok {
			most = fromResult
		}
		return leaf
	}))
	return most
}

// instance returns the precondition of one call, with a let for each argument.
func (a *assumer) instance(self *core.Self, args []core.Term) core.Term {
	typ := func(t core.Type) core.Type { return a.solved(core.Subst(t, self.TypeArgs)) }
	premise := core.MapTypes(a.precondition, typ)
	for i, arg := range slices.Backward(args) {
		premise = &core.Let{Type: typ(a.params[i]), Bound: must(core.Shift(a.view, arg, i)), Body: premise}
	}
	a.grow(a.sizes.of(premise), 0)
	return premise
}

// unassumed removes the assumptions that an assumer added.
func unassumed(t core.Term) core.Term {
	if _, claim := core.Assumed(t); claim != nil {
		return unassumed(claim)
	}
	switch t.(type) {
	case *core.If, *core.Let, *core.Match:
		kids := slices.Clone(core.Children(t))
		for i := 1; i < len(kids); i++ {
			kids[i] = unassumed(kids[i])
		}
		return core.WithChildren(t, kids)
	}
	return t
}

// property writes a prop or a test. An ensures is the prop that it stands for.
func (w *writer) property(name string, p core.Prop, assumes bool, vars []string, locals []Local) *doc {
	claim := p.Claim()
	if assumes {
		claim = unassumed(claim)
	}
	binders := w.open(p.Binders, vars, locals)
	return group("()", word(cmp.Or(string(p.Kind()), "prop")), word(name), binders, w.term(claim, true))
}
