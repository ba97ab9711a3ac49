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

//go:embed *.proofs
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
var Files = []File{
	{"prelude", preludeFile}, {"keys", keysFile}, {"trees", treesFile}, {"maps", mapsFile}, {"sets", setsFile},
	{"numbers", numbersFile}, {"strings", stringsFile}, {"decimals", decimalsFile}, {"encodings", encodingsFile}, {"dates", datesFile},
}

// These are strings, since reading them from a folder would copy them as every command starts.
var (
	//go:embed prelude.oath
	preludeFile string
	//go:embed keys.oath
	keysFile string
	//go:embed trees.oath
	treesFile string
	//go:embed maps.oath
	mapsFile string
	//go:embed sets.oath
	setsFile string
	//go:embed numbers.oath
	numbersFile string
	//go:embed strings.oath
	stringsFile string
	//go:embed decimals.oath
	decimalsFile string
	//go:embed encodings.oath
	encodingsFile string
	//go:embed dates.oath
	datesFile string
)

// Source is the whole library. It loads into an empty store, and its datatypes
// have the usual shapes, and so the usual hashes.
var Source = join(Files)

// Guide is enough of the language, in Markdown, to write a correct module. Its
// examples load after Source.
//
//go:embed guide.md
var Guide string

func join(files []File) string {
	sources := make([]string, len(files))
	for i, file := range files {
		sources[i] = file.Source
	}
	return strings.Join(sources, "\n")
}
