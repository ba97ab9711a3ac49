package audit

import (
	"cmp"
	"fmt"
	"slices"

	"oath/gitjournal"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// entryCheck is the audit of one entry.
type entryCheck struct {
	*auditor
	at            gitjournal.Step
	before, after *defs.Reader
	// entry is nil if the trailers cannot be read, and text if it has no sound source.
	entry *ledger.Entry
	event *ledger.Event
	text  *defs.Text

	findings, notes []gitjournal.Finding
	rerun, replayed uint64
}

func (c *entryCheck) finding(fault gitjournal.Fault, format string, args ...any) gitjournal.Finding {
	return gitjournal.Finding{Seq: c.at.Entry.Seq, Commit: c.at.Entry.Commit, Fault: fault, Problem: fmt.Sprintf(format, args...)}
}

func (c *entryCheck) fail(fault gitjournal.Fault, format string, args ...any) {
	c.findings = append(c.findings, c.finding(fault, format, args...))
}

func (c *entryCheck) note(format string, args ...any) {
	c.notes = append(c.notes, c.finding(FaultVerdict, format, args...))
}

// checkEntry replays one entry on the state before it.
func (a *auditor) checkEntry(at gitjournal.Step) *entryCheck {
	c := &entryCheck{auditor: a, at: at, before: a.defs.In(history.Of(at.Before)), after: a.defs.In(history.Of(at.After))}
	entry, err := ledger.ParseEntry(at.Entry)
	if err == nil {
		c.event, err = ledger.EventOf(entry, c.before.State.State, c.after.State.State)
	}
	if err != nil {
		c.fail(FaultEntry, "%v", err)
		return c
	}
	c.entry, c.event.OldDatatypes = entry, c.before.OldDatatypes
	if err := c.readSource(); err != nil {
		c.fail(FaultSource, "%v", err)
		return c
	}
	if c.event.Restored, err = c.before.State.Restored(cmp.Or(c.event.Settles, entry)); err != nil {
		c.fail(FaultEntry, "%v", err)
		return c
	}
	inForce, err := a.policies.InForce(c.before.State.State)
	if err != nil {
		c.fail(FaultEntry, "the policy of its time cannot be read: %v", err)
		return c
	}
	for _, problem := range ledger.Replay(c.before.State.State, inForce, c.event, at.Entry, at.Changes) {
		c.fail(FaultEntry, "%s", problem)
	}
	return c
}

// readSource elaborates the source that the entry stored, and completes the event from it. The replay
// derives the object from that source, so this also checks the object's bytes and its type.
func (c *entryCheck) readSource() error {
	source, writer, err := c.shownSource()
	if writer == nil || err != nil {
		return err
	}
	if source.Syntax != syntax.Version(writer.Schema) {
		return fmt.Errorf("the source of %s has syntax %d in an entry of schema %d", c.entry.Name, source.Syntax, writer.Schema)
	}
	if c.text, err = c.before.Elaborate(source, defs.FormOf(writer), c.entry.Object); err != nil {
		return fmt.Errorf("the source of %s is not that of its object: %w", c.entry.Name, err)
	}
	if c.text.Naming.Name != c.entry.Name {
		return fmt.Errorf("the source defines %s, and the entry is about %s", c.text.Naming.Name, c.entry.Name)
	}
	from := c.text.Event(c.entry.Kind)
	c.event.Def, c.event.Source, c.event.Vocabulary = from.Def, from.Source, from.Vocabulary
	if writer.Schema < c.entry.Schema {
		if c.event.Vocabulary.Datatypes, err = c.before.OldDatatypes(writer.Seq); err != nil {
			return err
		}
	}
	for _, pin := range source.Pins {
		if err := c.checkPin(pin, source.Syntax); err != nil {
			return err
		}
	}
	return nil
}

// shownSource returns the source that the entry is about, and the entry that wrote that source, or
// nil. A bind that was blocked stores no source, so it gets that of the put which it settles.
func (c *entryCheck) shownSource() (source ledger.Source, writer *ledger.Entry, err error) {
	var put *history.Step
	if c.entry.Kind == ledger.KindBind || c.entry.Kind == ledger.KindUnbind && c.entry.Pending != 0 {
		if put, err = c.before.State.At(c.entry.Pending); err != nil {
			return source, nil, err
		}
		c.event.Settles = put.Entry
	}
	switch {
	case c.entry.HasSource():
		return c.event.Source, c.entry, nil
	case put == nil || c.entry.Kind == ledger.KindUnbind:
		return source, nil, nil
	case !put.HasSource():
		return source, nil, fmt.Errorf("entry %d is not a pending put", put.Seq)
	}
	source, err = put.After.SubmittedSource(put.Entry)
	return source, put.Entry, err
}

// checkPin checks that a name really has meant what a pin says. Any past meaning will do, since the
// name may have moved between the source's analysis and its commit. A blocked version counts only if
// the source was blocked too.
func (c *entryCheck) checkPin(pin ledger.Pin, version syntax.Version) error {
	blocked := c.entry.Status == ledger.StatusBlocked
	untrue := fmt.Errorf("the source says that %.140q means %s, which it never has", pin.Name, pin.Hash.Short())
	if version != syntax.Version1 {
		if meant, err := c.before.HasMeant(pin, blocked); meant || err != nil {
			return err
		}
		if c.entry.Kind == ledger.KindPropose {
			if proposed, err := c.before.HasProposed(pin); proposed || err != nil {
				return err
			}
		}
		return untrue
	}
	name, err := c.before.State.Name(pin.Name)
	if err != nil {
		return err
	}
	if name.Means(pin) {
		return nil
	}
	for past, err := range c.before.State.Past(name) {
		if err != nil {
			return err
		}
		if !past.HasSource() || past.Kind == ledger.KindPropose || past.Object != pin.Hash || past.Status == ledger.StatusBlocked && !blocked {
			continue
		}
		if text, err := c.before.ReadStep(past); err != nil || slices.Equal(text.Naming.Ctors, pin.Ctors) {
			return err
		}
	}
	return untrue
}
