package catalog

// If the catalog's file is missing, damaged or of another history, the catalog is
// built from the tree.

import (
	"slices"

	"oath/store/internal/cachefile"
	"oath/store/internal/history"
	"oath/store/lang/core"
)

const (
	catalogFile = "catalog-3"
	// The file is saved once this many rows have been worked out, and a fiftieth of all.
	saveAfter, saveShare = 200, 50
	// A row with verdicts of version 1 counts as this many more, since its proofs
	// are read to see whether they are obsolete.
	oldRowWork = 8
	// The file is read and written this many rows at a time, which bounds the memory for it.
	rowsPerChunk = 4096
)

type savedRow struct {
	Name    string
	Summary Summary
	// Hashes holds the row's own hash. If its shape is known, there follow its
	// signature, as many dependencies as Deps says, and its laws.
	Hashes []byte
	Deps   int
}

func (r *Row) saved() savedRow {
	saved := savedRow{Name: r.Name, Summary: *r.Summary, Hashes: r.Hash[:]}
	if s := r.shape.Load(); s != nil {
		saved.Deps, saved.Hashes = len(s.Deps), appendHashes(saved.Hashes, slices.Concat([]core.Hash{s.Signature}, s.Deps, s.Laws))
	}
	return saved
}

func appendHashes(to []byte, hashes []core.Hash) []byte {
	for _, h := range hashes {
		to = append(to, h[:]...)
	}
	return to
}

func splitHashes(data []byte) []core.Hash {
	hashes := make([]core.Hash, len(data)/len(core.Hash{}))
	for i := range hashes {
		hashes[i] = core.Hash(data[i*len(core.Hash{}):])
	}
	return hashes
}

// row returns nil if the saved row makes no sense.
func (c *Catalog) row(s savedRow) *Row {
	const size = len(core.Hash{})
	if len(s.Hashes) < size || s.Deps < 0 || len(s.Hashes) > size && len(s.Hashes)/size-2 < s.Deps {
		return nil
	}
	r := &Row{Name: s.Name, Hash: core.Hash(s.Hashes), Summary: c.sharedSummary(s.Summary)}
	if len(s.Hashes) > size {
		laws := (2 + s.Deps) * size
		r.shape.Store(&Shape{c.sharedUses(s.Hashes[size:laws]), splitHashes(s.Hashes[laws:])})
	}
	return r
}

// load takes the rows from the file, if that is of an entry in at's history.
func (c *Catalog) load(at history.Snapshot) {
	var rows []*Row
	head, ok := cachefile.Load(cachefile.Path(c.journal, catalogFile), at, func(chunk []savedRow) {
		for _, saved := range chunk {
			rows = append(rows, c.row(saved))
		}
	})
	if ok && !slices.Contains(rows, nil) {
		c.rows, c.head = rows, head
		c.built = len(rows) > 0 && !slices.ContainsFunc(rows, func(r *Row) bool { return r.Incomplete })
	}
}

// addUnsaved counts rows that were computed from the tree, and saves the catalog once there are
// enough. The lock must be held.
func (c *Catalog) addUnsaved(rows int) {
	if c.unsaved += rows; c.unsaved < max(saveAfter, len(c.rows)/saveShare) {
		return
	}
	c.unsaved = 0
	err := cachefile.Save(cachefile.Path(c.journal, catalogFile), c.head, func(yield func([]savedRow) bool) {
		var saved []savedRow
		for chunk := range slices.Chunk(c.rows, rowsPerChunk) {
			saved = saved[:0]
			for _, r := range chunk {
				saved = append(saved, r.saved())
			}
			if !yield(saved) {
				return
			}
		}
	})
	if err != nil {
		c.logger.Debug("the catalog was not saved", "error", err)
	}
}
