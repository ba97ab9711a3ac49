package gitjournal

import (
	"fmt"
	"slices"
	"strings"

	"oath/gitjournal/internal/gitdb"
)

// Limits on one entry. They also bound what a hostile tree can cost a reader.
const (
	maxPathDepth   = 16
	maxFiles       = 1 << 16
	maxWrittenSize = gitdb.MaxObjectSize
)

var modeFile, modeDir = []byte(gitdb.ModeFile), []byte(gitdb.ModeDir)

// validName reports whether git can check out a file of that name anywhere,
// and will give it no meaning of its own, as it does .gitattributes.
func validName(name string) bool {
	return spelled(name, func(r rune) bool { return isAlphanumeric(r) || r == '-' || r == '_' || r == '.' }) &&
		name[0] != '.' && name[len(name)-1] != '.'
}

func indexOf(entries []gitdb.TreeEntry, name string) int {
	for i := range entries {
		if string(entries[i].Name) == name {
			return i
		}
	}
	return -1
}

// readBlob returns a copy that the caller may change. It is never nil.
func readBlob(source gitdb.Source, id gitdb.ID) ([]byte, error) {
	data, err := gitdb.Read(source, id, gitdb.Blob)
	if err != nil {
		return nil, err
	}
	return append([]byte{}, data...), nil
}

func byPath(a, b File) int { return strings.Compare(a.Path, b.Path) }

// sortFiles checks a draft's files, and returns the last for each path, in order of path.
func sortFiles(files []File) ([]File, error) {
	size := 0
	for _, file := range files {
		size += len(file.Data)
		names := strings.Split(file.Path, "/")
		if len(names) > maxPathDepth || slices.ContainsFunc(names, func(name string) bool { return !validName(name) }) {
			return nil, fmt.Errorf("%.200q is not a path that a journal can hold", file.Path)
		}
	}
	if len(files) > maxFiles || size > maxWrittenSize {
		return nil, fmt.Errorf("the entry writes %d files and %d bytes; the limits are %d and %d", len(files), size, maxFiles, maxWrittenSize)
	}
	files = slices.Clone(files)
	slices.Reverse(files)
	slices.SortStableFunc(files, byPath)
	return slices.CompactFunc(files, func(a, b File) bool { return a.Path == b.Path }), nil
}

// A treeEditor applies files to a tree, and notes those that change it.
type treeEditor struct {
	objects *staging
	changes []File
}

// edit applies sorted files, all of them under prefix, to the tree there. It
// returns the new tree, which is zero if nothing is left in it.
func (e *treeEditor) edit(tree gitdb.ID, prefix string, files []File) (gitdb.ID, error) {
	var buffer [gitdb.UsualTreeSize]gitdb.TreeEntry
	entries, err := gitdb.ReadTree(buffer[:0], e.objects, tree)
	if err != nil {
		return tree, err
	}
	changesBefore := len(e.changes)
	for len(files) > 0 {
		name, _, isDir := strings.Cut(files[0].Path[len(prefix):], "/")
		entry := gitdb.TreeEntry{Mode: modeFile, Name: []byte(name)}
		if i := indexOf(entries, name); i >= 0 {
			if entries[i].IsDir() != isDir {
				return tree, fmt.Errorf("%s cannot be both a file and a folder", prefix+name)
			}
			entry.ID = entries[i].ID
			entries = slices.Delete(entries, i, i+1)
		}
		count := 1
		if isDir {
			inner := files[0].Path[:len(prefix)+len(name)+1]
			for count < len(files) && strings.HasPrefix(files[count].Path, inner) {
				count++
			}
			entry.Mode = modeDir
			if entry.ID, err = e.edit(entry.ID, inner, files[:count]); err != nil {
				return tree, err
			}
		} else {
			entry.ID = e.write(entry.ID, files[0])
		}
		if files = files[count:]; !entry.ID.IsZero() {
			i, _ := slices.BinarySearchFunc(entries, entry, gitdb.TreeEntry.Compare)
			entries = slices.Insert(entries, i, entry)
		}
	}
	switch {
	case len(e.changes) == changesBefore:
		return tree, nil
	case len(entries) == 0:
		return gitdb.ID{}, nil
	}
	object := gitdb.EncodeTree(entries)
	tree = object.ID()
	e.objects.add(tree, object, prefix)
	return tree, nil
}

