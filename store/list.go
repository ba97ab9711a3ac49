package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/store/internal/catalog"
	"oath/store/internal/verify/total"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/ledger"
)

// Listed is one line of a listing.
type Listed struct {
	Name        string         `json:"name"`
	Hash        core.Hash      `json:"hash"`
	Kind        ledger.DefKind `json:"kind"`
	Alias       bool           `json:"alias,omitzero"`
	Level       ledger.Level   `json:"level"`
	Termination *total.Verdict `json:"termination,omitzero"`
	Revision    uint64         `json:"revision,omitzero"`
	// Vacuous counts the vacuous properties of a bound function. Unscoped says
	// that it was analysed by a release that did not look for them.
	Vacuous  int  `json:"vacuous,omitzero"`
	Unscoped bool `json:"unscoped,omitzero"`
	// Obsolete says that a property reads as tested because its proof no longer counts.
	Obsolete bool `json:"obsolete_proof,omitzero"`
	// Entry is the journal entry that submitted a blocked, pending or proposed object.
	Entry *Event `json:"entry,omitzero"`
	// Update is set where the proposal is to move the name's dependents.
	Update *WaitingUpdate `json:"update,omitzero"`
	// Stale lists the versions that it pins, and that their names no longer hold.
	Stale []Version `json:"stale,omitempty"`
	// Missing counts the approvals that a move which awaits them still lacks.
	Missing     *int              `json:"missing_approvals,omitzero"`
	Deprecated  *Deprecation      `json:"deprecated,omitzero"`
	Compromised []CompromisedPart `json:"compromised,omitempty"`
}

// Listing says what to list.
type Listing string

// The listings. Blocked has each name's latest submission, if that was blocked.
const (
	Bound     Listing = ""
	Blocked   Listing = "blocked"
	Pending   Listing = "pending"
	Proposals Listing = "proposals"
	Stale     Listing = "stale"
	// Awaiting has the moves that await approval, and Compromised the names that a compromised key wrote part of.
	Awaiting    Listing = "awaiting"
	Compromised Listing = "compromised"
)

// ListQuery selects names. Its zero value selects all that are bound.
type ListQuery struct {
	Listing Listing
	// Contains keeps the names that hold this text, in any case and Unicode form.
	Contains string
	Level    ledger.Level
	// Brief leaves out the helpers and laws of the standard library.
	Brief bool
	// Limit, if not 0, ends the page after that many names, counted from the one after After.
	Limit int
	After string
}

// List returns the lines of a listing, sorted by name, and the After of the next
// page, which is "" if there is none.
func (v *View) List(ctx context.Context, q ListQuery) (items []Listed, next string, err error) {
	rows, err := v.store.catalog.Rows(ctx, v.state)
	if err != nil {
		return nil, "", err
	}
	linesOf, err := v.listing(ctx, q.Listing)
	if err != nil {
		return nil, "", err
	}
	items, contains := []Listed{}, plaintext.Fold(q.Contains)
	for _, r := range catalog.After(rows, q.After) {
		if contains != "" && !strings.Contains(plaintext.Fold(r.Name), contains) || q.Brief && prelude.IsInner(r.Name, r.Hash) {
			continue
		}
		lines, err := linesOf(r)
		if err != nil {
			return nil, "", err
		}
		lines = slices.DeleteFunc(lines, func(line Listed) bool { return q.Level != "" && line.Level != q.Level })
		if len(lines) > 0 && q.Limit > 0 && len(items) >= q.Limit {
			return items, items[len(items)-1].Name, nil
		}
		items = append(items, lines...)
	}
	return items, "", nil
}

