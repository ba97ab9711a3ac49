package proptest

import (
	"strings"
	"testing"

	"oath/store/internal/eval"
	"oath/store/internal/fixture"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

// No function here returns a Sized, so valid ones come only from mending. A Plain one comes from push.
const structures = `
(data Sized [] (Empty) (Sized Int Int Sized Sized))
(defn weight [] [(t Sized)] Int (match t ((Empty) 0) ((Sized n _ _ _) n)))
(defn between [] [(lo Int) (hi Int) (t Sized)] Bool
  (match t ((Empty) true)
    ((Sized n k l r) (&& (< lo k hi) (== n (+ 1 (+ (weight l) (weight r)))) (<= (abs (- (weight l) (weight r))) 2) (between lo k l) (between k hi r)))))
(data Chain [] (Start) (Block Int Int Chain))
(defn seal [] [(c Chain)] Int (match c ((Start) 1) ((Block h _ _) h)))
(defn push [] [(x Int) (c Chain)] Chain (Block (% (* (+ x 2) (+ (seal c) 1)) 1000003) x c))
(defn blocks [] [(c Chain)] Int (match c ((Start) 0) ((Block _ _ r) (+ 1 (blocks r)))))
(defn intact [] [(c Chain)] Bool (match c ((Start) true) ((Block _ x r) (and (== c (push x r)) (intact r)))))
(defn distinct? [] [(xs (List Int))] Bool (match xs ((Nil) true) ((Cons x r) (&& (not (contains x r)) (distinct? r)))))
`

// An audit of version 1 must not find what version 1 did not.
func TestGuidedSearch(t *testing.T) {
	for _, prop := range []string{
		`[(t Sized)] (implies (between -999 999 t) (< (weight t) 7))`,
		`[(c Chain)] (implies (intact c) (< (blocks c) 9))`,
		`[(xs (List Int))] (implies (distinct? xs) (< (length xs) (* 8 9)))`,
		`[(xs (List Bool))] (< (length xs) 2048)`,
	} {
		m := fixture.Load(t, prelude.Source+structures+"(defn f [] [] Int 0 (prop p "+prop+"))")
		p, f := eval.NewProgram(m), m.Last()
		if got := test(t, m, f)[0]; got.Outcome != Falsified {
			t.Errorf("%s: got %+v", prop, got)
		}
		if got, err := RunVersion(t.Context(), p, f, nil, 1); err != nil || got[0].Outcome != Passed {
			t.Errorf("%s: version 1 gives %v, %v", prop, got[0].Outcome, err)
		}
		args, _, err := Seek(t.Context(), p, f, core.HashOf(f), 0, 50_000_000)
		if outcome, _ := Check(t.Context(), p, f, 0, args); err != nil || outcome != Falsified {
			t.Errorf("%s: what Seek found is %v, %v", prop, outcome, err)
		}
	}
}

func TestSeekKeepsToItsWork(t *testing.T) {
	m := fixture.Load(t, prelude.Source+structures+"(defn f [] [] Int 0 (prop p [(c Chain)] (implies (intact c) (intact (push 1 c)))))")
	const work = 2_000_000
	if args, cost, err := Seek(t.Context(), eval.NewProgram(m), m.Last(), core.Hash{}, 0, work); args != nil || err != nil || cost < work/2 || cost > work*11/10 {
		t.Errorf("got %v at a cost of %d, %v", args, cost, err)
	}
}

func TestHardFaultsAreFound(t *testing.T) {
	if falsified := falsifiedIn(t, "cases/hard/false", prelude.Source); len(falsified) < 12 {
		t.Errorf("falsified only\n%s", strings.Join(falsified, "\n"))
	}
}
