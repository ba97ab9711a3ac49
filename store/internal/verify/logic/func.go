package logic

import (
	"fmt"
	"slices"

	"oath/store/lang/core"
)

// FuncKind says where a function symbol comes from.
type FuncKind uint8

// The kinds of function.
const (
	Definition FuncKind = iota // the function Hash at the type arguments TypeArgs
	Defined                    // whether a call of Of is defined
	Rank                       // how deep a call of Of, which terminates, recurses
	Size                       // how many recursive constructors a value has
	Lambda                     // Body, whose last parameter is the lambda's own
	Witness                    // a value of Body's last parameter that makes it false, if one does
	Bytes                      // whether a list holds only numbers from 0 to 255
)

// Func is a function symbol. Equal ones are one pointer.
type Func struct {
	Kind     FuncKind
	ID       int
	Hash     core.Hash
	TypeArgs []*Sort
	Of       *Func
	Params   []*Sort
	Result   *Sort
	// Body is what a call equals, with the parameters as variables 0, 1, …
	Body *Term
	// Sites are the calls that it makes of itself.
	Sites []Site
	// Partial is set if it may recurse for ever. Then a call is known to equal
	// Body only where it is defined.
	Partial bool

	defined *Func // nil if every call is
	closure *Sort
}

// Site is a recursive call, in terms of the caller's parameters.
type Site struct {
	Path []*Term // the conditions under which it is made
	Args []*Term
	// InLambda is set if the call is in a lambda. Further variables then stand
	// for the lambda's arguments.
	InLambda bool
}

type funcKey struct {
	kind  FuncKind
	hash  core.Hash
	of    *Func
	body  *Term
	sorts string
}

// declare returns the one symbol like f, and whether that is f itself.
func (th *Theory) declare(f *Func) (*Func, bool) {
	key := f.key()
	if known, ok := th.funcs[key]; ok {
		return known, false
	}
	f.ID, th.funcs[key] = th.newID(), f
	return f, true
}

func (f *Func) key() funcKey {
	key := funcKey{kind: f.Kind, hash: f.Hash, of: f.Of}
	if f.Kind == Lambda || f.Kind == Witness {
		key.body = f.Body
	}
	key.sorts = fmt.Sprint(Map(slices.Concat(f.TypeArgs, f.Params), func(s *Sort) int { return s.id }))
	return key
}

// Definition returns the function h at these type arguments.
func (th *Theory) Definition(h core.Hash, typeArgs []*Sort) *Func {
	key := (&Func{Hash: h, TypeArgs: typeArgs}).key()
	if f, ok := th.funcs[key]; ok {
		return f
	}
	def, err := core.Load[*core.Func](th.src, h)
	Must(err)
	require(def.TypeVars == len(typeArgs), ErrUnsupported, "wrong number of type arguments")
	params, _ := def.Params()
	f := &Func{Hash: h, TypeArgs: typeArgs, Result: th.Sort(def.Type, typeArgs)}
	for range params {
		f.Params, f.Result = append(f.Params, f.Result.Args[0]), f.Result.Args[1]
	}
	f.ID = th.newID()
	th.define(f, def)
	th.funcs[key] = f
	return f
}

// define translates f's body, and works out when a call of f is defined.
//
// It first assumes that the recursive calls are defined. If the body is then always defined and f
// terminates, every call is defined, by induction. Otherwise f gets a predicate of the kind Defined,
// and the body is translated again to use it.
func (th *Theory) define(f *Func, def *core.Func) {
	translate := func() (defined *Term) {
		tr := &translator{th: th, self: f, hash: f.Hash, typeArgs: f.TypeArgs, vars: new(len(f.Params))}
		f.Body, defined = tr.body(def, th.Vars(f.Params))
		f.Sites = tr.sites
		return defined
	}
	defined := translate()
	if len(f.Sites) > 0 {
		total, err := th.terminates(f.Hash)
		Must(err)
		f.Partial = !total
	}
	if f.Partial || defined != th.True {
		f.defined = &Func{Kind: Defined, ID: th.newID(), Of: f, Params: f.Params, Result: th.Bool}
		f.defined.Body = translate()
		f.defined.Sites = f.Sites
	}
}

