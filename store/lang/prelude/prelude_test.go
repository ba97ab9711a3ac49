package prelude_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"oath/store/internal/eval"
	"oath/store/internal/fixture"
	"oath/store/internal/verify/mutate"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
)

func load(t *testing.T, m *syntax.Memory, text string) []*syntax.Definition {
	t.Helper()
	defs, err := m.Load("prelude.oath", text)
	if err != nil {
		t.Fatal(err)
	}
	return defs
}

func propertiesPass(t *testing.T, m *syntax.Memory, defs []*syntax.Definition) {
	t.Helper()
	program := eval.NewProgram(m)
	for _, d := range defs {
		f, ok := d.Def.(*core.Func)
		if !ok {
			continue
		}
		results, err := proptest.Run(t.Context(), program, f, m.Label)
		if err != nil || len(results) == 0 {
			t.Fatalf("%s: %d properties, error %v", d.Naming.Name, len(results), err)
		}
		for i, result := range results {
			if result.Outcome != proptest.Passed || result.Scope == proptest.Vacuous {
				t.Errorf("%s.%s: %+v", d.Naming.Name, d.Naming.Props[i], result)
			}
		}
	}
}

func TestDatatypesHaveTheUsualHashes(t *testing.T) {
	m := syntax.NewMemory()
	load(t, m, prelude.Source)
	for name, want := range map[string]string{
		"List":   "fa452d59a235",
		"Option": "895777a9ff55",
		"Pair":   "3c3d94c1dc9e",
		"Result": "533302244706",
		"Str":    "e6bbed8bc934",
	} {
		if b, _, err := m.Lookup(name); err != nil || b.Hash.Short() != want {
			t.Errorf("%s has hash %s (%v), want %s", name, b.Hash.Short(), err, want)
		}
	}
	if b, _, err := m.Lookup("reverse"); err != nil || b.Hash != prelude.Reverse {
		t.Errorf("reverse has hash %s (%v), want %s", b.Hash, err, prelude.Reverse)
	}
}

func TestPropertiesPass(t *testing.T) {
	m := syntax.NewMemory()
	propertiesPass(t, m, load(t, m, prelude.Source))
}

func TestPropertiesKillEveryMutantThatDiffers(t *testing.T) {
	// Where both branches give the same number, it does not matter which is taken.
	equivalent := map[string]int{"min": 1, "max": 1, "abs": 2}
	m := syntax.NewMemory()
	program := eval.NewProgram(m)
	for _, d := range load(t, m, prelude.Files[0].Source) {
		if f, ok := d.Def.(*core.Func); ok {
			report, err := mutate.Run(t.Context(), program, f)
			if err != nil || report.Total-report.Killed != equivalent[d.Naming.Name] {
				t.Errorf("%s kills %d of %d mutants (%v)", d.Naming.Name, report.Killed, report.Total, err)
			}
		}
	}
}

func guideModule() string {
	_, rest, _ := strings.Cut(prelude.Guide, "```oath\n")
	module, _, _ := strings.Cut(rest, "```")
	return module
}

func TestGuideModule(t *testing.T) {
	m := syntax.NewMemory()
	load(t, m, prelude.Source)
	defs := load(t, m, guideModule())
	if len(defs) == 0 {
		t.Fatal("the guide shows no module")
	}
	propertiesPass(t, m, defs)
}

func TestGuideExpressions(t *testing.T) {
	m := syntax.NewMemory()
	load(t, m, prelude.Source)
	rows := regexp.MustCompile("(?m)^\\| `(.+?)` \\| `(.+?)` \\|").FindAllStringSubmatch(prelude.Guide, -1)
	if len(rows) == 0 {
		t.Fatal("the guide shows no expression")
	}
	for _, row := range rows {
		term, _, err := syntax.Expr(m, "(== "+row[1]+" "+row[2]+")")
		if err != nil {
			t.Fatal(err)
		}
		value, err := eval.NewProgram(m).Eval(t.Context(), term)
		if err != nil || eval.Format(value, m.Label) != "true" {
			t.Errorf("%s is not %s (%v)", row[1], row[2], err)
		}
	}
}

func TestGuideListsTheLibrary(t *testing.T) {
	var listed, defined []string
	for _, item := range regexp.MustCompile("(?m)^- `.*: `([^`]+)`$").FindAllStringSubmatch(prelude.Guide, -1) {
		listed = append(listed, strings.Fields(item[1])...)
	}
	for _, d := range load(t, syntax.NewMemory(), prelude.Source) {
		if _, ok := d.Def.(*core.Func); ok && core.LemmaOf(d.Def) == nil && !strings.Contains(d.Naming.Name, "/") {
			defined = append(defined, d.Naming.Name)
		}
	}
	slices.Sort(listed)
	if slices.Sort(defined); !slices.Equal(listed, defined) {
		t.Errorf("the guide lists\n%v\nbut the library has\n%v", listed, defined)
	}
}

func TestExamplesOfTheManual(t *testing.T) {
	for _, name := range []string{"dates", "rbac"} {
		m, text := syntax.NewMemory(), fixture.Read(t, "../../../docs/examples/"+name+".oath")
		load(t, m, prelude.Source)
		for _, d := range load(t, m, text) {
			if f, ok := d.Def.(*core.Func); ok {
				results, err := proptest.Run(t.Context(), eval.NewProgram(m), f, m.Label)
				if err != nil || slices.ContainsFunc(results, func(r proptest.Result) bool { return r.Outcome != proptest.Passed }) {
					t.Errorf("%s: %+v (%v)", d.Naming.Name, results, err)
				}
			}
		}
		if formatted, err := syntax.Format(name, text); err != nil || formatted != text {
			t.Errorf("%s is not formatted (%v)", name, err)
		}
	}
}
