// Package plaintext handles text that comes from users: it reads it as editors
// save it, and shows it so that it cannot pass for anything else.
package plaintext

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Decode reads UTF-8, or UTF-8 or UTF-16 with a byte-order mark, and turns
// CRLF into LF. The error for anything else names the line.
func Decode(data []byte) (string, error) {
	var text string
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		text = fromUTF16(data[2:], binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		text = fromUTF16(data[2:], binary.BigEndian)
	default:
		text = strings.TrimPrefix(string(data), "\ufeff")
	}
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", number)
		}
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
}

// fromUTF16 ends its result with an invalid byte where data is damaged. The
// usual decoders put U+FFFD there, which would change the text in silence.
func fromUTF16(data []byte, order binary.ByteOrder) string {
	text := make([]byte, 0, len(data)/2)
	for len(data) >= 2 {
		r, size := rune(order.Uint16(data)), 2
		if utf16.IsSurrogate(r) && len(data) >= 4 {
			r, size = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))), 4
		}
		if utf16.IsSurrogate(r) || size == 4 && r == utf8.RuneError {
			break
		}
		text, data = utf8.AppendRune(text, r), data[size:]
	}
	if len(data) > 0 {
		text = append(text, 0xFF)
	}
	return string(text)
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

// Line spells out every hidden character of s, line ends included.
func Line(s string) string { return escape(s, Hidden) }

// Block is Line for text whose line ends and tabs are meant.
func Block(s string) string {
	return escape(s, func(r rune) bool { return r != '\n' && r != '\t' && Hidden(r) })
}

func escape(s string, hidden func(rune) bool) string {
	if !strings.ContainsFunc(s, hidden) {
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

// JSON spells out the hidden characters in JSON text, which keeps its meaning.
func JSON(text string) string {
	raw := func(r rune) bool { return r >= 0x7F && Hidden(r) }
	if !strings.ContainsFunc(text, raw) {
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
