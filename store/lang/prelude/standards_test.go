package prelude_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"oath/store/internal/eval"
	"oath/store/lang/prelude"
	"oath/store/lang/syntax"
)

// Proofs show that the library agrees with its own laws. These tests show that it
// agrees with the standards, as Go's library reads them.

// comparer runs the library on seeded inputs.
type comparer struct {
	*testing.T
	*rand.Rand
	memory  *syntax.Memory
	program *eval.Program
}

func newComparer(t *testing.T) comparer {
	t.Parallel()
	m := syntax.NewMemory()
	load(t, m, prelude.Source)
	return comparer{t, rand.New(rand.NewPCG(1, 2)), m, eval.NewProgram(m)}
}

// source is Oath text, where a plain string is a value of Str.
type source string

func literal(value any) source {
	var text []byte
	switch v := value.(type) {
	case string:
		for _, c := range v {
			text = fmt.Appendf(text, `\u{%x}`, c)
		}
		return source(`"` + string(text) + `"`)
	case []byte:
		return listOf(v)
	case []string:
		return listOf(v)
	case time.Time:
		return form("CivilDate", v.Year(), int(v.Month()), v.Day())
	}
	return source(fmt.Sprint(value))
}

func form(head string, args ...any) source {
	for _, arg := range args {
		head += " " + string(literal(arg))
	}
	return source("(" + head + ")")
}

func listOf[T any](values []T) source {
	args := make([]any, len(values))
	for i, v := range values {
		args[i] = v
	}
	return form("list", args...)
}

func option(value any, ok bool) source {
	if !ok {
		return form("None")
	}
	return form("Some", value)
}

// want fails the test unless the function gives that value at the arguments.
func (c comparer) want(value any, function string, args ...any) {
	c.Helper()
	call := form(function, args...)
	term, _, err := syntax.Expr(c.memory, string(form("==", call, value)))
	if err != nil {
		c.Fatal(err)
	}
	if same, err := c.program.Compute(c.Context(), term); err != nil || !same.Bool() {
		c.Fatalf("%s is not %s (%v)", call, literal(value), err)
	}
}

// text joins up to that many of the pieces.
func (c comparer) text(most int, pieces ...string) (s string) {
	for range c.IntN(most + 1) {
		s += pieces[c.IntN(len(pieces))]
	}
	return s
}

// integer is small half of the time, and else has up to 126 bits.
func (c comparer) integer() *big.Int {
	if c.IntN(2) == 0 {
		return big.NewInt(c.Int64N(41) - 20)
	}
	return new(big.Int).Mul(big.NewInt(int64(c.Uint64())>>c.IntN(64)), big.NewInt(c.Int64()>>c.IntN(64)))
}

// rounded leaves the rounding to big.Float, with just the bits of the whole part of x.
func rounded(x *big.Rat, mode big.RoundingMode) *big.Int {
	// An even offset away from zero gives a fraction a whole part, and changes no mode's choice.
	offset := big.NewInt(int64(2 * x.Sign()))
	moved := new(big.Rat).Add(x, new(big.Rat).SetInt(offset))
	bits := new(big.Int).Quo(moved.Num(), moved.Denom()).BitLen()
	n, _ := new(big.Float).SetPrec(uint(bits)).SetMode(mode).SetRat(moved).Int(nil)
	return n.Sub(n, offset)
}

func TestNumbersAgreeWithGo(t *testing.T) {
	c := newComparer(t)
	modes := map[source]big.RoundingMode{"(RoundFloor)": big.ToNegativeInf, "(RoundCeiling)": big.ToPositiveInf,
		"(RoundTowardZero)": big.ToZero, "(RoundHalfUp)": big.ToNearestAway, "(RoundHalfEven)": big.ToNearestEven}
	for i := range 300 {
		a, b := c.integer(), c.integer()
		c.want(new(big.Int).Exp(a, big.NewInt(int64(i%40)), nil), "int-pow", a, i%40)
		if b.Sign() == 0 {
			continue
		}
		if i%3 == 0 { // An odd number of halves is a tie.
			a.Mul(a.SetBit(a, 0, 1), b)
			b.Lsh(b, 1)
		}
		x := new(big.Rat).SetFrac(a, b)
		down := rounded(x, big.ToNegativeInf)
		c.want(down, "floor-div", a, b)
		c.want(down.Sub(a, down.Mul(down, b)), "floor-mod", a, b)
		for name, mode := range modes {
			c.want(rounded(x, mode), "round-div", name, a, b)
			c.want(rounded(x, mode), "round-rat", name, x)
		}
	}
}

