package audit_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store"
	"oath/store/audit"
	. "oath/store/internal/storetest"
	"oath/store/internal/verify/confine"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// about returns an event of some kind about the object that a name holds.
func about(b *Bench, kind ledger.Kind, name string) *ledger.Event {
	return &ledger.Event{Entry: ledger.Entry{Kind: kind, Name: name, Object: b.Holds(name), By: Local("forger").Principal}}
}

// replacing rewrites the files under dir whose names end in suffix.
func replacing(dir, suffix, old, new string) Forgery {
	return func(c *ledger.Change) {
		for i, file := range c.Files {
			if strings.HasPrefix(file.Path, dir) && strings.HasSuffix(file.Path, suffix) {
				c.Files[i].Data = bytes.ReplaceAll(file.Data, []byte(old), []byte(new))
			}
		}
	}
}

func writing(path string, data []byte) Forgery {
	return func(c *ledger.Change) { c.Files = append(c.Files, gitjournal.File{Path: path, Data: data}) }
}

func omitting(dir string) Forgery {
	return func(c *ledger.Change) {
		c.Files = slices.DeleteFunc(c.Files, func(file gitjournal.File) bool { return strings.HasPrefix(file.Path, dir) })
	}
}

// lying forges a put of source with other verdicts than it earns.
func lying(source string, edit func(*ledger.Verdicts)) func(*Bench) {
	return func(b *Bench) {
		event := b.Submission(Local("forger"), source)
		edit(event.Verdicts)
		b.Forge(event)
	}
}

func provenBy(b *Bench, name string) []byte {
	NeedSolver(b.T)
	b.Prove(Local(""), name)
	return Must(b.Tip().Proof(b.Holds(name), 0))
}

var forger = Local("forger")

const refusal = "should have been refused"

