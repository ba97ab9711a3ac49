package syntax

import (
	"slices"
	"strings"

	"oath/store/lang/core"
)

// This file turns nested patterns into a tree of plain matches. Each step takes the leftmost test of
// the first arm that can still match, and splits the arms by what they require of that value. An arm
// that several branches reach is emitted in each.

// slot is a value that patterns look at: the scrutinee, or a field within it.
type slot struct {
	binder
	// What the enclosing matches have found it to be, for reporting a gap.
	known  constructor
	fields []*slot
}

// test is a pattern together with the slot that it looks at.
type test struct {
	pattern *pattern
	slot    *slot
}

// A row is an arm, with the tests that it has yet to pass.
type row struct {
	arm   *arm
	tests []test // still to make
	bound *capture
}

// capture is a list of the variables that a row has bound so far.
type capture struct {
	binder *binder
	slot   *slot
	next   *capture
}

// decision builds the tree of one match.
type decision struct {
	*elaborator
	match *match
	root  *slot
}

func (e *elaborator) emitMatch(x *match) core.Term {
	d := decision{e, x, &slot{}}
	rows := make([]row, len(x.arms))
	for i, a := range x.arms {
		if rows[i].arm = a; a.pattern.refutable() {
			rows[i].tests = []test{{a.pattern, d.root}}
		}
	}
	var term core.Term
	switch first := x.arms[0].pattern; {
	case first.isConstructor():
		term = d.split(e.emit(x.scrutinee), d.root, first.ctor.of, rows)
	case first.isValue() || x.of == nil:
		term = d.named(rows)
	default:
		term = d.split(e.emit(x.scrutinee), d.root, e.view.byID(x.of.Hash), rows)
	}
	for _, a := range x.arms {
		if !a.reached {
			e.fail(a.pattern.pos, "remove it, or move it above the arm that covers it", "this arm can never match: the arms above cover it")
		}
	}
	return term
}

// named emits the tests of a scrutinee that is compared with values, and so needs a variable.
func (d decision) named(rows []row) core.Term {
	if v, ok := d.match.scrutinee.(*variable); ok {
		d.root.level = v.binder.level
		return d.subtree(rows)
	}
	d.grow(1, 0)
	term := &core.Let{Type: d.solved(d.match.typ), Bound: d.emit(d.match.scrutinee)}
	term.Body = d.under([]*binder{&d.root.binder}, func() core.Term { return d.subtree(rows) })
	return term
}

// compare emits an if that asks whether a slot holds a pattern's value.
func (d decision) compare(t test, rows []row) core.Term {
	defer d.nest(t.pattern.pos)()
	var equal, other []row
	for _, r := range rows {
		d.spend(1 + len(r.tests))
		switch at := r.testOn(t.slot); {
		case at < 0:
			equal, other = append(equal, r), append(other, r)
		case r.tests[at].pattern.key == t.pattern.key:
			r.tests = slices.Concat(r.tests[:at], r.tests[at+1:])
			equal = append(equal, r)
		default:
			other = append(other, r)
		}
	}
	d.grow(2, 0)
	same := &core.Prim{Op: core.OpEq, Args: []core.Term{d.variable(&t.slot.binder), d.emit(t.pattern.value)}}
	return &core.If{Cond: same, Then: d.subtree(equal), Else: d.subtree(other)}
}

// split emits a match on one slot.
func (d decision) split(scrutinee core.Term, on *slot, of *symbol, rows []row) core.Term {
	d.grow(1, 0)
	term := &core.Match{Data: of.id, Scrutinee: scrutinee}
	for index, branch := range d.sortRows(rows, on, len(of.data().Ctors)) {
		on.known, on.fields = constructor{of, index}, nil
		var binders []*binder
		for range on.known.fields() {
			field := &slot{}
			on.fields, binders = append(on.fields, field), append(binders, &field.binder)
		}
		d.spend(len(binders))
		for i := range branch {
			branch[i] = d.descend(branch[i], on)
		}
		term.Arms = append(term.Arms, d.under(binders, func() core.Term { return d.subtree(branch) }))
	}
	on.known, on.fields = constructor{}, nil
	return term
}

func (r row) testOn(s *slot) int {
	return slices.IndexFunc(r.tests, func(t test) bool { return t.slot == s })
}

// sortRows returns, for each constructor, the rows that allow it in that slot.
func (d decision) sortRows(rows []row, on *slot, ctors int) [][]row {
	branches := make([][]row, ctors)
	for _, r := range rows {
		d.spend(1 + len(r.tests))
		if at := r.testOn(on); at >= 0 {
			index := r.tests[at].pattern.ctor.index
			branches[index] = append(branches[index], r)
			continue
		}
		d.spend(4 * ctors)
		for index := range branches {
			branches[index] = append(branches[index], r)
		}
	}
	return branches
}

// descend replaces r's test of a slot by the tests of that slot's fields.
func (d decision) descend(r row, on *slot) row {
	d.spend(1 + len(r.tests))
	at := r.testOn(on)
	if at < 0 {
		return r
	}
	d.spend(len(on.fields))
	var inner []test
	for i, p := range r.tests[at].pattern.fields {
		field := on.fields[i]
		if p.refutable() {
			inner = append(inner, test{p, field})
			continue
		}
		r.bound = &capture{p.binder, field, r.bound}
		if field.name == "" || field.name == "_" {
			field.name = p.binder.name
		}
	}
	r.tests = slices.Concat(r.tests[:at], inner, r.tests[at+1:])
	return r
}

func (d decision) subtree(rows []row) core.Term {
	if len(rows) == 0 {
		gap := clip(d.spell(d.root), 400)
		if gap == "_" {
			d.fail(d.match.pos, "end with (_ ...)", "this match does not cover every value")
		}
		d.fail(d.match.pos, "add the arm ("+gap+" ...), or end with (_ ...)", "this match does not cover %s", gap)
	}
	first := rows[0]
	if len(first.tests) > 0 {
		next := first.tests[0]
		if d.grow(1, 0); next.pattern.isValue() {
			return d.compare(next, rows)
		}
		return d.split(d.variable(&next.slot.binder), next.slot, next.pattern.ctor.of, rows)
	}
	for c := first.bound; c != nil; c = c.next {
		d.spend(1)
		c.binder.level = c.slot.level
	}
	first.arm.reached = true
	return d.emit(first.arm.body)
}

// spell writes what is known of a slot as a pattern.
func (d decision) spell(s *slot) string {
	if s.known.of == nil {
		return "_"
	}
	parts := []string{hashed{"C", s.known.of.Hash, s.known.index}.String()}
	if names := s.known.of.ctorNames(); s.known.index < len(names) {
		parts[0] = names[s.known.index]
	}
	return "(" + strings.Join(append(parts, each(s.fields, d.spell)...), " ") + ")"
}
