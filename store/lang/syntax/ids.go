package syntax

// A written definition is a core.Def that has an ID wherever the stored one has a hash. The elaborator
// and the Printer work on written definitions, and so tell apart two datatypes of one shape. If a
// plain hash occurs in one, it means only the shape, and matches every datatype of that shape.

import (
	"fmt"

	"oath/store/lang/core"
)

// Version numbers the rules that source is read under.
type Version int

const (
	// Version1 treats all datatypes with one hash as one type.
	Version1 Version = 1
	// Version2 tells them apart by their names and their constructors' names.
	Version2 Version = 2
	// Latest is the version of new source.
	Latest = Version2
)

// byShape is the label of a hash spelling that stands for the shape alone.
const byShape = "_"

// Names says what the IDs in some written definitions stand for. It is safe for concurrent use.
type Names struct {
	src  core.Source
	byID map[core.Hash]Binding
}

// NamesOf returns the Names for what was written with these bindings. src has their hashes.
func NamesOf(src core.Source, uses ...Binding) *Names {
	n := &Names{src, map[core.Hash]Binding{}}
	for _, b := range uses {
		n.add(b)
	}
	return n
}

func (n *Names) add(b Binding) {
	id := b.ID()
	if _, known := n.byID[id]; known || id == b.Hash {
		return
	}
	n.byID[id] = b
	named := b.Datatypes
	if d := b.Datatype(); d != nil {
		n.byID[id], named = d.Binding(), d.Fields
	}
	for _, d := range named {
		n.add(d.Binding())
	}
}

// Def implements core.Source. For an ID, a function's type or a datatype's fields
// are as they were written.
func (n *Names) Def(id core.Hash) (core.Def, error) {
	b, named := n.byID[id]
	if !named {
		return n.src.Def(id)
	}
	def, err := n.src.Def(b.Hash)
	if err != nil {
		return nil, err
	}
	all := b.Datatypes
	if d := b.Datatype(); d != nil {
		all = d.Fields
	}
	if _, isData := def.(*core.Data); isData != (b.Datatype() != nil) {
		return nil, fmt.Errorf("%.140q is named as another kind of definition than it is", b.Name)
	}
	if def, err = all.Apply(def); err != nil {
		return nil, fmt.Errorf("%.140q: %w", b.Name, err)
	}
	return def, nil
}

// Datatype returns the datatype that has this ID, or nil.
func (n *Names) Datatype(id core.Hash) *Datatype { return n.byID[id].Datatype() }

// Hash returns the hash of what id stands for.
func (n *Names) Hash(id core.Hash) core.Hash {
	if b, named := n.byID[id]; named {
		return b.Hash
	}
	return id
}

// Labeler names IDs, and leaves hashes to others, which may be nil.
func (n *Names) Labeler(others core.Labeler) core.Labeler {
	return func(id core.Hash) core.Label {
		if b, named := n.byID[id]; named || others == nil {
			return b.Label()
		}
		return others(id)
	}
}

// Stored returns a written definition with hashes for its IDs.
func (n *Names) Stored(written core.Def) core.Def {
	if len(n.byID) == 0 {
		return written
	}
	return rewriter(n.Hash).def(written)
}

// Like gives IDs to def, which is a stored definition that differs a little from written, such as a
// mutant. It copies the IDs of the parts before and after the change.
func (n *Names) Like(written, def core.Def) core.Def {
	ids, changed := references(written), references(def)
	for i := 0; i < min(len(ids), len(changed)) && n.Hash(ids[i]) == changed[i]; i++ {
		changed[i] = ids[i]
	}
	for i := 1; i <= min(len(ids), len(changed)) && n.Hash(ids[len(ids)-i]) == changed[len(changed)-i]; i++ {
		changed[len(changed)-i] = ids[len(ids)-i]
	}
	next := -1
	return rewriter(func(core.Hash) core.Hash {
		next++
		return changed[next]
	}).def(def)
}

// Binding returns what has this ID, under the name that it was written with.
func (n *Names) Binding(id core.Hash) (Binding, bool) {
	b, named := n.byID[id]
	b.Name = b.Label().Name
	return b, named
}

// Signature returns the datatypes in a written function's type or datatype's
// fields. It reports false if one of them has only a shape.
func (n *Names) Signature(written core.Def) (all Datatypes, named bool) {
	for _, id := range Places(written) {
		d := n.Datatype(id)
		if d == nil {
			return nil, false
		}
		all = append(all, d)
	}
	return all, true
}

// sameData reports whether a value of one datatype passes for one of the other.
func (e *elaborator) sameData(a, b core.Hash) bool {
	if a == b {
		return true
	}
	shapeA, shapeB := e.view.names.Hash(a), e.view.names.Hash(b)
	return shapeA == shapeB && (e.view.version == Version1 || a == shapeA || b == shapeB)
}

// nameDatatypes sets d.Datatypes. Source of version 1 may lack the names.
func (e *elaborator) nameDatatypes(d *Definition) {
	all, named := e.view.names.Signature(d.Written)
	if e.view.version != Version1 {
		if !named {
			e.fail(e.in.last.start, "write the datatype's name", "a signature or a field cannot have a datatype that is spelled %s#hash", byShape)
		}
		if len(all.Reached()) > maxDatatypes {
			e.fail(e.in.last.start, splitHint, "the types of this form reach past the limit of %d datatypes", maxDatatypes)
		}
	}
	if _, isData := d.Def.(*core.Data); isData && named {
		all = Datatypes{NewDatatype(e.name, d.Hash, d.Naming.Ctors, all)}
	}
	d.Datatypes = all
}
