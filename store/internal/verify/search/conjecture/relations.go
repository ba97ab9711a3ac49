package conjecture

import (
	"math"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/search/sample"
)

const (
	maxColumns  = 120
	maxFactors  = 6  // columns that are multiplied with each other
	maxSummands = 14 // columns whose sums bound another
)

// table holds samples on which to see how terms relate.
type table struct {
	*Generator
	premises []*term // which the inputs meet
	envs     []sample.Env
}

// tableOf returns up to n samples that meet the premises.
func (g *Generator) tableOf(n int, premises, vars []*term) *table {
	t := &table{Generator: g, premises: premises}
	for misses := 0; len(t.envs) < n && misses < 3+len(t.envs); {
		if env := g.Env(premises, vars); env != nil {
			t.envs = append(t.envs, env)
		} else {
			misses++
		}
	}
	return t
}

// holds reports whether claim is false on no sample, and true on a third of them.
func (t *table) holds(claim *term) bool {
	return t.agrees(func(i int) (*term, *term) { return t.Eval(claim, t.envs[i]), t.True })
}

// agrees reports whether two values are the same on each sample that has both, and whether a third do.
func (t *table) agrees(values func(sample int) (x, y *term)) bool {
	unknown := 0
	for i := 0; i < len(t.envs) && unknown <= len(t.envs)*2/3; i++ {
		if x, y := values(i); x == nil || y == nil {
			unknown++
		} else if x != y {
			return false
		}
	}
	return unknown < len(t.envs)*2/3
}

// column is a number or a formula with its value on each sample: 1 for true, and NaN where it has
// none. Rounding yields at worst a conjecture that the next test throws out.
type column struct {
	*term
	values []float64
}

func (t *table) column(of *term) column {
	return column{of, logic.Map(t.envs, func(env sample.Env) float64 {
		switch value := t.Eval(of, env); {
		case value == nil:
			return math.NaN()
		case value.Op == logic.Truth:
			return float64(value.Index)
		default:
			x, _ := value.Num.Float64()
			return x
		}
	})}
}

func combine(t *term, x, y column, value func(x, y float64) float64) column {
	c := column{t, make([]float64, len(x.values))}
	for k := range c.values {
		c.values[k] = value(x.values[k], y.values[k])
	}
	return c
}

// gap returns the least and the most by which y exceeds x.
func gap(x, y column) (least, most float64) {
	least, most = math.Inf(1), math.Inf(-1)
	for k, value := range y.values {
		if d := value - x.values[k]; !math.IsNaN(d) {
			least, most = min(least, d), max(most, d)
		}
	}
	return least, most
}

// sums returns x + y and x − y for each two columns.
func (t *table) sums(xs, ys []column) (sums []column) {
	for _, x := range xs {
		for _, y := range rewrite.Filter(ys, func(y column) bool { return y.Sort == x.Sort && y.term != x.term }) {
			sums = append(sums, combine(t.Add(x.term, y.term), x, y, func(x, y float64) float64 { return x + y }),
				combine(t.Sub(x.term, y.term), x, y, func(x, y float64) float64 { return x - y }))
		}
	}
	return sums
}

// bounds returns the valid comparisons of a number with zero and the others, give or take one,
// and with the sums. It leaves out what an earlier one seems to imply.
func (t *table) bounds(x column, others, sums []column, valid func(claim *term) bool) (claims []*term) {
	others = append([]column{t.column(t.Small(x.Sort, 0))}, others...)
	for _, side := range []int64{-1, 1} { // lower bounds, and upper ones
		var known []column
		for i, y := range slices.Concat(others, sums) {
			least, most := gap(x, y)
			if side < 0 {
				least, most = -most, -least
			}
			if y.Sort != x.Sort || rewrite.Contains(y.term, x.term) || least >= most || least < -1 || i >= len(others) && least != 0 {
				continue
			}
			for slack := int64(min(least, 1)); slack >= -1 && (slack == 0 || i < len(others)); slack-- {
				limit := combine(t.Sub(y.term, t.Small(x.Sort, side*slack)), y, y, func(y, _ float64) float64 { return y - float64(side*slack) })
				implied := slices.ContainsFunc(known, func(earlier column) bool {
					least, most := gap(earlier, limit)
					return side > 0 && least >= 0 || side < 0 && most <= 0
				})
				if claim := t.Le(t.Mul(t.Small(x.Sort, side), t.Sub(x.term, limit.term)), t.Small(x.Sort, 0)); !implied && valid(claim) {
					claims, known = append(claims, claim), append(known, limit)
				}
			}
		}
	}
	return claims
}

