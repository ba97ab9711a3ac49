package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/foreign"
	"oath/store/internal/verify/search"
	"oath/store/internal/verify/smt"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Migrated sums up a migration.
type Migrated struct {
	Names int `json:"names"`
	// Entries counts those of the other store's log. Each is one entry here.
	Entries int `json:"entries"`
	Proven  int `json:"proven"`
	Waivers int `json:"waivers"`
	// Notes say where the result differs from what the other store claimed.
	Notes []string `json:"notes"`
}

// Migrate imports the names and the history of a store of the reference implementation. It marks each
// entry as imported, and computes every verdict again. Unless opts.Timeout is 0, it tries to prove the
// functions that were proven there.
func (s *Session) Migrate(ctx context.Context, from *Foreign, opts ProveOptions) (*Migrated, error) {
	mig := &migrator{from: from, holds: map[string]foreign.Entry{}}
	_, err := s.submit(ctx, PutOptions{}, func(p *pipeline) error {
		mig.pipeline, mig.importer = p, p.importer(from.Objects)
		if err := mig.plan(); err != nil {
			return err
		}
		return mig.prove(ctx, opts)
	})
	if err != nil {
		return nil, err
	}
	if err := s.Accept(ctx, mig.refutations); err != nil {
		return nil, err
	}
	if err := mig.takeWaivers(ctx); err != nil {
		return nil, err
	}
	if err := mig.takePolicy(ctx); err != nil {
		return nil, err
	}
	return &mig.result, mig.compare()
}

type migrator struct {
	*pipeline
	importer *foreign.Importer
	from     *foreign.Store
	// holds is the entry that last bound each name.
	holds map[string]foreign.Entry
	// refutations are the counterexamples that the prover found.
	refutations []ledger.Evidence
	result      Migrated
}

func (m *migrator) note(format string, args ...any) {
	m.result.Notes = append(m.result.Notes, fmt.Sprintf(format, args...))
}

// plan makes one candidate for each entry of the log.
func (m *migrator) plan() error {
	names := slices.Sorted(maps.Keys(m.from.Names))
	for _, name := range names {
		if _, bound, err := m.view.defs.Lookup(name); err != nil || bound {
			return cmp.Or(err, fmt.Errorf("%s is already bound here; migrate into a new store", name))
		}
	}
	var last foreign.Entry
	for _, last = range m.from.Log {
		if err := m.planEntry(last); err != nil {
			return fmt.Errorf("log.jsonl line %d: %w", last.Seq, err)
		}
	}
	if m.result.Entries = len(m.from.Log); len(m.from.Log) > 0 && last.Chain == "" {
		m.note("the log has no hash chain, so nothing shows that it was not edited")
	}
	for _, name := range names {
		if h := m.from.Names[name]; m.holds[name].Hash != h {
			m.note("%s: the log does not show who bound %s, so it is unattributed", name, h.Short())
			unlogged := foreign.Entry{Seq: max(last.Seq, 1), Time: last.Time, Author: principal.Unattributed, Name: name, Hash: h}
			if err := m.planBind(unlogged); err != nil {
				return fmt.Errorf("names.json, %.140q: %w", name, err)
			}
		}
	}
	return nil
}

func (m *migrator) planEntry(e foreign.Entry) error {
	bound := e.Status == ledger.StatusAccepted || e.Status == ledger.StatusFalsified
	if bound && (e.Kind == string(ledger.Func) || e.Kind == string(ledger.Data)) && m.from.Defs[e.Hash] != nil {
		return m.planBind(e)
	}
	entry := ledger.Entry{Kind: ledger.KindHistory, Status: e.Status, By: principal.FromImport(e.Author), Origin: e.Origin()}
	if !bound && e.Status != ledger.StatusRejected && e.Status != ledger.StatusBlocked {
		entry.Status = ledger.StatusRecorded
	}
	if syntax.ValidName(e.Name) == nil {
		entry.Name = e.Name
	}
	words := []string{e.Kind, e.Name, string(e.Status), e.Error}
	if !e.Hash.IsZero() {
		words = slices.Insert(words, 2, e.Hash.String())
	}
	entry.Note = plaintext.Block(fmt.Sprintf("%.*s", maxRejectedBytes, strings.TrimSpace(strings.Join(words, " "))))
	m.add(&candidate{other: &ledger.Event{Entry: entry}})
	return nil
}

func (m *migrator) planBind(e foreign.Entry) error {
	m.holds[e.Name] = e
	meta := m.from.Meta[e.Hash]
	m.importer.Add = func(text *defs.Text) {
		m.add(&candidate{Text: text, kind: ledger.KindPut, by: principal.FromImport(e.Author), origin: e.Origin(), scored: meta.Mutants > 0 || len(meta.Waived) > 0})
	}
	err := m.importer.Submit(e.Hash, m.from.Naming(e.Name, e.Hash))
	if err != nil || e.Envelope == "" {
		return err
	}
	// The ledger keeps the envelope only if it verifies for the transition that it makes here.
	signed, err := principal.ParseSigned(e.Envelope, e.Signature)
	if err != nil {
		m.note("log.jsonl line %d is taken as unsigned: %v", e.Seq, err)
		return nil
	}
	m.candidates[len(m.candidates)-1].envelope = &signed
	return nil
}

