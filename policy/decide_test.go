package policy_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"oath/policy"
	"oath/policy/principal"
)

var (
	everyRule = policy.Rules{RequireSeparation: true, RequireTotal: true, ForbidFalsified: true, MinMutationScore: 0.8, RequireProven: true}

	signerA, signerB = principal.FromKey(keyA), principal.FromKey(keyB)
	delegateOfA      = principal.Grant{Issuer: keyA, Label: "agent"}.Principal()
	ciToken          = principal.Principal{Name: "ci", Auth: principal.ByToken}
	ciClaimed        = principal.Principal{Name: "ci", Auth: principal.Local}
	anonymous        = principal.Principal{Name: principal.Unattributed, Auth: principal.Local}
)

func failedRules(d policy.Decision) []policy.Rule {
	var rules []policy.Rule
	for _, failure := range d.Failures {
		rules = append(rules, failure.Rule)
	}
	return rules
}

func TestDecide(t *testing.T) {
	type (
		facts = policy.Facts
		rules = []policy.Rule
	)
	const (
		separation, total, falsified = policy.RequireSeparation, policy.RequireTotal, policy.ForbidFalsified
		score, proven                = policy.MinMutationScore, policy.RequireProven
	)
	p := []string{"p"}
	for _, test := range []struct {
		name    string
		change  func(*facts)
		outcome policy.Outcome
		failed  rules
		says    string
	}{
		{"all is well", func(*facts) {}, policy.Allow, nil, ""},
		{"one author", func(f *facts) { f.BodyAuthor = signerA }, policy.Block, rules{separation}, "propose"},
		{"a key and its own token", func(f *facts) { f.BodyAuthor = delegateOfA }, policy.Block, rules{separation}, "same principal"},
		{"one label two ways", func(f *facts) { f.SpecAuthor, f.BodyAuthor = ciToken, ciClaimed }, policy.Block, rules{separation}, "same principal"},
		{"unattributed spec", func(f *facts) { f.SpecAuthor = anonymous }, policy.Block, rules{separation}, "spec has no named author"},
		{"no body author", func(f *facts) { f.BodyAuthor = principal.Principal{} }, policy.Block, rules{separation}, "body has no named author"},
		{"may not terminate", func(f *facts) { f.Total = false }, policy.Block, rules{total}, "termination"},
		{"falsified", func(f *facts) { f.Falsified = p }, policy.Block, rules{falsified, proven}, "property p is falsified"},
		{"unproven", func(f *facts) { f.Unproven = p }, policy.Defer, rules{proven}, "property p is not proven yet"},
		{"indeterminate", func(f *facts) { f.Indeterminate, f.Unproven = p, p }, policy.Defer, rules{proven}, "property p is not"},
		{"unproven and blocked", func(f *facts) { f.Unproven, f.Total = p, false }, policy.Block, rules{total}, ""},
		{"unscored", func(f *facts) { f.Score = nil }, policy.Block, rules{score}, "not been scored"},
		{"no mutants", func(f *facts) { f.Score = &policy.Score{} }, policy.Block, rules{score}, "no mutants"},
		{"weak", func(f *facts) { f.Score = &policy.Score{Killed: 4, Waived: 1, Total: 9} }, policy.Block, rules{score}, "at least 3 more"},
		{"no properties", func(f *facts) { f.Props = 0 }, policy.Block, rules{separation, score, proven}, "no properties"},
		{"new data", func(f *facts) { *f = facts{IsData: true} }, policy.Allow, nil, ""},
		{"data for a function", func(f *facts) { f.IsData, f.ReplacesFunc = true, true }, policy.Block, rules{separation, total, falsified, score, proven}, "datatype"},
		{"hostile names", func(f *facts) { f.Falsified = slices.Repeat([]string{"\x1b"}, 20) }, policy.Block, rules{falsified, proven}, `\x1b and 12 more`},
	} {
		t.Run(test.name, func(t *testing.T) {
			f := facts{SpecAuthor: signerA, BodyAuthor: signerB, Total: true, Props: 2, Score: &policy.Score{Killed: 3, Waived: 1, Total: 5}}
			test.change(&f)
			d := policy.Decide(everyRule, f)
			if d.Outcome != test.outcome || !slices.Equal(failedRules(d), test.failed) || !strings.Contains(d.Reason(), test.says) {
				t.Errorf("got %v\nwant %s by %v, saying %q", d, test.outcome, test.failed, test.says)
			}
			if d := policy.Decide(policy.Rules{}, f); d.Outcome != policy.Allow {
				t.Errorf("with no rules: %v", d)
			}
		})
	}
}

