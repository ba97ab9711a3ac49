package syntax_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"oath/store/lang/syntax"
)

// faultsOf returns the text that each fault spans.
func faultsOf(t testing.TB, m *syntax.Memory, text string) (spans []string) {
	t.Helper()
	submission, err := syntax.Read("", text)
	for err == nil {
		_, err = submission.Next(m)
	}
	first, failed := errors.AsType[*syntax.Error](err)
	if !failed || submission == nil {
		return nil
	}
	faults, err := submission.Faults(t.Context(), first, false)
	if err != nil {
		t.Fatal(err)
	}
	offset := func(line, column int) int {
		lines := strings.SplitAfter(text, "\n")
		return len(strings.Join(lines[:line-1], "")) + len(string([]rune(lines[line-1])[:column-1]))
	}
	for _, f := range faults {
		spans = append(spans, text[offset(f.Line, f.Column):offset(f.EndLine, f.EndColumn)])
	}
	return spans
}

func TestAllFaultsAtOnce(t *testing.T) {
	m := withPrelude(t)
	for text, want := range map[string][]string{
		"(defn f [] [] Int (+ é (bad 1 worse) é))":                                                                     {"é", "bad", "worse"},
		"(defn f [] [] Int 1.5 (prop a [] 1) (prop b [] true) (prop c [] (abs\n 2)))":                                  {"1.5", "1", "(abs\n 2)"},
		"(defn f [] [] Int no) (defn g [] [] Int (f)) (defn h [] [] Bool (f))":                                         {"no", "(f)"},
		"(defn f [] [] Int no) (defn g [] [] Int no)":                                                                  {"no", "no"},
		"(defn f [] [] Nope 1) (defn g [] [] Int (f) (prop p [] 7)) (defn h [] [] Str g)":                              {"Nope", "7", "g"},
		"(data D [] (A Nope) (B)) (type E D) (defn f [] [(e E)] Int 1) (defn g [] [] Int (match (D.B) ((A _) (f B))))": {"Nope"},
		"(defn f [] [] Nope 1) (defn f [] [] Int 1) (defn g [] [] Bool f)":                                             {"Nope", "f"},
		`(defn f [] [] Int "about f" 1 (prop p [] true))`:                                                              {`"about f"`},
		"(defn abs [] [] Nope 1) (defn g [] [] Int abs)":                                                               {"Nope"},
		"(data D [] (A No) (B (Nor Neither))) (type E (Not D)) (defn f [] [(e E) (x Nix)] Int nil)":                    {"No", "Nor", "Neither", "Not", "Nix", "nil"},
		"(lemma l [(x No)] (== (one x) (two x))) (defn f [] [] Int 1.5 (prop p [(x No)] x))":                           {"No", "one", "two", "1.5", "No"},
		"(data D [] (A B) (B)) (defn f [] [] Int (B))":                                                                 {"B"},
		"(defn f [] [] Int (match (Some (Some 1)) ((Some None) 1) (_ 2)))":                                             {"None"},
		`(defn > [] [(a Str) (b Str)] Nope true) (defn f [] [] Bool (> "a" "b"))`:                                      {"Nope"},
		strings.Repeat("(defn f [] [] Int no)", 100):                                                                   slices.Repeat([]string{"no"}, syntax.MaxFaults),
	} {
		if got := faultsOf(t, m, text); !slices.Equal(got, want) {
			t.Errorf("%.200s\nhas faults at %q, want %q", text, got, want)
		}
	}
}
