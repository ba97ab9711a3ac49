package search

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"oath/policy/plaintext"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search/rewrite"
	"oath/store/lang/core"
)

const (
	maxShown   = 200     // terms in one subgoal
	firstField = 1 << 29 // these are variables that no goal has
	firstParam = 1 << 30
)

// printer writes terms as Oath source.
type printer struct {
	*logic.Theory
	label core.Labeler
	names map[*logic.Term]string
	taken map[string]bool
	left  int
	// wrappers are the functions that only give a name to a recursive call, or to a value.
	wrappers []*logic.Func
}

// writable returns the facts of a stuck case that a lemma can state, with the one to deny last.
// Oath cannot suppose that a call returns, or that it does not. It can only claim that it does.
func writable(stuck []*logic.Term) []*logic.Term {
	last := len(stuck) - 1
	if last < 0 {
		return nil
	}
	if i := slices.IndexFunc(stuck, deniesReturning); i >= 0 && !deniesReturning(stuck[last]) {
		last = i
	}
	premises := slices.Concat(stuck[:last], stuck[last+1:])
	return append(rewrite.Filter(premises, func(f *logic.Term) bool { return !rewrite.Has(isUnwritten, f) }), stuck[last])
}

func deniesReturning(t *logic.Term) bool {
	return t.Op == logic.Not && t.Args[0].Op == logic.Call && t.Args[0].Func.Kind == logic.Defined
}

// show writes a lemma that the last fact is false wherever the others hold. It returns "" if that has
// no short form in Oath. origins gives the variable of the property that each of theirs comes from.
func (t *trial) show(facts []*logic.Term, origins map[*logic.Term]*logic.Term) string {
	p := &printer{Theory: t.Theory, label: t.label, names: map[*logic.Term]string{}, taken: map[string]bool{}, left: maxShown}
	if t.opts.Labels != nil {
		p.label = t.opts.Labels(t.Hash)
	}
	var given []string
	if t.opts.ParamNames != nil {
		given = t.opts.ParamNames(t.Hash, t.Index)
	}
	facts = p.nameFields(facts)
	for _, f := range t.generator.Functions() {
		if p.taken[p.name(f.Hash)] = true; t.isWrapper(f) {
			p.wrappers = append(p.wrappers, f)
		}
	}
	binders := logic.Map(rewrite.Vars(facts...), func(v *logic.Term) string {
		stem := stems[v.Sort.Kind]
		if i := slices.Index(t.vars, origins[v]); 0 <= i && i < len(given) {
			stem = given[i]
		}
		p.names[v] = p.unused(stem)
		return list(p.names[v], p.sort(v.Sort))
	})
	var body string
	if last := facts[len(facts)-1]; deniesReturning(last) {
		body = list("returns", p.call(last.Args[0].Func.Of, logic.Map(last.Args[0].Args, p.term)))
	} else {
		body = p.formula(last, false)
	}
	switch premises := logic.Map(facts[:len(facts)-1], func(f *logic.Term) string { return p.formula(f, true) }); len(premises) {
	case 0:
	case 1:
		body = "(implies " + premises[0] + "\n    " + body + ")"
	default:
		body = "(implies (&& " + strings.Join(premises, "\n               ") + ")\n    " + body + ")"
	}
	if p.left < 0 {
		return ""
	}
	return plaintext.Block("(lemma " + Subgoal + " [" + strings.Join(binders, " ") + "]\n  " + body + ")")
}

// isWrapper reports whether f only gives a name to a recursive call or to a value, or is how the
// library's collections are meant to be used.
func (t *trial) isWrapper(f *logic.Func) bool {
	if _, ours := t.library()[f.Hash]; ours && len(f.Sites) == 0 && (len(f.Params) == 0 || rewrite.Has(func(call *logic.Term) bool { return rewrite.IsCall(call) && t.folded(call.Func) }, f.Body)) {
		return true
	}
	return len(f.Sites) == 0 && len(f.TypeArgs) == 0 && (rewrite.IsRecursive(f.Body) || len(f.Params) == 0 && len(f.Body.Args) > 0)
}

