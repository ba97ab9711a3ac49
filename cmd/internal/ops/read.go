package ops

// The operations that read names, specs and history.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"oath/store"
	"oath/store/lang/prelude"
	"oath/store/ledger"
)

// NameInput is one reference.
type NameInput struct {
	Name string `json:"name" jsonschema:"a name, NAME@REVISION, or a hash or unique hash prefix"`
}

// NoInput is the arguments of a tool that takes none.
type NoInput struct{}

// Page is a text to read.
type Page struct {
	Text string `json:"text"`
}

// Guide teaches the language.
var Guide = &Op[NoInput, Page]{
	Info: Info{Name: "guide", Description: "A one-page guide to the Oath language and to working with this store. Read it before you write any source."},
	run:  func(context.Context, *Env, NoInput) (Page, error) { return Page{prelude.Guide}, nil },
	text: func(page Page) string { return page.Text },
}

// Get returns a definition as source.
var Get = &Op[NameInput, *store.Definition]{
	Info: Info{Name: "get", Description: "Read a definition as source that put accepts, with its verdicts and any specs proposed for the name. " +
		"Blocked, pending and superseded objects can be read by hash."},
	run:  reading(func(_ context.Context, v *store.View, in NameInput) (*store.Definition, error) { return v.Get(in.Name) }),
	text: definitionText,
}

// ListInput selects names.
type ListInput struct {
	Show     string `json:"show,omitempty" jsonschema:"in place of the bound names: blocked, pending, awaiting (approval), proposals, stale (pins an old version) or compromised"`
	Contains string `json:"contains,omitempty" jsonschema:"only names that contain this text"`
	Level    string `json:"level,omitempty" jsonschema:"only this level: asserted, vacuous, examples, tested, proven or falsified"`
	Limit    int    `json:"limit,omitzero" jsonschema:"the most names to return"`
	Cursor   string `json:"cursor,omitempty" jsonschema:"next_cursor of the page before"`
}

// Listing is a page of names.
type Listing = Items[store.Listed]

// List lists names.
var List = &Op[ListInput, Listing]{
	Info: Info{Name: "ls", Description: "List the bound names with their guarantee, a page at a time; or what is blocked, pending or proposed."},
	text: listingText,
	run: func(ctx context.Context, env *Env, in ListInput) (page Listing, err error) {
		query := store.ListQuery{Listing: store.Listing(in.Show), Contains: in.Contains, Level: ledger.Level(in.Level), After: in.Cursor}
		if query.Limit, err = env.page(in.Limit); err != nil {
			return page, err
		}
		if err := oneOf("level", query.Level, ledger.Asserted, ledger.Vacuous, ledger.Examples, ledger.Tested, ledger.Proven, ledger.Falsified); err != nil {
			return page, err
		}
		view, err := env.Store.View()
		if err == nil {
			page.Items, page.Next, err = view.List(ctx, query)
		}
		return page, err
	},
}

func oneOf[T ~string](argument string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %.40q is none of %q", argument, value, allowed)
}

// LogInput selects entries.
type LogInput struct {
	Name   string `json:"name,omitempty" jsonschema:"only the entries about this name"`
	Status string `json:"status,omitempty" jsonschema:"only this status: accepted, falsified, rejected, blocked, pending, awaiting or recorded"`
	Author string `json:"author,omitempty" jsonschema:"only the entries by this name or key"`
	Limit  int    `json:"limit,omitzero" jsonschema:"return only this many, the newest"`
	Cursor string `json:"cursor,omitempty" jsonschema:"next_cursor of the page before, which leads to older entries"`
}

// History is a page of entries, oldest first.
type History = Items[store.Event]

// Log lists journal entries.
var Log = &Op[LogInput, History]{
	Info: Info{Name: "log", Description: "Read the journal: every put, block, bind and verdict, with its author. A page has the newest entries, oldest first."},
	text: historyText,
	run: func(_ context.Context, env *Env, in LogInput) (page History, err error) {
		query := store.LogQuery{Name: in.Name, Status: ledger.Status(in.Status), Author: in.Author}
		if query.Limit, err = env.page(in.Limit); err != nil {
			return page, err
		}
		if query.Before, err = strconv.ParseUint(cmp.Or(in.Cursor, "0"), 10, 64); err != nil {
			return page, fmt.Errorf("%.40q is not a cursor that log gave", in.Cursor)
		}
		if err := oneOf("status", query.Status, ledger.StatusAccepted, ledger.StatusFalsified, ledger.StatusRejected,
			ledger.StatusBlocked, ledger.StatusPending, ledger.StatusAwaiting, ledger.StatusRecorded); err != nil {
			return page, err
		}
		view, err := env.Store.View()
		if err != nil {
			return page, err
		}
		if page.Items, query.Before, err = view.Log(query); query.Before != 0 {
			page.Next = strconv.FormatUint(query.Before, 10)
		}
		return page, err
	},
}

// Explain gathers the evidence on a definition.
var Explain = &Op[NameInput, *store.Explanation]{
	Info: Info{Name: "explain", Description: "Ask what a definition guarantees, what shows it, who wrote its spec and its body, " +
		"which rules apply to its name, and what the evidence does not show."},
	run: reading(func(_ context.Context, v *store.View, in NameInput) (*store.Explanation, error) {
		return v.Explain(in.Name)
	}),
	text: explanationText,
}

