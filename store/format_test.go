package store_test

import (
	"slices"
	"testing"

	"oath/store"
	"oath/store/audit"
	. "oath/store/internal/storetest"
	"oath/store/ledger"
	"oath/testdata/journaltest"
)

// The bundle is a store that format 1 wrote, with every kind of entry. It is never
// made again: whatever stops this test would stop existing stores too.
func TestFormat1(t *testing.T) {
	NeedSolver(t)
	t.Parallel()
	s := Must(store.Open(journaltest.Clone(t, "../testdata/format-1/store/store.bundle"), store.Options{}))
	b := &Bench{Store: s, T: t}
	defer func() { b.Check(s.Close()) }()

	report := b.Audit(audit.Options{})
	if len(report.Findings)+len(report.Notes) > 0 {
		t.Errorf("findings: %v, notes: %v", report.Findings, report.Notes)
	}
	WantEqual(t, "the head", report.Head.Digest.String(), "13d9103e2bda9b4dd4392bf76b7bad111ae0299a8f1818686645c78ee2b5940e")
	WantEqual(t, "envelopes and proofs", [2]uint64{report.AuthorSigned, report.Proofs}, [2]uint64{5, 3})

	log := b.Log(store.LogQuery{})
	for _, kind := range []ledger.Kind{ledger.KindPut, ledger.KindBind, ledger.KindPropose, ledger.KindVerdict, ledger.KindWaive,
		ledger.KindCross, ledger.KindPolicy, ledger.KindRevoke, ledger.KindHistory} {
		if !slices.ContainsFunc(log, func(e store.Event) bool { return e.Kind == kind }) {
			t.Errorf("no %s entry", kind)
		}
	}
	for _, event := range log {
		if !event.Hash.IsZero() {
			WantEqual(t, "the object read", Must(b.Now().Get(event.Hash.String())).Hash, event.Hash)
		}
	}
	abs := b.Explain("abs")
	if abs.Level != ledger.Proven || abs.Provenance.Authorship != store.DistinctKeys || abs.Strength.Waived != 2 {
		t.Errorf("abs is %+v", abs)
	}
	WantEqual(t, "the prover's counterexample", Must(b.Now().Outcome(13)).Props[0].Evidence(), "x = 7919, y = 104729")
	WantEqual(t, "the value", Must(b.Now().Eval(t.Context(), "(bigger (S (Z)))")).Value, "2")
	for listing, name := range map[store.Listing]string{store.Blocked: "needle", store.Pending: "waiting", store.Proposals: "wanted"} {
		if listed, _, err := b.Now().List(t.Context(), store.ListQuery{Listing: listing}); err != nil || len(listed) != 1 || listed[0].Name != name {
			t.Errorf("%s: got %+v, %v", listing, listed, err)
		}
	}
}
