package principal

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"oath/policy/internal/glob"
)

// GrantPrefix starts every delegated token, so that a secret scanner can find one.
const GrantPrefix = "oath_dt1_"

const (
	grantTag = "oath-grant/1\n"
	maxGrant = 4 << 10 // fits the header limits of common proxies
	idHalf   = 16      // bytes of the issuer, and of the digest, in an ID
)

// A Grant is what a delegated token says: Issuer lets the bearer act for it on
// some names of one store, until it expires.
//
// The token is GrantPrefix and then, in unpadded URL base64, a signature and
// the JSON claims that it covers.
type Grant struct {
	// ID names the token in public: the start of the issuer's key, a dash, and a
	// digest of the claims. The token cannot be rebuilt from it.
	ID      string    `json:"id"`
	Issuer  Key       `json:"issuer"`
	Label   string    `json:"label"`
	Store   string    `json:"store"`
	Expires time.Time `json:"expires"`
	Names   []string  `json:"names"` // patterns, as in a policy
	Write   bool      `json:"write"`
}

type claims struct {
	Issuer  Key      `json:"iss"`
	Label   string   `json:"sub"`
	Store   string   `json:"aud"`
	Expires int64    `json:"exp"`
	Names   []string `json:"names"`
	Write   bool     `json:"write"`
	Nonce   string   `json:"nonce"` // two tokens with one scope can be revoked apart
}

// Mint issues a token for g's label, store, expiry, names and scope. It returns
// the token, and g as the token states it, with ID and Issuer filled in.
func Mint(signer Signer, g Grant) (token string, minted Grant, err error) {
	if err := g.validate(); err != nil {
		return "", Grant{}, err
	}
	payload, err := json.Marshal(claims{signer.Key(), g.Label, g.Store, g.Expires.Unix(), g.Names, g.Write, rand.Text()})
	if err != nil {
		return "", Grant{}, err
	}
	signature, err := signer.Sign(slices.Concat([]byte(grantTag), payload))
	if err != nil {
		return "", Grant{}, err
	}
	token = GrantPrefix + base64.RawURLEncoding.EncodeToString(slices.Concat(signature, payload))
	if minted, err = ParseGrant(token); err != nil {
		return "", Grant{}, err
	}
	return token, minted, nil
}

// IsGrant reports whether token is meant as a delegated token.
func IsGrant(token string) bool { return strings.HasPrefix(token, GrantPrefix) }

// ParseGrant returns what a token says, if its issuer signed it. Before
// honouring it, call Check and look its ID up among the revoked.
func ParseGrant(token string) (Grant, error) {
	if len(token) > maxGrant {
		return Grant{}, errors.New("a delegated token cannot be longer than 4 KiB; use fewer name patterns")
	}
	raw, ok := decodeExactly(base64.RawURLEncoding, strings.TrimPrefix(token, GrantPrefix))
	if !ok || !IsGrant(token) || len(raw) < ed25519.SignatureSize {
		return Grant{}, errBadGrant
	}
	signature, payload := raw[:ed25519.SignatureSize], raw[ed25519.SignatureSize:]
	signed := slices.Concat([]byte(grantTag), payload)
	var c claims
	if json.Unmarshal(payload, &c, json.RejectUnknownMembers(true)) != nil || !c.Issuer.Verify(signed, signature) {
		return Grant{}, errBadGrant
	}
	digest := sha256.Sum256(signed)
	g := Grant{
		ID:     fmt.Sprintf("%x-%x", c.Issuer[:idHalf], digest[:idHalf]),
		Issuer: c.Issuer, Label: c.Label, Store: c.Store,
		Expires: time.Unix(c.Expires, 0).UTC(), Names: c.Names, Write: c.Write,
	}
	if err := g.validate(); err != nil {
		return Grant{}, err
	}
	return g, nil
}

var errBadGrant = errors.New("the delegated token is cut short, altered or not signed by its issuer")

func (g Grant) validate() error {
	switch {
	case g.Store == "":
		return errors.New("a delegated token needs the id of its store")
	case g.Expires.Unix() <= 0 || g.Expires.Year() > 9999:
		return errors.New("a delegated token needs an expiry between 1970 and 9999")
	case len(g.Names) == 0:
		return errors.New(`a delegated token needs a name pattern; "*" matches every name`)
	}
	for _, name := range g.Names {
		if _, err := glob.Parse(name); err != nil {
			return err
		}
	}
	return checkLabel(g.Label)
}

// Check reports why g is no good for the store with the given id at time now.
func (g Grant) Check(store string, now time.Time) error {
	if g.Store != store {
		return fmt.Errorf("the delegated token is for store %.80q, and this is %q", g.Store, store)
	}
	if !now.Before(g.Expires) {
		return fmt.Errorf("the delegated token expired at %s; ask its issuer for a new one", g.Expires.Format(time.RFC3339))
	}
	return nil
}

// Covers reports whether name is within g's patterns.
func (g Grant) Covers(name string) bool {
	return slices.ContainsFunc(g.Names, func(text string) bool {
		pattern, err := glob.Parse(text)
		return err == nil && pattern.Match(name) > glob.Doubtful
	})
}

// Principal returns the author of the writes made with the token. Its name
// starts with the issuer, since an issuer can choose any label.
func (g Grant) Principal() Principal {
	return Principal{Name: g.Issuer.String() + "/" + g.Label, Auth: Delegated, Issuer: g.Issuer, TokenID: g.ID}
}

// MayRevoke reports why key cannot revoke the token with the given ID: the ID
// is malformed, or another key issued it.
func MayRevoke(key Key, id string) error {
	issuer, digest, _ := strings.Cut(id, "-")
	if !isLowerHex(issuer, 2*idHalf) || !isLowerHex(digest, 2*idHalf) {
		return errors.New("a token id is two groups of 32 lower-case hex digits, joined by a dash")
	}
	if !strings.HasPrefix(key.String(), issuer) {
		return fmt.Errorf("token %s was not issued by %s; only its issuer can revoke it", id, key)
	}
	return nil
}
