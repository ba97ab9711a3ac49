package compile

// This file makes the cases of the generated tests: seeded arguments, and what
// the evaluator returns for them.

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

const (
	caseFuel = 50_000
	// maxCaseNodes and maxCaseBits keep a case short enough to read.
	maxCaseNodes = 120
	maxCaseBits  = 512
	// notText is the error for a Str that no string of the target can hold.
	notText = "a Str holds a number that is not a Unicode scalar value"
)

// sample is a value as a closed term. A function's body is a parameter, a value,
// or a choice of two by whether its first argument is below a number.
type sample struct {
	term core.Term
	typ  core.Type
}

// testCase is a call of an export, with Int for each type variable.
type testCase struct {
	args []sample
	// more are the arguments of the function that the call returns.
	more []sample
	// want has no term if the result holds a function, or if the call fails with fault.
	want  sample
	fault string
}

func allInts(count int) []core.Type { return slices.Repeat([]core.Type{core.Int}, count) }

// Def implements core.Source for the IDs of datatypes.
func (p *program) Def(id core.Hash) (core.Def, error) {
	if d := p.datatypes[id]; d != nil {
		return d.def, nil
	}
	return nil, fmt.Errorf("no datatype has the ID %s", id.Short())
}

func (p *program) sample(ctx context.Context, src core.Source) error {
	engine, machine := eval.NewProgram(src), eval.NewMachine(ctx)
	defer machine.Close()
	for _, e := range p.exports {
		s := &sampler{program: p, engine: engine, machine: machine,
			Rand: rand.New(rand.NewPCG(p.Seed, binary.BigEndian.Uint64(e.def.Hash[:])))}
		core.Walk(e.def.Def.(*core.Func).Body, func(t core.Term) {
			if n, ok := t.(*core.IntLit); ok && n.Value.BitLen() < maxCaseBits {
				s.constants = append(s.constants, n.Value)
			}
		})
		for try := 0; try < 4*p.Cases && len(e.cases) < p.Cases && (try == 0 || len(e.params) > 0); try++ {
			c, err := s.testCase(e)
			if err != nil && !eval.IsLimit(err) {
				return err
			} else if c != nil {
				e.cases = append(e.cases, *c)
			}
		}
	}
	return nil
}

type sampler struct {
	*program
	*rand.Rand
	engine    *eval.Program
	machine   *eval.Machine
	constants []*big.Int
	// edges says whether this case draws numbers from the ends of machine types.
	edges bool
	steps int
}

// testCase returns nil if it drew no usable case.
func (s *sampler) testCase(e *export) (*testCase, error) {
	s.edges, s.steps = s.IntN(2) == 0, 0
	typeArgs := allInts(e.fn.typeVars)
	var term core.Term = &core.Ref{Hash: e.def.Hash, TypeArgs: typeArgs}
	c := &testCase{want: sample{typ: core.Subst(e.call.typ, typeArgs)}}
	var value eval.Value
	run := func(types []core.Type) (args []sample, err error) {
		for _, t := range types {
			arg := s.draw(t, 4)
			if arg == nil {
				return nil, eval.ErrWork
			}
			args, term = append(args, sample{arg, t}), &core.App{Fn: term, Arg: arg}
		}
		code, err := s.engine.Code(nil, 0, term)
		if err == nil {
			value, err = s.machine.Run(code, caseFuel)
		}
		return args, err
	}
	var err error
	c.args, err = run(mapped(e.params, func(v *variable) core.Type { return core.Subst(v.typ, typeArgs) }))
	if more, result := core.Signature(c.want.typ, -1); err == nil && len(more) > 0 {
		c.more, err = run(more)
		c.want.typ = result
	}
	if eval.IsFault(err) {
		c.fault = err.Error()
		return c, nil
	} else if err != nil {
		return nil, err
	}
	s.steps = 0
	text := s.allText(value, c.want.typ)
	switch {
	case s.steps > maxCaseNodes:
		return nil, nil
	case !text:
		c.fault = notText
	case !anyType([]core.Type{c.want.typ}, s.holdsFunction):
		c.want.term, err = eval.Term(value, c.want.typ, s.program)
	}
	return c, err
}

// allText reports whether each Str in v is text. It counts v's size in steps, and stops at the limit.
func (s *sampler) allText(v eval.Value, t core.Type) bool {
	var types []core.Type
	text := true
	switch t := t.(type) {
	case core.Base:
		if t == core.Int && v.Int().BitLen() > maxCaseBits || t == core.Rat && v.Rat().Num().BitLen()+v.Rat().Denom().BitLen() > 4*maxCaseBits {
			s.steps += maxCaseNodes
		}
	case *core.RecordType:
		types = t.Types
	case *core.DataType:
		d := s.datatypes[t.Hash]
		if types = d.def.Fields(t, v.Ctor()); d.isStr() && len(types) > 0 {
			_, text = textOf([]core.Term{&core.IntLit{Value: v.Fields()[0].Int()}})
		}
	}
	for i, field := range types {
		if s.steps++; s.steps <= maxCaseNodes && !s.allText(v.Fields()[i], field) {
			text = false
		}
	}
	return text
}

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

func (s *sampler) integer() *big.Int {
	near := big.NewInt(s.Int64N(3) - 1)
	switch kind := s.IntN(4); {
	case kind == 0 && len(s.constants) > 0:
		return near.Add(near, pick(s.Rand, s.constants...))
	case kind >= 2 && s.edges:
		near.Add(near, new(big.Int).Lsh(big.NewInt(1), pick[uint](s.Rand, 31, 32, 53, 53, 62, 63, 63, 64)))
		return near.Mul(near, big.NewInt(pick[int64](s.Rand, 1, -1)))
	}
	return big.NewInt(s.Int64N(13) - 3)
}

