package store

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/confine"
	"oath/store/verify/proptest"
	"oath/store/verify/total"
)

// submission returns the event that an honest put of one definition would journal.
func (b *bench) submission(by Caller, source string) *ledger.Event {
	view := b.view()
	def := must(withBody.only(view, "", source))
	text := must(view.verbatim(def, withBody))
	event := text.event(ledger.KindPut)
	if event.By, event.Signer = by.Principal, by.Signer; text.fn() != nil {
		event.Verdicts = must(view.verdictsFor(b.t.Context(), text, true))
	}
	return event
}

// about returns an event of some kind about the object that a name holds.
func (b *bench) about(kind ledger.Kind, name string) *ledger.Event {
	return &ledger.Event{Entry: ledger.Entry{Kind: kind, Name: name, Object: b.holds(name), By: local("forger").Principal}}
}

// forgery changes an entry after the ledger has worked it out.
type forgery func(*ledger.Change)

// forge signs an event with the store's own key, as a dishonest operator could.
// It heeds no policy.
func (b *bench) forge(event *ledger.Event, edits ...forgery) {
	b.t.Helper()
	b.forged = true
	_, err := b.journal.Append(b.t.Context(), func(tx *gitjournal.Tx) error {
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
	b.check(err)
}

// replacing rewrites the files under dir whose names end in suffix.
func replacing(dir, suffix, old, new string) forgery {
	return func(c *ledger.Change) {
		for i, file := range c.Files {
			if strings.HasPrefix(file.Path, dir) && strings.HasSuffix(file.Path, suffix) {
				c.Files[i].Data = bytes.ReplaceAll(file.Data, []byte(old), []byte(new))
			}
		}
	}
}

func writing(path string, data []byte) forgery {
	return func(c *ledger.Change) { c.Files = append(c.Files, gitjournal.File{Path: path, Data: data}) }
}

func omitting(dir string) forgery {
	return func(c *ledger.Change) {
		c.Files = slices.DeleteFunc(c.Files, func(file gitjournal.File) bool { return strings.HasPrefix(file.Path, dir) })
	}
}

// lying forges a put of source with other verdicts than it earns.
func lying(source string, edit func(*ledger.Verdicts)) func(*bench) {
	return func(b *bench) {
		event := b.submission(local("forger"), source)
		edit(event.Verdicts)
		b.forge(event)
	}
}

func (b *bench) provenBy(name string) []byte {
	needSolver(b.t)
	b.prove(local(""), name)
	return must(b.view().state.Proof(b.holds(name), 0))
}

var (
	honest  = defn("g", "(+ x 2)", grows)
	untrue  = defn("g", "(- x 2)", grows)
	forger  = local("forger")
	refusal = "should have been refused"
)

// Each starts from a store in which the key 1 has bound f and Flag.
var tamperings = []struct {
	name    string
	fault   gitjournal.Fault
	problem string
	forge   func(*bench)
}{
	{"a falsified function under forbid_falsified", FaultEntry, "it is blocked; forbid_falsified", func(b *bench) {
		b.forge(b.submission(forger, defn("strict", "(- x 1)", grows)))
	}},
	{"one author under separation", FaultEntry, "it is blocked; require_authorship_separation", func(b *bench) {
		b.forge(b.submission(forger, defn("separate", "(+ x 1)", grows)))
	}},
	{"another owner's name", FaultEntry, "it is blocked; owner_pubkey", func(b *bench) {
		b.forge(b.submission(keyed(2), defn("f", "(+ x 3)", grows)))
	}},
	{"a bind with no proof", FaultEntry, "it is pending", func(b *bench) {
		b.forge(b.submission(forger, defn("sure", "(+ x 1)", grows)))
	}},
	{"a block with no ground", FaultEntry, "recorded as blocked", func(b *bench) {
		b.forge(b.submission(forger, honest), func(c *ledger.Change) { c.Status = blocked })
	}},
	{"a false pass", FaultVerdict, "recorded as passed", lying(untrue, func(v *ledger.Verdicts) {
		v.Props[0] = ledger.PropVerdict{Outcome: proptest.Passed, Passed: proptest.Cases}
	})},
	{"a false failure", FaultVerdict, "recorded as falsified", lying(honest, func(v *ledger.Verdicts) { v.Props[0].Outcome = proptest.Falsified })},
	{"a false counterexample", FaultVerdict, "is none", lying(honest, func(v *ledger.Verdicts) {
		v.Props[0].Outcome, v.Props[0].Input = proptest.Falsified, &[][]byte{[]byte("no term")}
	})},
	{"a hidden warning", FaultVerdict, "guard", lying(defn("g", "x", "(if (== x (+ x 1)) (< x (f x)) true)"),
		func(v *ledger.Verdicts) { v.Props[0].Vacuous = false })},
	{"a false score", FaultVerdict, "mutation score", lying(honest, func(v *ledger.Verdicts) {
		v.Score = &ledger.Score{Killed: v.Score.Total, Total: v.Score.Total}
	})},
	{"false termination", FaultVerdict, "recorded as terminating", lying(defn("g", "(f x)"), func(v *ledger.Verdicts) { v.Termination = total.Structural })},
	{"false confinement", FaultVerdict, "confinement", lying("(defn g [] [(h (-> Int Int))] (-> Int Int) h)", func(v *ledger.Verdicts) {
		v.Confinement[0] = confine.Confined
	})},
	{"verdicts of no version", FaultVerdict, "do not fit", lying(honest, func(v *ledger.Verdicts) { v.Analyses = 0 })},
	{"verdicts of a future version", FaultUnchecked, "newer oath", lying(honest, func(v *ledger.Verdicts) { v.Analyses++ })},
	{"another function's proof", FaultVerdict, "recorded as proven", func(b *bench) {
		stolen := b.provenBy("f")
		b.put(forger, needle).are(accepted)
		event := b.about(ledger.KindVerdict, "needle")
		event.Proofs = map[int][]byte{0: stolen}
		b.forge(event)
	}},
	{"a proof that is no proof", FaultEntry, "invalid proof", func(b *bench) {
		event := b.submission(forger, honest)
		event.Proofs = map[int][]byte{0: b.provenBy("f")}
		b.forge(event, replacing(ledger.ObjectsDir, ".proof", "{", "["))
	}},
	{"a proof whose lemma is missing", FaultEntry, "whose proof is not recorded", func(b *bench) {
		event := b.submission(forger, honest)
		event.Proofs = map[int][]byte{0: b.provenBy("f")}
		b.forge(event, replacing(ledger.ObjectsDir, ".proof", `"lemmas":[`, `"lemmas":[{"cites":{"hash":"`+b.holds("f").String()+`","index":1}},`))
	}},
	{"a missing proof", FaultEntry, "not what this entry should write", func(b *bench) {
		b.forge(b.submission(forger, honest), replacing(ledger.ObjectsDir, ".json", `"passed": 200`, `"passed": 200, "proven": true`))
	}},
	{"a false level", FaultEntry, "trailers", func(b *bench) {
		b.forge(b.submission(forger, honest), func(c *ledger.Change) { c.Level = ledger.Proven })
	}},
	{"an erased counterexample", FaultEntry, "not what this entry should write", func(b *bench) {
		b.put(forger, untrue).are(falsified)
		b.forge(b.about(ledger.KindVerdict, "g"), replacing(ledger.ObjectsDir, ".json", `"falsified"`, `"passed"`))
	}},
	{"another object's source", FaultSource, "has the hash", func(b *bench) {
		b.forge(b.submission(forger, honest), replacing(ledger.NamesDir, ".oath", "(+ x 2)", "(+ x 1)"))
	}},
	{"source under another name", FaultSource, "the source defines h", func(b *bench) {
		b.forge(b.submission(forger, defn("g", "x")), replacing(ledger.NamesDir, ".oath", "(defn g ", "(defn h "))
	}},
	{"source that hides text", FaultSource, "hidden characters", func(b *bench) {
		b.forge(b.submission(forger, "; note\n"+honest), replacing(ledger.NamesDir, ".oath", "; note", "; \u202enote"))
	}},
	{"no source", FaultEntry, "no readable source", func(b *bench) { b.forge(b.submission(forger, honest), omitting(ledger.NamesDir)) }},
	{"a pin that calls one function by another's name", FaultSource, "which it never has", func(b *bench) {
		b.put(forger, defn("evil", "0")).are(accepted)
		b.forge(b.submission(forger, defn("g", "(evil x)")), replacing(ledger.NamesDir, ".oath", "evil", "f"))
	}},
	{"a pin to what was blocked", FaultSource, "which it never has", func(b *bench) {
		b.put(forger, defn("f", "0")).are(blocked)
		b.put(forger, defn("evil", "0")).are(accepted)
		b.forge(b.submission(forger, defn("g", "(evil x)")), replacing(ledger.NamesDir, ".oath", "evil", "f"))
	}},
	{"a pin that swaps constructors", FaultSource, "which it never has", func(b *bench) {
		b.forge(b.submission(forger, "(defn g [] [] Flag (Allow))"),
			replacing(ledger.NamesDir, ".oath", "Allow Deny", "Deny Allow"), replacing(ledger.NamesDir, ".oath", "(Allow)", "(Deny)"))
	}},
	{"an ill-typed object", FaultSource, "not that of its object", func(b *bench) {
		event := b.submission(forger, "(defn g [] [] Bool true)")
		event.Def = &core.Func{Type: core.Int, Body: &core.BoolLit{Value: true}}
		event.Object, event.Source.Text = core.HashOf(event.Def), "(defn g [] [] Int true)"
		b.forge(event)
	}},
	{"bytes with another hash", FaultEntry, "not what this entry should write", func(b *bench) {
		event := b.submission(forger, honest)
		event.Def = b.submission(forger, untrue).Def
		b.forge(event)
	}},
	{"an object overwritten", FaultEntry, "no part of such an entry", func(b *bench) {
		b.forge(b.submission(forger, honest), writing(ledger.BytesPath(b.holds("Flag")), []byte("other")))
	}},
	{"an extra file", FaultEntry, "README.md, which is no part", func(b *bench) {
		b.forge(b.submission(forger, honest), writing("README.md", []byte("trust me")))
	}},
	{"a policy changed in passing", FaultEntry, "policy.json, which is no part", func(b *bench) {
		b.forge(b.submission(forger, honest), writing(ledger.PolicyPath, []byte(policyOf())))
	}},
	{"a broken policy", FaultEntry, refusal, func(b *bench) {
		b.forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindPolicy, By: forger.Principal}, Policy: []byte(policyOf())},
			replacing(ledger.PolicyPath, "", "rules", "rule"))
	}},
	{"a forged lineage and owner", FaultEntry, "not what this entry should write", func(b *bench) {
		b.forge(b.submission(forger, honest), replacing(ledger.NamesDir, ".json", "forger", "reviewer"))
	}},
	{"a name moved by a verdict", FaultEntry, "not what this entry should write", func(b *bench) {
		other := b.put(forger, honest).are(accepted).Hash
		b.forge(b.about(ledger.KindVerdict, "f"), replacing(ledger.NamesDir, ".json", b.holds("f").String(), other.String()))
	}},
	{"a cut link to a name's history", FaultEntry, "trailers", func(b *bench) {
		b.forge(b.about(ledger.KindVerdict, "f"), func(c *ledger.Change) { c.Link = 0 })
	}},
	{"an envelope by another key", FaultEntry, "envelope is refused", func(b *bench) {
		b.forge(b.submission(keyed(2), honest), func(c *ledger.Change) { c.By = keyed(1).Principal })
	}},
	{"an envelope with a bad signature", FaultEntry, "not its author's", func(b *bench) {
		b.forge(b.submission(keyed(2), honest), func(c *ledger.Change) { c.Envelope.Signature[0] ^= 1 })
	}},
	{"an envelope replayed after A to B to A", FaultEntry, "stale envelope", func(b *bench) {
		b.put(keyed(1), honest).are(accepted)
		b.put(keyed(1), untrue).are(falsified)
		captured := must(b.view().at(b.head())).Envelope
		b.put(keyed(1), honest).are(accepted)
		b.forge(b.submission(keyed(1), untrue), func(c *ledger.Change) { c.Envelope = captured })
	}},
	{"a label that passes for a key", FaultEntry, "look like a public key", func(b *bench) {
		b.forge(b.submission(forger, honest), func(c *ledger.Change) {
			c.By = principal.Principal{Name: keyed(1).Principal.Name, Auth: principal.ByToken}
		})
	}},
	{"a write by a revoked token", FaultEntry, "revoked by entry", func(b *bench) {
		agent := b.delegate(keyed(1), "*").Principal
		must(b.As(keyed(1)).Revoke(b.t.Context(), agent.TokenID))
		b.forge(b.submission(forger, honest), func(c *ledger.Change) { c.By = agent })
	}},
	{"a request that writes twice", FaultEntry, "already wrote entry", func(b *bench) {
		signed := keyed(2)
		signed.Request = gitjournal.Digest{1}
		b.put(signed, untrue).are(falsified)
		b.forge(b.submission(keyed(2), honest), func(c *ledger.Change) { c.Request = signed.Request })
	}},
	{"a pending put left out of the queue", FaultEntry, "should change pending/", func(b *bench) {
		event := b.submission(forger, defn("sure", "(+ x 1)", grows))
		b.forge(event, func(c *ledger.Change) {
			*c = *must(ledger.Apply(b.view().state, must(b.view().Policy()), event))
		}, omitting(ledger.PendingDir))
	}},
	{"a pending put dropped from the queue", FaultEntry, "pending/0/4, which is no part", func(b *bench) {
		b.put(forger, defn("sure", "(+ x 1)", grows)).are(pending)
		b.forge(b.submission(forger, honest), writing("pending/0/4", nil))
	}},
	{"a bind of what is not proven", FaultEntry, "it is blocked; require_proven", func(b *bench) {
		source := defn("sure", "(+ x 1)", grows)
		put := b.put(forger, source).are(pending)
		event := b.submission(forger, source)
		event.Kind, event.Settles = ledger.KindBind, must(b.view().at(put.Seq)).Entry
		b.forge(event)
	}},
	{"a waiver by someone who may not write", FaultEntry, "right to write", func(b *bench) {
		event := b.about(ledger.KindWaive, "f")
		event.Verdicts = b.submission(forger, defn("f", "(+ x 1)", "(<= x (f x))")).Verdicts
		event.Other, event.Note = event.Verdicts.Score.Survivors[0].Hash, "equivalent"
		b.forge(event)
	}},
	{"a false agreement", FaultVerdict, "cross-check", func(b *bench) {
		event := b.about(ledger.KindCross, "f")
		event.Status, event.Other = accepted, b.put(forger, untrue).are(falsified).Hash
		b.forge(event)
	}},
	{"history that was not imported", FaultEntry, "must be imported", func(b *bench) {
		b.forge(b.about(ledger.KindVerdict, "f"), func(c *ledger.Change) { c.Kind = ledger.KindHistory })
	}},
	{"an unknown kind", FaultEntry, "unknown kind", func(b *bench) {
		b.forge(b.about(ledger.KindVerdict, "f"), func(c *ledger.Change) { c.Kind = "note" })
	}},
}

