package compile

// This file holds small records in Go as one variable for each field. Go keeps a
// struct of more than four words in memory, which takes twice the time.

import (
	"fmt"
	"slices"
	"strings"

	"oath/store/lang/core"
)

const maxSpreadFields = 8

// spreadable returns t if its values are passed and returned as their fields, or else nil.
func spreadable(t core.Type) *core.RecordType {
	if record, ok := t.(*core.RecordType); ok && len(record.Names) > 1 && len(record.Names) <= maxSpreadFields {
		return record
	}
	return nil
}

func returnsFields(e *expr) bool { return e.kind == eCall && spreadable(e.fn.result) != nil }

// spreadLocals chooses the variables of f that are held as their fields, and names those. A field that nothing reads is _.
func (g *goEmitter) spreadLocals(f *function) {
	type field struct {
		v     *variable
		index int
	}
	reads, fieldReads, read := map[*variable]int{}, map[*variable]int{}, map[field]bool{}
	f.body.exprs(func(e *expr) {
		if reads[e.v]++; e.kind == eField {
			fieldReads[e.args[0].v]++
			read[field{e.args[0].v, e.field}] = true
		}
	})
	spread := func(v *variable, all bool) {
		if record := spreadable(v.typ); record != nil {
			g.spread[v] = goFields(record.Names)
			for i, name := range g.spread[v] {
				if g.spread[v][i] = "_"; all || reads[v] > fieldReads[v] || read[field{v, i}] {
					g.spread[v][i] = g.scope.fresh(v.ident + name)
				}
			}
		}
	}
	for _, param := range f.params {
		spread(param, true)
	}
	f.body.walk(func(s *stmt) {
		if s.kind == sDeclare || s.kind == sLet && (s.e.kind == eRecord || returnsFields(s.e) || g.spread[s.e.v] != nil) {
			spread(s.v, false)
		}
	})
}

// held returns the Go variables that hold v, and their types.
func (g *goEmitter) held(v *variable) (names, types []string) {
	if g.spread[v] == nil {
		return []string{v.ident}, []string{g.typ(v.typ)}
	}
	return g.spread[v], mapped(spreadable(v.typ).Types, g.typ)
}

// declared returns the names of the Go variables that hold vars, and each with its type.
func (g *goEmitter) declared(vars ...*variable) (names, declarations []string) {
	for _, v := range vars {
		own, types := g.held(v)
		for i, name := range own {
			if name != "_" {
				names, declarations = append(names, name), append(declarations, name+" "+types[i])
			}
		}
	}
	return names, declarations
}

// fields returns the fields of the record e, which must be a variable or written out.
func (g *goEmitter) fields(e *expr) []string {
	if e.kind == eRecord {
		return g.exprs(e.args)
	} else if g.spread[e.v] != nil {
		return slices.Clone(g.spread[e.v])
	}
	return fieldsOf(e.v.ident, e.typ)
}

func fieldsOf(value string, t core.Type) []string {
	return mapped(goFields(t.(*core.RecordType).Names), func(field string) string { return value + "." + field })
}

// results returns what stands for the fields of any record e, alone on the right of a statement.
func (g *goEmitter) results(e *expr) []string {
	switch {
	case returnsFields(e):
		return []string{g.call(e)}
	case e.kind == eRecord || e.kind == eVar:
		return g.fields(e)
	}
	whole := g.scope.fresh("whole")
	g.line("%s := %s", whole, g.expr(e))
	return fieldsOf(whole, e.typ)
}

// gathered returns the record whose fields a call returns.
func (g *goEmitter) gathered(t core.Type, call string) string {
	record := t.(*core.RecordType)
	params := numbered("_f", len(record.Names))
	value := goRecord(g.typ(t), record, slices.Clone(params))
	for i, field := range record.Types {
		params[i] += " " + g.typ(field)
	}
	return fmt.Sprintf("func(%s) %s { return %s }(%s)", commas(params...), g.typ(t), value, call)
}

func (g *goEmitter) call(e *expr) string {
	var args []string
	if e.fn.deep {
		args = []string{g.next}
	}
	for i, arg := range e.args {
		if spreadable(e.fn.params[i].typ) != nil {
			args = append(args, g.fields(arg)...)
		} else {
			args = append(args, g.expr(arg))
		}
	}
	return e.fn.ident + enclosed("[", mapped(e.typeArgs, g.typ), "]") + "(" + commas(args...) + ")"
}

// assign writes an assignment or a declaration. go vet refuses to assign a variable to itself.
func (g *goEmitter) assign(operator string, vars []*variable, values []*expr) {
	var left, right []string
	for i, v := range vars {
		if g.spread[v] == nil {
			left, right = append(left, v.ident), append(right, g.expr(values[i]))
		} else {
			left, right = append(left, g.spread[v]...), append(right, g.results(values[i])...)
		}
	}
	for i := len(left) - 1; i >= 0 && len(left) == len(right); i-- {
		if left[i] == right[i] {
			left, right = slices.Delete(left, i, i+1), slices.Delete(right, i, i+1)
		}
	}
	if len(left) > 0 {
		g.line("%s %s %s", strings.Join(left, ", "), operator, commas(right...))
	}
}
