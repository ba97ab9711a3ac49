package guess

import (
	"slices"

	"oath/store/verify/logic"
	"oath/store/verify/search/rewrite"
)

const maxPotentials = 12

// fold is a call whose accumulator starts at a particular value.
type fold struct {
	call    *term
	state   *term           // the first value, with variables for the parts that change
	general *term           // the call from that state
	actual  map[*term]*term // the first value of each of those variables
}

// FromAnyState restates a goal about a call that starts from a particular state,
// such as an empty tree or a full bucket, for whatever state it may start from.
func (g *Guesser) FromAnyState(goal Goal) (guesses []Guess) {
	if g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	for _, call := range rewrite.Find(rewrite.IsCall, goal.Denied...) {
		for _, i := range g.Rules.Recursion(call.Func).Accumulating {
			if start := call.Args[i]; start.Op == logic.Construct && start.Sort == call.Sort {
				guesses = append(guesses, g.restate(g.loosen(call, i), goal)...)
			}
		}
	}
	return distinct(guesses)
}

// loosen frees argument i of call. The fields of a record that the call seems
// to hand back unchanged, such as a limit, keep their values.
func (g *Guesser) loosen(call *term, i int) fold {
	f, start := fold{call: call, actual: map[*term]*term{}}, call.Args[i]
	free := func(value *term) *term {
		v := g.fresh(value.Sort)
		f.actual[v] = value
		return v
	}
	if len(start.Sort.Ctors) > 1 {
		f.state = free(start)
	} else {
		fields := slices.Clone(start.Args)
		for j, last := range g.Fields(start.Ctor, call) {
			if !g.contradictory([]*term{g.Not(g.Eq(last, fields[j]))}) {
				fields[j] = free(fields[j])
			}
		}
		f.state = g.Construct(start.Ctor, fields...)
	}
	f.general = g.Make(call.Head, slices.Replace(slices.Clone(call.Args), i, i+1, f.state)...)
	return f
}

// restate returns the first restatement that holds as it stands, or else some
// that hold under a new premise.
func (g *Guesser) restate(f fold, goal Goal) []Guess {
	facts := logic.Map(slices.Concat(goal.Given, goal.Denied), rewrite.Replacer(g.Theory, map[*term]*term{f.call: f.general}))
	drafts := []draft{{facts, f.actual}}
	for _, with := range g.allowances(f, facts) {
		drafts = append(drafts, draft{logic.Map(facts, rewrite.Replacer(g.Theory, with)), f.actual})
	}
	for _, d := range drafts {
		if g.contradictory(d.facts) {
			return []Guess{g.denial(d.facts, d.actual)}
		}
	}
	var guesses []Guess
	for _, d := range drafts {
		if len(guesses) < maxConditionals {
			guesses = append(guesses, g.restrict(d, goal)...)
		}
	}
	return guesses
}

// allowances lists replacements that make up for what the state holds already.
// A number read from the result is lowered by how far the state has come, and
// what would be read from the first state gives way to what is read from this one.
func (g *Guesser) allowances(f fold, facts []*term) (all []map[*term]*term) {
	atStart := func(t *term) *term {
		simple, _ := g.Rules.NewContext().Simplify(rewrite.Replacer(g.Theory, f.actual)(t))
		return simple
	}
	for _, reading := range rewrite.Find(func(t *term) bool { return isResult(t) && rewrite.Contains(t, f.general) }, facts...) {
		if reading.Sort == g.Int {
			for _, p := range g.potentials(f) {
				all = append(all, map[*term]*term{reading: g.Sub(reading, g.Sub(p, atStart(p)))})
			}
			continue
		}
		now := rewrite.Replace(g.Theory, reading, f.general, f.state)
		if first := atStart(now); first.Op == logic.Construct && reading != f.general {
			all = append(all, map[*term]*term{first: now, g.Eq(reading, first): g.Eq(reading, now)})
		}
	}
	return all
}

// potentials lists simple integers that depend on the state alone.
func (g *Guesser) potentials(f fold) (potentials []*term) {
	vars := rewrite.Filter(rewrite.Vars(f.state), func(v *term) bool { return f.actual[v] != nil })
	numbered := g.Vars(logic.Map(vars, func(v *term) *logic.Sort { return v.Sort }))
	for _, e := range g.bank(numbered, nil).small(g.Int) {
		if e.Open && e.Op != logic.Scale && !slices.ContainsFunc(e.Args, func(arg *term) bool { return arg.Value }) {
			potentials = append(potentials, g.Subst(e.term, vars))
		}
	}
	return potentials[:min(len(potentials), maxPotentials)]
}
