package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"oath/policy/principal"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/proptest"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// DefaultTimeout is the prover's budget for one property.
const DefaultTimeout = search.DefaultTimeout

// ProveOptions bound a proof search.
type ProveOptions struct {
	// Timeout is for each property. Zero means DefaultTimeout.
	Timeout time.Duration
	// Progress, if not nil, is called as the search for each property ends, including the properties of dependencies.
	Progress func(name string, outcome ProofOutcome)

	// Author is who wants the proofs, and so whose lemmas come first. The default is the caller.
	Author principal.Principal
}

// Proofs is the result of the search on one function.
type Proofs struct {
	Name  string         `json:"name"`
	Hash  core.Hash      `json:"hash"`
	Level ledger.Level   `json:"level"`
	Props []ProofOutcome `json:"props"`
	// Lemmas are the first few that would serve an unproven property, and are not proven themselves.
	Lemmas []ProofOutcome `json:"unproven_lemmas,omitempty"`
}

// Unproven is the outcome of a property that is neither proven nor falsified.
const Unproven ledger.Level = "unproven"

// ProofOutcome is the result of the search on one property.
type ProofOutcome struct {
	Name string `json:"name"`
	// Outcome is ledger.Proven, ledger.Falsified or Unproven.
	Outcome        ledger.Level   `json:"outcome"`
	Scope          proptest.Scope `json:"scope,omitempty"`
	Counterexample string         `json:"counterexample,omitempty"`
	// Stuck is a lemma that states the subgoal at which the search ended.
	Stuck string `json:"stuck,omitempty"`
	// Reason says why the search could not go on, if it did not just run out of ideas or time.
	Reason string `json:"reason,omitempty"`
}

// searchEnd says why a search ended without a result, as the fields Stuck and Reason of ProofOutcome do.
type searchEnd struct{ stuck, reason string }

func proofOutcome(text *defs.Text, index int, verdicts *ledger.Verdicts, at searchEnd) ProofOutcome {
	prop := describe.PropertyOf(text, index, verdicts.Props[index])
	switch prop.Status {
	case ledger.Proven:
		return ProofOutcome{Name: prop.Name, Outcome: ledger.Proven, Scope: prop.Scope}
	case ledger.Falsified:
		return ProofOutcome{Name: prop.Name, Outcome: ledger.Falsified, Counterexample: prop.Evidence()}
	default:
		if prop.Kind == core.Returns && at.reason == "" {
			if at.reason = describe.PassedPrecondition(text); at.reason != "" {
				at.stuck = "" // It would ask for a lemma that is false.
			}
		}
		if at.reason == "" && !verdicts.Termination.Total() && core.LemmaOf(text.Def) == nil {
			at.reason = "its function is not known to terminate, which a lemma that claims (returns call), with (decreases number), may show"
		}
		if at == (searchEnd{}) {
			at.reason = "no subgoal was reached; allow more time, or restate it as a lemma with hints, and with any precondition as a premise"
		}
		return ProofOutcome{Name: prop.Name, Outcome: Unproven, Scope: prop.Scope, Stuck: at.stuck, Reason: at.reason}
	}
}

// recordEvery is how often proofs are journaled during a search, so that a killed process loses little.
const recordEvery = 2 * time.Second

// Prove searches for proofs and counterexamples, and records them as it goes.
// If ctx ends or the solver fails, it returns what it has found with the error.
func (s *Session) Prove(ctx context.Context, sel Selection, opts ProveOptions) ([]Proofs, error) {
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	s, opts.Author = s.recordingSession(view), cmp.Or(opts.Author, s.caller.Principal)
	funcs, err := view.selected(ctx, sel)
	if err != nil {
		return nil, err
	}
	found := view.newProverResults(funcs...)
	if err := found.measureScopes(ctx); err != nil {
		return nil, err
	}
	// A proof cannot be replayed without its lemmas. So if the caller may write any of the names, all
	// results are recorded, even those about other names.
	inScope := slices.ContainsFunc(funcs, func(stored storedFunc) bool { return s.covers(stored.Name.Name) })
	keep := func() error {
		if !inScope {
			s.skips(errors.New("the token's scope includes none of these names"))
			return nil
		}
		return s.record(context.WithoutCancel(ctx), found.takeChanges())
	}
	searched, recorded := make(chan struct{}), make(chan error)
	go func() { recorded <- repeatUntil(searched, recordEvery, keep) }()
	err = found.search(ctx, funcs, opts)
	close(searched)
	err = errors.Join(err, <-recorded)

	results := make([]Proofs, len(funcs))
	for i, stored := range funcs {
		fn := found.functions[stored.Hash]
		results[i] = Proofs{Name: stored.Name.Name, Hash: stored.Hash, Level: fn.verdicts.Level()}
		for prop, verdict := range fn.verdicts.Props {
			if verdict.Kind == core.Test && verdict.Level() != ledger.Falsified {
				continue
			}
			results[i].Props = append(results[i].Props, proofOutcome(stored.text, prop, fn.verdicts, fn.stuck[prop]))
		}
		if err == nil && slices.ContainsFunc(results[i].Props, func(p ProofOutcome) bool { return p.Outcome == Unproven }) {
			results[i].Lemmas, err = found.unprovenLemmas(stored.Hash, funcs, opts.Author)
		}
	}
	return results, err
}

