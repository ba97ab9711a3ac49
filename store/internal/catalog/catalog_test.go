package catalog_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"oath/store"
	"oath/store/internal/catalog"
	. "oath/store/internal/storetest"
)

func TestTheCatalogFileIsOnlyACache(t *testing.T) {
	t.Setenv("OATH_HOME", t.TempDir())
	b := NewBench(t)
	b.Put(Local("author"), "(defn c0 [] [] Int 0)"+Constants(1, catalog.SaveAfter+10))
	type answers struct {
		listed     []store.Listed
		dependents []store.Dependent
	}
	ask := func(s *store.Store) answers {
		view := Must(s.View())
		listed, _, err := view.List(t.Context(), store.ListQuery{})
		b.Check(err)
		return answers{listed, Must(view.Dependents(t.Context(), "c7"))}
	}
	ask(b.Store)
	file := filepath.Join(b.Journal().CacheDir(), catalog.File)
	saved := Must(os.ReadFile(file))

	b.Put(Local("author"), "(defn c7 [] [] Int 7) (defn a-first [] [] Int c7) (defn z-last [] [] Int 0)")
	b.Check(os.Remove(file))
	want := ask(b.Reopen())
	WantEqual(t, "names", len(want.listed), catalog.SaveAfter+12)
	WantEqual(t, "dependents", len(want.dependents), 2)

	other := NewBench(t)
	other.Put(Local("stranger"), "(defn c7 [] [] Int 0)"+Constants(8, catalog.SaveAfter+9))
	ask(other.Store)
	for name, content := range map[string][]byte{
		"behind the journal": saved,
		"cut short":          saved[:len(saved)/2],
		"empty":              {},
		"of another store":   Must(os.ReadFile(filepath.Join(other.Journal().CacheDir(), catalog.File))),
	} {
		b.Check(os.WriteFile(file, content, 0o600))
		if got := ask(b.Reopen()); !reflect.DeepEqual(got, want) {
			t.Errorf("with a file that is %s, the answers differ", name)
		}
	}
	if !reflect.DeepEqual(ask(b.Store), want) {
		t.Error("the catalog in memory did not follow the journal")
	}
}

func TestAStoppedBuildGoesOn(t *testing.T) {
	t.Setenv("OATH_HOME", t.TempDir())
	b := NewBench(t)
	b.Put(Local("author"), "(defn c0 [] [] Int 0)"+Constants(1, 3*catalog.SaveAfter))
	file, began := filepath.Join(b.Journal().CacheDir(), catalog.File), b.Tip()
	b.Put(Local("author"), "(defn c7 [] [] Int 7) (defn later [] [] Int c7)")
	want, _, err := b.Now().List(t.Context(), store.ListQuery{})
	b.Check(err)
	for _, share := range []int{2, 1} {
		b.Check(catalog.PlantStopped(b.Journal(), began, share))
		if got, _, err := Must(b.Reopen().View()).List(t.Context(), store.ListQuery{}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("after a stop with 1/%d of the names, %d are listed: %v", share, len(got), err)
		}
		b.Check(os.Remove(file))
	}
}

func TestACatalogInTheStoresFolderIsNotRead(t *testing.T) {
	t.Setenv("OATH_HOME", t.TempDir())
	b := NewBench(t)
	b.Put(Local("author"), "(defn c0 [] [] Int 0)"+Constants(1, catalog.SaveAfter+10))
	_, _, err := b.Now().List(t.Context(), store.ListQuery{})
	b.Check(err)
	b.Check(catalog.Plant(b.LocalPath(catalog.File), b.Tip()))
	t.Setenv("OATH_HOME", t.TempDir())
	listed, _, err := Must(b.Reopen().View()).List(t.Context(), store.ListQuery{})
	b.Check(err)
	WantEqual(t, "some names are listed", len(listed) > catalog.SaveAfter, true)
}
