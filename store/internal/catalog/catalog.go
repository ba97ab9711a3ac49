// Package catalog is an index of all of a store's names, for listings and searches.
//
// It is built from the tree when it is first needed, and then updated entry by entry. A large store
// also saves it in a file, so that a new process need not read every name. It is only a cache: no
// decision and no audit depends on it.
package catalog

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"oath/gitjournal"
	"oath/store/internal/history"
	"oath/store/internal/parallel"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Catalog is safe for concurrent use. It only moves forward, so it may answer
// from a later state than it is asked about.
type Catalog struct {
	journal *gitjournal.Journal
	logger  *slog.Logger

	// Most rows have the same summary, signature and dependencies as many others.
	// Keeping one copy of each halves the memory that a large store takes.
	summaries *lru.Cache[Summary, *Summary]
	uses      *lru.Cache[string, *Uses]

	mu    sync.Mutex
	built bool
	head  gitjournal.Checkpoint
	// unsaved counts the rows worked out since the catalog's file was read or written.
	unsaved int
	// rows is sorted by name. Readers share it, so it is replaced, never changed.
	rows []*Row
}

// New returns the catalog of a journal, which may be nil.
func New(journal *gitjournal.Journal, logger *slog.Logger) *Catalog {
	const mostShared = 4096
	c := &Catalog{journal: journal, logger: logger}
	c.summaries, _ = lru.New[Summary, *Summary](mostShared) // These fail only for a size below 1.
	c.uses, _ = lru.New[string, *Uses](mostShared)
	return c
}

// Row sums up one name.
type Row struct {
	Name string
	Hash core.Hash // zero if the name is unbound
	*Summary
	// shape is worked out when a search first needs it.
	shape atomic.Pointer[Shape]
}

// Summary is the state of a name and of what it holds. Rows share one, so it is never changed.
type Summary struct {
	Kind        ledger.DefKind
	Alias       bool
	Level       ledger.Level
	Termination total.Verdict
	// Vacuous counts the vacuous properties, unless Unscoped says that none were looked for.
	Vacuous  int
	Unscoped bool
	// Obsolete says that a property's proof is obsolete, and it has no new one.
	Obsolete bool
	Revision uint64
	// Attempt is the entry that was last blocked or deferred, or 0.
	Attempt  uint64
	Proposed bool
	// Requested says that a move awaits approval.
	Requested, Deprecated bool
}

func (c *Catalog) sharedSummary(s Summary) *Summary {
	shared, found := c.summaries.Get(s)
	if !found {
		shared = new(s)
		c.summaries.Add(s, shared)
	}
	return shared
}

// Bound reports whether the name holds something.
func (r *Row) Bound() bool { return !r.Hash.IsZero() }

func compareRow(r *Row, name string) int { return strings.Compare(r.Name, name) }

// After returns those of some sorted rows that come after name.
func After(rows []*Row, name string) []*Row {
	start, found := slices.BinarySearchFunc(rows, name, compareRow)
	if found {
		start++
	}
	return rows[start:]
}

// newRow returns a name's row, which describe completes.
func (c *Catalog) newRow(name *ledger.Name) *Row {
	s := Summary{Attempt: name.Attempt.Seq, Proposed: len(name.Proposals)+len(name.Updates) > 0,
		Requested: len(name.Requests) > 0, Deprecated: name.Deprecated != nil}
	r := &Row{Name: name.Name}
	r.Hash, s.Revision = name.Head()
	r.Summary = c.sharedSummary(s)
	return r
}

// addVerdicts adds to a row what its object's record says.
func (c *Catalog) addVerdicts(at history.Snapshot, r *Row) error {
	if !r.Bound() {
		return nil
	}
	record, err := at.Record(r.Hash)
	if err != nil {
		return err
	}
	s := *r.Summary
	if s.Kind, s.Level = record.Kind, record.Verdicts.Level(); record.Verdicts != nil {
		s.Termination = record.Verdicts.Termination
		s.Vacuous, s.Unscoped = record.Verdicts.Count(proptest.Vacuous), record.Verdicts.Unscoped()
		s.Obsolete = slices.ContainsFunc(record.Verdicts.Props, ledger.PropVerdict.AwaitsProof)
	} else if s.Kind == ledger.Data {
		def, err := at.Def(r.Hash)
		if err != nil {
			return err
		}
		s.Alias = syntax.HasAliasShape(def)
	}
	r.Summary = c.sharedSummary(s)
	return nil
}

