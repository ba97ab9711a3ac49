package store

// The proof of a function may need a lemma, but a lemma can be stored only after the function that it
// is about. To bind both in one write, this file orders the entries so: the function's put, its
// lemmas, its proofs, and last the entry that gives the put its outcome.

import (
	"slices"

	"oath/store/internal/defs"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/ledger"
)

func (c *candidate) isLemma() bool { return c.Text != nil && core.LemmaOf(c.Def) != nil }

// groupLemmas moves each lemma to just after the last candidate that it depends on. That candidate and
// its lemmas form a group. Groups are numbered from 1, and group 0 has the lemmas that depend on no
// candidate.
func (p *pipeline) groupLemmas() {
	p.groups, p.lemmas = map[core.Hash]int{}, map[core.Hash][]search.Offer{}
	heads := []core.Hash{{}}
	for i, c := range p.candidates {
		if !c.isLemma() {
			if c.group, heads = len(heads), append(heads, core.Hash{}); c.Text != nil {
				heads[c.group] = c.Hash
			}
		} else {
			for _, dep := range core.Deps(c.Def) {
				c.group = max(c.group, p.groups[dep])
			}
			about := core.LemmaOf(c.Def).About()
			offer := search.Offer{Hash: c.Hash, Order: p.view.Checkpoint().Seq + uint64(i) + 1, Home: heads[c.group], Own: true, Direct: true}
			for _, f := range about {
				if !slices.Contains(about, offer.Home) {
					offer.Home = f
				}
				p.lemmas[f] = append(p.lemmas[f], offer)
			}
		}
		if c.Text != nil {
			p.groups[c.Hash] = c.group
		}
	}
	slices.SortStableFunc(p.candidates, func(a, b *candidate) int { return a.group - b.group })
}

// stagedLemmas returns the lemmas among the candidates that mention f, and that are journaled early
// enough for a proof about h to cite them.
func (p *pipeline) stagedLemmas(h, f core.Hash) []search.Offer {
	group, staged := p.groups[h]
	return slices.DeleteFunc(slices.Clone(p.lemmas[f]), func(o search.Offer) bool { return !staged || p.groups[o.Hash] > group })
}

// placeLateProofs takes the entries that splitLateProofs put at the end of the candidates, and moves
// each to the end of its group. After them it adds an outcome for each function that they prove.
func (p *pipeline) placeLateProofs() {
	end := len(p.candidates)
	for end > 0 && p.candidates[end-1].other != nil {
		end--
	}
	late, proven := map[int][]*candidate{}, map[core.Hash]bool{}
	for _, c := range p.candidates[end:] {
		group := p.groups[c.other.Object]
		late[group], proven[c.other.Object] = append(late[group], c), true
	}
	if len(late) == 0 {
		return
	}
	last := map[int]*candidate{}
	for _, c := range p.candidates[:end] {
		if c.Text != nil {
			last[c.group] = c
		}
		if c.provisional = c.Text != nil && proven[c.Hash]; c.provisional {
			late[c.group] = append(late[c.group], &candidate{settles: c})
		}
	}
	var ordered []*candidate
	for _, c := range p.candidates[:end] {
		if ordered = append(ordered, c); last[c.group] == c {
			ordered = append(ordered, late[c.group]...)
			delete(late, c.group)
		}
	}
	p.candidates = append(ordered, late[0]...)
}

// settleProvisional reports on a candidate whose proofs were journaled after its put. If the put was
// left pending for want of those proofs, it adds the entry that binds or blocks it.
func (p *pipeline) settleProvisional(b *batch, c *candidate) (Report, error) {
	entry := c.entry
	if entry.Status == ledger.StatusPending {
		change, _, err := b.submit(p.view, c.Text, func(text *defs.Text) ledger.Event {
			event := text.Event(ledger.KindBind)
			event.Settles, event.Consent, event.Restored = c.entry, c.consent, c.restored
			return *event
		})
		if err == nil {
			entry, err = &change.Entry, b.keep(change)
		}
		if err != nil {
			return Report{}, err
		}
	}
	record, err := b.state.Object(c.Hash)
	if err != nil {
		return Report{}, err
	}
	return c.report(entry, c.Text, record.Verdicts), nil
}
