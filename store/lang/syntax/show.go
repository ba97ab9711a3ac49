package syntax

import (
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
			return name + "#" + data.Hash.Short()
		}
		return name
	}
	if v, ok := t.(core.TypeVar); ok && v >= 0 {
		return e.typeVars[v]
	}
	return "_"
}

// superseded reports whether the name that h goes by now means something else.
func (e *elaborator) superseded(h core.Hash) bool {
	name := e.label(h).Name
	if name == "" {
		return false
	}
	now := e.view.lookup(name)
	return now != nil && now.Hash != h
}

// label finds what the form's author would call the datatype h.
func (e *elaborator) label(h core.Hash) core.Label {
	for _, name := range e.usedNames() {
		if used := e.uses[name]; used.Hash == h {
			return core.Label{Name: name, Ctors: used.Ctors}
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
