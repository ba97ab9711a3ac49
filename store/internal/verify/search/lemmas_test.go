package search_test

import (
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
)

func TestEachHintLeadsToAProof(t *testing.T) {
	m := provertest.Load(t, provertest.Lists, `
(defn double [] [(n Int)] Int (if (<= n 0) 0 (+ 2 (double (- n 1)))))
(defn onto [a] [(xs (List a)) (done (List a))] (List a) (match xs ((Nil) done) ((Cons x rest) (onto rest (Cons x done)))))
(defn hop [] [(n Int)] Int (if (<= n 0) n (if (== (% n 2) 1) (hop (+ n 1)) (hop (- n 4)))))
(lemma rises-first [(n Int)] (returns (hop n)) (decreases (+ n (* 2 (% n 2)))))
(lemma counted-down [(n Int)] (implies (<= 0 n) (== (double n) (* 2 n))) (induct n))
(lemma along-a-call [(n Int)] (<= n (double n)) (induct (double n)) (split (< n 5)))
(lemma by-own-instance [a] [(xs (List a)) (done (List a))] (== (length (onto xs done)) (+ (length xs) (length done)))
  (decreases (length xs))
  (split xs)
  (use (match xs ((Nil) true) ((Cons x rest) (by-own-instance rest (Cons x done))))))
(lemma at-other-types [(fs (List (-> Int Bool)))] (== (length (onto fs fs)) (* 2 (length fs)))
  (fold (onto fs fs))
  (use (by-own-instance fs fs)))`)
	results := prove(t, m, provertest.Pool(t), patient, m.Hashes()...)
	for _, name := range []string{"rises-first", "counted-down", "along-a-call", "by-own-instance", "at-other-types"} {
		if r := results[name+".holds"]; r.Outcome != search.Proven {
			t.Errorf("%s is %v: %s\n%s", name, r.Outcome, r.Reason, r.Stuck)
		}
	}
	// With the function folded, only the instance can have given it.
	if p := results["at-other-types.holds"].Proof; p != nil && (len(p.Cited()) != 1 || p.Cited()[0].Hash != m.Named("by-own-instance").Hash) {
		t.Errorf("the proof cites %v", p.Cited())
	}
}

func TestNoHintProvesWhatIsFalse(t *testing.T) {
	m := provertest.Load(t, `
(lemma circular [(n Int)] (< n 1000) (use (circular n)))
(lemma bottomless [(n Int)] (< n 1000) (decreases (- 0 n)) (use (bottomless (+ n 1))))
(lemma hearsay [(n Int)] (< n 2000) (use (circular n)))`)
	results := prove(t, m, provertest.Pool(t), search.Options{NoTesting: true}, m.Hashes()...)
	for _, name := range []string{"circular", "bottomless", "hearsay"} {
		if r, ok := results[name+".holds"]; !ok || r.Outcome == search.Proven {
			t.Errorf("%s is %v", name, r.Outcome)
		}
	}
}

func TestOthersLemmasAreOnlyBorrowedAndFew(t *testing.T) {
	m := provertest.Load(t, `(defn f [] [(n Int)] Int n) (lemma own [(n Int)] (== (f n) n))`)
	f, own := m.Named("f").Hash, m.Named("own").Hash
	var offers []search.Offer
	for i := range 200 {
		offers = append(offers, search.Offer{Hash: core.Hash{1, byte(i)}, Order: uint64(i), Home: f, Proven: i%2 == 1})
	}
	offers = append(offers, search.Offer{Hash: own, Order: 200, Home: f, Own: true})
	chosen, err := search.Select(m, f, func(h core.Hash) ([]search.Offer, error) {
		return map[core.Hash][]search.Offer{f: offers}[h], nil
	})
	provertest.Must(t, err)
	if len(chosen.Own) != 1 || chosen.Own[0] != own || len(chosen.Borrowed) != 32 || chosen.Borrowed[0] != offers[1].Hash {
		t.Errorf("chose %v", chosen)
	}
}

func TestAnInductionSplitsAConditionInAnAccumulator(t *testing.T) {
	m := provertest.Load(t, provertest.Lists, `
(data Re [] (Void) (Eps) (Chr Int) (Alt Re Re) (Seq Re Re))
(defn nullable [] [(r Re)] Bool
  (match r ((Eps) true) ((Alt a b) (|| (nullable a) (nullable b))) ((Seq a b) (&& (nullable a) (nullable b))) (_ false)))
(defn after [] [(c Int) (r Re)] Re
  (match r
    ((Chr d) (if (== c d) (Eps) (Void)))
    ((Alt a b) (Alt (after c a) (after c b)))
    ((Seq a b) (if (nullable a) (Alt (Seq (after c a) b) (after c b)) (Seq (after c a) b)))
    (_ (Void))))
(defn matches [] [(r Re) (s (List Int))] Bool (match s ((Nil) (nullable r)) ((Cons c t) (matches (after c r) t))))
(lemma either [(a Re) (b Re) (s (List Int))] (== (matches (Alt a b) s) (|| (matches a s) (matches b s))) (induct s))
(lemma skips [(a Re) (b Re) (t (List Int))] (implies (&& (nullable a) (matches b t)) (matches (Seq a b) t)) (split t))
(lemma joins [(a Re) (b Re) (s (List Int)) (t (List Int))]
  (implies (&& (matches a s) (matches b t)) (matches (Seq a b) (append s t))) (induct (matches a s)))`)
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Proven)
}

func TestALemmaAboutARoundTripDoesNotSwampGoalsAboutOneWay(t *testing.T) {
	const examples = "../../../../docs/examples/"
	m := provertest.Load(t, provertest.Read(t, examples+"civil.oath"), provertest.Read(t, examples+"civil-lemmas.oath"))
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Proven)
}
