package gitjournal

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"oath/gitjournal/internal/gitdb"
)

// VerifyOptions say what the caller already believes.
type VerifyOptions struct {
	// Trust, if not empty, requires that one of these keys signed an entry.
	// That entry vouches for those before it, and for the keys of those after.
	Trust []ed25519.PublicKey
	// Since is an entry that was verified before. Only later ones are checked.
	Since *Checkpoint
	// Expect is an entry that the history must hold.
	Expect *Checkpoint
}

// A Step is one entry with its effect.
type Step struct {
	Entry         *Entry
	Before, After *Snapshot // Before is nil for entry 0
	Changes       []File
}

// Own reports whether the journal wrote the entry for itself, to start or to change keys.
func (s Step) Own() bool { return isKeyKind(s.Entry.Kind) }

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
	return fmt.Sprintf("entry %d (commit %.12s): %s", f.Seq, f.Commit, f.Problem)
}

// A Report is the outcome of Verify. All is well if it has no findings.
type Report struct {
	Head     Checkpoint        // zero if the last commit is no entry
	FirstKey ed25519.PublicKey // of entry 0; nil if that is unreadable
	Checked  uint64            // how many entries were checked
	Findings []Finding         // in order of entry
}

// Verify checks the history up to this snapshot: the form of each commit, both
// of its signatures, its key, its links, and its tree against the files that it
// signed for; then the name refs and opts. It reads everything from disk again.
//
// It goes on after a finding, and returns an error only if it cannot go on.
// visit, which may be nil, receives each entry that can be read along with the
// one before it, in no fixed order and from several goroutines at once.
func (s *Snapshot) Verify(ctx context.Context, opts VerifyOptions, visit func(Step)) (Report, error) {
	v := &verifier{journal: s.journal, opts: opts, visit: visit, withRefs: true}
	return v.run(ctx, s.head.id())
}

// Verify is Snapshot.Verify on the tip. A tip that is so damaged that Tip
// fails is a finding here.
func (j *Journal) Verify(ctx context.Context, opts VerifyOptions, visit func(Step)) (Report, error) {
	id, err := j.tipID()
	if err != nil {
		return Report{}, err
	}
	v := &verifier{journal: j, opts: opts, visit: visit, withRefs: true}
	return v.run(ctx, id)
}

const (
	// Each worker has a cache of its own, so their number bounds the memory.
	maxVerifiers = 8
	// A worker takes this many neighbouring entries, which share most of their trees.
	verifyStride = 1024
)

// A verifier first lists the commits by their parent links, which believes
// nothing that they say, and then checks runs of them in parallel.
type verifier struct {
	journal  *Journal
	opts     VerifyOptions
	visit    func(Step)
	withRefs bool

	reader *gitdb.Reader
	chain  []gitdb.ID // the commits to check, oldest first
	base   uint64     // the number of chain[0]
	anchor *Snapshot  // the entry before chain[0], if opts.Since matched it
	refs   *nameRefs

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
	if err := v.journal.db.Rescan(); err != nil {
		return Report{}, err
	}
	v.reader = v.journal.db.NewReader()
	if err := v.listChain(ctx, tip); err != nil {
		return Report{}, err
	}
	v.listRefs(tip)
	if err := v.checkChain(ctx); err != nil {
		return Report{}, err
	}
	if err := v.checkRefs(ctx); err != nil {
		return Report{}, err
	}
	v.checkBeliefs(tip)

	report := Report{Checked: uint64(len(v.chain)), Findings: v.findings}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int { return cmp.Compare(a.Seq, b.Seq) })
	if head, err := v.journal.snapshot(v.reader, tip); err == nil {
		report.Head = head.head.Checkpoint()
	}
	if first, err := v.entry(0); err == nil {
		report.FirstKey = first.Key
	}
	return report, nil
}

// listChain walks back to opts.Since, or else as far as the parents go.
func (v *verifier) listChain(ctx context.Context, id gitdb.ID) error {
	for more := true; more; more = !id.IsZero() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if since := v.opts.Since; since != nil {
			if s, err := v.journal.snapshot(v.reader, id); err == nil && s.head.Checkpoint() == *since {
				v.anchor = s
				break
			}
		}
		v.chain = append(v.chain, id)
		data, _ := gitdb.Read(v.reader, id, gitdb.Commit) // The chain ends here; its worker says why.
		_, id = gitdb.CommitLinks(data)
	}
	slices.Reverse(v.chain)
	v.base = v.firstSeq()
	return nil
}

