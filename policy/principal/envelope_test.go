package principal

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

var testEnvelope = Envelope{Name: "max2", Artifact: strings.Repeat("a", 64), Parent: strings.Repeat("b", 64), ParentRev: 3, Author: signerA.Key()}

func TestCheckHoldsAnEnvelopeToOneTransition(t *testing.T) {
	signed := must(ParseSigned(must(Sign(signerA, testEnvelope)).Text()))
	if got, err := signed.Check(testEnvelope); err != nil || got != testEnvelope.withDefaults() {
		t.Fatalf("got %+v, %v", got, err)
	}
	for want, change := range map[string]func(*Envelope){
		"did not sign":   func(e *Envelope) { e.Author = signerB.Key() },
		"not op=propose": func(e *Envelope) { e.Op = OpPropose },
		`not "min2"`:     func(e *Envelope) { e.Name = "min2" },
		"hashes to":      func(e *Envelope) { e.Artifact = e.Parent },
		"has parent aaa": func(e *Envelope) { e.Parent = e.Artifact },
		"revision 5":     func(e *Envelope) { e.ParentRev = 5 },
	} {
		other := testEnvelope
		change(&other)
		_, err := signed.Check(other)
		wantError(t, err, want)
		if moved := other.Parent != testEnvelope.Parent || other.ParentRev != testEnvelope.ParentRev; errors.Is(err, ErrStale) != moved {
			t.Errorf("%v: stale should be %v", err, moved)
		}
	}
}

func TestEveryByteIsSigned(t *testing.T) {
	signed := must(Sign(signerA, testEnvelope))
	for _, part := range [][]byte{signed.Octets, signed.Signature} {
		for i := range part {
			part[i] ^= 1
			if _, err := signed.Open(); err == nil {
				t.Fatalf("byte %d of %q can change", i, part)
			}
			part[i] ^= 1
		}
	}
}

func TestVersions(t *testing.T) {
	rest := "name=f\nartifact=" + testEnvelope.Artifact + "\nparent=-\nparent_rev=0\nauthor=" + signerA.Key().String() + "\n"
	for want, e := range map[string]Envelope{
		"oath-publish/1\nop=put\n" + rest:                     {Version: PublishV1},
		"oath-publish/2\nop=put\n" + rest + "license=MIT\n":   {License: "MIT"},
		"oath-propose/1\nop=propose\n" + rest + "license=-\n": {Op: OpPropose},
	} {
		e.Name, e.Artifact, e.Author = "f", testEnvelope.Artifact, signerA.Key()
		signed := must(Sign(signerA, e))
		if string(signed.Octets) != want || must(signed.Open()) != e.withDefaults() {
			t.Errorf("got %q, want %q", signed.Octets, want)
		}
	}
}

func TestSignRefusesMalformedEnvelopes(t *testing.T) {
	for want, change := range map[string]func(*Envelope){
		"name must be":       func(e *Envelope) { e.Name = "a\nartifact=b" },
		"license must be":    func(e *Envelope) { e.License = "\xff" },
		"larger than":        func(e *Envelope) { e.Name = strings.Repeat("n", maxEnvelope) },
		"op must be propose": func(e *Envelope) { e.Version = ProposeV1 },
		"unknown version":    func(e *Envelope) { e.Version = "oath-publish/3" },
		"state a license":    func(e *Envelope) { e.Version, e.License = PublishV1, "MIT" },
		"artifact must be":   func(e *Envelope) { e.Artifact = strings.Repeat("a", 31) + "G" + strings.Repeat("a", 32) },
		"parent must be":     func(e *Envelope) { e.Parent = "b" },
		"exactly when":       func(e *Envelope) { e.ParentRev = 0 },
	} {
		e := testEnvelope
		change(&e)
		_, err := Sign(signerA, e)
		wantError(t, err, want)
	}
}

func FuzzParseEnvelope(f *testing.F) {
	f.Add(must(Sign(signerA, testEnvelope)).Octets)
	f.Add(must(Sign(signerA, Envelope{Version: PublishV1, Name: "a=b", Artifact: testEnvelope.Artifact})).Octets)
	f.Fuzz(func(t *testing.T, octets []byte) {
		if e, err := ParseEnvelope(octets); err == nil && !bytes.Equal(must(e.Encode()), octets) {
			t.Fatalf("%q is a second encoding of %+v", octets, e)
		}
	})
}

// A vector is a line of the conformance suite's envelope-vectors.jsonl.
type vector struct {
	Kind, Label, Verdict string
	Envelope, State      map[string]string
	Octets               []byte `json:"octets_b64"`
	Seed                 []byte `json:"seed_b64"`
	Base64               string `json:"envelope_b64"`
	Key                  string `json:"author_pubkey"`
	Signature            string `json:"author_sig"`
	Request              map[string]string
}

func TestConformanceVectors(t *testing.T) {
	suites := os.Getenv("OATH_SUITES")
	if suites == "" {
		t.Skip("OATH_SUITES does not name the conformance suites")
	}
	checks := map[string]func(vector, *testing.T){
		"canonical": vector.checkCanonical, "reject": vector.checkReject,
		"signature": vector.checkSignature, "store": vector.checkStore,
	}
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(suites, "conformance", "envelope-vectors.jsonl")))) {
		var v vector
		if err := json.Unmarshal(line, &v); err != nil || checks[v.Kind] == nil {
			t.Fatalf("cannot read %s: %v", line, err)
		}
		t.Run(v.Label, func(t *testing.T) { checks[v.Kind](v, t) })
	}
}

func (v vector) checkCanonical(t *testing.T) {
	e := must(ParseEnvelope(v.Octets))
	for _, line := range e.lines() {
		if line.value != v.Envelope[line.key] {
			t.Errorf("%s is %q, want %q", line.key, line.value, v.Envelope[line.key])
		}
	}
	if got := must(e.Encode()); !bytes.Equal(got, v.Octets) {
		t.Errorf("encodes as %q", got)
	}
}

func (v vector) checkReject(t *testing.T) {
	_, err := ParseEnvelope(v.Octets)
	if v.Base64 != "" {
		_, err = ParseSigned(v.Base64, strings.Repeat("0", 128))
	}
	wantError(t, err, "envelope")
}

func (v vector) checkSignature(t *testing.T) {
	signed := Signed{v.Octets, must(hex.DecodeString(v.Signature))}
	e, err := signed.Open()
	verified := Key(must(hex.DecodeString(v.Key))).Verify(signed.Octets, signed.Signature)
	if accept := v.Verdict == "accept"; (err == nil) != accept || verified != accept {
		t.Fatalf("want %s; Open gives %v, Verify %v", v.Verdict, err, verified)
	}
	if v.Seed != nil {
		envelope, signature := must(Sign(NewSigner(ed25519.NewKeyFromSeed(v.Seed)), e)).Text()
		if envelope != v.Base64 || signature != v.Signature {
			t.Errorf("signing again gives %s, %s", envelope, signature)
		}
	}
}

func (v vector) checkStore(t *testing.T) {
	signed := Signed{must(base64.StdEncoding.DecodeString(v.Request["octets_b64"])), must(ParseSignature(v.Request["author_sig"]))}
	_, err := signed.Check(Envelope{
		Name: v.State["name"], Parent: v.State["bound"], ParentRev: must(strconv.ParseUint(v.State["parent_rev"], 10, 64)),
		Artifact: v.Request["recomputed_artifact"], Author: must(ParseKey(v.Request["authenticated_principal"])),
	})
	if (err == nil) != (v.Verdict == "accept") {
		t.Errorf("want %s, got %v", v.Verdict, err)
	}
}
