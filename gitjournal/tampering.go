package gitjournal

import (
	"bytes"
	"fmt"
	"slices"

	"oath/gitjournal/internal/gitdb"
	"oath/policy/plaintext"
)

// A Tampering is the error of a branch that does not verify. It matches ErrDamaged.
type Tampering struct {
	// Sound is the last entry before the first fault, or nil if there is none.
	Sound *Snapshot
	// First is the commit at fault, and Last is the tip, by their places on the
	// branch. The numbers that those commits claim may be others.
	First, Last uint64

	journal  *Journal
	commits  []gitdb.ID // from First to Last
	problems map[gitdb.ID][]string
}

// tampering follows parent links from the tip to the oldest commit with a finding.
func (v *verifier) tampering(id gitdb.ID) *Tampering {
	j := v.journal
	t := &Tampering{journal: j, problems: map[gitdb.ID][]string{}}
	for _, f := range v.findings {
		t.problems[gitdb.ID(f.Commit)] = append(t.problems[gitdb.ID(f.Commit)], f.Problem)
	}
	for left := len(t.problems); left > 0; {
		if t.commits = append(t.commits, id); t.problems[id] != nil {
			left--
		}
		if _, id, _ = readLink(j.reader, id); id.IsZero() {
			break
		}
	}
	slices.Reverse(t.commits)
	after := uint64(len(t.commits) - 1)
	if sound, err := j.snapshot(j.reader, id); err == nil {
		t.Sound, t.First = sound, sound.head.Seq+1
	} else { // Where the start is missing, only the commits' own numbers say how much.
		const mostEntries = 1 << 40
		t.First = min(max(v.walk.lastSeq, after)-after, mostEntries)
	}
	t.Last = t.First + after
	return t
}

func (t *Tampering) tip() gitdb.ID { return t.commits[len(t.commits)-1] }

// Problem says what is wrong with the first commit at fault.
func (t *Tampering) Problem() string {
	if problems := t.problems[t.commits[0]]; len(problems) > 0 {
		return problems[0]
	}
	return "it can no longer be read"
}

func (t *Tampering) Error() string {
	text := fmt.Sprintf("%s does not verify: entry %d (commit %.12s): %s", t.journal.repo.Dir, t.First, t.commits[0], plaintext.Line(t.Problem()))
	if t.Sound == nil {
		return text
	}
	return fmt.Sprintf("%s; it is sound up to commit %.12s, and the rest must come from a good copy", text, t.Sound.head.Commit)
}

func (t *Tampering) Unwrap() error { return ErrDamaged }

// A Suspect is a commit that is at fault, or that rests on one that is. All that
// it says is only a claim.
type Suspect struct {
	Seq     uint64 // its place on the branch
	Commit  CommitID
	Subject string
	// Problems is empty if only an earlier commit is at fault.
	Problems []string

	source       gitdb.Source
	tree, parent gitdb.ID
}

// Suspect returns the commit in a place from First to Last.
func (t *Tampering) Suspect(seq uint64) Suspect {
	id := t.commits[seq-t.First]
	s := Suspect{Seq: seq, Commit: CommitID(id), Problems: t.problems[id], source: t.journal.reader}
	data, _ := gitdb.Read(s.source, id, gitdb.Commit) // Its problems say why it cannot be read.
	s.tree, s.parent = gitdb.CommitLinks(data)
	_, message, _ := bytes.Cut(data, []byte("\n\n"))
	subject, _, _ := bytes.Cut(message, []byte("\n"))
	s.Subject = string(subject)
	return s
}

// Changes returns the files in which the commit differs from its parent, and a
// reader of the parent's files.
func (t *Tampering) Changes(s Suspect) (files []File, before func(path string) ([]byte, error), err error) {
	if s.tree.IsZero() {
		return nil, nil, gitdb.Damaged("commit %s cannot be read", s.Commit)
	}
	parent := &Snapshot{t.journal, s.source, &commit{}}
	if !s.parent.IsZero() {
		data, err := gitdb.Read(s.source, s.parent, gitdb.Commit)
		if err != nil {
			return nil, nil, err
		}
		parent.head.tree, _ = gitdb.CommitLinks(data)
	}
	files, err = diffTrees(s.source, parent.head.tree, s.tree)
	return files, parent.Read, err
}
