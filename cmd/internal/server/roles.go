package server

// What a worker knows of the keys. An HTTP server leaves a record of its list in
// the store's folder, so that every other process which binds pending puts there
// applies the same one.

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/moby/sys/atomicwriter"

	"oath/policy/principal"
	"oath/store"
)

// keysRecord is the content of recordPath.
type keysRecord struct {
	// File is the list's path. Copy is the list itself, if no other process could read it there.
	File string `json:"file,omitempty"`
	Copy []byte `json:"copy,omitempty"`
	// Unlisted is the role of all other keys.
	Unlisted principal.Role `json:"unlisted"`
}

func recordPath(dir string) string { return filepath.Join(dir, "oath", "server-keys.json") }

func roleOf(key principal.Key, listed principal.AuthorizedKeys, unlisted principal.Role) principal.Role {
	if listed.Has(key) {
		return principal.Member
	}
	return unlisted
}

func (s *Server) ownRole(key principal.Key) principal.Role {
	return roleOf(key, s.config.Access.listed(), s.config.Access.unlisted(s.hosts.loopback))
}

func (s *Server) recordKeys() (err error) {
	access, path := s.config.Access, recordPath(s.config.Store.Journal().Dir())
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return nil // This is a clone, where nobody can bind.
	}
	record := keysRecord{Unlisted: access.unlisted(s.hosts.loopback)}
	if file := access.keys.path; file == "" || strings.HasPrefix(file, "/dev/fd/") || file == "/dev/stdin" {
		record.Copy = access.keys.data
	} else if record.File, err = filepath.Abs(file); err != nil {
		return err
	}
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, data, 0o600)
}

// FolderKeys is the list of keys for a process that works on a store's folder.
type FolderKeys struct {
	Dir string
	// Own, if it names a list, is used in place of the last HTTP server's.
	Own *Access
	// Caller has the folder itself, so no list keeps its key out.
	Caller store.Caller
}

// Check reports why the list cannot be read.
func (f FolderKeys) Check() error {
	_, _, err := f.read()
	return err
}

// RoleOf returns what key may write now. While the list cannot be read, that is nothing.
func (f FolderKeys) RoleOf(key principal.Key) principal.Role {
	if f.Caller.Principal == principal.FromKey(key) {
		return principal.Member
	}
	listed, unlisted, err := f.read()
	if err != nil {
		slog.Error("no key's pending put can be bound", "error", err)
		return principal.Barred
	}
	return roleOf(key, listed, unlisted)
}

func (f FolderKeys) read() (listed principal.AuthorizedKeys, unlisted principal.Role, err error) {
	if f.Own != nil && f.Own.options.KeysFile != "" {
		listed, err = f.Own.keys.current()
		return listed, principal.Barred, err
	}
	data, err := os.ReadFile(recordPath(f.Dir))
	if errors.Is(err, fs.ErrNotExist) {
		return listed, principal.Member, nil // No server has been here.
	}
	var record keysRecord
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err == nil && record.File != "" {
		record.Copy, err = os.ReadFile(record.File)
	}
	if err == nil && (record.File != "" || len(record.Copy) > 0) {
		listed, err = principal.ParseAuthorizedKeys(record.File, record.Copy)
	}
	if err != nil {
		err = fmt.Errorf("cannot load the server's list of keys, which %s names; mend it, or give --authorized-keys: %w", recordPath(f.Dir), err)
	}
	return listed, record.Unlisted, err
}
