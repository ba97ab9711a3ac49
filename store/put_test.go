package store_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store"
	. "oath/store/internal/storetest"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
	"oath/store/worker"
)

func TestPutStopsAtTheFirstRejection(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	last := b.Put(Local("a"), Defn("f", "x")+Defn("g", "true")+Defn("h", "x")).Are(Accepted, Rejected)
	if last.Name != "g" || !strings.Contains(last.Error, "line 2,") || !b.Holds("h").IsZero() {
		t.Errorf("got %+v, want g rejected on line 2 and h unread", last)
	}
	if note := b.Log(store.LogQuery{Name: "g"})[0].Note; !strings.Contains(note, "(defn g ") {
		t.Errorf("the journal does not show the rejected source: %s", note)
	}
	b.Put(Local("a"), "(defn").Are(Rejected)
	_, err := b.As(Local("a")).Put(t.Context(), store.Submission{Source: "; nothing"})
	WantError(t, err, "holds no definition")
}

func TestAnUnnamedCapabilityIsNumbered(t *testing.T) {
	t.Parallel()
	report := NewBench(t).Put(Local("a"), "(defn f [] [(x Int)] (-> (-> Int Int) Int) (fn [(g (-> Int Int))] (g x)))").Are(Accepted)
	WantEqual(t, "the confinement", report.Confinement, "param 1: confined")
}

func TestAFileOfSecretsIsNotJournaled(t *testing.T) {
	t.Parallel()
	const secret = "f00d1234f00d1234"
	b := NewBench(t)
	for _, text := range []string{secret + "\n", `{"` + secret + `": {"principal": "ci-bot"}}`} {
		b.Put(Local("a"), text).Are(Rejected)
	}
	if log := fmt.Sprint(b.Log(store.LogQuery{})); strings.Contains(log, secret) {
		t.Errorf("the journal has the secret: %s", log)
	}
}

func TestBlockedPutChangesNoMeaning(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("f", On(policy.ForbidFalsified), On(policy.RequireTotal)), Rule("Flag", OwnedBy(Keyed(1))))
	held := b.Put(Keyed(1), "(data Flag [] (Allow) (Deny))"+Defn("f", "(+ x 1)", "(== (f x) (+ x 1))")).Are(Accepted, Accepted).Hash

	bad := b.Put(Local("a"), Defn("f", "(if (< x 99999) x (f x))", Grows)).BlockedBy(policy.RequireTotal, policy.ForbidFalsified)
	if !strings.Contains(bad.Error, "x = 0") || b.Holds("f") != held || Must(b.Now().Get(bad.Hash.Short())).Bound {
		t.Errorf("want a counterexample, the name unmoved and the object readable: %+v", bad)
	}
	chain := b.Put(Local("a"), Defn("f", "x", Grows)+"(defn g [] [] Int (f 1)) (defn h [] [] Int (g)) (defn free [] [] Int 1)")
	if chain.Are(Blocked, Blocked, Blocked, Accepted); !strings.Contains(chain.Reports[2].Error, "this submission: g") {
		t.Errorf("the reason does not name the dependency: %s", chain.Reports[2].Error)
	}
	// These constructors have the same hash in either order.
	b.Put(Local("a"), "(data Flag [] (Deny) (Allow)) (defn gate [] [] Flag (Allow))").Are(Blocked, Blocked)
	b.Put(Local("a"), "(data Flag [] (Allow) (Deny)) (defn gate [] [] Flag (Allow))").Are(Blocked, Accepted)
	b.Put(Local("a"), "(data Answer [] (Deny) (Allow))").Are(Accepted)
	WantEqual(t, "the gate", Must(b.Now().Eval(t.Context(), "(gate)")).Value, "Allow")
}

func TestDryRunRecordsNothing(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("g", On(policy.ForbidFalsified)))
	reader := store.Caller{Principal: Token("reader").Principal, ReadOnly: store.ErrReadOnly}
	b.Outcomes(b.As(reader).Put(t.Context(), store.Submission{Source: "(defn h [] [] Int (first 1))" + Untrue, Assume: []string{Defn("first", "x")},
		PutOptions: store.PutOptions{DryRun: true}})).Are(Accepted, Blocked)
	WantEqual(t, "the head", b.Head(), 0)
}

func TestReadOnlyCallerNeverCommits(t *testing.T) {
	NeedSolver(t)
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), Honest+Defn("f", "(+ x 1)", Grows)).Are(Accepted, Accepted)
	b.SetRules()
	head, g := b.Head(), store.Selection{Refs: []string{"g"}}
	reader := b.As(store.Caller{Principal: Token("reader").Principal, ReadOnly: store.ErrReadOnly})
	Must(reader.Verify(t.Context(), g))
	Must(reader.Cross(t.Context(), "f", "g", false))
	survivor := Must(reader.Mutate(t.Context(), g, 0))[0].Survivors[0]
	WantEqual(t, "the level found", Must(reader.Prove(t.Context(), g, Patient))[0].Level, ledger.Proven)

	_, putErr := reader.Put(t.Context(), store.Submission{Source: "(rejected"})
	_, waiveErr := reader.Waive(t.Context(), "g", survivor.Hash.String(), "why")
	_, crossErr := reader.Cross(t.Context(), "f", "g", true)
	_, jobErr := worker.NextJob(b.Store, store.Caller{ReadOnly: store.ErrReadOnly}, 0, 0)
	for _, err := range []error{putErr, waiveErr, crossErr, jobErr, reader.AdoptPolicy(t.Context())} {
		WantEqual(t, "the refusal", err, store.ErrReadOnly)
	}
	WantEqual(t, "the head", b.Head(), head)
}

