package store

// This file renames, unbinds and deprecates names.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/policy/principal"
	"oath/store/ledger"
)

// Deprecation advises against new uses of a name.
type Deprecation struct {
	Reason string              `json:"reason"`
	By     principal.Principal `json:"by"`
	Seq    uint64              `json:"seq"`
}

func deprecationOf(name *ledger.Name) *Deprecation {
	if d := name.Deprecated; d != nil {
		return &Deprecation{d.Reason, d.By, d.Seq}
	}
	return nil
}

// cleanReason makes a person's reason safe to journal and to show.
func cleanReason(reason string) (string, error) {
	if reason = plaintext.Line(strings.TrimSpace(reason)); len(reason) > maxReasonBytes {
		return "", fmt.Errorf("the reason has %d bytes, and the limit is %d", len(reason), maxReasonBytes)
	}
	return reason, nil
}

// boundName returns the record of a name that the caller may write, and that holds something.
func (s *Session) boundName(view *View, name string) (*ledger.Name, error) {
	record, err := view.state.Name(name)
	if err == nil && record.Binding == nil {
		err = view.unbound(record)
	}
	return record, cmp.Or(err, s.mayName(name))
}

// Deprecate records advice against using a name, and changes nothing else. An empty reason removes the advice.
func (s *Session) Deprecate(ctx context.Context, name, reason string) (seq uint64, err error) {
	view, err := s.writableView()
	if err == nil {
		_, err = s.boundName(view, name)
	}
	reason, reasonErr := cleanReason(reason)
	if err := cmp.Or(err, reasonErr); err != nil {
		return 0, err
	}
	entry, err := s.write(ctx, ledger.Event{Entry: ledger.Entry{Kind: ledger.KindDeprecate, Name: name, Note: reason}})
	if err != nil {
		return 0, err
	}
	return entry.Seq, nil
}

// Unbind makes a name hold nothing, if the policy allows. Definitions that use it keep the version
// that they pin. The name keeps its owner, its authors and its count of revisions.
func (s *Session) Unbind(ctx context.Context, name string) (report Report, err error) {
	view, err := s.writableView()
	if err == nil {
		_, err = s.boundName(view, name)
	}
	if err != nil {
		return report, err
	}
	err = s.decide(ctx, func(b *batch) (err error) {
		report, err = b.unbind(ledger.Event{Entry: ledger.Entry{Name: name}})
		return err
	})
	return report, err
}

func (b *batch) unbind(event ledger.Event) (Report, error) {
	event.Kind = ledger.KindUnbind
	change, err := b.apply(event)
	if err != nil {
		return Report{}, err
	}
	reasons := make([]string, len(change.Failures))
	for i, failure := range change.Failures {
		reasons[i] = failure.String()
	}
	change.Note = strings.Join(reasons, "\n")
	return unbindReport(&change.Entry), b.keep(change)
}

func unbindReport(e *ledger.Entry) Report {
	report := Report{Status: e.Status, Summary: Summary{Name: e.Name, Hash: e.Parent}, Seq: e.Seq, Grounds: e.Grounds, Unbinds: true, RenamedTo: e.To}
	if e.Status == ledger.StatusBlocked {
		report.Error = e.Note
	}
	return report
}

// Rename moves a definition to the free name to, with its authors and its owner, and unbinds from. The
// rules of both names apply. If either blocks the rename, nothing is recorded.
func (s *Session) Rename(ctx context.Context, from, to string, opts PutOptions) (reports []Report, err error) {
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	if err := p.addRenamed(from, to); err != nil {
		return nil, err
	}
	if err := p.prepareToBind(ctx); err != nil {
		return nil, err
	}
	both := func(b *batch) (err error) {
		p.policy = b.policy
		defer clear(p.blocked)
		if reports, err = p.decideAll(b, p.candidates); err != nil {
			return err
		} else if put := &reports[0]; !put.moves() && put.Status != ledger.StatusAwaiting {
			p.blockUnproven(put)
			return errNotAll
		} else if put.Status == ledger.StatusAwaiting && !p.together {
			return errNeedsTogether
		}
		unbound, err := b.unbind(ledger.Event{Entry: ledger.Entry{Name: from, To: to, Together: b.together}})
		if reports = append(reports, unbound); err == nil && unbound.Status == ledger.StatusBlocked {
			reports, err = reports[1:], errNotAll
		} else if err == nil && unbound.Status == ledger.StatusAwaiting && !p.together {
			err = errNeedsTogether
		}
		return err
	}
	if err = s.decide(ctx, both); errors.Is(err, errNeedsTogether) {
		p.together = true
		err = s.decide(ctx, both)
	}
	if errors.Is(err, errNotAll) {
		reports[0].Seq = 0
		return reports, nil
	} else if err != nil {
		return nil, err
	}
	return reports, nil
}

var errNeedsTogether = errors.New("the moves must await approval as one")

func (p *pipeline) addRenamed(from, to string) error {
	old, err := p.session.boundName(p.view, from)
	if err := cmp.Or(err, ledger.CheckName(to)); err != nil {
		return err
	}
	if target, err := p.view.state.Name(to); err != nil {
		return err
	} else if target.Binding != nil {
		return fmt.Errorf("%s is bound already; choose a free name, or unbind that one first", to)
	}
	text, err := p.view.defs.ReadBinding(old)
	if err == nil {
		text, err = p.view.defs.Renamed(text, to)
	}
	if err == nil {
		p.add(&candidate{Text: text, kind: ledger.KindPut, from: from})
	}
	return err
}

// deprecatedIn returns the deprecated names that some source uses.
func deprecatedIn(state ledger.State, source ledger.Source) (uses []DeprecatedUse, err error) {
	for _, pin := range source.Pins {
		name, err := state.Name(pin.Label())
		if err != nil {
			return nil, err
		}
		if d := name.Deprecated; d != nil && !slices.Contains(uses, DeprecatedUse{name.Name, d.Reason}) {
			uses = append(uses, DeprecatedUse{name.Name, d.Reason})
		}
	}
	return uses, nil
}

// DeprecatedUse is a deprecated name that a definition uses.
type DeprecatedUse struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}
