// Package prelude holds what a newcomer to the language starts with: a small
// standard library, and a guide of one page.
package prelude

import _ "embed"

// Source is the standard library. It loads into an empty store, and its
// datatypes have the usual shapes, and so the usual hashes.
//
//go:embed prelude.oath
var Source string

// Guide is enough of the language, in Markdown, to write a correct module. Its
// examples load after Source.
//
//go:embed guide.md
var Guide string
