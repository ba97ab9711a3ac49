package store

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

// constants returns definitions that each use the one before.
func constants(from, to int) string {
	var source strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&source, "(defn c%d [] [] Int (+ 1 c%d))\n", i, i-1)
	}
	return source.String()
}

func TestTheCatalogFileIsOnlyACache(t *testing.T) {
	b := newBench(t)
	b.put(local("author"), "(defn c0 [] [] Int 0)"+constants(1, saveAfter+10))
	type answers struct {
		listed     []Listed
		dependents []Dependent
	}
	ask := func(s *Store) answers {
		view := must(s.View())
		listed, _, err := view.List(t.Context(), ListQuery{})
		b.check(err)
		return answers{listed, must(view.Dependents(t.Context(), "c7"))}
	}
	ask(b.Store)
	file := b.localPath(catalogFile)
	saved := must(os.ReadFile(file))

	b.put(local("author"), "(defn c7 [] [] Int 7) (defn a-first [] [] Int c7) (defn z-last [] [] Int 0)")
	b.check(os.Remove(file))
	want := ask(b.open())
	wantEqual(t, "names", len(want.listed), saveAfter+12)
	wantEqual(t, "dependents", len(want.dependents), 2)

	other := newBench(t)
	other.put(local("stranger"), "(defn c7 [] [] Int 0)"+constants(8, saveAfter+9))
	ask(other.Store)
	for name, content := range map[string][]byte{
		"behind the journal": saved,
		"cut short":          saved[:len(saved)/2],
		"empty":              {},
		"of another store":   must(os.ReadFile(other.localPath(catalogFile))),
	} {
		b.check(os.WriteFile(file, content, 0o600))
		if got := ask(b.open()); !reflect.DeepEqual(got, want) {
			t.Errorf("with a file that is %s, the answers differ", name)
		}
	}
	if !reflect.DeepEqual(ask(b.Store), want) {
		t.Error("the catalog in memory did not follow the journal")
	}
}

func TestPagesOfTheLogMakeUpTheWhole(t *testing.T) {
	const entries = 150
	b := newBench(t)
	b.put(local("author"), "(defn c0 [] [] Int 0)"+constants(1, entries))
	for _, limit := range []int{0, 1, 31, 64, entries, entries + 1} {
		next := uint64(entries)
		for query := (LogQuery{Limit: limit}); ; {
			page, earlier, err := b.view().Log(query)
			b.check(err)
			for i, event := range page {
				wantEqual(t, "entry", event.Seq, next-uint64(len(page)-1-i))
			}
			if next, query.Before = next-uint64(len(page)), earlier; earlier == 0 {
				break
			}
		}
		wantEqual(t, "entries left over", next, 0)
	}
}
