package policy

import (
	"cmp"

	"oath/policy/internal/glob"
)

// For returns the rules that apply to name.
func (p *Policy) For(name string) Rules {
	if p == nil {
		return Rules{}
	}
	var (
		separation, total, falsified, proven, firstOwns setting[bool]
		score                                           setting[scoreFloor]
		reserved                                        setting[owner]
		approvers                                       setting[quorums]
	)
	for c, fit := range p.index.Match(name) {
		separation.offer(c.Separation, fit, either)
		total.offer(c.Total, fit, either)
		falsified.offer(c.Falsified, fit, either)
		proven.offer(c.Proven, fit, either)
		firstOwns.offer(c.FirstOwns, fit, either)
		score.offer(c.Score, fit, higher)
		reserved.offer(c.Owner, fit, bothOwners)
		approvers.offer(c.Approval, fit, bothQuorums)
	}
	reservedTo := reserved.resolve(firstOwner)
	return Rules{
		RequireSeparation:   separation.resolve(either),
		RequireTotal:        total.resolve(either),
		ForbidFalsified:     falsified.resolve(either),
		FalsifiedMayReplace: falsified.fit != glob.None && !falsified.resolve(either),
		MinMutationScore:    float64(score.resolve(higher)),
		RequireProven:       proven.resolve(either),
		Approval:            approvers.resolve(bothQuorums).approval(),
		OwnerPubkey:         reservedTo.key,
		OwnerSubject:        reservedTo.subject,
		OwnerContested:      reservedTo.contested,
		TrustOnFirstPublish: firstOwns.resolve(either),
		OpenToGuests:        firstOwns.fit != glob.None && !firstOwns.resolve(either),
	}
}

// A setting gathers what the matching rules say about one field. The zero T is
// the laxest value.
type setting[T any] struct {
	fit      glob.Fit
	value    T // the strictest among the rules of that fit
	doubtful T // the strictest among the rules that may not have meant this name
}

func (s *setting[T]) offer(stated *T, fit glob.Fit, stricter func(a, b T) T) {
	switch {
	case stated == nil:
	case fit == glob.Doubtful:
		s.doubtful = stricter(s.doubtful, *stated)
	case fit > s.fit:
		s.fit, s.value = fit, *stated
	case fit == s.fit:
		s.value = stricter(s.value, *stated)
	}
}

// resolve returns the value. Doubtful matches can only make it stricter, and are ignored if some rule
// gives the exact name.
func (s *setting[T]) resolve(tighten func(value, doubtful T) T) T {
	if s.fit == glob.Exact {
		return s.value
	}
	return tighten(s.value, s.doubtful)
}

func either(a, b bool) bool { return a || b }

func higher(a, b scoreFloor) scoreFloor { return max(a, b) }

// bothOwners is the stricter of two reservations. Nobody satisfies two different ones.
func bothOwners(a, b owner) owner {
	if a != b && a != (owner{}) && b != (owner{}) {
		return owner{contested: true}
	}
	return firstOwner(a, b)
}

func firstOwner(a, b owner) owner { return cmp.Or(a, b) }
