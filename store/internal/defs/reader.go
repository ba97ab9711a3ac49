package defs

import (
	"fmt"
	"sync"

	"oath/store/internal/check"
	"oath/store/internal/history"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Reader reads the definitions of one state. It is a syntax.Scope.
type Reader struct {
	cache *Cache
	State history.Snapshot
}

// In returns the reader of a state.
func (c *Cache) In(state history.Snapshot) *Reader { return &Reader{c, state} }

// Def implements core.Source.
func (r *Reader) Def(h core.Hash) (core.Def, error) {
	if def, ok := r.cache.cached(h); ok {
		return def, nil
	}
	def, err := r.State.Decoded(h)
	if err != nil {
		return nil, err
	}
	if err := check.Def(r, def); err != nil {
		return nil, fmt.Errorf("the stored object %s does not typecheck: %w", h, err)
	}
	r.cache.keep(h, def)
	return def, nil
}

// Names implements syntax.Scope. In a large store it may leave some out.
func (r *Reader) Names() []string { return r.cache.names(r.State) }

// Unbound says why a name that has been submitted has no meaning, or returns "".
func (r *Reader) Unbound(name string) string {
	switch record, err := r.State.Name(name); {
	case err != nil || record.Binding != nil:
	case len(record.Waiting) > 0:
		return fmt.Sprintf("its put in entry %d is pending; wait for the outcome", record.Waiting[0].Seq)
	case len(record.Requests) > 0:
		return fmt.Sprintf("its put in entry %d awaits approval", record.Requests[0].Seq)
	case record.Unbound != nil:
		return record.Unbound.String()
	case record.Attempt.Seq != 0:
		return fmt.Sprintf("its put in entry %d was blocked; the log says why", record.Attempt.Seq)
	case len(record.Proposals) > 0:
		return "it is only proposed; implement it first, or have it above this form in one file"
	}
	return ""
}

// Declaring implements syntax.Scope.
func (r *Reader) Declaring(ctor string) ([]syntax.Binding, error) {
	names, err := r.State.Declaring(ctor)
	bindings := make([]syntax.Binding, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		bindings[i], _, err = r.Lookup(names[i])
	}
	return bindings, err
}

// Label returns the names under which h was first submitted.
func (r *Reader) Label(h core.Hash) core.Label {
	record, err := r.State.Object(h)
	if err != nil || record == nil {
		return core.Label{}
	}
	return core.Label{Name: record.Name, Ctors: record.Ctors}
}

// Labeler prefers the names that a definition was itself written with.
func (r *Reader) Labeler(pins []ledger.Pin) core.Labeler {
	var known sync.Map
	var within syntax.Datatypes
	for _, use := range usesOf(pins) {
		known.LoadOrStore(use.Hash, use.Label())
		within = append(within, use.Datatypes...)
	}
	for _, d := range within.Reached() {
		known.LoadOrStore(d.Hash, d.Binding().Label())
	}
	return func(h core.Hash) core.Label {
		label, ok := known.Load(h)
		if !ok {
			label, _ = known.LoadOrStore(h, r.Label(h))
		}
		return label.(core.Label)
	}
}

// Read returns the source of a version, as it was submitted.
func (r *Reader) Read(ver *history.Version) (text *Text, err error) {
	if ver.Current() {
		text, err = r.ReadBinding(ver.Name)
	} else {
		text, err = r.ReadStep(ver.Then)
	}
	if err != nil {
		return nil, err
	}
	return text, ver.Record.Fits(text.Def)
}

// ReadBinding returns the source of what a bound name holds.
func (r *Reader) ReadBinding(name *ledger.Name) (*Text, error) {
	source, err := r.State.BoundSource(name.Name)
	if err != nil {
		return nil, err
	}
	hash, texts := name.Binding.Hash, r.cache.texts
	if text, ok := texts.Get(hash); ok && text.Source.Seq == source.Seq && text.stored.Equal(source) {
		return text, nil
	}
	text, err := r.readStored(source, WithBody, hash)
	if err != nil {
		return nil, fmt.Errorf("the stored source of %s is damaged: %w", name.Name, err)
	}
	if len(source.Text) < largeDefBytes {
		texts.Add(hash, text)
	}
	return text, nil
}

// ReadStep returns the source that an entry wrote.
func (r *Reader) ReadStep(past *history.Step) (*Text, error) {
	source, err := past.After.SubmittedSource(past.Entry)
	if err != nil {
		return nil, err
	}
	text, err := r.cache.In(past.After).readStored(source, FormOf(past.Entry), past.Object)
	if err != nil {
		return nil, fmt.Errorf("the source in entry %d is damaged: %w", past.Seq, err)
	}
	return text, nil
}

// readStored is Elaborate with the datatypes that source of syntax 1 leaves unsaid.
func (r *Reader) readStored(stored ledger.Source, f Form, want core.Hash) (_ *Text, err error) {
	source := stored
	if source.Syntax == syntax.Version1 {
		if source, err = r.withOldDatatypes(source, false); err != nil {
			return nil, err
		}
	}
	text, err := r.Elaborate(source, f, want)
	if err == nil {
		text.stored = stored
	}
	return text, err
}

// ReadEntry is ReadStep for the entry seq.
func (r *Reader) ReadEntry(seq uint64) (*Text, error) {
	past, err := r.State.At(seq)
	if err != nil {
		return nil, err
	}
	return r.ReadStep(past)
}

// ReadHash returns an object's source, under the name that it was first submitted for.
func (r *Reader) ReadHash(h core.Hash) (*Text, error) {
	ver, err := r.State.ByHash(h)
	if err != nil {
		return nil, err
	}
	return r.Read(ver)
}

// labeler is Labeler at the tip, for a Text, which outlives the state that it was read in.
func (c *Cache) labeler(pins []ledger.Pin) core.Labeler {
	return func(h core.Hash) core.Label {
		tip, _ := history.Tip(c.journal) // Without it, the pins and the hash are all there is to show.
		return c.In(tip).Labeler(pins)(h)
	}
}
