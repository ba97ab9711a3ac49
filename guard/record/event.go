// Package record reads and verifies the record that a guard keeps.
//
// Open a record, or a clone of one, with [gitjournal.Open]. [Verify] checks all of
// it. [Calls] and [CallByID] return calls with their events and outcomes, from the
// snapshot that the journal's Tip returns, and [Events] yields the events alone.
// Arguments are encrypted: get a key from [LocalKeyring] or [Keyring.With], and call
// [Keyring.Arguments]. [Begin], [Call.Add] and [Grant.Give] are for the guard's own writes.
//
// The record is a gitjournal with one entry per event. One function, Call.apply,
// says which event may follow which. The writer runs it before it adds an
// event, and Verify runs it over a whole history, so what is written verifies.
//
// The tree holds only the calls that are still open, those that may have run
// and the grants, so that a decision costs the same however long the history is.
// docs/formats/guard-record.md defines the format.
package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/gitjournal"
	"oath/guard/internal/jsonrpc"
	"oath/policy/principal"
)

// A Kind names an event.
type Kind string

// The events of a call that runs, in order.
const (
	Request    Kind = "REQUEST"            // the agent called a tool that is held
	Authorized Kind = "AUTHORIZED"         // the call is within the limits, and may be put to a person
	Proposed   Kind = "PROPOSED_BY_AGENT"  // its card and its expiry are fixed
	Shown      Kind = "SHOWN"              // a window showed that card
	Heard      Kind = "HEARD"              // a person answered yes or no
	Confirmed  Kind = "CONFIRMED_BY_HUMAN" // the yes counts
	Executing  Kind = "EXECUTING"          // the call is about to be sent
	Executed   Kind = "EXECUTED"           // the server answered with a result
)

// The other events that end a call.
const (
	RefusedByHuman Kind = "REFUSED_BY_HUMAN"
	RefusedByGuard Kind = "REFUSED_BY_GUARD"
	Expired        Kind = "EXPIRED"
	Failed         Kind = "FAILED"  // the server answered with an error
	Unknown        Kind = "UNKNOWN" // it may have run
)

// The events that a call may meet on its way.
const (
	WrongCode     Kind = "WRONG_CODE"
	WrongKey      Kind = "WRONG_KEY" // the right code, from a window with no approver's key
	Revealed      Kind = "REVEALED"  // a person looked at the masked secrets
	Cancelled     Kind = "CANCELLED" // the client stopped waiting
	InputRequired Kind = "INPUT_REQUIRED"
	TaskStarted   Kind = "TASK_STARTED"
)

// The events of format 2. The last two belong to a Grant, not to the call that they name.
const (
	Allowed   Kind = "ALLOWED"   // a rule or a grant covers the call
	Granted   Kind = "GRANTED"   // a person allowed later calls of the tool for a while
	Withdrawn Kind = "WITHDRAWN" // that grant has ended
)

// format is the journal's format for each entry that is written now.
const format = 2

// OfGrant reports whether events of this kind belong to a Grant.
func (k Kind) OfGrant() bool { return k == Granted || k == Withdrawn }

// An Answer is what a person said.
type Answer string

// The two answers.
const (
	Yes Answer = "yes"
	No  Answer = "no"
)

// A Digest is an HMAC-SHA-256 under a key that stays outside git.
type Digest = gitjournal.Digest

// An Event is one entry of the record.
type Event struct {
	Seq    uint64              `json:"seq"`
	Time   time.Time           `json:"time"`
	Commit gitjournal.CommitID `json:"commit,omitzero"`
	Kind   Kind                `json:"event"`
	Facts
}

// Facts are what an event says. Each is a trailer of its commit.
type Facts struct {
	Call string `json:"call"`

	Subject         // of REQUEST
	Terms           // of AUTHORIZED
	Proposal        // of PROPOSED_BY_AGENT; other events repeat a part
	After    string `json:"after,omitzero"` // of REQUEST: an identical call that may have run

	Person   string        `json:"person,omitzero"` // the name that the person at the window gave
	Answer   Answer        `json:"answer,omitzero"`
	Approver principal.Key `json:"approver,omitzero"`
	Approval string        `json:"approval,omitzero"` // the approver's signature of the Statement, in hex

	Result Digest `json:"result,omitzero"`
	Size   int    `json:"size,omitzero"`   // of the result in bytes, Padded since format 2
	State  Digest `json:"state,omitzero"`  // of the requestState that the server returned
	Reason string `json:"reason,omitzero"` // in the guard's words, never the server's
	Untold bool   `json:"untold,omitzero"` // of UNKNOWN: the agent got no reply that said so

	Additions
}

