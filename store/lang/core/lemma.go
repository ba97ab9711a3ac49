package core

import (
	"bytes"
	"slices"
	"strings"
)

// Lemma is a claim about other functions. The encoding has no node for it, so it is stored as an
// ordinary function of this shape:
//
//	(defn name [a ...] [(x T) ...] Bool
//	  (. {claim CLAIM hints (fn [(_ Bool)] {hNN-KIND TERM ... lemma true})} claim)
//	  (prop holds [(x T) ...] CLAIM))
//
// The property has Int for each type variable. Nothing calls the fn, so the hints are typechecked but never run.
type Lemma struct {
	TypeVars int
	Binders  []Type
	Claim    Term
	Hints    []Hint
}

// Hint is advice to the prover. Its Term lies inside the fn of a lemma's body, so Var 0 is that fn's
// unused parameter, and the claim's variables are shifted by one.
type Hint struct {
	Kind HintKind
	Term Term
}

// HintKind says what a hint asks for.
type HintKind string

// The kinds of hint.
const (
	Induct    HintKind = "induct"    // on a variable, or along the recursion of a call
	Decreases HintKind = "decreases" // induction on this Int
	Use       HintKind = "use"       // the instances of the lemmas that the term calls
	Split     HintKind = "split"     // into the cases of a Bool or of a datatype's value
	Fold      HintKind = "fold"      // never unfold this function
)

// The fields of the two records in a lemma's body.
const (
	LemmaClaim = "claim"
	LemmaHints = "hints"
	LemmaMark  = "lemma"
)

// LemmaOf returns the lemma that def is, or nil. Def must be well typed.
func LemmaOf(def Def) *Lemma {
	f, isFunc := def.(*Func)
	if !isFunc || len(f.Props) != 1 {
		return nil
	}
	l := LemmaInBody(f)
	if l == nil || MentionsSelf(l.Claim) || !bytes.Equal(encodeProp(l.Prop()), encodeProp(f.Props[0])) {
		return nil
	}
	return l
}

// LemmaInBody is LemmaOf with no regard to f's properties.
func LemmaInBody(f *Func) *Lemma {
	binders, body := f.Params()
	field, ok := body.(*Field)
	if !ok || field.Name != LemmaClaim {
		return nil
	}
	parts, ok := field.Record.(*Record)
	if !ok || !slices.Equal(parts.Names, []string{LemmaClaim, LemmaHints}) {
		return nil
	}
	unused, ok := parts.Values[1].(*Lam)
	if !ok || unused.Param != Bool {
		return nil
	}
	hints, ok := unused.Body.(*Record)
	if !ok || !slices.Contains(hints.Names, LemmaMark) {
		return nil
	}
	l := &Lemma{TypeVars: f.TypeVars, Binders: binders, Claim: parts.Values[0]}
	for i, name := range hints.Names {
		if _, kind, numbered := strings.Cut(name, "-"); numbered {
			l.Hints = append(l.Hints, Hint{HintKind(kind), hints.Values[i]})
		}
	}
	return l
}

func encodeProp(p Prop) []byte { return Encode(&Func{Type: Bool, Body: &BoolLit{}, Props: []Prop{p}}) }

// Prop returns the claim with Int for each type variable.
func (l *Lemma) Prop() Prop { return Prop{l.Binders, l.Claim}.AtInt(l.TypeVars) }

// AtInt returns p with Int in place of each of its first typeVars type variables.
func (p Prop) AtInt(typeVars int) Prop {
	ints := slices.Repeat([]Type{Int}, typeVars)
	typ := func(t Type) Type { return Subst(t, ints) }
	return Prop{mapAll(p.Binders, typ), MapTypes(p.Body, typ)}
}

// Func returns a function that computes the claim, with no hints and no property.
func (l *Lemma) Func() *Func {
	f := &Func{TypeVars: l.TypeVars, Type: Bool, Body: l.Claim}
	for _, binder := range slices.Backward(l.Binders) {
		f.Type, f.Body = &FunType{binder, f.Type}, &Lam{binder, f.Body}
	}
	return f
}

// About returns the functions that the claim mentions, in ascending order.
func (l *Lemma) About() (functions []Hash) {
	Walk(l.Claim, func(t Term) {
		if ref, ok := t.(*Ref); ok {
			functions = append(functions, ref.Hash)
		}
	})
	slices.SortFunc(functions, Hash.Compare)
	return slices.Compact(functions)
}

// Returns reports whether the claim only calls one function on the lemma's variables and type
// variables, perhaps under a premise, and so says that this call returns. It gives that function's hash.
func (l *Lemma) Returns() (Hash, bool) {
	_, conclusion := l.implication()
	let, ok := conclusion.(*Let)
	if !ok {
		return Hash{}, false
	}
	head, args := Spine(let.Bound)
	ref, ok := head.(*Ref)
	ok = ok && len(args) == len(l.Binders) && slices.EqualFunc(ref.TypeArgs, OwnTypeVars(l.TypeVars), EqualTypes)
	for i := 0; ok && i < len(args); i++ {
		v, isVar := args[i].(*Var)
		ok = isVar && v.Index == len(args)-1-i
	}
	if !ok {
		return Hash{}, false
	}
	return ref.Hash, true
}

// CoversCalls reports whether l, which says that f returns, leaves out no call of f but those that break
// its precondition. Those end in an error.
func (l *Lemma) CoversCalls(f *Func) bool {
	params, _ := f.Params()
	premise, _ := l.implication()
	precondition, _ := f.Precondition()
	return len(params) == len(l.Binders) && (premise == nil || precondition != nil && equalTerms(premise, precondition))
}

// implication splits the claim. The premise is nil if it has none.
func (l *Lemma) implication() (premise, conclusion Term) {
	if root, ok := l.Claim.(*If); ok && isTruth(root.Else, true) {
		return root.Cond, root.Then
	}
	return nil, l.Claim
}

// MentionsSelf reports whether t holds a Self.
func MentionsSelf(t Term) bool {
	return AnyPart(t, func(part Term) bool {
		_, isSelf := part.(*Self)
		return isSelf
	})
}

// MapTypes returns t with f of each type that is written in it.
func MapTypes(t Term, f func(Type) Type) Term {
	kids := mapAll(Children(t), func(kid Term) Term { return MapTypes(kid, f) })
	switch t := t.(type) {
	case *Lam:
		return &Lam{f(t.Param), kids[0]}
	case *Let:
		return &Let{f(t.Type), kids[0], kids[1]}
	case *Self:
		return &Self{mapAll(t.TypeArgs, f)}
	case *Ref:
		return &Ref{t.Hash, mapAll(t.TypeArgs, f)}
	case *Ctor:
		return &Ctor{t.Data, t.Index, mapAll(t.TypeArgs, f), kids}
	}
	return WithChildren(t, kids)
}
