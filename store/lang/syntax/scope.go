package syntax

import (
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"oath/store/lang/core"
)

// Binding is what a name means.
type Binding struct {
	Name  string
	Hash  core.Hash
	Ctors []string // a datatype's constructors, in order
	Types []string // the datatypes that its signature or fields were written with
}

// Scope is the names that source text may use. If it also has the method
// Label(core.Hash) core.Label, errors use it to name types.
type Scope interface {
	core.Source
	// Lookup returns what name is bound to, if anything.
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
	declaring map[string]map[string]bool // constructor to datatype names
}

// NewMemory returns an empty Memory.
func NewMemory() *Memory {
	return &Memory{
		defs: core.Defs{}, labels: map[core.Hash]core.Label{},
		names: map[string]Binding{}, declaring: map[string]map[string]bool{},
	}
}

// Bind stores d and points its name at it.
func (m *Memory) Bind(d *Definition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.defs[d.Hash] = d.Def
	m.point(d.Binding())
}

func (m *Memory) point(b Binding) {
	for _, ctor := range m.names[b.Name].Ctors {
		delete(m.declaring[ctor], b.Name)
	}
	m.names[b.Name], m.labels[b.Hash] = b, core.Label{Name: b.Name, Ctors: b.Ctors}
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

// Pinned returns a Scope that knows only these names. A Definition's Text
// means the same under its own Uses as it did when it was first elaborated.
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
