package audit

import (
	"context"

	"oath/gitjournal"
)

// RunNextVersion audits as a later oath would, whose analyses have changed.
func RunNextVersion(ctx context.Context, journal *gitjournal.Journal) (*Report, error) {
	a := newAuditor(journal)
	a.version++
	return a.run(ctx, journal, Options{})
}
