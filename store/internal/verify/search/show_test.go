package search

import (
	"regexp"
	"strings"
	"testing"

	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search/rewrite"
)

// shown returns the subgoal that the property of f comes to once it is simplified, which must elaborate.
func shown(t *testing.T, text string) string {
	t.Helper()
	m := provertest.Load(t, provertest.Lists, text)
	r := newRun(NewProver(m, nil, provertest.Pool(t), m.Label), proof.Memory{}, Options{}, nil)
	trial := r.newTrial(&job{Property: proof.Property{Hash: m.Named("f").Hash}}, caseSteps)
	defer trial.lease.Close()
	trial.start(t.Context())
	trial.LearnDefinedness()
	unfolded, _ := trial.NewContext().Simplify(trial.Not(trial.claim))
	subgoal := trial.show(writable(rewrite.Conjuncts(unfolded)), nil)
	provertest.Load(t, provertest.Lists, text, subgoal)
	return subgoal
}

func TestASubgoalHasTheNamesThatUnfoldingTookAway(t *testing.T) {
	subgoal := shown(t, `
		(defn add [] [(a Int) (b Int)] Int (+ a b))
		(defn both [] [] (List Int) (list 1 2))
		(defn f [] [(xs (List Int))] (List Int) (map (fn [x] (* 2 x)) xs)
		  (prop claim [(n Int) (xs (List Int))] (== (length (map (add n) (append (f xs) both))) n)))`)
	if !strings.Contains(subgoal, "(append (f v) both)") || strings.Contains(subgoal, "fn") {
		t.Errorf("it is shown as %s", subgoal)
	}
}

func TestASubgoalNamesTheFieldsOfAResult(t *testing.T) {
	subgoal := shown(t, `
		(defn f [] [(xs (List Int))] (Pair Int (List Int)) (match xs ((Nil) (Pair 0 xs)) ((Cons _ rest) (f rest)))
		  (prop claim [(xs (List Int))] (match (f xs) ((Pair n (Cons m _)) (< n m)) (_ true))))`)
	if !regexp.MustCompile(`\(== \(f \w+\) \(Pair n \(Cons n2 \w+\)\)\)`).MatchString(subgoal) || strings.Contains(subgoal, "match") {
		t.Errorf("it is shown as %s", subgoal)
	}
}

func TestASubgoalWritesStringsAndNamedFunctionsAsSourceDoes(t *testing.T) {
	subgoal := shown(t, `(data Str [] (SNil) (SCons Int Str))
		(defn twice [] [(n Int)] Int (* 2 n))
		(defn each [] [(f (-> Int Int)) (s Str) (n Int)] Str (if (<= n 0) s (SCons (f n) (each f s (- n 1)))))
		(defn size [] [(s Str)] Int (match s ((SNil) 0) ((SCons c rest) (+ c (size rest)))))
		(defn f [] [] Int 0 (prop holds [(n Int)] (< (size (each twice "a \"b\"" n)) 1000)))`)
	if !strings.Contains(subgoal, `(each twice "a \"b\""`) {
		t.Errorf("it is shown as %s", subgoal)
	}
}
