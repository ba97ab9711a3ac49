package principal

import (
	"bytes"
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

var signerA, signerB = testSigner(1), testSigner(2)

func testSigner(n byte) privateKey {
	return privateKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize)))
}

// must unwraps the result of a step that a test only builds on.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestParseKey(t *testing.T) {
	good := signerA.Key().String()
	if key, err := ParseKey(strings.ToUpper(good)); err != nil || key.String() != good {
		t.Errorf("got %v, %v", key, err)
	}
	zeros, ones := strings.Repeat("00", 30), strings.Repeat("ff", 30)
	for text, want := range map[string]string{
		"": "64 hex", good[2:]: "64 hex", good + "00": "64 hex", " " + good: "64 hex",
		"02" + zeros + "00": "not a point",
		"01" + zeros + "00": "small order",
		"00" + zeros + "00": "small order",
		"00" + zeros + "80": "small order",
		"ec" + ones + "7f":  "small order",
		"26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05": "small order",
		"c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a": "small order",
		"01" + zeros + "80": "canonical",
		"ed" + ones + "7f":  "canonical",
		"f0" + ones + "7f":  "canonical",
	} {
		_, err := ParseKey(text)
		wantError(t, err, want)
	}
}

func TestVerifyRefusesWhatAnyoneCanSign(t *testing.T) {
	identity, forgery, msg := Key{1}, append([]byte{1}, make([]byte, 63)...), []byte("anything")
	if identity.Verify(msg, forgery) {
		t.Error("the identity key verified a forgery")
	}
	signature := must(signerA.Sign(msg))
	if !signerA.Key().Verify(msg, signature) || signerB.Key().Verify(msg, signature) || signerA.Key().Verify(msg, signature[1:]) {
		t.Error("a signature must verify whole, and for its own key alone")
	}
}

func TestSignerPrintsNoSecret(t *testing.T) {
	if got := fmt.Sprint(signerA); got != "signer for "+signerA.Key().String() {
		t.Errorf("got %s", got)
	}
}

func TestLabels(t *testing.T) {
	key := signerA.Key().String()
	for label, want := range map[string]string{
		key: "public key", strings.ToUpper(key): "public key", "0x" + key: "public key", key + "/agent": "public key",
		key[:32] + " " + key[32:]: "public key", " " + key + " ": "", key + "\u200b": "invisible",
		"a\nb": "invisible", "a\u202eb": "invisible", "a\xffb": "invisible", strings.Repeat("x", MaxLabel+1): "longer",
	} {
		_, err := FromToken(label)
		wantError(t, err, want)
		_, err = FromAuthor(label)
		wantError(t, err, want)
	}
	for _, label := range []string{"", " ci", Unattributed} {
		_, err := FromToken(label)
		wantError(t, err, "name")
	}
	if nobody := must(FromAuthor(" ")); nobody.Name != Unattributed || nobody.Attributed() {
		t.Errorf("got %#v", nobody)
	}
}

func TestPrincipalsSurviveTheJournal(t *testing.T) {
	_, grant := mint(t, testGrant)
	for _, p := range []Principal{
		FromKey(signerA.Key()), must(FromToken("ci")), must(FromAuthor("équipe spec")), must(FromAuthor("")),
		FromImport("a\x1bb"), FromImport(strings.ToUpper(signerA.Key().String())), grant.Principal(),
	} {
		data := must(json.Marshal(p))
		var back Principal
		if err := json.Unmarshal(data, &back); err != nil || back != p || back.Validate() != nil {
			t.Errorf("%s came back as %v: %v, %v", data, back, err, back.Validate())
		}
		if bytes.Contains(data, []byte("issuer")) != (p.Auth == Delegated) {
			t.Errorf("%s: only a delegated token has an issuer", data)
		}
		if key, ok := p.Key(); ok != (p.Auth == ByKey || p.Auth == Delegated) || ok && key != signerA.Key() {
			t.Errorf("%s has key %v, %v", data, key, ok)
		}
	}
}

func TestValidateRefusesMadeUpPrincipals(t *testing.T) {
	key := signerA.Key().String()
	_, grant := mint(t, testGrant)
	for _, p := range []Principal{
		{}, {Name: "ci", Auth: "root"}, {Name: "ci", Auth: ByKey}, {Name: strings.ToUpper(key), Auth: ByKey},
		{Name: key, Auth: ByToken}, {Name: key, Auth: Local}, {Name: "ci", Auth: ByToken, Issuer: signerA.Key()},
		{Name: signerB.Key().String() + "/agent", Auth: Delegated, Issuer: signerA.Key(), TokenID: grant.ID},
		{Name: signerB.Key().String() + "/agent", Auth: Delegated, Issuer: signerB.Key(), TokenID: grant.ID},
	} {
		if p.Validate() == nil {
			t.Errorf("%#v is valid", p)
		}
	}
	wantError(t, json.Unmarshal([]byte(`{"auth": "root"}`), new(Principal)), "not a way")
}

func FuzzParseKey(f *testing.F) {
	f.Add([]byte(signerA[ed25519.SeedSize:]))
	f.Fuzz(func(t *testing.T, raw []byte) {
		key, err := ParseKey(hex.EncodeToString(raw))
		if err != nil {
			return
		}
		if _, err := FromToken(key.String()); err == nil || !bytes.Equal(key[:], raw) || key.IsZero() {
			t.Fatalf("%x parsed as %v, or serves as a label", raw, key)
		}
	})
}
