package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/internal/sourcefiles"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// MaxSourceBytes bounds the text of one submission.
const MaxSourceBytes = sourcefiles.MaxBytes

// Submission is source text to be put.
type Submission struct {
	// File names the source in errors.
	File   string
	Source string
	// Assume, in a dry run, is sources to take as put before this one.
	Assume []string
	PutOptions
}

// PutOptions hold for every way of submitting definitions.
type PutOptions struct {
	// Context is the hash that Context gave the author, to be journaled.
	Context core.Hash
	// DryRun reports what would happen, and records nothing.
	DryRun bool
	// Prove, in a dry run, searches for the proofs that a definition would wait for.
	Prove bool
	// Envelopes are the author's signatures. If there is any for a definition's name, one of them must
	// state exactly the move that is made, or the definition is rejected.
	Envelopes []principal.Signed
}

// Put submits each definition of the source in turn, and returns a report on each. It stops after the
// first that is rejected. A definition that is rejected, blocked or falsified is not an error: see the
// report's Status. The error is for a request that was refused or could not be carried out.
func (s *Session) Put(ctx context.Context, sub Submission) ([]Report, error) {
	return s.submitSource(ctx, sub, defs.WithBody, (*View).asWritten, nil)
}

func (v *View) asWritten(def *syntax.Definition) (*candidate, error) {
	text, err := v.defs.Verbatim(def, defs.WithBody)
	return &candidate{Text: text, kind: ledger.KindPut}, err
}

// faultError rejects a definition that typechecks, but does not suit the operation.
type faultError struct{ message string }

func (e *faultError) Error() string { return e.message }

// A preparer makes a candidate of a definition. A *faultError rejects the definition.
type preparer func(*View, *syntax.Definition) (*candidate, error)

// submitSource elaborates a submission, and journals the candidate that prepare makes of each
// definition. complete, if not nil, runs once the whole source has been read without a fault, and may
// still refuse it.
func (s *Session) submitSource(ctx context.Context, sub Submission, f defs.Form, prepare preparer, complete func() error) ([]Report, error) {
	if len(sub.Source) > MaxSourceBytes {
		return nil, fmt.Errorf("the source has %d bytes, and the limit is %d", len(sub.Source), MaxSourceBytes)
	}
	text, err := plaintext.Decode([]byte(sub.Source))
	if err != nil {
		return nil, err
	}
	p, err := s.newPipeline(sub.PutOptions)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	if err = p.assume(ctx, sub.Assume); err == nil {
		err = p.addSource(ctx, sub.File, text, f, prepare)
	}
	if err == nil && complete != nil && p.candidates[len(p.candidates)-1].rejection == nil {
		err = complete()
	}
	if err != nil {
		return nil, err
	}
	return p.finishSource(ctx)
}

// finishSource is finish for candidates that their author wrote as source.
func (p *pipeline) finishSource(ctx context.Context) ([]Report, error) {
	proves := p.opts.DryRun && p.opts.Prove
	err := p.checkScope()
	if err == nil && proves {
		err = p.proveCandidates(ctx)
	}
	if err == nil {
		err = p.equalizeSpecs(ctx, false)
	}
	if err == nil {
		err = p.attachFindings(ctx)
	}
	if err != nil {
		return nil, err
	}
	reports, err := p.finish(ctx)
	for i := range reports {
		if proves && reports[i].Status == ledger.StatusPending {
			p.blockUnproven(&reports[i])
		}
	}
	return reports, err
}

// addSource adds a candidate for each definition, up to the first that has a fault. For that one it
// adds a rejection, which also lists the faults in the rest of the text.
func (p *pipeline) addSource(ctx context.Context, file, text string, f defs.Form, prepare preparer) error {
	forms, err := syntax.Read(file, text)
	for err == nil && ctx.Err() == nil {
		var def *syntax.Definition
		if def, err = f.Next(forms, p.view.defs); err != nil {
			break
		}
		p.stage.Add(def.Hash, def.Def)
		var next *candidate
		if next, err = prepare(p.view, def); err == nil {
			p.add(next)
			// In later forms the name must refer to what is submitted, which is not quite what was read: a
			// proposed spec, or a body with its spec's properties attached.
			if next.Hash != def.Hash || next.kind == ledger.KindPropose {
				p.stage.Add(next.Hash, next.Def)
				forms.Bind(next.Definition)
			}
		} else if fault, is := errors.AsType[*faultError](err); is {
			err = forms.Fault(def.Naming.Name, fault.message)
		}
	}
	switch fault, isFault := errors.AsType[*syntax.Error](err); {
	case isFault:
		definition, unread, faults := "", 0, []*syntax.Error{fault}
		if forms != nil {
			definition, unread = forms.Form(), forms.Unread()
			if faults, err = forms.Faults(ctx, fault, f == defs.SpecOnly); err != nil {
				return err
			}
		}
		why := rejectionOf(faults, definition)
		if unread > 0 {
			why.reason += "\nnothing after this form was put"
		}
		p.add(&candidate{rejection: why})
	case !errors.Is(err, io.EOF):
		return cmp.Or(err, ctx.Err())
	case len(p.candidates) == 0:
		return fmt.Errorf("%s holds no definition", cmp.Or(file, "the source"))
	}
	return nil
}

