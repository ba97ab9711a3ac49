package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"oath/store"
	"oath/store/audit"
	"oath/store/internal/fixture"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/internal/verify/proof"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
	"oath/testdata/journaltest"
)

const faults = "../testdata/format-1-faults/"

// oldBench opens a store of format 1 for writing.
func oldBench(t *testing.T, name string) *Bench {
	NeedSolver(t)
	key := filepath.Join(t.TempDir(), "store.key")
	b := &Bench{T: t}
	b.Check(os.WriteFile(key, Must(os.ReadFile(faults+name+".key")), 0o600))
	b.Store = Must(store.Open(journaltest.Clone(t, faults+name+".bundle"), store.Options{KeyFile: key}))
	t.Cleanup(func() { b.Check(b.Close()) })
	return b
}

func TestAnOldBundleBringsNoObsoleteProof(t *testing.T) {
	NeedSolver(t)
	b := NewBench(t)
	Must(b.As(Local("")).Import(t.Context(), []byte(fixture.Read(t, faults+"nonlinear-lemma.oathpkg")), "", store.PutOptions{}))
	for _, name := range []string{"links", "pairs", "triples"} {
		WantEqual(t, name, b.Explain(name).Properties[0].Status, ledger.Tested)
	}
	WantEqual(t, "the proof that cites nothing", b.Explain("links").Properties[1].Status, ledger.Proven)
}

func TestACounterexampleOverturnsAnObsoleteProof(t *testing.T) {
	b := oldBench(t, "false-proof")
	safe := b.Holds("safe")
	pending := b.Put(Local(""), Defn("safe-next", "(+ x 1)", Grows)).Reports[0] // a worker may bring evidence only with a pending put

	var input [][]byte
	for _, value := range []string{"1/1008", "504/1", "505/1", "-504/1"} {
		input = append(input, core.Encode(Must(syntax.NewMemory().Load("", "(defn c [] [] Rat "+value+")"))[0].Def))
	}
	Must(worker.Submit(t.Context(), b.Store, Local(""), pending.Seq, []ledger.Evidence{{Hash: safe, Input: &input}}, nil))
	if prop := b.Explain("safe").Properties[0]; prop.Status != ledger.Falsified || prop.Warning != "" {
		t.Errorf("got %+v", prop)
	}
	if report := b.Audit(audit.Options{}); len(report.Findings) > 0 {
		t.Error(report.Findings)
	}
}

func TestNoNewEntryTakesAnObsoleteProof(t *testing.T) {
	b := oldBench(t, "nonlinear-lemma")
	for name, isDirect := range map[string]bool{"links": true, "pairs": false, "triples": false} {
		h := b.Holds(name)
		event := &ledger.Event{Proofs: map[int][]byte{0: Must(b.Tip().Under(1).Proof(h, 0))},
			Entry: ledger.Entry{Kind: ledger.KindVerdict, Name: name, Object: h, By: Local("forger").Principal}}
		if _, err := ledger.Apply(b.Tip().State, nil, event); err == nil || errors.Is(err, proof.ErrObsolete) != isDirect {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// Reads take later analyses as a sign that the record has been corrected.
func TestAnOldEntryCannotClaimLaterAnalyses(t *testing.T) {
	b := oldBench(t, "nonlinear-lemma")
	h := b.Holds("links")
	verdicts := Must(b.Tip().Under(1).Object(h)).Verdicts
	event := &ledger.Event{Verdicts: verdicts, Entry: ledger.Entry{Schema: 1, Kind: ledger.KindVerdict, Name: "links", Object: h, By: Local("forger").Principal}}
	WantEqual(t, "the level under the old rules", Must(ledger.Apply(b.Tip().State, nil, event)).Level, ledger.Proven)
	verdicts.Analyses = 2
	WantError(t, Must(ledger.Apply(b.Tip().State, nil, event)).CheckVersions(), "has verdicts of version 2")
}
