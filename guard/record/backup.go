package record

import (
	"oath/gitjournal"
)

// KeysBeside names the files beside a record's folder without which it cannot be
// decrypted, nor its digests checked. It returns none for any other journal.
func KeysBeside(first *gitjournal.Entry) []string {
	if first.Field("Label") != Label {
		return nil
	}
	return []string{KeyFile, "digest.key"}
}
