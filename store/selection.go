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
	if !sel.All {
		return v.functions(ctx, sel.Refs, storedFunc.hasProps)
	}
	held, err := v.holders(ctx, isFuncRow)
	if err != nil {
		return nil, err
	}
	funcs, err := v.storedFuncsOf(ctx, held)
	return slices.DeleteFunc(funcs, func(s storedFunc) bool { return !s.hasProps() }), err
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
	held, err := v.holdersMatching(ctx, patterns, "function's name", isFuncRow)
	if err != nil {
		return nil, err
	}
	matched, err := v.storedFuncsOf(ctx, held)
	return append(all, slices.DeleteFunc(matched, func(s storedFunc) bool { return named[s.Name.Name] == s.Hash || !wanted(s) })...), err
}

// holdersMatching returns the bound versions that pass wanted and whose names match some patterns. Each
// pattern must match one. what describes such a name, for the error if none does.
func (v *View) holdersMatching(ctx context.Context, patterns []string, what string, wanted func(*catalog.Row) bool) (_ []*history.Version, err error) {
	matchers, used := make([]func(string) bool, len(patterns)), make([]bool, len(patterns))
	for i, pattern := range patterns {
		if matchers[i], err = policy.Matcher(pattern); err != nil {
			return nil, err
		}
	}
	held, err := v.holders(ctx, func(r *catalog.Row) (found bool) {
		for i, matches := range matchers {
			if wanted(r) && ctx.Err() == nil && matches(r.Name) {
				used[i], found = true, true
			}
		}
		return found
	})
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	} else if i := slices.Index(used, false); i >= 0 {
		return nil, &NotFoundError{Message: fmt.Sprintf("no %s matches %.140q", what, patterns[i])}
	}
	return held, nil
}

func anyRow(*catalog.Row) bool      { return true }
func isFuncRow(r *catalog.Row) bool { return r.Kind == ledger.Func }

func (v *View) storedFuncsOf(ctx context.Context, held []*history.Version) ([]storedFunc, error) {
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
