package ops

// The operations with which people approve and refuse moves. No agent is offered them.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"oath/policy"
	"oath/store"
	"oath/store/ledger"
)

// ReviewInput names requests, by name or by entry. None stands for all.
type ReviewInput struct {
	Refs []string `json:"refs,omitempty"`
}

// Review shows what awaits approval.
var Review = &Op[ReviewInput, Items[store.Review]]{
	Info: Info{Name: "review", Slow: true, Unlisted: true, Description: "The difference and the evidence of moves that await approval."},
	run: reading(func(ctx context.Context, v *store.View, in ReviewInput) (Items[store.Review], error) {
		return items(v.Review(ctx, in.Refs))
	}),
	text: func(reviews Items[store.Review]) string {
		var out lines
		for _, review := range reviews.Items {
			out.review(review)
		}
		return cmp.Or(out.String(), "nothing awaits approval\n")
	},
}

// CheckedReview is Review, but takes no difference on a server's word.
func CheckedReview(ctx context.Context, b Backend, refs []string) (Items[store.Review], error) {
	reviews, err := Review.Call(ctx, b, ReviewInput{Refs: refs})
	if err != nil || b.Remote == nil {
		return reviews, err
	}
	objects := newRemoteScope(ctx, b)
	for i := range reviews.Items {
		if err := reviews.Items[i].Recompute(objects); err != nil {
			return Items[store.Review]{}, fmt.Errorf("what the server shows of entry %d is not the move that it asks to have signed: %w", reviews.Items[i].Seq, err)
		}
	}
	return reviews, nil
}

func (l *lines) review(r store.Review) {
	action := "move " + r.Name + " to #" + r.Hash.Short()
	switch {
	case r.To != "":
		action = "rename " + r.Name + " to " + r.To
	case r.Hash.IsZero():
		action = "unbind " + r.Name
	case r.From != "":
		action = "give " + r.From + " #" + r.Hash.Short() + " the name " + r.Name
	case r.Restores != 0:
		action = "revert " + r.Name + " to #" + r.Hash.Short()
	}
	l.add("%s entry %d asks to %s", Waiting, r.Seq, action)
	row := func(label, format string, args ...any) { l.add("%-14s%s", label, fmt.Sprintf(format, args...)) }
	row("asked by", "%s", r.By)
	if len(r.Authors) > 1 {
		row("other authors", "%s", principalList(r.Authors[1:]))
	}
	if r.Rule != nil {
		row("needs", "%s; %d more", r.Rule, r.Missing)
	}
	historyRows(row, store.VersionHistory{Approvals: r.Approvals})
	for _, need := range r.Needs {
		row("waits for", "%s #%s", need.Name, need.Hash.Short())
	}
	if r.Together != 0 {
		row("moves with", "the others from entry %d on, or not at all", r.Together)
	}
	if r.To == "" {
		l.differingParts(r.Difference)
	}
	if e := r.Evidence; e != nil {
		l.evidence(row, e)
		for _, dep := range e.Dependencies {
			row("uses", "%s #%s%s", dep.Name, dep.Hash.Short(), map[bool]string{true: ", which is not what that name holds"}[dep.Superseded])
		}
	}
	l.add("")
}

// awaiting adds the line that says what a move waits for.
func (l *lines) awaiting(r store.Report) {
	whose := "it is"
	if !slices.Contains(r.Grounds, policy.RequireApproval) {
		whose = "the moves that it waits for are"
	}
	l.add("    AWAITING APPROVAL: the name moves once %s approved%s", whose, entryText(r.Seq))
}

// AnswerInput has the caller's signatures, and for a refusal its reason.
type AnswerInput struct {
	Answers []store.Answer `json:"answers"`
	Reason  string         `json:"reason,omitempty"`
}

// Approve records approvals, and makes the moves that they complete.
var Approve = &Op[AnswerInput, *store.Answered]{
	Info: Info{Name: "approve", Effect: Writes, Slow: true, Unlisted: true, Description: "Approve moves, each with the signature of the request's key."},
	run: func(ctx context.Context, env *Env, in AnswerInput) (*store.Answered, error) {
		return env.session().Approve(ctx, in.Answers, env.RoleOf)
	},
	text: func(a *store.Answered) string {
		if len(a.Items) == 0 {
			return answersText(a)
		}
		return answersText(a) + reportsText(Reports{Items: a.Items})
	},
	exit: func(a *store.Answered) Exit { return reportsExit(Reports{Items: a.Items}) },
}

// Refuse ends requests.
var Refuse = &Op[AnswerInput, *store.Answered]{
	Info: Info{Name: "refuse", Effect: Writes, Unlisted: true, Description: "Refuse moves, each with the signature of the request's key."},
	run: func(ctx context.Context, env *Env, in AnswerInput) (*store.Answered, error) {
		return env.session().Refuse(ctx, in.Answers, in.Reason)
	},
	text: answersText,
}

func answersText(a *store.Answered) string {
	var out lines
	for _, e := range a.Entries {
		verb := map[ledger.Kind]string{ledger.KindApprove: "approved", ledger.KindRefuse: "refused"}[e.Kind]
		out.add("%s %s entry %d for %s%s", Good, verb, e.Pending, e.Name, entryText(e.Seq))
	}
	return cmp.Or(out.String(), Neutral+" this key had approved already\n")
}
