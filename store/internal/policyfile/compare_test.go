package policyfile_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"oath/policy"
	"oath/store/internal/policyfile"
	. "oath/store/internal/storetest"
)

// Whenever one policy is called no laxer than another, it is so for every name.
func TestNoLaxerNeverAdmitsALaxerPolicy(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	patterns, names := []string{"*", "a*", "ab", "a?", "*b"}, []string{"ab", "ac", "cb", "abc", "z"}
	fields := []string{On(policy.ForbidFalsified), `"forbid_falsified": false`, On(policy.TrustOnFirstPublish), `"trust_on_first_publish": false`,
		`"min_mutation_score": 0.5`, `"min_mutation_score": 0.9`, `"min_mutation_score": false`, OwnedBy(Keyed(1)), OwnedBy(Keyed(2)), `"owner_pubkey": false`}
	rule := func() string { return Rule(patterns[random.IntN(len(patterns))], fields[random.IntN(len(fields))]) }
	admitted := 0
	for range 5000 {
		rules := []string{rule(), rule(), rule(), rule()}
		last, next := PolicyOf(rules[:random.IntN(4)]...), PolicyOf(rules[random.IntN(2):]...)
		if !policyfile.NoLaxer([]byte(next), []byte(last)) {
			continue
		}
		admitted++
		for _, name := range names {
			is, was := Must(policy.Parse("", []byte(next))).For(name), Must(policy.Parse("", []byte(last))).For(name)
			if was.ForbidFalsified && !is.ForbidFalsified || is.FalsifiedMayReplace && !was.FalsifiedMayReplace ||
				was.TrustOnFirstPublish && !is.TrustOnFirstPublish || is.OpenToGuests && !was.OpenToGuests ||
				is.MinMutationScore < was.MinMutationScore || is.OwnerPubkey != was.OwnerPubkey || is.OwnerContested != was.OwnerContested {
				t.Fatalf("%s is laxer for %s than %s", next, name, last)
			}
		}
	}
	WantEqual(t, fmt.Sprint("enough of ", admitted, " pairs"), admitted > 200, true)
}

func TestOnlyAScoreIsStricterForBeingHigher(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]bool{"min_mutation_score": true, "max_size": false} {
		stating := func(number string) []byte { return []byte(PolicyOf(Rule("*", `"`+key+`": `+number))) }
		WantEqual(t, key, policyfile.NoLaxer(stating("1"), stating("0.5")), want)
	}
}
