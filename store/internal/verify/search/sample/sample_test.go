package sample_test

import (
	"slices"
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/internal/verify/search/sample"
)

const claims = `(defn f [] [] Int 0
	(prop tight [(xs (List Int)) (ys (List Int))] (and (== (length xs) 2) (== (append xs xs) ys)))
	(prop long [(xs (List Int)) (n Int)] (and (<= 0 n) (<= 12 (length xs))))
	(prop year [(y Int) (m Int)] (and (and (<= 1 m) (<= m 12)) (== (/ y 4) (/ y 8)))))`

func TestModelMeetsEveryFact(t *testing.T) {
	th, claim, _ := provertest.Load(t, provertest.Lists, claims).Claim(t, "f.tight")
	s := sample.New(th, nil)
	if env := s.Model(rewrite.Conjuncts(claim), 5000); env == nil || s.Eval(claim, env) != th.True {
		t.Error("no values meet the facts")
	}
	if s.Model([]*logic.Term{claim, th.Not(claim)}, 500) != nil {
		t.Error("values meet a contradiction")
	}
}

func TestALongSearchGoesBeyondSmallValues(t *testing.T) {
	th, claim, _ := provertest.Load(t, provertest.Lists, claims).Claim(t, "f.long")
	s := sample.New(th, nil)
	if s.Model(rewrite.Conjuncts(claim), 300) != nil {
		t.Error("a short search tried a list of twelve")
	}
	if s.Model(rewrite.Conjuncts(claim), 1200) == nil {
		t.Error("no list of twelve was tried")
	}
}

func TestFindsNarrowSumsOfUnboundedQuotients(t *testing.T) {
	th, claim, vars := provertest.Load(t, provertest.Lists, claims).Claim(t, "f.year")
	s := sample.New(th, nil)
	envs := s.Spread(rewrite.Conjuncts(claim)[:2], vars)
	if month, ok := s.RangeOf(vars[1], envs, 32); !ok || month.Low != 1 || month.High != 12 {
		t.Errorf("the month ranges from %d to %d", month.Low, month.High)
	}
	if _, ok := s.RangeOf(vars[0], envs, 32); ok {
		t.Error("the year is bounded")
	}
	quotients := rewrite.Find((*logic.Term).DividesByConstant, claim)
	want := th.Sub(quotients[0], th.Add(quotients[1], quotients[1]))
	sums := s.NarrowSums(quotients, envs, 32)
	if len(sums) != 1 || !slices.Contains([]*logic.Term{want, th.Neg(want)}, sums[0].Term) {
		t.Errorf("found %d sums, and not y/4 − 2·(y/8) alone", len(sums))
	}
}
