package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oath/gitjournal/plaintext"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

const (
	// maxBatch bounds the entries of one commit, and so how long a large submission
	// keeps other writers waiting. A smaller one lands whole or not at all.
	maxBatch = 512
	// maxRejectedBytes bounds the rejected source that an entry quotes.
	maxRejectedBytes = 4000
)

// candidate is one entry that a run will make: a definition, a rejection, or
// some other event.
type candidate struct {
	*readable
	kind      ledger.Kind
	rejection *rejection
	other     *ledger.Event

	envelope *principal.Signed
	verdicts *ledger.Verdicts
	proofs   map[int][]byte
	// scored asks for a mutation score even if the policy does not.
	scored bool

	// by and origin are set for another store's history.
	by     principal.Principal
	origin *ledger.Origin

	attached       core.Hash
	attachedSource string
}

type rejection struct {
	name, reason, source string
	// foreign says that the text has no form in it. It may be a key or a file of
	// tokens that was named by mistake, so the journal quotes none of it.
	foreign bool
}

// run takes the candidates of one request through analysis and into the journal.
type run struct {
	session    *Session
	opts       PutOptions
	view       *View
	policy     *policy.Policy
	stage      *stage
	envelopes  envelopes
	candidates []*candidate
	// blocked holds the candidates that were kept from their names. What uses one
	// is blocked too, rather than bound against the name's old version.
	blocked map[Version]bool
	// named gives the name that a candidate will make an object known by.
	named map[core.Hash]ledger.Pin
}

func (s *Session) newRun(opts PutOptions) (*run, error) {
	view, err := s.store.View()
	if err != nil {
		return nil, err
	}
	if !opts.DryRun {
		if err := s.mayWrite(view); err != nil {
			return nil, err
		}
	}
	next, err := view.nextPolicy()
	if err != nil {
		return nil, err
	}
	signed, err := indexEnvelopes(opts.Envelopes)
	if err != nil {
		return nil, err
	}
	return &run{session: s, opts: opts, view: view, policy: next.policy, envelopes: signed, stage: s.store.defs.newStage(),
		blocked: map[Version]bool{}, named: map[core.Hash]ledger.Pin{}}, nil
}

func (r *run) close() { r.stage.close() }

// printed makes source for a definition that came as bytes. It calls each
// dependency by its name, if that name holds it.
func (r *run) printed(def core.Def, naming syntax.Naming) (*readable, error) {
	pins := map[string]ledger.Pin{}
	for _, dep := range core.Deps(def) {
		pin, named := r.named[dep]
		if !named {
			bound, _, err := r.view.Lookup(r.view.Label(dep).Name)
			if err != nil {
				return nil, err
			}
			pin = ledger.Pin{Name: bound.Name, Hash: bound.Hash, Ctors: bound.Ctors}
		}
		if pin.Hash == dep && pin.Name != naming.Name {
			pins[pin.Name] = pin
		}
	}
	byName := func(a, b ledger.Pin) int { return strings.Compare(a.Name, b.Name) }
	text, err := r.view.printed(def, naming, slices.SortedFunc(maps.Values(pins), byName), withBody)
	if err == nil {
		r.named[text.Hash] = ledger.Pin{Name: naming.Name, Hash: text.Hash, Ctors: text.Naming.Ctors}
	}
	return text, err
}

// finish analyses and journals the candidates, and reports on each submission.
func (r *run) finish(ctx context.Context) ([]Report, error) {
	if err := r.checkScope(); err != nil {
		return nil, err
	}
	var reports []Report
	scratch := r.session.scratch(r.view, r.policy)
	for chunk := range slices.Chunk(r.candidates, maxBatch) {
		decided, stopped, err := r.journal(ctx, chunk, scratch)
		if err != nil && len(reports) > 0 {
			err = fmt.Errorf("after %d definitions were recorded: %w", len(reports), err)
		}
		if reports = append(reports, decided...); err != nil || stopped {
			return reports, err
		}
	}
	return reports, nil
}

