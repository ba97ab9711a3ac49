package mutate

import (
	"math/big"
	"slices"
	"strconv"

	"oath/store/lang/core"
)

// constantEdits replaces all that is under the parameters by plain values, and
// by each parameter, which is all there is for a result of a type variable.
func (b *builder) constantEdits(f *core.Func) []edit {
	params, _ := f.Params()
	at, result := bodyOf(f), f.Type
	for range params {
		result = result.(*core.FunType).To
	}
	finder := constantFinder{ctorsOf: b.ctorsOf}
	var edits []edit
	for _, c := range finder.constants(result, maxConstantDepth) {
		edits = append(edits, edit{at, c.term, "body replaced by " + c.description})
	}
	for i, t := range params {
		if core.EqualTypes(t, result) {
			edits = append(edits, edit{at, &core.Var{Index: len(params) - 1 - i}, "body replaced by parameter " + strconv.Itoa(i)})
		}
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
		for _, values := range f.fillings(t.Types, depth-1) {
			all = append(all, constant{&core.Record{Names: t.Names, Values: values}, "a constant record"})
		}
	case *core.DataType:
		data := core.Data{Ctors: f.ctorsOf(t.Hash)}
		for i := 0; i < len(data.Ctors) && len(all) < maxConstants; i++ {
			for _, args := range f.fillings(data.Fields(t, i), depth-1) {
				ctor := &core.Ctor{Data: t.Hash, Index: i, TypeArgs: t.Args, Args: args}
				all = append(all, constant{ctor, "a constant of constructor " + strconv.Itoa(i)})
			}
		}
	}
	return all
}

// afford counts a step for each part of t, and reports whether the limit still holds. Substitution can
// make a type exponentially large, and a constant has to contain it in full.
func (f *constantFinder) afford(t core.Type) bool {
	f.steps++
	return f.steps <= maxConstantSteps && !slices.ContainsFunc(core.TypeParts(t), func(part core.Type) bool { return !f.afford(part) })
}

// fillings returns up to two ways to fill fields of these types: with their
// plainest constants, and with their next plainest.
func (f *constantFinder) fillings(types []core.Type, depth int) [][]core.Term {
	plain, other := make([]core.Term, len(types)), make([]core.Term, len(types))
	for i, t := range types {
		var options []constant
		for shallow := 1; shallow <= depth && len(options) < 2; shallow++ {
			options = f.constants(t, shallow)
		}
		if len(options) == 0 {
			return nil
		}
		plain[i], other[i] = options[0].term, options[min(1, len(options)-1)].term
	}
	if slices.Equal(plain, other) {
		return [][]core.Term{plain}
	}
	return [][]core.Term{plain, other}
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
