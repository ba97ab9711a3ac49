package gitdb

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"oath/testdata/journaltest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeHistory commits random blobs, under trees that differ little, one pack for each commit.
func writeHistory(t *testing.T, w Writer) map[ID]Object {
	random, objects := rand.New(rand.NewPCG(3, 4)), map[ID]Object{}
	var files [12]ID
	var tip ID
	for round := range 8 {
		var pack PackBuilder
		add := func(kind Type, data []byte) ID {
			object := Object{kind, data}
			objects[object.ID()] = object
			check(t, pack.Add(object.ID(), object, ""))
			return object.ID()
		}
		var tree []byte
		for i := range files {
			if round == 0 || random.IntN(4) == 0 {
				data := bytes.Repeat([]byte("some text\n"), []int{0, 1, 13, 400, 7000}[random.IntN(5)])
				files[i] = add(Blob, fmt.Append(data, random.Uint64()))
			}
			tree = append(fmt.Appendf(tree, "100644 f%02d\x00", i), files[i][:]...)
		}
		text := fmt.Sprintf("tree %s\n", add(Tree, tree))
		if round > 0 {
			text += fmt.Sprintf("parent %s\n", tip)
		}
		next := add(Commit, []byte(text+"author a <a@b> 1 +0000\ncommitter a <a@b> 1 +0000\n\nm\n"))
		check(t, w.Commit(&pack, Move{"refs/heads/main", tip, next}, nil))
		tip = next
	}
	return objects
}

// Whoever wrote the packs, git, go-git and this package must find the same objects in them.
func TestThreeReadersAgree(t *testing.T) {
	journaltest.EachGit(t, func(t *testing.T) {
		dir := t.TempDir()
		journaltest.Git(t, dir, "init", "--bare")
		w := Writer{GitDir: dir, Scratch: filepath.Join(dir, "scratch")}
		objects := writeHistory(t, w)
		agree(t, dir, objects)
		for _, setting := range []string{"", "repack.useDeltaBaseOffset=false", "pack.indexVersion=1", "core.compression=0"} {
			if setting != "" {
				journaltest.Git(t, dir, "-c", setting, "-c", "repack.writeBitmaps=false", "repack", "-adF")
				agree(t, dir, objects)
			}
			packs, err := PackFiles(dir)
			check(t, err)
			check(t, w.Merge(packs, func() bool { return false }))
			agree(t, dir, objects)
		}
	})
}

func agree(t *testing.T, dir string, objects map[ID]Object) {
	t.Helper()
	journaltest.Fsck(t, dir) // It hashes each object that the branch leads to.
	packs, err := PackFiles(dir)
	check(t, err)
	hashed := map[ID]bool{} // go-git works out each id from the content that it reads.
	for _, pack := range packs {
		data, err := os.ReadFile(pack.Path + ".pack")
		check(t, err)
		var observer idxfile.Writer
		parser, err := packfile.NewParser(packfile.NewScanner(bytes.NewReader(data)), &observer)
		check(t, err)
		_, err = parser.Parse()
		check(t, err)
		index, err := observer.Index()
		check(t, err)
		for id := range objects {
			found, err := index.Contains(id)
			check(t, err)
			hashed[id] = hashed[id] || found
		}
	}
	db := NewDB(dir)
	defer func() { check(t, db.Close()) }()
	reader := db.NewReader()
	for id, want := range objects {
		ours, err := Read(reader, id, want.Type)
		check(t, err)
		if !bytes.Equal(ours, want.Data) || !hashed[id] {
			t.Fatalf("object %s is read wrongly; go-git found it: %v", id, hashed[id])
		}
	}
}

func TestReftablesAreReadAsGitReadsThem(t *testing.T) {
	journaltest.EachGit(t, func(t *testing.T) {
		journaltest.NeedGit(t, 46)
		dir, random := t.TempDir(), rand.New(rand.NewPCG(5, 6))
		journaltest.Git(t, dir, "init", "--bare", "--ref-format=reftable")
		for round, size := range []int{2000, 300, 30, 3, 900} {
			blob := journaltest.Store(t, dir, "blob", fmt.Sprint(round))
			var script strings.Builder
			for _, n := range random.Perm(2500)[:size] {
				if random.IntN(3) == 0 {
					fmt.Fprintf(&script, "delete refs/x/%d\n", n)
				} else {
					fmt.Fprintf(&script, "update refs/x/%d %s\n", n, blob)
				}
			}
			update := journaltest.Command(dir, "-c", fmt.Sprint("reftable.blockSize=", 256<<round), "update-ref", "--stdin")
			update.Stdin = strings.NewReader(script.String())
			check(t, update.Run())
			want := map[string]ID{}
			for line := range strings.Lines(journaltest.Git(t, dir, "for-each-ref")) {
				fields := strings.Fields(line)
				want[fields[2]], _ = ParseID([]byte(fields[0]))
			}
			if got, err := ListRefs(dir, "refs/x/"); err != nil || !maps.Equal(got, want) {
				t.Fatalf("round %d: %d refs, want %d (%v)", round, len(got), len(want), err)
			}
		}
	})
}

func FuzzReftable(f *testing.F) {
	header := "REFT\x01\x00\x10\x00" + strings.Repeat("\x00", 16)
	f.Add([]byte(header + "r\x00\x00\x2a\x00\x23HEAD\x00\x01x\x00\x00\x1c\x00\x01" + header + strings.Repeat("\x00", 44)))
	f.Fuzz(func(t *testing.T, data []byte) {
		refs := map[string]tableRef{}
		if applyTable(refs, data); len(refs) > len(data) {
			t.Fatalf("%d refs in %d bytes", len(refs), len(data))
		}
	})
}

func TestAnIndexIsSearchedAlikeOnDiskAndInMemory(t *testing.T) {
	dir := t.TempDir()
	journaltest.Git(t, dir, "init", "--bare")
	var pack PackBuilder
	var absent []ID
	for n := 0; len(absent) < 700; n++ {
		// Ids that start with one byte fill several blocks of the index.
		blob := Object{Blob, fmt.Append(nil, n)}
		if id := blob.ID(); id[0] == 7 && n%2 == 0 {
			absent = append(absent, id)
		} else if id[0] == 7 || n < 500 {
			check(t, pack.Add(id, blob, ""))
		}
	}
	w := Writer{GitDir: dir, Scratch: filepath.Join(dir, "scratch")}
	path, err := w.stagePack(&pack)
	check(t, err)
	check(t, w.installPack(path))
	file, err := os.Open(path + ".idx")
	check(t, err)
	show := journaltest.Command(dir, "show-index")
	show.Stdin = file
	listing, err := show.Output()
	check(t, errors.Join(err, file.Close()))
	for _, access := range []indexAccess{inMemory, {onDiskFrom: math.MaxInt64}, {}} {
		x, err := openIndex(path+".idx", access)
		check(t, err)
		for line := range strings.Lines(string(listing)) {
			fields := strings.Fields(line)
			id, _ := ParseID([]byte(fields[1]))
			if row, found := x.find(id); !found || fmt.Sprint(x.offset(row)) != fields[0] {
				t.Fatalf("%+v: %s is not found where git finds it", access, id)
			}
		}
		if slices.ContainsFunc(absent, func(id ID) bool { _, found := x.find(id); return found }) {
			t.Fatalf("%+v: an absent id is found", access)
		}
		check(t, x.release())
	}
}
