package gitjournal

import (
	"encoding/hex"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// invisible lists the characters past ASCII that are always escaped. It is part
// of the format, so it cannot follow the Unicode tables, which change.
var invisible = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x0080, Hi: 0x00a0, Stride: 1},
		{Lo: 0x00ad, Hi: 0x00ad, Stride: 1},
		{Lo: 0x061c, Hi: 0x061c, Stride: 1},
		{Lo: 0x180e, Hi: 0x180e, Stride: 1},
		{Lo: 0x200b, Hi: 0x200f, Stride: 1},
		{Lo: 0x2028, Hi: 0x202e, Stride: 1},
		{Lo: 0x2060, Hi: 0x206f, Stride: 1},
		{Lo: 0xfdd0, Hi: 0xfdef, Stride: 1},
		{Lo: 0xfe00, Hi: 0xfe0f, Stride: 1},
		{Lo: 0xfeff, Hi: 0xfeff, Stride: 1},
		{Lo: 0xfff0, Hi: 0xffff, Stride: 1},
	},
	R32:         []unicode.Range32{{Lo: 0xe0000, Hi: 0xe0fff, Stride: 1}},
	LatinOffset: 2,
}

// appendEscaped spells out backslashes, invisible characters, controls other than
// tab, bytes that are not UTF-8, and the ASCII bytes of text that also picks.
func appendEscaped(to []byte, text string, also func(i int) bool) []byte {
	for i := 0; i < len(text); {
		r, size := rune(text[i]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[i:])
		}
		switch {
		case r == '\\':
			to = append(to, `\\`...)
		case r == '\n':
			to = append(to, `\n`...)
		case r < ' ' && r != '\t' || r == 0x7f || r > 0x7f && unicode.Is(invisible, r) || r < 0x7f && also(i):
			for _, b := range []byte(text[i : i+size]) {
				to = hex.AppendEncode(append(to, `\x`...), []byte{b})
			}
		default:
			to = append(to, text[i:i+size]...)
		}
		i += size
	}
	return to
}

// outerSpace reports a space or tab at either end of text, which git would trim.
func outerSpace(text string, i int) bool {
	return (text[i] == ' ' || text[i] == '\t') && (i == 0 || i == len(text)-1)
}

func appendValue(to []byte, text string) []byte {
	// Most values are hex or base64, and every read of a commit writes them again.
	if !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r >= 0x7f || r == '\\' }) {
		return append(to, text...)
	}
	return appendEscaped(to, text, func(i int) bool { return outerSpace(text, i) })
}

func appendAuthor(to []byte, text string) []byte {
	return appendEscaped(to, text, func(i int) bool { return outerSpace(text, i) || text[i] == '<' || text[i] == '>' })
}

// appendSubject keeps a subject from passing for a patch, a comment or a trailer.
func appendSubject(to []byte, text string) []byte {
	misleading := strings.HasPrefix(text, "---") || strings.HasPrefix(text, "#") || strings.HasPrefix(text, trailerPrefix)
	return appendEscaped(to, text, func(i int) bool { return outerSpace(text, i) || i == 0 && misleading })
}

// bodyIndent starts each line of a body, so that none means anything to git.
const bodyIndent = "  "

func appendBody(to []byte, text string) []byte {
	for line := range strings.SplitSeq(text, "\n") {
		if line != "" {
			to = appendEscaped(append(to, bodyIndent...), line, func(int) bool { return false })
		}
		to = append(to, '\n')
	}
	return to
}

func unescapeBody(text string) (string, error) {
	return unescape(strings.TrimPrefix(strings.ReplaceAll(text, "\n"+bodyIndent, "\n"), bodyIndent))
}

var errEscape = errors.New("a backslash starts no known escape")

func unescape(text string) (string, error) {
	plain, rest, found := strings.Cut(text, `\`)
	if !found {
		return text, nil
	}
	out := make([]byte, 0, len(text))
	for ; found; plain, rest, found = strings.Cut(rest, `\`) {
		out = append(out, plain...)
		var b [1]byte
		switch {
		case strings.HasPrefix(rest, `\`):
			out, rest = append(out, '\\'), rest[1:]
		case strings.HasPrefix(rest, "n"):
			out, rest = append(out, '\n'), rest[1:]
		case len(rest) >= 3 && rest[0] == 'x' && decodeHex(b[:], rest[1:3]) == nil:
			out, rest = append(out, b[0]), rest[3:]
		default:
			return "", errEscape
		}
	}
	return string(append(out, plain...)), nil
}
