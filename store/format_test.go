package store

import (
	"slices"
	"testing"

	"oath/gitjournal/journaltest"
	"oath/store/ledger"
)

// The bundle is a store that format 1 wrote, with every kind of entry. It is never
// made again: whatever stops this test would stop existing stores too.
func TestFormat1(t *testing.T) {
	needSolver(t)
	t.Parallel()
	s := must(Open(journaltest.Clone(t, "../testdata/format-1/store/store.bundle"), Options{}))
	b := &bench{Store: s, t: t}
	defer func() { b.check(s.Close()) }()

	report := b.audit(AuditOptions{})
	if len(report.Findings) > 0 {
		t.Errorf("findings: %v", report.Findings)
	}
	wantEqual(t, "the head", report.Head.Digest.String(), "13d9103e2bda9b4dd4392bf76b7bad111ae0299a8f1818686645c78ee2b5940e")
	wantEqual(t, "envelopes and proofs", [2]uint64{report.AuthorSigned, report.Proofs}, [2]uint64{5, 3})

	log := b.log(LogQuery{})
	for _, kind := range []ledger.Kind{ledger.KindPut, ledger.KindBind, ledger.KindPropose, ledger.KindVerdict, ledger.KindWaive,
		ledger.KindCross, ledger.KindPolicy, ledger.KindRevoke, ledger.KindHistory} {
		if !slices.ContainsFunc(log, func(e Event) bool { return e.Kind == kind }) {
			t.Errorf("no %s entry", kind)
		}
	}
	for _, event := range log {
		if !event.Hash.IsZero() {
			wantEqual(t, "the object read", must(b.view().Get(event.Hash.String())).Hash, event.Hash)
		}
	}
	abs := b.explain("abs")
	if abs.Level != ledger.Proven || abs.Provenance.Authorship != DistinctKeys || abs.Strength.Waived != 2 {
		t.Errorf("abs is %+v", abs)
	}
	wantEqual(t, "the prover's counterexample", must(b.view().Outcome(13)).Props[0].Evidence(), "x = 7919, y = 104729")
	wantEqual(t, "the value", must(b.view().Eval(t.Context(), "(bigger (S (Z)))")).Value, "2")
	for shelf, name := range map[Shelf]string{Blocked: "needle", Pending: "waiting", Proposals: "wanted"} {
		if listed, _, err := b.view().List(t.Context(), ListQuery{Shelf: shelf}); err != nil || len(listed) != 1 || listed[0].Name != name {
			t.Errorf("%s: got %+v, %v", shelf, listed, err)
		}
	}
}
