package proptest

import (
	"cmp"
	"context"
	"slices"

	"oath/store/internal/eval"
	"oath/store/internal/verify/internal/batch"
	"oath/store/lang/core"
)

// A true property says something of its function only if some other function
// would make it false. A witness to that is an input at which the property
// holds, and becomes false once the function's result is changed at the
// arguments of one call. How a premise is spelled plays no part. A property is
// general if it has several witnesses, each at arguments that no earlier
// witness passed to the function, so a fixed list of examples counts as one.
const (
	// GeneralWitnesses is how many witnesses make a property general.
	GeneralWitnesses = 5
	// A function that has at most fewArguments possible arguments needs only two.
	fewArguments = 256

	standardAllowance = 64 * eval.MaxFuel // for seeking witnesses among the standard cases
	probeEffort       = 3                 // the least effort of a second pass that seeks witnesses
	probeRuns         = 4                 // about how many runs such a pass makes of each input
	triesOfSuggested  = 8                 // each with other results in place of the function's
)

// measureScopes sets the scope of each property that is not falsified. It has a
// budget of its own, so that it cannot change an outcome.
func (s *suite) measureScopes(ctx context.Context, results []Result) error {
	done, err := batch.Run(len(results), s.budget, func(i int, meter *batch.Meter) (err error) {
		if results[i].Outcome != Falsified && s.props[i].Kind() != core.Returns {
			results[i].Scope, err = s.scope(ctx, i, results[i].Outcome, meter.Spend)
		}
		return err
	})
	for i := done; i < len(results); i++ {
		if results[i].Outcome != Falsified && s.props[i].Kind() != core.Returns {
			results[i].Scope = Vacuous
		}
	}
	if err != nil {
		return err
	}
	return s.joinExamples(ctx, results)
}

func (s *suite) scope(ctx context.Context, index int, outcome Outcome, spend func(int64) bool) (Scope, error) {
	prop := s.props[index]
	mentions := core.MentionsSelf(prop.Body)
	if len(prop.Binders) == 0 && mentions && outcome == Indeterminate {
		return Example, nil // it is too costly to run even once
	}
	if met, err := s.premisesMet(ctx, index, spend); !met {
		return Vacuous, err
	}
	if !mentions {
		return Lemma, nil
	}
	prop, err := s.withoutUnmetClaims(ctx, index, spend)
	if err != nil || !core.MentionsSelf(prop.Body) {
		return Vacuous, err
	}
	p, err := s.newProbe(ctx, index, prop, spend)
	if err != nil {
		return Vacuous, err
	}
	defer p.close()
	enough := p.witnessesNeeded()
	if p.wanted = enough; !usesVariable(s.program, prop) {
		p.wanted = 1
	} else if enough == GeneralWitnesses {
		p.stop(p.listConstants(ctx, prop.Body))
	} else {
		p.placed = map[placedCall]bool{}
	}
	switch p.search(); p.found {
	case 0:
		return Vacuous, p.err
	case enough:
		return General, p.err
	}
	if p.err == nil && p.isRoundTrip() {
		return General, p.err
	}
	return Example, p.err
}

// premisesMet reports whether some input gets past the property's guards. It
// tells what witnesses cannot: that a premise about the function's own result
// is never met, though another function could meet it.
func (s *suite) premisesMet(ctx context.Context, index int, spend func(int64) bool) (bool, error) {
	prop, guards := s.props[index], asGuards{src: s.program}
	reaches, guarded := reachesClaim(guards.claim(prop.Claim()))
	if guards.err != nil || !guarded && len(prop.Binders) == 0 {
		return guards.err == nil, guards.err
	}
	return s.holdsSomewhere(ctx, index, reaches, spend)
}

// withoutUnmetClaims returns a property, less the claims that no input reaches.
func (s *suite) withoutUnmetClaims(ctx context.Context, index int, spend func(int64) bool) (prop core.Prop, err error) {
	p := pruner{guards: asGuards{src: s.program}, holds: func(t core.Term) (holds bool) {
		if err == nil {
			holds, err = s.holdsSomewhere(ctx, index, t, spend)
		}
		return holds
	}}
	prop = s.props[index]
	if body := p.prune(p.guards.claim(prop.Body), func(t core.Term) core.Term { return t }, false); p.pruned > 0 {
		prop.Body = body
	}
	return prop, cmp.Or(err, p.guards.err)
}

// holdsSomewhere reports whether some input of a property makes t true.
func (s *suite) holdsSomewhere(ctx context.Context, index int, t core.Term, spend func(int64) bool) (bool, error) {
	p, err := s.newProbe(ctx, index, core.Prop{Binders: s.props[index].Binders, Body: t}, spend)
	if err != nil {
		return false, err
	}
	defer p.close()
	p.wanted, p.unchanged = 1, true
	p.search()
	return p.found > 0, p.err
}

// search looks for witnesses among the suggested inputs and the standard cases,
// and then with second passes for as long as each finds a new one.
func (p *probe) search() {
	for c := 0; c < triesOfSuggested*len(p.suggested) && p.searching(); c++ {
		input := make([]eval.Value, len(p.gen.binders))
		p.gen.nodes, p.gen.err = 0, nil
		for i := copy(input, p.suggested[c%len(p.suggested)]); i < len(input); i++ {
			input[i] = p.gen.value(p.gen.binders[i], 1+c%4)
		}
		if p.gen.err == nil {
			p.try(input, eval.MaxFuel)
		}
	}
	fuel, unfinished := int64(eval.MaxFuel), 0
	for c := 0; c < Cases && p.searching() && p.cost < standardAllowance && unfinished <= 4*maxUnfinished; c++ {
		if input, err := p.standardInput(c); err == nil && p.try(input, fuel).outcome == Indeterminate {
			fuel = doubtfulFuel
			unfinished++
		}
	}
	for round, before := 0, -1; p.searching() && (p.found > before || round == 1 && p.premiseOnResult); round++ {
		before = p.found
		p.secondPass(round)
	}
}

func (p *probe) searching() bool { return p.found < p.wanted && !p.stopped }

// witnessesNeeded returns how many witnesses make a property of the function general.
func (p *probe) witnessesNeeded() int {
	params, _ := core.Signature(core.Subst(p.body.Type, p.instances[0]), p.arity)
	if n := p.gen.count(params); n <= fewArguments {
		return min(max(n, 1), 2)
	}
	return GeneralWitnesses
}

// isEquation reports whether t equates two terms and has no condition in it, so
// that the costly ways of meeting a premise have nothing to find.
func isEquation(t core.Term) bool {
	root, ok := t.(*core.Prim)
	return ok && root.Op == core.OpEq && !core.AnyPart(t, func(part core.Term) bool {
		switch part := part.(type) {
		case *core.If, *core.Match, *core.BoolLit:
			return true
		case *core.Prim:
			return part != root && slices.Contains([]core.Op{core.OpEq, core.OpLess, core.OpLessEq, core.OpAnd, core.OpOr, core.OpNot}, part.Op)
		}
		return false
	})
}

// usesVariable reports whether a property mentions any of its binders.
func usesVariable(src core.Source, prop core.Prop) (uses bool) {
	_, err := core.MapLeaves(src, prop.Body, 0, func(leaf core.Term, depth int) core.Term {
		v, ok := leaf.(*core.Var)
		uses = uses || ok && v.Index >= depth
		return leaf
	})
	return uses || err != nil
}

func isSelf(t core.Term) bool {
	_, self := t.(*core.Self)
	return self
}
