package proptest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/eval"
	"oath/store/internal/fixture"
	"oath/store/lang/core"
)

const library = fixture.Lists + `
(data Stream [] (More Int Stream))
(data Rose [] (Rose Int (List Rose)))
(data Nest [a] (Flat a) (Deeper (Nest (List a))))
(data Bush [] (Twig) (Fork Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush Bush))
(defn height [] [(t Tree)] Int
  (match t ((Leaf) 0) ((Node l x r) (let (a Int (height l)) (let (b Int (height r)) (+ 1 (if (< a b) b a)))))))
(defn starts [] [(p Str) (s Str)] Bool
  (match p ((SNil) true) ((SCons a x) (match s ((SNil) false) ((SCons b y) (if (== a b) (starts x y) false))))))
(defn has [] [(p Str) (s Str)] Bool (if (starts p s) true (match s ((SNil) false) ((SCons c t) (has p t)))))
(defn size [] [(s Str)] Int (match s ((SNil) 0) ((SCons c t) (+ 1 (size t)))))
(defn number [] [(s Str) (n Int)] Int
  (match s ((SNil) n) ((SCons c t) (if (and (<= 48 c) (<= c 57)) (number t (+ (* 10 n) (- c 48))) -1))))
(defn open [] [(s Str)] Int (match s ((SNil) 0) ((SCons c t) (if (== c 40) (+ 1 (open t)) 0))))
(defn shift [] [(s Str)] Str (match s ((SNil) s) ((SCons c t) (SCons (+ c 3) (shift t)))))
(defn rising [] [(low Int) (xs (List Int))] Bool (match xs ((Nil) true) ((Cons h t) (and (<= low h) (rising h t)))))
(defn count [] [(n Int)] Int (if (<= n 0) 0 (+ 1 (count (- n 1)))))
`

// property returns a module whose last function has these properties.
func property(t *testing.T, props ...string) *fixture.Module {
	t.Helper()
	source := library + "(defn subject [] [] Int 0"
	for i, prop := range props {
		source += " (prop p" + strings.Repeat("p", i) + " " + prop + ")"
	}
	return fixture.Load(t, source+")")
}

func testProperty(t *testing.T, prop string) Result {
	t.Helper()
	m := property(t, prop)
	return test(t, m, m.Last())[0]
}

// Each of these passes the standard cases. A witness is given where only one
// is smallest.
func TestSecondPass(t *testing.T) {
	for prop, witness := range map[string]string{
		`[(n Int)] (not (== (+ (* 37 n) 11) 456776))`:                                                          "12345",
		`[(n Int)] (not (== (* n n) 1522756))`:                                                                 "1234",
		`[(n Int)] (not (== (/ (+ n 77) 1000) 4321))`:                                                          "4320923",
		`[(n Int)] (not (== (% n 9973) 5000))`:                                                                 "",
		`[(n Int)] (< (* n (* n n)) 9223372036854775807)`:                                                      "2097152",
		`[(n Int)] (not (== (count n) 700))`:                                                                   "700",
		`[(n Int)] (if (< 300 n) (== 0 (spin n)) (< -5000 n))`:                                                 "-5000",
		`[(a Int) (b Int)] (not (and (== (+ a b) 1000) (== (* 3 a) 813)))`:                                     "271 729",
		`[(a Int) (b Int)] (not (and (< 500 a) (== a b)))`:                                                     "501 501",
		`[(a Int) (b Int) (c Int)] (not (and (== (* 2 a) 3800) (and (== (+ b 7) 99) (== (- c b) 555))))`:       "1900 92 647",
		`[(a Int) (b Int) (c Int)] (if (== a 1900) (if (== (+ b a) 77) (not (== (* 2 c) (+ b 1))) true) true)`: "1900 -1823 -911",
		`[(d {day Int month Int})] (not (and (== (. d month) 2) (== (. d day) 30)))`:                           "{day 30 month 2}",
		`[(r Rat)] (not (== (* r r) 6241.0))`:                                                                  "79.0",
		`[(r Rat)] (not (== (* r 17.0) 1234.5))`:                                                               "2469/34",
		`[(r Rat)] (not (and (< 0.0 r) (< (* r 500.0) 1.0)))`:                                                  "",
		`[(x Float)] (if (and (< 0f x) (< x inff)) (< x (+ x 1f)) true)`:                                       "",
		`[(x Float)] (if (< 0f x) (< 0f (* x x)) true)`:                                                        "",
		`[(xs (List Int))] (not (== (sum xs) 98765))`:                                                          "",
		`[(xs (List Bool))] (< (length xs) 300)`:                                                               "(list" + strings.Repeat(" false", 300) + ")",
		`[(xs (List Int))] (not (== (* 3 (length xs)) 171))`:                                                   "(list" + strings.Repeat(" 0", 57) + ")",
		`[(xs (List Int))] (not (and (< 9 (length xs)) (rising 0 xs)))`:                                        "(list" + strings.Repeat(" 0", 10) + ")",
		`[(xs (List Int)) (ys (List Int))] (not (and (< 8 (length xs)) (== xs ys)))`:                           "",
		`[(t Tree)] (< (height t) 9)`:                                                                          "",
		`[(t Tree)] (< (height t) 40)`:                                                                         "",
		`[(s Str)] (< (open s) 70)`:                                                                            `"` + strings.Repeat("(", 70) + `"`,
		`[(s Str)] (not (== (shift s) "admin"))`:                                                               `"^ajfk"`,
		`[(s Str)] (not (== s "root"))`:                                                                        `"root"`,
		`[(s Str)] (not (and (has "../" s) (< 5 (size s))))`:                                                   "",
		`[(s Str)] (not (and (starts "/adm" s) (has "%00" s)))`:                                                `"/adm%00"`,
		`[(s Str)] (< (number s 0) 65536)`:                                                                     "",
		`[(o (Option Int))] (not (== o (Some (* 41 1009))))`:                                                   "(Some 41369)",
		`[(f (-> Bool Int))] (< (f true) 1000)`:                                                                "(fn [(x Bool)] 1000)",
	} {
		got := testProperty(t, prop)
		if got.Outcome != Falsified || !got.SecondPass || got.Passed != Cases || witness != "" && strings.Join(got.Witness, " ") != witness {
			t.Errorf("%s: got %+v, want the witness %s", prop, got, witness)
		}
	}
}

