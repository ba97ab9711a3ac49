package gitjournal

import (
	"os"
	"path/filepath"
	"time"
)

// git fsck and git gc list the packs, open them later, and fail if one has gone.
// Keeping a merged pack for a while would not help, since they would list that
// too. So merging looks for signs of them, and spares what they may have listed.
//
// git gc writes gc.pid. git fsck writes nothing, but it reads the folders of
// loose objects just before it lists the packs. That sets the access time of the
// first, the tripwire, which we keep at zero. Its modification time is when we
// last found it tripped.
const (
	tripwire = "objects/00"

	// How long after its sign each of them is taken to be at work.
	fsckPatience = 30 * time.Second
	gcPatience   = 10 * time.Minute

	// With this many packs, none is spared.
	maxSparedPacks = 512
)

var neverRead = time.Unix(0, 0)

// sparedUntil returns the time up to which the packs that were written may be
// on git's list. It is zero if git is not at work.
func (j *Journal) sparedUntil() time.Time {
	if gc, err := os.Stat(filepath.Join(j.gitDir, "gc.pid")); err == nil && time.Since(gc.ModTime()) < gcPatience {
		return time.Now() // It lists them again and again.
	}
	if tripped := j.checkTripwire(); time.Since(tripped).Abs() < fsckPatience {
		return tripped
	}
	return time.Time{}
}

// checkTripwire returns when the tripwire was last found tripped, and sets it
// again. If that cannot be done, merging must go on without it.
func (j *Journal) checkTripwire() (tripped time.Time) {
	path := filepath.Join(j.gitDir, tripwire)
	info, err := os.Stat(path)
	switch {
	case err != nil: // git prune removes it.
		tripped = neverRead
	case wasRead(path):
		tripped = time.Now()
	default:
		return info.ModTime()
	}
	if j.disk.MkdirAll(path) != nil || os.Chtimes(path, neverRead, tripped) != nil {
		return time.Time{}
	}
	return tripped
}

// excuseRead sets the tripwire again after our own git fetch, which may read it.
func (j *Journal) excuseRead() {
	_ = os.Chtimes(filepath.Join(j.gitDir, tripwire), neverRead, time.Time{}) // At worst, some packs are spared.
}
