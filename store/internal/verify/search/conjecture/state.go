package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
)

const maxStateTerms = 12

// fold is a call whose accumulator starts at a particular value.
type fold struct {
	call    *term
	state   *term           // the first value, with variables for the parts that change
	general *term           // the call from that state
	actual  map[*term]*term // the first value of each of those variables
}

// Restatements returns a whole claim about a loop, said of any point in the loop.
func (g *Generator) Restatements(goal Goal) []Conjecture {
	unconditional := rewrite.Filter(g.Invariants(goal), func(c Conjecture) bool { return c.Condition == nil })
	return distinct(slices.Concat(g.fromAnyState(goal), g.loopInvariants(goal), g.underChecks(goal), unconditional))
}

// fromAnyState restates a goal about a call that starts from a particular state,
// such as an empty tree or a full bucket, for whatever state it may start from.
//
//	before: size(add-all(xs, Tip)) ≤ length(xs)
//	after:  size(add-all(xs, t)) − size(t) ≤ length(xs)
func (g *Generator) fromAnyState(goal Goal) (conjectures []Conjecture) {
	if g.And(goal.facts()...).Size > maxGoalSize {
		return nil
	}
	for _, call := range rewrite.Find(rewrite.IsCall, goal.Denied...) {
		for _, i := range g.Rules.Recursion(call.Func).Accumulating {
			if start := call.Args[i]; start.Op == logic.Construct && start.Sort == call.Sort && !arbitrary(start) {
				if len(start.Sort.Ctors) > 1 {
					conjectures = append(conjectures, g.restate(g.freeState(call, i), goal)...)
				}
				if len(start.Args) > 0 && !start.Sort.Recursive() {
					// Where the conclusion alone is no invariant, it may be one with a second part.
					f := g.freeFields(call, i)
					conjectures = slices.Concat(conjectures, g.restate(f, goal), g.restrict(g.inductive(f, goal), goal))
				}
			}
		}
	}
	return conjectures
}

// arbitrary reports whether t is a variable, or a record of them.
func arbitrary(t *term) bool {
	return rewrite.IsVar(t) || t.Op == logic.Construct && len(t.Sort.Ctors) == 1 && len(rewrite.Filter(t.Args, arbitrary)) == len(t.Args)
}

// freeState puts a variable in place of argument i of call.
func (g *Generator) freeState(call *term, i int) fold {
	state := g.fresh(call.Sort)
	return fold{call, state, g.withArg(call, i, state), map[*term]*term{state: call.Args[i]}}
}

// freeFields puts variables in place of the fields of argument i of call. A field that the call
// seems to return unchanged, such as a limit, keeps its value.
//
//	before: fill({level 0, limit n}, xs)
//	after:  fill({level v, limit n}, xs)
func (g *Generator) freeFields(call *term, i int) fold {
	start, actual := call.Args[i], map[*term]*term{}
	fields := slices.Clone(start.Args)
	for j, last := range g.Fields(start.Ctor, call) {
		if !g.seemsTrue(g.Eq(last, fields[j])) {
			fields[j] = g.fresh(last.Sort)
			actual[fields[j]] = start.Args[j]
		}
	}
	state := g.Construct(start.Ctor, fields...)
	return fold{call, state, g.withArg(call, i, state), actual}
}

// restate returns the first restatement that holds as it stands, or else some
// that hold under a new premise.
func (g *Generator) restate(f fold, goal Goal) []Conjecture {
	facts := logic.Map(slices.Concat(goal.Given, goal.Denied), rewrite.Replacer(g.Theory, map[*term]*term{f.call: f.general}))
	drafts := []draft{{facts, f.actual}}
	for _, with := range g.corrections(f, facts) {
		drafts = append(drafts, draft{logic.Map(facts, rewrite.Replacer(g.Theory, with)), f.actual})
	}
	for _, d := range slices.Concat(drafts, g.offset(drafts[0])) {
		if g.contradictory(d.facts) {
			return []Conjecture{g.denial(g.drop(d, d.facts[:len(d.facts)-len(facts)]).facts, d.actual), g.denial(g.inductive(f, goal).facts, f.actual)}
		}
	}
	var conjectures []Conjecture
	for _, d := range drafts {
		if len(conjectures) < maxConditionals {
			conjectures = append(conjectures, g.restrict(d, goal)...)
		}
	}
	return conjectures
}

// inductive restates the goal as an invariant: the result meets the conclusion if the
// first state does. Tests can miss the need for that premise, since small values may
// never reach a limit that the conclusion sets.
//
//	before: cash(run(cs, start)) ≤ 1000
//	after:  cash(s) ≤ 1000 ⇒ cash(run(cs, s)) ≤ 1000
func (g *Generator) inductive(f fold, goal Goal) draft {
	denied := g.And(goal.Denied...)
	at := func(result *term) *term { return rewrite.Replace(g.Theory, denied, f.call, result) }
	return draft{append(slices.Clip(goal.Given), g.Not(at(f.state)), at(f.general)), f.actual}
}

// corrections lists ways to correct the facts for a state that is not the first one. Each
// is a set of replacements, of one of three kinds:
//
//	size(add-all(xs, t))    becomes  size(add-all(xs, t)) − (size(t) − size(Tip))
//	size(add-all(xs, t))    becomes  size(add-all(xs, t)) − (p(t) − p(Tip)), for a small term p
//	log(run(cs, s)) = Nil   becomes  log(run(cs, s)) = log(s)
func (g *Generator) corrections(f fold, facts []*term) (all []map[*term]*term) {
	atStart := func(t *term) *term {
		simple, _ := g.Rules.NewContext().Simplify(rewrite.Replacer(g.Theory, f.actual)(t))
		return simple
	}
	own := map[*term]*term{} // each number is lowered by the same one read from the state
	for _, n := range rewrite.Find(func(t *term) bool { return t.Sort.Numeric() && rewrite.Contains(t, f.general) }, facts...) {
		if now := rewrite.Replace(g.Theory, n, f.general, f.state); isResult(n) || n.Op == logic.Ite {
			own[n] = g.Sub(n, g.Sub(now, atStart(now)))
		}
	}
	if len(own) > 0 {
		all = append(all, own)
	}
	for _, reading := range rewrite.Find(func(t *term) bool { return isResult(t) && rewrite.Contains(t, f.general) }, facts...) {
		if reading.Sort == g.Int {
			for _, p := range g.stateTerms(f) {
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

// stateTerms lists simple integers that depend on the state alone.
func (g *Generator) stateTerms(f fold) (stateTerms []*term) {
	vars := rewrite.Filter(rewrite.Vars(f.state), func(v *term) bool { return f.actual[v] != nil })
	numbered := g.Vars(logic.Map(vars, func(v *term) *logic.Sort { return v.Sort }))
	for _, e := range g.bank(numbered, nil).small(g.Int) {
		if e.Open && e.Op != logic.Scale && !slices.ContainsFunc(e.Args, func(arg *term) bool { return arg.Value }) {
			stateTerms = append(stateTerms, g.Subst(e.term, vars))
		}
	}
	return stateTerms[:min(len(stateTerms), maxStateTerms)]
}
