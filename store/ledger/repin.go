package ledger

// This file works out who answers for a definition that follows its dependencies
// to other versions. The body keeps its author. The spec keeps its author only
// while it means the same, or if that author agrees.

import (
	"fmt"
	"slices"

	"oath/policy"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// SpecChanged is the ground for blocking a spec that would take another meaning
// from what it mentions, without its author.
const SpecChanged policy.Rule = "spec_changed"

// lineageFacts is what a put or bind has found out about the version that it follows.
type lineageFacts struct {
	// repins says that the source is the name's own, with pins moved to present versions.
	repins bool
	// early says that the lineage rests on another name's put that is still pending.
	early bool
	// implements lists the open proposals that the function's spec is.
	implements []Proposal
	refusals   []policy.Failure
	// awaited lists the versions that the lineage rests on, and that await approval.
	awaited []Reference
}

// holdsNow reports whether a name holds h. For a lemma, and an entry that cannot bind
// yet, the pending put that is first in the name's line counts too.
func (t *transition) holdsNow(name string, h core.Hash) (*Name, bool, error) {
	record, err := t.state.Name(name)
	if err != nil {
		return nil, false, err
	}
	if holds, _ := record.Head(); holds == h {
		return record, true, nil
	}
	if record.awaits(h) {
		t.lineage.awaited = append(t.lineage.awaited, Reference{name, h})
		return record, true, nil
	}
	verdicts := t.Record.Verdicts
	// A lemma may be what that put waits for.
	waits := t.Kind == KindBind || core.LemmaOf(t.event.Def) != nil || t.rules.RequireProven && verdicts != nil && verdicts.Weakest() != Proven
	early := waits && len(record.Waiting) > 0 && record.Waiting[0].Hash == h
	t.lineage.early = t.lineage.early || early && core.LemmaOf(t.event.Def) == nil
	return record, early, nil
}

// repins reports whether the event's source is that of the name's binding, held,
// with nothing changed but the versions that it uses, each to the present one.
func (t *transition) repins(held core.Def) (bool, error) {
	if t.AlreadyHeld {
		return false, nil
	}
	return t.onlyPinsMove(held)
}

// refreshesPins reports whether a put that keeps the revision moves a pin to the present meaning
// of the same hash, and leaves the authors' words and comments alone.
func (t *transition) refreshesPins() (bool, error) {
	old, err := t.state.BoundSource(t.Name)
	comments := func(s Source) (all []string) {
		for token := range syntax.Tokens(s.Text) {
			if token.Kind == syntax.Comment {
				all = append(all, token.Text)
			}
		}
		return all
	}
	if err != nil || old.Syntax < syntax.Version2 || !slices.Equal(comments(old), comments(t.event.Source)) ||
		old.Equal(Source{Pins: t.event.Source.Pins, Text: old.Text, Syntax: old.Syntax}) {
		return false, err
	}
	return t.onlyPinsMove(t.event.Def)
}

func (t *transition) onlyPinsMove(held core.Def) (bool, error) {
	if t.Schema < 2 || t.Origin != nil || t.name.Binding == nil || t.Kind == KindBind && t.event.Settles.Schema < 2 {
		return false, nil
	}
	old, err := t.state.BoundSource(t.Name)
	if err != nil {
		return false, err
	}
	was, is := syntax.Words(old.Text), syntax.Words(t.event.Source.Text)
	if len(was) != len(is) {
		return false, nil
	}
	respelled := map[string]bool{}
	for i := range was {
		if was[i] == is[i] {
			continue
		}
		spelling, suffix := syntax.SplitWord(was[i])
		written := Pin{Name: spelling}.Label()
		label, err := t.state.CurrentName(written)
		if err != nil {
			return false, err
		}
		word, newSuffix := syntax.SplitWord(is[i])
		if is[i] == label+suffix {
			word, newSuffix = label, suffix
		}
		if label == spelling || (Pin{Name: word}).Label() != label || newSuffix != suffix {
			return false, nil
		}
		respelled[word] = true
	}
	// A plain name could be taken for a variable, where its hash spelling could not.
	if _, alike := syntax.Moves(held, t.event.Def); len(respelled) > 0 && !alike {
		return false, nil
	}
	return t.pinsArePresent(old.Pins, respelled)
}

// pinsArePresent reports whether each pin that is not among the old ones is what its name holds.
func (t *transition) pinsArePresent(old []Pin, respelled map[string]bool) (bool, error) {
	before := make(map[string]Pin, len(old))
	for _, pin := range old {
		before[pin.Name] = pin
	}
	for _, pin := range t.event.Source.References() {
		was := before[pin.Name]
		if !respelled[pin.Name] && (pin.Label() != pin.Name || was.Hash == pin.Hash && slices.Equal(was.Ctors, pin.Ctors)) {
			continue
		}
		name, present, err := t.holdsNow(pin.Label(), pin.Hash)
		if !present || len(pin.Ctors) > 0 && !name.Means(pin) {
			return false, err
		}
	}
	return true, nil
}

// References returns the pins, and one for each hash spelling in the text that needs none.
func (s Source) References() []Pin {
	all, pinned := slices.Clone(s.Pins), map[string]bool{}
	for _, pin := range all {
		pinned[pin.Name] = true
	}
	for token := range syntax.Tokens(s.Text) {
		word, _ := syntax.SplitWord(token.Text)
		if _, digest, spelled := syntax.Spelled(word); spelled && token.Kind == syntax.Name && !pinned[word] {
			pinned[word], all = true, append(all, Pin{Name: word, Hash: digest})
		}
	}
	return all
}

// Label returns the name in a pin, which may be a hash spelling.
func (p Pin) Label() string {
	if label, _, spelled := syntax.Spelled(p.Name); spelled {
		return label
	}
	return p.Name
}

// specAuthor is specAuthorV1 since schema 2. held is what the name holds, or nil, and
// kept says that it has the event's datatypes.
func (t *transition) specAuthor(spec *core.Func, held core.Def, kept bool) (_ *Proposal, err error) {
	if t.lineage.implements, err = t.implemented(spec); err != nil {
		return nil, err
	}
	var proposed *Proposal
	if len(t.lineage.implements) > 0 {
		proposed = &t.lineage.implements[0]
	}
	f, isFunc := held.(*core.Func)
	if !isFunc {
		return proposed, nil
	}
	old := t.name.Latest()
	present := &Proposal{Props: old.Props, Lineage: old.Spec}
	moves, alike := syntax.Moves(f.Spec(), spec)
	if alike && kept {
		if equal, err := t.state.AllEqual(moves); equal || err != nil {
			return present, err
		}
	}
	switch {
	case t.lineage.repins && len(f.Stated()) == 0:
		return present, nil
	case t.lineage.repins && t.actsFor(t.By, old.Spec.By):
		return nil, nil
	case t.lineage.repins && t.consentGiven() != 0:
		present.Lineage, err = t.consent(spec)
		return present, err
	case proposed != nil && (!t.lineage.repins || t.actsFor(proposed.By, old.Spec.By)):
		return proposed, nil
	case !t.lineage.repins && !alike, len(f.Stated()) == 0, !t.rules.RequireSeparation, !old.Spec.By.Attributed(), t.actsFor(t.By, old.Spec.By):
		return proposed, nil
	}
	t.lineage.refusals = []policy.Failure{{Rule: SpecChanged, Reason: fmt.Sprintf(
		"the spec would mention other versions than its author, %s, gave it, and they are not proven equal; that author must run update, or propose the spec again", old.Spec.By)}}
	return present, nil
}
