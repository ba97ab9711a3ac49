package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"oath/gitjournal/internal/gitdb"
)

// VerifyOptions say what the caller already believes.
type VerifyOptions struct {
	// Trust, if not empty, requires that one of these keys signed an entry.
	// That entry vouches for those before it, and for the keys of those after.
	Trust []ed25519.PublicKey
	// Since is an entry that was verified before. Only later ones are checked.
	Since *Checkpoint
	// CheckEarlierChain also verifies the entries up to Since, unless this user has done
	// so in this folder before. Without it they are believed, although whoever holds the
	// key could have signed other trees for them, and every key that Since lists counts as having signed.
	CheckEarlierChain bool
	// Fetched makes Journal.Verify take in the remote-tracking branches and
	// FETCH_HEAD. It checks the longest history, which must hold all the others.
	Fetched bool
	// Expect is an entry that the history must hold.
	Expect *Checkpoint
}

// A Step is one entry with its effect.
type Step struct {
	Entry         *Entry
	Before, After *Snapshot // Before is nil for entry 0
	Changes       []File
}

// A Fault is a kind of finding.
type Fault string

// The faults that Verify tells apart.
const (
	FaultUnreadable Fault = "unreadable"  // a commit is missing, corrupt or not an entry
	FaultSignature  Fault = "signature"   // a signature does not match
	FaultChain      Fault = "chain"       // an entry does not follow the one before it
	FaultTree       Fault = "tree"        // a tree is unreadable, or is not what was signed
	FaultKey        Fault = "key"         // a key signed, came or went against the rules
	FaultUntrusted  Fault = "untrusted"   // no trusted key signed anything
	FaultRollback   Fault = "rollback"    // the history ends before a checkpoint
	FaultFork       Fault = "fork"        // the history has another entry at a checkpoint
	FaultOtherStore Fault = "other-store" // a checkpoint is of another journal
	FaultRef        Fault = "ref"         // a ref leads or contradicts the branch
)

// A Finding is one thing that is wrong.
type Finding struct {
	Seq     uint64   `json:"seq"`
	Commit  CommitID `json:"commit"`
	Fault   Fault    `json:"fault"`
	Problem string   `json:"problem"`
}

func (f Finding) String() string {
	if f.Commit == (CommitID{}) {
		return fmt.Sprintf("entry %d: %s", f.Seq, f.Problem)
	}
	return fmt.Sprintf("entry %d (commit %.12s): %s", f.Seq, f.Commit, f.Problem)
}

// A Report is the outcome of Verify. All is well if it has no findings.
type Report struct {
	Head     Checkpoint        // zero if the last commit is no entry
	Ref      string            // where Journal.Verify found Head
	FirstKey ed25519.PublicKey // of entry 0; nil if that is unreadable
	Checked  uint64            // how many entries were checked
	Findings []Finding         // in order of entry
}

// Verify checks the whole history: the form of each commit, both
// of its signatures, its key, its links, and its tree against the files that it
// signed for; then the refs, the packs and opts. It reads everything from disk again.
//
// It goes on after a finding, and returns an error only if it cannot go on. A tip
// that is so damaged that Tip fails is a finding here.
// visit, which may be nil, receives each entry that can be read along with the
// one before it, in no fixed order and from several goroutines at once.
func (j *Journal) Verify(ctx context.Context, opts VerifyOptions, visit func(Step)) (Report, error) {
	heads, err := j.heads(opts.Fetched)
	if err != nil {
		return Report{}, err
	}
	v := &verifier{journal: j, opts: opts, visit: visit, wholeRepository: true, heads: heads}
	newest := newestHead(heads)
	report, err := v.run(ctx, newest.id)
	if report.Ref = newest.name; err == nil && opts.Since == nil && len(report.Findings) == 0 {
		// Only a trusted key vouches for a history that has replaced another.
		if replaced := j.checkFirstKey(report.FirstKey); replaced != nil && len(opts.Trust) == 0 {
			report.Findings = []Finding{{Commit: v.walk.landmarks[0].Commit, Fault: FaultUntrusted, Problem: replaced.Error()}}
		} else {
			j.noteFirstKey(report.FirstKey)
			j.noteVerified(v.walk.newest)
		}
	}
	return report, err
}

const (
	// Each worker has a cache of its own, so their number bounds the memory.
	maxVerifiers = 8
	// A worker takes up to this many neighbouring entries, which share most of their trees.
	maxRun = 1024
)

// A verifier walks back along parent links, and hands runs of commits to
// workers, which check each against the one before it.
type verifier struct {
	journal *Journal
	opts    VerifyOptions
	visit   func(Step)
	// wholeRepository adds the refs and the packs to what is checked.
	wholeRepository bool
	// sound, if not empty, are the verified commits at which the walk ends.
	sound []gitdb.ID
	// heads are the branch, and then what was fetched.
	heads []fetchedHead

	walk chainWalk
	refs nameRefs

	vouched  atomic.Bool // a trusted key has signed
	mu       sync.Mutex
	findings []Finding
}

func (v *verifier) report(seq uint64, id gitdb.ID, fault Fault, format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.findings = append(v.findings, Finding{seq, CommitID(id), fault, fmt.Sprintf(format, args...)})
}

