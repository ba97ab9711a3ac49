package search

// This file finds what standalone lemmas have to say about a goal.

import (
	"maps"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/induct"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/lang/core"
)

// maxInstances bounds the types at which one lemma is taken in.
const maxInstances = 6

// Lemmas are the standalone lemmas for one function's proofs, oldest first.
type Lemmas struct {
	// Own are used in every pass, and are proven on demand.
	Own []core.Hash `json:"own,omitempty"`
	// Borrowed are others' lemmas. They get one pass with time of its own, so
	// they cannot spoil a search that would succeed without them.
	Borrowed []core.Hash `json:"borrowed,omitempty"`
}

// standalone returns the lemmas that serve h.
func (r *run) standalone(h core.Hash) (Lemmas, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	known, ok := r.serving[h]
	if ok || r.opts.Lemmas == nil {
		return known, nil
	}
	known, err := r.opts.Lemmas(h)
	r.serving[h] = known
	return known, err
}

// cite returns a proven property as a lemma, or its instances if it has type variables.
func (t *trial) cite(cited proof.Property, relevant []*logic.Func) (instances []*rewrite.Lemma) {
	l := t.Lemma(cited.Hash)
	if l == nil || l.TypeVars == 0 {
		return []*rewrite.Lemma{t.citeAt(cited, nil)}
	}
	for _, types := range t.typesFor(l, relevant) {
		t.Tolerate(func() { instances = append(instances, t.citeAt(cited, types)) })
	}
	return instances
}

func (t *trial) citeAt(cited proof.Property, types []*logic.Sort) *rewrite.Lemma {
	l := &rewrite.Lemma{Cites: &cited}
	if len(types) == 0 {
		l.Claim, l.Vars = t.Theory.Property(cited.Hash, cited.Index)
	} else {
		l.Claim, l.Vars = t.Instance(cited.Hash, types)
		l.Types = types
	}
	t.taken = append(t.taken, l)
	return l
}

// typesFor returns the types at which l would speak of the relevant functions.
func (t *trial) typesFor(l *core.Lemma, relevant []*logic.Func) [][]*logic.Sort {
	found := [][]*logic.Sort{make([]*logic.Sort, l.TypeVars)}
	core.Walk(l.Claim, func(term core.Term) {
		ref, ok := term.(*core.Ref)
		if !ok {
			return
		}
		for _, f := range relevant {
			for i := 0; f.Hash == ref.Hash && i < len(found) && len(found) < 4*maxInstances; i++ {
				types := slices.Clone(found[i])
				if bindTypes(ref.TypeArgs, f.TypeArgs, types) && !slices.ContainsFunc(found, func(old []*logic.Sort) bool { return slices.Equal(old, types) }) {
					found = append(found, types)
				}
			}
		}
	})
	// One that another extends says less.
	extended := func(types []*logic.Sort) bool {
		return slices.ContainsFunc(found, func(other []*logic.Sort) bool {
			return !slices.Equal(types, other) && slices.EqualFunc(types, other, func(a, b *logic.Sort) bool { return a == nil || a == b })
		})
	}
	found = rewrite.Filter(found, func(types []*logic.Sort) bool { return !extended(types) })
	for _, types := range found {
		for i := range types {
			if types[i] == nil {
				types[i] = t.Int
			}
		}
	}
	return found[:min(len(found), maxInstances)]
}

// bindTypes gives values to the type variables in patterns, by matching sorts.
func bindTypes(patterns []core.Type, sorts, bound []*logic.Sort) bool {
	return slices.EqualFunc(patterns, sorts, func(pattern core.Type, s *logic.Sort) bool {
		v, isVar := pattern.(core.TypeVar)
		if !isVar {
			return bindTypes(core.TypeParts(pattern), s.Args, bound)
		}
		if bound[v] == nil {
			bound[v] = s
		}
		return bound[v] == s
	})
}

// learn takes in the lemmas that speak of functions in the claim, and then the
// standalone ones that speak of the functions that those bring in, and the properties
// of the counts that they bring in.
func (t *trial) learn(s *induct.Session, lemmas []proof.Property) {
	relevant := t.generator.Functions()
	for _, use := range s.Uses {
		for _, call := range logic.Subterms(use.Formula) {
			if l := use.Calls[call]; l != nil {
				relevant = append(relevant, functionsIn(l.Claim)...)
			}
		}
	}
	var later []proof.Property
	take := func(cited proof.Property, relevant []*logic.Func) (brought []*logic.Func) {
		t.Tolerate(func() {
			for _, l := range t.cite(cited, relevant) {
				if rewrite.Has(func(call *logic.Term) bool { return slices.Contains(relevant, call.Func) }, l.Claim) {
					t.cited, brought = true, append(brought, functionsIn(l.Claim)...)
					t.generator.TakeFunctionsOf(l.Claim)
					s.Learn(l)
				}
			}
		})
		return brought
	}
	wider, counts := slices.Clone(relevant), []*logic.Func{}
	for _, cited := range lemmas {
		switch brought := take(cited, relevant); {
		case brought == nil:
			later = append(later, cited)
		case t.Lemma(cited.Hash) == nil:
			counts = append(counts, rewrite.Filter(brought, func(f *logic.Func) bool { return f.Result == t.Int })...)
		default:
			wider = append(wider, brought...)
		}
	}
	for _, cited := range later {
		if t.Lemma(cited.Hash) != nil {
			take(cited, wider)
		} else if slices.ContainsFunc(counts, func(f *logic.Func) bool { return f.Hash == cited.Hash }) {
			take(cited, counts)
		}
	}
}

