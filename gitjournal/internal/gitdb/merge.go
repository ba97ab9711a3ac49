package gitdb

import (
	"bytes"
	"cmp"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A PackFile is a pack that may be replaced by another with the same objects.
type PackFile struct {
	Path string // without ".pack"
	Size int64
}

// PackFiles lists the packs that no .keep file, or the like, sets apart, smallest first.
func PackFiles(gitDir string) ([]PackFile, error) {
	dir := filepath.Join(gitDir, "objects", "pack")
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, file := range files {
		present[file.Name()] = true
	}
	var packs []PackFile
	for _, file := range files {
		name, isPack := strings.CutSuffix(file.Name(), ".pack")
		if !isPack || !strings.HasPrefix(name, "pack-") || !present[name+".idx"] ||
			present[name+".keep"] || present[name+".mtimes"] || present[name+".promisor"] {
			continue
		}
		if info, err := file.Info(); err == nil { // Otherwise it has just been replaced.
			packs = append(packs, PackFile{filepath.Join(dir, name), info.Size()})
		}
	}
	slices.SortFunc(packs, func(a, b PackFile) int { return cmp.Compare(a.Size, b.Size) })
	return packs, nil
}

// Merge replaces some packs, which must fit in memory, by one. It does nothing
// if git has replaced one of them meanwhile.
func (w Writer) Merge(packs []PackFile) error {
	m := merger{db: &DB{}, packed: map[ID][]byte{}, links: map[ID]commitLinks{}}
	m.reader = m.db.NewReader()
	err := errors.Join(m.merge(packs), m.db.Close())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	staged := []string{w.Scratch + ".pack", w.Scratch + ".idx"}
	merged, err := w.stagePack(&m.out)
	if err == nil {
		err = w.Disk.Sync(staged...)
	}
	if err == nil {
		err = w.installPack(merged)
	}
	if err != nil {
		w.discard(staged...)
		return err
	}
	stale := []string{filepath.Join(filepath.Dir(merged), "multi-pack-index")}
	for _, old := range packs {
		if old.Path != merged {
			stale = append(stale, old.Path+".idx", old.Path+".pack", old.Path+".rev", old.Path+".bitmap")
		}
	}
	return w.Disk.Remove(stale...)
}

// A merger copies commits and blobs as they are packed, and makes the trees of
// each path into a chain of deltas, newest first.
type merger struct {
	db     *DB
	reader *Reader
	ids    []ID          // of every object in the packs
	packed map[ID][]byte // their bytes; nil for trees and deltas, which are encoded again
	links  map[ID]commitLinks
	out    PackBuilder
}

type commitLinks struct{ tree, parent ID }

func (m *merger) merge(packs []PackFile) error {
	for _, file := range packs {
		if err := m.load(file.Path); err != nil {
			return err
		}
	}
	for _, id := range m.newestFirst() {
		if err := m.copy(id, ""); err != nil {
			return err
		}
		if err := m.copy(m.links[id].tree, ""); err != nil {
			return err
		}
	}
	for _, id := range m.ids {
		if err := m.copy(id, ""); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) load(path string) error {
	x, err := openIndex(path + ".idx")
	if err != nil {
		return err
	}
	p := &pack{path: path, index: x}
	m.db.packs = append(m.db.packs, p)
	data, err := os.ReadFile(path + ".pack")
	if err != nil {
		return err
	}
	p.opening.Do(func() { p.content = bytes.NewReader(data) })

	rows := make([]int, p.count)
	for row := range rows {
		rows[row] = row
	}
	slices.SortFunc(rows, func(a, b int) int { return cmp.Compare(p.offset(b), p.offset(a)) })
	end := int64(len(data) - idSize)
	for _, row := range rows {
		id, start := ID(p.id(row)), p.offset(row)
		if start < packHeaderSize || start >= end || crc32.ChecksumIEEE(data[start:end]) != p.crc(row) {
			return Damaged("object %s in %s.pack does not match its index", id, path)
		}
		if err := m.note(id, data[start:end]); err != nil {
			return err
		}
		end = start
	}
	return nil
}

func (m *merger) note(id ID, packed []byte) error {
	kind := Type(packed[0] >> 4 & 7)
	if kind == Tree || kind.IsDelta() {
		packed = nil
	}
	m.ids, m.packed[id] = append(m.ids, id), packed
	if kind != Commit {
		return nil
	}
	commit, err := m.object(id)
	tree, parent := CommitLinks(commit.Data)
	m.links[id] = commitLinks{tree, parent}
	return err
}

func (m *merger) object(id ID) (Object, error) {
	object, _, err := m.reader.packed(id)
	if err != nil {
		return object, Damaged("object %s %v", id, err)
	}
	return object, nil
}

// newestFirst orders the commits so that each is followed by its parent.
func (m *merger) newestFirst() (order []ID) {
	hasChild := map[ID]bool{}
	for _, links := range m.links {
		hasChild[links.parent] = true
	}
	listed := map[ID]bool{}
	for _, id := range m.ids {
		if hasChild[id] {
			continue
		}
		for links, ok := m.links[id]; ok && !listed[id]; links, ok = m.links[id] {
			order, listed[id] = append(order, id), true
			id = links.parent
		}
	}
	return order
}

// copy moves an object to the new pack, with all under it that the old ones hold.
func (m *merger) copy(id ID, path string) error {
	packed, pending := m.packed[id]
	if !pending {
		return nil
	}
	delete(m.packed, id)
	if packed != nil {
		m.out.addPacked(id, packed)
		return nil
	}
	object, err := m.object(id)
	if err != nil {
		return err
	}
	if err := m.out.Add(id, object, path); err != nil || object.Type != Tree {
		return err
	}
	var buffer [UsualTreeSize]TreeEntry
	entries, _ := parseTree(buffer[:0], id, object.Data) // What a malformed tree hides is copied at the end.
	for _, entry := range entries {
		if _, pending := m.packed[entry.ID]; pending && len(path) < maxMergedPath {
			if err := m.copy(entry.ID, path+"/"+string(entry.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxMergedPath bounds how deep a hostile tree can lead copy.
const maxMergedPath = 4096
