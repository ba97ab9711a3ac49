package mutate

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/check"
	"oath/store/internal/eval"
	"oath/store/internal/fixture"
	"oath/store/lang/core"
)

func score(tb testing.TB, src core.Source, f *core.Func) Report {
	tb.Helper()
	report, err := Run(tb.Context(), eval.NewProgram(src), f)
	if err != nil {
		tb.Fatal(err)
	}
	return report
}

func TestCorpus(t *testing.T) {
	m, scored := fixture.Corpus(t), 0
	for _, f := range m.Funcs {
		got, want := score(t, m, f.Func), fixture.Expected(t, f.Name)
		if want.Total == 0 {
			if len(f.Func.Props) > 0 && got.Total > 0 && !got.Indirect {
				t.Errorf("%s has %d standard mutants, want none", f.Name, got.Total)
			}
			continue
		}
		if scored++; got.Killed != want.Killed || got.Total != want.Total || got.Indirect {
			t.Errorf("%s: killed %d of %d, want %d of %d", f.Name, got.Killed, got.Total, want.Killed, want.Total)
		}
	}
	if scored != 122 {
		t.Errorf("compared %d scores, want 122", scored)
	}
}

// A waiver names a mutant by its hash, which the reference prints for survivors.
func TestSurvivorsHaveTheReferenceHashes(t *testing.T) {
	m := fixture.Corpus(t)
	for name, want := range map[string][]string{"abs": {"2be7adc3b47a", "ed27aa8d2dee"}, "sum": {"4ce284d1e15f"}} {
		f := m.Funcs[slices.IndexFunc(m.Funcs, func(f fixture.Func) bool { return f.Name == name })]
		var got []string
		for _, mutant := range score(t, m, f.Func).Mutants {
			if mutant.KilledBy < 0 {
				got = append(got, mutant.Hash.Short())
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

const abs = `(defn abs [] [(x Int)] Int (if (< x 0) (neg x) x) (prop non-negative [(x Int)] (<= 0 (abs x))))`

func TestMutantsInOrder(t *testing.T) {
	m := fixture.Load(t, abs)
	var got []string
	for _, mutant := range score(t, m, m.Last()).Mutants {
		got = append(got, fmt.Sprint(mutant.Description, ": ", mutant.KilledBy))
		if mutant.Hash != core.HashOf(mutant.Def) || mutant.Target != core.HashOf(m.Last()) {
			t.Errorf("%s: the hashes are not those of the mutant and the original", mutant.Description)
		}
	}
	want := []string{"swapped if branches: 0", "< → <=: -1", "swapped operands of <: 0", "literal 0 → 1: -1", "literal 0 → -1: 0"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWrapperIsScoredOnWhatItCalls(t *testing.T) {
	const callees = `
(defn impl [] [(x Int)] Int (+ x 1))
(defn relay [] [(x Int)] Int (impl x))`
	for prop, killed := range map[string]int{
		`true`:                     0,
		`(== (impl x) (+ x 1))`:    0, // says nothing of the wrapper
		`(< x (wrapper x))`:        6, // all but x + 2
		`(== (wrapper x) (+ 1 x))`: 7,
	} {
		m := fixture.Load(t, callees+"(defn wrapper [] [(x Int)] Int (relay x) (prop p [(x Int)] "+prop+"))")
		report := score(t, m, m.Last())
		if !report.Indirect || report.Total != 7 || report.Killed != killed {
			t.Errorf("%s: killed %d of %d, want %d of 7", prop, report.Killed, report.Total, killed)
		}
		if last := report.Mutants[6]; last.Target != core.HashOf(m.Funcs[0].Func) || check.Def(m, last.Def) != nil {
			t.Errorf("%s: the last mutant is not a version of impl", prop)
		}
	}
}

func TestConstantBodies(t *testing.T) {
	for result, want := range map[string]int{"Bool": 2, "Float": 3, "(List a)": 1, "Tree": 3, "{n Int s Str}": 2, "(-> a Rat)": 3, "a": 1, "Stream": 1} {
		m := fixture.Load(t, fixture.Lists+"(data Stream [] (More Int Stream)) (defn id [a] [(x "+result+")] "+result+" x (prop p [] true))")
		if report := score(t, m, m.Last()); report.Total != want || report.Killed != 0 {
			t.Errorf("%s: killed %d of %d, want 0 of %d", result, report.Killed, report.Total, want)
		}
	}
}

func TestFunctionWithNoOtherMutantMustBeCalled(t *testing.T) {
	for prop, killed := range map[string]int{`true`: 0, `(== (. (swap {l 1 r 2}) l) 2)`: 1} {
		m := fixture.Load(t, "(defn swap [a b] [(p {l a r b})] {l b r a} {l (. p r) r (. p l)} (prop p [] "+prop+"))")
		if report := score(t, m, m.Last()); report.Total != 1 || report.Killed != killed {
			t.Errorf("%s: killed %d of %d, want %d of 1", prop, report.Killed, report.Total, killed)
		}
	}
}

func TestWhatKills(t *testing.T) {
	for prop, want := range map[string]int{
		`[(x Int)] (if (== (f x) (+ x 1)) true (== 0 (spin x)))`: 3, // not finishing does
		`[(s Stream)] true`: 0, // an input that cannot be built does not
	} {
		m := fixture.Load(t, fixture.Lists+"(data Stream [] (More Int Stream)) (defn f [] [(x Int)] Int (+ x 1) (prop p "+prop+"))")
		if report := score(t, m, m.Last()); report.Killed != want {
			t.Errorf("%s: killed %d, want %d", prop, report.Killed, want)
		}
	}
}

func TestWorkBeyondTheBudgetCountsAgainstTheScore(t *testing.T) {
	m := fixture.Load(t, fixture.Lists+"(defn f [] [] Int (sum (list"+strings.Repeat(" 5", 40)+")) (prop p [] (== (f) (+ 200 (burn 10)))))")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, bounds := range []limits{{budget: 4_000_000, edits: 1000}, {budget: 1 << 30, edits: 100}} {
		var reports [2]Report
		for i, cores := range []int{1, 8} {
			runtime.GOMAXPROCS(cores)
			var err error
			if reports[i], err = run(t.Context(), eval.NewProgram(m), m.Last(), bounds); err != nil {
				t.Fatal(err)
			}
		}
		r := reports[0]
		if r.Killed == 0 || r.Untested == 0 || r.Total < 120 || r.Killed+r.Untested != r.Total || !reflect.DeepEqual(r, reports[1]) {
			t.Errorf("%v: killed %d of %d with %d untested; on more cores %d", bounds, r.Killed, r.Total, r.Untested, reports[1].Killed)
		}
	}
}

func TestNoScoreWithoutAFullRun(t *testing.T) {
	m := fixture.Load(t, abs+"(defn f [] [(x Int)] Int (abs (+ x 1)) (prop p [] true))")
	if _, err := Run(t.Context(), eval.NewProgram(core.Defs{}), m.Last()); err == nil {
		t.Error("scored with a callee missing")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, eval.NewProgram(m), m.Last()); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancellation: %v", err)
	}
}

func BenchmarkCorpus(b *testing.B) {
	m := fixture.Corpus(b)
	b.ReportAllocs()
	for b.Loop() {
		for _, f := range m.Funcs {
			score(b, m, f.Func)
		}
	}
}
