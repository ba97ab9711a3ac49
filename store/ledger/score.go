package ledger

// This file combines the tests, the findings and the waivers into a mutation score.

import (
	"bytes"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"oath/policy"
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
func (f Finding) Equal(other Finding) bool {
	mine, err := encodeRecord(f)
	theirs, otherErr := encodeRecord(other)
	return err == nil && otherErr == nil && bytes.Equal(mine, theirs)
}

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
