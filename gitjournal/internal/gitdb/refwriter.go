package gitdb

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"oath/gitjournal/internal/disk"
)

const (
	packedRefsHeader = "# pack-refs with: peeled fully-peeled sorted \n"

	// Writing one loose ref takes about as long as rewriting this much of packed-refs.
	looseRefCost = 64 << 10
)

// SetRefs points refs, all under prefix, to commits, durably. It writes loose
// refs, unless pack is set or rewriting packed-refs is quicker; then it packs
// every loose ref under prefix too. Nobody else may give those refs new values.
func (w Writer) SetRefs(prefix string, refs map[string]ID, pack bool) error {
	var packedSize int64
	if info, err := os.Stat(filepath.Join(w.GitDir, "packed-refs")); err == nil {
		packedSize = info.Size()
	}
	if pack || int64(len(refs)) > 2+packedSize/looseRefCost {
		return w.setPacked(prefix, refs)
	}
	return w.setLoose(refs)
}

func (w Writer) setLoose(refs map[string]ID) error {
	names := slices.Sorted(maps.Keys(refs))
	staged := make([]string, len(names))
	for i, name := range names {
		staged[i] = w.Scratch + strconv.Itoa(i) + ".ref"
		if err := w.stageRef(staged[i], refs[name]); err != nil {
			return err
		}
	}
	if err := w.Disk.Sync(staged...); err != nil {
		return err
	}
	return w.changeLoose(names, func(i int, path string) error { return w.Disk.Rename(staged[i], path) })
}

// changeLoose changes each ref's file under its lock, then syncs their folders.
func (w Writer) changeLoose(names []string, change func(i int, path string) error) error {
	folders := map[string]bool{}
	for i, name := range names {
		path := filepath.Join(w.GitDir, name)
		folders[filepath.Dir(path)] = true
		if err := w.locked(path, func() error { return change(i, path) }); err != nil {
			return err
		}
	}
	for folder := range folders {
		if err := w.Disk.SyncDir(folder); err != nil && !errors.Is(err, fs.ErrNotExist) { // git pack-refs emptied it.
			return err
		}
	}
	return nil
}

func (w Writer) setPacked(prefix string, updates map[string]ID) error {
	path, staged := filepath.Join(w.GitDir, "packed-refs"), w.Scratch+".packed"
	var loose []string
	err := w.locked(path, func() error {
		refs, err := looseRefs(w.GitDir, prefix)
		if err != nil {
			return err
		}
		loose = slices.Sorted(maps.Keys(refs))
		if maps.Copy(refs, updates); len(refs) == 0 {
			return nil
		}
		if err := w.Disk.Write(staged, func(out io.Writer) error { return mergePackedRefs(out, path, refs) }); err != nil {
			return err
		}
		return w.Disk.Install(staged, path)
	})
	if err != nil {
		w.discard(staged)
		return err
	}
	return w.changeLoose(loose, func(_ int, path string) error { return w.Disk.Remove(path) })
}

// mergePackedRefs copies the packed-refs file at path, with refs added or replaced.
func mergePackedRefs(out io.Writer, path string, refs map[string]ID) (err error) {
	var in io.Reader = bytes.NewReader([]byte(packedRefsHeader))
	if file, openErr := os.Open(path); openErr == nil {
		defer func() { err = errors.Join(err, file.Close()) }()
		in = file
	} else if !errors.Is(openErr, fs.ErrNotExist) {
		return openErr
	}
	names := slices.Sorted(maps.Keys(refs))
	buffer := bufio.NewWriterSize(out, 256<<10) // Flush returns the first error of any write.
	writeNext := func() {
		_, _ = fmt.Fprintf(buffer, "%s %s\n", refs[names[0]], names[0])
		names = names[1:]
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 64<<10), 64<<10)
	for lines.Scan() {
		line := lines.Bytes()
		if _, name, isRef := bytes.Cut(line, []byte(" ")); isRef && line[0] != '#' {
			for len(names) > 0 && names[0] < string(name) {
				writeNext()
			}
			if len(names) > 0 && names[0] == string(name) {
				continue
			}
		}
		_, _ = buffer.Write(line)
		_ = buffer.WriteByte('\n')
	}
	for len(names) > 0 {
		writeNext()
	}
	return errors.Join(lines.Err(), buffer.Flush())
}

func (w Writer) stageRef(path string, id ID) error {
	return w.Disk.Write(path, disk.Bytes([]byte(id.String()+"\n")))
}
