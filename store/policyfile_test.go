package store

import (
	"os"
	"path/filepath"
	"testing"

	"oath/policy"
	"oath/store/ledger"
)

var strictPolicy, laxPolicy = policyOf(rule("g", on(policy.ForbidFalsified))), policyOf()

func (b *bench) wantPolicy(text string, edits int) {
	b.t.Helper()
	wantEqual(b.t, "the journal's policy", string(must(b.view().state.Policy())), text)
	wantEqual(b.t, "the file", string(must(os.ReadFile(PolicyFile(b.dir)))), text)
	for _, event := range b.log(LogQuery{}) {
		if event.Kind == ledger.KindPolicy {
			edits--
		}
	}
	wantEqual(b.t, "policy entries missing", edits, 0)
}

// otherWriterSets journals a policy as a writer with a folder of its own would.
func (b *bench) otherWriterSets(text string) {
	b.forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindPolicy, By: local("").Principal}, Policy: []byte(text)})
	b.forged = false
}

func TestPolicyEditsAreJournaledBeforeTheDecision(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	for i, text := range []string{strictPolicy, laxPolicy, strictPolicy} {
		b.writePolicy(text)
		want := map[string]ledger.Status{strictPolicy: blocked, laxPolicy: falsified}[text]
		b.put(local("a"), untrue).are(want)
		b.put(local("a"), untrue).are(want)
		b.wantPolicy(text, i+1)
	}
}

func TestMissingPolicyFileIsRestored(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.writePolicy(strictPolicy)
	b.check(b.As(local("")).AdoptPolicy(t.Context()))
	b.check(os.Remove(PolicyFile(b.dir)))
	b.put(local("a"), untrue).are(blocked)
	b.wantPolicy(strictPolicy, 1)
}

func TestTrailingPolicyFileIsRestored(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*bench){
		"as it was journaled": func(*bench) {},
		"with no mark":        func(b *bench) { b.check(os.Remove(b.localPath(syncedFile))) },
		"as both writers were given it": func(b *bench) {
			both := policyOf(rule("other", on(policy.RequireTotal)))
			b.otherWriterSets(both)
			b.writePolicy(both)
			b.put(local("a"), untrue).are(falsified)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.writePolicy(laxPolicy)
			b.put(local("a"), untrue).are(falsified)
			prepare(b)
			b.otherWriterSets(strictPolicy)
			b.put(local("a"), untrue).are(blocked)
			wantEqual(t, "the file", string(must(os.ReadFile(PolicyFile(b.dir)))), strictPolicy)
		})
	}
}

func TestPolicyEditOutlastsAFailedWrite(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("other", on(policy.RequireTotal)))
	b.put(local("a"), honest).are(accepted)
	survivor := must(b.As(local("a")).Mutate(t.Context(), Selection{All: true}, 0))[0].Survivors[0].Hash
	b.writePolicy(strictPolicy)
	_, err := b.As(local("a")).Waive(t.Context(), "g", survivor.String(), "")
	wantError(t, err, "needs a reason")
	b.put(local("a"), untrue).are(blocked)
	b.wantPolicy(strictPolicy, 2)
}

func TestBrokenPolicyRefusesWritesOnly(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("g", on(policy.ForbidFalsified)))
	b.put(local("a"), honest).are(accepted)
	head := b.head()
	for text, cause := range map[string]string{"": "policy.json", "{": "policy.json", "\xff\xfe{": "policy.json",
		policyOf(rule("g", `"forbid_falsifed": true`)): "forbid_falsified"} {
		b.writePolicy(text)
		_, err := b.As(local("a")).Put(t.Context(), Submission{Source: untrue})
		wantError(t, err, cause)
		wantEqual(t, "the rules shown", len(b.explain("g").Rules), 1)
	}
	wantEqual(t, "the head", b.head(), head)
	must(b.As(keyed(1)).Revoke(t.Context(), b.delegate(keyed(1), "*").Principal.TokenID))
}

func TestBrokenPolicyRecordsNoVerdict(t *testing.T) {
	t.Parallel()
	b := provenBench(t, "f")
	b.put(local("a"), honest).are(accepted)
	put := b.put(local("a"), defn("f", "(+ x 1)", grows)).are(pending)
	b.writePolicy("{")
	writer, g := b.As(local("a")), Selection{Refs: []string{"g"}}
	wantEqual(t, "functions scored", len(must(writer.Mutate(t.Context(), g, 0))), 1)
	wantEqual(t, "the level found", must(writer.Prove(t.Context(), g, patient))[0].Level, ledger.Proven)
	_, submitErr := writer.Submit(t.Context(), put.Seq, nil, nil)
	_, jobErr := writer.NextJob(0, 0)
	for _, err := range []error{submitErr, jobErr, b.Work(t.Context(), WorkOptions{Once: true})} {
		wantError(t, err, "policy.json")
	}
	wantEqual(t, "the head", b.head(), put.Seq)
	b.setRules(rule("f", on(policy.RequireProven)))
	b.work().are(accepted)
}

func TestDryRunHeedsThePolicyOfAnUnbornStore(t *testing.T) {
	t.Parallel()
	b := &bench{t: t, dir: t.TempDir()}
	b.Store = EmptyAt(b.dir)
	b.writePolicy(strictPolicy)
	b.outcomes(b.As(local("a")).Put(t.Context(), Submission{Source: untrue, PutOptions: PutOptions{DryRun: true}})).are(blocked)
	b.check(b.Close())
	wantEqual(t, "files in the folder", len(must(filepath.Glob(filepath.Join(b.dir, "*")))), 1)
}
