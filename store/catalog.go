package store

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"oath/gitjournal"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/total"
)

// catalog is an index of all names, for the questions that concern them all. It
// is built from the tree when first needed, and then follows the journal entry by
// entry. Nothing that is decided or audited depends on it.
type catalog struct {
	mu    sync.Mutex
	built bool
	head  gitjournal.Checkpoint
	// unsaved counts the rows worked out since the catalog's file was read or written.
	unsaved int
	// rows is sorted by name. Readers share it, so it is replaced, never changed.
	rows []*row
}

type row struct {
	name        string
	hash        core.Hash // zero if the name is unbound
	kind        ledger.DefKind
	level       ledger.Level
	termination total.Verdict
	revision    uint64
	attempt     uint64
	proposed    bool
	// shape is worked out when a search first needs it.
	shape atomic.Pointer[shape]
}

func (r *row) bound() bool { return r.revision > 0 }

func compareRow(r *row, name string) int { return strings.Compare(r.name, name) }

// eachName calls visit with the record of every name under dir, in no useful order.
func (v *View) eachName(dir string, visit func(*ledger.Name) error) error {
	return v.walk(dir, func(path string, read func() ([]byte, error)) error {
		if !strings.HasSuffix(path, ".json") {
			return nil
		}
		data, err := read()
		if err != nil {
			return err
		}
		record, err := ledger.DecodeName(path, data)
		if err != nil {
			return err
		}
		return visit(record)
	})
}

// newRow returns a name's row, which describe completes.
func newRow(name *ledger.Name) *row {
	r := &row{name: name.Name, attempt: name.Attempt.Seq, proposed: len(name.Proposals) > 0}
	r.hash, r.revision = name.Head()
	return r
}

// describe adds to a row what its object's record says.
func (v *View) describe(r *row) error {
	if !r.bound() {
		return nil
	}
	record, err := v.object(r.hash)
	if err != nil {
		return err
	}
	if r.kind, r.level = record.Kind, record.Verdicts.Level(); record.Verdicts != nil {
		r.termination = record.Verdicts.Termination
	}
	return nil
}

// byObject visits rows on all cores in order of hash, which reads each folder of
// objects once. It leaves them in that order.
func byObject(ctx context.Context, rows []*row, visit func(*row) error) error {
	slices.SortFunc(rows, func(a, b *row) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	return inParallel(ctx, slices.Collect(slices.Chunk(rows, 256)), func(_ context.Context, _ int, chunk []*row) (err error) {
		for i := 0; i < len(chunk) && err == nil; i++ {
			err = visit(chunk[i])
		}
		return err
	})
}

// rows returns every name, sorted, as of this view or a later one. Callers must not change it.
func (v *View) rows(ctx context.Context) ([]*row, error) {
	c := &v.store.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.built {
		c.load(v)
	}
	var err error
	if head := v.Checkpoint().Seq; !c.built || head > c.head.Seq+uint64(len(c.rows)/2) {
		err = c.build(ctx, v)
	} else if head > c.head.Seq {
		err = c.catchUp(v)
	}
	return c.rows, err
}

func (c *catalog) build(ctx context.Context, v *View) error {
	const digits = "0123456789abcdef"
	parts := make([][]*row, len(digits))
	err := inParallel(ctx, []byte(digits), func(ctx context.Context, i int, digit byte) error {
		return v.eachName(ledger.NamesDir+"/"+string(digit), func(name *ledger.Name) error {
			parts[i] = append(parts[i], newRow(name))
			return ctx.Err()
		})
	})
	if err != nil {
		return err
	}
	rows := slices.Concat(parts...)
	if err := byObject(ctx, rows, v.describe); err != nil {
		return err
	}
	slices.SortFunc(rows, func(a, b *row) int { return compareRow(a, b.name) })
	c.set(rows, v.Checkpoint())
	c.worked(v.store, len(rows))
	return nil
}

func (c *catalog) set(rows []*row, head gitjournal.Checkpoint) {
	c.built, c.rows, c.head = true, rows, head
}

// catchUp reads again the names that new entries are about, and those that hold
// an object with a new verdict.
func (c *catalog) catchUp(v *View) error {
	names, objects := map[string]bool{}, map[core.Hash]bool{}
	for snapshot, err := range v.snapshot.Range(c.head.Seq+1, v.Checkpoint().Seq) {
		if err != nil {
			return err
		}
		entry, err := ledger.ParseEntry(snapshot.Head())
		if err != nil {
			return err
		}
		names[entry.Name], objects[entry.Object] = true, true
	}
	delete(names, "")
	delete(objects, core.Hash{})
	for _, r := range c.rows {
		if objects[r.hash] {
			names[r.name] = true
		}
	}
	rows, rest := make([]*row, 0, len(c.rows)+len(names)), c.rows
	for _, name := range slices.Sorted(maps.Keys(names)) {
		record, err := v.state.Name(name)
		if err != nil {
			return err
		}
		fresh := newRow(record)
		if err := v.describe(fresh); err != nil {
			return err
		}
		at, found := slices.BinarySearchFunc(rest, name, compareRow)
		rows, rest = append(append(rows, rest[:at]...), fresh), rest[at:]
		if found {
			rest = rest[1:]
		}
	}
	c.set(append(rows, rest...), v.Checkpoint())
	c.worked(v.store, len(names))
	return nil
}

// boundNames returns the names last seen, if the catalog is at hand.
func (c *catalog) boundNames() (names []string, warm bool) {
	if !c.mu.TryLock() {
		return nil, false
	}
	defer c.mu.Unlock()
	for _, r := range c.rows {
		if r.bound() {
			names = append(names, r.name)
		}
	}
	return names, c.built
}

// boundRows returns the rows of the names that hold something.
func (v *View) boundRows(ctx context.Context) ([]*row, error) {
	rows, err := v.rows(ctx)
	return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !r.bound() }), err
}
