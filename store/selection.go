package store

import (
	"context"
	"fmt"
	"slices"

	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/history"
	"oath/store/internal/parallel"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Selection names the functions to work on.
type Selection struct {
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

// subject is a stored function and its source.
type subject struct {
	*history.Version
	text *defs.Text
}

func (v *View) selected(ctx context.Context, sel Selection) ([]subject, error) {
	if sel.All {
		return v.everyFunction(ctx)
	}
	refs, err := distinctRefs(sel.Refs, "function")
	if err != nil {
		return nil, err
	}
	return parallel.Map(ctx, refs, func(_ context.Context, ref string) (subject, error) { return v.function(ref) })
}

func (v *View) everyFunction(ctx context.Context) ([]subject, error) {
	held, err := v.holders(ctx, func(r *catalog.Row) bool { return r.Kind == ledger.Func })
	if err != nil {
		return nil, err
	}
	held = slices.DeleteFunc(held, func(ver *history.Version) bool { return ver.Record.Kind != ledger.Func })
	subjects, err := parallel.Map(ctx, held, func(_ context.Context, ver *history.Version) (subject, error) { return v.subjectOf(ver) })
	return slices.DeleteFunc(subjects, func(s subject) bool { return len(s.text.Naming.Props) == 0 }), err
}

// function resolves a reference that must be a function with verdicts.
func (v *View) function(ref string) (subject, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return subject{}, err
	}
	return v.subjectOf(ver)
}

func (v *View) subjectOf(ver *history.Version) (subject, error) {
	switch {
	case ver.Record.Kind == ledger.Data:
		return subject{}, fmt.Errorf("%s is a datatype, and has no body or properties", ver.Name.Name)
	case ver.Record.Verdicts == nil:
		return subject{}, errOnlyProposed(ver.Hash)
	}
	text, err := v.defs.Read(ver)
	return subject{ver, text}, err
}
