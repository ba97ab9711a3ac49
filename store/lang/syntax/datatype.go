package syntax

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"oath/store/lang/core"
)

// maxDatatypes bounds the datatypes that one signature reaches, since each
// binding and each stored source lists them all.
const maxDatatypes = 1024

// Datatype is a datatype together with its names. A hash covers only the shape, so Usd and Eur can
// share one, but they are different Datatypes. A Datatype must not be changed.
type Datatype struct {
	Name  string
	Hash  core.Hash
	Ctors []string
	// Fields has one for each *core.DataType in the constructors' fields.
	Fields Datatypes
	id     core.Hash
}

// NewDatatype returns the datatype that has these parts.
func NewDatatype(name string, h core.Hash, ctors []string, fields Datatypes) *Datatype {
	d := &Datatype{Name: name, Hash: h, Ctors: ctors, Fields: fields}
	text := fmt.Appendf(nil, "datatype %s %s\n", h, name)
	for _, ctor := range ctors {
		text = fmt.Appendf(text, "constructor %s\n", ctor)
	}
	d.id = fields.digest(text)
	return d
}

// ID is a digest of all the parts of d.
func (d *Datatype) ID() core.Hash { return d.id }

// Datatypes names the datatypes in some types: one for each *core.DataType, from
// left to right, and each before its arguments.
type Datatypes []*Datatype

func (all Datatypes) digest(text []byte) core.Hash {
	for _, d := range all {
		text = fmt.Appendf(text, "with %s\n", d.id)
	}
	return sha256.Sum256(text)
}

// Equal reports whether both name the same datatypes in the same places.
func (all Datatypes) Equal(other Datatypes) bool {
	return slices.EqualFunc(all, other, func(a, b *Datatype) bool { return a.id == b.id })
}

// Reached returns all these datatypes and those in their fields, each once and
// after its fields.
func (all Datatypes) Reached() (reached Datatypes) {
	seen := map[core.Hash]bool{}
	var visit func(Datatypes)
	visit = func(some Datatypes) {
		for _, d := range some {
			if !seen[d.id] {
				seen[d.id] = true
				visit(d.Fields)
				reached = append(reached, d)
			}
		}
	}
	visit(all)
	return reached
}

// Table is Datatypes written out flat.
type Table struct {
	Rows []Row `json:"table"`
	// Places has the number of a row, from 0, for each of the Datatypes.
	Places []int `json:"places"`
}

// Row is a Datatype whose fields are the numbers of earlier rows.
type Row struct {
	Name   string    `json:"name"`
	Hash   core.Hash `json:"hash"`
	Ctors  []string  `json:"constructors"`
	Fields []int     `json:"fields,omitempty"`
}

// Table writes all out flat.
func (all Datatypes) Table() (t Table) {
	rowOf := map[core.Hash]int{}
	numbers := func(some Datatypes) (rows []int) {
		for _, d := range some {
			rows = append(rows, rowOf[d.id])
		}
		return rows
	}
	for i, d := range all.Reached() {
		rowOf[d.id], t.Rows = i, append(t.Rows, Row{d.Name, d.Hash, d.Ctors, numbers(d.Fields)})
	}
	t.Places = numbers(all)
	return t
}

// Datatypes is the inverse of Datatypes.Table.
func (t Table) Datatypes() (Datatypes, error) {
	var rows Datatypes
	pick := func(numbers []int) (some Datatypes, err error) {
		for _, n := range numbers {
			if n < 0 || n >= len(rows) {
				return nil, fmt.Errorf("a table of datatypes refers to row %d where it has %d", n, len(rows))
			}
			some = append(some, rows[n])
		}
		return some, nil
	}
	for _, row := range t.Rows {
		for _, name := range append([]string{row.Name}, row.Ctors...) {
			if err := validLocal(name); err != nil {
				return nil, err
			}
		}
		fields, err := pick(row.Fields)
		if err != nil {
			return nil, err
		}
		rows = append(rows, NewDatatype(row.Name, row.Hash, row.Ctors, fields))
	}
	return pick(t.Places)
}

