package audit_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"oath/store"
	"oath/store/audit"
	"oath/store/internal/analysis"
	"oath/store/internal/eval"
	. "oath/store/internal/storetest"
	"oath/store/internal/verify/mutate"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

func TestFindingsOnMutantsAreChecked(t *testing.T) {
	NeedSolver(t)
	// Of its survivors, "< → <=" is equivalent, and those of the literal 7000 are refuted.
	const source = `(defn f [] [(x Int)] Int (if (< x 7000) x 7000) (prop exact [(x Int)] (== (f x) (if (< x 7000) x 7000))))`
	honest := NewBench(t)
	hash := honest.Put(forger, source).Are(Accepted).Hash
	Must(honest.As(forger).Mutate(t.Context(), store.Selection{Refs: []string{"f"}}, store.BriefTimeout))
	WantEqual(t, "findings of the honest audit", len(honest.Audit(audit.Options{}).Findings), 0)
	var input, proof ledger.Finding
	for _, finding := range Must(honest.Tip().Record(hash)).Verdicts.Score.Findings {
		if finding.Refutes() {
			input = finding
		} else {
			proof = finding
		}
	}
	if input.Mutant.IsZero() || proof.Mutant.IsZero() {
		t.Fatalf("want an input and a proof, and got %v and %v", input, proof)
	}
	for want, lie := range map[string]ledger.Finding{
		"recorded as refuted":    {Mutant: proof.Mutant, Input: input.Input},
		"recorded as equivalent": {Mutant: input.Mutant, Proof: proof.Proof},
		"does not tell it":       {Mutant: input.Mutant, Input: input.Input, Prop: 5},
		"does not exist":         {Mutant: core.Hash{1}, Input: input.Input},
	} {
		b := NewBench(t)
		event := b.Submission(forger, source)
		event.Verdicts.Score.Findings = []ledger.Finding{lie}
		b.Forge(event)
		if found := b.Audit(audit.Options{}).Findings; len(found) != 1 || found[0].Fault != audit.FaultVerdict || !strings.Contains(found[0].Problem, want) {
			t.Errorf("got %v, want a verdict that is %q", found, want)
		}
	}
}

func TestAWideMatchHasFewSwapsAndMayKeepAnOldScore(t *testing.T) {
	const arms = 34
	var ctors, cases strings.Builder
	for i := range arms {
		fmt.Fprintf(&ctors, " (C%d)", i)
		fmt.Fprintf(&cases, " ((C%d) %d)", i, 10*(i+1))
	}
	source := "(defn code [] [(e E)] Int (match e" + cases.String() + ") (prop positive [(e E)] (< 0 (code e))))"
	for _, c := range []struct {
		run   func(context.Context, *eval.Program, *core.Func) (mutate.Report, error)
		swaps int
	}{{mutate.Run, arms - 1}, {mutate.RunVersion1, arms * (arms - 1) / 2}} {
		b := NewBench(t)
		data := "(data E []" + ctors.String() + ")"
		b.Put(forger, data)
		memory := syntax.NewMemory()
		report := Must(c.run(t.Context(), eval.NewProgram(memory), Must(memory.Load("", data+source))[1].Def.(*core.Func)))
		WantEqual(t, "mutants", report.Total, c.swaps+4*arms)
		event := b.Submission(forger, source)
		event.Verdicts.Score = analysis.ScoreOf(report)
		b.Forge(event)
		Must(b.As(forger).Mutate(t.Context(), store.Selection{Refs: []string{"code"}}, 0))
		WantEqual(t, "findings", len(b.Audit(audit.Options{}).Findings), 0)
	}
}