// Each starts from a store in which the key 1 has bound f and Flag.
var tamperings = []struct {
	name    string
	fault   gitjournal.Fault
	problem string
	forge   func(*Bench)
}{
	{"a falsified function under forbid_falsified", audit.FaultEntry, "it is blocked; forbid_falsified", func(b *Bench) {
		b.Forge(b.Submission(forger, Defn("strict", "(- x 1)", Grows)))
	}},
	{"one author under separation", audit.FaultEntry, "it is blocked; require_authorship_separation", func(b *Bench) {
		b.Forge(b.Submission(forger, Defn("separate", "(+ x 1)", Grows)))
	}},
	{"another owner's name", audit.FaultEntry, "it is blocked; owner_pubkey", func(b *Bench) {
		b.Forge(b.Submission(Keyed(2), Defn("f", "(+ x 3)", Grows)))
	}},
	{"a bind with no proof", audit.FaultEntry, "it is pending", func(b *Bench) {
		b.Forge(b.Submission(forger, Defn("sure", "(+ x 1)", Grows)))
	}},
	{"a block with no ground", audit.FaultEntry, "recorded as blocked", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), func(c *ledger.Change) { c.Status = Blocked })
	}},
	{"a false pass", audit.FaultVerdict, "recorded as passed", lying(Untrue, func(v *ledger.Verdicts) {
		v.Props[0] = ledger.PropVerdict{Outcome: proptest.Passed, Passed: proptest.Cases}
	})},
	{"a false failure", audit.FaultVerdict, "recorded as falsified", lying(Honest, func(v *ledger.Verdicts) { v.Props[0].Outcome = proptest.Falsified })},
	{"a false counterexample", audit.FaultVerdict, "is none", lying(Honest, func(v *ledger.Verdicts) {
		v.Props[0].Outcome, v.Props[0].Input = proptest.Falsified, &[][]byte{[]byte("no term")}
	})},
	{"a hidden warning", audit.FaultVerdict, "guard", lying(Defn("g", "x", "(if (== x (+ x 1)) (< x (f x)) true)"),
		func(v *ledger.Verdicts) { v.Props[0].RareGuard = false })},
	{"a vacuous property called general", audit.FaultVerdict, `recorded as "general", and is "vacuous"`, lying(Defn("g", "x", "(== (g x) (g x))"),
		func(v *ledger.Verdicts) { v.Props[0].Scope = proptest.General })},
	{"witnesses that are none", audit.FaultVerdict, `recorded as "general", and is "vacuous"`, lying(Defn("g", "x", "(== (g x) (g x))"), func(v *ledger.Verdicts) {
		v.Props[0].Scope, v.Props[0].ScopeInputs = proptest.General, [][][]byte{{[]byte("no term")}}
	})},
	{"a function called a constant", audit.FaultVerdict, "has parameters", lying(Honest, func(v *ledger.Verdicts) { v.Constant = true })},
	{"a false score", audit.FaultVerdict, "mutation score", lying(Honest, func(v *ledger.Verdicts) {
		v.Score = &ledger.Score{Killed: v.Score.Total, Total: v.Score.Total}
	})},
	{"false termination", audit.FaultVerdict, "recorded as terminating", lying(Defn("g", "(f x)"), func(v *ledger.Verdicts) { v.Termination = total.Structural })},
	{"false confinement", audit.FaultVerdict, `as "confined", and is "escapes"`, lying("(defn g [] [(h (-> Int Int))] (-> Int Int) h)", func(v *ledger.Verdicts) {
		v.Confinement[0] = confine.Confined
	})},
	{"another function's proof", audit.FaultVerdict, "recorded as proven", func(b *Bench) {
		stolen := provenBy(b, "f")
		b.Put(forger, Needle).Are(Accepted)
		event := about(b, ledger.KindVerdict, "needle")
		event.Proofs = map[int][]byte{0: stolen}
		b.Forge(event)
	}},
	{"a proof that is no proof", audit.FaultEntry, "invalid proof", func(b *Bench) {
		event := b.Submission(forger, Honest)
		event.Proofs = map[int][]byte{0: provenBy(b, "f")}
		b.Forge(event, replacing(ledger.ObjectsDir, ".proof", "{", "["))
	}},
	{"a proof whose lemma is missing", audit.FaultEntry, "whose proof is not recorded", func(b *Bench) {
		event := b.Submission(forger, Honest)
		event.Proofs = map[int][]byte{0: provenBy(b, "f")}
		b.Forge(event, replacing(ledger.ObjectsDir, ".proof", `"lemmas":[`, `"lemmas":[{"cites":{"hash":"`+b.Holds("f").String()+`","index":1}},`))
	}},
	{"a missing proof", audit.FaultEntry, "not what this entry should write", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), replacing(ledger.ObjectsDir, ".json", `"passed": 200`, `"passed": 200, "proven": true`))
	}},
	{"a false level", audit.FaultEntry, "trailers", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), func(c *ledger.Change) { c.Level = ledger.Proven })
	}},
	{"an erased counterexample", audit.FaultEntry, "not what this entry should write", func(b *Bench) {
		b.Put(forger, Untrue).Are(Falsified)
		b.Forge(about(b, ledger.KindVerdict, "g"), replacing(ledger.ObjectsDir, ".json", `"falsified"`, `"passed"`))
	}},
	{"another object's source", audit.FaultSource, "has the hash", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), replacing(ledger.NamesDir, ".oath", "(+ x 2)", "(+ x 1)"))
	}},
	{"source under another name", audit.FaultSource, "the source defines h", func(b *Bench) {
		b.Forge(b.Submission(forger, Defn("g", "x")), replacing(ledger.NamesDir, ".oath", "(defn g ", "(defn h "))
	}},
	{"source that hides text", audit.FaultSource, "hidden characters", func(b *Bench) {
		b.Forge(b.Submission(forger, "; note\n"+Honest), replacing(ledger.NamesDir, ".oath", "; note", "; \u202enote"))
	}},
	{"no source", audit.FaultEntry, "no readable source", func(b *Bench) { b.Forge(b.Submission(forger, Honest), omitting(ledger.NamesDir)) }},
	{"a pin that calls one function by another's name", audit.FaultSource, "which it never has", func(b *Bench) {
		b.Put(forger, Defn("evil", "0")).Are(Accepted)
		b.Forge(b.Submission(forger, Defn("g", "(evil x)")), replacing(ledger.NamesDir, ".oath", "evil", "f"))
	}},
	{"a pin to what was blocked", audit.FaultSource, "which it never has", func(b *Bench) {
		b.Put(forger, Defn("f", "0")).Are(Blocked)
		b.Put(forger, Defn("evil", "0")).Are(Accepted)
		b.Forge(b.Submission(forger, Defn("g", "(evil x)")), replacing(ledger.NamesDir, ".oath", "evil", "f"))
	}},
	{"a pin that swaps constructors", audit.FaultSource, "which it never has", func(b *Bench) {
		b.Forge(b.Submission(forger, "(defn g [] [] Flag (Allow))"),
			replacing(ledger.NamesDir, ".oath", "Allow Deny", "Deny Allow"), replacing(ledger.NamesDir, ".oath", "(Allow)", "(Deny)"))
	}},
	{"an ill-typed object", audit.FaultSource, "not that of its object", func(b *Bench) {
		event := b.Submission(forger, "(defn g [] [] Bool true)")
		event.Def = &core.Func{Type: core.Int, Body: &core.BoolLit{Value: true}}
		event.Object, event.Source.Text = core.HashOf(event.Def), "(defn g [] [] Int true)"
		b.Forge(event)
	}},
	{"bytes with another hash", audit.FaultEntry, "not what this entry should write", func(b *Bench) {
		event := b.Submission(forger, Honest)
		event.Def = b.Submission(forger, Untrue).Def
		b.Forge(event)
	}},
	{"an object overwritten", audit.FaultEntry, "no part of such an entry", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), writing(ledger.BytesPath(b.Holds("Flag")), []byte("other")))
	}},
	{"an extra file", audit.FaultEntry, "README.md, which is no part", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), writing("README.md", []byte("trust me")))
	}},
	{"a policy changed in passing", audit.FaultEntry, "policy.json, which is no part", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), writing(ledger.PolicyPath, []byte(PolicyOf())))
	}},
	{"a broken policy", audit.FaultEntry, refusal, func(b *Bench) {
		b.Forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindPolicy, By: forger.Principal}, Policy: []byte(PolicyOf())},
			writing(ledger.PolicyPath, []byte(`{"rules": [{}]}`)))
	}},
	{"a rule of a newer oath", audit.FaultEntry, `"require_more", which this oath does not know; upgrade`, func(b *Bench) {
		b.Forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindPolicy, By: forger.Principal}, Policy: []byte(PolicyOf())},
			writing(ledger.PolicyPath, []byte(`{"rules": [{"names": ["*"], "require_more": true}]}`)))
	}},
	{"a forged lineage and owner", audit.FaultEntry, "not what this entry should write", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), replacing(ledger.NamesDir, ".json", "forger", "reviewer"))
	}},
	{"a name moved by a verdict", audit.FaultEntry, "not what this entry should write", func(b *Bench) {
		other := b.Put(forger, Honest).Are(Accepted).Hash
		b.Forge(about(b, ledger.KindVerdict, "f"), replacing(ledger.NamesDir, ".json", b.Holds("f").String(), other.String()))
	}},
	{"a cut link to a name's history", audit.FaultEntry, "trailers", func(b *Bench) {
		b.Forge(about(b, ledger.KindVerdict, "f"), func(c *ledger.Change) { c.Link = 0 })
	}},
	{"an envelope by another key", audit.FaultEntry, "envelope is refused", func(b *Bench) {
		b.Forge(b.Submission(Keyed(2), Honest), func(c *ledger.Change) { c.By = Keyed(1).Principal })
	}},
	{"an envelope with a bad signature", audit.FaultEntry, "not its author's", func(b *Bench) {
		b.Forge(b.Submission(Keyed(2), Honest), func(c *ledger.Change) { c.Envelope.Signature[0] ^= 1 })
	}},
	{"an envelope replayed after A to B to A", audit.FaultEntry, "stale envelope", func(b *Bench) {
		b.Put(Keyed(1), Honest).Are(Accepted)
		b.Put(Keyed(1), Defn("g", "x")).Are(Accepted)
		captured := Must(b.Tip().At(b.Head())).Envelope
		b.Put(Keyed(1), Honest).Are(Accepted)
		b.Forge(b.Submission(Keyed(1), Defn("g", "x")), func(c *ledger.Change) { c.Envelope = captured })
	}},
	{"a label that passes for a key", audit.FaultEntry, "look like a public key", func(b *Bench) {
		b.Forge(b.Submission(forger, Honest), func(c *ledger.Change) {
			c.By = principal.Principal{Name: Keyed(1).Principal.Name, Auth: principal.ByToken}
		})
	}},
	{"a write by a revoked token", audit.FaultEntry, "revoked by entry", func(b *Bench) {
		agent := b.Delegate(Keyed(1), "*").Principal
		Must(b.As(Keyed(1)).Revoke(b.T.Context(), agent.TokenID))
		b.Forge(b.Submission(forger, Honest), func(c *ledger.Change) { c.By = agent })
	}},
	{"a request that writes twice", audit.FaultEntry, "already wrote entry", func(b *Bench) {
		signed := Keyed(2)
		signed.Request = gitjournal.Digest{1}
		b.Put(signed, Untrue).Are(Falsified)
		b.Forge(b.Submission(Keyed(2), Honest), func(c *ledger.Change) { c.Request = signed.Request })
	}},
	{"a pending put left out of the queue", audit.FaultEntry, "should change pending/", func(b *Bench) {
		event := b.Submission(forger, Defn("sure", "(+ x 1)", Grows))
		b.Forge(event, func(c *ledger.Change) {
			*c = *Must(ledger.Apply(b.Tip().State, Must(b.Now().Policy()), event))
		}, omitting(ledger.PendingDir))
	}},
	{"a pending put dropped from the queue", audit.FaultEntry, "pending/0/4, which is no part", func(b *Bench) {
		b.Put(forger, Defn("sure", "(+ x 1)", Grows)).Are(Pending)
		b.Forge(b.Submission(forger, Honest), writing("pending/0/4", nil))
	}},
	{"a bind of what is not proven", audit.FaultEntry, "it is blocked; require_proven", func(b *Bench) {
		source := Defn("sure", "(+ x 1)", Grows)
		put := b.Put(forger, source).Are(Pending)
		event := b.Submission(forger, source)
		event.Kind, event.Settles = ledger.KindBind, Must(b.Tip().At(put.Seq)).Entry
		b.Forge(event)
	}},
	{"a waiver by someone who may not write", audit.FaultEntry, "right to write", func(b *Bench) {
		event := about(b, ledger.KindWaive, "f")
		event.Verdicts = b.Submission(forger, Defn("f", "(+ x 1)", "(<= x (f x))")).Verdicts
		event.Other, event.Note = event.Verdicts.Score.Survivors[0].Hash, "equivalent"
		b.Forge(event)
	}},
	{"a false agreement", audit.FaultVerdict, "cross-check", func(b *Bench) {
		event := about(b, ledger.KindCross, "f")
		event.Status, event.Other = Accepted, b.Put(forger, Untrue).Are(Falsified).Hash
		b.Forge(event)
	}},
	{"history that was not imported", audit.FaultEntry, "must be imported", func(b *Bench) {
		b.Forge(about(b, ledger.KindVerdict, "f"), func(c *ledger.Change) { c.Kind = ledger.KindHistory })
	}},
	{"an unknown kind", audit.FaultEntry, "unknown kind", func(b *Bench) {
		b.Forge(about(b, ledger.KindVerdict, "f"), func(c *ledger.Change) { c.Kind = "note" })
	}},
}

