package ledger

// This file implements require_approval. A move that meets every other rule waits until enough listed
// keys have signed it.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// The grounds for awaiting that are not rules of the policy.
const (
	AwaitedDependency policy.Rule = "awaited_dependency"
	Together          policy.Rule = "together"
)

// ErrAnswered says that a key has approved a request before.
var ErrAnswered = errors.New("this key has approved it already")

// Request is a move that awaits approval. It is valid only for the name's present revision.
type Request struct {
	// Hash is zero for an unbind. Meaning is the ID of the object together with its datatypes, if it has
	// any. For the unbind in a rename, it is the digest of the new name.
	Hash    core.Hash `json:"hash,omitzero"`
	Meaning core.Hash `json:"meaning,omitzero"`
	// Lineage is that of the put or the unbind.
	Lineage
	// Authors cannot approve it.
	Authors []principal.Principal `json:"authors"`
	// Needs are the versions that it uses, and that await approval themselves.
	Needs []Reference `json:"needs,omitempty"`
	// Together is the first entry of the moves that are made with it or not at all.
	Together  uint64    `json:"together,omitzero"`
	Approvals []Lineage `json:"approvals,omitempty"`
}

// RenamedTo returns the Meaning of the unbind in a rename.
func RenamedTo(name string) core.Hash { return sha256.Sum256([]byte(name)) }

// Request returns the open request of the entry seq, or nil.
func (n *Name) Request(seq uint64) *Request {
	if i := slices.IndexFunc(n.Requests, func(r Request) bool { return r.Seq == seq }); i >= 0 {
		return &n.Requests[i]
	}
	return nil
}

// awaits reports whether a move of the name to h awaits approval.
func (n *Name) awaits(h core.Hash) bool {
	return slices.ContainsFunc(n.Requests, func(r Request) bool { return r.Hash == h })
}

// Expects reports whether a move of the name to h awaits approval or proofs.
func (n *Name) Expects(h core.Hash) bool {
	return n.awaits(h) || slices.ContainsFunc(n.Waiting, func(w Waiter) bool { return w.Hash == h })
}

// Move is the transition that an approver signs.
type Move struct {
	// Store is the journal's id, so that a signature is of no use in another store.
	Store string `json:"store"`
	Name  string `json:"name"`
	// Hash is zero for an unbind, and Parent for a name that holds nothing.
	Hash     core.Hash `json:"hash,omitzero"`
	Meaning  core.Hash `json:"meaning,omitzero"`
	Parent   core.Hash `json:"parent,omitzero"`
	Revision uint64    `json:"parent_rev"`
	// Seq is the entry that asked for it.
	Seq uint64 `json:"seq"`
}

// Move returns the transition that one of the name's requests asks for.
func (n *Name) Move(store string, r *Request) Move {
	parent, revision := n.Head()
	return Move{store, n.Name, r.Hash, r.Meaning, parent, revision, r.Seq}
}

// Statement returns what a key signs to approve or to refuse the move.
func (m Move) Statement(answer Kind, by principal.Key) []byte {
	return fmt.Appendf(nil, "oath-%s/1\nstore=%s\nname=%s\nartifact=%s\nmeaning=%s\nparent=%s\nparent_rev=%d\nentry=%d\nsigner=%s\n",
		answer, m.Store, m.Name, m.Hash, m.Meaning, m.Parent, m.Revision, m.Seq, by)
}

// CountApprovals returns the approvals that count under the rules, and how many more are needed.
func (s State) CountApprovals(rules policy.Rules, approvals []Lineage, authors []principal.Principal) (counted []Lineage, missing int, err error) {
	var approvers []principal.Principal
	for _, approval := range approvals {
		approvers = append(approvers, approval.By)
	}
	parties, err := s.Parties(slices.Concat(approvers, authors)...)
	approvers = nil
	for _, approval := range approvals {
		void, voidErr := s.invalidated(approval)
		key, _ := approval.By.Key()
		if err = errors.Join(err, voidErr); !void && rules.Approval.Lists(key) && policy.Independent(approval.By, authors, parties) {
			counted, approvers = append(counted, approval), append(approvers, approval.By)
		}
	}
	return counted, rules.Approval.Missing(approvers, authors, parties), err
}

