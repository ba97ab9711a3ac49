package compile

// This file writes what a TypeScript caller sees, and the tests that call it.

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"oath/store/lang/core"
)

var jsIdentifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*$`) })

// jsKeys spells the fields of a caller's object, which have their names in Oath.
func jsKeys(t *core.RecordType) []string {
	return mapped(t.Names, func(name string) string {
		// A plain key of this name would set the object's prototype.
		if name == "__proto__" {
			return `["__proto__"]`
		} else if jsIdentifier().MatchString(name) && name != "new" {
			return name
		}
		return jsString(name)
	})
}

func jsRecordType(t *core.RecordType, fields []string) string {
	parts := numbered("p", len(fields))
	object := func(keys []string) string { return jsObject(keys, numbered("p", len(keys))) }
	outer, inner, list := object(jsKeys(t)), object(jsFields(t)), "["+commas(parts...)+"]"
	return fmt.Sprintf("_types.record(\n  [%[5]s],\n  [%[1]s],\n  [(%s) => %s,\n    (%s) => %[3]s],\n  [(%[3]s) => (%[4]s),\n    (%[3]s) => (%[2]s)],\n)",
		commas(fields...), inner, list, outer, commas(mapped(t.Names, jsString)...))
}

func (ts *tsEmitter) index() string {
	ts.current, ts.codePrefix, ts.runtimePrefix = nil, "_code.", "_runtime."
	for _, d := range ts.program.public {
		ts.described[d] = ts.public.fresh(camel(d.label.Name + " type"))
	}
	shared := &sharedTypes{namespace: ts.public, spell: camel, names: map[string]string{}}
	types := describer{script: &ts.script, module: "_types.", list: "list", fun: "func", record: jsRecordType, shared: shared}
	for _, e := range ts.exports {
		described := mapped(e.params, func(v *variable) string { return shared.name(e.ident+" "+v.name, types.describe(v.typ)) })
		result := shared.name(e.ident+" result", types.describe(e.call.typ))
		nameLocals(ts.public.local(), camel, e.params, block{{e: e.call}})
		ts.line("")
		ts.braces("export function "+e.ident+"("+commas(idents(e.params)...)+")", func() {
			for i, v := range e.params {
				ts.line("%s = _types.enter(%s, %[1]s, %[1]q);", v.ident, described[i])
			}
			ts.line("return _types.leave(%s, %s);", result, ts.expr(e.call))
		})
	}
	functions := ts.take()
	ts.line("import * as _types from \"./boundary.js\";\nimport * as _code from \"./code.js\";")
	if strings.Contains(functions, "_runtime.") {
		ts.line("import * as _runtime from \"./runtime.js\";")
	}
	ts.line("\nexport { OathError, Rat } from \"./runtime.js\";\n")
	for _, d := range ts.program.public {
		ts.line("const %s = (%s) => _types.data(%q, [%s], (self) => %s);", ts.described[d], commas(numbered("t", d.def.TypeVars)...),
			d.public.Type, commas(mapped(d.label.Ctors, jsString)...), types.fields(d))
	}
	for _, description := range shared.ordered {
		ts.line("const %s = %s;", shared.names[description], description)
	}
	return ts.take() + functions
}

// typ spells a type. Arrays that the library takes may be read-only.
func (ts *tsEmitter) typ(t core.Type, taken bool) string {
	switch t := t.(type) {
	case core.TypeVar:
		return ts.typeVars[t]
	case *core.FunType:
		types, result := core.Signature(t, -1)
		params := numbered("arg", len(types))
		for i, param := range types {
			params[i] += ": " + ts.typ(param, !taken)
		}
		return fmt.Sprintf("(%s) => %s", commas(params...), ts.typ(result, taken))
	case *core.RecordType:
		if ident := ts.recordIdent(t); ident != "" {
			return ident
		}
		return ts.objectType(t, taken)
	case *core.DataType:
		d, args := ts.datatypes[t.Hash], mapped(t.Args, func(t core.Type) string { return ts.typ(t, taken) })
		if d.isStr() {
			return "string"
		} else if !d.isList() {
			return d.public.Type + enclosed("<", args, ">")
		} else if strings.Contains(args[0], " ") {
			args[0] = "(" + args[0] + ")"
		}
		if taken {
			return "readonly " + args[0] + "[]"
		}
		return args[0] + "[]"
	}
	return map[core.Type]string{core.Int: "bigint", core.Rat: "Rat", core.Float: "number", core.Bool: "boolean"}[t]
}

func (ts *tsEmitter) objectType(t *core.RecordType, taken bool) string {
	return jsObject(jsKeys(t), mapped(t.Types, func(t core.Type) string { return ts.typ(t, taken) }))
}

const tsPreamble = `/** A runtime error of the Oath code, or a value that cannot be passed in or out. */
export declare class OathError extends Error {}

