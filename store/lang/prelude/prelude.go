// Package prelude holds what a newcomer to the language starts with: the standard
// library with its proofs, and a guide of one page.
//
// The library is the files NAME.oath, in the order that [Files] gives. A name with
// a slash is a helper or a law, and the guide lists all other functions. After a
// change to a file, this keeps its proofs that still replay and searches for the rest:
//
//	go test ./store/lang/prelude -run TestShippedProofs/NAME -update -v
package prelude

import (
	"embed"
	"strings"
)

//go:embed *.oath *.proofs
var folder embed.FS

// File is one part of the library.
type File struct {
	Name   string
	Source string
}

// Proofs returns a line of JSON for each property. They count only once they are replayed.
// They are large, so they are read when asked for and not as every command starts.
func (f File) Proofs() []byte {
	proofs, _ := folder.ReadFile(f.Name + ".proofs") // The tests report a missing file.
	return proofs
}

// Files are the parts of the library. Each may use those before it.
var Files = read(
	"prelude",
	"keys",
	"trees",
	"maps",
	"sets",
	"numbers",
	"strings",
	"decimals",
	"encodings",
	"dates",
)

// Source is the whole library. It loads into an empty store, and its datatypes
// have the usual shapes, and so the usual hashes.
var Source = join(Files)

// Guide is enough of the language, in Markdown, to write a correct module. Its
// examples load after Source.
//
//go:embed guide.md
var Guide string

// read leaves a part empty if its file is missing, which the tests report.
func read(names ...string) (files []File) {
	for _, name := range names {
		source, _ := folder.ReadFile(name + ".oath")
		files = append(files, File{name, string(source)})
	}
	return files
}

func join(files []File) string {
	sources := make([]string, len(files))
	for i, file := range files {
		sources[i] = file.Source
	}
	return strings.Join(sources, "\n")
}
