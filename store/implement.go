package store

// This file gives bodies to specs: to one, or to all those of a module.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/store/internal/analysis"
	"oath/store/internal/defs"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Implement submits definitions that have no properties, and attaches to each the properties of its
// name's spec. The source may also define datatypes and helpers that they use. proposal is the hash of
// the proposal to implement, or "" if there is no choice to make.
func (s *Session) Implement(ctx context.Context, sub Submission, proposal string) ([]Report, error) {
	return s.implement(ctx, sub, &module{proposal: proposal})
}

// ImplementFor is like Implement, but for each name it chooses the open proposal by proposer, if there is one.
func (s *Session) ImplementFor(ctx context.Context, sub Submission, proposer string) ([]Report, error) {
	return s.implement(ctx, sub, &module{proposer: proposer})
}

// module is the state of one implementation, as its forms are read.
type module struct {
	proposal, proposer string
	// chosen says that some name had the proposal that was asked for. missed is the error for the first
	// name that did not, and is reported only if none did.
	chosen bool
	missed error
	// implemented has each function so far, under its name and the hash of the proposal that it fills.
	implemented map[ledger.Reference]syntax.Binding
	// unused names the forms that have no spec, and that no later form has used yet.
	unused []string
}

func (s *Session) implement(ctx context.Context, sub Submission, m *module) ([]Report, error) {
	m.implemented = map[ledger.Reference]syntax.Binding{}
	return s.submitSource(ctx, sub, defs.WithBody, m.prepare, func() error {
		if !m.chosen && m.missed != nil {
			return m.missed
		} else if len(m.unused) > 0 {
			return fmt.Errorf("%s has no spec to implement: no properties are bound or proposed, and nothing below it uses it", m.unused[0])
		}
		return nil
	})
}

func (m *module) prepare(view *View, def *syntax.Definition) (*candidate, error) {
	m.unused = slices.DeleteFunc(m.unused, func(name string) bool {
		return slices.ContainsFunc(def.Uses, func(use syntax.Binding) bool { return use.Name == name })
	})
	record, err := view.state.Name(def.Naming.Name)
	if err != nil {
		return nil, err
	}
	open, err := view.state.OpenProposals(record)
	if err != nil {
		return nil, err
	}
	body, isFunc := def.Def.(*core.Func)
	if len(open) == 0 && (record.Binding == nil || !hasSpec(record.Binding)) {
		if isFunc || len(m.implemented) == 0 && record.Binding == nil {
			m.unused = append(m.unused, def.Naming.Name)
		}
		return view.asWritten(def)
	}
	if !isFunc || len(body.Stated()) > 0 || body.Unguarded() != body {
		return nil, &faultError{"implement takes a defn with no properties or contracts, and attaches those of the spec; use put for anything else"}
	}
	proposal, err := m.choose(view, record, open)
	if err != nil {
		return nil, err
	}
	c, err := m.attach(view, def, record, proposal)
	if err != nil {
		return nil, err
	}
	for _, spec := range []core.Hash{core.HashOf(c.Func().Spec()), proposal.Hash} {
		m.implemented[ledger.Reference{Name: record.Name, Hash: spec}] = c.Binding()
	}
	return c, nil
}

// hasSpec reports whether an author gave the binding a property.
func hasSpec(b *ledger.Binding) bool { return len(b.Props) > 0 && b.Props[0] != syntax.ReturnsProp }

