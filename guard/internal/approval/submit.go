package approval

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"oath/guard/internal/card"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/record"
)

// The limits on held calls.
const (
	MaxPending  = 64      // calls that wait for a yes, or have one that is unused
	MaxSize     = 8 << 20 // bytes in a call's arguments and other input
	MaxDepth    = 100     // of their nesting
	MaxToolName = 256     // bytes
)

// A Request is a tool call that does not simply pass.
type Request struct {
	Tool           string
	Arguments      jsontext.Value // an object
	Input          jsontext.Value // an object of the other parameters that can change what the call does
	State          string         // the requestState of a retry
	Definition     jsontext.Value // canonical
	Secrets        []string
	Changed        []card.Change // see card.Card
	SignIn         string        // names the OAuth sign-in under which the call would be sent
	Awaited        string        // the id of the call on which this caller has waited, if any
	Client, Folder string        // see card.Card
	Caller         string        // names the caller while it waits for a yes; empty if it will not wait
	Behind         bool          // an earlier call has yet to be sent, so this one may not run now
}

// An Action is what a guard is to do with a request.
type Action int

// The actions.
const (
	Refuse   Action = iota // Call has ended, or another caller runs it
	Wait                   // Call waits for a yes
	Warn                   // the same, but first tell the agent that Call.After may have run
	Run                    // EXECUTING is on disk: send the request, then call Record
	Later                  // it could run, but an earlier call must go first: submit it again then
	Pass                   // it is a read that no rule stops
	Accepted               // a person has accepted the changes: pin them, and submit it again
)

// A Verdict is the answer to a request.
type Verdict struct {
	Action Action
	Call   *record.Call
}

// A submission is a request on its way through one transaction.
type submission struct {
	*Holder
	*transaction
	request Request
	card    pendingCard
	digests digests        // not yet salted
	subject record.Subject // without its Arguments, which each call salts
	tooMuch string         // the limit that the request is over
}

