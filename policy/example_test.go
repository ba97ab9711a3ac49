package policy_test

import (
	"fmt"
	"log"

	"oath/policy"
)

func ExamplePolicy_For() {
	p, err := policy.Parse("policy.json", []byte(`{"rules": [
		{"names": ["*"], "require_total": true},
		{"names": ["billing/*"], "min_mutation_score": 0.8},
		{"names": ["scratch/*"], "require_total": false}
	]}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.For("billing/tax"))
	fmt.Println(p.For("scratch/collatz"))
	// Output:
	// it must be shown to terminate; its mutation score must be at least 0.8
	// no rules apply
}

func ExampleParse_typo() {
	_, err := policy.Parse("policy.json", []byte(`{"rules": [
		{"names": ["sort"], "require_prooven": true}
	]}`))
	fmt.Println(err)
	// Output:
	// policy.json: line 2: unknown key "require_prooven"; did you mean "require_proven"?
}

func ExampleDecide() {
	rules := policy.Rules{MinMutationScore: 0.8, RequireProven: true}
	facts := policy.Facts{Props: 2, Unproven: []string{"ordered"}, Score: &policy.Score{Killed: 3, Total: 5}}

	decision := policy.Decide(rules, facts)
	fmt.Println(decision.Outcome, decision.Failures[0].Rule)

	facts.Score.Waived = 1
	decision = policy.Decide(rules, facts)
	fmt.Println(decision.Outcome, decision.Reason())
	// Output:
	// block min_mutation_score
	// defer require_proven: property ordered is not proven yet; the name moves once every property is
}
