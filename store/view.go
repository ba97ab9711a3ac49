package store

import (
	"fmt"
	"io/fs"
	"iter"
	"sync"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// View is the store as it stood after one entry. It is safe for concurrent use,
// and is the syntax.Scope of source submitted at that moment.
type View struct {
	store    *Store
	snapshot *gitjournal.Snapshot // nil in an empty store
	state    ledger.State
}

// View returns the store as it stands now.
func (s *Store) View() (*View, error) {
	if s.journal == nil {
		return &View{store: s}, nil
	}
	tip, err := s.journal.Tip()
	if err != nil {
		return nil, err
	}
	return s.viewOf(tip), nil
}

func (s *Store) viewOf(snapshot *gitjournal.Snapshot) *View {
	return &View{store: s, snapshot: snapshot, state: ledger.State{Tree: snapshot}}
}

// Checkpoint identifies the store and the view's last entry.
func (v *View) Checkpoint() gitjournal.Checkpoint {
	if v.snapshot == nil {
		return gitjournal.Checkpoint{}
	}
	return v.snapshot.Head().Checkpoint()
}

// at returns an earlier entry and the view just after it.
func (v *View) at(seq uint64) (*step, error) {
	if v.snapshot == nil || seq > v.snapshot.Head().Seq {
		return nil, &NotFoundError{Message: fmt.Sprintf("there is no entry %d", seq)}
	}
	snapshot, err := v.snapshot.At(seq)
	if err != nil {
		return nil, err
	}
	entry, err := ledger.ParseEntry(snapshot.Head())
	return &step{entry, v.store.viewOf(snapshot)}, err
}

// step is an entry and the view just after it.
type step struct {
	*ledger.Entry
	after *View
}

// history follows a name's back-links from the entry seq, newest first.
func (v *View) history(seq uint64) iter.Seq2[*step, error] {
	return func(yield func(*step, error) bool) {
		for from := v; seq != 0; {
			past, err := from.at(seq)
			if !yield(past, err) || err != nil {
				return
			}
			from, seq = past.after, past.Link
		}
	}
}

// latest returns the newest entry about a name that matches, if there is one.
func (v *View) latest(name string, matches func(*ledger.Entry) bool) (*step, error) {
	record, err := v.state.Name(name)
	if err != nil {
		return nil, err
	}
	for past, err := range v.history(record.Last) {
		if err != nil {
			return nil, err
		}
		if matches(past.Entry) {
			return past, nil
		}
	}
	return nil, nil
}

func (v *View) walk(dir string, visit func(path string, read func() ([]byte, error)) error) error {
	if v.snapshot == nil {
		return nil
	}
	return v.snapshot.Walk(dir, visit)
}

// stored decodes an object without typechecking it.
func (v *View) stored(h core.Hash) (core.Def, error) {
	def, err := v.state.Def(h)
	if def == nil && err == nil {
		err = &NotFoundError{Message: "no object has the hash " + h.String()}
	}
	return def, err
}

// RevokedAt returns the entry that revoked p's delegated token, or 0.
func (v *View) RevokedAt(p principal.Principal) (uint64, error) { return v.state.RevokedAt(p) }

// Def implements core.Source.
func (v *View) Def(h core.Hash) (core.Def, error) {
	if def, ok := v.store.defs.cached(h); ok {
		return def, nil
	}
	return v.store.defs.load(v, h)
}

// Lookup implements syntax.Scope.
func (v *View) Lookup(name string) (syntax.Binding, bool, error) {
	record, err := v.state.Name(name)
	if err != nil || record.Binding == nil {
		return syntax.Binding{}, false, err
	}
	return meaningOf(record), true, nil
}

// meaningOf returns what a bound name means in source.
func meaningOf(name *ledger.Name) syntax.Binding {
	bound := name.Binding
	return syntax.Binding{Name: name.Name, Hash: bound.Hash, Ctors: bound.Ctors, Types: bound.Types}
}

// Declaring implements syntax.Scope.
func (v *View) Declaring(ctor string) ([]syntax.Binding, error) {
	names, err := v.state.Declaring(ctor)
	bindings := make([]syntax.Binding, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		bindings[i], _, err = v.Lookup(names[i])
	}
	return bindings, err
}

// maxSuggestable bounds the names read from disk just to suggest a spelling.
const maxSuggestable = 2000

// Names implements syntax.Scope. In a large store it may leave some out.
func (v *View) Names() []string {
	names, warm := v.store.catalog.boundNames()
	if warm {
		return names
	}
	// A suggestion is a courtesy: the error that it adorns matters more than a failure here.
	_ = v.eachName(ledger.NamesDir, func(record *ledger.Name) error {
		if record.Binding != nil {
			names = append(names, record.Name)
		}
		if len(names) == maxSuggestable {
			return fs.SkipAll
		}
		return nil
	})
	return names
}

// Label returns the names under which h was first submitted.
func (v *View) Label(h core.Hash) core.Label {
	record, err := v.state.Object(h)
	if err != nil || record == nil {
		return core.Label{}
	}
	return core.Label{Name: record.Name, Ctors: record.Ctors}
}

// labeler prefers the names that a definition was itself written with.
func (v *View) labeler(pins []ledger.Pin) core.Labeler {
	var known sync.Map
	for _, pin := range pins {
		known.LoadOrStore(pin.Hash, core.Label{Name: pin.Name, Ctors: pin.Ctors})
	}
	return func(h core.Hash) core.Label {
		label, ok := known.Load(h)
		if !ok {
			label, _ = known.LoadOrStore(h, v.Label(h))
		}
		return label.(core.Label)
	}
}
