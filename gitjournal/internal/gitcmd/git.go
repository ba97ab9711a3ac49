// Package gitcmd runs the git program on a journal's repository. git never prompts,
// does not depend on the user's configuration, and is never given a credential as an argument.
package gitcmd

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"oath/policy/plaintext"
)

// A Git runs commands on one repository. It is safe for concurrent use.
type Git struct {
	// Dir is the repository's git folder.
	Dir string

	access atomic.Pointer[[]gitSetting] // how the user reaches remotes
}

// Command returns a git command on the repository.
func (g *Git) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir=" + g.Dir, "--no-replace-objects"}, args...)...)
	cmd.Env = gitEnv([]gitSetting{{"safe.directory", g.Dir}})
	cmd.WaitDelay = time.Second
	isolate(cmd)
	return cmd
}

// A Remote is the URL of another repository. It may hold credentials, so it
// prints without them.
type Remote string

func (r Remote) String() string {
	scheme, rest, isURL := strings.Cut(string(r), "://")
	if !isURL {
		return string(r)
	}
	rest = rest[strings.LastIndex(rest, "@")+1:]
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}

// A user name shorter than this, such as "git", is no token, and masking it would garble the message.
const shortestToken = 6

// redact removes the remote's credentials from what git printed.
func (r Remote) redact(text string) string {
	text = strings.ReplaceAll(text, string(r), r.String())
	_, rest, _ := strings.Cut(string(r), "://")
	at := strings.LastIndex(rest, "@")
	user, password, _ := strings.Cut(rest[:max(at, 0)], ":")
	_, query, _ := strings.Cut(rest[at+1:], "?")
	// A token may stand in the user's place. git may take part of a password with a "/" or "@" for the host.
	secrets := []string{query, password}
	secrets = append(secrets, strings.FieldsFunc(password, func(r rune) bool { return strings.ContainsRune("/@?#", r) })...)
	if strings.HasPrefix(string(r), "http") && len(user) >= shortestToken {
		secrets = append(secrets, user)
	}
	for _, secret := range secrets {
		decoded, _ := url.PathUnescape(secret) // Empty if it is not escaped text.
		for _, form := range []string{secret, decoded} {
			if form != "" {
				text = strings.ReplaceAll(text, form, "***")
			}
		}
	}
	return text
}

// gitOutput is what a git command printed.
type gitOutput struct{ stdout, stderr string }

// runOnRemote runs a git command with options, the remote, and then refs.
func (g *Git) runOnRemote(ctx context.Context, r Remote, options []string, refs ...string) (gitOutput, error) {
	settings := []string{
		"-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60", "-c", "core.fsync=all", "-c", "protocol.version=2",
		"-c", "fetch.unpackLimit=1", "-c", "fetch.fsckObjects=true", "-c", "fetch.writeCommitGraph=false",
	}
	access := g.access.Load()
	if access == nil {
		access = new(accessSettings(ctx, g.Dir))
		g.access.Store(access)
	}
	address, env, err := r.addressAndEnv(*access)
	if err != nil {
		return gitOutput{}, err
	}
	cmd := g.Command(ctx, slices.Concat(settings, options, r.otherEnd(options[0], *access), []string{"--", address}, refs)...)
	cmd.Env = env
	Detach(cmd)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err = cmd.Run()
	output := gitOutput{stdout.String(), stderr.String()}
	if err != nil {
		g.access.Store(nil) // The user may mend their settings.
		err = fmt.Errorf("git %s %s: %w: %s", options[0], r, cmp.Or(ctx.Err(), err), plaintext.Line(r.redact(output.complaints())))
		if strings.Contains(output.stderr, "terminal prompts disabled") {
			err = fmt.Errorf("%w; put a token in the URL, as its password, or in git's credential helper", err)
		}
	}
	return output, err
}

// noise starts the lines that say nothing of why git failed.
var noise = []string{
	"hint:", "To ", "Done", "Total ", "Delta ", "warning: ignoring --negotiation-", "Please make sure", "and the repository exists",
}

// complaints leaves out progress and hints.
func (o gitOutput) complaints() string {
	const most = 8
	var lines []string
	for line := range strings.Lines(o.stdout + o.stderr) {
		line = strings.Join(strings.Fields(line), " ")
		isNoise := slices.ContainsFunc(noise, func(start string) bool { return strings.HasPrefix(line, start) })
		if line != "" && !isNoise && !strings.Contains(line, progressMark) && len(lines) < most {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "; ")
}

// progressMark is in each line that git prints as it builds and sends a pack.
const progressMark = "ing objects: "

// Complaints returns the lines of git's standard error that say why it failed.
func Complaints(stderr string) string { return gitOutput{stderr: stderr}.complaints() }
