package store

import (
	"context"
	"fmt"
	"strconv"

	"oath/store/internal/history"
	"oath/store/ledger"
)

// Revert puts an earlier version of a name again, under today's policy. The version keeps its original
// authors if the caller is allowed to restore them. If version is "", it takes the one before the
// present one.
func (s *Session) Revert(ctx context.Context, name, version string, opts PutOptions) ([]Report, error) {
	p, err := s.newPipeline(opts)
	if err != nil {
		return nil, err
	}
	defer p.stage.Close()
	past, err := p.view.earlier(name, version)
	if err != nil {
		return nil, err
	}
	text, err := p.view.defs.ReadStep(past)
	if err != nil {
		return nil, err
	}
	restored, err := p.view.state.Restored(&ledger.Entry{Name: name, Restores: past.Seq})
	if err != nil {
		return nil, err
	}
	p.add(&candidate{Text: text, kind: ledger.KindPut, restores: past.Seq, restored: restored})
	return p.finishSource(ctx)
}

// PastVersion is one of a name's versions: by its revision, or else by the start of its hash.
type PastVersion struct {
	Revision uint64
	Prefix   string
}

// ParsePastVersion reads which version of a name is meant, given the name's present revision. The text
// is the number of a revision, the start of a hash, or "" for the previous version. It is never read
// as a name, since someone else could bind that name to mislead a revert.
func ParsePastVersion(text string, now uint64) (PastVersion, error) {
	number, notNumber := strconv.ParseUint(text, 10, 64)
	switch prefix := ledger.HashPrefix(text); {
	case text == "":
		return PastVersion{Revision: max(now, 1) - 1}, nil
	case notNumber == nil && (number <= now || prefix == ""):
		return PastVersion{Revision: number}, nil
	case prefix != "":
		return PastVersion{Prefix: prefix}, nil
	}
	return PastVersion{}, fmt.Errorf("%.80q is neither the number of a revision nor the start of a hash", text)
}

// earlier finds the entry that last bound name to a version, which ParsePastVersion reads.
func (v *View) earlier(name, text string) (*history.Step, error) {
	record, err := v.state.Name(name)
	if err != nil {
		return nil, err
	}
	_, revision := record.Head()
	if revision == 0 {
		return nil, v.unbound(record)
	} else if text == "" && revision == 1 {
		return nil, fmt.Errorf("%s has had only one version", name)
	}
	asked, err := ParsePastVersion(text, revision)
	if err != nil {
		return nil, err
	}
	if text == "" { // The revision before may be one in which the name held nothing.
		past, err := v.state.Latest(name, func(e *ledger.Entry) bool { return e.Revises() && e.Revision+1 < revision })
		if past != nil || err != nil {
			return past, err
		}
	}
	if asked.Prefix == "" {
		return v.state.Revised(name, asked.Revision)
	}
	wanted, err := v.state.CompleteHash(asked.Prefix)
	if err != nil {
		return nil, err
	}
	past, err := v.state.Latest(name, func(e *ledger.Entry) bool { return e.Revises() && e.Object == wanted })
	if past == nil && err == nil {
		err = fmt.Errorf("%s has never held %s", name, asked.Prefix)
	}
	return past, err
}
