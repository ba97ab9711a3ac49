package ops

// The operations that move dependents, and that end proposals.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// UpdateInput names what has changed.
type UpdateInput struct {
	Names     []string `json:"names"`
	Author    string   `json:"author,omitempty"`
	DryRun    bool     `json:"dry_run,omitzero" doc:"record nothing"`
	Envelopes []Signed `json:"envelopes,omitempty" doc:"-"`
}

func (in UpdateInput) isDryRun() bool { return in.DryRun }

// Update moves dependents to the present versions.
var Update = &Op[UpdateInput, *store.Update]{
	Info: Info{Name: "update", Effect: Writes, Slow: true, Searches: true, Description: "Move all that depends on some names to their new versions, or none."},
	text: updateText, sign: signUpdate,
	run: func(ctx context.Context, env *Env, in UpdateInput) (*store.Update, error) {
		session, opts, err := PutOptions{Author: in.Author, DryRun: in.DryRun, Envelopes: in.Envelopes}.open(env)
		if err != nil {
			return nil, err
		}
		return session.Update(ctx, in.Names, opts)
	},
	exit: func(u *store.Update) Exit {
		if u.Status == store.UpdateBlocked || u.Status == store.UpdateWaiting || u.Status == store.UpdateAwaiting {
			return Blocked
		}
		return reportsExit(Reports{Items: u.Items})
	},
}

// PlanUpdate gives a client the objects that an update would put.
var PlanUpdate = &Op[LookupInput, Items[store.PlannedObject]]{
	Info: Info{Name: "plan_update", Slow: true, Unlisted: true, Description: "The canonical bytes that an update would put."},
	run: func(ctx context.Context, env *Env, in LookupInput) (Items[store.PlannedObject], error) {
		return items(env.session().PlanUpdate(ctx, in.Names))
	},
	text: func(plan Items[store.PlannedObject]) string { return plaintext.Count(len(plan.Items), "object") + "\n" },
}

// signUpdate signs each object that is what its name holds but for the versions that
// it uses. One that a changed datatype has reshaped rests on the store's word.
func signUpdate(ctx context.Context, b Backend, in *UpdateInput) error {
	plan, err := PlanUpdate.Call(ctx, b, LookupInput{in.Names})
	if err != nil {
		return err
	}
	scope, names := newRemoteScope(ctx, b), make([]string, len(plan.Items))
	for i, planned := range plan.Items {
		names[i] = planned.Name
	}
	if err := scope.fetch(names...); err != nil {
		return err
	}
	var versions []store.Version
	for _, planned := range plan.Items {
		next, err := core.Decode(planned.Object)
		bound := scope.names[planned.Name].Binding
		if err != nil || bound == nil {
			return fmt.Errorf("the server's plan for %.140q is not an update of it; nothing was signed", planned.Name)
		}
		held, err := scope.Def(bound.Hash)
		if err != nil {
			return err
		}
		if _, alike := syntax.Moves(held, next); alike {
			versions = append(versions, store.Version{Name: planned.Name, Hash: core.HashOf(next)})
		}
	}
	var signed PutOptions
	err = signed.sign(scope, principal.OpPut, versions...)
	in.Envelopes = signed.Envelopes
	return err
}

// predicted adds a line for a definition that was decided with others, and why it cannot move.
func (l *lines) predicted(mark string, r store.Report, verdict string) {
	if r.Status == ledger.StatusRejected {
		l.add("%s %-16s %s", mark, r.Name, verdict)
	} else {
		l.add("%s %-16s #%s  %s · %s", mark, r.Name, r.Hash.Short(), summary(r.Summary), verdict)
	}
	l.block("    ", r.Error)
	if r.Status == ledger.StatusFalsified {
		l.properties("    ", slices.DeleteFunc(slices.Clone(r.Props), func(p store.Property) bool { return !p.Failed }))
	}
	l.ignored(r)
}

