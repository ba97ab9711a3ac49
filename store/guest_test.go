package store_test

import (
	"fmt"
	"strings"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store"
	"oath/store/audit"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/ledger"
)

func asGuest(caller store.Caller) store.Caller {
	caller.Guest = true
	return caller
}

const openToGuests = `"trust_on_first_publish": false`

func TestAGuestMovesOnlyItsOwnNames(t *testing.T) {
	t.Parallel()
	guest, team := asGuest(Keyed(1)), Token("team")
	b := NewBench(t, Rule("wiki*", openToGuests), Rule("wiki-locked", On(policy.TrustOnFirstPublish)), Rule("pa?", openToGuests))
	agent := asGuest(b.Delegate(guest, "*"))
	for _, name := range []string{"pay", "wiki", "wiki-locked", "granted"} {
		b.Put(team, Defn(name, "(+ x 1)", Grows)).Are(Accepted)
		b.Put(team, Defn(name, "(+ x 2)", Grows)).Are(Accepted)
	}
	b.Put(guest, Defn("mine", "(+ x 3)", Grows)).Are(Accepted)
	b.Put(agent, Defn("mine", "(+ x 4)", Grows)).Are(Accepted)
	b.Put(asGuest(Keyed(2)), Defn("mine", "(+ x 5)", Grows)).BlockedBy(policy.TrustOnFirstPublish)
	b.Put(guest, Defn("wiki", "(+ x 3)", Grows)).Are(Accepted)

	bundle, held := Must(b.Now().Export("mine")).Data, b.Holds("pay")
	survivor := Must(b.As(team).Mutate(t.Context(), store.Selection{Refs: []string{"pay"}}, 0))[0].Survivors[0].Hash.String()
	for _, by := range []store.Caller{guest, agent} {
		b.Put(by, Defn("pay", "(+ x 3)", Grows)).BlockedBy(policy.TrustOnFirstPublish)
		b.Put(by, Defn("wiki-locked", "(+ x 3)", Grows)).BlockedBy(policy.TrustOnFirstPublish)
		b.Outcomes(b.As(by).Revert(t.Context(), "pay", "", store.PutOptions{})).BlockedBy(policy.TrustOnFirstPublish)
		b.Outcomes(b.As(by).Import(t.Context(), bundle, "pay", store.PutOptions{})).BlockedBy(policy.TrustOnFirstPublish)
		_, err := b.As(by).Waive(t.Context(), "pay", survivor, "trust me")
		WantError(t, err, "--authorized-keys")
	}
	WantEqual(t, "the holder", b.Holds("pay"), held)

	b.SetRules(Rule("granted", OwnedBy(guest)))
	b.Put(agent, Defn("granted", "(+ x 3)", Grows)).BlockedBy(policy.OwnerPubkey)
	b.Put(guest, Defn("granted", "(+ x 3)", Grows)).Are(Accepted)
	b.Put(Keyed(2), Defn("mine", "(+ x 5)", Grows)).Are(Accepted)
	WantEqual(t, "the findings", len(b.Audit(audit.Options{}).Findings), 0)
}

func TestAGuestWaivesOnlyForItself(t *testing.T) {
	t.Parallel()
	guest, team := asGuest(Keyed(1)), Token("team")
	b := NewBench(t, Rule("*", `"min_mutation_score": 1`))
	source := Defn("f", "(+ x 2)", Grows)
	b.Put(team, source).BlockedBy(policy.MinMutationScore)
	hash := b.Put(guest, source).BlockedBy(policy.MinMutationScore).Hash.String()
	for _, survivor := range Must(b.As(team).Mutate(t.Context(), store.Selection{Refs: []string{hash}}, 0))[0].Survivors {
		Must(b.As(guest).Waive(t.Context(), "f", survivor.Hash.String(), "trust me"))
	}
	b.Put(team, source).BlockedBy(policy.MinMutationScore)
	b.Put(guest, source).Are(Accepted)
	WantEqual(t, "the findings", len(b.Audit(audit.Options{}).Findings), 0)
}

func TestAPendingPutIsBoundAsItsAuthor(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "none")
	b.Put(Token("team"), Defn("f", "(+ x 1)", Grows)+Defn("g", "(+ x 1)", Grows)).Are(Accepted, Accepted)
	b.SetRules(Rule("*", On(policy.RequireProven), openToGuests))
	b.Put(asGuest(Keyed(1)), Defn("f", "(+ x 2)", Grows)).Are(Pending)
	b.SetRules(Rule("*", On(policy.RequireProven)))
	b.Settle().BlockedBy(policy.TrustOnFirstPublish)

	// A guest who proves a member's put does not make it a guest's.
	b.Put(Keyed(2), Defn("g", "(+ x 3)", Grows)).Are(Pending)
	prover := asGuest(Keyed(1))
	job := Must(worker.NextJob(b.Store, prover, 0, Patient.Timeout))
	evidence := Must(worker.Attempt(t.Context(), job, Patient.Timeout))
	WantEqual(t, "the outcome", Must(worker.Submit(t.Context(), b.Store, prover, job.Seq, evidence, nil)).Status, ledger.StatusAccepted)
	WantEqual(t, "the findings", len(b.Audit(audit.Options{}).Findings), 0)
}

func TestAnAuditReplaysAGuestsRights(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Put(Token("team"), Defn("pay", "(+ x 1)", Grows)).Are(Accepted)
	b.Forge(b.Submission(Keyed(1), Defn("pay", "(+ x 2)", Grows)), func(change *ledger.Change) { change.Guest = true })
	if found := fmt.Sprint(b.Audit(audit.Options{}).Findings); !strings.Contains(found, "whose key the server does not list") {
		t.Errorf("the audit found %s", found)
	}
}

// A put of version 1 was decided before there were guests, so its bind asks the server.
func TestAnOldPendingPutIsBoundByItsKeysPresentStanding(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "f")
	event := b.Submission(Token("team"), Defn("f", "(+ x 1)", Grows))
	event.Schema, event.Verdicts.Analyses = 1, 1
	b.Forge(event)
	event = b.Submission(Keyed(1), Defn("f", "(+ x 2)", Grows))
	event.Schema, event.Verdicts.Analyses = 1, 1
	Must(b.Journal().Append(t.Context(), func(tx *gitjournal.Tx) error {
		event.Seq = tx.NextSeq()
		strict := Must(policy.Parse("", []byte(PolicyOf(Rule("f", On(policy.RequireProven))))))
		return tx.Add(Must(ledger.Apply(ledger.State{Tree: tx}, strict, event)).Draft())
	}))
	var settled []store.Report
	b.Check(worker.Run(t.Context(), b.Store, worker.Options{ProveOptions: Patient, Once: true,
		RoleOf:  func(principal.Key) principal.Role { return principal.Guest },
		Settled: func(r store.Report) { settled = append(settled, r) }}))
	b.Outcomes(settled, nil).BlockedBy(policy.TrustOnFirstPublish)
}
