package principal

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachIssuerAndSubjectIsOneParty(t *testing.T) {
	issuers := rapid.SampledFrom([]string{"https://a.example", "https://a.example/", "https://a.example/b", "http://127.0.0.1:9"})
	subjects := rapid.StringOfN(rapid.RuneFrom([]rune("ab#/%20 \né\u202e")), 1, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		draw := func() (string, string, Principal) {
			issuer, subject := issuers.Draw(t, "issuer"), subjects.Draw(t, "subject")
			p, err := FromSubject(issuer, subject)
			if err != nil || p.Validate() != nil || strings.ContainsFunc(p.Name, notVisible) {
				t.Fatalf("%q of %s gives %q: %v, %v", subject, issuer, p.Name, err, p.Validate())
			}
			return issuer, subject, p
		}
		issuer, subject, p := draw()
		otherIssuer, otherSubject, other := draw()
		if same := issuer == otherIssuer && subject == otherSubject; p.ActsFor(other) != same || p.DistinctFrom(other) == same {
			t.Fatalf("%s and %s are mixed up", p, other)
		}
	})
}

func TestASubjectIsNoOtherPrincipal(t *testing.T) {
	key := signerA.Key()
	p, err := FromSubject("https://a.example", key.String())
	if _, keyed := p.Key(); err != nil || keyed || p.ActsFor(FromKey(key)) {
		t.Errorf("%s passes for a key: %v", p, err)
	}
	p, _ = FromSubject("https://a.example", "alice")
	for _, auth := range []Auth{ByKey, ByToken, Local, Imported} {
		if namesake := (Principal{Name: p.Name, Auth: auth}); p.ActsFor(namesake) || namesake.ActsFor(p) || p.DistinctFrom(namesake) {
			t.Errorf("%s passes for %s, or for its second author", namesake, p)
		}
	}
	if _, err := ParseTokens("tokens.json", []byte(`{"0123456789abcdef": {"principal": "https://a.example#alice"}}`)); err == nil {
		t.Error("a token is labelled as a subject")
	}
	for _, name := range []string{"alice", key.String(), "https://a.example", "https://a.example#", "https://a.example#%61", "https://a.example#a b", "https://u@a.example#a", "https://#a"} {
		if (Principal{Name: name, Auth: ByOIDC}).Validate() == nil {
			t.Errorf("%q is taken for a subject", name)
		}
	}
}
