// Package plaintext handles text that comes from users.
//
// [Decode] reads a file however an editor saved it, and [DecodeJSON] a file of settings. [Line], [Block]
// and [JSON] escape the characters that are invisible or that control a terminal, so that users' text
// cannot pass for the program's own. [Diff] compares two texts, and [Nearest] suggests a spelling.
package plaintext

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-8 or UTF-16 with a byte-order mark, and turns
// CRLF into LF. The error for anything else names the line.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(encodings.BOMOverride(encodings.UTF8.NewDecoder()), data)
	// The decoder puts U+FFFD for what it cannot read, and UTF-16 with no mark has NULs.
	if bad := bytes.IndexAny(decoded, "\ufffd\x00"); bad >= 0 {
		return "", fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", 1+bytes.Count(decoded[:bad], []byte("\n")))
	}
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), err
}

// Hidden reports whether r is a control, bidirectional or invisible character:
// one that a reader cannot see, or that changes how its neighbours look.
func Hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7F
	}
	return !unicode.IsPrint(r) || r == utf8.RuneError || r == '\u2800' ||
		unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// Line escapes every hidden character of s, including line ends.
func Line(s string) string { return escape(s, Hidden) }

// Block is like Line, but keeps line ends and tabs.
func Block(s string) string {
	return escape(s, func(r rune) bool { return r != '\n' && r != '\t' && Hidden(r) })
}

func escape(s string, hidden func(rune) bool) string {
	if !containsHidden(s, hidden) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		if hidden(r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// containsHidden is strings.ContainsFunc, but quick on long text: printable ASCII is never hidden.
func containsHidden(s string, hidden func(rune) bool) bool {
	for _, r := range s {
		if (r < ' ' || r > '~') && hidden(r) {
			return true
		}
	}
	return false
}

// Nearest returns the candidate that word is most likely a typo of, or "".
func Nearest(word string, candidates []string) string {
	best, limit := "", min(len(word)/3+1, 3, len(word)-1)
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap > limit || -gap > limit || candidate == word {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); d <= limit {
			best, limit = candidate, d-1
		}
	}
	return best
}

// JSON escapes the hidden characters in JSON text. The result has the same value.
func JSON(text string) string {
	raw := func(r rune) bool { return r >= 0x7F && Hidden(r) }
	if !containsHidden(text, raw) {
		return text
	}
	var out []byte
	for _, r := range text {
		if !raw(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return string(out)
}

// Count returns "1 name", "2 names", "2 entries" or "2 keys".
func Count[N int | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, endsInY := strings.CutSuffix(noun, "y"); endsInY && !strings.HasSuffix(stem, "e") {
		noun = stem + "ie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Clip ends text with "…" after so many characters.
func Clip(text string, most int) string {
	if len(text) <= most || utf8.RuneCountInString(text) <= most {
		return text
	}
	return fmt.Sprintf("%.*s…", most, text)
}

// ShellQuote returns text as one word of a POSIX shell, for a command that someone may paste.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
