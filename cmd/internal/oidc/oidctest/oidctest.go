// Package oidctest is a provider on loopback that signs whatever a test asks for.
package oidctest

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// Claims are those of a token.
type Claims = map[string]any

// Provider publishes one key.
type Provider struct {
	URL string
	Key atomic.Pointer[jose.JSONWebKey]
	// Down makes it answer 503.
	Down atomic.Bool
	// KeysURL, if set, is published in place of its own.
	KeysURL atomic.Pointer[string]
	// Fetches counts the requests for its keys.
	Fetches atomic.Int64
	t       testing.TB
}

// Start serves a provider until the test ends.
func Start(t testing.TB) *Provider {
	p := &Provider{t: t}
	p.Rotate()
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL
	p.KeysURL.Store(new(p.URL + "/keys"))
	return p
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var document Claims
	switch {
	case p.Down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/.well-known/openid-configuration":
		document = Claims{"issuer": p.URL, "jwks_uri": *p.KeysURL.Load()}
	case r.URL.Path == "/keys":
		p.Fetches.Add(1)
		document = Claims{"keys": []any{Claims{"kty": "of the future"}, Claims{"kty": "oct", "k": "c2VjcmV0"}, p.Key.Load().Public()}}
	default:
		w.WriteHeader(http.StatusNotFound)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(document) // The client may have gone.
}

// Rotate withdraws the key, and publishes a new one.
func (p *Provider) Rotate() {
	_, key, err := ed25519.GenerateKey(nil)
	p.check(err)
	p.Key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Algorithm: string(jose.EdDSA)})
}

// Token returns alice's access token for audience, with changes to its claims. A nil value leaves one out.
func (p *Provider) Token(audience string, changes Claims) string {
	return p.Sign(jose.SigningKey{Algorithm: jose.EdDSA, Key: p.Key.Load()}, "at+jwt", audience, changes)
}

// Sign is Token with any key and type.
func (p *Provider) Sign(key jose.SigningKey, kind jose.ContentType, audience string, changes Claims) string {
	claims := Claims{"iss": p.URL, "sub": "alice", "aud": audience, "exp": time.Now().Add(24 * time.Hour).Unix(), "scope": "oath:write"}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer, err := jose.NewSigner(key, new(jose.SignerOptions).WithType(kind))
	p.check(err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	p.check(err)
	return token
}

func (p *Provider) check(err error) {
	if err != nil {
		p.t.Fatal(err)
	}
}
