package logic_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"oath/store/internal/eval"
	"oath/store/internal/verify/internal/provertest"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search/sample"
	"oath/store/internal/verify/smt"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
)

var grammar = provertest.Grammar{
	"I": {{"n", "m", "0", "1", "-3", "2"}, {
		"(+ I I)", "(- I I)", "(* I I)", "(/ I I)", "(% I I)", "(neg I)", "(floor R)", "(floor F)", "(if B I I)", "(length L)",
		"(let (n Int I) I)", "(match L ((Nil) I) ((Cons m xs) I))", "(. {a I b I} b)", "(down I)", "(down (% n 2))", "(g I)",
	}},
	"R": {{"r", "0.0", "-1/3"}, {"(+ R R)", "(- R R)", "(* R R)", "(/ R R)", "(neg R)", "(to-rat I)", "(to-rat F)"}},
	"F": {{"x", "0f", "-0f", "0.1f", "inff", "nanf"}, {"(+ F F)", "(- F F)", "(* F F)", "(/ F F)", "(neg F)", "(to-float I)", "(to-float R)"}},
	"L": {{"xs", "(Nil [Int])"}, {"(Cons I L)", "(append L L)", "(map (fn [(m Int)] I) L)", "(filter (fn [(n Int)] B) L)", "(map (minus I) L)"}},
	"B": {{"(< n m)", "true"}, {
		"(and B B)", "(or B B)", "(not B)", "(== B B)", "(if B B B)", "(== I I)", "(< I I)", "(<= I I)", "(== L L)",
		"(== R R)", "(< R R)", "(<= R R)", "(== F F)", "(< F F)", "(<= F F)", "(fp-eq F F)",
	}},
}

const library = provertest.Lists + `
(defn down [] [(n Int)] Int (if (== n 0) 0 (if (== n -1) (down n) (if (< 9 (* n n)) n (+ 2 (down (- n 1)))))))
(defn minus [] [(a Int) (b Int)] Int (- a b))
`

func theory(t *testing.T, m *provertest.Module, pool *smt.Pool) *logic.Theory {
	analyzer := total.NewAnalyzer(m, pool)
	return logic.NewTheory(t.Context(), m, func(h core.Hash) (bool, error) { return analyzer.Terminates(t.Context(), h) }, 1<<30)
}

// The claim that a property becomes must be true only where the evaluator says
// so, both when it is computed and when z3 reasons from the facts about it.
func TestClaimsAgreeWithTheEvaluator(t *testing.T) {
	pool, rounds := provertest.Pool(t), 150
	if os.Getenv("OATH_SOAK") != "" {
		rounds = 5000
	}
	m := provertest.Load(t, library)
	th, program := theory(t, m, pool), eval.NewProgram(m)
	sampler, exact, outcomes := sample.New(th, nil), th.NewEvaluator(), map[proptest.Outcome]int{}
	for seed := range uint64(rounds) {
		text := grammar.Expand(rand.New(rand.NewPCG(seed, 0)), "B", 3)
		defs, err := m.Load("random.oath", "(defn f [] [] Int 0 (prop p [(n Int) (m Int) (r Rat) (x Float) (xs (List Int)) (g (-> Int Int))] "+text+"))")
		provertest.Must(t, err)
		m.Defs = append(m.Defs, defs...)
		claim, vars := th.Property(defs[0].Hash, 0)
		for range 3 {
			env := sampler.Env(nil, vars)
			computed, values := sampler.Eval(claim, env), logic.Map(vars, func(v *logic.Term) *logic.Term { return env[v] })
			// Only the sampler can apply g, which it makes up.
			if exact.Fuel = 10_000; !strings.Contains(text, "(g ") && exact.Value(claim, values) != computed {
				t.Fatalf("seed %d: the sampler and the logic disagree on %s", seed, text)
			}
			outcome, err := proptest.Check(t.Context(), program, m.Func("f"), 0, logic.Map(values, sampler.Source))
			provertest.Must(t, err)
			// A lambda counts as defined only if it is at every argument.
			lambdas := regexp.MustCompile(`\(fn `).MatchString(text)
			if outcomes[outcome]++; (computed == th.True) != (outcome == proptest.Passed) && (computed == th.True || !lambdas) {
				t.Fatalf("seed %d: %s is %v, but its claim computes to %v", seed, text, outcome, computed)
			}
			if computed != nil && refuted(t, th, pool, th.Eq(claim, computed), vars[:5], values) {
				t.Fatalf("seed %d: z3 denies that %s is %v", seed, text, outcome)
			}
		}
	}
	if len(outcomes) < 3 {
		t.Errorf("the cases are too alike: %v", outcomes)
	}
}

