package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/internal/parallel"
	"oath/store/internal/verify/search"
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

// candidate is one entry that a pipeline will make: a definition, a rejection, or
// some other event.
type candidate struct {
	*defs.Text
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

	// attached is the spec whose properties Implement attached, and filled has the functions that took the
	// place of the proposed helpers in them.
	attached       core.Hash
	attachedSource string
	filled         []syntax.Move

	// consent is the entry of the waiting update in which the spec's author agreed to this version.
	consent uint64
	// from is the old name in a rename. In a revert, restores is the entry whose version comes back, and
	// restored is the binding that this entry made.
	from     string
	restores uint64
	restored *ledger.Binding
	// provenance is the commit in which another store bound it.
	provenance []byte
	deprecated []DeprecatedUse
	// file and line are set for a definition from a folder.
	file string
	line int

	// group is the number that groupLemmas gave it. provisional says that some of its proofs are journaled
	// after it. Its report then comes from a later candidate, whose settles points to it.
	group       int
	provisional bool
	settles     *candidate
	// entry is its put, once that is decided. ignored lists the open proposals that it does not implement.
	entry   *ledger.Entry
	ignored []ledger.Proposal
}

type rejection struct {
	name string
	// reason is for the submitter alone, as it may show any line of what was sent.
	reason string
	// note is for the journal, which anyone may come to read.
	note   string
	faults []*syntax.Error
}

// rejectionOf makes the rejection for some faults. Its note for the journal quotes only the definition
// that has the first fault, because a file that was submitted by mistake may hold keys or passwords.
func rejectionOf(faults []*syntax.Error, definition string) *rejection {
	fault, reasons := faults[0], make([]string, len(faults))
	for i, each := range faults {
		reasons[i] = each.Error()
	}
	if len(faults) == syntax.MaxFaults {
		reasons = append(reasons, fmt.Sprintf("the check stopped after %d mistakes", len(faults)))
	}
	note := fmt.Sprintf("line %d, column %d: %s", fault.Line, fault.Column, fault.Message)
	if definition == "" {
		// The fault's message may quote a word of the text, so it is left out too.
		note = fmt.Sprintf("line %d, column %d: the text does not read as Oath definitions, and is not quoted", fault.Line, fault.Column)
	}
	return &rejection{name: fault.Name, reason: strings.Join(reasons, "\n"), note: quoting(note, definition), faults: faults}
}

func quoting(note, definition string) string {
	if definition == "" {
		return note
	}
	return fmt.Sprintf("%s\n\nSubmitted:\n%.*s", note, maxRejectedBytes, definition)
}

// pipeline takes the candidates of one request through analysis and into the journal.
type pipeline struct {
	session    *Session
	opts       PutOptions
	view       *View
	policy     *policy.Policy
	stage      *defs.Stage
	envelopes  envelopes
	candidates []*candidate
	// blocked holds the candidates that were blocked. A later one that uses one of them is blocked too,
	// and not bound against the name's old version.
	blocked map[Version]bool
	// named maps the hash of each candidate to the name under which it is submitted.
	named map[core.Hash]ledger.Pin
	// found has the proofs and counterexamples that were found before journaling. noSolver says that the
	// search could not run.
	found    *findings
	noSolver bool
	// held has, for a folder's candidates, what their names held when they were compared.
	held map[string]heldVersion
	// ofLibrary says that the candidates and their proofs are the standard library's.
	ofLibrary bool
	// together makes the candidates await approval as one.
	together bool
	// groups has each candidate's group, and lemmas the candidates that mention each function.
	groups map[core.Hash]int
	lemmas map[core.Hash][]search.Offer
}