func (m *migrator) prove(ctx context.Context, opts ProveOptions) error {
	var claimed []core.Hash
	for _, e := range m.holds {
		if len(m.from.Meta[e.Hash].Proven) > 0 {
			claimed = append(claimed, e.Hash)
		}
	}
	if len(claimed) == 0 || opts.Timeout == 0 {
		return nil
	}
	slices.SortFunc(claimed, core.Hash.Compare)
	found, err := m.view.store.engine.Collect(ctx, m.view.defs, m.view.state.Library(), slices.Compact(claimed), search.Options{Timeout: opts.Timeout}, func(result search.Result) {
		if opts.Progress != nil {
			outcomes := map[search.Outcome]ledger.Level{search.Proven: ledger.Proven, search.Falsified: ledger.Falsified, search.Unproven: Unproven}
			opts.Progress(m.named[result.Hash].Name, ProofOutcome{Name: fmt.Sprintf("property %d", result.Prop+1), Outcome: outcomes[result.Outcome]})
		}
	})
	if errors.Is(err, smt.ErrNoSolver) {
		m.note("nothing was proven: %v", smt.ErrNoSolver)
	} else if err != nil {
		return err
	}
	m.refutations = slices.DeleteFunc(slices.Clone(found), func(e ledger.Evidence) bool { return e.Input == nil })
	return m.replayOffered(ctx, found)
}

func (m *migrator) takeWaivers(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(m.holds)) {
		e := m.holds[name]
		for _, waiver := range m.from.Meta[e.Hash].Waived {
			_, err := m.session.write(ctx, ledger.Event{Entry: ledger.Entry{
				Kind: ledger.KindWaive, Name: name, Object: e.Hash, Other: waiver.Hash, By: principal.FromImport(waiver.By), Origin: e.Origin(),
				Note: plaintext.Line(fmt.Sprintf("%.*s", maxReasonBytes, waiver.Reason)),
			}})
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				m.note("%s: the waiver of %s was not taken over: %v", name, waiver.Hash.Short(), err)
			} else {
				m.result.Waivers++
			}
		}
	}
	return nil
}

// takePolicy must run last. The old entries were decided under earlier policies, which are lost, and
// today's might block them.
func (m *migrator) takePolicy(ctx context.Context) error {
	if m.from.Policy == nil {
		return nil
	}
	if m.policy != nil {
		m.note("this store has a policy of its own, so the other store's was not taken over")
		return nil
	}
	text, err := plaintext.Decode(m.from.Policy)
	if err != nil {
		return err
	}
	if _, err := m.session.write(ctx, ledger.Event{Policy: []byte(text),
		Entry: ledger.Entry{Kind: ledger.KindPolicy, Note: "Taken over from the migrated store."}}); err != nil {
		return err
	}
	return m.session.AdoptPolicy(ctx)
}

// compare adds a note for each name whose hash or verdicts differ from what the other store claimed.
func (m *migrator) compare() error {
	view, err := m.session.View()
	if err != nil {
		return err
	}
	unproven := 0
	for _, name := range slices.Sorted(maps.Keys(m.from.Names)) {
		h := m.from.Names[name]
		if bound, _, err := view.defs.Lookup(name); err != nil {
			return err
		} else if bound.Hash != h {
			m.note("%s: this store's policy did not let it bind", name)
			continue
		}
		m.result.Names++
		ver, err := view.resolve(name)
		if err != nil {
			return err
		}
		verdicts := ver.Record.Verdicts
		if verdicts == nil {
			continue
		}
		props := ver.Name.Binding.Props
		m.result.Proven += len(verdicts.Named(props, ledger.Proven))
		if falsified := verdicts.Named(props, ledger.Falsified); len(falsified) > 0 && m.holds[name].Status != ledger.StatusFalsified {
			m.note("%s: falsified here: %s", name, strings.Join(falsified, ", "))
		}
		for _, prop := range m.from.Meta[h].Proven {
			if prop >= 0 && prop < len(props) && !verdicts.Props[prop].Proven {
				unproven++
			}
		}
	}
	if unproven > 0 {
		m.note("%d properties that were proven there are not proven here; run prove --all", unproven)
	}
	return nil
}

// Foreign is a store of oath-lang, to be given to Migrate.
type Foreign = foreign.Store

// ReadForeign reads a store of oath-lang from its folder.
func ReadForeign(folder fs.FS) (*Foreign, error) { return foreign.ReadStore(folder) }
