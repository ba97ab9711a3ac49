package store

import (
	"context"
	"fmt"
	"slices"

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
	var refs []string
	var err error
	if sel.All {
		rows, err := v.store.catalog.Bound(ctx, v.state)
		if err != nil {
			return nil, err
		}
		for _, r := range rows {
			if r.Kind == ledger.Func {
				refs = append(refs, r.Name)
			}
		}
	} else if refs, err = distinctRefs(sel.Refs, "function"); err != nil {
		return nil, err
	}
	subjects := make([]subject, len(refs))
	err = parallel.Each(ctx, refs, func(_ context.Context, i int, ref string) (err error) {
		subjects[i].Version, subjects[i].text, err = v.function(ref)
		return err
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(subjects, func(s subject) bool { return sel.All && len(s.text.Naming.Props) == 0 }), nil
}
