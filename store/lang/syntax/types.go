package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/store/lang/core"
)

// typ resolves a type as it is written.
func (e *elaborator) typ(n *node) core.Type {
	switch {
	case n.IsName():
		if base, ok := baseType(n.Text); ok {
			return base
		}
		if v, ok := e.typeVar[n.Text]; ok {
			return v
		}
		return e.namedType(n, nil)
	case n.Is('{'):
		names, values := e.fields(n, "{field Type ...}")
		return &core.RecordType{Names: names, Types: each(values, e.typ)}
	case !n.Headed():
		e.fail(n.Pos, "types look like Int, (List Int), (-> Int Bool) or {x Int y Int}", "expected a type")
	case n.Kids[0].Text != "->":
		return e.namedType(n.Kids[0], n.Kids[1:])
	}
	e.require(len(n.Kids) > 2, n, "function type", "(-> Argument ... Result), with at least two types")
	parts := each(n.Kids[1:], e.typ)
	return curried(parts[:len(parts)-1], parts[len(parts)-1])
}

func (e *elaborator) namedType(head *node, args []*node) core.Type {
	applied := func(want int) []core.Type {
		if len(args) != want {
			e.fail(head.Pos, e.typeUsage(head.Text, want), "the type %s takes %s, not %d", head.Text, plaintext.Count(want, "argument"), len(args))
		}
		return each(args, e.typ)
	}
	if e.inData && head.Text == e.name {
		return &core.RecType{Args: applied(len(e.typeVars))}
	}
	if e.view.broken[head.Text] {
		// Any type will do for now, so that the rest of the form's names are still resolved.
		e.brokenType = cmp.Or(e.brokenType, head)
		each(args, e.typ)
		return core.Int
	}
	if a := e.in.aliases[head.Text]; a != nil {
		return e.expand(a, applied(a.typeVars))
	}
	var found *symbol
	if h, ok := parseHashed(head.Text); ok && h.index < 0 {
		found = e.byHash(head, h)
	} else if found = e.view.lookup(head.Text); found != nil {
		e.mention(found)
	} else {
		if _, builtIn := baseType(head.Text); builtIn {
			e.fail(head.Pos, e.typeHint(head.Text, args), "malformed type")
		}
		e.failUnknown(head, "type", e.typeHint(head.Text, args))
	}
	if found.data() == nil {
		e.fail(head.Pos, "a defn gives its result type before its body", "%s is a function, not a type", head.Text)
	}
	if t := found.aliased(); t != nil && e.view.version != Version1 {
		e.spendOnTypes(t)
		return core.Subst(t, applied(found.data().TypeVars))
	}
	return &core.DataType{Hash: found.id, Args: applied(found.data().TypeVars)}
}

func (e *elaborator) typeUsage(name string, args int) string {
	if args == 0 {
		return "write " + name + " alone"
	}
	if e.inData && name == e.name {
		return clip("write ("+name+" "+strings.Join(e.typeVars, " ")+")", 400)
	}
	return "write, for example, (" + name + strings.Repeat(" Int", min(args, 8)) + ")"
}

// fields reads the pairs of a record or a record type, in canonical order.
func (e *elaborator) fields(n *node, shape string) (names []string, values []*node) {
	e.require(len(n.Kids)%2 == 0, n, "record", shape+", with no colons or commas")
	byName := map[string]*node{}
	for pair := range slices.Chunk(n.Kids, 2) {
		name := e.fieldName(pair[0])
		if byName[name] != nil {
			e.fail(pair[0].Pos, "", "the field %s is repeated", clip(pair[0].Text, maxNameBytes))
		}
		byName[name] = pair[1]
	}
	names = slices.Sorted(maps.Keys(byName))
	for _, name := range names {
		values = append(values, byName[name])
	}
	return names, values
}

// fieldName also takes a string, since a decoded record's fields may be any text.
func (e *elaborator) fieldName(n *node) string {
	if n.Is('"') {
		return e.unquote(n)
	}
	return e.declared(n, validLocal)
}

func spellField(name string) string {
	if validLocal(name) != nil {
		return Quote(name)
	}
	return name
}

// typeWriter writes types on one line.
type typeWriter struct {
	strings.Builder
	resolve func(core.Type) core.Type // looks through a solved unknown
	head    func(core.Type) string    // names a type variable or a datatype
	limit   int                       // bytes after which it leaves the rest out
}

func (w *typeWriter) write(t core.Type) {
	if w.Len() > w.limit {
		return
	}
	switch t := w.resolve(t).(type) {
	case core.Base:
		w.WriteString(t.String())
	case *core.FunType:
		var parts []core.Type
		rest := core.Type(t)
		for fun, ok := t, true; ok; fun, ok = w.resolve(rest).(*core.FunType) {
			parts, rest = append(parts, fun.From), fun.To
		}
		w.applied("->", append(parts, rest))
	case *core.RecordType:
		w.WriteByte('{')
		for i := 0; i < len(t.Names) && w.Len() <= w.limit; i++ {
			if i > 0 {
				w.WriteByte(' ')
			}
			w.WriteString(spellField(t.Names[i]) + " ")
			w.write(t.Types[i])
		}
		w.WriteByte('}')
	default:
		w.applied(w.head(t), core.TypeParts(t))
	}
}

func (w *typeWriter) applied(head string, args []core.Type) {
	if len(args) == 0 {
		w.WriteString(head)
		return
	}
	w.WriteString("(" + head)
	for _, arg := range args {
		w.WriteByte(' ')
		w.write(arg)
	}
	w.WriteByte(')')
}
