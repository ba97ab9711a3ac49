// Package store is the registry of Oath definitions: it typechecks, tests,
// mutates and proves what is submitted, moves names as the policy allows, and
// records every attempt in a signed git journal.
//
// Reads go through a View, which is the store at one instant. Writes go through
// a Session, which knows who is writing. The slow work of a write is done first,
// with no lock held; only the decision is made under the journal's lock, against
// the state that it will follow. Package ledger defines those decisions.
//
// Results are structs. Their JSON is what the command line and the MCP tools show.
package store

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"

	"oath/gitjournal"
	"oath/store/lang/eval"
	"oath/store/ledger"
	"oath/store/verify/smt"
	"oath/store/verify/total"
)

// ErrNotFound says that a folder holds no store.
var ErrNotFound = gitjournal.ErrNotFound

// Options say how to open a store. The zero value suits a local one.
type Options = gitjournal.Options

// Store is an open registry. It is safe for concurrent use, also beside other
// processes that have the same folder open.
type Store struct {
	journal *gitjournal.Journal // nil in an empty store
	logger  *slog.Logger
	// policyFile is "" in an empty store that stands for no folder.
	policyFile string

	defs     *defs
	policies policyCache
	catalog  catalog
	leases   leases
	// queued wakes a worker when this process has made a pending entry.
	queued chan struct{}

	program     *eval.Program
	solver      *smt.Pool
	termination *total.Analyzer
}

// Open opens the store in dir, or any git clone of one. It creates nothing.
func Open(dir string, opts Options) (*Store, error) {
	journal, err := gitjournal.Open(dir, opts)
	if err != nil {
		return nil, cmp.Or(refuseReference(dir), err)
	}
	return FromJournal(journal, opts.Logger)
}

// Create opens the store in dir, and first makes it if there is none.
func Create(dir string, opts Options) (*Store, error) {
	if err := refuseReference(dir); err != nil {
		return nil, err
	}
	opts.Label = "oath team store"
	journal, err := gitjournal.Create(dir, opts)
	if err != nil {
		return nil, err
	}
	return FromJournal(journal, opts.Logger)
}

// FromJournal returns the store that journal holds, and takes over closing it.
// The logger, which may be nil, hears of failures in background work.
func FromJournal(journal *gitjournal.Journal, logger *slog.Logger) (*Store, error) {
	s := EmptyAt(journal.Dir())
	s.journal = journal
	if logger != nil {
		s.logger = logger
	}
	tip, err := journal.Tip()
	if err == nil {
		_, err = ledger.ParseEntry(tip.Head())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", journal.Dir(), err), s.Close())
	}
	return s, nil
}

// Empty returns a store that has no names and no folder. It can evaluate
// expressions and try out submissions, but not record them.
func Empty() *Store {
	s := &Store{solver: smt.NewPool(), queued: make(chan struct{}, 1), logger: slog.New(slog.DiscardHandler)}
	s.defs = newDefs(s)
	s.program = eval.NewProgram(s.defs)
	s.termination = total.NewAnalyzer(s.defs, s.solver)
	return s
}

// EmptyAt is Empty for a folder that holds no store yet. It heeds the policy
// that is waiting there for the first write.
func EmptyAt(dir string) *Store {
	s := Empty()
	s.policyFile = PolicyFile(dir)
	return s
}

// Journal returns the store's history, for its keys and for replication. It is
// nil in an empty store.
func (s *Store) Journal() *gitjournal.Journal { return s.journal }

// Close ends the store's solver processes and waits for writes under way.
func (s *Store) Close() error {
	s.leases.end()
	err := s.solver.Close()
	if s.journal != nil {
		err = errors.Join(err, s.journal.Close())
	}
	return err
}
