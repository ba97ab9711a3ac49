package describe

import (
	"fmt"

	"oath/store/internal/defs"
	"oath/store/lang/core"
)

// PassedPrecondition explains the usual cause of an unproven <returns>: the body passes on a function that
// has a precondition, alone or inside a fn that tests nothing. It returns "" if the body has no such place.
func PassedPrecondition(text *defs.Text) string {
	_, body := text.WrittenFunc().Params()
	id, found := passedPrecondition(text.Names, body, false)
	if !found {
		return ""
	}
	return fmt.Sprintf("it passes on %s, which has a precondition, and a proof needs a function value to return at every argument: "+
		"test the precondition with if inside a fn, or recurse with match", text.Label(id).Name)
}

// passedPrecondition looks for such a function in t. inFn says that t is in a fn, and under none of its tests.
func passedPrecondition(src core.Source, t core.Term, inFn bool) (id core.Hash, found bool) {
	head, parts := core.Spine(t)
	switch head := head.(type) {
	case *core.Ref:
		if f, err := core.Load[*core.Func](src, head.Hash); err == nil {
			params, _ := f.Params()
			if precondition, _ := f.Precondition(); precondition != nil && (inFn || len(parts) < len(params)) {
				return head.Hash, true
			}
		}
	case *core.Lam:
		parts, inFn = append(parts, head.Body), true
	case *core.If, *core.Match:
		parts, inFn = append(parts, core.Children(head)...), false
	default:
		parts = append(parts, core.Children(head)...)
	}
	for _, part := range parts {
		if id, found = passedPrecondition(src, part, inFn); found {
			break
		}
	}
	return id, found
}
