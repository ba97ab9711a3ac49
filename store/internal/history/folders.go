package history

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"oath/gitjournal"
	"oath/store/lang/core"
	"oath/store/ledger"
)

// This file has the queries that must list a folder of the tree.

func (s Snapshot) walk(dir string, visit func(path string, read func() ([]byte, error)) error) error {
	if s.commit == nil {
		return nil
	}
	return s.commit.Walk(dir, visit)
}

// Queue returns the numbers of the entries that await an outcome, in order.
func (s Snapshot) Queue() (seqs []uint64, err error) {
	err = s.walk(ledger.PendingDir, func(file string, _ func() ([]byte, error)) error {
		seq, err := strconv.ParseUint(path.Base(file), 10, 64)
		seqs = append(seqs, seq)
		return err
	})
	slices.Sort(seqs)
	return seqs, err
}

// maxSuggestable bounds the names read from disk just to suggest a spelling.
const maxSuggestable = 2000

// SomeNames returns bound names to suggest a spelling from. In a large store it leaves some out.
func (s Snapshot) SomeNames() (names []string) {
	// An error here is ignored, so that it does not hide the error that the suggestion is for.
	_ = s.EachName(ledger.NamesDir, func(record *ledger.Name) error {
		if record.Binding != nil {
			names = append(names, record.Name)
		}
		if len(names) == maxSuggestable {
			return fs.SkipAll
		}
		return nil
	})
	return names
}

// EachName calls visit with the record of every name under dir, in no useful order.
func (s Snapshot) EachName(dir string, visit func(*ledger.Name) error) error {
	return s.walk(dir, func(path string, read func() ([]byte, error)) error {
		if !strings.HasSuffix(path, ".json") {
			return nil
		}
		data, err := read()
		if err != nil {
			return err
		}
		record, err := ledger.DecodeName(path, data)
		if err != nil {
			return err
		}
		return visit(record)
	})
}

// CompleteHash returns the zero Hash if ref starts no object's hash.
func (s Snapshot) CompleteHash(ref string) (core.Hash, error) {
	prefix := ledger.HashPrefix(ref)
	if prefix == "" {
		return core.Hash{}, nil
	}
	var found []core.Hash
	err := s.walk(path.Dir(gitjournal.FanOut(ledger.ObjectsDir, prefix, prefix)), func(file string, _ func() ([]byte, error)) error {
		if h, err := core.ParseHash(path.Base(file)); err == nil && strings.HasPrefix(h.String(), prefix) {
			found = append(found, h)
		}
		if len(found) > 1 {
			return fs.SkipAll
		}
		return nil
	})
	switch {
	case err != nil || len(found) == 0:
		return core.Hash{}, err
	case len(found) > 1:
		return core.Hash{}, fmt.Errorf("%s starts both %s and %s; give more digits", prefix, found[0], found[1])
	}
	return found[0], nil
}

// QueueByName is Queue, by the name that each entry is for.
func (s Snapshot) QueueByName() (map[string][]uint64, error) {
	queue, err := s.Queue()
	if err != nil {
		return nil, err
	}
	byName := map[string][]uint64{}
	for _, seq := range queue {
		put, err := s.At(seq)
		if err != nil {
			return nil, err
		}
		byName[put.Name] = append(byName[put.Name], seq)
	}
	return byName, nil
}
