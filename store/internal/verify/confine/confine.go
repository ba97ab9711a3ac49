// Package confine decides whether a function can let a capability outlive a call. A capability is a
// parameter whose type mentions a function.
//
// A capability is confined if each use either calls it and gets plain data back, or passes it whole to
// a parameter that is itself confined. A use inside a lambda is allowed only if that lambda is passed
// to a confined parameter. A call whose result can hold a function, such as (map f), counts as a lambda.
package confine

import (
	"fmt"
	"slices"

	"oath/store/lang/core"
)

// Verdict is what becomes of one parameter.
type Verdict uint8

// The verdicts.
const (
	FirstOrder Verdict = iota // its type mentions no function
	Confined
	Escapes
)

var verdictNames = [...]string{"", "confined", "escapes"}

func (v Verdict) String() string { return verdictNames[v] }

// MarshalText implements encoding.TextMarshaler.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Verdict) UnmarshalText(text []byte) error {
	i := slices.Index(verdictNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("%.40q is not a confinement verdict: want one of %q", text, verdictNames)
	}
	*v = Verdict(i)
	return nil
}

// Analyze returns a verdict for each parameter of f. It follows the rules of some version of the analyses:
// version 1 overlooked that the result of a call can hold what the call was given.
func Analyze(src core.Source, f *core.Func, version int) ([]Verdict, error) {
	a := analyzer{src: src, ignoresResults: version == 1}
	verdicts := a.verdicts(f)
	return verdicts, a.err
}

// AnalyzeEntry is Analyze for an entry point, whose record may hold values beside its
// capabilities. Reading one lets nothing escape, although the recorded verdict says so.
func AnalyzeEntry(src core.Source, f *core.Func) ([]Verdict, error) {
	a := analyzer{src: src, readsValues: true}
	verdicts := a.verdicts(f)
	return verdicts, a.err
}

type analyzer struct {
	readsValues    bool
	ignoresResults bool
	src            core.Source
	callees        map[core.Hash][]Verdict
	err            error
}

func (a *analyzer) verdicts(f *core.Func) []Verdict {
	params, body := f.Params()
	w := walker{analyzer: a, self: f, params: params, verdicts: make([]Verdict, len(params))}
	for i, t := range params {
		if core.TypeHas[*core.FunType](t) {
			w.verdicts[i] = Confined
		}
	}
	if slices.Contains(w.verdicts, Confined) {
		w.term(body, len(params), nil)
	}
	return w.verdicts
}

// confines reports whether the callee h keeps that parameter confined.
func (a *analyzer) confines(h core.Hash, position int) bool {
	verdicts, ok := a.callees[h]
	if !ok {
		f, err := core.Load[*core.Func](a.src, h)
		if err != nil {
			a.err = err
			return false
		}
		verdicts = a.verdicts(f)
		if a.callees == nil {
			a.callees = map[core.Hash][]Verdict{}
		}
		a.callees[h] = verdicts
	}
	return position < len(verdicts) && verdicts[position] == Confined
}

// walker follows all the capabilities of one function through its body.
type walker struct {
	*analyzer
	self     *core.Func
	params   []core.Type
	verdicts []Verdict
}

// lambda is an inner lambda, and where it goes.
type lambda struct {
	callee   core.Term // nil unless it is an argument
	position int
	outer    *lambda
}

// term walks t, which is under that many binders and inside these lambdas.
func (w *walker) term(t core.Term, binders int, inside *lambda) {
	switch t := t.(type) {
	case *core.Var:
		if param, ok := w.capability(t, binders); ok {
			w.verdicts[param] = Escapes
		}
	case *core.App:
		w.application(t, binders, inside, &lambda{outer: inside})
	case *core.Field:
		if _, isData := w.yieldsData(t, 0, binders); !isData || !w.readsValues {
			w.term(t.Record, binders, inside)
		}
	case *core.Lam:
		w.lambda(t, binders, &lambda{outer: inside})
	case *core.Let:
		w.term(t.Bound, binders, inside)
		w.term(t.Body, binders+1, inside)
	case *core.Match:
		data, err := core.Load[*core.Data](w.src, t.Data)
		if err != nil {
			w.err = err
			return
		}
		w.term(t.Scrutinee, binders, inside)
		for i, arm := range t.Arms {
			w.term(arm, binders+len(data.Ctors[i]), inside)
		}
	default:
		for _, kid := range core.Children(t) {
			w.term(kid, binders, inside)
		}
	}
}