// ignored tells of the open proposals that a submission does not implement.
func (l *lines) ignored(r store.Report) {
	for _, p := range r.Ignored {
		l.add("    %s it does not implement the proposal %s by %s, entry %d", Unsure, p.Hash.Short(), p.Author, p.Seq)
	}
}

// updateCommand returns the command that updates some versions, each given as NAME@REVISION.
func updateCommand(versions []string) string {
	words := []string{"oath", "update"}
	if slices.ContainsFunc(versions, func(version string) bool { return version[0] == '-' }) {
		words = append(words, "--")
	}
	for _, version := range versions {
		at := max(strings.LastIndexByte(version, '@'), 1)
		name := version[:at]
		if name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_/.") != "" {
			name = plaintext.ShellQuote(name)
		}
		words = append(words, name+version[at:])
	}
	return strings.Join(words, " ")
}

func principalList(all []principal.Principal) string {
	names := make([]string, len(all))
	for i, p := range all {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}

func updateText(u *store.Update) string {
	var out lines
	stopped := 0
	for _, r := range u.Items {
		switch {
		case r.Status == ledger.StatusRejected || r.Status == ledger.StatusBlocked:
			if stopped++; len(r.Grounds) == 1 && r.Grounds[0] == ledger.SpecChanged {
				r.Error = ""
				out.predicted(Waiting, r, "its spec would change its meaning")
			} else {
				out.predicted(Bad, r, "CANNOT MOVE")
			}
		case slices.Contains(r.Grounds, policy.RequireApproval):
			out.predicted(Waiting, r, "needs approval")
		case u.Status == store.UpdateMoved && !u.DryRun && r.Prev.IsZero():
			out.predicted(statusMark(r.Status), r, "keeps its hash")
		case u.Status == store.UpdateMoved && !u.DryRun:
			out.predicted(statusMark(r.Status), r, "was #"+r.Prev.Short())
		default:
			out.predicted(Neutral, r, "would move")
		}
	}
	switch all := plaintext.Count(len(u.Items), "dependent"); {
	case u.Status == store.UpdateCurrent:
		out.add("%s nothing is behind %s", Good, strings.Join(u.Names, ", "))
	case u.Status == store.UpdateBlocked:
		out.add("%s nothing has moved: %d of %s cannot; put those again, and then update", Bad, stopped, all)
	case u.Status == store.UpdateWaiting:
		out.add("%s nothing has moved: the update waits%s for %s, who can accept it with: %s", Waiting, entryText(u.Seq), principalList(u.Awaits), updateCommand(u.Names))
	case u.Status == store.UpdateAwaiting:
		out.add("%s nothing has moved: the update awaits approval%s, and then moves as a whole", Waiting, entryText(u.Seq))
	case u.DryRun:
		out.add("%s %s would move", Good, all)
	default:
		out.add("%s moved %s", Good, all)
	}
	if u.DryRun {
		out.add("dry run: nothing was recorded")
	}
	return out.String()
}

// WithdrawInput names the proposals to end.
type WithdrawInput struct {
	Names  []string `json:"names"`
	Author string   `json:"author,omitempty"`
}

// Withdraw ends the caller's proposals.
var Withdraw = &Op[WithdrawInput, Items[store.Withdrawal]]{
	Info: Info{Name: "withdraw", Effect: Writes, Description: "Withdraw your open proposals and updates."},
	run: func(ctx context.Context, env *Env, in WithdrawInput) (Items[store.Withdrawal], error) {
		session, err := env.sessionOf(in.Author)
		if err != nil {
			return Items[store.Withdrawal]{}, err
		}
		return items(session.Withdraw(ctx, in.Names))
	},
	text: func(entries Items[store.Withdrawal]) string {
		var out lines
		for _, e := range entries.Items {
			out.add("%s withdrew what you proposed for %s%s", Good, e.Name, entryText(e.Seq))
		}
		return out.String()
	},
}