const maxUnprovenLemmas = 8

// unprovenLemmas returns how the search ended on the lemmas that serve h, apart from those that are reported anyway.
func (r *proverResults) unprovenLemmas(h core.Hash, reported []storedFunc, author principal.Principal) (outcomes []ProofOutcome, err error) {
	serving, err := analysis.LemmasFor(r.view.defs, author, nil)(h)
	for _, lemma := range serving.Own {
		if r.verdicts(lemma).Weakest() == ledger.Proven || slices.ContainsFunc(reported, func(f storedFunc) bool { return f.Hash == lemma }) {
			continue
		}
		fn, err := r.function(lemma)
		if err != nil || len(outcomes) == maxUnprovenLemmas {
			return outcomes, err
		}
		outcome := proofOutcome(fn.text, 0, fn.verdicts, fn.stuck[0])
		outcome.Name = fn.text.Naming.Name
		outcomes = append(outcomes, outcome)
	}
	return outcomes, err
}

// repeatUntil calls work at intervals and once more when done is closed.
func repeatUntil(done <-chan struct{}, interval time.Duration, work func() error) (err error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			err = errors.Join(err, work())
		case <-done:
			return errors.Join(err, work())
		}
	}
}

// BriefTimeout is enough time for the prover to settle an easy claim.
const BriefTimeout = search.BriefTimeout

// subgoal returns the source of a lemma that would help to prove a property. That is the subgoal at
// which the search got stuck, if its names still mean in this store what the search meant by them.
// Otherwise it is the property itself, as its author wrote it, or "" if no lemma says that.
func (v *View) subgoal(text *defs.Text, prop int, found string) string {
	name := text.Naming.Name + "-" + text.Naming.Props[prop]
	if core.LemmaOf(text.Def) != nil {
		name = text.Naming.Name
	}
	name = v.unusedName(name + "-step")
	if found = strings.Replace(found, search.Subgoal, name, 1); found != "" && v.elaboratesAfter(text, found) {
		return found
	}
	if own := syntax.AsLemma(text.Source.Text, prop, name); own != "" && v.elaboratesAfter(text, own) {
		return own
	}
	return ""
}

// unusedName numbers a subgoal's name if need be, so that putting it replaces nothing.
func (v *View) unusedName(stem string) string {
	if ledger.CheckName(stem+"-100") != nil {
		stem = search.Subgoal
	}
	name := stem
	for i := 2; i <= 100; i++ {
		if record, err := v.state.Name(name); err != nil || record.Binding == nil {
			break
		}
		name = stem + "-" + strconv.Itoa(i)
	}
	return name
}

// elaboratesAfter reports whether lemma elaborates when it is placed after the definition, and whether
// each name in it still refers to the version that the definition depends on.
func (v *View) elaboratesAfter(text *defs.Text, lemma string) bool {
	submission, err := syntax.Read("", text.Source.Text+"\n"+lemma)
	if err != nil {
		return false
	}
	if again, err := submission.Next(v.defs); err != nil || again.Hash != text.Hash {
		return true // What it uses is pending or has moved, so only its own file could tell.
	}
	read, err := submission.Next(v.defs)
	if err != nil {
		return false
	}
	// A name has moved if it now holds something else than what was first put under it.
	moved := false
	err = logic.Dependencies(v.defs, []core.Hash{text.Hash}, func(h core.Hash, _ core.Def) error {
		name := text.Label(h).Name
		moved = moved || slices.ContainsFunc(read.Uses, func(use syntax.Binding) bool {
			return use.Name == name && use.Hash != h && !slices.Contains(core.Deps(text.Def), use.Hash) && use.Hash != text.Hash
		})
		return nil
	})
	return err == nil && !moved
}
