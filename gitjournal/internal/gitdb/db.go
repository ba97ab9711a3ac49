package gitdb

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing/format/objfile"
)

// maxRescans is how often a search starts again because the packs changed under it.
const maxRescans = 100

// A DB is the objects of a repository. It is safe for concurrent use, also
// while other processes add and replace packs.
type DB struct {
	dir string // the objects folder

	mu         sync.RWMutex
	packs      []*pack // largest first
	unusable   error   // why an index was left out
	generation int     // counts the changes to packs
	closed     bool
}

// NewDB returns the objects of the repository at gitDir. It opens nothing yet.
func NewDB(gitDir string) *DB { return &DB{dir: filepath.Join(gitDir, "objects")} }

// Close releases the packs. Later reads fail.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	var err error
	for _, p := range db.packs {
		err = errors.Join(err, p.close())
	}
	db.packs, db.closed = nil, true
	return err
}

func resolvePath(base, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(base, path)
}

// isHidden picks out what file managers and archivers leave, and git's temporary files.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// listPacks returns the paths, less their extension, of the files in dir/pack that have it.
func listPacks(dir, extension string) ([]string, error) {
	dir = filepath.Join(dir, "pack")
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), extension); ok && !isHidden(name) && !file.IsDir() {
			paths = append(paths, dir+string(filepath.Separator)+name)
		}
	}
	return paths, nil
}

// Rescan opens the packs that have appeared and closes those that have gone.
func (db *DB) Rescan() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return fs.ErrClosed
	}
	unopened := map[string]bool{}
	for _, folder := range db.folders() {
		paths, err := listPacks(folder, ".idx")
		if err != nil {
			return err
		}
		for _, path := range paths {
			unopened[path] = true
		}
	}
	var closeErr error
	db.packs = slices.DeleteFunc(db.packs, func(p *pack) bool {
		if unopened[p.path] && p.openErr == nil {
			delete(unopened, p.path)
			return false
		}
		if !unopened[p.path] {
			db.generation++
		}
		closeErr = errors.Join(closeErr, p.close())
		return true
	})
	db.unusable = nil
	for path := range unopened {
		db.add(path)
	}
	slices.SortFunc(db.packs, func(a, b *pack) int { return cmp.Compare(b.count, a.count) })
	return closeErr
}

func (db *DB) add(path string) {
	x, err := openIndex(path+".idx", forSearching)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		db.unusable = err
		return
	}
	db.generation++ // An index that has just gone was replaced by one that the listing may lack.
	if err == nil {
		db.packs = append(db.packs, &pack{path: path, index: x})
	}
}

// A Reader reads a DB through a cache of bounded size. It hashes every object
// that it takes from disk, and is safe for concurrent use.
type Reader struct {
	db      *DB
	objects *cache[ID]
	bases   *cache[location]
	recent  [2]atomic.Pointer[pack] // searched first: objects that are read together were mostly written together
}

// NewReader returns a reader with an empty cache.
func (db *DB) NewReader() *Reader {
	return &Reader{db: db, objects: newCache[ID](), bases: newCache[location]()}
}

// Keep caches an object that is known to be in the DB.
func (r *Reader) Keep(id ID, object Object) { r.objects.add(id, object) }

// Object finds an object. A miss counts only if the packs held still during the search.
func (r *Reader) Object(id ID) (Object, error) {
	if object, ok := r.objects.get(id); ok {
		return object, nil
	}
	searched := -1
	for rescans := 0; ; rescans++ {
		object, generation, err := r.packed(id)
		if err != nil && rescans > 0 {
			object, err = r.db.loose(id, err)
		}
		if err == nil {
			r.Keep(id, object)
			return object, nil
		}
		if rescans > 1 && generation == searched || rescans == maxRescans {
			return Object{}, Damaged("object %s %v", id, err)
		}
		searched = generation
		if err := r.db.Rescan(); err != nil {
			return Object{}, err
		}
	}
}

