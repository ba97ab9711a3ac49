package compile

// This file finds the types that a library's callers see, and names its records.

import (
	"slices"

	"oath/store/lang/core"
)

// recordUse is a record type in the library's interface, with one of its names.
type recordUse struct {
	name string
	typ  *core.RecordType
	// declaredBy is the definition that has name as an alias. It is nil if name is that of a place.
	declaredBy *Definition
	ident      string
}

// addToInterface adds the types that t reaches to the library's interface. place describes where t
// occurs in def, which may be nil, and names a record that has no alias.
func (p *program) addToInterface(def *Definition, t core.Type, place string) {
	switch t := t.(type) {
	case *core.RecordType:
		uses := recordUses(def, t, place)
		for _, use := range uses {
			if !slices.ContainsFunc(p.records, func(r recordUse) bool { return r.name == use.name && core.EqualTypes(r.typ, t) }) {
				p.records = append(p.records, use)
			}
		}
		for i, field := range t.Types {
			p.addToInterface(def, field, uses[0].name+" "+t.Names[i])
		}
		return
	case *core.DataType:
		if d := p.datatypes[t.Hash]; !d.isList() && !d.isStr() && !slices.Contains(p.public, d) {
			p.public = append(p.public, d)
			for ctor, name := range d.label.Ctors {
				for _, field := range d.fields(ctor) {
					p.addToInterface(d.source, field, name+" record")
				}
			}
		}
	}
	for _, part := range core.TypeParts(t) {
		p.addToInterface(def, part, place)
	}
}

// recordUses names a record after each alias that def has for it, or else after its place.
func recordUses(def *Definition, t *core.RecordType, place string) (uses []recordUse) {
	if def != nil {
		for _, alias := range def.Aliases {
			if core.EqualTypes(alias.Type, t) {
				uses = append(uses, recordUse{name: alias.Name, typ: t, declaredBy: def})
			}
		}
	}
	if uses == nil {
		return []recordUse{{name: place, typ: t}}
	}
	return uses
}

// orderRecords puts the aliases first, so that a record goes by its author's name wherever it has one.
// An alias that stands for two types gains the name of a definition that uses each.
func (p *program) orderRecords() {
	var declared, placed []recordUse
	count := map[string]int{}
	for _, r := range p.records {
		count[r.name]++
	}
	for _, r := range p.records {
		if r.declaredBy == nil {
			placed = append(placed, r)
			continue
		} else if count[r.name] > 1 {
			r.name = r.declaredBy.Naming.Name + " " + r.name
		}
		declared = append(declared, r)
	}
	p.records = append(declared, placed...)
}

// nameRecords gives each record its identifier.
func (p *program) nameRecords(globals *namespace) {
	for i, ident := range globals.allocate(mapped(p.records, func(r recordUse) identRequest { return identRequest{pascal(r.name), r.name} })) {
		p.records[i].ident = ident
	}
}

// recordIdent returns the first identifier of a record, or "" if it has none or has type variables.
func (p *program) recordIdent(t *core.RecordType) string {
	if i := slices.IndexFunc(p.records, func(r recordUse) bool { return core.EqualTypes(r.typ, t) }); i >= 0 && !core.TypeHas[core.TypeVar](t) {
		return p.records[i].ident
	}
	return ""
}

// eachRecordType visits the records that have no type variables. A record's later names stand for its first.
func (p *program) eachRecordType(spell func(*core.RecordType) string, declare func(ident, typ string)) {
	for _, r := range p.records {
		if first := p.recordIdent(r.typ); first == r.ident {
			declare(r.ident, spell(r.typ))
		} else if first != "" {
			declare(r.ident, first)
		}
	}
}

// placedIdent returns the identifier of the record type t at a place in an export, or "" if t is not a
// named record. If several records have the same fields, it prefers the export's own alias or place.
func (p *program) placedIdent(e *export, t core.Type, place string) string {
	record, isRecord := t.(*core.RecordType)
	if !isRecord || core.TypeHas[core.TypeVar](t) {
		return ""
	}
	name := recordUses(e.def, record, e.def.Naming.Name+" "+place)[0].name
	if i := slices.IndexFunc(p.records, func(r recordUse) bool { return r.name == name && core.EqualTypes(r.typ, t) }); i >= 0 {
		return p.records[i].ident
	}
	return p.recordIdent(record)
}
