package compile

// This file writes what a Python caller sees, and the tests that call it.

import (
	"fmt"
	"slices"
	"strings"

	"oath/store/lang/core"
)

// pyRecord is the dataclass of all the records with the same fields.
type pyRecord struct {
	ident string
	first *core.RecordType
	// varies says which fields differ in type among those records, and so are type parameters.
	varies []bool
}

func (py *pyEmitter) index() string {
	py.codePrefix, py.runtimePrefix = "_code.", "_runtime."
	records := mapped(py.program.records, func(r recordUse) string { return r.ident })
	py.typeVars = py.typeVarNames(py.public)
	exported := append([]string{"OathError"}, records...)
	py.recordClasses(records)
	for _, d := range py.program.public {
		py.described[d] = py.public.fresh("_" + snake(d.label.Name+" type"))
		py.dataClasses(d)
		exported = slices.Concat(exported, []string{d.public.Type}, d.public.Ctors)
	}
	shared := &sharedTypes{namespace: py.public, spell: func(name string) string { return "_" + snake(name) }, names: map[string]string{}}
	types := describer{script: &py.script, shared: shared, module: "_types.", list: "List", fun: "Func", record: func(t *core.RecordType, fields []string) string {
		return "_types.Record(" + commas(append([]string{py.publicRecords[fieldsKey(t)].ident, py.record(t)}, fields...)...) + ")"
	}}
	for _, e := range py.exports {
		exported = append(exported, e.ident)
		py.exported(e, func(place string, t core.Type) string { return shared.name(e.ident+" "+place, types.describe(t)) })
	}
	for _, d := range py.program.public {
		params := mapped(numbered("t", d.def.TypeVars), func(name string) string { return name + ": _types.Type" })
		py.line("\n\ndef %s(%s) -> _types.Type:", py.described[d], commas(params...))
		py.line("    return _types.Data(%q, [%s], lambda self: %s)", d.public.Type, commas(d.public.Ctors...), types.fields(d))
	}
	py.line("\n")
	for _, description := range shared.ordered {
		py.line("%s = %s", shared.names[description], description)
	}
	body := py.take()

	py.line("from __future__ import annotations\n\nfrom dataclasses import dataclass\nfrom fractions import Fraction")
	py.line("from typing import %s\n", commas(append([]string{"Any"}, mentioned("Callable Generic TypeVar Union", body+" TypeVar")...)...))
	py.line("from . import _boundary as _types, _code, _runtime\nfrom ._runtime import OathError\n")
	py.line("__all__ = [\n    %s,\n]\n", strings.Join(mapped(slices.Compact(exported), pyString), ",\n    "))
	for _, name := range py.typeVars {
		py.line("%s = TypeVar(%[1]q)", name)
	}
	return py.take() + body
}

func (py *pyEmitter) exported(e *export, described func(place string, t core.Type) string) {
	scope := py.public.local()
	nameLocals(scope, snake, e.params, block{{e: e.call}})
	result := py.typ(e.call.typ)
	py.line("\n\ndef %s(%s) -> %s:", e.ident, commas(mapped(e.params, func(v *variable) string { return v.ident + ": " + py.typ(v.typ) })...), result)
	py.indented(func() {
		py.docstring(e.def, true)
		for _, v := range e.params {
			py.line("%s = _types.enter(%s, %[1]s, %[1]q)", v.ident, described(v.name, v.typ))
		}
		py.line("_result: %s = _types.leave(%s, %s)", result, described("result", e.call.typ), py.expr(e.call))
		py.line("return _result")
	})
}

func (py *pyEmitter) dataclass(name string, typeVars, fields, types []string, def *Definition) {
	py.line("\n\n@dataclass(frozen=True)\nclass %s%s:", name, enclosed("(Generic[", typeVars, "])"))
	py.indented(func() {
		if def != nil {
			py.docstring(def, true)
		} else if len(fields) == 0 {
			py.line("pass")
		}
		for i, field := range fields {
			py.line("%s: %s", field, types[i])
		}
	})
}

func (py *pyEmitter) recordClasses(idents []string) {
	for i, use := range py.program.records {
		key := fieldsKey(use.typ)
		if py.publicRecords[key] == nil {
			py.publicRecords[key] = &pyRecord{idents[i], use.typ, make([]bool, len(use.typ.Names))}
		}
		r := py.publicRecords[key]
		for field, t := range use.typ.Types {
			r.varies[field] = r.varies[field] || core.TypeHas[core.TypeVar](t) || !core.EqualTypes(t, r.first.Types[field])
		}
	}
	for i, use := range py.program.records {
		r := py.publicRecords[fieldsKey(use.typ)]
		if r.ident != idents[i] {
			py.line("\n\n%s = %s", idents[i], r.ident)
			continue
		}
		var params []string
		types := make([]string, len(r.varies))
		for field, varies := range r.varies {
			if !varies {
				types[field] = py.typ(r.first.Types[field])
				continue
			} else if len(params) == len(py.typeVars) {
				py.typeVars = append(py.typeVars, py.public.fresh("T"))
			}
			types[field] = py.typeVars[len(params)]
			params = append(params, types[field])
		}
		py.dataclass(r.ident, params, pyFields(r.first), types, nil)
	}
}

