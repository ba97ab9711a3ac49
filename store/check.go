package store

import (
	"context"
	"slices"

	"oath/policy"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Prediction is what a check expects of one definition.
type Prediction string

// The predictions.
const (
	WouldMove Prediction = "moves"
	// NeedsParty says that the definition is fine, but someone else must submit or approve it.
	NeedsParty Prediction = "needs_party"
	WouldFail  Prediction = "fails"
)

// Checked is one definition of a check.
type Checked struct {
	Report
	Prediction Prediction `json:"prospect"`
	// Dependent says that it is not in the files, and would follow them in an update.
	Dependent bool `json:"dependent,omitzero"`
}

// Check is the outcome of checking a folder.
type Check struct {
	Items     []Checked `json:"items"`
	Unchanged int       `json:"unchanged"`
	Behind    []string  `json:"behind,omitempty"`
	Reworded  []string  `json:"reworded,omitempty"`
}

// Check tests, scores and proves what a folder would change, and the stored
// definitions that depend on that, under the present policy. It records nothing.
func (s *Session) Check(ctx context.Context, folder Folder) (*Check, error) {
	p, err := s.newPipeline(PutOptions{DryRun: true})
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	found, err := p.addFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	plan := p.newUpdatePlan()
	for _, c := range p.candidates {
		if name := c.Naming.Name; !p.held[name].id.IsZero() && p.held[name].id != c.Binding().ID() {
			plan.roots = append(plan.roots, name)
		}
		plan.present[c.Naming.Name] = c.Binding()
	}
	if len(found.Items) == 0 {
		if err := plan.addDependents(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.prepareToBind(ctx); err != nil {
		return nil, err
	}
	reports, err := p.decideDry()
	if err != nil {
		return nil, err
	}
	check := &Check{Items: []Checked{}, Unchanged: found.Unchanged, Behind: found.Behind, Reworded: found.Reworded}
	faulty := map[string]bool{}
	for _, report := range found.Items {
		faulty[report.Name] = true
	}
	reports = slices.DeleteFunc(reports, func(r Report) bool { return faulty[r.Name] })
	for _, report := range append(found.Items, reports...) {
		check.Items = append(check.Items, Checked{report, predict(report), report.File == ""})
	}
	p.propagateNeedsParty(check.Items)
	return check, nil
}

// propagateNeedsParty marks each definition that uses one which needs another party, since it cannot
// move before that one does.
func (p *pipeline) propagateNeedsParty(items []Checked) {
	byName := map[string]*Checked{}
	for i := range items {
		byName[items[i].Name] = &items[i]
	}
	for _, c := range p.candidates {
		if c.Text == nil {
			continue
		}
		for _, pin := range c.Source.Pins {
			item, used := byName[c.Naming.Name], byName[pin.Name]
			if item != nil && used != nil && item.Prediction == WouldMove && used.Prediction == NeedsParty && used.Hash == pin.Hash {
				item.Prediction, item.Error = NeedsParty, "it uses "+pin.Name+", which needs another party"
			}
		}
	}
}

func predict(r Report) Prediction {
	isAboutCode := func(ground policy.Rule) bool {
		if ground == policy.RequireSeparation {
			return !slices.ContainsFunc(r.Props, func(p Property) bool { return p.Kind != core.Returns })
		}
		return !slices.Contains([]policy.Rule{policy.OwnerPubkey, policy.OwnerSubject, policy.TrustOnFirstPublish, ledger.SpecChanged, ledger.Contested,
			policy.RequireApproval, ledger.AwaitedDependency}, ground)
	}
	switch {
	case r.Status == ledger.StatusRejected, r.Level == ledger.Falsified, slices.ContainsFunc(r.Grounds, isAboutCode):
		return WouldFail
	case r.Status == ledger.StatusBlocked, r.Status == ledger.StatusAwaiting:
		return NeedsParty
	}
	return WouldMove
}
