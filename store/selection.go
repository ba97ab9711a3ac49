package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/policy"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/internal/parallel"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Selection names the functions to work on.
type Selection struct {
	// Refs are references, or patterns of names. A pattern selects only functions that have properties.
	Refs []string
	// All selects every bound function that has properties.
	All bool
}

func selectObject(h core.Hash) Selection { return Selection{Refs: []string{"#" + h.String()}} }

// maxRefs bounds the definitions that one request names.
const maxRefs = 10_000

// distinctRefs returns refs with no repeats, in their order.
func distinctRefs(refs []string, what string) ([]string, error) {
	if len(refs) == 0 || len(refs) > maxRefs {
		return nil, fmt.Errorf("name at least one %s, and at most %d", what, maxRefs)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(refs), func(ref string) bool {
		repeated := seen[ref]
		seen[ref] = true
		return repeated
	}), nil
}

// storedFunc is a stored function and its source.
type storedFunc struct {
	*history.Version
	text *defs.Text
}

func (v *View) selected(ctx context.Context, sel Selection) ([]storedFunc, error) {
	if sel.All {
		return v.everyFunction(ctx)
	}
	return v.functions(ctx, sel.Refs, storedFunc.hasProps)
}

func (s storedFunc) hasProps() bool { return len(s.text.Naming.Props) > 0 }

// functions resolves references and patterns. A text is taken as a pattern only if it does not
// resolve, since a name may contain *. Of a pattern's matches, it keeps those that pass wanted and
// that no reference has selected.
func (v *View) functions(ctx context.Context, refs []string, wanted func(storedFunc) bool) (all []storedFunc, err error) {
	if refs, err = distinctRefs(refs, "function"); err != nil {
		return nil, err
	}
	resolved, err := parallel.Map(ctx, refs, func(_ context.Context, ref string) (storedFunc, error) {
		s, err := v.function(ref)
		if _, unbound := errors.AsType[*NotFoundError](err); unbound && strings.ContainsAny(ref, "*[") {
			return storedFunc{}, nil
		}
		return s, err
	})
	if err != nil {
		return nil, err
	}
	var patterns []string
	named := map[string]core.Hash{}
	for i, s := range resolved {
		if s.Version == nil {
			patterns = append(patterns, refs[i])
		} else {
			all, named[s.Name.Name] = append(all, s), s.Hash
		}
	}
	if patterns == nil {
		return all, nil
	}
	matched, err := v.functionsMatching(ctx, patterns)
	return append(all, slices.DeleteFunc(matched, func(s storedFunc) bool { return named[s.Name.Name] == s.Hash || !wanted(s) })...), err
}

// functionsMatching returns the functions whose names match some patterns, each of which must match one.
func (v *View) functionsMatching(ctx context.Context, patterns []string) (_ []storedFunc, err error) {
	matchers, used := make([]func(string) bool, len(patterns)), make([]bool, len(patterns))
	for i, pattern := range patterns {
		if matchers[i], err = policy.Matcher(pattern); err != nil {
			return nil, err
		}
	}
	matched, err := v.functionsNamed(ctx, func(name string) (found bool) {
		for i, matches := range matchers {
			if ctx.Err() == nil && matches(name) {
				used[i], found = true, true
			}
		}
		return found
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	} else if i := slices.Index(used, false); i >= 0 {
		return nil, &NotFoundError{Message: fmt.Sprintf("no function's name matches %.140q", patterns[i])}
	}
	return matched, nil
}

func (v *View) everyFunction(ctx context.Context) ([]storedFunc, error) {
	funcs, err := v.functionsNamed(ctx, func(string) bool { return true })
	return slices.DeleteFunc(funcs, func(s storedFunc) bool { return !s.hasProps() }), err
}

func (v *View) functionsNamed(ctx context.Context, matches func(name string) bool) ([]storedFunc, error) {
	held, err := v.holders(ctx, func(r *catalog.Row) bool { return r.Kind == ledger.Func && matches(r.Name) })
	if err != nil {
		return nil, err
	}
	held = slices.DeleteFunc(held, func(ver *history.Version) bool { return ver.Record.Kind != ledger.Func })
	return parallel.Map(ctx, held, func(_ context.Context, ver *history.Version) (storedFunc, error) { return v.storedFuncOf(ver) })
}

// function resolves a reference that must be a function with verdicts.
func (v *View) function(ref string) (storedFunc, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return storedFunc{}, err
	}
	return v.storedFuncOf(ver)
}

func (v *View) storedFuncOf(ver *history.Version) (storedFunc, error) {
	switch {
	case ver.Record.Kind == ledger.Data:
		return storedFunc{}, fmt.Errorf("%s is a datatype, and has no body or properties", ver.Name.Name)
	case ver.Record.Verdicts == nil:
		return storedFunc{}, errOnlyProposed(ver.Hash)
	}
	text, err := v.defs.Read(ver)
	return storedFunc{ver, text}, err
}
