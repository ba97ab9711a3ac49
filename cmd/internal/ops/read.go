package ops

// The operations that read names, specs and history.

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"oath/policy/plaintext"
	"oath/store"
	"oath/store/lang/prelude"
	"oath/store/ledger"
)

// NameInput is one reference.
type NameInput struct {
	Name string `json:"name"`
}

// NoInput is the arguments of a tool that takes none.
type NoInput struct{}

// Page is a text to read.
type Page struct {
	Text string `json:"text"`
}

// Guide teaches the language.
var Guide = &Op[NoInput, Page]{
	Info: Info{Name: "guide", Description: "The Oath language and this store, in a page. Read it first."},
	run:  func(context.Context, *Env, NoInput) (Page, error) { return Page{prelude.Guide}, nil },
	text: func(page Page) string { return page.Text },
}

// Get returns a definition as source.
var Get = &Op[NameInput, *store.Definition]{
	Info: Info{Name: "get", Description: "A definition's source, verdicts and proposals."},
	run:  reading(func(_ context.Context, v *store.View, in NameInput) (*store.Definition, error) { return v.Get(in.Name) }),
	text: definitionText,
}

// ListInput selects names.
type ListInput struct {
	Show     string `json:"show,omitempty" doc:"blocked, pending, awaiting, proposals, stale or compromised"`
	Contains string `json:"contains,omitempty"`
	Level    string `json:"level,omitempty" doc:"such as tested, proven or falsified"`
	Limit    int    `json:"limit,omitzero"`
	Cursor   string `json:"cursor,omitempty"`
}

// Listing is a page of names.
type Listing = Items[store.Listed]

// List lists names.
var List = &Op[ListInput, Listing]{
	Info: Info{Name: "ls", Description: "List names with their guarantees."},
	text: listingText,
	run: func(ctx context.Context, env *Env, in ListInput) (page Listing, err error) {
		query := store.ListQuery{Listing: store.Listing(in.Show), Contains: in.Contains, Level: ledger.Level(in.Level), After: in.Cursor}
		query.Brief = query.Listing == store.Bound && in.Contains == "" && in.Level == ""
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
	Name   string `json:"name,omitempty"`
	Status string `json:"status,omitempty"`
	Author string `json:"author,omitempty"`
	Limit  int    `json:"limit,omitzero"`
	Cursor string `json:"cursor,omitempty"`
}

// afterMark starts a cursor that leads to newer entries, and FromStart is the first such cursor.
const afterMark, FromStart = "after-", "after-0"

// History is a page of entries, oldest first.
type History = Items[store.Event]

// Log lists journal entries.
var Log = &Op[LogInput, History]{
	Info: Info{Name: "log", Description: "The newest journal entries."},
	text: historyText,
	run: func(_ context.Context, env *Env, in LogInput) (page History, err error) {
		query := store.LogQuery{Name: in.Name, Status: ledger.Status(in.Status), Author: in.Author}
		if query.Limit, err = env.page(in.Limit); err != nil {
			return page, err
		}
		digits, forwards := strings.CutPrefix(cmp.Or(in.Cursor, "0"), afterMark)
		seq, err := strconv.ParseUint(digits, 10, 64)
		if err != nil {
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
		if forwards {
			page.Items, seq, err = view.LogAfter(query, seq)
			page.Next = afterMark
		} else {
			query.Before = seq
			page.Items, seq, err = view.Log(query)
		}
		if page.Next += strconv.FormatUint(seq, 10); seq == 0 {
			page.Next = ""
		}
		return page, err
	},
}

// Explain gathers the evidence on a definition.
var Explain = &Op[NameInput, *store.Explanation]{
	Info: Info{Name: "explain", Description: "A definition's evidence, its limits, authors and rules."},
	run: reading(func(_ context.Context, v *store.View, in NameInput) (*store.Explanation, error) {
		return v.Explain(in.Name)
	}),
	text: explanationText,
}

// ContextInput asks for specs.
type ContextInput struct {
	Names  []string `json:"names"`
	Budget int      `json:"budget,omitzero" doc:"in tokens"`
}

// Context returns specs without bodies.
var Context = &Op[ContextInput, *store.Slice]{
	Info: Info{Name: "context", Description: "Specs of definitions and their dependencies, without bodies. Give put its hash as context."},
	run: reading(func(ctx context.Context, v *store.View, in ContextInput) (*store.Slice, error) {
		return v.Context(ctx, in.Names, in.Budget)
	}),
	text: sliceText,
}

// DiffInput names two versions.
type DiffInput struct {
	Name  string `json:"name"`
	NameB string `json:"name_b,omitempty"`
}

// Diff compares two versions.
var Diff = &Op[DiffInput, *store.Difference]{
	Info: Info{Name: "diff", Description: "Compare two versions, or a name with its previous one."},
	run: reading(func(_ context.Context, v *store.View, in DiffInput) (*store.Difference, error) {
		return v.Diff(in.Name, in.NameB)
	}),
	text: differenceText,
}

// DependentsInput names what is used.
type DependentsInput struct {
	NameInput
	All bool `json:"all,omitzero" doc:"indirect too"`
}

// Dependents lists what uses a definition.
var Dependents = &Op[DependentsInput, Items[store.Dependent]]{
	Info: Info{Name: "dependents", Description: "What uses a definition, or pins an old version."},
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
	Info: Info{Name: "find", Description: "Functions that state the same laws as this one."},
	run: reading(func(ctx context.Context, v *store.View, in NameInput) (Items[store.Law], error) {
		return items(v.Find(ctx, in.Name))
	}),
	text: lawsText,
}

// SpecInput is a spec to search by.
type SpecInput struct {
	Source string `json:"source"`
	File   string `json:"file,omitempty" doc:"-"`
}

// FindSpec lists the functions that state the given properties.
var FindSpec = &Op[SpecInput, Items[store.Law]]{
	Info: Info{Name: "find_spec", Description: "Functions that state a defn's properties in the same form. Instant."},
	run: reading(func(ctx context.Context, v *store.View, in SpecInput) (Items[store.Law], error) {
		return items(v.FindSpec(ctx, in.File, in.Source))
	}),
	text: lawsText,
}

// ImpliesInput is a spec to test functions against.
type ImpliesInput struct {
	SpecInput
	Timeout string `json:"timeout,omitempty" doc:"such as 10s"`
}

// FindImplies lists the functions that keep the given properties.
var FindImplies = &Op[ImpliesInput, *store.Implications]{
	Info: Info{Name: "find_implies", Slow: true, Searches: true, Description: "Functions that keep a defn's properties, by test and proof."},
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
	Name string   `json:"name" doc:"or a pattern such as billing/*"`
	More []string `json:"more,omitempty"`
}

// Export bundles definitions.
var Export = &Op[ExportInput, *store.Bundle]{
	Info: Info{Name: "export", Description: "Bundle definitions, dependencies and proofs for import."},
	run: reading(func(_ context.Context, v *store.View, in ExportInput) (*store.Bundle, error) {
		return v.Export(append([]string{in.Name}, in.More...)...)
	}),
	text: func(b *store.Bundle) string {
		if len(b.Others) > 0 {
			return fmt.Sprintf("exported %s with their closure: %s\n", plaintext.Count(len(b.Others)+1, "name"), plaintext.Count(b.Objects, "object"))
		}
		return fmt.Sprintf("exported %s #%s with its closure: %s\n", b.Name, b.Hash.Short(), plaintext.Count(b.Objects, "object"))
	},
	attachment: func(b *store.Bundle) string {
		return "bundle_b64: " + base64.StdEncoding.EncodeToString(b.Data) + "\n"
	},
}