// compounds returns the products of two of the first columns, and the ways in
// which one commonly limits another, as in the length of a list cut short.
func (t *table) compounds(columns []column) (compounds []column) {
	zero := t.column(t.Small(t.Int, 0))
	least := func(x, y column) column { return combine(t.Ite(t.Le(x.term, y.term), x.term, y.term), x, y, math.Min) }
	excess := func(x, y column) column {
		return combine(t.Ite(t.Le(x.term, y.term), zero.term, t.Sub(x.term, y.term)), x, y, math.Dim)
	}
	for i, x := range rewrite.First(maxFactors, columns) {
		compounds = append(compounds, excess(x, zero))
		for j, y := range rewrite.First(maxFactors, columns) {
			if j <= i {
				compounds = append(compounds, combine(t.Mul(x.term, y.term), x, y, func(x, y float64) float64 { return x * y }))
			}
			if j != i {
				compounds = append(compounds, least(excess(x, zero), y), excess(x, y), excess(x, excess(y, zero)))
			}
		}
	}
	return compounds
}

// fits returns the terms ±x + a·y + b over the columns that equal an Int, the smallest first.
func (t *table) fits(want column, columns []column) (fits []*term) {
	columns = rewrite.Filter(columns, func(c column) bool { return c.Sort == t.Int && !rewrite.Contains(c.term, want.term) })
	for _, rest := range append([]column{want}, t.sums([]column{want}, columns)...) {
		for _, y := range columns {
			if multiple := t.multiple(rest, y); multiple != nil && len(fits) < maxColumns {
				fits = append(fits, t.Add(multiple, t.Sub(want.term, rest.term)))
			}
		}
	}
	slices.SortStableFunc(fits, bySize)
	return rewrite.Unique(fits)
}

func bySize(x, y *term) int { return x.Size - y.Size }

// multiple returns the term a·x + b that has the wanted values, or nil.
func (t *table) multiple(want, x column) *term {
	var slope, offset float64
	known, first := 0, -1
	for k, value := range want.values {
		if math.IsNaN(value + x.values[k]) {
			continue
		} else if known++; first < 0 {
			first, offset = k, value
		} else if run := x.values[k] - x.values[first]; run != 0 && slope == 0 {
			slope = math.Trunc((value - want.values[first]) / run)
			offset -= slope * x.values[first]
		}
		if value != slope*x.values[k]+offset {
			return nil
		}
	}
	if known < len(t.envs)/3 {
		return nil
	}
	return t.Add(t.Mul(t.Small(t.Int, int64(slope)), x.term), t.Small(t.Int, int64(offset)))
}

