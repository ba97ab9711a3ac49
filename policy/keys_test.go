package policy

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// strictValues has a demanding value for each key that does not take true.
var strictValues = map[string]string{
	"min_mutation_score": `0.5`,
	"owner_pubkey":       someKey,
	"owner_subject":      `"https://id.example#ada"`,
	"require_approval":   `{"keys": [` + someKey + `], "quorum": 1}`,
}

const someKey = `"3b6a27bcceb6a42d62a3a8d02a6f0d73653215771de243a63ac048a18b59da29"`

// A key that parses but is not enforced would protect nothing, so this names each step that a new rule lacks.
func TestEveryKeyIsEnforcedAndDocumented(t *testing.T) {
	for field := range reflect.TypeFor[clause]().Fields() {
		key := field.Tag.Get("json")
		if key == "names" {
			continue
		}
		t.Run(key, func(t *testing.T) {
			strict, listed := strictValues[key]
			if !listed {
				strict = "true"
			}
			p, err := Parse("policy.json", []byte(`{"rules": [{"names": ["*"], "`+key+`": `+strict+`}, {"names": ["exempt"], "`+key+`": false}]}`))
			if err != nil {
				t.Fatalf("the key must take false, and true or its entry in strictValues: %v", err)
			}
			if rules := p.For("f"); rules.IsZero() {
				t.Error("Policy.For does not settle it")
			} else if !slices.ContainsFunc(rules.Describe(), func(r Requirement) bool { return r.Rule == Rule(key) }) {
				t.Error("Rules.checks has no row for it")
			}
			if rules := p.For("exempt"); !rules.IsZero() {
				t.Errorf("false does not exempt a name: %v", rules)
			}
			for _, page := range []string{"../docs/policy.md", "../docs/formats/store-format.md"} {
				if text, err := os.ReadFile(page); err != nil {
					t.Error(err)
				} else if !strings.Contains(string(text), "`"+key+"`") {
					t.Errorf("%s does not mention it", page)
				}
			}
		})
	}
}
