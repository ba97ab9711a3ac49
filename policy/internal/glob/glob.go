// Package glob matches the names of definitions against the patterns of policy
// rules and delegated tokens.
//
// The wildcards are * (any run of characters, / included), ? (one character)
// and [a-z] or [!a-z] (one character in or outside a set). Names may contain *
// and ? themselves, so a pattern is also the name it spells, and [*] and [?]
// are those characters alone.
package glob

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode/utf8"

	"oath/gitjournal/plaintext"
)

// MaxLength is the length in bytes of the longest pattern.
const MaxLength = 512

// A Pattern is a name or a glob.
type Pattern struct {
	text     string
	compiled string // for path.Match; empty if there is no wildcard
	name     string // the one name that is matched exactly
	prefix   string // the text before the first wildcard
	suffix   string // the text after the last
	literals int
	singles  int  // how many ? and sets
	nameLike bool // its only wildcard is ?, and it has no brackets
}

// forPathMatch hides the slash, at which path.Match stops a wildcard, behind a
// character that no name has, and makes the backslash an ordinary character.
var forPathMatch = strings.NewReplacer("/", "\x00", `\`, `\\`)

// Parse checks and compiles a pattern.
func Parse(text string) (Pattern, error) {
	if err := checkCharacters(text); err != nil {
		return Pattern{}, err
	}
	p := Pattern{text: text, name: text, nameLike: !strings.ContainsAny(text, "*[")}
	var compiled, run strings.Builder
	wild := false
	for rest := text; rest != ""; {
		element, literal, ok := nextElement(rest)
		if !ok {
			return Pattern{}, fmt.Errorf("pattern %q has an unmatched bracket or a malformed set; write a set as [abc] or [a-z]", text)
		}
		rest = rest[len(element):]
		compiled.WriteString(compile(element))
		if literal != "" {
			p.literals++
			run.WriteString(literal)
			continue
		}
		if !wild {
			p.prefix, wild = run.String(), true
		}
		if element != "*" {
			p.singles++
		}
		run.Reset()
	}
	if wild {
		p.compiled, p.suffix = compiled.String(), run.String()
	} else {
		p.name = run.String()
	}
	return p, nil
}

// checkCharacters refuses what no name contains: such a pattern would look like
// protection and give none.
func checkCharacters(text string) error {
	switch {
	case text == "":
		return errors.New(`a name is empty; "*" matches every name`)
	case len(text) > MaxLength:
		return fmt.Errorf("a pattern is longer than %d bytes", MaxLength)
	case strings.ContainsFunc(text, plaintext.Hidden):
		return fmt.Errorf("pattern %+q has an invisible character", text)
	case strings.ContainsAny(text, ` (){};"`):
		return fmt.Errorf(`pattern %q can match nothing: no name has a space or any of (){};" in it; list each name as a string of its own`, text)
	}
	return nil
}

// nextElement returns the character or set that text starts with, and the
// character that it stands for if there is only one.
func nextElement(text string) (element, literal string, ok bool) {
	switch text[0] {
	case '*', '?':
		return text[:1], "", true
	case ']':
		return "", "", false
	case '[':
		members, _, closed := strings.Cut(text[1:], "]")
		element = "[" + members + "]"
		if _, err := path.Match(compile(element), ""); err != nil || !closed || strings.Contains(members, "[") {
			return "", "", false
		}
		if utf8.RuneCountInString(members) == 1 {
			literal = members
		}
		return element, literal, true
	}
	_, size := utf8.DecodeRuneInString(text)
	return text[:size], text[:size], true
}

func compile(element string) string {
	if members, negated := strings.CutPrefix(element, "[!"); negated {
		element = "[^" + members
	}
	return forPathMatch.Replace(element)
}

// UnmarshalText is Parse.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = Parse(string(text))
	return err
}

// String returns the pattern as it was written.
func (p Pattern) String() string { return p.text }

// A Fit says how closely a pattern matches a name. A greater one is more specific.
type Fit int

const (
	// None is no match.
	None Fit = iota
	// Doubtful is a match by a pattern like even?, whose writer may have meant
	// only the name it spells. It may restrict, but must never permit.
	Doubtful
	// wildcard is the fit of "*". Each literal character of a glob adds to it,
	// and each one-character wildcard adds less than any literal.
	wildcard
	// Exact is the fit of a pattern to the name it spells.
	Exact = wildcard + (MaxLength+1)*(MaxLength+1)
)

// Match returns how closely p matches name.
func (p Pattern) Match(name string) Fit {
	if name == p.name {
		return Exact
	}
	if p.compiled == "" {
		return None
	}
	if matched, err := path.Match(p.compiled, strings.ReplaceAll(name, "/", "\x00")); err != nil || !matched {
		return None
	}
	if p.nameLike {
		return Doubtful
	}
	return wildcard + Fit(p.literals*(MaxLength+1)+p.singles)
}