// Additions are the facts that format 1 does not have.
type Additions struct {
	Salt     string `json:"salt,omitzero"`     // of REQUEST: makes the call's digests unlike those of an identical call
	Index    Digest `json:"index,omitzero"`    // of UNKNOWN, and of a REQUEST with After: Arguments without the salt
	Rule     int    `json:"rule,omitzero"`     // that allows or denies the call, counted from 1
	Standing string `json:"standing,omitzero"` // ids of grants, with spaces between
	Scope    Digest `json:"scope,omitzero"`    // of GRANTED: which calls of the tool it covers
	Sealed   string `json:"sealed,omitzero"`   // the rule, the scope or a person's reason, for Keyring.Open
}

// A Subject is what would run. Calls with equal subjects are identical.
type Subject struct {
	Server     string `json:"server,omitzero"`
	Tool       string `json:"tool,omitzero"`
	Arguments  Digest `json:"arguments,omitzero"`  // of the tool's name and its arguments
	Definition Digest `json:"definition,omitzero"` // of the tool, as the server lists it
	Command    Digest `json:"command,omitzero"`    // of the server's command and folder, or its URL and headers
}

// Terms say whose yes counts. With no Approvers, anyone's at a window does.
type Terms struct {
	Human     string `json:"human,omitzero"`
	Approvers Keys   `json:"approvers,omitzero"`
	Quorum    int    `json:"quorum,omitzero"`
}

// A Proposal is one question to a person. A call gets another whenever its
// retry brings the server new input.
type Proposal struct {
	Words   Digest    `json:"words,omitzero"` // of the card
	Input   Digest    `json:"input,omitzero"` // of the parameters beside the name and arguments
	Expires time.Time `json:"expires,omitzero"`
	Nonce   string    `json:"nonce,omitzero"`
	Guard   string    `json:"guard,omitzero"` // the guard process that asks, or that sends the call
}

// Keys is a list of keys. Its text is their hex, with spaces between.
type Keys []principal.Key

// MarshalText implements encoding.TextMarshaler.
func (k Keys) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *Keys) UnmarshalText(text []byte) error {
	*k = nil
	for field := range strings.FieldsSeq(string(text)) {
		key, err := principal.ParseKey(field)
		if err != nil {
			return err
		}
		*k = append(*k, key)
	}
	return nil
}

func (k Keys) String() string { return strings.Trim(fmt.Sprint([]principal.Key(k)), "[]") }

// encode writes JSON that a later version must reproduce byte for byte.
func encode(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true))
}

// Fields returns the facts as trailers: each key of their JSON with a capital,
// and each value without its quotes.
func (f Facts) Fields() ([]gitjournal.Field, error) {
	object, err := encode(f)
	if err != nil {
		return nil, err
	}
	var fields []gitjournal.Field
	for _, member := range jsonrpc.Members(object) {
		value := string(member.Value)
		if member.Value.Kind() == '"' {
			value = jsonrpc.Text(member.Value)
		}
		fields = append(fields, gitjournal.Field{Key: strings.ToUpper(member.Name[:1]) + member.Name[1:], Value: value})
	}
	return fields, nil
}

// IsEvent reports whether an entry is one of a guard's events, not the
// journal's own or a store's.
func IsEvent(entry *gitjournal.Entry) bool {
	kind := Kind(strings.ToUpper(entry.Kind))
	_, known := transitions[kind]
	return (known || kind.OfGrant()) && entry.Field("Call") != ""
}

// EventOf reads the event in an entry.
func EventOf(entry *gitjournal.Entry) (Event, error) {
	event := Event{Seq: entry.Seq, Time: entry.Time, Commit: entry.Commit, Kind: Kind(strings.ToUpper(entry.Kind))}
	if !IsEvent(entry) {
		return event, fmt.Errorf("an entry of kind %q is not an event of a guarded call", entry.Kind)
	}
	var object jsonrpc.Object
	for _, field := range entry.Fields {
		value := jsonrpc.Quote(field.Value)
		if slices.Contains([]string{"Quorum", "Rule", "Size", "Untold"}, field.Key) {
			value = jsontext.Value(field.Value)
		}
		object = append(object, jsonrpc.Member{Name: strings.ToLower(field.Key), Value: value})
	}
	if err := json.Unmarshal(object.JSON(), &event.Facts, json.RejectUnknownMembers(true)); err != nil {
		return event, fmt.Errorf("the trailers of %s cannot be read: %w", event.Kind, err)
	}
	if entry.Format < 2 && (event.Additions != Additions{} || event.Kind == Allowed || event.Kind.OfGrant()) {
		return event, fmt.Errorf("this %s is not of format 1", event.Kind)
	}
	return event, nil
}
