package oidc

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"oath/cmd/internal/oidc/oidctest"
)

const audience = "https://oath.example/mcp"

type changes = oidctest.Claims

// watched is a Provider with a clock that a test can put ahead.
type watched struct {
	*Provider
	t     *testing.T
	ahead atomic.Int64
}

func watch(t *testing.T, issuer string, pause time.Duration) *watched {
	p, err := New(issuer, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	w := &watched{Provider: p, t: t}
	p.pause, p.now = pause, func() time.Time { return time.Now().Add(time.Duration(w.ahead.Load())) }
	go p.Watch(t.Context())
	return w
}

func (w *watched) takes(raw string) Token {
	w.t.Helper()
	token, err := w.Verify(w.t.Context(), raw, audience)
	if err != nil {
		w.t.Errorf("a good token is refused: %v", err)
	}
	return token
}

func (w *watched) refuses(raw, why string) {
	w.t.Helper()
	if _, err := w.Verify(w.t.Context(), raw, audience); err == nil || !strings.Contains(err.Error(), why) {
		w.t.Errorf("want a refusal with %q, got %v", why, err)
	}
}

func TestClaims(t *testing.T) {
	idp := oidctest.Start(t)
	p := watch(t, idp.URL, 0)
	in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
	for _, good := range []changes{nil, {"aud": []string{"other", audience}}, {"exp": in(-skew / 10)}, {"nbf": in(skew / 2), "iat": in(skew / 2)},
		{"scope": nil, "scp": []string{"a", "oath:write"}}, {"scope": nil, "scp": "a oath:write"}, {"scope": []string{"a", "oath:write"}}} {
		if token := p.takes(idp.Token(audience, good)); token.Principal.Name != idp.URL+"#alice" || !slices.Contains(token.Scopes, "oath:write") {
			t.Errorf("%v gives %v", good, token)
		}
	}
	for _, bad := range []struct {
		changes
		why string
	}{
		{changes{"aud": "some-client"}, "meant for"}, {changes{"aud": nil}, "meant for"}, {changes{"aud": audience + "/x"}, "meant for"},
		{changes{"iss": idp.URL + "/"}, "issuer"}, {changes{"iss": nil}, "issuer"},
		{changes{"exp": in(-2 * skew)}, "expired"}, {changes{"exp": nil}, "no expiry"}, {changes{"exp": "soon"}, "malformed"},
		{changes{"nbf": in(10 * skew)}, "not valid yet"}, {changes{"iat": in(10 * skew)}, "not valid yet"},
		{changes{"sub": nil}, "subject"}, {changes{"sub": "a\xff"}, "Unicode"}, {changes{"sub": strings.Repeat("a", 256)}, "subject"},
		{changes{"at_hash": "x"}, "not an access token"}, {changes{"cnf": changes{"jkt": "x"}}, "bearer"},
	} {
		p.refuses(idp.Token(audience, bad.changes), bad.why)
	}
	p.refuses(idp.Sign(jose.SigningKey{Algorithm: jose.EdDSA, Key: idp.Key.Load()}, "logout+jwt", audience, nil), "not an access token")
}

func TestOnlyTheProvidersSignatureCounts(t *testing.T) {
	idp, other := oidctest.Start(t), oidctest.Start(t)
	p := watch(t, idp.URL, 0)
	public := []byte(idp.Key.Load().Public().Key.(ed25519.PublicKey))
	p.refuses(idp.Sign(jose.SigningKey{Algorithm: jose.HS256, Key: public}, "at+jwt", audience, nil), "not a JWT")
	parts := strings.Split(idp.Token(audience, nil), ".")
	p.refuses(base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`))+"."+parts[1]+".", "not a JWT")
	p.refuses(parts[0]+"."+strings.Split(idp.Token(audience, changes{"sub": "bob"}), ".")[1]+"."+parts[2], "not signed by")
	other.Key.Load().KeyID = idp.Key.Load().KeyID
	p.refuses(other.Token(audience, changes{"iss": idp.URL}), "not signed by")
}

func TestRotation(t *testing.T) {
	idp := oidctest.Start(t)
	p := watch(t, idp.URL, 0)
	first := idp.Token(audience, nil)
	p.takes(first)
	idp.Rotate()
	second := idp.Token(audience, nil)
	p.takes(second)
	p.refuses(first, "not signed by")
	idp.Rotate()
	p.fetchAgain(t.Context())
	p.refuses(second, "not signed by")
}

func TestUnknownKeysShareOneFetch(t *testing.T) {
	idp, other := oidctest.Start(t), oidctest.Start(t)
	p := watch(t, idp.URL, fetchPause)
	p.takes(idp.Token(audience, nil))
	var senders sync.WaitGroup
	for range 100 {
		senders.Go(func() { p.refuses(other.Token(audience, nil), "not signed by") })
	}
	senders.Wait()
	if fetches := idp.Fetches.Load(); fetches > 10 {
		t.Errorf("100 tokens caused %d fetches", fetches)
	}
}

func TestAProviderThatIsDown(t *testing.T) {
	idp := oidctest.Start(t)
	idp.Down.Store(true)
	p, token := watch(t, idp.URL, 0), idp.Token(audience, nil)
	if _, err := p.Verify(t.Context(), token, audience); !errors.Is(err, ErrUnavailable) || p.Health(t.Context()) == nil {
		t.Errorf("at the start: %v", err)
	}
	idp.Down.Store(false)
	p.fetchAgain(t.Context())
	p.takes(token)
	if err := p.Health(t.Context()); err != nil {
		t.Error(err)
	}
	idp.Down.Store(true)
	p.fetchAgain(t.Context())
	if p.takes(token); p.Health(t.Context()) == nil {
		t.Error("it is healthy while the provider is down")
	}
	p.ahead.Store(int64(maxKeyAge + time.Second))
	p.refuses(token, ErrUnavailable.Error())
}

func TestAddresses(t *testing.T) {
	for _, issuer := range []string{"http://login.example", "http://localhost.example", "login.example", "https://login.example?a", "https://a@login.example"} {
		if _, err := New(issuer, nil); err == nil {
			t.Errorf("%s is taken for an issuer", issuer)
		}
	}
	idp := oidctest.Start(t)
	if err := watch(t, idp.URL+"/", 0).Health(t.Context()); err == nil || !strings.Contains(err.Error(), "calls itself") {
		t.Errorf("a misspelt issuer: %v", err)
	}
	idp.KeysURL.Store(new(strings.Replace(idp.URL, "http", "ftp", 1)))
	if err := watch(t, idp.URL, 0).Health(t.Context()); err == nil || !strings.Contains(err.Error(), "must be an https URL") {
		t.Errorf("keys without TLS: %v", err)
	}
}
