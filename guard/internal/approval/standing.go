package approval

import (
	"fmt"
	"slices"
	"time"

	"oath/guard/internal/card"
	"oath/guard/internal/rules"
	"oath/guard/internal/wire"
	"oath/guard/record"
)

// MaxStanding is the longest time for which a yes can stand.
const MaxStanding = 8 * time.Hour

func (key digester) scope(salt string, s rules.Scope) record.Digest {
	return key.of("scope", []byte(salt), fmt.Appendf(nil, "%q %q %q%s", s.Folder, s.Keys, s.Same, s.Target))
}

// scopeOf decrypts a grant's scope, and checks that it is the one that was signed.
func (k keys) scopeOf(g record.Grant) (scope rules.Scope, ok bool) {
	err := k.open(g.Sealed, &scope)
	return scope, err == nil && k.scope(g.Salt, scope) == g.Scope
}

// standingFor returns the grants that a guard honours for the subject. A signed
// one counts only with the guard that asked, so it cannot be replayed to another.
func (k keys) standingFor(grants []record.Grant, subject record.Subject, terms record.Terms, guard string, now time.Time) (standing []rules.Grant) {
	for _, g := range grants {
		if !g.Stands(now) || !g.IsFor(subject) || !slices.Equal(g.Approvers, terms.Approvers) || len(g.Approvers) > 0 && g.Guard != guard {
			continue
		}
		if scope, ok := k.scopeOf(g); ok {
			standing = append(standing, rules.Grant{ID: g.ID(), Approver: g.Approver.String(), Scope: scope})
		}
	}
	return standing
}

// MayStand reports whether a standing yes could cover a call like this one.
func MayStand(c *record.Call, shown card.Card) bool {
	return c.After == "" && shown.Rule == 0 && len(shown.Changed) == 0 && len(wire.Members(shown.Input)) == 0
}

// covered reports whether a waiting call needs no answer, since a yes has come to stand for it.
func (q *Queue) covered(k keys, grants []record.Grant, c *record.Call) bool {
	standing := k.standingFor(grants, c.Subject, c.Terms, c.Guard, time.Now())
	if len(standing) == 0 {
		return false
	}
	shown, err := q.card(c)
	call := rules.Call{Tool: c.Tool, Arguments: wire.Members(shown.Arguments), Standing: standing, Quorum: c.Quorum}
	return err == nil && MayStand(c, shown) && rules.Decide(rules.Policy{}, call, rules.OnDisk).Outcome == rules.Allow
}

// unrevoked leaves out the signed grants that this guard has once seen gone, so
// that rewinding the record does not undo a withdrawal.
func (h *Holder) unrevoked(grants []record.Grant) []record.Grant {
	if len(h.config.Approvers) == 0 {
		return grants
	}
	var kept []record.Grant
	present := map[string]bool{}
	for _, g := range grants {
		key := g.Approver.String() + string(g.Statement())
		if stands, seen := h.stood[key]; g.Guard == h.id && (stands || !seen) {
			h.stood[key], present[key], kept = true, true, append(kept, g)
		}
	}
	for key := range h.stood {
		h.stood[key] = present[key]
	}
	return kept
}