func TestSignedRequestWritesOnce(t *testing.T) {
	t.Parallel()
	b, signed := NewBench(t, Rule("other", On(policy.RequireTotal))), Keyed(1)
	signed.Request = gitjournal.Digest{7}
	b.Put(signed, Honest+Defn("f", "x")).Are(Accepted, Accepted)
	b.Put(Keyed(1), Defn("g", "x")).Are(Accepted)
	_, err := b.Reopen().As(signed).Put(t.Context(), store.Submission{Source: Honest})
	if repeat := new(ledger.RepeatError); !errors.As(err, &repeat) || repeat.Seq != 2 {
		t.Errorf("got %v, want a repeat of entry 2", err)
	}
}

func TestEnvelopeStatesOneTransition(t *testing.T) {
	t.Parallel()
	b, author := NewBench(t), Keyed(1)
	first := b.Put(author, Honest).Are(Accepted).Hash
	def := b.Submission(author, Defn("g", "(+ x 3)", Grows)).Def
	move := store.PutOptions{Envelopes: []principal.Signed{Must(principal.Sign(author.Signer,
		principal.Envelope{Name: "g", Artifact: core.HashOf(def).String(), Parent: first.String(), ParentRev: 1}))}}
	send := func(by store.Caller, object []byte) ([]store.Report, error) {
		return b.As(store.Caller{Principal: by.Principal}).PutObject(t.Context(), object, syntax.Naming{}, move)
	}
	_, err := send(Keyed(2), core.Encode(def))
	WantError(t, err, "signed by the envelope's key")
	b.Outcomes(send(author, []byte("no object"))).Are(Rejected)
	b.Outcomes(send(author, core.Encode(b.Submission(author, Defn("g", "x")).Def))).Are(Rejected)
	b.Outcomes(send(author, core.Encode(def))).Are(Accepted)
	WantEqual(t, "the body's tier", b.Explain("g").Provenance.BodyLineage.Tier, store.TierKeySigned)

	b.Outcomes(b.As(author).Revert(t.Context(), "g", "", store.PutOptions{})).Are(Accepted)
	if replayed := b.Outcomes(send(author, core.Encode(def))).Are(Rejected); !strings.Contains(replayed.Error, "stale") || b.Holds("g") != first {
		t.Errorf("an envelope was good again after A to B to A: %+v", replayed)
	}
}

func TestDelegatedTokens(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("f", On(policy.RequireSeparation)))
	agent := b.Delegate(Keyed(1), "f", "mine-*")
	_, err := b.As(agent).Put(t.Context(), store.Submission{Source: Defn("mine-1", "x") + Honest})
	WantError(t, err, `does not include the name "g"`)
	WantEqual(t, "the head", b.Head(), 0)

	b.Propose(agent, Defn("f", "", Grows))
	b.Put(Keyed(1), Defn("f", "(+ x 1)", Grows)).BlockedBy(policy.RequireSeparation)
	_, err = b.As(Keyed(2)).Revoke(t.Context(), agent.Principal.TokenID)
	WantError(t, err, "issue")
	Must(b.As(Keyed(1)).Revoke(t.Context(), agent.Principal.TokenID))
	_, err = b.As(agent).Put(t.Context(), store.Submission{Source: Defn("mine-1", "x")})
	WantError(t, err, "revoked by entry")
	// Its proposal went with it.
	b.Put(Keyed(2), Defn("f", "(+ x 1)", Grows)).BlockedBy(policy.RequireSeparation)
}

func TestProposals(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("f", On(policy.RequireSeparation)))
	implement := func(proposal string) ([]store.Report, error) {
		return b.As(Token("coder")).Implement(t.Context(), store.Submission{Source: Defn("f", "(+ x 1)")}, proposal)
	}
	_, err := implement("")
	WantError(t, err, "no spec to implement")

	spec := b.Propose(Token("first"), Defn("f", "", Grows)).Hash
	b.Propose(Token("copier"), Defn("f", "", Grows))
	b.Propose(Token("first"), strings.ReplaceAll(Defn("f", "", Grows), "law0", "grows"))
	_, err = implement("")
	WantError(t, err, "name the proposal")
	_, err = implement("ffff")
	WantError(t, err, "no open proposal")
	WantEqual(t, "the property", b.Outcomes(implement(spec.Short())).Are(Accepted).Props[0].Name, "grows")
	WantEqual(t, "the spec's author", b.Explain("f").Provenance.SpecAuthor, "first")
	WantEqual(t, "open proposals", len(Must(b.Now().Get("f")).Proposals), 0)
}