// Defined says that calling the definition f on args ends without an error.
func (th *Theory) Defined(f *Func, args ...*Term) *Term {
	require(f.Kind == Definition, ErrUnsupported, "only a definition can be undefined")
	if f.defined == nil {
		return th.True
	}
	return th.Call(f.defined, args...)
}

// Rank returns the depth of the recursion that calling f on args starts.
func (th *Theory) Rank(f *Func, args ...*Term) *Term {
	require(f.Kind == Definition && !f.Partial, ErrUnsupported, "only a terminating definition has a rank")
	rank, _ := th.declare(&Func{Kind: Rank, Of: f, Params: f.Params, Result: th.Int})
	return th.Call(rank, args...)
}

// Size counts the constructors in t that can hold a value like t: it is the
// length of a list, and the number of branches in a tree.
func (th *Theory) Size(t *Term) *Term {
	s := t.Sort
	require(s.Recursive(), ErrUnsupported, "only a recursive datatype has a size")
	f, isNew := th.declare(&Func{Kind: Size, Params: []*Sort{s}, Result: th.Int})
	if isNew {
		x := th.Var(0, s)
		f.Body = th.cases(x, func(c *Ctor) *Term {
			size, self := th.Small(th.Int, 0), int64(0)
			for _, field := range th.Fields(c, x) {
				if field.Sort.Holds(s) {
					size, self = th.Add(size, th.Size(field)), 1
					f.Sites = append(f.Sites, Site{Path: []*Term{th.Is(c, x)}, Args: []*Term{field}})
				}
			}
			return th.Add(size, th.Small(th.Int, self))
		})
	}
	return th.Call(f, t)
}

// cases returns a chain of Ite that has arm(c) wherever the constructor c built t.
func (th *Theory) cases(t *Term, arm func(*Ctor) *Term) (result *Term) {
	for _, c := range slices.Backward(t.Sort.Ctors) {
		if result == nil {
			result = arm(c)
		} else {
			result = th.Ite(th.Is(c, t), arm(c), result)
		}
	}
	return result
}

// Abstract returns the Lambda or Witness of body, whose variables are params.
func (th *Theory) Abstract(kind FuncKind, params []*Sort, body *Term) *Func {
	require(len(params) > 0 && (kind == Lambda || body.Sort == th.Bool), ErrUnsupported, "a malformed lambda")
	for _, t := range Subterms(body) {
		th.Step()
		bound := t.Op != Var || t.Index < int64(len(params)) && params[t.Index] == t.Sort
		require(bound, ErrUnsupported, "a lambda has a free variable")
	}
	last := len(params) - 1
	if kind == Witness {
		f, _ := th.declare(&Func{Kind: Witness, Params: params[:last], TypeArgs: params[last:], Result: params[last], Body: body})
		return f
	}
	f, _ := th.declare(&Func{Kind: Lambda, Params: params, Result: body.Sort, Body: body, closure: th.FunSort(params[last], body.Sort)})
	return f
}

// Expand returns what a call, or an application of a closure, equals wherever
// guard holds. It returns nil for a term that has no expansion.
func (th *Theory) Expand(t *Term) (body, guard *Term) {
	switch {
	case t.Op == Apply && t.Args[0].Op == Closure:
		closure := t.Args[0]
		return th.Subst(closure.Func.Body, append(slices.Clone(closure.Args), t.Args[1])), th.True
	case t.Op != Call || t.Func.Kind == Rank || t.Func.Kind == Witness:
		return nil, nil
	case t.Func.Partial:
		return th.Subst(t.Func.Body, t.Args), th.Defined(t.Func, t.Args...)
	}
	return th.Subst(t.Func.Body, t.Args), th.True
}

// Unfold returns the fact that the call t equals its function's body at those arguments. For a Rank,
// the fact is that the rank falls at each recursive call.
func (th *Theory) Unfold(t *Term) *Term {
	if t.Op == Call && t.Func.Kind == Rank {
		fact := th.True
		for _, site := range t.Func.Of.Sites {
			if !site.InLambda {
				falls := th.Lt(th.Call(t.Func, site.Args...), th.Call(t.Func, th.Vars(t.Func.Params)...))
				fact = th.And(th.Implies(th.And(site.Path...), falls), fact)
			}
		}
		return th.Subst(fact, t.Args)
	}
	body, guard := th.Expand(t)
	require(body != nil, ErrUnsupported, "a term has no definition to unfold")
	return th.Implies(guard, th.Eq(t, body))
}
