//go:build unix

package guardcmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"oath/testdata/journaltest"
)

// allows answers the next call with its code and a term.
func (p *person) allows(term string) (screen string) {
	p.Helper()
	screen, code := p.question()
	p.types(code + " " + term)
	p.sees("Your yes stands")
	return screen
}

// Six new files, 24 edits in one folder and six other writes, on four servers.
func TestAnHourOfWorkTakesOneWindowAndEightAnswers(t *testing.T) {
	s := newSite(t)
	s.must(os.MkdirAll(s.path("app/src"), 0o700))
	p, agents := s.sitAt(s.command("approve")), map[string]*agent{}
	for _, name := range []string{"files", "git", "memory", "tickets"} {
		s.write(name+".json", `{"server": "`+name+`", "reads": []}`)
		agents[name] = s.start(s.command(append([]string{"run", "--server", name, "--reads", name + ".json", "--notify", "true"}, s.server...)...))
	}
	files := agents["files"]
	for round := range 6 {
		id := files.begin("write_file", s.at(fmt.Sprintf(`{"path":"@/app/src/%d.go","content":"// New.\npackage app\n"}`, round)))
		if round == 0 {
			p.allows("60 here")
		}
		s.wantDone(files.reply(id))
		var ids []string
		for n := range 4 { // sent together, so three already wait when the first is answered
			ids = append(ids, files.begin("edit_file", s.at(fmt.Sprintf(`{"path":"@/app/src/%d.go","edits":[{"oldText":"// %d","newText":"// x"}]}`, round, n))))
		}
		if round == 0 {
			s.contains(p.allows(s.at("60 @/app/src")), "- // 0\n", "+ // x\n")
		}
		for _, id := range ids {
			s.wantDone(files.reply(id))
		}
		name := []string{"git", "memory", "tickets"}[round%3]
		id = agents[name].begin("write", fmt.Sprintf(`{"n":%d}`, round))
		s.contains(p.approves(), name+" / write")
		s.wantDone(agents[name].reply(id))
	}
	for _, a := range agents {
		a.hangUp()
	}
	calls := s.oath("log", "--calls")
	s.contains(calls, s.at("ran       files / edit_file path: @/app/src/5.go  [allowed by s-"), `git / write {"n":0}  [approved by human (unsigned)]`)
	if strings.Count(calls, "\n") != 36 || strings.Count(calls, "(unsigned)") != 36 {
		t.Errorf("the calls are listed as\n%s", calls)
	}
	var events []struct{ Server, Event string }
	s.must(json.Unmarshal([]byte(s.oath("log", "--verify", "--json")), &events))
	count := map[string]int{}
	for _, e := range events {
		count[e.Event]++
		count[e.Server+" "+e.Event]++
	}
	if count["REQUEST"] != 36 || count["EXECUTED"] != 36 || count["files EXECUTED"] != 30 || count["SHOWN"] != 8 || count["HEARD"] != 8 {
		t.Errorf("the records have %v", count)
	}
}

func TestAStandingYesCoversItsFolderUntilItIsWithdrawn(t *testing.T) {
	s := newSite(t)
	a, p := s.guard("--wait", "0"), s.window()
	s.wantNotRun(a.call("write", s.at(`{"path":"@/src/a"}`)))
	_, code := p.question()
	for _, term := range []string{"soon", "481", "5 src", s.at("5 @/other")} {
		p.types(code + " " + term)
		p.sees("Nothing is decided")
	}
	p.types(code + " 5 here")
	p.sees("Your yes stands")
	s.wantDone(a.call("write", s.at(`{"path":"@/src/b"}`)))
	p.sees("allowed by s-5.")
	p.sees("/src/b")
	s.wantNotRun(a.call("write", s.at(`{"path":"@/src/../b"}`)))
	s.wantNotRun(a.call("fail", s.at(`{"path":"@/src/b"}`)))
	p.types("l")
	p.sees("(db/s-5) db / write under")
	p.types("w db/s-5")
	p.sees("Withdrawn and recorded")
	s.wantNotRun(a.call("write", s.at(`{"path":"@/src/b"}`)))
	s.wantRuns("write", 1)
	s.contains(s.oath("log", "--verify"), "s-5 for db / write {", `"folder":`, "WITHDRAWN           s-5 operator")
}

func TestAStandingYesUnderAFolderKeepsOtherTextsAndNoSecret(t *testing.T) {
	s := newSite(t)
	a, p := s.guard("--wait", "0"), s.window()
	s.wantNotRun(a.call("write", s.at(`{"path":"@/src/a","recipe":"saffron"}`)))
	_, code := p.question()
	p.types(code + " 5 here")
	p.sees("would have to record this call's secret")
	p.types("n")
	p.sees("Refused and recorded")
	s.wantNotRun(a.call("write", s.at(`{"cwd":"@/src/a","command":"make"}`)))
	p.allows("5 here")
	p.sees("with the same command")
	s.wantDone(a.call("write", s.at(`{"cwd":"@/src/b","command":"make"}`)))
	s.wantNotRun(a.call("write", s.at(`{"cwd":"@/src/b","command":"make install"}`)))
	s.lacks(s.oath("log", "--verify"), "saffron")
}

