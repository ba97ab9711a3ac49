package rewrite

import (
	"math"
	"slices"

	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proof"
)

// Lemma is a claim about all values of the variables 0, 1, …, and why it holds.
type Lemma struct {
	Claim   *Term
	Vars    []*Term
	Cites   *proof.Property
	Types   []*logic.Sort // at which a lemma with type variables is cited
	Measure []*Term
	Why     *Reason
	// Arithmetic marks one that is about quotients, and needs all the cases that Why names.
	Arithmetic bool
}

// Reason is a set of facts that the checker can build: at most one of its own,
// and those of its parts. A nil Reason is the empty set.
type Reason struct {
	Unfold  *Term
	Compute *Term
	Product [2]*Term
	Use     *Lemma
	Args    []*Term // of Use
	Parts   []*Reason
}

// Join returns the union of reasons.
func Join(reasons ...*Reason) *Reason {
	parts := Filter(reasons, func(r *Reason) bool { return r != nil })
	switch len(parts) {
	case 0:
		return nil
	case 1:
		return parts[0]
	}
	return &Reason{Parts: parts}
}

// Leaves lists the reasons in r that name a fact of their own.
func (r *Reason) Leaves() (leaves []*Reason) {
	seen := map[*Reason]bool{nil: true}
	var visit func(*Reason)
	visit = func(r *Reason) {
		if seen[r] {
			return
		}
		if seen[r] = true; r.Parts == nil {
			leaves = append(leaves, r)
		}
		for _, part := range r.Parts {
			visit(part)
		}
	}
	visit(r)
	return leaves
}

// rule rewrites left to right where its conditions simplify to true.
type rule struct {
	lemma       *Lemma
	conditions  []*Term
	left, right *Term
	// permutes is set if the rule could undo itself. It then applies only where
	// the result comes first in the order of Compare.
	permutes bool
}

// Rules holds what the simplifier knows beyond its context.
type Rules struct {
	*logic.Theory
	Evaluator *logic.Evaluator
	// Fuel is how much may be spent on computing one closed term.
	Fuel int
	// Folds, if set, says which functions are not to be unfolded.
	Folds func(*logic.Func) bool
	// Brief keeps a call of a nonrecursive function folded where it would branch.
	Brief bool

	deadline     int             // the count of steps past which simplifying fails with ErrLimit
	shortcuts    map[*Term]*rule // by their left sides, and nil while one is being made
	byFunc       map[*logic.Func][]rule
	recursions   map[*logic.Func]*Recursion
	uncomputable map[*Term]bool // closed terms that could not be computed
}

// NewRules returns an empty set of rules.
func NewRules(th *logic.Theory, fuel int) *Rules {
	return &Rules{
		Theory: th, Evaluator: th.NewEvaluator(), Fuel: fuel, deadline: math.MaxInt,
		shortcuts: map[*Term]*rule{}, byFunc: map[*logic.Func][]rule{}, recursions: map[*logic.Func]*Recursion{}, uncomputable: map[*Term]bool{},
	}
}

// Adopt makes rewrite rules of l, whose claim is simplified. It reports whether
// they say all that l does, so that l has no other use.
func (r *Rules) Adopt(l *Lemma) (complete bool) { return r.add(l, nil, l.Claim) }

func (r *Rules) add(l *Lemma, conditions []*Term, claim *Term) bool {
	atom, positive := Atom(claim)
	switch {
	case len(conditions) > maxConditions:
		return false
	case claim.Op == logic.And:
		complete := true
		for _, conjunct := range Conjuncts(claim) {
			complete = r.add(l, conditions, conjunct) && complete
		}
		return complete
	case atom.Op == logic.And:
		r.add(l, append(slices.Clip(conditions), atom.Args[0]), r.Not(atom.Args[1]))
		return false
	}
	sides := [][2]*Term{{atom, r.Truth(positive)}}
	if claim.Op == logic.Eq {
		sides = Sides(r.Theory, claim)
	}
	sides = Filter(sides, func(s [2]*Term) bool {
		return IsCall(s[0]) && Covers(s[0], l.Vars...) && s[1].Size <= s[0].Size+maxGrowth
	})
	slices.SortStableFunc(sides, func(a, b [2]*Term) int { return slices.Compare(r.reducibility(b), r.reducibility(a)) })
	for _, s := range sides {
		left, right := s[0], s[1]
		permutes := r.instance(left, right, l) != nil && r.instance(right, left, l) != nil
		// It may come back to its own left side with constants, and stop there.
		loops := func(t *Term) bool {
			b := r.instance(left, t, l)
			return t == left || b != nil && !slices.EqualFunc(l.Vars, b, func(v, value *Term) bool { return value == nil || value == v || value.Value })
		}
		if permutes || !Has(loops, append(slices.Clip(conditions), right)...) {
			r.byFunc[left.Func] = append(r.byFunc[left.Func], rule{l, conditions, left, right, permutes})
			return len(conditions) == 0 && !Has(func(t *Term) bool { return t != left && t.Sort.Numeric() && !IsVar(t) && t.Open }, left)
		}
	}
	return false
}

const (
	maxConditions = 6
	maxGrowth     = 32 // of a term that a rule rewrites
)

func (r *Rules) instance(pattern, t *Term, of *Lemma) Binding {
	return (&Matcher{Theory: r.Theory}).Match(pattern, t, make(Binding, len(of.Vars)))
}

// reducibility ranks the two sides of an equation, and the greater is rewritten to the
// other. In order, it prefers to get rid of a function with an accumulator, a call that
// the other side has further in, a call of a call, and a recursion that is not structural.
func (r *Rules) reducibility(sides [2]*Term) []int {
	call, other := sides[0], sides[1]
	inward := Has(func(t *Term) bool { return t.Head == call.Head }, other.Args...) && other.Head != call.Head
	count := func(b bool) int {
		if b {
			return 1
		}
		return 0
	}
	recursion, calls := r.Recursion(call.Func), len(Find(IsCall, call))
	plain := len(Filter(Unique(call.Args), func(t *Term) bool { return IsVar(t) || t.Op == logic.Closure })) == len(call.Args)
	waits := slices.ContainsFunc(recursion.Descending, func(i int) bool { return IsCall(call.Args[i]) })
	return []int{
		count(plain && len(recursion.Accumulating) > 0), count(inward), count(calls > 1), count(!recursion.Structural),
		-calls, count(waits), count(calls > 1) * call.Size, -call.Size,
	}
}

// Suppose runs try as if l were known.
func (r *Rules) Suppose(l *Lemma, try func()) {
	before := map[*logic.Func][]rule{}
	for f, rules := range r.byFunc {
		before[f] = slices.Clip(rules)
	}
	defer func() { r.byFunc = before }()
	r.Adopt(l)
	try()
}

// Within runs work, in which simplifying may take about this many steps.
func (r *Rules) Within(steps int, work func()) {
	outer := r.deadline
	defer func() { r.deadline = outer }()
	r.deadline = min(outer, r.Steps+steps)
	work()
}

// OutOfSteps reports whether the steps that Within allows have been taken.
func (r *Rules) OutOfSteps() bool { return r.Steps > r.deadline }

// Left returns how many steps Within still allows.
func (r *Rules) Left() int { return r.deadline - r.Steps }
