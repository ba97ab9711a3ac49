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
	*Generator
	premises []*term // which the samples meet
	envs     [samples][]*term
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

func (g *Generator) bank(vars, closures []*term) *bank { return g.bankUnder(nil, vars, closures) }

func (g *Generator) bankUnder(premises, vars, closures []*term) *bank {
	leaves := rewrite.Unique(slices.Concat(g.leaves(vars), closures, g.closures))
	key := fmt.Sprint(logic.Map(slices.Concat(leaves, premises), func(t *term) int { return t.ID }))
	if b := g.banks[key]; b != nil {
		return b
	}
	b := &bank{Generator: g, premises: premises, builders: g.builders(leaves), entries: map[sortAndSize][]*entry{}, seen: map[[samples]*term]bool{}}
	for i := range b.envs {
		b.envs[i] = g.Env(premises, vars)
	}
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
	for _, f := range functions[:min(len(functions), maxFunctions)] {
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

// holds reports whether claim is false on no sample, and true on most.
func (b *bank) holds(claim *term) bool {
	return b.agrees(func(i int) (*term, *term) { return b.Eval(claim, b.envs[i]), b.True })
}

// agrees reports whether the two values are the same on each sample that has
// both, and whether enough do.
func (b *bank) agrees(values func(sample int) (x, y *term)) bool {
	unknown := 0
	for i := range samples {
		if x, y := values(i); x == nil || y == nil {
			unknown++
		} else if x != y {
			return false
		}
		if unknown > samples*2/3 {
			return false
		}
	}
	return true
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
	for i := range samples {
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

// small lists the smallest terms of a sort.
func (b *bank) small(s *logic.Sort) []*entry { return b.upTo(s, smallSize) }

func (b *bank) upTo(s *logic.Sort, limit int) (all []*entry) {
	for size := 1; size <= limit; size++ {
		all = append(all, b.entries[sortAndSize{s, size}]...)
	}
	return all
}

// equals returns the smallest wanted terms that seem to equal the target: a leaf,
// a sum, or failing those, something built from the target's pieces or the bank.
func (b *bank) equals(target entry, pieces []*term, limit int, wanted func(*term) bool) []*term {
	s := &synthesis{bank: b, target: target, wanted: wanted, tests: maxTested}
	for _, e := range b.upTo(target.Sort, 1) {
		if b.agrees(func(i int) (*term, *term) { return e.values[i], target.values[i] }) {
			s.offer(e.term)
		}
	}
	if target.Sort == b.Int && limit > target.Size {
		for _, t := range b.fits(target, wanted) {
			if len(s.found) == 0 {
				s.offer(t)
			}
		}
	}
	builders := rewrite.Filter(b.builders, func(f builder) bool { return f.shape.Sort == target.Sort })
	end := b.Steps + maxBankSteps
	for size, tries := 1, maxTries; size <= limit && len(s.found) == 0 && tries > 0 && b.Steps < end; size++ {
		for _, f := range builders {
			share := maxTries / len(builders)
			b.tuples(f.params, size-1, nil, func(args []*entry) bool {
				s.try(f, args...)
				share, tries = share-1, tries-1
				return share > 0 && len(s.found) < maxEquals
			})
		}
	}
	if len(s.found) == 0 {
		s.tests = maxTested
		s.combine(builders, append(logic.Map(pieces, func(t *term) *entry { return new(b.entry(t)) }), b.comparisons(target.term)...))
	}
	return s.found
}

// comparisons lists the ways in which two of a pattern's integer variables can compare.
func (b *bank) comparisons(pattern *term) (all []*entry) {
	numbers := rewrite.Filter(rewrite.Vars(pattern), func(v *term) bool { return v.Sort == b.Int })
	for i, x := range numbers {
		for _, y := range numbers[:i] {
			for _, t := range []*term{b.Lt(x, y), b.Lt(y, x), b.Le(x, y), b.Le(y, x), b.Eq(x, y)} {
				all = append(all, new(b.entry(t)))
			}
		}
	}
	return all
}

// synthesis collects terms that equal a target.
type synthesis struct {
	*bank
	target entry
	wanted func(*term) bool
	tests  int // how many more may be tested beyond the bank's samples
	found  []*term
}

func (s *synthesis) offer(terms ...*term) {
	for _, t := range terms {
		if s.tests > 0 && s.wanted(t) && !slices.Contains(s.found, t) {
			if s.tests--; s.contradictory(s.deny(s.Eq(s.target.term, t))) {
				s.found = append(s.found, t)
			}
		}
	}
}

func (s *synthesis) try(f builder, args ...*entry) {
	if s.tests > 0 && s.agrees(func(i int) (*term, *term) { return s.value(f, args, i), s.target.values[i] }) {
		s.offer(s.build(f, args))
	}
}

func (s *synthesis) combine(builders []builder, pieces []*entry) {
	for _, f := range builders {
		for _, x := range pieces {
			for _, y := range pieces {
				if len(s.found) == 0 && slices.Equal(f.params, []*logic.Sort{x.Sort, y.Sort}) {
					s.try(f, x, y)
				}
			}
		}
	}
}
