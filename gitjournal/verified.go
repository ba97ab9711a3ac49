package gitjournal

// What a user has verified is noted in their own home. A folder that is copied
// can bring any file with it, a private key included, so nothing in it can show
// that its history is sound. Losing a note makes the next read a first one.

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/gitdb"
)

const (
	cacheFolder  = "verified"
	verifiedFile = "commit-1"
	// With this many folders in the cache, the half that changed longest ago are dropped.
	maxCachedFolders = 1024
)

// Home returns OATH_HOME, or ~/.oath, as an absolute path. It may not exist yet.
func Home() (string, error) {
	if dir := os.Getenv("OATH_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	user, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; set OATH_HOME", err)
	}
	return filepath.Join(user, ".oath"), nil
}

// CacheDir returns a folder under Home for what is worked out from this journal's
// verified entries. It is "" if there is no home, or if that lies within the
// journal's folder and so may have come with it. The folder may not exist.
func (j *Journal) CacheDir() string { return j.cacheDir }

func findCacheDir(dir, gitDir string) string {
	home, err := Home()
	if err != nil {
		return ""
	}
	resolved := func(path string) string {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return target
		}
		return path
	}
	for _, folder := range []string{resolved(dir), dir} {
		for _, path := range []string{resolved(home), home} {
			if within, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(within) {
				return ""
			}
		}
	}
	return filepath.Join(home, cacheFolder, Key(gitDir))
}

// verifiedNote names a commit by its id, and by the SHA-256 of its statement and git
// signature. If the note is read while it is being written, the two do not match and it is ignored.
func verifiedNote(c *commit) []byte {
	sum := sha256.Sum256(slices.Concat(c.Digest[:], c.gitSignature))
	return fmt.Appendf(nil, "%s %x\n", c.Commit, sum)
}

// lastVerified returns the last entry that was verified in this folder, or nil.
func (j *Journal) lastVerified() *Snapshot {
	if j.cacheDir == "" {
		return nil
	}
	note, _ := os.ReadFile(filepath.Join(j.cacheDir, verifiedFile))
	id, ok := gitdb.ParseID(note[:min(len(note), 2*len(gitdb.ID{}))])
	if !ok {
		return nil
	}
	known, err := j.snapshot(j.reader, id)
	if err != nil || !slices.Equal(note, verifiedNote(known.head)) {
		return nil
	}
	return known
}

// noteVerified notes that the history up to c is sound, if the home can be written.
func (j *Journal) noteVerified(c *commit) { j.note(verifiedFile, verifiedNote(c)) }

func (j *Journal) note(file string, data []byte) {
	if j.cacheDir == "" {
		return
	}
	write := func() error {
		return disk.Disk{Private: true}.Overwrite(filepath.Join(j.cacheDir, file), data)
	}
	err := write()
	if os.IsNotExist(err) {
		trimCache(filepath.Dir(j.cacheDir))
		if err = os.MkdirAll(j.cacheDir, 0o700); err == nil {
			err = write()
		}
	}
	if err != nil {
		j.opts.Logger.Debug("journal: the verified entries will be verified again", "error", err)
	}
}

// trimCache keeps the notes of short-lived clones from piling up.
func trimCache(dir string) {
	folders, _ := os.ReadDir(dir)
	if len(folders) < maxCachedFolders {
		return
	}
	changed := map[string]int64{}
	for _, folder := range folders {
		if info, err := os.Stat(filepath.Join(dir, folder.Name(), verifiedFile)); err == nil {
			changed[folder.Name()] = info.ModTime().Unix()
		}
	}
	slices.SortFunc(folders, func(a, b fs.DirEntry) int { return int(changed[a.Name()] - changed[b.Name()]) })
	for _, folder := range folders[:len(folders)/2] {
		_ = os.RemoveAll(filepath.Join(dir, folder.Name())) // One that stays does no harm.
	}
}

// Anyone can sign a whole history with a key of their own, and it verifies. So
// the key that began a folder's history is noted, and later reads are held to it.
const firstKeyFile = "first-key"

func firstKeyNote(key ed25519.PublicKey) []byte { return fmt.Appendf(nil, "%x\n", key) }

// checkFirstKey returns an error if the history verified here before began with another key.
func (j *Journal) checkFirstKey(key ed25519.PublicKey) error {
	if j.cacheDir == "" {
		return nil
	}
	path := filepath.Join(j.cacheDir, firstKeyFile)
	known, _ := os.ReadFile(path)
	if want := firstKeyNote(key); len(known) != len(want) || bytes.Equal(known, want) {
		return nil // A note of another length is missing, or is being written.
	}
	return fmt.Errorf("the history was replaced: it begins with key %x, and the one verified in this folder before began with key %s; if that was meant, delete %s",
		key, bytes.TrimSpace(known), path)
}

func (j *Journal) noteFirstKey(key ed25519.PublicKey) { j.note(firstKeyFile, firstKeyNote(key)) }

// noteFirstKeyOfNew notes the first key of a journal that this process has just made or copied.
func (j *Journal) noteFirstKeyOfNew() error {
	tip, err := j.unverifiedTip()
	if err != nil {
		return err
	}
	first, err := tip.At(0)
	if err == nil {
		j.noteFirstKey(first.head.Key)
	}
	return err
}
