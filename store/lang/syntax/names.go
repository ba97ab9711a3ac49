package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"oath/store/lang/core"
	"oath/store/lang/internal/sexp"
)

const (
	// maxNameBytes bounds a name.
	maxNameBytes = 128
	// maxSpellingBytes leaves room for Type#hash.Ctor, the longest spelling.
	maxSpellingBytes = 2*maxNameBytes + 2 + 2*len(core.Hash{})
)

// ValidName reports why a definition or a constructor cannot be called name.
func ValidName(name string) error {
	if err := validLocal(name); err != nil {
		return err
	}
	if typ, ctor, ok := splitQualified(name); ok && capitalised(typ) && capitalised(ctor) {
		return fmt.Errorf("%q cannot be a name: it would read as the constructor %s of %s", name, ctor, typ)
	}
	if len(name) >= len(core.Hash{}.Short()) && strings.Trim(name, "0123456789abcdef") == "" {
		return fmt.Errorf("%q cannot be a name: it would read as a hash", name)
	}
	return nil
}

// validLocal reports why a variable, a field or a property cannot be called name.
func validLocal(name string) error {
	_, isHash := parseHashed(name)
	switch {
	case name == "":
		return errors.New("a name cannot be empty")
	case len(name) > maxNameBytes:
		return fmt.Errorf("%.40q... is past the limit of %d bytes for a name", name, maxNameBytes)
	case strings.ContainsAny(name, sexp.Delimiters):
		return fmt.Errorf("%+q cannot be a name: it holds a space, a bracket, a quotation mark or a semicolon", name)
	case strings.ContainsFunc(name, isForbiddenRune):
		return fmt.Errorf("%+q cannot be a name: it holds a hidden character or a typographic quotation mark", name)
	case sexp.NumberType(name) != sexp.NotNumber:
		return fmt.Errorf("%q cannot be a name: it is a number", name)
	case isHash:
		return fmt.Errorf("%q cannot be a name: it would read as a hash", name)
	}
	return nil
}

func capitalised(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return unicode.IsUpper(first)
}

func splitQualified(name string) (typ, ctor string, ok bool) {
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 || dot == len(name)-1 {
		return "", "", false
	}
	return name[:dot], name[dot+1:], true
}

// hashed is a word of the form label#hash, or label#hash.index for a constructor. Comments call it a
// hash spelling.
type hashed struct {
	label string
	hash  core.Hash
	index int // or -1
}

func parseHashed(name string) (hashed, bool) {
	mark := strings.LastIndexByte(name, '#')
	if mark < 0 {
		return hashed{}, false
	}
	digits, suffix, indexed := strings.Cut(name[mark+1:], ".")
	hash, err := core.ParseHash(digits)
	if err != nil || !indexed {
		return hashed{name[:mark], hash, -1}, err == nil
	}
	index, err := strconv.ParseUint(suffix, 10, 31)
	return hashed{name[:mark], hash, int(index)}, err == nil
}

func (h hashed) String() string {
	if h.index < 0 {
		return fmt.Sprintf("%s#%s", h.label, h.hash)
	}
	return fmt.Sprintf("%s#%s.%d", h.label, h.hash, h.index)
}

func isPrimitive(name string) bool {
	_, ok := core.ParseOp(name)
	return ok
}

// isReserved reports whether name has a fixed meaning somewhere in an expression.
func isReserved(name string) bool {
	switch name {
	case "fn", "let", "if", "match", "list", ".", "true", "false":
		return true
	}
	return isPrimitive(name)
}

// isKeyword reports whether a stored definition cannot be reached by this name alone.
func isKeyword(name string) bool {
	return isReserved(name) || isDerived(name) || sexp.IsCharacter(name)
}

func baseType(name string) (core.Base, bool) {
	for _, base := range [...]core.Base{core.Int, core.Bool, core.Rat, core.Float} {
		if name == base.String() {
			return base, true
		}
	}
	return 0, false
}
