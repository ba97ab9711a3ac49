package store

// An update moves all that depends on some names to their present versions.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// UpdateStatus is what became of an update as a whole.
type UpdateStatus string

// The statuses of an update. Only the first moves any name.
const (
	UpdateMoved    UpdateStatus = "moved"
	UpdateCurrent  UpdateStatus = "current"  // nothing was behind
	UpdateWaiting  UpdateStatus = "waiting"  // for the authors of some specs
	UpdateAwaiting UpdateStatus = "awaiting" // for approval
	UpdateBlocked  UpdateStatus = "blocked"
)

// Update is the outcome of an update.
type Update struct {
	Status UpdateStatus `json:"status"`
	DryRun bool         `json:"dry_run,omitzero"`
	// Names are the versions that the dependents move to, as NAME@REVISION.
	Names []string `json:"names"`
	// Items say what became of each dependent, or what would if the others moved.
	Items []Report `json:"items"`
	// Awaits are the authors that a waiting update needs, and Seq is its entry.
	Awaits []principal.Principal `json:"awaits,omitempty"`
	Seq    uint64                `json:"seq,omitzero"`
}

// Update moves every definition that depends on the names, however indirectly, to
// their present versions. It tests and proves each again, and binds all or none.
func (s *Session) Update(ctx context.Context, refs []string, opts PutOptions) (*Update, error) {
	p, plan, err := s.planUpdate(ctx, refs, opts)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	for _, step := range []func(context.Context) error{plan.checkNamed, plan.findConsents, p.prepareToBind} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	result := &Update{Status: UpdateMoved, DryRun: opts.DryRun, Names: plan.versions}
	if len(p.candidates) == 0 {
		result.Status = UpdateCurrent
	}
	if !opts.DryRun {
		if result.Items, err = plan.commit(ctx); !errors.Is(err, errNotAll) {
			return orNil(result, err)
		}
	}
	if result.Items, err = p.decideDry(); err != nil {
		return nil, err
	}
	for _, report := range result.Items {
		switch {
		case report.moves(), report.Status == ledger.StatusAwaiting:
		case !slices.Equal(report.Grounds, []policy.Rule{ledger.SpecChanged}):
			result.Status, result.Awaits = UpdateBlocked, nil
			return result, nil
		default:
			result.Status = UpdateWaiting
			if author := plan.names[report.Name].Binding.Spec.By; !slices.Contains(result.Awaits, author) {
				result.Awaits = append(result.Awaits, author)
			}
		}
	}
	if result.Status == UpdateMoved && hasStatus(result.Items, ledger.StatusAwaiting) {
		result.Status, p.together = UpdateAwaiting, true
	}
	switch {
	case opts.DryRun:
	case result.Status == UpdateAwaiting:
		if result.Items, err = plan.commit(ctx); errors.Is(err, errNotAll) {
			err = errStoreMoved
		} else if err == nil {
			result.Seq = result.Items[0].Seq
		}
	case result.Status == UpdateWaiting:
		result.Seq, err = plan.wait(ctx, result.Awaits)
	default:
		err = errStoreMoved
	}
	return orNil(result, err)
}

func orNil[T any](result *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return result, nil
}

// prepareToBind finds all the proofs and equalities that the candidates need, so that none is left pending.
func (p *pipeline) prepareToBind(ctx context.Context) error {
	if err := p.checkScope(); err != nil {
		return err
	}
	if err := p.proveCandidates(ctx); err != nil {
		return err
	}
	if err := p.equalizeSpecs(ctx, true); err != nil {
		return err
	}
	return p.attachFindings(ctx)
}

// updatePlan makes the candidates of an update.
type updatePlan struct {
	*usage
	p               *pipeline
	roots, versions []string
	// present has the meaning that each visited name will have after the update. broken has the names that
	// do not typecheck against the new versions.
	present map[string]syntax.Binding
	broken  map[string]bool
	// unnamed has, for each name that moves, the dependencies that changed on their own and that the
	// caller did not list. The move would pull their changes in too.
	unnamed map[string]map[string]bool
}

func (p *pipeline) newUpdatePlan() *updatePlan {
	return &updatePlan{usage: p.view.newUsage(), p: p, present: map[string]syntax.Binding{}, broken: map[string]bool{}, unnamed: map[string]map[string]bool{}}
}

