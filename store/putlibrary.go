package store

import (
	"bytes"
	"context"
	"errors"

	"github.com/go-json-experiment/json"

	"oath/store/internal/describe"
	"oath/store/internal/foreign"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Displaced is a definition of the library whose Name holds something else. As is how source can refer to it.
type Displaced = foreign.Displaced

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
	var gainedProofs map[core.Hash]bool
	reports, err = s.submit(ctx, opts, func(p *pipeline) (err error) {
		if displaced, err = p.importer(foreign.Objects{}).Library(library); err != nil {
			return err
		}
		p.ofLibrary = true
		err = p.replayOfferedAndReport(ctx, proofs)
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