// listing returns the function that gives a name's lines in a listing.
func (v *View) listing(ctx context.Context, listing Listing) (func(*catalog.Row) ([]Listed, error), error) {
	switch listing {
	case Bound, Compromised:
		annotated, err := v.lineMaker()
		return func(r *catalog.Row) ([]Listed, error) {
			if !r.Bound() {
				return nil, nil
			}
			line, err := annotated(r)
			if listing == Compromised && len(line.Compromised) == 0 {
				return nil, err
			}
			return []Listed{line}, err
		}, err
	case Awaiting:
		byName, err := v.awaitingLines(ctx)
		return func(r *catalog.Row) ([]Listed, error) { return byName[r.Name], nil }, err
	case Blocked:
		return func(r *catalog.Row) ([]Listed, error) {
			if r.Attempt == 0 || r.Attempt > v.Checkpoint().Seq {
				return nil, nil
			}
			lines, err := v.submissions(r.Attempt)
			return slices.DeleteFunc(lines, func(line Listed) bool { return line.Entry.Status != ledger.StatusBlocked }), err
		}, nil
	case Pending:
		byName, err := v.state.QueueByName()
		return func(r *catalog.Row) ([]Listed, error) { return v.submissions(byName[r.Name]...) }, err
	case Proposals:
		return v.proposalLines, nil
	case Stale:
		u := v.newUsage()
		return func(r *catalog.Row) (_ []Listed, err error) {
			line := listed(r)
			if line.Stale, err = u.stalePins(r.Name); len(line.Stale) == 0 {
				return nil, err
			}
			return []Listed{line}, nil
		}, nil
	}
	return nil, fmt.Errorf("unknown listing %.40q: use %s, %s, %s, %s, %s or %s", listing, Blocked, Pending, Awaiting, Proposals, Stale, Compromised)
}

func listed(r *catalog.Row) Listed {
	line := Listed{Name: r.Name, Hash: r.Hash, Kind: r.Kind, Alias: r.Alias, Level: r.Level, Revision: r.Revision, Vacuous: r.Vacuous, Unscoped: r.Unscoped, Obsolete: r.Obsolete}
	if r.Kind == ledger.Func {
		line.Termination = &r.Termination
	}
	return line
}

func (v *View) proposalLines(r *catalog.Row) ([]Listed, error) {
	if !r.Proposed {
		return nil, nil
	}
	name, err := v.state.Name(r.Name)
	if err != nil {
		return nil, err
	}
	open, err := v.state.OpenProposals(name)
	if err != nil {
		return nil, err
	}
	seqs := make([]uint64, len(open))
	for i, proposal := range open {
		seqs[i] = proposal.Seq
	}
	lines, err := v.submissions(seqs...)
	updates, updatesErr := v.waitingUpdates(name)
	for i := range updates {
		lines = append(lines, listed(r))
		lines[len(lines)-1].Update = &updates[i]
	}
	return lines, errors.Join(err, updatesErr)
}

func (v *View) submissions(seqs ...uint64) (lines []Listed, err error) {
	for _, seq := range seqs {
		past, err := v.state.At(seq)
		if err != nil {
			return nil, err
		}
		record, err := v.state.Record(past.Object)
		if err != nil {
			return nil, err
		}
		line := Listed{Name: past.Name, Hash: past.Object, Kind: record.Kind, Level: record.Verdicts.Level(), Entry: new(eventOf(past.Entry))}
		if record.Verdicts != nil {
			line.Termination = &record.Verdicts.Termination
		}
		lines = append(lines, line)
	}
	return lines, nil
}

// CountLevels counts the bound functions at each level, and the bound datatypes.
func (v *View) CountLevels(ctx context.Context) (functions map[ledger.Level]int, datatypes int, err error) {
	rows, err := v.store.catalog.Bound(ctx, v.state)
	functions = map[ledger.Level]int{}
	for _, r := range rows {
		if r.Kind == ledger.Data {
			datatypes++
		} else {
			functions[r.Level]++
		}
	}
	return functions, datatypes, err
}

// lineMaker returns a function that makes the line of a bound name. It adds what the catalog does not
// hold: the reason for a deprecation, and the compromised parts.
func (v *View) lineMaker() (func(*catalog.Row) (Listed, error), error) {
	marked, err := v.state.AnyCompromised()
	return func(r *catalog.Row) (Listed, error) {
		line := listed(r)
		if !marked && !r.Deprecated {
			return line, nil
		}
		name, err := v.state.Name(r.Name)
		if err != nil || name.Binding == nil {
			return line, err
		}
		ver, err := v.state.Held(name)
		if line.Deprecated = deprecationOf(name); err == nil {
			line.Compromised, err = v.state.CompromisedParts(ver, name.Binding)
		}
		return line, err
	}, err
}
