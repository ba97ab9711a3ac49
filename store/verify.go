package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/gitjournal"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Selection names the functions to work on.
type Selection struct {
	Refs []string
	// All selects every bound function that has properties.
	All bool
}

// maxRefs bounds the definitions that one request names.
const maxRefs = 10_000

// distinctRefs returns refs with no repeats, in their order.
func distinctRefs(refs []string, what string) ([]string, error) {
	if len(refs) == 0 || len(refs) > maxRefs {
		return nil, fmt.Errorf("name at least one %s, and at most %d", what, maxRefs)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(refs), func(ref string) bool {
		repeated := seen[ref]
		seen[ref] = true
		return repeated
	}), nil
}

// subject is a stored function and its source.
type subject struct {
	*version
	text *readable
}

func (v *View) selected(ctx context.Context, sel Selection) ([]subject, error) {
	var refs []string
	var err error
	if sel.All {
		rows, err := v.boundRows(ctx)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if r.kind == ledger.Func {
				refs = append(refs, r.name)
			}
		}
	} else if refs, err = distinctRefs(sel.Refs, "function"); err != nil {
		return nil, err
	}
	subjects := make([]subject, len(refs))
	err = inParallel(ctx, refs, func(_ context.Context, i int, ref string) (err error) {
		subjects[i].version, subjects[i].text, err = v.function(ref)
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(subjects, func(s subject) bool { return sel.All && len(s.text.Naming.Props) == 0 }), nil
}

// lesson is something learnt about a stored function.
type lesson struct {
	name     string
	hash     core.Hash
	verdicts *ledger.Verdicts
	proofs   map[int][]byte
	note     string
}

// record journals those lessons that are news. A read-only caller records nothing.
func (s *Session) record(ctx context.Context, lessons []lesson) error {
	if s.caller.ReadOnly != nil {
		return nil
	}
	for chunk := range slices.Chunk(lessons, maxBatch) {
		err := s.commit(ctx, func(b *batch) error {
			for _, l := range chunk {
				if err := b.learn(l); err != nil {
					return err
				}
			}
			return nil
		})
		// A clone has no key, and is there to be read.
		if errors.Is(err, gitjournal.ErrNoKey) || errors.Is(err, gitjournal.ErrReplica) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) learn(l lesson) error {
	before, err := b.state.Object(l.hash)
	if err != nil {
		return err
	}
	change, err := b.apply(ledger.Event{Verdicts: l.verdicts, Proofs: l.proofs,
		Entry: ledger.Entry{Kind: ledger.KindVerdict, Name: l.name, Object: l.hash, Note: l.note}})
	if err != nil || before.Verdicts.Equal(change.Record.Verdicts) {
		return err
	}
	return b.keep(change)
}

// study runs examine on each selected function, and records the lessons that are news.
func study[T any](ctx context.Context, s *Session, sel Selection, examine func(context.Context, *View, subject) (T, lesson, error)) ([]T, error) {
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	subjects, err := view.selected(ctx, sel)
	if err != nil {
		return nil, err
	}
	results, lessons := make([]T, len(subjects)), make([]lesson, len(subjects))
	err = inParallel(ctx, subjects, func(ctx context.Context, i int, sub subject) (err error) {
		results[i], lessons[i], err = examine(ctx, view, sub)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, s.learner(view).record(ctx, s.news(lessons))
}

// Verify runs the tests and analyses of functions again, and records any news.
func (s *Session) Verify(ctx context.Context, sel Selection) ([]Standing, error) {
	return study(ctx, s, sel, func(ctx context.Context, view *View, sub subject) (Standing, lesson, error) {
		fresh, err := s.store.analyze(ctx, sub.text.fn(), view.labeler(sub.text.source.Pins), nil)
		if err != nil {
			return Standing{}, lesson{}, err
		}
		verdicts := sub.record.Verdicts.Merge(fresh)
		now := standing(sub.text, verdicts)
		return now, sub.lesson(verdicts, "Verified again: "+now.Guarantee), nil
	})
}

// lesson returns the zero lesson if the journal has those verdicts already.
func (s subject) lesson(verdicts *ledger.Verdicts, note string) lesson {
	if verdicts.Equal(s.record.Verdicts) {
		return lesson{}
	}
	return lesson{name: s.name.Name, hash: s.hash, verdicts: verdicts, note: note}
}

// news returns the lessons that are not zero, and that the caller may record.
func (s *Session) news(lessons []lesson) []lesson {
	return slices.DeleteFunc(lessons, func(l lesson) bool { return l.verdicts == nil || !s.covers(l.name) })
}
