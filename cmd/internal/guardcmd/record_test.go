//go:build unix

package guardcmd

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"oath/testdata/journaltest"
)

func TestACloneRevealsNoArgumentsButToAnApprover(t *testing.T) {
	s := newSite(t)
	s.rules("reads.json", `{"tool": "write", "when": {"text": {"glob": "STRIPE_KEY=*"}}, "then": "allow"}`)
	a := s.guard("--approver", s.keygen("lead"))
	for _, pin := range []string{"4711", "4711", "a-much-longer-secret"} {
		s.wantDone(a.call("write", `{"text":"STRIPE_KEY=`+pin+`"}`))
	}
	a.hangUp()
	journaltest.Git(t, s.dir, "clone", "-q", s.path("guard/db/journal.git"), "copy")
	s.lacks(journaltest.Git(t, s.path("copy"), "cat-file", "--batch-all-objects", "--batch"), "STRIPE_KEY")
	distinct := func(pattern string) int {
		found := map[string]bool{}
		for _, match := range regexp.MustCompile(pattern).FindAllString(journaltest.Git(t, s.path("copy"), "log", "--stat"), -1) {
			found[match] = true
		}
		return len(found)
	}
	if distinct(`Oath-(Arguments|Result): \w+`) != 6 || distinct(`Oath-Size: \d+`) != 1 || distinct(`arguments.age +\| +\d+`) != 1 {
		t.Error("the clone tells equal calls, or the length of a secret")
	}
	s.keygen("stranger")
	s.contains(s.oath("log", "--verify", "copy"), "(encrypted)", "3 ran")
	s.lacks(s.oath("log", "--key", "stranger.key", "copy"), "STRIPE_KEY")
	s.contains(s.oath("log", "--key", "lead.key", "copy"), "STRIPE_KEY=4711")
}

func TestARecordOfFormat1TakesNewEvents(t *testing.T) {
	s := newSite(t)
	old, err := filepath.Abs("../../../testdata/format-1-faults/guard-killed")
	s.must(err)
	journaltest.Git(t, s.dir, "clone", "-q", "--bare", old+".bundle", "guard/db/journal.git")
	s.must(os.MkdirAll(s.path("guard/db/journal.git/oath"), 0o700))
	for suffix, name := range map[string]string{".key": "journal.git/oath/store.key", ".digest": "digest.key"} {
		key, err := os.ReadFile(old + suffix)
		s.must(err)
		s.write("guard/db/"+name, string(key))
	}
	s.wantChains(executed, approved+" EXECUTING")
	a, p := s.guard(), s.window()
	s.wantNotRun(a.call("hang", `{"name":"old"}`), "an identical call (c-00000009) may have run")
	p.refuses()
	id := a.begin("write", `{"name":"new"}`)
	p.approves()
	s.wantDone(a.reply(id))
	s.wantChains(executed, approved+" EXECUTING UNKNOWN", asked+" SHOWN HEARD REFUSED_BY_HUMAN", executed)
	s.contains(s.oath("log"), `write {"name":"old"}`, `write {"name":"new"}`)
}