// PutObject submits canonical bytes under the name in their author's envelope.
func (s *Session) PutObject(ctx context.Context, object []byte, naming syntax.Naming, opts PutOptions) ([]Report, error) {
	if len(opts.Envelopes) != 1 {
		return nil, errors.New("an object needs exactly one envelope")
	}
	envelope, err := opts.Envelopes[0].Open()
	if err != nil {
		return nil, err
	}
	if s.caller.Principal != principal.FromKey(envelope.Author) {
		return nil, errors.New("the request must be signed by the envelope's key")
	}
	naming.Name = envelope.Name
	return s.submit(ctx, opts, func(p *pipeline) error {
		next := &candidate{kind: ledger.KindPut}
		def, err := p.stage.AdmitBytes(object)
		if err == nil {
			next.Text, err = p.importer(foreign.Objects{}).PrintedAsNamed(def, naming)
		}
		if err != nil {
			next = &candidate{rejection: &rejection{name: envelope.Name, reason: err.Error(), note: err.Error()}}
		}
		p.add(next)
		return nil
	})
}

// assume lets a dry run use definitions that are not stored yet. It switches the pipeline to a scratch
// state in which the sources' definitions are bound, without testing them. It reads each source only
// up to its first mistake.
func (p *pipeline) assume(ctx context.Context, sources []string) error {
	if len(sources) == 0 {
		return nil
	}
	if !p.opts.DryRun {
		return errors.New("only a dry run can assume other sources")
	}
	scratch := p.session.scratch(p.view, nil)
	assumed := p.view.state
	assumed.State = scratch.state
	p.view = p.session.store.viewOf(assumed)
	for _, source := range sources {
		forms, err := syntax.Read("", source)
		for err == nil {
			var def *syntax.Definition
			if def, err = forms.Next(p.view.defs); err == nil {
				err = cmp.Or(p.assumeBound(scratch, def), ctx.Err())
			}
		}
		if !errors.Is(err, io.EOF) && !errors.As(err, new(*syntax.Error)) {
			return err
		}
	}
	return nil
}

func (p *pipeline) assumeBound(scratch *batch, def *syntax.Definition) error {
	p.stage.Add(def.Hash, def.Def)
	text, err := p.view.defs.Verbatim(def, defs.WithBody)
	if err != nil {
		return err
	}
	change, _, err := scratch.submit(p.view, text, func(text *defs.Text) ledger.Event {
		event := text.Event(ledger.KindPut)
		if f := text.Func(); f != nil {
			event.Verdicts = &ledger.Verdicts{Props: make([]ledger.PropVerdict, len(f.Props))}
		}
		return *event
	})
	if err != nil {
		return err
	}
	return scratch.keep(change)
}

// move is what an envelope states: that a name goes to artifact, from parent at revision.
type move struct {
	name, artifact string
	revision       uint64
	parent         string
}

// envelopes indexes the envelopes of one request by the move that each states. Each is also indexed
// under a move that has only its name, so that one which states the wrong move can be found.
type envelopes map[move]*principal.Signed

func indexEnvelopes(all []principal.Signed) (envelopes, error) {
	index := envelopes{}
	for i := range all {
		e, err := principal.ParseEnvelope(all[i].Octets)
		if err != nil {
			return nil, err
		}
		index[move{e.Name, e.Artifact, e.ParentRev, e.Parent}], index[move{name: e.Name}] = &all[i], &all[i]
	}
	return index, nil
}

// forText returns the envelope that moves text's name from its present version to text. If the request
// has envelopes for the name but not that one, it returns any of them, so that the ledger refuses it
// and says why. It returns nil if the request has none for the name.
func (index envelopes) forText(state ledger.State, text *defs.Text) (*principal.Signed, error) {
	other := index[move{name: text.Naming.Name}]
	if other == nil {
		return nil, nil
	}
	name, err := state.Name(text.Naming.Name)
	if err != nil {
		return nil, err
	}
	head := headOf(name)
	return cmp.Or(index[move{name.Name, text.Hash.String(), head.ParentRev, head.Parent}], other), nil
}