// MarshalJSON writes the Table.
func (all Datatypes) MarshalJSON() ([]byte, error) { return json.Marshal(all.Table()) }

// UnmarshalJSON reads a Table.
func (all *Datatypes) UnmarshalJSON(data []byte) (err error) {
	var t Table
	if err = json.Unmarshal(data, &t, json.RejectUnknownMembers(true)); err == nil {
		*all, err = t.Datatypes()
	}
	return err
}

// Places returns the hash, or in a written definition the ID, of each datatype in a function's type or
// in a datatype's fields. They are in the same order as in Datatypes.
func Places(def core.Def) (places []core.Hash) {
	rewriteSignature(def, func(h core.Hash) core.Hash {
		places = append(places, h)
		return h
	})
	return places
}

// Apply returns def with the IDs of all in place of the hashes in its type or its fields.
func (all Datatypes) Apply(def core.Def) (core.Def, error) {
	if !slices.EqualFunc(all, Places(def), func(d *Datatype, h core.Hash) bool { return d.Hash == h }) {
		return nil, errors.New("the datatypes that are named for it are not those that it has")
	}
	next := -1
	return rewriteSignature(def, func(core.Hash) core.Hash {
		next++
		return all[next].id
	}), nil
}

// rewriter replaces each hash in a definition.
type rewriter func(core.Hash) core.Hash

func rewriteSignature(def core.Def, r rewriter) core.Def {
	if f, isFunc := def.(*core.Func); isFunc {
		return &core.Func{TypeVars: f.TypeVars, Type: r.typ(f.Type), Body: f.Body, Props: f.Props}
	}
	data := &core.Data{TypeVars: def.(*core.Data).TypeVars}
	for _, fields := range def.(*core.Data).Ctors {
		data.Ctors = append(data.Ctors, each(fields, r.typ))
	}
	return data
}

// references returns each hash in def, in the order in which a rewriter meets them.
func references(def core.Def) (all []core.Hash) {
	Redirect(def, func(h core.Hash) core.Hash {
		all = append(all, h)
		return h
	})
	return all
}

func (r rewriter) def(def core.Def) core.Def {
	def = rewriteSignature(def, r)
	if f, isFunc := def.(*core.Func); isFunc {
		f.Body, f.Props = r.term(f.Body), slices.Clone(f.Props)
		for i, prop := range f.Props {
			f.Props[i] = core.Prop{Binders: each(prop.Binders, r.typ), Body: r.term(prop.Body)}
		}
	}
	return def
}

func (r rewriter) typ(t core.Type) core.Type {
	if data, ok := t.(*core.DataType); ok {
		h := r(data.Hash)
		return &core.DataType{Hash: h, Args: each(data.Args, r.typ)}
	}
	return core.MapType(t, r.typ)
}

func (r rewriter) term(t core.Term) core.Term {
	kids := each(core.Children(t), r.term)
	switch t := t.(type) {
	case *core.Lam:
		return &core.Lam{Param: r.typ(t.Param), Body: kids[0]}
	case *core.Let:
		return &core.Let{Type: r.typ(t.Type), Bound: kids[0], Body: kids[1]}
	case *core.Self:
		return &core.Self{TypeArgs: each(t.TypeArgs, r.typ)}
	case *core.Ref:
		return &core.Ref{Hash: r(t.Hash), TypeArgs: each(t.TypeArgs, r.typ)}
	case *core.Ctor:
		return &core.Ctor{Data: r(t.Data), Index: t.Index, TypeArgs: each(t.TypeArgs, r.typ), Args: kids}
	case *core.Match:
		return &core.Match{Data: r(t.Data), Scrutinee: kids[0], Arms: kids[1:]}
	}
	return core.WithChildren(t, kids)
}
