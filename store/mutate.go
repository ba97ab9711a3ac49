package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/internal/parallel"
	"oath/store/internal/verify/mutate"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Mutation is how well a function's properties notice changes to its code.
// Killed of Total is the language's standard score.
type Mutation struct {
	Name string    `json:"name"`
	Hash core.Hash `json:"hash"`
	policy.Score
	// Indirect says that the body has no mutants of its own, so that these are
	// mutants of its callees and constant bodies.
	Indirect bool `json:"indirect,omitzero"`
	// Untested counts the mutants beyond the budget, which count as survivors.
	Untested  int        `json:"untested,omitzero"`
	Survivors []Survivor `json:"survivors"`
	// Warning says why the score means nothing, if it does.
	Warning string `json:"warning,omitempty"`
}

// Survivor is a mutant that no property notices on the standard cases.
type Survivor struct {
	ledger.Survivor
	// Refuted says that it breaks a property at another input, and Equivalent that it
	// is proven to compute the same function.
	Refuted    bool `json:"refuted,omitzero"`
	Equivalent bool `json:"equivalent,omitzero"`
	// Only Mutate gives the rest. Waiver is the reason of a waiver that counts.
	Diff           string `json:"diff,omitempty"`
	Counterexample string `json:"counterexample,omitempty"`
	Waiver         string `json:"waiver,omitempty"`
}

func survivorsOf(score *ledger.Score) []Survivor {
	survivors, settled := make([]Survivor, len(score.Survivors)), score.Settled()
	for i, survivor := range score.Survivors {
		finding, found := settled[survivor.Hash]
		survivors[i] = Survivor{Survivor: survivor, Refuted: finding.Refutes(), Equivalent: found && !finding.Refutes()}
	}
	return survivors
}

// lacksScore reports whether the rules ask for a score that a function's verdicts do not show.
func lacksScore(verdicts *ledger.Verdicts, rules policy.Rules) bool {
	return verdicts != nil && rules.NeedsScore() && (verdicts.Score == nil || !verdicts.Score.Tally(nil).Meets(rules.MinMutationScore))
}

// maxShownSurvivors bounds the survivors of one function that get a diff.
const maxShownSurvivors = 50

// Mutate scores functions and records the scores. Unless limit is 0, it also examines each survivor:
// it looks for an input at which the mutant breaks a property, and for up to limit tries to prove that
// the mutant is equivalent.
func (s *Session) Mutate(ctx context.Context, sel Selection, limit time.Duration) ([]Mutation, error) {
	return examineEach(ctx, s, sel, func(ctx context.Context, view *View, stored storedFunc) (Mutation, verdictChange, error) {
		f, engine := stored.text.Func(), s.store.engine
		report, err := engine.Mutate(ctx, f)
		if err != nil {
			return Mutation{}, verdictChange{}, err
		}
		scored := *stored.Record.Verdicts
		if scored.Score = analysis.ScoreOf(report); stored.Record.Verdicts.Score != nil {
			scored.Score = scored.Score.With(stored.Record.Verdicts.Score.Findings)
		}
		if limit > 0 && len(f.Props) > 0 && scored.Level() != ledger.Falsified {
			if scored.Score, err = engine.Examine(ctx, view.defs, f, report, scored.Score, limit, limit > BriefTimeout); err != nil {
				return Mutation{}, verdictChange{}, err
			}
		}
		updated := stored.changeTo(&scored, fmt.Sprintf("%d/%d mutants killed.", report.Killed, report.Total))
		stored.Record.Verdicts = &scored
		mutation, err := view.describeMutation(ctx, stored, report)
		return mutation, updated, err
	})
}

