package store

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
)

func TestPutStopsAtTheFirstRejection(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	last := b.put(local("a"), defn("f", "x")+defn("g", "true")+defn("h", "x")).are(accepted, rejected)
	if last.Name != "g" || !strings.Contains(last.Error, "line 2,") || !b.holds("h").IsZero() {
		t.Errorf("got %+v, want g rejected on line 2 and h unread", last)
	}
	if note := b.log(LogQuery{Name: "g"})[0].Note; !strings.Contains(note, "(defn g ") {
		t.Errorf("the journal does not show the rejected source: %s", note)
	}
	b.put(local("a"), "(defn").are(rejected)
	_, err := b.As(local("a")).Put(t.Context(), Submission{Source: "; nothing"})
	wantError(t, err, "holds no definition")
}

func TestAnUnnamedCapabilityIsNumbered(t *testing.T) {
	t.Parallel()
	report := newBench(t).put(local("a"), "(defn f [] [(x Int)] (-> (-> Int Int) Int) (fn [(g (-> Int Int))] (g x)))").are(accepted)
	wantEqual(t, "the confinement", report.Confinement, "param 1: confined")
}

func TestAFileOfSecretsIsNotJournaled(t *testing.T) {
	t.Parallel()
	const secret = "f00d1234f00d1234"
	b := newBench(t)
	for _, text := range []string{secret + "\n", `{"` + secret + `": {"principal": "ci-bot"}}`} {
		b.put(local("a"), text).are(rejected)
	}
	if log := fmt.Sprint(b.log(LogQuery{})); strings.Contains(log, secret) {
		t.Errorf("the journal has the secret: %s", log)
	}
}

func TestBlockedPutChangesNoMeaning(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("f", on(policy.ForbidFalsified), on(policy.RequireTotal)), rule("Flag", ownedBy(keyed(1))))
	held := b.put(keyed(1), "(data Flag [] (Allow) (Deny))"+defn("f", "(+ x 1)", "(== (f x) (+ x 1))")).are(accepted, accepted).Hash

	bad := b.put(local("a"), defn("f", "(if (< x 99999) x (f x))", grows)).blockedBy(policy.RequireTotal, policy.ForbidFalsified)
	if !strings.Contains(bad.Error, "x = 0") || b.holds("f") != held || must(b.view().Get(bad.Hash.Short())).Bound {
		t.Errorf("want a counterexample, the name unmoved and the object readable: %+v", bad)
	}
	chain := b.put(local("a"), defn("f", "x", grows)+"(defn g [] [] Int (f 1)) (defn h [] [] Int (g)) (defn free [] [] Int 1)")
	if chain.are(blocked, blocked, blocked, accepted); !strings.Contains(chain.reports[2].Error, "this submission: g") {
		t.Errorf("the reason does not name the dependency: %s", chain.reports[2].Error)
	}
	// These constructors have the same hash in either order.
	b.put(local("a"), "(data Flag [] (Deny) (Allow)) (defn gate [] [] Flag (Allow))").are(blocked, blocked)
	b.put(local("a"), "(data Flag [] (Allow) (Deny)) (defn gate [] [] Flag (Allow))").are(blocked, accepted)
	b.put(local("a"), "(data Answer [] (Deny) (Allow))").are(accepted)
	wantEqual(t, "the gate", must(b.view().Eval(t.Context(), "(gate)")).Value, "Allow")
}

func TestDryRunRecordsNothing(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("g", on(policy.ForbidFalsified)))
	reader := Caller{Principal: token("reader").Principal, ReadOnly: ErrReadOnly}
	b.outcomes(b.As(reader).Put(t.Context(), Submission{Source: "(defn h [] [] Int (first 1))" + untrue, Assume: []string{defn("first", "x")},
		PutOptions: PutOptions{DryRun: true}})).are(accepted, blocked)
	wantEqual(t, "the head", b.head(), 0)
}

func TestReadOnlyCallerNeverCommits(t *testing.T) {
	needSolver(t)
	t.Parallel()
	b := newBench(t)
	b.put(local("a"), honest+defn("f", "(+ x 1)", grows)).are(accepted, accepted)
	b.setRules()
	head, g := b.head(), Selection{Refs: []string{"g"}}
	reader := b.As(Caller{Principal: token("reader").Principal, ReadOnly: ErrReadOnly})
	must(reader.Verify(t.Context(), g))
	must(reader.Cross(t.Context(), "f", "g", false))
	survivor := must(reader.Mutate(t.Context(), g, 0))[0].Survivors[0]
	wantEqual(t, "the level found", must(reader.Prove(t.Context(), g, patient))[0].Level, ledger.Proven)

	_, putErr := reader.Put(t.Context(), Submission{Source: "(rejected"})
	_, waiveErr := reader.Waive(t.Context(), "g", survivor.Hash.String(), "why")
	_, crossErr := reader.Cross(t.Context(), "f", "g", true)
	_, jobErr := reader.NextJob(0, 0)
	for _, err := range []error{putErr, waiveErr, crossErr, jobErr, reader.AdoptPolicy(t.Context())} {
		wantEqual(t, "the refusal", err, ErrReadOnly)
	}
	wantEqual(t, "the head", b.head(), head)
}

