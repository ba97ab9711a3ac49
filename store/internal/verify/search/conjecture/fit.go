package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	maxColumns = 120
	maxFactors = 6
)

// column is an Int term with its values. They may overflow, which at worst
// yields a conjecture that the next test throws out.
type column struct {
	*term
	values [samples]int64
}

func columnOf(e *entry) (column, bool) {
	c := column{term: e.term}
	for i, v := range e.values {
		if v == nil {
			return c, false
		}
		c.values[i] = v.Num.Num().Int64()
	}
	return c, true
}

// columns lists the bank's integers that are no sums, those among the target's
// pieces, and the sizes of its variables.
func (b *bank) columns(target *term) (columns []column) {
	entries := b.upTo(b.Int, maxBankSize)
	entries = entries[:min(len(entries), maxColumns)]
	more := b.pieces(target)
	if rewrite.Has(func(t *term) bool { return t.Op == logic.Call && t.Func.Kind == logic.Size }, target) {
		more = append(more, logic.Map(rewrite.Filter(rewrite.Vars(target), func(v *term) bool { return v.Sort.Recursive() }), b.Size)...)
	}
	for _, t := range more {
		entries = append(entries, new(b.entry(t)))
	}
	for _, e := range entries {
		if c, ok := columnOf(e); ok && e.Open && e.Op != logic.Add && e.Op != logic.Scale && !rewrite.Contains(e.term, target) {
			columns = append(columns, c)
		}
	}
	return columns
}

// compounds returns the products of two of the simplest columns, and the ways in
// which one commonly limits another, as in the length of a list cut short.
func (b *bank) compounds(columns []column) (compounds []column) {
	combine := func(t *term, x, y column, value func(x, y int64) int64) column {
		c := column{term: t}
		for k := range samples {
			c.values[k] = value(x.values[k], y.values[k])
		}
		return c
	}
	least := func(x, y column) column {
		return combine(b.Ite(b.Le(x.term, y.term), x.term, y.term), x, y, func(x, y int64) int64 { return min(x, y) })
	}
	excess := func(x, y column) column {
		t := b.Ite(b.Le(x.term, y.term), b.Small(b.Int, 0), b.Sub(x.term, y.term))
		return combine(t, x, y, func(x, y int64) int64 { return max(x-y, 0) })
	}
	zero, simple := column{term: b.Small(b.Int, 0)}, columns[:min(len(columns), maxFactors)]
	for i, x := range simple {
		compounds = append(compounds, excess(x, zero))
		for j, y := range simple {
			if j <= i {
				compounds = append(compounds, combine(b.Mul(x.term, y.term), x, y, func(x, y int64) int64 { return x * y }))
			}
			if j != i {
				compounds = append(compounds, least(excess(x, zero), y), excess(x, y), excess(x, excess(y, zero)))
			}
		}
	}
	return compounds
}

// fits returns sums of one or two wanted integers and a constant that agree with
// the target, the smallest first.
func (b *bank) fits(target entry, wanted func(*term) bool) (fits []*term) {
	want, ok := columnOf(&target)
	if !ok {
		return nil
	}
	offer := func(t *term) {
		if t != nil && len(fits) < maxColumns {
			fits = append(fits, t)
		}
	}
	columns := rewrite.Filter(b.columns(target.term), func(c column) bool { return wanted(c.term) })
	columns = append(columns, b.compounds(columns)...)
	for i, x := range columns {
		offer(b.multiple(want.values, x))
		for _, sign := range []int64{1, -1} {
			rest := want.values
			for k := range rest {
				rest[k] -= sign * x.values[k]
			}
			for j, y := range columns {
				if t := b.multiple(rest, y); t != nil && j != i {
					offer(b.Add(t, b.Mul(b.Small(b.Int, sign), x.term)))
				}
			}
		}
	}
	slices.SortStableFunc(fits, func(x, y *term) int { return x.Size - y.Size })
	return rewrite.Unique(fits)
}

// multiple returns the term a×x + b that has the wanted values, or nil.
func (b *bank) multiple(want [samples]int64, x column) *term {
	var slope int64
	for k := range samples {
		if run := x.values[k] - x.values[0]; run != 0 {
			slope = (want[k] - want[0]) / run
			break
		}
	}
	offset := want[0] - slope*x.values[0]
	for k := range samples {
		if want[k] != slope*x.values[k]+offset {
			return nil
		}
	}
	return b.Add(b.Mul(b.Small(b.Int, slope), x.term), b.Small(b.Int, offset))
}

// sumBounds returns comparisons of the target with a simple number plus a call that
// hold on every sample, and are tight on some.
func (b *bank) sumBounds(target entry) (claims []*term) {
	if target.Sort != b.Int {
		return nil
	}
	want, ok := columnOf(&target)
	columns := rewrite.Filter(b.columns(target.term), func(c column) bool { return ok && c.Size <= smallSize && !b.callsOnConstant(c.term, target.term) })
	for _, x := range rewrite.Filter(columns, func(c column) bool { return c.Func != target.Func }) {
		for _, y := range rewrite.Filter(columns, func(c column) bool { return rewrite.IsRecursive(c.term) && c.Func != target.Func }) {
			for _, sign := range []int64{1, -1} {
				gaps := make([]int64, samples)
				for k := range gaps {
					gaps[k] = x.values[k] + sign*y.values[k] - want.values[k]
				}
				sum := b.Add(x.term, b.Mul(b.Small(b.Int, sign), y.term))
				if low, high := slices.Min(gaps), slices.Max(gaps); low == 0 && high > 0 {
					claims = append(claims, b.Le(target.term, sum))
				} else if low < 0 && high == 0 {
					claims = append(claims, b.Le(sum, target.term))
				}
			}
		}
	}
	return rewrite.Unique(claims)
}
