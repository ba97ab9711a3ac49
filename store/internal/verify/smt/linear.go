package smt

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// ErrNonlinear marks a query that was not sent, as it might hold nonlinear
// arithmetic. On that, z3 up to 4.15 can answer unsat wrongly.
var ErrNonlinear = errors.New("a query is not plainly linear")

// linearWords holds the words that may follow an opening parenthesis, with any arguments. The
// operations on floats are safe, because a solver turns those into operations on bits.
var linearWords = func() map[string]bool {
	words := map[string]bool{"": true}
	for word := range strings.FieldsSeq(`
		assert declare-const declare-fun declare-sort declare-datatypes let Int Real Bool
		not and or => ite = <= < + - to_real to_int
		fp fp.add fp.sub fp.mul fp.div fp.neg fp.lt fp.leq fp.eq`) {
		words[word] = true
	}
	return words
}()

const (
	numeral  = `[0-9]+(\.0)?`
	fraction = `/ ` + numeral + ` [1-9][0-9]*(\.0)?\)`
	unsigned = `(` + numeral + `|\(` + fraction + `)`
	multiple = `\* (` + unsigned + `|\(- ` + unsigned + `\)) \w+\)`
)

// linearForms matches what else may follow an opening parenthesis: a constant fraction, a constant
// times a name, a test for a constructor, and the sort of floats.
var linearForms = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(` + fraction + `|` + multiple + `|_ is |_ FloatingPoint )`)
})

// linear returns ErrNonlinear unless every operator in the script is known to be linear. It checks the
// final text, so that a mistake in the code that wrote the script cannot get past it.
func linear(script string) error {
	if i := strings.IndexAny(script, `;|"`); i >= 0 { // comments and quotes could hide a parenthesis
		return fmt.Errorf("%w: at %.40q", ErrNonlinear, script[i:])
	}
	for {
		_, rest, found := strings.Cut(script, "(")
		if !found {
			return nil
		}
		script = strings.TrimLeft(rest, " \t\r\n")
		head := script
		if end := strings.IndexAny(script, "() \t\r\n"); end >= 0 {
			head = script[:end]
		}
		if !linearWords[head] && !generated(head) && !linearForms().MatchString(script) {
			return fmt.Errorf("%w: at %.40q", ErrNonlinear, "("+script)
		}
	}
}

// generated reports whether word has the form of the names that package logic gives to terms,
// functions and sorts. No solver has a built-in operator with such a name.
func generated(word string) bool {
	const digest = 48
	switch word[0] {
	case 't', 'f':
		return len(word) > 1 && strings.Trim(word[1:], "0123456789") == ""
	case 's':
		return len(word) > digest && strings.Trim(word[1:], "0123456789abcdef") == ""
	}
	return false
}
