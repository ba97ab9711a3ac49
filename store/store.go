package store

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"oath/gitjournal"
	"oath/store/foreign"
	"oath/store/internal/analysis"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/policyfile"
	"oath/store/internal/queue"
	"oath/store/ledger"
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

	defs    *defs.Cache
	engine  *analysis.Engine
	catalog *catalog.Catalog
	policy  *policyfile.File
	queue   *queue.Queue
}

// localDir, beside the git data, holds the files that are not part of the history.
const localDir = "oath"

// assemble returns a store in dir, which is "" if it has no folder. The journal and the logger may be nil.
func assemble(dir string, journal *gitjournal.Journal, logger *slog.Logger) *Store {
	local := filepath.Join(dir, localDir)
	s := &Store{journal: journal, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), policy: &policyfile.File{}}
	if dir != "" {
		s.policy = &policyfile.File{Path: PolicyFile(dir), Scratch: local}
	}
	s.catalog, s.queue = catalog.New(journal, local, s.logger), queue.New(journal, local, s.logger)
	s.defs = defs.NewCache(journal, s.catalog.Names)
	s.engine = analysis.New(s.defs)
	return s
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

// refuseReference keeps a journal out of a store of the reference implementation,
// whose users name it by the same variable.
func refuseReference(dir string) error {
	if !foreign.IsStore(dir) {
		return nil
	}
	return fmt.Errorf("%s is a store of the reference implementation; take it in with `oath migrate` and another folder as --store", dir)
}

// FromJournal returns the store that journal holds, and takes over closing it.
// The logger, which may be nil, hears of failures in background work.
func FromJournal(journal *gitjournal.Journal, logger *slog.Logger) (*Store, error) {
	s := assemble(journal.Dir(), journal, logger)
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
func Empty() *Store { return assemble("", nil, nil) }

// EmptyAt is Empty for a folder that holds no store yet. It heeds the policy
// that is waiting there for the first write.
func EmptyAt(dir string) *Store { return assemble(filepath.Clean(dir), nil, nil) }

// Journal returns the store's history, for its keys and for replication. It is
// nil in an empty store.
func (s *Store) Journal() *gitjournal.Journal { return s.journal }

// Close ends the store's solver processes and waits for writes under way.
func (s *Store) Close() error {
	s.queue.Close()
	err := s.engine.Close()
	if s.journal != nil {
		err = errors.Join(err, s.journal.Close())
	}
	return err
}
