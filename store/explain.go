package store

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"oath/policy"
	"oath/policy/principal"
	"oath/store/internal/catalog"
	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/history"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// Explanation says what a definition promises, what the evidence for that is, and who wrote it. It is
// read from the journal alone, so any clone gives the same one.
type Explanation struct {
	Name        string           `json:"name"`
	Hash        core.Hash        `json:"hash"`
	Kind        ledger.DefKind   `json:"kind"`
	Bound       bool             `json:"bound"`
	Revision    uint64           `json:"revision,omitzero"`
	Level       ledger.Level     `json:"level"`
	Guarantee   string           `json:"guarantee"`
	Termination *total.Verdict   `json:"termination,omitzero"`
	Confinement string           `json:"confinement"`
	Properties  []HashedProperty `json:"properties"`
	// Strength is nil if the function has not been scored.
	Strength     *Strength            `json:"spec_strength"`
	Waivers      []Waiver             `json:"waivers"`
	Dependencies []Dependency         `json:"dependencies"`
	Rules        []policy.Requirement `json:"rules"`
	Provenance   Provenance           `json:"provenance"`
	Limitations  []string             `json:"limitations"`
	VersionHistory
}

// HashedProperty is a property with the hash that Find matches it by.
type HashedProperty struct {
	Property
	Hash core.Hash `json:"hash"`
}

// Strength is a mutation score. Score counts the mutants as the policy does.
type Strength struct {
	policy.Score
	Ratio     float64    `json:"score"`
	Indirect  bool       `json:"indirect,omitzero"`
	Survivors []Survivor `json:"survivors"`
}

// Waiver excuses a surviving mutant. Counts is false if the policy disregards it.
type Waiver struct {
	ledger.Waiver
	Counts bool `json:"counts"`
}

// A Dependency is a definition that another pins. Provenance says who wrote a spec and a body, and
// a Lineage how well the journal shows that for one of the two.
type (
	Dependency = describe.Dependency
	Provenance = describe.Provenance
	Lineage    = describe.Lineage
	Authorship = describe.Authorship
	Tier       = describe.Tier
)

// How far the journal shows that a spec and a body have different authors, lowest first, and
// whether an author's own signature shows a lineage.
const (
	Unattributed       = describe.Unattributed
	SamePrincipal      = describe.SamePrincipal
	DistinctPrincipals = describe.DistinctPrincipals
	DistinctKeys       = describe.DistinctKeys

	TierKeySigned = describe.TierKeySigned
	TierUnknown   = describe.TierUnknown
)

// Explain gathers the evidence on the definition that ref stands for.
func (v *View) Explain(ref string) (*Explanation, error) {
	ver, err := v.resolve(ref)
	if err != nil {
		return nil, err
	}
	return v.explain(ver)
}

func (v *View) explain(ver *history.Version) (*Explanation, error) {
	text, err := v.defs.Read(ver)
	if err != nil {
		return nil, err
	}
	inForce, err := v.Policy()
	if err != nil {
		return nil, err
	}
	st, rules := describe.Summarize(text, ver.Record.Verdicts), inForce.For(ver.Name.Name)
	e := &Explanation{
		Name: st.Name, Hash: st.Hash, Kind: st.Kind, Bound: ver.Current(), Level: st.Level, Guarantee: cmp.Or(st.Guarantee, string(st.Level)),
		Termination: st.Termination, Confinement: st.Confinement, Rules: rules.Describe(),
	}
	for i, prop := range st.Props {
		e.Properties = append(e.Properties, HashedProperty{prop, catalog.LawHash(text.Func().Props[i])})
	}
	binding, err := v.state.BindingOf(ver)
	if err != nil {
		return nil, err
	}
	e.Revision = binding.Revision
	authored, err := v.requestedBinding(ver, binding)
	if err != nil {
		return nil, err
	}
	if e.Provenance, err = v.provenance(authored, rules); err != nil {
		return nil, err
	}
	if e.Dependencies, err = v.dependencies(text); err != nil {
		return nil, err
	}
	if e.Strength, e.Waivers, err = v.strength(rules, ver, *binding); err != nil {
		return nil, err
	}
	if e.VersionHistory, err = v.versionHistory(ver, binding); err != nil {
		return nil, err
	}
	evidence := describe.Evidence{Summary: st, Verdicts: ver.Record.Verdicts, Bound: e.Bound, Revision: e.Revision,
		Imported: e.Imported != nil, Dependencies: e.Dependencies, Provenance: e.Provenance}
	if e.Strength != nil {
		evidence.Score = &e.Strength.Score
	}
	e.Limitations = evidence.Limitations()
	return e, nil
}

