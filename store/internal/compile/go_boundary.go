package compile

// This file writes what a Go caller sees, and the tests that call it.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"oath/store/lang/core"
)

// direction says which way a value crosses the boundary.
type direction int

const (
	inward direction = iota
	outward
)

// isEnum and isStruct report whether a Go caller sees the datatype as an enum or a struct. Any other
// is an interface.
func (d *datatype) isEnum() bool {
	return d.shape.enum && d.def.TypeVars == 0 && len(d.def.Ctors) > 1
}
func (d *datatype) isStruct() bool { return len(d.def.Ctors) == 1 && !d.shape.recursive }

func (g *goEmitter) publicType(t core.Type) string {
	switch t := t.(type) {
	case *core.FunType:
		params, result := core.Signature(t, -1)
		return fmt.Sprintf("func(%s) (%s, error)", commas(mapped(params, g.publicType)...), g.publicType(result))
	case *core.RecordType:
		if ident := g.recordIdent(t); ident != "" {
			return ident
		}
		return g.genericRecord(t) + enclosed("[", mapped(t.Types, g.publicType), "]")
	case *core.DataType:
		if d := g.datatypes[t.Hash]; d.isStr() {
			return "string"
		} else if d.isList() {
			return "[]" + g.publicType(t.Args[0])
		}
		return g.datatypes[t.Hash].public.Type + g.publicArgs(t)
	}
	return g.typ(t)
}

// genericRecord returns the generic struct for t's field names, or "" if no record with type variables has them.
// All records with those names are its instances, so that a generic function takes them.
func (g *goEmitter) genericRecord(t *core.RecordType) string {
	if i := slices.IndexFunc(g.records, func(r recordUse) bool { return core.TypeHas[core.TypeVar](r.typ) && slices.Equal(r.typ.Names, t.Names) }); i >= 0 {
		return g.records[i].ident
	}
	return ""
}

// fitsTag reports whether a tag of encoding/json can hold a field's name.
func fitsTag(name string) bool {
	return !strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~", c)
	})
}

// recordTypes declares the records. They read their own JSON, since encoding/json would leave a missing field zero.
// They are written by their tags wherever that can be: a struct that embedded one would inherit its MarshalJSON,
// and lose its other fields.
func (g *goEmitter) recordTypes() {
	for _, r := range g.records {
		first, shared, types := g.recordIdent(r.typ), g.genericRecord(r.typ), mapped(r.typ.Types, g.publicType)
		var params []string
		switch {
		case shared == r.ident:
			params = numbered("t", len(types))
			types = slices.Clone(params)
		case core.TypeHas[core.TypeVar](r.typ):
			continue
		case first != r.ident:
			g.line("type %s = %s\n", r.ident, first)
			continue
		case shared != "":
			g.line("type %s = %s[%s]\n", r.ident, shared, commas(types...))
			continue
		}
		own := r.ident + enclosed("[", params, "]")
		parts := func(value string) string {
			return commas(append([]string{"[]string{" + commas(mapped(r.typ.Names, strconv.QuoteToASCII)...) + "}"}, fieldsOf(value, r.typ)...)...)
		}
		tagged := true
		for i, name := range r.typ.Names {
			if name == "-" {
				types[i] += " `json:\"-,\"`"
			} else if fitsTag(name) {
				types[i] += " `json:\"" + name + "\"`"
			} else {
				tagged = false
			}
		}
		g.line("type %s%s %s\n", r.ident, enclosed("[", params, " any]"), goStruct(r.typ, types))
		if !tagged {
			g.line("func (v %s) MarshalJSON() ([]byte, error) {\nreturn marshalRecord(%s)\n}\n", own, parts("v"))
		}
		g.line("func (v *%s) UnmarshalJSON(text []byte) error {\nreturn unmarshalRecord(text, %s)\n}\n", own, parts("&v"))
	}
}

func (g *goEmitter) publicArgs(t *core.DataType) string {
	return enclosed("[", mapped(t.Args, g.publicType), "]")
}

