package syntax

import (
	"slices"
	"strings"

	"oath/policy/plaintext"
	"oath/store/lang/core"
)

// Anyone who uses a store can declare a constructor of any name. So a constructor is looked for in
// three groups of datatypes, in order: those that the form mentions, those that the submission
// declared, and all the rest. The first group with a candidate that fits decides, and it must have
// only one. A stranger's datatype is in the last group, so it cannot displace a constructor from the
// first two.

// constructor is one constructor of a datatype. The zero value is none.
type constructor struct {
	of    *symbol
	index int
}

func (c constructor) fields() []core.Type { return c.of.data().Ctors[c.index] }

func (c constructor) same(other constructor) bool {
	return c.of.kind == other.of.kind && c.index == other.index
}

func (e *elaborator) qualifiedName(c constructor) string {
	name := c.of.Label().Name
	if e.superseded(c.of.id) {
		name = e.view.spell(name, c.of.id)
	}
	return name + "." + c.of.Ctors[c.index]
}

func anyConstructor(constructor) bool { return true }

func (e *elaborator) fitting(all []constructor, fits func(constructor) bool) []constructor {
	e.spend(len(all))
	return slices.DeleteFunc(slices.Clone(all), func(c constructor) bool { return !fits(c) })
}

func agree(all []constructor) bool {
	return !slices.ContainsFunc(all, func(c constructor) bool { return !c.same(all[0]) })
}

// candidates returns the constructors called name that fit, from the first group that has any.
func (e *elaborator) candidates(name string, fits func(constructor) bool) []constructor {
	if found := e.nearCandidates(name, fits); len(found) > 0 {
		return found
	}
	return e.fitting(e.view.stored(name), fits)
}

// mayBeConstructor reports whether name has a candidate, or may have one when the
// rest of the form has been resolved.
func (e *elaborator) mayBeConstructor(name string) bool {
	if found := len(e.candidates(name, anyConstructor)) > 0; found || e.view.version == Version1 {
		return found
	}
	if e.reachable == nil {
		e.reachable = map[string]bool{}
		var all Datatypes
		for token := range Tokens(e.in.text[e.in.last.start:e.in.last.end]) {
			if token.Kind == Name && e.view.lookup(token.Text) != nil {
				all = append(all, e.view.lookup(token.Text).Datatypes...)
				e.spend(len(e.view.lookup(token.Text).Datatypes))
			}
		}
		for _, d := range all.Reached() {
			for _, ctor := range d.Ctors {
				e.reachable[ctor] = true
			}
		}
	}
	return e.reachable[name]
}

// nearCandidates is candidates for the first two groups only. Those take precedence over a stored
// function of the same name.
func (e *elaborator) nearCandidates(name string, fits func(constructor) bool) []constructor {
	if found := e.fitting(e.mentioned[name], fits); len(found) > 0 {
		return found
	}
	return e.fitting(e.view.submitted(name), fits)
}

// choose records that the form uses the constructor's datatype.
func (e *elaborator) choose(c constructor) constructor {
	if c.of.Name != "" && e.uses[c.of.Name] == nil {
		e.uses[c.of.Name] = c.of
		e.usedEarlierForm = e.usedEarlierForm || e.view.own.Label(c.of.Hash).Name != ""
	}
	return c
}

// qualified returns the constructor that n spells as Type.Ctor or by hash, if any.
func (e *elaborator) qualified(n *node) constructor {
	if h, ok := parseHashed(n.Text); ok {
		of := e.byHash(n, h)
		if of.data() == nil || h.index < 0 || h.index >= len(of.data().Ctors) {
			e.fail(n.Pos, "write Label#hash.index, with the datatype's hash and an index from 0", "this is not a constructor")
		}
		return constructor{of, h.index}
	}
	if typ, name, ok := splitQualified(n.Text); ok {
		if of := e.view.datatype(typ); of != nil {
			if c, found := of.constructor(name); found {
				e.mention(of)
				return c
			}
		}
	}
	return constructor{}
}

// asExpected handles a constructor that is written by hash and index. Datatypes of one shape share
// that hash, so it picks the one that the context expects.
func (e *elaborator) asExpected(c constructor, word string, pos int, want core.Type) constructor {
	h, spelled := parseHashed(word)
	if !spelled || h.label == byShape || e.view.version == Version1 {
		return c
	}
	if data, ok := e.head(want).(*core.DataType); ok && e.view.names.Hash(data.Hash) == c.of.Hash {
		c.of = e.view.byID(data.Hash)
	}
	if meant, found := c.of.constructor(h.label); found && nth(c.of.Ctors, c.index) != h.label {
		e.fail(pos, "write "+e.qualifiedName(meant)+", or the datatype that you mean before the dot",
			"in %s, constructor %d is %s and not %s", e.show(&core.DataType{Hash: c.of.id}), c.index, nth(c.of.Ctors, c.index), h.label)
	}
	return e.choose(c)
}

