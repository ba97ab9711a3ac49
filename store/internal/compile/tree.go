package compile

// This file is the typed tree that the lowering makes and the emitters spell.

import (
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// function takes all its parameters at once.
type function struct {
	def      *Definition // the one that it is, or was lifted out of
	lifted   bool
	typeVars int
	params   []*variable
	result   core.Type
	body     block
	// deep says that calls under it may nest without bound, so it counts its depth.
	deep bool
	// safe says that it always returns a value.
	safe bool
	// height is the longest chain of calls under a function that is not deep.
	height int
	// weight is how much a call from it adds to the depth. A large function has a large frame.
	weight int

	ident, deepIdent string
}

type variable struct {
	name  string // the author's, or a word for what it holds
	typ   core.Type
	ident string
}

type exprKind uint8

const (
	eVar       exprKind = iota // v
	eConstant                  // v, which is one of the program's constants
	eLiteral                   // literal
	eText                      // text, as a Str
	eList                      // args, as a List
	ePrim                      // op on args; the second operand of and and or has no effect
	eChoose                    // args[1] if args[0], else args[2]
	eCall                      // fn at typeArgs, on args
	eLambda                    // one or two params, and the body args[0]
	eApply                     // the closure args[0] on one argument, or on two if it takes two
	eTakesTwo                  // whether the closure args[0] does nothing until it has two arguments
	eSkipFirst                 // a closure that takes two arguments, and gives the second to args[0]
	eConstruct                 // constructor ctor of data, on args
	eIs                        // whether ctor of data built args[0]
	ePart                      // the field of args[0], which ctor of data built
	eRecord                    // args, in the order of the fields
	eField                     // the field of the record args[0]
)

// expr is evaluated from left to right. Its types have IDs, as they were written.
type expr struct {
	kind exprKind
	typ  core.Type
	args []*expr

	v           *variable
	literal     core.Term
	text        string
	op          core.Op
	fn          *function
	typeArgs    []core.Type
	params      []*variable
	data        *datatype
	ctor, field int

	// effect says that it may fail or never end, so it cannot be moved or dropped.
	effect bool
	height int
}

type stmtKind uint8

const (
	sLet      stmtKind = iota // v is e
	sDeclare                  // v, which is assigned later, starts as e if there is one
	sAssign                   // vars become values, all at once
	sDiscard                  // evaluates e
	sIf                       // body if e, else other
	sBreach                   // fails, as the precondition of the function named callee is broken
	sReturn                   // e
	sLoop                     // body, which never reaches its end
	sContinue                 // of the loop or the unwinding around it
	sBreak                    //
	sStack                    // makes an empty stack for sites
	sPush                     // saves the variables of sites[index]
	sUnwind                   // for each save, last first, restores the variables and runs the rest of its site
	sOpen                     // starts a value of v's type, which is all one hole
	sExtend                   // fills the hole with the constructor e, whose argument index is the new hole
	sClose                    // fills the hole with e, and returns the whole value
)

type stmt struct {
	kind        stmtKind
	v           *variable
	e           *expr
	vars        []*variable
	values      []*expr
	body, other block
	sites       []*site
	index       int
	callee      string
}

// breach returns the message of an sBreach.
func (s *stmt) breach() string { return eval.ErrPrecondition.Error() + " of " + s.callee }

type block []*stmt

// site is a place where a function calls itself and then has more to do.
type site struct {
	saved []*variable
	rest  block
}

func use(v *variable) *expr { return &expr{kind: eVar, typ: v.typ, v: v} }

func uses(vars []*variable) []*expr { return mapped(vars, use) }

func assign(v *variable, e *expr) *stmt {
	return &stmt{kind: sAssign, vars: []*variable{v}, values: []*expr{e}}
}

// node completes e from its arguments.
func node(e expr) *expr {
	for _, arg := range e.args {
		e.effect = e.effect || arg.effect && e.kind != eLambda
		e.height = max(e.height, arg.height+1)
	}
	return &e
}

func prim(op core.Op, typ core.Type, args ...*expr) *expr {
	return node(expr{kind: ePrim, op: op, typ: typ, args: args})
}

func (e *expr) atom() bool { return e.kind <= eText }

// walk visits e and all inside it.
func (e *expr) walk(visit func(*expr)) {
	visit(e)
	for _, arg := range e.args {
		arg.walk(visit)
	}
}

// evaluated is walk without the bodies of lambdas.
func (e *expr) evaluated(visit func(*expr)) {
	if visit(e); e.kind != eLambda {
		for _, arg := range e.args {
			arg.evaluated(visit)
		}
	}
}

// deep reports whether evaluating e needs the count of depth.
func (e *expr) deep() (deep bool) {
	e.evaluated(func(e *expr) { deep = deep || e.kind == eApply || e.kind == eCall && e.fn.deep })
	return deep
}

// walk visits each statement, before those inside it.
func (b block) walk(visit func(*stmt)) {
	for _, s := range b {
		visit(s)
		s.body.walk(visit)
		s.other.walk(visit)
		if s.kind == sUnwind {
			for _, site := range s.sites {
				site.rest.walk(visit)
			}
		}
	}
}

// roots visits each expression that is directly in a statement.
func (b block) roots(visit func(*expr)) {
	b.walk(func(s *stmt) {
		if s.e != nil {
			visit(s.e)
		}
		for _, e := range s.values {
			visit(e)
		}
	})
}

func (b block) exprs(visit func(*expr)) { b.roots(func(e *expr) { e.walk(visit) }) }

// free returns the variables that b reads and does not bind, in order of first use.
func (b block) free() (free []*variable) {
	seen := map[*variable]bool{}
	b.walk(func(s *stmt) { seen[s.v] = true })
	b.exprs(func(e *expr) {
		for _, param := range e.params {
			seen[param] = true
		}
		if e.kind == eVar && !seen[e.v] {
			seen[e.v], free = true, append(free, e.v)
		}
	})
	return free
}

func (e *expr) free() []*variable { return block{{kind: sReturn, e: e}}.free() }

// pruned drops the variables that nothing reads, and keeps their effects. It runs
// before there are loops. read gains the variables that the result reads.
func (b block) pruned(read map[*variable]bool) (kept block) {
	for _, s := range slices.Backward(b) {
		switch {
		case s.kind == sIf:
			if s.other, s.body = s.other.pruned(read), s.body.pruned(read); len(s.body)+len(s.other) == 0 {
				s = &stmt{kind: sDiscard, e: s.e}
			}
		case s.kind == sDeclare && !read[s.v]:
			continue
		case s.kind == sLet && !read[s.v]:
			s = &stmt{kind: sDiscard, e: s.e}
		case s.kind == sAssign && !read[s.vars[0]]:
			s = &stmt{kind: sDiscard, e: s.values[0]}
		}
		if s.kind == sDiscard && !s.e.effect {
			continue
		}
		block{{e: s.e, values: s.values}}.exprs(func(e *expr) { read[e.v] = true })
		kept = append(kept, s)
	}
	slices.Reverse(kept)
	return kept
}

func mapped[T, U any](items []T, f func(T) U) []U {
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}

// withoutLastContinue returns the body of a loop as it is written.
func (b block) withoutLastContinue() block {
	if len(b) > 1 && b[len(b)-1].kind == sContinue {
		return b[:len(b)-1]
	}
	return b
}