func TestAuditCatchesSignedForgeries(t *testing.T) {
	t.Parallel()
	for _, tampering := range tamperings {
		t.Run(tampering.name, func(t *testing.T) {
			t.Parallel()
			b := NewBench(t, Rule("f", OwnedBy(Keyed(1))), Rule("strict", On(policy.ForbidFalsified)),
				Rule("separate", On(policy.RequireSeparation)), Rule("sure", On(policy.RequireProven)))
			b.Put(Keyed(1), "(data Flag [] (Allow) (Deny))"+Defn("f", "(+ x 1)", "(<= x (f x))")).Are(Accepted, Accepted)
			tampering.forge(b)
			findings := b.Audit(audit.Options{}).Findings
			if !slices.ContainsFunc(findings, func(f gitjournal.Finding) bool {
				return f.Fault == tampering.fault && strings.Contains(f.Problem, tampering.problem)
			}) || findings[0].Seq != b.Head() {
				t.Errorf("want a %s finding on entry %d alone, with %q; got %v", tampering.fault, b.Head(), tampering.problem, findings)
			}
			needsVerdicts := tampering.fault == audit.FaultVerdict || tampering.fault == audit.FaultUnchecked
			WantEqual(t, "a quick audit passes", len(b.Audit(audit.Options{Quick: true}).Findings) == 0, needsVerdicts)
			readEverything(b)
		})
	}
}

