package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oath/policy/principal"
)

// maxApprovers bounds the keys of one quorum.
const maxApprovers = 256

// A Quorum requires signatures from at least Quorum of the Keys.
type Quorum struct {
	Keys   []principal.Key `json:"keys"`
	Quorum int             `json:"quorum"`
}

// Approval is what require_approval asks of a name. A nil Approval asks nothing.
type Approval struct {
	// Quorums must all be met. There are several where equally specific rules differ.
	Quorums []Quorum `json:"quorums"`
}

// Lists reports whether key may approve or refuse.
func (a *Approval) Lists(key principal.Key) bool {
	return a != nil && slices.ContainsFunc(a.Quorums, func(q Quorum) bool { return slices.Contains(q.Keys, key) })
}

// Missing returns the least number of further approvals that are needed. Approvers who count as one
// party, such as a key and its successor, count once. An approver who is the same party as an author
// does not count.
func (a *Approval) Missing(approvers, authors []principal.Principal, parties principal.Parties) (missing int) {
	if a == nil {
		return 0
	}
	for _, q := range a.Quorums {
		taken := slices.Clone(authors)
		for _, by := range approvers {
			key, _ := by.Key()
			if slices.Contains(q.Keys, key) && Independent(by, taken, parties) {
				taken = append(taken, by)
			}
		}
		missing = max(missing, q.Quorum-len(taken)+len(authors))
	}
	return missing
}

// Independent reports whether an approver is another party than each of the authors.
func Independent(approver principal.Principal, authors []principal.Principal, parties principal.Parties) bool {
	return !slices.ContainsFunc(authors, func(author principal.Principal) bool { return parties.ActsFor(approver, author) })
}

func (a *Approval) String() string {
	texts := make([]string, len(a.Quorums))
	for i, q := range a.Quorums {
		keys := make([]string, len(q.Keys))
		for j, key := range q.Keys {
			keys[j] = fmt.Sprintf("%.12s", key)
		}
		texts[i] = fmt.Sprintf("%d of the keys %s", q.Quorum, strings.Join(keys, ", "))
	}
	return strings.Join(texts, " and ")
}

// AsksApproval reports whether any name may need approval.
func (p *Policy) AsksApproval() bool { return p != nil && p.asksApproval }

// quorums is require_approval as the file states it. For false it is empty.
type quorums []Quorum

func (all *quorums) UnmarshalJSON(value []byte) error {
	const form = `expected {"keys": [public keys in hex], "quorum": N}, or false`
	if jsontext.Value(value).Kind() == 'f' {
		return nil
	}
	var stated struct {
		Keys   []string `json:"keys"`
		Quorum int      `json:"quorum"`
	}
	if json.Unmarshal(value, &stated, json.RejectUnknownMembers(true)) != nil {
		return errors.New(form)
	}
	if len(stated.Keys) == 0 || len(stated.Keys) > maxApprovers {
		return fmt.Errorf(`"keys" must have from 1 to %d public keys`, maxApprovers)
	}
	q := Quorum{Quorum: stated.Quorum}
	for i, text := range stated.Keys {
		key, err := principal.ParseKey(text)
		if err != nil {
			return fmt.Errorf("key %d: %w", i+1, err)
		} else if slices.Contains(q.Keys, key) {
			return fmt.Errorf("key %d is listed twice", i+1)
		}
		q.Keys = append(q.Keys, key)
	}
	if q.Quorum < 1 || q.Quorum > len(q.Keys) {
		return fmt.Errorf(`"quorum" must be from 1 to %d, the number of keys`, len(q.Keys))
	}
	*all = quorums{q}
	return nil
}

// bothQuorums requires all the quorums of a and of b. It sorts them, so that the order of the rules in
// the file does not show.
func bothQuorums(a, b quorums) quorums {
	compare := func(p, q Quorum) int { return strings.Compare(fmt.Sprint(p), fmt.Sprint(q)) }
	both := slices.Concat(a, b)
	slices.SortFunc(both, compare)
	return slices.CompactFunc(both, func(p, q Quorum) bool { return compare(p, q) == 0 })
}

func (all quorums) approval() *Approval {
	if len(all) == 0 {
		return nil
	}
	return &Approval{all}
}