func TestACardSaysWhereALinkLeadsAndAYesIsBoundToIt(t *testing.T) {
	s := newSite(t)
	s.must(os.Mkdir(s.path("one"), 0o700))
	s.must(os.Mkdir(s.path("two"), 0o700))
	s.must(os.Symlink("one", s.path("src")))
	a, p, call := s.guard("--wait", "0"), s.window(), s.at(`{"path":"@/src/a"}`)
	s.wantNotRun(a.call("write", call))
	s.contains(p.approves(), "! A symbolic link leads to", `/one"`)
	s.must(os.Remove(s.path("src")))
	s.must(os.Symlink("two", s.path("src")))
	s.wantNotRun(a.call("write", call))
	s.contains(p.approves(), `/two"`)
	s.wantDone(a.call("write", call))
	s.must(os.Remove(s.path("two")))
	s.wantNotRun(a.call("write", call))
	s.contains(p.refuses(), "! The guard cannot tell where")
}

func TestASignedStandingYesNeedsItsQuorumAndItsGuard(t *testing.T) {
	s := newSite(t)
	flags := []string{"--wait", "0", "--approver", s.keygen("lead"), "--approver", s.keygen("ops"), "--quorum", "2"}
	a, lead := s.guard(flags...), s.window("--key", "lead.key")
	s.wantNotRun(a.call("write", `{"n":1}`))
	lead.allows("5")
	lead.sees("ends sooner if the client restarts")
	lead.kill()
	s.wantNotRun(a.call("write", `{"n":2}`))
	ops := s.window("--key", "ops.key")
	ops.allows("5")
	s.wantDone(a.call("write", `{"n":2}`))
	s.wantNotRun(s.guard(flags...).call("write", `{"n":3}`))
	s.wantNotRun(s.guard("--wait", "0").call("write", `{"n":4}`))
	s.chains()

	record := s.path("guard/db/journal.git")
	standing := journaltest.Git(t, record, "rev-parse", "HEAD")
	ops.types("w")
	ops.sees("Withdrawn and recorded")
	ops.sees("Withdrawn and recorded")
	ops.kill()
	s.wantNotRun(a.call("write", `{"n":5}`))
	journaltest.Git(t, record, "update-ref", "HEAD", standing)
	s.wantNotRun(a.call("write", `{"n":6}`))
	s.wantRuns("write", 1)
}

func TestAnApproverWorksThroughACommand(t *testing.T) {
	s := newSite(t)
	a := s.guard("--approver", s.keygen("lead"))
	window := s.command("approve", "--key", "lead.key", "--via", fmt.Sprintf("%q guard share --home %q", s.self(), s.path("guard")))
	window.Env = append(window.Env, "OATH_HOME="+t.TempDir())
	p := s.sitAt(window)
	id := a.begin("write", `{"n":1}`)
	p.question()
	p.types("n Use the staging table, not this one.")
	s.wantNotRun(a.reply(id), "Their reason: Use the staging table, not this one.")
	id = a.begin("write", `{"n":2}`)
	s.contains(p.allows("5"), "n: 2")
	s.wantDone(a.reply(id))
	s.wantDone(a.call("write", `{"n":3}`))
	p.types("w")
	p.sees("Withdrawn and recorded")
	s.contains(s.oath("log", "--verify", "--calls"), "2 ran", `not run   db / write {"n":1}  [refused by `, " (key ")
	s.lacks(journaltest.Git(t, s.path("guard/db/journal.git"), "log", "-p"), "staging")

	broken := s.sitAt(s.command("approve", "--via", "echo No route. >&2"))
	s.contains(broken.sees("the connection to the guards has ended"), "No route.")
}

func TestTheGuardSpeaksUpWhileACallWaits(t *testing.T) {
	s := newSite(t)
	a := s.guard("--notify", `echo "$OATH_GUARD_SERVER" >>notified`)
	a.reply(a.request("initialize", `{"clientInfo":{"name":"an-editor"}}`))
	id := a.begin("write", `{}`, `"_meta":{"progressToken":"p"}`)
	s.eventually("it notifies", func() bool { return s.read("notified") == "db\n" })
	s.eventually("progress comes", func() bool { return strings.Contains(a.out.String(), `"progressToken":"p","progress":0.000001`) })
	p := s.window()
	screen, _ := p.question()
	s.contains(screen, "(from an-editor in")
	s.lacks(screen, "stopped waiting")
	a.cancel(id)
	p.sees("The agent has stopped waiting")

	watched := s.guard("--wait", "0", "--notify", "echo again >>notified")
	s.lacks(watched.call("write", `{"n":2}`), "No such window")
	watched.hangUp()
	s.lacks(watched.stderr.String(), "no window")
}