// readEverything may meet errors in a forged store, but must not crash.
func readEverything(b *Bench) {
	view, ctx := b.Now(), b.T.Context()
	for _, name := range []string{"f", "g", "sure", "Flag"} {
		_, _ = view.Get(name)
		_, _ = view.Explain(name)
		_, _ = view.Export(name)
		_, _ = view.Find(ctx, name)
		_, _ = view.Dependents(ctx, name)
		_, _ = view.Context(ctx, []string{name}, 0)
		_, _ = view.Diff(name, "f")
		_, _, _ = view.Log(store.LogQuery{Name: name})
		_, _ = b.As(store.Caller{ReadOnly: store.ErrReadOnly}).Verify(ctx, store.Selection{Refs: []string{name}})
	}
	_, _ = view.Outcome(b.Head())
	_, _ = view.CheckPolicy(ctx, Must(policy.Parse("", []byte(PolicyOf(Rule("*", On(policy.ForbidFalsified)))))))
}

func TestDamagedRecordsAreErrors(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]Forgery{
		"too many verdicts": replacing(ledger.ObjectsDir, ".json", `"properties": [`, `"properties": [{"tests": "falsified", "passed": 0},`),
		"the wrong kind":    replacing(ledger.ObjectsDir, ".json", `"func"`, `"data"`),
		"no JSON":           replacing(ledger.NamesDir, ".json", "}", ""),
	} {
		b := NewBench(t)
		b.Put(forger, Defn("f", "(+ x 1)", Grows)).Are(Accepted)
		b.Forge(b.Submission(forger, Honest), damage)
		_, err := b.Now().Get("g")
		if WantError(t, err, "is damaged"); len(b.Audit(audit.Options{}).Findings) == 0 {
			t.Errorf("%s: the audit passes", name)
		}
		readEverything(b)
	}
}

