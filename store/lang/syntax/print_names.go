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
		return w.hashed(s)
	}
	return w.name
}

// spelling is what a dependency is called, and whether the Scope agrees.
type spelling struct {
	core.Label
	id    core.Hash
	bound bool
}

// spell returns the name for id. It prefers the author's name even if that has moved, since another
// name for the same hash may mean something quite different to a reader.
func (w *writer) spell(id core.Hash) spelling {
	if s, known := w.bound[id]; known {
		return s
	}
	var meant []Binding
	if d := w.view.names.Datatype(id); d != nil {
		meant = append(meant, d.Binding())
	}
	for _, b := range w.Uses {
		if b.ID() == id || b.Hash == id {
			meant = append(meant, b)
		}
	}
	for i := 0; i < len(w.Uses) && len(meant) == 0; i++ {
		for _, d := range w.Uses[i].Datatypes.Reached() {
			if d.Hash == id {
				meant = append(meant, d.Binding())
			}
		}
	}
	if len(meant) == 0 && w.Label != nil {
		label := w.Label(id)
		meant = append(meant, Binding{Name: label.Name, Hash: id, Ctors: label.Ctors})
	}
	s := spelling{id: id}
	if len(meant) > 0 {
		s = spelling{meant[0].Label(), meant[0].ID(), w.Scope == nil && ValidName(meant[0].Label().Name) == nil}
	}
	for _, b := range slices.Backward(meant) {
		name := b.Label().Name
		if w.level == byHash || w.shapeOnly || w.offline || ValidName(name) != nil {
			continue
		}
		if now := w.view.lookup(name); now != nil && now.Hash == b.Hash && (now.id == b.ID() || b.Datatypes == nil) {
			s = spelling{core.Label{Name: now.Name, Ctors: now.ctorNames()}, now.id, true}
		}
	}
	w.bound[id] = s
	return s
}

// hashed spells a dependency without relying on what its name means now.
func (w *writer) hashed(s spelling) string {
	switch h := w.view.names.Hash(s.id); {
	case w.shapeOnly:
		return hashed{byShape, h, -1}.String()
	case w.offline:
		return byLabel(s.Name, h, -1)
	}
	return w.view.spell(s.Name, s.id)
}

func byLabel(label string, h core.Hash, index int) string {
	if validLocal(label) != nil || label == byShape {
		label = ""
	}
	return hashed{label, h, index}.String()
}

// global returns the name of another definition, and renames any variable that would shadow it.
func (w *writer) global(name string) *doc {
	w.vars.unshadow(name, nil)
	return word(name)
}

func (w *writer) functionName(h core.Hash) string {
	s := w.spell(h)
	if s.bound && s.Name != w.name && !isKeyword(s.Name) {
		return s.Name
	}
	return w.hashed(s)
}

func (w *writer) constructorName(id core.Hash, index int) string {
	s, h := w.spell(id), w.view.names.Hash(id)
	name := nth(s.Ctors, index)
	switch {
	case w.shapeOnly:
		return hashed{byShape, h, index}.String()
	case ValidName(name) != nil || slices.Index(s.Ctors, name) != index || !s.bound && (w.level > qualified || s.id == h):
		return byLabel(name, h, index)
	case !s.bound && (w.level == qualified || name == w.name || isKeyword(name)):
		return w.hashed(s) + "." + name
	}
	if name == w.name || isKeyword(name) || w.level == qualified && w.isShared(name) {
		return s.Name + "." + name
	}
	return name
}

func (w *writer) isShared(ctor string) bool {
	function := w.view.lookup(ctor)
	return function != nil && function.data() == nil || !agree(w.view.stored(ctor))
}
