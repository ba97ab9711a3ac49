// Package glob matches the names of definitions against the patterns of policy
// rules and delegated tokens.
//
// The wildcards are * (any run of characters, / included), ? (one character)
// and [a-z] or [!a-z] (one character in or outside a set). Names may contain *
// and ? themselves, so a pattern is also the name it spells, and [*] and [?]
// are those characters alone. Both sides are compared in Unicode's composed form,
// so that a rule protects a name however an editor saved its accents.
package glob

import (
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"oath/policy/plaintext"
)

// MaxLength is the length in bytes of the longest pattern.
const MaxLength = 512

// A Pattern is a name or a glob.
type Pattern struct {
	text     string
	name     string // the one name that is matched exactly
	wild     bool
	prefix   string // the text before the first wildcard
	suffix   string // the text after the last
	literals int
	singles  int // how many ? and sets
}

// Parse checks and analyses a pattern.
func Parse(text string) (Pattern, error) {
	text = norm.NFC.String(text)
	if err := checkCharacters(text); err != nil {
		return Pattern{}, err
	}
	p := Pattern{text: text, name: text}
	var run []byte // the literals since the last wildcard
	for rest := text; rest != ""; {
		e := firstElement(rest)
		if !e.wellFormed() {
			return Pattern{}, fmt.Errorf("pattern %q has an unmatched bracket or a malformed set; write a set as [abc] or [a-z]", text)
		}
		rest = rest[len(e):]
		if literal := e.literal(); literal != "" {
			p.literals++
			run = append(run, literal...)
			continue
		}
		if !p.wild {
			p.prefix, p.wild = string(run), true
		}
		if e != "*" {
			p.singles++
		}
		run = run[:0]
	}
	if p.wild {
		p.suffix = string(run)
	} else {
		p.name = string(run)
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

// UnmarshalText is Parse.
func (p *Pattern) UnmarshalText(text []byte) (err error) {
	*p, err = Parse(string(text))
	return err
}

// A Fit says how closely a pattern matches a name. A greater one is more specific.
type Fit int

const (
	// None is no match.
	None Fit = iota
	// Doubtful is a match by a pattern such as even?, whose writer may have meant only that very name.
	// Such a match may make the rules stricter, but must never permit anything.
	Doubtful
	// wildcard is the fit of "*". Each literal character of a glob adds to it,
	// and each one-character wildcard adds less than any literal.
	wildcard
	// Exact is the fit of a pattern to the name it spells.
	Exact = wildcard + (MaxLength+1)*(MaxLength+1)
)

// Match returns how closely p matches name.
func (p Pattern) Match(name string) Fit {
	switch name = norm.NFC.String(name); {
	case name == p.name:
		return Exact
	case !matches(p.text, name):
		return None
	case !strings.ContainsAny(p.text, "*["):
		return Doubtful
	}
	return wildcard + Fit(p.literals*(MaxLength+1)+p.singles)
}
