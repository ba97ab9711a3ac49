package store

// This file puts a folder, checks one, and gives the sources to write one from.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"oath/policy"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// FolderReport says what became of a folder.
type FolderReport struct {
	Items []Report `json:"items"`
	// Unchanged counts the definitions that the store has already. Behind names
	// those that were left out because they are not edited, and their names have moved.
	Unchanged int      `json:"unchanged"`
	Behind    []string `json:"behind,omitempty"`
	// Reworded names those that were left out because they differ only in words, which only their authors can change.
	Reworded []string `json:"reworded,omitempty"`
	// Seen has what is to be noted of each name that is now in step with the store.
	Seen map[string]Seen `json:"seen,omitempty"`
}

// PutFolder puts the definitions of a folder that the store lacks, each after those
// that it uses. If one has a fault, or would replace a version that the folder has
// not seen, it reports those and records nothing.
func (s *Session) PutFolder(ctx context.Context, folder Folder, opts PutOptions) (*FolderReport, error) {
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	result, err := p.addFolder(ctx, folder)
	if err != nil || len(result.Items) > 0 {
		return result, err
	}
	result.Items, err = p.finishSource(ctx)
	for _, report := range result.Items {
		if seen := result.Seen[report.Name]; report.waits() {
			result.Seen[report.Name] = Seen{ID: p.held[report.Name].id, Pending: seen.ID, Text: seen.Text}
		}
		if report.moves() || report.waits() {
			delete(p.held, report.Name)
		}
	}
	for name := range p.held {
		delete(result.Seen, name)
	}
	return result, err
}

// heldVersion is what a name held when a folder was compared with it.
type heldVersion struct {
	id       core.Hash
	revision uint64
}

// addFolder adds a candidate for each definition that is new. The result has a report on each fault.
func (p *pipeline) addFolder(ctx context.Context, folder Folder) (*FolderReport, error) {
	forms, err := folder.Read(p.view.defs)
	if err != nil {
		return nil, err
	} else if len(forms) == 0 {
		return nil, errors.New("the files hold no definition")
	}
	result := &FolderReport{Seen: map[string]Seen{}}
	p.held = map[string]heldVersion{}
	for _, form := range forms {
		problem := ""
		switch {
		case form.Behind:
			result.Behind = append(result.Behind, form.Name)
		case form.Fault != nil:
			problem = form.Fault.Error()
		default:
			problem, err = p.addForm(form, folder.Seen[form.Name], result)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if problem != "" {
			result.Items = append(result.Items, Report{Status: ledger.StatusRejected, Summary: Summary{Name: form.Name}, Error: problem, File: form.File.Name, Line: form.Line})
		}
	}
	return result, nil
}

// addForm returns why the form must not replace what its name holds, or "".
func (p *pipeline) addForm(form FolderForm, seen Seen, result *FolderReport) (conflict string, err error) {
	def := form.Def
	p.stage.Add(def.Hash, def.Def)
	name, err := p.view.state.Name(form.Name)
	if err != nil {
		return "", err
	}
	var held heldVersion
	if _, held.revision = name.Head(); name.Unbound != nil && form.File.Tracked && !seen.ID.IsZero() {
		conflict = fmt.Sprintf("%s:%d: %s is gone since the folder was written, as %s; take it out of the folder, or revert it",
			form.File.Name, form.Line, form.Name, name.Unbound)
	} else if name.Binding != nil {
		text, err := p.view.defs.ReadBinding(name)
		if err != nil {
			return "", err
		}
		held = heldVersion{text.Binding().ID(), name.Binding.Revision}
		stored := Forms(p.view.defs.Plain(text))
		digest := TextDigest(stored[len(stored)-1])
		// A form that is not edited must not undo newer comments or names of variables.
		if own := TextDigest(form.Outline); held.id == def.Binding().ID() && (own == digest || form.File.Tracked && own == seen.Text) {
			result.Unchanged++
			result.Seen[form.Name] = Seen{ID: held.id, Text: own}
			return "", nil
		}
		if held.id == def.Binding().ID() && form.File.Tracked {
			// The store would keep its own words, and the lock must not say that it has these.
			bySpec, specErr := p.view.state.ActsFor(p.session.caller.Principal, name.Binding.Spec.By)
			byBody, bodyErr := p.view.state.ActsFor(p.session.caller.Principal, name.Binding.Body.By)
			if !bySpec && !byBody {
				result.Reworded = append(result.Reworded, form.Name)
				return "", errors.Join(specErr, bodyErr)
			}
		}
		// A name that has only followed its dependencies has nothing that could be lost.
		if form.File.Tracked && !seen.Has(held.id) && digest != seen.Text && held.id != def.Binding().ID() {
			conflict = fmt.Sprintf("%s:%d: %s has moved since the folder was written, in entry %d by %s; set your edit aside, get the name again, and merge the two",
				form.File.Name, form.Line, form.Name, name.Binding.Bound.Seq, name.Binding.Bound.By)
		}
	}
	c, err := p.view.asWritten(def)
	if err == nil {
		c.file, c.line, p.held[form.Name] = form.File.Name, form.Line, held
		result.Seen[form.Name] = Seen{ID: def.Binding().ID(), Text: TextDigest(form.Outline)}
		p.add(c)
	}
	return conflict, err
}

// checkHeld refuses to put a folder's definition over one that came while it was being tested.
func (p *pipeline) checkHeld(b *batch, name string) error {
	held, compared := p.held[name]
	if !compared || b.tx == nil {
		return nil
	}
	record, err := b.state.Name(name)
	if err != nil {
		return err
	}
	if _, revision := record.Head(); revision != held.revision {
		return fmt.Errorf("%s moved while the folder was being tested; put it again", name)
	}
	return nil
}

// Prospect is what a check expects of one definition.
type Prospect string

// The prospects.
const (
	WouldMove Prospect = "moves"
	// NeedsParty is for what is blocked only because of who asks.
	NeedsParty Prospect = "needs_party"
	WouldFail  Prospect = "fails"
)

// Checked is one definition of a check.
type Checked struct {
	Report
	Prospect Prospect `json:"prospect"`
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
		if err := plan.follow(ctx); err != nil {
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
		check.Items = append(check.Items, Checked{report, prospectOf(report), report.File == ""})
	}
	p.spreadNeeds(check.Items)
	return check, nil
}

// spreadNeeds marks what uses a definition that needs another party, since it cannot move before that one.
func (p *pipeline) spreadNeeds(items []Checked) {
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
			if item != nil && used != nil && item.Prospect == WouldMove && used.Prospect == NeedsParty && used.Hash == pin.Hash {
				item.Prospect, item.Error = NeedsParty, "it uses "+pin.Name+", which needs another party"
			}
		}
	}
}