func (v *View) describeMutation(ctx context.Context, stored storedFunc, report mutate.Report) (Mutation, error) {
	waived, err := v.countedWaivers(stored.Version)
	if err != nil {
		return Mutation{}, err
	}
	score := stored.Record.Verdicts.Score
	m := Mutation{Name: stored.Name.Name, Hash: stored.Hash, Score: score.Tally(waived), Indirect: report.Indirect, Untested: report.Untested, Survivors: survivorsOf(score)}
	survivors := slices.DeleteFunc(report.Mutants, func(mutant mutate.Mutant) bool { return mutant.KilledBy >= 0 })
	settled := score.Settled()
	shown := survivorsToDiff(survivors, waived, settled)
	switch {
	case len(stored.text.Func().Props) == 0:
		m.Warning, shown = "it has no properties, so every mutant survives", nil
	case stored.Record.Verdicts.Level() == ledger.Falsified:
		m.Warning = "it is falsified, so a mutant may be killed by a fault that it only inherits"
	}
	err = parallel.Each(ctx, survivors, func(ctx context.Context, i int, mutant mutate.Mutant) (err error) {
		survivor := &m.Survivors[i]
		if survivor.Waiver = waived[mutant.Hash].Reason; !shown[i] {
			return nil
		}
		target := stored.text
		if mutant.Target != stored.Hash {
			if target, err = v.defs.ReadHash(mutant.Target); err != nil {
				return err
			}
		}
		if survivor.Diff, err = v.mutantDiff(target, mutant.Def); err == nil && survivor.Refuted {
			survivor.Counterexample, err = v.refutation(ctx, stored.text, mutant, settled[mutant.Hash])
		}
		return err
	})
	return m, err
}

// refutation says which property a mutant breaks, and where.
func (v *View) refutation(ctx context.Context, text *defs.Text, mutant mutate.Mutant, finding ledger.Finding) (string, error) {
	values, err := v.store.engine.Witness(ctx, v.defs, text, mutant, finding)
	if err != nil {
		return "", err
	}
	return "breaks " + text.Naming.Props[finding.Prop] + " at " + strings.Join(values, ", "), nil
}

// survivorsToDiff picks the survivors that are shown with a diff, those that are neither refuted nor
// equivalent first. A string literal has three mutants for each character, which would crowd out the
// rest, so only one of each literal is shown.
func survivorsToDiff(survivors []mutate.Mutant, waived map[core.Hash]ledger.Waiver, settled map[core.Hash]ledger.Finding) map[int]bool {
	shown, literals := map[int]bool{}, map[*core.Ctor]bool{}
	for _, wanted := range []bool{false, true} {
		for i, mutant := range survivors {
			_, isWaived := waived[mutant.Hash]
			if _, isSettled := settled[mutant.Hash]; isSettled == wanted && len(shown) < maxShownSurvivors && !isWaived && !literals[mutant.Literal] {
				shown[i], literals[mutant.Literal] = true, mutant.Literal != nil
			}
		}
	}
	return shown
}

// countedWaivers returns, by mutant, the waivers that add to the score.
func (v *View) countedWaivers(ver *history.Version) (map[core.Hash]ledger.Waiver, error) {
	if len(ver.Record.Waivers) == 0 {
		return nil, nil
	}
	inForce, err := v.Policy()
	if err != nil {
		return nil, err
	}
	binding, err := v.state.BindingOf(ver)
	if err != nil {
		return nil, err
	}
	_, waivers, err := v.strength(inForce.For(ver.Name.Name), ver, *binding)
	counted := map[core.Hash]ledger.Waiver{}
	for _, waiver := range waivers {
		if waiver.Counts {
			counted[waiver.Mutant] = waiver.Waiver
		}
	}
	return counted, err
}

func (v *View) mutantDiff(original *defs.Text, mutant *core.Func) (string, error) {
	written := original.WrittenFunc().WithoutProps()
	before, err := v.defs.Printer(original).Def(written, original.Naming)
	if err != nil {
		return "", err
	}
	after, err := v.defs.Printer(original).Def(original.Names.Like(written, mutant.WithoutProps()), original.Naming)
	return plaintext.Diff(before, after, 1), err
}