// submit calls gather to add the candidates of a request, and then analyses and journals them.
func (s *Session) submit(ctx context.Context, opts PutOptions, gather func(*pipeline) error) ([]Report, error) {
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	if err := gather(p); err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

func (s *Session) newPipeline(opts PutOptions) (*pipeline, error) {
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
	return &pipeline{session: s, opts: opts, view: view, policy: next.Policy, envelopes: signed, stage: s.store.defs.NewStage(),
		blocked: map[Version]bool{}, named: map[core.Hash]ledger.Pin{},
		found: &findings{lib: view.state.Library()}}, nil
}

func (p *pipeline) add(c *candidate) { p.candidates = append(p.candidates, c) }

// importer returns an importer that adds its definitions as puts.
func (p *pipeline) importer(from foreign.Objects) *foreign.Importer {
	im := foreign.NewImporter(from, p.view.defs, p.stage, p.named)
	im.Add = func(text *defs.Text) { p.add(&candidate{Text: text, kind: ledger.KindPut}) }
	return im
}

// finish analyses and journals the candidates, and reports on each submission.
func (p *pipeline) finish(ctx context.Context) ([]Report, error) {
	if err := p.checkScope(); err != nil {
		return nil, err
	}
	var reports []Report
	scratch := p.session.scratch(p.view, p.policy)
	for chunk := range slices.Chunk(p.candidates, maxBatch) {
		decided, err := p.journal(ctx, chunk, scratch)
		if err != nil && len(reports) > 0 {
			err = fmt.Errorf("after %d definitions were recorded: %w", len(reports), err)
		}
		if reports = append(reports, decided...); err != nil || hasStatus(decided, ledger.StatusRejected) {
			return reports, err
		}
	}
	return reports, nil
}

func hasStatus(reports []Report, status ledger.Status) bool {
	return slices.ContainsFunc(reports, func(report Report) bool { return report.Status == status })
}

// checkScope refuses the whole request if one of its names is not the caller's to write.
func (p *pipeline) checkScope() error {
	for _, c := range p.candidates {
		if c.Text == nil || p.opts.DryRun {
			continue
		}
		if err := p.session.mayName(c.Naming.Name); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) analyze(ctx context.Context, chunk []*candidate) error {
	return parallel.Each(ctx, chunk, func(ctx context.Context, _ int, c *candidate) (err error) {
		if c.kind != ledger.KindPut || c.Func() == nil {
			return nil
		}
		if scored := c.scored || p.policy.For(c.Naming.Name).NeedsScore(); c.verdicts == nil || scored && c.verdicts.Score == nil && len(c.verdicts.Props) > 0 {
			var fresh *ledger.Verdicts
			fresh, err = p.view.store.engine.Complete(ctx, p.view.defs, c.Text, scored)
			c.verdicts = c.verdicts.Merge(fresh)
		}
		if err == nil {
			c.verdicts, err = p.view.store.engine.Reach(ctx, p.view.defs, c.Func(), c.verdicts, p.policy.For(c.Naming.Name).MinMutationScore)
		}
		return err
	})
}

// journal analyses and decides one chunk. A dry run decides it in scratch.
func (p *pipeline) journal(ctx context.Context, chunk []*candidate, scratch *batch) (reports []Report, err error) {
	blockedBefore := p.blocked
	build := func(b *batch) (err error) {
		p.policy, p.blocked = b.policy, maps.Clone(blockedBefore)
		reports, err = p.decideAll(b, chunk)
		return err
	}
	// The policy may be changed to need a score while the analyses run. They are then run again.
	for err = ledger.ErrNeedsScore; errors.Is(err, ledger.ErrNeedsScore); {
		if err := p.analyze(ctx, chunk); err != nil {
			return nil, err
		}
		if p.opts.DryRun {
			err = build(scratch)
			return reports, err
		}
		err = p.session.decide(ctx, build)
	}
	if err != nil {
		return nil, err
	}
	if hasStatus(reports, ledger.StatusPending) {
		p.session.store.queue.Wake()
	}
	return reports, nil
}

// decideAll stops after the first candidate that is rejected.
func (p *pipeline) decideAll(b *batch, chunk []*candidate) (reports []Report, err error) {
	for _, c := range chunk {
		if c.other != nil {
			if err := b.addOther(*c.other); err != nil {
				return reports, err
			}
			continue
		}
		report, err := p.decide(b, c)
		if err != nil {
			return reports, err
		}
		if c.provisional && report.Status != ledger.StatusRejected {
			continue
		}
		if p.opts.DryRun {
			report.Seq = 0
		}
		if reports = append(reports, report); report.Status == ledger.StatusRejected {
			break
		}
	}
	return reports, nil
}

// decide adds one candidate's entry to the batch.
func (p *pipeline) decide(b *batch, c *candidate) (Report, error) {
	switch {
	case c.rejection != nil:
		return p.reject(b, *c.rejection)
	case c.settles != nil:
		return p.settleProvisional(b, c.settles)
	case c.kind == ledger.KindPropose:
		if err := b.mayPropose(c.Naming.Name); err != nil {
			return Report{}, err
		}
		if blockers := p.event(c, c.Text).Blockers; len(blockers) > 0 {
			reason := "it uses what was blocked earlier in this submission: " + strings.Join(blockers, ", ")
			return p.reject(b, rejection{name: c.Naming.Name, reason: reason, note: reason})
		}
	}
	if err := p.checkHeld(b, c.Naming.Name); err != nil {
		return Report{}, err
	}
	envelope, err := p.envelopes.forText(b.state, c.Text)
	if err != nil {
		return Report{}, err
	}
	c.envelope = cmp.Or(envelope, c.envelope)
	if p.together {
		b.together = cmp.Or(b.together, b.next)
	}
	change, text, err := b.submit(p.view, c.Text, func(text *defs.Text) ledger.Event {
		event := p.event(c, text)
		event.Together = b.together
		return event
	})
	if errors.As(err, new(*ledger.EnvelopeError)) || errors.As(err, new(*ledger.NameError)) {
		return p.reject(b, rejection{name: c.Naming.Name, reason: err.Error(), note: quoting(err.Error(), c.Source.Text)})
	} else if err != nil {
		return Report{}, err
	}
	p.noteBlocked(change)
	c.entry, c.ignored = &change.Entry, change.Ignored
	if c.deprecated, err = deprecatedIn(b.state, text.Source); err != nil {
		return Report{}, err
	}
	return c.report(c.entry, text, change.Record.Verdicts), b.keep(change)
}

func (c *candidate) report(entry *ledger.Entry, text *defs.Text, verdicts *ledger.Verdicts) Report {
	report := reportOf(entry, text, verdicts)
	report.Attached, report.AttachedSource = c.attached, c.attachedSource
	report.Filled, report.File, report.Line, report.Deprecated = c.filled, c.file, c.line, c.deprecated
	for _, ignored := range c.ignored {
		if ignored.Hash != c.attached {
			report.Ignored = append(report.Ignored, Proposal{Hash: ignored.Hash, Author: ignored.By, Seq: ignored.Seq})
		}
	}
	return report
}

// noteBlocked keeps p.blocked up to date. A blocked put of what the name already holds does not count,
// since other definitions can still use that version.
func (p *pipeline) noteBlocked(change *ledger.Change) {
	submitted := Version{change.Name, change.Object}
	if delete(p.blocked, submitted); change.Status == ledger.StatusBlocked && !change.AlreadyHeld {
		p.blocked[submitted] = true
	}
}

func (p *pipeline) event(c *candidate, text *defs.Text) ledger.Event {
	event := text.Event(c.kind)
	event.Verdicts, event.Proofs, event.Context = c.verdicts, c.proofs, p.opts.Context
	event.By, event.Origin, event.Envelope, event.Consent = c.by, c.origin, c.envelope, c.consent
	event.From, event.Restores, event.Restored, event.Payload = c.from, c.restores, c.restored, c.provenance
	if c.origin == nil {
		event.Signer = p.session.caller.Signer
	}
	for _, pin := range text.Source.Pins {
		if p.blocked[Version{pin.Name, pin.Hash}] {
			event.Grounds, event.Blockers = []policy.Rule{ledger.BlockedDependency}, append(event.Blockers, pin.Name)
		}
	}
	return *event
}

func (p *pipeline) reject(b *batch, why rejection) (Report, error) {
	entry := ledger.Entry{Kind: ledger.KindPut, Status: ledger.StatusRejected, Context: p.opts.Context, Note: plaintext.Block(why.note)}
	if syntax.ValidName(why.name) == nil && p.session.covers(why.name) {
		entry.Name = why.name
	}
	report := Report{Status: ledger.StatusRejected, Summary: Summary{Name: plaintext.Line(why.name)}, Seq: b.next, Error: why.reason, Errors: why.faults}
	_, err := b.add(ledger.Event{Entry: entry})
	return report, err
}
