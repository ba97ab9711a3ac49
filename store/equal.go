package store

// A spec mentions other functions by hash, so it changes when they do. This file tries to prove each
// new version equal to the old one. The spec then means what it meant, and keeps its author.

import (
	"context"
	"errors"
	"slices"
	"time"

	"oath/store/internal/defs"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// equalityBudget bounds the time in which one request may start searches for equalities.
const equalityBudget = 30 * time.Second

type equalityProver struct {
	*pipeline
	known    map[syntax.Move]bool
	deadline time.Time
	// entries becomes the new list of candidates: the old ones, each preceded by its new equalities.
	entries []*candidate
}

// equalizeSpecs looks for candidates whose spec is by another author, and differs from the bound spec
// only in the versions that it mentions. Before each, it adds an entry for every equality that it can
// show. Unless always is set, it does so only for names that require separate authors.
func (p *pipeline) equalizeSpecs(ctx context.Context, always bool) error {
	e := equalityProver{pipeline: p, known: map[syntax.Move]bool{}, deadline: time.Now().Add(equalityBudget)}
	for _, c := range p.candidates {
		if c.Text != nil && c.kind == ledger.KindPut && c.Func() != nil && !c.isLemma() {
			if separated := p.policy.For(c.Naming.Name).RequireSeparation; always || separated {
				if err := e.spec(ctx, c, separated); err != nil {
					return err
				}
			}
			p.named[c.Hash] = defs.PinsOf(c.Binding())[0]
		}
		e.entries = append(e.entries, c)
	}
	p.candidates = e.entries
	return nil
}

func (e *equalityProver) spec(ctx context.Context, c *candidate, thorough bool) error {
	name, err := e.view.state.Name(c.Naming.Name)
	if err != nil || name.Binding == nil || name.Binding.Kind != ledger.Func || e.session.caller.Principal.ActsFor(name.Binding.Spec.By) {
		return err
	}
	held, err := core.Load[*core.Func](e.view.defs, name.Binding.Hash)
	if err != nil {
		return err
	}
	moves, _ := syntax.Moves(held.Spec(), c.Func().Spec())
	_, err = e.all(ctx, moves, thorough)
	return err
}

func (e *equalityProver) all(ctx context.Context, moves []syntax.Move, thorough bool) (bool, error) {
	for _, move := range moves {
		equal, known := e.known[move]
		if !known {
			var err error
			if equal, err = e.show(ctx, move, thorough); err != nil {
				return false, err
			}
			e.known[move] = equal
		}
		if !equal {
			return false, nil
		}
	}
	return true, nil
}

// show reports whether the two functions of a move are equal, and adds the entry that records it.
// Bodies that differ only in calls to equal functions need no prover. If such calls go to functions
// that are not known to be equal, it asks the prover only if thorough is set.
func (e *equalityProver) show(ctx context.Context, move syntax.Move, thorough bool) (bool, error) {
	if equal, err := e.view.state.AllEqual([]syntax.Move{move}); equal || err != nil {
		return equal, err
	}
	fromDef, fromErr := e.view.defs.Def(move.From)
	toDef, toErr := e.view.defs.Def(move.To)
	from, _ := fromDef.(*core.Func)
	to, _ := toDef.(*core.Func)
	if from == nil || to == nil {
		return false, errors.Join(fromErr, toErr)
	}
	claim := ledger.EqualityClaim(move, from, to)
	if claim == nil {
		return false, nil
	}
	inner, alike := syntax.Moves(from.WithoutProps(), to.WithoutProps())
	equal, err := e.all(ctx, inner, thorough)
	event := &ledger.Event{Entry: ledger.Entry{Kind: ledger.KindEqual, Object: move.To, Other: move.From,
		Note: "It differs from " + move.From.Short() + " only in functions that are equal."}}
	if equal = equal && alike; !equal && err == nil && (thorough || !alike) {
		event.Note = "It is proven to return what " + move.From.Short() + " does."
		event.Payload, err = e.prove(ctx, claim)
		equal = event.Payload != nil
	}
	if equal {
		if event.Name = e.named[move.To].Name; event.Name == "" {
			event.Name = e.view.defs.Label(move.To).Name
		}
		e.entries = append(e.entries, &candidate{other: event})
	}
	return equal, err
}

// prove returns the stored form of a proof of the claim, or nil.
func (e *equalityProver) prove(ctx context.Context, claim *core.Func) ([]byte, error) {
	if time.Now().After(e.deadline) {
		return nil, nil
	}
	h, before := core.HashOf(claim), len(e.found.evidence)
	e.stage.Add(h, claim)
	if err := e.search(ctx, []core.Hash{h}); err != nil && !errors.Is(err, smt.ErrNoSolver) {
		return nil, err
	}
	found := e.found.evidence[before:]
	if i := slices.IndexFunc(found, func(e ledger.Evidence) bool { return e.Hash == h && e.Proof != nil }); i >= 0 {
		return append(found[i].Proof.Clone(), '\n'), nil
	}
	return nil, nil
}

// addOther adds an entry that submits no definition. It skips an equality that another writer has
// recorded in the meantime.
func (b *batch) addOther(event ledger.Event) error {
	if event.Kind == ledger.KindEqual {
		if known, err := b.state.AllEqual([]syntax.Move{{From: event.Other, To: event.Object}}); known || err != nil {
			return err
		}
	}
	_, err := b.add(event)
	return err
}
