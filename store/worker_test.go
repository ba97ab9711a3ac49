package store

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/proof"
	"oath/store/verify/smt"
)

const stalledWorkerVariable = "OATH_TEST_STALLED_WORKER"

func TestMain(m *testing.M) {
	if dir := os.Getenv(stalledWorkerVariable); dir != "" {
		stall(dir)
	}
	os.Exit(m.Run())
}

// stall is a worker in another process that stops in the middle of its first proof.
func stall(dir string) {
	opts := WorkOptions{Once: true, ProveOptions: patient}
	opts.Progress = func(name string, _ ProofOutcome) {
		fmt.Println(name)
		must(io.ReadAll(os.Stdin))
		os.Exit(1)
	}
	panic(must(Open(dir, Options{})).Work(context.Background(), opts))
}

func provenBench(t *testing.T, pattern string) *bench {
	needSolver(t)
	return newBench(t, rule(pattern, on(policy.RequireProven)))
}

func TestWorkersLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const entries = 6
	b := provenBench(t, "*")
	for i := range entries {
		b.put(keyed(1), defn(fmt.Sprint("f", i), fmt.Sprintf("(+ x %d)", i+1), grows)).are(pending)
	}
	stalled := exec.CommandContext(t.Context(), os.Args[0])
	stalled.Env = append(os.Environ(), stalledWorkerVariable+"="+b.dir)
	must(stalled.StdinPipe())
	out := bufio.NewReader(must(stalled.StdoutPipe()))
	b.check(stalled.Start())
	wantEqual(t, "the stalled worker's entry", must(out.ReadString('\n')), "f0\n")

	settled := make(chan Report, 3*entries)
	var group sync.WaitGroup
	for _, s := range []*Store{b.Store, b.Store, b.open()} {
		group.Go(func() {
			if err := s.Work(t.Context(), WorkOptions{ProveOptions: patient, Once: true, Settled: func(r Report) { settled <- r }}); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantEqual(t, "entries settled beside the stalled worker", len(settled), entries-1)

	b.check(stalled.Process.Kill())
	wantError(t, stalled.Wait(), "")
	wantEqual(t, "the killed worker's entry", b.work().are(accepted).Name, "f0")
	wantEqual(t, "binds", len(b.log(LogQuery{Status: accepted})), entries)
	wantEqual(t, "the lineage through a bind", b.explain("f0").Provenance.BodyLineage.Tier, TierKeySigned)
}

func TestBindIsDecidedAfresh(t *testing.T) {
	t.Parallel()
	b := provenBench(t, "*")
	agent := b.delegate(keyed(1), "*")
	b.put(token("first"), defn("raced", "(+ x 1)", grows)).are(pending)
	// By its turn the name has a spec author, who gave the property another name.
	stale := b.put(token("second"), strings.ReplaceAll(defn("raced", "(+ x 2)", grows), "law0", "other")).are(pending)
	b.put(agent, defn("revoked", "(+ x 1)", grows)).are(pending)
	b.put(keyed(2), defn("unlisted", "(+ x 1)", grows)).are(pending)
	b.put(token("first"), defn("scored", "(+ x 3)", grows)).are(pending)
	b.put(token("first"), needle).are(pending)
	must(b.As(keyed(1)).Revoke(t.Context(), agent.Principal.TokenID))
	b.setRules(rule("*", on(policy.RequireProven)), rule("scored", `"min_mutation_score": 1`))

	var grounds []string
	b.check(b.Work(t.Context(), WorkOptions{ProveOptions: patient, Once: true,
		Registered: func(key principal.Key) bool { return key != keyed(2).Signer.Key() },
		Settled:    func(r Report) { grounds = append(grounds, fmt.Sprint(r.Status, r.Grounds)) }}))
	wantEqual(t, "the outcomes", strings.Join(grounds, " "),
		"accepted[] blocked[stale] blocked[revoked] blocked[unregistered] blocked[min_mutation_score] blocked[require_proven]")
	wantEqual(t, "the awaited outcome", must(b.Await(t.Context(), stale.Seq)).Status, blocked)
	if note := b.log(LogQuery{Limit: 1})[0].Note; !strings.Contains(note, "falsified") || !strings.Contains(note, "y = ") {
		t.Errorf("the block does not show the counterexample: %s", note)
	}
}

func TestMissingSolverLeavesEntryPending(t *testing.T) {
	hideSolver(t)
	b := newBench(t, rule("*", on(policy.RequireProven)))
	put := b.put(local("a"), lemmaAndUser).are(accepted, pending, pending)
	if err := b.Work(t.Context(), WorkOptions{Once: true}); !errors.Is(err, smt.ErrNoSolver) {
		t.Errorf("got %v, want ErrNoSolver", err)
	}
	wantEqual(t, "the status", must(b.view().Outcome(put.Seq)).Status, pending)
}

// citingProofs has another machine prove the two functions of lemmaAndUser. The
// second proof cites the first, whether or not the prover had a use for it.
func (b *bench) citingProofs(job Job) (lemma, goal Evidence) {
	attempt := func() Evidence {
		elsewhere := Empty()
		found, err := elsewhere.Attempt(b.t.Context(), &job, patient.Timeout)
		b.check(errors.Join(err, elsewhere.Close()))
		return found[len(found)-1]
	}
	goal = attempt()
	job.Hash = b.holds("size")
	lemma = attempt()
	p := must(ledger.DecodeProof(goal.Proof))
	for _, step := range p.Lemmas {
		for i := range step.Uses {
			step.Uses[i].Lemma++
		}
	}
	p.Lemmas = slices.Insert(p.Lemmas, 0, proof.Lemma[int]{Cites: &proof.Property{Hash: lemma.Hash}})
	goal.Proof = must(encodeProof(p))
	return lemma, goal
}

func TestRemoteWorkerNeedsNoTrust(t *testing.T) {
	t.Parallel()
	b := provenBench(t, "bigger")
	b.put(keyed(1), lemmaAndUser).are(accepted, accepted, pending)
	job := must(b.As(keyed(9)).NextJob(0, time.Second))
	lemma, goal := b.citingProofs(*job)
	submit := func(evidence ...Evidence) (Report, error) {
		return b.As(keyed(9)).Submit(t.Context(), job.Seq, evidence, nil)
	}

	head := b.head()
	zero := core.Encode(&core.Func{Type: core.Bool, Body: &core.BoolLit{}})
	for name, evidence := range map[string][]Evidence{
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
	wantError(t, err, "has no proof")
	wantEqual(t, "a stranger's giving up", must(submit()).Status, pending)
	wantEqual(t, "the head", b.head(), head)

	wantEqual(t, "the outcome", must(submit(goal, lemma)).Status, accepted)
	head = b.head()
	wantEqual(t, "the outcome again", must(submit(lemma, goal)).Status, accepted)
	wantEqual(t, "the head after a repeat", b.head(), head)
}

func TestARepeatedPendingPutSaysThatItsObjectIsBound(t *testing.T) {
	t.Parallel()
	b := provenBench(t, "g")
	b.put(keyed(1), honest+honest).are(pending, pending)
	if again := b.work().are(accepted, blocked); !strings.Contains(again.Error, "this same object") {
		t.Errorf("got %+v", again)
	}
}

func TestUnprovenEntryCanBeRetried(t *testing.T) {
	t.Parallel()
	b := provenBench(t, "g")
	put, worker := b.put(keyed(1), honest).are(pending), b.As(local("worker"))
	wantEqual(t, "a job out of scope", must(b.As(b.delegate(keyed(1), "other")).NextJob(0, time.Minute)), nil)
	wantEqual(t, "the job", must(worker.NextJob(0, time.Minute)).Seq, put.Seq)
	wantEqual(t, "a second job while it is leased", must(worker.NextJob(0, time.Minute)), nil)
	if report := must(worker.Submit(t.Context(), put.Seq, nil, nil)); report.Status != blocked || !strings.Contains(report.Error, "not proven within the budget") {
		t.Errorf("got %+v", report)
	}
	b.put(keyed(1), honest).are(pending)
	b.work().are(accepted)
	b.put(keyed(2), honest).are(accepted)
}

func TestScopedTokenRecordsWorkOnItsOwnNames(t *testing.T) {
	needSolver(t)
	t.Parallel()
	b := newBench(t)
	b.put(local("a"), lemmaAndUser+honest).are(accepted, accepted, accepted, accepted)
	agent, head := b.delegate(keyed(1), "bigger"), b.head()
	b.prove(agent, "g")
	must(b.As(agent).Mutate(t.Context(), Selection{Refs: []string{"g"}}, 0))
	wantEqual(t, "the head after work on other names", b.head(), head)
	b.prove(agent, "bigger")
	wantEqual(t, "the level", b.explain("bigger").Level, ledger.Proven)
}

func TestLaterRunsLoseNoVerdict(t *testing.T) {
	needSolver(t)
	t.Parallel()
	b := newBench(t)
	b.put(local("a"), honest+needle).are(accepted, accepted)
	b.prove(local("a"), "g", "needle")
	head := b.head()
	var levels []ledger.Level
	for _, standing := range must(b.As(local("a")).Verify(t.Context(), Selection{All: true})) {
		levels = append(levels, standing.Level)
	}
	if !slices.Equal(levels, []ledger.Level{ledger.Proven, ledger.Falsified}) || b.head() != head {
		t.Errorf("verify gave %v, and moved the head from %d to %d", levels, head, b.head())
	}
	b.put(local("b"), strings.ReplaceAll(needle, "needle", "copy")).are(falsified)
	violations := must(b.view().CheckPolicy(t.Context(), must(policy.Parse("", []byte(policyOf(rule("*", on(policy.ForbidFalsified)))))))).Violations
	wantEqual(t, "falsified holders", len(violations), 2)
}
