package record

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"oath/gitjournal"
)

const grantsDir = "standing"

// A Grant is a person's yes to later calls of a tool, which the manual calls a standing yes.
// It is the GRANTED event that recorded it.
type Grant struct{ Event }

// ID returns the grant's id, which is "s-" and the number of its entry.
func (g Grant) ID() string { return fmt.Sprintf("s-%d", g.Seq) }

// Stands reports whether the grant's time has yet to run out at now.
func (g Grant) Stands(now time.Time) bool { return now.Before(g.Expires) }

// IsFor reports whether the grant is for the subject's tool, as it is defined on that server.
func (g Grant) IsFor(s Subject) bool {
	s.Arguments = Digest{}
	return g.Subject == s
}

// Statement returns what an approver signs to give the grant.
func (g Grant) Statement() []byte {
	return fmt.Appendf(nil, "oath-guard-standing 1\ncall %s\nserver %x\ntool %x\ndefinition %s\ncommand %s\n"+
		"approvers %s\nquorum %d\nscope %s\nexpires %s\nnonce %s\nguard %x\n",
		g.Call, g.Server, g.Tool, g.Definition, g.Command,
		g.Approvers, g.Quorum, g.Scope, g.Expires.UTC().Format(time.RFC3339Nano), g.Nonce, g.Guard)
}

// Grant returns a grant for calls like c. It lacks a person, a signature and the sealed scope.
func (c *Call) Grant(scope Digest, expires time.Time) Grant {
	facts := Facts{Call: c.ID, Subject: c.Subject, Terms: c.Terms, Additions: Additions{Scope: scope, Salt: c.Salt}}
	facts.Arguments, facts.Proposal = Digest{}, Proposal{Expires: expires, Nonce: c.Nonce, Guard: c.Guard}
	return Grant{Event{Kind: Granted, Facts: facts}}
}

func (g Grant) checkSignature() error {
	if len(g.Approvers) == 0 && g.Approver.IsZero() {
		return nil
	}
	if len(g.Approvers) > 0 && !slices.Contains(g.Approvers, g.Approver) || !g.signs(g.Statement()) {
		return errors.New("it is not signed by an approver")
	}
	return nil
}

// checkGivenAt says why the grant could not have been given at the call, which may be nil.
func (g Grant) checkGivenAt(c *Call) error {
	switch {
	case c == nil || c.Stage != Waiting || c.IsExpired(g.Time):
		return errors.New("its call does not wait for a yes")
	case string(c.Grant(g.Scope, g.Expires).Statement()) != string(g.Statement()):
		return errors.New("it is not for its call's tool, server and approvers")
	}
	return errors.Join(c.checkShown(g.Event), g.checkSignature())
}

func grantPath(id string) string { return path.Join(grantsDir, id+".json") }

// grantFile returns what a GRANTED or a WITHDRAWN changes in the tree.
func grantFile(e Event) (gitjournal.File, error) {
	if e.Kind == Withdrawn {
		return gitjournal.File{Path: grantPath(e.Standing)}, nil
	}
	e.Commit = gitjournal.CommitID{}
	line, err := encode(e)
	return gitjournal.File{Path: grantPath(Grant{e}.ID()), Data: append(line, '\n')}, err
}

// Grants returns the grants that have not been withdrawn. Their time may have run out.
func Grants(s *gitjournal.Snapshot) ([]Grant, error) {
	var grants []Grant
	err := s.Walk(grantsDir, func(file string, read func() ([]byte, error)) error {
		data, err := read()
		if err != nil {
			return err
		}
		var g Grant
		if err = json.Unmarshal(data, &g.Event, json.RejectUnknownMembers(true)); err == nil {
			err = g.checkSignature()
		}
		if err != nil {
			return fmt.Errorf("the record is damaged at %s: %w", file, err)
		}
		grants = append(grants, g)
		return nil
	})
	return grants, err
}

// Give adds the grant, which a person gave while c was shown to them.
func (g *Grant) Give(tx *gitjournal.Tx, c *Call) error {
	g.Seq, g.Time = tx.NextSeq(), tx.Time()
	if err := g.checkGivenAt(c); err != nil {
		return fmt.Errorf("%s: %w", Granted, err)
	}
	return g.add(tx, g.Event)
}

// Withdraw ends the grant. It takes either a person, or the guard's reason.
func (g Grant) Withdraw(tx *gitjournal.Tx, person, reason string) error {
	return g.add(tx, Event{Kind: Withdrawn, Facts: Facts{Call: g.Call, Person: person, Reason: reason, Additions: Additions{Standing: g.ID()}}})
}

func (g Grant) add(tx *gitjournal.Tx, e Event) error {
	file, err := grantFile(e)
	if err != nil {
		return err
	}
	return addEntry(tx, e, g.Subject, file)
}
