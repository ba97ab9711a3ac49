package gitdb

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// ErrNoRef is returned for a ref that does not exist.
var ErrNoRef = errors.New("no such ref")

// FindGitDir returns where the git data of the repository at dir would be.
func FindGitDir(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		return dotGit
	}
	link, _ := os.ReadFile(dotGit) // Only a submodule has one.
	if target, ok := strings.CutPrefix(string(link), "gitdir: "); ok {
		return resolvePath(dir, strings.TrimSpace(target))
	}
	return dir
}

// ReadRef returns the commit of a ref that is not symbolic.
func ReadRef(gitDir, name string) (ID, error) {
	// The loose file comes first: git removes it only after packing its value.
	id, err := readLooseRef(filepath.Join(gitDir, name))
	if !errors.Is(err, fs.ErrNotExist) {
		return id, err
	}
	for ref, err := range packedRefs(gitDir) {
		if err != nil || ref.name == name {
			return ref.id, err
		}
	}
	return ID{}, ErrNoRef
}

func readLooseRef(path string) (ID, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return ID{}, err
	}
	id, ok := ParseID(bytes.TrimSpace(text))
	if !ok {
		return ID{}, Damaged("%s does not hold a SHA-1 commit id", path)
	}
	return id, nil
}

// ListRefs returns the refs whose names start with prefix, which ends in "/".
func ListRefs(gitDir, prefix string) (map[string]ID, error) {
	refs, err := looseRefs(gitDir, prefix)
	if err != nil {
		return nil, err
	}
	for ref, err := range packedRefs(gitDir) {
		if err != nil {
			return nil, err
		}
		if _, loose := refs[ref.name]; !loose && strings.HasPrefix(ref.name, prefix) {
			refs[ref.name] = ref.id
		}
	}
	return refs, nil
}

func looseRefs(gitDir, prefix string) (map[string]ID, error) {
	refs := map[string]ID{}
	err := fs.WalkDir(os.DirFS(gitDir), strings.TrimSuffix(prefix, "/"), func(name string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() && !strings.HasSuffix(name, lockSuffix) {
			var id ID
			if id, err = readLooseRef(filepath.Join(gitDir, name)); err == nil {
				refs[name] = id
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // It was packed meanwhile.
			return nil
		}
		return err
	})
	return refs, err
}

type packedRef struct {
	name string
	id   ID
}

// packedRefs streams the packed-refs file, less the lines that peel tags.
func packedRefs(gitDir string) iter.Seq2[packedRef, error] {
	return func(yield func(packedRef, error) bool) {
		path := filepath.Join(gitDir, "packed-refs")
		file, err := os.Open(path)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				yield(packedRef{}, err)
			}
			return
		}
		defer func() { _ = file.Close() }() // It was only read.
		lines := bufio.NewScanner(file)
		for number := 1; lines.Scan(); number++ {
			line := lines.Bytes()
			if len(line) > 0 && (line[0] == '#' || line[0] == '^') {
				continue
			}
			digits, name, _ := bytes.Cut(line, []byte(" "))
			id, ok := ParseID(digits)
			if !ok || len(name) == 0 {
				yield(packedRef{}, Damaged("%s: line %d is malformed", path, number))
				return
			}
			if !yield(packedRef{string(name), id}, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(packedRef{}, Damaged("%s: %v", path, err))
		}
	}
}
