// Package guess proposes lemmas for a goal that a proof is stuck on. Each guess
// has passed tests on sample values, and is nothing more until it is proven.
//
// Generalisations are the goal itself with less in it. Laws are about a pattern
// of calls in the goal: what other term it equals, or what bounds it.
// Conditionals are generalisations that hold only under a premise. Restatements
// say of any point in a loop what the goal says of its start.
package guess

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/search/sample"
)

type term = logic.Term

const (
	tests         = 250
	firstFreshVar = 1 << 20
	vettingSteps  = 12_000
	maxProposals  = 4
	maxFunctions  = 20
)

// Goal is a set of facts that should contradict each other.
type Goal struct{ Given, Hypotheses, Denied []*term }

func (g Goal) facts() []*term { return slices.Concat(g.Given, g.Hypotheses, g.Denied) }

// Guess is a claim about all values of its variables.
type Guess struct {
	Claim *term
	Vars  []*term
	// Args, unless it is a law, are the values at which it bears on the goal.
	Args []*term
	// Condition, if set, is a premise at those values that the goal does not state.
	Condition *term
}

// Guesser proposes lemmas about the functions that one claim involves.
type Guesser struct {
	*sample.Sampler
	Rules *rewrite.Rules
	// Credulous turns testing off, so that false guesses are proposed too.
	Credulous bool

	functions []*logic.Func
	checks    []*logic.Func // see Notice
	inputs    []*logic.Sort // of the claim's variables
	closures  []*term
	valid     map[*term]bool
	vetted    map[*term]bool
	laws      map[*term][]Guess
	banks     map[string]*bank
	lastVar   int
}

// New returns a guesser for proofs of claim.
func New(rules *rewrite.Rules, claim *term) *Guesser {
	th := rules.Theory
	g := &Guesser{Rules: rules, valid: map[*term]bool{}, vetted: map[*term]bool{}, laws: map[*term][]Guess{}, banks: map[string]*bank{}, lastVar: firstFreshVar}
	var literals []*term
	seen := map[*logic.Func]bool{nil: true}
	for queue := []*term{claim}; len(queue) > 0; queue = queue[1:] {
		for _, t := range logic.Subterms(queue[0]) {
			if th.Step(); t.Op == logic.Closure && !t.Open {
				g.closures = append(g.closures, t)
			} else if t.Value {
				literals = append(literals, t)
			}
			if !seen[t.Func] {
				seen[t.Func], g.functions = true, append(g.functions, t.Func)
				if rules.Folds == nil || !rules.Folds(t.Func) {
					queue = append(queue, t.Func.Body)
				}
			}
		}
	}
	g.functions = rewrite.Filter(g.functions, func(f *logic.Func) bool { return f.Kind == logic.Definition })
	g.Sampler = sample.New(th, rewrite.Unique(literals))
	g.inputs = logic.Map(rewrite.Vars(claim), func(v *term) *logic.Sort { return v.Sort })
	g.Makers = rewrite.Filter(g.functions, func(f *logic.Func) bool {
		return len(f.Sites) > 0 && branches(f.Result) && slices.Contains(f.Params, f.Result)
	})
	return g
}

// branches reports whether the values of a sort are trees.
func branches(sort *logic.Sort) bool {
	return slices.ContainsFunc(sort.Ctors, func(c *logic.Ctor) bool {
		return len(rewrite.Filter(c.Fields, func(field *logic.Sort) bool { return field == sort })) > 1
	})
}

// Notice keeps the predicates that a lemma applies to results, such as "is
// sorted", as premises to try, even if the claim does not rest on them. It also keeps
// the functions that read data which the claim makes only on its way, such as a heap.
func (g *Guesser) Notice(lemma *term) {
	for _, call := range rewrite.Find(rewrite.IsRecursive, lemma) {
		if call.Sort == g.Bool && len(call.Args) == 1 && isResult(call.Args[0]) && !slices.Contains(g.checks, call.Func) {
			g.checks = append(g.checks, call.Func)
		}
		intermediate := func(arg *term) bool {
			return arg.Sort.Recursive() && slices.Contains(g.functions, arg.Func) && branches(arg.Sort) && !slices.Contains(g.inputs, arg.Sort)
		}
		if call.Func.Kind == logic.Definition && !slices.Contains(g.functions, call.Func) && slices.ContainsFunc(call.Args, intermediate) {
			g.functions = append(g.functions, call.Func)
		}
	}
}

// Bottom lists the definitions that the claim rests on, each after those it calls.
func (g *Guesser) Bottom() []*logic.Func {
	return slices.SortedFunc(slices.Values(g.functions), func(a, b *logic.Func) int { return a.Body.ID - b.Body.ID })
}

// Possible reports whether sample values meet all of the goal's facts.
func (g *Guesser) Possible(goal Goal) bool { return !g.contradictory(goal.facts()) }

// Implied reports whether sample values meet the facts, and all that do meet claim.
func (g *Guesser) Implied(facts []*term, claim *term) bool {
	return g.contradictory(append(slices.Clip(facts), g.Not(claim))) && !g.contradictory(append(slices.Clip(facts), claim))
}

// contradictory reports whether no sample values meet all the facts.
func (g *Guesser) contradictory(facts []*term) bool {
	all, vars, _ := rewrite.Renumber(g.Theory, g.And(facts...))
	valid, ok := g.valid[all]
	if !ok {
		valid = g.Credulous || g.Model(rewrite.Conjuncts(all), vars, tests+50*len(facts)) == nil
		g.valid[all] = valid
	}
	return valid
}

// seemsTrue reports whether no sample values refute claim.
func (g *Guesser) seemsTrue(claim *term) bool { return g.contradictory([]*term{g.Not(claim)}) }

// Vetted returns those of propose's guesses that survive. It asks again if some
// do not, since what takes the place of a false guess may be true.
func (g *Guesser) Vetted(propose func(Goal) []Guess, goal Goal) (vetted []Guess) {
	for range maxProposals {
		guesses := propose(goal)
		if vetted = rewrite.Filter(guesses, g.Survives); len(vetted) == len(guesses) {
			break
		}
	}
	return vetted
}

// Survives tests a guess far harder than before it was proposed. One that fails
// is not proposed again.
func (g *Guesser) Survives(guess Guess) bool {
	denied := g.Not(guess.Claim)
	if !g.vetted[denied] && !g.Credulous {
		g.vetted[denied], g.valid[denied] = true, true
		for env := range g.Suspects(guess.Claim, guess.Vars, vettingSteps) {
			if g.valid[denied] = g.Eval(denied, env) != g.True; !g.valid[denied] {
				break
			}
		}
	}
	return g.Credulous || g.valid[denied]
}

// denial returns the guess that the facts contradict each other. actual gives
// the terms that variables were put in place of.
func (g *Guesser) denial(facts []*term, actual map[*term]*term) Guess {
	claim, vars, old := rewrite.Renumber(g.Theory, g.Not(g.And(facts...)))
	return Guess{Claim: claim, Vars: vars, Args: logic.Map(old, rewrite.Replacer(g.Theory, actual))}
}

func (g *Guesser) fresh(sort *logic.Sort) *term {
	g.lastVar++
	return g.Var(g.lastVar, sort)
}

func distinct(guesses []Guess) []Guess {
	seen := map[*term]bool{}
	return rewrite.Filter(guesses, func(g Guess) bool {
		repeat := seen[g.Claim] || g.Claim.Op == logic.Truth
		seen[g.Claim] = true
		return !repeat
	})
}
