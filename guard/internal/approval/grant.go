package approval

import (
	"fmt"
	"slices"
	"time"

	"oath/guard/internal/card"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/record"
)

// MaxGrantTime is the longest that a grant can last.
const MaxGrantTime = 8 * time.Hour

func (key digester) scope(salt string, s rules.Scope) record.Digest {
	return key.of("scope", []byte(salt), fmt.Appendf(nil, "%q %q %q%s", s.Folder, s.Keys, s.Same, s.Target))
}

// scopeOf decrypts a grant's scope, and checks that it is the one that was signed.
func (k keys) scopeOf(g record.Grant) (scope rules.Scope, ok bool) {
	err := k.open(g.Sealed, &scope)
	return scope, err == nil && k.scope(g.Salt, scope) == g.Scope
}

// grantsFor returns the grants that count for the subject. A signed one counts only with the
// guard process that asked for it, so that it cannot be replayed to another.
func (k keys) grantsFor(grants []record.Grant, subject record.Subject, terms record.Terms, guard string, now time.Time) (active []rules.Grant) {
	for _, g := range grants {
		if !g.Stands(now) || !g.IsFor(subject) || !slices.Equal(g.Approvers, terms.Approvers) || len(g.Approvers) > 0 && g.Guard != guard {
			continue
		}
		if scope, ok := k.scopeOf(g); ok {
			active = append(active, rules.Grant{ID: g.ID(), Approver: g.Approver.String(), Scope: scope})
		}
	}
	return active
}

// MayGrant reports whether a grant could cover a call like this one.
func MayGrant(c *record.Call, shown card.Card) bool {
	return c.After == "" && shown.Rule == 0 && len(shown.Changed) == 0 && len(jsonrpc.Members(shown.Input)) == 0
}

// covered reports whether a waiting call needs no answer, because a grant now covers it.
func (q *Queue) covered(k keys, grants []record.Grant, c *record.Call) bool {
	active := k.grantsFor(grants, c.Subject, c.Terms, c.Guard, time.Now())
	if len(active) == 0 {
		return false
	}
	shown, err := q.card(c)
	call := rules.Call{Tool: c.Tool, Arguments: jsonrpc.Members(shown.Arguments), Grants: active, Quorum: c.Quorum}
	return err == nil && MayGrant(c, shown) && rules.Decide(rules.Policy{}, call, rules.OnDisk).Outcome == rules.Allow
}

// notWithdrawn leaves out each signed grant that this guard has ever seen withdrawn, so that
// rewinding the record does not bring it back.
func (h *Holder) notWithdrawn(grants []record.Grant) []record.Grant {
	if len(h.config.Approvers) == 0 {
		return grants
	}
	var kept []record.Grant
	present := map[string]bool{}
	for _, g := range grants {
		key := g.Approver.String() + string(g.Statement())
		if stands, seen := h.grantActive[key]; g.Guard == h.id && (stands || !seen) {
			h.grantActive[key], present[key], kept = true, true, append(kept, g)
		}
	}
	for key := range h.grantActive {
		h.grantActive[key] = present[key]
	}
	return kept
}
