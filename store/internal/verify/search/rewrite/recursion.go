package rewrite

import (
	"slices"

	"oath/store/internal/verify/logic"
)

// Recursion describes how a function calls itself.
type Recursion struct {
	// Descending are the parameters that some call replaces by a part of them.
	Descending []int
	// Accumulating are those that some call replaces by anything else.
	Accumulating []int
	// Structural is set if every call descends.
	Structural bool

	// gates holds, for each call, the conditions on its path. The function is
	// worth unfolding only where those that decide whether it goes on are known.
	gates [][]gate
}

type gate struct {
	condition *Term
	decides   bool
}

// root returns the term that t is a field of a field of.
func root(t *Term) *Term {
	for t.Op == logic.Select {
		t = t.Args[0]
	}
	return t
}

// isPart reports whether t is a part of whole, whichever way its conditions turn out.
func isPart(t, whole *Term) bool {
	if t.Op == logic.Ite {
		return isPart(t.Args[1], whole) && isPart(t.Args[2], whole)
	}
	return t != whole && root(t) == whole
}

// Recursion returns how f calls itself.
func (r *Rules) Recursion(f *logic.Func) *Recursion {
	if known := r.recursions[f]; known != nil {
		return known
	}
	rec, params := &Recursion{Structural: true}, r.Vars(f.Params)
	r.recursions[f] = rec
	for _, site := range f.Sites {
		descends := false
		for i, arg := range site.Args {
			if isPart(arg, params[i]) {
				rec.Descending, descends = append(rec.Descending, i), true
			} else if arg != params[i] {
				rec.Accumulating = append(rec.Accumulating, i)
			}
		}
		rec.Structural = rec.Structural && descends
	}
	rec.Descending = Unique(rec.Descending)
	rec.Accumulating = Filter(Unique(rec.Accumulating), func(i int) bool { return !slices.Contains(rec.Descending, i) })
	for _, site := range f.Sites {
		rec.gates = append(rec.gates, rec.gatesOf(f, site))
	}
	return rec
}

func (rec *Recursion) gatesOf(f *logic.Func, site logic.Site) (gates []gate) {
	unusable := func(t *Term) bool {
		return t.Op == logic.Call && (t.Func == f || t.Func == f.Of) || IsVar(t) && t.Index >= int64(len(f.Params))
	}
	for k, condition := range site.Path {
		if Has(unusable, condition) {
			continue
		}
		atom, _ := Atom(condition)
		matches := atom.Op == logic.Is && atom.Args[0].Sort.Recursive() && IsVar(root(atom.Args[0]))
		if rec.Structural {
			gates = append(gates, gate{condition, matches && slices.Contains(rec.Descending, int(root(atom.Args[0]).Index))})
			continue
		}
		otherBranch := func(other logic.Site) bool {
			return len(other.Path) > k && other.Path[k] != condition && slices.Equal(other.Path[:k], site.Path[:k])
		}
		gates = append(gates, gate{condition, matches || !slices.ContainsFunc(f.Sites, otherBranch)})
	}
	return gates
}

// Exits lists the conditions that decide whether the function goes on.
func (rec *Recursion) Exits() (exits []*Term) {
	for _, g := range slices.Concat(rec.gates...) {
		if g.decides {
			exits = append(exits, g.condition)
		}
	}
	return Unique(exits)
}

// Blocker returns the condition that must be decided before call is worth
// unfolding, or nil. begun says that others have been decided already.
func (c *Context) Blocker(call *Term) (condition *Term, begun bool) {
	mark := len(c.trail)
	defer func() { c.trail = c.trail[:mark] }()
sites:
	for _, gates := range c.Recursion(call.Func).gates {
		var first *Term
		begun = false
		for _, g := range gates {
			switch now := c.simplify(c.Subst(g.condition, call.Args)); {
			case now == c.False:
				continue sites
			case g.decides && now == c.True:
				begun = true
			case g.decides && first == nil:
				first = now
			}
		}
		if first != nil {
			return first, begun
		}
	}
	return nil, false
}
