package logic

import (
	"math/big"
	"slices"

	"oath/store/lang/core"
)

// Property returns the claim that a property of the function h is defined and
// true, and the variables that stand for its binders.
func (th *Theory) Property(h core.Hash, index int) (claim *Term, vars []*Term) {
	def, err := core.Load[*core.Func](th.src, h)
	Must(err)
	require(0 <= index && index < len(def.Props), ErrUnsupported, "no such property")
	prop := def.Props[index]
	require(prop.Kind() != core.Test, ErrUnsupported, "a test is never proven")
	tr := &translator{th: th, hash: h, typeArgs: th.TypeVars(def.TypeVars), vars: new(len(prop.Binders))}
	vars = th.Vars(Map(prop.Binders, tr.sort))
	value, defined := tr.term(prop.Body, vars)
	return th.And(defined, value), vars
}

// translator turns one body, or one property, into terms.
type translator struct {
	th       *Theory
	hash     core.Hash // what Self means
	self     *Func     // whose body this is; nil in a property
	typeArgs []*Sort
	path     []*Term
	sites    []Site
	vars     *int // the first variable number not in use
}

func (tr *translator) sort(t core.Type) *Sort { return tr.th.Sort(t, tr.typeArgs) }

// body translates a function's body, given terms for its parameters. Where the precondition is false,
// the value is arbitrary and no call is made, so each recursive call may assume the precondition.
func (tr *translator) body(def *core.Func, params []*Term) (value, defined *Term) {
	th := tr.th
	precondition, body := def.Precondition()
	if precondition == nil {
		return tr.term(body, params)
	}
	holds, first := tr.term(precondition, params)
	value, defined = tr.under(holds, body, params)
	arbitrary := th.Call(th.Abstract(Witness, []*Sort{value.Sort}, th.True))
	return th.Ite(holds, value, arbitrary), th.And(first, holds, defined)
}

// term returns the value of t, and the condition under which it has one. The
// last of env is the value of core.Var 0.
func (tr *translator) term(t core.Term, env []*Term) (value, defined *Term) {
	th := tr.th
	th.Step()
	switch t := t.(type) {
	case *core.Var:
		return env[len(env)-1-t.Index], th.True
	case *core.IntLit:
		return th.Number(th.Int, new(big.Rat).SetInt(t.Value)), th.True
	case *core.RatLit:
		return th.Number(th.Rat, t.Value), th.True
	case *core.FloatLit:
		return th.FloatLit(t.Value), th.True
	case *core.BoolLit:
		return th.Truth(t.Value), th.True
	case *core.Lam:
		return tr.lambda(t, env)
	case *core.App, *core.Ref, *core.Self:
		return tr.application(t, env)
	case *core.Let:
		bound, first := tr.term(t.Bound, env)
		value, defined = tr.term(t.Body, append(slices.Clip(env), bound))
		return value, th.And(first, defined)
	case *core.If:
		c, first := tr.term(t.Cond, env)
		a, aDefined := tr.under(c, t.Then, env)
		b, bDefined := tr.under(th.Not(c), t.Else, env)
		return th.Ite(c, a, b), th.And(first, th.Ite(c, aDefined, bDefined))
	case *core.Match:
		return tr.match(t, env)
	}
	args, defined := tr.terms(core.Children(t), env)
	switch t := t.(type) {
	case *core.Prim:
		result, allowed := th.primitive(t.Op, args)
		return result, th.And(defined, allowed)
	case *core.Ctor:
		value = th.Construct(th.DataSort(t.Data, Map(t.TypeArgs, tr.sort)).Ctors[t.Index], args...)
	case *core.Record:
		value = th.Construct(th.RecordSort(t.Names, Map(args, sortOf)).Ctors[0], args...)
	case *core.Field:
		record := args[0].Sort
		value = th.Make(Head{Op: Select, Ctor: record.Ctors[0], Index: int64(slices.Index(record.Names, t.Name))}, args[0])
	}
	return value, defined
}

func sortOf(t *Term) *Sort { return t.Sort }

// terms translates terms that are all evaluated.
func (tr *translator) terms(terms []core.Term, env []*Term) (values []*Term, defined *Term) {
	values, conditions := make([]*Term, len(terms)), make([]*Term, len(terms))
	for i, t := range terms {
		values[i], conditions[i] = tr.term(t, env)
	}
	return values, tr.th.And(conditions...)
}

// under translates a term that is evaluated only if condition holds.
func (tr *translator) under(condition *Term, t core.Term, env []*Term) (value, defined *Term) {
	tr.path = append(tr.path, condition)
	value, defined = tr.term(t, env)
	tr.path = tr.path[:len(tr.path)-1]
	return value, defined
}

func (tr *translator) match(m *core.Match, env []*Term) (value, defined *Term) {
	th := tr.th
	x, first := tr.term(m.Scrutinee, env)
	conditions := make([]*Term, len(m.Arms))
	value = th.cases(x, func(c *Ctor) (arm *Term) {
		arm, conditions[c.Index] = tr.under(th.Is(c, x), m.Arms[c.Index], slices.Concat(env, th.Fields(c, x)))
		return arm
	})
	return value, th.And(first, th.cases(x, func(c *Ctor) *Term { return conditions[c.Index] }))
}

