package eval

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/lang/core"
)

// A Program that has measured no height uses no memo, so it shows what each run must give.
func TestTheMemoChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ result, bottom, link string }{
		"ladder":      {"Int", "(+ x 1)", "(if (< x 3) (+ (f%[1]d x) (f%[2]d x)) (f%[1]d (- x 1)))"},
		"faults":      {"Int", "(/ 100 x)", "(+ (f%[1]d x) (if (== x %[1]d) 1 0))"},
		"work":        {"Int", "(* (+ x 2) 18446744073709551616)", "(if (< x 2) (let [(y (f%[1]d x))] (* y y)) (f%[1]d x))"},
		"lists":       {"(List Int)", "(Cons x (Cons 1 (Nil)))", "(match (f%[1]d x) ((Nil) (Nil)) ((Cons h t) (Cons (count (+ h 1)) t)))"},
		"closures":    {"Int", "x", "((fn [(g (-> Int Int))] (+ (g x) (f%[2]d 0))) f%[1]d)"},
		"comparisons": {"Int", "(count x)", "(if (and (< x 5) (and (< x 6) (and (< x 7) (< x 8)))) (f%[1]d x) (+ (count 2) (f%[1]d x)))"},
		"depth":       {"Int", "(count (* x 3000))", "(+ 1 (f%[1]d x))"},
	} {
		t.Run(name, func(t *testing.T) {
			const links = Tall + 8
			source := fixture.Lists + "(defn count [] [(n Int)] Int (if (<= n 0) 0 (+ 1 (count (- n 1)))))"
			for i := range links {
				body := c.bottom
				if i > 1 {
					body = fmt.Sprintf(c.link, i-1, i-2)
				}
				source += fmt.Sprintf("(defn f%d [] [(x Int)] %s %s (prop p [] (< 0 %[1]d)))", i, c.result, body)
			}
			m := fixture.Load(t, source+fmt.Sprintf(
				"(defn top [] [(n Int) (x Int)] %s (if (< 0 n) (top (- n 1) x) (f%d x)))", c.result, links-1))
			plain, memoizing := NewProgram(m), NewProgram(m)
			if height, err := memoizing.Height(m.Last()); err != nil || height != links-1 {
				t.Fatalf("height %d, %v", height, err)
			}
			r := rand.New(rand.NewPCG(1, 2))
			for range 60 {
				n, x, watch := 40_000*r.Int64N(2)*r.Int64N(2), r.Int64N(10), r.IntN(2) == 0
				want, used := observe(t, plain, m.Last(), MaxFuel, watch, n, x)
				if got, _ := observe(t, memoizing, m.Last(), MaxFuel, watch, n, x); got != want {
					t.Fatalf("at %d, %d: %.300s, want %.300s", n, x, got, want)
				}
				fuel := used - r.Int64N(2)*r.Int64N(used) - r.Int64N(2)
				want, _ = observe(t, plain, m.Last(), fuel, watch, n, x)
				if got, _ := observe(t, memoizing, m.Last(), fuel, watch, n, x); got != want {
					t.Fatalf("at %d, %d with %d fuel: %.300s, want %.300s", n, x, fuel, got, want)
				}
			}
			if len(memoizing.memo.newer) == 0 || len(plain.memo.newer) > 0 {
				t.Errorf("%d and %d calls were kept", len(memoizing.memo.newer), len(plain.memo.newer))
			}
		})
	}
}

// observe returns all that a test can see of one call, and its fuel.
func observe(t *testing.T, p *Program, f *core.Func, fuel int64, watch bool, n, x int64) (string, int64) {
	code, err := p.Compile(f).Code()
	if err != nil {
		t.Fatal(err)
	}
	m := NewMachine(t.Context())
	defer m.Close()
	defer m.Recycle()
	m.Watch(watch)
	v, err := m.Run(code, fuel, Int(n), Int(x))
	seen := []Value{v}
	for _, c := range m.Comparisons() {
		seen = append(seen, Int(int64(c.Site)), c.Left, c.Right)
	}
	key, _ := appendKey(nil, seen)
	return fmt.Sprintf("%v %d %d %x", err, m.FuelUsed(), m.Cost(), key), m.FuelUsed()
}

func TestKeysTellValuesApart(t *testing.T) {
	one, other := CtorForm(core.Hash{1}, 0), CtorForm(core.Hash{2}, 0)
	seen := map[string]bool{}
	for i, v := range []Value{
		Int(1), Bool(true), Int(0), Float(0), one.With(), other.With(), one.With(Int(0)), one.With(one.With(), Int(0)), one.With(one.With(Int(0))),
		RecordForm([]string{"a"}).With(Int(0)), RecordForm([]string{"b"}).With(Int(0)), Rat(1<<40, 3), Rat(1<<40, 7), Affine(1, 0), Identity(),
	} {
		key, ok := appendKey(nil, []Value{v})
		if !ok || seen[string(key)] {
			t.Errorf("value %d has no key of its own", i)
		}
		seen[string(key)] = true
	}
}
