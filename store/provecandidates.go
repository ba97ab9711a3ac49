package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"oath/policy"
	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/internal/verify/proof"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// This file proves a pipeline's candidates before they are journaled, and predicts the outcome of each.

// findings are the proofs and counterexamples that a pipeline has found and checked.
type findings struct {
	lib      ledger.Library
	evidence []ledger.Evidence
}

func (f *findings) add(evidence ...ledger.Evidence) error {
	f.evidence = append(f.evidence, evidence...)
	return f.lib.Offer(evidence)
}

// search adds what the prover finds of some staged functions.
func (p *pipeline) search(ctx context.Context, targets []core.Hash) error {
	found, err := p.view.store.engine.Collect(ctx, p.view.defs, p.found.lib, targets, search.Options{Lemmas: analysis.LemmasFor(p.view.defs, p.session.caller.Principal, p.stagedLemmas)}, nil)
	return errors.Join(err, p.found.add(found...))
}

// proveCandidates tests the candidates, and then proves those whose policy requires it or whose
// previous version had proofs. It first replays the previous version's proofs, and searches only where
// that is not enough. Without a solver, the candidates stay tested.
func (p *pipeline) proveCandidates(ctx context.Context) error {
	if err := p.analyze(ctx, p.candidates); err != nil {
		return err
	}
	p.groupLemmas()
	replay, successors := p.view.store.engine.Replayer(p.found.lib), map[string]string{}
	var targets []core.Hash
	for _, c := range p.candidates {
		if c.Text == nil || c.verdicts == nil {
			continue
		}
		earlier, err := p.earlierProofs(c, successors)
		if err != nil {
			return err
		}
		if c.verdicts.Level() == ledger.Falsified {
			continue
		}
		lost := false
		for _, evidence := range earlier {
			// The library is the only way to hand the replayer a proof.
			err := p.found.lib.Offer([]ledger.Evidence{evidence})
			if err == nil {
				evidence.Proof, err = replay(ctx, evidence)
			}
			switch {
			case err == nil:
				p.found.evidence = append(p.found.evidence, evidence)
			case errors.Is(err, proof.ErrInvalid), errors.Is(err, proof.ErrObsolete), errors.Is(err, smt.ErrNoSolver):
				p.found.lib.Withdraw(evidence)
				lost = true
			default:
				return err
			}
		}
		if lost || p.policy.For(c.Naming.Name).RequireProven && len(earlier) < len(c.verdicts.Props) {
			targets = append(targets, c.Hash)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	err := p.search(ctx, targets)
	if p.noSolver = errors.Is(err, smt.ErrNoSolver); p.noSolver {
		return nil
	}
	return err
}

var hashInProof = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[0-9a-f]{64}`) })

// earlierProofs returns the proofs of the version that c's name holds, with each old hash replaced by
// its successor. Most such proofs still hold, and replaying one is much faster than a search.
func (p *pipeline) earlierProofs(c *candidate, successors map[string]string) (proofs []ledger.Evidence, err error) {
	name, err := p.view.state.Name(c.Naming.Name)
	if err != nil || name.Binding == nil {
		return nil, err
	}
	held, err := p.view.defs.Def(name.Binding.Hash)
	if err != nil {
		return nil, err
	}
	moves, _ := syntax.Moves(held, c.Def)
	for _, move := range moves {
		successors[move.From.String()] = move.To.String()
	}
	successors[name.Binding.Hash.String()] = c.Hash.String()
	if proofs, err = p.view.state.Proofs(name.Binding.Hash, held); err != nil {
		return nil, err
	}
	proofs = slices.DeleteFunc(proofs, func(e ledger.Evidence) bool {
		return e.Prop >= len(c.verdicts.Props) || c.verdicts.Props[e.Prop].Kind == core.Test
	})
	for i := range proofs {
		proofs[i].Hash = c.Hash
		proofs[i].Proof = hashInProof().ReplaceAllFunc(proofs[i].Proof, func(h []byte) []byte {
			if next := successors[string(h)]; next != "" {
				return []byte(next)
			}
			return h
		})
	}
	return proofs, nil
}

// attachFindings gives the candidates what has been found about them.
func (p *pipeline) attachFindings(ctx context.Context) error {
	if len(p.found.evidence) == 0 {
		return nil
	}
	byHash := map[core.Hash][]*candidate{}
	for _, c := range p.candidates {
		if c.Text != nil && c.kind == ledger.KindPut {
			byHash[c.Hash], p.named[c.Hash] = append(byHash[c.Hash], c), defs.PinsOf(c.Binding())[0]
		}
	}
	for _, evidence := range p.found.evidence {
		for _, c := range byHash[evidence.Hash] {
			if evidence.Input == nil || c.verdicts == nil {
				continue
			}
			verdict, err := p.view.store.engine.Refute(ctx, p.view.defs, c.Text, evidence.Prop, *evidence.Input)
			if err != nil {
				return err
			}
			verdict.Passed = c.verdicts.Props[evidence.Prop].Passed
			c.verdicts.Props[evidence.Prop] = verdict
		}
	}
	wanted, stored, err := p.newProofs(p.found.evidence)
	if err != nil {
		return err
	}
	if err := p.addProofs(ctx, wanted, stored); err != nil {
		return err
	}
	p.placeLateProofs()
	return nil
}

// decideDry decides every candidate in a scratch copy of the store. A candidate that is blocked or
// pending is then bound there all the same, so that its failure does not hide how the later ones do.
func (p *pipeline) decideDry() (reports []Report, err error) {
	q, unsigned := *p, p.session.caller
	unsigned.Signer = nil
	q.session, q.blocked = p.session.store.As(unsigned), maps.Clone(p.blocked)
	q.opts.DryRun = true
	scratch := q.session.scratch(p.view, p.policy)
	for _, c := range p.candidates {
		decided, err := q.decideAll(scratch, []*candidate{c})
		stopped := len(decided) > 0 && (decided[0].Status == ledger.StatusBlocked || decided[0].Status == ledger.StatusPending)
		if stopped {
			p.blockUnproven(&decided[0])
		}
		if err == nil && (stopped || c.provisional && c.entry != nil && c.entry.Status == ledger.StatusBlocked) {
			forced := *cmp.Or(c.settles, c)
			scratch.policy = nil
			_, err = q.decide(scratch, &forced)
			scratch.policy = p.policy
		}
		if reports = append(reports, decided...); err != nil {
			return nil, err
		}
		if c.Text != nil && hasStatus(decided, ledger.StatusRejected) {
			break // Its object is not stored, so nothing that uses it can be decided.
		}
	}
	return reports, nil
}

// blockUnproven changes a report to blocked if its name requires proofs that the search did not find.
func (p *pipeline) blockUnproven(report *Report) {
	var unproven []string
	for _, prop := range report.Props {
		if prop.Status == ledger.Falsified {
			return
		} else if prop.Status != ledger.Proven && prop.Kind != core.Test {
			unproven = append(unproven, prop.Name)
		}
	}
	if len(unproven) == 0 || !p.policy.For(report.Name).RequireProven {
		return
	}
	failure := policy.Failure{Rule: policy.RequireProven, Reason: "not proven within the budget: " + strings.Join(unproven, ", ") + "; add the missing lemma"}
	if p.noSolver {
		failure.Reason = "nothing could be proven: " + smt.ErrNoSolver.Error()
	}
	if !slices.Contains(report.Grounds, failure.Rule) {
		report.Grounds = append(report.Grounds, failure.Rule)
	}
	report.Status, report.Error = ledger.StatusBlocked, strings.TrimSpace(report.Error+"\n"+failure.String())
}
