package ledger

// This file keeps a name from looking like a revision or a hash. Otherwise someone could bind the name
// sort@2, and have it returned to those who ask for that revision.

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"oath/store/lang/core"
	"oath/store/lang/syntax"
)

const (
	// shortestPrefix is the fewest digits that stand for a hash.
	shortestPrefix = 4
	// longestWord is the most hex digits that can still be a name.
	longestWord = 7
)

// word matches the hex digits that people use as names, such as feed and add1.
var word = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-fA-F]+[0-9]*$`) })

// HashPrefix returns text as the start of a hash, or "" if it cannot be one.
func HashPrefix(text string) string {
	digits := strings.TrimPrefix(text, "#")
	if len(digits) < shortestPrefix || len(digits) > 2*len(core.Hash{}) || strings.Trim(digits, "0123456789abcdefABCDEF") != "" {
		return ""
	}
	return strings.ToLower(digits)
}

// ReadsAsHash reports whether ref is taken as the start of a hash, and not as a name.
func ReadsAsHash(ref string) bool {
	return HashPrefix(ref) != "" && (len(ref) > longestWord || !word().MatchString(ref))
}

// SplitRevision reads NAME@REVISION.
func SplitRevision(ref string) (name string, revision uint64, ok bool) {
	at := strings.LastIndexByte(ref, '@')
	revision, err := strconv.ParseUint(ref[at+1:], 10, 64)
	if at <= 0 || err != nil {
		return "", 0, false
	}
	return ref[:at], revision, true
}

// Form NFKC splits the vowel AM of Thai and Lao, which every keyboard types whole.
var joinVowels = strings.NewReplacer("\u0e4d\u0e32", "\u0e33", "\u0ecd\u0eb2", "\u0eb3")

// Normal returns the one spelling that a new name may have, of all that differ
// only in Unicode form.
func Normal(name string) string { return joinVowels.Replace(norm.NFKC.String(name)) }

// NameError says that a name cannot be taken.
type NameError struct{ Name, Reason string }

func (e *NameError) Error() string { return fmt.Sprintf("%+q cannot be a name: %s", e.Name, e.Reason) }

// checkNames refuses a new name or constructor that could be mistaken for another. A name that is
// already bound, or that is imported, is allowed, since version 1 and other stores have no such rule.
func (t *transition) checkNames() error {
	if t.Schema < 2 || t.Origin != nil || t.name.Binding != nil && KindOf(t.event.Def) == Func {
		return nil
	}
	for _, ctor := range t.event.Vocabulary.Ctors {
		if err := checkForm(ctor); err != nil {
			return err
		}
	}
	if t.name.Binding != nil {
		return nil
	}
	if err := checkUnambiguous(t.Name); err != nil {
		return err
	}
	// Format 1 took a name as it was saved, and some systems save accents apart from their letters.
	if decomposed := norm.NFD.String(t.Name); decomposed != t.Name {
		if twin, err := t.state.Name(decomposed); err != nil {
			return err
		} else if twin.Binding != nil {
			return &NameError{t.Name, fmt.Sprintf("it differs only in Unicode form from the name %+q", decomposed)}
		}
	}
	return nil
}

// CheckName returns an error unless a definition can take this name: it must be one word of
// source, and must not read as a revision or a hash.
func CheckName(name string) error { return cmp.Or(syntax.ValidName(name), checkUnambiguous(name)) }

// checkUnambiguous returns a *NameError for a name that reads as another kind of
// reference, or has another spelling.
func checkUnambiguous(name string) error {
	if of, revision, ok := SplitRevision(name); ok {
		return &NameError{name, fmt.Sprintf("it would read as revision %d of %s", revision, of)}
	}
	// A short hash after a label pins nothing, but a reviewer would take it for a pin.
	if mark := strings.LastIndexByte(name, '#'); ReadsAsHash(name) || mark > 0 && ReadsAsHash(name[mark:]) {
		return &NameError{name, "it would read as the start of a hash"}
	}
	return checkForm(name)
}

func checkForm(name string) error {
	if normal := Normal(name); normal != name {
		return &NameError{name, fmt.Sprintf("it is not in Unicode form NFKC; write %s (%+q)", normal, normal)}
	}
	return nil
}
