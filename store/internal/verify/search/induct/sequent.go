package induct

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const maxPasses = 12

// role says where a fact comes from.
type role uint8

const (
	given      role = iota // a premise, or the case at hand
	hypothesis             // an instance of the induction hypothesis
	denied                 // the negated conclusion
	instance               // of a lemma
	spare                  // an unlikely instance of the induction hypothesis
)

type fact struct {
	*term
	role role
	why  *reason
}

type binding struct {
	variable, value *term
	why             *reason
}

// sequent is a set of facts to refute.
type sequent struct {
	facts       []fact
	bindings    []binding        // of the variables that have been eliminated
	context     *rewrite.Context // assumes all the above, once they are normalised
	forced      int              // splits that the induction called for
	speculative int              // splits on the chance that they help
	hints       int              // splits that the author called for
	multiplied  bool             // products have been tried above it, so they can wait until it is split no further
	tabulated   bool             // it has tables in place of calls
	whole       bool             // it is the claim itself, not yet split
}

// with returns a copy of q that has more facts.
func (q *sequent) with(more ...fact) *sequent {
	child := *q
	child.facts, child.bindings, child.context = slices.Concat(q.facts, more), slices.Clip(q.bindings), nil
	return &child
}

// terms lists the facts that have these roles, in the order of the roles.
func (q *sequent) terms(roles ...role) (terms []*term) {
	for _, r := range roles {
		for _, f := range q.facts {
			if f.role == r {
				terms = append(terms, f.term)
			}
		}
	}
	return terms
}

func (q *sequent) all() []*term { return logic.Map(q.facts, termOf) }

func (q *sequent) reasons() *reason {
	return rewrite.Join(logic.Map(q.facts, func(f fact) *reason { return f.why })...)
}

// normalise simplifies each fact by the others until none changes. It reports
// whether one became false.
func (a *attempt) normalise(q *sequent) (*reason, bool) {
	for pass := 0; ; pass++ {
		q.facts = a.flatten(q.facts)
		if i := slices.IndexFunc(q.facts, func(f fact) bool { return f.term == a.False }); i >= 0 {
			return q.facts[i].why, true
		}
		a.eliminate(q)
		c := a.NewContext()
		if q.context != nil {
			c.Inherit(q.context)
		}
		q.context = c
		for _, b := range q.bindings {
			c.Bind(b.variable, b.value, b.why)
		}
		for _, f := range q.facts {
			c.Assume(f.term, f.why, q.passive(f))
		}
		if pass == maxPasses {
			return nil, false
		}
		changed := false
		for i, f := range q.facts {
			if revised, why := c.Revise(f.term); revised != f.term {
				q.facts[i], changed = fact{revised, f.role, rewrite.Join(f.why, why)}, true
			}
		}
		if !changed {
			return nil, false
		}
	}
}

// passive reports whether f is left to the solver, and not used to simplify the others.
// That is so of a fact that gives a term's constructor, if it comes from a lemma or the
// claim is not yet split: it would unfold calls that an induction needs whole. It is also
// so of instances of a linear equation, which would rewrite each other without end.
func (q *sequent) passive(f fact) bool {
	ctor := rewrite.ConstructorOf(f.term)
	if f.role == instance {
		return ctor != nil || f.Op == logic.Eq && f.Args[0].Op == logic.Add
	}
	return f.role == spare || q.whole && ctor != nil && len(ctor.Fields) > 0 && ctor.Sort.Recursive()
}

// flatten takes conjunctions apart, and drops repeats. A denied implication is
// its premises, given, and its conclusion, denied.
func (a *attempt) flatten(facts []fact) (flat []fact) {
	positions := map[*term]int{}
	for _, f := range facts {
		parts := rewrite.Conjuncts(f.term)
		for i, part := range parts {
			r := f.role
			if r == denied && i < len(parts)-1 {
				r = given
			}
			if at, ok := positions[part]; ok && flat[at].role >= instance && r < flat[at].role {
				flat[at].role = r
			} else if !ok && part != a.True {
				positions[part], flat = len(flat), append(flat, fact{part, r, f.why})
			}
		}
	}
	return flat
}

// eliminate turns the facts that give a variable its value into bindings.
func (a *attempt) eliminate(q *sequent) {
	bound := func(t *term) bool {
		return rewrite.IsVar(t) && slices.ContainsFunc(q.bindings, func(b binding) bool { return b.variable == t })
	}
	q.facts = slices.DeleteFunc(q.facts, func(f fact) bool {
		v, value := a.definition(q, f)
		if v == nil || rewrite.Has(bound, v, value) {
			return false
		}
		q.bindings = append(q.bindings, binding{v, value, f.why})
		return true
	})
}

// definition returns the variable that f gives a value, if any, and the value.
func (a *attempt) definition(q *sequent, f fact) (v, value *term) {
	atom, positive := rewrite.Atom(f.term)
	switch ctor := rewrite.ConstructorOf(f.term); {
	case q.passive(f):
	case rewrite.IsVar(atom):
		return atom, a.Truth(positive)
	case ctor != nil && rewrite.IsVar(atom.Args[0]):
		return atom.Args[0], a.instantiate(ctor, atom.Args[0])
	case f.Op == logic.Eq:
		for _, side := range slices.Backward(rewrite.Sides(a.Theory, f.term)) {
			v, value := side[0], side[1]
			plain := f.role == given || f.role == denied || !rewrite.Has(rewrite.IsCall, value)
			if q.whole && value.Open && a.accumulates(a.lemma.Claim, v) {
				continue // an invariant's equation would hide the loop's own induction
			} else if rewrite.IsVar(v) && plain && !rewrite.Contains(value, v) && !rewrite.Has(isIte, value) {
				return v, value
			}
		}
	}
	return nil, nil
}

func isIte(t *term) bool { return t.Op == logic.Ite }

// instantiate returns ctor applied to new variables that name the fields of v.
func (a *attempt) instantiate(ctor *logic.Ctor, v *term) *term {
	value := a.Construct(ctor, logic.Map(ctor.Fields, func(sort *logic.Sort) *term { return a.spread(sort, a.fresh) })...)
	var name func(part, place *term)
	name = func(part, place *term) {
		if rewrite.IsVar(part) {
			a.places[part], a.generation[part] = place, a.generation[v]+1
			if !v.Sort.Recursive() {
				a.generation[part]--
			}
			return
		}
		for i, field := range a.Fields(part.Ctor, place) {
			name(part.Args[i], field)
		}
	}
	name(value, rewrite.Replacer(a.Theory, a.places)(v))
	return value
}

func (s *Session) fresh(sort *logic.Sort) *term {
	s.lastVar++
	return s.Var(s.lastVar, sort)
}
