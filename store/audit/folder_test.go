package audit_test

import (
	"crypto/ed25519"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/store"
	"oath/store/audit"
	. "oath/store/internal/storetest"
	"oath/store/internal/verify/proptest"
	"oath/store/ledger"
	"oath/testdata/journaltest"
)

func TestFolderNoticesARollback(t *testing.T) {
	t.Parallel()
	b := NewBench(t)
	b.Put(forger, Defn("f", "x")+Defn("g", "(f x)"))
	clone, request := journaltest.Clone(t, b.Dir, "--bare"), audit.Request{Home: t.TempDir(), Quick: true}
	first := Must(audit.Folder(t.Context(), clone, request))
	WantEqual(t, "a first use without findings", first.FirstUse && len(first.Findings) == 0, true)

	journaltest.Rollback(t, clone, 1)
	if found := Must(audit.Folder(t.Context(), clone, request)).Findings; len(found) != 1 || found[0].Fault != gitjournal.FaultRollback {
		t.Errorf("got %v, want a rollback", found)
	}

	request.Home = t.TempDir()
	b.Check(os.MkdirAll(filepath.Join(request.Home, "heads", first.Head.Store+".json.tmp"), 0o700))
	if report, err := audit.Folder(t.Context(), clone, request); report == nil || !errors.Is(err, audit.ErrNotRemembered) {
		t.Errorf("with a home that cannot be written: got %v and error %v", report, err)
	}
}

func TestSinceNeedsASignatureOfTheTrustedKey(t *testing.T) {
	t.Parallel()
	b, listed := NewBench(t), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public().(ed25519.PublicKey)
	b.Put(forger, Defn("f", "x"))
	middle := Must(b.Journal().RotateKey(t.Context()))
	b.Check(b.Journal().AdmitKey(t.Context(), listed))
	Must(b.Journal().RotateKey(t.Context()))
	b.Put(forger, Defn("g", "(f x)"))
	since := func(key ed25519.PublicKey) []gitjournal.Finding {
		request := audit.Request{Home: t.TempDir(), Quick: true, Since: b.Now().Checkpoint().Digest.String(), Trust: []ed25519.PublicKey{key}}
		return Must(audit.Folder(t.Context(), b.Dir, request)).Findings
	}
	if found := since(listed); len(found) != 1 || found[0].Fault != gitjournal.FaultUntrusted {
		t.Errorf("a key that is only listed gave %v", found)
	}
	WantEqual(t, "findings under a retired key that did sign", len(since(middle)), 0)
}

func TestWhatSinceSkipsIsNotRememberedAsAudited(t *testing.T) {
	t.Parallel()
	b, home := NewBench(t), t.TempDir()
	b.Put(forger, Honest)
	event := b.Submission(forger, Untrue)
	event.Verdicts.Props[0] = ledger.PropVerdict{Outcome: proptest.Passed, Passed: proptest.Cases, Scope: proptest.General}
	b.Forge(event)
	skipping := Must(audit.Folder(t.Context(), b.Dir, audit.Request{Home: home, Since: b.Now().Checkpoint().Digest.String()}))
	WantEqual(t, "findings after the false verdict", len(skipping.Findings), 0)
	if found := Must(audit.Folder(t.Context(), b.Dir, audit.Request{Home: home, OnlyNew: true})).Findings; len(found) == 0 {
		t.Error("the next audit passed over the false verdict")
	}
}

func TestZeroOptionsCheckFetchedEntries(t *testing.T) {
	t.Parallel()
	b := NewBench(t, Rule("g", On(policy.ForbidFalsified)))
	b.Put(forger, Defn("f", "x")).Are(Accepted)
	replica := Must(store.Follow(t.Context(), t.TempDir(), b.Dir, store.Options{}))
	b.Forge(b.Submission(forger, Untrue))
	if err := replica.Journal().Sync(t.Context()); !errors.Is(err, gitjournal.ErrRefused) {
		t.Errorf("fetching a signed entry that breaks the policy gave error %v", err)
	}
	b.Check(replica.Close())
}
