package syntax

import (
	"fmt"
	"maps"
	"slices"

	"oath/store/lang/core"
)

const (
	// maxSteps bounds the work of inference and of expanding patterns.
	maxSteps = 128 * core.MaxNodes
	// maxTextBytes bounds the numbers and field names in one definition, which
	// a short source can make large and then repeat.
	maxTextBytes = 4 << 20

	splitHint = "split it into smaller definitions"
)

// elaborator holds the state of the three passes over one form.
type elaborator struct {
	in   *Submission
	view *view
	name string // of the form, once it is read

	// What the form itself declares.
	self     *core.Func // without its body; nil outside a defn
	inData   bool
	params   []string
	typeVars []string
	typeVar  map[string]core.TypeVar // those in scope
	vars     map[string]*binder

	// What it takes from outside.
	uses            map[string]*symbol
	aliases         []*alias
	followTypes     bool                     // whether mentions are tracked
	mentioned       map[string][]constructor // by name
	followed        map[core.Hash]bool       // by ID
	reachable       map[string]bool          // the constructors behind any word of the form, once asked for
	hashLabels      map[core.Hash]string
	usedEarlierForm bool
	brokenType      *node // the first use of a type whose mistake is already reported
	used            *node // the name that the latest use hint calls

	solutions []core.Type // of the unknown types; nil while unsolved
	argument  argument    // the innermost that is being inferred
	undecided []*call     // constructors that more than one datatype could supply

	level  int // how many variables are bound at the term being emitted
	depth  int // of the lets, ifs and primitives around it
	locals []Local
	sizes  termSizes

	steps, nodes, textBytes int
}

func (s *Submission) elaborator(v *view) *elaborator {
	return &elaborator{
		in: s, view: v, vars: map[string]*binder{}, uses: map[string]*symbol{},
		mentioned: map[string][]constructor{}, followed: map[core.Hash]bool{},
		hashLabels: map[core.Hash]string{}, sizes: termSizes{},
	}
}

func (e *elaborator) fail(pos int, hint, format string, args ...any) {
	err := e.in.errorAt(pos, hint, fmt.Sprintf(format, args...))
	err.Name = e.name
	panic(failure{err})
}

// require refuses n unless ok, and shows how such a thing is written.
func (e *elaborator) require(ok bool, n *node, what, shape string) {
	if ok {
		return
	}
	if i := slices.IndexFunc(n.Kids, isProp); i > 0 {
		e.fail(n.Kids[i].Pos, "is a ) missing before it?", "this prop is inside the %s above", what)
	}
	e.fail(n.Pos, "write "+shape, "malformed %s", what)
}

// failIf reports err, if it is not nil, as a mistake in the whole form.
func (e *elaborator) failIf(err error) {
	if err != nil {
		e.fail(e.in.last.start, "", "%v", err)
	}
}

// spend counts steps of work, and fails past maxSteps.
func (e *elaborator) spend(steps int) {
	if e.steps += steps; e.steps > maxSteps {
		e.fail(e.in.last.start, splitHint, "the types or patterns of this form grow past the limit on work")
	}
}

// grow counts nodes and bytes of the result, and fails past their limits.
func (e *elaborator) grow(nodes, textBytes int) {
	e.nodes, e.textBytes = e.nodes+nodes, e.textBytes+textBytes
	if e.nodes > core.MaxNodes {
		e.fail(e.in.last.start, splitHint, "this form expands past the limit of %d nodes", core.MaxNodes)
	}
	if e.textBytes > maxTextBytes {
		e.fail(e.in.last.start, splitHint, "the numbers and field names of this form expand past the limit of %d bytes", maxTextBytes)
	}
}

// mention records that the form uses sym. The constructors of the datatypes that sym was written with
// become candidates too, even if those names have moved since.
func (e *elaborator) mention(sym *symbol) {
	if e.uses[sym.Name] != nil {
		return
	}
	if sym.Name != "" {
		e.uses[sym.Name] = sym
	}
	if !e.followTypes || e.followed[sym.id] && e.view.version != Version1 {
		return
	}
	e.followed[sym.id] = true
	e.spend(len(sym.Ctors))
	for index, name := range sym.ctorNames() {
		if first, _ := sym.constructor(name); first.index == index {
			e.mentioned[name] = append(e.mentioned[name], first)
		}
	}
	if e.view.version == Version1 {
		return
	}
	within := sym.Datatypes
	if d := sym.Datatype(); d != nil {
		within = d.Fields
	}
	e.spend(len(within))
	for _, d := range within {
		e.mention(e.view.byID(d.id))
	}
}

func (e *elaborator) usedNames() []string { return slices.Sorted(maps.Keys(e.uses)) }

// byHash loads the definition that a hash spelling names.
func (e *elaborator) byHash(n *node, h hashed) *symbol {
	word := h.String()
	if h.index >= 0 {
		word = hashed{"", h.hash, -1}.String()
	} else {
		e.hashLabels[h.hash] = h.label
	}
	def, err := e.view.Def(h.hash)
	_, isFunc := def.(*core.Func)
	switch {
	case e.view.version == Version1:
		// Version 1 ignores the names of datatypes, but those of a signature are still recorded.
		if err == nil && !isFunc && h.index < 0 && e.view.lookup(word) != nil {
			return e.view.byID(e.view.lookup(word).id)
		}
	case h.label == byShape || isFunc && e.view.names.Hash(h.hash) == h.hash && len(Places(def)) == 0:
	case e.view.lookup(word) != nil:
		found := e.view.lookup(word)
		if h.index < 0 {
			e.mention(found)
		}
		return found
	case err == nil && (h.index < 0 || e.view.names.Hash(h.hash) != h.hash):
		e.fail(n.Pos, "", "no name has meant %s", word)
	}
	if err != nil {
		e.fail(n.Pos, "", "%v", err)
	}
	return e.view.byID(h.hash)
}