func TestStringsAgreeWithGo(t *testing.T) {
	c := newComparer(t)
	ascii := func(change func(rune) rune, s string) string {
		return strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII {
				return r
			}
			return change(r)
		}, s)
	}
	for range 300 {
		s, part := c.text(9, "a", "a", "b", "\uffff", "😀"), c.text(2, "a", "b", "\uffff", "😀")
		c.want(strings.Compare(s, part), "str-compare", s, part)
		c.want(strings.HasSuffix(s, part), "str-ends-with", part, s)
		if part != "" {
			c.want(strings.Split(s, part), "str-split", part, s)
		}
		s = c.text(8, strings.Split("@AMZ[`amz{éÉ\u212a \t\n\u00a0\u200b\u3000", "")...)
		c.want(strings.TrimSpace(s), "str-trim", s)
		c.want(strings.TrimLeftFunc(s, unicode.IsSpace), "str-trim-start", s)
		c.want(strings.TrimRightFunc(s, unicode.IsSpace), "str-trim-end", s)
		c.want(ascii(unicode.ToLower, s), "str-lower-ascii", s)
		c.want(ascii(unicode.ToUpper, s), "str-upper-ascii", s)
	}
	var spaces []rune
	for r := range unicode.MaxRune {
		if unicode.IsSpace(r) {
			spaces = append(spaces, r)
		}
	}
	c.want(listOf(spaces), "filter char-is-space", form("range", -1, 1<<16))
}

func TestDecimalsAgreeWithGo(t *testing.T) {
	c := newComparer(t)
	shape := regexp.MustCompile(`^[-+]?[0-9]+(?:\.([0-9]+))?$`)
	for i := range 600 {
		n, places := c.integer(), i%5
		unit := big.NewInt(int64(math.Pow10(places)))
		c.want(n.String(), "int-to-str", n)
		c.want(new(big.Rat).SetFrac(n, unit).FloatString(places), "decimal-to-str", places, n)

		s := c.text(1, "-", "+") + c.text(6, strings.Split("00125799..-/:_ e٣", "")...)
		parsed, err := strconv.Atoi(s)
		c.want(option(parsed, err == nil), "int-from-str", s)
		amount := form("None")
		if parts := shape.FindStringSubmatch(s); parts != nil && len(parts[1]) <= places {
			x, _ := new(big.Rat).SetString(s)
			amount = form("Some", x.Mul(x, new(big.Rat).SetInt(unit)).Num())
		}
		c.want(amount, "decimal-from-str", places, s)
	}
}

func TestUTF8AgreesWithGo(t *testing.T) {
	c := newComparer(t)
	decodes := func(bytes ...byte) { c.want(option(string(bytes), utf8.Valid(bytes)), "utf8-decode", bytes) }
	runes := []rune{-1, 0, 0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xd800, 0xdfff, 0xe000, 0xffff, 0x10000, 0x10ffff, 0x110000}
	for range 200 {
		runes = append(runes, c.Int32N(0x120000)>>c.IntN(14))
	}
	for _, r := range runes {
		c.want(utf8.ValidRune(r), "char-is-unicode", r)
		c.want(utf8.AppendRune(nil, r), "utf8-encode", form("SCons", r, ""))
	}
	decodes([]byte(string(runes[:40]))...)
	for _, first := range []byte("\x7f\x80\xbf\xc0\xc1\xc2\xdf\xe0\xe1\xed\xef\xf0\xf1\xf4\xf5\xf8\xff") {
		decodes(first)
		for _, second := range []byte("\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0") {
			for _, rest := range []string{"", "a", "\x80", "\xbf", "\xc0", "\x80\x80", "\xbf\xbf", "\x80\x7f", "\x80\xc0", "\x80\x80\x80"} {
				decodes(append([]byte{first, second}, rest...)...)
			}
		}
	}
	for _, noBytes := range [][]int{{-1}, {256}, {256, 128, 128, 128}, {194, 384}} {
		c.want(form("None"), "utf8-decode", listOf(noBytes))
	}
}

