package principal

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var testGrant = Grant{
	Label: "body-agent", Store: "store-1", Expires: time.Unix(2_000_000_000, 0).UTC(),
	Names: []string{"billing/*", "even?"}, Write: true,
}

func mint(t testing.TB, g Grant) (string, Grant) {
	t.Helper()
	token, minted, err := Mint(signerA, g)
	if err != nil {
		t.Fatal(err)
	}
	return token, minted
}

func TestGrantScope(t *testing.T) {
	token, minted := mint(t, testGrant)
	g, want := must(ParseGrant(token)), testGrant
	want.ID, want.Issuer = minted.ID, signerA.Key()
	if !IsGrant(token) || !reflect.DeepEqual(g, want) || g.Principal().Party() != FromKey(signerA.Key()).Party() {
		t.Errorf("got %+v, want %+v", g, want)
	}
	lastMoment := g.Expires.Add(-time.Nanosecond)
	if err := g.Check("store-1", lastMoment); err != nil {
		t.Error(err)
	}
	wantError(t, g.Check("store-1", g.Expires), "expired")
	wantError(t, g.Check("store-2", lastMoment), `is for store "store-1"`)
	for name, covered := range map[string]bool{"billing/eu/tax": true, "even?": true, "evens": false, "billing": false, "": false} {
		if g.Covers(name) != covered {
			t.Errorf("Covers(%q) should be %v", name, covered)
		}
	}
}

func TestOnlyTheIssuerRevokes(t *testing.T) {
	token, first := mint(t, testGrant)
	_, second := mint(t, testGrant)
	if err := MayRevoke(signerA.Key(), first.ID); err != nil || first.ID == second.ID {
		t.Errorf("ids %s and %s: %v", first.ID, second.ID, err)
	}
	wantError(t, MayRevoke(signerB.Key(), first.ID), "only its issuer")
	for _, id := range []string{"", "-", token, strings.ToUpper(first.ID), first.ID[:40]} {
		wantError(t, MayRevoke(signerA.Key(), id), "a token id is")
	}
}

func TestAGrantHasOneSpelling(t *testing.T) {
	token, _ := mint(t, testGrant)
	altered := []string{token + "\n", token + "=", strings.TrimPrefix(token, GrantPrefix)}
	for i := range token {
		altered = append(altered, token[:i], token[:i]+string(token[i]^1)+token[i+1:])
	}
	for _, text := range altered {
		if _, err := ParseGrant(text); err == nil {
			t.Fatalf("%q passes for %q", text, token)
		}
	}
}

func tokenOf(payload []byte, tag string) string {
	signature := must(signerA.Sign(slices.Concat([]byte(tag), payload)))
	return GrantPrefix + base64.RawURLEncoding.EncodeToString(slices.Concat(signature, payload))
}

var testClaims = []byte(`{"iss":"` + signerA.Key().String() + `","sub":"a","aud":"s","exp":1,"names":["*"]}`)

func TestASignedRequestIsNotAGrant(t *testing.T) {
	must(ParseGrant(tokenOf(testClaims, grantTag)))
	_, err := ParseGrant(tokenOf(testClaims, ""))
	wantError(t, err, "not signed by its issuer")
}

func TestMintRefusesIncompleteGrants(t *testing.T) {
	for want, change := range map[string]func(*Grant){
		"id of its store": func(g *Grant) { g.Store = "" },
		"expiry":          func(g *Grant) { g.Expires = time.Time{} },
		"a name pattern":  func(g *Grant) { g.Names = nil },
		"bracket":         func(g *Grant) { g.Names = []string{"a["} },
		"4 KiB":           func(g *Grant) { g.Names = slices.Repeat(g.Names, 500) },
		"public key":      func(g *Grant) { g.Label = signerB.Key().String() },
	} {
		g := testGrant
		change(&g)
		_, _, err := Mint(signerA, g)
		wantError(t, err, want)
	}
}

// Anyone can make a key, so claims are hostile even when they are signed.
func FuzzParseGrant(f *testing.F) {
	f.Add(testClaims)
	f.Fuzz(func(t *testing.T, payload []byte) {
		g, err := ParseGrant(tokenOf(payload, grantTag))
		if err == nil && (g.Issuer != signerA.Key() || g.Principal().Validate() != nil) {
			t.Fatalf("%q gives %+v", payload, g)
		}
	})
}
