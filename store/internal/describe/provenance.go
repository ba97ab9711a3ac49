package describe

import "oath/policy/principal"

// Provenance says who wrote what, and how well that is known.
type Provenance struct {
	Author      string     `json:"author"`
	SpecAuthor  string     `json:"spec_author"`
	BodyAuthor  string     `json:"body_author"`
	Owner       string     `json:"owner"`
	Authorship  Authorship `json:"authorship"`
	SpecLineage Lineage    `json:"spec_lineage"`
	BodyLineage Lineage    `json:"body_lineage"`
}

// Authorship is how far the journal shows that spec and body have different authors.
// None shows who holds a key or a token.
type Authorship string

// The degrees of authorship, lowest first.
const (
	Unattributed       Authorship = "UNATTRIBUTED"
	SamePrincipal      Authorship = "SAME_PRINCIPAL"
	DistinctPrincipals Authorship = "DISTINCT_PRINCIPALS_CUSTODY_UNVERIFIED"
	DistinctKeys       Authorship = "DISTINCT_KEYS_CUSTODY_UNVERIFIED"
)

// Tier says whether an author's own signature shows a lineage. TierUnknown is not
// "unsigned": the journal cannot tell a token's write from a key holder's that
// left no envelope.
type Tier string

// The tiers.
const (
	TierKeySigned Tier = "KEY_SIGNED"
	TierUnknown   Tier = "UNKNOWN"
)

// Lineage is the evidence for who established a spec or a body.
type Lineage struct {
	Tier      Tier           `json:"tier"`
	Seq       uint64         `json:"establishing_seq"`
	Principal string         `json:"principal"`
	Auth      principal.Auth `json:"auth,omitempty"`
	Key       principal.Key  `json:"pubkey,omitzero"`
	Reason    string         `json:"reason,omitempty"`
}
