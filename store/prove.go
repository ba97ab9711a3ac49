package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"oath/store/lang/core"
	"oath/store/ledger"
	"oath/store/verify/search"
)

// DefaultTimeout is the prover's budget for one property.
const DefaultTimeout = search.DefaultTimeout

// ProveOptions bound a proof search.
type ProveOptions struct {
	// Timeout is for each property. Zero means DefaultTimeout.
	Timeout time.Duration
	// Progress, if not nil, hears of each property as its search ends, those of
	// dependencies included.
	Progress func(name string, outcome ProofOutcome)
}

// Proofs is what the prover made of one function.
type Proofs struct {
	Name  string         `json:"name"`
	Hash  core.Hash      `json:"hash"`
	Level ledger.Level   `json:"level"`
	Props []ProofOutcome `json:"props"`
}

// Unproven is the outcome of a property that is neither proven nor falsified.
const Unproven ledger.Level = "unproven"

// ProofOutcome is what the prover made of one property.
type ProofOutcome struct {
	Name string `json:"name"`
	// Outcome is ledger.Proven, ledger.Falsified or Unproven.
	Outcome        ledger.Level `json:"outcome"`
	Counterexample string       `json:"counterexample,omitempty"`
	// Stuck is the subgoal at which the search ended.
	Stuck string `json:"stuck,omitempty"`
}

func proofOutcome(text *readable, index int, verdicts *ledger.Verdicts, stuck string) ProofOutcome {
	prop := property(text.Naming, index, verdicts.Props[index])
	switch prop.Status {
	case ledger.Proven:
		return ProofOutcome{Name: prop.Name, Outcome: ledger.Proven}
	case ledger.Falsified:
		return ProofOutcome{Name: prop.Name, Outcome: ledger.Falsified, Counterexample: prop.Evidence()}
	default:
		return ProofOutcome{Name: prop.Name, Outcome: Unproven, Stuck: stuck}
	}
}

// recordEvery is how much of a search a killed process can lose.
const recordEvery = 2 * time.Second

// Prove searches for proofs and counterexamples, and records them as it goes.
// If ctx ends or the solver fails, it returns what it has found with the error.
func (s *Session) Prove(ctx context.Context, sel Selection, opts ProveOptions) ([]Proofs, error) {
	view, err := s.View()
	if err != nil {
		return nil, err
	}
	return s.learner(view).prove(ctx, view, sel, opts)
}

func (s *Session) prove(ctx context.Context, view *View, sel Selection, opts ProveOptions) ([]Proofs, error) {
	subjects, err := view.selected(ctx, sel)
	if err != nil {
		return nil, err
	}
	book := view.newNotebook(subjects...)
	// A proof is no use without its lemmas, so those are recorded whatever their names.
	inScope := slices.ContainsFunc(subjects, func(sub subject) bool { return s.covers(sub.name.Name) })
	keep := func() error {
		if !inScope {
			return nil
		}
		return s.record(context.WithoutCancel(ctx), book.takeLessons())
	}
	searched, recorded := make(chan struct{}), make(chan error)
	go func() { recorded <- repeatUntil(searched, recordEvery, keep) }()
	err = book.search(ctx, subjects, opts)
	close(searched)
	err = errors.Join(err, <-recorded)

	results := make([]Proofs, len(subjects))
	for i, sub := range subjects {
		page := book.pages[sub.hash]
		results[i] = Proofs{Name: sub.name.Name, Hash: sub.hash, Level: page.verdicts.Level()}
		for prop := range page.verdicts.Props {
			results[i].Props = append(results[i].Props, proofOutcome(sub.text, prop, page.verdicts, page.stuck[prop]))
		}
	}
	return results, err
}

// repeatUntil calls work at intervals and once more when done is closed.
func repeatUntil(done <-chan struct{}, interval time.Duration, work func() error) (err error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			err = errors.Join(err, work())
		case <-done:
			return errors.Join(err, work())
		}
	}
}

func (v *View) prover(pins []ledger.Pin) *search.Prover {
	return search.NewProver(v.store.defs, v.store.program, v.store.solver, v.labeler(pins))
}

// notebook gathers the results of a search, function by function.
type notebook struct {
	view *View

	mu    sync.Mutex
	pages map[core.Hash]*page
	// unrecorded lists the pages with news.
	unrecorded []*page
}