// planUpdate returns a pipeline with the update's candidates. The caller closes its stage.
func (s *Session) planUpdate(ctx context.Context, refs []string, opts PutOptions) (*pipeline, *updatePlan, error) {
	refs, err := distinctRefs(refs, "definition")
	if err != nil {
		return nil, nil, err
	}
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, nil, err
	}
	plan := p.newUpdatePlan()
	for _, ref := range refs {
		ver, err := p.view.resolve(ref)
		if err != nil {
			return nil, nil, err
		} else if !ver.Current() {
			return nil, nil, fmt.Errorf("%.140s is not the version that %s holds now; see what has changed with diff, and name the present one", ref, ver.Name.Name)
		}
		if name := ver.Name; !slices.Contains(plan.roots, name.Name) {
			plan.roots, plan.versions = append(plan.roots, name.Name), append(plan.versions, fmt.Sprintf("%s@%d", name.Name, name.Binding.Revision))
		}
	}
	if err := plan.addDependents(ctx); err != nil {
		p.stage.Close()
		return nil, nil, err
	}
	return p, plan, nil
}

// addDependents adds a candidate for each dependent of the roots that pins an old version. It skips
// the names that present already has.
func (u *updatePlan) addDependents(ctx context.Context) error {
	names, err := u.withDependents(ctx, u.roots)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, settled := u.present[name]; settled {
			continue
		}
		if err := errors.Join(u.move(u.names[name]), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (u *updatePlan) move(name *ledger.Name) error {
	text, err := u.defs.ReadBinding(name)
	if err == nil {
		text, err = u.defs.Upgraded(text)
	}
	if err != nil {
		return err
	}
	u.present[name.Name] = text.Binding()
	versions, err := u.versionsFor(text)
	if len(versions) == 0 || err != nil {
		return err
	}
	if safe, err := u.defs.WithFormsKept(text, versions); err != nil {
		return err
	} else if safe != text {
		text = safe
		if versions, err = u.versionsFor(text); err != nil {
			return err
		}
	}
	next, err := u.defs.Repinned(text, versions)
	if fault, isFault := errors.AsType[*syntax.Error](err); isFault {
		u.broken[name.Name] = true
		reason := "it does not fit the new versions: " + fault.Error()
		u.p.add(&candidate{rejection: &rejection{name: name.Name, reason: reason, note: reason}})
		return nil
	} else if err != nil {
		return err
	}
	u.present[name.Name] = next.Binding()
	u.p.stage.Add(next.Hash, next.Def)
	u.p.add(&candidate{Text: next, kind: ledger.KindPut})
	return nil
}

// versionsFor returns the new version of each pin that is to move, by the word that text uses for it.
func (u *updatePlan) versionsFor(text *defs.Text) (map[string]syntax.Binding, error) {
	user, versions, unnamed := text.Naming.Name, map[string]syntax.Binding{}, map[string]bool{}
	pins, err := u.pinsOfBoundNames(user, text.Source.References())
	for _, pin := range pins {
		label := u.label(pin)
		now, followed := u.present[label]
		if u.broken[label] {
			u.broken[user] = true
			return nil, nil
		} else if !followed || now.Hash == pin.Hash && now.Datatypes.Equal(pin.Datatypes) {
			continue
		}
		versions[pin.Name] = now
		maps.Copy(unnamed, u.unnamed[label])
		if stale, err := u.isStale(pin); err != nil {
			return nil, err
		} else if stale && !slices.Contains(u.roots, label) {
			unnamed[label] = true
		}
	}
	u.unnamed[user] = unnamed
	return versions, err
}

// changedSpecs returns the candidates whose spec would change, among those whose names require separate authors.
func (u *updatePlan) changedSpecs() (changed []*candidate, err error) {
	for _, c := range u.p.candidates {
		if c.Text == nil || c.Func() == nil || !u.p.policy.For(c.Naming.Name).RequireSeparation {
			continue
		}
		old := u.names[c.Naming.Name].Binding
		held, err := core.Load[*core.Func](u.defs, old.Hash)
		if err != nil {
			return nil, err
		}
		if ledger.SpecID(held, old.Datatypes) != ledger.SpecID(c.Func(), c.Datatypes) {
			changed = append(changed, c)
		}
	}
	return changed, nil
}

func (u *updatePlan) isCallers(c *candidate) bool {
	acts, err := u.state.ActsFor(u.p.session.caller.Principal, u.names[c.Naming.Name].Binding.Spec.By)
	return acts && err == nil
}

// checkNamed fails if one of the caller's specs would take in a change that the caller did not list.
// An update counts as the author's consent, and they must not consent to a change that they have not
// seen.
func (u *updatePlan) checkNamed(context.Context) error {
	changed, err := u.changedSpecs()
	for _, c := range changed {
		if others := slices.Sorted(maps.Keys(u.unnamed[c.Naming.Name])); len(others) > 0 && u.isCallers(c) {
			return fmt.Errorf("your spec of %s would also take in changes to %s; look at them with diff, and name them in the update too", c.Naming.Name, strings.Join(others, ", "))
		}
	}
	return err
}

// findConsents finds, for each changed spec, a waiting update in which its author has already agreed to it.
func (u *updatePlan) findConsents(context.Context) error {
	var waiting []*ledger.Update
	for _, root := range u.roots {
		open, err := u.state.OpenUpdates(u.names[root])
		if waiting = append(waiting, open...); err != nil {
			return err
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	changed, err := u.changedSpecs()
	for _, c := range changed {
		spec := ledger.SpecID(c.Func(), c.Datatypes)
		if i := slices.IndexFunc(waiting, func(w *ledger.Update) bool { return u.state.Consents(w, u.names[c.Naming.Name], spec) }); i >= 0 {
			c.consent = waiting[i].Seq
		}
	}
	return err
}

var (
	errNotAll     = errors.New("not every dependent can move")
	errStoreMoved = errors.New("the store changed while the update was being checked, and nothing has moved; run it again")
)

// commit binds every candidate in one write, or returns errNotAll and writes nothing.
func (u *updatePlan) commit(ctx context.Context) (reports []Report, err error) {
	if len(u.p.candidates) == 0 && !slices.ContainsFunc(u.roots, func(root string) bool { return len(u.names[root].Updates) > 0 }) {
		return nil, nil
	}
	err = u.p.session.decide(ctx, func(b *batch) error {
		if err := u.checkUnmoved(b); err != nil {
			return err
		}
		reports, u.p.policy = nil, b.policy
		defer clear(u.p.blocked)
		for _, c := range u.p.candidates {
			decided, err := u.p.decideAll(b, []*candidate{c})
			if err != nil {
				return err
			} else if len(decided) > 0 && !decided[0].moves() && (!u.p.together || decided[0].Status != ledger.StatusAwaiting) {
				return errNotAll
			}
			reports = append(reports, decided...)
		}
		return u.closeWaiting(b)
	})
	if errors.Is(err, ledger.ErrNeedsScore) {
		err = errStoreMoved
	}
	return reports, err
}

// checkUnmoved keeps an update from undoing what was put while it was being tested.
func (u *updatePlan) checkUnmoved(b *batch) error {
	for name := range u.present {
		now, err := b.state.Name(name)
		if err != nil {
			return err
		}
		if now.Binding == nil || now.Binding.Revision != u.names[name].Binding.Revision {
			return errStoreMoved
		}
	}
	return nil
}

func (u *updatePlan) closeWaiting(b *batch) error {
	if u.p.together && slices.ContainsFunc(u.p.candidates, func(c *candidate) bool { return c.consent != 0 }) {
		return nil // The binds that follow the approval rest on them.
	}
	for _, root := range u.roots {
		if len(u.names[root].Updates) == 0 {
			continue
		}
		if _, err := b.add(ledger.Event{Entry: ledger.Entry{Kind: ledger.KindUpdate, Name: root, Note: "The authors of its dependents' specs have agreed."}}); err != nil {
			return err
		}
	}
	return nil
}

// wait journals the update as one proposal, with the caller's consent to their own specs.
func (u *updatePlan) wait(ctx context.Context, awaits []principal.Principal) (uint64, error) {
	changed, err := u.changedSpecs()
	if err := errors.Join(err, u.p.session.mayName(u.roots[0])); err != nil {
		return 0, err
	}
	update := ledger.Update{Names: u.versions, Awaits: awaits}
	for _, c := range changed {
		if u.isCallers(c) {
			update.Accepts = append(update.Accepts, ledger.Reference{Name: c.Naming.Name, Hash: ledger.SpecID(c.Func(), c.Datatypes)})
		}
	}
	payload, err := update.Payload()
	if err != nil {
		return 0, err
	}
	entry, err := u.p.session.write(ctx, ledger.Event{Payload: payload, Entry: ledger.Entry{Kind: ledger.KindUpdate, Name: u.roots[0],
		Note: "Its dependents wait for the authors of their specs."}})
	if err != nil {
		return 0, err
	}
	return entry.Seq, nil
}

// PlannedObject is the new version of a name, for a client that signs.
type PlannedObject struct {
	Name   string `json:"name"`
	Object []byte `json:"object"`
}

// PlanUpdate returns the canonical bytes that an update would put, and tests nothing.
func (s *Session) PlanUpdate(ctx context.Context, refs []string) (objects []PlannedObject, err error) {
	p, _, err := s.planUpdate(ctx, refs, PutOptions{DryRun: true})
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	for _, c := range p.candidates {
		if c.Text != nil {
			objects = append(objects, PlannedObject{c.Naming.Name, core.Encode(c.Def)})
		}
	}
	return objects, nil
}
