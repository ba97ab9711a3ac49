package foreign

// A definition from another store comes as bytes, names and claimed verdicts. Only the bytes are used
// as they are: they are typechecked here, and every verdict is computed again.

import (
	"cmp"
	"fmt"

	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// An Importer writes foreign objects as source that means the same in this store.
type Importer struct {
	From  Objects
	In    *defs.Reader
	Stage *defs.Stage
	// Named maps the hash of each definition so far to the name under which it is submitted.
	Named map[core.Hash]ledger.Pin
	// Add receives each definition that is to be put, after those that it uses.
	Add func(*defs.Text)

	// taken holds the names that a definition is for, and fresh the IDs of those definitions.
	taken map[string]bool
	fresh map[core.Hash]bool
	// local maps the ID of a datatype, in the other store or in this one, to the matching datatype here.
	local map[core.Hash]*syntax.Datatype
}

// NewImporter returns an importer whose Add the caller must set.
func NewImporter(from Objects, in *defs.Reader, stage *defs.Stage, named map[core.Hash]ledger.Pin) *Importer {
	return &Importer{from, in, stage, named, nil, map[string]bool{}, map[core.Hash]bool{}, map[core.Hash]*syntax.Datatype{}}
}

// Submit adds the object h, after each dependency that the store lacks.
func (im *Importer) Submit(h core.Hash, naming syntax.Naming) error {
	def, err := im.From.Defs.Def(h)
	if err != nil {
		return err
	}
	signature, err := signatureIn(naming, def)
	if err != nil {
		return err
	}
	_, err = im.submitWith(def, naming, signature)
	return err
}

// submitWith is Submit for a definition whose signature's datatypes are known by name. signature may be nil.
func (im *Importer) submitWith(def core.Def, naming syntax.Naming, signature syntax.Datatypes) (_ *defs.Text, err error) {
	im.taken[naming.Name] = true
	if signature, err = im.localAll(signature); err != nil {
		return nil, err
	}
	for _, dep := range core.Deps(def) {
		if err := im.supply(dep); err != nil {
			return nil, err
		}
	}
	if err := im.Stage.Admit(def); err != nil {
		return nil, err
	}
	text, err := im.printed(def, naming, signature)
	if err != nil {
		return nil, err
	}
	if d := text.Binding().Datatype(); d != nil {
		im.local[d.ID()] = d
	}
	im.Add(text)
	return text, nil
}

func (im *Importer) localAll(all syntax.Datatypes) (local syntax.Datatypes, err error) {
	for _, d := range all {
		if im.local[d.ID()] == nil {
			found, err := im.localDatatype(d)
			if err != nil {
				return nil, err
			}
			im.local[d.ID()] = found
		}
		local = append(local, im.local[d.ID()])
	}
	return local, nil
}

// localDatatype finds or submits a datatype that has d's constructors in d's order. The same name and
// shape are not enough: with the constructors in another order, the same bytes would mean something
// else.
func (im *Importer) localDatatype(d *syntax.Datatype) (*syntax.Datatype, error) {
	fields, err := im.localAll(d.Fields)
	if err != nil {
		return nil, err
	}
	for _, name := range spareNames(d.Name, d.Hash, d.ID()) {
		want := syntax.NewDatatype(name, d.Hash, d.Ctors, fields)
		stored, _, err := im.In.Lookup(want.Binding().ByID().Name)
		if found := cmp.Or(stored.Datatype(), im.local[want.ID()]); err != nil || found != nil {
			return found, err
		}
		if free, err := im.isFree(name); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		def, err := core.Load[*core.Data](im.From.Defs, d.Hash)
		if err != nil {
			return nil, err
		}
		text, err := im.submitWith(def, syntax.Naming{Name: name, Ctors: d.Ctors, TypeVars: im.From.Namings[d.Hash].TypeVars}, d.Fields)
		if err != nil {
			return nil, err
		}
		return text.Binding().Datatype(), nil
	}
	return nil, fmt.Errorf("no name is free for the datatype %.140q", d.Name)
}

// spareNames returns a dependency's own name, and those to take if that is in use.
func spareNames(name string, digests ...core.Hash) []string {
	names := []string{name}
	for _, digest := range digests {
		spare := ledger.Normal(name) + "-" + digest.Short()
		if ledger.CheckName(spare) != nil {
			spare = "imported-" + digest.Short()
		}
		names = append(names, spare)
	}
	return names
}

func (im *Importer) isFree(name string) (bool, error) {
	record, err := im.In.State.Name(name)
	return err == nil && record.Binding == nil && !im.taken[name] && ledger.CheckName(name) == nil, err
}

// supply submits a dependency that the store lacks. An import must not move a name that the caller did
// not ask for, so if the dependency's own name is in use, it gets a spare one.
func (im *Importer) supply(h core.Hash) error {
	if _, submitted := im.Named[h]; submitted {
		return nil
	}
	naming := im.From.Namings[h]
	stored, err := im.In.State.Has(h)
	if err != nil {
		return err
	}
	if data, isData := im.From.Defs[h].(*core.Data); isData && len(naming.Ctors) == len(data.Ctors) {
		return im.supplyDatatype(data, naming)
	}
	free, err := im.isFree(naming.Name)
	if err != nil || stored && !free {
		return err
	}
	if !free {
		naming.Name = spareNames(naming.Name, h)[1]
	}
	return im.Submit(h, naming)
}

func (im *Importer) supplyDatatype(data *core.Data, naming syntax.Naming) error {
	fields, err := signatureIn(naming, data)
	if err != nil {
		return err
	}
	if fields == nil {
		for _, h := range syntax.Places(data) {
			if err := im.supply(h); err != nil {
				return err
			}
			pin, err := im.pinOf(h)
			if err != nil {
				return err
			}
			for _, d := range pin.Datatypes {
				fields, im.local[d.ID()] = append(fields, d), d
			}
		}
	}
	local, err := im.localAll(syntax.Datatypes{syntax.NewDatatype(naming.Name, core.HashOf(data), naming.Ctors, fields)})
	if err == nil && im.Named[local[0].Hash].Name == "" {
		im.Named[local[0].Hash] = defs.PinsOf(local[0].Binding().ByID())[0]
	}
	return err
}

// signatureIn returns the datatypes that naming gives for def's type or fields, or nil.
func signatureIn(naming syntax.Naming, def core.Def) (syntax.Datatypes, error) {
	if naming.Datatypes == nil {
		return nil, nil
	}
	all, err := naming.Datatypes.Datatypes()
	if _, isData := def.(*core.Data); isData && len(all) == 1 && all[0].Hash == core.HashOf(def) {
		all = all[0].Fields
	}
	if err == nil {
		_, err = all.Apply(def)
	}
	if err != nil {
		return nil, fmt.Errorf("%.140q: %w", naming.Name, err)
	}
	return all, nil
}

// PrintedAsNamed is printed for bytes whose datatypes must all be in the store.
func (im *Importer) PrintedAsNamed(def core.Def, naming syntax.Naming) (*defs.Text, error) {
	signature, err := signatureIn(naming, def)
	if err != nil {
		return nil, err
	}
	for _, d := range signature.Reached() {
		if _, known, err := im.In.Lookup(d.Binding().ByID().Name); err != nil || !known {
			return nil, cmp.Or(err, fmt.Errorf("no datatype %.140q with those constructors and fields has been put here", d.Name))
		}
	}
	for _, h := range syntax.Places(def) {
		if signature != nil {
			break
		}
		first, _, firstErr := im.In.Lookup("#" + h.String())
		now, _, nowErr := im.In.Lookup(first.Label().Name)
		if err := cmp.Or(firstErr, nowErr); err != nil {
			return nil, err
		} else if now.Hash == h && now.ID() != first.ID() {
			return nil, fmt.Errorf("%s has had the hash %s with different meanings; say which in the naming's datatypes, or put source", now.Name, h.Short())
		}
	}
	return im.printed(def, naming, signature)
}

// pinOf chooses how printed source refers to a dependency: by the name that this request gives it, or
// else by its first name if that still holds it, or else by its hash.
func (im *Importer) pinOf(h core.Hash) (ledger.Pin, error) {
	if pin, named := im.Named[h]; named {
		return pin, nil
	}
	name := im.In.Label(h).Name
	bound, _, err := im.In.Lookup(name)
	if err == nil && bound.Hash != h {
		bound, _, err = im.In.Lookup(syntax.Binding{Name: name, Hash: h}.ByID().Name)
	}
	return defs.PinsOf(bound)[0], err
}

// printed makes source for a definition that came as bytes. signature, unless it
// is nil, has the datatypes of its type or its fields.
func (im *Importer) printed(def core.Def, naming syntax.Naming, signature syntax.Datatypes) (_ *defs.Text, err error) {
	var pins []ledger.Pin
	add := func(b syntax.Binding) {
		if b.Name == naming.Name || b.Name == "" {
			b = b.ByID()
		}
		pins = append(pins, defs.PinsOf(b)...)
	}
	for _, d := range signature.Reached() {
		if im.fresh[d.ID()] {
			add(d.Binding())
		} else {
			add(d.Binding().ByID())
		}
	}
	for _, dep := range core.Deps(def) {
		pin, err := im.pinOf(dep)
		if err != nil {
			return nil, err
		} else if pin.Hash == dep {
			add(syntax.Binding{Name: pin.Name, Hash: pin.Hash, Ctors: pin.Ctors, Datatypes: pin.Datatypes})
		}
	}
	if signature != nil {
		if def, err = signature.Apply(def); err != nil {
			return nil, err
		}
	}
	text, err := im.In.Printed(def, naming, pins, defs.WithBody)
	if err == nil {
		im.Named[text.Hash], im.fresh[text.Binding().ID()] = defs.PinsOf(text.Binding())[0], true
	}
	return text, err
}
