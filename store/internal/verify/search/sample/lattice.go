package sample

import (
	"maps"
	"math"
	"math/big"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	spreadSamples = 150
	spreadBits    = 24 // in a large number
	maxReductions = 20_000
)

// Range is an Int that stayed between two small distances from zero on every sample.
type Range struct {
	*logic.Term
	Low, High int64
}

// Spread returns values for the variables that show which numbers stay small.
// An Int that the premises bound ranges over what they allow. The others are all
// near one large number, since premises that matter keep them close together.
func (s *Sampler) Spread(premises, vars []*logic.Term) (envs []Env) {
	env := s.Env(premises, vars)
	if env == nil {
		return nil
	}
	allows := func(v *logic.Term, n int64) bool {
		next := maps.Clone(env)
		next[v] = s.Small(s.Int, n)
		return !slices.ContainsFunc(premises, func(p *logic.Term) bool { return s.Eval(p, next) == s.False })
	}
	ints := rewrite.OfSort(s.Int, vars)
	bounded := rewrite.Filter(ints, func(v *logic.Term) bool { return !allows(v, 1<<spreadBits) && !allows(v, -1<<spreadBits) })
	for range spreadSamples {
		for _, v := range slices.Repeat(bounded, 8) {
			if n := s.Random.Int64N(1 << []int{4, 5, 1 + s.Random.IntN(spreadBits)}[s.Random.IntN(3)]); allows(v, n) {
				env[v] = s.Small(s.Int, n)
			} else if allows(v, -n) {
				env[v] = s.Small(s.Int, -n)
			}
		}
		far, large := maps.Clone(env), s.Random.Int64N(2<<spreadBits)-1<<spreadBits
		for _, v := range ints {
			if !slices.Contains(bounded, v) {
				far[v] = s.Small(s.Int, large+s.Random.Int64N(5)-2)
			}
		}
		envs = append(envs, far)
	}
	return envs
}

// RangeOf reports whether the Int t takes at most width + 1 neighbouring values.
func (s *Sampler) RangeOf(t *logic.Term, envs []Env, width int64) (Range, bool) {
	r := Range{t, math.MaxInt32, math.MinInt32}
	for _, env := range envs {
		value := s.Eval(t, env)
		if value == nil || value.Num.Num().BitLen() > 30 {
			return r, false
		}
		n := value.Num.Num().Int64()
		if r.Low, r.High = min(r.Low, n), max(r.High, n); r.High-r.Low > width {
			return r, false
		}
	}
	return r, len(envs) > 0
}

// NarrowSums returns sums of multiples of the Int terms that take few values, such as
// y/4 − 25·(y/100). It finds them by reducing the lattice of the terms' values.
func (s *Sampler) NarrowSums(terms []*logic.Term, envs []Env, width int64) (sums []Range) {
	var rows [][]float64 // the multiple of each term, and then how far each value is from their mean
	for i, t := range terms {
		values := logic.Map(envs, func(env Env) *logic.Term { return s.Eval(t, env) })
		if slices.Contains(values, nil) {
			continue
		}
		row := logic.Map(values, func(v *logic.Term) float64 { x, _ := v.Num.Float64(); return x })
		ones := slices.Repeat([]float64{1}, len(row))
		subtract(row, dot(row, ones)/float64(len(row)), ones)
		rows = append(rows, append(make([]float64, len(terms)), row...))
		rows[len(rows)-1][i] = 1
	}
	reduceLattice(rows)
	for _, row := range rows {
		var parts []logic.Part
		for i, t := range terms {
			if times := new(big.Rat).SetFloat64(row[i]); times != nil {
				parts = append(parts, logic.Part{Times: times, Monomial: t})
			}
		}
		if r, ok := s.RangeOf(s.Sum(s.Int, parts), envs, width); ok {
			sums = append(sums, r)
		}
	}
	return sums
}

// reduceLattice makes the rows short, by adding whole multiples of each to the others.
// It is the method of Lenstra, Lenstra and Lovász.
func reduceLattice(rows [][]float64) {
	upright := make([][]float64, len(rows)) // each row, less its projections on those before it
	for k, left := 0, maxReductions; k < len(rows) && left > 0; left-- {
		for j := k - 1; j >= 0; j-- {
			subtract(rows[k], math.Round(dot(rows[k], upright[j])/dot(upright[j], upright[j])), rows[j])
		}
		upright[k] = slices.Clone(rows[k])
		var ifSwapped float64
		for _, u := range upright[:k] {
			ifSwapped = dot(upright[k], upright[k])
			subtract(upright[k], dot(upright[k], u)/dot(u, u), u)
		}
		if k > 0 && ifSwapped < 0.9*dot(upright[k-1], upright[k-1]) {
			rows[k], rows[k-1] = rows[k-1], rows[k]
			k--
		} else {
			k++
		}
	}
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func subtract(from []float64, times float64, row []float64) {
	for i := range from {
		from[i] -= times * row[i]
	}
}
