package compile

// This file has what TypeScript and Python share. Both hold values in the same
// way, convert them by descriptions of their types, and recurse deeply in generators.

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"oath/store/lang/core"
)

// applyWeight is the depth of a call through a closure, which may pass three wrappers.
const applyWeight = 4

// script is the state that both emitters have.
type script struct {
	*program
	writer
	// public has the names that callers see, and code those of the functions behind them.
	public, code *namespace
	typeVars     []string
	// current is the function being written. It is nil at the boundary.
	current *function
	// inGenerator says that the generator is being written, and inLambda that a lambda's body is.
	inGenerator, inLambda bool
	// described has the name of the function that describes each datatype.
	described map[*datatype]string
}

// call spells a call of a function or a closure that counts its depth.
func (s *script) call(callee string, weight int, args []string) string {
	spell := func(depth string) string { return callee + "(" + commas(append([]string{depth}, args...)...) + ")" }
	switch {
	case s.inLambda:
		return spell("depth")
	case s.current == nil:
		return spell("0")
	case s.inGenerator:
		return "(yield " + spell("ON_HEAP") + ")"
	}
	return spell(fmt.Sprint("depth + ", weight))
}

// lambdaBody spells the body of a lambda.
func (s *script) lambdaBody(e *expr, spell func(*expr) string) string {
	outer := s.inLambda
	s.inLambda = true
	defer func() { s.inLambda = outer }()
	return spell(e.args[0])
}

// tag spells the number of a constructor.
func (d *datatype) tag(ctor int) string {
	if len(d.tags) == 0 {
		return "0"
	}
	return d.tags[ctor]
}

// needsTags reports whether a script's code mentions d's tags.
func (d *datatype) needsTags() bool { return len(d.tags) > 0 && (d.shape.enum || d.shape.tagged()) }

// equality returns the runtime's function that compares values of type t, or "" for the operator.
func (s *script) equality(t core.Type) string {
	if data, ok := t.(*core.DataType); ok {
		if shape := s.datatypes[data.Hash].shape; shape.enum {
			return ""
		} else if shape.isStr() {
			return "str equal"
		}
	}
	switch t {
	case core.Int, core.Bool:
		return ""
	case core.Float:
		return "float equal"
	}
	return "equal"
}

// describer spells the run-time descriptions of types.
type describer struct {
	*script
	// module is what the boundary's runtime is called, and list and fun are its names for those types.
	module, list, fun string
	record            func(t *core.RecordType, fields []string) string
	shared            *sharedTypes
	// self is the datatype whose fields are being described, or nil.
	self *datatype
}

func (d describer) describe(t core.Type) string {
	parts := func(types []core.Type) []string { return mapped(types, d.describe) }
	switch t := t.(type) {
	case core.Base:
		return d.module + strings.ToUpper(t.String())
	case core.TypeVar:
		if d.self == nil {
			return d.module + "ANY"
		}
		return fmt.Sprint("t", int(t))
	case *core.FunType:
		params, result := core.Signature(t, -1)
		return fmt.Sprintf("%s%s([%s], %s)", d.module, d.fun, commas(parts(params)...), d.describe(result))
	case *core.RecordType:
		// A datatype's description may mention its own parameters, so its records stay inside it.
		if ident := d.recordIdent(t); ident != "" && d.self == nil {
			return d.shared.name(ident, d.record(t, parts(t.Types)))
		}
		return d.record(t, parts(t.Types))
	}
	of := t.(*core.DataType)
	switch data := d.datatypes[of.Hash]; {
	case data.isStr():
		return d.module + "STR"
	case data.isList():
		return d.module + d.list + "(" + d.describe(of.Args[0]) + ")"
	case data == d.self && core.EqualTypes(of, data.own()):
		return "self"
	default:
		return d.described[data] + "(" + commas(parts(of.Args)...) + ")"
	}
}

// fields spells the types of the fields of each constructor of data.
func (d describer) fields(data *datatype) string {
	d.self = data
	ctors := make([]string, len(data.def.Ctors))
	for i := range ctors {
		ctors[i] = "[" + commas(mapped(data.fields(i), d.describe)...) + "]"
	}
	return "[" + commas(ctors...) + "]"
}

// sharedTypes gives each description that an export needs a name, so that it is made once.
type sharedTypes struct {
	namespace *namespace
	spell     func(string) string
	names     map[string]string
	ordered   []string
}

func (s *sharedTypes) name(subject, description string) string {
	if !strings.HasSuffix(description, ")") {
		return description
	} else if s.names[description] == "" {
		s.names[description], s.ordered = s.namespace.fresh(s.spell(subject+" type")), append(s.ordered, description)
	}
	return s.names[description]
}

var scriptWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+`) })

// mentioned returns those of some names, which spaces separate, that source has.
func mentioned(names, source string) []string {
	has := map[string]bool{}
	for _, word := range scriptWord().FindAllString(source, -1) {
		has[word] = true
	}
	return slices.DeleteFunc(strings.Fields(names), func(name string) bool { return !has[name] })
}

// quoted returns a string literal in ASCII. wide is the format of a character past U+FFFF.
func quoted(text, wide string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r > 0xffff:
			fmt.Fprintf(&out, wide, r)
		case r == '"' || r == '\\' || r == '\n' || r == '\t':
			out.WriteString(strconv.Quote(string(r))[1:3])
		case r < ' ' || r > '~':
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return `"` + out.String() + `"`
}

// call spells a test's call of an export.
func (c testCase) call(name string, literal func(sample) string) string {
	return name + "(" + commas(mapped(c.args, literal)...) + ")" + enclosed("(", mapped(c.more, literal), ")")
}

func textFile(name, comment, body string) File {
	return File{name, []byte(comment + " " + HeaderMark + "\n\n" + strings.TrimSpace(body) + "\n")}
}

// infix spells a primitive as an operator: its own, unless operators has another.
func infix(e *expr, operators map[core.Op]string, operand func(*expr) string) string {
	operator := cmp.Or(operators[e.op], e.op.String())
	if len(e.args) == 1 {
		return operator + operand(e.args[0])
	}
	return operand(e.args[0]) + " " + operator + " " + operand(e.args[1])
}

// asOperand puts the text of e in parentheses, if it needs them beside an operator or before a dot.
func asOperand(e *expr, text string, primFunction func(*expr) string) string {
	if e.kind == eChoose || e.kind == eIs || e.kind == eTakesTwo || e.kind == ePrim && primFunction(e) == "" || text[0] == '-' {
		return "(" + text + ")"
	}
	return text
}