func (g *goEmitter) interfaceTypes() {
	g.recordTypes()
	for _, d := range g.public {
		g.converters[d] = [2]string{g.globals.fresh(camel(d.label.Name + " in")), g.globals.fresh(camel(d.label.Name + " out"))}
		name, params, own := d.public.Type, g.typeParams(d.def.TypeVars), g.publicArgs(d.own())
		if d.source != nil {
			g.comment(name, d.source, true)
		}
		parts := func(ctor int, field string) string {
			return commas(append([]string{strconv.QuoteToASCII(d.label.Ctors[ctor])}, numbered(field, len(d.def.Ctors[ctor]))...)...)
		}
		structure := func(ctor int) {
			g.braces("type "+d.public.Ctors[ctor]+params+" struct", func() {
				for i, field := range d.fields(ctor) {
					g.line("F%d %s", i, g.publicType(field))
				}
			})
			g.line("\nfunc (v %s%s) MarshalJSON() ([]byte, error) { return marshalCase(%s) }\n", d.public.Ctors[ctor], own, parts(ctor, "v.F"))
		}
		switch {
		case d.isEnum():
			g.line("type %s int\n\n// The zero %[1]s is none of these.\nconst (\n%s %[1]s = iota + 1\n%[3]s\n)\n", name, d.public.Ctors[0], strings.Join(d.public.Ctors[1:], "\n"))
			names := commas(mapped(d.label.Ctors, strconv.QuoteToASCII)...)
			g.line("func (v %s) String() string { return enumName(int(v), %s) }\n", name, names)
			g.line("func (v %s) MarshalText() ([]byte, error) {\nreturn marshalEnum(%[1]q, int(v), %s)\n}\n", name, names)
			g.line("func (v *%s) UnmarshalText(text []byte) error {\nreturn unmarshalEnum(%[1]q, text, (*int)(v), %s)\n}\n", name, names)
		case d.isStruct():
			d.public.Ctors[0] = name
			structure(0)
			g.line("func (v *%s%s) UnmarshalJSON(text []byte) error { return unmarshalCase(text, %s) }\n", name, own, parts(0, "&v.F"))
		default:
			marker := fmt.Sprintf("is%s(%s)", name, commas(g.typeVars[:d.def.TypeVars]...))
			g.line("type %s%s interface{ %s }\n", name, params, marker)
			for ctor, variant := range d.public.Ctors {
				structure(ctor)
				g.line("func (%s%s) %s {}\n", variant, own, marker)
			}
		}
	}
}

func (g *goEmitter) exported(e *export) {
	scope := g.globals.local()
	nameLocals(scope, camel, e.params, block{{e: e.call}})
	c := goConversion{g, scope, "0", nil}
	placed := func(t core.Type, place string) string { return cmp.Or(g.placedIdent(e, t, place), g.publicType(t)) }
	params := mapped(e.params, func(v *variable) string { return v.ident + " " + placed(v.typ, v.name) })
	g.comment(e.ident, e.def, true)
	g.braces(fmt.Sprintf("func %s%s(%s) (_ %s, err error)", e.ident, g.typeParams(e.fn.typeVars), commas(params...), placed(e.call.typ, "result")), func() {
		g.line("defer catch(&err)")
		for _, v := range e.params {
			if converted := c.convert(inward, v.typ, v.ident); converted != v.ident {
				v.ident = scope.fresh(v.ident + "In")
				g.line("%s := %s", v.ident, converted)
			}
		}
		g.next = "0"
		g.line("%s, nil", c.returning(outward, e.call.typ, g.expr(e.call)))
	})
	g.line("")
}

// goConversion writes the expressions that carry values over the boundary.
type goConversion struct {
	*goEmitter
	scope *namespace
	depth string
	// vars is set inside the converters of a datatype.
	vars []goTypeVar
}

// goTypeVar is a datatype's type variable as the caller has it, and its converters in each direction.
type goTypeVar struct {
	public  string
	convert [2]string
}

// sides returns the Go types that a value of type t is converted from and to.
func (c goConversion) sides(dir direction, t core.Type) (from, to string) {
	own := c.typeVars
	if from = c.typ(t); c.vars != nil {
		c.typeVars = mapped(c.vars, func(v goTypeVar) string { return v.public })
	}
	to, c.typeVars = c.publicType(t), own
	if dir == inward {
		return to, from
	}
	return from, to
}

// returning returns statements that evaluate value once, and return it converted.
func (c goConversion) returning(dir direction, t core.Type, value string) string {
	if _, plain := t.(core.Base); plain {
		return "return " + value
	}
	result := c.scope.fresh("result")
	converted := c.convert(dir, t, result)
	if !strings.Contains(converted, result) {
		return fmt.Sprintf("_ = %s\nreturn %s", value, converted)
	}
	return fmt.Sprintf("%s := %s\nreturn %s", result, value, converted)
}

