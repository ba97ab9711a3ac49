package glob

import (
	"strings"
	"unicode/utf8"
)

// An element is one unit of a pattern: a character, *, ? or a set in brackets.
type element string

// firstElement returns the element that a pattern, which is not empty, starts with.
func firstElement(pattern string) element {
	if pattern[0] == '[' {
		if end := strings.IndexByte(pattern, ']'); end >= 0 {
			return element(pattern[:end+1])
		}
	}
	_, size := utf8.DecodeRuneInString(pattern)
	return element(pattern[:size])
}

// set returns what stands between the brackets of a set, after any ! or ^.
func (e element) set() (members string, negated bool) {
	members = string(e[1 : len(e)-1])
	if strings.HasPrefix(members, "!") || strings.HasPrefix(members, "^") {
		return members[1:], true
	}
	return members, false
}

// cutRange takes a character, or a range such as a-z, off the members of a set.
// A dash at either end of the set is itself.
func cutRange(members string) (low, high rune, rest string) {
	low, size := utf8.DecodeRuneInString(members)
	rest = members[size:]
	if len(rest) < 2 || rest[0] != '-' {
		return low, low, rest
	}
	high, size = utf8.DecodeRuneInString(rest[1:])
	return low, high, rest[1+size:]
}

func (e element) wellFormed() bool {
	if e[0] != '[' || e == "[" {
		return e != "[" && e != "]"
	}
	members, _ := e.set()
	for rest := members; rest != ""; {
		var low, high rune
		if low, high, rest = cutRange(rest); low > high {
			return false
		}
	}
	return members != "" && !strings.Contains(members, "[")
}

// literal returns the character that e stands for, or "" if e is a wildcard.
func (e element) literal() string {
	switch e[0] {
	case '*', '?':
		return ""
	case '[':
		if members, negated := e.set(); !negated && utf8.RuneCountInString(members) == 1 {
			return members
		}
		return ""
	}
	return string(e)
}

// accepts reports whether e, which is not *, matches the character c.
func (e element) accepts(c string) bool {
	if e[0] != '[' {
		return e == "?" || string(e) == c
	}
	r, _ := utf8.DecodeRuneInString(c)
	members, negated := e.set()
	for members != "" {
		var low, high rune
		if low, high, members = cutRange(members); low <= r && r <= high {
			return !negated
		}
	}
	return negated
}

// matches is path.Match, except that a slash is a character like any other. On
// a mismatch only the latest * takes one more character, so the cost is at most
// the product of the two lengths.
func matches(pattern, name string) bool {
	var afterStar, unmatched string
	starred := false
	for name != "" {
		if pattern != "" {
			e := firstElement(pattern)
			if e == "*" {
				pattern = pattern[1:]
				starred, afterStar, unmatched = true, pattern, name
				continue
			}
			if _, size := utf8.DecodeRuneInString(name); e.accepts(name[:size]) {
				pattern, name = pattern[len(e):], name[size:]
				continue
			}
		}
		if !starred {
			return false
		}
		_, size := utf8.DecodeRuneInString(unmatched)
		unmatched = unmatched[size:]
		pattern, name = afterStar, unmatched
	}
	return strings.Trim(pattern, "*") == ""
}
