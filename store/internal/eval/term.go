package eval

import (
	"errors"
	"slices"

	"oath/store/lang/core"
)

// errNoTerm says that a value cannot be written as a term.
var errNoTerm = errors.New("the value is too large to write down, or holds a closure")

const maxTermNodes = 1 << 17

// Term returns a closed term whose value is v, which has the type t.
// Program.Eval is its inverse.
func Term(v Value, t core.Type, src core.Source) (core.Term, error) {
	q := quoter{src: src, fields: map[ctorAt][]core.Type{}}
	term := q.term(v, t)
	return term, q.err
}

type quoter struct {
	src    core.Source
	fields map[ctorAt][]core.Type
	nodes  int
	err    error
}

func (q *quoter) term(v Value, t core.Type) core.Term {
	if q.nodes++; q.nodes > maxTermNodes {
		q.err = errNoTerm
	}
	if q.err != nil {
		return nil
	}
	switch t := t.(type) {
	case *core.DataType:
		return &core.Ctor{Data: t.Hash, Index: v.Ctor(), TypeArgs: t.Args, Args: q.terms(v, q.fieldTypes(ctorAt{t, v.Ctor()}))}
	case *core.RecordType:
		return &core.Record{Names: t.Names, Values: q.terms(v, t.Types)}
	case *core.FunType:
		return q.function(v, t)
	}
	return q.scalar(v)
}

// ctorAt is a constructor of a datatype at some type arguments.
type ctorAt struct {
	typ   *core.DataType
	index int
}

// fieldTypes works out the field types once for all the cells of a list.
func (q *quoter) fieldTypes(c ctorAt) []core.Type {
	if types, ok := q.fields[c]; ok {
		return types
	}
	data, err := core.Load[*core.Data](q.src, c.typ.Hash)
	if err != nil {
		q.err = err
		return nil
	}
	types := data.Fields(c.typ, c.index)
	for i, t := range types {
		if same, ok := t.(*core.DataType); ok && same.Hash == c.typ.Hash && slices.Equal(same.Args, c.typ.Args) {
			types[i] = c.typ
		}
	}
	q.fields[c] = types
	return types
}

func (q *quoter) scalar(v Value) core.Term {
	switch v.Kind() {
	case KindInt:
		return &core.IntLit{Value: v.Int()}
	case KindBool:
		return &core.BoolLit{Value: v.Bool()}
	case KindRat:
		return &core.RatLit{Value: v.Rat()}
	case KindFloat:
		return &core.FloatLit{Value: v.Float()}
	}
	q.err = errNoTerm
	return nil
}

func (q *quoter) terms(v Value, types []core.Type) []core.Term {
	terms := make([]core.Term, len(types))
	for i, t := range types {
		terms[i] = q.term(v.p.fields[i], t)
	}
	return terms
}

func (q *quoter) function(v Value, t *core.FunType) core.Term {
	var body core.Term = &core.Var{}
	prim := func(op core.Op, x, y core.Term) core.Term { return &core.Prim{Op: op, Args: []core.Term{x, y}} }
	switch fields := v.Fields(); v.Kind() {
	case KindClosure:
		lam := v.p.class.(*Code).closed
		if lam == nil || !isSelfContained(lam) || !core.EqualTypes(lam.Param, t.From) {
			q.err = errNoTerm
		}
		return lam
	case KindAffine:
		body = prim(core.OpAdd, prim(core.OpMul, q.scalar(fields[0]), body), q.scalar(fields[1]))
	case KindTable:
		body = q.term(fields[len(fields)-1], t.To)
		for i := len(fields) - 3; i >= 0; i -= 2 {
			if !holdsFunction(fields[i]) {
				found := prim(core.OpEq, &core.Var{}, q.term(fields[i], t.From))
				body = &core.If{Cond: found, Then: q.term(fields[i+1], t.To), Else: body}
			}
		}
	}
	return &core.Lam{Param: t.From, Body: body}
}

// isSelfContained reports whether t is made only of nodes that mean
// the same outside the definition they came from.
func isSelfContained(t core.Term) bool {
	return !core.AnyPart(t, func(t core.Term) bool {
		switch t.(type) {
		case *core.Self, *core.Ref, *core.Match, *core.Let, *core.App, *core.Field:
			return true
		}
		return false
	})
}