func prospectOf(r Report) Prospect {
	onMerits := func(ground policy.Rule) bool {
		if ground == policy.RequireSeparation {
			return !slices.ContainsFunc(r.Props, func(p Property) bool { return p.Kind != core.Returns })
		}
		return !slices.Contains([]policy.Rule{policy.OwnerPubkey, policy.OwnerSubject, policy.TrustOnFirstPublish, ledger.SpecChanged, ledger.Contested,
			policy.RequireApproval, ledger.AwaitedDependency}, ground)
	}
	switch {
	case r.Status == ledger.StatusRejected, r.Level == ledger.Falsified, slices.ContainsFunc(r.Grounds, onMerits):
		return WouldFail
	case r.Status == ledger.StatusBlocked, r.Status == ledger.StatusAwaiting:
		return NeedsParty
	}
	return WouldMove
}

// PlainSource is a bound definition as a folder has it.
type PlainSource struct {
	Name   string    `json:"name"`
	ID     core.Hash `json:"id"`
	Source string    `json:"source"`
	// Stale says that it pins an old version, while Source names the present one.
	Stale bool `json:"stale,omitzero"`
}

// Sources returns the bound definitions whose names match some patterns, in their
// authors' words and with plain names.
func (v *View) Sources(ctx context.Context, patterns []string) (sources []PlainSource, err error) {
	rows, err := v.store.catalog.Bound(ctx, v.state)
	if err != nil {
		return nil, err
	}
	wanted := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := policy.Matcher(pattern)
		if err != nil {
			return nil, err
		}
		matching := slices.DeleteFunc(slices.Clone(rows), func(r *catalog.Row) bool { return !matches(r.Name) })
		if len(matching) == 0 {
			return nil, &NotFoundError{Message: fmt.Sprintf("no bound name matches %.140q", pattern)}
		}
		for _, r := range matching {
			wanted[r.Name] = true
		}
	}
	held, err := v.holders(ctx, func(r *catalog.Row) bool { return wanted[r.Name] })
	u := v.newUsage()
	for i := 0; i < len(held) && err == nil; i++ {
		var text *defs.Text
		var stale []Version
		if text, err = v.defs.Read(held[i]); err == nil {
			stale, err = u.stalePins(text.Naming.Name)
			sources = append(sources, PlainSource{text.Naming.Name, text.Binding().ID(), v.defs.Plain(text), len(stale) > 0})
		}
	}
	return sources, err
}