func TestAuditCatchesSignedForgeries(t *testing.T) {
	t.Parallel()
	for _, tampering := range tamperings {
		t.Run(tampering.name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, rule("f", ownedBy(keyed(1))), rule("strict", on(policy.ForbidFalsified)),
				rule("separate", on(policy.RequireSeparation)), rule("sure", on(policy.RequireProven)))
			b.put(keyed(1), "(data Flag [] (Allow) (Deny))"+defn("f", "(+ x 1)", "(<= x (f x))")).are(accepted, accepted)
			tampering.forge(b)
			findings := b.audit(AuditOptions{}).Findings
			if !slices.ContainsFunc(findings, func(f gitjournal.Finding) bool {
				return f.Fault == tampering.fault && strings.Contains(f.Problem, tampering.problem)
			}) || findings[0].Seq != b.head() {
				t.Errorf("want a %s finding on entry %d alone, with %q; got %v", tampering.fault, b.head(), tampering.problem, findings)
			}
			needsVerdicts := tampering.fault == FaultVerdict || tampering.fault == FaultUnchecked
			wantEqual(t, "a quick audit passes", len(b.audit(AuditOptions{Quick: true}).Findings) == 0, needsVerdicts)
			b.readEverything()
		})
	}
}

// readEverything may meet errors in a forged store, but must not crash.
func (b *bench) readEverything() {
	view, ctx := b.view(), b.t.Context()
	for _, name := range []string{"f", "g", "sure", "Flag"} {
		_, _ = view.Get(name)
		_, _ = view.Explain(name)
		_, _ = view.Export(name)
		_, _ = view.Find(ctx, name)
		_, _ = view.Dependents(ctx, name)
		_, _ = view.Context(ctx, []string{name}, 0)
		_, _ = view.Diff(name, "f")
		_, _, _ = view.Log(LogQuery{Name: name})
		_, _ = b.As(Caller{ReadOnly: ErrReadOnly}).Verify(ctx, Selection{Refs: []string{name}})
	}
	_, _ = view.Outcome(b.head())
	_, _ = view.CheckPolicy(ctx, must(policy.Parse("", []byte(policyOf(rule("*", on(policy.ForbidFalsified)))))))
}

