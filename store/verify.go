package store

import (
	"context"

	"oath/store/internal/describe"
)

// Verify runs the tests and analyses of functions again, and records the verdicts that changed.
func (s *Session) Verify(ctx context.Context, sel Selection) ([]Summary, error) {
	return examineEach(ctx, s, sel, func(ctx context.Context, view *View, sub storedFunc) (Summary, verdictChange, error) {
		fresh, err := s.store.engine.Analyze(ctx, sub.text.Func(), view.defs.Labeler(sub.text.Source.Pins))
		if err != nil {
			return Summary{}, verdictChange{}, err
		}
		verdicts := sub.Record.Verdicts.Merge(fresh)
		now := describe.Summarize(sub.text, verdicts)
		return now, sub.changeTo(verdicts, "Verified again: "+now.Guarantee), nil
	})
}
