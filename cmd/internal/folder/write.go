package folder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"oath/gitjournal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// Written says where a definition is.
type Written struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Kept says that the file has an edit which the store lacks, and was left alone.
	Kept  bool `json:"kept,omitzero"`
	Stale bool `json:"stale,omitzero"`
}

// Write brings some definitions up to date, each in the file that has it or in a new one. The
// store had them by the entry head. If it would have to overwrite an edit, it writes nothing.
func (d *Dir) Write(head gitjournal.Checkpoint, sources []store.PlainSource) (written []Written, err error) {
	dir := d.path
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	seen, texts, changed := map[string]store.Seen{}, map[string]string{}, map[string]string{}
	pathOf, taken := map[string]string{}, map[string]bool{}
	// found has each form as it was read, and wanted the digest that it must have in the end.
	found, wanted := map[string]syntax.Outline{}, map[string]core.Hash{}
	for _, file := range d.files {
		path, err := filepath.Rel(dir, file.Name)
		if err != nil {
			return nil, err
		}
		texts[path], taken[strings.ToLower(path)] = file.Source, true
		for _, form := range store.Forms(file.Source) {
			pathOf[form.Name], found[form.Name], wanted[form.Name] = path, form, store.TextDigest(form)
		}
	}
	for _, source := range sources {
		// A text that has no one layout is written as it came.
		if formatted, err := syntax.Format("", source.Source); err == nil {
			source.Source = strings.TrimRight(formatted, "\n")
		}
		form, defined := find(source.Source, source.Name)
		if !defined {
			return nil, fmt.Errorf("the source that came for %.140q does not define it", source.Name)
		}
		path, then, now := pathOf[source.Name], d.lock[head.Store][source.Name].Seen, store.Seen{ID: source.ID, Text: store.TextDigest(form)}
		old := found[source.Name]
		edited, kept := store.TextDigest(old) != then.Text, false
		switch {
		case path == "":
			path = newPath(dir, source.Name, taken)
			changed[path] = source.Source + "\n"
		case store.TextDigest(old) == now.Text:
		case edited && (then.Has(source.ID) || then.Text == now.Text), !then.Pending.IsZero() && then.ID == source.ID:
			kept, now = true, then
		case edited:
			return nil, fmt.Errorf("%s:%d: %s differs from the store's, and is not as it was written; nothing was written. Set that edit aside, get the name again, and merge the two",
				filepath.Join(dir, path), old.Line, source.Name)
		default:
			texts[path] = replaced(texts[path], old, source.Source)
			changed[path], wanted[source.Name] = texts[path], now.Text
		}
		seen[source.Name] = now
		written = append(written, Written{source.Name, filepath.Join(dir, path), kept, source.Stale})
	}
	for path := range texts {
		for _, form := range store.Forms(changed[path]) {
			if store.TextDigest(form) != wanted[form.Name] {
				return nil, fmt.Errorf("%s:%d: %s and the store's definitions give one alias different meanings; nothing was written. Move it to a file of its own, with its aliases",
					filepath.Join(dir, path), found[form.Name].Line, form.Name)
			}
		}
	}
	// The lock comes last: one that trails its files can only refuse a put.
	if err := replace(dir, changed); err != nil {
		return nil, err
	}
	return written, d.Note(head, seen)
}

func find(text, name string) (syntax.Outline, bool) {
	for _, form := range store.Forms(text) {
		if form.Name == name {
			return form, true
		}
	}
	return syntax.Outline{}, false
}

// replaced returns text with source in place of one form, and of the aliases that the
// form used. An alias that text lacks goes above the next of source's forms that it has.
func replaced(text string, old syntax.Outline, source string) string {
	var lacking string
	for _, form := range syntax.Outlines(source) {
		all := syntax.Outlines(text)
		i := slices.IndexFunc(all, func(o syntax.Outline) bool {
			return o.Name == form.Name && (o.Keyword == "type") == (form.Keyword == "type")
		})
		if i < 0 && form.Keyword == "type" {
			lacking += form.Text() + "\n"
			continue
		} else if i < 0 {
			continue // Write notices that the form is not as it should be.
		}
		there, next := all[i], form.Text()
		if form.Name != old.Name {
			next = there.Text()
			if slices.ContainsFunc(old.Aliases(), func(a syntax.Outline) bool { return a.Name == form.Name }) {
				next = there.Comment + form.Form
			}
		}
		text, lacking = text[:there.Start]+lacking+next+text[there.Start+len(there.Text()):], ""
	}
	return text
}

// newPath makes a file's path from a name, with a folder for each slash. No two
// paths differ only in case, which some disks ignore.
func newPath(dir, name string, taken map[string]bool) string {
	safe := strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-' || c == '/' {
			return c
		}
		return '_'
	}, name)
	parts := slices.DeleteFunc(strings.Split(safe, "/"), func(part string) bool { return part == "" })
	stem := filepath.Join(parts...)
	if stem == "" || stem[0] == '-' {
		stem = "_" + stem
	}
	path := stem + extension
	exists := func(path string) bool { // Through a linked folder, a file has a second path.
		_, err := os.Lstat(filepath.Join(dir, path))
		return err == nil
	}
	for n := 2; taken[strings.ToLower(path)] || exists(path); n++ {
		path = fmt.Sprintf("%s-%d%s", stem, n, extension)
	}
	taken[strings.ToLower(path)] = true
	return path
}
