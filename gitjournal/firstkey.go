package gitjournal

// Anyone can sign a whole history with a key of their own, and it verifies. So
// the key that began a folder's history is noted, and later reads are held to it.

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
)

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