func functionsIn(claim *logic.Term) []*logic.Func {
	return logic.Map(rewrite.Find(rewrite.IsCall, claim), func(call *logic.Term) *logic.Func { return call.Func })
}

// byInstances returns a proof of the claim from instances of the lemmas alone, or nil.
func (t *trial) byInstances(lemmas []proof.Property) *rewrite.Lemma {
	var stated []*rewrite.Lemma
	for _, cited := range lemmas {
		t.Tolerate(func() { stated = append(stated, t.cite(cited, t.generator.Functions())...) })
	}
	return t.ByInstances(t.claim, t.vars, stated)
}

// learnMeasures takes in the lemmas that say that a function returns, and keeps
// their measures for inductions along its recursion.
func (t *trial) learnMeasures(s *induct.Session, lemmas []proof.Property) {
	s.Measures = map[*logic.Func]*logic.Term{}
	for _, cited := range lemmas {
		stated := t.Lemma(cited.Hash)
		if stated == nil {
			continue
		}
		about, returns := stated.Returns()
		if !returns {
			continue
		}
		t.Tolerate(func() {
			for _, l := range t.cite(cited, t.generator.Functions()) {
				calls := rewrite.Find(func(call *logic.Term) bool {
					return call.Op == logic.Call && call.Func.Kind == logic.Defined && call.Func.Of.Hash == about && slices.Equal(call.Args, l.Vars)
				}, l.Claim)
				if len(calls) == 0 {
					continue
				}
				s.Adopt(l)
				for _, h := range stated.Hints {
					if m := t.hintTerm(cited.Hash, l.Types, h, l.Vars); h.Kind == core.Decreases && m.Sort == t.Int {
						s.Measures[calls[0].Func.Of] = m
					}
				}
			}
		})
	}
}

func (t *trial) hintTerm(lemma core.Hash, types []*logic.Sort, h core.Hint, vars []*logic.Term) *logic.Term {
	value, _ := t.Expression(lemma, types, h.Term, append(slices.Clip(vars), t.True))
	return value
}

// steer gives the session the goal's hints, if it is a lemma.
func (t *trial) steer(s *induct.Session, proven []proof.Property) {
	if t.lemma == nil {
		return
	}
	types, folded := slices.Repeat([]*logic.Sort{t.Int}, t.lemma.TypeVars), map[core.Hash]bool{}
	for _, h := range t.lemma.Hints {
		head, _ := core.Spine(h.Term)
		if ref, ok := head.(*core.Ref); ok && h.Kind == core.Fold {
			folded[ref.Hash] = true
			s.Folds = func(f *logic.Func) bool { return f.Kind == logic.Definition && folded[f.Hash] }
			continue
		}
		t.Tolerate(func() {
			switch term := t.hintTerm(t.Hash, types, h, t.vars); {
			case h.Kind == core.Induct:
				s.Induct = term
			case h.Kind == core.Decreases && term.Sort == t.Int:
				s.Measure = term
			case h.Kind == core.Split:
				s.Splits = append(s.Splits, term)
			case h.Kind == core.Use && term.Sort == t.Bool:
				s.Uses = append(s.Uses, t.uses(term, proven)...)
			}
		})
	}
}

// uses returns the instances that a hint names, of those lemmas that are proven.
// They keep the hint's conditions if it is true wherever they are.
func (t *trial) uses(hint *logic.Term, proven []proof.Property) (each []induct.Use) {
	calls, granted := map[*logic.Term]*rewrite.Lemma{}, map[*logic.Term]*logic.Term{}
	for _, call := range rewrite.Find(rewrite.IsCall, hint) {
		f := call.Func
		if f.Kind != logic.Definition || t.Lemma(f.Hash) == nil {
			continue
		}
		switch cited := (proof.Property{Hash: f.Hash}); {
		case f.Hash == t.Hash && slices.Equal(f.Params, logic.Map(t.vars, func(v *logic.Term) *logic.Sort { return v.Sort })):
			calls[call] = nil
		case slices.Contains(proven, cited):
			calls[call] = t.citeAt(cited, f.TypeArgs)
		default:
			continue
		}
		granted[call], each = t.True, append(each, induct.Use{Formula: call, Calls: calls})
	}
	if rewrite.Replacer(t.Theory, granted)(hint) == t.True {
		return []induct.Use{{Formula: hint, Calls: calls}}
	}
	return each
}

// assemble returns the stored proof of l. A proof may mention only what its
// function and its citations depend on, so it also cites any standalone lemma
// from which it has taken nothing but a function or a datatype.
func (t *trial) assemble(s *induct.Session, l *rewrite.Lemma) *proof.Proof {
	p := s.Assemble(l)
	if p == nil {
		return nil
	}
	inScope := map[core.Hash]bool{}
	admit := func(h core.Hash) {
		logic.Must(logic.Dependencies(t.src, []core.Hash{h}, func(h core.Hash, _ core.Def) error {
			inScope[h] = true
			return nil
		}))
	}
	admit(t.Hash)
	for _, cited := range p.Cited() {
		admit(cited.Hash)
	}
	missing := func() int { return len(rewrite.Filter(p.Mentioned(), func(h core.Hash) bool { return !inScope[h] })) }
	var also []*rewrite.Lemma
	for i, left := 0, missing(); left > 0 && i < len(t.taken); i++ {
		before := maps.Clone(inScope)
		if admit(t.taken[i].Cites.Hash); missing() < left {
			also, left = append(also, t.taken[i]), missing()
		} else {
			inScope = before
		}
	}
	if also == nil {
		return p
	}
	return s.Assemble(l, also...)
}