// The counterexamples are those that oath-lang gives.
func TestStandardCasesOfATypeInsideItself(t *testing.T) {
	m := fixture.Load(t, `(data Option [a] (None) (Some a)) (data Pair [a b] (Pair a b))
		(defn f [] [] Int 0
		  (prop nested [(a (Option (Option Int))) (b (Option {k (Option Int)})) (n Int)] false)
		  (prop triple [(a (Pair Int (Pair Int Int)))] true))`)
	if got := test(t, m, m.Last()); got[0].Counterexample != "None, None, -5" || got[1].Outcome != Passed {
		t.Errorf("got %+v", got)
	}
}

func TestShrinking(t *testing.T) {
	for prop, want := range map[string]string{
		`[(a Int) (b Int)] (< (- a b) 1)`:             "1 0|0 -1",
		`[(xs (List Int))] (< (length xs) 2)`:         "(list 0 0)",
		`[(s Str) (b Bool)] (< (size s) 3)`:           `"aaa" false`,
		`[(t Tree)] (== t (Leaf))`:                    "(Node (Leaf) 0 (Leaf))",
		`[(r Rat) (x Float)] (or (< r 1.0) (< x 1f))`: "1.0 1f",
		`[(n Int)] (== 0 (* 0 (/ 1 (/ n 5))))`:        "0",
	} {
		got := testProperty(t, prop)
		if witness := strings.Join(got.Witness, " "); got.SecondPass || !slices.Contains(strings.Split(want, "|"), witness) {
			t.Errorf("%s: got %+v, want the witness %s", prop, got, want)
		}
	}
}

func TestOutcomes(t *testing.T) {
	for prop, want := range map[string]struct {
		outcome Outcome
		reason  string
	}{
		`[(n Int)] (== 0 (spin n))`:                      {Indeterminate, "too deep"},
		`[] (== 0 (burn 30))`:                            {Indeterminate, "out of fuel"},
		`[] (== (shared 50) (shared 50))`:                {Indeterminate, "too much work"},
		`[(s Stream)] false`:                             {Indeterminate, "cannot generate"},
		`[(r Rose)] true`:                                {Indeterminate, "cannot generate"},
		`[(o (Option Stream))] true`:                     {Indeterminate, "cannot generate"},
		`[(b Bush)] true`:                                {Indeterminate, "too large"},
		`[(n (Nest Int))] true`:                          {Passed, ""},
		`[(n Int)] (<= 0 (count (+ n 10000)))`:           {Passed, ""},
		`[(n Int)] (or (< n 99) (== 0 (spin n)))`:        {Indeterminate, "too deep"},
		`[(n Int)] (if (< n 99) true (== 0 (spin n)))`:   {Passed, ""},
		`[(n Int)] (if (== n 20) false (== 0 (spin n)))`: {Falsified, ""},
		`[(n Int)] (== 0 (* 0 (% 1 n)))`:                 {Falsified, "modulo by zero"},
	} {
		if got := testProperty(t, prop); got.Outcome != want.outcome || !strings.Contains(got.Error, want.reason) {
			t.Errorf("%s: got %+v, want %+v", prop, got, want)
		}
	}
}

func TestGuards(t *testing.T) {
	for prop, want := range map[string]struct{ first, now bool }{
		`[(n Int)] (if (< n n) (== n n) true)`:                                   {true, true},
		`[(n Int)] (if (<= n n) true (== n n))`:                                  {true, true},
		`[(n Int)] (or (not (< n n)) (== n n))`:                                  {true, true},
		`[(n Int)] (let (k Int n) (if (< 5 k) (if (< k 5) (== n n) true) true))`: {true, true},
		`[(n Int)] (match (upto (- n n)) ((Nil) true) ((Cons h t) (== h h)))`:    {true, true},
		`[(n Int)] (if (< 20 n) (== n n) true)`:                                  {true, false},
		`[(t Tree)] (if (< (height t) 2) (== t t) true)`:                         {false, true},
		`[(xs (List Int))] (if (rising 0 xs) (== xs xs) true)`:                   {false, false},
		`[(n Int)] (if (< 0 n) (== n n) true)`:                                   {false, false},
		`[(n Int)] (if (== n n) true false)`:                                     {false, false},
		`[(n Int)] (== n n)`:                                                     {false, false},
	} {
		m := property(t, prop)
		for version, rare := range map[int]bool{1: want.first, Version: want.now} {
			got, err := RunVersion(t.Context(), eval.NewProgram(m), m.Last(), nil, version)
			if err != nil || got[0].Outcome != Passed || got[0].RareGuard != rare || got[0].GuardHeld != 0 {
				t.Errorf("%s, version %d: got %+v, %v; want RareGuard %v", prop, version, got, err, rare)
			}
		}
	}
}

