//go:build unix

package guardcmd

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestAnErrorFromTheToolIsAFailure(t *testing.T) {
	s := newSite(t)
	a, p := s.guard(), s.window()
	id := a.begin("fail", `{}`)
	p.approves()
	s.contains(a.reply(id), "it broke")
	p.sees("of db / fail failed.")
	s.wantChains(approved + " EXECUTING FAILED")
}

func TestWithNoReplyTheOutcomeIsUnknown(t *testing.T) {
	for tool, reason := range map[string]string{"die": "the server stopped", "hang": "did not reply within 2s", "garble": "malformed"} {
		t.Run(tool, func(t *testing.T) {
			s := newSite(t)
			timeout := "1h"
			if tool == "hang" {
				timeout = "2s"
			}
			a, p := s.guard("--timeout", timeout).ready(), s.window()
			id := a.begin(tool, `{}`)
			p.approves()
			s.contains(a.reply(id), `"text":"Outcome unknown`, "may have run", reason, `"isError":true`)
			p.sees("may have run")
			if tool == "die" && a.wait() == nil {
				t.Error("the guard outlived its server without an error")
			}
			s.wantNotRun(s.guard("--wait", "0").call(tool, `{}`), "may have run")
			s.contains(p.refuses(), "An identical call (c-00000001) may have run")
			s.wantRuns(tool, 1)
			s.wantChains(approved+" EXECUTING UNKNOWN", asked+" SHOWN HEARD REFUSED_BY_HUMAN")
		})
	}
}

func TestInterruptingARunningCallLeavesItUnknown(t *testing.T) {
	for _, how := range []string{"cancel", "signal"} {
		t.Run(how, func(t *testing.T) {
			s := newSite(t)
			a, p := s.guard(), s.window()
			id := a.begin("hang", `{}`)
			p.approves()
			s.eventually("it is sent", func() bool { return s.runs("hang") == 1 })
			if how == "cancel" {
				a.cancel(id)
				s.eventually("the server is told", func() bool { return strings.Contains(s.read("seen"), `"requestId":`+id) })
			} else {
				s.must(a.cmd.Process.Signal(os.Interrupt))
				s.contains(a.reply(id), "may have run")
				s.must(a.wait())
			}
			p.sees("may have run")
			s.wantChains(approved + " EXECUTING UNKNOWN")
			if how == "cancel" { // it got no reply, so it is told at once
				s.wantNotRun(s.guard("--wait", "1h").call("hang", `{}`), "may have run")
			}
		})
	}
}

func TestKillAtEachStep(t *testing.T) {
	s := newSite(t)
	killedAfterCall := func(tool string) string {
		a := s.guard("--wait", "0")
		defer a.kill()
		return a.call(tool, `{}`)
	}
	s.wantNotRun(killedAfterCall("write"))
	s.wantChains(asked)

	p := s.window()
	p.question()
	p.kill()
	s.wantNotRun(killedAfterCall("write"))
	s.wantChains(asked + " SHOWN")

	p = s.window()
	p.approves()
	p.kill()
	s.wantRuns("write", 0)
	s.wantDone(killedAfterCall("write"))
	s.wantRuns("write", 1)

	a, p := s.guard(), s.window()
	a.begin("hang", `{}`)
	p.approves()
	p.kill()
	s.eventually("it is sent", func() bool { return s.runs("hang") == 1 })
	a.kill()
	s.contains(s.oath("log", "--server", "db"), "was sent and has no outcome yet")
	// The agent never had a reply, so it is told at once and not after the wait.
	s.wantNotRun(s.guard("--wait", "1h").call("hang", `{}`), "may have run")
	s.wantRuns("hang", 1)
	s.wantChains(asked+" SHOWN SHOWN HEARD CONFIRMED_BY_HUMAN EXECUTING EXECUTED", approved+" EXECUTING UNKNOWN", asked)
	s.window().sees("of db / hang may have run")
}

// The steps inside the guard are too short to stop at, so the kill sweeps across them.
func TestKillBetweenSteps(t *testing.T) {
	s := newSite(t)
	rounds := 12
	if os.Getenv("OATH_SOAK") != "" {
		rounds = 300
	}
	steady, p := s.guard("--wait", "0"), s.window()
	for round := range rounds {
		arguments := fmt.Sprintf(`{"round":%d}`, round)
		s.wantNotRun(steady.call("write", arguments))
		p.approves()
		doomed := s.guard("--wait", "0")
		doomed.ready()
		doomed.begin("write", arguments)
		time.Sleep(time.Duration(round) * 15 * time.Millisecond / time.Duration(rounds))
		doomed.kill()
		reply := steady.call("write", arguments)
		runs := strings.Count(s.read("seen"), arguments)
		if runs > 1 || runs == 0 && !strings.Contains(reply, "may have run") {
			t.Fatalf("round %d ran %d times, and the retry got %s", round, runs, reply)
		}
		if strings.Contains(reply, "waiting for") {
			p.refuses()
		}
	}
	for _, chain := range s.chains() {
		if strings.HasSuffix(chain, "EXECUTING") {
			t.Errorf("a call was left at %s", chain)
		}
	}
}
