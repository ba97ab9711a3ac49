package logic

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
)

// MaxScript bounds the bytes in which a query's terms are written.
const MaxScript = 1 << 24

// Question asks whether formulas can all hold.
type Question struct {
	Facts []*Term
	// Optional are further facts. An answer of unsat says which it needed.
	Optional []*Term
	// Show are terms whose values an answer of sat gives.
	Show []*Term
	// Nonlinear lets the solver reason about products by itself, to find values.
	// The answer is then never unsat.
	Nonlinear bool
	// OpaqueProducts makes each product of unknowns a separate unknown. Otherwise the solver knows that
	// two products are equal if their factors are, pair by pair. The pairs depend on the order in which
	// this theory made the factors, so a result that relies on them replays only in a theory with that
	// order.
	OpaqueProducts bool
	// OpaqueFloats leaves the operations on floats uninterpreted. Set it where they are unlikely to
	// matter, since the solver takes seconds to encode even a few.
	OpaqueFloats bool
	// OpaqueQuotients leaves out what quotients and remainders by constants mean.
	OpaqueQuotients bool
	Effort          int
}

// Query writes q in SMT-LIB. No text from a definition appears in it: every
// symbol is a digest or a serial number.
func (th *Theory) Query(q Question) smt.Query {
	w := &writer{
		th: th, nonlinear: q.Nonlinear, opaqueProducts: q.OpaqueProducts, opaqueFloats: q.OpaqueFloats, opaqueQuotients: q.OpaqueQuotients,
		names: map[*Term]string{}, declared: map[string]string{}, sorts: map[*Sort]bool{}, floatCalls: map[*Func][]*Term{},
	}
	query := smt.Query{Effort: q.Effort, Optional: len(q.Optional), Nonlinear: q.Nonlinear}
	facts := Map(q.Facts, w.term)
	for i, fact := range q.Optional {
		facts = append(facts, "(=> "+smt.Switch(i)+" "+w.term(fact)+")")
	}
	for i, t := range q.Show {
		query.Show = append(query.Show, fmt.Sprint("show", i))
		fmt.Fprintf(&w.symbols, "(declare-const show%d %s)", i, w.sort(t.Sort))
		facts = append(facts, fmt.Sprintf("(= show%d %s)", i, w.term(t)))
	}
	for i := 0; i < len(w.pending); i++ {
		facts = append(facts, w.term(w.pending[i]))
	}
	// Where floats are mixed with other sorts, z3's strategies can ignore their limit of work, and its
	// plain solver does not.
	query.Hard = w.products && !w.floats || w.floats && !w.mixed
	query.Script = w.declarations() + w.symbols.String() + "\n(assert " + w.lets.String() +
		"(and true " + strings.Join(facts, " ") + ")" + strings.Repeat(")", w.depth) + ")"
	return query
}

// A writer binds each term to a name once, in nested lets, so that shared terms are not written twice.
type writer struct {
	th              *Theory
	nonlinear       bool
	opaqueProducts  bool
	opaqueFloats    bool
	opaqueQuotients bool
	products        bool // it wrote true products
	floats          bool // it wrote operations on floats
	mixed           bool // it wrote terms that are neither floats nor truth values
	names           map[*Term]string
	pending         []*Term // facts that explain the symbols written so far
	floatCalls      map[*Func][]*Term
	declared        map[string]string
	sorts           map[*Sort]bool
	sortOrder       []*Sort
	symbols         strings.Builder
	lets            strings.Builder
	depth           int
}

func (w *writer) sort(s *Sort) string {
	if s.Kind >= DataSort && !w.sorts[s] {
		w.sorts[s], w.sortOrder = true, append(w.sortOrder, s)
		if s.Kind != FunSort {
			Map(s.parts(), w.sort)
		}
	}
	return s.symbol
}

func (c *Ctor) symbol() string { return fmt.Sprintf("%sc%d", c.Sort.symbol, c.Index) }

func (w *writer) declarations() string {
	var opaque, names, bodies strings.Builder
	for _, s := range w.sortOrder {
		if s.Ctors == nil {
			fmt.Fprintf(&opaque, "(declare-sort %s 0)", s.symbol)
			continue
		}
		fmt.Fprintf(&names, "(%s 0)", s.symbol)
		bodies.WriteString("(")
		for _, c := range s.Ctors {
			bodies.WriteString("(" + c.symbol())
			for i, field := range c.Fields {
				fmt.Fprintf(&bodies, " (%sf%d %s)", c.symbol(), i, field.symbol)
			}
			bodies.WriteString(")")
		}
		bodies.WriteString(")")
	}
	if names.Len() == 0 {
		return opaque.String()
	}
	return fmt.Sprintf("%s(declare-datatypes (%s) (%s))", &opaque, &names, &bodies)
}