func TestBudgetFailsClosedOnAnyNumberOfCores(t *testing.T) {
	costly := `[(n Int)] (== 0 (burn 8))`
	m := property(t, costly, `[(n Int)] (< n 777)`, costly, costly, costly, `[] true`)
	limited := func() []Result {
		f := m.Last()
		s := newSuite(eval.NewProgram(m), f.Props, core.HashOf(f), f, m.Label)
		s.budget = 9_000_000
		results, err := s.run(t.Context(), Version)
		if err != nil {
			t.Fatal(err)
		}
		return results
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := limited()
	if want[0].Outcome != Passed || want[1].Outcome != Falsified || want[4].Outcome != Indeterminate || want[5].Outcome != Indeterminate {
		t.Errorf("got %+v", want)
	}
	runtime.GOMAXPROCS(8)
	for range 5 {
		if got := limited(); !reflect.DeepEqual(got, want) {
			t.Fatalf("on 8 cores %+v, on one %+v", got, want)
		}
	}
}

func TestInputsTooLargeToDrawAreNotFree(t *testing.T) {
	m := property(t, "["+strings.Repeat("(n Int) ", maxDrawnNodes+1)+"] true")
	f := m.Last()
	tester := newSuite(eval.NewProgram(m), f.Props, core.Hash{}, f, nil).open(t.Context(), 0, func(int64) bool { return true })
	defer tester.close()
	if tester.secondPass(0); tester.gen.cost > 10*costPerEffort {
		t.Errorf("drawing cost %d", tester.gen.cost)
	}
}

// A fault at the bottom of a chain that only its top states, and one in the top itself, are both found.
func TestTallFunctions(t *testing.T) {
	source := "(defn f0 [] [(x Int)] Int (if (== (+ (* 37 x) 11) 456776) x (+ x 1)))"
	for i := 1; i <= 3*eval.Tall; i++ {
		source += fmt.Sprintf("(defn f%d [] [(x Int)] Int (f%d x) (prop p [(x Int)] (<= x (f%[1]d x))))", i, i-1)
	}
	m := fixture.Load(t, source+fmt.Sprintf(`(defn top [] [(x Int)] Int (if (== (* x x) 20164) (- x 1) (f%d x))
  (prop bottom [(x Int)] (or (< x 200) (< x (top x)))) (prop own [(x Int)] (<= x (top x))) (prop holds [(x Int)] (< (top x) (+ x 2))))`, 3*eval.Tall))
	program := eval.NewProgram(m)
	first, err := Run(t.Context(), program, m.Last(), m.Label)
	if err != nil || first[0].Counterexample != "12345" || first[1].Outcome != Falsified || first[2].Scope != General {
		t.Fatalf("got %+v, %v", first, err)
	}
	if again, err := Run(t.Context(), program, m.Last(), m.Label); err != nil || !reflect.DeepEqual(again, first) {
		t.Errorf("with a full memo: %+v, %v", again, err)
	}
}

func TestCross(t *testing.T) {
	m := fixture.Load(t, `
(defn other [] [(b Bool)] Bool b)
(defn double [] [(n Int)] Int (+ n n) (prop twice [(n Int)] (== (double n) (* 2 n))))
(defn capped [] [(n Int)] Int (if (< n 900) (* n 2) 0))`)
	p, spec := eval.NewProgram(m), m.Funcs[1].Func
	got, err := Cross(t.Context(), p, spec, m.Last(), m.Label, Version)
	if err != nil || got[0].Outcome != Falsified || got[0].Witness[0] != "900" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := Cross(t.Context(), p, spec, m.Funcs[0].Func, m.Label, Version); err == nil {
		t.Error("crossed functions of different types")
	}
}

func TestGivenInputs(t *testing.T) {
	m := property(t, `[(f (-> Int Int)) (n Int)] (< (f n) 50)`)
	p := eval.NewProgram(m)
	input := func(exprs ...string) (args []core.Term) {
		for _, expr := range exprs {
			term, _ := m.Expr(expr)
			args = append(args, term)
		}
		return args
	}
	const table = "(fn [(k Int)] (if (== k 50) 51 0))"
	enormous := "(let (n Int 3) " + strings.Repeat("(let (n Int (* n n)) ", 30) + "n" + strings.Repeat(")", 31)
	for want, args := range map[Outcome][]core.Term{
		Passed: input(table, "3"), Falsified: input(table, "50"), Indeterminate: input(table, enormous),
	} {
		if got, err := Check(t.Context(), p, m.Last(), 0, args); got != want || err != nil {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	for _, args := range [][]core.Term{input(table), input("1", "1"), input(table, "(/ 1 0)"), {&core.Var{}, nil}} {
		if got, err := Check(t.Context(), p, m.Last(), 0, args); got != Indeterminate || err == nil {
			t.Errorf("a bad input gave %v, %v", got, err)
		}
	}
	got, err := Describe(t.Context(), p, m.Last(), 0, input("(fn [(k Int)] (* k 2))", "9999"), m.Label)
	want := Result{Outcome: Falsified, Counterexample: "<fn>, 9999", Witness: []string{"(fn [(x Int)] (* x 2))", "25"}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	var back Result
	if text, err := json.Marshal(got); err != nil || json.Unmarshal(text, &back) != nil || !reflect.DeepEqual(back, got) {
		t.Errorf("through JSON: %+v, %v", back, err)
	}
}

// An error that the input itself raises would falsify a property that is true.
func TestAFunctionThatCanFailIsNoInput(t *testing.T) {
	m := fixture.Load(t, fixture.Lists+`
		(data Box [] (Box (-> Int Int)))
		(defn inverse [] [(n Int)] Int (/ 1 n))
		(defn use [] [(b Box)] Int (match b ((Box f) (f 0))) (prop same [(b Box)] (== (use b) (use b))))`)
	for _, function := range []string{
		"inverse", "(fn [(k Int)] (inverse k))", "(fn [(k Int)] (/ 1 k))", "(fn [(k Int)] (% 1 k))",
		"(fn [(k Int)] (floor nanf))", "(fn [(k Int)] (if (< (to-rat inff) 0.0) 1 0))",
		"(fn [(k Int)] (if (== (hmac-sha256 (list -1) (list k)) (list 0)) 1 0))", "(fn [(k Int)] (if (bytes-eq-ct (list -1) (list k)) 1 0))",
		"(let (b Box (Box (fn [(k Int)] k))) (fn [(k Int)] (if (== b b) 1 0)))",
		"(fn [(k Int)] (if (== (Box (fn [(k Int)] k)) (Box (fn [(k Int)] k))) 1 0))",
	} {
		box, _ := m.Expr("(Box " + function + ")")
		if got, err := Check(t.Context(), eval.NewProgram(m), m.Last(), 0, []core.Term{box}); got != Indeterminate || err == nil {
			t.Errorf("%s gave %v, %v", function, got, err)
		}
	}
}

func TestNoVerdictWithoutAFullRun(t *testing.T) {
	for _, prop := range []string{`[(n Int)] (<= 0 (count n))`, `[(t Tree)] true`} {
		m := property(t, prop)
		if _, err := Run(t.Context(), eval.NewProgram(core.Defs{}), m.Last(), nil); err == nil {
			t.Errorf("%s: tested with a definition missing", prop)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := Run(ctx, eval.NewProgram(m), m.Last(), nil); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: after cancellation: %v", prop, err)
		}
	}
}
