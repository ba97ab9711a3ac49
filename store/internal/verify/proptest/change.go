package proptest

import (
	"slices"

	"oath/store/internal/eval"
	"oath/store/lang/core"
)

// change alters one part of a copy of from's input, and returns its place, or nil.
func (g *guide) change(input []eval.Value, from *sample) *eval.Value {
	r, all := &g.gen.random, g.slots(input)
	// Each binder is as likely as the next, however small it is.
	binder := r.below(len(input))
	start := slices.IndexFunc(all, func(s slot) bool { return s.at == &input[binder] })
	parts := 1
	for start+parts < len(all) && all[start+parts].role.owner != nil {
		parts++
	}
	at := all[start+r.below(parts)]
	var ok bool
	g.startDrawing(r.below(2))
	switch choice := r.below(12); {
	case choice < 2:
		ok = g.vary(at, all)
	case choice < 4 && len(from.compared) > 0:
		at, ok = g.equate(pick(r, from.compared), int64(r.below(3)-1), all)
	case choice < 7 && len(g.builders[all[start].shape]) > 0:
		if len(g.builders[at.shape]) == 0 || r.below(3) > 0 {
			at = all[start]
		}
		ok = g.build(pick(r, g.builders[at.shape]), at, all, false)
	case choice == 7 && at.shape.isList() && len(at.at.Fields()) > 0:
		ok = g.repeat(at, 2+r.below(g.room/2), r.below(6))
	case choice < 10 && at.shape.kind == eval.KindData:
		ok = g.rebuild(at, all)
	case choice < 10 && at.shape.isNumber():
		*at.at, ok = pick(r, g.nearNumbers(at, all)), true
	default:
		if other := g.claims.pick(r); other != nil && r.below(3) == 0 {
			all = g.slots(other.input)
		}
		ok = g.put(at, g.part(at.shape, all))
	}
	if !ok {
		return nil
	}
	// A premise may ask for equal values, which must then change together.
	for i, s := range g.gen.binders {
		if i != binder && s == g.gen.binders[binder] && s.kind == eval.KindData && r.below(2) == 0 &&
			g.prim(core.OpEq, from.input[i], from.input[binder]) == eval.Bool(true) {
			g.gen.assign(slot{at: &input[i], shape: s}, input[binder], maxKeptNodes)
		}
	}
	return at.at
}

// put writes a copy of a value that may have been drawn.
func (g *guide) put(at slot, v eval.Value) bool {
	return g.finishDrawing() != nil && g.gen.assign(at, v, 2*maxKeptNodes)
}

// part returns one of the values in some slots that has shape s, or now and then a new one.
func (g *guide) part(s *shape, among []slot) eval.Value {
	if at, ok := g.pickSlot(among, func(other slot) bool { return other.shape == s }); ok && g.gen.below(6) > 0 {
		return *at.at
	}
	return g.draw(s, g.gen.below(3), 0)
}

func (g *guide) pickSlot(among []slot, fits func(slot) bool) (picked slot, ok bool) {
	count := 0
	for _, s := range among {
		if fits(s) {
			if count++; g.gen.below(count) == 0 {
				picked = s
			}
		}
	}
	return picked, count > 0
}

func (g *guide) nearNumbers(at slot, all []slot) []eval.Value {
	own, other := g.around(*at.at), g.around(g.part(at.shape, all))
	return []eval.Value{own[1], own[2], other[0], other[1], other[2], g.number(at.shape)}
}

// equate changes one integer so that the left side of a comparison may exceed the right by gap.
// It prefers one that is itself a side. It moves any other as if a side were that integer plus a constant.
func (g *guide) equate(c compared, gap int64, among []slot) (slot, bool) {
	at, ok := g.pickSlot(among, func(s slot) bool { return *s.at == eval.Int(c.left) || *s.at == eval.Int(c.right) })
	if !ok || g.gen.below(4) == 0 {
		if at, ok = g.pickSlot(among, func(s slot) bool { return s.shape == intShape }); !ok {
			return at, false
		}
	}
	move := c.right + gap - c.left
	if *at.at == eval.Int(c.right) || *at.at != eval.Int(c.left) && g.gen.below(3) == 0 {
		move = -move
	}
	*at.at = g.prim(core.OpAdd, *at.at, eval.Int(move))
	return at, move != 0
}

// rebuild puts any constructor in a slot. Its fields are mostly the old value and the parts
// of that, so a value gains a layer, changes its constructor or swaps its parts.
func (g *guide) rebuild(at slot, all []slot) bool {
	r, s, own := &g.gen.random, at.shape, []slot{at}
	for i := range at.at.Fields() {
		own = append(own, g.gen.field(at, i))
	}
	ctor := r.below(len(s.forms))
	if len(s.data.Ctors[ctor]) == 0 {
		ctor = r.below(len(s.forms))
	}
	shapes := g.gen.ctorFields(s, ctor)
	fields := make([]eval.Value, len(shapes))
	for i, field := range shapes {
		switch choice := r.below(4); {
		case field == s && choice < 2:
			fields[i] = *at.at
		case field == s && choice == 2 || field != s && choice == 0:
			fields[i] = g.part(field, own)
		case choice == 1 && field == intShape && len(g.pool.characters) > 0 && s.isText():
			fields[i] = pick(r, g.pool.characters)
		default:
			fields[i] = g.part(field, all)
		}
	}
	return g.put(at, s.forms[ctor].With(fields...))
}
