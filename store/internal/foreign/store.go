package foreign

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

	"oath/policy"
	"oath/store/lang/core"
	"oath/store/lang/syntax"
	"oath/store/ledger"
)

// Store is a store of the reference implementation: objects/, meta/, names.json and log.jsonl.
type Store struct {
	Objects
	Log   []Entry
	Names map[string]core.Hash
	Meta  map[core.Hash]Meta
	// Policy is the text of policy.json, or nil if the store has none.
	Policy []byte
}

// Entry is a line of log.jsonl.
type Entry struct {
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

// Origin returns the entry's number and time, as an imported entry records them.
func (e Entry) Origin() *ledger.Origin { return &ledger.Origin{Seq: e.Seq, Time: e.Time} }

// Meta is what the store claims of an object.
type Meta struct {
	syntax.Naming
	Aliases map[string]syntax.Naming `json:"aliases"`
	Mutants int                      `json:"mutants_total"`
	Proven  []int                    `json:"proven_props"`
	Waived  []struct {
		Hash   core.Hash `json:"hash"`
		Reason string    `json:"reason"`
		By     string    `json:"by"`
	} `json:"waived_mutants"`
}

// Naming returns the words that a name has for an object.
func (s *Store) Naming(name string, h core.Hash) syntax.Naming {
	naming, aliased := s.Meta[h].Aliases[name]
	if !aliased {
		naming = s.Meta[h].Naming
	}
	naming.Name = name
	return naming
}

// IsStore reports whether dir looks like a store of the reference implementation.
func IsStore(dir string) bool {
	_, logErr := os.Stat(filepath.Join(dir, "log.jsonl"))
	_, namesErr := os.Stat(filepath.Join(dir, "names.json"))
	return logErr == nil && namesErr == nil
}

// ReadStore reads the store in dir, and checks its hash chain, its objects and its policy.
func ReadStore(dir fs.FS) (*Store, error) {
	s := &Store{Objects: newObjects(), Meta: map[core.Hash]Meta{}}
	if err := readJSON(dir, "names.json", &s.Names); err != nil {
		return nil, fmt.Errorf("this is not a store of the reference implementation: %w", err)
	}
	log, err := fs.ReadFile(dir, "log.jsonl")
	if err == nil {
		s.Log, err = readLog(log)
	}
	if err != nil {
		return nil, err
	}
	if err := s.readObjects(dir); err != nil {
		return nil, err
	}
	if s.Policy, err = fs.ReadFile(dir, ledger.PolicyPath); err == nil {
		_, err = policy.Parse(ledger.PolicyPath, s.Policy)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return s, nil
}

func (s *Store) readObjects(dir fs.FS) error {
	files, err := fs.Glob(dir, "objects/*.bin")
	for _, file := range files {
		data, err := fs.ReadFile(dir, file)
		if err != nil {
			return err
		}
		h, err := s.add(path.Base(file), data)
		if err != nil {
			return err
		}
		var meta Meta
		if err := readJSON(dir, "meta/"+h.String()+".json", &meta); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		s.Meta[h], s.Namings[h] = meta, meta.Naming
	}
	return err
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

// readLog checks the numbering and the hash chain. The oldest lines may have no chain. The chain then
// starts from the digest of all those lines.
func readLog(data []byte) (entries []Entry, err error) {
	anchor, unchained := "", sha256.New()
	for line := range bytes.Lines(data) {
		number := uint64(len(entries) + 1)
		line = bytes.TrimRight(line, "\r\n") // git may have checked it out with CRLF
		var entry Entry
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