func (tr *translator) application(t core.Term, env []*Term) (value, defined *Term) {
	th := tr.th
	head, operands := core.Spine(t)
	args, given := tr.terms(operands, env)
	switch f := tr.callee(head); {
	case f == nil:
		value, defined = tr.term(head, env)
	case len(args) < len(f.Params):
		value, defined = tr.partial(f, args)
		args = nil
	default:
		own := args[:len(f.Params)]
		value, defined, args = th.Call(f, own...), th.Defined(f, own...), args[len(own):]
		if f == tr.self {
			tr.sites = append(tr.sites, Site{Path: slices.Clone(tr.path), Args: own})
		}
	}
	for _, arg := range args {
		if th.evaluating {
			defined = th.And(defined, th.Make(Head{Op: Apply, Index: returns}, value, arg))
		}
		value = th.Make(Head{Op: Apply}, value, arg)
	}
	return value, th.And(given, defined)
}

// callee returns the definition that t names, or nil.
func (tr *translator) callee(t core.Term) *Func {
	switch t := t.(type) {
	case *core.Ref:
		return tr.th.Definition(t.Hash, Map(t.TypeArgs, tr.sort))
	case *core.Self:
		typeArgs := Map(t.TypeArgs, tr.sort)
		if tr.self == nil {
			return tr.th.Definition(tr.hash, typeArgs)
		}
		require(slices.Equal(typeArgs, tr.self.TypeArgs), ErrUnsupported, "a function calls itself at other types")
		return tr.self
	}
	return nil
}

// partial translates f given too few arguments, as a lambda that takes the rest.
func (tr *translator) partial(f *Func, args []*Term) (value, defined *Term) {
	inner := *tr
	inner.typeArgs = slices.Concat(f.TypeArgs, f.Params)
	var call core.Term = &core.Ref{Hash: f.Hash, TypeArgs: core.OwnTypeVars(len(f.TypeArgs))}
	if f == tr.self {
		call = &core.Self{TypeArgs: core.OwnTypeVars(len(f.TypeArgs))}
	}
	for i := range slices.Backward(f.Params) {
		call = &core.App{Fn: call, Arg: &core.Var{Index: i}}
	}
	for i := len(f.Params) - 1; i >= len(args); i-- {
		call = &core.Lam{Param: core.TypeVar(len(f.TypeArgs) + i), Body: call}
	}
	value, defined = inner.term(call, args)
	tr.sites = inner.sites
	return value, defined
}

// lambda translates a lambda into a function symbol applied to the variables that it captures.
//
// The lambda is defined if its body is defined at every argument. To say so without a quantifier, it
// uses a Witness, which is an argument at which the body is undefined if there is any.
func (tr *translator) lambda(lam *core.Lam, env []*Term) (value, defined *Term) {
	th := tr.th
	var captured []*Term
	local := make([]*Term, len(env))
	tr.eachFree(lam, 0, func(index int) {
		if at := len(env) - 1 - index; local[at] == nil {
			local[at] = th.Var(len(captured), env[at].Sort)
			captured = append(captured, env[at])
		}
	})
	own := tr.sort(lam.Param)
	params := append(Map(captured, sortOf), own)
	// The lambda's variables and those of lambdas inside it must not collide.
	*tr.vars = max(*tr.vars, len(params))
	inner := &translator{th: th, hash: tr.hash, self: tr.self, typeArgs: tr.typeArgs, vars: tr.vars}
	body, bodyDefined := inner.term(lam.Body, append(local, th.Var(len(captured), own)))

	outer := append(slices.Clip(captured), th.Var(*tr.vars, own))
	*tr.vars++
	lift := func(t *Term) *Term { return th.Subst(t, outer) }
	for _, site := range inner.sites {
		tr.sites = append(tr.sites, Site{slices.Concat(tr.path, Map(site.Path, lift)), Map(site.Args, lift), true})
	}
	if th.evaluating {
		f, _ := th.declare(&Func{Kind: Lambda, Of: th.Abstract(Lambda, params, bodyDefined), Params: params, Result: body.Sort, Body: body, closure: th.FunSort(own, body.Sort)})
		return th.Make(Head{Op: Closure, Func: f}, captured...), th.True
	}
	worst := th.Call(th.Abstract(Witness, params, bodyDefined), captured...)
	closure := th.Make(Head{Op: Closure, Func: th.Abstract(Lambda, params, body)}, captured...)
	return closure, th.Subst(bodyDefined, append(captured, worst))
}

// eachFree visits the free variables of t, which lies under depth binders.
func (tr *translator) eachFree(t core.Term, depth int, visit func(index int)) {
	tr.th.Step()
	switch t := t.(type) {
	case *core.Var:
		if t.Index >= depth {
			visit(t.Index - depth)
		}
	case *core.Lam:
		tr.eachFree(t.Body, depth+1, visit)
	case *core.Let:
		tr.eachFree(t.Bound, depth, visit)
		tr.eachFree(t.Body, depth+1, visit)
	case *core.Match:
		data, err := core.Load[*core.Data](tr.th.src, t.Data)
		Must(err)
		tr.eachFree(t.Scrutinee, depth, visit)
		for i, arm := range t.Arms {
			tr.eachFree(arm, depth+len(data.Ctors[i]), visit)
		}
	default:
		for _, child := range core.Children(t) {
			tr.eachFree(child, depth, visit)
		}
	}
}
