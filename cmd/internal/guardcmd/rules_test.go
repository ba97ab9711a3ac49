//go:build unix

package guardcmd

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// rules writes a reads.json in which @ stands for the site's folder.
func (s *site) rules(file, list string) {
	s.write(file, `{"server": "db", "reads": ["look"], "rules": [`+s.at(list)+`]}`)
}

func (s *site) at(text string) string { return strings.ReplaceAll(text, "@", s.dir) }

func TestRulesAllowAskAndDeny(t *testing.T) {
	s := newSite(t)
	s.must(os.Mkdir(s.path("src"), 0o700))
	s.must(os.Symlink(s.dir, s.path("src/up")))
	s.rules("reads.json", `{"tool": "write", "when": {"path": {"under": "@/src"}, "text": "any"}, "then": "allow"},
		{"tool": "*", "when": {"path": {"glob": "*.env"}}, "then": "ask"}, {"tool": "drop_*", "then": "deny"}`)
	a := s.guard("--wait", "0")
	for range 2 {
		s.wantDone(a.call("write", s.at(`{"path":"@/src/a","text":"x"}`)))
	}
	s.wantDone(a.call("look", s.at(`{"path":"@/a"}`)))
	s.wantNotRun(a.call("drop_table", `{"name":"users"}`), "rule 3 denies it")
	s.wantNotRun(a.call("look", s.at(`{"path":"@/.env"}`)), "waiting")
	for _, arguments := range []string{`{"path":"@/src/.env"}`, `{"path":"@/src/up/a"}`, `{"path":"@/src/../a"}`, `{"path":"@/src2/a"}`, `{"path":"@/src/a","mode":7}`} {
		s.wantNotRun(a.call("write", s.at(arguments)), "waiting")
	}
	p := s.window()
	s.contains(p.refuses(), "! Rule 2 asks")
	p.kill()
	s.wantRuns("write", 2)
	s.contains(s.oath("log", "--verify"), "ALLOWED             by rule 1 {", `{"tool":"drop_*","then":"deny"} rule 3 denies it`, `drop_table {"name":"users"}`, "2 ran")

	s.rules("draft.json", `{"tool": "write", "when": {"path": "any"}, "then": "allow"}, {"tool": "unused", "then": "deny"}`)
	s.contains(s.oath("rules", "test", "draft.json"),
		"  c-00000001  ask              was allowed", "! c-00000011  pass             was refused", "allow by rule 1  was unanswered",
		"Of 9 calls, the draft would allow 4, ask about 4, deny 0 and pass 1.", "Rule 2 decides no call. No recorded call is to a tool that it names.\n")
	s.rules("draft.json", `{"tool": "write", "when": {"path": "any", "mode": "any"}, "then": "deny"}, {"tool": "drop_*", "then": "allow"},
		{"tool": "look", "when": {"path": {"equals": "x"}}, "then": "deny"}`)
	s.contains(s.oath("rules", "test", "draft.json"), `Rule 2 decides no call. An allow must name every argument, and it leaves out "name".`, "Rule 3 decides no call.\n")
}

func TestABadRuleStopsTheGuard(t *testing.T) {
	s := newSite(t)
	for rule, want := range map[string]string{
		`{"tool": "a", "then": "permit"}`:                                     `"permit" is no outcome`,
		`{"then": "deny"}`:                                                    `needs a "tool"`,
		`{"tool": "a", "wen": {}, "then": "deny"}`:                            `wen`,
		`{"tool": "a", "when": {"p": "x"}, "then": "deny"}`:                   `a condition is "any"`,
		`{"tool": "a", "when": {"p": null}, "then": "deny"}`:                  `a condition is "any"`,
		`{"tool": "a", "when": {"p": {"under": "~/src"}}, "then": "allow"}`:   "absolute path",
		`{"tool": "a", "when": {"p": {"starts_with": "a"}}, "then": "allow"}`: `"starts_with" is no condition`,
		`{"tool": "a", "when": {"p": {"one_of": "a"}}, "then": "allow"}`:      "takes a list",
	} {
		s.rules("reads.json", "\n"+rule)
		s.fails(want, "run", "--server", "db", "--reads", "reads.json", "--", "true")
		s.fails("reads.json: line 2", "rules", "test", "reads.json")
	}
}

func TestARuleAllowsNothingUnusual(t *testing.T) {
	s := newSite(t)
	s.rules("reads.json", `{"tool": "*", "then": "allow"}`)
	a := s.guard("--wait", "0", "--approver", s.keygen("lead"))
	s.contains(a.call("ask", `{}`), "input_required")
	s.wantNotRun(a.call("ask", `{}`, `"requestState":"round-1"`, `"inputResponses":{"all":true}`), "waiting")
	s.contains(s.window().refuses(), "Only an approver's yes counts")

	s.contains(a.call("garble", `{}`), "Outcome unknown")
	s.wantNotRun(a.call("garble", `{}`), "may have run")

	s.wantDone(a.call("write", `{}`))
	s.write("write", " It also deletes.")
	a.call("announce", `{}`)
	s.wantNotRun(a.call("write", `{}`), "waiting")
	s.wantRuns("write", 1)
}

