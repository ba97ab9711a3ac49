package ops

import (
	"strings"
	"testing"

	"oath/store"
	"oath/store/ledger"
)

func wantLines(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
}

func TestUnfinishedTestsGetNoTick(t *testing.T) {
	summary := store.Summary{Name: "loop", Props: []store.Property{{Name: "ends", Status: ledger.Indeterminate}}}
	wantLines(t, Put.Text(Reports{Items: []store.Report{{Status: ledger.StatusAccepted, Summary: summary, Seq: 1}}}), "? loop ")
}

func TestProofsExplainThemselves(t *testing.T) {
	text := Prove.Text(Items[store.Proofs]{Items: []store.Proofs{
		{Name: "bare"},
		{Name: "loop", Props: []store.ProofOutcome{{Name: "ends", Outcome: store.Unproven, Stuck: "(lemma loop-ends-step [] (returns (loop 1)))", Reason: "too large for the prover"}}},
	}})
	wantLines(t, text, "no properties to prove", "too large for the prover", "put it, or a more general lemma", "(lemma loop-ends-step")
}
