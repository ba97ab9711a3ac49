package gitjournal

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/repo"
	"oath/testdata/journaltest"
)

// nearlyDue returns a journal that two more commits will make merge its packs.
func nearlyDue(t *testing.T) string {
	j := create(t, Options{})
	for range repack.MaxSmallPacks - 3 {
		must(j.Append(t.Context(), increment))
	}
	ok(t, j.Close())
	return j.Dir()
}

// everyKindOfWrite makes a loose ref, packed refs, a merge and a key rotation,
// each in a Journal of its own so that the steps come in much the same order.
func everyKindOfWrite(t *testing.T, dir string, opts Options, outcome func([]*Entry, error)) {
	for _, write := range []func(*Journal) ([]*Entry, error){
		func(j *Journal) ([]*Entry, error) { return j.Append(t.Context(), increment) },
		func(j *Journal) ([]*Entry, error) { return j.Append(t.Context(), addSamples(3)) },
		func(j *Journal) ([]*Entry, error) {
			_, err := j.RotateKey(t.Context())
			return nil, err
		},
	} {
		j, err := Create(dir, opts)
		if err != nil {
			outcome(nil, err)
			continue
		}
		outcome(write(j))
		ok(t, j.Close())
	}
}

// recovers checks that a journal holds what was acknowledged, and takes more.
func recovers(t *testing.T, dir string, acknowledged []*Entry) {
	t.Helper()
	if head, err := os.ReadFile(filepath.Join(dir, "HEAD")); strings.Contains(string(head), repo.UnbornBranch) {
		journaltest.Fsck(t, dir)
	} else if err == nil {
		sound(t, dir)
	}
	j, err := Create(dir, Options{})
	ok(t, err)
	for _, entry := range acknowledged {
		holdsEntry(t, j, entry.Seq, entry.Commit.String())
	}
	_, err = j.Append(context.Background(), increment)
	ok(t, errors.Join(err, j.Close(), j.Health()))
	refsAreCurrent(t, dir)
}

// sampled says whether a quick run tries the nth case.
func sampled(n, every int) bool { return soak || n%every == 0 }

func TestEachStepFails(t *testing.T) {
	original := nearlyDue(t)
	for name, staysBroken := range map[string]bool{"once": false, "full disk": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			every := map[bool]int{false: 3, true: 11}[staysBroken]
			for failAt, reached := 0, true; reached; failAt++ {
				if sampled(failAt, every) {
					reached = failStep(t, copied(t, original), failAt, staysBroken)
				}
			}
		})
	}
}

func failStep(t *testing.T, dir string, failAt int, staysBroken bool) (reached bool) {
	var mu sync.Mutex
	steps := 0
	hook := func(step disk.Step, run func() error) error {
		mu.Lock()
		defer mu.Unlock()
		if !soak && step.Op == disk.Remove && strings.Contains(step.Path, "pack-") && filepath.Ext(step.Path) != ".keep" {
			return run() // A merge removes dozens of files, all alike.
		}
		steps++
		if steps-1 != failAt && (!staysBroken || steps <= failAt || step.Op == disk.Remove) {
			return run()
		}
		if step.Op == disk.Write {
			return errors.Join(syscall.ENOSPC, run(), os.Truncate(step.Path, 7))
		}
		return syscall.ENOSPC
	}
	var acknowledged []*Entry
	before := headSeq(reopen(t, dir))
	everyKindOfWrite(t, dir, Options{hook: hook}, func(entries []*Entry, err error) {
		after := headSeq(reopen(t, dir))
		if err != nil && !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("step %d: the error does not name its cause: %v", failAt, err)
		}
		if err != nil && strings.Contains(err.Error(), "nothing was recorded") && after != before {
			t.Fatalf("step %d: entries landed despite: %v", failAt, err)
		}
		acknowledged, before = append(acknowledged, entries...), after
	})
	recovers(t, dir, acknowledged)
	return steps > failAt
}

// A powerCut follows a journal's steps, and knows what the disk may hold if the
// power fails: of each file only what was synced, and of each folder either the
// names that were synced or the latest ones.
type powerCut struct {
	root          string
	mu            sync.Mutex
	latest, saved map[string]*[]byte // by path; the pointer stands for the inode
	acknowledged  []*Entry
	images        map[[sha256.Size]byte]diskImage
}

type diskImage struct {
	after        disk.Step
	files        map[string][]byte
	acknowledged []*Entry
}

