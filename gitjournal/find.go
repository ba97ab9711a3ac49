package gitjournal

import (
	"fmt"
	"io/fs"
	"strings"
)

// FewestDigits is how many hex digits Find needs.
const FewestDigits = 12

// Find is Snapshot.Find on the history that Verify would check, given
// VerifyOptions.Fetched. It verifies nothing, and is for those options.
func (j *Journal) Find(digits string, fetched bool) (*Checkpoint, error) {
	heads, err := j.heads(fetched)
	if err != nil {
		return nil, err
	}
	tip, err := j.snapshot(j.reader, newestHead(heads).id)
	if err != nil {
		return nil, err
	}
	entry, err := tip.Find(digits)
	if err != nil {
		return nil, err
	}
	return new(entry.Checkpoint()), nil
}

// Find returns the latest entry whose commit id or digest starts with the given
// hex digits. It scans back from the head. If there is none, the error matches
// fs.ErrNotExist.
func (s *Snapshot) Find(digits string) (_ *Entry, err error) {
	digits = strings.ToLower(digits)
	if len(digits) < FewestDigits || strings.Trim(digits, "0123456789abcdef") != "" {
		return nil, fmt.Errorf("%.80q is not a commit id or an entry's digest: give at least %d hex digits", digits, FewestDigits)
	}
	for ; s != nil; s, err = s.Parent() {
		if strings.HasPrefix(s.head.Commit.String(), digits) || strings.HasPrefix(s.head.Digest.String(), digits) {
			return s.Head(), nil
		}
	}
	if err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("entry %s: %w", digits, fs.ErrNotExist)
}
