package policyfile

import (
	"crypto/sha256"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"time"

	"oath/store/internal/history"
	"oath/store/ledger"
)

const markFile = "policy-synced"

// A mark records the last entry at which the file and the journal had the same policy. It is written
// before that entry is committed, so the entry may turn out to be another, or not to exist.
type mark struct {
	seq    uint64
	digest string
	at     time.Time
}

func digestOf(text []byte) string { return fmt.Sprintf("%x", sha256.Sum256(text)) }

func (m mark) isOf(text []byte) bool { return m.digest == digestOf(text) }

// readMark treats a mark that cannot be read as missing.
func (f *File) readMark() (m mark, found bool) {
	path := filepath.Join(f.Scratch, markFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return m, false
	}
	info, err := os.Stat(path)
	if err != nil {
		return m, false
	}
	m.at = info.ModTime()
	_, err = fmt.Sscanf(string(data), "%d %s\n", &m.seq, &m.digest)
	return m, err == nil
}

func (f *File) writeMark(seq uint64, text []byte) error {
	return f.replace(filepath.Join(f.Scratch, markFile), fmt.Appendf(nil, "%d %s\n", seq, digestOf(text)))
}

// text returns the policy that the file and the journal agreed on, or nil if they had none.
func (m mark) text(now history.Snapshot) ([]byte, error) {
	if m.seq > now.Checkpoint().Seq {
		return now.Policy()
	}
	text, err := policyAt(now, m.seq)
	if err != nil || m.isOf(text) || m.seq == 0 {
		return text, err
	}
	// The entry that the mark was written for was never committed, so the policy before it is the one that was agreed.
	return policyAt(now, m.seq-1)
}

func policyAt(now history.Snapshot, seq uint64) ([]byte, error) {
	then, err := now.At(seq)
	if err != nil {
		return nil, err
	}
	return then.After.Policy()
}

// policyEntries yields the entries that changed the policy, newest first.
func policyEntries(now history.Snapshot) iter.Seq2[*history.Step, error] {
	const usualDistance = 16
	return func(yield func(*history.Step, error) bool) {
		for past, err := range now.Countdown(now.Checkpoint().Seq, usualDistance) {
			if (err != nil || past.Kind == ledger.KindPolicy) && !yield(past, err) {
				return
			}
		}
	}
}

func wasInForce(now history.Snapshot, text []byte) (bool, error) {
	for change, err := range policyEntries(now) {
		if err != nil {
			return false, err
		}
		if then, err := change.After.Policy(); err != nil || sameText(then, text) {
			return err == nil, err
		}
	}
	return false, nil
}