// Submit decides what becomes of r. It matches r to an identical open call, or records a new
// one. If that call has a yes, Submit uses it up. After an error nothing may run.
func (h *Holder) Submit(ctx context.Context, r Request) (Verdict, error) {
	s, err := h.prepare(r)
	if err != nil {
		return Verdict{}, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	var verdict Verdict
	err = h.transact(ctx, func(t *transaction) (err error) {
		s.transaction = t
		if verdict, err = s.decide(); err == nil && verdict.Action == Wait && r.Caller != "" {
			err = h.queue.writeFile(callersDir, h.callerName(verdict.Call.ID, r.Caller), nil, os.Rename)
		}
		return err
	})
	if err != nil {
		return Verdict{}, err
	}
	if verdict.Action == Run {
		h.sent[verdict.Call.ID] = true
		delete(h.tickets, verdict.Call.ID)
	}
	return verdict, nil
}

func (h *Holder) prepare(r Request) (*submission, error) {
	key, err := h.queue.keys()
	if err != nil {
		return nil, err
	}
	s := &submission{Holder: h, request: r}
	s.subject = record.Subject{Server: h.queue.server, Tool: fmt.Sprintf("%.*s", MaxToolName, r.Tool)}
	switch {
	case len(r.Tool) > MaxToolName:
		s.tooMuch = fmt.Sprintf("the tool's name is longer than %d bytes", MaxToolName)
	case len(r.Arguments)+len(r.Input)+len(r.State) > MaxSize:
		s.tooMuch = fmt.Sprintf("its arguments are larger than the %d MiB that can be shown (text_too_large), so split it", MaxSize>>20)
	case max(card.Depth(r.Arguments), card.Depth(r.Input)) > MaxDepth:
		s.tooMuch = fmt.Sprintf("its arguments nest more than %d deep", MaxDepth)
	}
	if s.tooMuch != "" {
		return s, nil
	}
	s.card = pendingCard{card.Card{
		Server: h.queue.server, Tool: r.Tool, Secrets: r.Secrets, Changed: r.Changed,
		Client: fmt.Sprintf("%.64s", r.Client), Folder: strings.ToValidUTF8(r.Folder, "\ufffd"),
	}, r.State}
	if s.card.Arguments, err = jsonrpc.Canonical(r.Arguments); err != nil {
		return nil, err
	}
	if s.card.Input, err = jsonrpc.Canonical(r.Input); err != nil {
		return nil, err
	}
	s.card.Links = rules.Links(jsonrpc.Members(s.card.Recorded()), rules.OnDisk)
	s.digests = key.card(s.card)
	s.subject.Definition, s.subject.Command = key.of("definition", r.Definition), key.of("command", h.config.Command, []byte(r.Client), []byte(r.SignIn))
	return s, nil
}

func (s *submission) decide() (Verdict, error) {
	if s.tooMuch != "" {
		return s.refuse(nil, eventWithReason(record.RefusedByGuard, s.tooMuch))
	}
	unknown, err := record.UnknownCall(s.Snapshot(), s.digests.arguments)
	if err != nil {
		return Verdict{}, err
	}
	decision := rules.Decide(s.config.Policy, rules.Call{
		Tool: s.card.Tool, Arguments: jsonrpc.Members(s.card.Arguments), Changed: len(s.card.Changed) > 0, Unusual: unknown != nil || s.hasInput(),
		Grants: s.keys.grantsFor(s.notWithdrawn(s.Grants), s.subject, s.config.Terms, s.id, s.now), Quorum: s.config.Quorum,
	}, rules.OnDisk)
	switch decision.Outcome {
	case rules.Pass:
		return Verdict{Action: Pass}, nil
	case rules.Deny:
		denied, err := s.addDecider(eventWithReason(record.RefusedByGuard, fmt.Sprintf("rule %d denies it", decision.Rule)), decision)
		if err != nil {
			return Verdict{}, err
		}
		return s.refuse(s.card.Recorded(), denied)
	case rules.Ask:
		s.card.Rule = decision.Rule
	case rules.Allow:
	}
	if id := s.request.Awaited; id != "" && (s.Call(id) == nil || !s.Call(id).Undecided()) {
		call, err := record.CallByID(s.Snapshot(), id)
		return Verdict{Refuse, call}, err
	}
	if c := s.find(s.isAsked); c != nil {
		return s.join(c, decision)
	}
	if c := s.find(s.isResumed); c != nil {
		return s.resume(c)
	}
	if c := s.find(s.isRunning); c != nil && decision.Outcome != rules.Allow {
		return Verdict{Refuse, c}, nil
	}
	if s.card.State != "" {
		return s.refuse(nil, eventWithReason(record.RefusedByGuard, "its requestState is not one that the server returned for this call, or has been used"))
	}
	if decision.Outcome == rules.Allow {
		return s.allow(nil, decision)
	}
	if c := s.find(s.acceptsChange); c != nil {
		return Verdict{Accepted, c}, s.refuseAccepted()
	}
	return s.open(unknown)
}

// mayTakeStep reports whether this guard may go on with the call. With approvers, it must hold that very ticket.
func (s *submission) mayTakeStep(c *record.Call, ticket string) bool {
	if len(s.config.Approvers) == 0 {
		return len(c.Approvers) == 0
	}
	return s.tickets[c.ID] == ticket
}

func (s *submission) subjectWith(salt string) record.Subject {
	subject := s.subject
	if s.tooMuch == "" {
		subject.Arguments = s.keys.toggleSalt(salt, s.digests.arguments)
	}
	return subject
}

func (s *submission) isIdentical(c *record.Call) bool { return c.Subject == s.subjectWith(c.Salt) }

func (s *submission) isAsked(c *record.Call) bool {
	return c.Undecided() && s.isIdentical(c) && digestsOf(c) == s.keys.forCall(s.digests, c.Salt, s.card.Rule) && s.mayTakeStep(c, string(c.Statement()))
}

// isRunning reports whether c is an identical call that has been sent, and so has used the yes.
func (s *submission) isRunning(c *record.Call) bool { return c.Sent() && s.isIdentical(c) }

func (s *submission) isResumed(c *record.Call) bool {
	state := s.keys.state(c.Salt, s.card.State)
	return c.Resumes(state) && s.isIdentical(c) && (s.card.State != "" || s.hasInput()) && s.mayTakeStep(c, resumeTicket(c, state))
}

func (s *submission) hasInput() bool { return len(jsonrpc.Members(s.card.Input)) > 0 }

// showsChanges reports whether c's card has just the changes that this request has.
func (s *submission) showsChanges(c *record.Call) bool {
	if len(s.card.Changed) == 0 || c.Command != s.subject.Command {
		return false
	}
	shown, err := s.queue.card(c)
	return err == nil && slices.EqualFunc(shown.Changed, s.card.Changed, func(a, b card.Change) bool { return a.Tool == b.Tool && bytes.Equal(a.After, b.After) })
}

// acceptsChange reports whether c is a yes to the same changes.
func (s *submission) acceptsChange(c *record.Call) bool {
	return c.Stage == record.Approved && s.mayTakeStep(c, string(c.Statement())) && s.showsChanges(c)
}
