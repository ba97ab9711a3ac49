package principal

import (
	"strings"
	"testing"
)

const secret = "ZQZQ-ZQZQ-ZQZQ-ZQ"

func TestTokens(t *testing.T) {
	tokens := must(ParseTokens("tokens.json", []byte("\ufeff"+`{
		"`+secret+`": {"principal": "ci", "write": true},
		"0123456789abcdef": {"principal": "reader"}}`)))
	for token, want := range map[string]Access{
		secret:             {must(FromToken("ci")), true},
		"0123456789abcdef": {must(FromToken("reader")), false},
		"":                 {}, secret[:16]: {}, secret + " ": {}, strings.ToLower(secret): {},
	} {
		if got, ok := tokens.Lookup(token); got != want || ok == want.Principal.IsZero() {
			t.Errorf("%q gives %v, %v", token, got, ok)
		}
	}
	if tokens.Len() != 2 || tokens.Writers() != 1 {
		t.Errorf("%d tokens, %d writers", tokens.Len(), tokens.Writers())
	}
}

func TestTokenErrorsGiveTheLineAndNoSecret(t *testing.T) {
	for entry, want := range map[string]string{
		`"ZQ": {"principal": "ci"}`:                                 "shorter than 16",
		`"SECRET ": {"principal": "ci"}`:                            "a space at one end",
		`"oath_dt1_SECRET": {"principal": "ci"}`:                    "delegated token",
		`"SECRET": {}`:                                              "cannot be empty",
		`"SECRET": {"principal": "SECRET"}`:                         "cannot contain the token",
		`"SECRET": {"principal": "` + signerA.Key().String() + `"}`: "public key",
		`"SECRET": {"principal": "ci", "writ": true}`:               `did you mean "write"?`,
		`"SECRET": {"principal": "ci", "write": "SECRET"}`:          "expected true or false",
		`"SECRET": {"principal": "ci", "SECRET2": {}}`:              "unknown key",
		`"SECRET": {"principal": "ci"}, "SECRET": {}`:               "repeated key",
		`"SECRET": null`:                                            "null",
		`"ci": "SECRET"`:                                            "expected an object",
		`"SECRET": {"principal" "ci"}`:                              "not valid JSON",
		`"\uSECRET": {}`:                                            "not valid JSON",
	} {
		_, err := ParseTokens("tokens.json", []byte("{\n"+strings.ReplaceAll(entry, "SECRET", secret)+"\n}"))
		wantError(t, err, "tokens.json: line 2: ")
		if wantError(t, err, want); err != nil && strings.Contains(err.Error(), "ZQ") {
			t.Errorf("the error shows the token: %v", err)
		}
	}
}

func TestAuthorizedKeys(t *testing.T) {
	key := signerA.Key().String()
	keys := must(ParseAuthorizedKeys("keys.json", []byte(`["`+key+`", "`+strings.ToUpper(key)+`"]`)))
	if keys.Len() != 1 || !keys.Has(signerA.Key()) || keys.Has(signerB.Key()) {
		t.Errorf("got %v", keys)
	}
	for text, want := range map[string]string{
		"": "empty", "null": "null", "{}": "expected a list", "[null]": "null", "[\n\"abc\"]": "line 2: 0: a public key is 64 hex",
		`["` + Key{1}.String() + `"]`: "small order",
	} {
		_, err := ParseAuthorizedKeys("keys.json", []byte(text))
		wantError(t, err, want)
	}
}

func FuzzParseTokens(f *testing.F) {
	f.Add(`{"`, `": {"principal": "ci", "write": true}}`)
	f.Add(`{"0123456789abcdef": {"principal": "`, `"}}`)
	f.Fuzz(func(t *testing.T, before, after string) {
		tokens, err := ParseTokens("f", []byte(before+secret+after))
		if err != nil && strings.Contains(err.Error(), "ZQ") {
			t.Fatalf("the error shows the token: %v", err)
		}
		if access, ok := tokens.Lookup(secret); ok && access.Principal.Validate() != nil {
			t.Fatalf("the token gives %#v", access)
		}
	})
}
