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