// requestedBinding returns the binding that a version would have if it got the approval or the proofs
// that it waits for. It finds that by applying its put again. For any other version it returns held.
func (v *View) requestedBinding(ver *history.Version, held *ledger.Binding) (_ *ledger.Binding, err error) {
	if held.Revision > 0 || ver.Current() {
		return held, nil
	}
	put := ver.Then
	if i := slices.IndexFunc(ver.Name.Requests, func(r ledger.Request) bool { return r.Hash == ver.Hash }); i >= 0 {
		if put, err = v.state.At(ver.Name.Requests[i].Seq); err != nil {
			return nil, err
		}
	} else if queued, err := v.state.Queued(put.Seq); !queued || err != nil {
		return held, err
	}
	before, err := put.Before()
	if err != nil {
		return nil, err
	}
	text, err := v.defs.ReadStep(put)
	if err != nil {
		return nil, err
	}
	event, err := ledger.EventOf(put.Entry, before.State, put.After.State)
	if err != nil {
		return nil, err
	}
	event.Def, event.Vocabulary, event.OldDatatypes = text.Def, text.Event(put.Kind).Vocabulary, v.defs.OldDatatypes
	if event.Restored, err = before.Restored(put.Entry); err != nil {
		return nil, err
	}
	inForce, err := v.store.policy.InForce(before.State)
	if err != nil {
		return nil, err
	}
	change, err := ledger.Apply(before.State, inForce, event)
	if err != nil {
		return nil, err
	}
	return change.Next, nil
}

func (v *View) provenance(binding *ledger.Binding, rules policy.Rules) (p Provenance, err error) {
	spec, body := binding.Spec.By, binding.Body.By
	p = Provenance{Author: binding.Bound.By.Name, SpecAuthor: spec.Name, BodyAuthor: body.Name}
	if owner := rules.Owner(); !owner.IsZero() {
		p.Owner = owner.Name
	} else if rules.Owned(binding.Owner) {
		p.Owner = binding.Owner.Name
	}
	if p.SpecLineage, err = v.lineage(binding.Spec); err != nil {
		return p, err
	}
	if p.BodyLineage, err = v.lineage(binding.Body); err != nil {
		return p, err
	}
	parties, err := v.state.Parties(spec, body)
	switch {
	case err != nil:
		return p, err
	case !spec.Attributed() || !body.Attributed():
		p.Authorship = Unattributed
	case !parties.Distinct(spec, body):
		p.Authorship = SamePrincipal
	case p.SpecLineage.Tier == TierKeySigned && p.BodyLineage.Tier == TierKeySigned:
		p.Authorship = DistinctKeys
	default:
		p.Authorship = DistinctPrincipals
	}
	return p, nil
}

// lineage reads the establishing entry and verifies its envelope again.
func (v *View) lineage(established ledger.Lineage) (Lineage, error) {
	lineage := Lineage{Tier: TierUnknown, Seq: established.Seq, Principal: established.By.Name, Auth: established.By.Auth}
	if established.Seq == 0 {
		lineage.Reason = "this object has never held the name"
		return lineage, nil
	}
	past, err := v.state.At(established.Seq)
	if err != nil {
		return lineage, err
	}
	switch key, err := past.SignedBy(); {
	case errors.Is(err, ledger.ErrNoEnvelope):
		lineage.Reason = "that entry holds no signature by its author, so there is only the store's word for who wrote it"
	case err != nil || past.By != established.By:
		lineage.Reason = "that entry holds a signature, but not a valid one by its author for this change"
	default:
		lineage.Tier, lineage.Key = TierKeySigned, key
	}
	return lineage, nil
}

func (v *View) dependencies(text *defs.Text) (deps []Dependency, err error) {
	for _, written := range v.defs.Deps(text) {
		dep, err := v.dependencyNamed(written.Name, written.Hash)
		if err != nil {
			return nil, err
		}
		if !dep.Superseded && len(written.Datatypes) > 0 {
			now, _, err := v.defs.Lookup(dep.Name)
			if err != nil {
				return nil, err
			}
			dep.Superseded = now.ID() != written.ID()
		}
		deps = append(deps, dep)
	}
	slices.SortStableFunc(deps, func(a, b Dependency) int { return strings.Compare(a.Name, b.Name) })
	return deps, nil
}

