package store

// This file lets an approver compute the difference in a review from the hashes that they will sign,
// so that they need not trust the server to show it truly.

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// PinnedSource is a definition's source, with what each name in it means.
type PinnedSource struct {
	Text string           `json:"text"`
	Uses []syntax.Binding `json:"uses,omitempty"`
}

func (v *View) pinnedSource(ver *history.Version) (*PinnedSource, error) {
	text, err := v.defs.Read(ver)
	if err == nil {
		text, err = v.defs.Upgraded(text)
	}
	if err != nil {
		return nil, err
	}
	return &PinnedSource{text.Source.Text, text.Uses}, nil
}

// compared elaborates the source, and also returns its Meaning as a ledger.Move has it. A nil source
// stands for none. Where a name means something else in newer, it is printed with its hash, so that a
// changed dependency shows in the diff.
func (s *PinnedSource) compared(objects core.Source, newer *PinnedSource) (c compared, meaning core.Hash, err error) {
	if s == nil {
		return c, meaning, nil
	}
	scope := syntax.Pinned(objects, s.Uses)
	def, err := defs.WithBody.Only(scope, "", s.Text)
	if err != nil {
		return c, meaning, err
	}
	if len(def.Datatypes) > 0 {
		meaning = def.Binding().ID()
	}
	if newer != nil {
		scope = syntax.Pinned(objects, slices.Concat(s.Uses, newer.Uses))
	}
	return compared{Version{Name: def.Naming.Name, Hash: def.Hash}, def, syntax.Printer{Scope: scope, Uses: s.Uses}, defs.WithBody}, meaning, nil
}

// Recompute replaces Difference by that of Before and After, and fails unless those
// are the versions that the Move states. objects must check the hash of what it returns.
func (r *Review) Recompute(objects core.Source) error {
	before, _, beforeErr := r.Before.compared(objects, r.After)
	after, meaning, err := r.After.compared(objects, nil)
	if r.To != "" {
		meaning = ledger.RenamedTo(r.To)
	}
	switch err := cmp.Or(err, beforeErr); {
	case err != nil:
		return err
	case after.Hash != r.Hash:
		return fmt.Errorf("the new source is not that of #%s", r.Hash.Short())
	case before.Hash != r.Parent && !r.Parent.IsZero():
		return fmt.Errorf("the old source is not that of #%s", r.Parent.Short())
	case meaning != r.Meaning:
		return errors.New("it has other datatypes, or leads to another name")
	}
	r.Difference, err = before.differenceTo(after)
	return err
}
