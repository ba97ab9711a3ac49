package record

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"oath/gitjournal"
	"oath/policy/principal"
	"oath/testdata/journaltest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func closing(t *testing.T, j *gitjournal.Journal) *gitjournal.Journal {
	t.Cleanup(func() {
		if err := j.Close(); err != nil {
			t.Error(err)
		}
	})
	return j
}

func signer(seed byte) principal.Signer {
	return principal.NewSigner(ed25519.NewKeyFromSeed(slices.Repeat([]byte{seed}, ed25519.SeedSize)))
}

var lead, ops, stranger = signer(1), signer(2), signer(3)

// plausible returns an event of that kind with the facts that the call would take.
func plausible(kind Kind, c *Call) Event {
	e := Event{Kind: kind, Facts: Facts{Call: c.ID}}
	switch kind {
	case Proposed, InputRequired:
		e.Proposal = Proposal{Words: Digest{1}, Nonce: "n", Expires: time.Now().Add(time.Hour).UTC()}
	case Shown:
		e.Words = c.Words
	case Allowed:
		e.Rule = 1
	case Heard:
		e.Answer = Yes
	}
	return e
}

func signed(by principal.Signer, c *Call) Event {
	return Event{Kind: Confirmed, Facts: Facts{Approver: by.Key(), Approval: hex.EncodeToString(must(by.Sign(c.Statement())))}}
}

func grant(by principal.Signer, c *Call) *Grant {
	g := c.Grant(Digest{2}, time.Now().Add(time.Hour).UTC())
	g.Approver, g.Approval = by.Key(), hex.EncodeToString(must(by.Sign(g.Statement())))
	return &g
}

func allowedBy(ids string) Event {
	return Event{Kind: Allowed, Facts: Facts{Additions: Additions{Standing: ids}}}
}

func TestNothingIsSentWithoutAFreshYes(t *testing.T) {
	kinds := slices.Sorted(maps.Keys(transitions))
	rapid.Check(t, func(t *rapid.T) {
		c, yes := &Call{ID: IDAt(0)}, false
		for range 200 {
			before, kind := c.Stage, rapid.SampledFrom(kinds).Draw(t, "kind")
			if next := *c; next.apply(plausible(kind, c)) != nil || next.Stage == Ended && len(c.Events) < 12 {
				continue // most walks would end at once
			}
			if err := c.apply(plausible(kind, c)); err != nil || before == Ended {
				t.Fatalf("%s came at %q: %v", kind, before, err)
			}
			if kind == Executing && !yes {
				t.Fatalf("sent after %v", c.Events)
			}
			yes = kind == Confirmed || kind == Allowed || kind == InputRequired || yes && kind == Cancelled
		}
	})
}

// forge adds an entry that is correctly signed, whatever it says.
func forge(tx *gitjournal.Tx, c *Call, e Event, files ...gitjournal.File) error {
	e.Call = c.ID
	return tx.Add(gitjournal.Draft{Kind: strings.ToLower(string(e.Kind)), Fields: must(e.Fields()), Files: files})
}