func (v *View) strength(rules policy.Rules, ver *history.Version, binding ledger.Binding) (*Strength, []Waiver, error) {
	if ver.Record.Verdicts == nil || ver.Record.Verdicts.Score == nil {
		return nil, nil, nil
	}
	if binding.Body.Seq == 0 {
		binding.Body.By = ver.Then.By
		// An object that was never bound has no lineage, so its spec's author is whoever proposed it.
		open, err := v.state.OpenProposals(ver.Name)
		if err != nil {
			return nil, nil, err
		}
		def, err := v.state.Decoded(ver.Hash)
		if err != nil {
			return nil, nil, err
		}
		if f, isFunc := def.(*core.Func); isFunc {
			spec := core.HashOf(f.Spec())
			if i := slices.IndexFunc(open, func(p ledger.Proposal) bool { return p.Hash == spec }); i >= 0 {
				binding.Spec = open[i].Lineage
			}
		}
	}
	counted, err := v.state.CountedWaivers(rules, ver.Name, &binding, ver.Record)
	var waivers []Waiver
	for _, waiver := range ver.Record.Waivers {
		if binding.HasWaiver(ver.Name.Name, waiver) {
			waivers = append(waivers, Waiver{waiver, counted[waiver.Mutant].Seq == waiver.Seq})
		}
	}
	score := ver.Record.Verdicts.Score
	strength := &Strength{Score: score.Tally(counted), Indirect: score.Indirect, Survivors: survivorsOf(score)}
	strength.Ratio = strength.Share()
	return strength, waivers, err
}

func (v *View) dependencyNamed(name string, h core.Hash) (Dependency, error) {
	record, err := v.state.Record(h)
	if err != nil {
		return Dependency{}, err
	}
	now, _, err := v.defs.Lookup(name)
	return Dependency{Name: name, Hash: h, Kind: record.Kind, Level: record.Verdicts.Level(), Superseded: now.Hash != h}, err
}

// VersionHistory says how a version came to its name, and who has signed for it besides its authors.
type VersionHistory struct {
	// Approvals are the entries that approved the move, each signed by its key.
	Approvals []ledger.Lineage `json:"approvals,omitempty"`
	// Formerly lists the names that it was renamed from, oldest first.
	Formerly []ledger.FormerName `json:"formerly,omitempty"`
	// RestoredBy is the entry of the revert that brought it back.
	RestoredBy  *ledger.Lineage   `json:"restored,omitzero"`
	Imported    *ImportedFrom     `json:"imported,omitzero"`
	Deprecated  *Deprecation      `json:"deprecated,omitzero"`
	Compromised []CompromisedPart `json:"compromised,omitempty"`
}

// ImportedFrom is the entry in which another store bound this version. Its signatures have been checked.
type ImportedFrom struct {
	Store    string              `json:"store"`
	StoreKey principal.Key       `json:"store_key"`
	Seq      uint64              `json:"seq"`
	Time     time.Time           `json:"time"`
	Name     string              `json:"name"`
	By       principal.Principal `json:"by"`
	// AuthorSigned says that By's own envelope states the move.
	AuthorSigned bool `json:"author_signed,omitzero"`
}

func (v *View) versionHistory(ver *history.Version, binding *ledger.Binding) (c VersionHistory, err error) {
	c = VersionHistory{Approvals: binding.Approvals, Formerly: binding.Formerly, Deprecated: deprecationOf(ver.Name)}
	if c.Compromised, err = v.state.CompromisedParts(ver, binding); err != nil || binding.Bound.Seq == 0 {
		return c, err
	}
	if bound, err := v.state.At(binding.Bound.Seq); err != nil {
		return c, err
	} else if bound.Restores != 0 {
		c.RestoredBy = &binding.Bound
	}
	if binding.Imported == 0 {
		return c, nil
	}
	commit, err := v.state.Provenance(binding.Imported)
	if err != nil {
		return c, err
	}
	from, err := ledger.OpenProvenance(commit, ver.Hash)
	if err == nil {
		c.Imported = &ImportedFrom{from.Journal.Store, principal.Key(from.Journal.Key), from.Seq, from.Time, from.Name, from.By, from.Envelope != nil}
	}
	return c, err
}
