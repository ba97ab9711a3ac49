// Package storetest has helpers for the tests of a store and its parts: a [Bench] to work on, callers,
// and sources. Tests import it with a dot.
package storetest

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"oath/policy"
	"oath/policy/principal"
	"oath/store"
	"oath/store/audit"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/worker"
)

// The statuses of a submission.
const (
	Accepted  = ledger.StatusAccepted
	Falsified = ledger.StatusFalsified
	Rejected  = ledger.StatusRejected
	Blocked   = ledger.StatusBlocked
	Pending   = ledger.StatusPending
)

// Patient is a budget that no easy proof exceeds, however busy the machine.
var Patient = store.ProveOptions{Timeout: 2 * time.Minute}

// Must panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// NeedSolver skips the test if z3 is not installed.
func NeedSolver(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("z3"); err != nil && os.Getenv("OATH_Z3") == "" {
		t.Skip("z3 is not installed")
	}
}

// HideSolver affects the stores that first look for z3 after it.
func HideSolver(t *testing.T) { t.Setenv("OATH_Z3", filepath.Join(t.TempDir(), "no-z3")) }

// Bench is a store in a folder of its own. Unless it is marked as forged, it must
// pass a full audit when its test ends.
type Bench struct {
	*store.Store
	T      *testing.T
	Dir    string
	Forged bool
}

// NewBench returns a new store, under a policy of the rules if there are any.
func NewBench(t *testing.T, rules ...string) *Bench {
	t.Helper()
	b := &Bench{T: t, Dir: filepath.Join(t.TempDir(), "store.git")}
	b.Store = b.Reopen()
	t.Cleanup(func() {
		if b.Forged {
			return
		}
		if findings := b.Audit(audit.Options{}).Findings; len(findings) > 0 {
			t.Errorf("an honest store fails its audit: %v", findings)
		}
	})
	if len(rules) > 0 {
		b.SetRules(rules...)
	}
	return b
}

// Reopen opens the bench's folder once more, as another process would.
func (b *Bench) Reopen() *store.Store {
	b.T.Helper()
	s, err := store.Create(b.Dir, store.Options{})
	b.Check(err)
	b.T.Cleanup(func() { b.Check(s.Close()) })
	return s
}