// lambda walks under all the parameters of a lambda.
func (w *walker) lambda(t core.Term, binders int, it *lambda) {
	for lam, ok := t.(*core.Lam); ok; lam, ok = t.(*core.Lam) {
		t, binders = lam.Body, binders+1
	}
	w.term(t, binders, it)
}

// capability returns the position of the parameter that t is, if that is a
// capability not yet known to escape.
func (w *walker) capability(t core.Term, binders int) (int, bool) {
	v, ok := t.(*core.Var)
	if !ok {
		return 0, false
	}
	param := binders - 1 - v.Index
	return param, param < len(w.params) && w.verdicts[param] == Confined
}

// safeFor reports whether a capability may be passed at that position of a callee. A recursive call is
// assumed to confine the parameter that is being checked, which is sound by induction.
func (w *walker) safeFor(param int, callee core.Term, position int) bool {
	switch callee := callee.(type) {
	case *core.Self:
		return position == param
	case *core.Ref:
		return w.confines(callee.Hash, position)
	}
	return false
}

// transient reports whether none of these lambdas makes a capability outlive the call.
func (w *walker) transient(param int, inside *lambda) bool {
	for ; inside != nil; inside = inside.outer {
		if !w.safeFor(param, inside.callee, inside.position) {
			return false
		}
	}
	return true
}

// application walks a call. If its result can hold a function, the functions that it is given go where
// that result goes, which asLambda says.
func (w *walker) application(t *core.App, binders int, inside, asLambda *lambda) {
	head, args := core.Spine(t)
	if param, ok := w.yieldsData(head, len(args), binders); !ok || !w.transient(param, inside) {
		w.term(head, binders, inside)
	}
	held := inside
	if !w.ignoresResults && w.returnsFunction(head, len(args)) {
		held = asLambda
	}
	for i, arg := range args {
		switch arg := arg.(type) {
		case *core.Lam:
			w.lambda(arg, binders, &lambda{head, i, held})
		case *core.App:
			w.application(arg, binders, inside, &lambda{head, i, held})
		default:
			if param, ok := w.capability(arg, binders); !ok || !w.safeFor(param, head, i) || !w.transient(param, held) {
				w.term(arg, binders, inside)
			}
		}
	}
}

// returnsFunction reports whether the result of a stored function, or of this one, can hold a function
// after that many arguments. No other callee is safe for a capability in any case.
func (w *walker) returnsFunction(callee core.Term, args int) bool {
	var t core.Type
	switch callee := callee.(type) {
	case *core.Self:
		t = core.Subst(w.self.Type, callee.TypeArgs)
	case *core.Ref:
		f, err := core.Load[*core.Func](w.src, callee.Hash)
		if err != nil {
			w.err = err
			return true
		}
		t = core.Subst(f.Type, callee.TypeArgs)
	default:
		return true
	}
	return !givesData(t, args)
}

// yieldsData reports whether head is a capability, or a field of one, that
// leaves no function behind when it has that many arguments.
func (w *walker) yieldsData(head core.Term, args, binders int) (param int, ok bool) {
	field, projected := head.(*core.Field)
	if projected {
		head = field.Record
	}
	if param, ok = w.capability(head, binders); !ok {
		return 0, false
	}
	t := w.params[param]
	if record, ok := t.(*core.RecordType); ok && projected {
		t = record.Types[slices.Index(record.Names, field.Name)]
	}
	return param, givesData(t, args)
}

// givesData reports whether a value of type t leaves no function behind when it has that many arguments.
func givesData(t core.Type, args int) bool {
	for range args {
		function, ok := t.(*core.FunType)
		if !ok {
			return false
		}
		t = function.To
	}
	return !core.TypeHas[*core.FunType](t)
}