func TestNothingButAYesCoversTheGuardsOwnFiles(t *testing.T) {
	s := newSite(t)
	s.rules("reads.json", `{"tool": "write", "when": {"path": {"under": "@"}}, "then": "allow"}`)
	a := s.guard("--wait", "0")
	s.wantDone(a.call("write", s.at(`{"path":"@/notes"}`)))
	s.wantNotRun(a.call("write", s.at(`{"path":"@/reads.json"}`)), "waiting")
	s.wantNotRun(a.call("write", s.at(`{"path":"@/guard/db/pins/x"}`)), "waiting")
	screen := s.window().approves()
	s.contains(screen, "the guard's own rules or records")
	s.lacks(screen, "15 minutes")
	s.wantDone(a.call("write", s.at(`{"path":"@/reads.json"}`)))
}

func TestCallsThatWaitedDoNotRunInABurst(t *testing.T) {
	s := newSite(t)
	s.rules("reads.json", `{"tool": "write", "then": "allow"}`)
	a, p := s.guard(), s.window()
	slow, next := a.begin("hang", `{}`), a.begin("write", `{}`)
	p.approves()
	s.eventually("it is sent", func() bool { return s.runs("hang") == 1 })
	a.cancel(slow)
	s.wantDone(a.reply(next))
	if seen := s.read("seen"); !strings.Contains(seen[:strings.Index(seen, `"name":"write"`)], "notifications/cancelled") {
		t.Errorf("the server got %s", seen)
	}
}

func TestAnUpgradeTakesOneYes(t *testing.T) {
	s := newSite(t)
	s.write("reads.json", `{"server": "db", "reads": ["look", "write"]}`)
	before := s.guard()
	s.wantDone(before.call("look", `{}`))
	before.hangUp()
	s.write("look", " Now faster.")
	s.write("write", " Now safer.")
	a := s.guard()
	first, second := a.begin("look", `{}`), a.begin("write", `{}`)
	s.contains(s.window().approves(), "! look has changed", "Now faster.", "! write has changed", "Now safer.")
	s.wantDone(a.reply(first))
	s.wantDone(a.reply(second))
	s.wantChains(executed)
}

func TestCallsAreShownAndRunInTheOrderSent(t *testing.T) {
	s := newSite(t)
	s.rules("reads.json", `{"tool": "write", "when": {"n": {"one_of": [2, 5, 6]}}, "then": "allow"}`)
	a, p := s.guard(), s.window()
	var ids []string
	for n := range 6 {
		ids = append(ids, a.begin("write", fmt.Sprintf(`{"n":%d}`, n)))
	}
	screen, _ := p.question()
	s.eventually("four wait", func() bool { return len(s.chains()) == 4 })
	s.contains(screen, "n: 0")
	p.types("l") // has the window look again
	p.sees("No yes stands.\r\nType the code to run it, or n to refuse: ")
	p.types("s")
	for _, n := range []int{1, 3, 4} {
		s.contains(p.approves(), fmt.Sprint("n: ", n))
	}
	s.wantDone(a.call("look", `{}`))
	s.wantRuns("write", 0)
	p.approves()
	for _, id := range ids {
		s.wantDone(a.reply(id))
	}
	a.begin("write", `{"n":6}`)
	s.wantDone(a.call("look", `{"n":7}`))
	if got := strings.Join(regexp.MustCompile(`"n":\d`).FindAllString(s.read("seen"), -1), ""); strings.ReplaceAll(got, `"n":`, "") != "01234567" {
		t.Errorf("the server got %s", got)
	}
}

func TestAYesIsBoundToTheEnvironment(t *testing.T) {
	s := newSite(t)
	on := func(database string) *agent {
		cmd := s.command(append([]string{"run", "--server", "db", "--reads", "reads.json", "--wait", "0", "--notify", "true"}, s.server...)...)
		cmd.Env = append(cmd.Env, "DATABASE="+database)
		return s.start(cmd)
	}
	staging := on("staging")
	s.wantNotRun(staging.call("write", `{}`))
	s.window().allows("15")
	s.wantNotRun(on("prod").call("write", `{}`))
	s.wantDone(staging.call("write", `{}`))
}

func TestTheWindowSaysWhatARuleDenied(t *testing.T) {
	s := newSite(t)
	s.rules("reads.json", `{"tool": "write", "then": "deny"}`)
	a, p := s.guard(), s.window()
	p.sees("Waiting for calls")
	s.wantNotRun(a.call("write", `{"path":"/a/b"}`), "rule 1 denies it")
	p.sees("path: /a/b")
}

func TestRulesTestDoesNotGuessAtAMaskedSecret(t *testing.T) {
	s := newSite(t)
	s.wantNotRun(s.guard("--wait", "0").call("write", `{"recipe":"prod"}`))
	for condition, want := range map[string]string{`{"equals": "prod"}`: `"would": "unknown"`, `"any"`: `"would": "deny"`} {
		s.write("draft.json", `{"server": "db", "reads": [], "rules": [{"tool": "write", "when": {"recipe": `+condition+`}, "then": "deny"}]}`)
		s.contains(s.oath("rules", "test", "--json", "draft.json"), want)
	}
}
