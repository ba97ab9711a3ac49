package ledger

// An update finds a function's dependents by the names in their source. If a spec calls the same bytes
// by another name, no hash changes, but later updates of the original name no longer reach it. This
// file says who may make such a change.

import (
	"fmt"
	"slices"

	"oath/policy"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// specNames returns, sorted, the names by which the source of f mentions functions in its spec.
func (s Source) specNames(f *core.Func) (names []string) {
	deps := core.Deps(f.Spec())
	if len(deps) == 0 {
		return nil
	}
	written := map[string]bool{}
	depth, opened, inSpec := 0, false, false
	for token := range syntax.Tokens(s.Text) {
		switch {
		case token.Kind == syntax.Space || token.Kind == syntax.Comment:
			continue
		case token.Kind == syntax.Open:
			depth++
		case token.Kind == syntax.Close:
			depth--
			inSpec = inSpec && depth > 1
		case opened && depth == 2:
			inSpec = slices.Contains([]string{"prop", "test", "requires", "ensures"}, token.Text)
		case inSpec:
			written[token.Text] = true
		}
		opened = token.Text == "("
	}
	for _, pin := range s.References() {
		// A hash spelling may give an ID in place of the hash.
		if len(pin.Ctors) == 0 && written[pin.Name] && (pin.Label() != pin.Name || slices.Contains(deps, pin.Hash)) {
			names = append(names, pin.Label())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// heldMentions returns the specNames of what the name holds, or last held.
func (t *transition) heldMentions() ([]string, error) {
	if t.name.Unbound != nil {
		return t.name.Unbound.Mentions, nil
	}
	held, err := t.state.Def(t.name.Binding.Hash)
	f, isFunc := held.(*core.Func)
	if !isFunc {
		return nil, err
	}
	source, err := t.state.BoundSource(t.Name)
	return source.specNames(f), err
}

// firstNewName returns the first of names that is not among known, with renames followed, or "".
func (s State) firstNewName(names, known []string) (string, error) {
	followed := map[string]bool{}
	for _, name := range known {
		now, err := s.CurrentName(name)
		if followed[now] = true; err != nil {
			return "", err
		}
	}
	for _, name := range names {
		if now, err := s.CurrentName(name); err != nil || !followed[now] {
			return name, err
		}
	}
	return "", nil
}

// checkMentions applies where authors must be separate. It blocks a put that keeps the author of a
// spec, but makes the spec mention a name that this author did not write.
func (t *transition) checkMentions(f *core.Func, next *Binding) (err error) {
	author := next.Spec.By
	if t.Schema < 2 || t.Origin != nil || !t.rules.RequireSeparation || len(t.lineage.refusals) > 0 || !author.Attributed() ||
		t.actsFor(t.By, author) || t.AlreadyHeld && !t.actsFor(t.By, next.Body.By) {
		return nil
	}
	var given []string
	if old := t.name.Latest(); old != nil && old.Spec == next.Spec {
		if given, err = t.heldMentions(); err != nil {
			return err
		}
	}
	for _, proposal := range t.lineage.implements {
		if t.actsFor(proposal.By, author) {
			given = slices.Concat(given, proposal.Mentions)
		}
	}
	if len(given) == 0 {
		return nil // A proposal of version 1 does not list them.
	}
	other, err := t.state.firstNewName(t.event.Source.specNames(f), given)
	if other != "" {
		t.lineage.refusals = []policy.Failure{{Rule: SpecChanged, Reason: fmt.Sprintf(
			"the spec would mention %s, and follow that name's changes, though its author, %s, did not write it; keep the names that the spec has", other, author)}}
	}
	return err
}

// repointsUnapproved reports whether a put keeps the hash of a name that requires approval, but uses a
// name that the approved source does not.
func (t *transition) repointsUnapproved() (bool, error) {
	if t.Schema < 2 || !t.AlreadyHeld || t.rules.Approval == nil {
		return false, nil
	}
	approved, err := t.state.BoundSource(t.Name)
	if err != nil {
		return false, err
	}
	labels := func(s Source) (all []string) {
		for _, pin := range s.References() {
			all = append(all, pin.Label())
		}
		return all
	}
	other, err := t.state.firstNewName(labels(t.event.Source), labels(approved))
	return other != "", err
}
