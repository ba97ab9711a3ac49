package gitjournal

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

// Create opens the journal in dir, and first makes it if there is none. dir may
// hold other files, or an empty bare repository. Creators may race. With
// Options.Origin, a new journal is a verified copy of the origin's, if it has one.
func Create(dir string, opts Options) (*Journal, error) {
	j, err := openOrMake(dir, opts, (*Journal).start)
	if err != nil {
		return nil, err
	}
	return j.attach(context.Background(), repo.OriginFile, opts.Origin)
}

// openOrMake makes a missing repository, and has start give it its branch.
// HEAD names the branch last: until then, Open sees no journal.
func openOrMake(dir string, opts Options, start func(*Journal, gitdb.Writer) error) (*Journal, error) {
	j, err := open(dir, opts)
	if err == nil {
		if opts.Private {
			err = j.repo.MakePrivate()
		}
		if err != nil {
			return nil, errors.Join(err, j.Close())
		}
		return j, nil
	} else if !errors.Is(err, ErrNotFound) {
		return nil, err
	}
	if j, err = newJournal(dir, opts); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
		return nil, fmt.Errorf("%s is a git work tree; a journal needs a folder of its own", dir)
	}
	if err := gitdb.CheckWritable(j.repo.GitDir); err != nil {
		return nil, err
	}
	j.repo.Disk.Private = true
	err = j.repo.WithLock(repo.WriteLock, func(w gitdb.Writer) error {
		if _, err := j.findRef(); !errors.Is(err, ErrNotFound) {
			return err
		}
		if err := j.repo.LayOut(); err != nil {
			return err
		}
		restrict := j.repo.CloseHistory
		if opts.Private {
			restrict = j.repo.CloseToOthers
		}
		if err := restrict(); err != nil {
			return err
		}
		if err := j.repo.SetHead(repo.UnbornBranch); err != nil {
			return err
		}
		_, err := gitdb.ReadRef(j.repo.GitDir, Branch)
		if errors.Is(err, gitdb.ErrNoRef) {
			err = start(j, w)
		}
		if err == nil {
			err = j.noteFirstKeyOfNew()
		}
		if err != nil {
			return err
		}
		return j.repo.SetHead(Branch)
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("create the journal in %s: %w", dir, err), j.Close())
	}
	return j, nil
}

// start gives a new repository its entry 0, or the history that its origin has.
func (j *Journal) start(w gitdb.Writer) error {
	if j.opts.Origin == "" {
		return j.writeGenesis(w, nil)
	}
	err := j.remotes.JoinOrigin(w, gitcmd.Remote(j.opts.Origin), func(publish replication.Publisher) error { return j.writeGenesis(w, publish) })
	if err == nil {
		_, err = j.ensureKey() // A writer that joins needs a key for another to admit.
	}
	return err
}

func (j *Journal) writeGenesis(w gitdb.Writer, publish replication.Publisher) error {
	key, err := j.ensureKey()
	if err != nil {
		return err
	}
	var id [storeIDSize]byte
	_, _ = rand.Read(id[:]) // It never fails.
	genesis := &commit{Entry: Entry{Time: entryTime(), Store: hex.EncodeToString(id[:])}}
	draft := keyDraft(KindInit, "Start the journal", keyring{{Key: publicKey(key)}})
	if j.opts.Label != "" {
		draft.Subject += ": " + j.opts.Label
		draft.Fields = []Field{{"Label", j.opts.Label}}
	}
	objects := newStaging(j.reader)
	if err := objects.addCommit(genesis, draft, key); err != nil {
		return err
	}
	return j.commit(w, objects, gitdb.ID{}, genesis, publish)
}

func publicKey(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }
