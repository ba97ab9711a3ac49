package gitdb

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io"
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
		if !isPack || isHidden(name) || !present[name+".idx"] ||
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

// ListObjects writes the id of each object in the pack on a line, in the pack's order.
func (p PackFile) ListObjects(to io.Writer) error {
	x, err := openIndex(p.Path+".idx", forListing)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(to)
	for _, row := range x.rowsInPackOrder() {
		_, _ = out.Write(append(hex.AppendEncode(out.AvailableBuffer(), x.id(int(row))), '\n')) // Flush returns the error.
	}
	return errors.Join(out.Flush(), x.release())
}

// Merge replaces some packs, which must fit in memory, by one. It does nothing
// if git has replaced one of them meanwhile. It asks stop before it removes
// each; those that stay are duplicates, which a later merge drops.
func (w Writer) Merge(packs []PackFile, stop func() bool) error {
	m := merger{bases: newCache[location](), pending: map[ID]packedObject{}, links: map[ID]commitLinks{}}
	err := m.merge(packs)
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
	return w.removePacks(packs, merged, stop)
}

// Install moves a pack that git has written and synced elsewhere among the repository's.
func (w Writer) Install(path string) (string, error) {
	installed := filepath.Join(w.GitDir, "objects", "pack", filepath.Base(path))
	return installed, Writer{Disk: w.Disk, Scratch: path}.installPack(installed)
}

// Supersede removes packs that git has copied into merged, unless that is gone.
func (w Writer) Supersede(packs []PackFile, merged string) error {
	if _, err := os.Stat(merged + ".idx"); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return w.removePacks(packs, merged, func() bool { return false })
}

func (w Writer) removePacks(packs []PackFile, merged string, stop func() bool) error {
	if err := w.Disk.Remove(filepath.Join(filepath.Dir(merged), "multi-pack-index")); err != nil {
		return err
	}
	// The layers of an incremental multi-pack index name the old packs too.
	layers := filepath.Join(filepath.Dir(merged), "multi-pack-index.d")
	if err := errors.Join(w.Disk.Remove(filepath.Join(layers, "multi-pack-index-chain")), os.RemoveAll(layers)); err != nil {
		return err
	}
	for _, old := range packs {
		if old.Path == merged || stop() {
			continue
		}
		if err := w.Disk.Remove(old.Path+".idx", old.Path+".pack", old.Path+".rev", old.Path+".bitmap"); err != nil {
			return err
		}
	}
	return nil
}

// A merger copies commits and blobs as they are packed, and makes the trees of
// each path into a chain of deltas, newest first.
type merger struct {
	bases   *cache[location]
	ids     []ID                // of every object in the packs
	pending map[ID]packedObject // those not yet copied
	links   map[ID]commitLinks
	out     PackBuilder
}

type packedObject struct {
	location
	data []byte
}

func (o packedObject) kind() Type { return Type(o.data[0] >> 4 & 7) }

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
	x, err := openIndex(path+".idx", inMemory)
	if err != nil {
		return err
	}
	p := &pack{path: path, index: x}
	data, err := os.ReadFile(path + ".pack")
	if err != nil {
		return err
	}
	p.opening.Do(func() { p.content = bytes.NewReader(data) })

	end := int64(len(data) - idSize)
	for _, sorted := range slices.Backward(x.rowsInPackOrder()) {
		row := int(sorted)
		id, start := ID(p.id(row)), p.offset(row)
		if start < packHeaderSize || start >= end || !p.version1 && crc32.ChecksumIEEE(data[start:end]) != p.crc(row) {
			return Damaged("object %s in %s.pack does not match its index", id, path)
		}
		if p.version1 { // It has no CRCs.
			if _, err := m.object(id, packedObject{location: location{p, start}}); err != nil {
				return err
			}
		}
		if err := m.note(id, packedObject{location{p, start}, data[start:end]}); err != nil {
			return err
		}
		end = start
	}
	return nil
}

func (m *merger) note(id ID, packed packedObject) error {
	m.ids, m.pending[id] = append(m.ids, id), packed
	if packed.kind() != Commit {
		return nil
	}
	commit, err := m.object(id, packed)
	tree, parent := CommitLinks(commit.Data)
	m.links[id] = commitLinks{tree, parent}
	return err
}

func (m *merger) object(id ID, packed packedObject) (Object, error) {
	object, err := packed.read(id, m.bases)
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
	packed, pending := m.pending[id]
	if !pending {
		return nil
	}
	delete(m.pending, id)
	if kind := packed.kind(); kind != Tree && !kind.IsDelta() {
		m.out.addPacked(id, packed.data)
		return nil
	}
	object, err := m.object(id, packed)
	if err != nil {
		return err
	}
	if err := m.out.Add(id, object, path); err != nil || object.Type != Tree {
		return err
	}
	var buffer [UsualTreeSize]TreeEntry
	entries, _ := parseTree(buffer[:0], id, object.Data) // What a malformed tree hides is copied at the end.
	for _, entry := range entries {
		if _, pending := m.pending[entry.ID]; pending && len(path) < maxMergedPath {
			if err := m.copy(entry.ID, path+"/"+string(entry.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// maxMergedPath bounds how deep a hostile tree can lead copy.
const maxMergedPath = 4096
