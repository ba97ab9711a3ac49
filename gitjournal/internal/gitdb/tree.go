package gitdb

import (
	"bytes"
	"cmp"
)

// The only modes in a journal's trees.
const (
	ModeFile = "100644"
	ModeDir  = "40000"
)

// UsualTreeSize is room for the entries of most trees, in a buffer on the stack.
const UsualTreeSize = 20

// A TreeEntry is a file or folder in a tree. It points into the tree's bytes.
type TreeEntry struct {
	Mode, Name []byte
	ID         ID
}

// IsDir reports whether the entry is a folder.
func (e TreeEntry) IsDir() bool { return string(e.Mode) == ModeDir }

// Compare orders entries as git does: a folder sorts as if its name ended in "/".
func (e TreeEntry) Compare(other TreeEntry) int {
	shared := min(len(e.Name), len(other.Name))
	if order := bytes.Compare(e.Name[:shared], other.Name[:shared]); order != 0 {
		return order
	}
	return cmp.Compare(e.byteAt(shared), other.byteAt(shared))
}

func (e TreeEntry) byteAt(i int) byte {
	switch {
	case i < len(e.Name):
		return e.Name[i]
	case e.IsDir():
		return '/'
	}
	return 0
}

// ReadTree appends the entries of a tree to list. The zero id is an empty tree.
func ReadTree(list []TreeEntry, source Source, id ID) ([]TreeEntry, error) {
	if id.IsZero() {
		return list, nil
	}
	data, err := Read(source, id, Tree)
	if err != nil {
		return nil, err
	}
	return parseTree(list, id, data)
}

func parseTree(list []TreeEntry, id ID, data []byte) ([]TreeEntry, error) {
	for len(data) > 0 {
		space, end := bytes.IndexByte(data, ' '), bytes.IndexByte(data, 0)
		if space < 1 || end <= space+1 || len(data) <= end+len(id) {
			return nil, Damaged("tree %s is malformed", id)
		}
		entry := TreeEntry{Mode: data[:space], Name: data[space+1 : end], ID: ID(data[end+1:])}
		if entry.ID.IsZero() {
			return nil, Damaged("tree %s gives %q a null id", id, entry.Name)
		}
		list, data = append(list, entry), data[end+1+len(id):]
	}
	return list, nil
}

// EncodeTree returns the tree of entries, which are in git's order.
func EncodeTree(entries []TreeEntry) Object {
	size := 0
	for _, entry := range entries {
		size += len(entry.Mode) + len(entry.Name) + len(entry.ID) + 2
	}
	data := make([]byte, 0, size)
	for _, entry := range entries {
		data = append(append(data, entry.Mode...), ' ')
		data = append(append(data, entry.Name...), 0)
		data = append(data, entry.ID[:]...)
	}
	return Object{Tree, data}
}
