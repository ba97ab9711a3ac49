package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/foreign"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Displaced is a definition of the library whose name holds something else.
type Displaced struct {
	Name string `json:"name"`
	// As is how source can refer to it.
	As string `json:"as"`
}

// PutLibrary puts the standard library, with those of its proofs that the solver
// confirms. Unlike Put it moves no name that is in use, and makes no entry for what
// the store already has. It does report on a stored function that gains proofs.
func (s *Session) PutLibrary(ctx context.Context, opts PutOptions) (reports []Report, displaced []Displaced, err error) {
	memory := syntax.NewMemory()
	library, err := memory.Load("", prelude.Source)
	if err != nil {
		return nil, nil, err
	}
	proofs, err := shippedProofs()
	if err != nil {
		return nil, nil, err
	}
	from := foreign.Objects{Defs: core.Defs{}, Namings: map[core.Hash]syntax.Naming{}}
	for _, def := range library {
		from.Defs[def.Hash], from.Namings[def.Hash] = def.Def, def.Naming
	}
	var gainedProofs map[core.Hash]bool
	reports, err = s.submit(ctx, opts, func(p *pipeline) error {
		in := libraryImporter{importer: p.importerOf(from), asWritten: map[string]bool{}}
		for _, def := range library {
			if err := in.define(def); err != nil {
				return fmt.Errorf("the library's %s: %w", def.Naming.Name, err)
			}
		}
		displaced, p.ofLibrary = in.displaced, true
		err := p.replayOfferedAndReport(ctx, proofs)
		gainedProofs = p.storedWithNewProofs()
		return err
	})
	if err != nil || opts.DryRun {
		return reports, displaced, err
	}
	earlier, err := s.reportStored(library, gainedProofs)
	return append(earlier, reports...), displaced, err
}

// storedWithNewProofs returns the functions for which the pipeline journals proofs, and no put.
func (p *pipeline) storedWithNewProofs() map[core.Hash]bool {
	gained := map[core.Hash]bool{}
	for _, c := range p.candidates {
		if c.other != nil {
			gained[c.other.Object] = true
		}
	}
	for _, c := range p.candidates {
		if c.Text != nil {
			delete(gained, c.Hash)
		}
	}
	return gained
}

// reportStored says what is now known of some of the library's functions.
func (s *Session) reportStored(library []*syntax.Definition, wanted map[core.Hash]bool) (reports []Report, err error) {
	view, err := s.store.View()
	if err != nil {
		return nil, err
	}
	for _, def := range library {
		if !wanted[def.Hash] {
			continue
		}
		text, err := view.defs.ReadHash(def.Hash)
		record, recordErr := view.state.Record(def.Hash)
		if err := errors.Join(err, recordErr); err != nil {
			return nil, err
		}
		reports = append(reports, Report{Status: ledger.StatusAccepted, Summary: describe.Summarize(text, record.Verdicts)})
	}
	return reports, nil
}

func shippedProofs() (proofs []ledger.Evidence, err error) {
	for _, file := range prelude.Files {
		for line := range bytes.Lines(file.Proofs()) {
			proofs = append(proofs, ledger.Evidence{})
			if err := json.Unmarshal(line, &proofs[len(proofs)-1]); err != nil {
				return nil, err
			}
		}
	}
	return proofs, nil
}

// libraryImporter makes candidates of the library's definitions.
type libraryImporter struct {
	*importer
	// asWritten holds the names that mean here what they mean in the library.
	asWritten map[string]bool
	displaced []Displaced
}

// define sees to it that the store has def, under another name if its own is in use.
func (in *libraryImporter) define(def *syntax.Definition) error {
	in.stage.Add(def.Hash, def.Def)
	name := def.Naming.Name
	bound, taken, err := in.view.defs.Lookup(name)
	if err != nil {
		return err
	}
	present, err := in.holds(bound, def)
	if err != nil {
		return err
	}
	if taken && present {
		in.asWritten[name] = bound.ID() == def.Binding().ID()
		in.know(bound)
		return nil
	} else if taken {
		return in.displace(def)
	}
	for _, use := range def.Uses {
		if !in.asWritten[use.Name] {
			return in.reworded(def, name)
		}
	}
	next, err := in.view.asWritten(def)
	if err == nil {
		in.asWritten[name], in.taken[name], in.fresh[def.Binding().ID()] = true, true, true
		in.know(def.Binding())
		in.add(next)
	}
	return err
}

// holds reports whether bound is def. The fields of a datatype may have been put under spare names.
func (in *libraryImporter) holds(bound syntax.Binding, def *syntax.Definition) (bool, error) {
	d := def.Binding().Datatype()
	if bound.Hash != def.Hash || d == nil {
		return bound.Hash == def.Hash, nil
	}
	fields, err := in.localAll(d.Fields, candidate{})
	return bound.ID() == syntax.NewDatatype(d.Name, d.Hash, d.Ctors, fields).ID(), err
}

// know makes b the way in which reworded definitions refer to its object.
func (in *libraryImporter) know(b syntax.Binding) {
	in.named[b.Hash] = defs.PinsOf(b)[0]
	if d := b.Datatype(); d != nil {
		in.local[d.ID()] = d
	}
}

// displace finds def under a spare name or by its hash, or else puts it under that name.
func (in *libraryImporter) displace(def *syntax.Definition) error {
	spare := spareNames(def.Naming.Name, def.Hash)[1]
	for _, ref := range []string{spare, def.Binding().ByID().Name} {
		stored, found, err := in.view.defs.Lookup(ref)
		if err != nil {
			return err
		} else if found && stored.Hash == def.Hash {
			in.know(stored)
			in.displaced = append(in.displaced, Displaced{def.Naming.Name, ref})
			return nil
		}
	}
	if free, err := in.isFree(spare); err != nil {
		return err
	} else if !free {
		return fmt.Errorf("its name and %s both hold something else", spare)
	}
	in.displaced = append(in.displaced, Displaced{def.Naming.Name, spare})
	return in.reworded(def, spare)
}

// reworded adds def with source that is printed anew, since its own would not mean the same here.
func (in *libraryImporter) reworded(def *syntax.Definition, name string) error {
	naming, signature := def.Naming, def.Datatypes
	if d := def.Binding().Datatype(); d != nil {
		signature = d.Fields
	}
	naming.Name = name
	_, err := in.submitWith(def.Def, naming, signature, candidate{})
	return err
}
