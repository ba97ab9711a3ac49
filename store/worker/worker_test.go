package worker_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"oath/policy"
	"oath/policy/principal"
	"oath/store"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/ledger"
)

func TestBindIsDecidedAfresh(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "*")
	agent := b.Delegate(Keyed(1), "*")
	b.Put(Token("first"), Defn("raced", "(+ x 1)", Grows)).Are(Pending)
	// By its turn the name has a spec author, who gave the property another name.
	stale := b.Put(Token("second"), strings.ReplaceAll(Defn("raced", "(+ x 2)", Grows), "law0", "other")).Are(Pending)
	b.Put(agent, Defn("revoked", "(+ x 1)", Grows)).Are(Pending)
	b.Put(Keyed(2), Defn("unlisted", "(+ x 1)", Grows)).Are(Pending)
	b.Put(Token("first"), Defn("scored", "(+ x 3)", Grows)).Are(Pending)
	b.Put(Token("first"), Needle).Are(Pending)
	Must(b.As(Keyed(1)).Revoke(t.Context(), agent.Principal.TokenID))
	b.SetRules(Rule("*", On(policy.RequireProven)), Rule("scored", `"min_mutation_score": 1`))

	var grounds []string
	b.Check(worker.Run(t.Context(), b.Store, worker.Options{ProveOptions: Patient, Once: true,
		RoleOf: func(key principal.Key) principal.Role {
			if key == Keyed(2).Signer.Key() {
				return principal.Barred
			}
			return principal.Member
		},
		Settled: func(r store.Report) { grounds = append(grounds, fmt.Sprint(r.Status, r.Grounds)) }}))
	WantEqual(t, "the outcomes", strings.Join(grounds, " "),
		"accepted[] blocked[stale] blocked[revoked] blocked[unregistered] blocked[min_mutation_score] blocked[require_proven]")
	WantEqual(t, "the awaited outcome", Must(b.Await(t.Context(), stale.Seq)).Status, Blocked)
	if note := b.Log(store.LogQuery{Limit: 1})[0].Note; !strings.Contains(note, "falsified") || !strings.Contains(note, "y = ") {
		t.Errorf("the block does not show the counterexample: %s", note)
	}
}

func TestMissingSolverLeavesEntryPending(t *testing.T) {
	HideSolver(t)
	b := NewBench(t, Rule("*", On(policy.RequireProven)))
	put := b.Put(Local("a"), LemmaAndUser).Are(Accepted, Pending, Pending)
	if err := worker.Run(t.Context(), b.Store, worker.Options{Once: true}); !errors.Is(err, smt.ErrNoSolver) {
		t.Errorf("got %v, want ErrNoSolver", err)
	}
	WantEqual(t, "the status", Must(b.Now().Outcome(put.Seq)).Status, Pending)
}

func TestRemoteWorkerNeedsNoTrust(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "bigger")
	b.Put(Keyed(1), LemmaAndUser).Are(Accepted, Accepted, Pending)
	job := Must(worker.NextJob(b.Store, Keyed(9), 0, time.Second))
	lemma, goal := b.CitingProofs(*job)
	submit := func(evidence ...ledger.Evidence) (store.Report, error) {
		return worker.Submit(t.Context(), b.Store, Keyed(9), job.Seq, evidence, nil)
	}

	head := b.Head()
	zero := core.Encode(&core.Func{Type: core.Bool, Body: &core.BoolLit{}})
	for name, evidence := range map[string][]ledger.Evidence{
		"another property's proof": {{Hash: goal.Hash, Proof: lemma.Proof}},
		"no proof at all":          {{Hash: goal.Hash, Proof: []byte(`{"proof": true}`)}},
		"no such property":         {{Hash: goal.Hash, Prop: 1, Proof: goal.Proof}},
		"a false counterexample":   {{Hash: goal.Hash, Input: &[][]byte{zero}}},
		"one false piece":          {lemma, goal, {Hash: goal.Hash, Input: &[][]byte{}}},
	} {
		if _, err := submit(evidence...); err == nil {
			t.Errorf("%s was taken", name)
		}
	}
	_, err := submit(goal)
	WantError(t, err, "has no proof")
	WantEqual(t, "a stranger's giving up", Must(submit()).Status, Pending)
	WantEqual(t, "the head", b.Head(), head)

	WantEqual(t, "the outcome", Must(submit(goal, lemma)).Status, Accepted)
	head = b.Head()
	WantEqual(t, "the outcome again", Must(submit(lemma, goal)).Status, Accepted)
	WantEqual(t, "the head after a repeat", b.Head(), head)
}

func TestUnprovenEntryCanBeRetried(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "g")
	put, prover := b.Put(Keyed(1), Honest).Are(Pending), Local("worker")
	WantEqual(t, "a job out of scope", Must(worker.NextJob(b.Store, b.Delegate(Keyed(1), "other"), 0, time.Minute)), nil)
	WantEqual(t, "the job", Must(worker.NextJob(b.Store, prover, 0, time.Minute)).Seq, put.Seq)
	WantEqual(t, "a second job while it is leased", Must(worker.NextJob(b.Store, prover, 0, time.Minute)), nil)
	if report := Must(worker.Submit(t.Context(), b.Store, prover, put.Seq, nil, nil)); report.Status != Blocked || !strings.Contains(report.Error, "not proven within the budget") {
		t.Errorf("got %+v", report)
	}
	b.Put(Keyed(1), Honest).Are(Pending)
	b.Settle().Are(Accepted)
	b.Put(Keyed(2), Honest).Are(Accepted)
}

func TestScopedTokenRecordsWorkOnItsOwnNames(t *testing.T) {
	NeedSolver(t)
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), LemmaAndUser+Honest).Are(Accepted, Accepted, Accepted, Accepted)
	agent, head := b.Delegate(Keyed(1), "bigger"), b.Head()
	b.Prove(agent, "g")
	Must(b.As(agent).Mutate(t.Context(), store.Selection{Refs: []string{"g"}}, 0))
	WantEqual(t, "the head after work on other names", b.Head(), head)
	b.Prove(agent, "bigger")
	WantEqual(t, "the level", b.Explain("bigger").Level, ledger.Proven)
}

func TestLaterRunsLoseNoVerdict(t *testing.T) {
	NeedSolver(t)
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), Honest+Needle).Are(Accepted, Accepted)
	b.Prove(Local("a"), "g", "needle")
	head := b.Head()
	var levels []ledger.Level
	for _, summary := range Must(b.As(Local("a")).Verify(t.Context(), store.Selection{All: true})) {
		levels = append(levels, summary.Level)
	}
	if !slices.Equal(levels, []ledger.Level{ledger.Proven, ledger.Falsified}) || b.Head() != head {
		t.Errorf("verify gave %v, and moved the head from %d to %d", levels, head, b.Head())
	}
	b.Put(Local("b"), strings.ReplaceAll(Needle, "needle", "copy")).Are(Falsified)
	violations := Must(b.Now().CheckPolicy(t.Context(), Must(policy.Parse("", []byte(PolicyOf(Rule("*", On(policy.ForbidFalsified)))))))).Violations
	WantEqual(t, "falsified holders", len(violations), 2)
}
