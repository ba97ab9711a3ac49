package analysis

import (
	"context"
	"errors"
	"slices"
	"time"

	"oath/store/internal/check"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// witnessTimeout bounds the solver's search for the witnesses of one function. Running out of time can
// only leave a scope narrower, so it never overstates a guarantee.
const witnessTimeout = 5 * time.Second

// seekWitnesses asks the solver for witnesses: inputs that show that a property is general, where the
// tests found none. They are recorded with the scope, so that an audit can confirm it without a
// solver.
func (e *Engine) seekWitnesses(ctx context.Context, f *core.Func, verdicts *ledger.Verdicts) error {
	timed, cancel := context.WithTimeout(ctx, witnessTimeout)
	defer cancel()
	for i := range verdicts.Props {
		verdict := &verdicts.Props[i]
		if verdict.Scope != proptest.Vacuous && verdict.Scope != proptest.Example || timed.Err() != nil {
			continue
		}
		inputs, err := e.suggest(timed, f, i)
		if err != nil {
			return err
		}
		if len(inputs) == 0 {
			continue
		}
		var encoded [][][]byte
		for _, input := range inputs {
			encoded = append(encoded, encodeInput(f.Props[i].Binders, input))
		}
		// An input that cannot be run is no witness.
		if scope, err := e.ScopeWith(ctx, f, i, encoded); err == nil && scope != verdict.Scope && scope != proptest.Vacuous {
			verdict.Scope, verdict.ScopeInputs = scope, encoded
		}
	}
	return ctx.Err()
}

// suggest returns inputs that are likely to be witnesses. It asks for a new value of each variable in
// turn, since only some of the variables may reach the function.
func (e *Engine) suggest(ctx context.Context, f *core.Func, prop int) (inputs [][]core.Term, err error) {
	question, useful, err := proptest.WitnessQuestion(e.defs, f, prop)
	if !useful || err != nil {
		return nil, err
	}
	own := len(f.Props[prop].Binders)
	ask := func(body core.Term) bool {
		asked := &core.Func{TypeVars: f.TypeVars, Type: f.Type, Body: f.Body, Props: []core.Prop{{Binders: question.Binders, Body: body}}}
		args := e.prover(nil).Counterexample(ctx, asked)
		if args != nil {
			inputs = append(inputs, args[len(args)-own:])
		}
		return args != nil
	}
	if !ask(question.Body) {
		return nil, nil
	}
	pinned := make([]bool, own)
	for v := 0; len(inputs) < proptest.MaxSuggested && slices.Contains(pinned, false); v = (v + 1) % own {
		body := question.Body
		for _, input := range inputs {
			same := &core.Prim{Op: core.OpEq, Args: []core.Term{&core.Var{Index: own - 1 - v}, input[v]}}
			body = &core.If{Cond: same, Then: &core.BoolLit{Value: true}, Else: body}
		}
		pinned[v] = pinned[v] || core.TypeHas[*core.FunType](f.Props[prop].Binders[v]) || !ask(body)
	}
	return inputs, nil
}

// ScopeWith measures the scope of a property, starting from recorded inputs.
func (e *Engine) ScopeWith(ctx context.Context, f *core.Func, prop int, inputs [][][]byte) (proptest.Scope, error) {
	suggested := make([][]core.Term, len(inputs))
	for i, input := range inputs {
		var err error
		if suggested[i], err = decodeInput(e.defs, input); err != nil {
			return proptest.Vacuous, err
		}
	}
	return proptest.ScopeWith(ctx, e.program, f, prop, suggested)
}

// encodeInput returns the canonical bytes of a constant for each variable.
func encodeInput(binders []core.Type, args []core.Term) [][]byte {
	input := make([][]byte, len(args))
	for i, arg := range args {
		input[i] = core.Encode(&core.Func{Type: binders[i], Body: arg})
	}
	return input
}

func decodeInput(src core.Source, input [][]byte) ([]core.Term, error) {
	args := make([]core.Term, len(input))
	for i, encoded := range input {
		def, err := core.Decode(encoded)
		if err == nil {
			err = check.Def(src, def)
		}
		if err != nil {
			return nil, err
		}
		constant, isFunc := def.(*core.Func)
		if !isFunc {
			return nil, errors.New("a datatype is given as an input")
		}
		args[i] = constant.Body
	}
	return args, nil
}