// byObject visits rows on all cores in order of hash, which reads each folder of
// objects once. It leaves them in that order.
func byObject(ctx context.Context, rows []*Row, visit func(*Row) error) error {
	slices.SortFunc(rows, func(a, b *Row) int { return a.Hash.Compare(b.Hash) })
	return parallel.Each(ctx, slices.Collect(slices.Chunk(rows, 256)), func(_ context.Context, _ int, chunk []*Row) (err error) {
		for i := 0; i < len(chunk) && err == nil; i++ {
			err = visit(chunk[i])
		}
		return err
	})
}

// Rows returns every name, sorted. Callers must not change the result.
func (c *Catalog) Rows(ctx context.Context, at history.Snapshot) ([]*Row, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.built {
		c.load(at)
	}
	var err error
	if head := at.Checkpoint().Seq; !c.built || head > c.head.Seq+uint64(len(c.rows)/2) {
		err = c.build(ctx, at)
	} else if head > c.head.Seq {
		err = c.catchUp(at)
	}
	return c.rows, err
}

func (c *Catalog) build(ctx context.Context, at history.Snapshot) error {
	rows, err := history.AllNames(ctx, at, c.newRow)
	if err != nil {
		return err
	}
	if err := byObject(ctx, rows, func(r *Row) error { return c.addVerdicts(at, r) }); err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b *Row) int { return compareRow(a, b.Name) })
	c.set(rows, at.Checkpoint())
	work := len(rows)
	for _, r := range rows {
		if r.Unscoped {
			work += oldRowWork
		}
	}
	c.addUnsaved(work)
	return nil
}

func (c *Catalog) set(rows []*Row, head gitjournal.Checkpoint) {
	c.built, c.rows, c.head = true, rows, head
}

// changedNames returns the names that the entries after the catalog's head are
// about, and those that hold an object with a new verdict.
func (c *Catalog) changedNames(at history.Snapshot) ([]string, error) {
	names, objects := map[string]bool{}, map[core.Hash]bool{}
	for entry, err := range at.Since(c.head.Seq) {
		if err != nil {
			return nil, err
		}
		names[entry.Name], objects[entry.Object] = true, true
	}
	delete(names, "")
	delete(objects, core.Hash{})
	for _, r := range c.rows {
		if objects[r.Hash] {
			names[r.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// catchUp reads the changed names again, and merges them with the rest.
func (c *Catalog) catchUp(at history.Snapshot) error {
	names, err := c.changedNames(at)
	if err != nil {
		return err
	}
	rows, rest := make([]*Row, 0, len(c.rows)+len(names)), c.rows
	for _, name := range names {
		record, err := at.Name(name)
		if err != nil {
			return err
		}
		fresh := c.newRow(record)
		if err := c.addVerdicts(at, fresh); err != nil {
			return err
		}
		place, found := slices.BinarySearchFunc(rest, name, compareRow)
		rows, rest = append(append(rows, rest[:place]...), fresh), rest[place:]
		if found {
			rest = rest[1:]
		}
	}
	c.set(append(rows, rest...), at.Checkpoint())
	c.addUnsaved(len(names))
	return nil
}

// Names returns bound names to suggest a spelling from. It never waits for the
// catalog or builds it, so in a large store it may leave some out.
func (c *Catalog) Names(at history.Snapshot) (names []string) {
	if !c.mu.TryLock() {
		return at.SomeNames()
	}
	rows, built := c.rows, c.built
	c.mu.Unlock()
	if !built {
		return at.SomeNames()
	}
	for _, r := range rows {
		if r.Bound() {
			names = append(names, r.Name)
		}
	}
	return names
}

// Bound returns the rows of the names that hold something, in a slice that is the caller's.
func (c *Catalog) Bound(ctx context.Context, at history.Snapshot) ([]*Row, error) {
	rows, err := c.Rows(ctx, at)
	return boundWhere(rows, func(*Row) bool { return true }), err
}

func boundWhere(rows []*Row, matches func(*Row) bool) (found []*Row) {
	for _, r := range rows {
		if r.Bound() && matches(r) {
			found = append(found, r)
		}
	}
	return found
}
