// Package logic translates Oath definitions into many-sorted first-order logic.
//
// A function in logic always has a value, but an Oath function may fail or loop. So each expression
// becomes two terms: its value, and a formula which says that it is defined, meaning that it evaluates
// without an error. Where that formula is false, the value is arbitrary. A function value counts as
// defined only if it is defined at every argument, so applying one needs no further condition.
//
// To the solver, a recursive function is an uninterpreted symbol. It learns about one only from facts
// about single calls, which [Theory.Unfold] and [Evaluator.Compute] make, so queries have no
// quantifiers. A product of unknowns is uninterpreted too, and [Theory.Product] makes the facts about
// it. So queries are linear, and every solver decides them alike.
//
// Terms are interned, so equal terms are the same pointer. Building a term checks its sorts, and puts
// arithmetic into a polynomial normal form. The methods of a Theory return no errors: on a mistake or
// at a limit they panic, and [Try] turns that into an error.
package logic

import (
	"context"
	"errors"
	"fmt"

	"oath/store/lang/core"
)

var (
	// ErrUnsupported marks a definition that has no translation, or a term
	// that is not well sorted.
	ErrUnsupported = errors.New("outside the prover's logic")
	// ErrLimit marks work that was given up for its size.
	ErrLimit = errors.New("too large for the prover")
)

const (
	maxTerms      = 1 << 20
	stepsPerCheck = 1 << 10
)

// Theory owns sorts, functions and terms. It is not safe for concurrent use.
type Theory struct {
	Int, Bool, Rat, Float *Sort
	True, False           *Term

	Steps int // the work done so far

	// evaluating is set in the theory that Holds makes, which runs a property and proves nothing.
	evaluating bool
	maxSteps   int
	ctx        context.Context
	src        core.Source
	terminates func(core.Hash) (bool, error)
	sorts      map[string]*Sort
	funcs      map[funcKey]*Func
	terms      map[uint64]*Term
	numbers    map[string]*Term
	results    map[operation]*Term
	lastID     int
}

// NewTheory returns an empty theory of the definitions in src. It asks
// terminates about each recursive function, and trusts the answer.
func NewTheory(ctx context.Context, src core.Source, terminates func(core.Hash) (bool, error), maxSteps int) *Theory {
	th := &Theory{
		maxSteps: maxSteps, ctx: ctx, src: src, terminates: terminates,
		sorts: map[string]*Sort{}, funcs: map[funcKey]*Func{}, terms: map[uint64]*Term{},
		numbers: map[string]*Term{}, results: map[operation]*Term{},
	}
	base := func(kind SortKind, name string) *Sort { return &Sort{Kind: kind, id: th.newID(), symbol: name} }
	th.Int, th.Bool = base(IntSort, "Int"), base(BoolSort, "Bool")
	th.Rat, th.Float = base(RatSort, "Real"), base(FloatSort, "(_ FloatingPoint 11 53)")
	th.False = th.intern(Head{Op: Truth}, th.Bool, nil)
	th.True = th.intern(Head{Op: Truth, Index: 1}, th.Bool, nil)
	return th
}

type failure struct{ err error }

// Try runs work, and returns the error with which it failed, if any.
func Try(work func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.err
		default:
			panic(r)
		}
	}()
	work()
	return nil
}

// Must makes the enclosing Try return err, unless err is nil.
func Must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func require(ok bool, kind error, what string) {
	if !ok {
		Must(fmt.Errorf("%w: %s", kind, what))
	}
}

// Step counts one unit of work.
func (th *Theory) Step() {
	th.Steps++
	require(th.Steps <= th.maxSteps, ErrLimit, "the allowance of work is spent")
	if th.Steps%stepsPerCheck == 0 {
		Must(th.ctx.Err())
	}
}

// Spent reports whether the theory has reached a limit that ends all work in it.
func (th *Theory) Spent() bool { return th.Steps > th.maxSteps || th.lastID > maxTerms }

func (th *Theory) newID() int { return th.reserveIDs(1) }

// reserveIDs uses up count IDs and returns the last. A large term takes several, so that maxTerms bounds memory.
func (th *Theory) reserveIDs(count int) int {
	th.lastID += count
	require(th.lastID <= maxTerms, ErrLimit, "too many terms")
	return th.lastID
}

// With returns a source that also holds f, and f's hash.
func With(src core.Source, f *core.Func) (core.Source, core.Hash) {
	h := core.HashOf(f)
	return extended{src, h, f}, h
}

type extended struct {
	core.Source
	hash core.Hash
	def  core.Def
}

func (e extended) Def(h core.Hash) (core.Def, error) {
	if h == e.hash {
		return e.def, nil
	}
	return e.Source.Def(h)
}

// Map returns f of each item.
func Map[A, B any](items []A, f func(A) B) []B {
	mapped := make([]B, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// Dependencies visits the roots and all that they mention, each once, and each
// after all that it mentions.
func Dependencies(src core.Source, roots []core.Hash, visit func(core.Hash, core.Def) error) error {
	seen := map[core.Hash]bool{}
	var walk func([]core.Hash) error
	walk = func(hashes []core.Hash) error {
		for _, h := range hashes {
			if seen[h] {
				continue
			}
			seen[h] = true
			def, err := src.Def(h)
			if err == nil {
				err = walk(core.Deps(def))
			}
			if err == nil {
				err = visit(h, def)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return walk(roots)
}
