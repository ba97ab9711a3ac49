package catalog

import (
	"slices"

	"oath/store/internal/cachefile"
	"oath/store/internal/history"
)

const File, SaveAfter = catalogFile, saveAfter

// Plant writes a catalog's file that is of the snapshot, and has just one row.
func Plant(path string, at history.Snapshot) error {
	row := &Row{Name: "planted", Summary: new(Summary)}
	return cachefile.Save(path, at.Checkpoint(), slices.Values([][]savedRow{{row.saved()}}))
}
