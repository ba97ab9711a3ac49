// Package oidc checks the access tokens of one OAuth or OpenID Connect provider.
// They are JWTs (RFC 9068), so no request waits for the provider while its keys are known.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"oath/policy/principal"
)

// skew is how far the provider's clock may differ from ours.
const skew = time.Minute

// algorithms has no HMAC, with which a public key could serve as the secret.
var algorithms = []jose.SignatureAlgorithm{jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA}

// Token is what a valid access token says.
type Token struct {
	Principal principal.Principal
	Scopes    []string
}

type claims struct {
	jwt.Claims
	// Providers state the scopes under either name. Like an audience, each is a string or a list.
	Scope jwt.Audience `json:"scope"`
	Scp   jwt.Audience `json:"scp"`
	// Only an ID token has the hash of an access token or of a code.
	AccessHash string `json:"at_hash"`
	CodeHash   string `json:"c_hash"`
	// Confirmation binds the token to a key of the client's.
	Confirmation *struct{} `json:"cnf"`
}

// IsJWT reports whether a token has the form of a signed JWT.
func IsJWT(token string) bool { return strings.Count(token, ".") == 2 }

// Verify checks a token that must be meant for audience. No error quotes the token.
// One that matches ErrUnavailable says nothing about it.
func (p *Provider) Verify(ctx context.Context, raw, audience string) (Token, error) {
	signed, err := jwt.ParseSigned(raw, algorithms)
	if err != nil {
		return Token{}, errors.New("the token is not a JWT that is signed with RSA, ECDSA or Ed25519")
	}
	c, err := p.signedClaims(ctx, signed)
	if err != nil {
		return Token{}, err
	}
	kind, _ := signed.Headers[0].ExtraHeaders[jose.HeaderType].(string)
	now := p.now()
	switch kind = strings.TrimPrefix(strings.ToLower(kind), "application/"); {
	case c.Issuer != p.issuer:
		return Token{}, fmt.Errorf("the token's issuer is %.200q, and not %s", c.Issuer, p.issuer)
	case kind != "at+jwt" && kind != "jwt" && kind != "", c.AccessHash != "", c.CodeHash != "":
		return Token{}, errors.New("the token is not an access token")
	case !c.Audience.Contains(audience):
		return Token{}, fmt.Errorf("the token is meant for %.200q, and not for %s; an ID token will not do", strings.Join(c.Audience, " "), audience)
	case c.Confirmation != nil:
		return Token{}, errors.New("the token is bound to a client's key, and this server takes only bearer tokens")
	case strings.ContainsRune(c.Subject, utf8.RuneError): // Decoding puts it for any bad text, so two subjects could become one.
		return Token{}, errors.New("the token's subject is not valid Unicode")
	case c.Expiry == nil:
		return Token{}, errors.New("the token has no expiry")
	}
	if err := c.ValidateWithLeeway(jwt.Expected{Time: now}, skew); errors.Is(err, jwt.ErrExpired) {
		return Token{}, fmt.Errorf("the token expired at %s, and the server's clock says %s", clock(c.Expiry.Time()), clock(now))
	} else if err != nil {
		return Token{}, fmt.Errorf("the token is not valid yet: the server's clock says %s", clock(now))
	}
	who, err := principal.FromSubject(p.issuer, c.Subject)
	return Token{who, strings.Fields(strings.Join(slices.Concat(c.Scope, c.Scp), " "))}, err
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// signedClaims asks for the keys again if none fits, as the provider may have a new one.
func (p *Provider) signedClaims(ctx context.Context, signed *jwt.JSONWebToken) (c claims, err error) {
	header := signed.Headers[0]
	signs := func(key jose.JSONWebKey) bool {
		return (header.KeyID == "" || key.KeyID == header.KeyID) && (key.Algorithm == "" || key.Algorithm == header.Algorithm) && signed.Claims(key.Key) == nil
	}
	known := p.after(ctx, p.first)
	if p.now().Sub(known.fetched) > maxKeyAge || !slices.ContainsFunc(known.keys, signs) {
		if known = p.fetchAgain(ctx); known.err != nil {
			return c, ErrUnavailable
		} else if !slices.ContainsFunc(known.keys, signs) {
			return c, fmt.Errorf("the token is not signed by a key of %s", p.issuer)
		}
	}
	if signed.UnsafeClaimsWithoutVerification(&c) != nil { // The signature is checked above.
		return c, errors.New("the token's claims are malformed")
	}
	return c, nil
}
