package store

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/ledger"
)

const (
	accepted  = ledger.StatusAccepted
	falsified = ledger.StatusFalsified
	rejected  = ledger.StatusRejected
	blocked   = ledger.StatusBlocked
	pending   = ledger.StatusPending
)

// patient is a budget that no easy proof exceeds, however busy the machine.
var patient = ProveOptions{Timeout: 2 * time.Minute}

// defn writes a function from Int to Int, called f in its body and laws. With no
// body it is a proposal.
func defn(name, body string, laws ...string) string {
	text := "(defn f [] [(x Int)] Int " + body
	for i, law := range laws {
		text += fmt.Sprintf("\n  (prop law%d [(x Int)] %s)", i, law)
	}
	return strings.NewReplacer("(defn f ", "(defn "+name+" ", "(f ", "("+name+" ").Replace(text) + ")\n"
}

const (
	grows = "(< x (f x))"
	// magnitude has one mutant that no law can kill.
	magnitude, magnitudeLaw = "(if (< x 0) (- 0 x) x)", "(and (<= 0 (f x)) (or (== (f x) x) (== (+ (f x) x) 0)))"
	// needle is false, at inputs that testing does not find.
	needle = `(defn needle [] [(x Int) (y Int)] Bool (and (== (+ (* 37 x) (* 11 y)) 1445022) (== (- (* 7 y) (* 5 x)) 693508))
  (prop never [(x Int) (y Int)] (not (needle x y))))`
	// lemmaAndUser has a proof that needs another function's property.
	lemmaAndUser = `(data Nat [] (Z) (S Nat))
(defn size [] [(n Nat)] Int (match n ((Z) 0) ((S m) (+ 1 (size m)))) (prop counts [(n Nat)] (<= 0 (size n))))
` + user
	user = `(defn bigger [] [(n Nat)] Int (+ 1 (size n)) (prop positive [(n Nat)] (< 0 (bigger n))))`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func local(author string) Caller {
	return Caller{Principal: must(principal.FromAuthor(author)), Vouched: true}
}

func token(label string) Caller { return Caller{Principal: must(principal.FromToken(label))} }

func keyed(seed byte) Caller {
	signer := principal.NewSigner(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	return Caller{Principal: principal.FromKey(signer.Key()), Signer: signer}
}

func (b *bench) delegate(issuer Caller, names ...string) Caller {
	b.t.Helper()
	_, grant, err := principal.Mint(issuer.Signer, principal.Grant{
		Label: "agent", Store: b.view().Checkpoint().Store, Expires: time.Now().Add(time.Hour), Names: names, Write: true})
	b.check(err)
	return Caller{Principal: grant.Principal(), Covers: grant.Covers}
}

func needSolver(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("z3"); err != nil && os.Getenv("OATH_Z3") == "" {
		t.Skip("z3 is not installed")
	}
}

// hideSolver affects the stores that first look for z3 after it.
func hideSolver(t *testing.T) { t.Setenv("OATH_Z3", filepath.Join(t.TempDir(), "no-z3")) }

// bench is a store in a folder of its own. Unless it is marked as forged, it must
// pass a full audit when its test ends.
type bench struct {
	*Store
	t      *testing.T
	dir    string
	forged bool
}

func newBench(t *testing.T, rules ...string) *bench {
	t.Helper()
	b := &bench{t: t, dir: filepath.Join(t.TempDir(), "store.git")}
	b.Store = b.open()
	t.Cleanup(func() {
		if b.forged {
			return
		}
		if findings := b.audit(AuditOptions{}).Findings; len(findings) > 0 {
			t.Errorf("an honest store fails its audit: %v", findings)
		}
	})
	if len(rules) > 0 {
		b.setRules(rules...)
	}
	return b
}

// open opens the bench's folder once more, as another process would.
func (b *bench) open() *Store {
	b.t.Helper()
	s, err := Create(b.dir, Options{})
	b.check(err)
	b.t.Cleanup(func() { b.check(s.Close()) })
	return s
}

func (b *bench) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func rule(pattern string, fields ...string) string {
	return fmt.Sprintf(`{"names": [%q], %s}`, pattern, strings.Join(fields, ", "))
}

func on(name policy.Rule) string { return fmt.Sprintf("%q: true", name) }

func ownedBy(owner Caller) string { return fmt.Sprintf(`"owner_pubkey": %q`, owner.Principal.Name) }

func policyOf(rules ...string) string { return `{"rules": [` + strings.Join(rules, ", ") + "]}\n" }

func (b *bench) setRules(rules ...string) { b.writePolicy(policyOf(rules...)) }

func (b *bench) writePolicy(text string) {
	b.t.Helper()
	b.check(os.WriteFile(PolicyFile(b.dir), []byte(text), 0o644))
}

func (b *bench) view() *View {
	b.t.Helper()
	view, err := b.View()
	b.check(err)
	return view
}

func (b *bench) head() uint64 { return b.view().Checkpoint().Seq }

// holds returns the zero hash for a name that is unbound.
func (b *bench) holds(name string) core.Hash {
	hash, _ := must(b.view().state.Name(name)).Head()
	return hash
}

func (b *bench) explain(ref string) *Explanation {
	b.t.Helper()
	explanation, err := b.view().Explain(ref)
	b.check(err)
	return explanation
}

func (b *bench) log(q LogQuery) []Event {
	b.t.Helper()
	events, _, err := b.view().Log(q)
	b.check(err)
	return events
}

func (b *bench) audit(opts AuditOptions) *AuditReport {
	b.t.Helper()
	report, err := Audit(context.WithoutCancel(b.t.Context()), b.journal, opts)
	b.check(err)
	return report
}

// outcomes are the reports on one submission.
type outcomes struct {
	t       *testing.T
	reports []Report
}

func (b *bench) outcomes(reports []Report, err error) outcomes {
	b.t.Helper()
	b.check(err)
	return outcomes{b.t, reports}
}

func (b *bench) put(by Caller, source string) outcomes {
	b.t.Helper()
	return b.outcomes(b.As(by).Put(b.t.Context(), Submission{Source: source}))
}

func (b *bench) propose(by Caller, source string) Report {
	b.t.Helper()
	return b.outcomes(b.As(by).Propose(b.t.Context(), Submission{Source: source})).are(accepted)
}

// are returns the last report.
func (o outcomes) are(want ...ledger.Status) Report {
	o.t.Helper()
	if !slices.EqualFunc(o.reports, want, func(r Report, status ledger.Status) bool { return r.Status == status }) {
		o.t.Fatalf("want %v, got %+v", want, o.reports)
	}
	return o.reports[len(o.reports)-1]
}

func (o outcomes) blockedBy(grounds ...policy.Rule) Report {
	o.t.Helper()
	report := o.are(blocked)
	if !slices.Equal(report.Grounds, grounds) {
		o.t.Fatalf("blocked by %v, want %v: %s", report.Grounds, grounds, report.Error)
	}
	return report
}

func (b *bench) prove(by Caller, refs ...string) []Proofs {
	b.t.Helper()
	proofs, err := b.As(by).Prove(b.t.Context(), Selection{Refs: refs}, patient)
	b.check(err)
	return proofs
}

// work settles every pending entry.
func (b *bench) work() outcomes {
	b.t.Helper()
	var settled []Report
	err := b.Work(b.t.Context(), WorkOptions{ProveOptions: patient, Once: true, Settled: func(r Report) { settled = append(settled, r) }})
	return b.outcomes(settled, err)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
