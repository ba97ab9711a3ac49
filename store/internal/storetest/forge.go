package storetest

import (
	"slices"

	"oath/gitjournal"
	"oath/store"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/verify/proof"
	"oath/store/ledger"
	"oath/store/worker"
)

// Submission returns the event that an honest put of one definition would journal.
func (b *Bench) Submission(by store.Caller, source string) *ledger.Event {
	scope := b.Scope()
	def := Must(defs.WithBody.Only(scope, "", source))
	text := Must(scope.Verbatim(def, defs.WithBody))
	event := text.Event(ledger.KindPut)
	if event.By, event.Signer = by.Principal, by.Signer; text.Func() != nil {
		engine := analysis.New(scope)
		event.Verdicts = Must(engine.Complete(b.T.Context(), scope, text, true))
		b.Check(engine.Close())
	}
	return event
}

// Forgery changes an entry after the ledger has worked it out.
type Forgery func(*ledger.Change)

// Forge signs an event with the store's own key, as a dishonest operator could.
// It heeds no policy.
func (b *Bench) Forge(event *ledger.Event, edits ...Forgery) {
	b.T.Helper()
	b.Forged = true
	_, err := b.Journal().Append(b.T.Context(), func(tx *gitjournal.Tx) error {
		event.Seq = tx.NextSeq()
		change, err := ledger.Apply(ledger.State{Tree: tx}, nil, event)
		if err != nil {
			return err
		}
		for _, edit := range edits {
			edit(change)
		}
		return tx.Add(change.Draft())
	})
	b.Check(err)
}

// CitingProofs has another machine prove the two functions of lemmaAndUser. The
// second proof cites the first, whether or not the prover had a use for it.
func (b *Bench) CitingProofs(job worker.Job) (lemma, goal ledger.Evidence) {
	attempt := func() ledger.Evidence {
		found, err := worker.Attempt(b.T.Context(), &job, Patient.Timeout)
		b.Check(err)
		return found[len(found)-1]
	}
	goal = attempt()
	job.Hash = b.Holds("size")
	lemma = attempt()
	p := Must(ledger.DecodeProof(goal.Proof))
	for _, step := range p.Lemmas {
		for i := range step.Uses {
			step.Uses[i].Lemma++
		}
	}
	p.Lemmas = slices.Insert(p.Lemmas, 0, proof.Lemma[int]{Cites: &proof.Property{Hash: lemma.Hash}})
	goal.Proof = Must(ledger.EncodeProof(p))
	return lemma, goal
}
