package proptest

import (
	"context"
	"encoding/binary"
	"errors"
	"strings"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

const (
	maxPrinted = 1 << 15 // bytes of a counterexample, and of a witness
	caseCost   = 16      // of starting a run, in the units of eval.Machine.Cost

	// Once a case has not finished the property cannot pass, so the later ones
	// only look for a counterexample, cheaply and until this many more give up.
	doubtfulFuel, maxUnfinished = 20_000, 8
)

// tester tests one property, on one goroutine.
type tester struct {
	*suite
	ctx     context.Context
	index   int
	prop    core.Prop
	machine *eval.Machine
	code    *eval.Code
	gen     *Generator
	// probe, if not nil, takes the place of the property in the second pass.
	probe *probe
	// admission is nil unless the property assumes a precondition.
	admission *admission

	// guarded counts the inputs of the guided search that met the premise and were not trivial, up to enoughGuarded.
	guarded int

	spend   func(int64) bool
	cost    int64 // all that has been reported to spend
	runs    int64
	stopped bool  // by the budget or by err; every later run is indeterminate
	err     error // of the context or the Source
}

// verdict is what one input showed.
type verdict struct {
	outcome Outcome
	cause   error // an eval.Fault, an eval.Limit, or nil
}

func (s *suite) open(ctx context.Context, index int, spend func(int64) bool) *tester {
	t := s.openProp(ctx, index, s.props[index], spend)
	t.openAdmission()
	return t
}

// openProp returns a tester of prop, with the seeds of the property at that index.
func (s *suite) openProp(ctx context.Context, index int, prop core.Prop, spend func(int64) bool) *tester {
	t := &tester{suite: s, ctx: ctx, index: index, prop: prop, machine: eval.NewMachine(ctx), spend: spend}
	t.gen = NewGenerator(s.program, t.machine, t.prop.Binders)
	code, err := s.program.Code(s.self, len(t.prop.Binders), t.prop.Body)
	t.code = code
	t.stop(err)
	return t
}

func (t *tester) close() {
	t.machine.Recycle()
	t.machine.Close()
}

// stop ends the test if err is not nil.
func (t *tester) stop(err error) {
	if err != nil && t.err == nil {
		t.stopped, t.err = true, err
	}
}

// settle reports what has been spent since it last did.
func (t *tester) settle() {
	total := t.machine.Cost() + t.gen.cost + t.runs*caseCost
	t.stopped = !t.spend(total-t.cost) || t.stopped
	t.cost = total
}

// try evaluates the property at one input.
func (t *tester) try(input []eval.Value, fuel int64) verdict { return t.evaluate(t.code, input, fuel) }

func (t *tester) evaluate(code *eval.Code, input []eval.Value, fuel int64) verdict {
	if t.stopped {
		return verdict{}
	}
	v, err := t.machine.Run(code, fuel, input...)
	t.runs++
	t.settle()
	switch {
	case err == nil && v.Bool():
		return verdict{outcome: Passed}
	case err == nil || eval.IsFault(err):
		return verdict{Falsified, err}
	case !eval.IsLimit(err):
		t.stop(err)
	}
	return verdict{Indeterminate, err}
}

// leastOwnCases gives a function of any height one case of each size from its own hash.
const leastOwnCases = 8

func (t *tester) caseSeed(c int) uint64 {
	seed := binary.BigEndian.Uint64(t.seed[:])
	// A tall function shares its later cases with its callees, whose results the evaluator has kept.
	// The first ones are still its own, so that no body can be fitted to all of its inputs.
	if own := Cases * eval.Tall / max(t.height-eval.Tall, eval.Tall); t.version > 1 && own < Cases && c >= max(own, leastOwnCases) {
		seed = 0
	}
	return seed ^ uint64(t.index)<<32 ^ uint64(c)*0xD1B54A32D192ED03
}

// drawStandard returns a standard input, in place of every value built before it.
func (t *tester) drawStandard(seed uint64, size int) ([]eval.Value, error) {
	t.machine.Recycle()
	input, err := t.gen.Standard(seed, size)
	if err != nil {
		t.settle()
		if !errors.As(err, new(Ungenerable)) {
			t.stop(err)
		}
	}
	return input, err
}

// distinctCases returns how many of n cases need running.
func (t *tester) distinctCases(n int) int {
	if len(t.prop.Binders) == 0 {
		return 1
	}
	return n
}

func (t *tester) test() Result {
	result := t.standardPass()
	if result.Outcome == Falsified || t.stopped {
		return result
	}
	if len(t.prop.Binders) > 0 && (!t.inLibrary || t.prop.Kind() == core.Test) {
		if input, v := t.secondPass(0); v.outcome == Falsified {
			failure := t.report(input, v)
			failure.Passed, failure.SecondPass = result.Passed, true
			return failure
		}
	}
	if result.Outcome == Passed && t.prop.Kind() != core.Returns {
		result.GuardHeld, result.RareGuard = t.rareGuard()
	}
	return result
}

func (t *tester) standardPass() Result {
	result, fuel, unfinished := Result{Outcome: Passed, Passed: Cases}, int64(eval.MaxFuel), 0
	for c := 0; c < t.distinctCases(Cases) && unfinished <= maxUnfinished && !t.stopped; c++ {
		input, v, _ := t.standardCase(c, fuel)
		if v.outcome == Passed {
			continue
		}
		if v.outcome == Falsified || result.Outcome == Passed {
			passed := min(c, result.Passed)
			result = t.report(input, v)
			result.Passed = passed
		}
		if v.outcome == Falsified {
			break
		}
		fuel = doubtfulFuel
		unfinished++
	}
	return result
}

// kills runs the cases of a mutant. One whose input cannot be built says
// nothing about the mutant, and ends them.
func (t *tester) kills() bool {
	for c := range t.distinctCases(mutantCases) {
		if _, v, err := t.standardCase(c, mutantFuel); err != nil || v.outcome != Passed {
			return err == nil
		}
	}
	return false
}

// report describes what an input showed. The input is nil if none was built.
func (t *tester) report(input []eval.Value, v verdict) Result {
	result := Result{Outcome: v.outcome}
	if v.cause != nil {
		result.Error = v.cause.Error()
	}
	if v.outcome == Passed || len(input) != len(t.prop.Binders) || t.stopped {
		return result
	}
	printed, whole := printAll(input, func(i int) string { return eval.Format(input[i], t.label) })
	if result.Counterexample = strings.Join(printed, ", "); !whole {
		result.Counterexample = strings.ToValidUTF8(result.Counterexample[:maxPrinted], "") + "…"
	}
	if v.cause != nil {
		result.Counterexample += ErrorMark + result.Error + ")"
	}
	result.Found = t.constants(input)
	if v.outcome == Falsified {
		input = t.shrink(input, v)
	}
	literal := func(i int) string { return eval.Literal(input[i], t.prop.Binders[i], t.program, t.label) }
	if literals, whole := printAll(input, literal); whole {
		result.Witness, result.Shrunk = literals, t.constants(input)
	}
	return result
}

// constants returns an input as Result.Found has it, or nil.
func (t *tester) constants(input []eval.Value) (encoded [][]byte) {
	if len(core.TypeDeps(t.prop.Binders...)) == 0 {
		return nil
	}
	size := 0
	for i, v := range input {
		term, err := eval.Term(v, t.prop.Binders[i], t.program)
		if err != nil {
			return nil
		}
		encoded = append(encoded, core.Encode(&core.Func{Type: t.prop.Binders[i], Body: term}))
		if size += len(encoded[i]); size > maxPrinted {
			return nil
		}
	}
	return encoded
}

// printAll prints the values of an input until they exceed maxPrinted bytes.
func printAll(input []eval.Value, text func(i int) string) (printed []string, whole bool) {
	for i, size := 0, 0; i < len(input); i++ {
		printed = append(printed, text(i))
		if size += len(printed[i]); size > maxPrinted {
			return printed, false
		}
	}
	return printed, true
}
