package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"slices"

	"oath/gitjournal/internal/gitcmd"
	"oath/gitjournal/internal/gitdb"
	"oath/gitjournal/internal/repack"
	"oath/gitjournal/internal/replication"
	"oath/gitjournal/internal/repo"
)

// Parts is a journal with the inner parts that package recovery works on. No other caller needs it,
// and it may change in any version.
type Parts struct {
	*Journal
	Repo     *repo.Repo
	Remotes  *replication.Remotes
	Repacker *repack.Repacker
	KeyFile  string
}

// PartsOf returns the parts of an open journal.
func PartsOf(j *Journal) Parts { return Parts{j, j.repo, j.remotes, j.repacker, j.opts.KeyFile} }

// OpenDamaged opens a folder without looking for its HEAD or its branch.
func OpenDamaged(dir string) (*Journal, error) { return newJournal(dir, Options{}) }

// CreateWith is Create for a caller that gives a new repository its branch by itself.
func CreateWith(dir string, opts Options, start func(*Journal, gitdb.Writer) error) (*Journal, error) {
	return openOrMake(dir, opts, start)
}

// CheckBranch returns an error if the journal is read at another ref than its branch.
func (p Parts) CheckBranch() error { return p.writable() }

// ActiveKey reads the key that may sign the entry after tip.
func (p Parts) ActiveKey(tip *Snapshot) (ed25519.PrivateKey, error) { return p.activeKey(tip) }

// SignedEntries returns every signed entry among the objects, newest first.
func (p Parts) SignedEntries() []*Entry { return p.signedEntries() }

// NewestCommit returns the tip of the longest history among the branch and what git has fetched.
func (p Parts) NewestCommit() (gitdb.ID, error) {
	heads, err := p.heads(true)
	if err != nil {
		return gitdb.ID{}, err
	}
	return newestHead(heads).id, nil
}

// FirstFault verifies all of a history, whatever was noted of it before.
func (p Parts) FirstFault(ctx context.Context, id gitdb.ID) (*Finding, error) {
	v := &verifier{journal: p.Journal}
	if err := v.checkChain(ctx, id); err != nil || len(v.findings) == 0 {
		return nil, err
	}
	return new(slices.MinFunc(v.findings, func(a, b Finding) int { return cmp.Compare(a.Seq, b.Seq) })), nil
}

// RepairNameRefs builds the name refs again if any is not as the branch has it.
func (p Parts) RepairNameRefs(ctx context.Context) (rebuilt bool, err error) {
	tip, err := p.verifiedTip()
	if err != nil {
		return false, err
	}
	refs, err := gitdb.ListRefs(p.repo.GitDir, nameRefPrefix)
	incoming, incomingErr := gitdb.ListRefs(p.repo.GitDir, gitcmd.IncomingRefs)
	sound := err == nil && incomingErr == nil
	for _, some := range []map[string]gitdb.ID{refs, incoming} {
		for name, id := range some {
			target, err := p.snapshot(p.reader, id)
			if sound = sound && err == nil && ctx.Err() == nil; sound {
				held, _ := tip.holds(target.head)
				sound = held && (name == gitcmd.IncomingRef || name == nameRefPrefix+target.head.Ref)
			}
		}
	}
	if sound || ctx.Err() != nil {
		return false, ctx.Err()
	}
	err = p.repo.WithLock(repo.RefsLock, func(w gitdb.Writer) error {
		// The branch may stand in a part of packed-refs that is dropped.
		return errors.Join(w.ResetRef(Branch, tip.head.id()), p.repo.Disk.Remove(p.repo.OwnPath(watermarkFile)), w.DropRefs(nameRefPrefix, gitcmd.IncomingRefs))
	})
	if err != nil {
		return false, err
	}
	p.durable.Store(tip)
	return true, p.updateNameRefs()
}
