package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/fixture"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
)

// The generated tests compare each library with the evaluator.
func TestLibrariesAgreeWithTheEvaluator(t *testing.T) {
	all := &module{name: "all", src: syntax.NewMemory()}
	all.add(t, prelude.Source, true)
	all.add(t, testdata(t, "corners.oath"), true)
	all.add(t, randomProgram(0, 25)+large(), true)
	cases := 8
	if soaking() {
		all, cases = all.withProperties(), 40
	}
	onEachTarget(t, func(_ *testing.T, w *workspace) {
		w.build(all, cases)
		w.verify()
	})
}

func TestSuitesAgreeWithTheEvaluator(t *testing.T) {
	corpus := &module{name: "corpus", src: syntax.NewMemory()}
	for name := range strings.FieldsSeq(fixture.Read(t, fixture.Suite(t, "conformance/order.txt"))) {
		corpus.add(t, fixture.Read(t, fixture.Suite(t, "conformance/examples/"+name)), true)
	}
	modules := []*module{corpus}
	root := fixture.Suite(t, "cases")
	if err := filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
		if name, isSource := strings.CutSuffix(strings.TrimPrefix(path, root), ".oath"); isSource {
			modules = append(modules, load(t, "case_"+strings.Join(words(name), "_"), fixture.Read(t, path)))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	onEachTarget(t, func(_ *testing.T, w *workspace) {
		for _, m := range modules {
			w.build(m, 4)
		}
		if soaking() {
			w.verify()
		}
	})
}

// The programs in testdata also pass values that a library must refuse.
func TestDeepValuesOverflowNoStack(t *testing.T) {
	size := "40000"
	if soaking() {
		size = "1000000"
	}
	m := load(t, "depth", testdata(t, "depth.oath"))
	onEachTarget(t, func(t *testing.T, w *workspace) {
		w.build(m, 1)
		w.env = []string{"SIZE=" + size}
		switch w.target {
		case Go:
			w.write("depth/depth_test.go", testdata(t, "depth_test.go.txt"))
			w.run("go", "test", "-vet=off", "./depth")
		case TypeScript:
			w.write("depth/depth.test.js", testdata(t, "depth.test.js"))
			w.run("node", "depth/depth.test.js")
		case Python:
			w.write("check.py", testdata(t, "depth_check.py"))
			w.run("python3", "-B", "check.py")
		}
	})
}

// large has definitions that are nested or long enough to pass the limits of a target's parser.
func large() string {
	const deep = 230
	nest := func(open, core, end string) string {
		return strings.Repeat(open, deep) + core + strings.Repeat(end, deep)
	}
	var source strings.Builder
	for i, body := range []string{
		nest("(+ 1 ", "n", ")"),
		nest("(if (< 0 n) ", "(/ 7 n)", " n)"),
		nest("(+ 1 (if (< n 2) n ", "n", "))"),
		nest("(let (n Int (/ n 2)) ", "n", ")"),
		"(sum (list " + strings.Repeat("n 1 ", 500) + "))",
		"(sum " + nest("(Cons (/ 9 n) ", "(range 0 2)", ")") + ")",
		"(str-length " + nest("(SCons n ", `"end"`, ")") + ")",
		"(% " + strings.Repeat("9", 5000) + " (+ 1000 (abs n)))",
	} {
		fmt.Fprintf(&source, "(defn large-%d [] [(n Int)] Int %s)\n", i, body)
	}
	source.WriteString("(defn link-0 [] [(n Int)] Int n)\n")
	for i := range 40 {
		fmt.Fprintf(&source, "(defn link-%d [] [(n Int)] Int (- (link-%d n) 1))\n", i+1, i)
	}
	return source.String()
}

func TestBuildIgnoresTheOrderOfDefinitions(t *testing.T) {
	m := load(t, "corners", testdata(t, "corners.oath"))
	for _, target := range targets {
		opts := Options{Target: target, Package: "corners", Cases: 2}
		first, err := Build(t.Context(), m.src, m.defs, opts)
		if err != nil {
			t.Fatal(err)
		}
		slices.Reverse(m.defs)
		if second, err := Build(t.Context(), m.src, m.defs, opts); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%s: the second build differs; its error is %v", target, err)
		}
	}
}

func TestNamesThatWouldCollideBothChange(t *testing.T) {
	m := load(t, "names", `(defn late-fee [] [] Int 1) (defn late/fee [] [] Int 2) (defn billing/late-fee [] [] Int 3) (defn int [] [] Int 4)`)
	for target, want := range map[Target]string{
		Go:         `^BillingLateFee Int_ LateFee_\w{6} LateFee_\w{6}$`,
		TypeScript: `^billingLateFee int lateFee_\w{6} lateFee_\w{6}$`,
		Python:     `^billing_late_fee int_ late_fee_\w{6} late_fee_\w{6}$`,
	} {
		library, err := Build(t.Context(), m.src, m.defs, Options{Target: target})
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(mapped(library.Exports, func(e Export) string { return e.Identifier }), " "); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s exports %s", target, got)
		}
	}
}

func TestEverLargerTypes(t *testing.T) {
	m := load(t, "nested", `
(data Nest [a] (One a) (Two (Nest (Pair a a))))
(defn levels [a] [(n (Nest a))] Int (match n ((One _) 0) ((Two rest) (+ 1 (levels [(Pair a a)] rest)))))
(defn grown [a] [(n Int) (x a)] (Nest a) (if (<= (% n 3) 0) (One x) (Two (grown [(Pair a a)] (- n 1) (Pair x x)))))`)
	onEachTarget(t, func(t *testing.T, w *workspace) {
		if w.target != Go {
			w.build(m, 8)
			w.test()
		} else if _, err := Build(t.Context(), m.src, m.defs, Options{Target: Go}); err == nil || !strings.Contains(err.Error(), "Nest uses itself at ever larger types") {
			t.Errorf("the error is %v", err)
		}
	})
}

func TestRecordsAndConstantsHaveReadableNames(t *testing.T) {
	m := load(t, "names", `(type Stored {id Int})`)
	m.add(t, `(type Line {price Rat}) (type Order {lines (List Line) to {zip Str}}) (type Key {a Int})
(defn first [] [(o Order) (s Stored) (k Key)] {net Rat} {net (if (== (. (. o to) zip) "gold") 0.1 (+ 0.1 -2.0))})
(defn again [] [(l {price Rat}) (code Int)] Int 1)`, true)
	m.add(t, `(type Key {b Int}) (defn other [] [(k Key)] Int 1)`, true)
	for target, wants := range map[Target][]string{
		Go: {"func First(o Order, s Stored, k FirstKey) (_ FirstResult,", "func Other(k OtherKey)", "type AgainL = Line\n", "[]Line ", "type OrderTo struct",
			"var rat1Over10 = NewRat(1, 10)", "var ratMinus2 = "},
		TypeScript: {"first(o: Order, s: Stored, k: FirstKey): FirstResult;", "type Order = { lines: readonly Line[], to: OrderTo };", "const textGold = ", "again(l: AgainL, code: bigint)"},
		Python:     {"def first(o: Order, s: Stored, k: FirstKey) -> FirstResult:", "AgainL = Line\n", "_order_type = ", "rat_1_over_10: "},
	} {
		library, err := Build(t.Context(), m.src, m.defs, Options{Target: target})
		if err != nil {
			t.Fatal(err)
		}
		source := strings.Join(mapped(library.Files, func(f File) string { return string(f.Data) }), "")
		for _, want := range wants {
			if strings.Count(source, want) != 1 {
				t.Errorf("%s has %q %d times", target, want, strings.Count(source, want))
			}
		}
	}
}
