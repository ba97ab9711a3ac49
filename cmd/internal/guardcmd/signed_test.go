//go:build unix

package guardcmd

import (
	"crypto/ed25519"
	"encoding/pem"
	"os/exec"
	"testing"

	"golang.org/x/crypto/ssh"

	"oath/policy/principal"
	"oath/testdata/journaltest"
)

// keygen writes name.key and name.pub, and returns the public key.
func (s *site) keygen(name string) string {
	key, err := principal.Generate(s.path(name))
	s.must(err)
	return key.String()
}

func TestOnlyAnApproversYesCounts(t *testing.T) {
	s := newSite(t)
	s.keygen("lead")
	s.keygen("stranger")
	a := s.guard("--wait", "0", "--approver", "lead.pub")
	s.wantNotRun(a.call("write", `{}`))
	for _, flags := range [][]string{nil, {"--key", "stranger.key"}} {
		p := s.window(flags...)
		_, code := p.question()
		p.types(code)
		p.sees("only a yes signed with an approver's key counts")
		p.kill()
		s.wantNotRun(a.call("write", `{}`))
	}
	s.window("--key", "lead.key").approves()
	s.wantDone(a.call("write", `{}`))
	s.wantChains(asked + " SHOWN WRONG_KEY SHOWN WRONG_KEY SHOWN HEARD CONFIRMED_BY_HUMAN EXECUTING EXECUTED")
}

func TestAQuorumNeedsDistinctKeys(t *testing.T) {
	s := newSite(t)
	a := s.guard("--wait", "0", "--approver", s.keygen("lead"), "--approver", s.keygen("ops"), "--approver", s.keygen("audit"), "--quorum", "2")
	s.wantNotRun(a.call("write", `{}`))
	first, again := s.window("--key", "lead.key"), s.window("--key", "lead.key")
	_, code := again.question()
	s.contains(first.approves(), "It needs 2 approvers, and has 0")
	again.types(code)
	again.sees("Nothing is decided")
	s.wantNotRun(a.call("write", `{}`))
	s.window("--key", "ops.key").approves()
	s.wantDone(a.call("write", `{}`))
	s.contains(s.oath("log", "--server", "db", "--verify"), "needs 2 of 3 approvers", "1 ran")
}

func TestAnSSHKeyWithAPassphraseSigns(t *testing.T) {
	s := newSite(t)
	_, private, err := ed25519.GenerateKey(nil)
	s.must(err)
	block, err := ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("open sesame"))
	s.must(err)
	s.write("id_ed25519", string(pem.EncodeToMemory(block)))
	a, p := s.guard("--approver", "id_ed25519"), s.window("--key", "id_ed25519")
	id := a.begin("write", `{}`)
	p.sees("Passphrase")
	p.types("open sesame")
	p.approves()
	s.wantDone(a.reply(id))
}

func TestAKeyInSSHAgentSigns(t *testing.T) {
	s := newSite(t)
	if _, err := exec.LookPath("ssh-agent"); err != nil {
		t.Skip("ssh-agent is not installed")
	}
	s.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", s.path("id")).Run())
	// The agent lives as long as the window, which finds the key nowhere else.
	window := s.command("approve", "--server", "db", "--key", "id.pub")
	withAgent := exec.Command("ssh-agent", append([]string{"sh", "-c", `ssh-add -q id && rm id && exec "$@"`, "sh"}, window.Args...)...)
	withAgent.Dir, withAgent.Env = window.Dir, window.Env
	a, p := s.guard("--approver", "id.pub"), s.sitAt(withAgent)
	id := a.begin("write", `{}`)
	p.approves()
	s.wantDone(a.reply(id))
	s.wantChains(executed)
}

func TestRewindingTheRecordApprovesNothing(t *testing.T) {
	s := newSite(t)
	flags := []string{"--wait", "0", "--approver", s.keygen("lead")}
	a, p := s.guard(flags...), s.window("--key", "lead.key")
	s.wantNotRun(a.call("write", `{}`))
	p.approves()
	p.kill()
	record := s.path("guard/db/journal.git")
	atTheYes := journaltest.Git(t, record, "rev-parse", "HEAD")
	s.wantNotRun(s.guard(flags...).call("write", `{}`)) // only the guard that asked holds the nonce
	s.wantDone(a.call("write", `{}`))
	journaltest.Git(t, record, "update-ref", "HEAD", atTheYes)
	s.wantNotRun(a.call("write", `{}`))
	s.wantRuns("write", 1)
}

// Whoever can write to the folder can run a guard with no approvers there, and
// say yes to it.
func TestAYesFromAnotherGuardsTermsApprovesNothing(t *testing.T) {
	s := newSite(t)
	s.wantNotRun(s.guard("--wait", "0").call("write", `{}`))
	s.window().approves()
	s.wantNotRun(s.guard("--wait", "0", "--approver", s.keygen("lead")).call("write", `{}`))
	s.wantRuns("write", 0)
}

func TestASignedRequestEndsWithItsGuard(t *testing.T) {
	s := newSite(t)
	a, p := s.guard("--wait", "0", "--approver", s.keygen("lead")), s.window("--key", "lead.key")
	s.wantNotRun(a.call("write", `{}`))
	p.question()
	a.kill()
	p.sees("its guard has stopped")
	s.wantChains(asked + " SHOWN EXPIRED")
}
