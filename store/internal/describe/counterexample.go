package describe

import (
	"strings"

	"oath/store/internal/defs"
	"oath/store/internal/eval"
	"oath/store/internal/verify/proptest"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// retold prints a verdict's counterexample again, with the constructor names that text uses.
func retold(text *defs.Text, prop int, verdict ledger.PropVerdict) ledger.PropVerdict {
	binders, label := text.WrittenFunc().Props[prop].Binders, text.Label
	printAll := func(input [][]byte, print func(eval.Value, core.Type) string) (printed []string) {
		for i := 0; i < len(input) && len(input) == len(binders); i++ {
			def, _ := core.Decode(input[i])
			constant, isFunc := def.(*core.Func)
			if !isFunc {
				return nil
			}
			value, ok := eval.Constant(constant.Body, binders[i], text.Names)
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
	return verdict
}
