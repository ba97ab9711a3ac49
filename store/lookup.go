package store

import (
	"fmt"

	"oath/policy/principal"
	"oath/store/internal/verify/logic"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// MaxLookups bounds the words of one call of Meanings.
const MaxLookups = 4096

// Meanings has all that a client needs to elaborate source by itself. It can then compute the hashes
// that it signs, and need not trust the server for them.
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
		if meaning.Declaring, err = v.defs.Declaring(word); err != nil {
			return nil, err
		}
		for _, datatype := range meaning.Declaring {
			roots = append(roots, datatype.Hash)
		}
		if bound, means, err := v.defs.Lookup(word); err != nil {
			return nil, err
		} else if means {
			meaning.Binding, roots = &bound, append(roots, bound.Hash)
		}
		if meaning.Binding != nil || len(meaning.Declaring) > 0 || meaning.ParentRev > 0 {
			found.Meanings = append(found.Meanings, meaning)
		}
	}
	err := logic.Dependencies(v.defs, roots, func(_ core.Hash, def core.Def) error {
		found.Objects = append(found.Objects, core.Encode(def))
		return nil
	})
	return found, err
}

// Head is a name's present hash and revision, which an author's next envelope must state.
type Head struct {
	Name string `json:"name"`
	// Parent is the name's hash, "-" if it has never been bound, or all zeros if it has been unbound.
	Parent    string `json:"parent"`
	ParentRev uint64 `json:"parent_rev"`
	// The remaining fields describe the last entry that submitted the hash given to [View.Head].
	Envelope  string        `json:"envelope_b64,omitempty"`
	Author    principal.Key `json:"author_pubkey,omitzero"`
	Signature string        `json:"author_sig,omitempty"`
}

func headOf(name *ledger.Name) Head {
	if holds, revision := name.Head(); revision > 0 {
		return Head{Name: name.Name, Parent: holds.String(), ParentRev: revision}
	}
	return Head{Name: name.Name, Parent: principal.None}
}

// Head returns a name's present hash and revision. If submitted is not zero, it adds the envelope with
// which that hash was last submitted.
func (v *View) Head(name string, submitted core.Hash) (Head, error) {
	record, err := v.state.Name(name)
	if err != nil {
		return Head{}, err
	}
	head := headOf(record)
	if submitted.IsZero() {
		return head, nil
	}
	past, err := v.state.Latest(name, func(e *ledger.Entry) bool { return e.Object == submitted && e.HasSource() })
	if past != nil && past.Envelope != nil {
		head.Envelope, head.Signature = past.Envelope.Text()
		head.Author, err = past.SignedBy()
	}
	return head, err
}
