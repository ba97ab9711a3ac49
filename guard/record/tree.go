package record

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/go-json-experiment/json"

	"oath/gitjournal"
)

const (
	openDir    = "open"
	unknownDir = "unknown"
	eventsFile = "events.jsonl"
)

func eventsPath(id string) string { return path.Join(openDir, id, eventsFile) }

func argumentsPath(id string, format int) string {
	if format < 2 {
		return path.Join(openDir, id, "arguments.json")
	}
	return path.Join(openDir, id, "arguments.age")
}

func unknownPath(arguments Digest) string {
	return gitjournal.FanOut(unknownDir, arguments.String(), arguments.String()+".jsonl")
}

// writes returns what the call's last event changes in the tree, apart from the
// arguments that a REQUEST adds.
func (c *Call) writes() ([]gitjournal.File, error) {
	var lines []byte
	for _, e := range c.Events {
		e.Commit = gitjournal.CommitID{} // not known until the file is written
		line, err := encode(e)
		if err != nil {
			return nil, err
		}
		lines = append(append(lines, line...), '\n')
	}
	if c.Stage != Ended {
		return []gitjournal.File{{Path: eventsPath(c.ID), Data: lines}}, nil
	}
	files := []gitjournal.File{{Path: eventsPath(c.ID)}, {Path: argumentsPath(c.ID, 1)}, {Path: argumentsPath(c.ID, 2)}}
	switch {
	case c.Outcome == OutcomeUnknown:
		files = append(files, gitjournal.File{Path: unknownPath(c.index), Data: lines})
	case c.Outcome == OutcomeRan && c.After != "":
		files = append(files, gitjournal.File{Path: unknownPath(c.index)})
	}
	return files, nil
}

func readCall(file string, read func() ([]byte, error)) (*Call, error) {
	lines, err := read()
	if err != nil {
		return nil, err
	}
	call := new(Call)
	for line := range bytes.SplitSeq(bytes.TrimSuffix(lines, []byte("\n")), []byte("\n")) {
		var e Event
		if err = json.Unmarshal(line, &e, json.RejectUnknownMembers(true)); err == nil {
			err = call.apply(e)
		}
		if err != nil {
			return nil, fmt.Errorf("the record is damaged at %s: %w", file, err)
		}
	}
	return call, nil
}

// callAt returns the call in a file of the tree, or nil if there is no such file.
func callAt(s *gitjournal.Snapshot, file string) (*Call, error) {
	call, err := readCall(file, func() ([]byte, error) { return s.Read(file) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return call, err
}

func callsUnder(s *gitjournal.Snapshot, dir string) ([]*Call, error) {
	var calls []*Call
	err := s.Walk(dir, func(file string, read func() ([]byte, error)) error {
		if path.Ext(file) != path.Ext(eventsFile) {
			return nil
		}
		call, err := readCall(file, read)
		calls = append(calls, call)
		return err
	})
	return calls, err
}

// OpenCalls returns the calls that have not ended, oldest first.
func OpenCalls(s *gitjournal.Snapshot) ([]*Call, error) { return callsUnder(s, openDir) }

// UnknownCalls returns the calls that may have run, and that no identical call has
// been seen to complete since.
func UnknownCalls(s *gitjournal.Snapshot) ([]*Call, error) { return callsUnder(s, unknownDir) }

// UnknownCall returns the one of UnknownCalls whose arguments have this unsalted digest, or nil.
func UnknownCall(s *gitjournal.Snapshot, arguments Digest) (*Call, error) {
	return callAt(s, unknownPath(arguments))
}

// Begin adds the REQUEST of a new call. arguments, which may be nil, are as
// Seal returns them.
func Begin(tx *gitjournal.Tx, facts Facts, arguments []byte) (*Call, error) {
	call := &Call{ID: IDAt(tx.NextSeq())}
	return call, call.add(tx, Event{Kind: Request, Facts: facts}, gitjournal.File{Path: argumentsPath(call.ID, format), Data: arguments})
}

// Add adds the next events of a call that was read in the same transaction,
// and moves the call on. It fills in each event's place, time and call.
func (c *Call) Add(tx *gitjournal.Tx, events ...Event) error {
	for _, e := range events {
		if err := c.add(tx, e); err != nil {
			return err
		}
	}
	return nil
}

func (c *Call) add(tx *gitjournal.Tx, e Event, also ...gitjournal.File) error {
	e.Seq, e.Time, e.Call = tx.NextSeq(), tx.Time(), c.ID
	if err := c.apply(e); err != nil {
		return err
	}
	files, err := c.writes()
	if err != nil {
		return err
	}
	return addEntry(tx, e, c.Subject, append(files, also...)...)
}

func addEntry(tx *gitjournal.Tx, e Event, about Subject, files ...gitjournal.File) error {
	fields, err := e.Fields()
	if err != nil {
		return err
	}
	return tx.Add(gitjournal.Draft{
		Kind: strings.ToLower(string(e.Kind)), Subject: fmt.Sprintf("%s %s %s", e.Kind, e.Call, Title(about.Server, about.Tool)),
		Author: e.Person, Fields: fields, Files: files, Format: format,
	})
}
