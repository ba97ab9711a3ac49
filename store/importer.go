package store

// A definition from another store comes as bytes, names and claimed verdicts. Only the bytes are used
// as they are: they are typechecked here, and every verdict is computed again.

import (
	"cmp"
	"fmt"

	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// importer makes a pipeline's candidates out of foreign objects.
type importer struct {
	*pipeline
	from foreign.Objects
	// taken holds the names that a candidate is for.
	taken map[string]bool
	// local maps the ID of a datatype, in the other store or in this one, to the matching datatype here.
	local map[core.Hash]*syntax.Datatype
	// provenance has the commit that bound each object elsewhere, if that is known.
	provenance map[core.Hash][]byte
}

func (p *pipeline) importerOf(from foreign.Objects) *importer {
	return &importer{p, from, map[string]bool{}, map[core.Hash]*syntax.Datatype{}, nil}
}

// submit adds a candidate for h, after one for each dependency that the store
// lacks. All are copies of template.
func (im *importer) submit(h core.Hash, naming syntax.Naming, template candidate) error {
	def, err := im.from.Defs.Def(h)
	if err != nil {
		return err
	}
	signature, err := signatureIn(naming, def)
	if err != nil {
		return err
	}
	_, err = im.submitWith(def, naming, signature, template)
	return err
}

// submitWith is submit for a definition whose signature's datatypes are known by name. signature may be nil.
func (im *importer) submitWith(def core.Def, naming syntax.Naming, signature syntax.Datatypes, template candidate) (_ *defs.Text, err error) {
	im.taken[naming.Name] = true
	if signature, err = im.localAll(signature, template); err != nil {
		return nil, err
	}
	for _, dep := range core.Deps(def) {
		if err := im.supply(dep, template); err != nil {
			return nil, err
		}
	}
	if err := im.stage.Admit(def); err != nil {
		return nil, err
	}
	template.kind = ledger.KindPut
	if template.Text, err = im.printed(def, naming, signature); err != nil {
		return nil, err
	}
	if d := template.Binding().Datatype(); d != nil {
		im.local[d.ID()] = d
	}
	template.provenance = im.provenance[template.Hash]
	im.add(&template)
	return template.Text, nil
}

func (im *importer) localAll(all syntax.Datatypes, template candidate) (local syntax.Datatypes, err error) {
	for _, d := range all {
		if im.local[d.ID()] == nil {
			found, err := im.localDatatype(d, template)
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
func (im *importer) localDatatype(d *syntax.Datatype, template candidate) (*syntax.Datatype, error) {
	fields, err := im.localAll(d.Fields, template)
	if err != nil {
		return nil, err
	}
	for _, name := range spareNames(d.Name, d.Hash, d.ID()) {
		want := syntax.NewDatatype(name, d.Hash, d.Ctors, fields)
		stored, _, err := im.view.defs.Lookup(want.Binding().ByID().Name)
		if found := cmp.Or(stored.Datatype(), im.local[want.ID()]); err != nil || found != nil {
			return found, err
		}
		if free, err := im.isFree(name); err != nil {
			return nil, err
		} else if !free {
			continue
		}
		def, err := core.Load[*core.Data](im.from.Defs, d.Hash)
		if err != nil {
			return nil, err
		}
		text, err := im.submitWith(def, syntax.Naming{Name: name, Ctors: d.Ctors, TypeVars: im.from.Namings[d.Hash].TypeVars}, d.Fields, template)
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

func (im *importer) isFree(name string) (bool, error) {
	record, err := im.view.state.Name(name)
	return err == nil && record.Binding == nil && !im.taken[name] && ledger.CheckName(name) == nil, err
}

// supply submits a dependency that the store lacks. An import must not move a name that the caller did
// not ask for, so if the dependency's own name is in use, it gets a spare one.
func (im *importer) supply(h core.Hash, template candidate) error {
	if _, submitted := im.named[h]; submitted {
		return nil
	}
	naming := im.from.Namings[h]
	stored, err := im.view.state.Has(h)
	if err != nil {
		return err
	}
	if data, isData := im.from.Defs[h].(*core.Data); isData && len(naming.Ctors) == len(data.Ctors) {
		return im.supplyDatatype(data, naming, template)
	}
	free, err := im.isFree(naming.Name)
	if err != nil || stored && !free {
		return err
	}
	if !free {
		naming.Name = spareNames(naming.Name, h)[1]
	}
	return im.submit(h, naming, template)
}

func (im *importer) supplyDatatype(data *core.Data, naming syntax.Naming, template candidate) error {
	fields, err := signatureIn(naming, data)
	if err != nil {
		return err
	}
	if fields == nil {
		for _, h := range syntax.Places(data) {
			if err := im.supply(h, template); err != nil {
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
	local, err := im.localAll(syntax.Datatypes{syntax.NewDatatype(naming.Name, core.HashOf(data), naming.Ctors, fields)}, template)
	if err == nil && im.named[local[0].Hash].Name == "" {
		im.named[local[0].Hash] = defs.PinsOf(local[0].Binding().ByID())[0]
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

// printedAsNamed is printed for bytes whose datatypes must all be in the store.
func (p *pipeline) printedAsNamed(def core.Def, naming syntax.Naming) (*defs.Text, error) {
	signature, err := signatureIn(naming, def)
	if err != nil {
		return nil, err
	}
	for _, d := range signature.Reached() {
		if _, known, err := p.view.defs.Lookup(d.Binding().ByID().Name); err != nil || !known {
			return nil, cmp.Or(err, fmt.Errorf("no datatype %.140q with those constructors and fields has been put here", d.Name))
		}
	}
	for _, h := range syntax.Places(def) {
		if signature != nil {
			break
		}
		first, _, firstErr := p.view.defs.Lookup("#" + h.String())
		now, _, nowErr := p.view.defs.Lookup(first.Label().Name)
		if err := cmp.Or(firstErr, nowErr); err != nil {
			return nil, err
		} else if now.Hash == h && now.ID() != first.ID() {
			return nil, fmt.Errorf("%s has had the hash %s with different meanings; say which in the naming's datatypes, or put source", now.Name, h.Short())
		}
	}
	return p.printed(def, naming, signature)
}

// pinOf chooses how printed source refers to a dependency: by the name that this request gives it, or
// else by its first name if that still holds it, or else by its hash.
func (p *pipeline) pinOf(h core.Hash) (ledger.Pin, error) {
	if pin, named := p.named[h]; named {
		return pin, nil
	}
	name := p.view.defs.Label(h).Name
	bound, _, err := p.view.defs.Lookup(name)
	if err == nil && bound.Hash != h {
		bound, _, err = p.view.defs.Lookup(syntax.Binding{Name: name, Hash: h}.ByID().Name)
	}
	return defs.PinsOf(bound)[0], err
}

// printed makes source for a definition that came as bytes. signature, unless it
// is nil, has the datatypes of its type or its fields.
func (p *pipeline) printed(def core.Def, naming syntax.Naming, signature syntax.Datatypes) (_ *defs.Text, err error) {
	var pins []ledger.Pin
	add := func(b syntax.Binding) {
		if b.Name == naming.Name || b.Name == "" {
			b = b.ByID()
		}
		pins = append(pins, defs.PinsOf(b)...)
	}
	for _, d := range signature.Reached() {
		if p.fresh[d.ID()] {
			add(d.Binding())
		} else {
			add(d.Binding().ByID())
		}
	}
	for _, dep := range core.Deps(def) {
		pin, err := p.pinOf(dep)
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
	text, err := p.view.defs.Printed(def, naming, pins, defs.WithBody)
	if err == nil {
		p.named[text.Hash], p.fresh[text.Binding().ID()] = defs.PinsOf(text.Binding())[0], true
	}
	return text, err
}