func TestIndeterminateBlocksWhenNoProofWillBeTried(t *testing.T) {
	d := policy.Decide(policy.Rules{ForbidFalsified: true}, policy.Facts{Props: 1, Indeterminate: []string{"p"}})
	if d.Outcome != policy.Block || !strings.Contains(d.Reason(), "forbid_falsified: property p is indeterminate") {
		t.Errorf("got %v", d)
	}
}

func TestScoreAgreesWithExactArithmetic(t *testing.T) {
	for percent := range 101 {
		floor := parse(t, `"names": ["f"], "min_mutation_score": `+strconv.Itoa(percent)+"e-2").For("f").MinMutationScore
		for total := 1; total <= 200; total++ {
			for killed := range total + 1 {
				if (policy.Score{Killed: killed, Total: total}).Meets(floor) != (100*killed >= percent*total) {
					t.Fatalf("%d/%d is misjudged against %v", killed, total, floor)
				}
			}
		}
	}
}

func TestOwnership(t *testing.T) {
	var (
		nobody    principal.Principal
		reserved  = policy.Rules{OwnerPubkey: keyA, TrustOnFirstPublish: true}
		firstOwns = policy.Rules{TrustOnFirstPublish: true}
		importedA = principal.FromImport(keyA.String())
		labelledA = principal.Principal{Name: keyA.String(), Auth: principal.ByToken}
	)
	for _, test := range []struct {
		rules                  policy.Rules
		submitter, firstBinder principal.Principal
		allowed                bool
	}{
		{policy.Rules{}, signerB, signerA, true},
		{reserved, signerA, signerB, true},
		{reserved, signerB, signerB, false},
		{reserved, signerB, nobody, false},
		{reserved, delegateOfA, nobody, false},
		{reserved, labelledA, nobody, false},
		{reserved, importedA, nobody, false},
		{policy.Rules{OwnerContested: true}, signerA, signerA, false},
		{firstOwns, signerB, nobody, true},
		{firstOwns, signerA, signerA, true},
		{firstOwns, signerB, signerA, false},
		{firstOwns, delegateOfA, signerA, true},
		{firstOwns, signerA, delegateOfA, true},
		{firstOwns, labelledA, signerA, false},
		{firstOwns, importedA, signerA, false},
		{firstOwns, signerA, importedA, true},
		{firstOwns, ciToken, ciToken, true},
		{firstOwns, ciClaimed, ciToken, false},
		{firstOwns, signerA, anonymous, false},
		{firstOwns, nobody, signerA, false},
	} {
		write := policy.MayWrite(test.rules, policy.Facts{Submitter: test.submitter, FirstBinder: test.firstBinder})
		bind := policy.Decide(test.rules, policy.Facts{Submitter: test.submitter, FirstBinder: test.firstBinder, IsData: true})
		if (write.Outcome == policy.Allow) != test.allowed || bind.Reason() != write.Reason() {
			t.Errorf("%v after %v, where %v: MayWrite gives %v, Decide %v", test.submitter, test.firstBinder, test.rules, write, bind)
		}
	}
}

func TestSeparationDiscountsTheBodyAuthorsWaivers(t *testing.T) {
	for by, counts := range map[principal.Principal]bool{signerA: false, delegateOfA: false, anonymous: false, signerB: true} {
		if everyRule.CountsWaiver(by, signerA) != counts || !(policy.Rules{}).CountsWaiver(by, signerA) {
			t.Errorf("a waiver by %v is miscounted", by)
		}
	}
}

func TestAFalsePropertyEarnsNoScore(t *testing.T) {
	facts := policy.Facts{Submitter: signerA, Props: 1, Falsified: []string{"p"}, Score: &policy.Score{Killed: 5, Total: 5}}
	if d := policy.Decide(policy.Rules{MinMutationScore: 0.8}, facts); d.Outcome != policy.Block {
		t.Errorf("got %v, want a block", d)
	}
}
