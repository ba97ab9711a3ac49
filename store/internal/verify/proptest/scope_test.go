package proptest

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/lang/prelude"
)

const helpers = `
(data Never [] (Again Never))
(data Rose [] (Rose Int (List Rose)))
(data Light [] (Red) (Amber) (Green))
(defn implies [] [(p Bool) (q Bool)] Bool (or (not p) q))
(defn when [] [(p Bool) (q (-> Int Bool))] Bool (if p (q 0) true))
(defn never [] [(xs (List Int))] Bool (< (length xs) 0))
(defn days [] [(y Int) (m Int)] Int (if (== m 2) (if (== (% y 4) 0) 29 28) 30))
(defn table [] [(n Int)] (List Int) (option-or (Nil) (nth n (list (list 2 1) (list 3 1) (list 4 1) (list 5 1) (list 6 1) (list 7 1)))))
(defn digits [] [(n Int)] Int (if (<= n 0) 0 (+ (% n 10) (digits (/ n 10)))))
`

func wantScopes(t *testing.T, function string, props map[string]Scope) {
	t.Helper()
	source, order := prelude.Source+helpers+"(defn f "+function, slices.Sorted(maps.Keys(props))
	for i, prop := range order {
		source += fmt.Sprintf(" (prop p%d %s)", i, prop)
	}
	m := fixture.Load(t, source+")")
	results := test(t, m, m.Last())
	for i, got := range results[len(results)-len(order):] {
		if got.Scope != props[order[i]] {
			t.Errorf("%s: got %+v, want %s", order[i], got, props[order[i]])
		}
	}
}

const reverses = `[] [(xs (List Int))] (List Int) (reverse xs)`