// converter returns a function that converts a value of type t.
func (c goConversion) converter(dir direction, t core.Type) string {
	// A wrapper here would gain another at each level of a recursive value.
	if v, ok := t.(core.TypeVar); ok && c.vars != nil {
		return c.vars[v].convert[dir]
	}
	from, to := c.sides(dir, t)
	c.depth = "depth"
	return fmt.Sprintf("func(depth int, v %s) %s { return %s }", from, to, c.convert(dir, t, "v"))
}

// convert returns value converted. It must be a variable or a field, which may be read many times.
func (c goConversion) convert(dir direction, t core.Type, value string) string {
	switch t := t.(type) {
	case core.TypeVar:
		if c.vars != nil {
			return fmt.Sprintf("%s(%s, %s)", c.vars[t].convert[dir], c.depth, value)
		}
	case *core.FunType:
		return c.function(dir, t, value)
	case *core.RecordType:
		_, to := c.sides(dir, t)
		fields := goFields(t.Names)
		for i, field := range fields {
			fields[i] = c.convert(dir, t.Types[i], value+"."+field)
		}
		return goRecord(to, t, fields)
	case *core.DataType:
		d, suffix := c.datatypes[t.Hash], []string{"In", "Out"}[dir]
		if d.isStr() {
			return fmt.Sprintf("str%s(%s)", suffix, value)
		} else if d.isList() {
			return fmt.Sprintf("list%s(%s, %s, %s)", suffix, c.depth, value, c.converter(dir, t.Args[0]))
		}
		args := []string{c.depth, value}
		for _, arg := range t.Args {
			if args = append(args, c.converter(dir, arg)); d.shape.opaque {
				args = append(args, c.converter(1-dir, arg))
			}
		}
		return c.converters[d][dir] + "(" + commas(args...) + ")"
	}
	return value
}

func (c goConversion) function(dir direction, t *core.FunType, value string) string {
	types, result := core.Signature(t, -1)
	c.depth = "0"
	var params, args []string
	for _, t := range types {
		name := c.scope.fresh("arg")
		from, _ := c.sides(1-dir, t)
		params, args = append(params, name+" "+from), append(args, c.convert(1-dir, t, name))
	}
	_, to := c.sides(dir, result)
	if dir == outward {
		call := value + ".one(0, " + strings.Join(args, ").one(0, ") + ")"
		return fmt.Sprintf("func(%s) (_ %s, err error) {\ndefer catch(&err)\n%s, nil\n}", commas(params...), to, c.returning(dir, result, call))
	}
	body := c.returning(dir, result, fmt.Sprintf("must(%s(%s))", value, commas(args...)))
	for len(params) > 0 {
		start := (len(params) - 1) / 2 * 2
		body = fmt.Sprintf("return closure%d(func(_ int, %s) %s {\n%s\n})", len(params)-start, commas(params[start:]...), c.typ(result), body)
		for _, t := range slices.Backward(types[start:len(params)]) {
			result = &core.FunType{From: t, To: result}
		}
		params = params[:start]
	}
	return strings.TrimPrefix(body, "return ")
}

// datatypeConverter writes the function that converts d, whose cases are up to body.
func (g *goEmitter) datatypeConverter(dir direction, d *datatype, body func(goConversion)) {
	c := goConversion{g, g.globals.local(), "depth+1", []goTypeVar{}}
	typeParams, args := slices.Clone(g.typeVars[:d.def.TypeVars]), []string{"0", "v"}
	var params []string
	for i, inner := range g.typeVars[:d.def.TypeVars] {
		v := goTypeVar{c.scope.fresh("Public" + inner), [2]string{c.scope.fresh("in" + inner), c.scope.fresh("out" + inner)}}
		c.vars, typeParams = append(c.vars, v), append(typeParams, v.public)
		// A function's arguments cross the other way.
		for _, way := range []direction{dir, 1 - dir} {
			if from, to := c.sides(way, core.TypeVar(i)); way == dir || d.shape.opaque {
				params, args = append(params, fmt.Sprintf(", %s func(int, %s) %s", v.convert[way], from, to)), append(args, v.convert[way])
			}
		}
	}
	name := g.converters[d][dir]
	from, to := c.sides(dir, d.own())
	g.braces(fmt.Sprintf("\nfunc %s%s(depth int, v %s%s) %s", name, enclosed("[", typeParams, " any]"), from, strings.Join(params, ""), to), func() {
		if d.shape.recursive {
			g.line("if depth > maxDepth {\nreturn onNewStack(func() %s { return %s(%s) })\n}", to, name, commas(args...))
		}
		body(c)
	})
}

