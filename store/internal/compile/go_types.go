package compile

// This file says how Go holds values between the boundaries.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"oath/store/lang/core"
)

// maxUnboxedWords bounds a datatype that is passed by value.
const maxUnboxedWords = 10

// goLayout is the struct of a shape. Its constructors share fields of one type.
type goLayout struct {
	ident string
	boxed bool
	words int
	slots []core.Type
	// slotOf has the slot of each field of each constructor.
	slotOf [][]int
}

func (g *goEmitter) shapeOf(t core.Type) *shape { return g.datatypes[t.(*core.DataType).Hash].shape }

func (g *goEmitter) layOut() {
	for _, d := range g.ordered {
		if d != d.shape.first {
			continue
		}
		layout := &goLayout{ident: "list", slotOf: make([][]int, len(d.def.Ctors)), boxed: d.shape.recursive, words: 1}
		if g.layouts[d.shape] = layout; d.shape.isStr() {
			layout.ident, layout.boxed, layout.words = "str", false, 3
			continue
		} else if !d.shape.isList() {
			layout.ident = g.globals.fresh(camel(d.label.Name + " value"))
		}
		for ctor := range d.def.Ctors {
			for _, field := range d.fields(ctor) {
				slot := 0
				for slot < len(layout.slots) && (slices.Contains(layout.slotOf[ctor], slot) || !core.EqualTypes(layout.slots[slot], field)) {
					slot++
				}
				if layout.slotOf[ctor] = append(layout.slotOf[ctor], slot); slot == len(layout.slots) {
					layout.slots = append(layout.slots, field)
				}
			}
		}
		if layout.words = 1 + g.words(layout.slots); layout.boxed || layout.words > maxUnboxedWords {
			layout.boxed, layout.words = true, 1
		}
	}
}

// words estimates the size of some values.
func (g *goEmitter) words(types []core.Type) (words int) {
	for _, t := range types {
		switch t := t.(type) {
		case *core.RecordType:
			words += g.words(t.Types)
		case *core.DataType:
			layout := g.layouts[g.shapeOf(t)]
			if words += layout.words; !layout.boxed {
				words += g.words(t.Args)
			}
		default:
			words += 2
		}
	}
	return words
}

// checkFinite refuses a definition that uses itself at ever larger types, as Go does.
func (p *program) checkFinite() (err error) {
	check := func(name string, uses [][]core.Type) {
		if err == nil && grows(uses) {
			err = fmt.Errorf("%s uses itself at ever larger types, which Go's generics cannot express; the targets ts and python can", name)
		}
	}
	for _, d := range p.ordered {
		var uses [][]core.Type
		anyType(slices.Concat(d.def.Ctors...), func(t core.Type) bool {
			if self, ok := t.(*core.RecType); ok {
				uses = append(uses, self.Args)
			}
			return false
		})
		check(d.label.Name, uses)
	}
	for _, f := range p.functions {
		if f.lifted {
			continue
		}
		var uses [][]core.Type
		core.Walk(f.def.Def.(*core.Func).Body, func(t core.Term) {
			if self, ok := t.(*core.Self); ok {
				uses = append(uses, self.TypeArgs)
			}
		})
		check(f.def.Naming.Name, uses)
	}
	return err
}

// grows reports whether some lists of type arguments, taken in turn, put a type variable inside itself.
func grows(uses [][]core.Type) bool {
	flows := map[core.TypeVar][]core.TypeVar{}
	var wrapping [][2]core.TypeVar
	for _, args := range uses {
		for i, arg := range args {
			anyType([]core.Type{arg}, func(t core.Type) bool {
				if v, ok := t.(core.TypeVar); ok {
					if flows[v] = append(flows[v], core.TypeVar(i)); t != arg {
						wrapping = append(wrapping, [2]core.TypeVar{v, core.TypeVar(i)})
					}
				}
				return false
			})
		}
	}
	return slices.ContainsFunc(wrapping, func(flow [2]core.TypeVar) bool {
		seen := map[core.TypeVar]bool{}
		for queue := []core.TypeVar{flow[1]}; len(queue) > 0; queue = queue[1:] {
			if !seen[queue[0]] {
				seen[queue[0]], queue = true, append(queue, flows[queue[0]]...)
			}
		}
		return seen[flow[0]]
	})
}

// goFields returns the names of the fields of the Go struct for a record.
func goFields(names []string) []string {
	return fieldIdents(names, pascal, "MarshalJSON UnmarshalJSON")
}

func goStruct(t *core.RecordType, types []string) string {
	fields := goFields(t.Names)
	for i := range fields {
		fields[i] += " " + types[i] + "\n"
	}
	return "struct {\n" + strings.Join(fields, "") + "}"
}

func goRecord(typ string, t *core.RecordType, values []string) string {
	for i, field := range goFields(t.Names) {
		values[i] = field + ": " + values[i]
	}
	return typ + "{" + commas(values...) + "}"
}

func (g *goEmitter) typ(t core.Type) string {
	switch t := t.(type) {
	case core.TypeVar:
		return g.typeVars[t]
	case *core.FunType:
		return fmt.Sprintf("closure[%s, %s]", g.typ(t.From), g.typ(t.To))
	case *core.RecordType:
		written := goStruct(t, mapped(t.Types, g.typ))
		if core.TypeHas[core.TypeVar](t) {
			return written
		} else if g.aliases[written] == "" {
			g.aliases[written] = g.globals.fresh(camel(strings.Join(t.Names[:min(2, len(t.Names))], " ") + " record"))
			g.newAliases = append(g.newAliases, written)
		}
		return g.aliases[written]
	case *core.DataType:
		layout := g.layouts[g.shapeOf(t)]
		name := layout.ident + enclosed("[", mapped(t.Args, g.typ), "]")
		if layout.boxed {
			return "*" + name
		}
		return name
	}
	return map[core.Type]string{core.Int: "Int", core.Rat: "Rat", core.Float: "float64", core.Bool: "bool"}[t]
}

