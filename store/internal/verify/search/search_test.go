package search_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"oath/store/internal/eval"
	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

// patient is for searches that end by themselves, however slow the machine.
var patient = search.Options{Timeout: time.Hour}

func prover(m *provertest.Module, pool *smt.Pool) *search.Prover {
	return search.NewProver(m, eval.NewProgram(m), pool, m.Label)
}

// prove returns the results by "function.property", having replayed each proof
// against only those reported before it.
func prove(t *testing.T, m *provertest.Module, pool *smt.Pool, opts search.Options, targets ...core.Hash) map[string]search.Result {
	t.Helper()
	results, lib, checker := map[string]search.Result{}, proof.Memory{}, proof.NewChecker(m, pool)
	provertest.Must(t, prover(m, pool).Prove(t.Context(), proof.Memory{}, targets, opts, func(r search.Result) {
		d := m.Named(m.Label(r.Hash).Name)
		name := d.Naming.Name + "." + d.Naming.Props[r.Prop]
		if _, again := results[name]; again {
			t.Errorf("%s is reported twice", name)
		}
		if results[name] = r; r.Outcome == search.Proven {
			if err := checker.Check(t.Context(), lib, r.Hash, r.Prop, r.Proof); err != nil {
				t.Errorf("%s: %v", name, err)
			}
			lib[proof.Property{Hash: r.Hash, Index: r.Prop}] = r.Proof
		}
	}))
	return results
}

func expect(t *testing.T, results map[string]search.Result, want search.Outcome) {
	t.Helper()
	if len(results) == 0 {
		t.Error("there are no results")
	}
	for name, r := range results {
		if r.Outcome != want {
			t.Errorf("%s is %v\n%s", name, r.Outcome, r.Stuck)
		}
	}
}

func TestProvesAcrossTheLanguage(t *testing.T) {
	m := provertest.Load(t, provertest.Lists, `
		(data Rose [] (Rose Int (List Rose)))
		(defn leftmost [] [(r Rose)] Int (match r ((Rose n kids) (match kids ((Nil) (* n n)) ((Cons k more) (leftmost k)))))
		  (prop nested-type [(r Rose)] (<= 0 (leftmost r))))
		(defn adder [] [(n Int)] (-> Int Int) (if (== n 0) (fn [(x Int)] x) (fn [(x Int)] (+ x n)))
		  (prop returned-function [(n Int) (x Int)] (== ((adder n) x) (+ x n)))
		  (prop fusion [(f (-> Int Int)) (n Int) (xs (List Int))] (== (map f (map (adder n) xs)) (map (fn [(x Int)] (f (+ n x))) xs))))
		(defn fib [] [(n Int)] Int (if (< n 2) n (+ (fib (- n 1)) (fib (- n 2))))
		  (prop closed [] (== (fib 90) 2880067194370816120)))
		(defn countdown [] [(n Int)] (List Int) (if (== n 0) (Nil) (Cons n (countdown (- n 1))))
		  (prop partial [(n Int)] (if (<= 0 n) (== (length (countdown n)) n) true)))
		(defn flip [a] [(xs (List a)) (acc (List a))] (List a) (match xs ((Nil) acc) ((Cons h t) (flip t (Cons h acc))))
		  (prop needs-a-lemma [(xs (List Int))] (== (flip (flip xs (Nil)) (Nil)) xs)))
		(defn peak [] [(xs (List Float)) (best Float)] Float (match xs ((Nil) best) ((Cons h t) (peak t (if (< best h) h best))))
		  (prop never-falls [(xs (List Float)) (b Float)] (not (< (peak xs b) b)))
		  (prop in-batches [(x (List Float)) (y (List Float)) (b Float)] (== (peak (append x y) b) (peak y (peak x b)))))
		(defn numbers [] [] Int 0
		  (prop truncates [(a Int) (b Int)] (if (== b 0) true (== (/ (neg a) b) (neg (/ a b)))))
		  (prop floors [(r Rat)] (< (- r 1.0) (to-rat (floor r))))
		  (prop inverts [(r Rat)] (if (< 0.0 r) (< 0.0 (/ 1.0 r)) true))
		  (prop orders [(x Float) (y Float)] (not (and (< x y) (< y x))))
		  (prop nan [] (and (== nanf nanf) (not (== 0f -0f)))))`)
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Proven)
}

