package store

import (
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Submitted is a definition exactly as its author wrote it. [View.Get] may print it differently, so
// that it keeps its hash after the names in it have moved.
type Submitted struct {
	Source string
	Naming syntax.Naming
	// Pins say what each name in Source meant when it was submitted.
	Pins []Pin
}

// Pin is a dependency, with its constructors if it is a datatype.
type Pin struct {
	Dependency
	Ctors []string
}

// Submitted returns the original source of the definition that ref refers to.
func (v *View) Submitted(ref string) (*Submitted, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, err
	}
	text, err := v.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	submitted := &Submitted{Source: text.Source.Text, Naming: text.Naming}
	for _, pin := range text.Source.Pins {
		dep, err := v.dependencyNamed(pin.Name, pin.Hash)
		if err != nil {
			return nil, err
		}
		submitted.Pins = append(submitted.Pins, Pin{dep, pin.Ctors})
	}
	return submitted, nil
}

// NameStatus says what has been submitted for a name, apart from what it holds.
type NameStatus struct {
	// Unbound says that the journal has entries about the name, and that it holds nothing.
	Unbound   bool
	Proposals []Proposal
	// Attempt is the last submission, if that was blocked or still waits.
	Attempt *Event
}

// NameStatus returns the status of a name, which is zero if no entry is about it.
func (v *View) NameStatus(name string) (status NameStatus, err error) {
	record, err := v.state.Name(name)
	if err != nil {
		return status, err
	}
	status.Unbound = record.Binding == nil && record.Last != 0 && ledger.CheckName(name) == nil
	if status.Proposals, err = v.proposals(record); err != nil || record.Attempt.Seq == 0 {
		return status, err
	}
	past, err := v.state.At(record.Attempt.Seq)
	if err == nil {
		status.Attempt = new(eventOf(past.Entry))
	}
	return status, err
}
