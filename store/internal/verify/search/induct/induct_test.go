package induct_test

import (
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/conjecture"
	"oath/store/internal/verify/search/induct"
	"oath/store/internal/verify/search/rewrite"
)

func TestDepthBoundsTheLemmasThatAreGuessed(t *testing.T) {
	m, pool := provertest.Load(t, provertest.Lists, `(defn f [] [] Int 0
		(prop doubles [(xs (List Int))] (== (length (append xs xs)) (* 2 (length xs)))))`), provertest.Pool(t)
	th, claim, vars := m.Claim(t, "f.doubles")
	s := induct.NewSession(t.Context(), pool.Lease(), conjecture.New(rewrite.NewRules(th, 1000), claim))
	if s.ProveWithin(claim, vars, 0, 1_000_000) != nil {
		t.Fatal("it was proven with no lemma")
	}
	l := s.ProveWithin(claim, vars, 1, 4_000_000)
	if l == nil {
		t.Fatal("one lemma was not enough")
	}
	provertest.Must(t, proof.NewChecker(m, pool).Check(t.Context(), proof.Memory{}, m.Named("f").Hash, 0, s.Assemble(l)))
}
