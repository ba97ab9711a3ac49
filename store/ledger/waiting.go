package ledger

// This file keeps the pending puts of one name in order, first come first served. Their outcomes then
// do not depend on whose proof happens to be found first.

import (
	"errors"
	"fmt"
	"slices"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// ErrWaits says that a deferred move cannot be made yet. It waits for another author's earlier put of
// the name, for a pending put of something that it uses, or for approvals.
var ErrWaits = errors.New("an earlier put of the name is still pending")

// Waiter is an author who has pending puts for a name.
type Waiter struct {
	// Hash and Lineage are those of the author's latest put that was not refused.
	Hash core.Hash `json:"hash"`
	// Meaning is the ID of that put's object and datatypes, if it has any.
	Meaning core.Hash `json:"meaning,omitzero"`
	Lineage
	// Puts counts the author's puts that have no outcome yet.
	Puts int `json:"puts"`
}

// SameAuthor reports whether a and b are one author, authenticated equally well. A put by one then
// supersedes a pending put by the other.
func SameAuthor(a, b principal.Principal) bool { return a.ActsFor(b) && b.ActsFor(a) }

// waiterIndex returns the index of an author in n.Waiting, or -1.
func (n *Name) waiterIndex(by principal.Principal) int {
	return slices.IndexFunc(n.Waiting, func(w Waiter) bool { return SameAuthor(w.By, by) })
}

// waiterOf returns the Waiter of a pending put's author. It returns nil for a put of version 1, which
// kept no order.
func (n *Name) waiterOf(put *Entry) *Waiter {
	if i := n.waiterIndex(put.By); i >= 0 && put.Schema >= 2 {
		return &n.Waiting[i]
	}
	return nil
}

// Superseded reports whether the author of a pending put has since put another object.
func (n *Name) Superseded(put *Entry) bool {
	i := n.waiterIndex(put.By)
	return i >= 0 && n.Waiting[i].Hash != put.Object
}

// WillBeBlocked reports whether a pending put is stale or superseded, so that proving it is of no use.
func (n *Name) WillBeBlocked(put *Entry) bool {
	hash, revision := n.Head()
	return revision != put.Revision && hash != put.Object || n.Superseded(put)
}

// WaitsFor returns the author whose outcome a pending put must wait for, or nil.
func (n *Name) WaitsFor(put *Entry) *Waiter {
	if _, revision := n.Head(); n.waiterOf(put) == nil || revision != put.Revision || n.Superseded(put) || n.waiterIndex(put.By) == 0 {
		return nil
	}
	return &n.Waiting[0]
}

// groundsSince blocks a pending put that has become stale or has been superseded.
func (t *transition) groundsSince(put *Entry) []policy.Failure {
	const superseded = "its author has put another version of %s since%s, and that one counts"
	refuse := func(ground policy.Rule, format string, args ...any) []policy.Failure {
		return []policy.Failure{{Rule: ground, Reason: fmt.Sprintf(format, args...)}}
	}
	switch i := t.name.waiterIndex(put.By); {
	case t.Schema >= 2 && i >= 0 && (t.name.Superseded(put) || t.name.Waiting[i].Meaning != t.meaning()):
		return refuse(Superseded, superseded, t.Name, fmt.Sprintf(", in entry %d", t.name.Waiting[i].Seq))
	case t.Schema >= 2 && put.Schema < 2 && slices.Contains(t.event.Grounds, Superseded):
		return refuse(Superseded, superseded, t.Name, "")
	case t.Revision == put.Revision, t.Schema >= 2 && t.AlreadyHeld:
		return nil
	default:
		return refuse(Stale, "the name has moved since entry %d; put it again", put.Seq)
	}
}

// checkWaitingOrder stops an entry from moving the name ahead of another author's pending put, which
// would make that put stale. The exception is a member's put that needs no proof.
func (t *transition) checkWaitingOrder() error {
	switch {
	case !t.Binds():
	case t.Kind == KindBind && (t.lineage.early || t.name.WaitsFor(t.event.Settles) != nil):
		return ErrWaits
	case t.Kind == KindPut && t.Guest && !t.AlreadyHeld && len(t.name.Waiting) > 0 && t.name.waiterIndex(t.By) != 0:
		t.Status, t.Failures = StatusBlocked, []policy.Failure{{Rule: Contested,
			Reason: fmt.Sprintf("another author's put of this name, entry %d, is still pending; put it again once that has its outcome", t.name.Waiting[0].Seq)}}
	}
	return nil
}

// addWaiter records a put that is not blocked as its author's latest for the name. An author who is
// already waiting keeps their position.
func (t *transition) addWaiter() {
	if t.Schema < 2 || t.Status == StatusBlocked {
		return
	}
	if t.Status == StatusPending && t.name.waiterIndex(t.By) < 0 {
		t.name.Waiting = append(t.name.Waiting, Waiter{Lineage: Lineage{By: t.By}})
	}
	if i := t.name.waiterIndex(t.By); i >= 0 {
		waiter := &t.name.Waiting[i]
		waiter.Meaning = t.meaning()
		if waiter.Hash, waiter.Lineage = t.Object, (Lineage{t.Seq, t.By}); t.Status == StatusPending {
			waiter.Puts++
		}
	}
}

// removeWaiter counts a pending put as settled, and removes its author from Waiting if it was their last.
func (t *transition) removeWaiter(put *Entry) {
	if waiter := t.name.waiterOf(put); waiter != nil {
		waiter.Puts--
		t.name.Waiting = slices.DeleteFunc(t.name.Waiting, func(w Waiter) bool { return w.Puts == 0 })
	}
}

// isRepeatedSince reports whether the entry settles a put that its author has repeated
// since, perhaps with other comments or names.
func (t *transition) isRepeatedSince() bool {
	if t.Kind != KindBind {
		return false
	}
	latest := t.name.waiterOf(t.event.Settles)
	return latest != nil && latest.Seq != t.Pending
}
