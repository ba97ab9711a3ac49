package approval

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"oath/guard/internal/rules"
	"oath/guard/record"
)

// MaxReason is the most bytes in the reason for a no.
const MaxReason = 1000

// An Answer is what a person saw or did about a call.
type Answer struct {
	Ref
	Statement []byte // of the call as it was shown
	Events    []record.Event
	Reason    string        // for a no
	Grant     *record.Grant // set if the person also allows later calls
	Scope     rules.Scope
}

// A Withdrawal ends a grant.
type Withdrawal struct {
	Ref
	Person string
}

// windowEvents lists the events that a window may write.
var windowEvents = []record.Kind{record.Shown, record.Revealed, record.WrongCode, record.WrongKey, record.Heard, record.Confirmed, record.RefusedByHuman}

// Answer implements Queues.
func (h *Home) Answer(ctx context.Context, a Answer) (call *record.Call, err error) {
	q, err := h.queue(a.Server)
	if err != nil {
		return nil, err
	}
	err = q.transact(ctx, nil, func(t *transaction) error {
		if call = t.Call(a.ID); call == nil || call.Stage != record.Waiting || !bytes.Equal(call.Statement(), a.Statement) {
			call = nil
			return nil // commit anyway, to keep what the sweep has added
		}
		return t.answer(call, a)
	})
	if err == nil && call == nil {
		err = ErrTooLate
	}
	return call, err
}

func (t *transaction) answer(c *record.Call, a Answer) (err error) {
	if a.Grant != nil {
		if a.Grant.Kind != record.Granted {
			return fmt.Errorf("%q is no grant", a.Grant.Kind)
		}
		if a.Grant.Sealed, err = t.keys.seal(a.Scope, c.Approvers); err != nil {
			return err
		}
		if err := a.Grant.Give(t.Tx, c); err != nil {
			return err
		}
	}
	for _, e := range a.Events {
		if !slices.Contains(windowEvents, e.Kind) {
			return fmt.Errorf("a window cannot record %q", e.Kind)
		}
		if e.Kind == record.RefusedByHuman && a.Reason != "" {
			if len(a.Reason) > MaxReason {
				return fmt.Errorf("a reason has at most %d bytes", MaxReason)
			}
			if e.Sealed, err = t.keys.seal(a.Reason, c.Approvers); err != nil {
				return err
			}
		}
		if err := c.Add(t.Tx, e); err != nil {
			return err
		}
	}
	return nil
}

// Withdraw implements Queues. A grant that has ended meanwhile is no error.
func (h *Home) Withdraw(ctx context.Context, w Withdrawal) error {
	q, err := h.queue(w.Server)
	if err != nil {
		return err
	}
	return q.transact(ctx, nil, func(t *transaction) error {
		for _, g := range t.Grants {
			if g.ID() == w.ID {
				return g.Withdraw(t.Tx, w.Person, "")
			}
		}
		return nil
	})
}

// ReasonFor returns the reason that a person gave for refusing the call, or "".
func (q *Queue) ReasonFor(c *record.Call) (reason string) {
	keys, err := q.keys()
	if err != nil || c.Last().Kind != record.RefusedByHuman || keys.open(c.Last().Sealed, &reason) != nil {
		return ""
	}
	return reason
}