func TestVerifyFindsWhatTheKeysHolderForges(t *testing.T) {
	yes := Event{Kind: Heard, Facts: Facts{Answer: Yes}}
	type forgery func(tx *gitjournal.Tx, c *Call) error
	after := func(honest func(*Call) []Event, forged func(*Call) Event) forgery {
		return func(tx *gitjournal.Tx, c *Call) error {
			return errors.Join(c.Add(tx, honest(c)...), forge(tx, c, forged(c)))
		}
	}
	none := func(*Call) []Event { return nil }
	heard := func(*Call) []Event { return []Event{yes} }
	one := func(c *Call) []Event { return []Event{yes, signed(lead, c), yes} }
	ran := func(c *Call) []Event { return append(one(c), signed(ops, c), Event{Kind: Executing}) }
	kind := func(k Kind) func(*Call) Event { return func(*Call) Event { return Event{Kind: k} } }
	for _, test := range []struct {
		want  string
		forge forgery
	}{
		{"EXECUTING of c-00000001 cannot follow SHOWN", after(none, kind(Executing))},
		{"EXECUTING of c-00000001 cannot follow HEARD", after(one, kind(Executing))},
		{"cannot follow EXECUTING", after(ran, kind(Executing))},
		{"not an open call", after(func(*Call) []Event { return []Event{{Kind: Expired}} }, kind(Executing))},
		{"not those proposed", after(none, kind(Shown))},
		{"not shown to", after(none, func(*Call) Event { return Event{Kind: Heard, Facts: Facts{Person: "other"}} })},
		{`no "yes" was heard`, after(none, func(c *Call) Event { return signed(lead, c) })},
		{`no "no" was heard`, after(heard, kind(RefusedByHuman))},
		{"not signed by an approver", after(heard, kind(Confirmed))},
		{"not signed by an approver", after(heard, func(c *Call) Event { return signed(stranger, c) })},
		{"has yet to say yes", after(one, func(c *Call) Event { return signed(lead, c) })},
		{"not for this request", after(heard, func(c *Call) Event { other := *c; other.Nonce = "earlier"; return signed(lead, &other) })},
		{"does not match the call's events", after(none, kind(WrongCode))},
		{"cannot follow ALLOWED", after(func(c *Call) []Event { return []Event{plausible(Allowed, c)} }, kind(Confirmed))},
		{"either a rule or a standing yes", after(none, kind(Allowed))},
		{`"s-2" does not stand for this call`, func(tx *gitjournal.Tx, c *Call) error { return c.Add(tx, allowedBy("s-2")) }},
		{"too few approvers", func(tx *gitjournal.Tx, c *Call) error {
			first, second := grant(lead, c), grant(lead, c)
			return errors.Join(first.Give(tx, c), second.Give(tx, c), c.Add(tx, allowedBy(first.ID()+" "+second.ID())))
		}},
		{"does not stand for this call", func(tx *gitjournal.Tx, c *Call) error {
			first, second := grant(lead, c), grant(ops, c)
			return errors.Join(first.Give(tx, c), second.Give(tx, c), second.Withdraw(tx, "ops", ""), c.Add(tx, allowedBy(first.ID()+" "+second.ID())))
		}},
		{"not signed by an approver", after(none, func(c *Call) Event { return grant(stranger, c).Event })},
		{"not signed by an approver", after(none, func(c *Call) Event { g := grant(lead, c); g.Expires = g.Expires.Add(time.Hour); return g.Event })},
		{"not for its call's tool", after(none, func(c *Call) Event { other := *c; other.Tool = "other"; return grant(lead, &other).Event })},
		{"not an event", after(none, kind("PARDONED"))},
		{"no business changing open/c-00000001/arguments.json", func(tx *gitjournal.Tx, c *Call) error {
			return forge(tx, c, Event{Kind: WrongCode}, gitjournal.File{Path: argumentsPath(c.ID, 1), Data: []byte("{}")})
		}},
		{"cannot be read", func(tx *gitjournal.Tx, c *Call) error {
			return tx.Add(gitjournal.Draft{Kind: "expired", Fields: []gitjournal.Field{{Key: "Call", Value: c.ID}, {Key: "Call", Value: "c-00000009"}}})
		}},
	} {
		j := closing(t, must(gitjournal.Create(t.TempDir(), gitjournal.Options{})))
		entries := must(j.Append(t.Context(), func(tx *gitjournal.Tx) error {
			c := must(Begin(tx, Facts{Subject: Subject{Server: "db", Tool: "drop"}}, []byte(`{"name":"prod"}`)))
			terms := Facts{Terms: Terms{Approvers: Keys{lead.Key(), ops.Key()}, Quorum: 2}}
			return errors.Join(c.Add(tx, Event{Kind: Authorized, Facts: terms}, plausible(Proposed, c)), c.Add(tx, plausible(Shown, c)), test.forge(tx, c))
		}))
		findings := must(Verify(t.Context(), j, gitjournal.VerifyOptions{})).Findings
		if len(findings) != 1 || findings[0].Seq != entries[len(entries)-1].Seq || !strings.Contains(findings[0].Problem, test.want) {
			t.Errorf("got %v, want %q at the last entry", findings, test.want)
		}
	}
}

func TestAYesIsNoGoodAfterItsTime(t *testing.T) {
	c := &Call{ID: IDAt(0)}
	for _, kind := range []Kind{Request, Authorized, Proposed, Shown, Heard, Confirmed, Executing} {
		e := plausible(kind, c)
		if kind == Confirmed || kind == Executing {
			late := e
			late.Time = c.Expires
			if err := c.apply(late); !errors.Is(err, errLate) {
				t.Errorf("a late %s: %v", kind, err)
			}
		}
		if err := c.apply(e); err != nil {
			t.Fatal(err)
		}
	}
}

// The bundle is a record in the first format. It must open and verify for ever.
func TestFormat1(t *testing.T) {
	bundle := must(filepath.Abs("../../testdata/format-1/guard/record.bundle"))
	j := closing(t, must(gitjournal.Open(journaltest.Clone(t, bundle), gitjournal.Options{})))
	report := must(Verify(t.Context(), j, gitjournal.VerifyOptions{}))
	want := map[Outcome]int{OutcomeRan: 3, OutcomeFailed: 1, OutcomeNotRun: 3, OutcomeUnknown: 1}
	if len(report.Findings) > 0 || !maps.Equal(report.Outcomes, want) || report.Open != 1 {
		t.Fatalf("got %+v", report)
	}

	tip := must(j.Tip())
	unseen := maps.Clone(transitions)
	for event, err := range Events(tip, 0, tip.Head().Seq) {
		delete(unseen, must(event, err).Kind)
	}
	if delete(unseen, Allowed); len(unseen) > 0 {
		t.Errorf("the record has no %v", slices.Sorted(maps.Keys(unseen)))
	}
	calls := must(Calls(tip, 0, tip.Head().Seq))
	first, open, doubts := must(CallByID(tip, calls[0].ID)), must(OpenCalls(tip)), must(UnknownCalls(tip))
	if first.Tool != "write" || first.Outcome != OutcomeRan || len(first.Confirmed) != 2 || len(open) != 1 || open[0].After != doubts[0].ID {
		t.Errorf("the first call is %+v, the open ones %+v and the unknown ones %+v", first, open, doubts)
	}
	if got := string(must(Keyring(nil).Arguments(tip, first.ID))); !strings.Contains(got, `"row": 9007199254740993`) || !strings.Contains(got, `"recipe": "<secret>"`) {
		t.Errorf("its arguments are %s", got)
	}
	if _, err := CallByID(tip, IDAt(2)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("an entry that starts no call: %v", err)
	}
}
