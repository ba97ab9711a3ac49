package policy_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/policy/principal"
)

var keyA, keyB = testKey(1), testKey(2)

func testKey(n byte) principal.Key {
	return principal.NewSigner(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))).Key()
}

// file returns a policy with one rule a line from line 2, given without their braces.
func file(rules ...string) []byte {
	text := "{\"rules\": [\n{" + strings.Join(rules, "},\n{") + "}\n]}"
	return []byte(strings.NewReplacer("KEY_A", keyA.String(), "KEY_B", keyB.String()).Replace(text))
}

func parse(t testing.TB, rules ...string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse("policy.json", file(rules...))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestParseErrors(t *testing.T) {
	const named = `"names": ["f"], `
	for rule, want := range map[string]string{
		named + `"require_totl": true`:                              `did you mean "require_total"?`,
		named + `"REQUIRE_TOTAL": true`:                             `did you mean "require_total"?`,
		named + `"require_total": true, "require_total": false`:     `repeated key "require_total"`,
		named + `"require_total": null`:                             "null is not allowed",
		named + `"require_total": 1`:                                "expected true or false, found a number",
		named + `"min_mutation_score": 80`:                          "from 0 to 1",
		named + `"min_mutation_score": -0.1`:                        "from 0 to 1",
		named + `"min_mutation_score": 1e999`:                       "from 0 to 1",
		named + `"min_mutation_score": "0.8"`:                       "from 0 to 1",
		named + `"min_mutation_score": true`:                        "from 0 to 1",
		named + `"min_mutation_score": null`:                        "null is not allowed",
		named + `"owner_pubkey": ""`:                                "64 hex digits",
		named + `"owner_pubkey": true`:                              "64 hex digits",
		named + `"owner_pubkey": null`:                              "null is not allowed",
		named + `"owner_pubkey": "` + strings.Repeat("0", 64) + `"`: "small order",
		`"require_total": true`:                                     `no "names"`,
		`"names": []`:                                               `no "names"`,
		`"names": [""]`:                                             "a name is empty",
		`"names": [null]`:                                           "null is not allowed",
		`"names": "f"`:                                              "expected a list, found a string",
		`"names": [1]`:                                              "expected a string, found a number",
		`"names": ["f["]`:                                           "unmatched bracket",
		`"names": ["f, g"]`:                                         "can match nothing",
	} {
		_, err := policy.Parse("policy.json", file(`"names": ["fine"]`, rule))
		if fault, ok := errors.AsType[*plaintext.JSONError](err); !ok || fault.Line != 3 || !strings.Contains(fault.Message, want) {
			t.Errorf("%s: got %v, want line 3 and %q", rule, err, want)
		}
	}
}

func TestOnlyAnEmptyListClearsThePolicy(t *testing.T) {
	for _, text := range []string{"", "{}", "null", "[]", `{"rules": null}`, `{"rule": []}`, `{"rules": [null]}`} {
		if _, err := policy.Parse("policy.json", []byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
	cleared, err := policy.Parse("policy.json", []byte(`{"rules": []}`))
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []*policy.Policy{cleared, nil} {
		if p.Len() != 0 || !p.For("f").IsZero() {
			t.Errorf("%d rules, and for f: %v", p.Len(), p.For("f"))
		}
	}
}

func TestFor(t *testing.T) {
	p := parse(t,
		`"names": ["*"], "require_total": true, "forbid_falsified": true, "min_mutation_score": 0.5`,
		`"names": ["scratch/*", "sorted?"], "require_total": false, "min_mutation_score": false`,
		`"names": ["scratch/keep"], "require_total": true`,
		`"names": ["a*"], "require_total": false, "min_mutation_score": 0.2, "owner_pubkey": "KEY_A"`,
		`"names": ["*z"], "require_total": true, "min_mutation_score": 0.3, "owner_pubkey": "KEY_B"`,
		`"names": ["*y", "a-free"], "owner_pubkey": false`,
		`"names": ["a-to-z"], "owner_pubkey": "`+strings.ToUpper(keyB.String())+`"`,
		`"names": ["max?"], "require_proven": true`,
		`"names": ["maxi"], "require_proven": false`,
	)
	for name, want := range map[string]policy.Rules{
		"other":        {RequireTotal: true, MinMutationScore: 0.5},
		"scratch/a/b":  {},
		"scratch/keep": {RequireTotal: true},
		"sorted?":      {},
		"sorted2":      {RequireTotal: true, MinMutationScore: 0.5},
		"max2":         {RequireTotal: true, MinMutationScore: 0.5, RequireProven: true},
		"maxi":         {RequireTotal: true, MinMutationScore: 0.5},
		"any":          {MinMutationScore: 0.2, OwnerPubkey: keyA},
		"a-free":       {MinMutationScore: 0.2},
		"az":           {RequireTotal: true, MinMutationScore: 0.3, OwnerContested: true},
		"a-to-z":       {RequireTotal: true, MinMutationScore: 0.3, OwnerPubkey: keyB},
	} {
		want.ForbidFalsified = true
		if got := p.For(name); got != want {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

func TestOrderOfRulesMeansNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 300 {
		rules := make([]string, 6)
		for i := range rules {
			rules[i] = fmt.Sprintf(`"names": [%q, %q], "%s": %s, %s`,
				pick("*", "a*", "*b", "a?", "?b"), pick("ab", "a?", "bb", "[ab]b", "c"),
				pick("require_total", "require_proven", "trust_on_first_publish"), pick("true", "false"),
				pick(`"owner_pubkey": "KEY_A"`, `"owner_pubkey": "KEY_B"`, `"owner_pubkey": false`,
					`"min_mutation_score": 0.5`, `"min_mutation_score": 1`, `"min_mutation_score": 0`))
		}
		before := parse(t, rules...)
		random.Shuffle(len(rules), func(i, j int) { rules[i], rules[j] = rules[j], rules[i] })
		after := parse(t, append(rules, rules[0])...)
		for _, name := range []string{"ab", "aa", "a?", "bb", "c", "d"} {
			if before.For(name) != after.For(name) {
				t.Fatalf("%s: %v\nbut %v\nunder %s", name, before.For(name), after.For(name), file(rules...))
			}
		}
	}
}

func TestRulesMarshalAsInThePolicyFile(t *testing.T) {
	want := everyRule
	want.OwnerPubkey, want.TrustOnFirstPublish = keyA, true
	fields, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	if got := parse(t, `"names": ["f"], `+strings.Trim(string(fields), "{}")).For("f"); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, requirement := range want.Describe() {
		if !bytes.Contains(fields, []byte(`"`+requirement.Rule+`"`)) {
			t.Errorf("%s is not a key of %s", requirement.Rule, fields)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(file(`"names": ["a*", "b?"], "owner_pubkey": "KEY_A", "min_mutation_score": 0.8`, `"names": ["*"], "require_total": false`), "ab")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		p, err := policy.Parse("policy.json", data)
		if err != nil {
			return
		}
		rules := p.For(name)
		if !(rules.MinMutationScore >= 0 && rules.MinMutationScore <= 1) || rules.OwnerContested && !rules.OwnerPubkey.IsZero() {
			t.Fatalf("impossible rules %#v", rules)
		}
	})
}

func manyRules() []string {
	rules := []string{`"names": ["*"], "forbid_falsified": true`}
	for i := range 5000 {
		rules = append(rules, fmt.Sprintf(`"names": ["f%d", "team%[1]d/*", "*-v%[1]d"], "require_total": true, "min_mutation_score": 0.8`, i))
	}
	return rules
}

func BenchmarkParse(b *testing.B) {
	data := file(manyRules()...)
	for b.Loop() {
		if _, err := policy.Parse("policy.json", data); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkFor(b *testing.B) {
	p := parse(b, manyRules()...)
	for b.Loop() {
		p.For("team4321/tax-v17")
	}
}

func TestARuleHoldsHoweverAccentsAreSaved(t *testing.T) {
	spellings := []string{"caf\u00e9", "cafe\u0301"}
	for _, pattern := range append(spellings, "*e\u0301", "caf[\u00e9]") {
		p, err := policy.Parse("policy.json", []byte(`{"rules": [{"names": ["`+pattern+`"], "require_total": true}]}`))
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range spellings {
			if !p.For(name).RequireTotal {
				t.Errorf("%+q does not cover %+q", pattern, name)
			}
		}
	}
}
