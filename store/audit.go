package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/ledger"
)

// The faults that an audit adds to those of the journal.
const (
	// FaultEntry: an entry does not follow from the state and the policy before it.
	FaultEntry gitjournal.Fault = "entry"
	// FaultSource: the readable source is not that of the object beside it.
	FaultSource gitjournal.Fault = "source"
	// FaultVerdict: a recorded verdict or proof does not hold.
	FaultVerdict gitjournal.Fault = "verdict"
	// FaultUnchecked: a verdict could not be checked.
	FaultUnchecked gitjournal.Fault = "unchecked"
)

// AuditOptions say how far to check, and what the auditor already believes.
type AuditOptions struct {
	gitjournal.VerifyOptions
	// Quick stops before the verdicts.
	Quick bool
	// Progress, if not nil, hears how many entries are done. It may be called concurrently.
	Progress func(done uint64)
}

// AuditReport is the outcome of an audit. All is well if it has no findings.
type AuditReport struct {
	Head     gitjournal.Checkpoint `json:"head"`
	FirstKey principal.Key         `json:"first_key,omitzero"`
	Quick    bool                  `json:"quick"`
	Entries  uint64                `json:"entries"`
	// AuthorSigned entries carry an envelope that verifies. StoreVouched ones
	// rest on the store's word for who wrote them.
	AuthorSigned uint64               `json:"author_signed"`
	StoreVouched uint64               `json:"store_vouched"`
	Verdicts     uint64               `json:"verdicts_rerun"`
	Proofs       uint64               `json:"proofs_replayed"`
	Findings     []gitjournal.Finding `json:"findings"`
	// Notes say where this version finds more than was recorded, which is no fault.
	Notes []gitjournal.Finding `json:"notes"`
}

// Audit checks a store's whole history, with no network and no cache: the chain
// and its signatures, then each entry against the state before it, then each
// verdict. It goes on after a finding; the error is for an audit that could not.
func Audit(ctx context.Context, journal *gitjournal.Journal, opts AuditOptions) (*AuditReport, error) {
	return newAuditor().audit(ctx, journal, opts)
}

func (a *auditor) audit(ctx context.Context, journal *gitjournal.Journal, opts AuditOptions) (_ *AuditReport, err error) {
	a.store.journal = journal
	defer func() { err = errors.Join(err, a.store.solver.Close()) }()
	report := &AuditReport{Quick: opts.Quick}
	var mu sync.Mutex
	var done atomic.Uint64
	verified, err := journal.Verify(ctx, opts.VerifyOptions, func(at gitjournal.Step) {
		if !at.Own() {
			check := a.checkEntry(at)
			if !opts.Quick && check.entry != nil {
				check.verdicts(ctx)
			}
			mu.Lock()
			report.add(check)
			mu.Unlock()
		}
		if opts.Progress != nil {
			opts.Progress(done.Add(1))
		}
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	report.Head, report.Findings = verified.Head, append(verified.Findings, report.Findings...)
	copy(report.FirstKey[:], verified.FirstKey)
	bySeq := func(a, b gitjournal.Finding) int { return cmp.Compare(a.Seq, b.Seq) }
	slices.SortStableFunc(report.Findings, bySeq)
	slices.SortStableFunc(report.Notes, bySeq)
	return report, nil
}

func (r *AuditReport) add(c *entryCheck) {
	r.Entries++
	if c.entry != nil && c.entry.Envelope != nil && len(c.findings) == 0 {
		r.AuthorSigned++
	} else {
		r.StoreVouched++
	}
	r.Verdicts, r.Proofs = r.Verdicts+c.rerun, r.Proofs+c.replayed
	r.Findings, r.Notes = append(r.Findings, c.findings...), append(r.Notes, c.notes...)
}

// EntryChecker returns the check for Options.Check, which holds each entry that
// replication brings to what a quick audit does.
func EntryChecker() func(context.Context, gitjournal.Step) error {
	checker := sync.OnceValue(newAuditor)
	return func(_ context.Context, at gitjournal.Step) (err error) {
		if at.Own() {
			return nil
		}
		for _, finding := range checker().checkEntry(at).findings {
			err = errors.Join(err, errors.New(finding.Problem))
		}
		return err
	}
}

// entryCheck is the audit of one entry.
type entryCheck struct {
	*auditor
	at            gitjournal.Step
	before, after *View
	// entry is nil if the trailers cannot be read, and text if it has no sound source.
	entry *ledger.Entry
	event *ledger.Event
	text  *readable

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
	c := &entryCheck{auditor: a, at: at, before: a.store.viewOf(at.Before), after: a.store.viewOf(at.After)}
	entry, err := ledger.ParseEntry(at.Entry)
	if err == nil {
		c.event, err = ledger.EventOf(entry, c.before.state, c.after.state)
	}
	if err != nil {
		c.fail(FaultEntry, "%v", err)
		return c
	}
	c.entry = entry
	if err := c.readSource(); err != nil {
		c.fail(FaultSource, "%v", err)
		return c
	}
	inForce, err := c.before.Policy()
	if err != nil {
		c.fail(FaultEntry, "the policy of its time cannot be read: %v", err)
		return c
	}
	for _, problem := range ledger.Replay(c.before.state, inForce, c.event, at.Entry, at.Changes) {
		c.fail(FaultEntry, "%s", problem)
	}
	return c
}

// readSource completes the event from the source that the entry shows. Since the
// replay writes the object from that, it also checks the object's bytes and type.
func (c *entryCheck) readSource() (err error) {
	source, holder := c.event.Source, &step{c.entry, c.after}
	if c.entry.Kind == ledger.KindBind {
		put, err := c.before.at(c.entry.Pending)
		if err != nil {
			return err
		}
		if c.event.Settles = put.Entry; !c.entry.HasSource() {
			if holder = put; !put.HasSource() {
				return fmt.Errorf("entry %d is not a pending put", put.Seq)
			}
			if source, err = put.after.state.SubmittedSource(put.Entry); err != nil {
				return err
			}
		}
	} else if !c.entry.HasSource() {
		return nil
	}
	if c.text, err = c.before.elaborate(source, formOf(holder.Entry), c.entry.Object); err != nil {
		return fmt.Errorf("the source of %s is not that of its object: %w", c.entry.Name, err)
	}
	if c.text.Naming.Name != c.entry.Name {
		return fmt.Errorf("the source defines %s, and the entry is about %s", c.text.Naming.Name, c.entry.Name)
	}
	from := c.text.event(c.entry.Kind)
	c.event.Def, c.event.Source, c.event.Vocabulary = from.Def, from.Source, from.Vocabulary
	for _, pin := range source.Pins {
		if err := c.before.checkPin(pin, c.entry.Status == ledger.StatusBlocked); err != nil {
			return err
		}
	}
	return nil
}

// checkPin makes sure that a name has meant what some source says it means. It
// may have moved between the source's analysis and its commit. Only source that
// is blocked itself may use what was blocked.
func (v *View) checkPin(pin ledger.Pin, blocked bool) error {
	name, err := v.state.Name(pin.Name)
	if err != nil {
		return err
	}
	if name.Means(pin) {
		return nil
	}
	for past, err := range v.history(name.Last) {
		if err != nil {
			return err
		}
		if !past.HasSource() || past.Kind == ledger.KindPropose || past.Object != pin.Hash || past.Status == ledger.StatusBlocked && !blocked {
			continue
		}
		if text, err := past.read(); err != nil || slices.Equal(text.Naming.Ctors, pin.Ctors) {
			return err
		}
	}
	return fmt.Errorf("the source says that %.140q means %s, which it never has", pin.Name, pin.Hash.Short())
}
