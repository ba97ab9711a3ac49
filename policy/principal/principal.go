// Package principal says who made a write, and how that is known.
//
// A [Principal] is a name and the way that it was authenticated. Make one with [FromKey] for a
// signature, [FromToken] for a bearer token, [Grant.Principal] for a token that a key issued,
// [FromSubject] for an OAuth sign-in, or [FromAuthor] for a name that a local user gives. Compare two
// with [Principal.ActsFor] and [Principal.DistinctFrom].
//
// [Generate] makes a key, and [LoadSigner] and [LoadKey] read one. [Sign] makes an [Envelope], which
// is an author's own signature on one move of one name, and [Signed.Check] verifies it. [Mint] issues
// a delegated token.
//
// One key may sign requests, envelopes and tokens. A request is JSON, and the other two each start
// with a tag of their own, so a signature on one kind cannot be passed off as another.
package principal

import (
	"errors"
	"fmt"
	"strings"

	"oath/policy/plaintext"
)

// Auth is the way a principal was authenticated.
type Auth string

// The ways to be authenticated.
const (
	ByKey     Auth = "key"       // a signature
	ByToken   Auth = "token"     // a bearer token from the server's file
	Delegated Auth = "delegated" // a bearer token that a key issued
	ByOIDC    Auth = "oidc"      // an access token from the server's OAuth provider
	Local     Auth = "local"     // self-reported
	Imported  Auth = "imported"  // reported by another store
)

// UnmarshalText refuses anything but those ways.
func (a *Auth) UnmarshalText(text []byte) error {
	switch auth := Auth(text); auth {
	case ByKey, ByToken, Delegated, ByOIDC, Local, Imported:
		*a = auth
		return nil
	}
	return fmt.Errorf("%.40q is not a way of authentication", text)
}

// Unattributed is the name of an author who gave none.
const Unattributed = "unattributed"

// MaxLabel is the length in bytes of the longest label.
const MaxLabel = 200

// A Principal is the author of a write. The zero Principal is nobody.
type Principal struct {
	// Name is a key in hex, a label, for a delegated token "<issuer>/<label>", or as [FromSubject] makes it.
	Name    string `json:"name,omitempty"`
	Auth    Auth   `json:"auth,omitempty"`
	Issuer  Key    `json:"issuer,omitzero"`    // of a delegated token
	TokenID string `json:"token_id,omitempty"` // of a delegated token
}

// Anonymous returns the principal of a caller who gave no name.
func Anonymous() Principal { return Principal{Name: Unattributed, Auth: Local} }

// FromKey returns the principal of a write that key signed.
func FromKey(key Key) Principal { return Principal{Name: key.String(), Auth: ByKey} }

// FromToken returns the principal of a bearer token with the given label.
func FromToken(label string) (Principal, error) {
	if label == Unattributed {
		return Principal{}, fmt.Errorf("the name %q is kept for writes with no author", Unattributed)
	}
	return labelled(label, ByToken)
}

// FromAuthor returns the principal of a local write, whose author is
// self-reported and may be empty.
func FromAuthor(author string) (Principal, error) {
	if author = strings.TrimSpace(author); author == "" {
		return Anonymous(), nil
	}
	return labelled(author, Local)
}

// FromImport returns the principal of an author that another store recorded. Imported history must be
// kept as it is, so the name may be anything, even a key.
func FromImport(author string) Principal {
	author = plaintext.Line(strings.TrimSpace(author))
	if key, err := ParseKey(author); err == nil {
		author = key.String()
	} else if author == "" {
		author = Unattributed
	}
	return Principal{Name: author, Auth: Imported}
}

func labelled(label string, auth Auth) (Principal, error) {
	if err := checkLabel(label); err != nil {
		return Principal{}, err
	}
	return Principal{Name: label, Auth: auth}, nil
}

// checkLabel's errors do not repeat the label, which may be a misplaced token.
func checkLabel(label string) error {
	switch {
	case label == "":
		return errors.New("a principal's name cannot be empty")
	case len(label) > MaxLabel:
		return fmt.Errorf("a principal's name cannot be longer than %d bytes", MaxLabel)
	case strings.ContainsFunc(label, plaintext.Hidden):
		return errors.New("a principal's name cannot contain control or invisible characters")
	case label != strings.TrimSpace(label):
		return errors.New("a principal's name cannot start or end with a space")
	case spellsKey(label):
		return errors.New("a principal's name cannot look like a public key; to write as a key, sign with it")
	}
	return nil
}

