package ledger

import (
	"errors"
	"fmt"
	"time"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// Kind says what an entry does. The journal's own entries, which create the
// store and change its keys, have kinds that are not listed here.
type Kind string

// The kinds of entry.
const (
	KindPut     Kind = "put"
	KindBind    Kind = "bind" // the outcome of a pending put
	KindPropose Kind = "propose"
	KindVerdict Kind = "verdict"
	KindWaive   Kind = "waive"
	KindCross   Kind = "cross"
	KindPolicy  Kind = "policy"
	KindRevoke  Kind = "revoke"
	KindHistory Kind = "history" // another store's entry that changed nothing

	// These exist since version 2.
	KindUpdate     Kind = "update"
	KindEqual      Kind = "equal"
	KindWithdraw   Kind = "withdraw"
	KindUnbind     Kind = "unbind"
	KindDeprecate  Kind = "deprecate"
	KindApprove    Kind = "approve"
	KindRefuse     Kind = "refuse"
	KindSucceed    Kind = "succeed" // a key names its successor
	KindCompromise Kind = "compromise"
)

// Status is what became of a submission.
type Status string

// The statuses. A name moves on the first two.
const (
	StatusAccepted  Status = "accepted"
	StatusFalsified Status = "falsified"
	StatusRejected  Status = "rejected"
	StatusBlocked   Status = "blocked"
	StatusPending   Status = "pending"
	StatusAwaiting  Status = "awaiting" // a move that waits for approval, its own or another's
	StatusRecorded  Status = "recorded" // an entry that is no submission
)

// The grounds for a block that are not rules of the policy.
const (
	BlockedDependency policy.Rule = "blocked_dependency"
	Stale             policy.Rule = "stale"
	Superseded        policy.Rule = "superseded"
	Contested         policy.Rule = "contested"
	Revoked           policy.Rule = "revoked"
	Unregistered      policy.Rule = "unregistered"
)

// Entry is one journal entry of the store.
type Entry struct {
	Seq    uint64
	Time   time.Time
	Commit gitjournal.CommitID
	// Schema is the version of the rules that the entry was written under, and is
	// replayed under. It is 0 in the journal's own entries.
	Schema int
	Kind   Kind
	Status Status
	Name   string
	// Link is the entry before this one about the same name, or 0.
	Link   uint64
	Object core.Hash
	// Parent and Revision are the name's hash and revision before this entry.
	Parent   core.Hash
	Revision uint64
	// Renames says that the entry makes a new revision of the same hash, with other datatypes.
	Renames bool
	Level   Level
	By      principal.Principal
	// Guest says that the server admitted By as a guest. A bind copies it from the put that it settles.
	Guest    bool
	Envelope *principal.Signed
	// Request is the digest of the signed request, in the first entry that it wrote.
	Request gitjournal.Digest
	// Context is the hash of the specs that the author says it worked from.
	Context core.Hash
	// Grounds are why the entry was blocked or is pending.
	Grounds []policy.Rule
	// Pending is the entry that a bind or an unbind settles, or that an approval or a refusal answers.
	Pending uint64
	// Consent is the waiting update in which the spec's author agreed to a put's spec.
	Consent uint64
	// Restores is the entry whose version a put brings back, and From the name that it renames.
	Restores uint64
	From     string
	// To is the new name of what an unbind gives up.
	To string
	// Together is the first entry of the moves that await approval as one.
	Together uint64
	// Provenance says that a put brings the signed entries of another store.
	Provenance bool
	// Key is a successor, or a key that is compromised from the entry Since on.
	Key   principal.Key
	Since uint64
	// Signature is the principal's, of an answer or a succession, and KeySignature the successor's.
	Signature, KeySignature []byte
	// Other is the waived mutant, the second definition of a cross-check, or the earlier of two equal functions.
	Other core.Hash
	// Token is the id of the revoked token.
	Token  string
	Origin *Origin
	// Note is the commit's body: reasons and evidence, for people.
	Note string
}

// Origin marks an entry that was imported from another store, and gives its number and time there.
type Origin struct {
	Seq  uint64
	Time time.Time
}

// Binds reports whether the name holds e.Object after e.
func (e *Entry) Binds() bool {
	return (e.Kind == KindPut || e.Kind == KindBind) && (e.Status == StatusAccepted || e.Status == StatusFalsified)
}

// Unbinds reports whether e left the name holding nothing.
func (e *Entry) Unbinds() bool { return e.Kind == KindUnbind && e.Status == StatusAccepted }

// Revises reports whether e gave the name a new revision.
func (e *Entry) Revises() bool { return e.Binds() && (e.Object != e.Parent || e.Renames) }

// HasSource reports whether e wrote the readable source of its object.
func (e *Entry) HasSource() bool {
	return e.Binds() || e.Kind == KindPropose || e.Kind == KindPut && e.Status != StatusRejected
}

// Transition returns the envelope that e's author would sign, with no Author set.
func (e *Entry) Transition() principal.Envelope {
	want := principal.Envelope{Name: e.Name, Artifact: e.Object.String(), ParentRev: e.Revision}
	if e.Kind == KindPropose {
		want.Op = principal.OpPropose
	}
	if e.Revision > 0 { // The parent of a name that was unbound is all zeros.
		want.Parent = e.Parent.String()
	}
	return want
}

// ErrNoEnvelope says that an entry has no signature by its author, so only the store's signature says
// who wrote it.
var ErrNoEnvelope = errors.New("no author envelope")

// EnvelopeError says that an envelope is not its sender's statement of this transition.
type EnvelopeError struct{ Cause error }

func (e *EnvelopeError) Error() string { return "the author envelope is refused: " + e.Cause.Error() }
func (e *EnvelopeError) Unwrap() error { return e.Cause }

// SignedBy returns the key that signed this very transition, or ErrNoEnvelope,
// or an *EnvelopeError.
func (e *Entry) SignedBy() (principal.Key, error) {
	if e.Envelope == nil {
		return principal.Key{}, ErrNoEnvelope
	}
	author, err := principal.ParseKey(e.By.Name)
	if err != nil || e.By.Auth != principal.ByKey && e.By.Auth != principal.Imported {
		return principal.Key{}, &EnvelopeError{errors.New("the request was not signed by the envelope's key")}
	}
	want := e.Transition()
	want.Author = author
	if _, err := e.Envelope.Check(want); err != nil {
		return principal.Key{}, &EnvelopeError{err}
	}
	return want.Author, nil
}

func (e *Entry) subject() string {
	subject := string(e.Kind)
	if e.Name != "" {
		subject += " " + e.Name
	}
	if !e.Object.IsZero() {
		subject += " " + e.Object.Short()
	}
	if e.Status != StatusRecorded {
		subject += ": " + string(e.Status)
	}
	if e.Origin != nil {
		subject += fmt.Sprintf(" (imported entry %d)", e.Origin.Seq)
	}
	return subject
}