var (
	errMissing      = errors.New("is missing")
	errWrongContent = errors.New("its content does not match its id")
)

// packed tries every pack that lists id, so one good copy is enough.
func (r *Reader) packed(id ID) (_ Object, generation int, failure error) {
	r.db.mu.RLock()
	defer r.db.mu.RUnlock()
	failure = errMissing
	if r.db.unusable != nil {
		failure = fmt.Errorf("is missing: %w", r.db.unusable)
	}
	recent := [...]*pack{r.recent[0].Load(), r.recent[1].Load()}
	for i, packs := range [][]*pack{recent[:], r.db.packs} {
		for _, p := range packs {
			if p == nil || p.closed || i > 0 && slices.Contains(recent[:], p) {
				continue
			}
			row, found := p.find(id)
			if !found {
				continue
			}
			object, err := location{p, p.offset(row)}.read(id, r.bases)
			if err != nil {
				failure = err
				continue
			}
			if p != recent[0] {
				r.recent[1].Store(r.recent[0].Swap(p))
			}
			return object, r.db.generation, nil
		}
	}
	return Object{}, r.db.generation, failure
}

// loose reads an object from a file of its own, or returns otherwise if there is none.
func (db *DB) loose(id ID, otherwise error) (Object, error) {
	name := id.String()
	for _, folder := range db.folders() {
		path := filepath.Join(folder, name[:2], name[2:])
		object, err := readLoose(path)
		if err == nil && object.ID() != id {
			err = errWrongContent
		}
		if err == nil {
			return object, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			otherwise = fmt.Errorf("in %s cannot be read: %w", path, err)
		}
	}
	return Object{}, otherwise
}

func readLoose(path string) (_ Object, err error) {
	compressed, err := os.ReadFile(path)
	if err != nil {
		return Object{}, err
	}
	in, err := objfile.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return Object{}, err
	}
	defer func() { err = errors.Join(err, in.Close()) }()
	kind, size, err := in.Header()
	if err != nil {
		return Object{}, err
	}
	if size < 0 || size > MaxObjectSize {
		return Object{}, fmt.Errorf("it claims %d bytes", size)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(in, data)
	return Object{kind, data}, err
}

// Empty reports whether the repository is known to hold no object and to borrow
// none, as after git init.
func (db *DB) Empty() bool {
	for _, extension := range []string{".pack", ".idx"} {
		if packs, err := listPacks(db.dir, extension); err != nil || len(packs) > 0 {
			return false
		}
	}
	loose, err := looseIDs(db.dir)
	return err == nil && len(loose) == 0 && len(db.folders()) == 1
}

// IDs lists the objects that can be found, some perhaps twice.
func (db *DB) IDs() (ids []ID) {
	for _, folder := range db.folders() {
		loose, _ := looseIDs(folder)
		ids = append(ids, loose...)
	}
	_ = db.Rescan() // The packs that could be opened are listed.
	db.mu.RLock()
	defer db.mu.RUnlock()
	for _, p := range db.packs {
		for row := range p.count {
			ids = append(ids, ID(p.id(row)))
		}
	}
	return ids
}

func looseIDs(dir string) (ids []ID, err error) {
	folders, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, folder := range folders {
		if len(folder.Name()) != 2 || folder.Type().IsRegular() {
			continue
		}
		files, readErr := os.ReadDir(filepath.Join(dir, folder.Name()))
		err = errors.Join(err, readErr)
		for _, file := range files {
			if id, ok := ParseID([]byte(folder.Name() + file.Name())); ok {
				ids = append(ids, id)
			}
		}
	}
	return ids, err
}

// Partial reports whether the repository was cloned with a filter, and so may lack objects.
func (db *DB) Partial() bool {
	promised, _ := listPacks(db.dir, ".promisor") // An unreadable folder shows as missing objects.
	return len(promised) > 0
}
