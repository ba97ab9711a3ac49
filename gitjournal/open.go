package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// Open opens the journal in dir: a store, or any clone of one. It reads no key
// and, unless opts name a remote, changes nothing until the first write.
func Open(dir string, opts Options) (*Journal, error) {
	j, err := open(dir, opts)
	if err != nil {
		return nil, err
	}
	return j.attach(context.Background(), repo.OriginFile, opts.Origin)
}

func open(dir string, opts Options) (*Journal, error) {
	j, err := newJournal(dir, opts)
	if err != nil {
		return nil, err
	}
	if j.ref, err = j.findRef(); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// findRef picks the ref to read: a detached HEAD, else the journal's branch,
// else the remote one that a clone knows, else the branch that is checked out.
func (j *Journal) findRef() (string, error) {
	current, err := j.repo.CheckedOut()
	hasHead := !errors.Is(err, fs.ErrNotExist)
	if err != nil && hasHead {
		return "", err
	}
	missing := func(why string) (string, error) {
		if _, err := gitdb.ReadRef(j.repo.GitDir, Branch); !hasHead && err == nil { // Create writes HEAD again, as Repair does.
			return "", fmt.Errorf("%w can be read in %s: %w", ErrNotFound, j.repo.Dir, gitdb.Damaged("it holds a history, but %s", why))
		} else if !j.heldHistory() {
			return "", fmt.Errorf("%w in %s: %s", ErrNotFound, j.repo.Dir, why)
		}
		// The objects may be those of a journal that is being created. Its creator changed HEAD first.
		if now, err := j.repo.CheckedOut(); err == nil && (now != current || !hasHead) {
			return j.findRef()
		}
		return "", j.missingBranchError(hasHead)
	}
	if !hasHead {
		if _, err := os.Stat(j.repo.Dir); errors.Is(err, fs.ErrNotExist) {
			return missing("there is no such folder")
		}
		return missing("it has no HEAD file")
	}
	if current == repo.UnbornBranch {
		return "", fmt.Errorf("%w in %s: its creation or first fetch has not finished", ErrNotFound, j.repo.Dir)
	}
	candidates := []string{Branch, "refs/remotes/origin/journal", current}
	if asked := j.opts.Ref; asked == "HEAD" || asked == "" && current == j.repo.HeadFile {
		candidates = []string{current}
	} else if strings.HasPrefix(asked, "refs/") {
		candidates = []string{asked}
	} else if asked != "" {
		candidates = []string{"refs/tags/" + asked, "refs/heads/" + asked, "refs/remotes/" + asked}
	}
	for _, ref := range candidates {
		if !filepath.IsLocal(ref) {
			continue
		}
		if _, err := gitdb.ReadRef(j.repo.GitDir, ref); !errors.Is(err, gitdb.ErrNoRef) {
			return ref, err
		}
	}
	if j.opts.Ref != "" {
		return "", fmt.Errorf("%s has no ref %.200q", j.repo.Dir, j.opts.Ref)
	}
	return missing("the repository is empty")
}

// heldHistory reports whether a folder without a branch shows that it once had one.
func (j *Journal) heldHistory() bool {
	_, noWatermark := os.Lstat(j.repo.OwnPath(watermarkFile))
	nameRefs, _ := gitdb.FindRefs(j.repo.GitDir, nameRefPrefix)
	return noWatermark == nil || len(nameRefs) > 0 || !j.repo.DB.Empty()
}

// missingBranchError says how to get a branch back.
func (j *Journal) missingBranchError(hasHead bool) error {
	remedy := "restore the folder from a backup, a mirror or a clone"
	if found := j.signedEntries(); len(found) > 0 {
		remedy = fmt.Sprintf("the newest entry there is number %d: to get it back, run `git update-ref %s %s` in that folder, and then audit it",
			found[0].Seq, Branch, found[0].Commit)
	}
	if !hasHead {
		remedy = fmt.Sprintf("first write the line `ref: %s` to its file HEAD, which is also gone; %s", Branch, remedy)
	}
	return gitdb.Damaged("%s holds a history but no %s; %s", j.repo.Dir, Branch, remedy)
}

// signedEntries reads every object to find the signed entries, newest first. The name
// refs and their watermark may trail the branch, so they would lose some.
func (j *Journal) signedEntries() (found []*Entry) {
	for _, id := range j.repo.DB.IDs() {
		if s, err := j.snapshot(j.reader, id); err == nil && s.head.checkSignatures() == nil {
			found = append(found, s.Head())
		}
	}
	slices.SortFunc(found, func(a, b *Entry) int { return cmp.Or(cmp.Compare(b.Seq, a.Seq), b.Time.Compare(a.Time)) })
	return found
}
