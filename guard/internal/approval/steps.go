package approval

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/rules"
	"oath/guard/record"
)

// These are the steps that a submission records once it has been decided.

func (s *submission) join(c *record.Call, decision rules.Decision) (Verdict, error) {
	switch {
	case c.Stage == record.Approved:
		return s.run(c, record.Digest{})
	case decision.Outcome == rules.Allow:
		return s.allow(c, decision)
	}
	if accepted := s.find(s.acceptsChange); accepted != nil {
		return Verdict{Accepted, accepted}, s.refuseAccepted()
	}
	if _, err := s.queue.card(c); err != nil {
		return Verdict{Wait, c}, s.queue.writeCard(c.ID, s.card)
	}
	return Verdict{Wait, c}, nil
}

func (s *submission) resume(c *record.Call) (Verdict, error) {
	if s.hasInput() {
		return Verdict{Wait, c}, s.propose(c)
	}
	return s.run(c, s.keys.state(c.Salt, s.card.State))
}

func (s *submission) run(c *record.Call, state record.Digest) (Verdict, error) {
	if s.request.Behind {
		return Verdict{Later, c}, nil
	}
	if err := s.refuseAccepted(); err != nil {
		return Verdict{}, err
	}
	facts := record.Facts{Proposal: record.Proposal{Guard: s.id}, State: state}
	return Verdict{Run, c}, c.Add(s.Tx, record.Event{Kind: record.Executing, Facts: facts})
}

// allow runs a call that a rule or a grant covers. c is nil for a new one.
func (s *submission) allow(c *record.Call, decision rules.Decision) (Verdict, error) {
	if s.request.Behind {
		return Verdict{Later, c}, nil
	}
	allowed, err := s.addDecider(record.Event{Kind: record.Allowed}, decision)
	if err == nil && c == nil {
		allowed.Terms = s.config.Terms
		c, err = s.begin(record.Facts{}, s.card.Recorded())
	}
	if err == nil {
		err = c.Add(s.Tx, allowed)
	}
	if err != nil {
		return Verdict{}, err
	}
	return s.run(c, record.Digest{})
}

// addDecider adds to an event the rule or the grants that decided it. A rule's conditions
// may spell out an argument, so its text is encrypted too.
func (s *submission) addDecider(e record.Event, decision rules.Decision) (_ record.Event, err error) {
	if e.Rule, e.Standing = decision.Rule, strings.Join(decision.Grants, " "); e.Rule > 0 {
		if e.Sealed = s.sealed[e.Rule]; e.Sealed == "" {
			e.Sealed, err = s.keys.seal(s.config.Policy.Rules[e.Rule-1], s.config.Approvers)
			s.sealed[e.Rule] = e.Sealed
		}
	}
	return e, err
}

// begin records a REQUEST. arguments may be nil.
func (s *submission) begin(facts record.Facts, arguments jsontext.Value) (_ *record.Call, err error) {
	var sealed []byte
	if arguments != nil {
		if sealed, err = s.keys.encrypt(arguments, s.config.Approvers); err != nil {
			return nil, err
		}
	}
	facts.Salt = rand.Text()
	facts.Subject = s.subjectWith(facts.Salt)
	return record.Begin(s.Tx, facts, sealed)
}

func (s *submission) refuse(arguments jsontext.Value, refusal record.Event) (Verdict, error) {
	c, err := s.begin(record.Facts{}, arguments)
	if err != nil {
		return Verdict{}, err
	}
	return Verdict{Refuse, c}, c.Add(s.Tx, refusal)
}

// open records a new call and puts it to a person. unknown is an identical call that may have run, or nil.
func (s *submission) open(unknown *record.Call) (Verdict, error) {
	if err := s.refuseOpen("the tool's definition changed", s.isOutdated); err != nil {
		return Verdict{}, err
	}
	if len(slices.DeleteFunc(slices.Clone(s.Open), func(c *record.Call) bool { return !c.Undecided() })) >= MaxPending {
		return s.refuse(nil, eventWithReason(record.RefusedByGuard, fmt.Sprintf("%d calls already wait for a person, which is the most", MaxPending)))
	}
	action, facts := Wait, record.Facts{}
	if unknown != nil {
		if facts.After, facts.Index = unknown.ID, s.digests.arguments; unknown.Last().Untold {
			action = Warn
		}
	}
	c, err := s.begin(facts, s.card.Recorded())
	if err != nil {
		return Verdict{}, err
	}
	if err := c.Add(s.Tx, record.Event{Kind: record.Authorized, Facts: record.Facts{Terms: s.config.Terms}}); err != nil {
		return Verdict{}, err
	}
	return Verdict{action, c}, s.propose(c)
}

// isOutdated finds a request for the same call under a definition that the tool no longer has.
func (s *submission) isOutdated(c *record.Call) bool {
	return c.Undecided() && c.Arguments == s.subjectWith(c.Salt).Arguments && c.Command == s.subject.Command && c.Definition != s.subject.Definition
}

// refuseAccepted ends this guard's other waiting calls that show the same changes of
// definitions, since a person has now accepted those.
func (s *submission) refuseAccepted() error {
	return s.refuseOpen("the changes that it asked about were accepted, so it can be called again", func(c *record.Call) bool {
		return c.Stage == record.Waiting && c.Guard == s.id && s.showsChanges(c)
	})
}

func (s *submission) refuseOpen(reason string, match func(*record.Call) bool) error {
	for _, c := range s.Open {
		if match(c) {
			if err := c.Add(s.Tx, eventWithReason(record.RefusedByGuard, reason)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *submission) propose(c *record.Call) error {
	salted := s.keys.forCall(s.digests, c.Salt, s.card.Rule)
	proposal := record.Proposal{Words: salted.card, Input: salted.input, Expires: s.expiry(), Nonce: rand.Text(), Guard: s.id}
	if err := c.Add(s.Tx, record.Event{Kind: record.Proposed, Facts: record.Facts{Proposal: proposal}}); err != nil {
		return err
	}
	s.tickets[c.ID] = string(c.Statement())
	return s.queue.writeCard(c.ID, s.card)
}
