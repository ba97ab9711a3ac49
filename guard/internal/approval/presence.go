package approval

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// This file tracks which processes are running, which the record does not. Each guard and
// each window keeps a file locked. A caller that waits has a file that names its guard.

// windowsDir lies in the home. No server's name starts with an underscore.
const windowsDir = "_windows"

// isLocked reports whether a process still holds a lock on the file. If that cannot be told, it returns true.
func isLocked(file string) bool {
	lock := flock.New(file, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if err = errors.Join(err, lock.Close()); errors.Is(err, fs.ErrNotExist) {
		return false
	}
	return !free
}

func (q *Queue) alive(guard string) bool { return isLocked(q.path(guardsDir, filepath.Base(guard))) }

// lockWindowFile locks a file for a window on one server, or with "" on all.
func lockWindowFile(home, server string) (*flock.Flock, error) {
	dir := filepath.Join(home, windowsDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range list(dir) {
		if file := filepath.Join(dir, name); !isLocked(file) {
			_ = os.Remove(file) // the next window tries again
		}
	}
	lock := flock.New(filepath.Join(dir, rand.Text()+"+"+server))
	return lock, lock.Lock()
}

// HasWindow reports whether an open window shows this server's calls.
func (q *Queue) HasWindow() bool {
	dir := q.path("..", windowsDir)
	return slices.ContainsFunc(list(dir), func(name string) bool {
		_, server, _ := strings.Cut(name, "+")
		return (server == "" || server == q.server) && isLocked(filepath.Join(dir, name))
	})
}

func (h *Holder) callerName(call, caller string) string { return call + "+" + h.id + "+" + caller }

// StopWaiting notes that a Request's Caller no longer waits on the call.
func (h *Holder) StopWaiting(call, caller string) {
	h.queue.erase(callersDir, h.callerName(call, caller))
}

// awaited returns the call on which the caller with that file waits, or "" if its guard has died.
func (q *Queue) awaited(name string) string {
	if parts := strings.Split(name, "+"); len(parts) == 3 && q.alive(parts[1]) {
		return parts[0]
	}
	return ""
}
