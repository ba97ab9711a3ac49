package foreign_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"oath/policy"
	"oath/store"
	"oath/store/internal/foreign"
	. "oath/store/internal/storetest"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
	"oath/store/worker"
)

func take(b *Bench, bundle []byte, as string) Outcomes {
	b.T.Helper()
	return b.Outcomes(b.As(Keyed(3)).Import(b.T.Context(), bundle, as, store.PutOptions{}))
}

// repacked returns a bundle with each file edited, or left out if edit returns nil.
func repacked(t *testing.T, bundle []byte, edit func(name string, data []byte) []byte) []byte {
	var out bytes.Buffer
	from, to := tar.NewReader(bytes.NewReader(bundle)), tar.NewWriter(&out)
	for header, err := from.Next(); !errors.Is(err, io.EOF); header, err = from.Next() {
		if data := edit(header.Name, Must(io.ReadAll(from))); data != nil {
			header.Size = int64(len(data))
			WantEqual(t, "adding a file", to.WriteHeader(header), nil)
			Must(to.Write(data))
		}
	}
	WantEqual(t, "closing the bundle", to.Close(), nil)
	return out.Bytes()
}

func TestImport(t *testing.T) {

	t.Parallel()
	source := ProvenBench(t, "bigger")
	put, prover := source.Put(Local("a"), LemmaAndUser).Are(Accepted, Accepted, Pending), Local("a")
	lemma, goal := source.CitingProofs(*Must(worker.NextJob(source.Store, prover, 0, time.Minute)))
	root := Must(worker.Submit(t.Context(), source.Store, prover, put.Seq, []ledger.Evidence{lemma, goal}, nil)).Hash
	bundle := Must(source.Now().Export("bigger")).Data

	t.Run("into an empty store", func(t *testing.T) {
		b := NewBench(t, Rule("*", On(policy.RequireProven)))
		WantEqual(t, "the root", take(b, bundle, "theirs").Are(Accepted, Accepted, Accepted).Hash, root)
		WantEqual(t, "the author", b.Explain("theirs").Provenance.BodyAuthor, Keyed(3).Principal.Name)
		take(b, bundle, "").Are(Accepted)
	})
	t.Run("onto a dependency that is not proven", func(t *testing.T) {
		b := NewBench(t)
		b.Put(Local("a"), strings.TrimSuffix(LemmaAndUser, User)).Are(Accepted, Accepted)
		WantEqual(t, "the level", take(b, bundle, "").Are(Accepted).Level, ledger.Proven)
	})
	t.Run("beside a name in use", func(t *testing.T) {
		b := NewBench(t)
		mine := b.Put(Local("a"), Defn("size", "x")).Are(Accepted).Hash
		take(b, bundle, "").Are(Accepted, Accepted, Accepted)
		WantEqual(t, "size", b.Holds("size"), mine)
	})
	t.Run("under a policy that blocks a dependency", func(t *testing.T) {
		take(NewBench(t, Rule("size", OwnedBy(Keyed(1)))), bundle, "").Are(Accepted, Blocked, Blocked)
	})
	t.Run("with a false proof", func(t *testing.T) {
		misplaced := repacked(t, bundle, func(_ string, data []byte) []byte {
			return bytes.ReplaceAll(data, []byte(`"hash": "`+source.Holds("size").String()), []byte(`"hash": "`+root.String()))
		})
		WantEqual(t, "the level", take(NewBench(t), misplaced, "").Are(Accepted, Accepted, Accepted).Level, ledger.Tested)
	})
	t.Run("damaged", func(t *testing.T) {
		b, size := NewBench(t), source.Holds("size").String()
		editing := func(file string, replacement []byte) []byte {
			return repacked(t, bundle, func(name string, data []byte) []byte {
				if strings.Contains(name, file) {
					return replacement
				}
				return data
			})
		}
		for cause, damaged := range map[string][]byte{
			"another hash": editing(size, []byte("other")), size[:12]: editing(size, nil), "root.json": editing("root.json", nil),
			"naming.json": editing("naming.json", []byte("[")), "bundle": bundle[:700],
		} {
			_, err := b.As(Local("a")).Import(t.Context(), damaged, "", store.PutOptions{})
			WantError(t, err, cause)
		}
		WantEqual(t, "the head", b.Head(), 0)
	})
}

func FuzzReadBundle(f *testing.F) {
	no := foreign.Item{Def: &core.Func{Type: core.Bool, Body: &core.BoolLit{}}, Naming: syntax.Naming{Params: []string{"x"}}}
	f.Add(Must(foreign.WriteBundle("no", []foreign.Item{no})))
	f.Fuzz(func(t *testing.T, data []byte) {
		s := store.Empty()
		if reports, err := s.As(Local("")).Import(t.Context(), data, "", store.PutOptions{DryRun: true}); err == nil && len(reports) == 0 {
			t.Error("neither an error nor a report")
		}
		WantEqual(t, "closing", s.Close(), nil)
	})
}
