package store

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"oath/gitjournal"
	"oath/store/audit"
	"oath/store/internal/analysis"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/internal/policyfile"
	"oath/store/internal/queue"
	"oath/store/ledger"
)

// ErrNotFound says that a folder holds no store.
var ErrNotFound = gitjournal.ErrNotFound

// Options say how to open a store. The zero value suits a local one. Whatever
// they say, an entry that is fetched must pass a quick audit before it counts.
type Options struct {
	// Private makes folders 0700 and files 0600.
	Private bool
	// KeyFile holds the private key. The default is oath/store.key in the git folder.
	KeyFile string
	// Ref is read in place of the journal's branch, and rules out writing.
	Ref string
	// Logger is told of failures in background work, which is tried again later.
	Logger *slog.Logger
	// RepackCommand, Origin, Mirror, Committer, Interval and Trust are those of gitjournal.Options.
	RepackCommand  []string
	Origin, Mirror string
	Committer      string
	Interval       time.Duration
	Trust          []ed25519.PublicKey
}

func (o Options) journal() gitjournal.Options {
	return gitjournal.Options{
		Label: "oath team store", Check: audit.EntryChecker(),
		Private: o.Private, KeyFile: o.KeyFile, Ref: o.Ref, Logger: o.Logger, RepackCommand: o.RepackCommand,
		Origin: o.Origin, Mirror: o.Mirror, Committer: o.Committer, Interval: o.Interval, Trust: o.Trust,
	}
}

// Store is an open store. It is safe for concurrent use, also while other processes have the same folder open.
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
	s.catalog, s.queue = catalog.New(journal, s.logger), queue.New(journal, local, s.logger)
	s.defs = defs.NewCache(journal, s.catalog.Names)
	s.engine = analysis.New(s.defs)
	return s
}

// Open opens the store in dir, which may be any git clone of one. It creates nothing there.
//
// Open and every later read first verify the hash chain and the signatures of the entries that this
// user has not seen before. If one does not hold, the error is a *[gitjournal.Tampering].
func Open(dir string, opts Options) (*Store, error) {
	journal, err := gitjournal.Open(dir, opts.journal())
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
	journal, err := gitjournal.Create(dir, opts.journal())
	if err != nil {
		return nil, err
	}
	return FromJournal(journal, opts.Logger)
}

// Follow opens dir as a read replica of the store at url, as gitjournal.Follow does.
func Follow(ctx context.Context, dir, url string, opts Options) (*Store, error) {
	journal, err := gitjournal.Follow(ctx, dir, url, opts.journal())
	if err != nil {
		return nil, err
	}
	return FromJournal(journal, opts.Logger)
}

// refuseReference fails if dir is a store of the reference implementation. Both programs read the same
// environment variable, so it is easy to name one by mistake.
func refuseReference(dir string) error {
	if !foreign.IsStore(dir) {
		return nil
	}
	return fmt.Errorf("%s is a store of the reference implementation; take it in with `oath migrate` and another folder as --store", dir)
}

// FromJournal returns the store that journal holds. Closing the store closes the journal. The logger,
// which may be nil, receives failures in background work.
func FromJournal(journal *gitjournal.Journal, logger *slog.Logger) (*Store, error) {
	s := assemble(journal.Dir(), journal, logger)
	tip, err := journal.Tip()
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if _, err := ledger.ParseEntry(tip.Head()); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", journal.Dir(), err), s.Close())
	}
	return s, nil
}

// Empty returns a store that has no names and no folder. It can evaluate
// expressions and try out submissions, but not record them.
func Empty() *Store { return assemble("", nil, nil) }

// EmptyAt is Empty for a folder that holds no store yet. If the folder has a policy.json, dry runs apply it.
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
