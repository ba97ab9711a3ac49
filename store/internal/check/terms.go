package check

import (
	"errors"
	"fmt"
	"slices"

	"oath/store/lang/core"
)

func (c *checker) expect(t core.Term, want core.Type) error {
	got, err := c.term(t)
	if err != nil {
		return err
	}
	return c.same(got, want)
}

func (c *checker) same(got, want core.Type) error {
	if err := c.countSteps(want); err != nil {
		return err
	}
	if !core.EqualTypes(got, want) {
		return errors.New("a term does not have the type that its place needs")
	}
	return nil
}

// under returns the type of t with more variables in scope.
func (c *checker) under(t core.Term, binders ...core.Type) (core.Type, error) {
	c.ctx = append(c.ctx, binders...)
	typ, err := c.term(t)
	c.ctx = c.ctx[:len(c.ctx)-len(binders)]
	return typ, err
}

func (c *checker) term(t core.Term) (core.Type, error) {
	switch t := t.(type) {
	case *core.Var:
		if t.Index < 0 || t.Index >= len(c.ctx) {
			return nil, fmt.Errorf("variable %d is not bound", t.Index)
		}
		return c.ctx[len(c.ctx)-1-t.Index], nil
	case *core.IntLit:
		return core.Int, nil
	case *core.BoolLit:
		return core.Bool, nil
	case *core.RatLit:
		return core.Rat, nil
	case *core.FloatLit:
		return core.Float, nil
	case *core.Lam:
		return c.lam(t)
	case *core.App:
		return c.app(t)
	case *core.Let:
		return c.let(t)
	case *core.If:
		return c.branch(t)
	case *core.Prim:
		return c.prim(t)
	case *core.Ref:
		f, err := core.Load[*core.Func](c.src, t.Hash)
		if err != nil {
			return nil, err
		}
		return c.instance(f, t.TypeArgs)
	case *core.Self:
		if c.self == nil {
			return nil, errors.New("a recursive call stands outside any function")
		}
		return c.instance(c.self, t.TypeArgs)
	case *core.Ctor:
		return c.ctor(t)
	case *core.Match:
		return c.match(t)
	case *core.Record:
		return c.record(t)
	case *core.Field:
		return c.field(t)
	}
	return nil, errors.New("a term is missing")
}

func (c *checker) lam(t *core.Lam) (core.Type, error) {
	if err := c.wellFormed(t.Param); err != nil {
		return nil, err
	}
	result, err := c.under(t.Body, t.Param)
	if err != nil {
		return nil, err
	}
	return &core.FunType{From: t.Param, To: result}, nil
}

func (c *checker) app(t *core.App) (core.Type, error) {
	head, err := c.term(t.Fn)
	if err != nil {
		return nil, err
	}
	fun, ok := head.(*core.FunType)
	if !ok {
		return nil, errors.New("only a function can be applied")
	}
	return fun.To, c.expect(t.Arg, fun.From)
}

func (c *checker) let(t *core.Let) (core.Type, error) {
	if err := c.wellFormed(t.Type); err != nil {
		return nil, err
	}
	if err := c.expect(t.Bound, t.Type); err != nil {
		return nil, err
	}
	return c.under(t.Body, t.Type)
}

func (c *checker) branch(t *core.If) (core.Type, error) {
	if err := c.expect(t.Cond, core.Bool); err != nil {
		return nil, err
	}
	result, err := c.term(t.Then)
	if err != nil {
		return nil, err
	}
	return result, c.expect(t.Else, result)
}

func (c *checker) instance(f *core.Func, args []core.Type) (core.Type, error) {
	if err := count("type arguments", len(args), f.TypeVars); err != nil {
		return nil, err
	}
	if err := errors.Join(c.wellFormed(args...), c.countSteps(f.Type)); err != nil {
		return nil, err
	}
	return core.Subst(f.Type, args), nil
}

func (c *checker) ctor(t *core.Ctor) (core.Type, error) {
	result := &core.DataType{Hash: t.Data, Args: t.TypeArgs}
	if err := c.wellFormed(result); err != nil {
		return nil, err
	}
	d, err := core.Load[*core.Data](c.src, t.Data)
	if err != nil {
		return nil, err
	}
	if t.Index < 0 || t.Index >= len(d.Ctors) {
		return nil, fmt.Errorf("datatype %s has no constructor %d", t.Data.Short(), t.Index)
	}
	if err := count("constructor arguments", len(t.Args), len(d.Ctors[t.Index])); err != nil {
		return nil, err
	}
	for i, field := range d.Fields(result, t.Index) {
		if err := c.expect(t.Args[i], field); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (c *checker) match(t *core.Match) (core.Type, error) {
	scrutinee, err := c.term(t.Scrutinee)
	if err != nil {
		return nil, err
	}
	of, ok := scrutinee.(*core.DataType)
	if !ok || of.Hash != t.Data {
		return nil, fmt.Errorf("a match on datatype %s is given something else", t.Data.Short())
	}
	d, err := core.Load[*core.Data](c.src, t.Data)
	if err != nil {
		return nil, err
	}
	if err := count("match arms", len(t.Arms), len(d.Ctors)); err != nil {
		return nil, err
	}
	var result core.Type
	for i, arm := range t.Arms {
		if err := c.countSteps(d.Ctors[i]...); err != nil {
			return nil, err
		}
		typ, err := c.under(arm, d.Fields(of, i)...)
		if err == nil && i > 0 {
			err = c.same(typ, result)
		}
		if err != nil {
			return nil, err
		}
		result = typ
	}
	return result, nil
}

func (c *checker) terms(terms []core.Term) (types []core.Type, err error) {
	types = make([]core.Type, len(terms))
	for i, t := range terms {
		if types[i], err = c.term(t); err != nil {
			return nil, err
		}
	}
	return types, nil
}

func (c *checker) record(t *core.Record) (core.Type, error) {
	if err := fieldNames(t.Names, len(t.Values)); err != nil {
		return nil, err
	}
	types, err := c.terms(t.Values)
	return &core.RecordType{Names: t.Names, Types: types}, err
}

func (c *checker) field(t *core.Field) (core.Type, error) {
	of, err := c.term(t.Record)
	if err != nil {
		return nil, err
	}
	if record, ok := of.(*core.RecordType); ok {
		if i, found := slices.BinarySearch(record.Names, t.Name); found {
			return record.Types[i], nil
		}
	}
	return nil, fmt.Errorf("the field %.40q is read from a value that has none", t.Name)
}

func (c *checker) prim(t *core.Prim) (core.Type, error) {
	if err := count("operands", len(t.Args), t.Op.Arity()); err != nil {
		return nil, err
	}
	operands, err := c.terms(t.Args)
	if err != nil {
		return nil, err
	}
	if err := c.same(operands[len(operands)-1], operands[0]); err != nil {
		return nil, err
	}
	result, ok := PrimResult(t.Op, operands[0])
	if !ok {
		return nil, fmt.Errorf("the primitive %s is not defined on its operands' type", t.Op)
	}
	return result, nil
}
