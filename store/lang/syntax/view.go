package syntax

import (
	"slices"

	"oath/store/lang/core"
)

// A view is a Scope as one submission sees it. The submission's earlier forms shadow the Scope, and
// every lookup is cached.
type view struct {
	scope     Scope
	version   Version
	own       *Memory
	defs      core.Defs
	names     *Names
	symbols   map[string]*symbol    // nil for a name that is not bound
	unnamed   map[core.Hash]*symbol // by ID
	declaring map[string][]Binding
	// broken holds, once a form has failed, the names whose fault is already reported.
	broken map[string]bool
}

// A symbol is a Binding together with its definition, which has IDs in its signature. Its Name is ""
// if the source does not mention it by name.
type symbol struct {
	Binding
	id  core.Hash
	def core.Def
	// kind is equal for symbols that count as one type. It is the ID, or in version 1 the hash.
	kind core.Hash

	ctorIndex map[string]int // worked out on first use
}

func newView(scope Scope, version Version) *view {
	v := &view{
		scope: scope, version: version, own: NewMemory(), defs: core.Defs{},
		symbols: map[string]*symbol{}, unnamed: map[core.Hash]*symbol{}, declaring: map[string][]Binding{},
	}
	v.names = NamesOf(v)
	return v
}

// Def implements core.Source, for hashes and for the IDs that the view has met.
func (v *view) Def(h core.Hash) (def core.Def, err error) {
	if def, ok := v.defs[h]; ok {
		return def, nil
	}
	if v.names.Hash(h) != h {
		def, err = v.names.Def(h)
	} else {
		def, err = v.scope.Def(h)
	}
	if err == nil {
		v.defs[h] = def
	}
	return def, err
}

// isPinned reports whether the scope holds only the pins of a stored text.
func (v *view) isPinned() bool {
	_, is := v.scope.(pinned)
	return is
}

func (v *view) symbolOf(b Binding) *symbol {
	v.names.add(b)
	sym := &symbol{Binding: b, id: b.ID(), kind: b.Hash}
	if sym.def = must(v.Def(sym.id)); v.version != Version1 {
		sym.kind = sym.id
	}
	return sym
}

// byID returns the symbol for an ID that the view has seen, or for a plain hash.
func (v *view) byID(id core.Hash) *symbol {
	if v.unnamed[id] == nil {
		b := v.names.byID[id]
		b.Name, b.Hash = "", v.names.Hash(id)
		v.unnamed[id] = v.symbolOf(b)
	}
	return v.unnamed[id]
}

func (v *view) bind(d *Definition) {
	v.own.Bind(d)
	v.defs[d.Hash] = d.Def
	v.symbols[d.Naming.Name] = v.symbolOf(d.Binding())
}

// lookup returns what a name or a hash spelling means, or nil.
func (v *view) lookup(name string) *symbol {
	label, _, spelled := Spelled(name)
	if known, asked := v.symbols[name]; known != nil || asked && !spelled {
		return known
	}
	b, found, err := v.scope.Lookup(name)
	// A hash spelling that had a meaning before the submission keeps it.
	if found = must(found, err); spelled && (!found || b.Label().Name != label) {
		if own, has, _ := v.own.Lookup(name); has && (!found || own.Label().Name == label) {
			b, found = own, true
		}
	}
	if found {
		return v.symbolFor(b)
	}
	v.symbols[name] = nil
	return nil
}

// unbound returns the scope's explanation of why a name is not bound, or "" if it has none.
func (v *view) unbound(name string) string {
	if scope, explains := v.scope.(interface{ Unbound(name string) string }); explains {
		return scope.Unbound(name)
	}
	return ""
}

func (v *view) symbolFor(b Binding) *symbol {
	if v.symbols[b.Name] == nil {
		v.symbols[b.Name] = v.symbolOf(b)
	}
	return v.symbols[b.Name]
}

// spell returns the shortest hash spelling with this label that means id.
func (v *view) spell(label string, id core.Hash) string {
	word := byLabel(label, v.names.Hash(id), -1)
	if found := v.lookup(word); found != nil && found.id == id {
		return word
	}
	if word := byLabel(label, id, -1); v.lookup(word) != nil {
		return word
	}
	return word
}

// datatype returns the datatype called name, or nil.
func (v *view) datatype(name string) *symbol {
	if found := v.lookup(name); found != nil && found.data() != nil {
		return found
	}
	return nil
}

// submitted returns the constructors called name that the submission declared.
func (v *view) submitted(name string) []constructor {
	return v.constructors(name, must(v.own.Declaring(name)))
}

// stored returns the constructors called name that the scope knows.
func (v *view) stored(name string) []constructor {
	if _, asked := v.declaring[name]; !asked {
		v.declaring[name] = must(v.scope.Declaring(name))
	}
	return v.constructors(name, v.declaring[name])
}

func (v *view) constructors(name string, declaring []Binding) (found []constructor) {
	for _, b := range declaring {
		if c, ok := v.symbolFor(b).constructor(name); ok {
			found = append(found, c)
		}
	}
	return found
}

func (sym *symbol) data() *core.Data {
	data, _ := sym.def.(*core.Data)
	return data
}

// ctorNames returns the names of a datatype's constructors. It returns nil if the Scope gave more
// names than there are constructors.
func (sym *symbol) ctorNames() []string {
	if data := sym.data(); data != nil && sym.aliased() == nil && len(sym.Ctors) <= len(data.Ctors) {
		return sym.Ctors
	}
	return nil
}

// constructor returns the first constructor called name.
func (sym *symbol) constructor(name string) (constructor, bool) {
	if sym.ctorIndex == nil {
		sym.ctorIndex = map[string]int{}
		for index, ctor := range slices.Backward(sym.ctorNames()) {
			sym.ctorIndex[ctor] = index
		}
	}
	index, found := sym.ctorIndex[name]
	return constructor{sym, index}, found
}
