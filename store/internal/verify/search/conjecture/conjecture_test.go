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
		t.Error("that lengths add was not proposed")
	}
	if slices.ContainsFunc(laws, func(law conjecture.Conjecture) bool { return !g.PassesFuzzing(law) }) {
		t.Error("a false law was proposed")
	}
}

func TestALoopIsRestatedForEveryState(t *testing.T) {
	th, claim, _ := provertest.Load(t, provertest.Lists, claims).Claim(t, "f.counts")
	g, facts := conjecture.New(rewrite.NewRules(th, 1000), claim), rewrite.Conjuncts(th.Not(claim))
	fromAnyState := func(restated conjecture.Conjecture) bool {
		return rewrite.Has(func(t *logic.Term) bool { return rewrite.IsCall(t) && rewrite.IsVar(t.Args[1]) }, restated.Claim)
	}
	if !slices.ContainsFunc(g.Fuzzed(g.Invariants, conjecture.Goal{Given: facts[:1], Denied: facts[1:]}), fromAnyState) {
		t.Error("no conjecture frees the accumulator")
	}
}

func TestAnInvariantHasThePremisesThatItNeedsAndNoOthers(t *testing.T) {
	m := provertest.Load(t, provertest.Lists, `
		(type Till [] {cash Int notes (List Int) sales Int})
		(defn total [] [(xs (List Int))] Int (match xs ((Nil) 0) ((Cons x rest) (+ x (total rest)))))
		(defn sell [] [(t Till) (xs (List Int))] Till
		  (match xs ((Nil) t) ((Cons x rest) (sell {cash (+ x (. t cash)) notes (Cons x (. t notes)) sales 1} rest)))
		  (prop adds-up [(xs (List Int))] (let [(t (sell {cash 0 notes (Nil) sales 0} xs))] (== (. t cash) (total (. t notes))))))`)
	th, claim, _ := m.Claim(t, "sell.adds-up")
	g := conjecture.New(rewrite.NewRules(th, 1000), claim)
	found := g.Fuzzed(g.Invariants, conjecture.Goal{Denied: []*logic.Term{th.Not(claim)}})
	if len(found) == 0 {
		t.Fatal("no invariant was proposed")
	}
	if facts := rewrite.Conjuncts(th.Not(found[0].Claim)); len(facts) != 2 || facts[0].Op != logic.Eq || len(rewrite.Vars(facts[0])) != 2 {
		t.Errorf("it has %d premises, and not just that the cash is the total of the notes", len(facts)-1)
	}
}
