package ledger

// This file combines the tests, the findings and the waivers into a mutation score.

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
)

// Finding resolves a surviving mutant. It is either an input at which the mutant breaks a property, or
// a proof that the mutant computes the same function.
type Finding struct {
	Mutant core.Hash `json:"mutant"`
	// Input, written as PropVerdict.Input is, falsifies property Prop of the mutant.
	Prop  int            `json:"prop,omitzero"`
	Input *[][]byte      `json:"input,omitzero"`
	Proof jsontext.Value `json:"proof,omitzero"`
}

// Refutes reports whether f is an input, and not a proof.
func (f Finding) Refutes() bool { return f.Input != nil }

// Equal reports whether f and other would be stored as the same bytes.
func (f Finding) Equal(other Finding) bool { return sameRecord(f, other) }

// Settled returns the findings by mutant. s may be nil.
func (s *Score) Settled() map[core.Hash]Finding {
	settled := map[core.Hash]Finding{}
	for i := 0; s != nil && i < len(s.Findings); i++ {
		settled[s.Findings[i].Mutant] = s.Findings[i]
	}
	return settled
}

// With returns a copy of s with some more findings. It ignores those that are not about a survivor, or
// whose survivor already has one. The findings are kept in the order of the survivors.
func (s *Score) With(findings []Finding) *Score {
	settled, with := (&Score{Findings: slices.Concat(findings, s.Findings)}).Settled(), *s
	with.Findings = nil
	for _, survivor := range s.Survivors {
		if finding, found := settled[survivor.Hash]; found {
			with.Findings = append(with.Findings, finding)
		}
	}
	return &with
}

// merge returns the newer score, with the findings of both. Either may be nil.
func (s *Score) merge(newer *Score) *Score {
	switch {
	case newer == nil:
		return s
	case s == nil:
		return newer
	}
	return newer.With(s.Findings)
}

// Tally counts each mutant once, given the waivers that count. A mutant that is both waived and proven
// equivalent counts as waived, so that a new finding never lowers a score.
func (s *Score) Tally(waivers map[core.Hash]Waiver) policy.Score {
	tally := policy.Score{Killed: s.Killed, Waived: len(waivers), Total: s.Total}
	settled := s.Settled()
	for _, survivor := range s.Survivors {
		finding, found := settled[survivor.Hash]
		switch _, waived := waivers[survivor.Hash]; {
		case waived || !found:
		case finding.Refutes():
			tally.Refuted++
		default:
			tally.Equivalent++
		}
	}
	return tally
}

// tally is Score.Tally, but an entry of version 1 knows of no findings.
func (s State) tally(score Score, waivers map[core.Hash]Waiver) policy.Score {
	if s.version1 {
		score.Findings = nil
	}
	return score.Tally(waivers)
}

func (t *transition) waive() error {
	if err := t.loadObject(); err != nil {
		return err
	}
	if decision, err := t.mayWrite(t.name); err != nil {
		return err
	} else if decision.Outcome != policy.Allow {
		return fmt.Errorf("a waiver needs the right to write %s: %s", t.Name, decision.Reason())
	}
	if err := t.addVerdicts(); err != nil {
		return err
	}
	t.Other = t.event.Other
	if t.Record.Verdicts == nil || !t.Record.Verdicts.Score.survives(t.Other) {
		return fmt.Errorf("%s is not a surviving mutant of %s", t.Other.Short(), t.Name)
	}
	if t.Note == "" {
		return errors.New("a waiver needs a reason")
	}
	others := slices.DeleteFunc(t.Record.Waivers, func(w Waiver) bool {
		return w.Name == t.Name && w.Mutant == t.Other && w.By == t.By
	})
	t.Record.Waivers = slices.Concat(others, []Waiver{{t.Name, t.Other, t.Note, t.By, t.Seq, t.Guest}})
	return nil
}

// Score is the result of mutation testing.
type Score struct {
	Killed int `json:"killed"`
	Total  int `json:"total"`
	// Indirect says that the mutants are of callees and constant bodies.
	Indirect  bool       `json:"indirect,omitzero"`
	Survivors []Survivor `json:"survivors,omitempty"`
	// Findings settle some of the survivors.
	Findings []Finding `json:"findings,omitempty"`
}

// Survivor is a mutant that no property notices on the standard cases.
type Survivor struct {
	Hash        core.Hash `json:"hash"`
	Description string    `json:"description"`
}

// survives reports whether mutant is one of the survivors.
func (s *Score) survives(mutant core.Hash) bool {
	return s != nil && slices.ContainsFunc(s.Survivors, func(m Survivor) bool { return m.Hash == mutant })
}

// Waiver excuses a surviving mutant, for one name.
type Waiver struct {
	Name   string              `json:"name"`
	Mutant core.Hash           `json:"mutant"`
	Reason string              `json:"reason"`
	By     principal.Principal `json:"by"`
	Seq    uint64              `json:"entry"`
	// Guest says that By was one. The waiver then counts only where a guest may write.
	Guest bool `json:"guest,omitzero"`
}

// Same reports whether s and other, which may be nil, have the same counts and survivors.
func (s *Score) Same(other *Score) bool {
	return other != nil && s.Killed == other.Killed && s.Total == other.Total && s.Indirect == other.Indirect &&
		slices.EqualFunc(s.Survivors, other.Survivors, func(a, b Survivor) bool { return a.Hash == b.Hash })
}
