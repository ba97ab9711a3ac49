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
	var matches []match
	for c, fit := range p.index.Match(name) {
		matches = append(matches, match{c, fit})
	}
	falsified := func(c *clause) *bool { return c.Falsified }
	firstOwns := func(c *clause) *bool { return c.FirstOwns }
	// A doubtful match may give an owner to a name that has none, but cannot contest one that it has.
	reservedTo := gather(matches, func(c *clause) *owner { return c.Owner }, bothOwners).resolve(firstOwner)
	return Rules{
		RequireSeparation:   settle(matches, func(c *clause) *bool { return c.Separation }, either),
		RequireTotal:        settle(matches, func(c *clause) *bool { return c.Total }, either),
		ForbidFalsified:     settle(matches, falsified, either),
		FalsifiedMayReplace: statedFalse(matches, falsified),
		MinMutationScore:    float64(settle(matches, func(c *clause) *scoreFloor { return c.Score }, higher)),
		RequireProven:       settle(matches, func(c *clause) *bool { return c.Proven }, either),
		Approval:            settle(matches, func(c *clause) *quorums { return c.Approval }, bothQuorums).approval(),
		OwnerPubkey:         reservedTo.key,
		OwnerSubject:        reservedTo.subject,
		OwnerContested:      reservedTo.contested,
		TrustOnFirstPublish: settle(matches, firstOwns, either),
		OpenToGuests:        statedFalse(matches, firstOwns),
	}
}

// A match is a clause that covers a name, and how specific its pattern is.
type match struct {
	clause *clause
	fit    glob.Fit
}

// settle returns the value of one key for a name. That is the value in the most specific clause that
// states the key, or the stricter of several. The zero T must be the laxest value, since it is the
// result where no clause states the key.
func settle[T any](matches []match, key func(*clause) *T, stricter func(a, b T) T) T {
	return gather(matches, key, stricter).resolve(stricter)
}

// statedFalse reports whether a key is false because a clause says so, and not because none states it.
func statedFalse(matches []match, key func(*clause) *bool) bool {
	s := gather(matches, key, either)
	return s.fit != glob.None && !s.resolve(either)
}

// A setting is what the matching clauses say about one key.
type setting[T any] struct {
	fit      glob.Fit // that of the most specific clause that states the key
	value    T        // the strictest among the clauses of that fit
	doubtful T        // the strictest among the [glob.Doubtful] matches, such as even? for the name evens
}

func gather[T any](matches []match, key func(*clause) *T, stricter func(a, b T) T) (s setting[T]) {
	for _, m := range matches {
		switch stated := key(m.clause); {
		case stated == nil:
		case m.fit == glob.Doubtful:
			s.doubtful = stricter(s.doubtful, *stated)
		case m.fit > s.fit:
			s.fit, s.value = m.fit, *stated
		case m.fit == s.fit:
			s.value = stricter(s.value, *stated)
		}
	}
	return s
}

// resolve returns the value. Doubtful matches can only make it stricter, and are ignored if some clause
// gives the exact name.
func (s setting[T]) resolve(tighten func(value, doubtful T) T) T {
	if s.fit == glob.Exact {
		return s.value
	}
	return tighten(s.value, s.doubtful)
}

func either(a, b bool) bool { return a || b }

func higher[T cmp.Ordered](a, b T) T { return max(a, b) }

// bothOwners is the stricter of two reservations. Nobody satisfies two different ones.
func bothOwners(a, b owner) owner {
	if a != b && a != (owner{}) && b != (owner{}) {
		return owner{contested: true}
	}
	return firstOwner(a, b)
}

func firstOwner(a, b owner) owner { return cmp.Or(a, b) }