func (py *pyEmitter) dataClasses(d *datatype) {
	typeVars := py.typeVars[:d.def.TypeVars]
	if len(d.def.Ctors) == 1 {
		d.public.Ctors[0] = d.public.Type
	}
	source := d.source
	for ctor, name := range d.public.Ctors {
		types := mapped(d.fields(ctor), py.typ)
		py.dataclass(name, typeVars, numbered("f", len(types)), types, source)
		source = nil
	}
	if len(d.def.Ctors) > 1 {
		py.line("\n\n%s = Union[%s]", d.public.Type, commas(mapped(d.public.Ctors, func(name string) string { return name + enclosed("[", typeVars, "]") })...))
	}
}

func (py *pyEmitter) typ(t core.Type) string {
	switch t := t.(type) {
	case core.TypeVar:
		return py.typeVars[t]
	case *core.FunType:
		params, result := core.Signature(t, -1)
		return fmt.Sprintf("Callable[[%s], %s]", commas(mapped(params, py.typ)...), py.typ(result))
	case *core.RecordType:
		r := py.publicRecords[fieldsKey(t)]
		var args []string
		for field, varies := range r.varies {
			if varies {
				args = append(args, py.typ(t.Types[field]))
			}
		}
		return r.ident + enclosed("[", args, "]")
	case *core.DataType:
		d, args := py.datatypes[t.Hash], enclosed("[", mapped(t.Args, py.typ), "]")
		if d.isStr() {
			return "str"
		} else if d.isList() {
			return "list" + args
		}
		return d.public.Type + args
	}
	return pyBaseTypes[t]
}

const pyTestPreamble = `import importlib
import sys
import unittest
from fractions import Fraction
from typing import Any

library: Any = importlib.import_module(".", __package__)


class TestLibrary(unittest.TestCase):
    def setUp(self) -> None:
        # By default repr refuses an int of more than 4,300 digits.
        if hasattr(sys, "set_int_max_str_digits"):
            self.addCleanup(sys.set_int_max_str_digits, sys.get_int_max_str_digits())
            sys.set_int_max_str_digits(0)

    def expect(self, got: object, want: object) -> None:
        # Unlike ==, this tells 0.0 from -0.0, and finds NaN equal to itself.
        self.assertEqual(repr(got), repr(want))

    def expect_error(self, call: Any, want: str) -> None:
        with self.assertRaises(library.OathError) as caught:
            call()
        self.assertEqual(str(caught.exception)[:len(want)], want)`

func (py *pyEmitter) tests() string {
	py.line("%s", pyTestPreamble)
	for _, e := range py.exports {
		if len(e.cases) > 0 {
			py.line("\n    def test_%s(self) -> None:", e.ident)
		}
		for _, c := range e.cases {
			switch call := c.call("library."+e.ident, py.literal); {
			case c.fault != "":
				py.line("        self.expect_error(lambda: %s, %q)", call, c.fault)
			case c.want.term == nil:
				py.line("        self.assertIsNotNone(%s)", call)
			default:
				py.line("        self.expect(%s, %s)", call, py.literal(c.want))
			}
		}
	}
	return py.take()
}

func (py *pyEmitter) literal(v sample) string {
	parts := commas(mapped(py.parts(v), py.literal)...)
	switch t := v.typ.(type) {
	case *core.FunType:
		f := v.function()
		answers := f.spell(py.literal)
		if f.bound != nil {
			answers[0] += " if p0 < " + pyLiteral(f.bound) + " else " + answers[1]
		}
		return fmt.Sprintf("lambda %s: %s", commas(numbered("p", len(f.params))...), answers[0])
	case *core.RecordType:
		return "library." + py.publicRecords[fieldsKey(t)].ident + "(" + parts + ")"
	case *core.DataType:
		d := py.datatypes[t.Hash]
		if d.isStr() {
			return pyString(v.text())
		} else if d.isList() {
			return "[" + parts + "]"
		}
		return "library." + d.public.Ctors[v.term.(*core.Ctor).Index] + "(" + parts + ")"
	}
	return pyLiteral(v.term)
}
