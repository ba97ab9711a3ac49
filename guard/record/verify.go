package record

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"oath/gitjournal"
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
	open := map[string]*Call{}
	for s, err := range tip.Range(0, chain.Head.Seq) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return report, err
		}
		if entry := s.Head(); !isJournals(entry) {
			if err := report.check(s, open); err != nil {
				report.Findings = append(report.Findings, gitjournal.Finding{Seq: entry.Seq, Commit: entry.Commit, Fault: FaultEvent, Problem: err.Error()})
			}
		}
	}
	report.Open = len(open)
	return report, nil
}

// check applies the event at the head of s to the open calls.
func (r *Report) check(s *gitjournal.Snapshot, open map[string]*Call) error {
	event, err := EventOf(s.Head())
	if err != nil {
		return err
	}
	r.Events++
	call := cmp.Or(open[event.Call], new(Call))
	if err := call.apply(event); err != nil {
		return err
	}
	if open[call.ID] = call; call.Stage == Ended {
		r.Outcomes[call.Outcome]++
		delete(open, call.ID)
	}
	return checkTree(s, call)
}

func checkTree(s *gitjournal.Snapshot, call *Call) error {
	wanted, err := call.writes()
	if err != nil {
		return err
	}
	changes, err := s.Changes()
	if err != nil {
		return err
	}
	kind := call.Last().Kind
	for _, change := range changes {
		expected := slices.ContainsFunc(wanted, func(f gitjournal.File) bool { return f.Path == change.Path })
		if !expected && (kind != Request || change.Path != argumentsPath(call.ID)) {
			return fmt.Errorf("%s of %s has no business changing %s", kind, call.ID, change.Path)
		}
	}
	for _, file := range wanted {
		data, err := s.Read(file.Path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !bytes.Equal(data, file.Data) {
			return fmt.Errorf("after %s of %s, %s does not match the call's events", kind, call.ID, file.Path)
		}
	}
	return nil
}