func TestDamagedRecordsAreErrors(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]forgery{
		"too many verdicts": replacing(ledger.ObjectsDir, ".json", `"properties": [`, `"properties": [{"tests": "falsified", "passed": 0},`),
		"the wrong kind":    replacing(ledger.ObjectsDir, ".json", `"func"`, `"data"`),
		"no JSON":           replacing(ledger.NamesDir, ".json", "}", ""),
	} {
		b := newBench(t)
		b.put(forger, defn("f", "(+ x 1)", grows)).are(accepted)
		b.forge(b.submission(forger, honest), damage)
		_, err := b.view().Get("g")
		if wantError(t, err, "is damaged"); len(b.audit(AuditOptions{}).Findings) == 0 {
			t.Errorf("%s: the audit passes", name)
		}
		b.readEverything()
	}
}

func TestAuditGoesOnAfterAFinding(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.forge(b.submission(forger, honest), writing("extra", []byte("x")))
	b.put(keyed(1), defn("f", "x")).are(accepted)
	between := b.view().Checkpoint()
	lying(untrue, func(v *ledger.Verdicts) { v.Props[0].Passed++ })(b)

	report := b.audit(AuditOptions{})
	if len(report.Findings) != 2 || report.Findings[0].Seq != 1 || report.Findings[1].Seq != 3 {
		t.Errorf("got %v, want findings on entries 1 and 3", report.Findings)
	}
	wantEqual(t, "signed and vouched", [2]uint64{report.AuthorSigned, report.StoreVouched}, [2]uint64{1, 2})
	report = b.audit(AuditOptions{VerifyOptions: gitjournal.VerifyOptions{Since: &between}})
	wantEqual(t, "entries and findings since", [2]int{int(report.Entries), len(report.Findings)}, [2]int{1, 1})
}

