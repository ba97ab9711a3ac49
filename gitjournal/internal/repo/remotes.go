package repo

// A folder remembers its remotes, so that every process that opens it obeys them.
// It also remembers which folder it is, so that a copy does not write to them.

import (
	"errors"
	"fmt"
	"os"

	"oath/gitjournal/internal/gitcmd"
)

// These files, in the own folder, each name a remote.
const (
	FollowFile = "follow"
	OriginFile = "origin"
	MirrorFile = "mirror"
)

const (
	// placeFile identifies the folder in which the remotes were set.
	placeFile = "place"
	// BackupFile marks a backup, which takes no writes.
	BackupFile = "backup"
)

// ErrCopy is returned by a write to a backup, or to a copy of a folder that has an origin or a mirror.
var ErrCopy = errors.New("this folder is a copy")

// Remote returns the remote that a file names, or "".
func (r *Repo) Remote(file string) (gitcmd.Remote, error) {
	url, err := r.ReadNote(file)
	return gitcmd.Remote(url), err
}

// FirstRemote returns the first of some files that names a remote.
func (r *Repo) FirstRemote(files ...string) (file string, remote gitcmd.Remote, err error) {
	for _, file := range files {
		if remote, err := r.Remote(file); err != nil || remote != "" {
			return file, remote, err
		}
	}
	return "", "", nil
}

// Upstream returns the remote from which entries come, if there is one.
func (r *Repo) Upstream() (file string, remote gitcmd.Remote, err error) {
	return r.FirstRemote(FollowFile, OriginFile)
}

// MarkOriginal says that this very folder may write to the remotes that it names.
func (r *Repo) MarkOriginal() error {
	place, err := folderIdentity(r.OwnPath(""))
	if err != nil {
		return err
	}
	return r.WriteNote(placeFile, place)
}

// MarkCopy makes the folder count as a copy until its remote is named again, and answers.
func (r *Repo) MarkCopy() error { return r.WriteNote(placeFile, "restored") }

// CheckNotCopy refuses a folder whose remotes were set in another. mirror, if
// not "", is one that the caller means to use and the folder may not name yet.
func (r *Repo) CheckNotCopy(mirror gitcmd.Remote) error {
	file, remote, err := r.FirstRemote(OriginFile, MirrorFile)
	if remote == "" {
		file, remote = MirrorFile, mirror
	}
	if err != nil || remote == "" {
		return err
	}
	known, err := r.ReadNote(placeFile)
	if err != nil || known == "" {
		return err
	}
	if place, err := folderIdentity(r.OwnPath("")); err != nil || place == known {
		return err
	}
	return fmt.Errorf("%w of one whose %s is %s; to write there from it, serve it with --%[2]s while that can be reached; to use it by itself, delete %[4]s",
		ErrCopy, file, remote, r.OwnPath(file))
}

// IsBackup reports whether the folder was made as a backup.
func (r *Repo) IsBackup() bool {
	_, err := os.Stat(r.OwnPath(BackupFile))
	return err == nil
}

// CopyRemotes gives a copy the remotes of its original, to which it may not write yet.
func (r *Repo) CopyRemotes(from *Repo) error {
	for _, file := range []string{OriginFile, MirrorFile} {
		url, err := from.ReadNote(file)
		if err == nil && url != "" {
			err = r.WriteNote(file, url)
		} else if err == nil {
			err = r.Disk.Remove(r.OwnPath(file))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
