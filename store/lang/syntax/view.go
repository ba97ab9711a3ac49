package syntax

import (
	"slices"

	"oath/store/lang/core"
)

// view is a Scope as one submission sees it: with the submission's earlier
// forms on top, and with every answer remembered.
type view struct {
	scope     Scope
	own       *Memory
	defs      core.Defs
	entries   map[string]*entry // nil for a name that is not bound
	declaring map[string][]Binding
}

// entry is a binding together with its definition.
type entry struct {
	Binding
	def core.Def

	// Worked out on first use.
	ctorIndex map[string]int
	deps      []core.Hash
}

func newView(scope Scope) *view {
	return &view{scope, NewMemory(), core.Defs{}, map[string]*entry{}, map[string][]Binding{}}
}

// Def implements core.Source.
func (v *view) Def(h core.Hash) (core.Def, error) {
	if def, ok := v.defs[h]; ok {
		return def, nil
	}
	def, err := v.scope.Def(h)
	if err == nil {
		v.defs[h] = def
	}
	return def, err
}

func (v *view) bind(d *Definition) {
	v.own.Bind(d)
	v.defs[d.Hash], v.entries[d.Naming.Name] = d.Def, &entry{Binding: d.Binding(), def: d.Def}
}

// lookup returns what name means, or nil.
func (v *view) lookup(name string) *entry {
	if known, asked := v.entries[name]; asked {
		return known
	}
	b, found, err := v.scope.Lookup(name)
	if must(found, err) {
		return v.remember(b)
	}
	v.entries[name] = nil
	return nil
}

func (v *view) remember(b Binding) *entry {
	if v.entries[b.Name] == nil {
		v.entries[b.Name] = &entry{Binding: b, def: must(v.Def(b.Hash))}
	}
	return v.entries[b.Name]
}

// datatype returns the datatype called name, or nil.
func (v *view) datatype(name string) *entry {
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
		if c, ok := v.remember(b).constructor(name); ok {
			found = append(found, c)
		}
	}
	return found
}

func (en *entry) data() *core.Data {
	data, _ := en.def.(*core.Data)
	return data
}

// ctorNames returns the names of a datatype's constructors. A Scope that gives
// too many is not believed.
func (en *entry) ctorNames() []string {
	if data := en.data(); data != nil && len(en.Ctors) <= len(data.Ctors) {
		return en.Ctors
	}
	return nil
}

// constructor returns the first constructor called name.
func (en *entry) constructor(name string) (constructor, bool) {
	if en.ctorIndex == nil {
		en.ctorIndex = map[string]int{}
		for index, ctor := range slices.Backward(en.ctorNames()) {
			en.ctorIndex[ctor] = index
		}
	}
	index, found := en.ctorIndex[name]
	return constructor{en, index}, found
}

// builtOn reports whether the datatype h is in a function's type, or in a
// datatype's fields.
func (en *entry) builtOn(h core.Hash) bool {
	if en.deps == nil {
		signature := en.def
		if f, ok := en.def.(*core.Func); ok {
			signature = &core.Data{Ctors: [][]core.Type{{f.Type}}}
		}
		en.deps = core.Deps(signature)
	}
	_, found := slices.BinarySearchFunc(en.deps, h, core.Hash.Compare)
	return found
}