/** An exact fraction in lowest terms, whose denominator is positive. */
export declare class Rat {
  private readonly exact;
  constructor(num: bigint, den?: bigint);
  readonly num: bigint;
  readonly den: bigint;
  toString(): string;
  toJSON(): string;
}`

func (ts *tsEmitter) declarations() string {
	ts.line("%s", tsPreamble)
	ts.eachRecordType(func(t *core.RecordType) string { return ts.objectType(t, true) },
		func(ident, typ string) { ts.line("\nexport type %s = %s;", ident, typ) })
	for _, d := range ts.program.public {
		if ts.line(""); d.source != nil {
			ts.comment(d.source, true)
		}
		arms := make([]string, len(d.def.Ctors))
		for ctor, name := range d.label.Ctors {
			fields := mapped(d.fields(ctor), func(t core.Type) string { return ts.typ(t, true) })
			arms[ctor] = "\n  | " + jsObject(append([]string{"tag"}, numbered("f", len(fields))...), append([]string{jsString(name)}, fields...))
		}
		ts.line("export type %s%s =%s;", d.public.Type, enclosed("<", ts.typeVars[:d.def.TypeVars], ">"), strings.Join(arms, ""))
	}
	for _, e := range ts.exports {
		ts.line("")
		ts.comment(e.def, true)
		params := mapped(e.params, func(v *variable) string {
			return v.ident + ": " + cmp.Or(ts.placedIdent(e, v.typ, v.name), ts.typ(v.typ, true))
		})
		ts.line("export declare function %s%s(%s): %s;", e.ident, enclosed("<", ts.typeVars[:e.fn.typeVars], ">"), commas(params...),
			cmp.Or(ts.placedIdent(e, e.call.typ, "result"), ts.typ(e.call.typ, false)))
	}
	return ts.take()
}

func (ts *tsEmitter) tests() string {
	ts.line("import assert from \"node:assert/strict\";\nimport test from \"node:test\";\nimport * as library from \"./index.js\";")
	for _, e := range ts.exports {
		if len(e.cases) == 0 {
			continue
		}
		ts.line("\ntest(%q, () => {", e.ident)
		for _, c := range e.cases {
			switch call := c.call("library."+e.ident, ts.literal); {
			case c.fault != "":
				ts.line("  assert.throws(() => %s, (e) => e instanceof library.OathError && e.message.startsWith(%q));", call, c.fault)
			case c.want.term == nil:
				ts.line("  assert.doesNotThrow(() => %s);", call)
			default:
				ts.line("  assert.deepEqual(%s, %s);", call, ts.literal(c.want))
			}
		}
		ts.line("});")
	}
	return ts.take()
}

func (ts *tsEmitter) literal(v sample) string {
	parts := mapped(ts.parts(v), ts.literal)
	switch t := v.typ.(type) {
	case *core.FunType:
		f := v.function()
		body := strings.Join(f.spell(ts.literal), " : ")
		if f.bound != nil {
			body = "p0 < " + jsLiteral(f.bound, true) + " ? " + body
		}
		return fmt.Sprintf("(%s) => (%s)", commas(numbered("p", len(f.params))...), body)
	case *core.RecordType:
		return jsObject(jsKeys(t), parts)
	case *core.DataType:
		d := ts.datatypes[t.Hash]
		if d.isStr() {
			return jsString(v.text())
		} else if d.isList() {
			return "[" + commas(parts...) + "]"
		}
		return jsObject(append([]string{"tag"}, numbered("f", len(parts))...), append([]string{jsString(d.label.Ctors[v.term.(*core.Ctor).Index])}, parts...))
	}
	return jsLiteral(v.term, true)
}
