// Package catalog is an index of all of a store's names, for listings and searches.
//
// It is built from the tree when it is first needed, and then updated entry by entry. A large store
// also saves it in a file, so that a new process need not read every name, and can finish a build that
// was stopped. It is only a cache: no decision and no audit depends on it.
package catalog

import (
	"context"
	"fmt"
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
	built bool // or else rows are those of a build that was stopped, and no reader has them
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
	// Incomplete says that addVerdicts has yet to see the row.
	Incomplete bool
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

// newRow returns a name's row, which addVerdicts completes.
func (c *Catalog) newRow(name *ledger.Name) *Row {
	s := Summary{Attempt: name.Attempt.Seq, Proposed: len(name.Proposals)+len(name.Updates) > 0,
		Requested: len(name.Requests) > 0, Deprecated: name.Deprecated != nil, Incomplete: true}
	r := &Row{Name: name.Name}
	r.Hash, s.Revision = name.Head()
	r.Summary = c.sharedSummary(s)
	return r
}

// addVerdicts adds to a row what its object's record says.
func (c *Catalog) addVerdicts(at history.Snapshot, r *Row) error {
	s := *r.Summary
	if s.Incomplete = false; !r.Incomplete || !r.Bound() {
		r.Summary = c.sharedSummary(s)
		return nil
	}
	record, err := at.Record(r.Hash)
	if err != nil {
		return err
	}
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
	if len(c.rows) == 0 {
		c.load(at)
	}
	var err error
	if !c.built && len(c.rows) > 0 {
		err = c.resume(ctx)
	}
	switch head := at.Checkpoint().Seq; {
	case err != nil && ctx.Err() != nil: // After any other error, the present state may still be readable.
	case !c.built || head > c.head.Seq+uint64(len(c.rows)/2):
		c.built, c.rows, c.head = false, nil, at.Checkpoint()
		err = c.build(ctx, at)
	case head > c.head.Seq:
		err = c.catchUp(at)
	}
	if err != nil {
		return nil, err
	}
	return c.rows, nil
}

// resume finishes a build that was stopped, as of the entry at which it began.
func (c *Catalog) resume(ctx context.Context) error {
	tip, err := history.Tip(c.journal)
	if err != nil {
		return err
	}
	then, err := tip.At(c.head.Seq)
	if err != nil {
		return err
	}
	return c.build(ctx, then.After)
}

// build adds and completes the rows that the catalog lacks. What it has done is kept if it is stopped.
func (c *Catalog) build(ctx context.Context, at history.Snapshot) error {
	err := c.addNames(ctx, at)
	if err == nil {
		err = byObject(ctx, c.rows, func(r *Row) error { return c.addVerdicts(at, r) })
	}
	slices.SortFunc(c.rows, func(a, b *Row) int { return compareRow(a, b.Name) })
	c.built = err == nil
	work := len(c.rows)
	for _, r := range c.rows {
		if r.Unscoped {
			work += oldRowWork
		}
	}
	c.addUnsaved(work)
	return err
}

// addNames adds the names of each folder that no row is from. A folder is added whole or not at all.
func (c *Catalog) addNames(ctx context.Context, at history.Snapshot) error {
	listed := map[string]bool{}
	for _, r := range c.rows {
		listed[ledger.NameFolder(r.Name)] = true
	}
	var parts [256][]*Row
	err := parallel.Each(ctx, parts[:], func(ctx context.Context, i int, rows []*Row) error {
		folder := fmt.Sprintf("%s/%x/%x", ledger.NamesDir, i/16, i%16)
		if listed[folder] {
			return nil
		}
		err := at.EachName(folder, func(name *ledger.Name) error {
			rows = append(rows, c.newRow(name))
			return ctx.Err()
		})
		if err == nil {
			parts[i] = rows
		}
		return err
	})
	c.rows = slices.Concat(append(parts[:], c.rows)...)
	return err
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
	c.rows, c.head = append(rows, rest...), at.Checkpoint()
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
