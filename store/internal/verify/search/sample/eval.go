package sample

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

// The logic has an evaluator, which is plain so that it can be trusted, and
// keeps a term for every call that it meets. This one runs millions of tests, so
// it works on arrays, and leaves only the results behind.

const (
	fuel       = 400  // calls in one evaluation
	maxBits    = 1100 // so that any float fits
	recentBits = 12   // of the number of reductions that are kept
	stackChunk = 1 << 10
)

// node is a subterm of a program, which lists them each after its arguments.
type node struct {
	*logic.Term
	args []int
	body []node // of the function that it calls, once that has run
}

// operation is a head applied to a few values.
type operation struct {
	logic.Head
	args [4]*logic.Term
}

type reduction struct {
	operation
	result *logic.Term
}

// frame holds the values of a program's nodes, as they become known.
type frame struct {
	nodes       []node
	values, env []*logic.Term
}

// Env gives values to variables.
type Env = map[*logic.Term]*logic.Term

// Eval returns the value of t. It returns nil if that takes too long, or the value is
// arbitrary, as after a division by zero.
func (s *Sampler) Eval(t *logic.Term, env Env) *logic.Term {
	s.inputs = env
	return s.EvalWith(fuel, t, nil)
}

// EvalWith is Eval for a term whose variable i is args[i], with fuel for this many calls.
func (s *Sampler) EvalWith(fuel int, t *logic.Term, args []*logic.Term) *logic.Term {
	if s.fuel = fuel; s.recent == nil {
		s.recent, s.stack = make([]reduction, 1<<recentBits), make([]*logic.Term, stackChunk)
	}
	return s.run(s.program(t), args)
}

func (s *Sampler) program(t *logic.Term) []node {
	if s.programs[t] == nil {
		terms, positions := logic.Subterms(t), map[*logic.Term]int{}
		s.programs[t] = logic.Map(terms, func(t *logic.Term) node {
			positions[t] = len(positions)
			return node{Term: t, args: logic.Map(t.Args, func(arg *logic.Term) int { return positions[arg] })}
		})
	}
	return s.programs[t]
}

func (s *Sampler) run(program []node, env []*logic.Term) *logic.Term {
	if s.Step(); s.fuel <= 0 {
		return nil
	}
	s.fuel--
	stack := s.stack
	result := s.value(&frame{program, s.push(len(program)), env}, len(program)-1)
	s.stack = stack
	return result
}

// push returns room for n values, which lasts until the current run ends.
func (s *Sampler) push(n int) (room []*logic.Term) {
	if len(s.stack) < n {
		s.stack = make([]*logic.Term, n+stackChunk)
	}
	room, s.stack = s.stack[:n:n], s.stack[n:]
	clear(room)
	return room
}

func (s *Sampler) value(f *frame, i int) *logic.Term {
	switch n := &f.nodes[i]; {
	case n.Value:
		return n.Term
	case n.Op == logic.Var && n.Index < int64(len(f.env)):
		return f.env[n.Index]
	case n.Op == logic.Var:
		return s.inputs[n.Term]
	case f.values[i] == nil:
		f.values[i] = s.compute(f, n)
	}
	return f.values[i]
}

func (s *Sampler) compute(f *frame, n *node) *logic.Term {
	if n.Op == logic.Ite || n.Op == logic.And {
		switch first := s.value(f, n.args[0]); {
		case first == s.True:
			return s.value(f, n.args[1])
		case first == s.False && n.Op == logic.Ite:
			return s.value(f, n.args[2])
		default:
			return first
		}
	}
	args := s.push(len(n.args))
	for i, arg := range n.args {
		if args[i] = s.value(f, arg); args[i] == nil {
			return nil
		}
	}
	switch n.Op {
	case logic.Not:
		return s.Truth(args[0] == s.False)
	case logic.Eq:
		return s.Truth(args[0] == args[1])
	case logic.Is:
		return s.Truth(args[0].Ctor == n.Ctor)
	case logic.Select:
		if args[0].Ctor != n.Ctor {
			return nil
		}
		return args[0].Args[n.Index]
	}
	return s.recall(n, args)
}

// recall saves reducing what was reduced lately.
func (s *Sampler) recall(n *node, args []*logic.Term) *logic.Term {
	key, hash := operation{Head: n.Head}, uint64(n.Op)
	if copy(key.args[:], args) < len(args) {
		return s.reduce(n, args)
	}
	if n.Func != nil {
		hash = uint64(n.Func.ID)
	}
	for _, arg := range args {
		hash = (hash + uint64(arg.ID)) * 0x9e3779b97f4a7c15
	}
	slot := &s.recent[hash>>(64-recentBits)]
	if slot.operation != key || slot.result == nil {
		result := s.reduce(n, args)
		slot.operation, slot.result = key, result
	}
	return slot.result
}

// reduce returns the value of n, given those of its arguments.
func (s *Sampler) reduce(n *node, args []*logic.Term) *logic.Term {
	switch n.Op {
	case logic.Construct, logic.Closure:
		return s.Make(n.Head, args...)
	case logic.Call:
		if !rewrite.IsCall(n.Term) {
			return nil
		} else if n.body == nil {
			n.body = s.program(n.Func.Body)
		}
		return s.run(n.body, args)
	case logic.Apply:
		return s.apply(args[0], args[1])
	}
	if slices.ContainsFunc(args, func(t *logic.Term) bool { return t.Num != nil && t.Num.Num().BitLen()+t.Num.Denom().BitLen() > maxBits }) {
		return nil // powers soon grow too long to go on with
	}
	s.exact.Fuel = 1
	return s.exact.Value(s.Make(n.Head, args...), nil)
}

// apply makes up the result of a made-up function, and keeps it in its table.
func (s *Sampler) apply(f, arg *logic.Term) *logic.Term {
	if f.Op == logic.Closure {
		env := s.push(len(f.Args) + 1)
		env[copy(env, f.Args)] = arg
		return s.run(s.program(f.Func.Body), env)
	}
	key := [2]*logic.Term{f, arg}
	if s.results[key] == nil {
		s.results[key], s.asked[f] = s.Value(f.Sort.Args[1], s.Random.IntN(4)), append(s.asked[f], arg)
	}
	return s.results[key]
}
