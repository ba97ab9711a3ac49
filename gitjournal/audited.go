package gitjournal

import (
	"crypto/ed25519"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"oath/gitjournal/internal/disk"
	"oath/gitjournal/internal/repo"
)

// An Audit is what the last good Verify established. A chain cannot show that its
// tail was cut, or that all of it was replaced. Comparing it with an Audit can.
type Audit struct {
	Head     Checkpoint
	FirstKey ed25519.PublicKey
	// File is where it is kept. Deleting the file forgets it.
	File string
	// OfAnotherJournal says that the folder held another journal then.
	OfAnotherJournal bool
}

// Options returns what makes Verify hold a history to the audit, which may be nil.
func (a *Audit) Options() VerifyOptions {
	if a == nil {
		return VerifyOptions{}
	}
	return VerifyOptions{Trust: []ed25519.PublicKey{a.FirstKey}, Expect: &a.Head}
}

type auditFile struct {
	Checkpoint
	FirstKey string `json:"first_key"`
}

// Each audit is kept twice: under the journal's id, so that it holds for every
// clone, and under the folder, so that another journal put there is noticed.
func (j *Journal) auditFiles(home, store string) (byStore, byFolder string) {
	dir := filepath.Join(home, "heads")
	return filepath.Join(dir, store+".json"), filepath.Join(dir, "at-"+Key(j.repo.GitDir)+".json")
}

// LastAudit returns what SaveAudit kept under home for this journal or for its
// folder, or nil if this is the first use of both.
func (j *Journal) LastAudit(home string) (*Audit, error) {
	var store string
	if tip, err := j.unverifiedTip(); err == nil { // Verify reports a damaged tip.
		store = tip.head.Store
	}
	byStore, byFolder := j.auditFiles(home, store)
	here, err := readAudit(byFolder)
	if err != nil {
		return nil, err
	}
	if here != nil && here.Head.Store != store {
		here.OfAnotherJournal = store != ""
		return here, nil
	}
	anywhere, err := readAudit(byStore)
	if err != nil || anywhere != nil {
		return anywhere, err
	}
	return nil, nil
}

// SaveAudit keeps the head and first key of a report that has no findings. It
// never moves a journal's remembered head back.
func (j *Journal) SaveAudit(home string, report Report) error {
	if len(report.Findings) > 0 || report.FirstKey == nil {
		return errors.New("only a history that verified can be remembered")
	}
	data, err := json.Marshal(auditFile{report.Head, hex.EncodeToString(report.FirstKey)})
	if err != nil {
		return err
	}
	byStore, byFolder := j.auditFiles(home, report.Head.Store)
	private := disk.Disk{Private: true}
	if err := private.MkdirAll(filepath.Dir(byStore)); err != nil {
		return err
	}
	return repo.WithFileLock(filepath.Join(filepath.Dir(byStore), "lock"), func() error {
		for _, path := range []string{byStore, byFolder} {
			known, err := readAudit(path)
			if err == nil && (known == nil || known.Head.Store != report.Head.Store ||
				known.Head != report.Head && known.Head.Seq <= report.Head.Seq) {
				err = private.Replace(path, append(data, '\n'))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func readAudit(path string) (*Audit, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var file auditFile
	key := make(ed25519.PublicKey, ed25519.PublicKeySize)
	if err = json.Unmarshal(data, &file); err == nil {
		err = decodeHex(key, file.FirstKey)
	}
	if err != nil {
		return nil, fmt.Errorf("the remembered head in %s is unreadable; delete the file to forget it: %w", path, err)
	}
	return &Audit{Head: file.Checkpoint, FirstKey: key, File: path}, nil
}
