package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"oath/gitjournal"
	"oath/store/internal/cachefile"
	"oath/store/internal/history"
	"oath/store/ledger"
)

const File, SaveAfter = catalogFile, saveAfter

// Plant writes a catalog's file that is of the snapshot, and has just one row.
func Plant(path string, at history.Snapshot) error {
	row := &Row{Name: "planted", Summary: new(Summary)}
	return cachefile.Save(path, at.Checkpoint(), slices.Values([][]savedRow{{row.saved()}}))
}

// PlantStopped saves a build that was stopped with the names of the first 1/share of the folders,
// and some verdicts if those are all. It fails unless a further stop loses none of them.
func PlantStopped(journal *gitjournal.Journal, at history.Snapshot, share int) error {
	c := New(journal, slog.Default())
	c.head = at.Checkpoint()
	err := c.addNames(context.Background(), at)
	if share == 1 {
		err = errors.Join(err, c.addVerdicts(at, c.rows[0]))
	} else {
		c.rows = slices.DeleteFunc(c.rows, func(r *Row) bool { return ledger.NameFolder(r.Name) >= fmt.Sprintf("names/%x", 16/share) })
	}
	stopped, stop := context.WithCancel(context.Background())
	stop()
	_, stopErr := c.Rows(stopped, at)
	next := New(journal, slog.Default())
	if next.load(at); stopErr == nil || next.built || len(next.rows) != len(c.rows) || len(c.rows) == 0 {
		return fmt.Errorf("%d of %d rows were kept, after the error %w", len(next.rows), len(c.rows), stopErr)
	}
	return err
}
