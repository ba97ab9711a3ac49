// Package conjecture proposes lemmas for a goal that a proof is stuck on. Each conjecture
// has passed tests on sample values, and is nothing more until it is proven.
//
// Generalisations are the goal itself with less in it. Laws are about a pattern
// of calls in the goal: what other term it equals, or what bounds it.
// Conditionals and invariants are generalisations that hold only under new premises,
// which are chosen among the relations that hold on sample values.
package conjecture

import (
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/search/sample"
)

type term = logic.Term

const (
	tests            = 250
	firstFreshVar    = 1 << 20
	hardTests        = 1200
	maxProposalSteps = 400_000 // after which no more drafts are begun
	maxProposals     = 4
	maxFunctions     = 20
)

// Goal is a set of facts that should contradict each other.
type Goal struct{ Given, Hypotheses, Denied []*term }

func (g Goal) facts() []*term { return slices.Concat(g.Given, g.Hypotheses, g.Denied) }

// Conjecture is a claim about all values of its variables.
type Conjecture struct {
	Claim *term
	Vars  []*term
	// Args, unless it is a law, are the values at which it bears on the goal.
	Args []*term
	// Condition, if set, is a premise at those values that the goal does not state.
	Condition *term
}

// Generator proposes lemmas about the functions that one claim involves.
type Generator struct {
	*sample.Sampler
	Rules *rewrite.Rules
	// NoTesting turns testing off, so that false conjectures are proposed too.
	NoTesting bool

	functions []*logic.Func
	observers []*logic.Func // see TakeFunctionsOf
	criteria  []*term       // the lambdas that lemmas give to those
	inputs    []*logic.Sort // of the claim's variables
	closures  []*term
	valid     map[*term]bool
	fuzzed    map[*term]bool
	laws      map[*term][]Conjecture
	banks     map[string]*bank
	lastVar   int
}

// New returns a generator for proofs of claim.
func New(rules *rewrite.Rules, claim *term) *Generator {
	th := rules.Theory
	g := &Generator{Rules: rules, valid: map[*term]bool{}, fuzzed: map[*term]bool{}, laws: map[*term][]Conjecture{}, banks: map[string]*bank{}, lastVar: firstFreshVar}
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

// TakeFunctionsOf takes two kinds of function from a lemma, though the claim does not call them.
// One that checks or counts, such as "is sorted", may appear in premises. One on trees that the claim
// builds only as a step, such as the heap of a heap sort, may appear in laws.
func (g *Generator) TakeFunctionsOf(lemma *term) {
	for _, call := range rewrite.Find(rewrite.IsRecursive, lemma) {
		if isScalar(call) && call.Func.Kind == logic.Definition {
			g.observers = rewrite.Unique(append(g.observers, call.Func))
			g.criteria = rewrite.Unique(append(g.criteria, rewrite.Filter(call.Args, func(t *term) bool { return t.Op == logic.Closure && !t.Open })...))
		}
		intermediate := func(arg *term) bool {
			return arg.Sort.Recursive() && slices.Contains(g.functions, arg.Func) && branches(arg.Sort) && !slices.Contains(g.inputs, arg.Sort)
		}
		if call.Func.Kind == logic.Definition && !slices.Contains(g.functions, call.Func) && slices.ContainsFunc(call.Args, intermediate) {
			g.functions = append(g.functions, call.Func)
		}
	}
}

// Functions lists the definitions that the claim rests on, each after those it calls.
func (g *Generator) Functions() []*logic.Func {
	return slices.SortedFunc(slices.Values(g.functions), func(a, b *logic.Func) int { return a.Body.ID - b.Body.ID })
}

// Possible reports whether sample values meet all of the goal's facts.
func (g *Generator) Possible(goal Goal) bool { return !g.contradictory(goal.facts()) }

// Implied reports whether sample values meet the facts, and all that do meet claim.
func (g *Generator) Implied(facts []*term, claim *term) bool {
	return g.contradictory(append(slices.Clip(facts), g.Not(claim))) && !g.contradictory(append(slices.Clip(facts), claim))
}

// contradictory reports whether no sample values meet all the facts.
func (g *Generator) contradictory(facts []*term) bool {
	all, _, _ := rewrite.Renumber(g.Theory, g.And(facts...))
	valid, ok := g.valid[all]
	if !ok {
		valid = g.NoTesting || g.Model(rewrite.Conjuncts(all), tests+50*len(facts)) == nil
		g.valid[all] = valid
	}
	return valid
}

// seemsTrue reports whether no sample values refute claim.
func (g *Generator) seemsTrue(claim *term) bool { return g.contradictory([]*term{g.Not(claim)}) }

// Fuzzed returns those of propose's conjectures that pass the harder tests. If the first fails it
// asks again, since propose may then offer a true one in their place.
func (g *Generator) Fuzzed(propose func(Goal) []Conjecture, goal Goal) (fuzzed []Conjecture) {
	for range maxProposals {
		g.lastVar = firstFreshVar // so that a second proposal finds its banks again
		conjectures := propose(goal)
		if fuzzed = rewrite.Filter(conjectures, g.PassesFuzzing); len(fuzzed) == len(conjectures) || len(fuzzed) > 0 && fuzzed[0].Claim == conjectures[0].Claim {
			break
		}
	}
	return fuzzed
}

// PassesFuzzing tests a conjecture far harder than before it was proposed. One that fails
// is not proposed again.
func (g *Generator) PassesFuzzing(c Conjecture) bool {
	denied := g.Not(c.Claim)
	if !g.fuzzed[denied] && !g.NoTesting {
		g.fuzzed[denied], g.valid[denied] = true, g.Model(rewrite.Conjuncts(denied), hardTests) == nil
	}
	return g.NoTesting || g.valid[denied]
}

// denial returns the conjecture that the facts cannot all hold. actual maps each new variable
// to the term of the goal that it replaced.
func (g *Generator) denial(facts []*term, actual map[*term]*term) Conjecture {
	claim, vars, old := rewrite.Renumber(g.Theory, g.Not(g.And(facts...)))
	return Conjecture{Claim: claim, Vars: vars, Args: logic.Map(old, rewrite.Replacer(g.Theory, actual))}
}

func (g *Generator) fresh(sort *logic.Sort) *term {
	g.lastVar++
	return g.Var(g.lastVar, sort)
}

func distinct(conjectures []Conjecture) []Conjecture {
	seen := map[*term]bool{}
	return rewrite.Filter(conjectures, func(g Conjecture) bool {
		repeat := seen[g.Claim] || g.Claim.Op == logic.Truth
		seen[g.Claim] = true
		return !repeat
	})
}

func (g *Generator) withArg(t *term, i int, arg *term) *term {
	return rewrite.WithArg(g.Theory, t, i, arg)
}
