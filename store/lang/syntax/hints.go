package syntax

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"oath/policy/plaintext"
	"oath/store/lang/core"
	"oath/store/lang/prelude"
)

const commaHint = "separate with spaces, not commas"

func didYouMean(name string) string {
	if name == "" {
		return ""
	}
	return "did you mean " + name + "?"
}

// A hintTable gives one hint for several words, which are separated by spaces.
type hintTable []struct{ words, hint string }

func (table hintTable) hint(word string) string {
	for _, row := range table {
		if slices.Contains(strings.Fields(row.words), word) {
			return row.hint
		}
	}
	return ""
}

// foreignNames says how to write in Oath a word that comes from another language.
var foreignNames = hintTable{
	{"≥", "write (>= a b)"},
	{"≤ =<", "write (<= a b)"},
	{"/= <> not= ≠", "write (!= a b)"},
	{"= === eq eq? equal?", "equality is (== a b)"},
	{"mod rem modulo remainder", "the remainder is (% a b), which takes the sign of a"},
	{"div quot quotient //", "division is (/ a b), which truncates an Int towards zero"},
	{"&", "write (&& a b)"},
	{"|", "write (|| a b)"},
	{"!", "write (not a)"},
	{"=> ==>", "write (implies premise claim)"},
	{"forall for-all ∀", "a property holds for all of its variables: add them to its [(variable Type) ...]"},
	{"error panic throw raise assert undefined", "nothing can be thrown: return an Option or a Result"},
	{"Just Nothing null", "an Option is (Some x) or (None)"},
	{"Left Right", "a Result is (Ok x) or (Err e)"},
	{"car cdr first rest tail", "take a list apart with (match xs ((Nil) ...) ((Cons x rest) ...))"},
	{"++", "join lists with append, and strings with str-append"},
	{"to-int round truncate ceil ceiling", "(floor x) makes an Int of a Rat or a Float, and (round-rat (RoundHalfUp) x) rounds a Rat in other ways"},
	{"set-contains set-member", "did you mean set-has?"},
	{"set-add", "did you mean set-insert?"},
	{"map-contains map-member", "did you mean map-has?"},
	{"map-put map-set", "did you mean map-insert?"},
	{"map-lookup", "did you mean map-get?"},
	{"str-concat format", `join several strings with (str-join "" (list a b c)), and print a number with int-to-str or decimal-to-str`},
	{"result", "only an (ensures claim) can speak of result; anywhere else, call the function"},
	{"'", "there is no quoting: a list is written (list 1 2 3)"},
	{`lambda λ \ fun`, "a function is written (fn [x] body)"},
	{"when else elif", "write (cond (test value) ... (else value))"},
	{"case switch", "write (match value ((Constructor field ...) result) ...)"},
	{"let* letrec", "write (let [(name value) ...] body)"},
	{"True False #t #f", "the booleans are true and false"},
	{"_", "_ belongs in patterns, and has no value here"},
}

// foreignTypes is foreignNames for types.
var foreignTypes = hintTable{
	{"String string Text", "strings have the type Str"},
	{"Integer Nat Char Byte", "whole numbers, characters and bytes have the type Int"},
	{"Boolean", "did you mean Bool?"},
	{"Double Real Number", "the numbers are Int, Rat (exact) and Float (IEEE)"},
	{"Maybe", "did you mean Option?"},
	{"Either", "did you mean Result?"},
	{"Date LocalDate", "did you mean CivilDate?"},
	{"Dict HashMap", "did you mean Map?"},
	{"Decimal Money", "keep an amount as an Int of its smallest unit, or as a Rat, which is exact"},
	{"Tuple", "did you mean Pair?"},
}

