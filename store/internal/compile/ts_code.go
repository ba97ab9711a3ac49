package compile

// This file spells functions in JavaScript, which is what a TypeScript library runs.

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"oath/store/lang/core"
)

const jsReserved = `arguments await break case catch class const continue debugger default delete do else enum eval export
	extends false finally for function if implements import in instanceof interface let new null package private protected
	public return static super switch this throw true try typeof undefined var void while with yield Infinity NaN depth stack built last cell`

var jsExport = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^export (?:function|class|const) (\w+)`) })

type tsEmitter struct {
	script
	scope *namespace
	// prefix comes before the functions of the code and of the runtime, where they are not in scope.
	codePrefix, runtimePrefix string
}

func emitTypeScript(p *program) []File {
	runtime := declaredIn(runtimeText("runtime.js"), jsExport())
	ts := &tsEmitter{script: script{program: p, writer: writer{unit: "  "}, described: map[*datatype]string{},
		// A module that exports then would be taken for a promise.
		public: newNamespace(jsReserved, "then self Error OathError Rat"), code: newNamespace(jsReserved, runtime)}}
	p.nameInterface(ts.public, camel)
	ts.typeVars = p.typeVarNames(ts.public)
	p.nameCode(ts.code, camel)

	for _, d := range p.ordered {
		for i := 0; d.needsTags() && i < len(d.tags); i++ {
			ts.line("const %s = %d;", d.tags[i], i)
		}
	}
	for _, c := range p.constants {
		ts.line("const %s = %s;", c.v.ident, ts.expr(c.e))
	}
	for _, f := range p.functions {
		ts.function(f)
	}
	code := ts.take()
	files := []File{
		textFile("runtime.js", "//", runtimeText("runtime.js")),
		textFile("boundary.js", "//", runtimeText("boundary.js")),
		textFile("code.js", "//", fmt.Sprintf("import { %s } from \"./runtime.js\";\n\n%s", commas(mentioned(runtime, code)...), strings.TrimSpace(code))),
		textFile("index.js", "//", ts.index()),
		textFile("index.d.ts", "//", ts.declarations()),
		{"package.json", fmt.Appendf(nil, "{\n  \"//\": %q,\n  \"type\": \"module\",\n  \"main\": \"index.js\",\n  \"types\": \"index.d.ts\"\n}\n", HeaderMark)},
	}
	if p.Cases > 0 {
		files = append(files, textFile("index.test.js", "//", ts.tests()))
	}
	return files
}

func (ts *tsEmitter) comment(def *Definition, withSource bool) {
	lines, source := documentation("This", def)
	if !withSource {
		ts.line("// %s", lines[0])
		return
	}
	ts.line("/**")
	for _, line := range slices.Concat(lines, []string{"", "```lisp"}, source, []string{"```"}) {
		ts.line("%s", strings.TrimRight(" * "+strings.ReplaceAll(line, "*/", `*\/`), " "))
	}
	ts.line(" */")
}

func (ts *tsEmitter) function(f *function) {
	ts.current, ts.scope = f, ts.code.local()
	nameLocals(ts.scope, camel, f.params, f.body)
	params, head := idents(f.params), "export function "
	if ts.line(""); f.lifted {
		ts.line("// This is a part of %s.", ts.lowered[f.def].ident)
		head = "function "
	} else {
		ts.comment(f.def, !f.def.Export)
	}
	if !f.deep {
		ts.braces(head+f.ident+"("+commas(params...)+")", func() { ts.block(f.body) })
		return
	}
	deepIdent := f.deepIdent + "(" + commas(params...) + ")"
	ts.braces(head+f.ident+"("+commas(append([]string{"depth"}, params...)...)+")", func() {
		ts.line("if (depth > MAX_DEPTH) return descend(depth, %s);", deepIdent)
		ts.block(f.body)
	})
	ts.line("")
	ts.inGenerator = true
	ts.braces("function* "+deepIdent, func() { ts.block(f.body) })
	ts.inGenerator = false
}

func (ts *tsEmitter) block(b block) {
	for _, s := range b {
		ts.stmt(s)
	}
}

func (ts *tsEmitter) stmt(s *stmt) {
	switch s.kind {
	case sLet:
		ts.line("const %s = %s;", s.v.ident, ts.expr(s.e))
	case sDeclare:
		if s.e == nil {
			ts.line("let %s;", s.v.ident)
		} else {
			ts.line("let %s = %s;", s.v.ident, ts.expr(s.e))
		}
	case sAssign:
		ts.assign(s)
	case sDiscard:
		ts.line("void (%s);", ts.expr(s.e))
	case sIf:
		ts.line("if (%s) {", ts.expr(s.e))
		for ts.nested(s.body); len(s.other) == 1 && s.other[0].kind == sIf; ts.nested(s.body) {
			s = s.other[0]
			ts.line("} else if (%s) {", ts.expr(s.e))
		}
		if len(s.other) > 0 {
			ts.line("} else {")
			ts.nested(s.other)
		}
		ts.line("}")
	case sBreach:
		ts.line("fail(%s);", jsString(s.breach()))
	case sReturn:
		ts.line("return %s;", ts.expr(s.e))
	case sLoop:
		ts.braces("for (;;)", func() { ts.block(s.body.withoutLastContinue()) })
	case sContinue:
		ts.line("continue;")
	case sBreak:
		ts.line("break;")
	case sOpen:
		ts.line("let built = null, last = null;")
	case sExtend:
		values := ts.exprs(s.e.args)
		values[s.index] = "null"
		ts.line("const cell = %s;", jsConstruct(s.e, values))
		ts.line("last = last === null ? (built = cell) : (last.f%d = cell);", s.index)
	case sClose:
		ts.line("const cell = %s;", ts.expr(s.e))
		ts.line("if (last === null) return cell;")
		ts.line("last.f%d = cell;", s.index)
		ts.line("return built;")
	case sStack:
		ts.line("const stack = [];")
	case sPush:
		saved := idents(s.sites[s.index].saved)
		if len(s.sites) > 1 || len(saved) == 0 {
			saved = append(saved, strconv.Itoa(s.index))
		}
		ts.line("stack.push(%s);", commas(saved...))
	case sUnwind:
		ts.braces("while (stack.length > 0)", func() { ts.unwind(s.sites) })
	}
}

func (ts *tsEmitter) nested(b block) { ts.indented(func() { ts.block(b) }) }

// assign holds back each value whose variable a later value still reads.
func (ts *tsEmitter) assign(s *stmt) {
	var later []string
	for i, v := range s.vars {
		if !slices.Contains(block{{values: s.values[i+1:]}}.free(), v) {
			ts.line("%s = %s;", v.ident, ts.expr(s.values[i]))
			continue
		}
		next := ts.scope.fresh(camel("next " + v.ident))
		ts.line("const %s = %s;", next, ts.expr(s.values[i]))
		later = append(later, v.ident+" = "+next+";")
	}
	for _, line := range later {
		ts.line("%s", line)
	}
}

func (ts *tsEmitter) unwind(sites []*site) {
	resume := func(site *site, rest block) {
		for _, v := range slices.Backward(site.saved) {
			ts.line("const %s = stack.pop();", v.ident)
		}
		ts.block(rest)
	}
	if len(sites) == 1 {
		if len(sites[0].saved) == 0 {
			ts.line("stack.pop();")
		}
		resume(sites[0], sites[0].rest.withoutLastContinue())
		return
	}
	ts.braces("switch (stack.pop())", func() {
		for i, site := range sites {
			ts.braces(fmt.Sprintf("case %d:", i), func() { resume(site, site.rest) })
		}
	})
}

func (ts *tsEmitter) exprs(all []*expr) []string { return mapped(all, ts.expr) }

func (ts *tsEmitter) operand(e *expr) string { return asOperand(e, ts.expr(e), ts.primFunction) }

func (ts *tsEmitter) expr(e *expr) string {
	switch e.kind {
	case eVar, eConstant:
		return e.v.ident
	case eLiteral:
		return jsLiteral(e.literal, false)
	case eText:
		return "strOf(" + jsString(e.text) + ")"
	case eList:
		return "listOf([" + commas(ts.exprs(e.args)...) + "])"
	case ePrim:
		return ts.prim(e)
	case eChoose:
		return fmt.Sprintf("%s ? %s : %s", ts.operand(e.args[0]), ts.operand(e.args[1]), ts.expr(e.args[2]))
	case eCall:
		if e.fn.deep {
			return ts.call(ts.codePrefix+e.fn.ident, ts.weight(), ts.exprs(e.args))
		}
		return ts.codePrefix + e.fn.ident + "(" + commas(ts.exprs(e.args)...) + ")"
	case eLambda:
		body := ts.lambdaBody(e, ts.expr)
		if body[0] == '{' {
			body = "(" + body + ")"
		}
		return fmt.Sprintf("%sclosure%d((depth, %s) => %s)", ts.runtimePrefix, len(e.params), commas(idents(e.params)...), body)
	case eApply:
		return ts.call(ts.operand(e.args[0])+[]string{".one", ".two"}[len(e.args)-2], ts.weight()+applyWeight-1, ts.exprs(e.args[1:]))
	case eTakesTwo:
		return ts.operand(e.args[0]) + ".two !== null"
	case eSkipFirst:
		return "skipFirst(" + ts.expr(e.args[0]) + ")"
	case eConstruct:
		return jsConstruct(e, ts.exprs(e.args))
	case eIs:
		if e.data.shape.enum {
			return ts.operand(e.args[0]) + " === " + e.data.tag(e.ctor)
		} else if e.ctor == e.data.shape.null {
			return ts.operand(e.args[0]) + " === null"
		}
		return ts.operand(e.args[0]) + ".tag === " + e.data.tag(e.ctor)
	case ePart:
		return fmt.Sprintf("%s.f%d", ts.operand(e.args[0]), e.field)
	case eRecord:
		return jsObject(jsFields(e.typ), ts.exprs(e.args))
	default:
		return ts.operand(e.args[0]) + "." + jsFields(e.args[0].typ)[e.field]
	}
}

func (ts *tsEmitter) weight() int {
	if ts.current == nil {
		return 0
	}
	return ts.current.weight
}

func jsFields(record core.Type) []string {
	return fieldIdents(record.(*core.RecordType).Names, camel, "")
}

func jsObject(keys, values []string) string {
	if len(keys) == 0 {
		return "{}"
	}
	for i, key := range keys {
		values[i] = key + ": " + values[i]
	}
	return "{ " + commas(values...) + " }"
}

func jsConstruct(e *expr, values []string) string {
	keys := numbered("f", len(values))
	switch shape := e.data.shape; {
	case shape.enum:
		return e.data.tag(e.ctor)
	case e.ctor == shape.null:
		return "null"
	case shape.tagged():
		return jsObject(append([]string{"tag"}, keys...), append([]string{e.data.tag(e.ctor)}, values...))
	}
	return jsObject(keys, values)
}

// primFunction returns the runtime's function for a primitive, or "" if it is an operator.
func (ts *tsEmitter) primFunction(e *expr) string {
	operand, name := e.args[0].typ, primNames[e.op]
	switch {
	case e.op == core.OpEq && ts.equality(operand) != "":
		return camel(ts.equality(operand))
	case e.op == core.OpEq || operand == core.Bool:
		return ""
	case operand == core.Rat, operand == core.Float && e.typ != core.Float && e.typ != core.Bool:
		return camel(operand.(core.Base).String() + " " + name)
	case operand == core.Float, operand == core.Int && e.typ == core.Bool:
		return ""
	}
	return name
}

var jsOperators = map[core.Op]string{core.OpEq: "===", core.OpFloatEq: "===", core.OpAnd: "&&", core.OpOr: "||", core.OpNot: "!", core.OpNeg: "-"}

func (ts *tsEmitter) prim(e *expr) string {
	if name := ts.primFunction(e); name != "" {
		return name + "(" + commas(ts.exprs(e.args)...) + ")"
	}
	return infix(e, jsOperators, ts.operand)
}

func jsString(text string) string { return quoted(text, `\u{%x}`) }

// jsLiteral spells a literal. For a caller, every Int is a bigint.
func jsLiteral(t core.Term, public bool) string {
	switch t := t.(type) {
	case *core.IntLit:
		if public || t.Value.BitLen() > 53 {
			return t.Value.String() + "n"
		}
		return t.Value.String()
	case *core.RatLit:
		if public {
			return fmt.Sprintf("new library.Rat(%sn, %sn)", t.Value.Num(), t.Value.Denom())
		}
		return fmt.Sprintf("new Rat(%sn, %sn)", t.Value.Num(), t.Value.Denom())
	case *core.FloatLit:
		if math.IsInf(t.Value, 0) {
			return strings.TrimPrefix(fmt.Sprint(t.Value), "+") + "inity"
		}
		return fmt.Sprint(t.Value)
	}
	return strconv.FormatBool(t.(*core.BoolLit).Value)
}
