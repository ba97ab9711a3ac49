// Package audit checks a store's whole history, offline.
//
// Call [Folder] with the folder of a store or a clone. All is well if its [Report] has no findings.
// Folder remembers each good audit, so that the next notices a rollback or a replaced store. [Run]
// audits an open journal, and remembers nothing.
//
// An audit has three stages. The journal verifies the hash chain and the signatures. Then each entry
// is replayed: its source is elaborated, [ledger.Apply] is run on the state before it, and the result
// must equal the commit. Last, each recorded test, mutant and proof is run again. An entry needs only
// the states before and after it, so entries are checked in parallel.
//
// This package does not import package store, and trusts nothing that a store has loaded.
package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/internal/policyfile"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// The faults that an audit adds to those of the journal.
const (
	// FaultEntry: an entry does not follow from the state and the policy before it.
	FaultEntry gitjournal.Fault = "entry"
	// FaultSource: the readable source is not that of the object beside it.
	FaultSource gitjournal.Fault = "source"
	// FaultVerdict: a recorded verdict or proof does not hold.
	FaultVerdict gitjournal.Fault = "verdict"
	// FaultUnchecked: a verdict could not be checked.
	FaultUnchecked gitjournal.Fault = "unchecked"
)

// Options say how far to check, and what the auditor already believes.
type Options struct {
	gitjournal.VerifyOptions
	// Quick stops before the verdicts.
	Quick bool
	// Solver confirms the proofs and the termination verdicts.
	Solver Solver
	// Progress, if not nil, is called with the number of entries that are done. It may be called concurrently.
	Progress func(done uint64)
}

// Report is the outcome of an audit. All is well if it has no findings.
type Report struct {
	Head     gitjournal.Checkpoint `json:"head"`
	FirstKey principal.Key         `json:"first_key,omitzero"`
	Quick    bool                  `json:"quick"`
	// Solver is the one that was asked, and is empty in a quick audit.
	Solver  string `json:"solver,omitempty"`
	Entries uint64 `json:"entries"`
	// AuthorSigned counts the entries with a valid signature by their author. StoreVouched counts the
	// rest, for which only the store's signature says who wrote them.
	AuthorSigned uint64 `json:"author_signed"`
	StoreVouched uint64 `json:"store_vouched"`
	// Version1 counts the entries that were held only to the laxer rules of schema 1.
	Version1 uint64               `json:"version_1_entries"`
	Verdicts uint64               `json:"verdicts_rerun"`
	Proofs   uint64               `json:"proofs_replayed"`
	Findings []gitjournal.Finding `json:"findings"`
	// Notes say where this version finds more than was recorded, which is no fault.
	Notes []gitjournal.Finding `json:"notes"`
	// Ref is the git ref, or FETCH_HEAD, at which Head was found.
	Ref string `json:"ref"`
	// FirstUse says that no key was given or remembered, so the store's own key was taken on trust.
	// MemoryFile is the file that records the last good audit, if there was one.
	FirstUse   bool   `json:"-"`
	MemoryFile string `json:"-"`
}

// auditor holds what the checks of all entries share.
type auditor struct {
	defs     *defs.Cache
	policies policyfile.Cache
	engine   *analysis.Engine
	checker  *proof.Checker
	// version is that of the analyses that it runs.
	version int
	// fresh caches test results, as several entries may add to the record of one object.
	fresh *lru.Cache[analysed, *ledger.Verdicts]
}

// analysed is a function, and the version of the analyses that were run on it.
type analysed struct {
	hash    core.Hash
	version int
}

const verdictsKept = 4096

func newAuditor(solver smt.Solver) *auditor {
	fresh, _ := lru.New[analysed, *ledger.Verdicts](verdictsKept) // fails only for a size that is not positive
	cache := defs.NewCache(nil, history.Snapshot.SomeNames)
	engine := analysis.NewWith(cache, solver)
	return &auditor{defs: cache, engine: engine, checker: engine.Checker(), version: ledger.AnalysesVersion, fresh: fresh}
}

// Run audits a journal. A fault in the history is a finding in the report, and the audit goes on after
// it. An error means that the audit could not be completed. Run checks only what opts says, while
// Folder also compares with earlier audits.
func Run(ctx context.Context, journal *gitjournal.Journal, opts Options) (*Report, error) {
	// z3 is looked for only when it is needed. But an audit that asks for another solver must not pass without it.
	if opts.Solver != smt.Z3 && !opts.Quick {
		if _, err := opts.Solver.Version(); err != nil {
			return nil, err
		}
	}
	return newAuditor(opts.Solver).run(ctx, journal, opts)
}

func (a *auditor) run(ctx context.Context, journal *gitjournal.Journal, opts Options) (_ *Report, err error) {
	defer func() { err = errors.Join(err, a.engine.Close()) }()
	report := &Report{Quick: opts.Quick}
	if !opts.Quick {
		report.Solver = opts.Solver.String()
	}
	var mu sync.Mutex
	var done atomic.Uint64
	verified, err := journal.Verify(ctx, opts.VerifyOptions, func(at gitjournal.Step) {
		if !at.Entry.Own() {
			a.defs.Reach(history.Of(at.After))
			check := a.checkEntry(at)
			if !opts.Quick && check.entry != nil {
				check.verdicts(ctx)
			}
			mu.Lock()
			report.add(check)
			mu.Unlock()
		}
		if opts.Progress != nil {
			opts.Progress(done.Add(1))
		}
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	report.Head, report.Findings = verified.Head, append(verified.Findings, report.Findings...)
	report.Ref = verified.Ref
	copy(report.FirstKey[:], verified.FirstKey)
	bySeq := func(a, b gitjournal.Finding) int { return cmp.Compare(a.Seq, b.Seq) }
	slices.SortStableFunc(report.Findings, bySeq)
	slices.SortStableFunc(report.Notes, bySeq)
	return report, nil
}

func (r *Report) add(c *entryCheck) {
	r.Entries++
	if c.entry != nil && c.entry.Schema == 1 {
		r.Version1++
	}
	if c.entry != nil && c.entry.Envelope != nil && len(c.findings) == 0 {
		r.AuthorSigned++
	} else {
		r.StoreVouched++
	}
	r.Verdicts, r.Proofs = r.Verdicts+c.rerun, r.Proofs+c.replayed
	r.Findings, r.Notes = append(r.Findings, c.findings...), append(r.Notes, c.notes...)
}

// EntryChecker returns a function for gitjournal.Options.Check, which gives each fetched entry a quick audit.
func EntryChecker() func(context.Context, gitjournal.Step) error {
	checker := sync.OnceValue(func() *auditor { return newAuditor(smt.Z3) })
	return func(_ context.Context, at gitjournal.Step) (err error) {
		if at.Entry.Own() {
			return nil
		}
		for _, finding := range checker().checkEntry(at).findings {
			err = errors.Join(err, errors.New(finding.Problem))
		}
		return err
	}
}

// Solver is a program that confirms proofs. Its zero value is z3.
type Solver = smt.Solver

// The solvers.
const (
	Z3   = smt.Z3
	CVC5 = smt.CVC5
)

// ParseSolver reads "z3" or "cvc5".
func ParseSolver(name string) (Solver, error) { return smt.ParseSolver(name) }
