package mutate

import (
	"crypto/sha256"
	"math/big"
	"slices"
	"strconv"

	"oath/store/lang/core"
)

// subject is the scored function, or a callee that is mutated in its stead.
type subject struct {
	hash   core.Hash
	def    *core.Func
	caller *subject // nil for the scored function
}

// link makes each function, from the subject up to the scored one, call the
// changed version of the one below it. Properties are left alone: they are the
// specification, and one that tests only the callee must kill nothing.
func (v *variant) link(of *subject) {
	def := v.Def
	for {
		encoded := core.Encode(def)
		v.cost += byteCost * int64(len(encoded))
		v.scored, v.Hash = def, sha256.Sum256(encoded)
		if of.caller == nil {
			return
		}
		if v.callees == nil {
			v.callees = map[core.Hash]*core.Func{}
		}
		v.callees[v.Hash] = def
		def, of = withBody(of.caller.def, redirect(of.caller.def.Body, of.hash, v.Hash)), of.caller
	}
}

func redirect(t core.Term, from, to core.Hash) core.Term {
	if ref, ok := t.(*core.Ref); ok && ref.Hash == from {
		return &core.Ref{Hash: to, TypeArgs: ref.TypeArgs}
	}
	kids := slices.Clone(core.Children(t))
	for i, kid := range kids {
		kids[i] = redirect(kid, from, to)
	}
	return core.WithChildren(t, kids)
}

// addIndirect builds constant bodies, and then the mutants of each callee. It
// looks through a callee that has none to the callees of that.
func (b *builder) addIndirect(root *subject) {
	b.add(root, slices.Values(b.constantEdits(root.def)))
	visited := map[core.Hash]bool{}
	for callers := []*subject{root}; len(callers) > 0 && b.err() == nil; callers = callers[1:] {
		core.Walk(callers[0].def.Body, func(t core.Term) {
			ref, ok := t.(*core.Ref)
			if !ok || visited[ref.Hash] {
				return
			}
			visited[ref.Hash] = true
			def, err := core.Load[*core.Func](b.src, ref.Hash)
			if err != nil {
				b.src.err = err
				return
			}
			callee, before := &subject{ref.Hash, def, callers[0]}, len(b.variants)+b.unbuilt
			if b.add(callee, b.edits(def)); len(b.variants)+b.unbuilt == before && b.unbuilt == 0 {
				callers = append(callers, callee)
			}
		})
	}
}

// constantEdits replaces all that is under the parameters by plain values.
func (b *builder) constantEdits(f *core.Func) []edit {
	at, result := &site{term: f.Body}, f.Type
	for lam, ok := at.term.(*core.Lam); ok; lam, ok = at.term.(*core.Lam) {
		at, result = &site{term: lam.Body, parent: at}, result.(*core.FunType).To
	}
	finder := constantFinder{ctorsOf: b.ctorsOf}
	var edits []edit
	for _, c := range finder.constants(result, maxConstantDepth) {
		edits = append(edits, edit{at, c.term, "body replaced by " + c.description})
	}
	return edits
}

const (
	maxConstantDepth = 6
	maxConstantSteps = 2000
	maxConstants     = 8
)

type constant struct {
	term        core.Term
	description string
}

type constantFinder struct {
	ctorsOf func(core.Hash) [][]core.Type
	steps   int
}

// constants returns a few closed terms of type t, plainest first. A type
// variable has none.
func (f *constantFinder) constants(t core.Type, depth int) []constant {
	if depth == 0 || !f.afford(t) {
		return nil
	}
	var all []constant
	switch t := t.(type) {
	case core.Base:
		return scalars(t)
	case *core.FunType:
		for _, c := range f.constants(t.To, depth) {
			all = append(all, constant{&core.Lam{Param: t.From, Body: c.term}, "a function that returns " + c.description})
		}
	case *core.RecordType:
		if values, ok := f.plainest(t.Types, depth-1); ok {
			all = append(all, constant{&core.Record{Names: t.Names, Values: values}, "a constant record"})
		}
	case *core.DataType:
		data := core.Data{Ctors: f.ctorsOf(t.Hash)}
		for i := 0; i < len(data.Ctors) && len(all) < maxConstants; i++ {
			if args, ok := f.plainest(data.Fields(t, i), depth-1); ok {
				ctor := &core.Ctor{Data: t.Hash, Index: i, TypeArgs: t.Args, Args: args}
				all = append(all, constant{ctor, "a constant of constructor " + strconv.Itoa(i)})
			}
		}
	}
	return all
}

// afford takes a step for each part of t. Substitution can make a type
// exponentially large, and a constant has to spell it out.
func (f *constantFinder) afford(t core.Type) bool {
	f.steps++
	return f.steps <= maxConstantSteps && !slices.ContainsFunc(core.TypeParts(t), func(part core.Type) bool { return !f.afford(part) })
}

// plainest returns the constant with the fewest parts for each of some types.
func (f *constantFinder) plainest(types []core.Type, depth int) ([]core.Term, bool) {
	terms := make([]core.Term, len(types))
	for i, t := range types {
		var options []constant
		for shallow := 1; shallow <= depth && len(options) == 0; shallow++ {
			options = f.constants(t, shallow)
		}
		if len(options) == 0 {
			return nil, false
		}
		terms[i] = options[0].term
	}
	return terms, true
}

func scalars(t core.Base) []constant {
	if t == core.Bool {
		return []constant{{&core.BoolLit{}, "false"}, {&core.BoolLit{Value: true}, "true"}}
	}
	var all []constant
	for _, n := range []int64{0, 1, -1} {
		c := constant{&core.IntLit{Value: big.NewInt(n)}, strconv.FormatInt(n, 10)}
		switch t {
		case core.Rat:
			c.term = &core.RatLit{Value: big.NewRat(n, 1)}
		case core.Float:
			c.term = &core.FloatLit{Value: float64(n)}
		}
		all = append(all, c)
	}
	return all
}
