package ledger

// This file decides who the authors of a definition are when only the versions of its dependencies
// change. The body keeps its author. The spec keeps its author only if it still means the same, or if
// that author agrees.

import (
	"fmt"
	"slices"

	"oath/policy"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

// SpecChanged is the ground for blocking a put that would change the meaning of a spec through the
// functions that it mentions, without the consent of its author.
const SpecChanged policy.Rule = "spec_changed"

// lineageFacts is what Apply finds out when it compares a put or bind with the name's previous version.
type lineageFacts struct {
	// repins says that the source is unchanged, except that pins have moved to present versions.
	repins bool
	// early says that keeping the authors depends on a put of another name that is still pending.
	early bool
	// implements lists the open proposals that the function implements.
	implements []Proposal
	refusals   []policy.Failure
	// awaited lists the versions that keeping the authors depends on, and that await approval.
	awaited []Reference
}

// holdsNow reports whether a name holds h, or is about to. A move to h that awaits approval counts. So
// does the name's first pending put, if the entry is a lemma or has to wait anyway.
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

// repins reports whether the event's source is the bound source, with no change except that some of
// its dependencies have moved to their present versions. held is the bound definition.
func (t *transition) repins(held core.Def) (bool, error) {
	if t.AlreadyHeld {
		return false, nil
	}
	return t.onlyPinsMove(held)
}

// refreshesPins reports whether a put of the hash that the name already holds only updates a pin, to a
// name's present meaning of the same hash. It must leave the authors' words and comments as they are.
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
	// A variable can shadow a plain name but not NAME#HASH, so check that respelling kept the term's shape.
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

// References returns the pins. It adds one for each word of the form NAME#HASH, which is stored without a pin.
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

// Label returns the pin's name, without the hash if it has the form NAME#HASH.
func (p Pin) Label() string {
	if label, _, spelled := syntax.Spelled(p.Name); spelled {
		return label
	}
	return p.Name
}

// specAuthor returns the proposal or binding whose author the spec keeps, or nil if the submitter
// becomes its author. held is what the name holds, or nil. kept says that held has the event's
// datatypes.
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
