// Package repo is a journal's git repository as a folder on this machine. It has
// what the journal and its upkeep share: the objects, the git program, and the
// folder oath/, which holds locks and notes that no clone gets.
package repo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
)

// OwnFolder, in the git folder, holds the private key, locks, notes and scratch files.
const OwnFolder = "oath"

// UnbornBranch is HEAD until a new repository has its branch. It tells the objects
// of a creation that was cut short from those of a journal that lost its branch.
const UnbornBranch = "refs/heads/not-yet-fetched"

// ErrClosed is returned by a change after the journal has closed.
var ErrClosed = errors.New("the journal is closed")

// A Repo is safe for concurrent use.
type Repo struct {
	// Dir is the folder as the user named it, and GitDir the absolute path of its git data.
	Dir, GitDir string
	HeadFile    string // within GitDir
	Disk        disk.Disk
	DB          *gitdb.DB
	Git         *gitcmd.Git
}

// New returns the repository in a folder, which need not exist yet.
func New(dir, gitDir, headFile string, d disk.Disk) *Repo {
	return &Repo{dir, gitDir, headFile, d, gitdb.NewDB(gitDir), &gitcmd.Git{Dir: gitDir}}
}

// OwnPath returns the path of a file in OwnFolder.
func (r *Repo) OwnPath(name string) string { return filepath.Join(r.GitDir, OwnFolder, name) }

// PrivateDisk writes the files that hold secrets.
func (r *Repo) PrivateDisk() disk.Disk { return disk.Disk{Private: true, Hook: r.Disk.Hook} }

// ReadNote returns the line in a file of OwnFolder, or "" if there is no such file.
func (r *Repo) ReadNote(file string) (string, error) {
	text, err := os.ReadFile(r.OwnPath(file))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// WriteNote writes a line, which may hold a credential, unless the file has it already.
func (r *Repo) WriteNote(file, line string) error {
	if known, err := r.ReadNote(file); err == nil && known == line {
		return nil
	}
	return r.PrivateDisk().Replace(r.OwnPath(file), []byte(line+"\n"))
}

// A Lock lets one process at a time do a job. It also names that job's scratch files.
type Lock string

// The locks, and what the holder of each may do.
const (
	WriteLock  Lock = "write"  // move the branch
	RefsLock   Lock = "refs"   // move name refs
	PacksLock  Lock = "packs"  // merge small packs
	RollUpLock Lock = "rollup" // roll up large packs
	MirrorLock Lock = "mirror" // note what the mirror holds
	RotateLock Lock = "rotate" // replace the key file
)

// LockPath returns the file on which a lock is taken.
func (r *Repo) LockPath(lock Lock) string { return r.OwnPath(string(lock) + ".flock") }

// WithLock waits for a lock, and holds it while work runs.
func (r *Repo) WithLock(lock Lock, work func(gitdb.Writer) error) error {
	if err := r.Disk.MkdirAll(r.OwnPath("")); err != nil {
		return err
	}
	return WithFileLock(r.LockPath(lock), func() error {
		return work(gitdb.Writer{Disk: r.Disk, GitDir: r.GitDir, Scratch: r.OwnPath(string(lock))})
	})
}

// WithFileLock waits for the lock on any file, and holds it while work runs.
func WithFileLock(path string, work func() error) error {
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", path, err)
	}
	defer func() { _ = lock.Unlock() }() // The work stands, and the lock ends with the process.
	return work()
}

// ProbeDisk returns why a write of that size would fail. With sync, it waits for the disk
// to take it. It puts no file among git's own, where a clone could trip over it.
func (r *Repo) ProbeDisk(size int64, sync bool) error {
	for _, folder := range []string{"objects/pack", filepath.Dir(gitcmd.Branch)} {
		if err := checkAccess(filepath.Join(r.GitDir, folder)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	path := r.OwnPath("probe")
	err := r.Disk.Write(path, func(w io.Writer) error {
		_, err := io.CopyN(w, rand.Reader, size) // A file system may store zeros in no space.
		return err
	})
	if err == nil && sync {
		err = r.Disk.Sync(path)
	}
	return errors.Join(err, r.Disk.Remove(path))
}

// CheckedOut returns the branch that HEAD names, or HEAD itself if it is detached.
func (r *Repo) CheckedOut() (string, error) {
	branch, err := gitdb.ReadHead(r.GitDir, r.HeadFile)
	return cmp.Or(branch, r.HeadFile), err
}

// CheckHead returns an error if HEAD is missing, unreadable or cut short.
func (r *Repo) CheckHead() error {
	head, _ := r.CheckedOut() // Reading the ref meets the same error.
	cutShort := head != gitcmd.Branch && strings.HasPrefix(gitcmd.Branch, head)
	if _, err := gitdb.ReadRef(r.GitDir, head); err != nil && (head == r.HeadFile || cutShort) {
		return gitdb.Damaged("%s is torn, so a clone would check out nothing; `oath doctor --repair` writes it again", filepath.Join(r.GitDir, r.HeadFile))
	}
	return nil
}

// SetHead makes HEAD name a branch.
func (r *Repo) SetHead(branch string) error {
	return r.Disk.Replace(filepath.Join(r.GitDir, "HEAD"), []byte("ref: "+branch+"\n"))
}

// gitConfig makes git sync what it writes, and leave repacking to us.
const gitConfig = `[core]
	repositoryformatversion = 0
	bare = true
	fsync = all
[gc]
	auto = 0
[receive]
	denyNonFastForwards = true
	denyDeletes = true
`

// LayOut makes the folders and the configuration of a bare repository, where they are missing.
func (r *Repo) LayOut() error {
	for _, folder := range []string{"objects/pack", "refs/heads"} {
		if err := r.Disk.MkdirAll(filepath.Join(r.GitDir, folder)); err != nil {
			return err
		}
	}
	return r.AddConfig(gitConfig)
}

// CheckConfig returns an error if git's configuration is cut short, or git cannot parse it.
func (r *Repo) CheckConfig(ctx context.Context) error {
	path := filepath.Join(r.GitDir, "config")
	config, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) { // git does without one.
		return nil
	} else if err != nil {
		return err
	}
	cutShort := len(config) < len(gitConfig) && strings.HasPrefix(gitConfig, string(config))
	if cutShort || gitcmd.RefusesConfig(ctx, path) {
		return gitdb.Damaged("%s is torn, and git needs it to clone, fetch and push; `oath doctor --repair` makes it again", path)
	}
	return nil
}

// AddConfig appends settings to git's configuration, unless it has them.
func (r *Repo) AddConfig(settings string) error {
	path := filepath.Join(r.GitDir, "config")
	config, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Contains(string(config), settings) {
		return nil
	}
	return r.Disk.Replace(path, append(config, settings...))
}
