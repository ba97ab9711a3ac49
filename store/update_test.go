package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"oath/policy"
	"oath/policy/principal"
	"oath/store"
	"oath/store/audit"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/lang/core"
	"oath/store/ledger"
)

const (
	paySpec = `(defn pay [] [(x Int)] Int (prop capped [(x Int)] (<= (pay x) (limit))))`
	payBody = `(defn pay [] [(x Int)] Int (if (< x 100) x 100))`
	pay     = `(defn pay [] [(x Int)] Int (if (< x 100) x 100) (prop capped [(x Int)] (<= (pay x) (limit))))`
)

// payBench has a spec that mentions limit, which the author of its body has since changed to next.
func payBench(t *testing.T, next string) (b *Bench, was, is core.Hash) {
	b = NewBench(t, Rule("pay", On(policy.RequireSeparation)))
	was = b.Put(Local("spec"), `(defn limit [] [] Int 100)`).Are(Accepted).Hash
	b.Propose(Local("spec"), paySpec)
	b.Outcomes(b.As(Local("body")).Implement(t.Context(), store.Submission{Source: payBody}, "")).Are(Accepted)
	return b, was, b.Put(Local("body"), `(defn limit [] [] Int `+next+`)`).Are(Accepted).Hash
}

func wantFinding(t *testing.T, b *Bench, part string) {
	t.Helper()
	if findings := fmt.Sprint(b.Audit(audit.Options{}).Findings); !strings.Contains(findings, part) {
		t.Errorf("the audit found %s, and not %q", findings, part)
	}
}

func TestAuditReplaysTheProofOfAnEquality(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b, was, is := payBench(t, "(+ 99 1)")
	WantEqual(t, "the update", Must(b.As(Local("body")).Update(t.Context(), []string{"limit"}, store.PutOptions{})).Status, store.UpdateMoved)
	WantEqual(t, "the spec's author", b.Explain("pay").Provenance.SpecAuthor, "spec")
	WantEqual(t, "proofs replayed", b.Audit(audit.Options{}).Proofs, 1)

	// The same proof, for a limit that is not the same.
	step := Must(b.Tip().Latest("limit", func(e *ledger.Entry) bool { return e.Kind == ledger.KindEqual }))
	proof := string(Must(ledger.EventOf(step.Entry, step.After.State, step.After.State)).Payload)
	lax := b.Put(Local("body"), `(defn limit [] [] Int (+ 999 1))`).Are(Accepted).Hash
	b.Forge(&ledger.Event{Payload: []byte(strings.ReplaceAll(proof, is.String(), lax.String())),
		Entry: ledger.Entry{Kind: ledger.KindEqual, Name: "limit", Object: lax, Other: was, By: Local("body").Principal}})
	wantFinding(t, b, "two versions of limit are recorded as equal")
}

func TestAnEqualityNeedsAProofOrTheSameBody(t *testing.T) {
	t.Parallel()
	b, was, is := payBench(t, "1000")
	_, err := ledger.Apply(b.Tip().State, nil, &ledger.Event{
		Entry: ledger.Entry{Seq: b.Head() + 1, Kind: ledger.KindEqual, Name: "limit", Object: is, Other: was, By: Local("body").Principal}})
	WantError(t, err, "there is no proof")
}

func TestAuditFindsASpecThatMovedWithoutItsAuthor(t *testing.T) {
	t.Parallel()
	b, _, _ := payBench(t, "1000")
	b.Forge(b.Submission(Local("other"), pay))
	wantFinding(t, b, "spec_changed")
}

