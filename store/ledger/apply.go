package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/verify/proof"
	"oath/store/lang/core"
)

// Event is the input of Apply: what a writer asks for and has found out. Apply works out the rest of the entry.
type Event struct {
	// Apply reads these fields of Entry: Seq, Kind, Name, Object, By, Guest, Envelope, Request, Context,
	// Pending, Consent, Other, Token, Origin, Note, and those from Restores to KeySignature.
	//
	// It computes Status and Grounds itself, except for what the state cannot show: a rejection, a
	// cross-check, imported history, a blocked dependency and an unregistered key. Set Schema only to
	// replay an old entry; a new one gets SchemaVersion.
	Entry
	// Store is the journal's id, which an approval or a refusal signs.
	Store string
	// Def, Source and Vocabulary describe the object of a put, bind or proposal.
	Def        core.Def
	Source     Source
	Vocabulary Vocabulary
	// OldDatatypes must be set if the name's binding or proposals may be of version 1.
	OldDatatypes OldDatatypes
	// Verdicts and Proofs add to what is known of the object.
	Verdicts *Verdicts
	Proofs   map[int][]byte
	// Blockers names the blocked dependencies, for the reason that is given.
	Blockers []string
	// Settles is the deferred entry that a bind or an unbind completes.
	Settles *Entry
	// Restored is, for a revert, the binding that the entry Restores made. If the event settles a pending
	// revert, it is the binding that this revert restores.
	Restored *Binding
	// Policy is the text of a new policy.
	Policy []byte
	// Payload is the proof of an equality, the record of a waiting update, or a put's provenance.
	Payload []byte
	// Signer, if set, signs the transition in place of a given Envelope.
	Signer principal.Signer
}

// Change is an entry and the files that it writes.
type Change struct {
	Entry
	Files []gitjournal.File
	// Failures spell out Entry.Grounds.
	Failures []policy.Failure
	// AlreadyHeld says that the name already holds what a put or bind submits.
	AlreadyHeld bool
	// Ignored lists the proposals that were open, and that a put or bind does not implement.
	Ignored []Proposal
	// Next is the binding that a put or bind gives its name, or would give it if it were accepted.
	Next *Binding
	// Record is that of Entry.Object after the change, if it has one.
	Record *Object
}

// Draft returns the commit to make.
func (c *Change) Draft() gitjournal.Draft {
	draft := gitjournal.Draft{
		Kind: string(c.Kind), Subject: c.subject(), Body: c.Note, Author: c.By.Name,
		Fields: c.fields(), Files: c.Files, Format: c.Schema,
	}
	if c.Binds() || c.Unbinds() {
		draft.Ref = NamesDir + "/" + gitjournal.Key(c.Name)
	}
	return draft
}

// transition is one run of Apply.
type transition struct {
	*Change
	state State
	event *Event
	rules policy.Rules
	name  *Name // nil for an entry about no name
	// lineage is filled in while a put or bind is decided.
	lineage lineageFacts
	policy  *policy.Policy
	// resumed is the request that the entry settles.
	resumed *Request
	// unreadable is the first error in reading a key's record. Apply fails with it, so that the rules can
	// compare principals without checking an error each time.
	unreadable error
}

