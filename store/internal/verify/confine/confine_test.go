package confine_test

import (
	"slices"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/internal/verify/confine"
	"oath/store/lang/core"
)

func verdicts(t *testing.T, src core.Source, f *core.Func, version int) (names []string) {
	t.Helper()
	all, err := confine.Analyze(src, f, version)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range all {
		text, err := v.MarshalText()
		var back confine.Verdict
		if err != nil || back.UnmarshalText(text) != nil || back != v {
			t.Fatalf("%v does not survive as text", v)
		}
		names = append(names, string(text))
	}
	return names
}

func TestCorpus(t *testing.T) {
	m := fixture.Corpus(t)
	for _, f := range m.Funcs {
		if got, want := verdicts(t, m, f.Func, 2), fixture.Expected(t, f.Name).Confinement; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", f.Name, got, want)
		}
	}
}

func TestUses(t *testing.T) {
	const helpers = fixture.Lists + `
(defn call [] [(g (-> Int Int))] Int (g 0))
(defn keep [] [(g (-> Int Int))] Int (length (list g)))
(defn both [] [(g (-> Int Int Int))] Int (g 0 0))`
	for body, want := range map[string][]string{
		`(+ (f 1) ((. r two) 1 2))`:                                    {"confined", "confined"},
		`(let (k Int 1) (match (Some k) ((None) 0) ((Some x) (f x))))`: {"confined", "confined"},
		`(+ (call f) (subject f r))`:                                   {"confined", "confined"},
		`(call (fn [(x Int)] (call (fn [(y Int)] (f y)))))`:            {"confined", "confined"},
		`(both (fn [(x Int) (y Int)] (f y)))`:                          {"confined", "confined"},
		`(subject (fn [(x Int)] (f x)) r)`:                             {"confined", "confined"},
		`(subject (fn [(x Int)] ((. r two) x x)) r)`:                   {"confined", "escapes"},
		`(keep f)`:                                          {"escapes", "confined"},
		`(keep (fn [(x Int)] (f x)))`:                       {"escapes", "confined"},
		`(keep (fn [(x Int)] (call f)))`:                    {"escapes", "confined"},
		`(keep (fn [(x Int)] (call (fn [(y Int)] (f y)))))`: {"escapes", "confined"},
		`(let (g (-> Int Int) f) (g 1))`:                    {"escapes", "confined"},
		`(call ((. r two) 1))`:                              {"confined", "escapes"},
		`(both (. r two))`:                                  {"confined", "escapes"},
		`(subject f {two (fn [(x Int) (y Int)] (f x))})`:    {"escapes", "confined"},
	} {
		m := fixture.Load(t, helpers+"(defn subject [] [(f (-> Int Int)) (r {two (-> Int Int Int)})] Int "+body+")")
		if got := verdicts(t, m, m.Last(), 2); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

// An audit repeats the verdicts of version 1, which called all of these confined.
func TestTheResultOfACallCanHoldACapability(t *testing.T) {
	const helpers = fixture.Lists + `
(defn call [] [(g (-> Int Int))] Int (g 0))
(defn keep [] [(g (-> Int Int))] Int (length (list g)))
(defn at [] [(g (-> Int Int Int)) (x Int)] Int (g x x))
(defn plus [] [(a Int) (b Int)] Int (+ a b))
(defn at-zero [a] [(g (-> Int a))] a (g 0))`
	for body, want := range map[string]string{
		`(keep (at f))`:      "escapes",
		`(keep (subject f))`: "escapes",
		`(keep (at (fn [(x Int) (y Int)] (f x y))))`: "escapes",
		`(keep (at-zero f))`:                         "escapes",
		`(length (list (at f)))`:                     "escapes",
		`(call (at f))`:                              "confined",
		`(call (at-zero f))`:                         "confined",
		`(at-zero f 1)`:                              "confined",
		`(keep (plus (f 1 2)))`:                      "confined",
		`(keep (plus (at f 1)))`:                     "confined",
	} {
		m := fixture.Load(t, helpers+"(defn subject [] [(f (-> Int Int Int)) (n Int)] Int "+body+")")
		if now, then := verdicts(t, m, m.Last(), 2)[0], verdicts(t, m, m.Last(), 1)[0]; now != want || then != "confined" {
			t.Errorf("%s: got %q, and %q in version 1; want %q", body, now, then, want)
		}
	}
}