// await sets the status to StatusAwaiting, and records a request, if the name cannot move to next yet.
// That is so if the move lacks approvals, if it uses a version that awaits approval, or if it is one
// of several that must move together.
func (t *transition) await(next *Binding) (err error) {
	if t.Together == 0 && (t.AlreadyHeld && t.resumed == nil || !t.policy.AsksApproval()) {
		return nil
	} else if t.Schema < 2 {
		return errors.New("version 1 has no approvals")
	}
	request := Request{Hash: t.Object, Meaning: t.meaning(), Lineage: Lineage{t.Seq, t.By}, Authors: next.Authors(t.By), Together: t.Together}
	if t.To != "" {
		request.Meaning = RenamedTo(t.To)
	}
	if t.Pending != 0 {
		request.Seq = t.Pending
	}
	// If an author repeats a request, it keeps the approvals that it has. The exception is a move in an
	// update or a rename: those approvals were given for the whole group.
	own := func(r Request) bool { return SameAuthor(r.By, t.By) }
	if i := slices.IndexFunc(t.name.Requests, own); i >= 0 {
		before := t.name.Requests[i]
		if before.Hash == request.Hash && before.Meaning == request.Meaning && (t.resumed != nil || before.Together == 0 && t.Together == 0) {
			request.Approvals = before.Approvals
		}
	}
	counted, missing, err := t.state.CountApprovals(t.rules, request.Approvals, request.Authors)
	if err == nil {
		request.Needs, err = t.awaitedPins()
	}
	if err != nil {
		return err
	}
	wait := func(holds bool, ground policy.Rule, reason string) {
		if holds {
			t.Status, t.Failures = StatusAwaiting, append(t.Failures, policy.Failure{Rule: ground, Reason: reason})
		}
	}
	wait(missing > 0, policy.RequireApproval, fmt.Sprintf("it must be signed by %v, other than its authors", t.rules.Approval))
	wait(len(request.Needs) > 0, AwaitedDependency, "it uses versions that await approval: "+referenceNames(request.Needs))
	wait(t.Together != 0, Together, "it moves with the other names of its update or rename")
	if t.Status != StatusAwaiting {
		if !t.AlreadyHeld {
			next.Approvals = counted
		}
		return nil
	} else if t.resumed != nil {
		return ErrWaits
	} else if t.Together > t.Seq {
		return errors.New("moves that are made together name the first of their entries")
	}
	t.name.Requests = append(slices.DeleteFunc(t.name.Requests, own), request)
	if limit := MaxProposals; len(t.name.Requests) > limit || t.Guest && len(t.name.Requests) > limit/2 {
		t.name.Requests = t.name.Requests[:len(t.name.Requests)-1]
		t.Status, t.Failures = StatusBlocked, []policy.Failure{{Rule: Contested, Reason: "too many other moves of this name await approval"}}
	}
	return nil
}

func referenceNames(all []Reference) string {
	names := make([]string, len(all))
	for i, reference := range all {
		names[i] = reference.Name
	}
	return strings.Join(names, ", ")
}

// awaitedPins returns the dependencies that await approval themselves. Once a request has needed a
// version, it goes on needing it until that version is bound, even if the other request is refused.
func (t *transition) awaitedPins() (needs []Reference, err error) {
	used := t.lineage.awaited
	for _, pin := range t.event.Source.Pins {
		used = append(used, Reference{pin.Label(), pin.Hash})
	}
	if t.resumed != nil {
		used = append(used, t.resumed.Needs...)
	}
	for _, need := range used {
		name, err := t.state.Name(need.Name)
		if err != nil {
			return nil, err
		}
		if holds, _ := name.Head(); holds == need.Hash || name.Name == t.Name || slices.Contains(needs, need) {
			continue
		}
		expected := name.awaits(need.Hash) || t.policy.For(name.Name).Approval != nil && name.Expects(need.Hash)
		if expected || t.resumed != nil && slices.Contains(t.resumed.Needs, need) {
			needs = append(needs, need)
		}
	}
	return needs, nil
}

// closeRequest ends the request that the entry has settled.
func (t *transition) closeRequest() {
	if t.resumed != nil {
		t.name.Requests = slices.DeleteFunc(t.name.Requests, func(r Request) bool { return r.Seq == t.Pending })
	}
}

// answer records an approval, or a refusal, which ends the request.
func (t *transition) answer() error {
	request := t.name.Request(t.event.Pending)
	if request == nil {
		return fmt.Errorf("entry %d does not await approval for %s", t.event.Pending, t.Name)
	}
	t.Pending, t.Object, t.Signature = request.Seq, request.Hash, t.event.Signature
	t.Parent, t.Revision = t.name.Head()
	key, _ := t.By.Key()
	parties, err := t.state.Parties(append(slices.Clone(request.Authors), t.By)...)
	switch {
	case err != nil:
		return err
	case t.By.Auth != principal.ByKey || !key.Verify(t.name.Move(t.event.Store, request).Statement(t.Kind, key), t.Signature):
		return fmt.Errorf("to %s, a key must sign this very move of %s; no token can", t.Kind, t.Name)
	case !t.rules.Approval.Lists(key):
		return fmt.Errorf("the policy does not list key %s among the approvers of %s", key, t.Name)
	case t.Kind == KindRefuse && t.Note == "":
		return errors.New("a refusal needs a reason")
	case t.Kind == KindRefuse:
		t.resumed = request
		t.closeRequest()
		return nil
	case !policy.Independent(t.By, request.Authors, parties):
		return fmt.Errorf("key %s is one of the authors of this move of %s, and cannot approve it", key, t.Name)
	case slices.ContainsFunc(request.Approvals, func(l Lineage) bool { return l.By == t.By }):
		return ErrAnswered
	}
	request.Approvals = append(request.Approvals, Lineage{t.Seq, t.By})
	return nil
}

// Authors returns the submitter of a move to b and the authors of its spec and body. None of them may approve it.
func (b *Binding) Authors(submitter principal.Principal) []principal.Principal {
	all := []principal.Principal{submitter}
	for _, author := range []principal.Principal{b.Spec.By, b.Body.By} {
		if !author.IsZero() && !slices.Contains(all, author) {
			all = append(all, author)
		}
	}
	return all
}
