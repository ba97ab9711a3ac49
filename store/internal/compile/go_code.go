package compile

// This file spells functions in Go.

import (
	"fmt"
	"go/format"
	"go/token"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"oath/store/lang/core"
)

const goReserved = `break case chan const continue default defer else fallthrough for func go goto if import interface map
	package range return select struct switch type var any append bool byte cap clear close comparable complex complex64
	complex128 copy delete error false float32 float64 imag int int8 int16 int32 int64 iota len make max min new nil panic print
	println real recover rune string true uint uint8 uint16 uint32 uint64 uintptr init main
	atomic big binary bits bytes cmp fmt hmac json math reflect runtime sha256 slices strconv strings testing unsafe utf8
	depth err frame stack built hole cell TestMain`

var goDeclaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(?:func|type|var|const) (\w+)`) })

type goEmitter struct {
	*program
	writer
	globals  *namespace
	typeVars []string
	layouts  map[*shape]*goLayout
	// aliases has the name of each record type, by how it is written out.
	aliases    map[string]string
	newAliases []string
	converters map[*datatype][2]string
	// spread has the Go variables of each record that is held as its fields.
	spread map[*variable][]string
	// current is the function being written, and scope has its names.
	current *function
	scope   *namespace
	// next is the depth of a call from the code being written.
	next string
}

func emitGo(p *program) (files []File, err error) {
	if err := p.checkFinite(); err != nil {
		return nil, err
	}
	sources := map[string]string{"oath_numbers.go": runtimeText("numbers.go"), "oath_values.go": runtimeText("values.go"),
		"oath_text.go": runtimeText("text.go"), "oath_json.go": runtimeText("json.go")}
	reserved := declaredIn(runtimeText("expect.go"), goDeclaration())
	for _, source := range sources {
		reserved += " " + declaredIn(source, goDeclaration())
	}
	g := &goEmitter{program: p, globals: newNamespace(goReserved, reserved), layouts: map[*shape]*goLayout{},
		aliases: map[string]string{}, spread: map[*variable][]string{}, converters: map[*datatype][2]string{}}
	g.globals.inner = newNamespace("a b t v").taken
	p.nameInterface(g.globals, pascal)
	g.typeVars = p.typeVarNames(g.globals)
	p.nameCode(g.globals, camel)
	g.layOut()

	g.interfaceTypes()
	for _, e := range p.exports {
		g.exported(e)
	}
	sources["oath.go"] = g.take()
	if p.Cases > 0 {
		sources["oath_test.go"] = runtimeText("expect.go") + g.tests()
	}
	for _, f := range p.functions {
		g.function(f)
	}
	for _, c := range p.constants {
		g.line("var %s = %s", c.v.ident, g.expr(c.e))
	}
	g.datatypeCode()
	sources["oath_code.go"] = g.take()

	for name, source := range sources {
		data, err := format.Source(fmt.Appendf(nil, "// %s\n\npackage %s\n\n%s", HeaderMark, goPackage(p.Package), source))
		if err != nil {
			return nil, fmt.Errorf("the generated %s is not valid Go: %w", name, err)
		}
		files = append(files, File{name, data})
	}
	return files, nil
}

func goPackage(folder string) string {
	name := strings.ToLower(strings.Join(words(folder), ""))
	if token.IsKeyword(name) || name == "main" || name == "init" || name == "documentation" {
		return name + "_"
	}
	return name
}

func (g *goEmitter) comment(subject string, def *Definition, withSource bool) {
	about, source := documentation(subject, def)
	if !withSource {
		g.line("// %s", about[0])
		return
	}
	g.line("// %s\n//", strings.Join(about, "\n// "))
	for _, line := range source {
		// Go's tools read a build constraint in any comment.
		g.line("//\t%s", strings.ReplaceAll(line, "+build", `\u{2b}build`))
	}
}

func (g *goEmitter) params(vars []*variable) []string {
	return mapped(vars, func(v *variable) string { return v.ident + " " + g.typ(v.typ) })
}

func (g *goEmitter) typeParams(count int) string { return enclosed("[", g.typeVars[:count], " any]") }

func (g *goEmitter) function(f *function) {
	g.current, g.scope = f, g.globals.local()
	nameLocals(g.scope, camel, f.params, f.body)
	g.spreadLocals(f)
	if f.lifted {
		g.line("// %s is a part of %s.", f.ident, g.lowered[f.def].ident)
	} else {
		g.comment(f.ident, f.def, !f.def.Export)
	}
	args, params := g.declared(f.params...)
	own, result, record := enclosed("[", g.typeVars[:f.typeVars], "]"), g.typ(f.result), spreadable(f.result)
	if record != nil {
		result = enclosed("(", mapped(record.Types, g.typ), ")")
	}
	signature := func(name string, params ...string) string {
		return fmt.Sprintf("func %s%s(%s) %s", name, g.typeParams(f.typeVars), commas(params...), result)
	}
	g.next = fmt.Sprint("depth+", f.weight)
	if !f.deep {
		g.braces(signature(f.ident, params...), func() { g.block(f.body) })
		g.line("")
		return
	}
	g.braces(signature(f.ident, append([]string{"depth int"}, params...)...), func() {
		g.line("if depth > maxDepth {\nreturn %s%s(%s)\n}", f.deepIdent, own, commas(args...))
		g.block(f.body)
	})
	g.braces("\n//go:noinline\n"+signature(f.deepIdent, params...), func() {
		again := fmt.Sprintf("%s%s(%s)", f.ident, own, commas(append([]string{"0"}, args...)...))
		if record == nil {
			g.line("return onNewStack(func() %s { return %s })", result, again)
			return
		}
		g.line("built := onNewStack(func() %s { return %s })", g.typ(record), g.gathered(record, again))
		g.line("return %s", commas(fieldsOf("built", record)...))
	})
	g.line("")
}

func (g *goEmitter) block(b block) {
	for _, s := range b {
		g.stmt(s)
	}
}

func (g *goEmitter) stmt(s *stmt) {
	switch s.kind {
	case sLet, sDeclare:
		if s.e != nil {
			g.assign(":=", []*variable{s.v}, []*expr{s.e})
		} else {
			_, declarations := g.declared(s.v)
			g.line("var %s", strings.Join(declarations, "\nvar "))
		}
	case sAssign:
		g.assign("=", s.vars, s.values)
	case sDiscard:
		g.line("_ = %s", g.expr(s.e))
	case sIf:
		// The brackets keep a composite literal from reading as the block. gofmt drops those that it can.
		g.line("if (%s) {", g.expr(s.e))
		for g.block(s.body); len(s.other) == 1 && s.other[0].kind == sIf; g.block(s.body) {
			s = s.other[0]
			g.line("} else if (%s) {", g.expr(s.e))
		}
		if len(s.other) > 0 {
			g.line("} else {")
			g.block(s.other)
		}
		g.line("}")
	case sBreach:
		g.line("fail(breach(%q))", s.callee)
	case sReturn:
		if spreadable(g.current.result) != nil {
			g.line("return %s", commas(g.results(s.e)...))
		} else {
			g.line("return %s", g.expr(s.e))
		}
	case sLoop:
		g.braces("for", func() { g.block(s.body.withoutLastContinue()) })
	case sContinue:
		g.line("continue")
	case sBreak:
		g.line("break")
	case sStack, sPush, sUnwind:
		g.stack(s)
	case sOpen, sExtend, sClose:
		g.hole(s)
	}
}

func (g *goEmitter) stack(s *stmt) {
	switch s.kind {
	case sStack:
		var saved []*variable
		for _, site := range s.sites {
			saved = append(saved, slices.DeleteFunc(slices.Clone(site.saved), func(v *variable) bool { return slices.Contains(saved, v) })...)
		}
		_, fields := g.declared(saved...)
		if len(s.sites) > 1 {
			fields = append(fields, "frame int32")
		}
		g.line("type frame struct {\n%s\n}\nstack := make([]frame, 0, 8)", strings.Join(fields, "\n"))
	case sPush:
		names, _ := g.declared(s.sites[s.index].saved...)
		fields := mapped(names, func(name string) string { return name + ": " + name })
		if len(s.sites) > 1 {
			fields = append(fields, fmt.Sprint("frame: ", s.index))
		}
		g.line("stack = append(roomy(stack), frame{%s})", commas(fields...))
	case sUnwind:
		g.braces("for ; len(stack) > 0; stack = stack[:len(stack)-1]", func() {
			for i, site := range s.sites {
				restore := func() {
					names, _ := g.declared(site.saved...)
					for _, name := range names {
						g.line("%s := stack[len(stack)-1].%[1]s", name)
					}
					for _, v := range site.saved {
						if g.spread[v] != nil {
							// The rest may read only some of the fields.
							fields, _ := g.declared(v)
							g.line("_ = %s", strings.Join(fields, "\n_ = "))
						}
					}
				}
				if i < len(s.sites)-1 {
					g.braces(fmt.Sprint("if stack[len(stack)-1].frame == ", i), func() { restore(); g.block(site.rest) })
				} else {
					restore()
					g.block(site.rest.withoutLastContinue())
				}
			}
		})
	}
}

func (g *goEmitter) hole(s *stmt) {
	var typ core.Type
	if s.kind == sOpen {
		typ = s.v.typ
	} else {
		typ = s.e.typ
	}
	text := g.shapeOf(typ).isStr()
	switch {
	case s.kind == sOpen && text:
		g.line("built := make([]byte, 0, 128)")
	case s.kind == sOpen:
		g.line("var built %s\nhole := &built", g.typ(typ))
	case s.kind == sExtend && text:
		g.line("built = appendChar(built, %s)", g.expr(s.e.args[0]))
	case s.kind == sExtend:
		args := g.exprs(s.e.args)
		args[s.index] = "nil"
		g.line("cell := %s\n*hole, hole = cell, &%s", g.construct(typ, s.e.data, s.e.ctor, args), g.part("cell", s.e.data, s.e.ctor, s.index))
	case text:
		g.line("return prependText(built, %s)", g.expr(s.e))
	default:
		g.line("*hole = %s\nreturn built", g.expr(s.e))
	}
}

func (g *goEmitter) exprs(all []*expr) []string { return mapped(all, g.expr) }

// operand is expr for a place before a dot.
func (g *goEmitter) operand(e *expr) string {
	if e.kind == eConstruct || e.kind == eIs || e.kind == eTakesTwo || e.kind == ePrim && e.typ == core.Bool && !g.isCall(e) {
		return "(" + g.expr(e) + ")"
	}
	return g.expr(e)
}

// isCall reports whether e, which is a Bool, is spelled as a call.
func (g *goEmitter) isCall(e *expr) bool {
	if e.kind == ePrim {
		return e.args[0].typ != core.Bool && (e.op != core.OpEq || !isRecord(e.args[0].typ))
	}
	return e.kind == eCall
}

func isRecord(t core.Type) bool {
	_, is := t.(*core.RecordType)
	return is
}

func (g *goEmitter) expr(e *expr) string {
	switch e.kind {
	case eVar, eConstant:
		if g.spread[e.v] != nil {
			return goRecord(g.typ(e.typ), spreadable(e.typ), g.fields(e))
		}
		return e.v.ident
	case eLiteral:
		return goLiteral(e.literal)
	case eText:
		return "str{text: " + strconv.QuoteToASCII(e.text) + "}"
	case eList:
		return fmt.Sprintf("listOf[%s](%s)", g.typ(e.args[0].typ), commas(g.exprs(e.args)...))
	case ePrim:
		return g.prim(e)
	case eCall:
		if returnsFields(e) {
			return g.gathered(e.typ, g.call(e))
		}
		return g.call(e)
	case eLambda:
		next := g.next
		g.next = "depth"
		defer func() { g.next = next }()
		return fmt.Sprintf("closure%d(func(depth int, %s) %s { return %s })", len(e.params), commas(g.params(e.params)...), g.typ(e.args[0].typ), g.expr(e.args[0]))
	case eApply:
		f, args := g.operand(e.args[0]), commas(g.exprs(e.args[1:])...)
		if len(e.args) == 2 {
			return fmt.Sprintf("%s.one(%s, %s)", f, g.next, args)
		}
		return fmt.Sprintf("%s.two.(func(int, %s, %s) %s)(%s, %s)", f, g.typ(e.args[1].typ), g.typ(e.args[2].typ), g.typ(e.typ), g.next, args)
	case eTakesTwo:
		return g.operand(e.args[0]) + ".two != nil"
	case eSkipFirst:
		return fmt.Sprintf("skipFirst[%s](%s)", g.typ(e.typ.(*core.FunType).From), g.expr(e.args[0]))
	case eConstruct:
		return g.construct(e.typ, e.data, e.ctor, g.exprs(e.args))
	case eIs:
		return g.is(g.operand(e.args[0]), e.data, e.ctor)
	case ePart:
		return g.part(g.operand(e.args[0]), e.data, e.ctor, e.field)
	case eRecord:
		return goRecord(g.typ(e.typ), e.typ.(*core.RecordType), g.exprs(e.args))
	default:
		if fields := g.spread[e.args[0].v]; fields != nil {
			return fields[e.field]
		}
		return g.operand(e.args[0]) + "." + goFields(e.args[0].typ.(*core.RecordType).Names)[e.field]
	}
}

func (g *goEmitter) prim(e *expr) string {
	operand := e.args[0].typ
	call := func(name string) string { return name + "(" + commas(g.exprs(e.args)...) + ")" }
	switch e.op {
	case core.OpNot:
		return "!" + g.operand(e.args[0])
	case core.OpAnd, core.OpOr:
		// go vet refuses a chain that repeats an operand, unless that is a call.
		if !g.isCall(e.args[1]) {
			return call(map[core.Op]string{core.OpAnd: "both", core.OpOr: "either"}[e.op])
		}
		return g.operand(e.args[0]) + map[core.Op]string{core.OpAnd: " && ", core.OpOr: " || "}[e.op] + g.expr(e.args[1])
	case core.OpHMAC, core.OpBytesEq:
		return call(primNames[e.op])
	case core.OpEq:
		if isRecord(operand) {
			return call(fmt.Sprintf("func(a, b %s) bool { return %s }", g.typ(operand), g.equal(operand, "0", "a", "b")))
		}
		return g.equal(operand, "0", g.operand(e.args[0]), g.operand(e.args[1]))
	}
	if operand == core.Float {
		return call("float" + pascal(primNames[e.op]))
	}
	return fmt.Sprintf("%s.%s(%s)", g.operand(e.args[0]), primNames[e.op], commas(g.exprs(e.args[1:])...))
}

func goLiteral(t core.Term) string {
	switch t := t.(type) {
	case *core.IntLit:
		if t.Value.IsInt64() {
			return fmt.Sprintf("NewInt(%s)", t.Value)
		}
		return fmt.Sprintf(`must(ParseInt("%s"))`, t.Value)
	case *core.RatLit:
		if t.Value.Num().IsInt64() && t.Value.Denom().IsInt64() {
			return fmt.Sprintf("NewRat(%s, %s)", t.Value.Num(), t.Value.Denom())
		}
		return fmt.Sprintf(`must(ParseRat("%s"))`, t.Value)
	case *core.FloatLit:
		if f := t.Value; math.IsNaN(f) || math.IsInf(f, 0) || f == 0 && math.Signbit(f) {
			return fmt.Sprintf("floatOf(%#x /* %v */)", core.FloatBits(f), f)
		}
		return fmt.Sprintf("float64(%v)", t.Value)
	}
	return strconv.FormatBool(t.(*core.BoolLit).Value)
}