func TestGuessesLemmasAboutStatesAndOrder(t *testing.T) {
	m := provertest.Load(t, provertest.Lists, `
		(defn fill [] [(tank {level Int limit Int}) (xs (List Int))] {level Int limit Int}
		  (match xs ((Nil) tank) ((Cons h t) (fill (if (< (. tank limit) h) tank {level h limit (. tank limit)}) t)))
		  (prop fixed-field [(n Int) (xs (List Int))] (if (<= 0 n) (<= (. (fill {level 0 limit n} xs) level) n) true)))
		(defn rising [] [(xs (List Int))] Bool
		  (match xs ((Nil) true) ((Cons h t) (and (match t ((Nil) true) ((Cons n r) (<= h n))) (rising t)))))
		(defn omit [] [(xs (List Int)) (k Int)] (List Int) (match xs ((Nil) xs) ((Cons h t) (if (== h k) (omit t k) (Cons h (omit t k)))))
		  (prop guarded-head [(xs (List Int)) (k Int)] (if (rising xs) (rising (omit xs k)) true)))
		(defn recent [] [(xs (List Int)) (seen (List Int))] (List Int) (match xs ((Nil) seen) ((Cons h t) (recent t (Cons h (omit seen h)))))
		  (prop potential [(xs (List Int))] (<= (length (recent xs (Nil))) (length xs))))`)
	expect(t, prove(t, m, provertest.Pool(t), patient, m.Hashes()...), search.Proven)
}

func TestProvesBusinessModules(t *testing.T) {
	pool := provertest.Pool(t)
	for _, name := range []string{"inventory", "ledger", "workflow"} {
		m := provertest.Load(t, provertest.Read(t, "../../../../testdata/modules/"+name+".oath"))
		expect(t, prove(t, m, pool, patient, m.Hashes()...), search.Proven)
	}
}

func TestCounterexamplesFailInTheEvaluator(t *testing.T) {
	m := provertest.Load(t, provertest.Lists, `
		(defn f [] [] Int 0
		  (prop rare [(n Int) (r Rat)] (not (and (== (* 7 n) 86415) (== (* r 3.0) (to-rat (+ n 1))))))
		  (prop fails [(n Int)] (== (* 0 (/ 1 (- (* 3 n) 3000))) 0))
		  (prop deep [(xs (List {a Int}))] (not (== (map (fn [(r {a Int})] (* 2 (. r a))) xs) (list 2002 4004))))
		  (prop long [(xs (List Int))] (< (length xs) 30))
		  (prop functions [(g (-> Int Int Bool)) (n Int)] (== (g n 1) (g 1 n))))`)
	results := prove(t, m, provertest.Pool(t), patient, m.Hashes()...)
	expect(t, results, search.Falsified)
	for name, r := range results {
		if outcome, err := proptest.Check(t.Context(), eval.NewProgram(m), m.Func("f"), r.Prop, r.Args); outcome != proptest.Falsified {
			t.Errorf("%s: its counterexample is %v (%v)", name, outcome, err)
		}
	}
}

func TestNothingFalseIsProvenWithoutTesting(t *testing.T) {
	pool := provertest.Pool(t)
	refuse := func(t *testing.T, pattern string, timeout time.Duration) {
		files, err := filepath.Glob(pattern)
		if provertest.Must(t, err); len(files) == 0 {
			t.Errorf("nothing matches %s", pattern)
		}
		// This one is filed as false, but both its sides are false at every input.
		files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "regexp_deluxe_FromToConj.oath" })
		for _, file := range files {
			m := provertest.Load(t, provertest.Read(t, file))
			expect(t, prove(t, m, pool, search.Options{Timeout: timeout, NoTesting: true}, m.Hashes()...), search.Unproven)
		}
	}
	refuse(t, "../../../../testdata/false/*.oath", 200*time.Millisecond)
	t.Run("shared", func(t *testing.T) {
		refuse(t, provertest.Suite(t, "cases/false/*.oath"), 400*time.Millisecond)
		if os.Getenv("OATH_SOAK") != "" {
			refuse(t, provertest.Suite(t, "tip/false/*.oath"), 400*time.Millisecond)
		}
	})
}