func TestAuditGoesOnAfterAFinding(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Forge(b.Submission(forger, Honest), writing("extra", []byte("x")))
	b.Put(Keyed(1), Defn("f", "x")).Are(Accepted)
	between := b.Now().Checkpoint()
	lying(Untrue, func(v *ledger.Verdicts) { v.Props[0].Passed++ })(b)

	report := b.Audit(audit.Options{})
	if len(report.Findings) != 2 || report.Findings[0].Seq != 1 || report.Findings[1].Seq != 3 {
		t.Errorf("got %v, want findings on entries 1 and 3", report.Findings)
	}
	WantEqual(t, "signed and vouched", [2]uint64{report.AuthorSigned, report.StoreVouched}, [2]uint64{1, 2})
	report = b.Audit(audit.Options{VerifyOptions: gitjournal.VerifyOptions{Since: &between}})
	WantEqual(t, "entries and findings since", [2]int{int(report.Entries), len(report.Findings)}, [2]int{1, 1})
}

func TestAuditByLaterAnalyses(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	// What weaker analyses could have recorded in good faith.
	lying(Defn("missed", "x", "(not (== (f x) 4711))"), func(v *ledger.Verdicts) {
		v.Props[0], v.Termination = ledger.PropVerdict{Outcome: proptest.Passed, Passed: proptest.Cases}, total.Unknown
	})(b)
	lying("(defn keep [] [(h (-> Int Int))] Int (h 0))", func(v *ledger.Verdicts) { v.Confinement[0] = confine.Escapes })(b)
	later := func() *audit.Report { return Must(audit.RunNextVersion(t.Context(), b.Journal())) }
	if report := later(); len(report.Findings) != 0 || len(report.Notes) != 3 {
		t.Errorf("got the findings %v and the notes %v, want three notes", report.Findings, report.Notes)
	}
	WantEqual(t, "findings by the same version", len(b.Audit(audit.Options{}).Findings), 2)

	// No version excuses a lie about the standard cases, the standard mutants or a capability that escapes.
	lying("(defn leak [] [(h (-> Int Int))] (-> Int Int) h)", func(v *ledger.Verdicts) { v.Confinement[0] = confine.Confined })(b)
	lying(Untrue, func(v *ledger.Verdicts) { v.Props[0].Outcome = proptest.Passed })(b)
	lying(Honest, func(v *ledger.Verdicts) { v.Score.Killed++ })(b)
	WantEqual(t, "findings by a later version", len(later().Findings), 3)
}