func TestEmptyPromises(t *testing.T) {
	props := map[string]Scope{
		`[(xs (List Int)) (n Never)] (is-sorted (f xs))`:   Vacuous,
		`[(xs (List Int)) (n Never)] (is-sorted xs)`:       Vacuous,
		`[] (== (f (list 1)) (f (list 1)))`:                Vacuous,
		`[] (if false (is-sorted (f (list 1 2))) true)`:    Vacuous,
		`[(xs (List Int))] (== (reverse (reverse xs)) xs)`: Lemma,
		`[] true`:                           Lemma,
		`[] (== (f (list 2 1)) (list 1 2))`: Example,
		`[(xs (List Int))] (== (f (list 2 1)) (list 1 2))`:                                   Example,
		`[(n Int)] (== (f (list (- n n))) (list 0))`:                                         Example,
		`[(b Bool)] (is-sorted (f (if b (list 2 1) (list 3 2 1))))`:                          Example,
		`[(n Int)] (all (fn [(k Int)] (is-sorted (f (list k 0)))) (list 1 2 3 4 5 6 7 8 9))`: Example,
		`[(xs (List Int))] (if (== xs (list 3 2 1)) (is-sorted (f xs)) true)`:                Example,
		`[(n Int)] (if (== n 123456789) (is-sorted (f (list n 0))) true)`:                    Example,
		`[(n Int)] (if (and (< 6 n) (< n 8)) (is-sorted (f (list n 0))) true)`:               Example,
		`[(xs (List Int))] (and (== (f (list 1)) (list 1)) (== (f xs) (f xs)))`:              Example,
	}
	const shrinks = `(< (length (f xs)) (length xs))`
	for _, claim := range []string{
		`(and (== (f (list 2 1)) (list 1 2)) (if ` + shrinks + ` (is-sorted (f xs)) true))`,
		`(and (implies ` + shrinks + ` (is-sorted (f xs))) (== (f (list 2 1)) (list 1 2)))`,
		`(if ` + shrinks + ` (is-sorted (f xs)) (== (f (list 2 1)) (list 1 2)))`,
		`(is-sorted (f (table (length xs))))`,
		`(if (contains xs (list (list 1) (list 2) (list 0) (list -1) (list 2 1) (list 1 0) (list 0 0))) (is-sorted (f xs)) true)`,
		`(let (n Int (sum xs)) (is-sorted (f (if (== n 0) (list 2 1) (if (== n 1) (list 3 1) (if (== n 2) (list 4 1) (if (== n 3) (list 5 1) (list 6 1))))))))`,
	} {
		props[`[(xs (List Int))] `+claim] = Example
	}
	for _, claim := range []string{
		`(and (== xs xs) (if ` + shrinks + ` (is-sorted (f xs)) true))`,
		`(if ` + shrinks + ` (is-sorted (f xs)) (== xs xs))`,
		`(== true (if ` + shrinks + ` (is-sorted (f xs)) true))`,
		`(or (== ` + shrinks + ` false) (is-sorted (f xs)))`,
		`(or (not (and (== xs xs) ` + shrinks + `)) (is-sorted (f xs)))`,
		`(not (or (< 1 0) (and ` + shrinks + ` (not (is-sorted (f xs))))))`,
		`(let (r (List Int) (f xs)) (and true (if (< (length r) (length xs)) (is-sorted r) true)))`,
		`(if (never xs) (is-sorted (f xs)) true)`,
		`(if (not (never xs)) true (is-sorted (f xs)))`,
		`(or (not (never xs)) (is-sorted (f xs)))`,
		`(or (is-sorted (f xs)) (<= 0 (length xs)))`,
		`(or (== (length (f xs)) (length xs)) (is-sorted (f xs)))`,
		`(let (r (List Int) (f xs)) (and true (or (== (sum r) (sum xs)) (is-sorted r))))`,
		`(or (never xs) (or (== (f (f xs)) xs) (is-sorted (f xs))))`,
		`(not (and (never xs) (not (is-sorted (f xs)))))`,
		`(implies (never xs) (is-sorted (f xs)))`,
		`(when (never xs) (fn [(u Int)] (is-sorted (f xs))))`,
		`(let (ok Bool (is-sorted (f xs))) (if (never xs) ok (== 1 1)))`,
		`((fn [(p Bool)] (if p (is-sorted (f xs)) (not p))) (never xs))`,
		`(match (Cons 1 xs) ((Nil) (is-sorted (f xs))) ((Cons h t) true))`,
		`(all (fn [(x Int)] (is-sorted (f xs))) (filter (fn [(x Int)] (< x x)) xs))`,
		`(if (< 3 (length xs)) (if (< (length xs) 2) (is-sorted (f xs)) true) true)`,
		`(== (and (never xs) (is-sorted (f xs))) false)`,
		`(if (never xs) (is-sorted xs) true)`,
		`(== (f xs) (f xs))`,
		`(== (map f (list xs)) (list (f xs)))`,
		`(<= 0 (length (f xs)))`,
		`(or (is-sorted (f xs)) (not (is-sorted (f xs))))`,
		`(let (r (List Int) (f xs)) true)`,
		// Another function could meet these premises, but this one does not.
		`(if (< (length (f xs)) (length xs)) (is-sorted (f xs)) true)`,
		`(implies (< (length (f xs)) (length xs)) (is-sorted (f xs)))`,
		`(not (and (not (is-sorted (f xs))) (< (length (f xs)) (length xs))))`,
	} {
		props[`[(xs (List Int))] `+claim] = Vacuous
	}
	wantScopes(t, reverses, props)
}

