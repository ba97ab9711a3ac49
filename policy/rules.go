package policy

import (
	"strings"

	"oath/policy/principal"
)

// A Rule is one requirement, named by its key in policy.json.
type Rule string

// The rules, in the order that decisions report them.
const (
	OwnerPubkey         Rule = "owner_pubkey"
	OwnerSubject        Rule = "owner_subject"
	TrustOnFirstPublish Rule = "trust_on_first_publish"
	RequireSeparation   Rule = "require_authorship_separation"
	RequireTotal        Rule = "require_total"
	ForbidFalsified     Rule = "forbid_falsified"
	MinMutationScore    Rule = "min_mutation_score"
	RequireProven       Rule = "require_proven"
	RequireApproval     Rule = "require_approval"
)

// Rules are the requirements on one name. The zero Rules are those of a name that the policy is silent on.
type Rules struct {
	OwnerPubkey principal.Key `json:"owner_pubkey,omitzero"`
	// OwnerSubject is an owner whom an OAuth provider signs in. A name has at most one owner.
	OwnerSubject principal.Principal `json:"owner_subject,omitzero"`
	// OwnerContested means that equally specific rules name different owners.
	// Nobody may write the name until the policy settles it.
	OwnerContested      bool `json:"owner_contested,omitzero"`
	TrustOnFirstPublish bool `json:"trust_on_first_publish,omitzero"`
	// OpenToGuests means that the policy says trust_on_first_publish: false, which
	// lets a guest move the name whoever bound it first.
	OpenToGuests      bool `json:"open_to_guests,omitzero"`
	RequireSeparation bool `json:"require_authorship_separation,omitzero"`
	RequireTotal      bool `json:"require_total,omitzero"`
	ForbidFalsified   bool `json:"forbid_falsified,omitzero"`
	// FalsifiedMayReplace means that the policy says forbid_falsified: false, which
	// lets a falsified function take the name from a holder that is not falsified.
	FalsifiedMayReplace bool    `json:"falsified_may_replace,omitzero"`
	MinMutationScore    float64 `json:"min_mutation_score,omitzero"`
	RequireProven       bool    `json:"require_proven,omitzero"`
	// Approval is not applied by Decide. It is checked once every other rule is met.
	Approval *Approval `json:"require_approval,omitzero"`
}

// IsZero reports whether r asks for nothing.
func (r Rules) IsZero() bool {
	return r == Rules{OpenToGuests: r.OpenToGuests, FalsifiedMayReplace: r.FalsifiedMayReplace}
}

// NeedsScore reports whether Decide needs Facts.Score for a function with properties.
func (r Rules) NeedsScore() bool { return r.MinMutationScore > 0 }

// Owned reports whether r lets only some principal write a name whose first
// binder is firstBinder (zero if it is unbound).
func (r Rules) Owned(firstBinder principal.Principal) bool {
	return r.reserved() || r.TrustOnFirstPublish && !firstBinder.IsZero()
}

// Owner returns the principal that the policy reserves the name to, or nobody.
func (r Rules) Owner() principal.Principal {
	if r.OwnerPubkey.IsZero() {
		return r.OwnerSubject
	}
	return principal.FromKey(r.OwnerPubkey)
}

func (r Rules) reserved() bool { return r.OwnerContested || !r.Owner().IsZero() }

// CountsWaiver reports whether a waiver made by the given principal adds to the
// score of a body that bodyAuthor wrote.
func (r Rules) CountsWaiver(by, bodyAuthor principal.Principal) bool {
	return !r.RequireSeparation || by.DistinctFrom(bodyAuthor)
}

// A Requirement is a rule in force, and what it asks in plain words.
type Requirement struct {
	Rule Rule   `json:"rule"`
	Text string `json:"text"`
}

// Describe lists the rules in force.
func (r Rules) Describe() []Requirement {
	var list []Requirement
	add := func(inForce bool, rule Rule, text string) {
		if inForce {
			list = append(list, Requirement{rule, text})
		}
	}
	add(r.OwnerContested, OwnerPubkey, "nobody may write it, since equally specific rules name different owners")
	add(!r.OwnerPubkey.IsZero(), OwnerPubkey, "only key "+r.OwnerPubkey.String()+" may write it")
	add(!r.OwnerSubject.IsZero(), OwnerSubject, "only "+r.OwnerSubject.Name+" may write it")
	add(r.TrustOnFirstPublish && !r.reserved(), TrustOnFirstPublish, "only its first binder may write it")
	for _, c := range r.checks() {
		add(c.inForce && c.stated(), c.rule, c.asks)
	}
	if r.Approval != nil {
		add(true, RequireApproval, "each move must be signed by "+r.Approval.String()+", other than its authors")
	}
	return list
}

// String returns the rules in force as one line of plain words.
func (r Rules) String() string {
	var texts []string
	for _, requirement := range r.Describe() {
		texts = append(texts, requirement.Text)
	}
	if texts == nil {
		return "no rules apply"
	}
	return strings.Join(texts, "; ")
}
