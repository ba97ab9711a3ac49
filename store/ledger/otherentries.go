package ledger

// This file holds the entries that need only a check: a new policy, imported history and a cross-check.

import (
	"errors"
	"fmt"
	"slices"

	"oath/policy"
)

func (t *transition) setPolicy() error {
	_, err := policy.Parse(PolicyPath, t.event.Policy)
	t.write(PolicyPath, t.event.Policy)
	return err
}

func (t *transition) history() error {
	t.Status = t.event.Status
	if t.Origin == nil || !slices.Contains([]Status{StatusAccepted, StatusFalsified, StatusRejected, StatusBlocked, StatusRecorded}, t.Status) {
		return errors.New("a history entry must be imported, and have a final status")
	}
	return nil
}

func (t *transition) cross() error {
	t.Status, t.Other = t.event.Status, t.event.Other
	if t.Status != StatusAccepted && t.Status != StatusFalsified {
		return fmt.Errorf("a cross-check cannot be %.20q", t.Status)
	}
	if stored, err := t.state.Has(t.Other); err != nil || !stored {
		return errors.Join(fmt.Errorf("no object has the hash %s", t.Other), err)
	}
	return t.loadObject()
}

// Agreement says whether two specs can describe one function.
type Agreement string

// The verdicts of a cross-check. A property that does not finish is a disagreement.
const (
	Agree    Agreement = "AGREE"
	Disagree Agreement = "DISAGREE"
)

// Status returns the status that a cross-check's entry has.
func (a Agreement) Status() Status {
	if a == Agree {
		return StatusAccepted
	}
	return StatusFalsified
}
