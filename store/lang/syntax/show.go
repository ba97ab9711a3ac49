package syntax

import (
	"fmt"
	"strings"

	"oath/store/lang/core"
)

// show writes a type for an error message, with _ for what is not known.
func (e *elaborator) show(t core.Type) string {
	const limit = 400
	w := typeWriter{resolve: e.head, head: e.showHead, limit: limit}
	w.write(t)
	return clip(w.String(), limit)
}

func (e *elaborator) showHead(t core.Type) string {
	if data, ok := t.(*core.DataType); ok {
		name := e.label(data.Hash).Name
		if name == "" || e.superseded(data.Hash) {
			_, digest, _ := Spelled(e.view.spell(name, data.Hash))
			return name + "#" + digest.Short()
		}
		return name
	}
	if v, ok := t.(core.TypeVar); ok && v >= 0 {
		return e.typeVars[v]
	}
	return "_"
}

// superseded reports whether the name that a datatype goes by now means something else.
func (e *elaborator) superseded(id core.Hash) bool {
	name := e.label(id).Name
	if name == "" {
		return false
	}
	now := e.view.lookup(name)
	return now != nil && !e.sameData(now.id, id)
}

// movedHint names both revisions of a datatype that is superseded.
func (e *elaborator) movedHint(id core.Hash) string {
	label := e.label(id)
	describe := func(sym *symbol, otherwise string, ctors []string) string {
		if sym != nil && sym.Revision > 0 {
			otherwise = fmt.Sprintf("%s@%d", label.Name, sym.Revision)
		}
		if len(ctors) == 0 {
			return otherwise
		}
		return otherwise + " (" + clip(strings.Join(ctors, ", "), 200) + ")"
	}
	word, now := e.view.spell(label.Name, id), e.view.lookup(label.Name)
	return fmt.Sprintf("the name %s has moved from %s to %s: put what uses the earlier datatype again, or write it as %s", label.Name,
		describe(e.view.lookup(word), "an earlier revision", label.Ctors), describe(now, "a later one", now.Ctors), word)
}

// label finds what the form's author would call a datatype.
func (e *elaborator) label(h core.Hash) core.Label {
	if d := e.view.names.Datatype(h); d != nil {
		return d.Binding().Label()
	}
	for _, name := range e.usedNames() {
		if used := e.uses[name]; used.Hash == h {
			return used.Label()
		}
	}
	if label := e.view.own.Label(h); label.Name != "" {
		return label
	}
	if scope, ok := e.view.scope.(interface{ Label(core.Hash) core.Label }); ok && scope.Label(h).Name != "" {
		return scope.Label(h)
	}
	if s := sugarFor(h); s != nil {
		return core.Label{Name: s.typ, Ctors: []string{s.empty, s.link}}
	}
	return core.Label{Name: e.hashLabels[h]}
}