func (w *writer) term(t *Term) string {
	if name, ok := w.names[t]; ok {
		return name
	}
	w.th.Step()
	w.sort(t.Sort)
	w.mixed = w.mixed || t.Sort != w.th.Float && t.Sort != w.th.Bool
	name := w.node(t, Map(t.Args, w.term))
	if len(t.Args) > 0 {
		fmt.Fprintf(&w.lets, "(let ((t%d %s))\n", w.depth, name)
		name = fmt.Sprint("t", w.depth)
		w.depth++
		require(w.lets.Len() <= MaxScript, ErrLimit, "a query is too long")
	}
	if meaning := w.th.definingFact(t); meaning != w.th.True && (!w.opaqueQuotients || !t.DividesByConstant()) {
		w.pending = append(w.pending, meaning)
	}
	w.names[t] = name
	return name
}

var (
	builtIn = map[Op]string{
		Not: "not", And: "and", Ite: "ite", Eq: "=", Le: "<=", Add: "+", Scale: "*", ToRat: "to_real", Floor: "to_int",
	}
	floatOps = map[core.Op]string{
		core.OpAdd: "fp.add RNE", core.OpSub: "fp.sub RNE", core.OpMul: "fp.mul RNE", core.OpDiv: "fp.div RNE",
		core.OpNeg: "fp.neg", core.OpLess: "fp.lt", core.OpLessEq: "fp.leq", core.OpFloatEq: "fp.eq",
	}
)

func apply(head string, args ...string) string {
	if len(args) == 0 {
		return head
	}
	return "(" + head + " " + strings.Join(args, " ") + ")"
}

func (w *writer) node(t *Term, args []string) string {
	switch t.Op {
	case Truth:
		return fmt.Sprint(t.Index == 1)
	case Number:
		return number(t)
	case FloatLit:
		bits := uint64(t.Index)
		return fmt.Sprintf("(fp #b%b #b%011b #b%052b)", bits>>63, bits<<1>>53, bits<<12>>12)
	case Construct:
		return apply(t.Ctor.symbol(), args...)
	case Is:
		return apply("(_ is "+t.Ctor.symbol()+")", args...)
	case Select:
		return apply(fmt.Sprintf("%sf%d", t.Ctor.symbol(), t.Index), args...)
	case Mul:
		return w.product(t, args)
	case Prim:
		if op, ok := floatOps[core.Op(t.Index)]; ok && !w.opaqueFloats {
			w.floats = true
			return apply(op, args...)
		}
	}
	if op, ok := builtIn[t.Op]; ok {
		return apply(op, args...)
	}
	if t.Op == Call && slices.Contains(append(Map(t.Args, sortOf), t.Sort), w.th.Float) {
		return w.floatCall(t)
	}
	return apply(w.symbol(t.Head, t.Args, t.Sort), args...)
}

// floatCall writes a call that involves floats as a constant, with facts that make it equal to the
// other calls of its function wherever their arguments are equal. That means the same as an
// uninterpreted function, and z3 is many times faster on floats without those.
func (w *writer) floatCall(t *Term) string {
	for _, other := range w.floatCalls[t.Func] {
		same := w.th.True
		for i, arg := range t.Args {
			same = w.th.And(w.th.Eq(arg, other.Args[i]), same)
		}
		w.pending = append(w.pending, w.th.Implies(same, w.th.Eq(t, other)))
	}
	w.floatCalls[t.Func] = append(w.floatCalls[t.Func], t)
	return w.symbol(Head{Op: Call, Index: int64(t.ID)}, nil, t.Sort)
}

func (w *writer) product(t *Term, args []string) string {
	if w.nonlinear {
		w.products = true
		return apply("*", args...)
	}
	if w.opaqueProducts {
		return w.symbol(Head{Op: Mul, Index: int64(t.ID)}, nil, t.Sort)
	}
	times, product := w.symbol(t.Head, t.Args[:2], t.Sort), args[len(args)-1]
	for _, arg := range slices.Backward(args[:len(args)-1]) {
		product = apply(times, arg, product)
	}
	return product
}

// symbol declares an uninterpreted function for this head at these sorts.
func (w *writer) symbol(h Head, args []*Term, result *Sort) string {
	signature := "(" + strings.Join(Map(args, func(t *Term) string { return t.Sort.symbol }), " ") + ") " + result.symbol
	key := fmt.Sprint(h.Op, h.Index, signature)
	if h.Func != nil {
		key = fmt.Sprint(h.Op, h.Func.ID)
	}
	if w.declared[key] == "" {
		w.declared[key] = fmt.Sprint("f", len(w.declared))
		fmt.Fprintf(&w.symbols, "(declare-fun %s %s)", w.declared[key], signature)
	}
	return w.declared[key]
}

func number(t *Term) string {
	text := new(big.Int).Abs(t.Num.Num()).String()
	if t.Sort.Kind == RatSort {
		text = fmt.Sprintf("(/ %s.0 %s.0)", text, t.Num.Denom())
	}
	if t.Num.Sign() < 0 {
		return apply("-", text)
	}
	return text
}
