package describe

import (
	"context"
	"errors"
	"strings"

	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// inOwnNames prints a verdict's counterexample again, with the constructor names that text uses.
func inOwnNames(text *defs.Text, prop int, verdict ledger.PropVerdict) ledger.PropVerdict {
	binders, label := text.WrittenFunc().Props[prop].Binders, text.Label
	printAll := func(input [][]byte, print func(eval.Value, core.Type) string) (printed []string) {
		for i := 0; i < len(input) && len(input) == len(binders); i++ {
			value, ok := decodeInput(input[i], binders[i], text.Names)
			if !ok {
				return nil
			}
			printed = append(printed, print(value, binders[i]))
		}
		return printed
	}
	if found := printAll(verdict.Found, func(v eval.Value, _ core.Type) string { return eval.Format(v, label) }); found != nil {
		_, cause, failed := strings.Cut(verdict.Counterexample, proptest.ErrorMark)
		if verdict.Counterexample = strings.Join(found, ", "); failed {
			verdict.Counterexample += proptest.ErrorMark + cause
		}
	}
	if shrunk := printAll(verdict.Shrunk, func(v eval.Value, t core.Type) string { return eval.Literal(v, t, text.Names, label) }); shrunk != nil {
		verdict.Witness = shrunk
	}
	if verdict.Error == eval.ErrPrecondition.Error() {
		if err := errorAt(text, prop, verdict); errors.Is(err, eval.ErrPrecondition) {
			verdict.Error = eval.NameCallee(err, text.LabelAs(text.Naming.Name)).Error()
		}
	}
	return verdict
}

// errorAt runs a property at a verdict's witness, within the fuel of one test. A verdict
// does not say whose precondition broke, and this finds out.
func errorAt(text *defs.Text, index int, verdict ledger.PropVerdict) error {
	f, isFunc := text.Def.(*core.Func)
	if !isFunc || len(verdict.Witness) != len(f.Props[index].Binders) {
		return nil
	}
	values := make([]eval.Value, len(verdict.Witness))
	for i, binder := range f.Props[index].Binders {
		var ok bool
		if i < len(verdict.Shrunk) {
			values[i], ok = decodeInput(verdict.Shrunk[i], binder, text.Names)
		} else if x, err := syntax.ReadExpr(syntax.NewMemory(), verdict.Witness[i]); err == nil {
			values[i], ok = eval.Constant(x.Term, binder, text.Names) // With no datatype in it, only its text is kept.
		}
		if !ok {
			return nil
		}
	}
	program := eval.NewProgram(text.Names)
	code, err := program.Code(program.Compile(f), len(values), f.Props[index].Body)
	if err != nil {
		return err
	}
	machine := eval.NewMachine(context.Background())
	defer machine.Close()
	_, err = machine.Run(code, eval.MaxFuel, values...)
	return err
}

// decodeInput returns the value that a verdict holds for one variable, if it has the type t.
func decodeInput(encoded []byte, t core.Type, src core.Source) (eval.Value, bool) {
	def, _ := core.Decode(encoded)
	constant, isFunc := def.(*core.Func)
	if !isFunc {
		return eval.Value{}, false
	}
	return eval.Constant(constant.Body, t, src)
}
