package syntax

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"oath/store/lang/core"
)

func numbered(prefix string) func(int) string {
	return func(i int) string { return prefix + strconv.Itoa(i) }
}

func typeVarName(i int) string {
	if i < 26 {
		return string(rune('a' + i))
	}
	return "t" + strconv.Itoa(i)
}

// distinctNames returns count different names: the given ones where they are
// usable, and made-up ones for the rest.
func distinctNames(given []string, count int, valid func(string) error, makeUp func(int) string) []string {
	names, taken := make([]string, count), map[string]bool{}
	for i := range names {
		if name := nth(given, i); valid(name) == nil && !taken[name] {
			names[i], taken[name] = name, true
		}
	}
	next := 0
	for i := range names {
		for next = max(next, i); names[i] == ""; next++ {
			if name := makeUp(next); valid(name) == nil && !taken[name] {
				names[i] = name
			}
		}
	}
	return names
}

func (w *writer) nameTypeVars(given []string, count int) *doc {
	w.typeVars = distinctNames(given, count, func(name string) error {
		if _, builtIn := baseType(name); builtIn || name == w.name && w.self == nil {
			return fmt.Errorf("%s is a type", name)
		}
		return validLocal(name)
	}, typeVarName)
	w.isTyVar = map[string]bool{}
	for _, name := range w.typeVars {
		w.isTyVar[name] = true
	}
	return word("[" + strings.Join(w.typeVars, " ") + "]")
}

func (w *writer) types(all []core.Type) (docs []*doc) {
	for _, t := range all {
		docs = append(docs, w.typ(t))
	}
	return docs
}

func (w *writer) typ(t core.Type) *doc {
	out := typeWriter{resolve: func(t core.Type) core.Type { return t }, head: w.typeHead, limit: math.MaxInt}
	out.write(t)
	return word(out.String())
}

func (w *writer) typeHead(t core.Type) string {
	switch t := t.(type) {
	case core.TypeVar:
		if int(t) < len(w.typeVars) {
			return w.typeVars[t]
		}
		return typeVarName(int(t))
	case *core.DataType:
		s := w.spell(t.Hash)
		_, builtIn := baseType(s.Name)
		if s.bound && !builtIn && s.Name != "->" && !w.isTyVar[s.Name] && (s.Name != w.name || w.self != nil) {
			return s.Name
		}
		return byLabel(s.Name, t.Hash, -1)
	}
	return w.name
}

// spelling is what a dependency is called, and whether the Scope agrees.
type spelling struct {
	core.Label
	bound bool
}

// spell prefers the author's name for h even if that has moved: another name
// for the same hash may well stand for another idea.
func (w *writer) spell(h core.Hash) spelling {
	if s, known := w.bound[h]; known {
		return s
	}
	var labels []core.Label
	for _, b := range w.Uses {
		if b.Hash == h {
			labels = append(labels, core.Label{Name: b.Name, Ctors: b.Ctors})
		}
	}
	if len(labels) == 0 && w.Label != nil {
		labels = append(labels, w.Label(h))
	}
	s := spelling{Label: nth(labels, 0), bound: w.Scope == nil && ValidName(nth(labels, 0).Name) == nil}
	for _, label := range slices.Backward(labels) {
		if w.level == byHash || ValidName(label.Name) != nil {
			continue
		}
		if now := w.view.lookup(label.Name); now != nil && now.Hash == h {
			s = spelling{core.Label{Name: now.Name, Ctors: now.ctorNames()}, true}
		}
	}
	w.bound[h] = s
	return s
}

func byLabel(label string, h core.Hash, index int) string {
	if validLocal(label) != nil {
		label = ""
	}
	return hashed{label, h, index}.String()
}

// global returns a name from outside, and moves any variable out of its way.
func (w *writer) global(name string) *doc {
	w.vars.uncover(name, nil)
	return word(name)
}

func (w *writer) functionName(h core.Hash) string {
	s := w.spell(h)
	if s.bound && s.Name != w.name && !isReserved(s.Name) {
		return s.Name
	}
	return byLabel(s.Name, h, -1)
}

func (w *writer) constructorName(h core.Hash, index int) string {
	s := w.spell(h)
	name := nth(s.Ctors, index)
	if !s.bound || ValidName(name) != nil {
		return byLabel(name, h, index)
	}
	if first, _ := w.view.lookup(s.Name).constructor(name); first.index != index {
		return byLabel(name, h, index)
	}
	if name == w.name || isReserved(name) || w.level == qualified && w.contested(name) {
		return s.Name + "." + name
	}
	return name
}

func (w *writer) contested(ctor string) bool {
	function := w.view.lookup(ctor)
	return function != nil && function.data() == nil || !agree(w.view.stored(ctor))
}
