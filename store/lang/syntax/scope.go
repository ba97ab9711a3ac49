package syntax

import (
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"oath/store/lang/core"
)

// Binding is what a name means in source: a hash, and the names of its datatypes.
type Binding struct {
	Name  string
	Hash  core.Hash
	Ctors []string // a datatype's constructors, in order
	// Datatypes are those in a function's type. For a datatype it is that one alone.
	Datatypes Datatypes `json:",omitzero"`
	Revision  uint64    `json:",omitzero"` // of the name, if that is known; only errors use it
}

// Binding returns what d's name meant when it held d.
func (d *Datatype) Binding() Binding {
	return Binding{Name: d.Name, Hash: d.Hash, Ctors: d.Ctors, Datatypes: Datatypes{d}}
}

// Datatype returns the datatype that b means, or nil for a function.
func (b Binding) Datatype() *Datatype {
	if len(b.Datatypes) == 1 && b.Datatypes[0].Hash == b.Hash {
		return b.Datatypes[0]
	}
	return nil
}

// ID is a digest of b's hash and its datatypes. If there are no datatypes, it is the hash itself.
func (b Binding) ID() core.Hash {
	if d := b.Datatype(); d != nil {
		return d.id
	} else if len(b.Datatypes) == 0 {
		return b.Hash
	}
	return b.Datatypes.digest([]byte("function " + b.Hash.String() + "\n"))
}

// Label returns the names that b was given, with no hash in them.
func (b Binding) Label() core.Label {
	label := core.Label{Name: b.Name, Ctors: b.Ctors}
	if d := b.Datatype(); d != nil {
		label.Name = d.Name
	} else if h, spelled := parseHashed(b.Name); spelled {
		label.Name = h.label
	}
	return label
}

// Spelled splits a word of the form label#digest, where the digest is a hash or an ID. Such a word
// means the first version with that digest that the name label held. If the name never held one, a
// hash means its object as that was first submitted.
func Spelled(word string) (label string, digest core.Hash, ok bool) {
	h, ok := parseHashed(word)
	return h.label, h.hash, ok && h.index < 0
}

// ByID returns b under the name label#ID, which keeps its meaning when the plain name moves.
func (b Binding) ByID() Binding {
	b.Name = byLabel(b.Label().Name, b.ID(), -1)
	return b
}

// Scope gives the names that source text may use. [Memory] is the simplest. If a Scope also has the
// method Label(core.Hash) core.Label, errors use it to name types.
type Scope interface {
	core.Source
	// Lookup returns what name is bound to, if anything. name may have the form label#digest; see [Spelled].
	Lookup(name string) (Binding, bool, error)
	// Declaring returns the bound datatypes that have this constructor.
	Declaring(ctor string) ([]Binding, error)
	// Names serves only to suggest a spelling, and may be slow or partial.
	Names() []string
}

// Memory is a Scope held in memory. It is safe for concurrent use.
type Memory struct {
	mu        sync.RWMutex
	defs      core.Defs
	labels    map[core.Hash]core.Label
	names     map[string]Binding
	first     map[hashed]Binding         // by label and digest, and by hash with no label
	declaring map[string]map[string]bool // constructor to datatype names
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory {
	return &Memory{
		defs: core.Defs{}, labels: map[core.Hash]core.Label{},
		names: map[string]Binding{}, first: map[hashed]Binding{}, declaring: map[string]map[string]bool{},
	}
}

// Bind stores d and points its name at it.
func (m *Memory) Bind(d *Definition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.defs[d.Hash] = d.Def
	b := d.Binding()
	m.point(b)
	for _, key := range []hashed{{b.Name, b.Hash, -1}, {b.Name, b.ID(), -1}, {"", b.Hash, -1}} {
		if _, known := m.first[key]; !known {
			m.first[key] = b
		}
	}
}

func (m *Memory) point(b Binding) {
	for _, ctor := range m.names[b.Name].Ctors {
		delete(m.declaring[ctor], b.Name)
	}
	m.names[b.Name], m.labels[b.Hash] = b, b.Label()
	if _, spelled := parseHashed(b.Name); spelled {
		return
	}
	for _, ctor := range b.Ctors {
		if m.declaring[ctor] == nil {
			m.declaring[ctor] = map[string]bool{}
		}
		m.declaring[ctor][b.Name] = true
	}
}

// Load binds each definition of text in turn, and returns those that it bound.
func (m *Memory) Load(file, text string) (defs []*Definition, err error) {
	submission, err := Read(file, text)
	if err != nil {
		return nil, err
	}
	for {
		d, err := submission.Next(m)
		if errors.Is(err, io.EOF) {
			return defs, nil
		} else if err != nil {
			return defs, err
		}
		m.Bind(d)
		defs = append(defs, d)
	}
}

// Def implements core.Source.
func (m *Memory) Def(h core.Hash) (core.Def, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.defs.Def(h)
}

// Label returns the names under which h was last bound.
func (m *Memory) Label(h core.Hash) core.Label {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.labels[h]
}

// Lookup implements Scope.
func (m *Memory) Lookup(name string) (Binding, bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	b, ok := m.names[name]
	if h, spelled := parseHashed(name); spelled && !ok {
		if b, ok = m.first[h]; !ok {
			b, ok = m.first[hashed{"", h.hash, h.index}]
		}
		b.Name = name
	}
	return b, ok, nil
}

// Declaring implements Scope.
func (m *Memory) Declaring(ctor string) (found []Binding, _ error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(m.declaring[ctor])) {
		found = append(found, m.names[name])
	}
	return found, nil
}

// Names implements Scope.
func (m *Memory) Names() []string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.names))
}

// Pinned returns a Scope that has only these names. In the Scope of its own Uses, a Definition's Text
// always means what it meant when it was first elaborated.
func Pinned(src core.Source, uses []Binding) Scope {
	names := NewMemory()
	for _, b := range uses {
		names.point(b)
	}
	return pinned{names, src}
}

type pinned struct {
	*Memory
	src core.Source
}

func (p pinned) Def(h core.Hash) (core.Def, error) { return p.src.Def(h) }
