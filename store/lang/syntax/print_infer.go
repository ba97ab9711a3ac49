package syntax

import (
	"slices"

	"oath/store/internal/check"
	"oath/store/lang/core"
)

// The Printer decides whether to omit type arguments by looking at one call at a time, so that a small
// change to a term makes a small change to its text.

// isEvident reports whether t's type follows from t alone, with no type
// argument written for the purpose.
func (w *writer) isEvident(t core.Term) bool {
	evident, known := w.evident[t]
	if !known {
		evident = w.computeEvident(t)
		w.evident[t] = evident
	}
	return evident
}

func (w *writer) computeEvident(t core.Term) bool {
	switch t := t.(type) {
	case *core.Lam:
		return w.isEvident(t.Body)
	case *core.Let:
		return w.isEvident(t.Body)
	case *core.If:
		return w.isEvident(t.Then) || w.isEvident(t.Else)
	case *core.Match:
		return slices.ContainsFunc(t.Arms, w.isEvident)
	case *core.Prim:
		return len(check.Operands(t.Op)) <= 1 || slices.ContainsFunc(t.Args, w.isEvident)
	case *core.Record:
		return !slices.ContainsFunc(t.Values, func(value core.Term) bool { return !w.isEvident(value) })
	}
	return w.inferable(t, false)
}

// inferable reports whether every type argument of the call t occurs in the
// type of an evident argument, or in a result type that is known.
func (w *writer) inferable(t core.Term, known bool) bool {
	head, args := core.Spine(t)
	var count int
	var params []core.Type
	var result core.Type
	switch head := head.(type) {
	case *core.Ctor:
		if known {
			return true
		}
		data := must(core.Load[*core.Data](w.view, head.Data))
		count, params, args = data.TypeVars, nth(data.Ctors, head.Index), head.Args
	case *core.Ref:
		f := must(core.Load[*core.Func](w.view, head.Hash))
		count = f.TypeVars
		params, result = core.Signature(f.Type, len(args))
	case *core.Self:
		count = w.self.TypeVars
		params, result = core.Signature(w.self.Type, len(args))
	}
	decided := map[core.TypeVar]bool{}
	if known && len(params) == len(args) {
		addTypeVars(decided, result)
	}
	for i := 0; i < min(len(params), len(args)) && len(decided) < count; i++ {
		if w.isEvident(args[i]) {
			addTypeVars(decided, params[i])
		}
	}
	return len(decided) >= count
}

func addTypeVars(set map[core.TypeVar]bool, t core.Type) {
	if v, ok := t.(core.TypeVar); ok {
		set[v] = true
	}
	for _, part := range core.TypeParts(t) {
		addTypeVars(set, part)
	}
}
