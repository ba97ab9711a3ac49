package ops

// The operations that rename, unbind and deprecate names, and those on keys.

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store"
	"oath/store/ledger"
)

// RenameInput gives a definition another name.
type RenameInput struct {
	Name      string   `json:"name"`
	To        string   `json:"to"`
	Author    string   `json:"author,omitempty"`
	Envelopes []Signed `json:"envelopes,omitempty" doc:"-"`
}

// Rename moves a definition to another name.
var Rename = renaming(submitting(Info{Name: "rename", Searches: true, Description: "Move a definition to a free name."},
	func(ctx context.Context, b Backend, in *RenameInput) error {
		scope := newRemoteScope(ctx, b)
		held, bound, err := scope.Lookup(in.Name)
		if err != nil || !bound || ledger.CheckName(in.To) != nil || in.To == "" {
			return err // The server says what is wrong with the names.
		}
		var signed PutOptions
		err = signed.sign(scope, principal.OpPut, store.Version{Name: in.To, Hash: held.Hash})
		in.Envelopes = signed.Envelopes
		return err
	},
	func(ctx context.Context, env *Env, in RenameInput) (Reports, error) {
		return PutOptions{Author: in.Author, Envelopes: in.Envelopes}.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
			return s.Rename(ctx, in.Name, in.To, opts)
		})
	}))

// renaming tells of a blocked rename, which has one report and no entry.
func renaming(op *Op[RenameInput, Reports]) *Op[RenameInput, Reports] {
	op.text = func(r Reports) string {
		if len(r.Items) != 1 {
			return reportsText(r)
		}
		var out lines
		out.add("%s %-16s BLOCKED: nothing was renamed or recorded", Bad, r.Items[0].Name)
		out.block("    ", r.Items[0].Error)
		return out.String()
	}
	return op
}

// UnbindInput names a bound name.
type UnbindInput struct {
	Name   string `json:"name"`
	Author string `json:"author,omitempty"`
}

// Unbind leaves a name holding nothing.
var Unbind = submitting(Info{Name: "unbind", Description: "Remove a name. Its callers keep working."},
	nil, func(ctx context.Context, env *Env, in UnbindInput) (Reports, error) {
		return PutOptions{Author: in.Author}.submit(ctx, env, func(s *store.Session, _ store.PutOptions) ([]store.Report, error) {
			report, err := s.Unbind(ctx, in.Name)
			if err != nil {
				return nil, err
			}
			return []store.Report{report}, nil
		})
	})

// DeprecateInput advises against a name.
type DeprecateInput struct {
	UnbindInput
	Reason string `json:"reason,omitempty"`
	Undo   bool   `json:"undo,omitzero"`
}

// Deprecated is the entry that gave the advice, or took it back.
type Deprecated struct {
	Name       string `json:"name"`
	Deprecated bool   `json:"deprecated"`
	Seq        uint64 `json:"seq"`
}

// Deprecate advises against a name.
var Deprecate = &Op[DeprecateInput, Deprecated]{
	Info: Info{Name: "deprecate", Effect: Writes, Description: "Advise against new uses of a name."},
	run: func(ctx context.Context, env *Env, in DeprecateInput) (Deprecated, error) {
		session, err := env.sessionOf(in.Author)
		if err != nil {
			return Deprecated{}, err
		} else if in.Undo == (strings.TrimSpace(in.Reason) != "") {
			return Deprecated{}, errors.New("give a reason to deprecate a name, or undo to take that back")
		}
		seq, err := session.Deprecate(ctx, in.Name, in.Reason)
		if err != nil {
			return Deprecated{}, err
		}
		return Deprecated{in.Name, !in.Undo, seq}, nil
	},
	text: func(d Deprecated) string {
		return fmt.Sprintf("%s %s is %sdeprecated%s\n", Good, d.Name, map[bool]string{false: "no longer "}[d.Deprecated], entryText(d.Seq))
	},
}

// unbinding adds the lines for a report that Unbinds.
func (l *lines) unbinding(r store.Report) {
	verdict := "unbound"
	if r.RenamedTo != "" {
		verdict = "renamed to " + r.RenamedTo
	}
	switch r.Status {
	case ledger.StatusAwaiting:
		l.add("%s %-16s #%s  to be %s", Waiting, r.Name, r.Hash.Short(), verdict)
		l.awaiting(r)
	case ledger.StatusBlocked:
		l.add("%s %-16s #%s  BLOCKED: the name stays bound", Bad, r.Name, r.Hash.Short())
		l.block("    ", r.Error)
	default:
		l.add("%s %-16s #%s  %s%s", Good, r.Name, r.Hash.Short(), verdict, entryText(r.Seq))
	}
}