// nameFields gives a variable to each field of a value whose constructor the premises settle, since Oath
// has no short way to take a field of a datatype.
//
//	before: f(x) is a Cons, and p(tail(f(x)))
//	after:  f(x) = Cons(a, b), and p(b)
func (p *printer) nameFields(facts []*logic.Term) []*logic.Term {
	for next := firstField; next < firstField+maxShown; {
		premises := facts[:len(facts)-1]
		settled := rewrite.Find(func(t *logic.Term) bool {
			return (t.Op == logic.Select || t.Op == logic.Is) && t.Ctor.Sort.Kind == logic.DataSort && t.Ctor.Sort.Comparable() && len(t.Ctor.Fields) > 0 &&
				(len(t.Ctor.Sort.Ctors) == 1 || slices.Contains(premises, p.Is(t.Ctor, t.Args[0])))
		}, facts...)
		if len(settled) == 0 {
			break
		}
		ctor, whole := settled[0].Ctor, settled[0].Args[0]
		value := p.Construct(ctor, logic.Map(ctor.Fields, func(s *logic.Sort) *logic.Term {
			next++
			return p.Var(next, s)
		})...)
		facts = logic.Map(facts, rewrite.Replacer(p.Theory, map[*logic.Term]*logic.Term{whole: value}))
		if !rewrite.IsVar(whole) {
			facts = slices.Insert(facts, 0, p.Eq(whole, value))
		}
	}
	last := len(facts) - 1
	return append(rewrite.Filter(facts[:last], func(f *logic.Term) bool { return f != p.True }), facts[last])
}

// isUnwritten reports whether t calls a function of the logic's own.
func isUnwritten(t *logic.Term) bool { return t.Op == logic.Call && t.Func.Kind != logic.Definition }

var stems = [...]string{
	logic.IntSort: "n", logic.BoolSort: "b", logic.RatSort: "r", logic.FloatSort: "x",
	logic.DataSort: "v", logic.RecordSort: "v", logic.FunSort: "f", logic.OpaqueSort: "a",
}

func (p *printer) unused(stem string) string {
	name := stem
	for i := 2; p.taken[name]; i++ {
		name = stem + strconv.Itoa(i)
	}
	p.taken[name] = true
	return name
}

func list(items ...string) string { return "(" + strings.Join(items, " ") + ")" }

func (p *printer) name(h core.Hash) string {
	if name := p.label(h).Name; name != "" {
		return name
	}
	return "#" + h.Short()
}

func (p *printer) ctor(c *logic.Ctor) string {
	if names := p.label(c.Sort.Hash).Ctors; c.Index < len(names) {
		return names[c.Index]
	}
	return fmt.Sprintf("%s.%d", p.name(c.Sort.Hash), c.Index)
}

func record(names, values []string) string {
	var fields []string
	for i, name := range names {
		fields = append(fields, name, values[i])
	}
	return "{" + strings.Join(fields, " ") + "}"
}

func (p *printer) sort(s *logic.Sort) string {
	if p.left--; p.left < 0 {
		return "…"
	}
	args := logic.Map(s.Args, p.sort)
	switch {
	case s.Kind == logic.RecordSort:
		return record(s.Names, args)
	case s.Kind == logic.FunSort:
		return list("->", args[0], args[1])
	case s.Kind == logic.DataSort && len(args) > 0:
		return list(append([]string{p.name(s.Hash)}, args...)...)
	case s.Kind == logic.DataSort:
		return p.name(s.Hash)
	}
	return [...]string{logic.IntSort: "Int", logic.BoolSort: "Bool", logic.RatSort: "Rat", logic.FloatSort: "Float", logic.OpaqueSort: "a"}[s.Kind]
}

// formula writes t, or its negation if positive is false.
func (p *printer) formula(t *logic.Term, positive bool) string {
	switch {
	case t.Op == logic.Not:
		return p.formula(t.Args[0], !positive)
	case t.Op == logic.And && !positive && p.left > 0:
		p.left--
		return list("||", p.formula(t.Args[0], false), p.formula(t.Args[1], false))
	case t.Op == logic.Le:
		return p.inequality(t, positive)
	case t.Op == logic.Truth:
		return fmt.Sprint((t == p.True) == positive)
	case positive:
		return p.term(t)
	}
	return list("not", p.term(t))
}

// inequality writes a <= b, or its negation, strictly if that saves adding one.
func (p *printer) inequality(t *logic.Term, positive bool) string {
	limit, ops := t.Args[1].Num, map[bool]string{true: "<=", false: "<"}
	inclusive := t.Args[0].Sort != p.Int || limit.Sign() >= 0
	if !inclusive {
		limit = new(big.Rat).Add(limit, big.NewRat(1, 1))
	}
	left, right := p.sides(t.Args[0], limit)
	if positive {
		return list(ops[inclusive], left, right)
	}
	return list(ops[!inclusive], right, left)
}