// Check ends the test on an error.
func (b *Bench) Check(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

// SetRules edits policy.json to have these rules.
func (b *Bench) SetRules(rules ...string) { b.WritePolicy(PolicyOf(rules...)) }

// WritePolicy edits policy.json.
func (b *Bench) WritePolicy(text string) {
	b.T.Helper()
	b.Check(os.WriteFile(store.PolicyFile(b.Dir), []byte(text), 0o644))
}

// Now returns the present view.
func (b *Bench) Now() *store.View {
	b.T.Helper()
	view, err := b.View()
	b.Check(err)
	return view
}

// Tip looks at the journal behind the store's back.
func (b *Bench) Tip() history.Snapshot { return Must(history.Tip(b.Journal())) }

// Scope returns a reader of the tip that shares no cache with the store.
func (b *Bench) Scope() *defs.Reader {
	return defs.NewCache(b.Journal(), history.Snapshot.SomeNames).In(b.Tip())
}

// LocalPath returns the place of a file that is not part of the history.
func (b *Bench) LocalPath(file string) string { return filepath.Join(b.Dir, "oath", file) }

// Head returns the number of the last entry.
func (b *Bench) Head() uint64 { return b.Now().Checkpoint().Seq }

// Holds returns the zero hash for a name that is unbound.
func (b *Bench) Holds(name string) core.Hash {
	hash, _ := Must(b.Tip().Name(name)).Head()
	return hash
}

// Explain is View.Explain, and must succeed.
func (b *Bench) Explain(ref string) *store.Explanation {
	b.T.Helper()
	explanation, err := b.Now().Explain(ref)
	b.Check(err)
	return explanation
}

// Log is View.Log, and must succeed.
func (b *Bench) Log(q store.LogQuery) []store.Event {
	b.T.Helper()
	events, _, err := b.Now().Log(q)
	b.Check(err)
	return events
}

// Audit is audit.Run, and must succeed.
func (b *Bench) Audit(opts audit.Options) *audit.Report {
	b.T.Helper()
	report, err := audit.Run(context.WithoutCancel(b.T.Context()), b.Journal(), opts)
	b.Check(err)
	return report
}

// Outcomes are the reports on one submission.
type Outcomes struct {
	T       *testing.T
	Reports []store.Report
}

// Outcomes takes the results of a submission that must not fail.
func (b *Bench) Outcomes(reports []store.Report, err error) Outcomes {
	b.T.Helper()
	b.Check(err)
	return Outcomes{b.T, reports}
}

// Put submits source.
func (b *Bench) Put(by store.Caller, source string) Outcomes {
	b.T.Helper()
	return b.Outcomes(b.As(by).Put(b.T.Context(), store.Submission{Source: source}))
}

// Propose submits one spec, which must be accepted.
func (b *Bench) Propose(by store.Caller, source string) store.Report {
	b.T.Helper()
	return b.Outcomes(b.As(by).Propose(b.T.Context(), store.Submission{Source: source})).Are(Accepted)
}

// Are demands these statuses, and returns the last report.
func (o Outcomes) Are(want ...ledger.Status) store.Report {
	o.T.Helper()
	if !slices.EqualFunc(o.Reports, want, func(r store.Report, status ledger.Status) bool { return r.Status == status }) {
		o.T.Fatalf("want %v, got %+v", want, o.Reports)
	}
	return o.Reports[len(o.Reports)-1]
}

// BlockedBy demands one report, blocked on these grounds.
func (o Outcomes) BlockedBy(grounds ...policy.Rule) store.Report {
	o.T.Helper()
	report := o.Are(Blocked)
	if !slices.Equal(report.Grounds, grounds) {
		o.T.Fatalf("blocked by %v, want %v: %s", report.Grounds, grounds, report.Error)
	}
	return report
}

// Prove searches patiently, and must not fail.
func (b *Bench) Prove(by store.Caller, refs ...string) []store.Proofs {
	b.T.Helper()
	proofs, err := b.As(by).Prove(b.T.Context(), store.Selection{Refs: refs}, Patient)
	b.Check(err)
	return proofs
}

// Settle settles every pending entry.
func (b *Bench) Settle() Outcomes {
	b.T.Helper()
	var settled []store.Report
	err := worker.Run(b.T.Context(), b.Store, worker.Options{ProveOptions: Patient, Once: true, Settled: func(r store.Report) { settled = append(settled, r) }})
	return b.Outcomes(settled, err)
}

// WantError demands an error whose text has part in it.
func WantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got the error %v, want one with %q", err, part)
	}
}

// WantEqual reports a difference, and lets the test go on.
func WantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// ProvenBench returns a new store that requires proofs of the names that match pattern.
func ProvenBench(t *testing.T, pattern string) *Bench {
	NeedSolver(t)
	return NewBench(t, Rule(pattern, On(policy.RequireProven)))
}

// WantPolicy demands that the file and the journal have this text, after so many policy entries.
func (b *Bench) WantPolicy(text string, edits int) {
	b.T.Helper()
	WantEqual(b.T, "the journal's policy", string(Must(b.Tip().Policy())), text)
	WantEqual(b.T, "the file", string(Must(os.ReadFile(store.PolicyFile(b.Dir)))), text)
	for _, event := range b.Log(store.LogQuery{}) {
		if event.Kind == ledger.KindPolicy {
			edits--
		}
	}
	WantEqual(b.T, "policy entries missing", edits, 0)
}

// Local is a self-reported author, whom the operator knows.
func Local(author string) store.Caller {
	return store.Caller{Principal: Must(principal.FromAuthor(author)), Vouched: true}
}

// Token is the bearer of a token.
func Token(label string) store.Caller {
	return store.Caller{Principal: Must(principal.FromToken(label))}
}

// Keyed signs with the key that seed stands for.
func Keyed(seed byte) store.Caller {
	signer := principal.NewSigner(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
	return store.Caller{Principal: principal.FromKey(signer.Key()), Signer: signer}
}

// Delegate returns the bearer of a token that issuer has minted for some names.
func (b *Bench) Delegate(issuer store.Caller, names ...string) store.Caller {
	b.T.Helper()
	_, grant, err := principal.Mint(issuer.Signer, principal.Grant{
		Label: "agent", Store: b.Now().Checkpoint().Store, Expires: time.Now().Add(time.Hour), Names: names, Write: true})
	b.Check(err)
	return store.Caller{Principal: grant.Principal(), Covers: grant.Covers}
}