type page struct {
	text *readable
	// stored is the entry that stored the function.
	stored   uint64
	verdicts *ledger.Verdicts
	proofs   map[int][]byte
	stuck    map[int]string
}

func (v *View) newNotebook(subjects ...subject) *notebook {
	book := &notebook{view: v, pages: map[core.Hash]*page{}}
	for _, sub := range subjects {
		book.open(sub.text, sub.record)
	}
	return book
}

func (b *notebook) open(text *readable, record *ledger.Object) *page {
	if b.pages[text.Hash] == nil {
		b.pages[text.Hash] = &page{text, record.Seq, record.Verdicts, map[int][]byte{}, map[int]string{}}
	}
	return b.pages[text.Hash]
}

// page must be called with the lock held.
func (b *notebook) page(h core.Hash) (*page, error) {
	if known := b.pages[h]; known != nil {
		return known, nil
	}
	ver, err := b.view.byHash(h)
	if err != nil {
		return nil, err
	}
	if ver.record.Verdicts == nil {
		return nil, fmt.Errorf("%s is not a function with a body", h.Short())
	}
	text, err := b.view.read(ver)
	if err != nil {
		return nil, err
	}
	return b.open(text, ver.record), nil
}

func (b *notebook) search(ctx context.Context, subjects []subject, opts ProveOptions) error {
	targets := make([]core.Hash, len(subjects))
	var pins []ledger.Pin
	for i, sub := range subjects {
		targets[i], pins = sub.hash, append(pins, sub.text.source.Pins...)
	}
	variables := func(h core.Hash, prop int) []string {
		b.mu.Lock()
		defer b.mu.Unlock()
		if page, err := b.page(h); err == nil {
			return page.text.Naming.PropVars[prop]
		}
		return nil
	}
	var noteErr error
	err := b.view.prover(pins).Prove(ctx, b.view.library(), targets, search.Options{Timeout: opts.Timeout, ParamNames: variables}, func(result search.Result) {
		evidence, err := evidenceOf(b.view, result)
		if err == nil {
			err = b.note(context.WithoutCancel(ctx), evidence, result.Stuck, opts.Progress)
		}
		noteErr = errors.Join(noteErr, err)
	})
	return errors.Join(err, noteErr)
}

// note enters evidence whose proof, if it has one, the checker has accepted.
func (b *notebook) note(ctx context.Context, evidence Evidence, stuck string, progress func(string, ProofOutcome)) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	page, err := b.page(evidence.Hash)
	if err != nil {
		return err
	}
	prop := evidence.Prop
	if prop < 0 || prop >= len(page.verdicts.Props) {
		return fmt.Errorf("%s has no property %d", page.text.Naming.Name, prop)
	}
	learnt := page.verdicts.Merge(page.verdicts)
	switch {
	case evidence.Proof != nil:
		page.proofs[prop], learnt.Props[prop].Proven = append(evidence.Proof.Clone(), '\n'), true
	case evidence.Input != nil && learnt.Props[prop].Level() != ledger.Falsified:
		passed := learnt.Props[prop].Passed
		if learnt.Props[prop], err = b.view.refute(ctx, page.text, prop, *evidence.Input); err != nil {
			return err
		}
		learnt.Props[prop].Passed = passed
	}
	if !learnt.Equal(page.verdicts) && !slices.Contains(b.unrecorded, page) {
		b.unrecorded = append(b.unrecorded, page)
	}
	page.verdicts, page.stuck[prop] = learnt, stuck
	if progress != nil {
		progress(page.text.Naming.Name, proofOutcome(page.text, prop, learnt, stuck))
	}
	return nil
}

// takeLessons returns what has been learnt since it was last called. A function
// is stored after those it uses, so lemmas come before the proofs that cite them.
func (b *notebook) takeLessons() (lessons []lesson) {
	b.mu.Lock()
	defer b.mu.Unlock()
	slices.SortFunc(b.unrecorded, func(a, b *page) int { return cmp.Compare(a.stored, b.stored) })
	for _, page := range b.unrecorded {
		st := standing(page.text, page.verdicts)
		note := strings.Join(append([]string{st.Guarantee}, counterexamples(st)...), "\n")
		lessons = append(lessons, lesson{st.Name, st.Hash, page.verdicts, maps.Clone(page.proofs), note})
	}
	b.unrecorded = nil
	return lessons
}
