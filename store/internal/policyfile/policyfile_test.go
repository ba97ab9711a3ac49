package policyfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"oath/policy"
	"oath/store"
	"oath/store/internal/policyfile"
	"oath/store/worker"

	. "oath/store/internal/storetest"
	"oath/store/ledger"
)

// otherWriterSets journals a policy as a writer with a folder of its own would.
func otherWriterSets(b *Bench, text string) {
	b.Forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindPolicy, By: Local("").Principal}, Policy: []byte(text)})
	b.Forged = false
}

func TestPolicyEditsAreJournaledBeforeTheDecision(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	for i, text := range []string{StrictPolicy, LaxPolicy, StrictPolicy} {
		b.WritePolicy(text)
		want := map[string]ledger.Status{StrictPolicy: Blocked, LaxPolicy: Falsified}[text]
		b.Put(Local("a"), Untrue).Are(want)
		b.Put(Local("a"), Untrue).Are(want)
		b.WantPolicy(text, i+1)
	}
}

func TestMissingPolicyFileIsRestored(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.WritePolicy(StrictPolicy)
	b.Check(b.As(Local("")).AdoptPolicy(t.Context()))
	b.Check(os.Remove(store.PolicyFile(b.Dir)))
	b.Put(Local("a"), Untrue).Are(Blocked)
	b.WantPolicy(StrictPolicy, 1)
}

func TestTrailingPolicyFileIsRestored(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*Bench){
		"as it was journaled": func(*Bench) {},
		"as both writers were given it": func(b *Bench) {
			both := PolicyOf(Rule("other", On(policy.RequireTotal)))
			otherWriterSets(b, both)
			b.WritePolicy(both)
			b.Put(Local("a"), Untrue).Are(Falsified)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := NewBench(t)
			b.WritePolicy(LaxPolicy)
			b.Put(Local("a"), Untrue).Are(Falsified)
			prepare(b)
			otherWriterSets(b, StrictPolicy)
			b.Put(Local("a"), Untrue).Are(Blocked)
			WantEqual(t, "the file", string(Must(os.ReadFile(store.PolicyFile(b.Dir)))), StrictPolicy)
		})
	}
}

// saveLater edits policy.json at a time that no clock's coarseness can hide.
func saveLater(b *Bench, text string) {
	b.WritePolicy(text)
	later := time.Now().Add(time.Minute)
	b.Check(os.Chtimes(store.PolicyFile(b.Dir), later, later))
}

// In each case the file has the text mine, and the journal has come to have theirs.
var disputes = map[string]func(b *Bench, mine, theirs string){
	"a restored store": func(b *Bench, mine, theirs string) {
		otherWriterSets(b, mine)
		otherWriterSets(b, theirs)
		b.WritePolicy(mine)
	},
	"an old text saved again": func(b *Bench, mine, theirs string) {
		b.WritePolicy(mine)
		adopt(b)
		otherWriterSets(b, theirs)
		saveLater(b, mine)
	},
	"two edits at once": func(b *Bench, mine, theirs string) {
		b.SetRules(Rule("other", On(policy.RequireTotal)))
		adopt(b)
		otherWriterSets(b, theirs)
		b.WritePolicy(mine)
	},
	"two first policies": func(b *Bench, mine, theirs string) {
		adopt(b)
		otherWriterSets(b, theirs)
		b.WritePolicy(mine)
	},
	"an edit that lost the race to the origin": func(b *Bench, mine, theirs string) {
		b.WritePolicy(mine)
		Must((&policyfile.File{Path: store.PolicyFile(b.Dir), Scratch: b.LocalPath("")}).Sync(b.Tip()))
		otherWriterSets(b, theirs)
	},
	"a link": func(b *Bench, mine, theirs string) {
		target := filepath.Join(b.T.TempDir(), "rules.json")
		b.Check(errors.Join(os.WriteFile(target, []byte(mine), 0o600), os.Symlink(target, store.PolicyFile(b.Dir))))
		adopt(b)
		otherWriterSets(b, theirs)
	},
}

func adopt(b *Bench) { b.Check(b.As(Local("")).AdoptPolicy(b.T.Context())) }

func TestStricterPolicyIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	texts := func(b *Bench) [2]string {
		return [2]string{string(Must(os.ReadFile(store.PolicyFile(b.Dir)))), string(Must(b.Tip().Policy()))}
	}
	for name, dispute := range disputes {
		t.Run(name+", in the file", func(t *testing.T) {
			b := NewBench(t)
			dispute(b, StrictPolicy, LaxPolicy)
			b.Put(Local("a"), Untrue).Are(Blocked)
			WantEqual(t, "the file and the journal", texts(b), [2]string{StrictPolicy, StrictPolicy})
		})
		t.Run(name+", in the journal", func(t *testing.T) {
			b := NewBench(t)
			dispute(b, LaxPolicy, StrictPolicy)
			_, err := b.As(Local("a")).Put(t.Context(), store.Submission{Source: Untrue})
			WantError(t, err, "may undo rules")
			WantEqual(t, "the file and the journal", texts(b), [2]string{LaxPolicy, StrictPolicy})

			b.Check(os.Remove(store.PolicyFile(b.Dir)))
			adopt(b)
			b.WritePolicy(LaxPolicy)
			b.Put(Local("a"), Untrue).Are(Falsified)
		})
	}
}

func TestAnotherWritersLaxerEditIsTaken(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.WritePolicy(StrictPolicy)
	adopt(b)
	otherWriterSets(b, LaxPolicy)
	b.Put(Local("a"), Untrue).Are(Falsified)
	b.WantPolicy(LaxPolicy, 2)
}

func TestPolicyEditOutlastsAFailedWrite(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("other", On(policy.RequireTotal)))
	b.Put(Local("a"), Honest).Are(Accepted)
	survivor := Must(b.As(Local("a")).Mutate(t.Context(), store.Selection{All: true}, 0))[0].Survivors[0].Hash
	b.WritePolicy(StrictPolicy)
	_, err := b.As(Local("a")).Waive(t.Context(), "g", survivor.String(), "")
	WantError(t, err, "needs a reason")
	b.Put(Local("a"), Untrue).Are(Blocked)
	b.WantPolicy(StrictPolicy, 2)
}

func TestBrokenPolicyRefusesWritesOnly(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("g", On(policy.ForbidFalsified)))
	b.Put(Local("a"), Honest).Are(Accepted)
	head := b.Head()
	for text, cause := range map[string]string{"": "policy.json", "{": "policy.json", "\xff\xfe{": "policy.json",
		PolicyOf(Rule("g", `"forbid_falsifed": true`)): "forbid_falsified"} {
		b.WritePolicy(text)
		_, err := b.As(Local("a")).Put(t.Context(), store.Submission{Source: Untrue})
		WantError(t, err, cause)
		WantEqual(t, "the rules shown", len(b.Explain("g").Rules), 1)
	}
	WantEqual(t, "the head", b.Head(), head)
	Must(b.As(Keyed(1)).Revoke(t.Context(), b.Delegate(Keyed(1), "*").Principal.TokenID))
}

func TestBrokenPolicyRecordsNoVerdict(t *testing.T) {
	t.Parallel()
	b := ProvenBench(t, "f")
	b.Put(Local("a"), Honest).Are(Accepted)
	put := b.Put(Local("a"), Defn("f", "(+ x 1)", Grows)).Are(Pending)
	b.WritePolicy("{")
	writer, g := b.As(Local("a")), store.Selection{Refs: []string{"g"}}
	WantEqual(t, "functions scored", len(Must(writer.Mutate(t.Context(), g, 0))), 1)
	WantEqual(t, "the level found", Must(writer.Prove(t.Context(), g, Patient))[0].Level, ledger.Proven)
	_, submitErr := worker.Submit(t.Context(), b.Store, Local("a"), put.Seq, nil, nil)
	_, jobErr := worker.NextJob(b.Store, Local("a"), 0, 0)
	for _, err := range []error{submitErr, jobErr, worker.Run(t.Context(), b.Store, worker.Options{Once: true})} {
		WantError(t, err, "policy.json")
	}
	WantEqual(t, "the head", b.Head(), put.Seq)
	b.SetRules(Rule("f", On(policy.RequireProven)))
	b.Settle().Are(Accepted)
}

func TestDryRunHeedsThePolicyOfAnUnbornStore(t *testing.T) {
	t.Parallel()
	b := &Bench{T: t, Dir: t.TempDir()}
	b.Store = store.EmptyAt(b.Dir)
	b.WritePolicy(StrictPolicy)
	b.Outcomes(b.As(Local("a")).Put(t.Context(), store.Submission{Source: Untrue, PutOptions: store.PutOptions{DryRun: true}})).Are(Blocked)
	b.Check(b.Close())
	WantEqual(t, "files in the folder", len(Must(filepath.Glob(filepath.Join(b.Dir, "*")))), 1)
}
