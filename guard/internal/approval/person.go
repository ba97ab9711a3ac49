package approval

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"oath/guard/internal/rules"
	"oath/guard/record"
	"oath/policy/principal"
)

var (
	// ErrTooLate is returned for a call that no longer waits as it was shown.
	ErrTooLate = errors.New("the call no longer waits for an answer")
	// ErrWrongKey is returned for a yes that lacks an approver's signature.
	ErrWrongKey = errors.New("only a yes signed with an approver's key counts")
)

// A Person is whoever is at a window. Each method records one thing that they
// saw or did about a call from an Overview.
type Person struct {
	Queues Queues
	Name   string           // if empty, the guard's --human is used
	Signer principal.Signer // may be nil
}

// Key returns the person's key, or the zero key.
func (p Person) Key() principal.Key {
	if p.Signer == nil {
		return principal.Key{}
	}
	return p.Signer.Key()
}

// Show records that the call's card is being shown.
func (p Person) Show(ctx context.Context, c *record.Call) error {
	_, err := p.add(ctx, c, Answer{}, record.Event{Kind: record.Shown, Facts: record.Facts{Proposal: record.Proposal{Words: c.Words}}})
	return err
}

// Note records a REVEALED or a WRONG_CODE, which decide nothing.
func (p Person) Note(ctx context.Context, c *record.Call, kind record.Kind) error {
	_, err := p.add(ctx, c, Answer{}, record.Event{Kind: kind})
	return err
}

// Refuse records a no, which ends the call. The agent is given the reason.
func (p Person) Refuse(ctx context.Context, c *record.Call, reason string) error {
	_, err := p.add(ctx, c, Answer{Reason: strings.ToValidUTF8(reason, "\ufffd")}, heard(record.No), record.Event{Kind: record.RefusedByHuman})
	return err
}

// A GrantRequest says until when, and for which calls of the same tool, a person wants a grant.
type GrantRequest struct {
	Until time.Time
	Scope rules.Scope
}

// Confirm records a yes, signed if the person has a key, and returns the updated call. If
// request is not nil, it also records a grant for calls like the one in file.
func (p Person) Confirm(ctx context.Context, c *record.Call, file CardFile, request *GrantRequest) (_ *record.Call, err error) {
	if !c.Counts(p.Key()) {
		if _, err := p.add(ctx, c, Answer{}, record.Event{Kind: record.WrongKey, Facts: record.Facts{Approver: p.Key()}}); err != nil {
			return nil, err
		}
		return nil, ErrWrongKey
	}
	confirmed := record.Event{Kind: record.Confirmed, Facts: record.Facts{Approver: p.Key()}}
	if confirmed.Approval, err = p.sign(c.Statement()); err != nil {
		return nil, err
	}
	var a Answer
	if request != nil {
		grant := c.Grant(digester(file.Key).scope(c.Salt, request.Scope), request.Until.UTC().Truncate(time.Second))
		grant.Person, grant.Approver = cmp.Or(p.Name, c.Human), p.Key()
		if grant.Approval, err = p.sign(grant.Statement()); err != nil {
			return nil, err
		}
		a.Grant, a.Scope = &grant, request.Scope
	}
	return p.add(ctx, c, a, heard(record.Yes), confirmed)
}

// Withdraw ends a grant. Like a no, that needs no key.
func (p Person) Withdraw(ctx context.Context, g record.Grant) error {
	return p.Queues.Withdraw(ctx, Withdrawal{Ref{g.Server, g.ID()}, cmp.Or(p.Name, g.Human)})
}

func (p Person) sign(statement []byte) (string, error) {
	if p.Signer == nil {
		return "", nil
	}
	signature, err := p.Signer.Sign(statement)
	if err != nil {
		return "", fmt.Errorf("cannot sign: %w", err)
	}
	return hex.EncodeToString(signature), nil
}

func heard(answer record.Answer) record.Event {
	return record.Event{Kind: record.Heard, Facts: record.Facts{Answer: answer}}
}

func (p Person) add(ctx context.Context, shown *record.Call, a Answer, events ...record.Event) (*record.Call, error) {
	for i := range events {
		events[i].Person = cmp.Or(p.Name, shown.Human)
	}
	a.Ref, a.Statement, a.Events = Ref{shown.Server, shown.ID}, shown.Statement(), events
	return p.Queues.Answer(ctx, a)
}
