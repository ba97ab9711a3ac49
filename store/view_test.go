package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"oath/policy"
	"oath/store"
	. "oath/store/internal/storetest"
)

func TestARepeatedNameIsWorkedOnOnce(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), Defn("f", "x")).Are(Accepted)
	session := b.As(Local("a"))
	WantEqual(t, "the results", len(Must(session.Verify(t.Context(), store.Selection{Refs: []string{"f", "f"}}))), 1)
	_, err := session.Cross(t.Context(), "f", "f", false)
	WantError(t, err, "the same object")
	_, err = b.Now().Context(t.Context(), slices.Repeat([]string{"f"}, store.MaxRefs+1), 0)
	WantError(t, err, "at most 10000")
}

func TestAViewLeavesOutNamesThatOnlyTheCatalogHasSeen(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), Untrue).Are(Falsified)
	earlier := b.Now()
	b.Put(Local("a"), Defn("later", "x", Grows)).Are(Falsified)
	_, _, err := b.Now().List(t.Context(), store.ListQuery{})
	b.Check(err)
	report, err := earlier.CheckPolicy(t.Context(), Must(policy.Parse("", []byte(PolicyOf(Rule("*", On(policy.ForbidFalsified)))))))
	b.Check(err)
	WantEqual(t, "names governed and at fault", [2]int{report.Governed, len(report.Violations)}, [2]int{1, 1})
}

func TestAParameterNameIsNoVerdict(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), `(defn calls [] [(ESCAPES (-> Int Int))] Int (ESCAPES 1))
		(defn leaks [] [(h (-> Int Int))] (-> Int Int) h)`).Are(Accepted, Accepted)
	for name, escapes := range map[string]bool{"calls": false, "leaks": true} {
		WantEqual(t, name+" lets a function outlive the call", strings.Contains(fmt.Sprint(b.Explain(name).Limitations), "outlive"), escapes)
	}
}