func TestTheWindowTakesWhatPeopleType(t *testing.T) {
	s := newSite(t)
	window := s.command("approve")
	window.Env = append(window.Env, "HOME="+s.dir)
	p := s.sitAt(window)
	for _, name := range []string{"files", "notes"} {
		s.write(name+".json", `{"server": "`+name+`", "reads": []}`)
		a := s.start(s.command(append([]string{"run", "--server", name, "--reads", name + ".json", "--wait", "0", "--notify", "true"}, s.server...)...))
		s.wantNotRun(a.call("write", s.at(`{"path":"@/src/a"}`)))
		_, code := p.question()
		p.types("y")
		p.sees("To say yes, type the code")
		p.types(code + " 5 ~/src")
		p.sees("Your yes stands")
	}
	p.types("w s-5")
	p.sees("Nothing is withdrawn, because 2 servers have an s-5")
	p.types("w notes/s-5")
	p.sees("Withdrawn and recorded (notes/s-5)")
	p.types("l")
	p.sees("(files/s-5)")
}

// relink puts a symbolic link in the place of a file or folder.
func (s *site) relink(name, target string) {
	s.must(os.RemoveAll(s.path(name)))
	s.must(os.Symlink(s.path(target), s.path(name)))
}

func TestAStandingYesDoesNotFollowANewLink(t *testing.T) {
	s := newSite(t)
	for _, folder := range []string{"app/src", "real/src", "other/src"} {
		s.must(os.MkdirAll(s.path(folder), 0o700))
	}
	s.relink("linked", "real")
	p, a := s.window(), s.guard("--wait", "0")
	for _, folder := range []string{"app", "linked"} {
		s.wantNotRun(a.call("write", s.at(`{"path":"@/`+folder+`/src/a"}`)))
		_, code := p.question()
		p.types(code + " 5 here")
		p.sees("Your yes stands")
		s.wantDone(a.call("write", s.at(`{"path":"@/`+folder+`/src/b"}`)))
		s.relink(folder, "other")
		for _, spelled := range []string{folder, "other"} {
			s.wantNotRun(a.call("write", s.at(`{"path":"@/`+spelled+`/src/c"}`)))
			p.refuses()
		}
	}
	s.wantRuns("write", 2)
}

func TestARuleDoesNotFollowANewLink(t *testing.T) {
	for _, condition := range []string{`{"under": "@/app/src"}`, `{"glob": "@/app/src/*"}`, `{"equals": "@/app/src/a"}`, `{"one_of": ["@/app/src/a"]}`} {
		t.Run("", func(t *testing.T) {
			s := newSite(t)
			s.must(errors.Join(os.MkdirAll(s.path("real/src"), 0o700), os.Mkdir(s.path("other"), 0o700)))
			s.relink("app", "real")
			s.write("reads.json", s.at(`{"server": "db", "reads": [], "rules": [{"tool": "write", "when": {"path": `+condition+`}, "then": "allow"}]}`))
			call, a := s.at(`{"path":"@/app/src/a"}`), s.guard("--wait", "0")
			s.wantDone(a.call("write", call))
			s.relink("real/src", "other")
			s.wantNotRun(a.call("write", call))
			restarted := s.guard("--wait", "0")
			s.wantNotRun(restarted.call("write", call))
			restarted.hangUp()
			s.contains(restarted.stderr.String(), "rule 1 allows nothing")
			s.wantRuns("write", 1)
		})
	}
}

func TestTheDesktopIsNotifiedOnlyWhileNoWindowIsOpen(t *testing.T) {
	s := newSite(t)
	for _, program := range []string{"notify-send", "osascript"} {
		s.must(os.Symlink(s.self(), s.path(program)))
	}
	start := func() *agent {
		cmd := s.command(append([]string{"run", "--server", "db", "--reads", "reads.json", "--wait", "0"}, s.server...)...)
		cmd.Env = append(cmd.Env, "PATH="+s.dir)
		return s.start(cmd)
	}
	a := start()
	s.wantDone(a.call("look", `{}`))
	s.wantNotRun(a.call("write", `{"text":"very-private"}`), "No such window is open")
	s.wantNotRun(a.call("write", `{"n":2}`))
	s.eventually("it notifies", func() bool { return s.read("notified") != "" })
	s.window().question()
	watched := start()
	s.lacks(watched.call("write", `{"n":3}`), "No such window")
	a.hangUp()
	watched.hangUp()
	s.lacks(s.read("notified")+watched.stderr.String(), "very-private", "no window")
	if got := s.read("notified"); strings.Count(got, "A call to db waits. Run: oath guard approve\n") != 1 {
		t.Errorf("want one notification, got:\n%s", got)
	}
}
