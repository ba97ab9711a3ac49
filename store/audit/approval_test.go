package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"oath/gitjournal"
	"oath/policy"
	"oath/store"
	"oath/store/audit"
	. "oath/store/internal/storetest"
	"oath/store/ledger"
)

// forgeUnder signs an event with the store's key, as the ledger works it out under the given rules.
func forgeUnder(b *Bench, rule string, event *ledger.Event, edit Forgery) {
	b.Forged = true
	_, err := b.Journal().Append(b.T.Context(), func(tx *gitjournal.Tx) error {
		event.Seq = tx.NextSeq()
		change, err := ledger.Apply(ledger.State{Tree: tx}, Must(policy.Parse("", []byte(PolicyOf(rule)))), event)
		if err != nil {
			return err
		}
		edit(change)
		return tx.Add(change.Draft())
	})
	b.Check(err)
}

func TestAuditCatchesForgedApprovalsAndLineage(t *testing.T) {
	t.Parallel()
	author, approver, stranger := Keyed(1), Keyed(2), Keyed(3)
	approvedBy := func(by store.Caller) string {
		return Rule("f", fmt.Sprintf(`"require_approval": {"keys": [%q], "quorum": 1}`, by.Signer.Key()))
	}
	approval := func(b *Bench, by store.Caller) *ledger.Event {
		name := Must(b.Tip().Name("f"))
		move := name.Move(b.Tip().Checkpoint().Store, &name.Requests[0])
		signature := Must(by.Signer.Sign(move.Statement(ledger.KindApprove, by.Signer.Key())))
		return &ledger.Event{Store: move.Store, Entry: ledger.Entry{Kind: ledger.KindApprove, Name: "f", By: by.Principal, Pending: move.Seq, Signature: signature}}
	}
	for name, c := range map[string]struct {
		forge   func(*Bench)
		problem string
	}{
		"a put with no approval": {func(b *Bench) { b.Forge(b.Submission(author, Defn("f", "(+ x 2)"))) }, "it is awaiting"},
		"a stranger's approval":  {func(b *Bench) { forgeUnder(b, approvedBy(stranger), approval(b, stranger), func(*ledger.Change) {}) }, "does not list"},
		"another's signature": {func(b *Bench) {
			other := approval(b, stranger).Signature
			forgeUnder(b, approvedBy(approver), approval(b, approver), func(c *ledger.Change) { c.Signature = other })
		}, "must sign this very move"},
		"a signature for another store": {func(b *Bench) {
			name, event := Must(b.Tip().Name("f")), approval(b, approver)
			event.Store = strings.Repeat("0", 32)
			event.Signature = Must(approver.Signer.Sign(name.Move(event.Store, &name.Requests[0]).Statement(ledger.KindApprove, approver.Signer.Key())))
			forgeUnder(b, approvedBy(approver), event, func(*ledger.Change) {})
		}, "must sign this very move"},
		"an unbind by another": {func(b *Bench) {
			b.Forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindUnbind, Name: "g", By: stranger.Principal}})
		}, "it is blocked"},
		"a rename by another": {func(b *Bench) {
			event := b.Submission(stranger, Defn("h", "(+ x 5)"))
			event.From = "g"
			b.Forge(event)
		}, "it is blocked"},
		"a revert to what never was": {func(b *Bench) {
			event := b.Submission(author, Defn("g", "(+ x 6)"))
			event.Restores, event.Restored = Must(b.Tip().Name("g")).Last, &ledger.Binding{Hash: event.Object, Body: ledger.Lineage{Seq: 1, By: stranger.Principal}}
			b.Forge(event)
		}, "did not bind"},
		"a successor who has not signed": {func(b *Bench) {
			statement := ledger.Succession(author.Signer.Key(), stranger.Signer.Key())
			b.Forge(&ledger.Event{Entry: ledger.Entry{Kind: ledger.KindSucceed, By: author.Principal, Key: stranger.Signer.Key(),
				Signature: Must(author.Signer.Sign(statement)), KeySignature: Must(stranger.Signer.Sign(statement))}},
				func(c *ledger.Change) { c.KeySignature = c.Signature })
		}, "signed by the key and by its successor"},
		"altered provenance": {func(b *Bench) {
			event := b.Submission(author, Defn("h", "(+ x 5)"))
			event.Payload = Must(b.Tip().SignedCommit(Must(b.Tip().Name("g")).Last))
			b.Forge(event, func(c *ledger.Change) {
				i := slices.IndexFunc(c.Files, func(f gitjournal.File) bool { return strings.HasPrefix(f.Path, "imports/") })
				c.Files[i].Data = []byte(strings.Replace(string(c.Files[i].Data), "Oath-Name: g", "Oath-Name: z", 1))
			})
		}, "provenance does not verify"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := NewBench(t, approvedBy(approver), Rule("g", OwnedBy(author)))
			b.Put(author, Defn("g", "(+ x 5)")+Defn("f", "(+ x 1)")).Are(Accepted, ledger.StatusAwaiting)
			c.forge(b)
			if findings := b.Audit(audit.Options{Quick: true}).Findings; len(findings) != 1 || !strings.Contains(findings[0].Problem, c.problem) {
				t.Errorf("want one finding with %q; got %v", c.problem, findings)
			}
		})
	}
}
