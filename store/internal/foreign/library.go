package foreign

import (
	"fmt"

	"oath/store/internal/defs"
	"oath/store/lang/syntax"
)

// Displaced is a definition of the library whose name holds something else.
type Displaced struct {
	Name string `json:"name"`
	// As is how source can refer to it.
	As string `json:"as"`
}

// Library adds the standard library's definitions that the store lacks. It moves no name that is in use.
func (im *Importer) Library(library []*syntax.Definition) ([]Displaced, error) {
	im.From = newObjects()
	for _, def := range library {
		im.From.Defs[def.Hash], im.From.Namings[def.Hash] = def.Def, def.Naming
	}
	in := libraryImporter{Importer: im, asWritten: map[string]bool{}}
	for _, def := range library {
		if err := in.define(def); err != nil {
			return nil, fmt.Errorf("the library's %s: %w", def.Naming.Name, err)
		}
	}
	return in.displaced, nil
}

// libraryImporter imports the library's definitions.
type libraryImporter struct {
	*Importer
	// asWritten holds the names that mean here what they mean in the library.
	asWritten map[string]bool
	displaced []Displaced
}

// define sees to it that the store has def, under another name if its own is in use.
func (im *libraryImporter) define(def *syntax.Definition) error {
	im.Stage.Add(def.Hash, def.Def)
	name := def.Naming.Name
	bound, taken, err := im.In.Lookup(name)
	if err != nil {
		return err
	}
	present, err := im.holds(bound, def)
	if err != nil {
		return err
	}
	if taken && present {
		im.asWritten[name] = bound.ID() == def.Binding().ID()
		im.know(bound)
		return nil
	} else if taken {
		return im.displace(def)
	}
	for _, use := range def.Uses {
		if !im.asWritten[use.Name] {
			return im.reworded(def, name)
		}
	}
	text, err := im.In.Verbatim(def, defs.WithBody)
	if err == nil {
		im.asWritten[name], im.taken[name], im.fresh[def.Binding().ID()] = true, true, true
		im.know(def.Binding())
		im.Add(text)
	}
	return err
}

// holds reports whether bound is def. The fields of a datatype may have been put under spare names.
func (im *libraryImporter) holds(bound syntax.Binding, def *syntax.Definition) (bool, error) {
	d := def.Binding().Datatype()
	if bound.Hash != def.Hash || d == nil {
		return bound.Hash == def.Hash, nil
	}
	fields, err := im.localAll(d.Fields)
	return bound.ID() == syntax.NewDatatype(d.Name, d.Hash, d.Ctors, fields).ID(), err
}

// know makes b the way in which reworded definitions refer to its object.
func (im *libraryImporter) know(b syntax.Binding) {
	im.Named[b.Hash] = defs.PinsOf(b)[0]
	if d := b.Datatype(); d != nil {
		im.local[d.ID()] = d
	}
}

// displace finds def under a spare name or by its hash, or else puts it under that name.
func (im *libraryImporter) displace(def *syntax.Definition) error {
	spare := spareNames(def.Naming.Name, def.Hash)[1]
	for _, ref := range []string{spare, def.Binding().ByID().Name} {
		stored, found, err := im.In.Lookup(ref)
		if err != nil {
			return err
		} else if found && stored.Hash == def.Hash {
			im.know(stored)
			im.displaced = append(im.displaced, Displaced{def.Naming.Name, ref})
			return nil
		}
	}
	if free, err := im.isFree(spare); err != nil {
		return err
	} else if !free {
		return fmt.Errorf("its name and %s both hold something else", spare)
	}
	im.displaced = append(im.displaced, Displaced{def.Naming.Name, spare})
	return im.reworded(def, spare)
}

// reworded adds def with source that is printed anew, since its own would not mean the same here.
func (im *libraryImporter) reworded(def *syntax.Definition, name string) error {
	naming, signature := def.Naming, def.Datatypes
	if d := def.Binding().Datatype(); d != nil {
		signature = d.Fields
	}
	naming.Name = name
	_, err := im.submitWith(def.Def, naming, signature)
	return err
}