// relations lists simple claims that hold on every sample, about each of the subjects and
// some of the others. They are equations and bounds for numbers, and implications for formulas.
// If wide is set, a claim may have three terms in it.
func (t *table) relations(subjects, others []*term, wide bool) (claims []*term) {
	var numbers, sums, literals []column
	for _, x := range rewrite.First(maxColumns, rewrite.Unique(slices.Concat(subjects, others))) {
		if x.Sort.Numeric() && x.Open {
			numbers = append(numbers, t.column(x))
		} else if x.Sort != t.Bool {
			continue
		} else if constant := rewrite.Filter([]*term{x, t.Not(x)}, t.holds); constant == nil {
			literals = append(literals, t.column(x), t.column(t.Not(x)))
		} else if slices.Contains(subjects, x) {
			claims = append(claims, constant...)
		}
	}
	if summands := rewrite.First(maxSummands, rewrite.Filter(numbers, func(c column) bool { return len(t.shapes(c.term)) == 0 })); wide {
		sums = t.sums(summands, summands)
	}
	for _, x := range rewrite.Filter(numbers, func(x column) bool { return slices.Contains(subjects, x.term) }) {
		claims = append(claims, t.bounds(x, numbers, sums, func(*term) bool { return true })...)
		for _, value := range rewrite.First(1, t.fits(x, numbers)) {
			claims = append(claims, t.Eq(x.term, value))
		}
	}
	for i := 0; i < len(literals) && slices.Contains(subjects, literals[i-i%2].term); i++ {
		claims = append(claims, t.implications(literals[i], literals[i+1:], wide && len(literals) <= 2*maxSummands)...)
	}
	slices.SortStableFunc(claims, bySize)
	return logic.Map(rewrite.Unique(claims), func(claim *term) *term { return t.Implies(t.And(t.shapes(claim)...), claim) })
}

// implications returns x ⇒ y for the formulas that it seems to imply, and if wide is set,
// x ⇒ y ∨ z where no two of the three would do.
func (t *table) implications(x column, formulas []column, wide bool) (claims []*term) {
	implies := func(x, y column) bool { least, _ := gap(x, y); return least >= 0 }
	for i, y := range formulas {
		if t.Step(); implies(x, y) {
			claims = append(claims, t.Implies(x.term, y.term))
			continue
		}
		for _, z := range rewrite.Filter(formulas[i+1:], func(z column) bool { return wide && !implies(x, z) }) {
			if either := combine(t.Or(y.term, z.term), y, z, math.Max); implies(x, either) && slices.Contains(either.values, 0) {
				claims = append(claims, t.Implies(x.term, either.term))
			}
		}
	}
	return claims
}

// readings lists the numbers and formulas that tell something of the values: themselves, their
// sizes, their constructors and fields, and calls on them.
func (g *Generator) readings(values, extras []*term) (readings []*term) {
	for _, v := range values {
		if readings = append(readings, v); v.Sort.Recursive() {
			readings = append(readings, g.length(v))
		}
		for _, c := range v.Sort.Ctors {
			readings = append(append(readings, g.Is(c, v)), g.Fields(c, v)...)
		}
		readings = append(readings, g.calls(v, extras)...)
	}
	return rewrite.Filter(rewrite.Unique(logic.Map(readings, func(t *term) *term { atom, _ := rewrite.Atom(t); return atom })), isScalar)
}

// calls lists the calls on some data whose other arguments are truth values or among the extras.
func (g *Generator) calls(data *term, extras []*term) (calls []*term) {
	for _, f := range rewrite.Unique(slices.Concat(g.functions, g.observers)) {
		at, all := slices.Index(f.Params, data.Sort), []*term{g.Call(f, g.Vars(f.Params)...)}
		for i, sort := range f.Params {
			options := rewrite.OfSort(sort, rewrite.Unique(append(slices.Clip(extras), g.True, g.False)))
			if i == at {
				options = []*term{data}
			}
			all = slices.Concat(logic.Map(options, func(arg *term) []*term {
				return logic.Map(rewrite.First(maxFactors, all), func(call *term) *term { return g.withArg(call, i, arg) })
			})...)
		}
		if at >= 0 && len(data.Sort.Ctors) > 0 && len(f.Params) <= 3 {
			calls = append(calls, all...)
		}
	}
	return calls
}

func isScalar(t *term) bool { return t.Sort.Numeric() || t.Sort.Kind == logic.BoolSort }

// length returns the size of v, by the claim's own function for it if it has one.
func (g *Generator) length(v *term) *term {
	for _, f := range g.functions {
		if f.Result == g.Int && slices.Equal(f.Params, []*logic.Sort{v.Sort}) && g.seemsTrue(g.Eq(g.Call(f, v), g.Size(v))) {
			return g.Call(f, v)
		}
	}
	return g.Size(v)
}
