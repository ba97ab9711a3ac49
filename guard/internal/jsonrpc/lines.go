package jsonrpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

// MaxLine is the size of the longest message, in bytes.
const MaxLine = 64 << 20

const (
	bufferSize = 64 << 10
	// readSize is the most that one read takes, so that it is still in the processor's cache when it is searched.
	readSize = 256 << 10
)

// ErrTooLong is returned for a line over MaxLine. Reading can go on after it.
var ErrTooLong = fmt.Errorf("the message is longer than %d MiB", MaxLine>>20)

// A Reader splits a stream into lines. It reads straight into one buffer and reuses it,
// since copying a long line or allocating for it would cost more than checking it.
type Reader struct {
	in     io.Reader
	limit  int
	buffer []byte
	start  int   // the offset of the first byte not yet returned
	err    error // the error that ended the stream
}

// NewReader returns a Reader of in.
func NewReader(in io.Reader) *Reader {
	return &Reader{in: in, limit: MaxLine, buffer: make([]byte, 0, bufferSize)}
}

// Line returns the next line without its end, valid until the next call.
// With ErrTooLong it returns the start of the line, and has skipped the rest.
func (r *Reader) Line() ([]byte, error) { return r.line(nil) }

// line is Line, and gives s, which may be nil, each part of the line as it comes.
func (r *Reader) line(s *skimmer) ([]byte, error) {
	for searched, tooLong := 0, false; ; {
		line := r.buffer[r.start:]
		end := bytes.IndexByte(line[searched:], '\n')
		if end >= 0 {
			line = line[:searched+end+1]
		}
		if end >= 0 || r.err != nil {
			r.start += len(line)
			switch {
			case len(line) == 0:
				return nil, r.err
			case tooLong || len(trimEnd(line)) > r.limit:
				return line[:bufferSize], ErrTooLong
			}
			return trimEnd(line), nil
		}
		if len(line) > r.limit+len("\r") {
			line, tooLong = line[:bufferSize], true
		}
		if s != nil && !tooLong {
			s.advance(bytes.TrimSuffix(line, []byte("\r")), false)
		}
		r.fill(line)
		searched = len(line)
	}
}

// fill moves rest, the unfinished line, to the start of the buffer, and reads more after it.
func (r *Reader) fill(rest []byte) {
	if r.start > 0 {
		copy(r.buffer, rest)
	}
	r.buffer, r.start = r.buffer[:len(rest)], 0
	if len(r.buffer) == cap(r.buffer) {
		r.buffer = slices.Grow(r.buffer, min(len(r.buffer), r.limit+bufferSize-len(r.buffer)))
	}
	var n int
	n, r.err = r.in.Read(r.buffer[len(r.buffer):min(cap(r.buffer), len(r.buffer)+readSize)])
	r.buffer = r.buffer[:len(r.buffer)+n]
}

func trimEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
}

// A Handler takes a line as a message, or else with the reason why it is none.
// The line is nil if it was too long. Nothing that it is given outlives the call.
type Handler func(line []byte, m *Message, bad *Malformed)

// EachFromClient parses every line that is not blank, until the stream ends.
func (r *Reader) EachFromClient(handle Handler) error { return r.each(nil, Parse, handle) }

// EachFromServer is EachFromClient for a server's output, which it checks as Skim does.
func (r *Reader) EachFromServer(handle Handler) error {
	s := new(skimmer)
	return r.each(s, s.finish, handle)
}

func (r *Reader) each(s *skimmer, parse func([]byte) (*Message, *Malformed), handle Handler) error {
	for {
		if s != nil {
			*s = skimmer{}
		}
		line, err := r.line(s)
		switch {
		case errors.Is(err, ErrTooLong):
			bad := refuse(line, err)
			bad.Code = InvalidRequest
			handle(nil, nil, bad)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(bytes.TrimSpace(line)) > 0:
			m, bad := parse(line)
			handle(line, m, bad)
		}
	}
}

// A Writer writes whole lines, for any number of goroutines.
type Writer struct {
	mu  sync.Mutex
	out io.Writer
}

// NewWriter returns a Writer to out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// Line writes line and a line end.
func (w *Writer) Line(line []byte) error {
	// A line from a Reader still has its end behind it in the buffer, and so needs no copy.
	ended := line[:min(len(line)+1, cap(line))]
	if len(ended) == len(line) || ended[len(line)] != '\n' {
		ended = append(slices.Clip(line), '\n')
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.out.Write(ended)
	return err
}
