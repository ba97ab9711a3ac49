package history_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"oath/store"
	. "oath/store/internal/storetest"
)

func TestPagesOfTheLogMakeUpTheWhole(t *testing.T) {
	const entries = 150
	b := NewBench(t)
	b.Put(Local("author"), "(defn c0 [] [] Int 0)"+Constants(1, entries))
	for _, limit := range []int{0, 1, 31, 64, entries, entries + 1} {
		next := uint64(entries)
		for query := (store.LogQuery{Limit: limit}); ; {
			page, earlier, err := b.Now().Log(query)
			b.Check(err)
			for i, event := range page {
				WantEqual(t, "entry", event.Seq, next-uint64(len(page)-1-i))
			}
			if next, query.Before = next-uint64(len(page)), earlier; earlier == 0 {
				break
			}
		}
		WantEqual(t, "entries left over", next, 0)
	}
}

func TestTheLogFromItsStartIsTheSameWhateverIsCached(t *testing.T) {
	t.Setenv("OATH_HOME", t.TempDir())
	b := NewBench(t)
	check := func(view *store.View, query store.LogQuery) {
		t.Helper()
		got := []store.Event{}
		for after, first := uint64(0), true; first || after != 0; first = false {
			page, next, err := view.LogAfter(query, after)
			b.Check(err)
			got, after = append(got, page...), next
		}
		query.Limit = 0
		want, _, err := view.Log(query)
		if b.Check(err); !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v: the pages hold %d events, which differ from the %d of the log", query, len(got), len(want))
		}
	}
	b.Put(Local("author"), "(defn c0 [] [] Int 0)"+Constants(1, 100))
	early := b.Now()
	check(early, store.LogQuery{})
	b.Put(Local("other"), Constants(100, 1100))
	for _, query := range []store.LogQuery{{}, {}, {Limit: 300}, {Author: "author"}, {Author: "nobody"}, {Before: 1030}} {
		check(b.Now(), query)
	}
	check(early, store.LogQuery{})

	file := filepath.Join(b.Journal().CacheDir(), "log-1-1")
	b.Check(os.WriteFile(file, bytes.ReplaceAll(Must(os.ReadFile(file)), []byte("other"), []byte("wrong")), 0o600))
	check(b.Now(), store.LogQuery{})
}