func TestStrangersCannotTakeEveryPlaceToPropose(t *testing.T) {
	t.Parallel()
	owner, binder, author := Keyed(1), Keyed(2), Keyed(3)
	b, spec := NewBench(t), Defn("f", "", "true")
	refused := func(by store.Caller, why string) {
		_, err := b.As(by).Propose(t.Context(), store.Submission{Source: spec})
		WantError(t, err, why)
	}
	b.Put(binder, Defn("f", "x")).Are(Accepted)
	b.Put(author, Defn("f", "(+ x 1)", Grows)).Are(Accepted)
	b.SetRules(Rule("f", OwnedBy(owner)))
	for i := range byte(store.MaxGuestProposals) {
		b.Propose(Keyed(100+i), spec)
	}
	refused(Keyed(4), "other places are kept")
	for _, by := range []store.Caller{Keyed(100), owner, binder, b.Delegate(author, "f")} {
		b.Propose(by, spec)
	}
	for i := store.MaxGuestProposals + 3; i < ledger.MaxProposals; i++ {
		b.Propose(Local(fmt.Sprint("agent-", i)), spec)
	}
	refused(Local("late"), "which is the limit")
	b.Propose(owner, Defn("f", "", "(<= x (f x))"))
}

func TestRevisionNumbersAreNotNames(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Put(Local("a"), Defn("f", "1")).Are(Accepted)
	second := b.Put(Local("a"), Defn("f", "2")).Are(Accepted).Hash
	b.Put(Local("a"), Defn("f", "3")).Are(Accepted)
	b.Put(Local("squatter"), Defn("f@2", "1")).Are(Rejected)
	WantEqual(t, "the older side of a diff", Must(b.Now().Diff("f", "")).From.Hash, second)
	WantEqual(t, "the version restored", b.Outcomes(b.As(Local("a")).Revert(t.Context(), "f", "", store.PutOptions{})).Are(Accepted).Hash, second)
	_, err := b.As(Local("a")).Revert(t.Context(), "f", "f@2", store.PutOptions{})
	WantError(t, err, "neither the number of a revision")
}

func TestLargeSubmissionSpansCommits(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("first", OwnedBy(Keyed(1))))
	var source strings.Builder
	source.WriteString(Defn("first", "x"))
	for i := range store.MaxBatch {
		source.WriteString(Defn(fmt.Sprint("n", i), "1"))
	}
	reports := b.Put(Local("a"), source.String()+Defn("last", "(first x)")).Reports
	WantEqual(t, "reports", len(reports), store.MaxBatch+2)
	WantEqual(t, "what uses the blocked first", reports[store.MaxBatch+1].Status, Blocked)

	var listed int
	for query, more := (store.ListQuery{Limit: 200}), true; more; more = query.After != "" {
		page, next, err := b.Now().List(t.Context(), query)
		b.Check(err)
		listed, query.After = listed+len(page), next
	}
	WantEqual(t, "names listed in pages", listed, store.MaxBatch)
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	t.Parallel()
	const writers, rounds = 16, 4
	b := NewBench(t, Rule("contested", On(policy.TrustOnFirstPublish)))
	stores, reports := []*store.Store{b.Store, b.Reopen(), b.Reopen()}, make([][]store.Report, writers)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			s := stores[w%len(stores)]
			for round := range rounds {
				body := fmt.Sprintf("(+ x %d)", w*rounds+round)
				got, err := s.As(Token(fmt.Sprint("writer-", w))).Put(t.Context(),
					store.Submission{Source: Defn(fmt.Sprintf("own-%d-%d", w, round), body) + Defn("shared", body) + Defn("contested", body)})
				_, _, listErr := Must(s.View()).List(t.Context(), store.ListQuery{})
				if err := errors.Join(err, listErr); err != nil {
					t.Error(err)
				}
				reports[w] = append(reports[w], got...)
			}
		})
	}
	group.Wait()

	log := b.Log(store.LogQuery{})
	WantEqual(t, "entries", len(log), 1+3*writers*rounds)
	for _, own := range reports {
		for _, report := range own {
			if entry := log[report.Seq-1]; entry.Name != report.Name || entry.Hash != report.Hash || entry.Status != report.Status {
				t.Errorf("acknowledged %+v, but the journal has %+v", report, entry)
			}
		}
	}
	WantEqual(t, "revisions of the shared name", b.Explain("shared").Revision, writers*rounds)
	WantEqual(t, "revisions of the name with one owner", b.Explain("contested").Revision, rounds)
	for _, s := range stores {
		listed, _, err := Must(s.View()).List(t.Context(), store.ListQuery{})
		b.Check(err)
		WantEqual(t, "names listed", len(listed), 2+writers*rounds)
	}
}