func TestSignedRequestWritesOnce(t *testing.T) {
	t.Parallel()
	b, signed := newBench(t, rule("other", on(policy.RequireTotal))), keyed(1)
	signed.Request = gitjournal.Digest{7}
	b.put(signed, honest+defn("f", "x")).are(accepted, accepted)
	b.put(keyed(1), untrue).are(falsified)
	_, err := b.open().As(signed).Put(t.Context(), Submission{Source: honest})
	if repeat := new(ledger.RepeatError); !errors.As(err, &repeat) || repeat.Seq != 2 {
		t.Errorf("got %v, want a repeat of entry 2", err)
	}
}

func TestEnvelopeStatesOneTransition(t *testing.T) {
	t.Parallel()
	b, author := newBench(t), keyed(1)
	first := b.put(author, honest).are(accepted).Hash
	def := b.submission(author, untrue).Def
	move := PutOptions{Envelopes: []principal.Signed{must(principal.Sign(author.Signer,
		principal.Envelope{Name: "g", Artifact: core.HashOf(def).String(), Parent: first.String(), ParentRev: 1}))}}
	send := func(by Caller, object []byte) ([]Report, error) {
		return b.As(Caller{Principal: by.Principal}).PutObject(t.Context(), object, Naming{}, move)
	}
	_, err := send(keyed(2), core.Encode(def))
	wantError(t, err, "signed by the envelope's key")
	b.outcomes(send(author, []byte("no object"))).are(rejected)
	b.outcomes(send(author, core.Encode(b.submission(author, defn("g", "x")).Def))).are(rejected)
	b.outcomes(send(author, core.Encode(def))).are(falsified)
	wantEqual(t, "the body's tier", b.explain("g").Provenance.BodyLineage.Tier, TierKeySigned)

	b.outcomes(b.As(author).Revert(t.Context(), "g", "", PutOptions{})).are(accepted)
	if replayed := b.outcomes(send(author, core.Encode(def))).are(rejected); !strings.Contains(replayed.Error, "stale") || b.holds("g") != first {
		t.Errorf("an envelope was good again after A to B to A: %+v", replayed)
	}
}

func TestDelegatedTokens(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("f", on(policy.RequireSeparation)))
	agent := b.delegate(keyed(1), "f", "mine-*")
	_, err := b.As(agent).Put(t.Context(), Submission{Source: defn("mine-1", "x") + honest})
	wantError(t, err, `does not include the name "g"`)
	wantEqual(t, "the head", b.head(), 0)

	b.propose(agent, defn("f", "", grows))
	b.put(keyed(1), defn("f", "(+ x 1)", grows)).blockedBy(policy.RequireSeparation)
	_, err = b.As(keyed(2)).Revoke(t.Context(), agent.Principal.TokenID)
	wantError(t, err, "issue")
	must(b.As(keyed(1)).Revoke(t.Context(), agent.Principal.TokenID))
	_, err = b.As(agent).Put(t.Context(), Submission{Source: defn("mine-1", "x")})
	wantError(t, err, "revoked by entry")
	// Its proposal went with it.
	b.put(keyed(2), defn("f", "(+ x 1)", grows)).blockedBy(policy.RequireSeparation)
}

func TestProposals(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("f", on(policy.RequireSeparation)))
	implement := func(proposal string) ([]Report, error) {
		return b.As(token("coder")).Implement(t.Context(), Submission{Source: defn("f", "(+ x 1)")}, proposal)
	}
	_, err := implement("")
	wantError(t, err, "no spec to implement")

	spec := b.propose(token("first"), defn("f", "", grows)).Hash
	b.propose(token("copier"), defn("f", "", grows))
	b.propose(token("first"), strings.ReplaceAll(defn("f", "", grows), "law0", "grows"))
	_, err = implement("")
	wantError(t, err, "name the proposal")
	_, err = implement("ffff")
	wantError(t, err, "no open proposal")
	wantEqual(t, "the property", b.outcomes(implement(spec.Short())).are(accepted).Props[0].Name, "grows")
	wantEqual(t, "the spec's author", b.explain("f").Provenance.SpecAuthor, "first")
	wantEqual(t, "open proposals", len(must(b.view().Get("f")).Proposals), 0)
}