func newPowerCut(t *testing.T, root string) *powerCut {
	p := &powerCut{root: root, latest: map[string]*[]byte{}, images: map[[sha256.Size]byte]diskImage{}}
	ok(t, filepath.WalkDir(root, func(path string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			p.latest[path] = new(must(os.ReadFile(path)))
		}
		return err
	}))
	p.saved = maps.Clone(p.latest)
	return p
}

func (p *powerCut) hook(step disk.Step, run func() error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := run(); err != nil {
		return err
	}
	switch step.Op {
	case disk.Write:
		if p.latest[step.Path] == nil {
			p.latest[step.Path] = new([]byte)
		}
		*p.latest[step.Path] = nil
	case disk.Sync:
		*p.latest[step.Path] = must(os.ReadFile(step.Path))
	case disk.Link:
		p.latest[step.Path] = p.latest[step.From]
	case disk.Rename:
		p.latest[step.Path] = p.latest[step.From]
		delete(p.latest, step.From)
	case disk.Remove:
		delete(p.latest, step.Path)
	case disk.SyncDir:
		p.saved = p.mixed(func(folder string) bool { return folder == step.Path })
	}
	p.record(step)
	return nil
}

// mixed returns the latest names of some folders and the synced names of the rest.
func (p *powerCut) mixed(isLatest func(folder string) bool) map[string]*[]byte {
	names := maps.Clone(p.saved)
	maps.DeleteFunc(names, func(path string, _ *[]byte) bool { return isLatest(filepath.Dir(path)) })
	for path, content := range p.latest {
		if isLatest(filepath.Dir(path)) {
			names[path] = content
		}
	}
	return names
}

func (p *powerCut) record(step disk.Step) {
	for _, isLatest := range []func(string) bool{
		func(string) bool { return true },
		func(string) bool { return false },
		func(folder string) bool { return filepath.Base(folder) != "pack" },
		func(folder string) bool { return filepath.Base(folder) != "heads" },
	} {
		files, hash := map[string][]byte{}, sha256.New()
		names := p.mixed(isLatest)
		for _, path := range slices.Sorted(maps.Keys(names)) {
			name := must(filepath.Rel(p.root, path))
			files[name] = *names[path]
			// Images that differ only in scratch files are tried once.
			if soak || !strings.HasPrefix(name, repo.OwnFolder) && filepath.Ext(name) != ".pack" || strings.Contains(name, ".key") {
				hash.Write(fmt.Appendf(nil, "%s %q\n", name, files[name]))
			}
		}
		p.images[[sha256.Size]byte(hash.Sum(nil))] = diskImage{step, files, slices.Clone(p.acknowledged)}
	}
}

func TestPowerCutAfterEachStep(t *testing.T) {
	for name, dir := range map[string]string{"new": t.TempDir(), "due to merge": nearlyDue(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPowerCut(t, dir)
			everyKindOfWrite(t, dir, Options{hook: p.hook}, func(entries []*Entry, err error) {
				ok(t, err)
				p.mu.Lock()
				defer p.mu.Unlock()
				p.acknowledged = append(p.acknowledged, entries...)
				p.record(disk.Step{Op: "acknowledge"})
			})
			for _, image := range p.images {
				t.Run(string(image.after.Op), func(t *testing.T) { recovers(t, image.restore(t), image.acknowledged) })
			}
		})
	}
}

func (image diskImage) restore(t *testing.T) string {
	dir := t.TempDir()
	for _, folder := range []string{"objects/pack", "refs/heads", "refs/oath/names", "refs/oath/counts", repo.OwnFolder} {
		ok(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	for name, content := range image.files {
		ok(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func TestMergeLeavesDamagedPacksAlone(t *testing.T) {
	dir := nearlyDue(t)
	packs := must(filepath.Glob(filepath.Join(dir, "objects", "pack", "*.pack")))
	j := reopen(t, dir)
	fill(t, j, 1)
	intact := must(os.ReadFile(packs[0]))
	damaged := slices.Clone(intact)
	damaged[len(damaged)-21]++ // The last byte of the last object's checksum, which no read depends on.
	ok(t, os.WriteFile(packs[0], damaged, 0o600))
	fill(t, j, 1)
	ok(t, j.Close())
	wantError(t, j.Health(), ErrDamaged, packs[0])
	ok(t, os.WriteFile(packs[0], intact, 0o600))
	journaltest.Fsck(t, dir)
}