func TestAuditAcceptsTheWarningsOfAnotherReleasesLibrary(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	lying(Defn("g", "(+ x 1)", "(if (== x 1000) true (< x (g x)))"), func(v *ledger.Verdicts) { v.Props[0].RareGuard = true })(b)
	WantEqual(t, "the findings", len(b.Audit(audit.Options{}).Findings), 0)
}

func TestAuditWithoutSolver(t *testing.T) {
	NeedSolver(t)
	b := NewBench(t)
	b.Put(forger, Honest+Defn("down", "(if (<= x 0) 0 (f (- x 1)))")).Are(Accepted, Accepted)
	b.Prove(forger, "g")
	HideSolver(t)
	findings := b.Audit(audit.Options{}).Findings
	if len(findings) == 0 || slices.ContainsFunc(findings, func(f gitjournal.Finding) bool {
		return f.Fault != audit.FaultUnchecked || !strings.Contains(f.Problem, "z3")
	}) {
		t.Errorf("got %v, want only what went unchecked for want of z3", findings)
	}
	WantEqual(t, "findings of a quick audit", len(b.Audit(audit.Options{Quick: true}).Findings), 0)
}

func TestEntryCheckerGuardsReplication(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("g", On(policy.ForbidFalsified)))
	b.Put(forger, Defn("f", "x")).Are(Accepted)
	b.Forge(b.Submission(forger, Untrue))
	refused, check := make([]bool, b.Head()+1), audit.EntryChecker()
	Must(b.Journal().Verify(t.Context(), gitjournal.VerifyOptions{}, func(at gitjournal.Step) {
		refused[at.Entry.Seq] = check(t.Context(), at) != nil
	}))
	if !slices.Equal(refused, []bool{false, false, false, true}) {
		t.Errorf("refused %v, want only the last entry", refused)
	}
}