const dependent = provertest.Lists + `
	(defn spare [] [(n Int)] Int n (prop same [(n Int)] (== (spare n) n)))
	(defn easy [] [(n Int)] Int (spare n) (prop same [(n Int)] (== (easy n) n)))
	(defn doubled [] [(xs (List Int))] (List Int) (append xs xs)
	  (prop adds [(xs (List Int)) (ys (List Int))] (== (length (append xs ys)) (+ (length xs) (length ys)))))
	(defn hard [] [] Int 0 (prop twice [(xs (List Int))] (== (length (doubled xs)) (* 2 (length xs)))))`

func TestDependenciesAreProvenOnlyOnDemand(t *testing.T) {
	m, pool := provertest.Load(t, dependent), provertest.Pool(t)
	if results := prove(t, m, pool, patient, m.Named("easy").Hash); len(results) != 1 {
		t.Errorf("an easy property brought in others: %v", results)
	}
	results := prove(t, m, pool, patient, m.Named("hard").Hash)
	expect(t, results, search.Proven)
	adds := m.Property("doubled.adds")
	if !slices.ContainsFunc(results["hard.twice"].Proof.Lemmas, func(l proof.Lemma[int]) bool { return l.Cites != nil && *l.Cites == adds }) {
		t.Errorf("the proof does not cite its dependency: %+v", results["hard.twice"].Proof)
	}
	recorded := proof.Memory{adds: results["doubled.adds"].Proof}
	provertest.Must(t, prover(m, pool).Prove(t.Context(), recorded, []core.Hash{adds.Hash}, patient, func(r search.Result) {
		t.Errorf("a recorded proof was searched for again: %v", r)
	}))
}

func TestStuckSubgoalIsALemmaInTheAuthorsNames(t *testing.T) {
	const text = `(defn tagged [] [] Int 0
		(prop holds [(key (List Int)) (tries Int)] (or (< tries 1000000) (< (length key) (* 2 tries)))))`
	m := provertest.Load(t, provertest.Lists, text)
	opts := search.Options{Timeout: time.Hour, ParamNames: func(core.Hash, int) []string { return m.Named("tagged").Naming.PropVars[0] }}
	stuck := prove(t, m, provertest.Pool(t), opts, m.Named("tagged").Hash)["tagged.holds"].Stuck
	if !strings.Contains(stuck, "(length key)") || !strings.Contains(stuck, "(tries Int)") {
		t.Errorf("stuck at %s", stuck)
	}
	provertest.Load(t, provertest.Lists, stuck)
}

func TestCancellingKeepsWhatWasReported(t *testing.T) {
	m := provertest.Load(t, `
		(defn first [] [] Int 0 (prop holds [] (== first 0)))
		(defn collatz [] [(n Int)] Int (if (<= n 1) first (collatz (if (== (% n 2) 0) (/ n 2) (+ (* 3 n) 1))))
		  (prop ends [(n Int)] (== (collatz n) 0)))`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var outcomes []search.Outcome
	err := prover(m, provertest.Pool(t)).Prove(ctx, proof.Memory{}, m.Hashes(), patient, func(r search.Result) {
		outcomes = append(outcomes, r.Outcome)
		cancel()
	})
	if !errors.Is(err, context.Canceled) || !slices.Equal(outcomes, []search.Outcome{search.Proven}) {
		t.Errorf("got %v after %v", err, outcomes)
	}
}

func TestMissingSolverIsAnError(t *testing.T) {
	t.Setenv("OATH_Z3", t.TempDir()+"/z3")
	m := provertest.Load(t, dependent)
	if _, err := prover(m, smt.NewPool()).ProveFunc(t.Context(), proof.Memory{}, m.Func("easy"), patient); !errors.Is(err, smt.ErrNoSolver) {
		t.Errorf("got %v", err)
	}
}

func TestEquivalent(t *testing.T) {
	const largest = `(defn f [] [(xs (List Int)) (best Int)] Int (match xs ((Nil) best) ((Cons h t) (f t (if TEST h best)))))`
	known := provertest.Load(t, provertest.Lists)
	variant := func(test string) *core.Func {
		return provertest.Load(t, provertest.Lists, strings.Replace(largest, "TEST", test, 1)).Func("f")
	}
	p := prover(known, provertest.Pool(t))
	for test, want := range map[string]bool{"(<= best h)": true, "(< h best)": false, "(< best (* h (/ h h)))": false} {
		if got, err := p.Equivalent(t.Context(), proof.Memory{}, variant("(< best h)"), variant(test), time.Hour); (got != nil) != want || err != nil {
			t.Errorf("%s: got %v, %v", test, got, err)
		}
	}
}