// firstSeq numbers the chain from the oldest commit that says where it stands.
func (v *verifier) firstSeq() uint64 {
	if v.anchor != nil {
		return v.anchor.head.Seq + 1
	}
	for i, id := range v.chain {
		if s, err := v.journal.snapshot(v.reader, id); err == nil {
			return s.head.Seq - min(s.head.Seq, uint64(i))
		}
	}
	return 0
}

func (v *verifier) lastSeq() uint64 { return max(v.base+uint64(len(v.chain)), 1) - 1 }

// entry returns the entry at a place in the history.
func (v *verifier) entry(seq uint64) (*Entry, error) {
	var s *Snapshot
	var err error
	switch {
	case seq >= v.base && seq-v.base < uint64(len(v.chain)):
		s, err = v.journal.snapshot(v.reader, v.chain[seq-v.base])
	case v.anchor != nil:
		s, err = v.anchor.At(seq)
	default:
		err = fmt.Errorf("entry %d is missing", seq)
	}
	if err != nil {
		return nil, err
	}
	return s.Head(), nil
}

func (v *verifier) checkChain(ctx context.Context) error {
	var workers errgroup.Group
	var taken atomic.Int64
	count := min(runtime.GOMAXPROCS(0), maxVerifiers)
	stride := min(verifyStride, len(v.chain)/(8*count)+1)
	for range min(count, len(v.chain)) {
		workers.Go(func() error {
			reader, check := v.journal.db.NewReader(), bulkCheck()
			for ctx.Err() == nil {
				low := int(taken.Add(1)-1) * stride
				if low >= len(v.chain) {
					break
				}
				v.checkRun(ctx, reader, check, low, min(low+stride, len(v.chain)))
			}
			return ctx.Err()
		})
	}
	return workers.Wait()
}

// checkRun checks chain[low:high].
func (v *verifier) checkRun(ctx context.Context, reader *gitdb.Reader, check signatureCheck, low, high int) {
	before := v.anchor
	if low > 0 {
		before, _ = v.journal.snapshot(reader, v.chain[low-1]) // Its own run reports it.
	}
	for i := low; i < high && ctx.Err() == nil; i++ {
		after, err := v.journal.snapshot(reader, v.chain[i])
		if err != nil {
			v.report(v.base+uint64(i), v.chain[i], FaultUnreadable, "%v%s", err, v.journal.shallowHint())
		} else {
			v.checkEntry(i, before, after, check)
		}
		before = after
	}
}

// checkBeliefs compares the history with what the caller knew before.
func (v *verifier) checkBeliefs(tip gitdb.ID) {
	if v.anchor != nil {
		v.checkAnchor()
	} else if v.opts.Since != nil {
		v.checkCheckpoint(*v.opts.Since, tip)
	}
	if expect := v.opts.Expect; expect != nil && (v.opts.Since == nil || *expect != *v.opts.Since) {
		v.checkCheckpoint(*expect, tip)
	}
	if len(v.opts.Trust) > 0 && !v.vouched.Load() {
		v.report(v.lastSeq(), tip, FaultUntrusted, "no entry is signed by a trusted key")
	}
}

// checkAnchor checks what a checkpoint's digest leaves open: that the entry
// still has the tree and the parent that it was signed with.
func (v *verifier) checkAnchor() {
	c := v.anchor.head
	if err := c.checkSeal(ed25519.Verify); err != nil {
		v.report(c.Seq, c.id(), FaultSignature, "%v", err)
	}
	ring, err := v.anchor.keyring()
	if err != nil {
		v.report(c.Seq, c.id(), FaultKey, "%v", err)
	}
	for _, key := range ring {
		v.noteSigner(key.Key)
	}
}

func (v *verifier) noteSigner(key ed25519.PublicKey) {
	if slices.ContainsFunc(v.opts.Trust, func(trusted ed25519.PublicKey) bool { return trusted.Equal(key) }) {
		v.vouched.Store(true)
	}
}

func (v *verifier) checkCheckpoint(want Checkpoint, tip gitdb.ID) {
	found, err := v.entry(min(want.Seq, v.lastSeq()))
	switch {
	case err != nil:
		v.report(want.Seq, tip, FaultUnreadable, "the known entry %d cannot be compared: %v", want.Seq, err)
	case want.Store != found.Store:
		v.report(v.lastSeq(), tip, FaultOtherStore, "this is journal %s, where journal %s was expected", found.Store, want.Store)
	case want.Seq > v.lastSeq():
		v.report(v.lastSeq(), tip, FaultRollback, "rollback: the history ends at entry %d, but it is known to have reached entry %d", v.lastSeq(), want.Seq)
	case want.Digest != found.Digest:
		v.report(want.Seq, gitdb.ID(found.Commit), FaultFork, "fork: history was rewritten at or before this entry, whose digest was %s and is now %s", want.Digest, found.Digest)
	}
}
