package prelude

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"oath/store/lang/core"
)

// Function is what each line of a File's Proofs says of the function or lemma that it is about.
type Function struct {
	Name string `json:"name"`
	// Folded says that proofs outside the library use its laws and not its body. In the
	// source, such a function has the comment "Proofs know it by its laws."
	Folded bool `json:"folded,omitzero"`
	// LawsFirst says that such proofs open its body only once its laws have not sufficed.
	// Its comment is "Proofs try its laws first."
	LawsFirst bool `json:"laws_first,omitzero"`
}

// Functions returns the library's functions and lemmas, without the work of loading Source.
var Functions = sync.OnceValue(func() map[core.Hash]Function {
	functions := map[core.Hash]Function{}
	for _, file := range Files {
		for text := range bytes.Lines(file.Proofs()) {
			var line struct {
				Function `json:",inline"`
				Hash     core.Hash `json:"hash"`
			}
			// Every put comes here, so the proof that ends the line is not read. The tests read it all.
			if head, _, _ := bytes.Cut(text, []byte(`,"prop":`)); json.Unmarshal(append(slices.Clip(head), '}'), &line) == nil {
				functions[line.Hash] = line.Function
			}
		}
	}
	return functions
})

// Reverse is the hash of the library's reverse. Its body takes quadratic time, and cannot change as
// stores depend on its hash. So code that is run for its result reverses the list in one pass instead.
var Reverse, _ = core.ParseHash("8227a53503ca097e74a738194d329e70f78a6bd097c628ae96fbadb6793f90a1")

// IsInner reports whether a name holds one of the library's helpers or laws, which
// no source needs to mention and so listings leave out.
func IsInner(name string, h core.Hash) bool {
	return strings.Contains(name, "/") && Functions()[h].Name == name
}