// sides writes a sum and a constant with no negative part on either side.
func (p *printer) sides(sum *logic.Term, constant *big.Rat) (left, right string) {
	parts := append(logic.Parts(sum), logic.Part{Times: new(big.Rat).Neg(constant)})
	return p.sum(sum.Sort, parts, 1), p.sum(sum.Sort, parts, -1)
}

// sum writes the magnitudes of the parts that have this sign.
func (p *printer) sum(s *logic.Sort, parts []logic.Part, sign int) string {
	var summands []string
	for _, part := range rewrite.Filter(parts, func(part logic.Part) bool { return part.Times.Sign() == sign }) {
		factors, times := logic.Map(logic.Factors(part.Monomial), p.term), new(big.Rat).Abs(part.Times)
		if len(factors) == 0 || times.RatString() != "1" {
			factors = append([]string{number(s, times)}, factors...)
		}
		summands = append(summands, chain("*", factors))
	}
	if len(summands) == 0 {
		return number(s, new(big.Rat))
	}
	return chain("+", summands)
}

func chain(op string, operands []string) string {
	if len(operands) == 1 {
		return operands[0]
	}
	return list(op, operands[0], chain(op, operands[1:]))
}

func number(s *logic.Sort, x *big.Rat) string {
	if s.Kind == logic.RatSort {
		return x.String()
	}
	return x.RatString()
}

var operators = map[logic.Op]string{
	logic.And: "&&", logic.Ite: "if", logic.Eq: "==", logic.Quo: "/", logic.Rem: "%",
	logic.Inv: "/ 1.0", logic.ToRat: "to-rat", logic.Floor: "floor",
}

func (p *printer) term(t *logic.Term) string {
	if p.left--; p.left < 0 {
		return "…"
	}
	for _, f := range slices.Backward(p.wrappers) {
		args := (&rewrite.Matcher{Theory: p.Theory}).Match(f.Body, t, make(rewrite.Binding, len(f.Params)))
		if args != nil && args.Complete() && (len(args) == 0 || f.Body.Size > len(args)+1) {
			return p.call(f, logic.Map(args, p.term))
		}
	}
	switch t.Op {
	case logic.Var:
		return p.names[t]
	case logic.Number:
		return number(t.Sort, t.Num)
	case logic.FloatLit:
		text := strings.ToLower(strconv.FormatFloat(t.Float(), 'g', -1, 64))
		if math.IsInf(t.Float(), 1) {
			text = "inf"
		}
		return text + "f"
	case logic.Truth, logic.Not, logic.Le:
		return p.formula(t, true)
	case logic.Add, logic.Scale, logic.Mul:
		parts := logic.Parts(t)
		if slices.ContainsFunc(parts, func(part logic.Part) bool { return part.Times.Sign() < 0 }) {
			return list("-", p.sum(t.Sort, parts, 1), p.sum(t.Sort, parts, -1))
		}
		return p.sum(t.Sort, parts, 1)
	case logic.Construct:
		if text, ok := p.text(t); ok {
			return text
		}
	case logic.Eq:
		if t.Args[0].Sort.Numeric() {
			left, right := p.sides(t.Args[0], t.Args[1].Num)
			return list(operators[t.Op], left, right)
		}
	case logic.Closure:
		return p.lambda(t)
	}
	return p.compound(t, logic.Map(t.Args, p.term))
}

// text writes t as a string literal, if it is a Str of printable ASCII characters.
func (p *printer) text(t *logic.Term) (string, bool) {
	if label := p.label(t.Sort.Hash); label.Name != "Str" || !slices.Equal(label.Ctors, []string{"SNil", "SCons"}) {
		return "", false
	}
	var chars []byte
	for ; t.Op == logic.Construct && len(t.Args) == 2; t = t.Args[1] {
		c := t.Args[0]
		if c.Op != logic.Number || c.Sort != p.Int || c.Num.Cmp(big.NewRat(' ', 1)) < 0 || c.Num.Cmp(big.NewRat('~', 1)) > 0 {
			return "", false
		}
		chars = append(chars, byte(c.Num.Num().Int64()))
	}
	return strconv.Quote(string(chars)), t.Op == logic.Construct && len(t.Args) == 0
}