// SuccessorInput has both keys' signatures of ledger.Succession.
type SuccessorInput struct {
	Successor          principal.Key `json:"successor"`
	Signature          []byte        `json:"signature"`
	SuccessorSignature []byte        `json:"successor_signature"`
}

// NameSuccessor makes two keys one party.
var NameSuccessor = &Op[SuccessorInput, store.KeyChange]{
	Info: Info{Name: "name_successor", Effect: Writes, Unlisted: true, Description: "Name the successor of the key that signs the request."},
	run: func(ctx context.Context, env *Env, in SuccessorInput) (store.KeyChange, error) {
		return zeroOnError(env.session().NameSuccessor(ctx, in.Successor, in.Signature, in.SuccessorSignature))
	},
	text: func(c store.KeyChange) string {
		return fmt.Sprintf("%s %s succeeds %s, and the two are one party%s\n", Good, c.Successor, c.Key, entryText(c.Seq))
	},
}

func zeroOnError[T any](result T, err error) (zero T, _ error) {
	if err != nil {
		return zero, err
	}
	return result, nil
}

// CompromiseInput marks a key from an entry on.
type CompromiseInput struct {
	Key   principal.Key `json:"key"`
	Since uint64        `json:"since"`
	// Operator is set by the command line alone. An agent over stdio is self-reported too, and is no operator.
	Operator bool `json:"-"`
}

// MarkCompromised ends a key's writing.
var MarkCompromised = &Op[CompromiseInput, store.KeyChange]{
	Info: Info{Name: "mark_compromised", Effect: Writes, Unlisted: true, Description: "Mark a key compromised. The request must be signed by it or by a successor."},
	run: func(ctx context.Context, env *Env, in CompromiseInput) (store.KeyChange, error) {
		if env.Caller.Principal.Auth != principal.ByKey && !in.Operator {
			return store.KeyChange{}, errors.New("sign with the key or with a successor, or run the command in the store's folder")
		}
		return zeroOnError(env.session().MarkCompromised(ctx, in.Key, in.Since))
	},
	text: func(c store.KeyChange) string {
		var out lines
		out.add("%s %s is compromised from entry %d on, and can write no more%s", Good, c.Key, c.Since, entryText(c.Seq))
		out.add("    to see what it touched: oath ls --compromised")
		if !c.Successor.IsZero() {
			out.add("%s its successor %s can still write; mark it too if the thief may have named it", Unsure, c.Successor)
		}
		return out.String()
	},
}

// historyRows gives explain its rows on how a version came to its name.
func historyRows(row func(label, format string, args ...any), c store.VersionHistory) {
	for _, approval := range c.Approvals {
		row("approved", "by %s in entry %d", approval.By, approval.Seq)
	}
	for _, former := range c.Formerly {
		row("renamed", "from %s in entry %d", former.Name, former.Seq)
	}
	if r := c.RestoredBy; r != nil {
		row("reverted", "by %s in entry %d", r.By, r.Seq)
	}
	if from := c.Imported; from != nil {
		row("imported", "from store %s, entry %d, signed by its key %s", from.Store, from.Seq, from.StoreKey)
		row("", "bound there as %s by %s%s", from.Name, from.By, map[bool]string{true: ", whose envelope verifies"}[from.AuthorSigned])
	}
	if d := c.Deprecated; d != nil {
		row("deprecated", "by %s in entry %d: %s", d.By, d.Seq, d.Reason)
	}
	for _, part := range c.Compromised {
		row("COMPROMISED", "%s", part)
	}
}

// nameRemarks ends a name's line in a listing.
func nameRemarks(item store.Listed) (remarks string) {
	if item.Deprecated != nil {
		remarks = " · deprecated: " + plaintext.Clip(item.Deprecated.Reason, 80)
	}
	parts := make([]string, len(item.Compromised))
	for i, part := range item.Compromised {
		parts[i] = part.Part
	}
	if len(parts) > 0 {
		remarks += " · by a COMPROMISED key: " + strings.Join(parts, ", ")
	}
	return remarks
}