// choose returns the proposal whose properties the implementation must satisfy. Its Seq is 0 if the
// properties are those of the name's present binding.
func (m *module) choose(view *View, record *ledger.Name, open []ledger.Proposal) (ledger.Proposal, error) {
	choices := make([]string, len(open))
	for i, p := range open {
		choices[i] = fmt.Sprintf("%s by %s", p.Hash.Short(), p.By)
	}
	var missed error
	if asked := cmp.Or(m.proposal, m.proposer); asked != "" {
		prefix := ledger.HashPrefix(m.proposal)
		matching := slices.DeleteFunc(slices.Clone(open), func(p ledger.Proposal) bool {
			return (prefix == "" || !strings.HasPrefix(p.Hash.String(), prefix)) && p.By.Party() != m.proposer
		})
		if slices.ContainsFunc(matching, func(p ledger.Proposal) bool { return p.Hash != matching[0].Hash }) {
			return ledger.Proposal{}, fmt.Errorf("%.80s fits several proposals for %s; name one by its hash: %s", asked, record.Name, strings.Join(choices, "; "))
		} else if len(matching) > 0 {
			// The earliest counts: a later one of the same hash may mean the opposite, with other datatypes.
			m.chosen = true
			return matching[0], nil
		}
		missed = fmt.Errorf("%s has no open proposal %.80q; it has %q", record.Name, asked, choices)
		m.missed = cmp.Or(m.missed, missed)
	}
	if record.Binding != nil && hasSpec(record.Binding) {
		return ledger.Proposal{Hash: record.Binding.Proposal}, nil
	}
	next, err := view.nextPolicy()
	if err := cmp.Or(err, missed); err != nil {
		return ledger.Proposal{}, err
	}
	if len(open) > 1 || record.Binding != nil || next.Policy.For(record.Name).Owned(record.FirstBinder()) {
		return ledger.Proposal{}, fmt.Errorf("name the proposal for %s that you accept, by its hash or its proposer: %s", record.Name, strings.Join(choices, "; "))
	}
	return open[0], nil
}

func (m *module) attach(view *View, def *syntax.Definition, record *ledger.Name, proposal ledger.Proposal) (*candidate, error) {
	spec, comment, err := view.specText(record, proposal.Seq)
	if err != nil {
		return nil, err
	}
	if !analysis.SameSignature(def.Written.(*core.Func), spec.WrittenFunc()) {
		return nil, &faultError{"the signature is not that of the spec, which is " + view.defs.Signature(spec)}
	}
	c, helpers := &candidate{kind: ledger.KindPut, attached: spec.Hash}, map[string]syntax.Binding{}
	for _, helper := range proposal.Helpers {
		if helpers[helper.Name], err = m.helper(view, helper); err != nil {
			return nil, err
		}
	}
	if c.Text, err = view.defs.Joined(def, spec, comment, helpers); errors.Is(err, syntax.ErrFewParams) {
		return nil, &faultError{err.Error()}
	} else if err != nil {
		return nil, err
	}
	c.filled, _ = syntax.Moves(spec.Func().Spec(), c.Func().Spec())
	c.attachedSource, err = view.defs.SpecNow(spec)
	return c, err
}

// specText returns the spec that entry seq proposed, or the name's binding if seq is 0. It also
// returns the comment that the spec's author wrote above it.
func (v *View) specText(record *ledger.Name, seq uint64) (spec *defs.Text, comment string, err error) {
	if seq != 0 {
		if spec, err = v.defs.ReadEntry(seq); err != nil {
			return nil, "", err
		}
		return spec, spec.Comment(), nil
	}
	spec, specErr := v.defs.ReadBinding(record)
	origin, originErr := v.state.At(record.Binding.Spec.Seq)
	if err := errors.Join(specErr, originErr); err != nil {
		return nil, "", err
	}
	commented := spec
	// The author of the body may have put the name again since, with another comment.
	if bound := record.Binding; origin.Kind == ledger.KindPropose || origin.HasSource() && !bound.Body.By.ActsFor(bound.Spec.By) {
		if commented, err = v.defs.ReadStep(origin); err != nil {
			return nil, "", err
		}
	}
	return spec, commented.Comment(), nil
}

// helper returns the implementation of a spec that a proposal mentions.
func (m *module) helper(view *View, helper ledger.Reference) (syntax.Binding, error) {
	if found, inModule := m.implemented[helper]; inModule {
		return found, nil
	}
	record, err := view.state.Name(helper.Name)
	if err != nil {
		return syntax.Binding{}, err
	}
	if record.Binding != nil {
		if fills, err := view.state.Implements(record.Binding, helper.Hash); err != nil {
			return syntax.Binding{}, err
		} else if fills {
			return view.defs.MeaningOf(record)
		}
	}
	return syntax.Binding{}, &faultError{fmt.Sprintf("its spec mentions %s as proposed in %s, which is not bound; implement that first, or above it in this file", helper.Name, helper.Hash.Short())}
}
