package syntax

import (
	"slices"
	"strconv"

	"oath/store/lang/internal/sexp"
)

// printedVar is a variable in the printed text. Its name is not final until the whole definition is
// written, since it may turn out to shadow a name that is needed later.
type printedVar struct{ name string }

func (v *printedVar) spelling() string {
	if v.name == "" {
		return "_"
	}
	return v.name
}

// printedVars is the variables in scope, and every name that the text has used.
type printedVars struct {
	stack  []*printedVar
	byName map[string][]*printedVar // outermost first
	taken  map[string]bool
	suffix map[string]int
}

func newPrintedVars() *printedVars {
	return &printedVars{byName: map[string][]*printedVar{}, taken: map[string]bool{}, suffix: map[string]int{}}
}

// push binds a variable. One with no usable name is _ until it is used.
func (vars *printedVars) push(name string) *printedVar {
	v := &printedVar{}
	if validLocal(name) == nil && name != "true" && name != "false" && name != "'" && !sexp.IsCharacter(name) {
		v.name = name
	}
	vars.stack = append(vars.stack, v)
	vars.enter(v)
	return v
}

func (vars *printedVars) pop(count int) {
	for range count {
		vars.leave(vars.stack[len(vars.stack)-1])
		vars.stack = vars.stack[:len(vars.stack)-1]
	}
}

func (vars *printedVars) enter(v *printedVar) {
	vars.byName[v.spelling()] = append(vars.byName[v.spelling()], v)
	vars.taken[v.spelling()] = true
}

func (vars *printedVars) leave(v *printedVar) {
	same := vars.byName[v.spelling()]
	for i := range slices.Backward(same) {
		if same[i] == v {
			vars.byName[v.spelling()] = slices.Delete(same, i, i+1)
			return
		}
	}
}

// rename gives v a name that nothing written so far has.
func (vars *printedVars) rename(v *printedVar) {
	const roomForSuffix = 16
	vars.leave(v)
	stem := v.name
	if stem == "" || stem == "_" || len(stem) > maxNameBytes-roomForSuffix || validLocal(stem+"2") != nil {
		stem = "x"
	}
	for v.name = stem; vars.taken[v.name] || isReserved(v.name) || validLocal(v.name) != nil; {
		vars.suffix[stem]++
		v.name = stem + strconv.Itoa(vars.suffix[stem]+1)
	}
	vars.enter(v)
}

// unshadow renames the variables that shadow name. It should mean the variable meant, or another
// definition if that is nil.
func (vars *printedVars) unshadow(name string, meant *printedVar) {
	vars.taken[name] = true
	for same := vars.byName[name]; len(same) > 0 && same[len(same)-1] != meant; same = vars.byName[name] {
		vars.rename(same[len(same)-1])
	}
}

// use returns the variable with this de Bruijn index, and renames any that shadows it. If it is
// called, it is renamed too if it looks like a keyword.
func (vars *printedVars) use(index int, called bool) *doc {
	if index >= len(vars.stack) {
		return word("unbound")
	}
	v := vars.stack[len(vars.stack)-1-index]
	if v.name == "" || v.name == "_" || called && isReserved(v.name) {
		vars.rename(v)
	}
	vars.unshadow(v.name, v)
	return &doc{variable: v}
}

// localNames matches variables to the names that the author gave them. A variable gets the next unused
// name that was recorded at its level with a scope of the same size, or else the next at its level. So
// names mostly stay right when code is moved or changed.
type localNames struct {
	all    []Local
	used   []bool
	queues map[Local][]int // keyed with no Name, and with a Size of 0 for any
}

func newLocalNames(all []Local) *localNames {
	names := &localNames{all, make([]bool, len(all)), map[Local][]int{}}
	for i, local := range all {
		for _, key := range [...]Local{{Level: local.Level, Size: local.Size}, {Level: local.Level}} {
			names.queues[key] = append(names.queues[key], i)
		}
	}
	return names
}

func (names *localNames) take(level, size int) string {
	for _, key := range [...]Local{{Level: level, Size: size}, {Level: level}} {
		for len(names.queues[key]) > 0 {
			i := names.queues[key][0]
			if names.queues[key] = names.queues[key][1:]; !names.used[i] {
				names.used[i] = true
				return names.all[i].Name
			}
		}
	}
	return ""
}