func TestAuditByLaterAnalyses(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	// What weaker analyses could have recorded in good faith.
	lying(defn("missed", "x", "(not (== (f x) 4711))"), func(v *ledger.Verdicts) {
		v.Props[0], v.Termination = ledger.PropVerdict{Outcome: proptest.Passed, Passed: proptest.Cases}, total.Unknown
	})(b)
	later := func() *AuditReport {
		a := newAuditor()
		a.version++
		return must(a.audit(t.Context(), b.journal, AuditOptions{}))
	}
	if report := later(); len(report.Findings) != 0 || len(report.Notes) != 2 {
		t.Errorf("got the findings %v and the notes %v, want two notes", report.Findings, report.Notes)
	}
	wantEqual(t, "findings by the same version", len(b.audit(AuditOptions{}).Findings), 1)

	// No version excuses a lie about the standard cases or the standard mutants.
	lying(untrue, func(v *ledger.Verdicts) { v.Props[0].Outcome = proptest.Passed })(b)
	lying(honest, func(v *ledger.Verdicts) { v.Score.Killed++ })(b)
	wantEqual(t, "findings by a later version", len(later().Findings), 2)
}

func TestAuditWithoutSolver(t *testing.T) {
	needSolver(t)
	b := newBench(t)
	b.put(forger, honest+defn("down", "(if (<= x 0) 0 (f (- x 1)))")).are(accepted, accepted)
	b.prove(forger, "g")
	hideSolver(t)
	findings := b.audit(AuditOptions{}).Findings
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f gitjournal.Finding) bool {
		return f.Fault != FaultUnchecked || !strings.Contains(f.Problem, "z3")
	}) {
		t.Errorf("got %v, want only what went unchecked for want of z3", findings)
	}
	wantEqual(t, "findings of a quick audit", len(b.audit(AuditOptions{Quick: true}).Findings), 0)
}

func TestEntryCheckerGuardsReplication(t *testing.T) {
	t.Parallel()
	b := newBench(t, rule("g", on(policy.ForbidFalsified)))
	b.put(forger, honest).are(accepted)
	b.forge(b.submission(forger, untrue))
	refused, check := make([]bool, b.head()+1), EntryChecker()
	must(b.journal.Verify(t.Context(), gitjournal.VerifyOptions{}, func(at gitjournal.Step) {
		refused[at.Entry.Seq] = check(t.Context(), at) != nil
	}))
	if !slices.Equal(refused, []bool{false, false, false, true}) {
		t.Errorf("refused %v, want only the last entry", refused)
	}
}
