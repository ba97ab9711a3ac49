package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/gitjournal"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/parallel"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// verdictChange holds new verdicts and proofs for a stored function.
type verdictChange struct {
	name     string
	hash     core.Hash
	verdicts *ledger.Verdicts
	proofs   map[int][]byte
	note     string
}

// changeTo returns the change that records verdicts, which is zero if the journal has them already.
func (s storedFunc) changeTo(verdicts *ledger.Verdicts, note string) verdictChange {
	if verdicts.Equal(s.Record.Verdicts) {
		return verdictChange{}
	}
	return verdictChange{name: s.Name.Name, hash: s.Hash, verdicts: verdicts, note: note}
}

// examineEach runs examine on each selected function, and records the verdicts that changed.
func examineEach[T any](ctx context.Context, s *Session, sel Selection, examine func(context.Context, *View, storedFunc) (T, verdictChange, error)) ([]T, error) {
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	funcs, err := view.selected(ctx, sel)
	if err != nil {
		return nil, err
	}
	results, changes := make([]T, len(funcs)), make([]verdictChange, len(funcs))
	err = parallel.Each(ctx, funcs, func(ctx context.Context, i int, stored storedFunc) (err error) {
		results[i], changes[i], err = examine(ctx, view, stored)
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, s.recordingSession(view).record(ctx, s.recordable(changes))
}

// recordable returns the changes that are not zero, and that the caller may record.
func (s *Session) recordable(changes []verdictChange) []verdictChange {
	return slices.DeleteFunc(changes, func(c verdictChange) bool { return c.verdicts == nil || s.skips(s.mayName(c.name)) })
}

// skips reports whether there is a cause not to record a result, and tells the caller of it.
func (s *Session) skips(cause error) bool {
	if cause != nil && s.caller.Unrecorded != nil {
		s.caller.Unrecorded(cause)
	}
	return cause != nil
}

// record journals the changes that the journal lacks. A read-only caller records nothing.
func (s *Session) record(ctx context.Context, changes []verdictChange) error {
	if len(changes) == 0 || s.skips(s.caller.ReadOnly) {
		return nil
	}
	for chunk := range slices.Chunk(changes, maxBatch) {
		if err := parallel.Each(ctx, chunk, func(ctx context.Context, i int, c verdictChange) (err error) {
			chunk[i].verdicts, err = s.store.upToDate(ctx, c.hash, c.verdicts)
			return err
		}); err != nil {
			return err
		}
		err := s.commit(ctx, func(b *batch) error {
			for _, c := range chunk {
				if err := b.addVerdicts(c); err != nil {
					return err
				}
			}
			return nil
		})
		// A clone has no key, and is there to be read.
		if errors.Is(err, gitjournal.ErrNoKey) || errors.Is(err, gitjournal.ErrReplica) {
			s.skips(errors.New("this is a replica, or a copy with no key"))
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) addVerdicts(c verdictChange) error {
	before, err := b.state.Object(c.hash)
	if err != nil {
		return err
	}
	change, err := b.apply(ledger.Event{Verdicts: c.verdicts, Proofs: c.proofs,
		Entry: ledger.Entry{Kind: ledger.KindVerdict, Name: c.name, Object: c.hash, Note: c.note}})
	if err != nil || before.Verdicts.Equal(change.Record.Verdicts) {
		return err
	}
	return b.keep(change)
}

// upToDate runs today's analyses on a function whose verdicts come from an earlier release, or from
// when there was no solver, and merges the results. The ledger refuses a new entry with verdicts of an older version.
func (s *Store) upToDate(ctx context.Context, h core.Hash, verdicts *ledger.Verdicts) (*ledger.Verdicts, error) {
	if verdicts.Analyses == ledger.AnalysesVersion && !verdicts.NoSolver {
		return verdicts, nil
	}
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	text, err := view.defs.ReadHash(h)
	if err != nil {
		return nil, err
	}
	fresh, err := s.engine.Complete(ctx, view.defs, text, false)
	return verdicts.Merge(fresh), err
}

// Verify runs the tests and analyses of functions again, and records the verdicts that changed.
func (s *Session) Verify(ctx context.Context, sel Selection) ([]Summary, error) {
	return examineEach(ctx, s, sel, func(ctx context.Context, view *View, stored storedFunc) (Summary, verdictChange, error) {
		fresh, err := s.store.engine.Analyze(ctx, stored.text.Func(), view.defs.Labeler(stored.text.Source.Pins))
		if err != nil {
			return Summary{}, verdictChange{}, err
		}
		verdicts := stored.Record.Verdicts.Merge(fresh)
		now := describe.Summarize(stored.text, verdicts)
		return now, stored.changeTo(verdicts, "Verified again: "+now.Guarantee), nil
	})
}

// CrossCheck is the outcome of running two functions' properties against each
// other's bodies.
type CrossCheck struct {
	Verdict ledger.Agreement `json:"verdict"`
	Sides   [2]CrossRun      `json:"sides"`
	// Seq is the journal entry, if the check was recorded.
	Seq uint64 `json:"seq,omitzero"`
}

// CrossRun is one function's properties on the other's body.
type CrossRun struct {
	Spec  string     `json:"spec"`
	Hash  core.Hash  `json:"hash"`
	Body  string     `json:"body"`
	Props []Property `json:"props"`
}

func crossRun(spec, body *defs.Text, verdicts []ledger.PropVerdict) CrossRun {
	return CrossRun{Spec: spec.Naming.Name, Hash: spec.Hash, Body: body.Naming.Name, Props: describe.Properties(spec, verdicts)}
}

// Cross runs each function's properties against the other's body, and journals
// the verdict if record is set.
func (s *Session) Cross(ctx context.Context, refA, refB string, record bool) (*CrossCheck, error) {
	view, err := s.View()
	if err == nil && record {
		err = s.mayWrite(view)
	}
	if err != nil {
		return nil, err
	}
	a, err := view.function(refA)
	if err != nil {
		return nil, err
	}
	b, err := view.function(refB)
	if err != nil {
		return nil, err
	}
	if a.text.Func() != nil && b.text.Func() != nil && !a.text.Datatypes.Equal(b.text.Datatypes) {
		return nil, analysis.SignaturesDiffer(view.defs, a.text, b.text)
	}
	agreement, verdicts, err := s.store.engine.Cross(ctx, view.defs, a.text, b.text, ledger.AnalysesVersion)
	if err != nil {
		return nil, err
	}
	check := &CrossCheck{Verdict: agreement, Sides: [2]CrossRun{crossRun(a.text, b.text, verdicts[0]), crossRun(b.text, a.text, verdicts[1])}}
	if !record {
		return check, nil
	}
	if err := s.mayName(a.Name.Name); err != nil {
		return nil, err
	}
	entry, err := s.write(ctx, ledger.Event{Entry: ledger.Entry{
		Kind: ledger.KindCross, Status: check.Verdict.Status(), Name: a.Name.Name, Object: a.Hash, Other: b.Hash,
		Note: fmt.Sprintf("%s and %s %s.", a.Name.Name, b.Name.Name, check.Verdict),
	}})
	if err != nil {
		return nil, err
	}
	check.Seq = entry.Seq
	return check, nil
}