// null returns the constructor that is nil, or -1.
func (g *goEmitter) null(s *shape) int {
	if g.layouts[s].boxed {
		return s.null
	}
	return -1
}

func (g *goEmitter) tagged(s *shape) bool {
	return s.tagged() || !g.layouts[s].boxed && len(s.first.def.Ctors) > 1
}

func (g *goEmitter) construct(t core.Type, d *datatype, ctor int, args []string) string {
	switch {
	case d.shape.isStr() && ctor == 0:
		return "str{}"
	case d.shape.isStr():
		return "prepend(" + commas(args...) + ")"
	case ctor == g.null(d.shape):
		return "(" + g.typ(t) + ")(nil)"
	}
	var fields []string
	if g.tagged(d.shape) {
		fields = append(fields, "Tag: "+d.tags[ctor])
	}
	for i, arg := range args {
		fields = append(fields, fmt.Sprintf("F%d: %s", g.layouts[d.shape].slotOf[ctor][i], arg))
	}
	name, boxed := strings.CutPrefix(g.typ(t), "*")
	if boxed {
		name = "&" + name
	}
	return name + "{" + commas(fields...) + "}"
}

func (g *goEmitter) is(value string, d *datatype, ctor int) string {
	switch {
	case d.shape.isStr():
		return value + `.text == ""`
	case ctor == g.null(d.shape):
		return value + " == nil"
	}
	return value + ".Tag == " + d.tags[ctor]
}

func (g *goEmitter) part(value string, d *datatype, ctor, field int) string {
	if d.shape.isStr() {
		return value + []string{".head()", ".tail()"}[field]
	}
	return fmt.Sprintf("%s.F%d", value, g.layouts[d.shape].slotOf[ctor][field])
}

// equal compares two values. For a record, they must be variables or their fields.
func (g *goEmitter) equal(t core.Type, depth, a, b string) string {
	switch t := t.(type) {
	case core.TypeVar, *core.FunType:
		return fmt.Sprintf("equal(%s, %s, %s)", depth, a, b)
	case *core.RecordType:
		tests := goFields(t.Names)
		for i, field := range tests {
			tests[i] = g.equal(t.Types[i], depth, a+"."+field, b+"."+field)
		}
		return cmp.Or(strings.Join(tests, " && "), "bool(true)")
	case *core.DataType:
		if !g.shapeOf(t).isStr() {
			b = depth + ", " + b
		}
	}
	switch t {
	case core.Bool:
		return a + " == " + b
	case core.Float:
		return fmt.Sprintf("floatEqual(%s, %s)", a, b)
	}
	return fmt.Sprintf("%s.equal(%s)", a, b)
}

// datatypeCode writes each shape's struct and equality, and the converters.
func (g *goEmitter) datatypeCode() {
	for _, d := range g.ordered {
		if len(d.tags) > 0 {
			g.line("\nconst (\n%s = iota\n%s\n)", d.tags[0], strings.Join(d.tags[1:], "\n"))
		}
		if d == d.shape.first && !d.shape.isList() && !d.shape.isStr() {
			g.shapeCode(d)
		}
	}
	for _, d := range g.public {
		g.converterIn(d)
		g.converterOut(d)
	}
	for _, written := range g.newAliases {
		g.line("\ntype %s = %s", g.aliases[written], written)
	}
}

// shapeCode writes the struct of d, which serves every datatype of its shape.
func (g *goEmitter) shapeCode(d *datatype) {
	layout, typ := g.layouts[d.shape], g.typ(d.own())
	g.braces(fmt.Sprintf("\ntype %s%s struct", layout.ident, g.typeParams(d.def.TypeVars)), func() {
		if g.tagged(d.shape) {
			g.line("Tag int32")
		}
		for i, slot := range layout.slots {
			g.line("F%d %s", i, g.typ(slot))
		}
	})
	g.line("\nfunc (a %s) equalAny(depth int, b any) bool { return a.equal(depth, b.(%[1]s)) }\n", typ)
	g.braces(fmt.Sprintf("func (a %s) equal(depth int, b %[1]s) bool", typ), func() {
		if d.shape.recursive {
			g.line("if depth > maxDepth {\nreturn onNewStack(func() bool { return a.equal(0, b) })\n}")
		}
		if g.null(d.shape) >= 0 {
			g.line("if a == nil || b == nil {\nreturn a == b\n}")
		}
		for ctor := range d.def.Ctors {
			var tests []string
			for i, field := range d.fields(ctor) {
				tests = append(tests, g.equal(field, "depth+1", g.part("a", d, ctor, i), g.part("b", d, ctor, i)))
			}
			if len(tests) > 0 && g.tagged(d.shape) {
				g.line("if a.Tag == %s {\nreturn a.Tag == b.Tag && %s\n}", d.tags[ctor], strings.Join(tests, " && "))
			} else if len(tests) > 0 {
				g.line("return %s", strings.Join(tests, " && "))
			}
		}
		if g.tagged(d.shape) {
			g.line("return a.Tag == b.Tag")
		} else if d.shape.enum {
			g.line("return true")
		}
	})
}
