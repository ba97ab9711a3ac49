package web

import (
	"testing"

	"oath/testdata/journaltest"
)

func TestAnObsoleteProofShowsAsTested(t *testing.T) {
	pages := openPages(t, journaltest.Clone(t, "../../../testdata/format-1-faults/false-proof.bundle"))
	pages.get(nameLink("safe")).says("Tested", "0 of 1 proven", "no longer counts as proven")
	pages.get(nameLink("safe-square")).says("Proven").lacks("no longer counts")
	if proven := pages.get("/?level=proven"); proven.link("safe-square") == "" || proven.link("safe") != "" {
		t.Error("the proven names must have safe-square, and not safe")
	}
}