func (c goConversion) variant(d *datatype, ctor int) string {
	return d.public.Ctors[ctor] + enclosed("[", mapped(c.vars, func(v goTypeVar) string { return v.public }), "]")
}

func (g *goEmitter) converterIn(d *datatype) {
	g.datatypeConverter(inward, d, func(c goConversion) {
		build := func(ctor int, value string) {
			var args []string
			for i, field := range d.fields(ctor) {
				args = append(args, c.convert(inward, field, fmt.Sprintf("%s.F%d", value, i)))
			}
			g.line("return %s", g.construct(d.own(), d, ctor, args))
		}
		if d.isStruct() {
			build(0, "v")
			return
		}
		head := "switch v := v.(type)"
		if d.isEnum() {
			head = "switch v"
		}
		g.braces(head, func() {
			for ctor := range d.def.Ctors {
				g.line("case %s:", c.variant(d, ctor))
				build(ctor, "v")
			}
			g.line("default:\npanic(notOneOf(%q, v))", d.public.Type)
		})
	})
}

func (g *goEmitter) converterOut(d *datatype) {
	g.datatypeConverter(outward, d, func(c goConversion) {
		ctors := make([]int, len(d.def.Ctors))
		for i := range ctors {
			ctors[i] = i
		}
		for n, ctor := range nullFirst(ctors, d.shape.null) {
			var fields []string
			for i, field := range d.fields(ctor) {
				fields = append(fields, fmt.Sprintf("F%d: %s", i, c.convert(outward, field, g.part("v", d, ctor, i))))
			}
			value := c.variant(d, ctor)
			if !d.isEnum() {
				value += "{" + commas(fields...) + "}"
			}
			if n < len(ctors)-1 {
				g.line("if %s {\nreturn %s\n}", g.is("v", d, ctor), value)
			} else {
				g.line("return %s", value)
			}
		}
	})
}

func (g *goEmitter) tests() string {
	for _, e := range g.exports {
		if len(e.cases) == 0 {
			continue
		}
		g.braces("\nfunc "+g.globals.fresh("Test"+e.ident)+"(t *testing.T)", func() {
			for _, c := range e.cases {
				call := e.ident + enclosed("[", mapped(allInts(e.fn.typeVars), g.typ), "]") + "(" + commas(mapped(c.args, g.literal)...) + ")"
				if c.more != nil {
					call = "must(" + call + ")(" + commas(mapped(c.more, g.literal)...) + ")"
				}
				switch {
				case c.fault != "":
					g.line("expectError(t, %q)(%s)", c.fault, call)
				case c.want.term == nil:
					g.line("expect(t, nil)(%s)", call)
				default:
					g.line("expect(t, %s)(%s)", g.literal(c.want), call)
				}
			}
		})
	}
	return g.take()
}

func (g *goEmitter) literal(v sample) string {
	parts := mapped(g.parts(v), g.literal)
	switch t := v.typ.(type) {
	case *core.FunType:
		f := v.function()
		params, answers := numbered("p", len(f.params)), f.spell(g.literal)
		for i, t := range f.params {
			params[i] += " " + g.publicType(t)
		}
		body := "return " + answers[len(answers)-1] + ", nil"
		if f.bound != nil {
			body = fmt.Sprintf("\nif p0.Cmp(%s) < 0 {\nreturn %s, nil\n}\n%s\n", goLiteral(f.bound), answers[0], body)
		}
		return fmt.Sprintf("func(%s) (%s, error) { %s }", commas(params...), g.publicType(f.result), body)
	case *core.RecordType:
		return goRecord(g.publicType(t), t, parts)
	case *core.DataType:
		d := g.datatypes[t.Hash]
		if d.isStr() {
			return strconv.QuoteToASCII(v.text())
		} else if d.isList() {
			return g.publicType(t) + "{" + commas(parts...) + "}"
		}
		variant := d.public.Ctors[v.term.(*core.Ctor).Index]
		if d.isEnum() {
			return variant
		}
		return variant + g.publicArgs(t) + "{" + commas(parts...) + "}"
	}
	return goLiteral(v.term)
}
