package repack

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"oath/gitjournal/internal/gitdb"
)

// asideFolder keeps the files that a repair took out of git's way.
const asideFolder = "set-aside"

// RepairTorn has git index each torn pack again or, failing that, copy out the objects
// that are whole. It tells did of each. The caller has the write lock.
func (p *Repacker) RepairTorn(ctx context.Context, did func(format string, args ...any)) error {
	torn, err := gitdb.TornPacks(p.repo.GitDir)
	if err != nil || len(torn) == 0 {
		return err
	}
	aside := p.repo.OwnPath(asideFolder)
	packFolder := filepath.Dir(torn[0])
	if err := errors.Join(p.repo.Disk.MkdirAll(aside), p.repo.Disk.Remove(filepath.Join(packFolder, "multi-pack-index")),
		os.RemoveAll(filepath.Join(packFolder, "multi-pack-index.d"))); err != nil {
		return err
	}
	for _, path := range torn {
		name := filepath.Base(path)
		putAside := func(extensions ...string) error {
			for _, extension := range extensions {
				if err := p.repo.Disk.Rename(path+extension, filepath.Join(aside, name+extension)); err != nil && !errors.Is(err, os.ErrNotExist) {
					return err
				}
			}
			return nil
		}
		if err := putAside(".idx", ".rev", ".bitmap"); err != nil {
			return err
		}
		if p.repo.Git.Command(ctx, "-c", "core.fsync=all", "index-pack", path+".pack").Run() == nil {
			did("indexed %s.pack again", name)
			continue
		}
		if err := cmp.Or(ctx.Err(), putAside(".pack")); err != nil {
			return err
		}
		if pack, err := os.Open(filepath.Join(aside, name+".pack")); err == nil {
			git := p.repo.Git.Command(ctx, "-c", "core.fsync=all", "unpack-objects", "-r", "-q")
			git.Stdin = pack
			_, _ = git.Run(), pack.Close() // It fails on what is torn, and keeps the rest.
		}
		did("moved the torn %s to %s, and kept its whole objects", name, aside)
	}
	return p.repo.DB.Rescan()
}
