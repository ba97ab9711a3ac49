package jsonrpc

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// skimSize is the length from which checking a result would cost more than copying it.
const skimSize = 4 << 10

// Skim is a faster ParseFromServer for long replies. It finds where the result ends and
// parses only what lies around it, which is enough to know the reply's id. It then sets
// Skimmed: the result may be passed on to a client, but the guard must parse it fully before
// reading it.
func Skim(line []byte) (*Message, *Malformed) { return new(skimmer).finish(bytes.TrimSpace(line)) }

// A skimmer is Skim for a line that comes in parts, so that the search for the
// end of a result goes on while the server is still writing it. No part is passed
// on early: the id may come last, and half a line could not be taken back.
type skimmer struct {
	start    int // the offset of the result: 0 until it is looked for, and -1 if the line needs a full parse
	searched int // how much of the line is known to hold no CR or LF
	result   objectScanner
}

// advance takes as much of the line as has come.
func (s *skimmer) advance(line []byte, complete bool) {
	if len(line) < skimSize {
		return
	}
	if s.start == 0 {
		s.start = resultStart(line)
	}
	if fresh := line[s.searched:]; s.start < 0 || bytes.IndexByte(fresh, '\r') >= 0 || bytes.IndexByte(fresh, '\n') >= 0 {
		s.start = -1
		return
	}
	s.searched = len(line)
	s.result.scan(line[s.start:], complete)
}

// finish takes the whole line.
func (s *skimmer) finish(line []byte) (*Message, *Malformed) {
	s.advance(line, true)
	start, end := s.start, s.start+s.result.length
	if start > 0 && end > start {
		if m, bad := ParseFromServer(slices.Concat(line[:start], []byte("{}"), line[end:])); bad == nil && m.ID != "" {
			m.Line, m.Result, m.Skimmed = bytes.TrimSpace(line), line[start:end:end], true
			return m, nil
		}
	}
	return ParseFromServer(line)
}

// resultStart returns the offset of the result, if it is an object and only "jsonrpc" and
// "id" come before it. Otherwise it returns -1.
func resultStart(line []byte) int {
	s := scanners.Get().(*scanner)
	defer scanners.Put(s)
	s.Reset(bytes.NewBuffer(line), jsontext.AllowInvalidUTF8(true))
	if open, err := s.ReadToken(); err != nil || open.Kind() != '{' {
		return -1
	}
	for {
		key, err := s.ReadToken()
		if err != nil || key.Kind() != '"' {
			return -1
		}
		switch name, after := key.String(), int(s.InputOffset()); {
		case name == "result" && s.PeekKind() == '{':
			return after + bytes.IndexByte(line[after:], '{')
		case name != "jsonrpc" && name != "id" || s.SkipValue() != nil:
			return -1
		}
	}
}

const (
	blockSize = 64
	lookAhead = 16 * blockSize // how far one search rules out backslashes
	eachByte  = 0x0101010101010101
	lowBits   = 0x7f * eachByte
	oddBits   = 0xaaaaaaaaaaaaaaaa
)

var nesting = [256]int8{'{': 1, '}': -1}

// An objectScanner finds the end of a JSON object. It follows only strings and
// braces, and gives up at a NaN or an Infinity, which Python writes and no client
// reads. It takes a block at a time, with one bit for each byte, by the method of
// Langdale and Lemire's simdjson.
type objectScanner struct {
	length      int    // of the object: 0 until its end is found, and -1 after giving up
	at, depth   int    // where the next block starts, and how many braces are open there
	escapeCarry uint64 // 1 if a backslash escapes that block's first byte
	inString    uint64 // all bits set if that block starts within a string
}

// scan goes on through data, which starts with the object and has grown since the
// last call. Unless data is complete, a last short block waits for the next call.
func (s *objectScanner) scan(data []byte, complete bool) {
	if s.length != 0 {
		return
	}
	at, depth, escapeCarry, inString := s.at, s.depth, s.escapeCarry, s.inString
	looked, noSlashes := 0, false
	for at < len(data) && (complete || len(data)-at >= blockSize) {
		if at >= looked {
			looked = min(at+lookAhead, len(data))
			noSlashes = bytes.IndexByte(data[at:min(looked+blockSize, len(data))], '\\') < 0
		}
		var block *[blockSize]byte
		if len(data)-at >= blockSize {
			block = (*[blockSize]byte)(data[at:])
		} else {
			block = new([blockSize]byte)
			copy(block[:], data[at:])
		}
		quotes, slashes := positions(block, '"', 0), uint64(0)
		if !noSlashes {
			slashes = positions(block, '\\', 0)
		}

		// In a long text with no quote, a search is many times faster than blocks are.
		// Within a long run of backslashes, though, each block would search to the end of the run.
		skip := quotes == 0 && slashes != math.MaxUint64

		// A byte is escaped if an odd number of backslashes come before it. The subtraction borrows
		// through each run of backslashes, which leaves the run's parity in the bit after it.
		starts := slashes &^ escapeCarry
		runs := ((starts<<1 | oddBits) - starts) ^ oddBits
		quotes &^= runs ^ (slashes | escapeCarry)
		escapeCarry = (runs & slashes) >> 63
		if quotes == 0 && inString != 0 {
			if at += blockSize; skip && at < len(data) {
				if skipped := skipText(data[at:]); skipped > 0 {
					at, escapeCarry = at+skipped, 0
				}
			}
			continue
		}

		text := prefixParity(quotes) ^ inString
		inString = uint64(int64(text) >> 63)
		if bytes.IndexByte(block[:], 'N') >= 0 && positions(block, 'N', 0)&^text != 0 {
			s.length = -1
			return
		}
		// The two braces differ in two bits, so one pass finds both. It also finds the y of Infinity, and DEL.
		for braces := positions(block, 0x7f, '{'^'}') &^ text; braces != 0; braces &= braces - 1 {
			i := bits.TrailingZeros64(braces) % blockSize
			if nesting[block[i]] == 0 {
				s.length = -1
				return
			}
			if depth += int(nesting[block[i]]); depth == 0 {
				s.length = at + i + 1
				return
			}
		}
		at += blockSize
	}
	s.at, s.depth, s.escapeCarry, s.inString = at, depth, escapeCarry, inString
}

// skipText returns how many bytes of text, which starts within a string, come
// before its first quote and any backslashes in front of that.
func skipText(text []byte) int {
	before, _, _ := bytes.Cut(text, []byte(`"`))
	return len(bytes.TrimRight(before, `\`))
}

// prefixParity sets each bit that has an odd number of set bits at or below it.
func prefixParity(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}

// positions returns a mask with bit i set if block[i]|ignored == c.
func positions(block *[blockSize]byte, c, ignored byte) uint64 {
	pattern, set := uint64(c)*eachByte, uint64(ignored)*eachByte
	found := func(at int) uint64 { return zeroBytes((binary.LittleEndian.Uint64(block[at:])|set)^pattern) << at }
	return found(0) | found(8) | found(16) | found(24) | found(32) | found(40) | found(48) | found(56)
}

// zeroBytes returns a bit for each byte of word that is 0. The product gathers their top bits.
func zeroBytes(word uint64) uint64 {
	return ^((word&lowBits + lowBits) | word | lowBits) * 0x0002040810204081 >> 56
}
