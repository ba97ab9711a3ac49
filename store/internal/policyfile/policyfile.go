// Package policyfile keeps a store's policy.json in step with its journal.
//
// The policy in force is the one in the journal, and the file is how an operator edits it. When the
// two differ, a record of when they last agreed, the mark, tells which has changed. If the file has,
// its text is journaled. If the journal has, through another writer, the file is rewritten. If both
// may have, the file is journaled only if it is at least as strict. Otherwise writes are refused, so
// that an old copy of the file cannot silently undo a rule.
package policyfile

import (
	"bytes"
	"cmp"
	"sync/atomic"

	"oath/policy"
	"oath/store/ledger"
)

// Cache keeps the policy that was parsed last. Its zero value is ready for use.
type Cache struct{ last atomic.Pointer[parsed] }

type parsed struct {
	text   []byte
	policy *policy.Policy
}

// InForce returns the policy in a state of the journal, which is nil if it has none.
func (c *Cache) InForce(state ledger.State) (*policy.Policy, error) {
	text, err := state.Policy()
	if err != nil {
		return nil, err
	}
	inForce, err := c.parse(ledger.PolicyPath, text)
	return inForce, cmp.Or(ledger.NewerRule(err), err)
}

func (c *Cache) parse(file string, text []byte) (*policy.Policy, error) {
	if text == nil {
		return nil, nil
	}
	if last := c.last.Load(); last != nil && bytes.Equal(last.text, text) {
		return last.policy, nil
	}
	result, err := policy.Parse(file, text)
	if err == nil {
		c.last.Store(&parsed{text, result})
	}
	return result, err
}