// Apply returns the change that event makes to state, where inForce is the
// state's policy. An error means that no such entry can follow the state.
func Apply(state State, inForce *policy.Policy, event *Event) (*Change, error) {
	t := &transition{state: state, policy: inForce, event: event, Change: &Change{Entry: Entry{
		Seq: event.Seq, Kind: event.Kind, Status: StatusRecorded, Name: event.Name, By: event.By,
		Request: event.Request, Origin: event.Origin, Note: event.Note, Schema: cmp.Or(event.Schema, SchemaVersion),
	}}}
	t.Guest = event.Guest && t.Schema >= 2 // Version 1 knew no guests.
	t.state = state.Under(t.Schema).withProofCache()
	if err := t.checkWriter(); err != nil {
		return nil, err
	}
	if event.Name != "" {
		var err error
		if t.name, err = state.Name(event.Name); err != nil {
			return nil, err
		}
		t.rules, t.Link, t.name.Last = inForce.For(event.Name), t.name.Last, event.Seq
	}
	if err := cmp.Or(t.dispatch(), t.unreadable); err != nil {
		return nil, err
	}
	if t.name != nil {
		if err := writeRecord(t, namePath(t.name.Name), t.name); err != nil {
			return nil, err
		}
	}
	if t.Record != nil {
		t.Level = t.Record.Verdicts.Level()
		if err := writeRecord(t, objectPath(event.Object), t.Record); err != nil {
			return nil, err
		}
	}
	return t.Change, nil
}

func (t *transition) dispatch() error {
	switch kind := t.Kind; {
	case kind == KindPut && t.event.Status == StatusRejected:
		t.Status, t.Context = StatusRejected, t.event.Context
		return nil
	case kind == KindHistory:
		return t.history()
	case (kind == KindPolicy || kind == KindRevoke || kind == KindSucceed || kind == KindCompromise) && t.name != nil:
		return fmt.Errorf("a %s entry cannot be about a name", kind)
	case kind == KindPolicy:
		return t.setPolicy()
	case kind == KindRevoke:
		return t.revoke()
	case kind == KindSucceed && t.Schema >= 2:
		return t.succeed()
	case kind == KindCompromise && t.Schema >= 2:
		return t.compromise()
	case t.name == nil:
		return fmt.Errorf("a %.40q entry that is about no name", kind)
	case kind == KindEqual && t.Schema >= 2:
		return t.equal()
	case kind == KindUpdate && t.Schema >= 2:
		return t.update()
	case kind == KindWithdraw && t.Schema >= 2:
		return t.withdraw()
	case kind == KindUnbind && t.Schema >= 2:
		return t.unbind()
	case kind == KindDeprecate && t.Schema >= 2:
		return t.deprecate()
	case (kind == KindApprove || kind == KindRefuse) && t.Schema >= 2:
		return t.answer()
	}
	if t.Kind == KindPut || t.Kind == KindPropose {
		if err := t.checkNames(); err != nil {
			return err
		}
	}
	switch kind := t.Kind; kind {
	case KindPut:
		return t.put()
	case KindBind:
		return t.settle()
	case KindPropose:
		return t.propose()
	case KindVerdict:
		return errors.Join(t.loadObject(), t.addVerdicts())
	case KindWaive:
		return t.waive()
	case KindCross:
		return t.cross()
	default:
		return fmt.Errorf("unknown kind of entry %.40q", kind)
	}
}

// checkWriter checks that the author may still write, and that their signed request is not a replay.
func (t *transition) checkWriter() error {
	if err := t.By.Validate(); err != nil {
		return err
	}
	if t.By.Auth == principal.ByOIDC && t.Schema < 2 {
		return errors.New("version 1 has no principal that signs in")
	}
	if (t.By.Auth == principal.Imported) != (t.Origin != nil) {
		return errors.New("an entry is marked as imported exactly when its author is")
	}
	// A revoked author's pending put still gets its outcome, which is a block.
	if why, err := t.whyBarred(); err != nil {
		return err
	} else if why != "" && t.Kind != KindBind && (t.Kind != KindUnbind || t.event.Pending == 0) {
		return errors.New("the " + why)
	}
	if t.Request == (gitjournal.Digest{}) {
		return nil
	}
	if err := t.state.CheckRequest(t.Request); err != nil {
		return err
	}
	return writeRecord(t, requestPath(t.Request), t.Seq)
}

func (t *transition) write(path string, data []byte) {
	t.Files = append(t.Files, gitjournal.File{Path: path, Data: data})
}

func writeRecord[T any](t *transition, path string, record T) error {
	data, err := encodeRecord(record)
	t.write(path, data)
	return err
}

