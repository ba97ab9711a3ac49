package gitjournal

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"oath/gitjournal/internal/gitdb"
)

// heldHistory reports whether a folder without a branch shows that it once had one.
func (j *Journal) heldHistory() bool {
	_, noWatermark := os.Lstat(j.repo.OwnPath(watermarkFile))
	nameRefs, _ := gitdb.FindRefs(j.repo.GitDir, nameRefPrefix)
	return noWatermark == nil || len(nameRefs) > 0 || !j.repo.DB.Empty()
}

// missingBranchError says how to get a branch back.
func (j *Journal) missingBranchError(hasHead bool) error {
	remedy := "restore the folder from a backup, a mirror or a clone"
	if found := j.signedEntries(); len(found) > 0 {
		remedy = fmt.Sprintf("the newest entry there is number %d: to get it back, run `git update-ref %s %s` in that folder, and then audit it",
			found[0].Seq, Branch, found[0].Commit)
	}
	if !hasHead {
		remedy = fmt.Sprintf("first write the line `ref: %s` to its file HEAD, which is also gone; %s", Branch, remedy)
	}
	return gitdb.Damaged("%s holds a history but no %s; %s", j.repo.Dir, Branch, remedy)
}

// signedEntries reads every object to find the signed entries, newest first. The name
// refs and their watermark may trail the branch, so they would lose some.
func (j *Journal) signedEntries() (found []*Entry) {
	for _, id := range j.repo.DB.IDs() {
		if s, err := j.snapshot(j.reader, id); err == nil && s.head.checkSignatures() == nil {
			found = append(found, s.Head())
		}
	}
	slices.SortFunc(found, func(a, b *Entry) int { return cmp.Or(cmp.Compare(b.Seq, a.Seq), b.Time.Compare(a.Time)) })
	return found
}
