package store

// This file shows what awaits approval.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Review is a move that awaits approval, with what an approver needs to judge it.
type Review struct {
	ledger.Move
	By principal.Principal `json:"by"`
	// Authors cannot approve it.
	Authors []principal.Principal `json:"authors"`
	// From and To are the other name of a rename, and Restores the entry that a revert brings back.
	From     string `json:"renamed_from,omitempty"`
	To       string `json:"renamed_to,omitempty"`
	Restores uint64 `json:"restores,omitzero"`
	// Rule is nil for a move that only waits for others.
	Rule      *policy.Approval `json:"require_approval,omitzero"`
	Approvals []ledger.Lineage `json:"approvals"`
	Missing   int              `json:"missing"`
	// Needs are the versions that it uses, and that must be approved first.
	Needs []ledger.Reference `json:"needs,omitempty"`
	// Together is the first entry of the moves that are made with it or not at all.
	Together   uint64      `json:"together,omitzero"`
	Difference *Difference `json:"difference"`
	// Before and After are what Difference compares. Each is nil if there is no such version.
	Before *PinnedSource `json:"before,omitzero"`
	After  *PinnedSource `json:"after,omitzero"`
	// Evidence is nil for an unbind.
	Evidence *Explanation `json:"evidence,omitzero"`
}

// request is an open request, with its name and the entry that made it.
type request struct {
	*ledger.Request
	name  *ledger.Name
	asked *history.Step
}

// requestsOf returns the request of the entry seq and those that must move together with it, oldest
// first. It returns none if one of them has ended, or needs a version that will never be bound.
func (v *View) requestsOf(seq uint64) (group []request, err error) {
	asked, err := v.state.At(seq)
	if err != nil {
		return nil, err
	}
	steps := []*history.Step{asked}
	if asked.Together != 0 {
		if steps, err = v.state.Together(asked.Together); err != nil {
			return nil, err
		}
	}
	for _, step := range steps {
		name, err := v.state.Name(step.Name)
		if err != nil || name.Request(step.Seq) == nil {
			return nil, err
		}
		open := request{name.Request(step.Seq), name, step}
		for _, need := range open.Needs {
			of, err := v.state.Name(need.Name)
			if err != nil {
				return nil, err
			} else if holds, _ := of.Head(); holds != need.Hash && !of.Expects(need.Hash) {
				return nil, nil
			}
		}
		group = append(group, open)
	}
	return group, nil
}

// requestGroups returns all that awaits approval, oldest first.
func (v *View) requestGroups(ctx context.Context) (groups [][]request, err error) {
	rows, err := v.store.catalog.Rows(ctx, v.state)
	if err != nil {
		return nil, err
	}
	var firsts []uint64
	for _, r := range rows {
		if !r.Requested {
			continue
		}
		name, err := v.state.Name(r.Name)
		if err != nil {
			return nil, err
		}
		for _, open := range name.Requests {
			firsts = append(firsts, cmp.Or(open.Together, open.Seq))
		}
	}
	slices.Sort(firsts)
	for _, first := range slices.Compact(firsts) {
		if group, err := v.requestsOf(first); err != nil {
			return nil, err
		} else if group != nil {
			groups = append(groups, group)
		}
	}
	return groups, nil
}

// awaitingLines returns the lines of the listing Awaiting, by name.
func (v *View) awaitingLines(ctx context.Context) (map[string][]Listed, error) {
	groups, err := v.requestGroups(ctx)
	inForce, policyErr := v.Policy()
	if err := cmp.Or(err, policyErr); err != nil {
		return nil, err
	}
	byName := map[string][]Listed{}
	for _, r := range slices.Concat(groups...) {
		line := Listed{Name: r.name.Name, Hash: cmp.Or(r.Hash, r.asked.Parent), Entry: new(eventOf(r.asked.Entry))}
		record, err := v.state.Record(line.Hash)
		if err != nil {
			return nil, err
		}
		_, missing, err := v.state.CountApprovals(inForce.For(line.Name), r.Approvals, r.Authors)
		if err != nil {
			return nil, err
		}
		line.Kind, line.Level, line.Missing = record.Kind, record.Verdicts.Level(), &missing
		byName[line.Name] = append(byName[line.Name], line)
	}
	return byName, nil
}

