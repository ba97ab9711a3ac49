package analysis

import (
	"errors"
	"slices"

	"oath/policy/principal"
	"oath/store/internal/defs"
	"oath/store/internal/verify/logic"
	"oath/store/internal/verify/search"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// This file chooses the standalone lemmas that a proof may use.

// LemmasFor returns the search.Options.Lemmas for proofs that author asks for. The search prefers
// lemmas that are marked Own, so that strangers cannot crowd out the useful ones. A lemma is Own if it
// was put by author, or by the first author of the function being proven or of the function that it
// mentions. staged, if not nil, adds lemmas that are not stored yet.
func LemmasFor(in *defs.Reader, author principal.Principal, staged func(h, f core.Hash) []search.Offer) func(core.Hash) (search.Lemmas, error) {
	indexes := map[core.Hash][]ledger.IndexedLemma{}
	return func(h core.Hash) (search.Lemmas, error) {
		return search.Select(in, h, func(f core.Hash) (offers []search.Offer, err error) {
			listed, known := indexes[f]
			if !known {
				listed, err = in.State.Lemmas(f)
				indexes[f] = listed
			}
			if staged != nil {
				offers = staged(h, f)
			}
			if len(listed) == 0 {
				return offers, err
			}
			owner, ownerErr := firstAuthor(in, h)
			mentioned, err := firstAuthor(in, f)
			for i := 0; i < len(listed) && ownerErr == nil && err == nil; i++ {
				offers, err = offer(in, offers, listed[i], author, owner, mentioned)
			}
			return offers, errors.Join(ownerErr, err)
		})
	}
}

func firstAuthor(in *defs.Reader, h core.Hash) (by principal.Principal, err error) {
	record, err := in.State.Object(h)
	if record == nil { // It is only staged.
		return by, err
	}
	first, err := in.State.At(record.Seq)
	if err != nil {
		return by, err
	}
	return first.By, nil
}

// offer adds a lemma to offers, unless it is falsified.
func offer(in *defs.Reader, offers []search.Offer, l ledger.IndexedLemma, author, owner, mentioned principal.Principal) ([]search.Offer, error) {
	record, err := in.State.Record(l.Hash)
	if err != nil || record.Verdicts.Weakest() == ledger.Falsified {
		return offers, err
	}
	by := func(p principal.Principal) bool { return p.ActsFor(l.By) || l.By.ActsFor(p) }
	direct := by(author) || by(owner)
	return append(offers, search.Offer{Hash: l.Hash, Order: record.Seq, Home: l.Home, Own: direct || by(mentioned), Direct: direct,
		Proven: record.Verdicts.Weakest() == ledger.Proven}), nil
}

// WithCited visits the roots, their dependencies, and every lemma that a verdict on any of those
// relies on. It visits each definition after its dependencies.
func WithCited(in *defs.Reader, roots []core.Hash, visit func(core.Hash, core.Def, []ledger.Evidence)) error {
	seen := map[core.Hash]bool{}
	for len(roots) > 0 {
		var cited []core.Hash
		err := logic.Dependencies(in, roots, func(h core.Hash, def core.Def) error {
			if seen[h] {
				return nil
			}
			seen[h] = true
			record, err := in.State.Record(h)
			if err != nil {
				return err
			} else if record.Verdicts != nil && !record.Verdicts.Returns.IsZero() {
				cited = append(cited, record.Verdicts.Returns)
			}
			proofs, err := in.State.Proofs(h, def)
			for _, evidence := range proofs {
				cited = append(cited, evidence.Cited()...)
			}
			visit(h, def, proofs)
			return err
		})
		if err != nil {
			return err
		}
		roots = slices.DeleteFunc(cited, func(h core.Hash) bool { return seen[h] })
	}
	return nil
}
