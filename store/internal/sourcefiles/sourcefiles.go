// Package sourcefiles reads a folder of source files that may use each other's definitions, in
// whatever order that requires. It also notices a form that is out of date: one that nobody has
// edited, and whose name has moved in the store since the file was written. It does no I/O.
package sourcefiles

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"oath/gitjournal"
	"oath/policy/plaintext"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// MaxBytes bounds the files of one folder together.
const MaxBytes = 32 << 20

// Folder is some files, in any order.
type Folder struct {
	Files []File `json:"files"`
	// Seen has the versions that the tracked files were written from, by name.
	Seen map[string]Seen `json:"seen,omitempty"`
	// Heads are the entries at which those were seen. Seen is not true of a store that lacks one.
	Heads []gitjournal.Checkpoint `json:"heads,omitempty"`
}

// File is one file of a folder.
type File struct {
	Name   string `json:"name"`
	Source string `json:"source"`
	// Tracked says that the file may replace only the versions in Seen.
	Tracked bool `json:"tracked,omitzero"`
	// Put has, by name, what this very file was last put as by an author with no name.
	Put map[string]core.Hash `json:"put,omitempty"`
}

// Seen is the version that a name held when its file last matched the store.
type Seen struct {
	// ID identifies that version. Pending identifies a put from the file that had no outcome yet.
	ID      core.Hash `json:"id,omitzero"`
	Pending core.Hash `json:"pending,omitzero"`
	// Text is the TextDigest of its form.
	Text core.Hash `json:"text"`
}

// Has reports whether the folder knows of the version with this ID.
func (s Seen) Has(id core.Hash) bool { return id == s.ID || id == s.Pending }

// TextDigest tells whether a form, the comment above it or an alias that it uses has been edited.
// Layout does not count.
func TextDigest(form syntax.Outline) core.Hash {
	var text strings.Builder
	for _, alias := range form.Aliases() {
		if form.Keyword != "type" { // Among aliases alone, each is a definition of its own.
			text.WriteString(alias.Form)
		}
	}
	var words []byte
	for token := range syntax.Tokens(text.String() + form.Text()) {
		if token.Kind != syntax.Space {
			word := strings.TrimSpace(token.Text)
			words = fmt.Appendf(words, "%d:%s", len(word), word)
		}
	}
	return sha256.Sum256(words)
}

// Forms returns the forms of a file that define a name. A type alias counts only in a file that has
// nothing but aliases. Elsewhere it is local to its file.
func Forms(source string) []syntax.Outline {
	forms := syntax.Outlines(source)
	isAlias := func(form syntax.Outline) bool { return form.Keyword == "type" }
	if slices.ContainsFunc(forms, func(form syntax.Outline) bool { return !isAlias(form) }) {
		return slices.DeleteFunc(forms, isAlias)
	}
	return forms
}

// Form is the result of reading one form of a folder.
type Form struct {
	syntax.Outline
	File *File
	// One of Def, Faults and Behind is set. Behind says that the form has not been edited, and that the
	// store has a newer version of its name.
	Def *syntax.Definition
	// Faults has the mistakes from this form to the end of its file.
	Faults []*syntax.Error
	Behind bool
}

// Read elaborates the files, each after those that it uses. A file gives no more definitions after
// its first fault. Read also stops, and reports nothing more, where the file uses a definition that has a fault.
func (f Folder) Read(ctx context.Context, store syntax.Scope) ([]Form, error) {
	r := &reader{ctx: ctx, Scope: store, own: syntax.NewMemory(), defining: map[string]*readFile{}, declaring: map[string][]*readFile{}}
	files, size := make([]*readFile, len(f.Files)), 0
	for i := range f.Files {
		if size += len(f.Files[i].Source); size > MaxBytes {
			return nil, fmt.Errorf("the files together are larger than the limit of %d MiB", MaxBytes>>20)
		}
		files[i] = &readFile{File: &f.Files[i], forms: map[string]syntax.Outline{}}
		if err := r.index(files[i], f.Seen); err != nil {
			return nil, err
		}
	}
	for _, file := range files {
		if err := r.read(file); err != nil {
			return nil, err
		}
	}
	return r.found, nil
}

type readFile struct {
	*File
	// text is the source with the forms that are behind blanked out, and forms are the others.
	text             string
	forms            map[string]syntax.Outline
	started, reading bool
}

