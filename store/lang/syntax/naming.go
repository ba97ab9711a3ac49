package syntax

import "oath/store/lang/core"

// Naming has the names that an author gave to the parts of a definition. None of them is in the hash.
// The Printer makes up any that is missing or cannot be used.
type Naming struct {
	Name       string     `json:"name,omitempty"`
	TypeVars   []string   `json:"tyvar_names,omitempty"`
	Ctors      []string   `json:"ctor_names,omitempty"`
	Props      []string   `json:"prop_names,omitempty"`
	Params     []string   `json:"param_names,omitempty"`
	PropVars   [][]string `json:"prop_var_names,omitempty"`
	Locals     []Local    `json:"local_names,omitempty"`      // of the body, in source order
	PropLocals [][]Local  `json:"prop_local_names,omitempty"` // of each property
	// RequiresLocals are those of the precondition.
	RequiresLocals []Local `json:"requires_local_names,omitempty"`
	// Datatypes are those of its Binding. They go with bytes that travel without source.
	Datatypes *Table `json:"datatypes,omitempty"`
}

// Local is the name of a variable that a fn, a let or a match binds. Level and Size let the Printer
// match the name to its variable even after the code has been changed, as in a mutant.
type Local struct {
	Name  string
	Level int // how many variables are bound around it
	Size  int // how many terms are in its scope
}

// WithSpec returns the Naming of a function that has n's body and the
// properties of spec.
func (n Naming) WithSpec(spec Naming) Naming {
	n.Props, n.PropVars, n.PropLocals, n.RequiresLocals = spec.Props, spec.PropVars, spec.PropLocals, spec.RequiresLocals
	return n
}

// termSizes remembers how many terms each term is made of.
type termSizes map[core.Term]int

func (sizes termSizes) of(t core.Term) int {
	kids := core.Children(t)
	if len(kids) == 0 {
		return 1
	}
	if _, known := sizes[t]; !known {
		size := 1
		for _, kid := range kids {
			size += sizes.of(kid)
		}
		sizes[t] = size
	}
	return sizes[t]
}
