package store

// The policy in the journal rules. <store>/policy.json is how an operator edits it.

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"oath/gitjournal/plaintext"
	"oath/policy"
	"oath/policy/principal"
	"oath/store/ledger"
)

// syncedFile, beside the git data, holds the number of an entry at which
// policy.json was the policy in force, and the text's digest. It tells a file that another writer's
// change left behind from one that was edited back to an older text.
const syncedFile = "policy-synced"

// localPath returns the place of a file that is not part of the history.
func (s *Store) localPath(parts ...string) string {
	return filepath.Join(append([]string{s.journal.Dir(), "oath"}, parts...)...)
}

// PolicyFile returns the file in which the policy of the store in dir is edited.
func PolicyFile(dir string) string { return filepath.Join(dir, ledger.PolicyPath) }

// policyCache keeps the policy that was parsed last.
type policyCache struct{ last atomic.Pointer[parsedPolicy] }

type parsedPolicy struct {
	text   []byte
	policy *policy.Policy
}

func (c *policyCache) parse(file string, text []byte) (*policy.Policy, error) {
	if text == nil {
		return nil, nil
	}
	if last := c.last.Load(); last != nil && bytes.Equal(last.text, text) {
		return last.policy, nil
	}
	parsed, err := policy.Parse(file, text)
	if err == nil {
		c.last.Store(&parsedPolicy{text, parsed})
	}
	return parsed, err
}

// Policy returns the policy in the journal.
func (v *View) Policy() (*policy.Policy, error) {
	text, err := v.state.Policy()
	if err != nil {
		return nil, err
	}
	return v.store.policies.parse(ledger.PolicyPath, text)
}

type fileStanding int

const (
	fileInSync fileStanding = iota
	fileEdited
	fileBehind // missing, or a text that the journal has moved on from
)

// nextPolicy is the policy that the next decision will be made under.
type nextPolicy struct {
	parsedPolicy
	file fileStanding
}

func (v *View) nextPolicy() (next nextPolicy, err error) {
	path := v.store.policyFile
	if path == "" {
		return next, nil
	}
	if next.text, err = v.state.Policy(); err != nil {
		return next, err
	}
	local, err := readText(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if next.text != nil {
			next.file = fileBehind
		}
	case err != nil:
		return next, fmt.Errorf("writes are refused until the policy can be read: %w", err)
	case next.text == nil || !bytes.Equal(local, next.text):
		if next.file, err = v.standingOf(local, next.text); err != nil {
			return next, err
		}
		if next.file == fileEdited {
			next.text = local
		}
	}
	if next.policy, err = v.store.policies.parse(path, next.text); err != nil {
		return next, fmt.Errorf("writes are refused until the policy is mended: %w", err)
	}
	return next, nil
}

// readText never returns nil without an error, so an empty file is not a missing one.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := plaintext.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return append([]byte{}, text...), nil
}

// standingOf judges a local text that differs from the policy in force.
func (v *View) standingOf(local, inForce []byte) (fileStanding, error) {
	if inForce == nil {
		return fileEdited, nil
	}
	from, to := uint64(1), v.snapshot.Head().Seq
	if mark, err := os.ReadFile(v.store.localPath(syncedFile)); err == nil {
		// A mark that is cut short or past the head is of a commit that never landed.
		number, _, _ := strings.Cut(string(mark), " ")
		seq, err := strconv.ParseUint(number, 10, 64)
		if err != nil || seq > to {
			return fileEdited, nil
		}
		from, to = seq, seq
	}
	for snapshot, err := range v.snapshot.Range(from, to) {
		if err != nil {
			return 0, err
		}
		if from != to && snapshot.Head().Kind != string(ledger.KindPolicy) {
			continue
		}
		if then, err := (ledger.State{Tree: snapshot}).Policy(); err != nil || then != nil && bytes.Equal(then, local) {
			return fileBehind, err
		}
	}
	return fileEdited, nil
}

// adoptPolicyFile journals an edit of the file, or restores a file that is
// behind. It runs under the lock, so two processes cannot undo each other.
func (b *batch) adoptPolicyFile() error {
	store := b.session.store
	next, err := store.viewOf(b.tx.Snapshot()).nextPolicy()
	if b.policy = next.policy; err != nil || next.text == nil {
		return err
	}
	switch next.file {
	case fileInSync:
		// The operator may have given this writer a text that another journaled first.
		if mark, err := os.ReadFile(store.localPath(syncedFile)); err == nil && bytes.HasSuffix(mark, markSuffix(next.text)) {
			return nil
		}
		return store.markSynced(b.next-1, next.text)
	case fileBehind:
		if err := store.replaceFile(store.policyFile, next.text); err != nil {
			return err
		}
		return store.markSynced(b.next-1, next.text)
	}
	if err := store.markSynced(b.next, next.text); err != nil {
		return err
	}
	// The entry is the operator's, so it does not use up the caller's request.
	change, err := ledger.Apply(b.state, b.policy, &ledger.Event{Policy: next.text,
		Entry: ledger.Entry{Seq: b.next, Kind: ledger.KindPolicy, By: principal.Anonymous(), Note: "policy.json was edited."}})
	if err != nil {
		return err
	}
	return b.keep(change)
}

func markSuffix(text []byte) []byte { return fmt.Appendf(nil, " %x\n", sha256.Sum256(text)) }

func (s *Store) markSynced(seq uint64, text []byte) error {
	return s.replaceFile(s.localPath(syncedFile), append(strconv.AppendUint(nil, seq, 10), markSuffix(text)...))
}

// replaceFile lets no reader see half a file. It is called under the journal's
// lock, so one temporary name serves.
func (s *Store) replaceFile(path string, data []byte) error {
	temp := s.localPath("replacement.tmp")
	if err := errors.Join(os.MkdirAll(s.localPath(), 0o700), os.WriteFile(temp, data, 0o644)); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// AdoptPolicy journals an edit of policy.json now, rather than before the next decision.
func (s *Session) AdoptPolicy(ctx context.Context) error {
	return s.decide(ctx, func(*batch) error { return nil })
}
