package store

import "context"

// Verify runs the tests and analyses of functions again, and records any news.
func (s *Session) Verify(ctx context.Context, sel Selection) ([]Standing, error) {
	return study(ctx, s, sel, func(ctx context.Context, view *View, sub subject) (Standing, lesson, error) {
		fresh, err := s.store.engine.Analyze(ctx, sub.text.Func(), view.defs.Labeler(sub.text.Source.Pins))
		if err != nil {
			return Standing{}, lesson{}, err
		}
		verdicts := sub.Record.Verdicts.Merge(fresh)
		now := standing(sub.text, verdicts)
		return now, sub.lesson(verdicts, "Verified again: "+now.Guarantee), nil
	})
}