// checkScope refuses the whole run if one of its names is not the caller's to write.
func (r *run) checkScope() error {
	for _, c := range r.candidates {
		if c.readable == nil || r.opts.DryRun {
			continue
		}
		if err := r.session.mayName(c.Naming.Name); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) analyze(ctx context.Context, chunk []*candidate) error {
	return inParallel(ctx, chunk, func(ctx context.Context, _ int, c *candidate) (err error) {
		if c.kind == ledger.KindPut && c.fn() != nil {
			c.verdicts, err = r.view.verdictsFor(ctx, c.readable, c.scored || r.policy.For(c.Naming.Name).NeedsScore())
		}
		return err
	})
}

// journal decides one chunk. stopped says that a rejection ended the submission.
func (r *run) journal(ctx context.Context, chunk []*candidate, scratch *batch) (reports []Report, stopped bool, err error) {
	blockedBefore := r.blocked
	build := func(b *batch) error {
		reports, stopped, r.policy, r.blocked = nil, false, b.policy, maps.Clone(blockedBefore)
		for _, c := range chunk {
			report, err := r.decide(b, c)
			if err != nil {
				return err
			}
			if c.other != nil {
				continue
			}
			if r.opts.DryRun {
				report.Seq = 0
			}
			if reports, stopped = append(reports, report), report.Status == ledger.StatusRejected; stopped {
				break
			}
		}
		return nil
	}
	// The policy may come to need a score while the analyses run.
	for err = ledger.ErrNeedsScore; errors.Is(err, ledger.ErrNeedsScore); {
		if err := r.analyze(ctx, chunk); err != nil {
			return nil, false, err
		}
		if r.opts.DryRun {
			err = build(scratch)
			return reports, stopped, err
		}
		err = r.session.decide(ctx, build)
	}
	if err != nil {
		return nil, false, err
	}
	if slices.ContainsFunc(reports, func(report Report) bool { return report.Status == ledger.StatusPending }) {
		r.session.store.wakeWorker()
	}
	return reports, stopped, nil
}

// decide adds one candidate's entry to the batch.
func (r *run) decide(b *batch, c *candidate) (Report, error) {
	switch {
	case c.other != nil:
		_, err := b.add(*c.other)
		return Report{}, err
	case c.rejection != nil:
		return r.reject(b, *c.rejection)
	case c.kind == ledger.KindPropose:
		if err := b.mayPropose(c.Naming.Name); err != nil {
			return Report{}, err
		}
	}
	envelope, err := r.envelopes.forText(b.state, c.readable)
	if err != nil {
		return Report{}, err
	}
	c.envelope = cmp.Or(envelope, c.envelope)
	change, text, err := b.submit(r.view, c.readable, func(text *readable) ledger.Event { return r.event(c, text) })
	if refused := new(ledger.EnvelopeError); errors.As(err, &refused) {
		return r.reject(b, rejection{name: c.Naming.Name, reason: err.Error(), source: c.source.Text})
	} else if err != nil {
		return Report{}, err
	}
	delete(r.blocked, Version{change.Name, change.Object})
	if change.Status == ledger.StatusBlocked {
		if name, err := b.state.Name(change.Name); err != nil {
			return Report{}, err
		} else if !name.Means(ledger.Pin{Hash: text.Hash, Ctors: text.Naming.Ctors}) {
			r.blocked[Version{change.Name, change.Object}] = true
		}
	}
	report := reportOf(&change.Entry, text, change.Record.Verdicts)
	report.Attached, report.AttachedSource = c.attached, c.attachedSource
	return report, b.keep(change)
}

// submit works out the change that submitting text makes. If the properties are
// another author's, the source that it returns has that author's names for them.
func (b *batch) submit(view *View, text *readable, event func(*readable) ledger.Event) (*ledger.Change, *readable, error) {
	change, err := b.apply(event(text))
	if rename := new(ledger.PropNamesError); errors.As(err, &rename) {
		naming := text.Naming
		naming.Props = rename.Want
		if text, err = view.printed(text.Def, naming, text.source.Pins, withBody); err == nil {
			change, err = b.apply(event(text))
		}
	}
	if err == nil && change.Kind != ledger.KindPropose {
		change.Note = reasons(change, text)
	}
	return change, text, err
}

func (r *run) event(c *candidate, text *readable) ledger.Event {
	event := text.event(c.kind)
	event.Verdicts, event.Proofs, event.Context = c.verdicts, c.proofs, r.opts.Context
	event.By, event.Origin, event.Envelope = c.by, c.origin, c.envelope
	if c.origin == nil {
		event.Signer = r.session.caller.Signer
	}
	for _, pin := range text.source.Pins {
		if r.blocked[Version{pin.Name, pin.Hash}] {
			event.Grounds, event.Blockers = []policy.Rule{ledger.BlockedDependency}, append(event.Blockers, pin.Name)
		}
	}
	return *event
}

func (r *run) reject(b *batch, why rejection) (Report, error) {
	entry := ledger.Entry{Kind: ledger.KindPut, Status: ledger.StatusRejected, Context: r.opts.Context, Note: why.reason}
	if syntax.ValidName(why.name) == nil && r.session.covers(why.name) {
		entry.Name = why.name
	}
	if why.foreign {
		entry.Note = "The text is not Oath source, and is not quoted."
	} else if why.source != "" {
		entry.Note += fmt.Sprintf("\n\nSubmitted:\n%.*s", maxRejectedBytes, why.source)
	}
	entry.Note = plaintext.Block(entry.Note)
	report := Report{Status: ledger.StatusRejected, Standing: Standing{Name: plaintext.Line(why.name)}, Seq: b.next, Error: why.reason}
	_, err := b.add(ledger.Event{Entry: entry})
	return report, err
}