func (p *printer) compound(t *logic.Term, args []string) string {
	head := operators[t.Op]
	switch t.Op {
	case logic.Apply:
		return list(args...)
	case logic.Prim:
		head = core.Op(t.Index).String()
	case logic.Construct:
		if head = p.ctor(t.Ctor); t.Sort.Kind == logic.RecordSort {
			return record(t.Sort.Names, args)
		}
	case logic.Is, logic.Select:
		return p.inspection(t, args[0])
	case logic.Call:
		return p.call(t.Func, args)
	}
	return list(append([]string{head}, args...)...)
}

// inspection writes a test or a field as a match. Any value will do for a field
// of another constructor, as the formula does not depend on it.
func (p *printer) inspection(t *logic.Term, value string) string {
	if t.Ctor.Sort.Kind == logic.RecordSort {
		return list(".", value, t.Ctor.Sort.Names[t.Index])
	}
	pattern := append([]string{p.ctor(t.Ctor)}, slices.Repeat([]string{"_"}, len(t.Ctor.Fields))...)
	if t.Op == logic.Select {
		pattern[1+t.Index] = "it"
		if len(t.Ctor.Sort.Ctors) == 1 {
			return list("match", value, list(list(pattern...), "it"))
		}
		return list("match", value, list(list(pattern...), "it"), list("_", p.anyValue(t.Sort, nil)))
	}
	if len(pattern) == 1 && t.Ctor.Sort.Comparable() {
		return list("==", value, list(pattern...))
	}
	return list("match", value, list(list(pattern...), "true"), "(_ false)")
}

// lambda writes a closure. One that only hands its arguments to a function or a constructor is written without them.
func (p *printer) lambda(closure *logic.Term) string {
	body, params := closure, []*logic.Term(nil)
	for body.Op == logic.Closure {
		params = append(params, p.Var(firstParam+len(params), body.Sort.Args[0]))
		body = p.Subst(body.Func.Body, append(slices.Clip(body.Args), params[len(params)-1]))
	}
	given := body.Args[:max(len(body.Args)-len(params), 0)]
	if slices.Equal(body.Args[len(given):], params) && !rewrite.Has(func(t *logic.Term) bool { return slices.Contains(params, t) }, given...) {
		if body.Op == logic.Call && body.Func.Kind == logic.Definition {
			return p.call(body.Func, logic.Map(given, p.term))
		} else if body.Op == logic.Construct && body.Sort.Kind == logic.DataSort && len(given) == 0 {
			return p.ctor(body.Ctor)
		}
	}
	f, captured := closure.Func, logic.Map(closure.Args, p.term)
	outer, own := p.names, p.unused("x")
	defer func() { p.names = outer }()
	p.names = map[*logic.Term]string{}
	for i, name := range append(captured, own) {
		p.names[p.Var(i, f.Params[i])] = name
	}
	return list("fn", "["+list(own, p.sort(f.Params[len(captured)]))+"]", p.term(f.Body))
}

// anyValue writes a small value of a sort, or "" if each holds one of those within.
func (p *printer) anyValue(s *logic.Sort, within []*logic.Sort) string {
	if p.left--; slices.Contains(within, s) || p.left < 0 {
		return ""
	}
	part := func(of *logic.Sort) string { return p.anyValue(of, append(slices.Clip(within), s)) }
	for _, c := range slices.SortedStableFunc(slices.Values(s.Ctors), func(a, b *logic.Ctor) int { return len(a.Fields) - len(b.Fields) }) {
		if fields := logic.Map(c.Fields, part); slices.Contains(fields, "") {
			continue
		} else if s.Kind == logic.RecordSort {
			return record(s.Names, fields)
		} else {
			return list(append([]string{p.ctor(c)}, fields...)...)
		}
	}
	if s.Kind == logic.FunSort {
		return list("fn", "["+list(p.unused("x"), p.sort(s.Args[0]))+"]", part(s.Args[1]))
	}
	return map[logic.SortKind]string{logic.IntSort: "0", logic.BoolSort: "false", logic.RatSort: "0.0", logic.FloatSort: "0.0f"}[s.Kind]
}

// call gives up the printing at a function that Oath has no words for.
func (p *printer) call(f *logic.Func, args []string) string {
	switch f.Kind {
	case logic.Defined:
		return list("let", "["+list(p.unused("result"), p.call(f.Of, args))+"]", "true")
	case logic.Definition:
		if len(args) == 0 {
			return p.name(f.Hash)
		}
		return list(append([]string{p.name(f.Hash)}, args...)...)
	}
	p.left = -1
	return ""
}