func TestRarePremisesAreMet(t *testing.T) {
	props := map[string]Scope{}
	for _, prop := range []string{
		`[(xs (List Int))] (== (f (f xs)) xs)`,
		`[(xs (List Int))] (< (length (f xs)) (+ (length xs) 3))`,
		`[(xs (List Int))] (or (== (f xs) (Nil)) (== (length (f xs)) (length xs)))`,
		`[(xs (List Int))] (or (== (length (f xs)) (length xs)) (== xs (Nil)))`,
		`[(xs (List Int))] (let (r (List Int) (f xs)) (|| (== (sum r) (sum xs)) (never xs)))`,
		`[(xs (List Int))] (if (and (< 9 (length xs)) (is-sorted xs)) (== (f (f xs)) xs) true)`,
		`[(xs (List Int))] (implies (== (sum xs) 98765) (== (sum (f xs)) 98765))`,
		`[(xs (List Int))] (if (is-sorted (f xs)) (is-sorted (reverse xs)) true)`,
		`[(n Int) (k Int)] (if (== n 123456789) (== (f (list n k)) (list k n)) true)`,
		`[(n Int)] (if (and (<= 123456789 n) (< n 123456799)) (== (f (list n)) (list n)) true)`,
		`[(n Int)] (or (not (== (% n 9973) 5000)) (== (f (list n)) (list n)))`,
		`[(n Int)] (if (== (digits n) 40) (== (f (list n)) (list n)) true)`,
		`[(y Int) (m Int) (d Int)] (if (and (and (<= 1900 y) (<= y 2100)) (and (== m 2) (and (< 28 d) (<= d (days y m))))) (== (f (list y d)) (list d y)) true)`,
		`[(s Str) (n Int)] (if (str-starts-with "https://example.org/" s) (== (f (list n)) (list n)) true)`,
		`[(a Str) (b Str) (ps (List (Pair Str Str))) (n Int)] (if (and (contains (Pair a b) ps) (contains (Pair b a) ps)) (== (f (list n)) (list n)) true)`,
		`[(xs (List Int))] (and (== (f (f xs)) xs) (if (< (length (f xs)) (length xs)) (is-sorted (f xs)) true))`,
		`[(x Int) (xs (List Int))] (match (f (Cons x xs)) ((Nil) (== x 0)) ((Cons h t) (== (length t) (length xs))))`,
		`[(x Int) (xs (List Int))] (match (f (Cons x xs)) ((Nil) false) ((Cons h t) true))`,
		`[(xs (List Int))] (if (all (fn [(x Int)] (or (== x 0) (== x 1))) xs) (== (f (f xs)) xs) true)`,
		`[(xs (List Int)) (n Int) (k Int)] (if (== (f xs) (list n k n)) (contains k xs) true)`,
		`[(r Rose)] (match r ((Rose n kids) (== (f (list n)) (list n))))`,
	} {
		props[prop] = General
	}
	wantScopes(t, reverses, props)
}

func TestScopeBySignature(t *testing.T) {
	wantScopes(t, `[] [] Int 7`, map[string]Scope{`[] (== f 7)`: General, `[] (< f 1000000)`: General, `[] (== f f)`: Vacuous})
	wantScopes(t, `[] [(l Light)] Bool (== l (Green))`, map[string]Scope{
		`[(l Light)] (== (f l) (== l (Green)))`:          General,
		`[(l Light)] (if (== l (Red)) (not (f l)) true)`: Example,
	})
	wantScopes(t, `[] [(n Int)] (-> Int Int) (let (k Int n) (fn [(x Int)] (+ k x)))`, map[string]Scope{
		`[(n Int)] (not (== ((f n) 1) (+ n 987654)))`: General,
		`[(n Int)] (== ((f 1) 1) 2)`:                  Example,
	})
	wantScopes(t, `[a] [(g (-> a a)) (x a)] a (g (g x))`, map[string]Scope{
		`[(g (-> Int Int))] (== (f g 0) (g (g 0)))`:                                             General,
		`[(x Int) (b Bool)] (and (== (f (fn [(y Bool)] y) b) b) (== (f (fn [(y Int)] y) x) x))`: General,
		`[(g (-> Int Int)) (x Int)] (== (f g x) (f (fn [(y Int)] (g y)) x))`:                    Vacuous,
	})
}

