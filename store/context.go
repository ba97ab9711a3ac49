package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"oath/store/internal/defs"
	"oath/store/internal/describe"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
	"oath/store/ledger"
)

// Slice is what an author needs to build on some definitions: their specs and
// those of all they depend on, and never a body.
type Slice struct {
	Sections []Section `json:"sections"`
	// Omitted names the nearest of what did not fit in the budget, and OmittedMore counts the rest.
	Omitted     []string `json:"omitted"`
	OmittedMore int      `json:"omitted_more,omitzero"`
	Tokens      int      `json:"tokens"`
	// Hash identifies the definitions served. Put journals it.
	Hash core.Hash `json:"context_hash"`
}

// Section is one datatype, spec or open proposal.
type Section struct {
	Version
	Text string `json:"text"`
}

const (
	// bytesPerToken is a rough figure for source.
	bytesPerToken = 4
	// summaryTokens is the part of a budget that the counts, the hash and one omitted name take.
	summaryTokens = 48
)

func tokensOf(text string) int { return (len(text)+1)/bytesPerToken + 1 }

// Context returns the specs of refs and their dependencies, nearest first, in at most
// budget tokens, or in full if budget is 0. The names of what it omits count too.
func (v *View) Context(ctx context.Context, refs []string, budget int) (*Slice, error) {
	refs, err := distinctRefs(refs, "definition")
	if err != nil {
		return nil, err
	}
	if budget < 0 {
		return nil, fmt.Errorf("the budget %d is negative", budget)
	}
	var roots []*history.Version
	for _, ref := range refs {
		versions, err := v.withProposals(ref)
		if err != nil {
			return nil, err
		}
		roots = append(roots, versions...)
	}
	slice := &Slice{}
	var served, omitted []string
	err = v.defs.WithDependencies(roots, func(ver *history.Version, text *defs.Text) error {
		if prelude.IsInner(ver.Name.Name, ver.Hash) && !slices.Contains(refs, ver.Name.Name) {
			return nil
		}
		section, err := v.section(ver, text)
		if cost := tokensOf(section); budget > 0 && slice.Tokens+cost > budget-summaryTokens {
			omitted = append(omitted, ver.Name.Name)
		} else {
			slice.Sections, slice.Tokens = append(slice.Sections, Section{versionOf(ver), section}), slice.Tokens+cost
			served = append(served, ver.Hash.String())
		}
		return cmp.Or(err, ctx.Err())
	})
	if err != nil {
		return nil, err
	}
	room := budget - summaryTokens - slice.Tokens
	for i, name := range omitted {
		// The first is always named, so that an empty list means that nothing is missing.
		if room -= tokensOf(name); room >= 0 || i == 0 {
			slice.Omitted = append(slice.Omitted, name)
		}
	}
	slice.OmittedMore = len(omitted) - len(slice.Omitted)
	slices.Sort(served)
	slice.Hash = sha256.Sum256([]byte(strings.Join(slices.Compact(served), "\n")))
	return slice, nil
}

// withProposals resolves ref. If ref is a name, it also returns that name's open proposals.
func (v *View) withProposals(ref string) (versions []*history.Version, err error) {
	name, err := v.state.Name(ref)
	if err != nil {
		return nil, err
	}
	open, err := v.state.OpenProposals(name)
	if err != nil {
		return nil, err
	}
	if name.Binding != nil || len(open) == 0 {
		ver, err := v.resolveName(name)
		if err != nil {
			return nil, err
		}
		versions = append(versions, ver)
	}
	for _, proposal := range open {
		ver, err := v.state.SubmittedIn(proposal.Seq)
		if err != nil {
			return nil, err
		}
		versions = append(versions, ver)
	}
	return versions, nil
}

// commentedSpec returns a spec with the comment that its author wrote above it. It leaves out the
// comments of the body's author, where the two can be told apart, as they may give the body away.
func (v *View) commentedSpec(ver *history.Version, text *defs.Text) (_ string, err error) {
	if !ver.Current() && ver.Then.Kind == ledger.KindPropose {
		return v.defs.SourceNow(text, defs.SpecOnly)
	}
	comment := text.Comment()
	if ver.Current() && ver.Name.Binding.Spec != ver.Name.Binding.Body {
		if _, comment, err = v.specText(ver.Name, 0); err != nil {
			return "", err
		}
	}
	spec, err := v.defs.SpecNow(text)
	return comment + spec, err
}

func (v *View) section(ver *history.Version, text *defs.Text) (string, error) {
	source, err := v.commentedSpec(ver, text)
	note := "#" + ver.Hash.Short()
	switch st := describe.Summarize(text, ver.Record.Verdicts); {
	case !ver.Current() && ver.Then.Kind == ledger.KindPropose:
		note += " proposed by " + ver.Then.By.String()
	case st.Termination != nil:
		note += fmt.Sprintf(" %s, termination %s", st.Guarantee, st.Termination)
	}
	if !ver.Current() && ver.Then.Kind != ledger.KindPropose {
		note += " (not the version that the name holds)"
	}
	return strings.TrimRight(source, "\n") + "\n; " + note, err
}
