package store

// A large store keeps its catalog in a file, so that a new process need not read
// every name. The file is a cache: if it is missing, damaged or of another
// history, the catalog is built from the tree.

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"
	"os"
	"slices"

	"oath/gitjournal"
	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/total"
)

const (
	catalogFile = "catalog-1"
	// Saving pays once this many rows have been worked out, and a fiftieth of all.
	saveAfter, saveShare = 200, 50
)

type savedCatalog struct {
	Head gitjournal.Checkpoint
	Rows []savedRow
}

type savedRow struct {
	Name              string
	Kind              ledger.DefKind
	Level             ledger.Level
	Termination       uint8
	Revision, Attempt uint64
	Proposed          bool
	// Hashes are the row's own and then, if its shape is known, its signature,
	// Deps dependencies and its laws.
	Hashes []byte
	Deps   int
}

func (r *row) saved() savedRow {
	saved := savedRow{r.name, r.kind, r.level, uint8(r.termination), r.revision, r.attempt, r.proposed, r.hash[:], 0}
	if s := r.shape.Load(); s != nil {
		saved.Deps = len(s.deps)
		for _, h := range slices.Concat([]core.Hash{s.signature}, s.deps, s.laws) {
			saved.Hashes = append(saved.Hashes, h[:]...)
		}
	}
	return saved
}

// row returns nil if the saved row makes no sense.
func (s savedRow) row() *row {
	hashes := make([]core.Hash, len(s.Hashes)/len(core.Hash{}))
	for i := range hashes {
		hashes[i] = core.Hash(s.Hashes[i*len(core.Hash{}):])
	}
	if len(hashes) == 0 || s.Deps < 0 || len(hashes) > 1 && len(hashes) < 2+s.Deps {
		return nil
	}
	r := &row{name: s.Name, hash: hashes[0], kind: s.Kind, level: s.Level, termination: total.Verdict(s.Termination),
		revision: s.Revision, attempt: s.Attempt, proposed: s.Proposed}
	if len(hashes) > 1 {
		r.shape.Store(&shape{signature: hashes[1], deps: hashes[2 : 2+s.Deps], laws: hashes[2+s.Deps:]})
	}
	return r
}

// load takes the rows from the file, if that is of an entry in v's history.
func (c *catalog) load(v *View) {
	if v.snapshot == nil {
		return
	}
	data, err := os.ReadFile(v.store.localPath(catalogFile))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return
	}
	var saved savedCatalog
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) != nil {
		return
	}
	if then, err := v.at(saved.Head.Seq); err != nil || then.after.Checkpoint() != saved.Head {
		return
	}
	rows := make([]*row, len(saved.Rows))
	for i, r := range saved.Rows {
		rows[i] = r.row()
	}
	if !slices.Contains(rows, nil) {
		c.set(rows, saved.Head)
	}
}

// worked counts rows that were read from the tree, and saves the catalog once
// there are enough. It must be called with the lock held.
func (c *catalog) worked(s *Store, rows int) {
	if c.unsaved += rows; c.unsaved < max(saveAfter, len(c.rows)/saveShare) {
		return
	}
	c.unsaved = 0
	// A clone has no folder of ours, and a read does not make one.
	if _, err := os.Stat(s.localPath()); err != nil {
		return
	}
	saved := savedCatalog{c.head, make([]savedRow, len(c.rows))}
	for i, r := range c.rows {
		saved.Rows[i] = r.saved()
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(saved)
	if err == nil {
		// A reader or a second writer that meets this write sees a wrong checksum.
		err = os.WriteFile(s.localPath(catalogFile), binary.BigEndian.AppendUint32(data.Bytes(), crc32.ChecksumIEEE(data.Bytes())), 0o644)
	}
	if err != nil {
		s.logger.Debug("the catalog was not saved", "error", err)
	}
}
