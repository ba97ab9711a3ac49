package ledger

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/gitjournal"
	"oath/policy"
	"oath/policy/plaintext"
)

// EventOf rebuilds the event behind e from the states around it. For an entry
// with source, the caller must still set Def and Vocabulary from that source,
// and Settles and Restored where the entry has them.
func EventOf(e *Entry, before, after State) (*Event, error) {
	event := &Event{Entry: *e}
	before, after = before.Under(e.Schema), after.Under(e.Schema)
	var err error
	if e.Kind == KindPolicy {
		event.Policy, err = after.Policy()
		return event, err
	}
	if e.Kind == KindEqual || e.Kind == KindUpdate {
		event.Payload, err = after.payload(e)
		return event, err
	}
	if e.Provenance {
		if event.Payload, err = after.file(provenancePath(e.Seq)); err != nil {
			return nil, err
		}
	}
	if e.HasSource() {
		if event.Source, err = after.SubmittedSource(e); err != nil {
			return nil, err
		}
	}
	if e.Object.IsZero() {
		return event, nil
	}
	record, err := after.Object(e.Object)
	if record == nil || record.Verdicts == nil {
		return event, err
	}
	event.Verdicts, event.Proofs = record.Verdicts, map[int][]byte{}
	for i, prop := range record.Verdicts.Props {
		if !prop.Proven {
			continue
		}
		was, wasErr := before.Proof(e.Object, i)
		is, isErr := after.Proof(e.Object, i)
		if err := errors.Join(wasErr, isErr); err != nil {
			return nil, err
		}
		if was == nil && is != nil {
			event.Proofs[i] = is
		}
	}
	return event, nil
}

// Replay applies event to the state before it, and lists each way in which the
// committed entry and its changes differ from the result.
func Replay(before State, inForce *policy.Policy, event *Event, committed *gitjournal.Entry, changes []gitjournal.File) (problems []string) {
	event.Store = committed.Store
	change, err := Apply(before, inForce, event)
	if err == nil {
		err = change.CheckVersions()
	}
	if newer := NewerRule(err); newer != nil {
		return []string{newer.Error()}
	} else if err := cmp.Or(checkFormat(event.Schema, committed), err); err != nil {
		return []string{"this entry should have been refused: " + err.Error()}
	}
	if change.Status != event.Status {
		parts := []string{fmt.Sprintf("it is recorded as %s, but under the policy of its time it is %s", event.Status, change.Status)}
		for _, failure := range change.Failures {
			parts = append(parts, failure.String())
		}
		return []string{strings.Join(parts, "; ")}
	}
	want := change.Draft()
	if want.Subject != committed.Subject || want.Author != committed.Author || want.Ref != committed.Ref {
		problems = append(problems, "its subject, author or ref does not match its trailers")
	}
	if !slices.Equal(want.Fields, committed.Fields) {
		problems = append(problems, fmt.Sprintf("its trailers do not follow from the state before it: it has %q and should have %q",
			without(committed.Fields, want.Fields), without(want.Fields, committed.Fields)))
	}
	return append(problems, compareFiles(before, want.Files, changes)...)
}

// NewerRule returns nil, unless err is from parsing a journaled policy that has an unknown key. No
// oath journals a key that it does not know, so that is no typo.
func NewerRule(err error) error {
	if fault, ok := errors.AsType[*plaintext.JSONError](err); ok && fault.UnknownKey != "" {
		return fmt.Errorf("the journal's policy has the rule %.80q, which this oath does not know; upgrade oath", fault.UnknownKey)
	}
	return nil
}

func without(fields, others []gitjournal.Field) []gitjournal.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f gitjournal.Field) bool { return slices.Contains(others, f) })
}

func compareFiles(before State, want, changes []gitjournal.File) (problems []string) {
	expected := make(map[string][]byte, len(want))
	for _, file := range want {
		expected[file.Path] = file.Data
	}
	for _, file := range changes {
		if data, ok := expected[file.Path]; !ok {
			problems = append(problems, fmt.Sprintf("it changes %s, which is no part of such an entry", file.Path))
		} else if !bytes.Equal(data, file.Data) {
			problems = append(problems, fmt.Sprintf("%s is not what this entry should write", file.Path))
		}
		delete(expected, file.Path)
	}
	for _, file := range want {
		if _, unwritten := expected[file.Path]; !unwritten {
			continue
		}
		if old, err := before.file(file.Path); err != nil || !bytes.Equal(old, file.Data) {
			problems = append(problems, fmt.Sprintf("it should change %s and does not", file.Path))
		}
	}
	return problems
}
