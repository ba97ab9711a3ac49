package compile

// This file spells functions in Python.

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"oath/store/lang/core"
)

const (
	pyKeywords = `False None True and as assert async await break class continue def del elif else except finally for from
		global if import in is lambda nonlocal not or pass raise return try while with yield`
	// pyReserved has the names that annotations and generated statements use.
	pyReserved = pyKeywords + " bool float int list str Any Fraction annotations depth"
)

var pyDeclaration = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^(?:def |class )?([A-Za-z]\w*)(?:[(:]| =)`) })

type pyEmitter struct {
	script
	// records has the class that holds the records with some fields, by those fields.
	records        map[string]string
	recordsInOrder []*core.RecordType
	publicRecords  map[string]*pyRecord
	// The prefixes come before the names of the code and of the runtime, where those are not in scope.
	codePrefix, runtimePrefix string
}

func snake(name string) string {
	var out []rune
	previous := '_'
	for _, r := range strings.Join(words(name), "_") {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			out = append(out, '_')
		}
		out, previous = append(out, unicode.ToLower(r)), r
	}
	return string(out)
}

func emitPython(p *program) []File {
	runtime := declaredIn(runtimeText("runtime.py"), pyDeclaration())
	py := &pyEmitter{records: map[string]string{}, publicRecords: map[string]*pyRecord{}, script: script{
		program: p, writer: writer{unit: "    "}, described: map[*datatype]string{},
		public: newNamespace(pyReserved, "Callable Generic OathError TypeVar Union dataclass test_oath"),
		code:   newNamespace(pyReserved, runtime, "reversed stack frame")}}
	p.nameInterface(py.public, snake)
	p.nameCode(py.code, snake)
	files := []File{
		textFile("__init__.py", "#", py.index()),
		textFile("_runtime.py", "#", runtimeText("runtime.py")),
		textFile("_boundary.py", "#", runtimeText("boundary.py")),
		{"py.typed", nil},
	}
	if p.Cases > 0 {
		files = append(files, textFile("test_oath.py", "#", py.tests()))
	}

	py.codePrefix, py.runtimePrefix = "", ""
	for _, c := range p.constants {
		py.line("%s: Any = %s", c.v.ident, py.expr(c.e))
	}
	for _, f := range p.functions {
		py.function(f)
	}
	functions := py.take()
	for _, d := range p.ordered {
		if d.needsTags() {
			py.line("%s = %s", commas(d.tags...), commas(numbered("", len(d.tags))...))
		}
	}
	for _, t := range py.recordsInOrder {
		py.recordClass(t)
	}
	code := py.take() + "\n\n" + functions
	// Oath source may compare two different literals.
	imports := "# mypy: no-strict-equality\nfrom __future__ import annotations\n\nfrom fractions import Fraction\nfrom typing import Any\n\n"
	if used := mentioned(runtime, code); len(used) > 0 {
		imports += "from ._runtime import " + commas(used...) + "\n\n"
	}
	return append(files, textFile("_code.py", "#", imports+strings.TrimSpace(code)))
}

func pyFields(record core.Type) []string {
	return fieldIdents(record.(*core.RecordType).Names, snake, pyReserved+" self mro")
}

func fieldsKey(t *core.RecordType) string { return fmt.Sprintf("%q", t.Names) }

// record returns the class that holds t's values.
func (py *pyEmitter) record(t *core.RecordType) string {
	key := fieldsKey(t)
	if py.records[key] == "" {
		py.records[key] = py.code.fresh(pascal(strings.Join(t.Names[:min(2, len(t.Names))], " ") + " record"))
		py.recordsInOrder = append(py.recordsInOrder, t)
	}
	return py.codePrefix + py.records[key]
}

func (py *pyEmitter) recordClass(t *core.RecordType) {
	fields := pyFields(t)
	py.line("\n\nclass %s(Record):\n    __slots__ = %s", py.record(t), pyTuple(mapped(fields, pyString)))
	if len(fields) > 0 {
		py.line("\n    def __init__(self, %s: Any) -> None:", strings.Join(fields, ": Any, "))
	}
	for _, field := range fields {
		py.line("        self.%s = %[1]s", field)
	}
}

func pyTuple(items []string) string {
	if len(items) == 1 {
		return "(" + items[0] + ",)"
	}
	return "(" + commas(items...) + ")"
}

func (py *pyEmitter) docstring(def *Definition, withSource bool) {
	lines, source := documentation("This", def)
	if withSource {
		lines = slices.Concat(lines, []string{""}, source, []string{""})
	}
	text := strings.NewReplacer(`\`, `\\`, `"""`, `\"\"\"`).Replace(strings.Join(lines, "\n"))
	for line := range strings.SplitSeq(`"""`+text+`"""`, "\n") {
		if line == "" {
			py.line("")
		} else {
			py.line("%s", line)
		}
	}
}

var pyBaseTypes = map[core.Type]string{core.Int: "int", core.Rat: "Fraction", core.Float: "float", core.Bool: "bool"}

// annotated spells a variable with its type. Inside the library only numbers have one.
func annotated(v *variable) string {
	if base, ok := v.typ.(core.Base); ok && base != core.Bool {
		return v.ident + ": " + pyBaseTypes[base]
	}
	return v.ident + ": Any"
}

func (py *pyEmitter) function(f *function) {
	py.current = f
	nameLocals(py.code.local(), snake, f.params, f.body)
	params := mapped(f.params, annotated)
	if f.deep {
		params = append([]string{"depth: int"}, params...)
	}
	py.line("\n\ndef %s(%s) -> Any:", f.ident, commas(params...))
	py.indented(func() {
		if f.lifted {
			py.line(`"""This is a part of %s."""`, py.lowered[f.def].ident)
		} else {
			py.docstring(f.def, !f.def.Export)
		}
		if f.deep {
			py.line("if depth > MAX_DEPTH:\n        return descend(depth, %s(%s))", f.deepIdent, commas(idents(f.params)...))
		}
	})
	if py.nested(f.body); !f.deep {
		return
	}
	py.line("\n\ndef %s(%s) -> Twin:", f.deepIdent, commas(params[1:]...))
	yields := false
	if f.body.roots(func(e *expr) { yields = yields || e.deep() }); !yields {
		py.line("    yield None")
	}
	py.inGenerator = true
	py.nested(f.body)
	py.inGenerator = false
}

func (py *pyEmitter) nested(b block) {
	py.indented(func() {
		if len(b) == 0 {
			py.line("pass")
		}
		for len(b) > 0 {
			if parts := b.allParts(); len(parts) > 1 {
				py.line("%s = %s", commas(idents(parts)...), py.expr(b[0].e.args[0]))
				b = b[len(parts):]
			} else {
				py.stmt(b[0])
				b = b[1:]
			}
		}
	})
}

// allParts returns the variables that b starts by binding to a whole tuple, if it does.
func (b block) allParts() (parts []*variable) {
	for i, s := range b {
		if s.kind != sLet || s.e.kind != ePart || s.e.field != i || s.e.data.shape.tagged() || s.e.args[0].v != b[0].e.args[0].v {
			break
		} else if parts = append(parts, s.v); len(parts) == len(s.e.data.def.Ctors[s.e.ctor]) {
			return parts
		}
	}
	return nil
}

func (py *pyEmitter) stmt(s *stmt) {
	switch s.kind {
	case sLet, sDeclare:
		if s.e == nil {
			py.line("%s", annotated(s.v))
		} else if s.e.kind == ePart || s.e.kind == eCall || s.e.kind == eField {
			py.line("%s = %s", s.v.ident, py.expr(s.e))
		} else {
			py.line("%s = %s", annotated(s.v), py.expr(s.e))
		}
	case sAssign:
		py.line("%s = %s", commas(idents(s.vars)...), commas(py.exprs(s.values)...))
	case sDiscard:
		py.line("%s", py.expr(s.e))
	case sIf:
		py.line("if %s:", py.expr(s.e))
		for py.nested(s.body); len(s.other) == 1 && s.other[0].kind == sIf; py.nested(s.body) {
			s = s.other[0]
			py.line("elif %s:", py.expr(s.e))
		}
		if len(s.other) > 0 {
			py.line("else:")
			py.nested(s.other)
		}
	case sBreach:
		py.line("raise OathError(%s)", pyString(s.breach()))
	case sReturn:
		py.line("return %s", py.expr(s.e))
	case sLoop:
		py.line("while True:")
		py.nested(s.body.withoutLastContinue())
	case sContinue:
		py.line("continue")
	case sBreak:
		py.line("break")
	case sStack:
		py.line("stack: list[Any] = []")
	case sPush:
		py.line("stack.append(%s)", pyFrame(s.sites, s.index, strconv.Itoa(s.index)))
	case sUnwind:
		py.unwind(s.sites)
	}
}

// pyFrame spells what a site saves, after its number if that is needed.
func pyFrame(sites []*site, index int, number string) string {
	saved := idents(sites[index].saved)
	if len(sites) > 1 {
		return pyTuple(append([]string{number}, saved...))
	} else if len(saved) > 1 {
		return pyTuple(saved)
	}
	return append(saved, number)[0]
}

func (py *pyEmitter) unwind(sites []*site) {
	if len(sites) == 1 {
		py.line("for %s in reversed(stack):", pyFrame(sites, 0, "_"))
		py.nested(sites[0].rest.withoutLastContinue())
		return
	}
	py.line("for frame in reversed(stack):")
	py.indented(func() {
		for i, site := range sites {
			py.line("if frame[0] == %d:", i)
			py.line("    %s = frame", pyFrame(sites, i, "_"))
			py.nested(site.rest)
		}
	})
}

func (py *pyEmitter) exprs(all []*expr) []string { return mapped(all, py.expr) }

func (py *pyEmitter) operand(e *expr) string { return asOperand(e, py.expr(e), py.primFunction) }

func (py *pyEmitter) expr(e *expr) string {
	switch e.kind {
	case eVar, eConstant:
		return e.v.ident
	case eLiteral:
		return pyLiteral(e.literal)
	case eText:
		return "str_of(" + pyString(e.text) + ")"
	case eList:
		return "list_of([" + commas(py.exprs(e.args)...) + "])"
	case ePrim:
		return py.prim(e)
	case eChoose:
		return fmt.Sprintf("%s if %s else %s", py.operand(e.args[1]), py.operand(e.args[0]), py.expr(e.args[2]))
	case eCall:
		if e.fn.deep {
			return py.call(py.codePrefix+e.fn.ident, 1, py.exprs(e.args))
		}
		return py.codePrefix + e.fn.ident + "(" + commas(py.exprs(e.args)...) + ")"
	case eLambda:
		// A default keeps the value that a variable has now, and not the one that it has last.
		kept := mapped(e.free(), func(v *variable) string { return v.ident + "=" + v.ident })
		return fmt.Sprintf("%s%s(lambda depth, %s: %s)", py.runtimePrefix, []string{"Closure", "closure2"}[len(e.params)-1],
			commas(append(idents(e.params), kept...)...), py.lambdaBody(e, py.expr))
	case eApply:
		return py.call(py.operand(e.args[0])+[]string{".one", ".two"}[len(e.args)-2], applyWeight, py.exprs(e.args[1:]))
	case eTakesTwo:
		return py.operand(e.args[0]) + ".two is not None"
	case eSkipFirst:
		return "skip_first(" + py.expr(e.args[0]) + ")"
	case eConstruct:
		return py.construct(e)
	case eIs:
		if e.data.shape.enum {
			return py.operand(e.args[0]) + " == " + e.data.tag(e.ctor)
		} else if e.ctor == e.data.shape.null {
			return py.operand(e.args[0]) + " is None"
		}
		return py.operand(e.args[0]) + "[0] == " + e.data.tag(e.ctor)
	case ePart:
		if e.data.shape.tagged() {
			return fmt.Sprintf("%s[%d]", py.operand(e.args[0]), e.field+1)
		}
		return fmt.Sprintf("%s[%d]", py.operand(e.args[0]), e.field)
	case eRecord:
		return py.record(e.typ.(*core.RecordType)) + "(" + commas(py.exprs(e.args)...) + ")"
	default:
		return py.operand(e.args[0]) + "." + pyFields(e.args[0].typ)[e.field]
	}
}

func (py *pyEmitter) construct(e *expr) string {
	switch shape := e.data.shape; {
	case shape.enum:
		return e.data.tag(e.ctor)
	case e.ctor == shape.null:
		return "None"
	case shape.tagged():
		return pyTuple(append([]string{e.data.tag(e.ctor)}, py.exprs(e.args)...))
	}
	return pyTuple(py.exprs(e.args))
}

// primFunction returns the runtime's function for a primitive, or "" if it is an operator.
func (py *pyEmitter) primFunction(e *expr) string {
	operand, name := e.args[0].typ, primNames[e.op]
	switch e.op {
	case core.OpEq:
		if operand == core.Rat {
			return ""
		}
		return strings.ReplaceAll(py.equality(operand), " ", "_")
	case core.OpDiv, core.OpRem, core.OpFloor, core.OpToRat:
		if operand != core.Int {
			return snake(operand.(core.Base).String() + " " + name)
		} else if e.op == core.OpToRat {
			return "Fraction"
		} else if e.args[1].kind == eVar || e.args[1].kind == eLiteral && e.args[1].literal.(*core.IntLit).Value.Sign() > 0 {
			return ""
		}
		return name
	case core.OpToFloat, core.OpHMAC, core.OpBytesEq:
		return snake(name)
	}
	return ""
}

var pyOperators = map[core.Op]string{core.OpFloatEq: "==", core.OpNot: "not ", core.OpNeg: "-"}

func (py *pyEmitter) prim(e *expr) string {
	if name := py.primFunction(e); name != "" {
		return name + "(" + commas(py.exprs(e.args)...) + ")"
	} else if e.op != core.OpDiv && e.op != core.OpRem {
		return infix(e, pyOperators, py.operand)
	}
	// Python's operators round down, which is right while no operand is negative.
	a, b := py.expr(e.args[0]), py.expr(e.args[1])
	test := a + " >= 0"
	if e.args[0].kind != eVar {
		a, test = "_n", "(_n := "+a+") >= 0"
	}
	if e.args[1].kind == eVar {
		test += " < " + b
	}
	return fmt.Sprintf("%s %s %s if %s else %s(%[1]s, %[3]s)", a, map[core.Op]string{core.OpDiv: "//", core.OpRem: "%"}[e.op], b, test, primNames[e.op])
}

func pyString(text string) string { return quoted(text, `\U%08x`) }

func pyLiteral(t core.Term) string {
	switch t := t.(type) {
	case *core.IntLit:
		// Python limits the digits of a decimal literal.
		if t.Value.BitLen() > 2000 {
			return fmt.Sprintf("%#x", t.Value)
		}
		return t.Value.String()
	case *core.RatLit:
		return fmt.Sprintf("Fraction(%s, %s)", pyLiteral(&core.IntLit{Value: t.Value.Num()}), pyLiteral(&core.IntLit{Value: t.Value.Denom()}))
	case *core.FloatLit:
		text := fmt.Sprint(t.Value)
		if math.IsInf(t.Value, 0) || math.IsNaN(t.Value) {
			return fmt.Sprintf("float(%q)", text)
		} else if !strings.ContainsAny(text, ".e") {
			return text + ".0"
		}
		return text
	}
	return pascal(strconv.FormatBool(t.(*core.BoolLit).Value))
}
