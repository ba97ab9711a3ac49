package mutate

import (
	"crypto/sha256"
	"slices"

	"oath/store/lang/core"
)

// A subject is the function that is mutated: the scored one, or one that it calls.
type subject struct {
	hash   core.Hash
	def    *core.Func
	caller *subject // nil for the scored function
}

// link makes each function, from the subject up to the scored one, call the
// changed version of the one below it. Properties are left alone: they are the
// specification, and one that tests only the callee must kill nothing.
func (v *variant) link(of *subject) {
	def := v.Def
	for {
		encoded := core.Encode(def)
		v.cost += byteCost * int64(len(encoded))
		v.scored, v.Hash = def, sha256.Sum256(encoded)
		if of.caller == nil {
			return
		}
		if v.callees == nil {
			v.callees = map[core.Hash]*core.Func{}
		}
		v.callees[v.Hash] = def
		def, of = withBody(of.caller.def, redirect(of.caller.def.Body, of.hash, v.Hash)), of.caller
	}
}

func redirect(t core.Term, from, to core.Hash) core.Term {
	if ref, ok := t.(*core.Ref); ok && ref.Hash == from {
		return &core.Ref{Hash: to, TypeArgs: ref.TypeArgs}
	}
	kids := slices.Clone(core.Children(t))
	for i, kid := range kids {
		kids[i] = redirect(kid, from, to)
	}
	return core.WithChildren(t, kids)
}

// addIndirect builds constant bodies, and then the mutants of each callee. It
// looks through a callee that has none to the callees of that.
func (b *builder) addIndirect(root *subject) {
	b.add(root, slices.Values(b.constantEdits(root.def)))
	visited := map[core.Hash]bool{}
	for callers := []*subject{root}; len(callers) > 0 && b.err() == nil; callers = callers[1:] {
		core.Walk(callers[0].def.Body, func(t core.Term) {
			ref, ok := t.(*core.Ref)
			if !ok || visited[ref.Hash] {
				return
			}
			visited[ref.Hash] = true
			def, err := core.Load[*core.Func](b.src, ref.Hash)
			if err != nil {
				b.src.err = err
				return
			}
			callee, before := &subject{ref.Hash, def, callers[0]}, len(b.variants)+b.unbuilt
			if b.add(callee, b.edits(def)); len(b.variants)+b.unbuilt == before && b.unbuilt == 0 {
				callers = append(callers, callee)
			}
		})
	}
	if len(b.variants)+b.unbuilt == 0 {
		// A function such as one that swaps a pair has no mutants, because its type allows almost no other
		// body. So test only whether any property calls it at all.
		b.add(root, slices.Values([]edit{{&site{term: root.def.Body}, root.def.Spec().Body, "body replaced by an endless loop"}}))
	}
}
