package ops

// The operations that submit definitions.

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"oath/policy/principal"
	"oath/store"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Reports is the result of every submission.
type Reports struct {
	Items []store.Report `json:"items"`
	// Stalled says why nothing is at work on those that are pending, if that is known.
	Stalled string `json:"stalled,omitempty"`
	// Displaced are the definitions of the library whose names hold something else.
	Displaced []store.Displaced `json:"displaced,omitempty"`
}

// Bare returns the list, which is all that the command line prints as JSON.
func (r Reports) Bare() any { return r.Items }

// PutOptions are the arguments that every submission takes.
type PutOptions struct {
	Author  string `json:"author,omitempty"`
	Context string `json:"context,omitempty"`
	DryRun  bool   `json:"dry_run,omitzero" doc:"record nothing"`
	Wait    bool   `json:"wait,omitzero" doc:"for proofs"`
	// Envelopes are filled in by a client that holds a key.
	Envelopes []Signed `json:"envelopes,omitempty" doc:"-"`
}

// Signed is an envelope and its signature on the wire.
type Signed struct {
	Envelope  string `json:"envelope"`
	Signature string `json:"signature"`
}

// open returns the session and the store's options that these stand for.
func (o PutOptions) open(env *Env) (*store.Session, store.PutOptions, error) {
	opts := store.PutOptions{DryRun: o.DryRun, Prove: o.Wait}
	session, err := env.sessionOf(o.Author)
	if err != nil {
		return nil, opts, err
	}
	if o.Context != "" {
		if opts.Context, err = core.ParseHash(o.Context); err != nil {
			return nil, opts, fmt.Errorf("context: %w", err)
		}
	}
	for _, envelope := range o.Envelopes {
		signed, err := principal.ParseSigned(envelope.Envelope, envelope.Signature)
		if err != nil {
			return nil, opts, err
		}
		opts.Envelopes = append(opts.Envelopes, signed)
	}
	return session, opts, nil
}

// submit runs one of the store's ways to submit, under these options.
func (o PutOptions) submit(ctx context.Context, env *Env, send func(*store.Session, store.PutOptions) ([]store.Report, error)) (Reports, error) {
	session, opts, err := o.open(env)
	if err != nil {
		return Reports{}, err
	}
	reports, err := send(session, opts)
	if err == nil && o.Wait && !o.DryRun {
		limited, cancel := context.WithTimeout(ctx, maxWait)
		defer cancel()
		err = Await(limited, Backend{Env: env}, reports, env.step)
	}
	return env.reports(reports...), err
}

func submitting[In any](info Info, sign func(context.Context, Backend, *In) error, run func(context.Context, *Env, In) (Reports, error)) *Op[In, Reports] {
	info.Effect, info.Slow = Writes, true
	return &Op[In, Reports]{Info: info, run: run, text: reportsText, exit: reportsExit, sign: sign}
}

func reportsExit(reports Reports) (exit Exit) {
	codes := map[ledger.Status]Exit{ledger.StatusRejected: Failed, ledger.StatusFalsified: Falsified, ledger.StatusBlocked: Blocked}
	for _, report := range reports.Items {
		exit = exit.Worse(codes[report.Status])
	}
	return exit
}

// SourceInput is source to be submitted.
type SourceInput struct {
	Source string   `json:"source"`
	File   string   `json:"file,omitempty" doc:"-"`
	Assume []string `json:"assume,omitempty" doc:"-"`
	PutOptions
}

func (in SourceInput) submission(opts store.PutOptions) store.Submission {
	return store.Submission{File: in.File, Source: in.Source, Assume: in.Assume, PutOptions: opts}
}

func putSource(ctx context.Context, env *Env, in SourceInput) (Reports, error) {
	return in.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
		return s.Put(ctx, in.submission(opts))
	})
}

// Put submits source.
var Put = submitting(Info{Name: "put", Description: "Typecheck, test and bind (defn ...) and (data ...) forms. Statuses: accepted, falsified (bound; a property fails), rejected, blocked (by policy), pending or awaiting (ask outcome; do not put again). A new version replaces the properties; callers keep the old one until update."},
	signPut, putSource)