func (v *verifier) run(ctx context.Context, tip gitdb.ID) (Report, error) {
	if err := v.journal.repo.DB.Rescan(); err != nil {
		return Report{}, err
	}
	refsErr := v.listRefs()
	if err := v.checkChain(ctx, tip); err != nil {
		return Report{}, err
	}
	if refsErr != nil {
		v.report(v.walk.lastSeq, tip, FaultRef, "%v", refsErr)
	}
	if v.wholeRepository {
		v.checkCheckout()
		v.checkFiles(ctx)
	}
	if err := cmp.Or(v.checkRefs(ctx), ctx.Err()); err != nil {
		return Report{}, err
	}
	v.checkExpectations(tip)
	v.checkFetched(tip)

	report := Report{Checked: v.walk.count, Findings: v.findings}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Fault, b.Fault))
	})
	if newest := v.walk.newest; newest != nil && newest.id() == tip {
		report.Head = newest.Checkpoint()
	}
	if first, err := v.walk.landmark(0); err == nil {
		report.FirstKey = first.Key
	}
	return report, nil
}

// checkFiles finds the damage that spares every object, and would still stop git.
func (v *verifier) checkFiles(ctx context.Context) {
	if v.opts.Since == nil {
		for _, err := range v.journal.repo.DB.CheckPacks(ctx) {
			v.report(v.walk.lastSeq, gitdb.ID{}, FaultUnreadable, "%v", err)
		}
	}
}

func (v *verifier) checkChain(ctx context.Context, tip gitdb.ID) error {
	runs := make(chan []*commit)
	var workers sync.WaitGroup
	for range verifierCount() {
		workers.Go(func() {
			reader := v.journal.repo.DB.NewReader()
			for run := range runs {
				v.checkRun(ctx, reader, run)
			}
		})
	}
	v.walkChain(ctx, tip, runs)
	close(runs)
	workers.Wait()
	return ctx.Err()
}

func verifierCount() int { return min(runtime.GOMAXPROCS(0), maxVerifiers) }

// checkRun checks commits, given newest first, except the last, which only
// precedes them. An unreadable or absent commit is nil.
func (v *verifier) checkRun(ctx context.Context, reader *gitdb.Reader, run []*commit) {
	var before *Snapshot
	for i, c := range slices.Backward(run) {
		var after *Snapshot
		if c != nil {
			after = &Snapshot{v.journal, reader, c}
			if i < len(run)-1 && ctx.Err() == nil {
				v.checkEntry(before, after)
			}
		}
		before = after
	}
}

// checkExpectations compares the history with what the caller knew before.
func (v *verifier) checkExpectations(tip gitdb.ID) {
	if v.walk.anchor != nil {
		v.checkAnchor()
	} else if v.opts.Since != nil {
		v.checkCheckpoint(*v.opts.Since, tip)
	}
	if expect := v.opts.Expect; expect != nil && (v.opts.Since == nil || *expect != *v.opts.Since) {
		v.checkCheckpoint(*expect, tip)
	}
	if len(v.opts.Trust) > 0 && !v.vouched.Load() {
		v.report(v.walk.lastSeq, tip, FaultUntrusted, "no entry is signed by a trusted key")
	}
}

// checkAnchor checks what a checkpoint's digest leaves open: that the entry
// still has the tree and the parent that it was signed with.
func (v *verifier) checkAnchor() {
	c := v.walk.anchor.head
	if err := c.checkSignatures(); err != nil {
		v.report(c.Seq, c.id(), FaultSignature, "%v", err)
	}
	ring, err := v.walk.anchor.keyring()
	if err != nil {
		v.report(c.Seq, c.id(), FaultKey, "%v", err)
	}
	if !v.opts.CheckEarlierChain {
		for _, key := range ring {
			v.noteSigner(key.Key)
		}
		return
	}
	if _, err = v.journal.verifyUpTo(c.id()); err == nil {
		err = v.findEarlierSigner()
	}
	if tampering, found := errors.AsType[*Tampering](err); found {
		v.report(tampering.First, tampering.commits[0], FaultChain, "%s", tampering.Problem())
	} else if err != nil {
		v.report(c.Seq, c.id(), FaultUnreadable, "%v", err)
	} else if len(v.findings) == 0 {
		v.journal.noteVerified(v.walk.newest)
	}
}

// findEarlierSigner looks for an entry up to the anchor that a trusted key signed,
// as any history can list a key. It is nearly always the first or a recent one.
func (v *verifier) findEarlierSigner() error {
	first, err := v.walk.landmark(0)
	if err != nil {
		return err
	}
	v.noteSigner(first.Key)
	for at := v.walk.anchor; at != nil && len(v.opts.Trust) > 0 && !v.vouched.Load(); at, err = at.Parent() {
		v.noteSigner(at.head.Key)
	}
	return err
}

func (v *verifier) noteSigner(key ed25519.PublicKey) {
	if slices.ContainsFunc(v.opts.Trust, func(trusted ed25519.PublicKey) bool { return trusted.Equal(key) }) {
		v.vouched.Store(true)
	}
}

func (v *verifier) checkCheckpoint(want Checkpoint, tip gitdb.ID) {
	newest, last := v.walk.newest, v.walk.lastSeq
	found, err := v.walk.landmark(want.Seq)
	switch {
	case newest != nil && want.Store != newest.Store:
		v.report(last, tip, FaultOtherStore, "this is journal %s, where journal %s was expected", newest.Store, want.Store)
	case newest != nil && want.Seq > last:
		v.report(last, tip, FaultRollback, "rollback: the history ends at entry %d, but it is known to have reached entry %d", last, want.Seq)
	case err != nil:
		v.report(want.Seq, tip, FaultUnreadable, "the known entry %d cannot be compared: %v", want.Seq, err)
	case want.Digest != found.Digest:
		v.report(want.Seq, found.id(), FaultFork, "fork: history was rewritten at or before this entry, whose digest was %s and is now %s", want.Digest, found.Digest)
	}
}