func TestOnlyTheAuthorOfASpecConsentsToIt(t *testing.T) {
	t.Parallel()
	b, _, _ := payBench(t, "1000")
	event := b.Submission(Local("body"), pay)
	accepts := []ledger.Reference{{Name: "pay", Hash: ledger.SpecID(event.Def.(*core.Func), nil)}}
	for author, agrees := range map[string]bool{"body": false, "spec": true} {
		update := ledger.Update{Names: []string{"limit@2"}, Awaits: []principal.Principal{Local("other").Principal}, Accepts: accepts}
		b.Forge(&ledger.Event{Payload: Must(update.Payload()), Entry: ledger.Entry{Kind: ledger.KindUpdate, Name: "limit", By: Local(author).Principal}})
		event.Seq, event.Consent = b.Head()+1, b.Head()
		_, err := ledger.Apply(b.Tip().State, nil, event)
		WantEqual(t, "the consent of "+author+" counts", err == nil, agrees)
	}
}

// Whoever chooses what a body calls has written it.
func TestABodyKeepsItsAuthorOnlyForPresentVersions(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	rate := func(name string, value int) core.Hash {
		return b.Put(Local("ann"), fmt.Sprintf(`(defn %s [] [] Int %d)`, name, value)).Are(Accepted).Hash
	}
	first, second, foreign, present := rate("rate", 1), rate("rate", 2), rate("other", 3), rate("rate", 4)
	spelled := func(h core.Hash) string { return "rate#" + h.String() }
	for word, author := range map[string]string{"rate": "ann", spelled(present): "ann", spelled(second): "bob", spelled(foreign): "bob", "other": "bob"} {
		name := fmt.Sprint("vat-", b.Head())
		b.Put(Local("ann"), fmt.Sprintf(`(defn %s [] [] Int (%s))`, name, spelled(first))).Are(Accepted)
		b.Put(Local("bob"), fmt.Sprintf(`(defn %s [] [] Int (%s))`, name, word)).Are(Accepted)
		WantEqual(t, "the author of a call of "+word, b.Explain(name).Provenance.BodyAuthor, author)
	}
}

func TestAnUpdateLeavesAHashSpellingWhereAVariableHasTheName(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	old := b.Put(Local("ann"), `(defn rate [] [] Int 1)`).Are(Accepted).Hash
	b.Put(Local("ann"), fmt.Sprintf(`(defn vat [] [(rate Int)] Int (+ rate rate#%s))`, old)).Are(Accepted)
	now := b.Put(Local("bob"), `(defn rate [] [] Int 2)`).Are(Accepted).Hash
	Must(b.As(Local("bob")).Update(t.Context(), []string{"rate"}, store.PutOptions{}))
	WantEqual(t, "what it calls", slices.Equal(core.Deps(Must(b.Tip().Def(b.Holds("vat")))), []core.Hash{now}), true)
	WantEqual(t, "the body's author", b.Explain("vat").Provenance.BodyAuthor, "ann")
}

// A spec's helper may yet turn out false while it is pending, and would then have let any body through.
func TestASpecWaitsForTheProofOfItsHelper(t *testing.T) {
	t.Parallel()
	NeedSolver(t)
	b := NewBench(t, Rule("*", On(policy.RequireSeparation), On(policy.RequireProven)))
	b.Outcomes(b.As(Local("spec")).Propose(t.Context(), store.Submission{Source: `
		(defn even? [] [(x Int)] Bool (prop exact [(x Int)] (== (even? x) (== 0 (% x 2)))))
		(defn twice [] [(x Int)] Int (prop even [(x Int)] (even? (twice x))))`})).Are(Accepted, Accepted)
	reports := b.Outcomes(b.As(Local("body")).Implement(t.Context(), store.Submission{Source: `
		(defn even? [] [(x Int)] Bool (== (% x 2) 0))
		(defn twice [] [(x Int)] Int (+ x x))`}, ""))
	last := reports.Are(Pending, Pending)
	b.Check(worker.Run(t.Context(), b.Store, worker.Options{ProveOptions: Patient, Once: true, Only: []uint64{last.Seq}}))
	WantEqual(t, "twice, before its helper's outcome", Must(b.Now().Outcome(last.Seq)).Status, Pending)
	b.Settle().Are(Accepted, Accepted)
	WantEqual(t, "the spec's author", b.Explain("twice").Provenance.SpecAuthor, "spec")
}