// reader is the syntax.Scope of a folder's files. It reads a file when another first asks for one of
// its names, so the files need no sorting.
type reader struct {
	syntax.Scope
	ctx       context.Context // of the call to Read, since the methods of a Scope take none
	own       *syntax.Memory
	defining  map[string]*readFile
	declaring map[string][]*readFile
	// current is the file whose form is being elaborated.
	current *readFile
	found   []Form
}

var errUsesFault = errors.New("it uses a definition that has a fault")

func (r *reader) index(file *readFile, seen map[string]Seen) (err error) {
	if file.text, err = plaintext.Decode([]byte(file.Source)); err != nil {
		return fmt.Errorf("%s: %w", file.Name, err)
	}
	text := []byte(file.text)
	for _, form := range Forms(file.text) {
		if other := r.defining[form.Name]; other != nil && form.Name != "" {
			return fmt.Errorf("%s:%d: %.140s is also defined at %s:%d", file.Name, form.Line, form.Name, other.Name, other.forms[form.Name].Line)
		}
		if then := seen[form.Name]; file.Tracked && then.Text == TextDigest(form) {
			if now, bound, err := r.Scope.Lookup(form.Name); err != nil {
				return err
			} else if bound && !then.Has(now.ID()) {
				r.found = append(r.found, Form{Outline: form, File: file.File, Behind: true})
				blank := strings.Repeat("\n", strings.Count(form.Text(), "\n"))
				copy(text[form.Start:], strings.Repeat(" ", len(form.Text())-len(blank))+blank)
				continue
			}
		}
		r.defining[form.Name], file.forms[form.Name] = file, form
		for _, ctor := range form.Ctors {
			r.declaring[ctor] = append(r.declaring[ctor], file)
		}
	}
	if file.text = string(text); len(file.forms) == 0 && len(Forms(file.Source)) > 0 {
		file.text = "" // Aliases that are left would read as definitions.
	}
	return nil
}

func (r *reader) read(file *readFile) error {
	if file.started {
		return nil
	}
	outer := r.current
	file.started, file.reading, r.current = true, true, file
	defer func() { file.reading, r.current = false, outer }()
	forms, err := syntax.Read(file.Name, file.text)
	for err == nil {
		var def *syntax.Definition
		if def, err = forms.Next(r); err == nil {
			r.own.Bind(def)
			r.found = append(r.found, Form{Outline: file.forms[def.Naming.Name], File: file.File, Def: def})
		}
	}
	if fault, isFault := errors.AsType[*syntax.Error](err); isFault {
		faults := []*syntax.Error{fault}
		if file.reading, err = false, nil; forms != nil {
			faults, err = forms.Faults(r.ctx, fault, false)
		}
		r.found = append(r.found, Form{Outline: syntax.Outline{Name: fault.Name, Line: fault.Line}, File: file.File, Faults: faults})
	}
	if errors.Is(err, io.EOF) || errors.Is(err, errUsesFault) {
		return nil
	}
	return err
}

// Lookup implements syntax.Scope.
func (r *reader) Lookup(name string) (syntax.Binding, bool, error) {
	file := r.defining[name]
	if file == nil || file == r.current {
		return r.Scope.Lookup(name)
	}
	if err := r.read(file); err != nil {
		return syntax.Binding{}, false, err
	}
	binding, defined, err := r.own.Lookup(name)
	switch {
	case defined:
	case file.reading:
		err = fmt.Errorf("%s and %s use each other, through %s; move what both need to a file of its own", r.current.Name, file.Name, name)
	default:
		err = errUsesFault
	}
	return binding, defined, err
}

// Declaring implements syntax.Scope. The folder's datatypes replace the store's of the same name.
func (r *reader) Declaring(ctor string) ([]syntax.Binding, error) {
	for _, file := range r.declaring[ctor] {
		if err := r.read(file); err != nil {
			return nil, err
		}
	}
	own, _ := r.own.Declaring(ctor)
	stored, err := r.Scope.Declaring(ctor)
	return append(own, slices.DeleteFunc(slices.Clone(stored), func(b syntax.Binding) bool { return r.defining[b.Name] != nil })...), err
}

// Def implements core.Source.
func (r *reader) Def(h core.Hash) (core.Def, error) {
	if def, err := r.own.Def(h); err == nil {
		return def, nil
	}
	return r.Scope.Def(h)
}

// Unbound returns the store's explanation of why a name is not bound.
func (r *reader) Unbound(name string) string {
	if reader, isStore := r.Scope.(*defs.Reader); isStore {
		return reader.Unbound(name)
	}
	return ""
}

// Names implements syntax.Scope.
func (r *reader) Names() []string { return append(r.own.Names(), r.Scope.Names()...) }
