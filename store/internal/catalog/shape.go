package catalog

import (
	"context"
	"crypto/sha256"
	"slices"

	"oath/store/internal/history"
	"oath/store/lang/core"
)

// Shape is what searches across the whole store need to know of an object.
type Shape struct {
	*Uses
	Laws []core.Hash
}

// Uses is an object's type and what it refers to. Rows share one, so it is never changed.
type Uses struct {
	Signature core.Hash
	Deps      []core.Hash
}

// sharedUses takes the bytes of a signature, followed by those of the dependencies.
func (c *Catalog) sharedUses(data []byte) *Uses {
	shared, found := c.uses.Get(string(data))
	if !found {
		hashes := splitHashes(data)
		shared = &Uses{hashes[0], hashes[1:]}
		c.uses.Add(string(data), shared)
	}
	return shared
}

// Shape returns the shape of a row that came from Shaped.
func (r *Row) Shape() *Shape { return r.shape.Load() }

// Shaped returns the bound names whose shape matches.
func (c *Catalog) Shaped(ctx context.Context, at history.Snapshot, matches func(*Shape) bool) ([]*Row, error) {
	rows, err := c.Rows(ctx, at)
	if err != nil {
		return nil, err
	}
	// The rows may be newer than at, and objects are never removed.
	latest, err := history.Tip(c.journal)
	if err != nil {
		return nil, err
	}
	unshaped := boundWhere(rows, func(r *Row) bool { return r.Shape() == nil })
	err = byObject(ctx, unshaped, func(r *Row) error {
		def, err := latest.Decoded(r.Hash)
		if err == nil {
			r.shape.Store(c.shapeOf(def))
		}
		return err
	})
	c.mu.Lock()
	c.addUnsaved(len(unshaped)) // also after an error, to keep the shapes so far
	c.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return boundWhere(rows, func(r *Row) bool { return matches(r.Shape()) }), nil
}

func (c *Catalog) shapeOf(def core.Def) *Shape {
	var signature core.Hash
	var laws []core.Hash
	if f, isFunc := def.(*core.Func); isFunc {
		signature = SignatureHash(f)
		for _, prop := range f.Stated() {
			laws = append(laws, LawHash(prop))
		}
	}
	return &Shape{c.sharedUses(appendHashes(signature[:], core.Deps(def))), laws}
}

// SignatureHash identifies a function's type.
func SignatureHash(f *core.Func) core.Hash { return core.HashOf(f.Unguarded().WithoutProps().Spec()) }

// LawHash identifies a property up to the built-in types of its variables, so
// that commutativity is one law over Int and over Rat.
func LawHash(prop core.Prop) core.Hash {
	var bases []core.Base
	var generalize func(core.Type) core.Type
	generalize = func(t core.Type) core.Type {
		base, isBase := t.(core.Base)
		if !isBase {
			return core.MapType(t, generalize)
		}
		if !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
		return core.TypeVar(slices.Index(bases, base))
	}
	var encoded []byte
	for _, binder := range prop.Binders {
		encoded = core.AppendType(encoded, generalize(binder))
	}
	return sha256.Sum256(core.AppendTerm(encoded, prop.Body))
}