func TestHexAndBase64AgreeWithGo(t *testing.T) {
	c := newComparer(t)
	for i := range 400 {
		bytes := make([]byte, i%9)
		for j := range bytes {
			bytes[j] = byte(c.Uint32())
		}
		// Changing one character, or cutting the text there, gives near misses.
		variants := func(s string) []string {
			at := c.IntN(len(s) + 1)
			return []string{s, s[:at], s[:at] + c.text(1, strings.Split("=====09AFGQZafgwz+/-_:@[`{ é", "")...) + s[min(at+1, len(s)):], s + s}
		}
		c.want(hex.EncodeToString(bytes), "hex-encode", bytes)
		for _, s := range variants(hex.EncodeToString(bytes)) {
			decoded, err := hex.DecodeString(s)
			c.want(option(decoded, err == nil), "hex-decode", s)
		}
		c.want(base64.StdEncoding.EncodeToString(bytes), "base64-encode", bytes)
		for _, s := range variants(base64.StdEncoding.EncodeToString(bytes)) {
			decoded, err := base64.StdEncoding.Strict().DecodeString(s)
			c.want(option(decoded, err == nil), "base64-decode", s)
		}
	}
	// Go skips line breaks, which RFC 4648 refuses.
	c.want(form("None"), "base64-decode", "Zm9v\nYmFy")
}

func TestDatesAgreeWithGo(t *testing.T) {
	c := newComparer(t)
	const secondsInDay = 24 * 60 * 60
	years := []int{-400, -100, -4, -1, 0, 1, 1600, 1900, 1969, 1970, 2000, 2023, 2024, 2100, 9999, 10000, -1234567, 7654321}
	for i := range 500 {
		y, m, d := years[i%len(years)], c.IntN(14), []int{0, 1, 15, 28, 29, 30, 31, 32}[c.IntN(8)]
		if i%2 == 0 {
			y = c.IntN(14000) - 2000
		}
		date := time.Date(y, time.Month(m), d, 0, 0, 0, 0, time.UTC)
		c.want(int(date.Month()) == m && date.Day() == d, "date-is-valid", form("CivilDate", y, m, d))
		c.want(time.Date(y, 12, 31, 0, 0, 0, 0, time.UTC).YearDay() == 366, "is-leap-year", y)
		c.want(date.AddDate(0, 1, -date.Day()).Day(), "days-in-month", date.Year(), int(date.Month()))
		c.want(date.Unix()/secondsInDay, "date-to-days", date)
		c.want(date, "date-from-days", date.Unix()/secondsInDay)
		c.want((int(date.Weekday())+6)%7+1, "date-weekday", date)
		n := (c.IntN(2001) - 1000) >> c.IntN(11)
		c.want(date.AddDate(0, 0, n), "date-add-days", n, date)
		c.want(date.Compare(date.AddDate(0, 0, n)), "date-compare", date, date.AddDate(0, 0, n))

		text := date.Format(time.DateOnly)
		if date.Year() > 9999 { // ISO 8601 wants a sign here, which Go leaves out.
			text = "+" + text
		}
		c.want(text, "date-to-str", date)
		at := c.IntN(len(text))
		for _, s := range []string{fmt.Sprintf("%04d-%02d-%02d", y, m, d), text[:at] + c.text(2, "0", "3", "-", "/", ":", " ") + text[at+1:]} {
			parsed, err := time.Parse(time.DateOnly, s)
			c.want(option(parsed, err == nil), "date-from-str", s)
		}
	}
	// A whole cycle of the calendar has each first of January and each leap day.
	for y := 1800; y < 2200; y++ {
		for _, date := range []time.Time{time.Date(y, 1, 0, 0, 0, 0, 0, time.UTC), time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(y, 3, 0, 0, 0, 0, 0, time.UTC)} {
			c.want(date, "date-from-days", date.Unix()/secondsInDay)
		}
	}
}

// A function that took quadratic time, or too deep a recursion, would not get through this.
func TestLongText(t *testing.T) {
	c, parts := newComparer(t), 8_000
	if os.Getenv("OATH_SOAK") != "" {
		parts = 125_000 // a megabyte
	}
	c.want(true, "let", source(fmt.Sprintf(`[(parts %d) (s (str-join "," (replicate parts " aé b  "))) (bytes (utf8-encode s))]
		(&& (== (utf8-decode bytes) (Some s))
		    (== (hex-decode (hex-encode bytes)) (base64-decode (base64-encode bytes)) (Some bytes))
		    (== (length (str-split " ," s)) parts)
		    (str-ends-with "b" (str-trim s))
		    (== (str-compare (str-lower-ascii (str-upper-ascii s)) s) 0)
		    (== (date-from-str s) (None)))`, parts)))
}
