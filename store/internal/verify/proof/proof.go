// Package proof checks that a proof shows a property. Call [NewChecker], and then [Checker.Check].
//
// A proof is a list of lemmas, the last of which is the property itself. Each lemma is a claim about
// all values of its variables, with a list of facts from which a solver can derive the claim. The
// proof only names those facts. The checker builds them itself, by five rules that can produce only
// true statements:
//
//   - the definition of a function, at given arguments;
//   - the value of a term that has no variables;
//   - the sign of a product, which the checker multiplies out;
//   - an earlier lemma, or another proven property, at given values;
//   - the lemma itself at given values, provided that its measure is lower there.
//
// The last rule is well-founded induction. So it is safe to check a proof from anyone: a bad one can only fail.
package proof

import (
	"slices"
	"strings"

	"oath/store/internal/verify/logic"
	"oath/store/lang/core"
)

// Version is the format of the proofs that this package writes. It reads the
// earlier one too.
const Version = 2

// Proof is the stored evidence for one property.
type Proof struct {
	Version int `json:"version"`
	// Table lists sorts, functions and terms. Each entry is words that refer to
	// earlier entries by position.
	Table  []string     `json:"table,omitempty"`
	Lemmas []Lemma[int] `json:"lemmas"`
	// Evaluate says that the property has no variables, and that the checker is to run it. Table and
	// Lemmas are then empty. No other proof may cite this one, because the logic's stricter notion of
	// being defined may not hold for the property.
	Evaluate bool `json:"evaluate,omitempty"`
}

// Obsolete reports whether p itself relies on the rule of format 1 that left
// nonlinear arithmetic to the solver. It does not look at the proofs that p
// cites, and a nil proof is not obsolete.
func (p *Proof) Obsolete() bool { return p != nil && p.Version == 1 && p.nonlinear() }

// Cited returns the properties that p cites.
func (p *Proof) Cited() (cited []Property) {
	for _, l := range p.Lemmas {
		if l.Cites != nil {
			cited = append(cited, *l.Cites)
		}
	}
	return cited
}

// Mentioned returns the functions and datatypes that p's table names.
func (p *Proof) Mentioned() (hashes []core.Hash) {
	for _, entry := range p.Table {
		if words := strings.Fields(entry); len(words) > 1 && (words[0] == "function" || words[0] == "data") {
			h, _ := core.ParseHash(words[1]) // The checker refuses a bad one.
			hashes = append(hashes, h)
		}
	}
	return hashes
}

func (p *Proof) nonlinear() bool {
	return slices.ContainsFunc(p.Lemmas, func(l Lemma[int]) bool { return l.Nonlinear })
}

// Lemma is one step of a proof. T is how it refers to terms: by their position
// in the table, or directly.
type Lemma[T any] struct {
	// Cites, if set, makes the lemma's claim that property, whose recorded proof is checked too.
	Cites *Property `json:"cites,omitempty"`
	// Types are the positions in the table of the sorts at which a cited lemma with type variables is used.
	Types []int `json:"types,omitempty"`
	// Sorts takes the place of Types in a lemma that has not been written to a table yet.
	Sorts []*logic.Sort `json:"-"`
	// Claim is unused in the last lemma, and in one that cites. Measure is the tuple of integers for
	// induction. The other fields name the facts: calls to unfold, terms to compute, pairs to multiply,
	// and lemmas to use.
	Claim    T        `json:"claim,omitempty"`
	Measure  []T      `json:"measure,omitempty"`
	Unfold   []T      `json:"unfold,omitempty"`
	Compute  []T      `json:"compute,omitempty"`
	Products [][2]T   `json:"products,omitempty"`
	Uses     []Use[T] `json:"uses,omitempty"`
	// Opaque leaves out the facts about division by a constant. That helps where earlier lemmas have done
	// the arithmetic, and the facts would only slow the solver down.
	Opaque bool `json:"opaque,omitempty"`
	// Nonlinear is found only in format 1, and makes a proof obsolete.
	Nonlinear bool `json:"nonlinear,omitempty"`
}

// Use is a lemma with Args for its variables 0, 1, …
type Use[T any] struct {
	Lemma int `json:"lemma"` // its position: an earlier one, or this one for induction
	Args  []T `json:"args,omitempty"`
}

// Property names one property of a function.
type Property struct {
	Hash  core.Hash `json:"hash"`
	Index int       `json:"index"`
}

// Library holds recorded proofs. It need not be trusted.
type Library interface {
	// Proof returns the recorded proof of a property, or nil if there is none.
	Proof(h core.Hash, prop int) (*Proof, error)
}

// Memory is a Library that must not be written while it is read.
type Memory map[Property]*Proof

// Proof implements Library.
func (m Memory) Proof(h core.Hash, prop int) (*Proof, error) { return m[Property{h, prop}], nil }

// Write returns the stored form of lemmas. The order of the factors in a product depends on the order
// in which a theory made them. So the table starts with the given factors, which makes the checker's
// theory order them in the same way.
func Write(lemmas []Lemma[*logic.Term], factors ...*logic.Term) *Proof {
	t := &tableWriter{positions: map[string]int{}, terms: map[*logic.Term]int{}, sorts: map[*logic.Sort]int{}}
	logic.Map(slices.SortedFunc(slices.Values(factors), func(a, b *logic.Term) int { return a.ID - b.ID }), t.term)
	stored := logic.Map(lemmas, func(l Lemma[*logic.Term]) Lemma[int] {
		written := convert(l, t.term)
		if l.Sorts != nil {
			written.Types = logic.Map(l.Sorts, t.sort)
		}
		return written
	})
	return &Proof{Version: Version, Table: t.entries, Lemmas: stored}
}

// convert translates every term that l refers to. It leaves a zero Claim zero.
func convert[A comparable, B any](l Lemma[A], f func(A) B) Lemma[B] {
	converted := Lemma[B]{
		Cites: l.Cites, Opaque: l.Opaque,
		Measure: logic.Map(l.Measure, f), Unfold: logic.Map(l.Unfold, f), Compute: logic.Map(l.Compute, f),
		Products: logic.Map(l.Products, func(p [2]A) [2]B { return [2]B{f(p[0]), f(p[1])} }),
		Uses:     logic.Map(l.Uses, func(u Use[A]) Use[B] { return Use[B]{u.Lemma, logic.Map(u.Args, f)} }),
	}
	if l.Claim != *new(A) {
		converted.Claim = f(l.Claim)
	}
	return converted
}