// draw returns a value of type t, or nil if it found none that is small.
func (s *sampler) draw(t core.Type, size int) core.Term {
	if s.steps++; s.steps > maxCaseNodes {
		return nil
	}
	switch t := t.(type) {
	case *core.FunType:
		return s.drawFunction(t, size)
	case *core.RecordType:
		if values, ok := s.drawAll(t.Types, size); ok {
			return &core.Record{Names: t.Names, Values: values}
		}
		return nil
	case *core.DataType:
		return s.drawData(t, size)
	}
	switch t {
	case core.Int:
		return &core.IntLit{Value: s.integer()}
	case core.Rat:
		den := s.integer()
		return &core.RatLit{Value: new(big.Rat).SetFrac(s.integer(), den.SetBit(den.Abs(den), s.IntN(2), 1))}
	case core.Float:
		if s.edges {
			return &core.FloatLit{Value: pick(s.Rand, 0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 0.1, 1<<53, 1<<63, -(1 << 63), math.MaxFloat64, math.SmallestNonzeroFloat64)}
		}
		return &core.FloatLit{Value: float64(s.IntN(41)-20) / 4}
	}
	return &core.BoolLit{Value: s.IntN(2) == 0}
}

func (s *sampler) drawAll(types []core.Type, size int) ([]core.Term, bool) {
	terms := mapped(types, func(t core.Type) core.Term { return s.draw(t, size) })
	return terms, !slices.Contains(terms, nil)
}

func (s *sampler) drawData(t *core.DataType, size int) core.Term {
	d := s.datatypes[t.Hash]
	ctor := &core.Ctor{Data: d.shape.hash, TypeArgs: t.Args, Index: s.IntN(len(d.def.Ctors))}
	if size <= 0 && d.shape.null >= 0 {
		ctor.Index = d.shape.null
	} else if ctor.Index == d.shape.null && d.shape.recursive {
		ctor.Index = s.IntN(len(d.def.Ctors))
	}
	var ok bool
	if ctor.Args, ok = s.drawAll(d.def.Fields(t, ctor.Index), size-1); !ok {
		return nil
	}
	if d.isStr() && len(ctor.Args) > 0 {
		if _, text := textOf(ctor.Args[:1]); !text || s.IntN(4) > 0 {
			ctor.Args[0] = &core.IntLit{Value: big.NewInt(int64(pick(s.Rand, []rune("aab ,0Z\"é€😀")...)))}
		}
	}
	return ctor
}

func (s *sampler) drawFunction(t *core.FunType, size int) core.Term {
	params, result := core.Signature(t, -1)
	// An argument that the target cannot hold would fail on its way to the function.
	if slices.ContainsFunc(params, func(t core.Type) bool { return s.mayHoldStr(t) }) && s.edges {
		return nil
	}
	answer := func() core.Term {
		if i := s.IntN(len(params)); core.EqualTypes(params[i], result) && s.IntN(3) > 0 {
			return &core.Var{Index: len(params) - 1 - i}
		}
		return s.draw(result, size-2)
	}
	body := answer()
	if params[0] == core.Int && body != nil {
		first, other := &core.Var{Index: len(params) - 1}, answer()
		if other == nil {
			return nil
		}
		body = &core.If{Cond: &core.Prim{Op: core.OpLess, Args: []core.Term{first, &core.IntLit{Value: s.integer()}}}, Then: body, Else: other}
	}
	for i := len(params) - 1; i >= 0 && body != nil; i-- {
		body = &core.Lam{Param: params[i], Body: body}
	}
	return body
}

func (s *sampler) mayHoldStr(t core.Type) bool {
	return anyType([]core.Type{t}, func(t core.Type) bool {
		data, ok := t.(*core.DataType)
		return ok && s.datatypes[data.Hash].isStr()
	})
}

// functionSample is the parts of a sample of a function.
type functionSample struct {
	params []core.Type
	result core.Type
	// bound is nil, or a number below which the first argument gives the first answer.
	bound   core.Term
	answers []core.Term
}

func (v sample) function() (f functionSample) {
	f.params, f.result = core.Signature(v.typ, -1)
	body := v.term
	for range f.params {
		body = body.(*core.Lam).Body
	}
	f.answers = []core.Term{body}
	if choice, ok := body.(*core.If); ok {
		f.bound, f.answers = choice.Cond.(*core.Prim).Args[1], []core.Term{choice.Then, choice.Else}
	}
	return f
}

// spell returns the answers in a target whose parameters are p0, p1 and so on.
func (f functionSample) spell(literal func(sample) string) []string {
	return mapped(f.answers, func(answer core.Term) string {
		if param, ok := answer.(*core.Var); ok {
			return fmt.Sprint("p", len(f.params)-1-param.Index)
		}
		return literal(sample{answer, f.result})
	})
}

// parts returns the fields of a record or a constructor, or the items of a List.
func (p *program) parts(v sample) (parts []sample) {
	switch t := v.typ.(type) {
	case *core.RecordType:
		for i, value := range v.term.(*core.Record).Values {
			parts = append(parts, sample{value, t.Types[i]})
		}
	case *core.DataType:
		d, ctor := p.datatypes[t.Hash], v.term.(*core.Ctor)
		if d.isList() {
			items, _ := chain(ctor)
			return mapped(items, func(item core.Term) sample { return sample{item, t.Args[0]} })
		}
		for i, field := range d.def.Fields(t, ctor.Index) {
			parts = append(parts, sample{ctor.Args[i], field})
		}
	}
	return parts
}

// text returns a sample of a Str.
func (v sample) text() string {
	items, _ := chain(v.term)
	text, _ := textOf(items)
	return text
}