// spellingHint explains a word that is no name at all: a misplaced keyword, or one with punctuation in it.
func spellingHint(name string) string {
	switch {
	case slices.Contains([]string{"prop", "defn", "data", "requires", "ensures"}, name):
		return "a (" + name + " ...) cannot stand inside an expression; is a ) missing before it?"
	case strings.HasPrefix(name, "'"), strings.HasPrefix(name, "‘"):
		return `a string is written "text", and one character 'c'`
	case strings.Contains(name, ","):
		return commaHint
	case len(name) > 1 && (name[0] == '.' || name[0] == ':'):
		return fmt.Sprintf("a field is read with (. record %s)", name[1:])
	case strings.HasPrefix(name, `#\`):
		return "a character is written 'c', and is its codepoint, an Int"
	case strings.HasPrefix(name, "−"), strings.HasPrefix(name, "–"):
		return "write a plain - for the minus sign"
	case strings.Contains(name, "#"):
		return "a hash is written name#hash, with all 64 lower-case hex digits"
	}
	return ""
}

// libraryNames has the functions and datatypes of the standard library. Each of its definitions starts a line.
var libraryNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(prelude.Source) {
		if words := strings.Fields(line); len(words) > 1 && (words[0] == "(defn" || words[0] == "(data") {
			names[words[1]] = true
		}
	}
	return names
})

func preludeHint(name string) string {
	const command = "run `oath prelude` to add the standard library"
	switch name {
	case "List", "Nil", "Cons":
		return command + ", or declare (data List [a] (Nil) (Cons a (List a)))"
	case "Str", "SNil", "SCons":
		return command + ", or declare (data Str [] (SNil) (SCons Int Str))"
	case "Option", "None", "Some":
		return command + ", or declare (data Option [a] (None) (Some a))"
	case "Result", "Ok", "Err":
		return command + ", or declare (data Result [a e] (Ok a) (Err e))"
	case "Pair":
		return command + ", or declare (data Pair [a b] (Pair a b))"
	}
	if libraryNames()[name] {
		return command + ", which has " + name
	}
	return ""
}

func arityHint(op core.Op, given int) string {
	switch {
	case op == core.OpSub && given == 1:
		return "negation is (neg x)"
	case given > 2 && op == core.OpSub:
		return "write (- a (+ b c))"
	}
	return ""
}

// laterHint points out a name that the submission defines further down.
func (e *elaborator) laterHint(name string) string {
	for _, f := range e.in.rest {
		if f.name == name {
			return fmt.Sprintf("%s is defined further down, on line %d; a definition can use only itself and what comes before it", name, f.line)
		}
	}
	return ""
}

// firstHint returns the first hint that has anything to say about name.
func firstHint(name string, hints ...func(string) string) string {
	for _, hint := range hints {
		if text := hint(name); text != "" {
			return text
		}
	}
	return ""
}

func (e *elaborator) nameHint(name string) string {
	if slices.Contains(e.params, name) {
		return "a property cannot see the parameters: declare " + name + " in its own [(variable Type) ...]"
	}
	return firstHint(name, e.laterHint, preludeHint, e.datatypeHint, foreignNames.hint, spellingHint, e.dottedHint, func(string) string {
		var near []string
		for local, b := range e.vars {
			if b != nil {
				near = append(near, local)
			}
		}
		slices.Sort(near)
		return didYouMean(plaintext.Nearest(name, slices.Concat(near, []string{e.name}, slices.Sorted(maps.Keys(e.mentioned)),
			e.knownNames(), core.OpNames(), []string{"fn", "let", "if", "match", "list", "cond", "implies", "with", "true", "false"})))
	})
}

func (e *elaborator) knownNames() []string {
	return slices.Concat(e.view.own.Names(), e.view.scope.Names())
}

func (e *elaborator) datatypeHint(name string) string {
	if of := e.view.datatype(name); of != nil && of.aliased() != nil {
		return name + " is an alias of a type, and no value"
	} else if of != nil {
		return fmt.Sprintf("%s is a datatype, whose constructors are %s", name, clip(strings.Join(of.Ctors, ", "), 400))
	}
	if _, builtIn := baseType(name); builtIn {
		return "a type argument goes in square brackets, as in (Nil [" + name + "])"
	}
	return ""
}

func (e *elaborator) dottedHint(name string) string {
	left, right, ok := splitQualified(name)
	switch {
	case !ok:
		return ""
	case e.vars[left] != nil:
		return fmt.Sprintf("a field is read with (. %s %s)", left, right)
	}
	return e.datatypeHint(left)
}

func (e *elaborator) typeHint(name string, args []*node) string {
	_, builtIn := baseType(name)
	_, isVar := e.typeVar[name]
	switch {
	case len(args) > 0 && args[0].Text == "->":
		return "the arrow comes first: (-> Int Bool)"
	case name == "->":
		return "the result type follows the parameters with no arrow; a function's type is (-> Int Bool)"
	case strings.Contains(name, ","):
		return commaHint
	case e.inData && len(args) == 1 && !capitalised(name) && !isVar:
		return "a constructor's fields have no names: write the types alone, or one record {" + name + " Type ...}"
	case builtIn || isVar:
		return "write " + name + " alone, with no parentheses"
	case slices.Contains(e.typeVars, name):
		return "a property is about concrete types: put one such as Int in place of " + name
	case name == e.name && e.in.last.keyword == "type":
		return "an alias cannot mention itself; use data for a recursive type"
	case isReserved(name):
		return "a defn gives its result type before its body"
	}
	return firstHint(name, e.laterHint, preludeHint, foreignTypes.hint, func(string) string {
		near := plaintext.Nearest(name, slices.Concat([]string{"Int", "Bool", "Rat", "Float", e.name},
			e.typeVars, slices.Sorted(maps.Keys(e.in.aliases)), e.knownNames()))
		if near == "" && len(args) == 0 && !capitalised(name) {
			return "if it is a type variable, declare it in the square brackets after the name: [" + name + "]"
		}
		if near == "" {
			return "declare it above with data or type; an alias lasts for one submission, unless that holds only aliases"
		}
		return didYouMean(near)
	})
}

func (e *elaborator) patternHint(name string, t core.Type) string {
	of, ok := e.head(t).(*core.DataType)
	if !ok {
		return preludeHint(name)
	}
	label := e.label(of.Hash)
	if e.superseded(of.Hash) {
		return e.movedHint(of.Hash)
	} else if len(label.Ctors) == 0 {
		return "its first constructor is " + hashed{"C", e.view.names.Hash(of.Hash), 0}.String()
	}
	if near := plaintext.Nearest(name, label.Ctors); near != "" {
		return didYouMean(near)
	}
	return "its constructors are " + clip(strings.Join(label.Ctors, ", "), 400)
}

// operandHint says what takes the place of a primitive on a datatype of the library.
func operandHint(op core.Op, operand string) string {
	switch compares := op == core.OpLess || op == core.OpLessEq; {
	case operand == "Str" && compares:
		return "compare strings with str-compare, as in (< (str-compare a b) 0)"
	case operand == "Str":
		return "a Str is a datatype: use match, == or a function such as str-append"
	case operand == "CivilDate" && compares:
		return "compare dates with date-compare, as in (< (date-compare a b) 0)"
	case operand == "CivilDate":
		return "use date-add-days, or count in days with date-to-days"
	}
	return ""
}

// missingHint says what a call takes, if it is one that was given too few arguments.
func (e *elaborator) missingHint(x expr) string {
	const hint = "is an argument missing?"
	named, ok := x.(*call)
	if !ok || named.function == nil || named.self {
		return hint
	}
	f, ok := named.function.def.(*core.Func)
	if !ok || len(named.typeArgs) != f.TypeVars {
		return hint
	}
	whole := core.Subst(f.Type, named.typeArgs)
	if fun, ok := whole.(*core.FunType); ok && len(named.args) > 0 {
		if by, ok := fun.From.(*core.FunType); ok && e.show(by.To) == "Key" {
			return hint + " " + named.name + " first takes a function to a Key, such as StrKey or IntKey"
		}
	}
	return hint + " " + named.name + " has type " + e.show(whole)
}

func (e *elaborator) mismatchHint(x expr, got, want core.Type) string {
	got, want = e.head(got), e.head(want)
	_, gotFunction := got.(*core.FunType)
	_, wantFunction := want.(*core.FunType)
	_, isLambda := x.(*lambda)
	switch {
	case isUnknown(got) || isUnknown(want):
		return "a type cannot contain itself"
	case gotFunction && !wantFunction && !isLambda:
		return e.missingHint(x)
	case e.show(got) == "Str" && slices.Contains([]string{"(List _)", "(List Int)"}, e.show(want)):
		return strings.TrimPrefix(e.argumentHint(x)+"; a Str is not a List: use a str- function, or str-to-list", "; ")
	case got == core.Rat && want == core.Int && e.looksLikeInt(x):
		return "an Int is written in plain decimal digits; with _, 0x or an exponent it is a Rat"
	case got == core.Int && want == core.Rat:
		return "numbers never convert by themselves: write 1.0 or 1/2 for a Rat, or use (to-rat n)"
	case (got == core.Int || got == core.Rat) && want == core.Float:
		return "numbers never convert by themselves: write 1.5f for a Float, or use (to-float n)"
	case (got == core.Rat || got == core.Float) && want == core.Int:
		return "numbers never convert by themselves: use floor to get an Int, or to-rat or to-float on the Int"
	case got == core.Float && want == core.Rat:
		return "numbers never convert by themselves: use (to-rat x)"
	}
	return cmp.Or(e.revisionHint(got, want), fieldsHint(got, want), e.argumentHint(x), e.wrappingHint(got, want))
}

// revisionHint looks for a superseded datatype where two types first differ.
func (e *elaborator) revisionHint(got, want core.Type) string {
	if got, want = e.head(got), e.head(want); e.sameHead(got, want) {
		for i, part := range core.TypeParts(got) {
			if other := core.TypeParts(want)[i]; !e.mayUnify(part, other) {
				return e.revisionHint(part, other)
			}
		}
		return ""
	}
	for _, t := range []core.Type{want, got} {
		if data, ok := t.(*core.DataType); ok && e.superseded(data.Hash) {
			return e.movedHint(data.Hash)
		}
	}
	return ""
}

// looksLikeInt reports whether x is a whole number that other languages would take for an Int.
func (e *elaborator) looksLikeInt(x expr) bool {
	_, isLiteral := x.(*literal)
	return isLiteral && !strings.ContainsAny(e.in.Scan(e.in.text[x.position():]).Text, "./")
}

func fieldsHint(got, want core.Type) string {
	given, isRecord := got.(*core.RecordType)
	wanted, wantRecord := want.(*core.RecordType)
	if !isRecord || !wantRecord {
		return ""
	}
	for _, name := range given.Names {
		if _, known := slices.BinarySearch(wanted.Names, name); !known && strings.Contains(name, ":") {
			return "write {field value ...}, with no colons"
		}
	}
	for _, name := range wanted.Names {
		if _, present := slices.BinarySearch(given.Names, name); !present {
			return "it lacks the field " + clip(spellField(name), maxNameBytes)
		}
	}
	return ""
}

// argumentHint shows the callee's type, as the fault is often in the order of the arguments.
func (e *elaborator) argumentHint(x expr) string {
	if a := e.argument; a.value == x {
		return fmt.Sprintf("it is argument %d of %s, which here has type %s", a.index+1, callee(a.call), e.show(a.fn))
	}
	return ""
}

func (e *elaborator) wrappingHint(got, want core.Type) string {
	holds := func(outer, inner core.Type) bool {
		data, ok := outer.(*core.DataType)
		return ok && len(data.Args) > 0 && e.mayUnify(data.Args[0], inner)
	}
	switch {
	case holds(got, want):
		return "take the value out with match"
	case holds(want, got):
		return "wrap it in a constructor: " + clip(strings.Join(e.label(want.(*core.DataType).Hash).Ctors, ", "), 400)
	}
	return ""
}

func (e *elaborator) hidesFunction(name string) bool {
	found := e.view.lookup(name)
	return found != nil && found.data() == nil
}