func TestLawsOverFewArguments(t *testing.T) {
	wantScopes(t, `[] [(b Bool)] Bool (not b)`, map[string]Scope{`[(b Bool)] (== (f (f b)) b)`: General})
	wantScopes(t, `[] [(a Bool) (b Bool)] Bool (and a b)`, map[string]Scope{`[(a Bool) (b Bool)] (== (f a b) (f b a))`: General})
	const example = `(== (f (Red)) (Green))`
	wantScopes(t, `[] [(l Light)] Light (match l ((Red) (Green)) ((Green) (Amber)) ((Amber) (Red)))`, map[string]Scope{
		`[(l Light)] (== (f (f (f l))) l)`: General,

		`[(n Int)] (and (== n n) (== (f (f (Red))) (Amber)))`:                                  Example,
		`[(l Light)] (and (== (f l) (f l)) ` + example + `)`:                                   Example,
		`[(b Bool)] (if b ` + example + ` (and (== (f (Green)) (f (Green))) ` + example + `))`: Example,
	})
}

func TestExamplesThatCoverEveryArgument(t *testing.T) {
	const stops, red, amber = `[] [(l Light)] Bool (not (== l (Green)))`, `[] (f (Red))`, `[] (f (Amber))`
	wantScopes(t, stops, map[string]Scope{red: General, amber: General, `[] (not (f (Green)))`: General})
	wantScopes(t, stops, map[string]Scope{`[] (&& (f (Red)) (f (Amber)) (not (f (Green))))`: General})
	wantScopes(t, stops, map[string]Scope{red: Example, amber: Example, `[] (and (f (Red)) (== (f (Green)) (f (Green))))`: Example})
	wantScopes(t, stops+" (test green [] (not (f (Green))))", map[string]Scope{red: Example, amber: Example})
}

func TestTheRoundTripOfAnEnumeration(t *testing.T) {
	const shown = `(match l ((Red) "r") ((Amber) "a") ((Green) "g"))`
	wantScopes(t, `[] [(s Str)] (Option Light) (cond ((== s "r") (Some (Red))) ((== s "a") (Some (Amber))) ((== s "g") (Some (Green))) (else (None)))`, map[string]Scope{
		`[(l Light)] (== (f ` + shown + `) (Some l))`:                                          General,
		`[(l Light)] (or (== l (Red)) (== (f ` + shown + `) (Some l)))`:                        Example,
		`[(l Light)] (and (== (f "r") (Some (Red))) (== (f ` + shown + `) (f ` + shown + `)))`: Example,
		`[(b Bool)] (is-some (f (if b "r" "a")))`:                                              Example,
	})
}

func TestTransitivity(t *testing.T) {
	const law = `(if (and (f a b) (f b c)) (f a c) true)`
	wantScopes(t, `[] [(a Str) (b Str)] Bool (== a b)`, map[string]Scope{
		`[(a Str) (b Str) (c Str)] ` + law:                                 General,
		`[(a Str) (b Str) (c Str)] (if (&& (f a b) (f b c)) (f a c) true)`: General,
		`[(a Str) (b Str)] (if (f a b) (f b a) true)`:                      General,
		`[(a Str) (b Str)] (if (and (f a b) (f b a)) (f a b) true)`:        Vacuous,
	})
	wantScopes(t, `[] [(a Light) (b Light)] Bool (== a b)`, map[string]Scope{`[(a Light) (b Light) (c Light)] ` + law: General})
}

func TestTheBoundsOfARangeAreNoExamples(t *testing.T) {
	wantScopes(t, `[] [(stars Int)] Int (* 20 stars)`, map[string]Scope{
		`[(n Int)] (if (and (<= 1 n) (<= n 5)) (<= (f n) 100) true)`:       General,
		`[(n Int)] (if (and (<= 1 n) (<= n 4)) (<= (f n) 100) true)`:       Example,
		`[(n Int)] (if (contains n (list 1 2 3 4 5)) (<= (f n) 100) true)`: Example,
	})
}

func TestAnExampleShowsHowToMeetAPremise(t *testing.T) {
	const (
		signed = `[] [(key (List Int)) (n Int)] Int n`
		prop   = `[(key (List Int)) (n Int)] (if (== (% (foldl (fn [(h Int) (c Int)] (% (+ (* h h) c) 1000000007)) 7 key) 1000000007) 5793626) (== (f key n) n) true)`
	)
	wantScopes(t, signed, map[string]Scope{prop: General, `[] (== (f (list 0 6 -23) 1) 1)`: Example})
}