// refuted reports whether z3 finds the fact impossible at these values, given
// the definitions and products in it.
func refuted(t *testing.T, th *logic.Theory, pool *smt.Pool, fact *logic.Term, vars, values []*logic.Term) bool {
	facts := []*logic.Term{fact}
	for i, v := range vars {
		facts = append(facts, th.Eq(v, values[i]))
	}
	for range 2 {
		for _, term := range logic.Subterms(facts...) {
			if body, _ := th.Expand(term); body != nil {
				facts = append(facts, th.Unfold(term))
			} else if term.Op == logic.Mul || term.Op == logic.Quo {
				facts = append(facts, th.Product(term.Args[0], term.Args[1]))
			}
		}
	}
	answer, err := pool.Ask(t.Context(), th.Query(logic.Question{Facts: facts, Effort: 50_000}))
	provertest.Must(t, err)
	return answer.Status == smt.Unsat
}

func TestDivisionTruncatesForTheSolver(t *testing.T) {
	pool := provertest.Pool(t)
	th := theory(t, provertest.Load(t), pool)
	a := th.Var(0, th.Int)
	for _, c := range [][2]int64{{7, 2}, {-7, 2}, {7, -2}, {-7, -2}, {-6, 3}, {0, -5}} {
		b := th.Small(th.Int, c[1])
		right := th.And(th.Eq(th.Make(logic.Head{Op: logic.Quo}, a, b), th.Small(th.Int, c[0]/c[1])),
			th.Eq(th.Make(logic.Head{Op: logic.Rem}, a, b), th.Small(th.Int, c[0]%c[1])))
		at := []*logic.Term{th.Small(th.Int, c[0])}
		if refuted(t, th, pool, right, []*logic.Term{a}, at) || !refuted(t, th, pool, th.Not(right), []*logic.Term{a}, at) {
			t.Errorf("z3 is not held to Go's %d / %d", c[0], c[1])
		}
	}
}

func TestWhatHasNoTranslationIsRefused(t *testing.T) {
	squares := "n"
	for range 12 {
		squares = fmt.Sprintf("(let (n Int %s) (+ (* n n) 1))", squares)
	}
	for name, c := range map[string]struct {
		want error
		text string
	}{
		"empty type":       {logic.ErrUnsupported, `(data S [] (More S)) (defn f [] [] Int 0 (prop p [(s S)] false))`},
		"infinitely wide":  {logic.ErrUnsupported, `(data W [] (Leaf) (Fan (-> Int W))) (defn f [] [] Int 0 (prop p [(w W)] true))`},
		"ever larger type": {logic.ErrLimit, `(data D [a] (N) (C (D (List a)))) (defn f [] [] Int 0 (prop p [(d (D Int))] true))`},
		"recursion at other types": {logic.ErrUnsupported,
			`(defn f [a] [(x a) (n Int)] Int (if (<= n 0) 0 (f [(List a)] (list x) (- n 1))) (prop p [] (== (f [Int] 0 1) 0)))`},
		"huge polynomial": {logic.ErrLimit, "(defn f [] [] Int 0 (prop p [(n Int)] (< 0 " + squares + ")))"},
	} {
		m := provertest.Load(t, provertest.Lists, c.text)
		th := theory(t, m, smt.NewPool())
		for range 2 { // a failure must leave nothing half made
			if err := logic.Try(func() { th.Property(m.Named("f").Hash, 0) }); !errors.Is(err, c.want) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