// Prelude submits the built-in library.
var Prelude = briefly(submitting(Info{Name: "prelude", Description: "Put the standard library, which list and string literals need."},
	signPrelude, func(ctx context.Context, env *Env, in PutOptions) (Reports, error) {
		var displaced []store.Displaced
		reports, err := in.submit(ctx, env, func(s *store.Session, opts store.PutOptions) (reports []store.Report, err error) {
			reports, displaced, err = s.PutLibrary(ctx, opts)
			return reports, err
		})
		reports.Displaced = displaced
		return reports, err
	}))

func briefly(op *Op[PutOptions, Reports]) *Op[PutOptions, Reports] {
	op.text = func(reports Reports) string {
		all := len(reports.Items)
		reports.Items = slices.DeleteFunc(slices.Clone(reports.Items), func(r store.Report) bool {
			return r.Status == ledger.StatusAccepted && r.Level == ledger.Proven && prelude.IsInner(r.Name, r.Hash)
		})
		if inner := all - len(reports.Items); inner > 0 {
			return fmt.Sprintf("%s %d helpers and laws, all proven\n", Good, inner) + libraryText(reports)
		}
		return libraryText(reports)
	}
	return op
}

// Propose submits specs.
var Propose = submitting(Info{Name: "propose", Description: "Propose specs: defns with properties and no body, for another to implement."},
	signPropose, func(ctx context.Context, env *Env, in SourceInput) (Reports, error) {
		return in.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
			return s.Propose(ctx, in.submission(opts))
		})
	})

// ImplementInput is a body for a spec.
type ImplementInput struct {
	SourceInput
	Proposal string `json:"proposal,omitempty" doc:"its hash, if several are open"`
	Proposer string `json:"proposer,omitempty" doc:"-"`
}

// Implement submits a body under the name's spec.
var Implement = submitting(Info{Name: "implement", Description: "Put defns without properties; each name's present or proposed ones are attached."},
	signImplement, implement)

func implement(ctx context.Context, env *Env, in ImplementInput) (Reports, error) {
	return in.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
		if in.Proposer != "" && in.Proposal != "" {
			return nil, errors.New("name a proposal or a proposer, not both")
		} else if in.Proposer != "" {
			return s.ImplementFor(ctx, in.submission(opts), in.Proposer)
		}
		return s.Implement(ctx, in.submission(opts), in.Proposal)
	})
}

// RevertInput names an earlier version.
type RevertInput struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty" doc:"a revision or hash"`
	PutOptions
}

// Revert puts an earlier version again.
var Revert = submitting(Info{Name: "revert", Description: "Move a name back to an earlier version."},
	signRevert, revert)

func revert(ctx context.Context, env *Env, in RevertInput) (Reports, error) {
	return in.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
		return s.Revert(ctx, in.Name, in.Version, opts)
	})
}

// ImportInput is a bundle.
type ImportInput struct {
	Bundle string `json:"bundle_b64"`
	As     string `json:"as,omitempty" doc:"a new name"`
	PutOptions
}

func decode64(argument, text string) ([]byte, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not base64: %w", argument, err)
	}
	return data, nil
}

// Import submits a bundle.
var Import = submitting(Info{Name: "import", Description: "Verify and put a bundle from export."},
	signImport, func(ctx context.Context, env *Env, in ImportInput) (Reports, error) {
		bundle, err := decode64("bundle_b64", in.Bundle)
		if err != nil {
			return Reports{}, err
		}
		return in.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
			return s.Import(ctx, bundle, in.As, opts)
		})
	})

// PutObjectInput is canonical bytes with their author's envelope.
type PutObjectInput struct {
	Object string `json:"object"`
	Signed
	Naming  syntax.Naming `json:"naming,omitzero"`
	Context string        `json:"context,omitempty"`
}

// PutObject submits canonical bytes.
var PutObject = submitting(Info{Name: "put_object", Unlisted: true, Description: "For clients that sign: submit canonical bytes under the name in an author envelope. " +
	"The request must be signed by the envelope's key, and the envelope must state the name's present head."},
	nil, func(ctx context.Context, env *Env, in PutObjectInput) (Reports, error) {
		object, err := decode64("object", in.Object)
		if err != nil {
			return Reports{}, err
		}
		options := PutOptions{Context: in.Context, Envelopes: []Signed{in.Signed}}
		return options.submit(ctx, env, func(s *store.Session, opts store.PutOptions) ([]store.Report, error) {
			return s.PutObject(ctx, object, in.Naming, opts)
		})
	})