// isCalled reports whether name means the datatype of.
func (e *elaborator) isCalled(of *symbol, name string) bool {
	if e.view.version == Version1 {
		return of.Name == name
	}
	now := e.view.datatype(name)
	return now != nil && now.id == of.id
}

// builds reports whether c could give a value of type want.
func (e *elaborator) builds(c constructor, want core.Type) bool {
	data, ok := e.head(want).(*core.DataType)
	return ok && e.sameData(data.Hash, c.of.id) || isUnknown(e.head(want))
}

// fits tests a candidate against all that is known so far about x.
func (e *elaborator) fits(x *call, want core.Type) func(constructor) bool {
	return func(c constructor) bool {
		data := c.of.data()
		if !e.builds(c, want) || len(c.fields()) != len(x.args) || x.explicit && len(x.typeArgs) != data.TypeVars {
			return false
		}
		if len(x.argTypes) == 0 {
			return true
		}
		of := &core.DataType{Hash: c.of.id, Args: e.freshTypes(data.TypeVars)}
		return slices.EqualFunc(e.fieldsOf(c, of), x.argTypes, e.mayUnify)
	}
}

func (e *elaborator) fieldsOf(c constructor, of *core.DataType) []core.Type {
	e.spendOnTypes(c.fields()...)
	return c.of.data().Fields(of, c.index)
}

func (e *elaborator) inferConstructor(x *call, want core.Type) {
	x.ctor = e.asExpected(x.ctor, x.name, x.pos, want)
	if x.want = want; x.ctor.of != nil || e.decide(x) {
		e.inferEach(x.args, e.construct(x))
		return
	}
	// The types of its arguments, or of what it is compared with, may decide it later.
	x.argTypes = e.freshTypes(len(x.args))
	e.inferEach(x.args, x.argTypes)
	e.undecided = append(e.undecided, x)
}

// decide sets x.ctor, unless candidates that disagree still fit.
func (e *elaborator) decide(x *call) bool {
	found := e.candidates(x.name, e.fits(x, x.want))
	if len(found) == 0 {
		// Nothing fits. Take the closest candidate, since that gives the most useful error.
		found = e.candidates(x.name, func(c constructor) bool { return e.builds(c, x.want) })
		if len(found) == 0 {
			found = e.candidates(x.name, anyConstructor)
		}
		if len(found) == 0 {
			e.fail(x.pos, "", "unknown name %s", x.name)
		}
		found = found[:1]
	}
	if agree(found) {
		x.ctor = e.choose(found[0])
	}
	return x.ctor.of != nil
}

// construct checks x's constructor against its place, and returns the types of
// its fields.
func (e *elaborator) construct(x *call) []core.Type {
	if count := len(x.ctor.fields()); count != len(x.args) {
		hint := ""
		if len(x.args) < count {
			hint = "a constructor takes all its fields at once; to pass it as a function, write it alone, with no parentheses"
		}
		e.fail(x.pos, hint, "the constructor %s takes %s, not %d", x.name, plaintext.Count(count, "argument"), len(x.args))
	}
	e.instantiate(x, x.ctor.of.data().TypeVars)
	result := &core.DataType{Hash: x.ctor.of.id, Args: x.typeArgs}
	e.expect(x, result, x.want)
	return e.fieldsOf(x.ctor, result)
}

func (e *elaborator) constructLate(x *call) {
	for i, field := range e.construct(x) {
		e.expect(x.args[i], x.argTypes[i], field)
	}
}

// decideFrom decides what it can of the undecided constructors from that index
// on. It sweeps both ways, since types flow both into and out of arguments.
func (e *elaborator) decideFrom(from int) {
	for progress := true; progress; {
		progress = false
		try := func(x *call) {
			if x.ctor.of == nil && e.decide(x) {
				e.constructLate(x)
				progress = true
			}
		}
		for _, x := range slices.Backward(e.undecided[from:]) {
			try(x)
		}
		for _, x := range e.undecided[from:] {
			try(x)
		}
		left := slices.DeleteFunc(e.undecided[from:], func(x *call) bool { return x.ctor.of != nil })
		e.undecided = e.undecided[:from+len(left)]
	}
}

// decideLiteralsFrom takes each list or string literal whose type is still open to be a List or a Str.
func (e *elaborator) decideLiteralsFrom(from int) {
	for _, x := range slices.Backward(e.undecided[from:]) {
		if x.sugar == nil {
			continue
		}
		for _, c := range e.candidates(x.name, e.fits(x, x.want)) {
			if e.isCalled(c.of, x.sugar.typ) {
				x.ctor = c
				e.constructLate(x)
				break
			}
		}
	}
	e.decideFrom(from)
}

func (e *elaborator) ambiguous(pos int, name string, found []constructor) {
	const shown = 6
	spellings := each(found[:min(len(found), shown)], e.qualifiedName)
	slices.Sort(spellings)
	e.fail(pos, "write "+strings.Join(spellings, " or "), "the constructor %s is ambiguous: %d datatypes declare it", name, len(found))
}
