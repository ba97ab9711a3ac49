package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/policy"
	"oath/store/internal/catalog"
	"oath/store/internal/sourcefiles"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// A Folder is source that a team keeps in ordinary files, each a SourceFile. Its Seen records which
// version of each name the files were written from, so that a put cannot undo someone else's change.
type (
	Folder     = sourcefiles.Folder
	SourceFile = sourcefiles.File
	Seen       = sourcefiles.Seen
)

// Forms returns the forms of a source file that define a name.
func Forms(source string) []syntax.Outline { return sourcefiles.Forms(source) }

// TextDigest changes when a form, the comment above it or an alias that it uses is edited. It ignores layout.
func TextDigest(form syntax.Outline) core.Hash { return sourcefiles.TextDigest(form) }

// PlainSource is a bound definition as it is written to a folder.
type PlainSource struct {
	Name   string    `json:"name"`
	ID     core.Hash `json:"id"`
	Source string    `json:"source"`
	// Stale says that it pins an old version, while Source names the present one.
	Stale bool `json:"stale,omitzero"`
}

// Sources returns the bound definitions whose names match some patterns. Each is as its author wrote
// it, but refers to other definitions by name alone wherever that means the same.
func (v *View) Sources(ctx context.Context, patterns []string) (sources []PlainSource, err error) {
	rows, err := v.store.catalog.Bound(ctx, v.state)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := policy.Matcher(pattern)
		if err != nil {
			return nil, err
		}
		matching := slices.DeleteFunc(slices.Clone(rows), func(r *catalog.Row) bool { return !matches(r.Name) })
		if len(matching) == 0 {
			return nil, &NotFoundError{Message: fmt.Sprintf("no bound name matches %.140q", pattern)}
		}
		for _, r := range matching {
			wanted[r.Name] = true
		}
	}
	held, err := v.holders(ctx, func(r *catalog.Row) bool { return wanted[r.Name] })
	if err != nil {
		return nil, err
	}
	u := v.newUsage()
	for _, version := range held {
		text, err := v.defs.Read(version)
		if err != nil {
			return nil, err
		}
		stale, err := u.stalePins(text.Naming.Name)
		source, sourceErr := v.defs.Plain(text)
		if err := errors.Join(err, sourceErr); err != nil {
			return nil, err
		}
		sources = append(sources, PlainSource{text.Naming.Name, text.Binding().ID(), source, len(stale) > 0})
	}
	return sources, nil
}
