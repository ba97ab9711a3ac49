// Package cachefile saves on disk what has been computed from a journal's entries.
//
// A file names the last entry that it covers, and is used only if the history has that entry. Its
// content is not checked against the journal, so it is kept in the user's home. A file in the store's
// folder could have come from whoever supplied that folder.
package cachefile

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"

	"oath/gitjournal"
	"oath/store/internal/history"
)

// Path returns where the file of that name is kept for a journal, which may be nil.
// It is "" if there is no place for one.
func Path(journal *gitjournal.Journal, name string) string {
	if journal == nil || journal.CacheDir() == "" {
		return ""
	}
	return filepath.Join(journal.CacheDir(), name)
}

// Save writes the chunks of a list that is true as of the entry last. A process that
// reads or writes the file meanwhile finds a wrong checksum, and so does without it.
func Save[T any](path string, last gitjournal.Checkpoint, chunks iter.Seq[[]T]) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	sum := crc32.NewIEEE()
	out := gob.NewEncoder(io.MultiWriter(file, sum))
	err = out.Encode(last)
	for chunk := range chunks {
		if err == nil {
			err = out.Encode(chunk)
		}
	}
	return errors.Join(err, binary.Write(file, binary.BigEndian, sum.Sum32()), file.Close())
}

// Load passes each chunk of a file to take, and returns the entry as of which they
// are true. Unless ok is true, the caller must discard what it was passed: the file
// is missing, damaged, or of an entry that at's history does not hold.
func Load[T any](path string, at history.Snapshot, take func([]T)) (last gitjournal.Checkpoint, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return last, false
	}
	defer func() { _ = file.Close() }() // It was only read.
	info, err := file.Stat()
	if err != nil {
		return last, false
	}
	sum := crc32.NewIEEE()
	in := gob.NewDecoder(bufio.NewReader(io.TeeReader(io.LimitReader(file, info.Size()-crc32.Size), sum)))
	if in.Decode(&last) != nil {
		return last, false
	}
	if then, err := at.At(last.Seq); err != nil || then.After.Checkpoint() != last {
		return last, false
	}
	for {
		var chunk []T
		if err := in.Decode(&chunk); err != nil {
			var want uint32
			return last, errors.Is(err, io.EOF) && binary.Read(file, binary.BigEndian, &want) == nil && want == sum.Sum32()
		}
		take(chunk)
	}
}
