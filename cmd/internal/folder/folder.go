// Package folder keeps definitions in ordinary files, with a lock file that says
// which versions they were written from.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"oath/policy/plaintext"
	"oath/store"
)

const (
	lockFile  = "oath-source.lock" // A library has oath.lock.
	extension = ".oath"
)

// Dir is a folder as it was read.
type Dir struct {
	path  string
	files []store.SourceFile
	lock  lock
}

// Read reads the source files under dir, less hidden ones, and its lock file if it has one.
// A folder that does not exist is empty.
func Read(dir string) (folder *Dir, err error) {
	folder = &Dir{path: dir}
	// A root keeps a link in a stranger's pull request from leading to a file outside.
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return folder, nil
	} else if err != nil {
		return folder, err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	size := int64(0)
	read := func(path string) ([]byte, error) {
		info, err := root.Stat(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", dir, err)
		}
		if size += info.Size(); size > store.MaxSourceBytes || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is no regular file, or takes the folder past the limit of %d MiB", filepath.Join(dir, path), store.MaxSourceBytes>>20)
		}
		return root.ReadFile(path)
	}
	if data, err := read(lockFile); err == nil {
		if err := plaintext.DecodeJSON(filepath.Join(dir, lockFile), data, &folder.lock); err != nil {
			return folder, err
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return folder, err
	}
	err = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		switch {
		case err != nil:
			return err
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden || entry.IsDir() || filepath.Ext(path) != extension:
			return nil
		}
		file := store.SourceFile{Name: filepath.Join(dir, path), Tracked: true}
		data, err := read(path)
		if err != nil {
			return err
		}
		if file.Source, err = plaintext.Decode(data); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		folder.files = append(folder.files, file)
		return nil
	})
	return folder, err
}

// replace writes files, by their paths in dir. Each is whole, whenever the process ends.
func replace(dir string, files map[string]string) (err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Close()) }()
	for path, text := range files {
		draft := filepath.Join(filepath.Dir(path), ".oath-draft")
		// A draft that is there already may be a link to another file.
		if err = errors.Join(root.MkdirAll(filepath.Dir(path), 0o777), root.RemoveAll(draft)); err == nil {
			err = root.WriteFile(draft, []byte(text), 0o666)
		}
		if err == nil {
			err = root.Rename(draft, path)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}
