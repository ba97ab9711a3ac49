// Package demo plays the story of a team store: it starts a real server, runs
// the commands that two agents and a reviewer would, and shows what each prints.
// Each command must end as the story says, so the demo is also a test.
package demo

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"oath/cmd/internal/ops"
)

//go:embed files
var files embed.FS

// Options say where the demo plays.
type Options struct {
	// Dir is an empty or missing folder, which the demo fills.
	Dir string
	// Oath is the path of the binary.
	Oath string
	// Solver says that z3 is installed. Without it, nothing is proven.
	Solver bool
	// Go says that the Go toolchain is installed. Without it, the library is not run.
	Go bool
	// Show prints some lines.
	Show func(text string) error
}

// Run plays the demo, and leaves its store and a clone in opts.Dir.
func Run(ctx context.Context, opts Options) (err error) {
	sources, err := fs.Sub(files, "files")
	if err == nil {
		err = os.CopyFS(opts.Dir, sources)
	}
	if err != nil {
		return err
	}
	s := &runner{Options: opts, ctx: ctx, token: rand.Text()}
	defer func() { err = errors.Join(s.err, s.stopServer()) }()
	s.setUp()
	s.separation()
	s.evidence()
	s.review()
	s.ship()
	s.say(fmt.Sprintf("The store is in %s. To look around:\n\n   cd %s\n   %[3]s ui\n   %[3]s log\n   git -C review log -p",
		filepath.Join(opts.Dir, "codebase.git"), opts.Dir, opts.Oath))
	return nil
}

func (s *runner) setUp() {
	s.say("A team has two agents, each with a key, and a dashboard with a read-only token.")
	s.oath(ops.Done, "keygen", "--out", "spec-agent")
	s.oath(ops.Done, "keygen", "--out", "body-agent")
	s.write("tokens.json", fmt.Sprintf(`{%q: {"principal": "dashboard"}}`+"\n", s.token))

	s.say("The policy says what it takes to move the name withdraw.")
	if !s.Solver {
		s.say("z3 is not installed, so this run leaves out require_proven and the proofs. See oath doctor.")
	}
	policy := filepath.Join("codebase.git", "policy.json")
	s.write(policy, fmt.Sprintf(`{"rules": [{
  "names": ["withdraw"],
  "require_authorship_separation": true,
  "require_total": true,
  "forbid_falsified": true,
  "min_mutation_score": 0.75,
  "require_proven": %t
}]}
`, s.Solver))
	s.cat(policy)
	s.startServer()
	s.oath(ops.Done, "prelude", "--key", "spec-agent.key")
}

func (s *runner) separation() {
	s.say("One agent writes the code and its own promises. The attempt is journaled, and the name does not move.")
	s.cat("withdraw-alone.oath")
	s.oath(ops.Blocked, "put", "withdraw-alone.oath", "--key", "body-agent.key")

	s.say("The other agent proposes the spec.")
	s.cat("withdraw-spec.oath")
	s.oath(ops.Done, "propose", "withdraw-spec.oath", "--key", "spec-agent.key")

	s.say("The first body misbehaves at just one amount. Testing finds it.")
	s.cat("withdraw-backdoor.oath")
	s.oath(ops.Blocked, "implement", "withdraw-backdoor.oath", "--key", "body-agent.key")

	s.say("The second body meets every rule, and gets the name.")
	s.oath(ops.Done, "implement", "withdraw.oath", "--key", "body-agent.key", "--wait")
}

func (s *runner) evidence() {
	s.say("Other code builds on it, and pins it by hash.")
	s.oath(ops.Done, "put", "settle.oath", "--key", "body-agent.key")
	if s.Solver {
		s.oath(ops.Done, "prove", "settle", "--key", "body-agent.key")
	}
	s.say("The dashboard's token can ask who wrote what, and cannot write.")
	s.oath(ops.Done, "explain", "withdraw")
	s.oath(ops.Failed, "put", "settle.oath")
}

func (s *runner) review() {
	s.say("A reviewer clones the store from the same port, and the server is switched off.")
	s.git("clone", "--quiet", s.url+"/store.git", "review")
	s.fail(s.stopServer())
	s.say("The clone holds all that it takes to check every signature, decision, test and proof again.")
	s.git("-C", "review", "log", "--oneline", "-6")
	s.oath(ops.Done, "audit", "review")

	s.say("A copy whose last entry was cut off is still a valid chain, but the audit remembers the head.")
	s.git("clone", "--quiet", "review", "rolled-back")
	s.git("-C", "rolled-back", "reset", "--quiet", "--hard", "HEAD~1")
	s.oath(ops.Failed, "audit", "rolled-back", "--quick")
}

const service = `package main

import (
	"fmt"

	"service/bank"
)

func main() {
	fmt.Println(bank.Withdraw(bank.NewInt(5000), bank.NewInt(1250)))
}
`

func (s *runner) ship() {
	s.say("A service takes the function from that clone as Go source. Its CI shows that this is what the journal holds.")
	s.oath(ops.Done, "build", "--store", "review", "--target", "go", "withdraw", "-o", "service/bank")
	s.oath(ops.Done, "build", "--store", "review", "--check", "service/bank")
	s.write("service/go.mod", "module service\n\ngo 1.24\n")
	s.write("service/main.go", service)
	s.cat("service/main.go")
	if s.Go {
		s.run(ops.Done, "go", "go", "run", "-C", "service", ".")
	} else {
		s.say("Go is not installed, so the interpreter makes the same call.")
		s.oath(ops.Done, "call", "--store", "review", "withdraw", "5000", "1250")
	}
}
