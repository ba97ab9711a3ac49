package conjecture

import (
	"fmt"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const (
	samples      = 20
	maxBankSize  = 6    // symbols in a term of the bank
	maxBankTries = 1500 // terms tried for it
	maxTries     = 6000 // terms tried against one target
	smallSize    = 4
	maxValueSize = 40
	maxEquals    = 3
	bankFuel     = 60
	maxBankSteps = 200_000 // to fill it, and for each target
	maxTested    = 12
)

// entry is a term with its value on each of a bank's samples, nil if unknown.
type entry struct {
	*term
	values [samples]*term
}

// bank holds small terms over some variables: one for each way to behave.
type bank struct {
	*table
	builders []builder
	entries  map[sortAndSize][]*entry
	seen     map[[samples]*term]bool
}

type sortAndSize struct {
	sort *logic.Sort
	size int
}

// builder makes a term from others.
type builder struct {
	params []*logic.Sort
	shape  *term // with the variables 0, 1, … for those
	// largest, if not zero, is the size beyond which it is not used in a bank.
	largest int
}

func (g *Generator) bank(premises, vars, closures []*term) *bank {
	leaves := rewrite.Unique(slices.Concat(g.leaves(vars), closures, g.closures))
	key := fmt.Sprint(logic.Map(slices.Concat(leaves, premises), func(t *term) int { return t.ID }))
	if b := g.banks[key]; b != nil {
		return b
	}
	b := &bank{table: g.tableOf(samples, premises, vars), builders: g.builders(leaves), entries: map[sortAndSize][]*entry{}, seen: map[[samples]*term]bool{}}
	for _, t := range append(leaves, g.True, g.False, g.Small(g.Int, 0), g.Small(g.Int, 1)) {
		b.keep(b.entry(t), 1)
	}
	tries, end := maxBankTries, g.Steps+maxBankSteps
	for size := 1; size <= maxBankSize && g.Steps < end; size++ {
		for _, f := range b.builders {
			// Each builder gets a share, so that none is crowded out.
			share := max(tries/len(b.builders), 0)
			b.tuples(f.params, size-1, nil, func(args []*entry) bool {
				if share--; share < 0 || f.largest != 0 && size > f.largest {
					return false
				}
				tries--
				b.keep(b.apply(f, args), size)
				return true
			})
		}
		tries += maxBankTries / 3
	}
	g.banks[key] = b
	return b
}

// builders lists the functions, constructors and operators that terms may use.
func (g *Generator) builders(leaves []*term) (builders []builder) {
	add := func(h logic.Head, params []*logic.Sort, largest int) {
		builders = append(builders, builder{params, g.Make(h, g.Vars(params)...), largest})
	}
	sorts := logic.Map(leaves, func(t *term) *logic.Sort { return t.Sort })
	// A function that only wraps recursive ones says nothing that they cannot.
	functions := rewrite.Filter(g.functions, func(f *logic.Func) bool { return len(f.Sites) > 0 || !rewrite.Has(rewrite.IsRecursive, f.Body) })
	for _, f := range rewrite.First(maxFunctions, functions) {
		add(logic.Head{Op: logic.Call, Func: f}, f.Params, 0)
		sorts = append(append(sorts, f.Params...), f.Result)
	}
	for _, s := range rewrite.Unique(sorts) {
		for _, c := range s.Ctors {
			add(logic.Head{Op: logic.Construct, Ctor: c}, c.Fields, 0)
			for i := range c.Fields {
				if len(s.Ctors) == 1 {
					add(logic.Head{Op: logic.Select, Ctor: c, Index: int64(i)}, []*logic.Sort{s}, 0)
				}
			}
		}
		pair, x, y := []*logic.Sort{s, s}, g.Var(0, s), g.Var(1, s)
		switch s.Kind {
		case logic.FunSort:
			add(logic.Head{Op: logic.Apply}, []*logic.Sort{s, s.Args[0]}, 0)
		case logic.BoolSort:
			builders = append(builders, builder{pair, g.And(x, y), 1}, builder{pair, g.Or(x, y), 1}, builder{pair[:1], g.Not(x), 1})
		case logic.IntSort, logic.RatSort:
			add(logic.Head{Op: logic.Add}, pair, 3)
			builders = append(builders, builder{pair, g.Sub(x, y), 4})
			add(logic.Head{Op: logic.Le}, pair, 3)
		}
		if s.Comparable() && s != g.Bool {
			add(logic.Head{Op: logic.Eq}, pair, 3)
		}
	}
	return builders
}

func (b *bank) entry(t *term) entry {
	e := entry{term: t}
	for i, env := range b.envs {
		e.values[i] = b.Eval(t, env)
	}
	return e
}

// deny returns the facts that contradict each other if claim holds.
func (b *bank) deny(claim *term) []*term { return append(slices.Clip(b.premises), b.Not(claim)) }

// valid reports whether claim seems to follow from the bank's premises.
func (b *bank) valid(claim *term) bool {
	return claim != b.True && b.holds(claim) && b.contradictory(b.deny(claim))
}

func (b *bank) keep(e entry, size int) {
	if !b.seen[e.values] && b.agrees(func(i int) (*term, *term) { return e.values[i], e.values[i] }) {
		at := sortAndSize{e.Sort, size}
		b.seen[e.values], b.entries[at] = true, append(b.entries[at], &e)
	}
}

// tuples visits the ways to pick entries of these sorts with this total size,
// until visit returns false.
func (b *bank) tuples(sorts []*logic.Sort, size int, picked []*entry, visit func([]*entry) bool) bool {
	if len(sorts) == 0 {
		return size != 0 || visit(picked)
	}
	for first := 1; first <= min(size-len(sorts)+1, maxBankSize); first++ {
		if len(sorts) == 1 && first != size {
			continue
		}
		for _, e := range b.entries[sortAndSize{sorts[0], first}] {
			if b.Step(); !b.tuples(sorts[1:], size-first, append(picked, e), visit) {
				return false
			}
		}
	}
	return true
}

func (b *bank) apply(f builder, args []*entry) entry {
	e := entry{term: b.build(f, args)}
	for i := range b.envs {
		e.values[i] = b.value(f, args, i)
	}
	return e
}

func (b *bank) value(f builder, args []*entry, sample int) *term {
	values := make([]*term, len(args))
	for i, arg := range args {
		if values[i] = arg.values[sample]; values[i] == nil || values[i].Size > maxValueSize {
			return nil
		}
	}
	return b.EvalWith(bankFuel, f.shape, values)
}

func (b *bank) build(f builder, args []*entry) *term {
	return b.Subst(f.shape, logic.Map(args, func(e *entry) *term { return e.term }))
}

// upTo lists the terms of a sort up to a size, the smallest first.
func (b *bank) upTo(s *logic.Sort, limit int) (all []*term) {
	for size := 1; size <= limit; size++ {
		all = append(all, logic.Map(b.entries[sortAndSize{s, size}], func(e *entry) *term { return e.term })...)
	}
	return all
}

// numbers lists the bank's numbers up to a size that are no sums, and those among the target's
// pieces. If the target has sizes in it, it adds those of its variables.
func (b *bank) numbers(target *term, limit int) []*term {
	all := append(rewrite.First(maxColumns, b.upTo(target.Sort, limit)), b.pieces(target)...)
	if rewrite.Has(func(t *term) bool { return t.Op == logic.Call && t.Func.Kind == logic.Size }, target) {
		all = append(all, logic.Map(rewrite.Filter(rewrite.Vars(target), func(v *term) bool { return v.Sort.Recursive() }), b.Size)...)
	}
	return rewrite.Filter(all, func(t *term) bool {
		return t.Open && t.Op != logic.Add && t.Op != logic.Scale && !rewrite.Contains(t, target)
	})
}

// equals returns the smallest terms that seem to equal a pattern and are simpler than it: a leaf, a
// sum, two of its pieces put together, or something of up to this size that is built from the bank.
func (b *bank) equals(pattern *term, limit int) (found []*term) {
	target, left := b.entry(pattern), maxTested
	offer := func(t *term) {
		if left > 0 && (limit > pattern.Size || t.Size <= limit) && b.simpler(t, pattern) && !slices.Contains(found, t) {
			if left--; b.valid(b.Eq(pattern, t)) {
				found = append(found, t)
			}
		}
	}
	try := func(f builder, args ...*entry) {
		if left > 0 && b.agrees(func(i int) (*term, *term) { return b.value(f, args, i), target.values[i] }) {
			offer(b.build(f, args))
		}
	}
	for _, e := range b.entries[sortAndSize{pattern.Sort, 1}] {
		try(builder{shape: b.Var(0, e.Sort)}, e)
	}
	if pattern.Sort == b.Int && limit > pattern.Size && len(b.envs) > 0 {
		columns := logic.Map(rewrite.Filter(b.numbers(pattern, maxBankSize), func(t *term) bool { return b.simpler(t, pattern) }), b.column)
		for _, t := range b.fits(b.column(pattern), append(columns, b.compounds(columns)...)) {
			if len(found) == 0 {
				offer(t)
			}
		}
	}
	builders := rewrite.Filter(b.builders, func(f builder) bool { return f.shape.Sort == pattern.Sort })
	end := b.Steps + maxBankSteps
	for size, tries := 1, maxTries; size <= limit && len(found) == 0 && tries > 0 && b.Steps < end; size++ {
		for _, f := range builders {
			share := maxTries / len(builders)
			b.tuples(f.params, size-1, nil, func(args []*entry) bool {
				try(f, args...)
				share, tries = share-1, tries-1
				return share > 0 && len(found) < maxEquals
			})
		}
	}
	pieces, numbers := b.pieces(pattern), rewrite.OfSort(b.Int, rewrite.Vars(pattern))
	for _, x := range numbers {
		for _, y := range numbers {
			pieces = append(pieces, b.Lt(x, y), b.Le(x, y), b.Eq(x, y))
		}
	}
	entries := logic.Map(rewrite.Unique(pieces), func(t *term) *entry { return new(b.entry(t)) })
	left = maxTested
	for _, f := range builders {
		for _, x := range entries {
			for _, y := range entries {
				if len(found) == 0 && slices.Equal(f.params, []*logic.Sort{x.Sort, y.Sort}) {
					try(f, x, y)
				}
			}
		}
	}
	return found
}

// leaves lists values, each followed by its fields if it is a record.
func (g *Generator) leaves(values []*term) (leaves []*term) {
	for _, v := range values {
		if leaves = append(leaves, v); len(v.Sort.Ctors) == 1 && !v.Sort.Recursive() {
			leaves = append(leaves, g.leaves(g.Fields(v.Sort.Ctors[0], v))...)
		}
	}
	return leaves
}
