package store

// This file reads a store of the reference implementation: objects/, meta/,
// names.json and log.jsonl.

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"oath/store/lang/core"
	"oath/store/ledger"
)

type referenceStore struct {
	*foreign
	log   []referenceEntry
	names map[string]core.Hash
	meta  map[core.Hash]referenceMeta
	// policy is nil if the store has none.
	policy []byte
}

type referenceEntry struct {
	Seq    uint64        `json:"seq"`
	Time   time.Time     `json:"time"`
	Author string        `json:"author"`
	Name   string        `json:"name"`
	Kind   string        `json:"kind"`
	Status ledger.Status `json:"status"`
	Hash   core.Hash     `json:"hash"`
	Error  string        `json:"error"`
	Chain  string        `json:"chain"`

	Envelope  string `json:"envelope_b64"`
	Signature string `json:"author_sig"`
}

type referenceMeta struct {
	Naming
	Aliases map[string]Naming `json:"aliases"`
	Mutants int               `json:"mutants_total"`
	Proven  []int             `json:"proven_props"`
	Waived  []struct {
		Hash   core.Hash `json:"hash"`
		Reason string    `json:"reason"`
		By     string    `json:"by"`
	} `json:"waived_mutants"`
}

// naming returns the words that a name has for an object.
func (r *referenceStore) naming(name string, h core.Hash) Naming {
	naming, aliased := r.meta[h].Aliases[name]
	if !aliased {
		naming = r.meta[h].Naming
	}
	naming.Name = name
	return naming
}

// refuseReference keeps a journal out of a store of the reference implementation,
// whose users name it by the same variable.
func refuseReference(dir string) error {
	for _, file := range []string{"log.jsonl", "names.json"} {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			return nil
		}
	}
	return fmt.Errorf("%s is a store of the reference implementation; take it in with `oath migrate` and another folder as --store", dir)
}

func readReference(dir fs.FS) (*referenceStore, error) {
	r := &referenceStore{foreign: newForeign(), meta: map[core.Hash]referenceMeta{}}
	if err := readJSON(dir, "names.json", &r.names); err != nil {
		return nil, fmt.Errorf("this is not a store of the reference implementation: %w", err)
	}
	log, err := fs.ReadFile(dir, "log.jsonl")
	if err == nil {
		r.log, err = readReferenceLog(log)
	}
	if err != nil {
		return nil, err
	}
	if r.policy, err = fs.ReadFile(dir, ledger.PolicyPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files, err := fs.Glob(dir, "objects/*.bin")
	for _, file := range files {
		data, err := fs.ReadFile(dir, file)
		if err == nil {
			err = r.addObject(path.Base(file), data)
		}
		if err != nil {
			return nil, err
		}
		h := core.Hash(sha256.Sum256(data))
		var meta referenceMeta
		if err := readJSON(dir, "meta/"+h.String()+".json", &meta); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		r.meta[h], r.namings[h] = meta, meta.Naming
	}
	return r, err
}

func readJSON[T any](dir fs.FS, file string, into *T) error {
	data, err := fs.ReadFile(dir, file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

// readReferenceLog checks the numbering and the hash chain. Lines from before
// the chain began are sealed by the digest of all of them.
func readReferenceLog(data []byte) (entries []referenceEntry, err error) {
	anchor, unchained := "", sha256.New()
	for line := range bytes.Lines(data) {
		number := uint64(len(entries) + 1)
		line = bytes.TrimRight(line, "\r\n") // git may have checked it out with CRLF
		var entry referenceEntry
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("log.jsonl line %d: %w", number, err)
		}
		entries = append(entries, entry)
		switch {
		case entry.Seq != number:
			return nil, fmt.Errorf("log.jsonl line %d has seq %d: entries are missing or out of order", number, entry.Seq)
		case entry.Chain == "" && anchor != "":
			return nil, fmt.Errorf("log.jsonl line %d has no chain, though the lines before it do", number)
		case entry.Chain == "":
			unchained.Write(slices.Concat(line, []byte("\n")))
			continue
		case anchor == "":
			anchor = hex.EncodeToString(unchained.Sum(nil))
		}
		sum := sha256.Sum256(slices.Concat([]byte(anchor+"\n"), bytes.Replace(line, []byte(`,"chain":"`+entry.Chain+`"`), nil, 1)))
		if anchor = hex.EncodeToString(sum[:]); anchor != entry.Chain {
			return nil, fmt.Errorf("log.jsonl line %d breaks the hash chain: it, or the line before it, was changed", number)
		}
	}
	return entries, nil
}
