package gitdb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"sort"
	"sync/atomic"
)

// The layout of a version 2 pack index; see gitformat-pack(5).
const (
	indexMagic   = "\xfftOc\x00\x00\x00\x02"
	idSize       = len(ID{})
	idsStart     = len(indexMagic) + 256*4
	indexRowSize = idSize + 4 + 4 // id, CRC and offset
	indexTrailer = 2 * idSize
	largeOffset  = 1 << 31

	// The search of an index on disk halves its range until that is two blocks of so many rows.
	blockRows = 64
)

// indexAccess says by an index's size how it is read.
type indexAccess struct {
	// Below mapFrom bytes, reading all of an index costs less than mapping it.
	mapFrom int64
	// From onDiskFrom bytes, each search reads what it needs. The pages of a mapping
	// would count as the process's memory, and a million entries have 450 MB of index.
	onDiskFrom int64
}

var (
	forSearching = indexAccess{mapFrom: 32 << 10, onDiskFrom: 64 << 20}
	forListing   = indexAccess{mapFrom: 32 << 10, onDiskFrom: math.MaxInt64}
	inMemory     = indexAccess{mapFrom: math.MaxInt64, onDiskFrom: math.MaxInt64}
)

// An index lists a pack's objects by id. It is not decoded, so opening one costs the same at any size.
type index struct {
	// data is the whole index, or just its header if file is not nil.
	data []byte
	file *os.File
	size int64
	// blockStarts has the first id of each block of file that a search has looked at.
	blockStarts []atomic.Pointer[ID]

	count   int
	release func() error
	// version1 says that data was made from an index of that version, and has no CRCs.
	version1 bool
}

func openIndex(path string, access indexAccess) (*index, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	x := new(index)
	if err = x.load(file, access); x.file == nil {
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return nil, err
	}
	if len(x.data) >= idsStart && bytes.HasPrefix(x.data, []byte(indexMagic)) {
		x.count = x.upTo(0xff)
		if x.count >= 0 && int64(x.count) <= (x.size-int64(idsStart+indexTrailer))/int64(indexRowSize) {
			if x.file != nil {
				x.blockStarts = make([]atomic.Pointer[ID], x.count/blockRows+1)
			}
			return x, nil
		}
	}
	return nil, errors.Join(errors.New(path+" is cut short or is not a pack index"), x.release())
}

func (x *index) load(file *os.File, access indexAccess) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if x.size = info.Size(); x.size >= access.onDiskFrom {
		header := make([]byte, idsStart)
		if _, err := file.ReadAt(header, 0); err == nil && bytes.HasPrefix(header, []byte(indexMagic)) {
			x.data, x.file, x.release = header, file, file.Close
			return nil
		}
	}
	load := mapFile
	if x.size < access.mapFrom {
		load = readFile
	}
	if x.data, x.release, err = load(file, int(x.size)); err == nil && !bytes.HasPrefix(x.data, []byte(indexMagic)) {
		x.upgrade()
		x.size = int64(len(x.data))
	}
	return err
}

// upgrade lays out an index of version 1, whose rows are an offset and an id, as version 2.
func (x *index) upgrade() {
	const fanOut, rowSize = 256 * 4, 4 + idSize
	if len(x.data) < fanOut || int64(len(x.data)) != int64(fanOut+indexTrailer)+int64(x.word(fanOut-4))*int64(rowSize) {
		return
	}
	data := append([]byte(indexMagic), x.data[:fanOut]...)
	var offsets []byte
	for row := range slices.Chunk(x.data[fanOut:len(x.data)-indexTrailer], rowSize) {
		offsets, data = append(offsets, row[:4]...), append(data, row[4:]...)
	}
	x.data, x.version1 = slices.Concat(data, make([]byte, len(offsets)), offsets, make([]byte, indexTrailer)), true
}

func readFile(file *os.File, size int) ([]byte, func() error, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(file, data)
	return data, func() error { return nil }, err
}

// bytes returns part of the index. What cannot be read is zeros, which lead to no object.
func (x *index) bytes(at, size int) []byte {
	if x.file == nil || at+size <= len(x.data) {
		return x.data[at : at+size]
	}
	part := make([]byte, size)
	_, _ = x.file.ReadAt(part, int64(at))
	return part
}

func (x *index) word(at int) uint32 { return binary.BigEndian.Uint32(x.bytes(at, 4)) }

// upTo counts the ids whose first byte is at most b.
func (x *index) upTo(b byte) int { return int(x.word(len(indexMagic) + 4*int(b))) }

func (x *index) id(row int) []byte { return x.bytes(idsStart+row*idSize, idSize) }

func (x *index) crc(row int) uint32 { return x.word(idsStart + x.count*idSize + 4*row) }

// offset returns where a row's object starts in the pack, or -1.
func (x *index) offset(row int) int64 {
	offset := x.word(idsStart + x.count*(idSize+4) + 4*row)
	if offset < largeOffset {
		return int64(offset)
	}
	at := int64(idsStart+x.count*indexRowSize) + 8*int64(offset-largeOffset)
	if at+8 > x.size {
		return -1
	}
	return int64(binary.BigEndian.Uint64(x.bytes(int(at), 8)))
}

// find returns the row of id, by binary search.
func (x *index) find(id ID) (row int, found bool) {
	low, high := 0, min(x.upTo(id[0]), x.count)
	if id[0] > 0 {
		low = x.upTo(id[0] - 1)
	}
	if low < 0 || low >= high {
		return 0, false
	}
	for x.file != nil && high-low > 2*blockRows {
		if block := (low + high) / 2 / blockRows; bytes.Compare(id[:], x.blockStart(block)[:]) < 0 {
			high = block * blockRows
		} else {
			low = block * blockRows
		}
	}
	ids := x.bytes(idsStart+low*idSize, (high-low)*idSize)
	row, found = sort.Find(high-low, func(i int) int { return bytes.Compare(id[:], ids[i*idSize:][:idSize]) })
	return low + row, found
}

func (x *index) blockStart(block int) *ID {
	id := x.blockStarts[block].Load()
	if id == nil {
		id = new(ID(x.id(block * blockRows)))
		x.blockStarts[block].Store(id)
	}
	return id
}

// rowsInPackOrder returns the rows in the order of their objects in the pack.
func (x *index) rowsInPackOrder() []uint32 {
	rows := make([]uint32, x.count)
	for row := range rows {
		rows[row] = uint32(row)
	}
	slices.SortFunc(rows, func(a, b uint32) int { return cmp.Compare(x.offset(int(a)), x.offset(int(b))) })
	return rows
}
