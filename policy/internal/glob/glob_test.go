package glob

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func mustParse(t *testing.T, text string) Pattern {
	t.Helper()
	p, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMatch(t *testing.T) {
	for _, test := range []struct {
		pattern, name string
		want          Fit // wildcard stands for any fit of a glob
	}{
		{"sort", "sort", Exact}, {"sort", "Sort", None}, {"sort", "sorted", None},
		{"<=", "<=", Exact}, {`a\b`, `a\b`, Exact}, {`a\*`, `a\b`, wildcard},
		{"*", "team/billing/tax", wildcard}, {"team/*", "team/billing/tax", wildcard}, {"team/*", "team", None},
		{"sort*", "sort", wildcard}, {"a*b", "a*b", Exact}, {"a*b", "a-b", wildcard},
		{"a[*]b", "a*b", Exact}, {"a[*]b", "a-b", None},
		{"even?", "even?", Exact}, {"even?", "evens", Doubtful}, {"even?", "even", None}, {"even[?]", "evens", None},
		{"caf?", "café", Doubtful}, {"*[?]", "even?", wildcard}, {"*[?]", "evens", None},
		{"max[2-4]", "max3", wildcard}, {"max[2-4]", "max5", None},
		{"max[!2]", "max3", wildcard}, {"max[!2]", "max2", None}, {"max[!2]", "max!", wildcard},
		{"a[_-]b", "a-b", wildcard}, {"a[.-9]b", "a/b", wildcard}, {"a[!.-9]b", "a/b", None}, {"a[+-/]b", "a-b", wildcard},
		{strings.Repeat("*a", 100) + "b", strings.Repeat("a", 1000), None},
	} {
		got := mustParse(t, test.pattern).Match(test.name)
		if got > wildcard && got < Exact {
			got = wildcard
		}
		if got != test.want {
			t.Errorf("%.40s on %.40s: fit %d, want %d", test.pattern, test.name, got, test.want)
		}
	}
}

func TestSpecificity(t *testing.T) {
	previous := None
	for _, text := range []string{"sort-b?", "*", "?*", "s*", "[r-t]o*", "so*", "sort-*", "sort-b[x-z]", "sort-by*", "sort-by"} {
		fit := mustParse(t, text).Match("sort-by")
		if fit <= previous {
			t.Errorf("%s is no more specific than the pattern before it", text)
		}
		previous = fit
	}
}

func TestMalformedPatterns(t *testing.T) {
	for _, text := range []string{
		"", "a[", "a]", "[]", "[!]", "[z-a]", "[[]", "{a,b}", "a b", " a", "a\u200b", "a\n", strings.Repeat("a", MaxLength+1),
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestIndexFindsWhatAScanFinds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(parts ...string) string {
		var text strings.Builder
		for range 1 + random.IntN(4) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	var index Index[int]
	patterns := make([]Pattern, 500)
	for i := range patterns {
		patterns[i] = mustParse(t, word("a", "é", "/", "*", "?", "[a/]", "[!a]", "[*]"))
		index.Add(&patterns[i], i)
	}
	for range 500 {
		name := word("a", "é", "/", "*", "?")
		var got, want []int
		for i := range index.Match(name) {
			got = append(got, i)
		}
		for i, p := range patterns {
			if p.Match(name) != None {
				want = append(want, i)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("%s: the index gives %v, a scan %v", name, got, want)
		}
	}
}

// path.Match differs on slashes, escapes and negation, and its * can split a character.
func meansTheSameToPathMatch(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf || strings.ContainsRune(`/\!`, r) })
}

func FuzzParse(f *testing.F) {
	f.Add("a*[b-d]?/e", "abcd/e")
	f.Add("x[*]", "x*")
	f.Add("*a?[^b-c]*d", "aaaadd")
	f.Fuzz(func(t *testing.T, text, name string) {
		p, err := Parse(text)
		if err != nil {
			return
		}
		if !strings.Contains(text, "[") && p.Match(text) != Exact {
			t.Errorf("%q does not match the name it spells", text)
		}
		if want, err := path.Match(text, name); err == nil && meansTheSameToPathMatch(text+name) && matches(text, name) != want {
			t.Errorf("%q on %q: path.Match gives %v", text, name, want)
		}
		var index Index[struct{}]
		index.Add(&p, struct{}{})
		indexed := None
		for _, fit := range index.Match(name) {
			indexed = fit
		}
		if direct := p.Match(name); indexed != direct {
			t.Errorf("%q on %q: fit %d, but %d through the index", text, name, direct, indexed)
		}
	})
}
