package store

import (
	"fmt"

	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/verify/logic"
)

// MaxLookups bounds the words of one call of Meanings.
const MaxLookups = 4096

// Meanings lets a client elaborate source, and so compute its hashes, by itself.
type Meanings struct {
	// Meanings leaves out the words that mean nothing here.
	Meanings []Meaning `json:"meanings"`
	// Objects are the canonical bytes of all that the words lead to.
	Objects [][]byte `json:"objects"`
}

// Meaning is what one word means as a name and as a constructor.
type Meaning struct {
	Head
	Binding   *syntax.Binding  `json:"binding,omitzero"`
	Declaring []syntax.Binding `json:"declaring,omitempty"`
}

// Meanings looks up some words.
func (v *View) Meanings(words []string) (*Meanings, error) {
	if len(words) > MaxLookups {
		return nil, fmt.Errorf("%d names were asked for, and the limit is %d", len(words), MaxLookups)
	}
	found := &Meanings{}
	var roots []core.Hash
	for _, word := range words {
		name, err := v.state.Name(word)
		if err != nil {
			return nil, err
		}
		meaning := Meaning{Head: headOf(name)}
		if meaning.Declaring, err = v.Declaring(word); err != nil {
			return nil, err
		}
		for _, datatype := range meaning.Declaring {
			roots = append(roots, datatype.Hash)
		}
		if name.Binding != nil {
			meaning.Binding, roots = new(meaningOf(name)), append(roots, name.Binding.Hash)
		}
		if meaning.Parent != principal.None || len(meaning.Declaring) > 0 {
			found.Meanings = append(found.Meanings, meaning)
		}
	}
	err := logic.Dependencies(v, roots, func(_ core.Hash, def core.Def) error {
		found.Objects = append(found.Objects, core.Encode(def))
		return nil
	})
	return found, err
}
