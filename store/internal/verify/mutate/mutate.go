// Package mutate scores a function's properties by how many small changes to its body they notice.
//
// The language defines a list of edits. Each that typechecks and gives a new hash is a mutant. A
// mutant is killed if a property fails, or does not finish, on a short run of cases seeded by that
// hash. Some bodies have no such mutant, such as one that only calls another function. Those are
// scored on mutants of their callees, and on constant bodies.
//
// A run has a fixed budget. A mutant that it does not reach counts as a survivor.
package mutate

import (
	"context"
	"iter"

	"oath/store/internal/check"
	"oath/store/internal/eval"
	"oath/store/internal/verify/internal/batch"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
)

// Report is the score of one function. It depends on that function alone.
type Report struct {
	Killed, Total int
	// Indirect says that no standard mutant exists, so that these are mutants
	// of the callees, and bodies that are a constant or a parameter.
	Indirect bool
	// Untested counts the edits beyond the budget. They are part of Total,
	// as if they had survived, but not of Mutants.
	Untested int
	// FewerSwaps says that a wide match had only its neighbouring arms swapped.
	FewerSwaps bool
	Mutants    []Mutant
}

// Mutant is one changed version of the function.
type Mutant struct {
	// Hash is that of the scored function with the change made, in its body or
	// in the callee that its body then calls in place of Target.
	Hash        core.Hash
	Description string
	Target      core.Hash  // the definition that was changed
	Def         *core.Func // Target with the change made
	Literal     *core.Ctor // the string in which a character was changed, if any
	KilledBy    int        // the index of a property, or -1 if none notices

	scored  *core.Func
	callees map[core.Hash]*core.Func // those of scored that no Source has
}

// Scored returns the function whose hash is m.Hash, and p with all that it calls.
func (m Mutant) Scored(p *eval.Program) (*core.Func, *eval.Program) {
	if len(m.callees) > 0 {
		p = p.With(m.callees)
	}
	return m.scored, p
}

// Building a mutant copies, hashes, typechecks and compiles it, which costs
// about this much a byte, in the units of eval.Machine.Cost.
const byteCost = 8

const maxEdits = 1 << 14

// limits bound one run.
type limits struct {
	budget int64
	edits  int // beyond these, edits are only counted
	// allSwaps has every pair of arms swapped, however wide the match.
	allSwaps bool
}

// Run scores the properties of f, which need not be in p's Source. The error
// is that of the context or the Source.
func Run(ctx context.Context, p *eval.Program, f *core.Func) (Report, error) {
	return run(ctx, p, f, limits{budget: proptest.Budget, edits: maxEdits})
}

// RunVersion1 is Run as version 1 of the format had it, which swapped every pair of arms.
func RunVersion1(ctx context.Context, p *eval.Program, f *core.Func) (Report, error) {
	return run(ctx, p, f, limits{budget: proptest.Budget, edits: maxEdits, allSwaps: true})
}

func run(ctx context.Context, p *eval.Program, f *core.Func, bounds limits) (Report, error) {
	b := &builder{ctx: ctx, src: &watchedSource{src: p}, limits: bounds, seen: map[core.Hash]bool{}}
	root := &subject{hash: core.HashOf(f), def: f}
	b.seen[root.hash] = true
	b.add(root, b.edits(f))
	indirect := len(b.variants) == 0 && b.unbuilt == 0
	if indirect {
		b.addIndirect(root)
	}
	if err := b.err(); err != nil {
		return Report{}, err
	}
	done, err := batch.Run(len(b.variants), bounds.budget-b.spent, func(i int, meter *batch.Meter) (err error) {
		v := &b.variants[i]
		scored, program := v.Scored(p)
		meter.Spend(v.cost)
		v.KilledBy, err = proptest.Killer(ctx, program, scored, v.Hash, meter.Spend)
		return err
	})
	if err != nil {
		return Report{}, err
	}
	report := Report{Total: len(b.variants) + b.unbuilt, Indirect: indirect && len(b.variants)+b.unbuilt > 0, FewerSwaps: b.fewerSwaps}
	report.Untested = report.Total - done
	for _, v := range b.variants[:done] {
		if v.KilledBy >= 0 {
			report.Killed++
		}
		report.Mutants = append(report.Mutants, v.Mutant)
	}
	return report, nil
}

// variant is a mutant ready to test.
type variant struct {
	Mutant
	cost int64
}

// builder turns edits into variants.
type builder struct {
	ctx context.Context
	src *watchedSource
	limits
	seen       map[core.Hash]bool
	variants   []variant
	tried      int
	spent      int64
	unbuilt    int
	fewerSwaps bool
}

// watchedSource records an error from its Source. Otherwise the typechecker's error would look like
// that of an ill-typed mutant.
type watchedSource struct {
	src core.Source
	err error
}

func (s *watchedSource) Def(h core.Hash) (core.Def, error) {
	def, err := s.src.Def(h)
	if err != nil {
		s.err = err
	}
	return def, err
}

func (b *builder) err() error {
	if b.src.err != nil {
		return b.src.err
	}
	return b.ctx.Err()
}

func (b *builder) ctorsOf(h core.Hash) [][]core.Type {
	data, err := core.Load[*core.Data](b.src, h)
	if err != nil {
		b.src.err = err
		return nil
	}
	return data.Ctors
}

func (b *builder) edits(f *core.Func) iter.Seq[edit] { return b.standardEdits(bodyOf(f)) }

// add builds the mutants that these edits make of a subject. Building may use
// a quarter of the budget. The edits after that are counted, up to a point
// where the score is hopeless anyway.
func (b *builder) add(of *subject, edits iter.Seq[edit]) {
	for e := range edits {
		if b.err() != nil || b.unbuilt == b.limits.edits {
			return
		}
		if b.tried++; b.tried > b.limits.edits || b.spent > b.budget/4 {
			b.unbuilt++
			continue
		}
		def := withBody(of.def, e.apply())
		v := variant{Mutant: Mutant{Description: e.description, Target: of.hash, Def: def, Literal: e.site.literal}}
		v.link(of)
		b.spent += v.cost
		if b.seen[v.Hash] {
			continue
		}
		b.seen[v.Hash] = true
		// The properties were already typechecked against this signature.
		if check.Def(b.src, &core.Func{TypeVars: def.TypeVars, Type: def.Type, Body: def.Body}) == nil {
			b.variants = append(b.variants, v)
		}
	}
}

func withBody(f *core.Func, body core.Term) *core.Func {
	return &core.Func{TypeVars: f.TypeVars, Type: f.Type, Body: body, Props: f.Props}
}
