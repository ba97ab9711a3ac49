package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"oath/gitjournal/plaintext"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// MaxSourceBytes bounds the text of one submission.
const MaxSourceBytes = 32 << 20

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
	// Envelopes are the author's signatures. A definition whose name has any
	// is rejected unless one of them states its transition.
	Envelopes []principal.Signed
}

// Put submits each definition of the source in turn. It stops after the first
// that is rejected, and returns one report for each that it reached. The error
// is for a request that was refused or failed, never for a verdict.
func (s *Session) Put(ctx context.Context, sub Submission) ([]Report, error) {
	return s.submitSource(ctx, sub, defs.WithBody, (*View).asWritten)
}

func (v *View) asWritten(def *syntax.Definition) (*candidate, error) {
	text, err := v.defs.Verbatim(def, defs.WithBody)
	return &candidate{Text: text, kind: ledger.KindPut}, err
}

// faultError is a fault in a definition that the gate has no rule for.
type faultError struct{ message string }

func (e *faultError) Error() string { return e.message }

// submitSource elaborates a submission, lets prepare make a candidate of each
// definition, and journals them.
func (s *Session) submitSource(ctx context.Context, sub Submission, f defs.Form, prepare func(*View, *syntax.Definition) (*candidate, error)) ([]Report, error) {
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
	defer p.close()
	if err := p.assume(ctx, sub.Assume); err != nil {
		return nil, err
	}
	forms, err := syntax.Read(sub.File, text)
	for err == nil && ctx.Err() == nil {
		var def *syntax.Definition
		if def, err = f.Next(forms, p.view.defs); err != nil {
			break
		}
		p.stage.Add(def.Hash, def.Def)
		var next *candidate
		if next, err = prepare(p.view, def); err == nil {
			p.candidates = append(p.candidates, next)
		} else if fault := new(faultError); errors.As(err, &fault) {
			err = &syntax.Error{File: sub.File, Line: def.Line, Column: 1, Name: def.Naming.Name, Message: fault.message}
		}
	}
	var fault *syntax.Error
	switch {
	case errors.As(err, &fault):
		foreign := !strings.Contains(text, "(")
		if forms != nil {
			text = forms.Text()
		}
		p.candidates = append(p.candidates, &candidate{rejection: &rejection{name: fault.Name, reason: fault.Error(), source: text, foreign: foreign}})
	case !errors.Is(err, io.EOF):
		return nil, cmp.Or(err, ctx.Err())
	case len(p.candidates) == 0:
		return nil, fmt.Errorf("%s holds no definition", cmp.Or(sub.File, "the source"))
	}
	return p.finish(ctx)
}

// assume moves a dry run to the state that some sources would leave. It takes
// each definition as bound, up to a source's first fault, and tests none.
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
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.close()
	naming.Name = envelope.Name
	def, err := p.stage.AdmitBytes(object)
	var text *defs.Text
	if err == nil {
		text, err = p.printed(def, naming)
	}
	next := &candidate{Text: text, kind: ledger.KindPut}
	if err != nil {
		next = &candidate{rejection: &rejection{name: envelope.Name, reason: err.Error()}}
	}
	p.candidates = append(p.candidates, next)
	return p.finish(ctx)
}
