package web

import (
	"context"
	"net/http"
	"slices"

	"oath/store"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

const (
	maxGraphNodes = 24
	maxMutants    = 50
	maxCallers    = 50
	// maxHighlighted bounds the source that gets markup for each token.
	maxHighlighted = 128 << 10
)

type definition struct {
	*profile
	Code     []span
	Timeline timeline
	// Drawing is nil if there are no dependencies.
	Drawing *drawing
	// Mutants are the first of the survivors, and MoreMutants counts the rest.
	Mutants     []mutant
	MoreMutants int
	// Callers are the first of the bound definitions that use it, stale ones first.
	Callers     []store.Dependent
	MoreCallers int
	// Awaiting are the name's moves that await approval.
	Awaiting []store.Listed
	// Stale are the dependencies whose names have moved on.
	Stale []store.Dependency
}

// A mutant is a survivor with its waivers, which may or may not count.
type mutant struct {
	store.Survivor
	Waivers []store.Waiver
	Waived  bool
}

func (s *site) definition(r *http.Request, _ branch) (page, error) {
	view, err := s.store.View()
	if err != nil {
		return page{}, err
	}
	ref := r.URL.Query().Get("name")
	profile, err := profileOf(view, ref)
	if err != nil {
		return page{}, err
	}
	d := &definition{profile: profile, Code: highlight(profile.Source, profile.Uses)}
	if d.Timeline, err = timelineOf(view, profile); err != nil {
		return page{}, err
	}
	if d.Awaiting, _, err = view.List(r.Context(), store.ListQuery{Listing: store.Awaiting, Contains: profile.Name}); err != nil {
		return page{}, err
	}
	d.Awaiting = slices.DeleteFunc(d.Awaiting, func(item store.Listed) bool { return item.Name != profile.Name })
	e := profile.Explanation
	if e != nil && e.Strength != nil {
		d.Mutants = mutantsOf(e)
		d.MoreMutants = len(e.Strength.Survivors) - len(d.Mutants)
	}
	if e != nil && len(e.Dependencies) > 0 {
		graph, err := graphOf(view, e, maxGraphNodes)
		if err != nil {
			return page{}, err
		}
		d.Drawing = draw(graph)
	}
	if e != nil {
		d.Stale = slices.DeleteFunc(slices.Clone(e.Dependencies), func(dep store.Dependency) bool { return !dep.Superseded })
		err = d.addCallers(r.Context(), view, ref)
	}
	return page{template: "definition.html", Title: profile.Name, Tab: "/", Content: d}, err
}

func (d *definition) addCallers(ctx context.Context, view *store.View, ref string) error {
	if d.Explanation.Bound {
		ref = d.Name // This adds those that pin its earlier versions.
	}
	callers, err := view.Dependents(ctx, ref)
	d.Callers = firstOf(callers, maxCallers, func(caller store.Dependent) bool { return caller.Superseded })
	d.MoreCallers = len(callers) - len(d.Callers)
	return err
}

// firstOf returns up to limit items, the urgent ones before the rest.
func firstOf[T any](items []T, limit int, urgent func(T) bool) (first []T) {
	for _, wanted := range []bool{true, false} {
		for _, item := range items {
			if urgent(item) == wanted && len(first) < limit {
				first = append(first, item)
			}
		}
	}
	return first
}

func mutantsOf(e *store.Explanation) (mutants []mutant) {
	waivers := map[core.Hash][]store.Waiver{}
	for _, waiver := range e.Waivers {
		waivers[waiver.Mutant] = append(waivers[waiver.Mutant], waiver)
	}
	for _, survivor := range firstOf(e.Strength.Survivors, maxMutants, func(s store.Survivor) bool { return !s.Refuted && !s.Equivalent }) {
		m := mutant{Survivor: survivor, Waivers: waivers[survivor.Hash]}
		for _, waiver := range m.Waivers {
			m.Waived = m.Waived || waiver.Counts
		}
		mutants = append(mutants, m)
	}
	return mutants
}

// A span is a piece of source. One with no Class is plain.
type span struct{ Class, Text, Link string }

// highlight splits source into spans, and links the words that uses knows.
func highlight(source string, uses map[string]store.Dependency) (spans []span) {
	if len(source) > maxHighlighted {
		return []span{{Text: source}}
	}
	var previous syntax.Token
	for token := range syntax.Tokens(source) {
		s := span{Class: token.Kind.String(), Text: token.Text}
		dep, used := uses[token.Text]
		switch {
		case token.Kind == syntax.Space:
			s.Class = ""
		case token.Kind == syntax.Comment:
		case token.Kind == syntax.Name && declares(previous):
			s.Class = "declared"
		case used:
			s.Link = dependencyLink(dep)
		}
		if token.Kind != syntax.Space && token.Kind != syntax.Comment {
			previous = token
		}
		spans = append(spans, s)
	}
	return spans
}

// declares reports whether the word after token is a new name.
func declares(token syntax.Token) bool {
	return token.Kind == syntax.Keyword && (token.Text == "defn" || token.Text == "data" || token.Text == "prop" || token.Text == "lemma")
}

// A profile is what the page of one definition reads from the journal. Nothing is run to make it.
type profile struct {
	Name string
	// Explanation is nil for a name that has entries but holds nothing.
	Explanation *store.Explanation
	// Source is the text as it was submitted, and Uses says what its words meant then.
	Source string
	Uses   map[string]store.Dependency
	// NameStatus is zero on the page of a version that the name does not hold.
	store.NameStatus
}

func profileOf(view *store.View, ref string) (*profile, error) {
	if status, err := view.NameStatus(ref); err != nil || status.Unbound {
		return &profile{Name: ref, NameStatus: status}, err
	}
	submitted, err := view.Submitted(ref)
	if err != nil {
		return nil, err
	}
	e, err := view.Explain(ref)
	if err != nil {
		return nil, err
	}
	p := &profile{Name: e.Name, Explanation: e, Source: submitted.Source, Uses: linkedWords(submitted)}
	if e.Bound {
		p.NameStatus, err = view.NameStatus(e.Name)
	}
	return p, err
}

// linkedWords maps the names and constructors in some source to their definitions. It
// leaves out a word that means two things there.
func linkedWords(text *store.Submitted) map[string]store.Dependency {
	uses, naming := map[string]store.Dependency{}, text.Naming
	unclear := slices.Concat(naming.TypeVars, naming.Ctors, naming.Params, slices.Concat(naming.PropVars...))
	for _, local := range slices.Concat(naming.Locals, slices.Concat(naming.PropLocals...)) {
		unclear = append(unclear, local.Name)
	}
	for _, pin := range text.Pins {
		words := []string{pin.Name}
		for _, ctor := range pin.Ctors {
			words = append(words, ctor, pin.Name+"."+ctor)
		}
		for _, word := range words {
			if other, taken := uses[word]; taken && other.Hash != pin.Hash {
				unclear = append(unclear, word)
			}
			uses[word] = pin.Dependency
		}
	}
	for _, word := range unclear {
		delete(uses, word)
	}
	return uses
}
