package guard

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"oath/guard/internal/approval"
	"oath/guard/internal/jsonrpc"
	"oath/guard/internal/rules"
	"oath/guard/internal/upstream"
)

func newHolder(q *approval.Queue, config Config, log *log.Logger) (*approval.Holder, error) {
	policy := config.Reads.policy()
	home, err := filepath.Abs(config.Home)
	if err != nil {
		return nil, err
	}
	if policy.Own = []string{home}; config.Reads.file != "" {
		policy.Own = append(policy.Own, config.Reads.file)
	}
	policy.Targets = pinTargets(q, policy.Rules, log)
	return approval.NewHolder(q, approval.Config{Policy: policy, Terms: config.Terms, Command: identity(config.Target), Expiry: config.Expiry})
}

// pinTargets returns where each path that the rules allow led when it was first seen.
func pinTargets(q *approval.Queue, all []Rule, log *log.Logger) map[string]string {
	targets := map[string]string{}
	for i, rule := range all {
		for _, path := range rule.AllowedPaths() {
			pinned, err := q.PinTarget(path, rules.Target(path, rules.OnDisk))
			if err != nil {
				log.Printf("rule %d follows no symbolic link to %q: %v", i+1, path, err)
				pinned = path
			}
			if targets[path] = pinned; rules.Redirected(path, pinned, rules.OnDisk) {
				log.Printf("rule %d allows nothing, since %q no longer leads to %q; write in the rule the path that it leads to now", i+1, path, pinned)
			}
		}
	}
	return targets
}

// identity returns the bytes that bind a yes to this server. Any variable of a command's
// environment may choose what it acts on, so all of them count.
func identity(target upstream.Target) []byte {
	if target.URL != "" {
		return fmt.Appendf(nil, "%q %q", target.URL, target.Header)
	}
	var program string
	if len(target.Command) > 0 {
		program, _ = exec.LookPath(target.Command[0]) // a program that is missing fails to start
	}
	return fmt.Appendf(nil, "%q %q %q %q", target.Command, realPath(program), realPath(workingFolder()), slices.Sorted(slices.Values(os.Environ())))
}

func workingFolder() string {
	folder, _ := os.Getwd() // if the folder is gone, no relative path can be used in it
	return folder
}

func realPath(path string) string { return cmp.Or(rules.Target(path, rules.OnDisk), path) }

// noteClient keeps the name that the client gives itself.
func (r *relay) noteClient(m *jsonrpc.Message) {
	if m.Method == jsonrpc.Initialize {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.clientName = m.Params.Object("clientInfo").Text("name")
	}
}
