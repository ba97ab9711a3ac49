// Package eval runs Oath terms that have been typechecked.
//
// A function is compiled, the first time that it is called, to instructions for a register machine.
// The machine has its own stack, so deep recursion uses no Go stack, and a tail call uses no stack at
// all.
//
// Tests run on a [Machine], within limits of fuel and depth. Verdicts depend on those limits, so the
// language defines them exactly, in terms of an interpreter that walks the tree: it spends one unit of
// fuel for each node that it enters and each application, and one level of depth for each nested node.
// The compiler works out which nodes that interpreter would enter between one instruction and the
// next, and charges them to the instruction. So the counts are exact, although the machine builds
// constants only once and makes no closure for a call with all its arguments.
//
// Fuel does not cover operations whose cost grows with their operands, such as multiplying huge
// numbers or comparing shared trees. Those have a second limit, called work, which is in proportion to
// the fuel.
//
// Code that is run for its result uses a [Runner], which has no limit of fuel. It goes on until it has
// a result or its context ends.
package eval

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

const cachedFunctions = 4096

// Program compiles the definitions of a Source on demand and keeps those used
// most recently. It is itself that Source, and is safe for concurrent use.
type Program struct {
	src     core.Source
	cache   *lru.Cache[core.Hash, *Function]
	overlay map[core.Hash]*Function
	memo    *memo
}

// NewProgram returns a Program that has compiled nothing yet.
func NewProgram(src core.Source) *Program {
	cache, _ := lru.New[core.Hash, *Function](cachedFunctions) // refuses only a size below 1
	return &Program{src: src, cache: cache, memo: new(memo)}
}

// With returns a Program that also holds the given functions, by their hashes.
// They never enter the cache that it shares with p.
func (p *Program) With(funcs map[core.Hash]*core.Func) *Program {
	child := &Program{src: p, cache: p.cache, memo: p.memo, overlay: make(map[core.Hash]*Function, len(funcs))}
	for h, f := range funcs {
		child.overlay[h] = child.Compile(f)
	}
	return child
}

// Def implements core.Source.
func (p *Program) Def(h core.Hash) (core.Def, error) {
	if f, ok := p.overlay[h]; ok {
		return f.def, nil
	}
	return p.src.Def(h)
}

// Function returns the function that has the hash h.
func (p *Program) Function(h core.Hash) (*Function, error) {
	if f, ok := p.overlay[h]; ok {
		return f, nil
	}
	if parent, ok := p.src.(*Program); ok {
		return parent.Function(h)
	}
	if f, ok := p.cache.Get(h); ok {
		return f, nil
	}
	def, err := core.Load[*core.Func](p.src, h)
	if err != nil {
		return nil, err
	}
	f := p.Compile(def)
	f.sites = Site(binary.BigEndian.Uint32(h[:]))
	f.reverses = h == prelude.Reverse
	p.cache.Add(h, f)
	return f, nil
}

// Compile prepares f, which need not be in the Source, to be called.
func (p *Program) Compile(f *core.Func) *Function {
	params, _ := f.Params()
	return &Function{program: p, def: f, arity: len(params), sites: 1 << 31}
}

// Code compiles a term that has the given number of free variables. Self in it
// means self, which may be nil if there is none.
func (p *Program) Code(self *Function, vars int, t core.Term) (*Code, error) {
	return compile(&unit{program: p, self: self}, vars, t)
}

// Eval returns the value of a closed term, within MaxFuel.
func (p *Program) Eval(ctx context.Context, t core.Term) (Value, error) {
	code, err := p.Code(nil, 0, t)
	if err != nil {
		return Value{}, err
	}
	m := NewMachine(ctx)
	defer m.Close()
	return m.Run(code, MaxFuel)
}

// Function is a definition that is compiled when it is first called.
type Function struct {
	program *Program
	def     *core.Func
	arity   int  // leading lambdas
	sites   Site // the first of its own
	// reverses says that it is [prelude.Reverse]. A test still runs its body, since verdicts depend on the fuel.
	reverses bool
	levels   atomic.Int32 // one more than its height, once that is known
	bulky    atomic.Bool  // a result of it was too large for the memo
	branchy  atomic.Bool  // a watched call of it made too many comparisons for the memo

	saturated atomic.Pointer[Code] // the body under those lambdas
	curried   atomic.Pointer[Code] // the whole body, for use as a value
}

// Code returns the body of f with its parameters, those of Func.Params, as
// free variables.
func (f *Function) Code() (*Code, error) {
	_, body := f.def.Params()
	return f.compileOnce(&f.saturated, f.arity, body)
}

// codeFor returns what a call with that many arguments, none or all, runs.
func (f *Function) codeFor(args int) (*Code, error) {
	if args == f.arity {
		return f.Code()
	}
	return f.compileOnce(&f.curried, 0, f.def.Body)
}

// compileOnce takes no lock: racing callers compile the same instructions.
func (f *Function) compileOnce(slot *atomic.Pointer[Code], vars int, body core.Term) (*Code, error) {
	if code := slot.Load(); code != nil {
		return code, nil
	}
	code, err := compile(&unit{program: f.program, self: f, site: f.sites}, vars, body)
	if err != nil {
		return nil, err
	}
	slot.CompareAndSwap(nil, code)
	return slot.Load(), nil
}
