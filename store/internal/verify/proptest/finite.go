package proptest

// A few examples say all that there is to say of a type that has few values.

import (
	"context"
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// joinExamples makes general the examples that between them constrain the function
// at every argument. Tests take no part, as they are not proven.
func (s *suite) joinExamples(ctx context.Context, results []Result) error {
	isExample := func(r Result) bool { return r.Scope == Example && r.Kind != core.Test }
	if s.body.TypeVars > 0 || !slices.ContainsFunc(results, isExample) {
		return nil
	}
	params, _ := core.Signature(s.body.Type, -1)
	all := NewGenerator(s.program, nil, nil).count(params)
	covered, spend := map[uint64]bool{}, allow(s.budget/8)
	for i := 0; i < len(results) && all <= fewArguments && len(covered) < all; i++ {
		if !isExample(results[i]) {
			continue
		}
		prop, err := s.withoutUnmetClaims(ctx, i, spend)
		if err != nil {
			return err
		}
		p, err := s.newProbe(ctx, i, prop, spend)
		if err != nil {
			return err
		}
		p.spent, p.wanted, p.accepts = covered, all-len(covered), p.constrains
		p.search()
		if p.close(); p.err != nil {
			return p.err
		}
	}
	for i, r := range results {
		if isExample(r) && all <= fewArguments && len(covered) == all {
			results[i].Scope = General
		}
	}
	return nil
}

// isRoundTrip reports whether the property's one variable is of a datatype with few values,
// and the function must recover each of them from arguments of other types.
func (p *probe) isRoundTrip() bool {
	binders := p.prop.Binders[:p.own]
	params, _ := core.Signature(p.body.Type, p.arity)
	if len(binders) != 1 || p.gen.binders[0].kind != eval.KindData || slices.Contains(core.TypeDeps(params...), p.gen.binders[0].hash) {
		return false
	}
	values := p.gen.count(binders)
	if values < 2 || values > fewArguments {
		return false
	}
	recovered := map[uint64]bool{}
	p.spent, p.found, p.wanted = map[uint64]bool{}, 0, min(values, GeneralWitnesses)
	p.accepts = func(c call, input []eval.Value, fuel int64) bool {
		value, result := p.digest(input[:1], true), slot{at: &c.result, shape: p.gen.binders[p.own+c.instance]}
		if left := maxDigested; recovered[value] || p.gen.walkFrom(result, func(s slot) bool {
			left--
			return left > 0 && (s.shape != p.gen.binders[0] || p.digest([]eval.Value{*s.at}, true) != value)
		}) || left == 0 {
			return false
		}
		recovered[value] = p.constrains(c, input, fuel)
		return recovered[value]
	}
	p.search()
	return p.found >= p.wanted
}

// countCalls counts as a witness each call of the last run that is accepted.
func (p *probe) countCalls(input []eval.Value, fuel int64) {
	for _, c := range p.calls {
		if !p.spent[c.exact] && p.accepts(c, input, fuel) {
			p.found++
		}
	}
}

// count is tuples for types.
func (g *Generator) count(types []core.Type) int {
	shapes := make([]*shape, len(types))
	for i, t := range types {
		shapes[i] = g.shapeOf(t, nil)
	}
	return g.tuples(shapes, nil)
}

// tuples counts the ways to choose a value of each shape, up to one more than fewArguments.
func (g *Generator) tuples(shapes, within []*shape) int {
	const many, deepest = fewArguments + 1, 8
	product := 1
	for _, s := range shapes {
		values := many
		switch g.shaped++; {
		case s == boolShape:
			values = 2
		case len(within) == deepest || g.shaped > maxShaped/2 || slices.Contains(within, s):
		case s.kind == eval.KindRecord:
			values = g.tuples(s.parts, append(within, s))
		case s.kind == eval.KindData:
			values = 0
			for i := 0; i < len(s.forms) && values < many; i++ {
				values += g.tuples(g.ctorFields(s, i), append(within, s))
			}
		}
		if product *= values; product >= many {
			return many
		}
	}
	return product
}
