// Package check is the typechecker. Every definition must pass [Def] before it is stored or run.
//
// It infers nothing. Every binder has a type, and every type argument is written out, so one pass from
// the leaves up gives each term its only type.
//
// A small definition can describe a type that is exponentially large. So the checker counts the nodes
// of each type that it visits, and fails with [ErrTooLarge] past a limit.
package check

import (
	"errors"
	"fmt"
	"slices"

	"oath/store/lang/core"
)

// maxSteps bounds the type nodes that one definition's check may visit.
const maxSteps = 128 * core.MaxNodes

// ErrTooLarge reports types that are larger than the checker will visit.
var ErrTooLarge = errors.New("its types are too large to check")

// ErrNotPositive reports a datatype that can hold a function which takes that same datatype. With one,
// a program can loop for ever with no recursive call, and "total" and "proven" would mean nothing.
var ErrNotPositive = errors.New("a datatype must be strictly positive: it cannot mention itself left of an arrow, or inside a datatype that holds functions")

// Def reports whether d is well typed, given the definitions in src.
func Def(src core.Source, d core.Def) error {
	c := checker{src: src}
	switch d := d.(type) {
	case *core.Data:
		return c.data(d)
	case *core.Func:
		return c.function(d)
	}
	return errors.New("there is no definition")
}

// TypeOf returns the type of t, where ctx[len(ctx)-1] is the type of Var 0.
// self is the function that t belongs to, or nil.
func TypeOf(src core.Source, self *core.Func, ctx []core.Type, t core.Term) (core.Type, error) {
	c := checker{src: src, self: self, ctx: slices.Clip(ctx)}
	if self != nil {
		c.typeVars = self.TypeVars
	}
	return c.term(t)
}

type checker struct {
	src       core.Source
	self      *core.Func // what Self means, or nil
	inData    bool       // whether RecType means anything
	typeVars  int
	ctx       []core.Type
	steps     int
	hasArrows map[core.Hash]bool
}

func (c *checker) function(f *core.Func) error {
	c.self, c.typeVars = f, f.TypeVars
	if err := c.wellFormed(f.Type); err != nil {
		return err
	}
	if err := c.expect(f.Body, f.Type); err != nil {
		return err
	}
	c.typeVars = 0 // a property is about concrete types
	for i, prop := range f.Props {
		c.ctx = slices.Clip(prop.Binders)
		err := c.wellFormed(prop.Binders...)
		if err == nil {
			err = c.expect(prop.Body, core.Bool)
		}
		if err != nil {
			return fmt.Errorf("property %d: %w", i+1, err)
		}
	}
	return nil
}

func (c *checker) data(d *core.Data) error {
	if len(d.Ctors) == 0 {
		return errors.New("a datatype needs at least one constructor")
	}
	c.inData, c.typeVars = true, d.TypeVars
	fields := slices.Concat(d.Ctors...)
	if err := c.wellFormed(fields...); err != nil {
		return err
	}
	ownArrows, err := c.anyArrow(fields)
	if err != nil {
		return err
	}
	return c.positive(fields, true, ownArrows)
}

// positive checks where the datatype mentions itself in types. It may not if allowed is false, and
// never on the left of an arrow or as an argument of a datatype that holds functions. ownArrows says
// that the datatype itself holds functions.
func (c *checker) positive(types []core.Type, allowed, ownArrows bool) error {
	for _, t := range types {
		parts, inside := core.TypeParts(t), allowed
		switch t := t.(type) {
		case *core.RecType:
			if !allowed {
				return ErrNotPositive
			}
			inside = !ownArrows
		case *core.DataType:
			arrows, err := c.dataHasArrow(t.Hash)
			if err != nil {
				return err
			}
			inside = allowed && !arrows
		case *core.FunType:
			if err := c.positive(parts[:1], false, ownArrows); err != nil {
				return err
			}
			parts = parts[1:]
		}
		if err := c.positive(parts, inside, ownArrows); err != nil {
			return err
		}
	}
	return nil
}

// anyArrow reports whether a function type occurs in types, or in any datatype
// that they reach.
func (c *checker) anyArrow(types []core.Type) (bool, error) {
	for _, t := range types {
		switch t := t.(type) {
		case *core.FunType:
			return true, nil
		case *core.DataType:
			if found, err := c.dataHasArrow(t.Hash); found || err != nil {
				return found, err
			}
		}
		if found, err := c.anyArrow(core.TypeParts(t)); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

func (c *checker) dataHasArrow(h core.Hash) (bool, error) {
	if found, known := c.hasArrows[h]; known {
		return found, nil
	}
	d, err := core.Load[*core.Data](c.src, h)
	if err != nil {
		return false, err
	}
	found, err := c.anyArrow(slices.Concat(d.Ctors...))
	if c.hasArrows == nil {
		c.hasArrows = map[core.Hash]bool{}
	}
	c.hasArrows[h] = found
	return found, err
}

// wellFormed checks types as they are written in the definition.
func (c *checker) wellFormed(types ...core.Type) error {
	for _, t := range types {
		if err := c.wellFormedNode(t); err != nil {
			return err
		}
		if err := c.wellFormed(core.TypeParts(t)...); err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) wellFormedNode(t core.Type) error {
	switch t := t.(type) {
	case core.TypeVar:
		if t < 0 || int(t) >= c.typeVars {
			return fmt.Errorf("type variable %d is not bound", t)
		}
	case *core.DataType:
		d, err := core.Load[*core.Data](c.src, t.Hash)
		if err != nil {
			return err
		}
		return count("type arguments", len(t.Args), d.TypeVars)
	case *core.RecType:
		if !c.inData {
			return errors.New("only a datatype can mention itself as a type")
		}
		return count("type arguments", len(t.Args), c.typeVars)
	case *core.RecordType:
		return fieldNames(t.Names, len(t.Types))
	}
	return nil
}

func fieldNames(names []string, values int) error {
	for i := 1; i < len(names); i++ {
		if names[i-1] >= names[i] {
			return fmt.Errorf("the record field %.40q is repeated or out of order", names[i])
		}
	}
	return count("record fields", values, len(names))
}

func count(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%d %s where %d are needed", got, what, want)
	}
	return nil
}

// Steps returns the cost of comparing the top node of t with that of another type.
func Steps(t core.Type) int {
	const bytesPerStep = 256
	steps := 1
	if record, ok := t.(*core.RecordType); ok {
		for _, name := range record.Names {
			steps += len(name) / bytesPerStep
		}
	}
	return steps
}

// countSteps counts the cost of visiting each of types once, and fails if the total passes the limit.
func (c *checker) countSteps(types ...core.Type) error {
	for _, t := range types {
		if c.steps += Steps(t); c.steps > maxSteps {
			return ErrTooLarge
		}
		if err := c.countSteps(core.TypeParts(t)...); err != nil {
			return err
		}
	}
	return nil
}