func TestStrangersCannotTakeEveryPlaceToPropose(t *testing.T) {
	t.Parallel()
	owner, binder, author := keyed(1), keyed(2), keyed(3)
	b, spec := newBench(t), defn("f", "", "true")
	refused := func(by Caller, why string) {
		_, err := b.As(by).Propose(t.Context(), Submission{Source: spec})
		wantError(t, err, why)
	}
	b.put(binder, defn("f", "x")).are(accepted)
	b.put(author, defn("f", "(+ x 1)", grows)).are(accepted)
	b.setRules(rule("f", ownedBy(owner)))
	for i := range byte(maxGuestProposals) {
		b.propose(keyed(100+i), spec)
	}
	refused(keyed(4), "other places are kept")
	for _, by := range []Caller{keyed(100), owner, binder, b.delegate(author, "f")} {
		b.propose(by, spec)
	}
	for i := maxGuestProposals + 3; i < ledger.MaxProposals; i++ {
		b.propose(local(fmt.Sprint("agent-", i)), spec)
	}
	refused(local("late"), "which is the limit")
	b.propose(owner, defn("f", "", "(<= x (f x))"))
}

func TestRevisionNumbersAreNotNames(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.put(local("a"), defn("f", "1")).are(accepted)
	second := b.put(local("a"), defn("f", "2")).are(accepted).Hash
	b.put(local("a"), defn("f", "3")).are(accepted)
	b.put(local("squatter"), defn("f@2", "1")).are(accepted)
	wantEqual(t, "the older side of a diff", must(b.view().Diff("f", "")).From.Hash, second)
	wantEqual(t, "the version restored", b.outcomes(b.As(local("a")).Revert(t.Context(), "f", "", PutOptions{})).are(accepted).Hash, second)
	_, err := b.As(local("a")).Revert(t.Context(), "f", "f@2", PutOptions{})
	wantError(t, err, "neither the number of a revision")
}

func TestLargeSubmissionSpansCommits(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("first", ownedBy(keyed(1))))
	var source strings.Builder
	source.WriteString(defn("first", "x"))
	for i := range maxBatch {
		source.WriteString(defn(fmt.Sprint("n", i), "1"))
	}
	reports := b.put(local("a"), source.String()+defn("last", "(first x)")).reports
	wantEqual(t, "reports", len(reports), maxBatch+2)
	wantEqual(t, "what uses the blocked first", reports[maxBatch+1].Status, blocked)

	var listed int
	for query, more := (ListQuery{Limit: 200}), true; more; more = query.After != "" {
		page, next, err := b.view().List(t.Context(), query)
		b.check(err)
		listed, query.After = listed+len(page), next
	}
	wantEqual(t, "names listed in pages", listed, maxBatch)
}

func TestConcurrentWritersLoseNothing(t *testing.T) {
	t.Parallel()
	const writers, rounds = 16, 4
	b := newBench(t, rule("contested", on(policy.TrustOnFirstPublish)))
	stores, reports := []*Store{b.Store, b.open(), b.open()}, make([][]Report, writers)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			s := stores[w%len(stores)]
			for round := range rounds {
				body := fmt.Sprintf("(+ x %d)", w*rounds+round)
				got, err := s.As(token(fmt.Sprint("writer-", w))).Put(t.Context(),
					Submission{Source: defn(fmt.Sprintf("own-%d-%d", w, round), body) + defn("shared", body) + defn("contested", body)})
				_, _, listErr := must(s.View()).List(t.Context(), ListQuery{})
				if err := errors.Join(err, listErr); err != nil {
					t.Error(err)
				}
				reports[w] = append(reports[w], got...)
			}
		})
	}
	group.Wait()

	log := b.log(LogQuery{})
	wantEqual(t, "entries", len(log), 1+3*writers*rounds)
	for _, own := range reports {
		for _, report := range own {
			if entry := log[report.Seq-1]; entry.Name != report.Name || entry.Hash != report.Hash || entry.Status != report.Status {
				t.Errorf("acknowledged %+v, but the journal has %+v", report, entry)
			}
		}
	}
	wantEqual(t, "revisions of the shared name", b.explain("shared").Revision, writers*rounds)
	wantEqual(t, "revisions of the name with one owner", b.explain("contested").Revision, rounds)
	for _, s := range stores {
		listed, _, err := must(s.View()).List(t.Context(), ListQuery{})
		b.check(err)
		wantEqual(t, "names listed", len(listed), 2+writers*rounds)
	}
}
