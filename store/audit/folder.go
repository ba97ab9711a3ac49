package audit

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"oath/gitjournal"
	"oath/store/internal/verify/smt"
)

var (
	// ErrNotRemembered is returned, with the report, if an audit passed but its head could not be saved.
	ErrNotRemembered = errors.New("the head cannot be remembered, so the next audit would miss a rollback")

	errMissingEntry = errors.New("the history has no such entry, so it was rolled back or forked, or this is another store")
)

// A Request says how to audit a folder. The zero value checks everything.
type Request struct {
	// Home keeps the audited heads. The default is gitjournal.Home.
	Home string
	// Ref is audited in place of the journal's branch.
	Ref string
	// Trust requires that one of these keys signed an entry. It replaces the remembered key.
	Trust []ed25519.PublicKey
	// Head, a commit id or a digest, is an entry that the history must hold.
	Head string
	// OnlyNew leaves out the entries up to the last good audit that was as thorough.
	// Unless Ref is set, it takes in what git fetch has brought.
	OnlyNew bool
	// Since is OnlyNew from the entry with this commit id or digest.
	Since string
	// Quick, Solver and Progress are those of Options.
	Quick    bool
	Solver   smt.Solver
	Progress func(done uint64)
}

// Folder audits the store or clone in dir as Run does. It also checks that the store has the key and
// the head that the last good audit saw, so that it notices a rollback, a fork or a replaced store. If
// there is no finding, it saves the present key and head for the next audit.
func Folder(ctx context.Context, dir string, request Request) (_ *Report, err error) {
	if request.Home == "" {
		if request.Home, err = gitjournal.Home(); err != nil {
			return nil, err
		}
	}
	journal, err := gitjournal.Open(dir, gitjournal.Options{Ref: request.Ref})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(journal.Close(), err) }()

	// Each kind of audit has its own record of how far it got. A quick audit does not check verdicts, so a
	// later full one must not skip its entries. The same goes for an audit with another solver.
	ofKind := request.Home
	if !request.Quick && request.Solver != smt.Z3 {
		ofKind = filepath.Join(request.Home, request.Solver.String()+"-audits")
	} else if !request.Quick {
		ofKind = filepath.Join(request.Home, "full-audits")
	}
	last, lastErr := journal.LastAudit(request.Home)
	lastOfKind, ofKindErr := journal.LastAudit(ofKind)
	if err := errors.Join(lastErr, ofKindErr); err != nil {
		return nil, err
	}
	opts := Options{Quick: request.Quick, Solver: request.Solver, Progress: request.Progress}
	if opts.VerifyOptions, err = request.verifyOptions(journal, last, lastOfKind); err != nil {
		return nil, err
	}
	report, err := Run(ctx, journal, opts)
	if err != nil {
		return nil, err
	}
	if report.FirstUse = len(opts.Trust) == 0; last != nil {
		report.MemoryFile = last.File
	}
	if request.Head != "" {
		if _, err := find(journal, request.Head, opts.Fetched); errors.Is(err, errMissingEntry) {
			report.Findings = append(report.Findings, gitjournal.Finding{Seq: report.Head.Seq, Fault: gitjournal.FaultRollback, Problem: "the required head " + err.Error()})
		} else if err != nil && len(report.Findings) == 0 {
			return nil, fmt.Errorf("the required head: %w", err)
		}
	}
	if len(report.Findings) > 0 {
		return report, nil
	}
	verified := gitjournal.Report{Head: report.Head, FirstKey: report.FirstKey[:]}
	// Since may have skipped entries that no audit of this kind has covered. Do not record those as
	// audited, because builds and services rely on that record.
	if since := opts.Since; since != nil && (lastOfKind == nil || lastOfKind.Head.Store != since.Store || lastOfKind.Head.Seq < since.Seq) {
		ofKind = request.Home
	}
	if err := cmp.Or(journal.SaveAudit(request.Home, verified), journal.SaveAudit(ofKind, verified)); err != nil {
		return report, fmt.Errorf("%w; set OATH_HOME to a folder that can be written: %w", ErrNotRemembered, err)
	}
	return report, nil
}

// verifyOptions combines the request with the records of earlier audits. last is the latest of any
// kind, and lastOfKind the latest of this kind.
func (r Request) verifyOptions(journal *gitjournal.Journal, last, lastOfKind *gitjournal.Audit) (opts gitjournal.VerifyOptions, err error) {
	opts = last.Options()
	opts.Fetched = (r.OnlyNew || r.Since != "") && r.Ref == ""
	if len(r.Trust) > 0 {
		opts.Trust = r.Trust
		if last != nil && last.OfAnotherJournal {
			opts.Expect, lastOfKind = nil, nil // The user vouches for another store in this folder.
		}
	}
	if r.Since != "" {
		opts.Since, err = find(journal, r.Since, opts.Fetched)
	} else if r.OnlyNew && lastOfKind != nil {
		opts.Since = &lastOfKind.Head
	}
	opts.CheckEarlierChain = true
	return opts, err
}

func find(journal *gitjournal.Journal, digits string, fetched bool) (*gitjournal.Checkpoint, error) {
	found, err := journal.Find(digits, fetched)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%.80s: %w", digits, errMissingEntry)
	}
	return found, err
}
