package conjecture_test

import (
	"slices"
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/rewrite"
)

const claims = `
	(defn count-up [] [(n Int) (acc Int)] Int (if (<= n 0) acc (count-up (- n 1) (+ acc 1))))
	(defn f [] [] Int 0
	  (prop adds [(xs (List Int)) (ys (List Int))] (== (length (append xs ys)) (+ (length xs) (length ys))))
	  (prop counts [(n Int)] (if (<= 0 n) (== (count-up n 0) n) true)))`

func TestBasicLawsAreTestedBeforeTheyAreProposed(t *testing.T) {
	th, claim, _ := provertest.Load(t, provertest.Lists, claims).Claim(t, "f.adds")
	g := conjecture.New(rewrite.NewRules(th, 1000), claim)
	laws := g.BasicLaws()
	if !slices.ContainsFunc(laws, func(law conjecture.Conjecture) bool { return law.Claim == claim }) {
		t.Error("that lengths add was not speculative")
	}
	if slices.ContainsFunc(laws, func(law conjecture.Conjecture) bool { return !g.PassesFuzzing(law) }) {
		t.Error("a false law was speculative")
	}
}

func TestALoopIsRestatedForEveryState(t *testing.T) {
	th, claim, _ := provertest.Load(t, provertest.Lists, claims).Claim(t, "f.counts")
	g, facts := conjecture.New(rewrite.NewRules(th, 1000), claim), rewrite.Conjuncts(th.Not(claim))
	fromAnyState := func(restated conjecture.Conjecture) bool {
		return rewrite.Has(func(t *logic.Term) bool { return rewrite.IsCall(t) && rewrite.IsVar(t.Args[1]) }, restated.Claim)
	}
	if !slices.ContainsFunc(g.Fuzzed(g.Restatements, conjecture.Goal{Given: facts[:1], Denied: facts[1:]}), fromAnyState) {
		t.Error("no c frees the accumulator")
	}
}
