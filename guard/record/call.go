package record

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"oath/policy/principal"
)

// A Stage is how far a call has come.
type Stage string

// The stages of a call.
const (
	notStarted Stage = ""
	requested  Stage = "requested"
	authorized Stage = "authorized"
	allowed    Stage = "allowed"
	Waiting    Stage = "waiting"  // for a yes
	Approved   Stage = "approved" // and waiting for the agent's call
	Running    Stage = "running"
	Paused     Stage = "paused" // the server asked for a retry
	Tasked     Stage = "tasked" // the server runs it as a task
	Ended      Stage = "ended"
)

// An Outcome is how a call ended.
type Outcome string

// The four outcomes.
const (
	OutcomeNotRun  Outcome = "not run"
	OutcomeRan     Outcome = "ran"
	OutcomeFailed  Outcome = "failed"
	OutcomeUnknown Outcome = "unknown"
)

// A Call is one held tool call, as its events leave it.
type Call struct {
	ID      string  `json:"call"`
	Stage   Stage   `json:"stage"`
	Outcome Outcome `json:"outcome,omitzero"` // once it has ended
	Subject
	Terms
	Proposal          // the latest
	After     string  `json:"after,omitzero"` // an identical call that may have run
	Salt      string  `json:"salt,omitzero"`
	Confirmed Keys    `json:"confirmed,omitzero"` // the approvers who said yes to the latest proposal
	Events    []Event `json:"events"`

	index Digest          // the digest under which the call is stored if its outcome is unknown
	state Digest          // what a retry must bring while the call is paused
	shown map[string]bool // to whom the latest proposal was shown
	begun bool            // the server has answered an earlier round
}

// IDAt returns the id of the call whose REQUEST is entry seq.
func IDAt(seq uint64) string { return fmt.Sprintf("c-%08d", seq) }

// ParseID returns the number of the entry that starts the call with that id.
func ParseID(id string) (uint64, error) {
	seq, err := strconv.ParseUint(strings.TrimPrefix(id, "c-"), 10, 64)
	if err != nil || IDAt(seq) != id {
		return 0, fmt.Errorf("%q is not a call's id", id)
	}
	return seq, nil
}

// Last returns the call's latest event.
func (c *Call) Last() Event { return c.Events[len(c.Events)-1] }

// Allows reports whether the call is at a stage where such an event can come.
func (c *Call) Allows(kind Kind) bool { return slices.Contains(transitions[kind].from, c.Stage) }

// Resumes reports whether the call is paused until a retry brings that state.
func (c *Call) Resumes(state Digest) bool { return c.Stage == Paused && c.state == state }

// Undecided reports whether the call waits for a yes, or has one that is unused.
func (c *Call) Undecided() bool { return c.Stage == Waiting || c.Stage == Approved }

// Sent reports whether the server has the call, and owes an outcome.
func (c *Call) Sent() bool { return c.Stage == Running || c.Stage == Tasked }

// IsExpired reports whether the time for the call's next step ran out before now.
func (c *Call) IsExpired(now time.Time) bool {
	return (c.Undecided() || c.Stage == Paused) && !now.Before(c.Expires)
}

// Statement returns what an approver signs: all that a yes is bound to.
func (c *Call) Statement() []byte {
	return fmt.Appendf(nil, "oath-guard-approval 1\ncall %s\nserver %x\ntool %x\narguments %s\ndefinition %s\ncommand %s\nafter %s\n"+
		"approvers %s\nquorum %d\nwords %s\ninput %s\nexpires %s\nnonce %s\n",
		c.ID, c.Server, c.Tool, c.Arguments, c.Definition, c.Command, c.After,
		c.Approvers, c.Quorum, c.Words, c.Input, c.Expires.UTC().Format(time.RFC3339Nano), c.Nonce)
}

// Counts reports whether a yes signed by key would count. The zero key stands
// for a yes that is not signed.
func (c *Call) Counts(key principal.Key) bool {
	return len(c.Approvers) == 0 || slices.Contains(c.Approvers, key) && !slices.Contains(c.Confirmed, key)
}

// A transition says at which stages an event may come, and what it checks and changes.
type transition struct {
	from []Stage
	step func(*Call, Event) error
}

var transitions = map[Kind]transition{
	Request:        {[]Stage{notStarted}, (*Call).request},
	Authorized:     {[]Stage{requested}, (*Call).authorize},
	Allowed:        {[]Stage{requested, Waiting}, (*Call).allow},
	Proposed:       {[]Stage{authorized, Paused}, (*Call).propose},
	Shown:          {[]Stage{Waiting}, (*Call).show},
	Revealed:       {[]Stage{Waiting}, (*Call).checkShown},
	WrongCode:      {[]Stage{Waiting}, (*Call).checkShown},
	WrongKey:       {[]Stage{Waiting}, (*Call).checkShown},
	Heard:          {[]Stage{Waiting}, (*Call).checkShown},
	Confirmed:      {[]Stage{Waiting}, (*Call).confirm},
	RefusedByHuman: {[]Stage{Waiting}, (*Call).refuse},
	Cancelled:      {[]Stage{Waiting, Approved}, func(*Call, Event) error { return nil }},
	RefusedByGuard: {[]Stage{requested, Waiting, Approved, Running}, endAs(OutcomeNotRun)},
	Expired:        {[]Stage{Waiting, Approved, Paused}, endAs(OutcomeNotRun)},
	Executing:      {[]Stage{allowed, Approved, Paused}, (*Call).execute},
	InputRequired:  {[]Stage{Running}, (*Call).pause},
	TaskStarted:    {[]Stage{Running}, func(c *Call, _ Event) error { c.Stage = Tasked; return nil }},
	Executed:       {[]Stage{Running, Tasked}, endAs(OutcomeRan)},
	Failed:         {[]Stage{Running, Tasked}, endAs(OutcomeFailed)},
	Unknown:        {[]Stage{Running, Tasked}, endAs(OutcomeUnknown)},
}

