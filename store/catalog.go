package store

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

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
	seq   uint64
	// rows is sorted by name. Readers keep a copy, so a row is replaced, never changed.
	rows []*row
	// holders lists the names bound to each hash, so that a new verdict finds its rows.
	holders map[core.Hash][]string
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

func (v *View) rowOf(name *ledger.Name) (*row, error) {
	r := &row{name: name.Name, attempt: name.Attempt.Seq, proposed: len(name.Proposals) > 0}
	if r.hash, r.revision = name.Head(); !r.bound() {
		return r, nil
	}
	record, err := v.object(r.hash)
	if err != nil {
		return nil, err
	}
	if r.kind, r.level = record.Kind, record.Verdicts.Level(); record.Verdicts != nil {
		r.termination = record.Verdicts.Termination
	}
	return r, nil
}

// rows returns every name, sorted, as of this view or a later one.
func (v *View) rows(ctx context.Context) ([]*row, error) {
	c := &v.store.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	head := v.Checkpoint().Seq
	var err error
	if !c.built || head > c.seq+uint64(len(c.rows)) {
		err = c.build(ctx, v)
	} else if head > c.seq {
		err = c.catchUp(v)
	}
	return slices.Clone(c.rows), err
}

func (c *catalog) build(ctx context.Context, v *View) error {
	const digits = "0123456789abcdef"
	parts := make([][]*row, len(digits))
	err := inParallel(ctx, []byte(digits), func(ctx context.Context, i int, digit byte) error {
		return v.eachName(ledger.NamesDir+"/"+string(digit), func(name *ledger.Name) error {
			r, err := v.rowOf(name)
			parts[i] = append(parts[i], r)
			return cmp.Or(err, ctx.Err())
		})
	})
	if err != nil {
		return err
	}
	c.rows, c.holders = slices.Concat(parts...), map[core.Hash][]string{}
	slices.SortFunc(c.rows, func(a, b *row) int { return compareRow(a, b.name) })
	for _, r := range c.rows {
		if r.bound() {
			c.holders[r.hash] = append(c.holders[r.hash], r.name)
		}
	}
	c.built, c.seq = true, v.Checkpoint().Seq
	return nil
}

func (c *catalog) catchUp(v *View) error {
	head := v.Checkpoint().Seq
	touched := map[string]bool{}
	for snapshot, err := range v.snapshot.Range(c.seq+1, head) {
		if err != nil {
			return err
		}
		entry, err := ledger.ParseEntry(snapshot.Head())
		if err != nil {
			return err
		}
		touched[entry.Name] = true
		for _, holder := range c.holders[entry.Object] {
			touched[holder] = true
		}
	}
	delete(touched, "")
	for name := range touched {
		if err := c.refresh(v, name); err != nil {
			return err
		}
	}
	c.seq = head
	return nil
}

func (c *catalog) refresh(v *View, name string) error {
	record, err := v.state.Name(name)
	if err != nil {
		return err
	}
	fresh, err := v.rowOf(record)
	if err != nil {
		return err
	}
	if at, found := slices.BinarySearchFunc(c.rows, name, compareRow); found {
		old := c.rows[at].hash
		if c.holders[old] = slices.DeleteFunc(c.holders[old], func(holder string) bool { return holder == name }); len(c.holders[old]) == 0 {
			delete(c.holders, old)
		}
		c.rows[at] = fresh
	} else {
		c.rows = slices.Insert(c.rows, at, fresh)
	}
	if fresh.bound() {
		c.holders[fresh.hash] = append(c.holders[fresh.hash], name)
	}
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
	return slices.DeleteFunc(rows, func(r *row) bool { return !r.bound() }), err
}
