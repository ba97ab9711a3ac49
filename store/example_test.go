package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"oath/policy/principal"
	"oath/store"
	"oath/store/audit"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Two agents take a name under separation, and anyone can check what they did.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "store")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	check(os.WriteFile(store.PolicyFile(dir), []byte(`{"rules": [{"names": ["*"], "require_authorship_separation": true}]}`), 0o644))
	s, err := store.Create(dir, store.Options{})
	check(err)
	defer func() { check(s.Close()) }()

	as := func(label string) *store.Session {
		who, err := principal.FromToken(label)
		check(err)
		return s.As(store.Caller{Principal: who})
	}
	_, err = as("spec-agent").Propose(ctx, store.Submission{Source: `
		(defn double [] [(x Int)] Int
		  (prop halves [(x Int)] (== (/ (double x) 2) x)))`})
	check(err)
	for _, agent := range []string{"spec-agent", "body-agent"} {
		reports, err := as(agent).Implement(ctx, store.Submission{Source: `(defn double [] [(x Int)] Int (+ x x))`}, "")
		check(err)
		fmt.Println(agent, reports[0].Status, reports[0].Grounds)
	}

	view, err := s.View()
	check(err)
	explanation, err := view.Explain("double")
	check(err)
	fmt.Println(explanation.Level, explanation.Provenance.Authorship)

	report, err := audit.Run(ctx, s.Journal(), audit.Options{})
	check(err)
	fmt.Println(report.Entries, "entries,", len(report.Findings), "findings")
	// Output:
	// spec-agent blocked [require_authorship_separation]
	// body-agent accepted []
	// tested DISTINCT_PRINCIPALS_CUSTODY_UNVERIFIED
	// 4 entries, 0 findings
}

// An empty store needs no folder, and can test source in a dry run.
func ExampleEmpty() {
	s := store.Empty()
	defer func() { check(s.Close()) }()
	author, err := principal.FromAuthor("")
	check(err)
	reports, err := s.As(store.Caller{Principal: author}).Put(context.Background(), store.Submission{
		Source: `
			(defn square [] [(x Int)] Int (* x x)
			  (prop positive [(x Int)] (< 0 (square x))))`,
		PutOptions: store.PutOptions{DryRun: true},
	})
	check(err)
	fmt.Println(reports[0].Status, "at", reports[0].Props[0].Evidence())
	// Output: falsified at x = 0
}