// apply moves the call on by one event, or says why the event cannot come now.
func (c *Call) apply(e Event) error {
	switch {
	case c.Stage == notStarted && e.Kind != Request:
		return fmt.Errorf("%s of %s, which is not an open call", e.Kind, e.Call)
	case c.Stage != notStarted && e.Call != c.ID:
		return fmt.Errorf("%s of %s stands among the events of %s", e.Kind, e.Call, c.ID)
	case !c.Allows(e.Kind):
		return fmt.Errorf("%s of %s cannot follow %s", e.Kind, e.Call, c.Last().Kind)
	}
	if err := transitions[e.Kind].step(c, e); err != nil {
		return fmt.Errorf("%s of %s: %w", e.Kind, e.Call, err)
	}
	c.Events, c.index = append(c.Events, e), cmp.Or(e.Index, c.index, c.Arguments)
	return nil
}

func (c *Call) request(e Event) error {
	if e.Call != IDAt(e.Seq) {
		return fmt.Errorf("the call's id must be %s", IDAt(e.Seq))
	}
	c.ID, c.Stage, c.Subject, c.After, c.Salt = e.Call, requested, e.Subject, e.After, e.Salt
	return nil
}

func (c *Call) authorize(e Event) error {
	if err := e.Check(); err != nil {
		return err
	}
	c.Stage, c.Terms = authorized, e.Terms
	return nil
}

// allow also stores the terms, since the server may later ask for input that needs a yes.
func (c *Call) allow(e Event) error {
	if (e.Rule > 0) == (e.Standing != "") {
		return errors.New("it must name either a rule or a standing yes")
	}
	if c.Stage == requested {
		if err := c.authorize(e); err != nil {
			return err
		}
	}
	c.Stage = allowed
	return nil
}

// Check says why the terms could never be met, if so.
func (t Terms) Check() error {
	for i, key := range t.Approvers {
		if slices.Contains(t.Approvers[:i], key) {
			return fmt.Errorf("approver %s is named twice", key)
		}
	}
	if t.Quorum > len(t.Approvers) || t.Quorum < min(1, len(t.Approvers)) {
		return fmt.Errorf("a quorum of %d does not fit %d approver keys", t.Quorum, len(t.Approvers))
	}
	return nil
}

func (c *Call) propose(e Event) error {
	if e.Words == (Digest{}) || e.Expires.IsZero() || len(c.Approvers) > 0 && e.Nonce == "" {
		return errors.New("it needs words, an expiry and, with approvers, a nonce")
	}
	c.Stage, c.Proposal, c.Confirmed, c.shown = Waiting, e.Proposal, nil, map[string]bool{}
	return nil
}

func (c *Call) show(e Event) error {
	if e.Words != c.Words {
		return errors.New("the words are not those proposed")
	}
	c.shown[e.Person] = true
	return nil
}

func (c *Call) checkShown(e Event) error {
	if !c.shown[e.Person] {
		return fmt.Errorf("the call was not shown to %q", e.Person)
	}
	return nil
}

func (c *Call) checkHeard(e Event, answer Answer) error {
	if last := c.Last(); last.Kind != Heard || last.Person != e.Person || last.Answer != answer {
		return fmt.Errorf("no %q was heard from %q just before", answer, e.Person)
	}
	return nil
}

// signs reports whether the event's Approval is its Approver's signature of the statement.
func (e Event) signs(statement []byte) bool {
	signature, err := hex.DecodeString(e.Approval)
	return err == nil && e.Approver.Verify(statement, signature)
}

var errLate = errors.New("the request had expired")

func (c *Call) confirm(e Event) error {
	if err := c.checkHeard(e, Yes); err != nil {
		return err
	}
	switch {
	case c.IsExpired(e.Time):
		return errLate
	case !c.Counts(e.Approver):
		return errors.New("it is not signed by an approver who has yet to say yes")
	case len(c.Approvers) > 0 || !e.Approver.IsZero():
		if !e.signs(c.Statement()) {
			return errors.New("the approver's signature is not for this request")
		}
		c.Confirmed = append(c.Confirmed, e.Approver)
	}
	if len(c.Confirmed) >= c.Quorum {
		c.Stage = Approved
	}
	return nil
}

func (c *Call) refuse(e Event) error {
	if err := c.checkHeard(e, No); err != nil {
		return err
	}
	return endAs(OutcomeNotRun)(c, e)
}

func (c *Call) execute(e Event) error {
	switch {
	case c.IsExpired(e.Time):
		return errLate
	case c.Stage == Paused && !c.Resumes(e.State):
		return errors.New("the retry does not bring the state that the server returned")
	}
	c.Stage, c.Guard = Running, e.Guard
	return nil
}

func (c *Call) pause(e Event) error {
	c.Stage, c.state, c.Expires, c.begun = Paused, e.State, e.Expires, true
	return nil
}

func endAs(outcome Outcome) func(*Call, Event) error {
	return func(c *Call, _ Event) error {
		c.Stage, c.Outcome = Ended, outcome
		if outcome == OutcomeNotRun && c.begun {
			c.Outcome = OutcomeFailed // the server began, and did not get to finish
		}
		return nil
	}
}
