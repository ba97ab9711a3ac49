package proptest

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/eval"
	"oath/store/internal/fixture"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

// test runs the properties of f and replays every witness from its source.
func test(t *testing.T, m *fixture.Module, f *core.Func) []Result {
	t.Helper()
	p := eval.NewProgram(m)
	results, err := Run(t.Context(), p, f, m.Label)
	if err != nil {
		t.Fatal(err)
	}
	for i, result := range results {
		if result.Outcome != Falsified {
			continue
		}
		var args []core.Term
		for j, literal := range result.Witness {
			typ := f.Props[i].Binders[j]
			expecting := eval.Literal(eval.Identity(), &core.FunType{From: typ, To: typ}, m, m.Label)
			arg, _ := m.Expr("(" + expecting + " " + literal + ")")
			args = append(args, arg)
		}
		if again, err := Describe(t.Context(), p, f, i, args, m.Label); err != nil || again.Outcome != Falsified || again.Error != result.Error {
			t.Errorf("the witness %q of %+v gives %+v, %v", result.Witness, result, again, err)
		}
	}
	return results
}

func TestCorpus(t *testing.T) {
	m, props := fixture.Corpus(t), 0
	for _, f := range m.Funcs {
		if len(f.Func.Props) == 0 {
			continue
		}
		var got strings.Builder
		for i, result := range test(t, m, f.Func) {
			if result.SecondPass != (f.Name == "abs-small") {
				t.Errorf("%s: the second pass gave %+v", f.Name, result)
			}
			if props++; result.Outcome == Passed || result.SecondPass {
				fmt.Fprintf(&got, "✓ prop %s passed %d cases\n", f.Naming.Props[i], result.Passed)
				continue
			}
			fmt.Fprintf(&got, "✗ prop %s FALSIFIED after %d cases counterexample: %s\n", f.Naming.Props[i], result.Passed, result.Counterexample)
			if witness := strings.Join(result.Witness, ", "); f.Name == "bad-reverse" && witness != "(list 0), (list 1)" {
				t.Errorf("%s has the witness %s", f.Name, witness)
			}
			if (result.Outcome == Indeterminate) != (f.Name == "spin") {
				t.Errorf("%s is %v", f.Name, result.Outcome)
			}
		}
		want := fixture.Read(t, fixture.Suite(t, "conformance/verify/"+f.Name+".txt"))
		if !slices.Equal(strings.Fields(got.String()), strings.Fields(want)) {
			t.Errorf("%s: got\n%swant\n%s", f.Name, &got, want)
		}
	}
	if props != 374 {
		t.Errorf("compared %d properties, want 374", props)
	}
}

// falsifiedIn returns the falsified properties of the files in a suite, as
// file, definition and property with tabs between.
func falsifiedIn(t *testing.T, suite, library string) (falsified []string) {
	t.Helper()
	files, err := filepath.Glob(fixture.Suite(t, suite+"/*.oath"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no files in %s: %v", suite, err)
	}
	known := len(fixture.Load(t, library).Funcs)
	for _, file := range files {
		m := fixture.Load(t, library+fixture.Read(t, file))
		for _, f := range m.Funcs[known:] {
			for i, result := range test(t, m, f.Func) {
				if result.Outcome == Falsified {
					falsified = append(falsified, filepath.Base(file)+"\t"+f.Name+"\t"+f.Naming.Props[i])
					t.Log(falsified[len(falsified)-1], result.SecondPass, result.Witness, result.Error)
				}
			}
		}
	}
	return falsified
}

func TestTrueSuitesAreNotFalsified(t *testing.T) {
	for _, suite := range []string{"cases/true", "tip/isaplanner", "tip/prod"} {
		if falsified := falsifiedIn(t, suite, ""); len(falsified) > 0 {
			t.Errorf("%s: falsified %q", suite, falsified)
		}
	}
}

func TestFalseCasesAreFalsified(t *testing.T) {
	falsified := falsifiedIn(t, "cases/false", "")
	rows := slices.Collect(strings.Lines(fixture.Read(t, fixture.Suite(t, "cases/false/witnesses.tsv"))))
	for _, row := range rows[1:] {
		name := strings.Join(strings.Split(row, "\t")[:3], "\t")
		if diverges := strings.Contains(row, eval.ErrDepth.Error()); slices.Contains(falsified, name) == diverges {
			t.Errorf("%s: want falsified to be %v", name, !diverges)
		}
	}
}

func TestFalseTIPProblems(t *testing.T) {
	const want = 30
	if falsified := falsifiedIn(t, "tip/false", ""); len(falsified) < want {
		t.Errorf("falsified %d, want at least %d", len(falsified), want)
	}
}

func benchmark(b *testing.B, m *fixture.Module) {
	p := eval.NewProgram(m)
	b.ReportAllocs()
	for b.Loop() {
		for _, f := range m.Funcs {
			if _, err := Run(b.Context(), p, f.Func, m.Label); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkCorpus(b *testing.B) { benchmark(b, fixture.Corpus(b)) }

func BenchmarkSmallFunction(b *testing.B) {
	benchmark(b, fixture.Load(b, `
(defn shift [] [(x Int)] Int (+ x 4711)
  (prop grows [(x Int)] (< x (shift x)))
  (prop undoes [(x Int)] (== (- (shift x) 4711) x)))`))
}

// Each of these properties was written to say something, and some have premises that are hard to meet.
func TestNoFalseAlarms(t *testing.T) {
	for _, suite := range []string{"cases/true", "cases/hard/true"} {
		files, err := filepath.Glob(fixture.Suite(t, suite+"/*.oath"))
		if err != nil || len(files) == 0 {
			t.Fatalf("no files in %s: %v", suite, err)
		}
		library := len(fixture.Load(t, prelude.Source).Funcs)
		for _, file := range files {
			m := fixture.Load(t, prelude.Source+fixture.Read(t, file))
			for _, f := range m.Funcs[library:] {
				for i, got := range test(t, m, f.Func) {
					if got.Scope == Vacuous || got.Scope == Example && len(f.Func.Props[i].Binders) > 0 {
						t.Errorf("%s of %s is %s", f.Naming.Props[i], f.Name, got.Scope)
					}
				}
			}
		}
	}
}
