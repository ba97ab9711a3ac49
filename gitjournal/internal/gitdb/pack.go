package gitdb

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/klauspost/compress/flate"
)

const (
	packHeaderSize = 12
	maxDeltaDepth  = 4095 // git's own limit
	zlibHeaderSize = 2
)

// A pack is read with pread, not mapped: mapped pages would count towards the
// process's memory until the whole history did.
type pack struct {
	path string // without ".pack" or ".idx"
	*index
	closed bool // guarded by DB.mu

	opening sync.Once
	content io.ReaderAt
	openErr error
}

func (p *pack) open() error {
	p.opening.Do(func() { p.content, p.openErr = os.Open(p.path + ".pack") })
	return p.openErr
}

func (p *pack) close() error {
	p.closed = true
	if file, isOpen := p.content.(io.Closer); isOpen && p.openErr == nil {
		return errors.Join(p.release(), file.Close())
	}
	return p.release()
}

// A location names a packed object without its id, as a delta names its base.
type location struct {
	pack   *pack
	offset int64
}

// read returns the object here, which must have the given id.
func (at location) read(id ID, bases *cache[location]) (Object, error) {
	object, err := at.pack.object(at.offset, bases, 0)
	if err == nil && object.ID() != id {
		err = errWrongContent
	}
	if err != nil {
		return Object{}, fmt.Errorf("at offset %d of %s.pack cannot be read: %w", at.offset, at.pack.path, err)
	}
	return object, nil
}

// object reads the object at offset, applying deltas. It keeps what it builds
// on the way in bases, since a tree's neighbours in history share its chain.
func (p *pack) object(offset int64, bases *cache[location], depth int) (Object, error) {
	if object, ok := bases.get(location{p, offset}); ok {
		return object, nil
	}
	if depth > maxDeltaDepth {
		return Object{}, errors.New("its deltas form a loop")
	}
	object, baseOffset, err := p.stored(offset)
	if err != nil {
		return Object{}, err
	}
	if object.Type.IsDelta() {
		base, err := p.object(baseOffset, bases, depth+1)
		if err != nil {
			return Object{}, err
		}
		if object, err = applyDelta(base, object.Data); err != nil {
			return Object{}, err
		}
	}
	if depth > 0 {
		bases.add(location{p, offset}, object)
	}
	return object, nil
}

func applyDelta(base Object, delta []byte) (Object, error) {
	_, skip := binary.Uvarint(delta)
	if size, n := binary.Uvarint(delta[max(skip, 0):]); n <= 0 || size > MaxObjectSize {
		return Object{}, errors.New("its delta gives an impossible size")
	}
	data, err := packfile.PatchDelta(base.Data, delta)
	return Object{base.Type, data}, err
}

// stored reads an object as the pack holds it, and where its base is if it is a delta.
func (p *pack) stored(offset int64) (object Object, base int64, err error) {
	if err := p.open(); err != nil {
		return Object{}, 0, err
	}
	if offset < packHeaderSize {
		return Object{}, 0, errors.New("its offset is outside the pack")
	}
	in := cursors.Get().(*cursor)
	defer cursors.Put(in)
	in.rest = packRest{p.content, offset}
	in.Reset(&in.rest)

	kind, size, err := in.header()
	if err != nil {
		return Object{}, 0, err
	}
	switch kind {
	case plumbing.OFSDeltaObject:
		base, err = readOffset(in)
		base = offset - base
	case plumbing.REFDeltaObject:
		base, err = p.namedBase(in)
	}
	if err != nil {
		return Object{}, 0, err
	}
	data, err := in.inflate(size)
	return Object{kind, data}, base, err
}

func (p *pack) namedBase(in io.Reader) (int64, error) {
	var id ID
	if _, err := io.ReadFull(in, id[:]); err != nil {
		return 0, err
	}
	row, found := p.find(id)
	if !found {
		return 0, fmt.Errorf("its delta base %s is not in the pack", id)
	}
	return p.offset(row), nil
}

// A cursor reads on from an offset. Most objects fit its first small read.
type cursor struct {
	*bufio.Reader // flate has a fast path for this type
	rest          packRest
	inflater      io.ReadCloser
}

var cursors = sync.Pool{New: func() any { return &cursor{Reader: bufio.NewReaderSize(nil, 2048)} }}

// A packRest is a pack from an offset on. No object ends where the file does.
type packRest struct {
	file   io.ReaderAt
	offset int64
}

func (r *packRest) Read(into []byte) (int, error) {
	n, err := r.file.ReadAt(into, r.offset)
	r.offset += int64(n)
	switch {
	case n > 0:
		return n, nil
	case errors.Is(err, io.EOF):
		return 0, errors.New("the pack is cut short")
	}
	return 0, err
}

// header reads an object's type and inflated size.
func (c *cursor) header() (Type, int, error) {
	first, err := c.ReadByte()
	if err != nil {
		return 0, 0, err
	}
	var rest uint64
	if first >= 0x80 {
		if rest, err = binary.ReadUvarint(c); err != nil {
			return 0, 0, err
		}
	}
	if rest > MaxObjectSize>>4 {
		return 0, 0, fmt.Errorf("it claims more than %d bytes", MaxObjectSize)
	}
	return Type(first >> 4 & 7), int(rest<<4) | int(first&0xf), nil
}

// readOffset reads a number as git writes the distance to a delta's base, and those of a reftable.
func readOffset(in io.ByteReader) (int64, error) {
	distance := int64(-1)
	for range 8 {
		b, err := in.ReadByte()
		if distance = (distance+1)<<7 | int64(b&0x7f); err != nil || b < 0x80 {
			return distance, err
		}
	}
	return 0, errors.New("its delta base is outside the pack")
}

// inflate reads a zlib stream. It skips the checksum: the object's id is checked instead.
func (c *cursor) inflate(size int) ([]byte, error) {
	if _, err := c.Discard(zlibHeaderSize); err != nil {
		return nil, err
	}
	var in io.Reader = c.Reader
	plain := appendStoredHeader(make([]byte, 0, 8), size)
	if next, _ := c.Peek(len(plain)); size <= maxStoredSize && bytes.Equal(next, plain) { // The read below meets any error again.
		_, _ = c.Discard(len(plain))
	} else {
		if c.inflater == nil {
			c.inflater = flate.NewReader(in)
		} else if err := c.inflater.(flate.Resetter).Reset(in, nil); err != nil {
			return nil, err
		}
		in = c.inflater
	}
	data := make([]byte, size)
	_, err := io.ReadFull(in, data)
	return data, err
}