func (e *treeEditor) write(old gitdb.ID, file File) (id gitdb.ID) {
	if file.Data != nil {
		blob := gitdb.Object{Type: gitdb.Blob, Data: slices.Clone(file.Data)}
		if id = blob.ID(); id != old {
			e.objects.add(id, blob, file.Path)
		}
	}
	if id != old {
		e.changes = append(e.changes, file)
	}
	return id
}

// diffTrees lists what differs between two trees, sorted by path. It refuses
// whatever in the second a list of files could not describe, so that the list
// and the first tree determine the second.
func diffTrees(source gitdb.Source, before, after gitdb.ID) ([]File, error) {
	d := treeDiff{source: source}
	err := d.trees(before, after, "", 1)
	return d.changes, err
}

type treeDiff struct {
	source        gitdb.Source
	changes       []File
	size, visited int
}

func (d *treeDiff) trees(before, after gitdb.ID, prefix string, depth int) error {
	if before == after {
		return nil
	}
	if d.visited++; depth > maxPathDepth || d.visited > maxFiles*maxPathDepth {
		return gitdb.Damaged("folders are too deep or too many at %q", prefix)
	}
	var oldBuffer, newBuffer [gitdb.UsualTreeSize]gitdb.TreeEntry
	olds, err := gitdb.ReadTree(oldBuffer[:0], d.source, before)
	if err != nil {
		return err
	}
	news, err := gitdb.ReadTree(newBuffer[:0], d.source, after)
	if err != nil {
		return err
	}
	if !after.IsZero() && !wellOrdered(news) {
		return gitdb.Damaged("folder %q is empty, unsorted or holds a name twice", prefix)
	}
	for err == nil && len(olds)+len(news) > 0 {
		switch {
		case len(news) == 0 || len(olds) > 0 && olds[0].Compare(news[0]) < 0:
			err = d.removed(olds[0], prefix, depth)
			olds = olds[1:]
		case len(olds) == 0 || string(olds[0].Name) != string(news[0].Name) || olds[0].IsDir() != news[0].IsDir():
			err = d.written(gitdb.TreeEntry{}, news[0], prefix, depth)
			news = news[1:]
		default:
			err = d.written(olds[0], news[0], prefix, depth)
			olds, news = olds[1:], news[1:]
		}
	}
	return err
}

func wellOrdered(entries []gitdb.TreeEntry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i-1].Compare(entries[i]) >= 0 {
			return false
		}
		// A file and a folder of one name need not be neighbours.
		if entries[i].IsDir() && len(entries[i-1].Name) >= len(entries[i].Name) && entries[i-1].Name[0] == entries[i].Name[0] {
			file := gitdb.TreeEntry{Mode: modeFile, Name: entries[i].Name}
			if _, twice := slices.BinarySearchFunc(entries[:i], file, gitdb.TreeEntry.Compare); twice {
				return false
			}
		}
	}
	return len(entries) > 0
}

func (d *treeDiff) removed(old gitdb.TreeEntry, prefix string, depth int) error {
	path := prefix + string(old.Name)
	if old.IsDir() {
		return d.trees(old.ID, gitdb.ID{}, path+"/", depth+1)
	}
	return d.note(File{Path: path})
}

func (d *treeDiff) written(old, entry gitdb.TreeEntry, prefix string, depth int) error {
	if old.ID == entry.ID && string(old.Mode) == string(entry.Mode) {
		return nil
	}
	path := prefix + string(entry.Name)
	switch {
	case !validName(path[len(prefix):]):
		return gitdb.Damaged("%.200q is not a path that a journal can hold", path)
	case entry.IsDir():
		return d.trees(old.ID, entry.ID, path+"/", depth+1)
	case string(entry.Mode) != gitdb.ModeFile:
		return gitdb.Damaged("%s has mode %.20q, which is not a plain file's", path, entry.Mode)
	}
	data, err := readBlob(d.source, entry.ID)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return d.note(File{path, data})
}

func (d *treeDiff) note(file File) error {
	d.changes = append(d.changes, file)
	if d.size += len(file.Data); len(d.changes) > maxFiles || d.size > maxWrittenSize {
		return gitdb.Damaged("the entry writes more than %d files or %d bytes", maxFiles, maxWrittenSize)
	}
	return nil
}