// loadObject makes the entry one about an object that is already stored.
func (t *transition) loadObject() (err error) {
	t.Object = t.event.Object
	if t.Record, err = t.state.Object(t.event.Object); t.Record == nil && err == nil {
		err = fmt.Errorf("no object has the hash %s", t.event.Object)
	}
	return err
}

// storeObject makes the entry one about the event's definition, which it stores
// unless it is there already.
func (t *transition) storeObject() (err error) {
	def, hash := t.event.Def, t.event.Object
	t.Object = hash
	if t.Record, err = t.state.Object(hash); t.Record != nil || err != nil {
		return err
	}
	for _, dep := range core.Deps(def) {
		if stored, err := t.state.Has(dep); err != nil {
			return err
		} else if !stored {
			return fmt.Errorf("%s refers to %s, which is not in the store", t.Name, dep)
		}
	}
	t.Record = &Object{Kind: KindOf(def), Name: t.Name, Ctors: t.event.Vocabulary.Ctors, Seq: t.Seq}
	t.write(BytesPath(hash), core.Encode(def))
	return nil
}

// addVerdicts adds the event's verdicts and proofs to the object's record. A property
// counts as proven exactly when a proof of it is stored that is not obsolete.
func (t *transition) addVerdicts() error {
	if t.Record == nil || t.event.Verdicts == nil && len(t.event.Proofs) == 0 {
		return nil
	}
	known, given := t.Record.Verdicts, t.event.Verdicts
	if given == nil {
		given = known
	}
	if t.Record.Kind == Data || given == nil || known != nil && len(known.Props) != len(given.Props) {
		return errors.New("the verdicts do not fit the object")
	}
	merged := known.Merge(given)
	for i := range merged.Props {
		merged.Props[i].Proven = known != nil && known.Props[i].Proven
		merged.Props[i].Obsolete = known != nil && known.Props[i].Obsolete
	}
	for _, i := range slices.Sorted(maps.Keys(t.event.Proofs)) {
		if i < 0 || i >= len(merged.Props) {
			return fmt.Errorf("a proof of property %d, which does not exist", i)
		}
		if merged.Props[i].Kind == core.Test {
			return fmt.Errorf("a proof of property %d, which is a test", i)
		} else if merged.Props[i].Proven {
			continue
		}
		if err := t.checkCitations(t.event.Proofs[i]); err != nil {
			return fmt.Errorf("the proof of property %d of %s: %w", i, t.Name, err)
		}
		merged.Props[i].Proven, merged.Props[i].Obsolete = true, false
		path := proofPath
		if t.Schema == 1 {
			path = oldProofPath
		}
		t.write(path(t.event.Object, i), t.event.Proofs[i])
	}
	t.Record.Verdicts = merged
	return nil
}

// checkCitations refuses a proof that an audit could not replay: one that is obsolete, or that cites a
// property whose proof is not recorded or is by evaluation.
func (t *transition) checkCitations(encoded []byte) error {
	p, err := DecodeProof(encoded)
	if err != nil {
		return err
	}
	if t.Schema > 1 && p.Obsolete() {
		return proof.ErrObsolete
	}
	for _, lemma := range p.Lemmas {
		cited := lemma.Cites
		if cited == nil {
			continue
		}
		stored, err := t.state.Proof(cited.Hash, cited.Index)
		if err != nil {
			return err
		} else if stored == nil && cited.Hash == t.event.Object {
			stored = t.event.Proofs[cited.Index]
		}
		if stored == nil {
			return fmt.Errorf("it cites property %d of %s, whose proof is not recorded", cited.Index, cited.Hash.Short())
		}
		// Another writer may have recorded this one since the proof was checked.
		if other, _ := DecodeProof(stored); other != nil && other.Evaluate {
			return fmt.Errorf("it cites property %d of %s, which is now proven by evaluation; prove it again", cited.Index, cited.Hash.Short())
		}
	}
	return nil
}