// ContextInput asks for specs.
type ContextInput struct {
	Names  []string `json:"names" jsonschema:"the definitions that you want to build on"`
	Budget int      `json:"budget,omitzero" jsonschema:"about how many tokens to return; 0 for no limit"`
}

// Context returns specs without bodies.
var Context = &Op[ContextInput, *store.Slice]{
	Info: Info{Name: "context", Description: "Get the signatures and properties of some definitions and of all they depend on, never the bodies. " +
		"Pass the context hash at the end to put, so that the journal shows what you worked from."},
	run: reading(func(ctx context.Context, v *store.View, in ContextInput) (*store.Slice, error) {
		return v.Context(ctx, in.Names, in.Budget)
	}),
	text: sliceText,
}

// DiffInput names two versions.
type DiffInput struct {
	Name  string `json:"name" jsonschema:"the older version: a name, NAME@REVISION or a hash; alone, a name is compared with its previous version"`
	NameB string `json:"name_b,omitempty" jsonschema:"the newer version"`
}

// Diff compares two versions.
var Diff = &Op[DiffInput, *store.Difference]{
	Info: Info{Name: "diff", Description: "Compare two versions of a definition, or any two definitions, with the spec and the body apart."},
	run: reading(func(_ context.Context, v *store.View, in DiffInput) (*store.Difference, error) {
		return v.Diff(in.Name, in.NameB)
	}),
	text: differenceText,
}

// DependentsInput names what is used.
type DependentsInput struct {
	NameInput
	All bool `json:"all,omitzero" jsonschema:"also those that use it indirectly"`
}

// Dependents lists what uses a definition.
var Dependents = &Op[DependentsInput, Items[store.Dependent]]{
	Info: Info{Name: "dependents", Description: "List the definitions that use one, and say which still pin a superseded version of it."},
	run: reading(func(ctx context.Context, v *store.View, in DependentsInput) (Items[store.Dependent], error) {
		if in.All {
			return items(v.AllDependents(ctx, in.Name))
		}
		return items(v.Dependents(ctx, in.Name))
	}),
	text: dependentsText,
}

// Find lists the functions that share a function's properties.
var Find = &Op[NameInput, Items[store.Law]]{
	Info: Info{Name: "find", Description: "For each property of a function, list the other functions that state the same law, whatever they call it."},
	run: reading(func(ctx context.Context, v *store.View, in NameInput) (Items[store.Law], error) {
		return items(v.Find(ctx, in.Name))
	}),
	text: lawsText,
}

// SpecInput is a spec to search by.
type SpecInput struct {
	Source string `json:"source" jsonschema:"one defn whose properties are the query; its body may be left out"`
	File   string `json:"file,omitempty" jsonschema:"a name for the source, used in errors"`
}

// FindSpec lists the functions that state the given properties.
var FindSpec = &Op[SpecInput, Items[store.Law]]{
	Info: Info{Name: "find_spec", Description: "Write the properties that you need, and find the functions that state them in the same form. " +
		"It is instant; if it finds nothing, try find_implies."},
	run: reading(func(ctx context.Context, v *store.View, in SpecInput) (Items[store.Law], error) {
		return items(v.FindSpec(ctx, in.File, in.Source))
	}),
	text: lawsText,
}

// ImpliesInput is a spec to test functions against.
type ImpliesInput struct {
	SpecInput
	Timeout string `json:"timeout,omitempty" jsonschema:"the limit for the whole search, such as 10s (the default)"`
}

// FindImplies lists the functions that keep the given properties.
var FindImplies = &Op[ImpliesInput, *store.Implications]{
	Info: Info{Name: "find_implies", Slow: true, Searches: true, Description: "Write the signature and properties that you need, and find the functions that keep them, " +
		"however they state their own. Each candidate is tested, then proven if time allows."},
	run: reading(func(ctx context.Context, v *store.View, in ImpliesInput) (*store.Implications, error) {
		limit, err := Duration(in.Timeout, 10*time.Second)
		if err != nil {
			return nil, err
		}
		return v.FindImplies(ctx, in.File, in.Source, limit)
	}),
	text: implicationsText,
}

// ExportInput selects definitions.
type ExportInput struct {
	Name string   `json:"name" jsonschema:"a name, NAME@REVISION, hash, or pattern such as billing/*"`
	More []string `json:"more,omitempty" jsonschema:"further names or patterns"`
}

// Export bundles definitions.
var Export = &Op[ExportInput, *store.Bundle]{
	Info: Info{Name: "export", Description: "Bundle a definition with all that it depends on and their proofs, for import into another store. " +
		"The bundle is in the structured result."},
	run: reading(func(_ context.Context, v *store.View, in ExportInput) (*store.Bundle, error) {
		return v.Export(append([]string{in.Name}, in.More...)...)
	}),
	text: func(b *store.Bundle) string {
		if len(b.Others) > 0 {
			return fmt.Sprintf("exported %s with their closure: %s\n", Count(len(b.Others)+1, "name"), Count(b.Objects, "object"))
		}
		return fmt.Sprintf("exported %s #%s with its closure: %s\n", b.Name, b.Hash.Short(), Count(b.Objects, "object"))
	},
}
