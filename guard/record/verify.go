package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"oath/gitjournal"
	"oath/policy/principal"
)

// FaultEvent is the fault of an entry that is signed and in its place, but is
// not an event that could have come next.
const FaultEvent gitjournal.Fault = "event"

// A Report is the outcome of Verify. All is well if it has no findings.
type Report struct {
	gitjournal.Report
	Events   int
	Outcomes map[Outcome]int // of the calls that have ended
	Open     int             // calls that have not
}

// Verify checks a record, or any clone of one: the journal's chain and
// signatures, the order of each call's events, each approver's signature and
// quorum, and that each entry changes the tree just as its event must.
func Verify(ctx context.Context, j *gitjournal.Journal, opts gitjournal.VerifyOptions) (Report, error) {
	if opts.Since != nil {
		return Report{}, errors.New("a guard's record is verified from its start")
	}
	chain, err := j.Verify(ctx, opts, nil)
	report := Report{Report: chain, Outcomes: map[Outcome]int{}}
	if err != nil || len(chain.Findings) > 0 {
		return report, err // the order of entries that cannot be trusted says nothing
	}
	tip, err := j.Tip()
	if err != nil {
		return report, err
	}
	open, grants := map[string]*Call{}, map[string]Grant{}
	for s, err := range tip.Range(0, chain.Head.Seq) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return report, err
		}
		if entry := s.Head(); !entry.Own() {
			if err := report.check(s, open, grants); err != nil {
				report.Findings = append(report.Findings, gitjournal.Finding{Seq: entry.Seq, Commit: entry.Commit, Fault: FaultEvent, Problem: err.Error()})
			}
		}
	}
	report.Open = len(open)
	return report, nil
}

// check applies the event at the head of s to the open calls and the grants.
func (r *Report) check(s *gitjournal.Snapshot, open map[string]*Call, grants map[string]Grant) error {
	event, err := EventOf(s.Head())
	if err != nil {
		return err
	}
	r.Events++
	if event.Kind.OfGrant() {
		return checkGrant(s, event, open[event.Call], grants)
	}
	call := cmp.Or(open[event.Call], new(Call))
	if err := call.apply(event); err != nil {
		return err
	}
	if open[call.ID] = call; call.Stage == Ended {
		r.Outcomes[call.Outcome]++
		delete(open, call.ID)
	}
	if event.Kind == Allowed && event.Standing != "" {
		if err := checkCovered(call, event, grants); err != nil {
			return err
		}
	}
	wanted, err := call.writes()
	if err != nil {
		return err
	}
	return checkTree(s, event, wanted...)
}

func checkGrant(s *gitjournal.Snapshot, e Event, at *Call, grants map[string]Grant) error {
	if g := (Grant{e}); e.Kind == Granted {
		if err := g.checkGivenAt(at); err != nil {
			return fmt.Errorf("%s at %s: %w", e.Kind, e.Call, err)
		}
		grants[g.ID()] = g
	} else if _, stands := grants[e.Standing]; stands {
		delete(grants, e.Standing)
	} else {
		return fmt.Errorf("%s of %q, which does not stand", e.Kind, e.Standing)
	}
	wanted, err := grantFile(e)
	if err != nil {
		return err
	}
	return checkTree(s, e, wanted)
}

// checkCovered checks all of an ALLOWED's grants but their scopes, which are encrypted.
func checkCovered(c *Call, e Event, grants map[string]Grant) error {
	approvers := map[principal.Key]bool{}
	for id := range strings.FieldsSeq(e.Standing) {
		g, ok := grants[id]
		if !ok || !g.Stands(e.Time) || !g.IsFor(c.Subject) || !slices.Equal(g.Approvers, c.Approvers) {
			return fmt.Errorf("%s of %s: %q does not stand for this call", e.Kind, c.ID, id)
		}
		approvers[g.Approver] = true
	}
	if len(approvers) < max(1, c.Quorum) {
		return fmt.Errorf("%s of %s: too few approvers stand for it", e.Kind, c.ID)
	}
	return nil
}

func checkTree(s *gitjournal.Snapshot, e Event, wanted ...gitjournal.File) error {
	changes, err := s.Changes()
	if err != nil {
		return err
	}
	for _, change := range changes {
		expected := slices.ContainsFunc(wanted, func(f gitjournal.File) bool { return f.Path == change.Path })
		if !expected && (e.Kind != Request || change.Path != argumentsPath(e.Call, s.Head().Format)) {
			return fmt.Errorf("%s of %s has no business changing %s", e.Kind, e.Call, change.Path)
		}
	}
	for _, file := range wanted {
		data, err := s.Read(file.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !bytes.Equal(data, file.Data) {
			return fmt.Errorf("after %s of %s, %s does not match the call's events", e.Kind, e.Call, file.Path)
		}
	}
	return nil
}