// spellsKey reports whether text has a key's worth of hex digits in a row,
// spaced out or not.
func spellsKey(text string) bool {
	digits := 0
	for _, r := range text {
		if strings.ContainsRune("0123456789abcdefABCDEF", r) {
			digits++
		} else if r != ' ' {
			digits = 0
		}
		if digits == 2*len(Key{}) {
			return true
		}
	}
	return false
}

// Validate reports whether p is one that this package's constructors could
// have made. It is for principals read back from a journal.
func (p Principal) Validate() error {
	var want Principal
	var err error
	switch p.Auth {
	case ByKey:
		var key Key
		key, err = ParseKey(p.Name)
		want = FromKey(key)
	case ByToken:
		want, err = FromToken(p.Name)
	case Delegated:
		_, label, _ := strings.Cut(p.Name, "/")
		want = Grant{ID: p.TokenID, Issuer: p.Issuer, Label: label}.Principal()
		if err = checkLabel(label); err == nil {
			err = MayRevoke(p.Issuer, p.TokenID)
		}
	case ByOIDC:
		want, err = ParseSubject(p.Name)
	case Local:
		want, err = FromAuthor(p.Name)
	case Imported:
		want = FromImport(p.Name)
	default:
		err = errors.New("the principal has no known way of authentication")
	}
	if err == nil && p != want {
		return fmt.Errorf("the principal's fields do not fit authentication by %s", p.Auth)
	}
	return err
}

// Party returns what separation and ownership compare: the name, except that a
// delegated token counts as its issuer.
func (p Principal) Party() string {
	if p.Auth == Delegated {
		return p.Issuer.String()
	}
	return p.Name
}

// Key returns p's own key, or for a delegated token its issuer's. It reports false for any other principal.
func (p Principal) Key() (Key, bool) {
	if p.Auth != ByKey && p.Auth != Delegated {
		return Key{}, false
	}
	key, err := ParseKey(p.Party())
	return key, err == nil
}

// IsZero reports whether p is nobody.
func (p Principal) IsZero() bool { return p == Principal{} }

// Attributed reports whether p names someone.
func (p Principal) Attributed() bool { return p.Name != "" && p.Name != Unattributed }

// DistinctFrom reports whether p and other are known to be two parties.
func (p Principal) DistinctFrom(other Principal) bool {
	return p.Attributed() && other.Attributed() && p.Party() != other.Party()
}

// ActsFor reports whether p is the same party as other, and is authenticated at least as strongly. So
// a local user cannot pass for a token or a key by giving its name. An OAuth subject matches only
// another OAuth subject.
func (p Principal) ActsFor(other Principal) bool {
	return p.Party() == other.Party() && (p.Auth == ByOIDC) == (other.Auth == ByOIDC) && p.Auth.evidence() >= other.Auth.evidence()
}

func (a Auth) evidence() int {
	switch a {
	case ByKey, Delegated:
		return 2
	case ByToken:
		return 1
	}
	return 0
}

// String returns the name and how it is known, safe to print.
func (p Principal) String() string {
	switch {
	case !p.Attributed():
		return Unattributed
	case p.Auth == Local:
		return plaintext.Line(p.Name + " (self-reported)")
	}
	return plaintext.Line(p.Name + " (" + string(p.Auth) + ")")
}

// Parties maps each key that succeeded another to the oldest key in that chain. All the keys of a
// chain count as one party. A nil Parties has no successions.
type Parties map[Key]Key

// first replaces p's key by the oldest in its chain. The result is only for comparisons, and must not be recorded.
func (all Parties) first(p Principal) Principal {
	if len(all) == 0 {
		return p
	}
	if key, keyed := p.Key(); keyed && !all[key].IsZero() {
		return FromKey(all[key])
	}
	return p
}

// ActsFor is [Principal.ActsFor] where keys have successors.
func (all Parties) ActsFor(p, other Principal) bool {
	return p.ActsFor(other) || all.first(p).ActsFor(all.first(other))
}

// Distinct is [Principal.DistinctFrom] where keys have successors.
func (all Parties) Distinct(p, other Principal) bool {
	return p.DistinctFrom(other) && all.first(p).DistinctFrom(all.first(other))
}