// Review returns the moves that some references stand for, and those that move with
// them. A reference is an entry's number, or a name with one request. With none, it returns all.
func (v *View) Review(ctx context.Context, refs []string) (reviews []Review, err error) {
	groups, err := v.requestGroups(ctx)
	inForce, policyErr := v.Policy()
	if err := cmp.Or(err, policyErr); err != nil {
		return nil, err
	}
	byRef, wanted := map[string][]int{}, map[int]bool{}
	for i, group := range groups {
		for _, r := range group {
			byRef[r.name.Name], byRef[strconv.FormatUint(r.Seq, 10)] = append(byRef[r.name.Name], i), []int{i}
		}
	}
	for _, ref := range refs {
		switch found := byRef[ref]; len(found) {
		case 0:
			return nil, &NotFoundError{Message: fmt.Sprintf("%.140q is no name or entry that awaits approval; ls --awaiting lists them", ref)}
		case 1:
			wanted[found[0]] = true
		default:
			return nil, fmt.Errorf("%d moves of %s await approval; give the entry's number, which ls --awaiting shows", len(found), ref)
		}
	}
	for i, group := range groups {
		for j := 0; j < len(group) && (len(refs) == 0 || wanted[i]); j++ {
			review, err := v.review(group[j], inForce.For(group[j].name.Name))
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			reviews = append(reviews, review)
		}
	}
	return reviews, nil
}

func (v *View) review(r request, rules policy.Rules) (review Review, err error) {
	review = Review{Move: r.name.Move(v.Checkpoint().Store, r.Request), By: r.By, Authors: r.Authors, From: r.asked.From, To: r.asked.To, Restores: r.asked.Restores,
		Rule: rules.Approval, Needs: r.Needs, Together: r.Together}
	if review.Approvals, review.Missing, err = v.state.CountApprovals(rules, r.Approvals, r.Authors); err != nil {
		return review, err
	}
	var before, after compared
	if last := r.name.Latest(); last != nil {
		// After an unbind, a new version is compared with the last one.
		held, err := v.state.SubmittedIn(last.Bound.Seq)
		if err == nil {
			before, err = v.compared(held)
		}
		if err == nil {
			review.Before, err = v.pinnedSource(held)
		}
		if err != nil {
			return review, err
		}
	}
	if !r.Hash.IsZero() {
		asked, err := v.state.SubmittedBy(r.asked)
		if err != nil {
			return review, err
		}
		if after, err = v.compared(asked); err != nil {
			return review, err
		}
		if review.After, err = v.pinnedSource(asked); err != nil {
			return review, err
		}
		if review.Evidence, err = v.explain(asked); err != nil {
			return review, err
		}
	}
	review.Difference, err = before.differenceTo(after)
	return review, err
}

// lastOutcome returns the entry that has the present status of a deferred move. A request can also end
// without such an entry, as when it is refused. The result is then a copy of asked that is marked as
// blocked, and says why.
func (v *View) lastOutcome(asked *ledger.Entry) (*ledger.Entry, error) {
	last, err := v.state.Latest(asked.Name, func(e *ledger.Entry) bool {
		return e.Seq == asked.Seq || e.Pending == asked.Seq && e.Kind != ledger.KindApprove
	})
	if err != nil {
		return nil, err
	}
	ended := *asked
	ended.Status = ledger.StatusBlocked
	switch {
	case last.Kind == ledger.KindRefuse:
		ended.Grounds, ended.Note = []policy.Rule{policy.RequireApproval}, fmt.Sprintf("refused by %s in entry %d: %s", last.By, last.Seq, last.Note)
		return &ended, nil
	case last.Status == ledger.StatusPending:
		return nil, fmt.Errorf("pending entry %d left the queue with no outcome", asked.Seq)
	case last.Status != ledger.StatusAwaiting:
		return last.Entry, nil
	}
	if group, err := v.requestsOf(asked.Seq); group != nil || err != nil {
		return last.Entry, err
	}
	ended.Grounds = []policy.Rule{ledger.Stale}
	ended.Note = "it no longer awaits approval: the name has moved, its author has replaced or withdrawn it, or a move that it needs has ended"
	return &ended, nil
}

// Independent reports whether key is none of the move's authors. This is only a first check: the
// ledger also counts a key's predecessors and successors as the same author.
func (r Review) Independent(key principal.Key) bool {
	return policy.Independent(principal.FromKey(key), r.Authors, nil)
}

// PinnedSource is a definition's source, with what each name in it means. With it an approver can
// compute a review's difference from the hashes that they will sign, and need not trust the server.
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
