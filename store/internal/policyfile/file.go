package policyfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"oath/policy"
	"oath/policy/plaintext"
	"oath/store/internal/history"
	"oath/store/ledger"
)

// File is a store's policy.json. The zero File is that of a store with no folder.
type File struct {
	Cache
	Path string
	// Scratch is a folder for the mark, on the same file system.
	Scratch string
}

type syncState int

const (
	inSync syncState = iota
	edited
	behind // missing, or untouched since the journal moved on
	// disputed is a file that was saved while the journal had a policy that the
	// operator may never have seen.
	disputed
)

// Next is the policy that the next decision will be made under.
type Next struct {
	Policy *policy.Policy
	Text   []byte
	file   syncState
	// local is the file's text, or nil if it is missing.
	local []byte
}

// Edited reports whether the policy is the file's, and not in the journal yet.
func (n Next) Edited() bool { return n.file == edited }

// InSync reports whether the file and the journal have the same policy.
func (n Next) InSync() bool { return n.file == inSync }

// Next compares the file with the journal, and changes neither.
func (f *File) Next(now history.Snapshot) (next Next, err error) {
	if f.Path == "" {
		return next, nil
	}
	inForce, err := now.Policy()
	if err != nil {
		return next, err
	}
	if next.local, err = readText(f.Path); err != nil {
		return next, fmt.Errorf("writes are refused until the policy can be read: %w", err)
	}
	if next.file, err = f.syncStateOf(now, next.local, inForce); err != nil {
		return next, err
	}
	if next.Text = next.local; next.file == behind {
		next.Text = inForce
	}
	if next.Policy, err = f.parse(f.Path, next.Text); ledger.NewerRule(err) != nil && sameText(next.Text, inForce) {
		return next, fmt.Errorf("writes are refused: %w", ledger.NewerRule(err))
	} else if err != nil {
		return next, fmt.Errorf("writes are refused until the policy is mended: %w", err)
	}
	if next.file != disputed {
		return next, nil
	}
	if next.file = edited; !noLaxer(next.local, inForce) {
		return next, fmt.Errorf("writes are refused, as %s may undo rules that the journal has gained since that text was written; "+
			"move the file away, run `oath policy apply` to get the journal's policy in its place, and edit that", f.Path)
	}
	return next, nil
}

// readText returns nil for a file that is missing, and never for one that is empty.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := plaintext.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return append([]byte{}, text...), nil
}

// sameText tells an empty text from none.
func sameText(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func (f *File) syncStateOf(now history.Snapshot, local, inForce []byte) (syncState, error) {
	switch {
	case sameText(local, inForce):
		return inSync, nil
	case local == nil:
		return behind, nil
	case inForce == nil:
		return edited, nil
	}
	agreed, marked := f.readMark()
	if !marked {
		// There is no mark, so oath never wrote this file. If its text was in force earlier, it may be a stale
		// copy or a deliberate return.
		if old, err := wasInForce(now, local); old || err != nil {
			return disputed, err
		}
		return edited, nil
	}
	base, err := agreed.text(now)
	switch {
	case err != nil || sameText(base, inForce):
		return edited, err
	case !sameText(base, local):
		return disputed, nil
	}
	if saved, err := f.savedAgain(now, agreed); saved || err != nil {
		return disputed, err
	}
	return behind, nil
}

// savedAgain reports whether the operator may have saved the old text on purpose,
// after the journal's policy changed. A link is the operator's, and is never replaced.
func (f *File) savedAgain(now history.Snapshot, agreed mark) (bool, error) {
	info, err := os.Lstat(f.Path)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 {
		return true, err
	}
	if !info.ModTime().After(agreed.at) {
		return false, nil
	}
	for change, err := range policyEntries(now) {
		return err != nil || !info.ModTime().Before(change.Time), err
	}
	return false, nil
}

// Sync is Next under the journal's lock, so that two processes cannot undo each
// other. It restores a file that is behind. If the file was edited, the caller
// must journal its text as the very next entry.
func (f *File) Sync(now history.Snapshot) (Next, error) {
	next, err := f.Next(now)
	if err != nil || f.Path == "" {
		return next, err
	}
	seq := now.Checkpoint().Seq
	switch next.file {
	case inSync:
		// The mark may still be old, if the operator gave this writer a text that another writer journaled first.
		if agreed, marked := f.readMark(); marked && agreed.isOf(next.Text) && agreed.seq <= seq {
			return next, nil
		}
	case behind:
		// The operator may have saved the file since it was read.
		if local, err := readText(f.Path); err != nil {
			return next, err
		} else if !sameText(local, next.local) {
			return f.Sync(now)
		}
		if err := f.replace(f.Path, next.Text); err != nil {
			return next, err
		}
	case edited:
		seq++
	}
	return next, f.writeMark(seq, next.Text)
}

// replace writes a file by renaming a temporary one, so that no reader sees half of it. The journal's
// lock is held, so one temporary name is enough.
func (f *File) replace(path string, data []byte) error {
	temp := filepath.Join(f.Scratch, "replacement.tmp")
	folder, err := os.Stat(filepath.Dir(f.Path))
	if err != nil {
		return err
	}
	// In a private store's folder, the file is private too.
	if err := errors.Join(os.MkdirAll(f.Scratch, 0o700), os.WriteFile(temp, data, folder.Mode().Perm()&0o644)); err != nil {
		return err
	}
	return os.Rename(temp, path)
}