func holdsFunction(v Value) bool {
	for _, field := range v.Fields() {
		if holdsFunction(field) {
			return true
		}
	}
	return v.Kind() >= KindClosure
}

// Retype returns v, for printing, with each datatype's hash taken from t and from
// the fields that src gives. It stops where printing would.
func Retype(v Value, t core.Type, src core.Source) Value {
	q := quoter{src: src, fields: map[ctorAt][]core.Type{}}
	return q.retype(v, t)
}

func (q *quoter) retype(v Value, t core.Type) Value {
	var types []core.Type
	data, isData := t.(*core.DataType)
	if record, isRecord := t.(*core.RecordType); isRecord {
		types = record.Types
	} else if isData {
		types = q.fieldTypes(ctorAt{data, v.Ctor()})
	} else {
		return v
	}
	if q.nodes++; q.nodes > maxText/2 || q.err != nil {
		return v
	}
	fields := slices.Clone(v.Fields())
	for i := range fields {
		fields[i] = q.retype(fields[i], types[i])
	}
	if isData {
		return CtorForm(data.Hash, v.Ctor()).With(fields...)
	}
	return v.Form().With(fields...)
}

// Constant is the inverse of Term for a value that holds no closure, with its
// datatypes as Retype gives them. It reports false for any other term.
func Constant(term core.Term, t core.Type, src core.Source) (Value, bool) {
	var form Form
	var types []core.Type
	switch t := t.(type) {
	case *core.DataType:
		ctor, isCtor := term.(*core.Ctor)
		data, err := core.Load[*core.Data](src, t.Hash)
		if !isCtor || err != nil || ctor.Index >= len(data.Ctors) {
			return Value{}, false
		}
		form, types = CtorForm(t.Hash, ctor.Index), data.Fields(t, ctor.Index)
	case *core.RecordType:
		form, types = RecordForm(t.Names), t.Types
	case *core.FunType:
		return constantFunction(term, t, src)
	case core.Base:
		v, ok := Scalar(term)
		return v, ok && v.Kind() == map[core.Base]Kind{core.Int: KindInt, core.Bool: KindBool, core.Rat: KindRat, core.Float: KindFloat}[t]
	default:
		return Value{}, false
	}
	kids := core.Children(term)
	fields, ok := make([]Value, len(types)), len(kids) == len(types)
	for i := 0; i < len(types) && ok; i++ {
		fields[i], ok = Constant(kids[i], types[i], src)
	}
	return form.With(fields...), ok
}

// constantFunction is the inverse of quoter.function.
func constantFunction(term core.Term, t *core.FunType, src core.Source) (Value, bool) {
	lam, ok := term.(*core.Lam)
	if !ok {
		return Value{}, false
	}
	body := lam.Body
	if isArgument(body) {
		return Identity(), true
	}
	if sum, isSum := body.(*core.Prim); isSum && sum.Op == core.OpAdd {
		product, isProduct := sum.Args[0].(*core.Prim)
		if !isProduct || product.Op != core.OpMul || !isArgument(product.Args[1]) {
			return Value{}, false
		}
		a, aOK := product.Args[0].(*core.IntLit)
		b, bOK := sum.Args[1].(*core.IntLit)
		if !aOK || !bOK || !a.Value.IsInt64() || !b.Value.IsInt64() {
			return Value{}, false
		}
		return Affine(a.Value.Int64(), b.Value.Int64()), true
	}
	var fields []Value
	add := func(term core.Term, t core.Type) {
		v, isConstant := Constant(term, t, src)
		fields, ok = append(fields, v), ok && isConstant
	}
	for row, isRow := body.(*core.If); isRow; row, isRow = body.(*core.If) {
		found, isPrim := row.Cond.(*core.Prim)
		if !isPrim || found.Op != core.OpEq || !isArgument(found.Args[0]) {
			return Value{}, false
		}
		add(found.Args[1], t.From)
		add(row.Then, t.To)
		body = row.Else
	}
	add(body, t.To)
	return TableForm().With(fields...), ok
}

func isArgument(t core.Term) bool {
	v, ok := t.(*core.Var)
	return ok && v.Index == 0
}
